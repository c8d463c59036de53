"""Stores a matrix of distances or kernel values. A task packs one panel and streams a range of rows past it."""
from libc.string cimport memcpy

from fastclf._engines.pairwise.tilers cimport Lanes, Tiler
from fastclf._runtime.memory cimport ceil_div
from fastclf._runtime.threads cimport Worker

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
    """`out` has a row for each streamed row or, if `transposed`, for each lane. If `mirrored`, one triangle is
    computed and copied to the other.
    """

    cdef Tiler tiler
    cdef Lanes lanes
    cdef Py_ssize_t n_rows, n_lanes, lanes_per_task, rows_per_task, out_itemsize
    cdef bint transposed, mirrored
    cdef char* out

    def __init__(self, tiling, out, Py_ssize_t rows_per_task, bint transposed, bint mirrored):
        self.n_rows, self.n_lanes = tiling.shape
        self.lanes_per_task, self.rows_per_task = tiling.lanes_per_panel, rows_per_task
        self.transposed, self.mirrored, self.out_itemsize = transposed, mirrored, out.itemsize
        self.tiler = tiling.new_tiler()
        self.lanes = self.tiler.new_lanes(0, self.lanes_per_task)
        self.out = <char*>self.borrow(out, out.dtype, self.n_rows * self.n_lanes)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        # Tasks that run together write different rows, so that they do not wait for the same fresh pages.
        cdef Py_ssize_t n_ranges = ceil_div(self.n_rows, self.rows_per_task), count, i
        cdef Py_ssize_t first = task % n_ranges * self.rows_per_task
        cdef Py_ssize_t stop = min(first + self.rows_per_task, self.n_rows)
        self.lanes.first = task // n_ranges * self.lanes_per_task
        self.lanes.count = min(self.lanes_per_task, self.n_lanes - self.lanes.first)
        if self.mirrored:
            stop = min(stop, self.lanes.first + self.lanes.count)
        if first < stop:
            self.tiler.pack(self.lanes)
        while first < stop and not self.stopped():
            count = min(self.tiler.rows_per_block, stop - first)
            for i in range(count):
                self.tiler.listed[i] = first + i
            self.tiler.fill(self.lanes, count)
            self.finish(first, count)
            first += count

    cdef void finish(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Values go straight into the result, unless they must be narrowed or written down columns."""
        cdef bint direct = self.tiler.itemsize == self.out_itemsize and not (self.transposed or self.mirrored)
        cdef Py_ssize_t i, at
        for i in range(count):
            at = (first + i) * self.n_lanes + self.lanes.first
            self.tiler.finish(self.lanes, i, self.out + at * self.out_itemsize if direct else NULL)
        if not direct:
            self.store(first, count, self.transposed)
        if self.mirrored and first < self.lanes.first:
            self.store(first, min(count, self.lanes.first - first), True)

    cdef void store(self, Py_ssize_t first, Py_ssize_t count, bint transposed) noexcept nogil:
        cdef Py_ssize_t width = self.n_rows if transposed else self.n_lanes, stride = self.tiler.stride
        cdef Py_ssize_t at = self.lanes.first * width + first if transposed else first * width + self.lanes.first
        cdef char* sums = self.tiler.sums
        if self.tiler.itemsize == 4:
            copy_block(<float*>sums, stride, count, self.lanes.count, <float*>self.out + at, width, transposed)
        elif self.out_itemsize == 4:
            copy_block(<double*>sums, stride, count, self.lanes.count, <float*>self.out + at, width, transposed)
        else:
            copy_block(<double*>sums, stride, count, self.lanes.count, <double*>self.out + at, width, transposed)
