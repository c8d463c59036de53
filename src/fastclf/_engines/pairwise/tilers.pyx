"""Blocks of distances or kernel values, for whatever stores or adds them.

With many features, squared distances come from |x|^2 + |y|^2 - 2 x.y on centred rows, at the speed of a matrix
product; any pair for which that cancels is measured again by direct subtraction.
"""
cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.pairwise.panels cimport Panel, SparsePanel, tile_stride
from fastclf._engines.pairwise.rulers cimport make_ruler
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner, round_up
from fastclf._simd.kernels cimport FC_DOT, FC_TILE_ROWS

import numpy as np

# The most lanes in a strip.
cdef enum:
    LANES_PER_PUT = 16


@cython.final
cdef class Lanes(Owner):
    pass


cdef inline void put(void* values, Py_ssize_t itemsize, Py_ssize_t i, double value) noexcept nogil:
    if itemsize == 4:
        (<float*>values)[i] = <float>value
    else:
        (<double*>values)[i] = value


cdef class Tiler(Owner):
    def __init__(self, tiling):
        self.rows, self.lanes, self.itemsize = tiling.rows, tiling.lanes, tiling.itemsize
        self.rows_per_block, self.expanded, self.tolerance = tiling.rows_per_block, tiling.expanded, tiling.tolerance
        self.ruler = make_ruler(tiling.measure, self.rows, self.lanes)
        self.real = self.ruler.kernels.float32 if self.itemsize == 4 else self.ruler.kernels.float64
        self.stride = tile_stride(tiling.lanes_per_panel, self.itemsize)
        self.listed = <int64_t*>self.allocate(self.rows_per_block, sizeof(int64_t))
        self.sums = <char*>self.allocate(round_up(self.rows_per_block, FC_TILE_ROWS) * self.stride, self.itemsize)
        self.cancelled = <int32_t*>self.allocate(self.stride, sizeof(int32_t))

    cpdef Lanes new_lanes(self, Py_ssize_t first, Py_ssize_t count):
        cdef Lanes lanes = Lanes()
        lanes.first, lanes.count = first, count
        return lanes

    cdef void pack(self, Lanes lanes) noexcept nogil:
        pass

    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil:
        pass

    cdef void* finish(self, Lanes lanes, Py_ssize_t i, void* out) noexcept nogil:
        cdef void* sums = self.sums + i * self.stride * self.itemsize
        out = out if out else sums
        self.real.transform(&self.ruler.transform, sums, lanes.count, out)
        return out

    cdef void finish_narrow(self, Lanes lanes, Py_ssize_t i, float* out) noexcept nogil:
        cdef const double* wide = <const double*>self.finish(lanes, i, out if self.itemsize == 4 else NULL)
        cdef Py_ssize_t lane
        if self.itemsize == 8:
            for lane in range(lanes.count):
                out[lane] = <float>wide[lane]

    cdef void expand(self, Lanes lanes, Py_ssize_t i, double factor, double row_total,
                     const void* lane_totals) noexcept nogil:
        cdef void* sums = self.sums + i * self.stride * self.itemsize
        cdef Py_ssize_t j, count = self.real.expand(sums, lanes.count, factor, row_total, lane_totals, self.tolerance,
                                                    self.cancelled)
        if count:
            self.ruler.aim(self.rows, self.listed[i])
        for j in range(count):
            put(sums, self.itemsize, self.cancelled[j], self.ruler.sum_to(lanes.row(self.cancelled[j])))


cdef class RulerTiler(Tiler):
    """One pair at a time, for the measures that have no tile."""

    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n_listed):
            self.ruler.aim(self.rows, self.listed[i])
            self.ruler.sums_to(lanes.first, lanes.count, <double*>self.sums + i * self.stride)


cdef class GivenTiler(Tiler):
    cdef const int64_t* row_offsets
    cdef const int64_t* lane_offsets

    def __init__(self, tiling):
        Tiler.__init__(self, tiling)
        self.row_offsets = <const int64_t*>self.borrow(tiling.offsets[0], np.int64, 0)
        self.lane_offsets = <const int64_t*>self.borrow(tiling.offsets[1], np.int64, 0)

    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil:
        cdef Py_ssize_t i, lane
        cdef const int64_t* offsets = self.lane_offsets + lanes.first
        cdef const float* narrow
        for i in range(n_listed):
            if self.itemsize == 4:
                narrow = <const float*>self.rows.values + self.row_offsets[self.listed[i]]
                for lane in range(lanes.count):
                    (<float*>self.sums)[i * self.stride + lane] = narrow[offsets[lane]]
            else:
                for lane in range(lanes.count):
                    (<double*>self.sums)[i * self.stride + lane] = self.rows.value(
                        self.row_offsets[self.listed[i]] + offsets[lane])


cdef class DenseTiler(Tiler):
    cdef bint in_place
    cdef const double* origin
    cdef char* loaded
    cdef Py_ssize_t row_bytes
    cdef const void** streamed
    cdef double* row_totals

    def __init__(self, tiling):
        Tiler.__init__(self, tiling)
        d = self.rows.n_features
        self.in_place = self.rows.itemsize == self.itemsize and tiling.origin is None and not self.ruler.unit
        self.origin = <const double*>self.borrow(np.zeros(d) if tiling.origin is None else tiling.origin, np.float64, d)
        self.row_bytes = tile_stride(d, self.itemsize) * self.itemsize
        self.loaded = <char*>self.allocate(max(self.rows_per_block, <Py_ssize_t>LANES_PER_PUT), self.row_bytes)
        self.streamed = <const void**>self.allocate(self.rows_per_block, sizeof(void*))
        self.row_totals = <double*>self.allocate(self.rows_per_block, sizeof(double))

    cpdef Lanes new_lanes(self, Py_ssize_t first, Py_ssize_t count):
        cdef Lanes lanes = Tiler.new_lanes(self, first, count)
        lanes.dense = Panel(count, self.rows.n_features, self.itemsize, self.ruler.kernels.vector_bytes)
        lanes.totals = <char*>lanes.allocate(count, self.itemsize)
        return lanes

    cdef double load(self, Rows source, Py_ssize_t row, void* out) noexcept nogil:
        """Converts, centres or normalises a row, and returns its squared norm."""
        cdef Py_ssize_t d = source.n_features
        cdef double total = self.real.load(source.storage, source.row(row), d, 1, self.origin, out)
        if not self.ruler.unit:
            return total
        if total:
            self.real.load(source.storage, source.row(row), d, 1 / sqrt(total), self.origin, out)
        return 1

    cdef void pack(self, Lanes lanes) noexcept nogil:
        cdef Py_ssize_t lane, i
        for lane in range(lanes.count):
            i = lane % LANES_PER_PUT
            put(lanes.totals, self.itemsize, lane,
                self.load(self.lanes, lanes.row(lane), self.loaded + i * self.row_bytes))
            if i == LANES_PER_PUT - 1 or lane == lanes.count - 1:
                lanes.dense.put(lane - i, i + 1, self.loaded, self.row_bytes)

    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n_listed):
            if self.in_place:
                self.streamed[i] = self.rows.row(self.listed[i])
            else:
                self.streamed[i] = self.loaded + i * self.row_bytes
                self.row_totals[i] = self.load(self.rows, self.listed[i], self.loaded + i * self.row_bytes)
        self.real.tile(FC_DOT if self.expanded else self.ruler.pair, self.streamed, n_listed, &lanes.dense.packed,
                       self.sums, self.stride)
        if self.expanded:
            for i in range(n_listed):
                self.expand(lanes, i, -2, self.row_totals[i], lanes.totals)


cdef class SparseTiler(Tiler):
    cdef object measure

    def __init__(self, tiling):
        Tiler.__init__(self, tiling)
        self.measure = tiling.measure

    cpdef Lanes new_lanes(self, Py_ssize_t first, Py_ssize_t count):
        cdef Lanes lanes = Tiler.new_lanes(self, first, count)
        lanes.sparse = SparsePanel(self.measure, self.lanes, count)
        return lanes

    cdef void pack(self, Lanes lanes) noexcept nogil:
        lanes.sparse.pack(self.lanes, lanes.first, lanes.count)

    cdef void fill(self, Lanes lanes, Py_ssize_t n_listed) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total
        for i in range(n_listed):
            total = lanes.sparse.meet(self.rows, self.listed[i], <double*>self.sums + i * self.stride)
            if self.expanded:
                self.expand(lanes, i, lanes.sparse.factor, total, lanes.sparse.lane_totals)
