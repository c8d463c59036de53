"""Decision values for every pair of classes, with each support vector's kernel values computed once."""
from libc.stdint cimport int64_t

from fastclf._engines.pairwise.tilers cimport Lanes, Tiler
from fastclf._runtime.memory cimport ceil_div, round_up
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport FC_FLOAT32, FC_FLOAT64

import numpy as np

from fastclf._engines.rows import check_indices


cdef class DecisionWorker(Worker):
    """A task is a panel of queries, which all the support vectors pass."""

    cdef Tiler tiler
    cdef Lanes lanes
    cdef const int64_t* classes
    cdef const double* coefficients
    cdef double* zeros
    cdef double* out
    cdef Py_ssize_t n_vectors, n_classes, n_queries, width

    def __init__(self, tiling, classes, coefficients, out, Py_ssize_t width):
        self.tiler = tiling.new_tiler()
        self.lanes, self.width = self.tiler.new_lanes(0, width), width
        self.n_vectors, self.n_classes, self.n_queries = len(classes), len(coefficients) + 1, out.shape[1]
        self.classes = <const int64_t*>self.borrow(classes, np.int64, 0)
        self.coefficients = <const double*>self.borrow(coefficients, np.float64, len(coefficients) * self.n_vectors)
        self.out = <double*>self.borrow(out, np.float64, self.n_classes * (self.n_classes - 1) // 2 * self.n_queries)
        self.zeros = <double*>self.allocate(width, sizeof(double))

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t i, count, first = 0
        self.lanes.first = task * self.width
        self.lanes.count = min(self.width, self.n_queries - self.lanes.first)
        self.tiler.pack(self.lanes)
        while first < self.n_vectors and not self.stopped():
            count = min(self.tiler.rows_per_block, self.n_vectors - first)
            for i in range(count):
                self.tiler.listed[i] = first + i
            self.tiler.fill(self.lanes, count)
            for i in range(count):
                self.add(first + i, self.tiler.finish(self.lanes, i, NULL))
            first += count

    cdef void add(self, Py_ssize_t vector, const void* values) noexcept nogil:
        cdef Py_ssize_t other, low, high, pair, own = self.classes[vector]
        cdef double coefficient
        for other in range(self.n_classes - 1):
            coefficient = self.coefficients[other * self.n_vectors + vector]
            if coefficient:
                low, high = (other, own) if other < own else (own, other + 1)
                pair = low * (2 * self.n_classes - low - 1) // 2 + high - low - 1
                self.tiler.ruler.kernels.exact.accumulate(
                    FC_FLOAT32 if self.tiler.itemsize == 4 else FC_FLOAT64, values, self.lanes.count, self.zeros,
                    coefficient, self.out + pair * self.n_queries + self.lanes.first, NULL)


def add_decisions(out, tiling, classes, coefficients, team):
    """Add to out[pair, query] the kernel expansion of each pair.

    The tiling's rows are the support vectors, which have these classes and coefficients; its lanes are the queries.
    """
    check_indices(classes, len(coefficients) + 1, "a class number")
    if (len(classes), out.shape[1]) != tiling.shape:
        raise ValueError("The support vectors do not match their coefficients.")
    cdef Py_ssize_t n_queries = out.shape[1]
    nanoseconds = len(classes) * max(n_queries, 16) * (tiling.nanoseconds_per_pair + 0.5)
    n_threads = team.threads_for(nanoseconds)
    n_tasks = round_up(ceil_div(n_queries, min(tiling.lanes_per_panel, 512)), n_threads)
    width = min(tiling.lanes_per_panel, round_up(ceil_div(n_queries, n_tasks), 16))
    team.run(lambda: DecisionWorker(tiling, classes, coefficients, out, width), ceil_div(n_queries, width), nanoseconds)
