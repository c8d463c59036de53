"""Orders rows for a kd-tree, by splitting ranges in two along their widest feature.

Splits fall on the boundaries of leaves and nodes, so the tree's shape follows from the number of rows alone.
"""
cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

from fastclf._engines.ordering cimport select_lowest, sort_key
from fastclf._engines.pairwise.sketches cimport Sketch
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport FC_FANOUT, FC_LEAF_ROWS

import numpy as np

cdef enum:
    SAMPLED_ROWS = 16


cdef Py_ssize_t split_point(Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t child_rows = FC_LEAF_ROWS
    while child_rows * FC_FANOUT < stop - start:
        child_rows *= FC_FANOUT
    return start + (ceil_div(stop - start, child_rows) + 1) // 2 * child_rows


@cython.final
cdef class SplitWorker(Worker):
    cdef Rows originals
    cdef const float* points
    cdef uint64_t* keys
    cdef int32_t* earlier_copies
    cdef const Py_ssize_t* bounds
    cdef Py_ssize_t d
    cdef bint to_the_leaves
    cdef float* sums
    cdef float* squares

    def __init__(self, Sketch sketch, Rows originals, keys, earlier_copies, bounds, bint to_the_leaves):
        self.originals, self.d, self.to_the_leaves = originals, sketch.rows.n_features, to_the_leaves
        self.points = <const float*>sketch.stored
        self.keys = <uint64_t*>self.borrow(keys, np.uint64, originals.n_rows)
        self.earlier_copies = <int32_t*>self.borrow(earlier_copies, np.int32, 0)
        self.bounds = <const Py_ssize_t*>self.borrow(bounds, np.intp, 0)
        self.sums = <float*>self.allocate(self.d, sizeof(float))
        self.squares = <float*>self.allocate(self.d, sizeof(float))

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        self.split(self.bounds[task], self.bounds[task + 1])

    cdef inline const float* point(self, Py_ssize_t position) noexcept nogil:
        return self.points + <uint32_t>self.keys[position] * self.d

    cdef void split(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        if stop - start <= FC_LEAF_ROWS:
            return
        cdef Py_ssize_t i, middle = split_point(start, stop), size = stop - start
        cdef Py_ssize_t feature = self.widest(start, stop, max(1, size // (SAMPLED_ROWS + size // 64)))
        if feature < 0:
            feature = self.widest(start, stop, 1)
        if feature < 0 and self.all_copies(start, stop):
            # The rows on the left have the same distances and lower numbers.
            for i in range(middle // FC_LEAF_ROWS, ceil_div(stop, FC_LEAF_ROWS)):
                self.earlier_copies[i] += middle - start
        for i in range(start, stop):
            self.keys[i] = sort_key(self.point(i)[feature] if feature >= 0 else 0, <uint32_t>self.keys[i])
        select_lowest(self.keys + start, size, middle - start, self)
        if self.to_the_leaves:
            self.split(start, middle)
            self.split(middle, stop)

    cdef Py_ssize_t widest(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t step) noexcept nogil:
        """The feature of largest variance among every step-th row, or -1 if none varies."""
        cdef Py_ssize_t j, d = self.d, widest = -1, count = ceil_div(stop - start, step)
        cdef const float* first = self.point(start)
        cdef const float* point
        cdef float* sums = self.sums
        cdef float* squares = self.squares
        cdef float gap, spread, largest = 0
        memset(sums, 0, d * sizeof(float))
        memset(squares, 0, d * sizeof(float))
        while start < stop:
            point = self.point(start)
            for j in range(d):
                gap = point[j] - first[j]
                sums[j] += gap
                squares[j] += gap * gap
            start += step
        for j in range(d):
            spread = squares[j] - sums[j] * (sums[j] / count)
            if spread > largest:
                widest, largest = j, spread
        return widest

    cdef bint all_copies(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t i
        cdef const void* first = self.originals.row(<uint32_t>self.keys[start])
        for i in range(start + 1, stop):
            if memcmp(first, self.originals.row(<uint32_t>self.keys[i]), self.d * self.originals.itemsize):
                return False
        return True


def kd_order(Sketch stored_floats, Rows originals, team):
    """The rows in the order of the leaves; and for each leaf, how many lower-numbered copies its rows surely have."""
    cdef Py_ssize_t n = originals.n_rows
    keys, earlier_copies = np.arange(n, dtype=np.uint64), np.zeros(ceil_div(n, FC_LEAF_ROWS), np.int32)
    bounds = [0, n]
    while True:
        # One level at a time, until there are enough subtrees to share out, and none outlasts a checkpoint.
        last = len(bounds) > max(min(2 * team.n_threads, n // 4096), n // 65536)
        as_array = np.array(bounds, np.intp)
        team.run(lambda: SplitWorker(stored_floats, originals, keys, earlier_copies, as_array, last),
                 len(bounds) - 1, n * (50 if last else 5))
        if last:
            return keys.astype(np.uint32), earlier_copies
        bounds = sorted(bounds + [split_point(start, stop) for start, stop in zip(bounds, bounds[1:])
                                  if stop - start > FC_LEAF_ROWS])
