"""Turns estimates into exact results, measuring as few rows as it can.

An estimate bounds a distance from both sides. The k-th lowest upper bound rules rows out without any of them being
read, so measuring is put off until the end, when little more than k rows are left. If the bounds are so loose that
the list fills, measuring it early gives a tighter limit.
"""
cimport cython
from libc.math cimport INFINITY, NAN, sqrt, sqrtf
from libc.stdint cimport int64_t

from fastclf._engines.pairwise.rulers cimport make_ruler
from fastclf._runtime.memory cimport Owner, round_up
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport FC_POWER, FC_WIDEST_VECTOR

# Keeping upper bounds sorted takes k steps each time; beyond this, that costs more than it saves.
cdef enum:
    MOST_HIGHS = 1024
    PREFETCH_AHEAD = 2
    MEASUREMENTS_PER_CHECKPOINT = 32


@cython.final
cdef class Shortlist(Owner):
    def __init__(self, Worker worker, search, Py_ssize_t capacity, bint squared, double slack):
        self.worker = <void*>worker
        self.results, self.queries, self.squared, self.slack = search.results, search.queries, squared, slack
        self.ruler = make_ruler(search.measure, search.queries, search.rows)
        self.least = search.stand_in.least
        self.widening = search.stand_in.most / search.stand_in.least * (1 + 2 * slack)
        self.n_highs = self.results.k if self.results.k <= MOST_HIGHS else 0
        self.room = (4 * self.n_highs or self.results.k) + 128
        self.reach = <float*>self.allocate(capacity, sizeof(float))
        self.lanes = <Lane*>self.allocate(capacity, sizeof(Lane))
        # The odd length keeps the lanes' first candidates out of each other's way in the cache.
        cdef Candidate* candidates = <Candidate*>self.allocate(capacity * (self.room | 1), sizeof(Candidate))
        cdef Py_ssize_t padded = round_up(self.n_highs, FC_WIDEST_VECTOR // sizeof(float))
        cdef float* highs = <float*>self.allocate(capacity * padded, sizeof(float))
        cdef Py_ssize_t lane
        for lane in range(capacity):
            self.lanes[lane].candidates = candidates + lane * (self.room | 1)
            self.lanes[lane].highs = highs + lane * padded

    cdef void open(self, Py_ssize_t first_query, Py_ssize_t count, Py_ssize_t shard,
                   const float* errors) noexcept nogil:
        cdef Py_ssize_t lane, i
        self.first_query, self.first_list = first_query, shard * self.results.n_queries + first_query
        self.n_lanes, self.n_offered, self.n_wasted = count, 0, 0
        for lane in range(count, round_up(count, FC_WIDEST_VECTOR // sizeof(float))):
            self.reach[lane] = NAN
        for lane in range(count):
            self.lanes[lane].n_candidates, self.lanes[lane].error = 0, errors[lane]
            self.lanes[lane].untouched = True
            self.lanes[lane].limit = self.reach[lane] = INFINITY
            for i in range(self.n_highs):
                self.lanes[lane].highs[i] = INFINITY
            self.results.open(self.first_list + lane)
            self.follow_results(lane)

    cdef void tighten(self, Py_ssize_t lane, float limit) noexcept nogil:
        limit = min(limit, self.lanes[lane].limit)
        self.lanes[lane].limit = limit
        self.reach[lane] = limit * (1 + 2 * self.slack) + self.lanes[lane].error

    cdef void follow_results(self, Py_ssize_t lane) noexcept nogil:
        cdef double limit = self.results.horizon(self.first_list + lane)
        if self.ruler.pair == FC_POWER:
            limit /= self.least
        else:
            limit = self.ruler.largest_sum_for(limit)
            limit = sqrt(limit) if self.squared else limit
        self.tighten(lane, <float>(limit * (1 + 1e-6)))

    cdef void offer(self, Py_ssize_t lane, int64_t row, float estimate, float row_error) noexcept nogil:
        cdef Lane* own = &self.lanes[lane]
        cdef float distance = sqrtf(estimate) if self.squared else estimate, error = own.error + row_error
        cdef float low = (distance - error) * (1 - self.slack), high = (distance + error) * self.widening
        own.candidates[own.n_candidates] = Candidate(low, high, row)
        own.n_candidates += low <= own.limit
        self.n_offered += low <= own.limit
        if self.n_highs and high < own.limit:
            self.ruler.kernels.select.insert_sorted(own.highs, self.n_highs, high)
            self.tighten(lane, own.highs[self.n_highs - 1])
        if own.n_candidates == self.room:
            self.drop_distant(lane)
            if 4 * own.n_candidates > 3 * self.room:
                self.measure(lane)

    cdef void drop_distant(self, Py_ssize_t lane) noexcept nogil:
        cdef Lane* own = &self.lanes[lane]
        cdef Py_ssize_t i, kept = 0
        for i in range(own.n_candidates):
            own.candidates[kept] = own.candidates[i]
            kept += own.candidates[i].low <= own.limit
        own.n_candidates = kept

    cdef void accept_certain(self, Py_ssize_t lane) noexcept nogil:
        """If k rows have the lowest upper bounds, those of them that are nearer than all the rest need no measuring."""
        cdef Lane* own = &self.lanes[lane]
        cdef Py_ssize_t i, n_best = 0, kept = 0
        cdef float rest = INFINITY, kth = own.highs[self.n_highs - 1]
        for i in range(own.n_candidates):
            n_best += own.candidates[i].high <= kth
            rest = min(rest, own.candidates[i].low if own.candidates[i].high > kth else INFINITY)
        if n_best != self.n_highs:
            return
        for i in range(own.n_candidates):
            if own.candidates[i].high < rest and own.candidates[i].high <= kth:
                self.results.add(self.first_list + lane, own.candidates[i].row, -1)
            else:
                own.candidates[kept] = own.candidates[i]
                kept += 1
        own.n_candidates = kept

    cdef void measure(self, Py_ssize_t lane) noexcept nogil:
        """Empties the lane. The surest rows go first, since they may rule the others out."""
        cdef Lane* own = &self.lanes[lane]
        cdef Candidate* candidates = own.candidates
        cdef Py_ssize_t i, n_sure = 0
        cdef double distance
        cdef float sure = own.highs[self.n_highs - 1] if self.n_highs else 0
        for i in range(own.n_candidates):
            candidates[i], candidates[n_sure] = candidates[n_sure], candidates[i]
            n_sure += candidates[n_sure].high <= sure
        self.ruler.aim(self.queries, self.first_query + lane)
        for i in range(-PREFETCH_AHEAD, own.n_candidates):
            if i + PREFETCH_AHEAD < own.n_candidates and candidates[i + PREFETCH_AHEAD].low <= own.limit:
                self.ruler.targets.prefetch(candidates[i + PREFETCH_AHEAD].row)
            if i < 0 or candidates[i].low > own.limit:
                continue
            self.n_measured += 1
            if self.n_measured % MEASUREMENTS_PER_CHECKPOINT == 0:
                self.abandoned = (<Worker>self.worker).stopped()
            if self.abandoned:
                break
            distance = self.ruler.distance_of(self.ruler.sum_to(candidates[i].row))
            self.n_wasted += not self.results.add(self.first_list + lane, candidates[i].row, distance)
            if i >= n_sure - 1:
                self.follow_results(lane)
        own.n_candidates, own.untouched = 0, False

    cdef void close(self) noexcept nogil:
        cdef Py_ssize_t lane
        for lane in range(self.n_lanes):
            self.drop_distant(lane)
            if self.results.unordered and self.results.n_shards == 1 and self.n_highs and self.lanes[lane].untouched:
                self.accept_certain(lane)
            self.measure(lane)
            if self.abandoned:
                return
            self.results.close(self.first_list + lane)
