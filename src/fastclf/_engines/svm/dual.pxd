cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastclf._engines.svm.kernel_rows cimport KernelRows
from fastclf._engines.svm.smo cimport WorkingSet
from fastclf._runtime.memory cimport Owner
from fastclf._runtime.threads cimport Worker


@cython.final
cdef class Dual(Owner):
    # One pair's problem. After `open` and `bound`, repeat while `choose` is true: run the kernel's `compute`,
    # then `optimise`, then the kernel's `update`.
    cdef KernelRows kernel
    cdef WorkingSet working
    cdef Py_ssize_t capacity, n_welcome
    cdef int64_t n_steps, most_steps
    cdef double tolerance, violation, pivot
    cdef bint catching_up, stalled
    cdef double* beta
    cdef double* applied   # the beta that the gradient reflects
    cdef double* gradient
    cdef double* upper
    cdef uint8_t* history  # a row that has been in a working set probably has its kernel row cached
    cdef uint64_t* keys

    cdef void open(self, Py_ssize_t first_class, Py_ssize_t second_class) noexcept nogil
    # Takes each row's upper bound, by row number, and makes beta feasible under those.
    cdef void bound(self, const double* upper) noexcept nogil
    cdef bint choose(self, Worker worker) noexcept nogil
    cdef void optimise(self, Worker worker) noexcept nogil
    cdef double intercept(self) noexcept nogil
    cdef double objective(self) noexcept nogil

    cdef bint find_worst(self) noexcept nogil
    cdef void add_violators(self, Worker worker) noexcept nogil
    cdef void admit(self, int queue, const Py_ssize_t* counts, Py_ssize_t most, Worker worker) noexcept nogil

    cdef inline double label(self, Py_ssize_t i) noexcept nogil:
        return 1 if i < self.kernel.n_first else -1

    cdef inline double low(self, Py_ssize_t i) noexcept nogil:
        return 0 if i < self.kernel.n_first else -self.upper[i]

    cdef inline double high(self, Py_ssize_t i) noexcept nogil:
        return self.upper[i] if i < self.kernel.n_first else 0
