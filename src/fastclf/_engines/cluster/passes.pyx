"""Finds each row's nearest centre, exactly, with ties going to the lower centre.

Estimates settle most rows; the rest are measured, as are all short rows. Each row also keeps an upper bound on the
distance to its centre and a lower bound on the distance to any other (Hamerly, SDM 2010), and is skipped while centres
move too little for those to meet.
"""
cimport cython
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.pairwise.rulers cimport Ruler, make_ruler
from fastclf._engines.pairwise.screens cimport BLOCK_ROWS, Screen
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div
from fastclf._runtime.threads cimport Worker
from fastclf._simd.dispatch cimport active_kernels
from fastclf._simd.kernels cimport FC_FEW_FEATURES, fc_few, fc_ranking

import numpy as np

from fastclf._engines.pairwise.measure import SQUARED_EUCLIDEAN
from fastclf._engines.rows import check_indices


def is_few(Rows rows, Py_ssize_t n_centres):
    """Whether to measure every pair: up to about 1,000 operations, that is faster than a screen's work for a row."""
    return not rows.sparse and rows.n_features <= FC_FEW_FEATURES and n_centres * (3 * rows.n_features + 4) <= 1000


cdef class CentreWorker(Worker):
    def __init__(self, Rows rows, Rows centres, Screen screen, bint settles_ties):
        self.rows, self.screen, self.kernels = rows, screen, active_kernels()
        self.few = fc_few(rows.storage, rows.values, NULL, rows.n_features, centres.n_rows)
        if screen is None:
            if not is_few(rows, centres.n_rows):
                raise ValueError("These rows and centres need a screen.")
            self.few.centres = <const double*>self.borrow(centres.matrix, np.float64, centres.n_rows * rows.n_features)
            return
        self.block, self.ruler = screen.new_block(self), make_ruler(SQUARED_EUCLIDEAN, rows, centres, settles_ties)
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
    cdef double farthest_move, next_farthest_move
    cdef int64_t* counts
    cdef Py_ssize_t n_picks, n_measured, n_changed
    cdef Py_ssize_t positions[ROWS_PER_TASK]
    cdef int64_t listed[ROWS_PER_TASK]

    def __init__(self, Rows rows, Rows centres, Screen screen, picks, labels, bounds, moves, counts):
        CentreWorker.__init__(self, rows, centres, screen, True)
        self.n_picks = len(labels)
        if picks is not None:
            self.picks = <const int64_t*>self.borrow(picks, np.int64, self.n_picks)
        self.labels = <int64_t*>self.borrow(labels, np.int64, self.n_picks)
        self.upper = <double*>self.borrow(bounds, np.float64, 2 * self.n_picks)
        self.lower = self.upper + self.n_picks
        self.counts = <int64_t*>self.borrow(counts, np.int64, 0)
        if moves is not None:
            self.moves = <const double*>self.borrow(moves, np.float64, centres.n_rows)
            for lane in range(centres.n_rows):
                self.next_farthest_move = max(self.next_farthest_move, min(self.farthest_move, self.moves[lane]))
                self.farthest_move = max(self.farthest_move, self.moves[lane])

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t first = 0, count = self.list_unsettled(task * ROWS_PER_TASK,
                                                               min((task + 1) * ROWS_PER_TASK, self.n_picks))
        self.n_measured = self.n_changed = 0
        if self.screen is None:
            self.assign_directly(count)
        while self.screen is not None and first < count and not (self.few.n_centres > 256 and self.stopped()):
            self.assign(self.positions + first, min(count - first, <Py_ssize_t>BLOCK_ROWS))
            first += BLOCK_ROWS
        self.counts[2 * task], self.counts[2 * task + 1] = self.n_measured, self.n_changed

    cdef Py_ssize_t list_unsettled(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Loosens the bounds by the centres' moves, with a margin for rounding, and lists the rows where they meet."""
        cdef Py_ssize_t i, count = 0
        cdef size_t last_lane = self.few.n_centres - 1
        cdef double move, farthest = self.farthest_move
        cdef double[2] other_moves = [farthest * (1 + 1e-9), self.next_farthest_move * (1 + 1e-9)]
        # Local copies, or the compiler would read each again after every store.
        cdef Py_ssize_t* positions = self.positions
        cdef const double* moves = self.moves
        cdef const int64_t* labels = self.labels
        cdef double* upper = self.upper
        cdef double* lower = self.lower
        for i in range(start, stop):
            positions[count] = i
            if moves:
                move = moves[min(<size_t>labels[i], last_lane)]
                upper[i] += move * (1 + 1e-9)
                lower[i] -= other_moves[move == farthest]
                count -= upper[i] < lower[i]
            count += 1
        return count

    cdef void assign_directly(self, Py_ssize_t count) noexcept nogil:
        cdef int64_t[ROWS_PER_TASK] labels
        cdef double[ROWS_PER_TASK] best, second
        cdef Py_ssize_t i, at, n_changed = 0
        for i in range(count):
            self.listed[i] = self.picks[self.positions[i]] if self.picks else self.positions[i]
        self.kernels.few.nearest(&self.few, self.listed, count, labels, best, second)
        for i in range(count):
            at = self.positions[i]
            n_changed += self.labels[at] != labels[i]
            self.labels[at], self.upper[at], self.lower[at] = labels[i], best[i] * (1 + 1e-9), second[i] * (1 - 1e-9)
        self.n_changed = n_changed

    cdef void assign(self, const Py_ssize_t* positions, Py_ssize_t count) noexcept nogil:
        cdef fc_ranking rankings[BLOCK_ROWS]
        cdef int64_t before[BLOCK_ROWS]
        cdef Py_ssize_t unsure[BLOCK_ROWS]
        cdef Py_ssize_t i, at, n_unsure = 0
        cdef double slack = self.screen.slack, error
        for i in range(count):
            self.block.rows[i] = self.picks[positions[i]] if self.picks else positions[i]
        self.screen.estimate(self.block, count)
        self.screen.kernels.select.rank_lows(self.block.estimates, count, self.screen.n_lanes, self.screen.stride,
                                             self.screen.lane_errors, rankings)
        for i in range(count):
            at, error = positions[i], self.block.errors[i]
            before[i], self.labels[at] = self.labels[at], rankings[i].lane
            self.upper[at] = (rankings[i].best + 2 * self.screen.lane_errors[self.labels[at]] + error) * (1 + 2 * slack)
            self.lower[at] = (rankings[i].second - error) * (1 - slack)
            unsure[n_unsure] = i
            n_unsure += not self.upper[at] < self.lower[at]
        for i in range(-2, n_unsure):
            if i + 2 < n_unsure:
                self.rows.prefetch(self.block.rows[unsure[i + 2]])
            if i >= 0:
                self.n_measured += self.measure(unsure[i], positions[unsure[i]])
        for i in range(count):
            self.n_changed += self.labels[positions[i]] != before[i]

    cdef Py_ssize_t measure(self, Py_ssize_t i, Py_ssize_t at) noexcept nogil:
        """Decides between the centres that may be as near as the upper bound."""
        cdef double beyond = self.upper[at] if self.upper[at] < INFINITY else INFINITY  # also if it is NaN
        cdef double total, best = INFINITY, second = INFINITY, slack = self.screen.slack
        cdef float reach = <float>(beyond * (1 + 4 * slack) + self.block.errors[i])
        cdef Py_ssize_t j, n_hits = self.find_hits(i, 1, &reach, False)
        self.ruler.aim(self.rows, self.block.rows[i])
        self.labels[at] = 0
        for j in range(n_hits):
            total = self.ruler.sum_to(self.hits[j])
            second = min(second, max(best, total))
            if total < best:
                best, self.labels[at] = total, self.hits[j]
        self.upper[at], self.lower[at] = sqrt(best) * (1 + slack), min(sqrt(second), beyond) * (1 - slack)
        return n_hits


def assign(Rows rows, centres, Screen screen, picks, labels, bounds, moves, team):
    """Write `labels`, and `bounds` (upper, then lower), for the rows `picks`, or for all. Return how many exact
    measurements that took, and how many labels it changed.

    If labels and bounds hold for earlier centres, `moves` says how far each centre has moved since.
    """
    cdef Rows lanes = Rows(centres)
    if picks is not None:
        check_indices(picks, rows.n_rows, "a row number")
    if screen is not None:
        screen.pack_all(lanes)
    counts = np.zeros((ceil_div(len(labels), ROWS_PER_TASK), 2), np.int64)
    team.run(lambda: AssignWorker(rows, lanes, screen, picks, labels, bounds, moves, counts), len(counts),
             len(labels) * (15 + rows.mean_stored() * (len(centres) + 64) / 400))
    return counts.sum(axis=0).tolist()


cdef class GapWorker(Worker):
    cdef Rows rows
    cdef Ruler ruler
    cdef const int64_t* picks
    cdef const int64_t* labels
    cdef double* out
    cdef Py_ssize_t n_picks

    def __init__(self, Rows rows, Rows centres, picks, labels, out, bint settles_ties):
        self.rows, self.n_picks = rows, len(out)
        self.ruler = make_ruler(SQUARED_EUCLIDEAN, rows, centres, settles_ties)
        if picks is not None:
            self.picks = <const int64_t*>self.borrow(picks, np.int64, self.n_picks)
        self.labels = <const int64_t*>self.borrow(labels, np.int64, self.n_picks)
        self.out = <double*>self.borrow(out, np.float64, self.n_picks)

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.n_picks)):
            if self.picks and i + 2 < self.n_picks:
                self.rows.prefetch(self.picks[i + 2])
            self.out[i] = squared_gap(self.ruler, self.rows, self.picks[i] if self.picks else i, self.labels[i], True)


def squared_gaps(Rows rows, centres, labels, team, picks=None, settles_ties=False):
    """The squared distance from each of the rows `picks`, or from all, to the centre it is labelled with."""
    if picks is not None:
        check_indices(picks, rows.n_rows, "a row number")
    check_indices(labels, len(centres), "a label")
    out = np.empty(rows.n_rows if picks is None else len(picks))
    lanes = Rows(centres)
    team.run(lambda: GapWorker(rows, lanes, picks, labels, out, settles_ties), ceil_div(len(out), ROWS_PER_TASK),
             len(out) * (5 + rows.mean_stored() / 4))
    return out
