"""Fills a matrix of distances or kernel values, a block at a time.

Each task packs some rows of one input as lanes and streams rows of the other past them. With many features, squared
distances come from |x|^2 + |y|^2 - 2 x.y on centred rows, at the speed of a matrix product; any pair for which that
cancels is measured again by direct subtraction.
"""
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fastclf._engines.pairwise.panels cimport Panel, SparsePanel, tile_stride
from fastclf._engines.pairwise.rulers cimport Ruler, make_ruler
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div, round_up
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport FC_DOT, FC_TILE_ROWS, fc_real_kernels

import numpy as np

# The most lanes in a strip.
cdef enum:
    LANES_PER_PUT = 16

ctypedef fused Sum:
    float
    double

ctypedef fused Stored:
    float
    double


cdef void copy_block(const Sum* sums, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t n_lanes, Stored* out,
                     Py_ssize_t out_stride, bint transposed) noexcept nogil:
    cdef Py_ssize_t row, lane
    if transposed:
        for lane in range(n_lanes):
            for row in range(n_rows):
                out[lane * out_stride + row] = <Stored>sums[row * stride + lane]
        return
    for row in range(n_rows):
        if Sum is Stored:
            memcpy(out + row * out_stride, sums + row * stride, n_lanes * sizeof(Sum))
        else:
            for lane in range(n_lanes):
                out[row * out_stride + lane] = <Stored>sums[row * stride + lane]


cdef class BlockWorker(Worker):
    """Measures each pair with a ruler. Subclasses find the same sums faster."""

    cdef Rows rows, lanes
    cdef Ruler ruler
    cdef const fc_real_kernels* real
    cdef Py_ssize_t lanes_per_task, rows_per_task, rows_per_block, stride, itemsize, out_itemsize
    cdef Py_ssize_t first_lane, n_lanes
    cdef bint transposed, mirrored
    cdef double tolerance
    cdef char* sums
    cdef char* out
    cdef int32_t* cancelled

    def __init__(self, plan):
        self.rows, self.lanes, self.transposed, self.mirrored = plan.rows, plan.lanes, plan.transposed, plan.mirrored
        self.lanes_per_task, self.rows_per_task = plan.lanes_per_task, plan.rows_per_task
        self.rows_per_block, self.tolerance = plan.rows_per_block, plan.tolerance
        self.ruler = make_ruler(plan.measure, self.rows, self.lanes)
        self.itemsize, self.out_itemsize = plan.itemsize, plan.out.itemsize
        self.real = self.ruler.kernels.float32 if self.itemsize == 4 else self.ruler.kernels.float64
        self.stride = tile_stride(self.lanes_per_task, self.itemsize)
        self.sums = <char*>self.allocate(round_up(self.rows_per_block, FC_TILE_ROWS) * self.stride, self.itemsize)
        self.cancelled = <int32_t*>self.allocate(self.stride, sizeof(int32_t))
        self.out = <char*>self.borrow(plan.out, plan.out.dtype, self.rows.n_rows * self.lanes.n_rows)

    cdef void pack(self) noexcept nogil:
        pass

    cdef void fill(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            self.ruler.aim(self.rows, first + i)
            self.ruler.sums_to(self.first_lane, self.n_lanes, <double*>self.sums + i * self.stride)

    cdef void expand(self, Py_ssize_t row, char* sums, double factor, double row_total,
                     const void* lane_totals) noexcept nogil:
        cdef Py_ssize_t i, lane
        cdef Py_ssize_t count = self.real.expand(sums, self.n_lanes, factor, row_total, lane_totals, self.tolerance,
                                                 self.cancelled)
        if count:
            self.ruler.aim(self.rows, row)
        for i in range(count):
            lane = self.cancelled[i]
            if self.itemsize == 4:
                (<float*>sums)[lane] = <float>self.ruler.sum_to(self.first_lane + lane)
            else:
                (<double*>sums)[lane] = self.ruler.sum_to(self.first_lane + lane)

    cdef void store(self, Py_ssize_t first, Py_ssize_t count, bint transposed) noexcept nogil:
        cdef Py_ssize_t width = self.rows.n_rows if transposed else self.lanes.n_rows
        cdef Py_ssize_t at = self.first_lane * width + first if transposed else first * width + self.first_lane
        if self.itemsize == 4:
            copy_block(<float*>self.sums, self.stride, count, self.n_lanes, <float*>self.out + at, width, transposed)
        elif self.out_itemsize == 4:
            copy_block(<double*>self.sums, self.stride, count, self.n_lanes, <float*>self.out + at, width, transposed)
        else:
            copy_block(<double*>self.sums, self.stride, count, self.n_lanes, <double*>self.out + at, width, transposed)

    cdef void finish(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Transforms the sums: straight into the result, unless they must be narrowed or written down columns."""
        cdef bint direct = self.itemsize == self.out_itemsize and not (self.transposed or self.mirrored)
        cdef Py_ssize_t i
        cdef char* sums
        cdef char* out
        for i in range(count):
            sums = self.sums + i * self.stride * self.itemsize
            out = self.out + ((first + i) * self.lanes.n_rows + self.first_lane) * self.itemsize if direct else sums
            self.real.transform(&self.ruler.transform, sums, self.n_lanes, out)
        if not direct:
            self.store(first, count, self.transposed)
        if self.mirrored and first < self.first_lane:
            self.store(first, min(count, self.first_lane - first), True)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        # Tasks that run together write different rows, so that they do not wait for the same fresh pages.
        cdef Py_ssize_t n_ranges = ceil_div(self.rows.n_rows, self.rows_per_task), count
        cdef Py_ssize_t first = task % n_ranges * self.rows_per_task
        cdef Py_ssize_t stop = min(first + self.rows_per_task, self.rows.n_rows)
        self.first_lane = task // n_ranges * self.lanes_per_task
        self.n_lanes = min(self.lanes_per_task, self.lanes.n_rows - self.first_lane)
        if self.mirrored:
            stop = min(stop, self.first_lane + self.n_lanes)
        if first < stop:
            self.pack()
        while first < stop and not self.stopped():
            count = min(self.rows_per_block, stop - first)
            self.fill(first, count)
            self.finish(first, count)
            first += count


cdef class DenseBlockWorker(BlockWorker):
    cdef Panel panel
    cdef bint expanded, in_place
    cdef const double* origin
    cdef char* loaded
    cdef Py_ssize_t row_bytes
    cdef const void** streamed
    cdef double* row_totals
    cdef char* lane_totals

    def __init__(self, plan):
        BlockWorker.__init__(self, plan)
        d = self.rows.n_features
        self.expanded = plan.expanded
        self.in_place = self.rows.itemsize == self.itemsize and not (self.expanded or self.ruler.unit)
        self.origin = <const double*>self.borrow(plan.origin, np.float64, d)
        self.panel = Panel(self.lanes_per_task, d, self.itemsize, self.ruler.kernels.vector_bytes)
        self.row_bytes = tile_stride(d, self.itemsize) * self.itemsize
        self.loaded = <char*>self.allocate(max(self.rows_per_block, <Py_ssize_t>LANES_PER_PUT), self.row_bytes)
        self.streamed = <const void**>self.allocate(self.rows_per_block, sizeof(void*))
        self.row_totals = <double*>self.allocate(self.rows_per_block, sizeof(double))
        self.lane_totals = <char*>self.allocate(self.stride, self.itemsize)

    cdef double load(self, Rows source, Py_ssize_t row, void* out) noexcept nogil:
        """Converts, centres or normalises a row, and returns its squared norm."""
        cdef Py_ssize_t d = source.n_features
        cdef double total = self.real.load(source.storage, source.row(row), d, 1, self.origin, out)
        if not self.ruler.unit:
            return total
        if total:
            self.real.load(source.storage, source.row(row), d, 1 / sqrt(total), self.origin, out)
        return 1

    cdef void pack(self) noexcept nogil:
        cdef Py_ssize_t lane, i
        cdef double total
        for lane in range(self.n_lanes):
            i = lane % LANES_PER_PUT
            total = self.load(self.lanes, self.first_lane + lane, self.loaded + i * self.row_bytes)
            if self.itemsize == 4:
                (<float*>self.lane_totals)[lane] = <float>total
            else:
                (<double*>self.lane_totals)[lane] = total
            if i == LANES_PER_PUT - 1 or lane == self.n_lanes - 1:
                self.panel.put(lane - i, i + 1, self.loaded, self.row_bytes)

    cdef void fill(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            if self.in_place:
                self.streamed[i] = self.rows.row(first + i)
            else:
                self.streamed[i] = self.loaded + i * self.row_bytes
                self.row_totals[i] = self.load(self.rows, first + i, self.loaded + i * self.row_bytes)
        self.real.tile(FC_DOT if self.expanded else self.ruler.pair, self.streamed, count, &self.panel.packed,
                       self.sums, self.stride)
        if self.expanded:
            for i in range(count):
                self.expand(first + i, self.sums + i * self.stride * self.itemsize, -2, self.row_totals[i],
                            self.lane_totals)


cdef class SparseBlockWorker(BlockWorker):
    cdef SparsePanel panel
    cdef bint expanded

    def __init__(self, plan):
        BlockWorker.__init__(self, plan)
        self.expanded = plan.expanded
        self.panel = SparsePanel(plan.measure, self.lanes, self.lanes_per_task)

    cdef void pack(self) noexcept nogil:
        self.panel.pack(self.lanes, self.first_lane, self.n_lanes)

    cdef void fill(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* sums
        cdef double total
        for i in range(count):
            sums = <double*>self.sums + i * self.stride
            total = self.panel.meet(self.rows, first + i, sums)
            if self.expanded:
                self.expand(first + i, <char*>sums, self.panel.factor, total, self.panel.lane_totals)
