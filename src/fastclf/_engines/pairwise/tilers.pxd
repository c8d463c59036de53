cimport cython
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.pairwise.panels cimport Panel, SparsePanel
from fastclf._engines.pairwise.rulers cimport Ruler
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.kernels cimport fc_real_kernels


@cython.final
cdef class Lanes(Owner):
    # Some of a tiling's lanes. Once packed, they serve every tiler of that tiling, on any thread.
    cdef readonly Py_ssize_t first, count
    cdef Panel dense
    cdef SparsePanel sparse
    cdef char* totals
    cdef const int64_t* listed  # dense only: if set, the rows are listed[first:first + count]

    cdef inline int64_t row(self, Py_ssize_t lane) noexcept nogil:
        return self.listed[self.first + lane] if self.listed else self.first + lane


cdef class Tiler(Owner):
    # Blocks of distances or kernel values, for one thread. The caller lists rows, fills, then reads each row.
    cdef Rows rows, lanes
    cdef Ruler ruler
    cdef const fc_real_kernels* real
    cdef Py_ssize_t rows_per_block, stride, itemsize
    cdef bint expanded
    cdef double tolerance
    cdef int64_t* listed  # up to rows_per_block row numbers
    cdef char* sums       # [listed row, lane], `itemsize` bytes each
    cdef int32_t* cancelled

    # Room for `count` lanes, at most a panel's, which start at `first` until that is changed.
    cpdef Lanes new_lanes(self, Py_ssize_t first, Py_ssize_t count)
    cdef void pack(self, Lanes lanes) noexcept nogil
    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil
    # Applies the curve to the i-th listed row and writes it to `out`, or in place if that is NULL. Returns where.
    cdef void* finish(self, Lanes lanes, Py_ssize_t i, void* out) noexcept nogil
    cdef void finish_narrow(self, Lanes lanes, Py_ssize_t i, float* out) noexcept nogil
    cdef void expand(self, Lanes lanes, Py_ssize_t i, double factor, double row_total,
                     const void* lane_totals) noexcept nogil
