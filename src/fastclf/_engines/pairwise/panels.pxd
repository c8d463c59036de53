cimport cython
from libc.stdint cimport int64_t

from fastclf._engines.pairwise.rulers cimport Formula
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.kernels cimport fc_panel, fc_postings


@cython.final
cdef class Panel(Owner):
    # Up to `capacity` dense rows, each `depth` units of 4 or 8 bytes, packed for the tile kernels.
    cdef fc_panel packed
    cdef Py_ssize_t unit_bytes, vector_bytes

    # Lanes are put in order, from 0; the last one put ends the panel.
    cdef void put(self, Py_ssize_t first_lane, Py_ssize_t count, const char* rows, Py_ssize_t row_bytes) noexcept nogil


@cython.final
cdef class SparsePanel(Formula):
    # Up to `capacity` rows, dense or sparse, filed by feature, to be met by sparse rows.
    # The sum for a pair is factor * overlap + the row's total + the lane's total.
    cdef fc_postings postings
    cdef Py_ssize_t n_features
    cdef int64_t* next_entry
    cdef double* lane_totals
    cdef double factor

    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil
    # Writes the overlap with each lane, and returns the row's total.
    cdef double meet(self, Rows rows, Py_ssize_t row, double* out) noexcept nogil
    cdef void transpose(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil
    cdef double total_of(self, Rows rows, Py_ssize_t row, double* scale) noexcept nogil


# The distance between rows of a tile's output, in items. An odd number of cache lines spreads a column over the cache.
cdef inline Py_ssize_t tile_stride(Py_ssize_t capacity, Py_ssize_t itemsize) noexcept nogil:
    return ((capacity * itemsize + 63) // 64 | 1) * 64 // itemsize
