"""A kd-tree made for vectors: a node holds the boxes of 16 children side by side, and a leaf 32 float32 points.

It only proposes rows, within the error bounds of its sketch. The shortlist measures them.
"""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastclf._engines.neighbors.shortlist cimport Shortlist
from fastclf._engines.pairwise.sketches cimport FloatSketch, Sketch
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner, ceil_div
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport FC_FANOUT, FC_LEAF_ROWS

import numpy as np

from fastclf._engines.neighbors.kd_order import kd_order

cdef extern from * nogil:
    int __builtin_ctz(unsigned int)

cdef enum:
    MOST_LEVELS = 9  # enough for 2^31 rows
    QUERIES_PER_TASK = 64


cdef struct Level:
    # Level 0 is the leaves. Item i of a level is child i % FC_FANOUT of item i // FC_FANOUT of the next.
    Py_ssize_t size
    float* boxes             # [parent][feature][low, high][child]
    int32_t* earlier_copies  # every row below has at least this many identical rows with lower numbers


cdef inline uint32_t first_bits(Py_ssize_t count) noexcept nogil:
    return <uint32_t>((<uint64_t>1 << min(count, 32)) - 1)


@cython.final
cdef class KDTree(Owner):
    cdef Sketch sketch
    cdef Level levels[MOST_LEVELS]
    cdef Py_ssize_t n_levels, n_rows, d
    cdef const uint32_t* order
    cdef float* leaves  # [leaf][feature][row]
    cdef readonly bint usable  # false if float32 cannot hold some row

    def __init__(self, Rows images, Rows originals, measure, team):
        self.n_rows, self.d, self.usable = images.n_rows, images.n_features, True
        # The row-major copy goes before the leaves come, so that there is never more than one.
        self.sketch = FloatSketch(images, measure)
        self.sketch.store(team)
        order, earlier_copies = kd_order(self.sketch, originals, team)
        self.sketch = FloatSketch(images, measure)
        self.order = <const uint32_t*>self.borrow(order, np.uint32, self.n_rows)
        self.leaves = <float*>self.allocate(len(earlier_copies) * self.d, FC_LEAF_ROWS * sizeof(float))
        while True:
            n_parents = ceil_div(len(earlier_copies), FC_FANOUT)
            self.levels[self.n_levels] = Level(
                len(earlier_copies), <float*>self.allocate(n_parents * self.d, 2 * FC_FANOUT * sizeof(float)),
                <int32_t*>self.borrow(earlier_copies, np.int32, 0))
            self.n_levels += 1
            if n_parents == 1:
                break
            earlier_copies = np.minimum.reduceat(earlier_copies, np.arange(n_parents) * FC_FANOUT)
        team.run(lambda: LeafWorker(self), ceil_div(self.levels[0].size, FC_FANOUT), self.n_rows * (10 + self.d))
        for level in range(1, self.n_levels):
            for item in range(self.levels[level].size):
                count = min(self.levels[level - 1].size - item * FC_FANOUT, <Py_ssize_t>FC_FANOUT)
                self.enclose(level, item, self.boxes_below(level - 1, item), FC_FANOUT, count)

    cdef inline float* boxes_below(self, Py_ssize_t level, Py_ssize_t parent) noexcept nogil:
        return self.levels[level].boxes + parent * self.d * 2 * FC_FANOUT

    cdef void enclose(self, Py_ssize_t level, Py_ssize_t item, const float* values, Py_ssize_t high_offset,
                      Py_ssize_t count) noexcept nogil:
        """Sets an item's box from `count` points or boxes, in rows of FC_LEAF_ROWS == 2 * FC_FANOUT floats."""
        cdef float* box = self.boxes_below(level, item // FC_FANOUT) + item % FC_FANOUT
        cdef Py_ssize_t i
        cdef float low, high
        for _ in range(self.d):
            low, high = INFINITY, -INFINITY
            for i in range(count):
                low, high = min(low, values[i]), max(high, values[high_offset + i])
            box[0], box[FC_FANOUT] = low, high
            box += 2 * FC_FANOUT
            values += FC_LEAF_ROWS


cdef class TreeWorker(Worker):
    cdef KDTree tree
    cdef float* point
    cdef char* scratch

    def __init__(self, KDTree tree):
        self.tree = tree
        self.point = <float*>self.allocate(tree.sketch.scratch_bytes(), 1)
        self.scratch = <char*>self.allocate(tree.sketch.scratch_bytes(), 1)

    cdef float load(self, Rows source, Py_ssize_t row) noexcept nogil:
        return self.tree.sketch.encode(source, row, False, <char*>self.point, self.scratch)


cdef class LeafWorker(TreeWorker):
    cdef void run(self, Py_ssize_t parent) noexcept nogil:
        cdef Py_ssize_t leaf, i, j, count, d = self.tree.d
        cdef float* points
        for leaf in range(parent * FC_FANOUT, min((parent + 1) * FC_FANOUT, self.tree.levels[0].size)):
            points = self.tree.leaves + leaf * d * FC_LEAF_ROWS
            count = min(self.tree.n_rows - leaf * FC_LEAF_ROWS, <Py_ssize_t>FC_LEAF_ROWS)
            for i in range(count):
                if self.load(self.tree.sketch.rows, self.tree.order[leaf * FC_LEAF_ROWS + i]) == INFINITY:
                    self.tree.usable = False
                for j in range(d):
                    points[j * FC_LEAF_ROWS + i] = self.point[j]
            self.tree.enclose(0, leaf, points, 0, count)


@cython.final
cdef class TreeSearch(TreeWorker):
    """Stops the job if queries take over `tolerable_visits` nodes and leaves each, on average."""

    cdef Shortlist shortlist
    cdef Rows images
    cdef Py_ssize_t most_copies, n_visits, n_queries
    cdef double tolerable_visits

    def __init__(self, search, KDTree tree, double tolerable_visits):
        TreeWorker.__init__(self, tree)
        tree.sketch.rows.check_same_width(search.images)
        self.images, self.tolerable_visits = search.images, tolerable_visits
        self.shortlist = Shortlist(self, search, 1, tree.sketch.squared, tree.sketch.slack)
        self.most_copies = search.results.k or INT32_MAX

    @staticmethod
    def count_tasks(Py_ssize_t n_queries):
        return ceil_div(n_queries, QUERIES_PER_TASK)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t query
        cdef float error
        cdef Py_ssize_t visits_at_checkpoint = self.n_visits
        for query in range(task * QUERIES_PER_TASK, min((task + 1) * QUERIES_PER_TASK, self.images.n_rows)):
            # A row's error grows with its norm, which is at most the query's plus their distance; the slack
            # covers the second part. So doubling the query's error stands in for the errors of all rows.
            error = 2 * self.load(self.images, query)
            self.shortlist.open(query, 1, 0, &error)
            self.visit_node(self.tree.n_levels - 1, 0)
            self.shortlist.close()
            self.n_visits += self.shortlist.n_wasted
            self.n_queries += 1
            # The head start lets a few odd queries pass.
            if self.n_visits > (self.n_queries + 64) * self.tolerable_visits:
                self.stop()
                return
            if self.n_visits > visits_at_checkpoint + 1000:
                visits_at_checkpoint = self.n_visits
                if self.stopped():
                    return

    cdef inline float bound(self) noexcept nogil:
        cdef float reach = self.shortlist.reach[0]
        return reach * reach if self.shortlist.squared else reach

    cdef void visit_node(self, Py_ssize_t level, Py_ssize_t node) noexcept nogil:
        """Visits the children of `node`, which are at `level`, nearest first."""
        cdef float gaps[FC_FANOUT]
        cdef uint32_t waiting[FC_FANOUT]  # a gap's bits, which order as it does, with the child in the lowest ones
        cdef Py_ssize_t i, child, nearest, count = 0, first = node * FC_FANOUT
        cdef uint32_t key, bits = self.tree.sketch.kernels.select.boxes(
            self.tree.sketch.pair, self.tree.boxes_below(level, node), self.point, self.tree.d, self.bound(), gaps)
        bits &= first_bits(self.tree.levels[level].size - first)
        self.n_visits += 1
        while bits:
            child = __builtin_ctz(bits)
            memcpy(&key, &gaps[child], sizeof(key))
            waiting[count] = key // FC_FANOUT * FC_FANOUT + child
            count += self.tree.levels[level].earlier_copies[first + child] < self.most_copies
            bits &= bits - 1
        while count:
            nearest, key = 0, waiting[0]
            for i in range(1, count):
                nearest = i if waiting[i] < key else nearest
                key = min(key, waiting[i])
            child = key % FC_FANOUT
            # The sort ignores the gaps' last bits, and those that follow may be smaller by as much.
            if gaps[child] * (1 - 4e-6) > self.bound():
                return
            count -= 1
            waiting[nearest] = waiting[count]
            if level:
                self.visit_node(level - 1, first + child)
            else:
                self.visit_leaf(first + child)

    cdef void visit_leaf(self, Py_ssize_t leaf) noexcept nogil:
        cdef float sums[FC_LEAF_ROWS]
        cdef Py_ssize_t i, first = leaf * FC_LEAF_ROWS
        cdef uint32_t bits = self.tree.sketch.kernels.select.leaf(
            self.tree.sketch.pair, self.tree.leaves + first * self.tree.d, self.point, self.tree.d, self.bound(), sums)
        bits &= first_bits(self.tree.n_rows - first)
        self.n_visits += 1
        while bits:
            i = __builtin_ctz(bits)
            self.shortlist.offer(0, self.tree.order[first + i], sums[i], 0)
            bits &= bits - 1
