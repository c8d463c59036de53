"""Rows rounded to float32 or to integers, each with a proven bound on what the rounding changed."""
from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memset

from fastclf._engines.pairwise.rulers cimport Formula
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div, round_up
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport (
    FC_ABSOLUTE, FC_CHI2, FC_CODE_GROUP, FC_SQUARED, FC_WIDEST_VECTOR, fc_code_header, fc_panel,
)

import numpy as np

from fastclf._engines.arrays import sample_rows

# Four roundings to float32: a row may have been rounded once before it gets here.
cdef double ROUNDING = 2.0 ** -22
# Larger squared norms could overflow float32; squares of smaller gaps could vanish in it.
cdef double LARGEST_SQUARED_NORM = 1e30, SMALLEST_GAP = 1e-17
# An exact cosine distance is itself rounded, by up to the square of this.
cdef double UNIT_ERROR = 1e-7
# The largest value over the root mean square is about 3 in a rotated row.
cdef double SPIKY = 4
cdef enum:
    ROWS_PER_TASK = 256


cdef class Sketch(Formula):
    def __init__(self, Rows rows, measure, origin):
        Formula.__init__(self, measure)
        self.rows = rows
        self.squared = self.pair == FC_SQUARED or self.pair == FC_CHI2
        self.slack, self.unit_bytes = 1e-5, 4
        self.origin = <const double*>self.borrow(origin, np.float64, rows.n_features)
        self.least_error = rows.n_features * SMALLEST_GAP + self.unit * UNIT_ERROR
        if measure.form is not None:  # whitened rows were rounded to float32 before the origin came off
            self.least_error += ROUNDING * np.linalg.norm(origin)
        self.zeros = <double*>self.allocate(rows.n_features, sizeof(double))

    def store(self, team):
        """Keep every row's stand-in, for rows that will be met many times."""
        if self.stored:
            return
        codes, errors = np.empty((self.rows.n_rows, self.row_bytes), np.uint8), np.empty(self.rows.n_rows, np.float32)
        team.run(lambda: StoreWorker(self, codes, errors), ceil_div(self.rows.n_rows, ROWS_PER_TASK),
                 self.rows.n_rows * (10 + self.rows.n_features / 4))
        if self.stored:  # by another thread, meanwhile
            return
        self.stored_errors = <float*>self.borrow(errors, np.float32, 0)
        self.stored = <char*>self.borrow(codes, np.uint8, 0)

    cdef Py_ssize_t scratch_bytes(self) noexcept nogil:
        return round_up(self.rows.n_features * sizeof(float), FC_WIDEST_VECTOR) + FC_WIDEST_VECTOR

    cdef float encode(self, Rows source, Py_ssize_t row, bint for_lane, char* out, char* scratch) noexcept nogil:
        cdef Py_ssize_t d = source.n_features
        cdef float* loaded = <float*>scratch
        cdef double scale = 1, total = 1
        if self.unit:
            total = self.kernels.float32.load(source.storage, source.row(row), d, 1, self.zeros, loaded)
            scale = 1 / sqrt(total)
        if 1e-150 < total < 1e150:
            total = self.kernels.float32.load(source.storage, source.row(row), d, scale, self.origin, loaded)
            if total < LARGEST_SQUARED_NORM:
                total = self.round_row(loaded, sqrt(total), for_lane, out)
                return <float>(1.001 * total + self.least_error)
        memset(loaded, 0, d * sizeof(float))
        self.round_row(loaded, 0, for_lane, out)
        return INFINITY

    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil:
        return INFINITY

    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil:
        pass


cdef class StoreWorker(Worker):
    cdef Sketch sketch
    cdef char* codes
    cdef float* errors
    cdef char* encoded
    cdef char* scratch

    def __init__(self, Sketch sketch, codes, errors):
        self.sketch = sketch
        self.codes = <char*>self.borrow(codes, np.uint8, 0)
        self.errors = <float*>self.borrow(errors, np.float32, 0)
        self.encoded = <char*>self.allocate(sketch.scratch_bytes(), 1)
        self.scratch = <char*>self.allocate(sketch.scratch_bytes(), 1)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t row, size = self.sketch.row_bytes
        for row in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.sketch.rows.n_rows)):
            self.errors[row] = self.sketch.encode(self.sketch.rows, row, False, self.encoded, self.scratch)
            memcpy(self.codes + row * size, self.encoded, size)


def _sample(Rows rows, measure):
    """A few rows as the measure sees them. Their mean makes a good origin: errors grow with the distance from it."""
    sample = sample_rows(rows.matrix, 64).astype(np.float64)
    if measure.unit:
        with np.errstate(all="ignore"):
            sample /= np.sqrt(np.einsum("ij,ij->i", sample, sample))[:, None] + 1e-300
    return sample


cdef class FloatSketch(Sketch):
    """Centred float32 rows, compared by direct subtraction. Tight on any data of a sane scale."""

    def __init__(self, Rows rows, measure):
        # Chi-squared is the one distance that a shift changes.
        origin = np.zeros(rows.n_features) if measure.pair == "chi2" else _sample(rows, measure).mean(axis=0)
        Sketch.__init__(self, rows, measure, origin)
        self.row_bytes = rows.n_features * sizeof(float)
        self.slack += rows.n_features * ROUNDING

    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil:
        memcpy(out, row, self.row_bytes)
        if self.pair == FC_ABSOLUTE or self.pair == FC_CHI2:
            norm *= sqrt(self.rows.n_features)  # at least the L1 norm
        return ROUNDING * (sqrt(norm) if self.pair == FC_CHI2 else norm)

    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil:
        self.kernels.float32.tile(self.pair, rows, n_rows, panel, out, stride)


cdef class ByteSketch(Sketch):
    """For Euclidean distances: centred rows as bytes, with a scale for each row.

    A row's largest value sets its scale. So if rows have spikes, as histograms do, they are first rotated to spread
    those out, which changes no distance.
    """

    cdef bint mixed
    cdef Py_ssize_t width

    def __init__(self, Rows rows, measure):
        sample = _sample(rows, measure)
        with np.errstate(all="ignore"):
            centre = sample.mean(axis=0)
            sample -= centre
            peaks, norms = np.abs(sample).max(axis=1), np.sqrt(np.einsum("ij,ij->i", sample, sample))
            self.mixed = peaks.sum() * sqrt(rows.n_features) > SPIKY * norms.sum()
        Sketch.__init__(self, rows, measure, centre)
        self.width = round_up(rows.n_features, FC_WIDEST_VECTOR // sizeof(float) if self.mixed else FC_CODE_GROUP)
        self.row_bytes = sizeof(fc_code_header) + self.width

    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil:
        if self.mixed:
            memset(row + self.rows.n_features, 0, (self.width - self.rows.n_features) * sizeof(float))
            self.kernels.codes.mix(row, self.width)
        # The second term covers loading, and the up to 36 roundings of the rotation.
        return self.kernels.codes.encode_bytes(row, self.width, for_lane, out) + 16 * ROUNDING * norm

    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil:
        self.kernels.codes.byte_tile(rows, n_rows, panel, out, stride)


cdef class WordSketch(Sketch):
    """For Euclidean distances: centred rows as 16-bit integers. Several times tighter than bytes, at half the rate."""

    cdef Py_ssize_t width

    def __init__(self, Rows rows, measure):
        Sketch.__init__(self, rows, measure, _sample(rows, measure).mean(axis=0))
        self.width = round_up(rows.n_features, FC_CODE_GROUP)
        self.row_bytes = sizeof(fc_code_header) + 2 * self.width

    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil:
        return self.kernels.codes.encode_words(row, self.width, <float>norm, out) + 2 * ROUNDING * norm

    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil:
        self.kernels.codes.word_tile(rows, n_rows, panel, out, stride)


cdef class GridSketch(Sketch):
    """For L1 distances: bytes on one grid, which starts at each feature's low end."""

    cdef float step

    def __init__(self, Rows rows, measure):
        sample = sample_rows(rows.matrix, 128)
        if sample.dtype == np.uint8:
            low, self.step = np.zeros(rows.n_features), 1
        else:
            low = sample.min(axis=0).astype(np.float64)
            with np.errstate(over="ignore"):
                self.step = np.clip((sample.max(axis=0) - low).max() / 255, 1e-20, 1e20)
        Sketch.__init__(self, rows, measure, low)
        self.row_bytes, self.unit_bytes = round_up(rows.n_features, FC_CODE_GROUP), FC_CODE_GROUP

    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil:
        cdef Py_ssize_t d = self.rows.n_features
        return self.kernels.codes.encode_grid(row, self.row_bytes, self.step, out) + ROUNDING * sqrt(d) * norm

    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil:
        self.kernels.codes.grid_tile(rows, n_rows, panel, self.step, out, stride)
