"""Blocks of estimated distances with error bounds, for dense and for sparse rows."""
from libc.math cimport INFINITY, sqrt

from fastclf._engines.pairwise.panels cimport Panel, SparsePanel, tile_stride
from fastclf._engines.pairwise.sketches cimport Sketch
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.kernels cimport FC_ABSOLUTE


cdef class Screen(Owner):
    def __init__(self, Rows rows, Py_ssize_t capacity):
        self.rows, self.capacity, self.stride = rows, capacity, tile_stride(capacity, sizeof(float))
        self.lane_errors = <float*>self.allocate(self.stride, sizeof(float))

    cdef Block* new_block(self, Owner owner) except NULL:
        cdef Block* block = <Block*>owner.allocate(1, sizeof(Block))
        block.estimates = <float*>owner.allocate(BLOCK_ROWS * self.stride, sizeof(float))
        block.scratch = <char*>owner.allocate(self.scratch_bytes, 1)
        return block

    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        pass

    cdef void estimate(self, Block* block, Py_ssize_t count) noexcept nogil:
        pass

    cdef int pack_all(self, Rows lanes) except -1:
        self.rows.check_same_width(lanes)
        if lanes.n_rows > self.capacity:
            raise ValueError(f"{lanes.n_rows} rows do not fit {self.capacity} lanes.")
        with nogil:
            self.pack(lanes, 0, lanes.n_rows)


cdef class DenseScreen(Screen):
    cdef Sketch sketch
    cdef Panel panel
    cdef char* encoded
    cdef char* scratch

    def __init__(self, Sketch sketch, Py_ssize_t capacity):
        Screen.__init__(self, sketch.rows, capacity)
        self.sketch, self.kernels, self.squared, self.slack = sketch, sketch.kernels, sketch.squared, sketch.slack
        self.panel = Panel(capacity, sketch.row_bytes // sketch.unit_bytes, sketch.unit_bytes,
                           self.kernels.vector_bytes)
        self.encoded = <char*>self.allocate(sketch.scratch_bytes(), 1)
        self.scratch = <char*>self.allocate(sketch.scratch_bytes(), 1)
        self.scratch_bytes = 0 if sketch.stored else BLOCK_ROWS * sketch.row_bytes + 2 * sketch.scratch_bytes()

    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t lane
        self.n_lanes = count
        for lane in range(count):
            self.lane_errors[lane] = self.sketch.encode(lanes, first + lane, True, self.encoded, self.scratch)
            self.panel.put(lane, 1, self.encoded, 0)

    cdef void estimate(self, Block* block, Py_ssize_t count) noexcept nogil:
        cdef const void* streamed[BLOCK_ROWS]
        cdef Py_ssize_t i, size = self.sketch.row_bytes
        cdef char* encoded = block.scratch + self.sketch.scratch_bytes() if self.scratch_bytes else NULL
        for i in range(count):
            if encoded:
                if i + 2 < count and block.rows[i + 2] != block.rows[i] + 2:
                    self.rows.prefetch(block.rows[i + 2])
                streamed[i] = encoded + i * size
                block.errors[i] = self.sketch.encode(self.rows, block.rows[i], False, encoded + i * size, block.scratch)
            else:
                streamed[i] = self.sketch.stored + block.rows[i] * size
                block.errors[i] = self.sketch.stored_errors[block.rows[i]]
        self.sketch.tile(streamed, count, &self.panel.packed, block.estimates, self.stride)


cdef class SparseScreen(Screen):
    """Sums over shared features only, in float64. What is lost is what cancels against the rows' totals."""

    cdef SparsePanel panel
    cdef double rounding

    def __init__(self, Rows rows, measure, Rows lanes, Py_ssize_t capacity):
        """Has room for any `capacity` consecutive rows of `lanes`, or of dense rows if those are dense."""
        Screen.__init__(self, rows, capacity)
        self.panel = SparsePanel(measure, lanes, capacity)
        self.kernels, self.squared, self.slack = self.panel.kernels, self.panel.pair != FC_ABSOLUTE, 1e-5
        self.rounding = (rows.n_features + 8) * 2.0 ** -50
        self.scratch_bytes = self.stride * sizeof(double)

    cdef float error_of(self, double total) noexcept nogil:
        if not total < 1e30:  # too large for a float32 estimate
            return INFINITY
        return <float>(1e-17 + (sqrt(self.rounding * total) if self.squared else self.rounding * total))

    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t lane
        self.n_lanes = count
        self.panel.pack(lanes, first, count)
        for lane in range(count):
            self.lane_errors[lane] = self.error_of(self.panel.lane_totals[lane])

    cdef void estimate(self, Block* block, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, lane
        cdef double* overlaps = <double*>block.scratch
        cdef double total, estimate, factor = self.panel.factor
        for i in range(count):
            total = self.panel.meet(self.rows, block.rows[i], overlaps)
            block.errors[i] = self.error_of(total)
            for lane in range(self.n_lanes):
                estimate = factor * overlaps[lane] + total + self.panel.lane_totals[lane]
                estimate = estimate if estimate < 1e31 else 1e31
                block.estimates[i * self.stride + lane] = <float>(estimate if estimate > 0 else 0)
