from libc.stdint cimport int64_t

from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.kernels cimport fc_kernels

# A block of estimates for 256 lanes is about the size of L1. A multiple of FC_TILE_ROWS.
cdef enum:
    BLOCK_ROWS = 36


cdef struct Block:
    # One thread's view of a screen. The caller lists `rows`; the screen fills `estimates` and `errors`.
    int64_t rows[BLOCK_ROWS]
    float errors[BLOCK_ROWS]
    float* estimates  # [row, lane], with the screen's stride
    char* scratch


cdef class Screen(Owner):
    # Estimated sums between some packed lanes and any rows, within the bound that sketches.pxd states.
    # Once it is packed, any number of threads may use it.
    cdef const fc_kernels* kernels
    cdef Rows rows
    cdef Py_ssize_t capacity, n_lanes, stride, scratch_bytes
    cdef bint squared
    cdef double slack
    cdef float* lane_errors

    cdef Block* new_block(self, Owner owner) except NULL
    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil
    cdef void estimate(self, Block* block, Py_ssize_t count) noexcept nogil
    cdef int pack_all(self, Rows lanes) except -1
