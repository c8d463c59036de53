"""Searches that look at every training row: exactly, through a screen, or in a matrix of given distances."""
from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.neighbors.results cimport Results
from fastclf._engines.neighbors.shortlist cimport Shortlist
from fastclf._engines.pairwise.rulers cimport Ruler, make_ruler
from fastclf._engines.pairwise.screens cimport BLOCK_ROWS, Block, Screen
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport ceil_div
from fastclf._runtime.threads cimport Worker

cdef enum:
    EXACT_ROWS = 256
    # Rows read in order before a jump: long enough for the hardware to prefetch them.
    RUN_ROWS = 4 * BLOCK_ROWS


cdef class ScanWorker(Worker):
    """A task is one group of queries against one shard of the training rows."""

    cdef Results results
    cdef Rows rows, queries
    cdef Py_ssize_t group_size

    def __init__(self, search, Py_ssize_t group_size):
        self.results, self.rows, self.queries, self.group_size = search.results, search.rows, search.queries, group_size

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t n_shards = self.results.n_shards, shard = task % n_shards
        cdef Py_ssize_t first = task // n_shards * self.group_size, n = self.rows.n_rows
        self.scan(first, min(self.group_size, self.queries.n_rows - first), shard, n * shard // n_shards,
                  n * (shard + 1) // n_shards)

    cdef void scan(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t shard, Py_ssize_t start,
                   Py_ssize_t stop) noexcept nogil:
        pass


cdef class ExactScan(ScanWorker):
    cdef Ruler ruler
    cdef double sums[EXACT_ROWS]

    def __init__(self, search, Py_ssize_t group_size):
        ScanWorker.__init__(self, search, group_size)
        self.ruler = make_ruler(search.measure, self.queries, self.rows)

    cdef void scan(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t shard, Py_ssize_t start,
                   Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t query, i, size, base = shard * self.queries.n_rows
        cdef double limit
        for query in range(first, first + count):
            self.results.open(base + query)
        while start < stop and not self.stopped():
            size = min(stop - start, <Py_ssize_t>EXACT_ROWS)
            for query in range(first, first + count):
                self.ruler.aim(self.queries, query)
                self.ruler.sums_to(start, size, self.sums)
                limit = self.ruler.largest_sum_for(self.results.horizon(base + query))
                for i in range(size):
                    if not self.sums[i] > limit:
                        self.results.add(base + query, start + i, self.ruler.distance_of(self.sums[i]))
            start += size
        for query in range(first, first + count):
            if not self.stopped():
                self.results.close(base + query)


cdef Py_ssize_t scattering_step(Py_ssize_t n) noexcept nogil:
    """A step that visits 0 to n - 1 once each, modulo n, always well spread."""
    cdef Py_ssize_t a, b, step = <Py_ssize_t>(n * 0.618)
    while True:
        step += 1
        a, b = n, step
        while b:
            a, b = b, a % b
        if a == 1:
            return step


cdef class ScreenedScan(ScanWorker):
    """Stops the job if it is heading for over `tolerable_waste` useless measurements for each pair."""

    cdef Screen screen
    cdef Shortlist shortlist
    cdef Rows images
    cdef Block* block
    cdef int32_t* hits
    cdef double tolerable_waste

    def __init__(self, search, Py_ssize_t group_size, Screen screen, double tolerable_waste):
        ScanWorker.__init__(self, search, group_size)
        screen.rows.check_same_width(search.images)
        self.screen, self.images, self.tolerable_waste = screen, search.images, tolerable_waste
        self.shortlist = Shortlist(self, search, group_size, screen.squared, screen.slack)
        self.block = screen.new_block(self)
        self.hits = <int32_t*>self.allocate(BLOCK_ROWS * group_size, sizeof(int32_t))

    cdef void scan(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t shard, Py_ssize_t start,
                   Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t n_runs = ceil_div(stop - start, RUN_ROWS), step = scattering_step(n_runs), run = 0, row
        cdef Py_ssize_t n_done
        self.screen.pack(self.images, first, count)
        self.shortlist.open(first, count, shard, self.screen.lane_errors)
        for n_done in range(1, n_runs + 1):
            # In sorted data, rows taken in order would each be the nearest so far.
            run = (run + step) % n_runs
            row = start + run * RUN_ROWS
            self.sift(row, min(row + RUN_ROWS, stop))
            if self.is_wasteful(stop - start, <double>n_done / n_runs):
                self.stop()
            if self.stopped():
                return
        self.shortlist.close()

    cdef bint is_wasteful(self, Py_ssize_t n_rows, double progress) noexcept nogil:
        cdef double k = self.results.k, n_lanes = self.shortlist.n_lanes
        # Even exact estimates offer each row that is among the nearest so far.
        cdef double needed = n_lanes * (RUN_ROWS + k * (2 + log(1 + n_rows / k))) if k else self.shortlist.n_offered
        # About one other offer in three ends in a measurement, though most of those come at the end.
        cdef double waste = self.shortlist.n_wasted + max(self.shortlist.n_offered - needed, 0.0) / 3
        # Waste comes early, while limits are loose. And one odd query is no reason to change the method.
        return waste > max(n_lanes, 128.0) * self.tolerable_waste * n_rows * sqrt(max(progress, 0.05))

    cdef void sift(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Block* block = self.block
        cdef Py_ssize_t i, size, n_hits, row, lane, stride = self.screen.stride
        while start < stop:
            size = min(stop - start, <Py_ssize_t>BLOCK_ROWS)
            for i in range(size):
                block.rows[i] = start + i
            self.screen.estimate(block, size)
            n_hits = self.screen.kernels.select.within_reach(
                block.estimates, size, self.screen.n_lanes, stride, self.shortlist.reach, block.errors,
                self.screen.squared, self.hits)
            for i in range(n_hits):
                row, lane = self.hits[i] >> 16, self.hits[i] & 0xffff
                self.shortlist.offer(lane, start + row, block.estimates[row * stride + lane], block.errors[row])
            start += size


cdef class GivenScan(Worker):
    """A task is one row of a distance matrix. In a sparse one, only stored entries are distances."""

    cdef Results results
    cdef Rows distances

    def __init__(self, Rows distances, Results results):
        self.distances, self.results = distances, results

    cdef void run(self, Py_ssize_t query) noexcept nogil:
        cdef int64_t entry
        self.results.open(query)
        cdef double horizon = self.results.horizon(query)
        for entry in range(self.distances.start(query), self.distances.start(query + 1)):
            if self.distances.value(entry) <= horizon:
                self.results.add(query, self.distances.feature(query, entry), self.distances.value(entry))
                horizon = self.results.horizon(query)
        self.results.close(query)
