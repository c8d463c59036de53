"""Finds each row's nearest centre, exactly, with ties going to the lower centre.

Estimates settle most rows; the rest are measured. Each row also keeps an upper bound on the distance to its centre and
a lower bound on the distance to any other (Hamerly, SDM 2010), and is skipped while centres move too little for those
to meet.
"""
cimport cython
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.pairwise.rulers cimport Ruler, make_ruler
from fastclf._engines.pairwise.screens cimport BLOCK_ROWS, Screen
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport fc_ranking

import numpy as np

from fastclf._engines.pairwise.measure import SQUARED_EUCLIDEAN
from fastclf._engines.rows import check_indices


cdef class CentreWorker(Worker):
    def __init__(self, Screen screen, Rows centres):
        self.screen, self.block = screen, screen.new_block(self)
        self.ruler = make_ruler(SQUARED_EUCLIDEAN, screen.rows, centres)
        self.hits = <int32_t*>self.allocate(BLOCK_ROWS * centres.n_rows, sizeof(int32_t))
        self.reach = <float*>self.allocate(screen.stride, sizeof(float))
        for lane in range(centres.n_rows, screen.stride):
            self.reach[lane] = NAN

    cdef Py_ssize_t find_hits(self, Py_ssize_t first, Py_ssize_t count, const float* row_reach,
                              bint squared) noexcept nogil:
        return self.screen.kernels.select.within_reach(
            self.block.estimates + first * self.screen.stride, count, self.screen.n_lanes, self.screen.stride,
            self.reach, row_reach, squared, self.hits)


@cython.final
cdef class AssignWorker(CentreWorker):
    cdef const int64_t* picks
    cdef int64_t* labels
    cdef double* upper
    cdef double* lower
    cdef const double* moves
    cdef const double* other_moves
    cdef int64_t* n_measured
    cdef Py_ssize_t n_picks
    cdef Py_ssize_t positions[BLOCK_ROWS]

    def __init__(self, Screen screen, Rows centres, picks, labels, bounds, moves, n_measured):
        CentreWorker.__init__(self, screen, centres)
        self.n_picks = len(labels)
        if picks is not None:
            self.picks = <const int64_t*>self.borrow(picks, np.int64, self.n_picks)
        self.labels = <int64_t*>self.borrow(labels, np.int64, self.n_picks)
        self.upper = <double*>self.borrow(bounds, np.float64, 2 * self.n_picks)
        self.lower = self.upper + self.n_picks
        if moves is not None:
            self.moves = <const double*>self.borrow(moves, np.float64, 2 * centres.n_rows)
            self.other_moves = self.moves + centres.n_rows
        self.n_measured = <int64_t*>self.borrow(n_measured, np.int64, 0)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t i, count = 0, n_measured = 0
        cdef bint settled = False
        for i in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.n_picks)):
            if self.moves:
                self.upper[i] += self.moves[self.labels[i]]
                self.lower[i] -= self.other_moves[self.labels[i]]
                settled = self.upper[i] < self.lower[i]
            self.positions[count] = i
            count += not settled
            if count == BLOCK_ROWS:
                n_measured += self.assign(count)
                count = 0
                if self.screen.n_lanes > 256 and self.stopped():
                    return
        self.n_measured[task] = n_measured + self.assign(count)

    cdef Py_ssize_t assign(self, Py_ssize_t count) noexcept nogil:
        cdef fc_ranking rankings[BLOCK_ROWS]
        cdef Py_ssize_t unsure[BLOCK_ROWS]
        cdef Py_ssize_t i, at, n_unsure = 0, n_measured = 0
        cdef double slack = self.screen.slack, error
        for i in range(count):
            self.block.rows[i] = self.picks[self.positions[i]] if self.picks else self.positions[i]
        self.screen.estimate(self.block, count)
        self.screen.kernels.select.rank_lows(self.block.estimates, count, self.screen.n_lanes, self.screen.stride,
                                             self.screen.lane_errors, rankings)
        for i in range(count):
            at, error = self.positions[i], self.block.errors[i]
            self.labels[at] = rankings[i].lane
            self.upper[at] = (rankings[i].best + 2 * self.screen.lane_errors[rankings[i].lane] + error) * (1 + 2 * slack)
            self.lower[at] = (rankings[i].second - error) * (1 - slack)
            unsure[n_unsure] = i
            n_unsure += not self.upper[at] < self.lower[at]
        for i in range(-2, n_unsure):
            if i + 2 < n_unsure:
                self.screen.rows.prefetch(self.block.rows[unsure[i + 2]])
            if i >= 0:
                n_measured += self.measure(unsure[i], self.positions[unsure[i]])
        return n_measured

    cdef Py_ssize_t measure(self, Py_ssize_t i, Py_ssize_t at) noexcept nogil:
        """Decides between the centres that may be as near as the upper bound."""
        cdef double beyond = self.upper[at] if self.upper[at] < INFINITY else INFINITY  # also if it is NaN
        cdef double total, best = INFINITY, second = INFINITY, slack = self.screen.slack
        cdef float reach = <float>(beyond * (1 + 4 * slack) + self.block.errors[i])
        cdef Py_ssize_t j, n_hits = self.find_hits(i, 1, &reach, False)
        self.ruler.aim(self.screen.rows, self.block.rows[i])
        self.labels[at] = 0
        for j in range(n_hits):
            total = self.ruler.sum_to(self.hits[j])
            second = min(second, max(best, total))
            if total < best:
                best, self.labels[at] = total, self.hits[j]
        self.upper[at], self.lower[at] = sqrt(best) * (1 + slack), min(sqrt(second), beyond) * (1 - slack)
        return n_hits


def assign(Screen screen, centres, picks, labels, bounds, moves, team):
    """Write `labels`, and `bounds` (upper, then lower), for the rows `picks`, or for all. Return how many exact
    measurements that took.

    If labels and bounds hold for earlier centres, `moves` says how far each centre has moved since.
    """
    cdef Rows lanes = Rows(centres)
    if picks is not None:
        check_indices(picks, screen.rows.n_rows, "a row number")
    if moves is not None:
        check_indices(labels, len(centres), "a label")
        farthest = moves.argmax()
        # The margin covers the rounding of the moves and of the running bounds.
        moves = np.array([moves, np.full_like(moves, moves[farthest])]) * (1 + 1e-9)
        moves[1, farthest] = np.delete(moves[0], farthest).max(initial=0)
    screen.pack_all(lanes)
    n_measured = np.zeros(ceil_div(len(labels), ROWS_PER_TASK), np.int64)
    team.run(lambda: AssignWorker(screen, lanes, picks, labels, bounds, moves, n_measured), len(n_measured),
             len(labels) * (10 + screen.rows.mean_stored() * (len(centres) + 32) / 400))
    return int(n_measured.sum())


cdef class GapWorker(Worker):
    cdef Rows rows
    cdef Ruler ruler
    cdef const int64_t* picks
    cdef const int64_t* labels
    cdef double* out
    cdef Py_ssize_t n_picks

    def __init__(self, Rows rows, Rows centres, picks, labels, out):
        self.rows, self.ruler, self.n_picks = rows, make_ruler(SQUARED_EUCLIDEAN, rows, centres), len(out)
        self.picks = <const int64_t*>self.borrow(picks, np.int64, self.n_picks)
        self.labels = <const int64_t*>self.borrow(labels, np.int64, self.n_picks)
        self.out = <double*>self.borrow(out, np.float64, self.n_picks)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.n_picks)):
            self.ruler.aim(self.rows, self.picks[i])
            self.out[i] = self.ruler.sum_to(self.labels[i])


def squared_gaps(Rows rows, centres, labels, team, picks=None):
    """The exact squared distance from each of the rows `picks`, or from all, to the centre it is labelled with."""
    picks = np.arange(rows.n_rows) if picks is None else picks
    check_indices(picks, rows.n_rows, "a row number")
    check_indices(labels, len(centres), "a label")
    out = np.empty(len(picks))
    team.run(lambda: GapWorker(rows, Rows(centres), picks, labels, out), ceil_div(len(picks), ROWS_PER_TASK),
             len(picks) * (10 + rows.mean_stored() / 4))
    return out
