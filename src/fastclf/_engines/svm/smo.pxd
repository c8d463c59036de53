cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclf._runtime.memory cimport Owner
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport fc_smo_kernels, fc_subproblem


@cython.final
cdef class WorkingSet(Owner):
    # The dual problem over a few rows, with the others held fixed. The caller fills the first group of fields.
    cdef Py_ssize_t size
    cdef int32_t* members      # positions in the whole problem
    cdef const float** rows    # their kernel rows over the whole problem; or NULL, with `block` filled instead
    cdef double* beta
    cdef double* low
    cdef double* high
    cdef fc_subproblem state   # of which the caller fills the gradient

    cdef Py_ssize_t n_changed  # the caller's list of what a round did
    cdef int32_t* changed
    cdef double* changes

    cdef const fc_smo_kernels* kernels
    cdef Py_ssize_t stride
    cdef float* block          # the kernel among the members, each row gathered on first use
    cdef uint8_t* gathered
    cdef double pivot          # the middle of the last violation, which is about the intercept

    # Steps until the violation is under `tolerance`, and returns how many steps that took.
    cdef int64_t solve(self, double tolerance, int64_t most_steps, Worker worker) noexcept nogil
    cdef const float* block_row(self, Py_ssize_t i) noexcept nogil
    cdef void set_bars(self, Py_ssize_t i) noexcept nogil
