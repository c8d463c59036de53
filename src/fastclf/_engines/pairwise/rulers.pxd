from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.kernels cimport fc_kernels, fc_pair, fc_transform


cdef class Formula(Owner):
    # A Measure in native form, with the kernels that compute it.
    cdef const fc_kernels* kernels
    cdef fc_pair pair
    cdef fc_transform transform
    cdef double p
    cdef bint unit

    # For distances only: the transform of one sum, and a sum no smaller than any that gives this distance.
    cdef double distance_of(self, double total) noexcept nogil
    cdef double largest_sum_for(self, double distance) noexcept nogil


cdef class Ruler(Formula):
    # Exact float64 sums from one probe to the rows of `targets`. For one thread.
    cdef Rows targets

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil
    cdef double sum_to(self, Py_ssize_t target) noexcept nogil
    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil


# Sparse targets need sparse probes. Unless it `settles_ties`, the ruler may save time by adding in another order.
cdef Ruler make_ruler(measure, Rows probes, Rows targets, bint settles_ties=*)
