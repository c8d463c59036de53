"""Packs a few rows so that many others can stream past them. Only this side is ever rearranged."""
cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from fastclf._engines.pairwise.rulers cimport Formula
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner, ceil_div, round_up
from fastclf._simd.kernels cimport FC_ABSOLUTE, FC_CHI2, FC_SQUARED, FC_WIDEST_VECTOR

import numpy as np

cdef enum:
    # A feature that this share of the lanes store is kept for all of them: whole vectors then beat scattered sums.
    DENSE_FROM_ONE_IN = 6
    # So few dense lanes are kept whole, zeros and all, which saves counting them and a branch for each entry.
    ALWAYS_DENSE_WIDTH = 32
    # This much of a strip stays in L1 while each of its lanes is written.
    UNITS_PER_CHUNK = 256

ctypedef fused Unit:
    uint32_t
    uint64_t


cdef inline void spread(const Unit* units, Py_ssize_t count, Unit* out, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count):
        out[j * stride] = units[j]


@cython.final
cdef class Panel(Owner):
    def __init__(self, Py_ssize_t capacity, Py_ssize_t depth, Py_ssize_t unit_bytes, Py_ssize_t vector_bytes):
        self.unit_bytes, self.vector_bytes, self.packed.depth = unit_bytes, vector_bytes, depth
        self.packed.strip_bytes = tile_stride(depth * vector_bytes, 1)
        self.packed.data = <char*>self.allocate(ceil_div(capacity * unit_bytes, vector_bytes), self.packed.strip_bytes)

    cdef void put(self, Py_ssize_t first_lane, Py_ssize_t count, const char* rows, Py_ssize_t row_bytes) noexcept nogil:
        cdef Py_ssize_t lane, chunk, start, size, per_strip = self.vector_bytes // self.unit_bytes
        cdef const char* row
        cdef char* out
        self.packed.n_strips = ceil_div(first_lane + count, per_strip)
        for chunk in range(ceil_div(self.packed.depth, UNITS_PER_CHUNK)):
            start = chunk * UNITS_PER_CHUNK
            size = min(self.packed.depth - start, <Py_ssize_t>UNITS_PER_CHUNK)
            for lane in range(first_lane, first_lane + count):
                row = rows + (lane - first_lane) * row_bytes + start * self.unit_bytes
                out = self.packed.data + lane // per_strip * self.packed.strip_bytes
                out += start * self.vector_bytes + lane % per_strip * self.unit_bytes
                if self.unit_bytes == 4:
                    spread(<const uint32_t*>row, size, <uint32_t*>out, per_strip)
                else:
                    spread(<const uint64_t*>row, size, <uint64_t*>out, per_strip)


def sparse_lanes(Rows lanes):
    """How many of these rows to pack at once: enough to share each lookup, in some tens of megabytes at worst."""
    return int(max(8, min(1024, 500_000 / max(lanes.mean_stored(), 1))))


def without_unused_features(Rows rows, Rows lanes):
    """Both inputs, renumbered if they are so wide, as hashed text can be, that a panel's tables would be huge."""
    if not lanes.sparse or rows.n_features <= max(1 << 21, rows.matrix.nnz + lanes.matrix.nnz):
        return rows, lanes
    used = np.union1d(rows.matrix.indices, lanes.matrix.indices)
    narrowed = []
    for X in (rows.matrix, lanes.matrix):
        parts = X.data, used.searchsorted(X.indices).astype(np.int32), X.indptr
        narrowed.append(Rows(type(X)(parts, shape=(X.shape[0], len(used) + 1))))
    return narrowed


@cython.final
cdef class SparsePanel(Formula):
    def __init__(self, measure, Rows lanes, Py_ssize_t capacity):
        """Has room for any `capacity` consecutive rows of `lanes`, or of dense rows that are as wide."""
        Formula.__init__(self, measure)
        self.n_features = lanes.n_features
        self.factor = -2 if self.pair == FC_SQUARED else 1
        room = self.n_features * round_up(capacity, FC_WIDEST_VECTOR // sizeof(double))
        if lanes.sparse:
            starts = lanes.matrix.indptr.astype(np.int64)
            most_stored = (starts.take(np.arange(len(starts)) + capacity, mode="clip") - starts).max()
            room = min(room, DENSE_FROM_ONE_IN * most_stored)
        self.postings.starts = <int64_t*>self.allocate(self.n_features + 1, sizeof(int64_t))
        self.postings.lanes = <int32_t*>self.allocate(room, sizeof(int32_t))
        self.postings.values = <double*>self.allocate(room, sizeof(double))
        self.next_entry = <int64_t*>self.allocate(self.n_features, sizeof(int64_t))
        self.lane_totals = <double*>self.allocate(capacity, sizeof(double))

    cdef double total_of(self, Rows rows, Py_ssize_t row, double* scale) noexcept nogil:
        """The sum of the pair over this row and a zero row. Also gives the factor to scale the row by."""
        cdef double total = 0
        if self.unit or self.pair == FC_SQUARED or self.pair == FC_ABSOLUTE or self.pair == FC_CHI2:
            total = self.kernels.exact.total(rows.storage, rows.row(row), rows.n_stored(row),
                                             self.unit or self.pair == FC_SQUARED)
        scale[0] = 1 / sqrt(total) if self.unit and total else 1
        return self.pair == FC_SQUARED if self.unit else total

    cdef void pack(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t row, feature, width = round_up(count, FC_WIDEST_VECTOR // sizeof(double))
        cdef int64_t entry, at, n_users
        cdef int64_t* starts = self.postings.starts
        cdef double scale
        self.postings.width = width
        if not lanes.sparse and width <= ALWAYS_DENSE_WIDTH and not self.unit:
            self.transpose(lanes, first, count)
            return
        memset(self.next_entry, 0, self.n_features * sizeof(int64_t))
        for row in range(first, first + count):
            for entry in range(lanes.start(row), lanes.start(row + 1)):
                self.next_entry[lanes.feature(row, entry)] += lanes.value(entry) != 0
        for feature in range(self.n_features):
            n_users, self.next_entry[feature] = self.next_entry[feature], starts[feature]
            if n_users * DENSE_FROM_ONE_IN >= width:
                n_users = width
                memset(self.postings.values + starts[feature], 0, width * sizeof(double))
            starts[feature + 1] = starts[feature] + n_users
        for row in range(first, first + count):
            self.lane_totals[row - first] = self.total_of(lanes, row, &scale)
            for entry in range(lanes.start(row), lanes.start(row + 1)):
                if lanes.value(entry) == 0:
                    continue
                feature = lanes.feature(row, entry)
                if starts[feature + 1] - starts[feature] == width:
                    at = starts[feature] + row - first
                else:
                    at = self.next_entry[feature]
                    self.next_entry[feature] += 1
                    self.postings.lanes[at] = row - first
                self.postings.values[at] = lanes.value(entry) * scale

    cdef void transpose(self, Rows lanes, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t feature, lane, d = self.n_features, width = self.postings.width
        cdef double scale
        for feature in range(d):
            self.postings.starts[feature + 1] = (feature + 1) * width
            for lane in range(count):
                self.postings.values[feature * width + lane] = lanes.value((first + lane) * d + feature)
        for lane in range(count):
            self.lane_totals[lane] = self.total_of(lanes, first + lane, &scale)

    cdef double meet(self, Rows rows, Py_ssize_t row, double* out) noexcept nogil:
        cdef double scale, total = self.total_of(rows, row, &scale)
        memset(out, 0, self.postings.width * sizeof(double))
        self.kernels.exact.overlap(self.pair, rows.storage, rows.row(row), rows.features + rows.start(row),
                                   rows.n_stored(row), scale, &self.postings, out)
        return total
