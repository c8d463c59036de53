"""Chooses a search method from the data, and builds what it needs once enough queries have come to repay that.

Every method gives the same bits, so the choice is only about time. Whether integer codes or a tree suit the data is
hard to foresee but quick to notice: a method gives up when it costs more than the next one would, and is not tried
again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil, inf

import numpy as np
import scipy.sparse as sp

from fastclf._engines.arrays import Matrix, dense
from fastclf._engines.neighbors.kd_tree import KDTree, TreeSearch
from fastclf._engines.neighbors.results import Results
from fastclf._engines.neighbors.scans import ExactScan, GivenScan, ScreenedScan
from fastclf._engines.pairwise.measure import Measure, StandIn
from fastclf._engines.pairwise.panels import sparse_lanes, without_unused_features
from fastclf._engines.pairwise.precisions import FLOATS, Precision, cost_to_measure, precisions
from fastclf._engines.pairwise.screens import DenseScreen, SparseScreen
from fastclf._engines.pairwise.sketches import Sketch
from fastclf._engines.pairwise.whitening import Whitening
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team, Worker

# Rounding a row costs about as much as measuring it this many times.
QUERIES_TO_SCREEN = 4
# Up to this many queries, rows are rounded as they pass, and nothing is stored.
QUERIES_TO_STORE = 128
# With more features than this, a tree is tried only after codes have failed, as a few dominant features make them.
FEATURES_TO_TRY_TREE_FIRST = 24
ROWS_FOR_A_TREE = 1024


@dataclass
class Search:
    """One batch of queries. Screens and trees see their `images`, which are the queries unless whitened or narrowed."""

    measure: Measure
    stand_in: StandIn
    rows: Rows
    queries: Rows
    images: Rows
    results: Results
    team: Team


class Index:
    """Exact neighbours among the rows of X, which is not copied. Several threads may search at once."""

    def __init__(self, X: Matrix, measure: Measure, tree: bool | None = None) -> None:
        """`tree` says whether to try a kd-tree first, or never; by default the data decide."""
        self.X, self.measure, self.tree = dense(X) if measure.form is not None else X, measure, tree
        self._rows = Rows(self.X)
        self._whitening = None if measure.form is None else Whitening(measure.form, X)
        self._abandoned: set[str] = set()
        self._demand = 0
        self._kd_tree: KDTree | None = None
        self._sketches: dict[Precision, Sketch] = {}

    def __reduce__(self) -> tuple[type["Index"], tuple[Matrix, Measure, bool | None]]:
        # All else is a cache that depends on the instruction set.
        return Index, (self.X, self.measure, self.tree)

    def bytes_per_query(self, is_dense: bool) -> int:
        """Memory for a query's copies: in the training rows' format, and whitened."""
        converted = is_dense == self._rows.sparse
        return self._rows.n_features * (converted * (32 if is_dense else 8) + (4 if self._whitening else 0))

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int = 0) -> str:
        """Fill `results`, and name the method. `n_to_come` more queries are known to follow."""
        rows = Rows(sp.csr_array(queries) if self._rows.sparse else dense(queries))
        images = Rows(self._whitening.apply(rows.matrix, np.float32)) if self._whitening else rows
        stand_in = self.measure.stand_in(rows.n_features)
        search = Search(self.measure, stand_in or StandIn(self.measure, 1, 1), self._rows, rows, images, results, team)
        # A screen costs as much for one query as for a vector of them.
        self._demand += max(rows.n_rows, 32)
        if stand_in is None or (self._rows.sparse and self.measure.pair in ("largest", "power")):
            return self._by_measuring(search)
        if self._rows.sparse:
            return self._by_sparse_screen(search)
        return self._by_best_dense_method(search, self._demand + n_to_come)

    def _by_best_dense_method(self, search: Search, demand: int) -> str:
        n, d = self._rows.n_rows, self._rows.n_features
        few = search.queries.n_rows < QUERIES_TO_SCREEN and not self._whitening
        ladder = [FLOATS] if few and demand <= QUERIES_TO_STORE else precisions(search.stand_in.measure, d, demand)
        ladder = [precision for precision in ladder if precision.name not in self._abandoned]
        repays_tree = n >= ROWS_FOR_A_TREE and demand >= min(max(500, 8 * d * d), 4000)
        wants_tree = (repays_tree if self.tree is None else self.tree) and n < 2**31
        tree_first = self.tree or d <= FEATURES_TO_TRY_TREE_FIRST

        if wants_tree and tree_first and self._by_tree(search, ladder[0]):
            return "tree"
        for coarse, finer in pairwise(ladder):
            saving = finer.cost_per_pair(d) - coarse.cost_per_pair(d)
            if self._by_screen(search, coarse, demand, saving / cost_to_measure(self.measure, d)):
                return coarse.name
        if wants_tree and not tree_first and self._by_tree(search, FLOATS):
            return "tree"
        if few:
            return self._by_measuring(search)
        self._by_screen(search, FLOATS, demand, inf)
        return FLOATS.name

    @cached_property
    def _images(self) -> Rows:
        return Rows(self._whitening.apply(self.X, np.float32)) if self._whitening else self._rows

    def _by_tree(self, search: Search, rival: Precision) -> bool:
        if "tree" in self._abandoned:
            return False
        n, d, n_queries = self._rows.n_rows, self._rows.n_features, search.queries.n_rows
        tree = self._kd_tree or KDTree(self._images, self._rows, search.stand_in.measure, search.team)
        cost_per_visit = 12 + d
        tolerable_visits = (
            inf if self.tree else n * (rival.cost_per_pair(d) + 0.03) / cost_per_visit + 16 + search.results.k
        )
        search.results.reset(1)
        if tree.usable and search.team.run(
            lambda: TreeSearch(search, tree, tolerable_visits),
            TreeSearch.count_tasks(n_queries),
            n_queries * 1000,
            n_queries,
        ):
            self._kd_tree, self._sketches = tree, {}
            return True
        self._abandoned.add("tree")
        self._kd_tree = None
        return False

    def _by_screen(self, search: Search, precision: Precision, demand: int, tolerable_waste: float) -> bool:
        d = self._rows.n_features
        sketch = self._sketches.get(precision) or precision.sketch(self._images, search.stand_in.measure)
        if demand > QUERIES_TO_STORE and precision is not FLOATS:
            sketch.store(search.team)
        # The packed queries stay in L2 while the training rows pass.
        most_lanes = 64 * max(1, min(4, 6144 // (d * precision.bytes_per_feature)))
        finished = _scan(
            search,
            lambda lanes: ScreenedScan(search, lanes, DenseScreen(sketch, lanes), tolerable_waste),
            most_lanes,
            0.3 + precision.cost_per_pair(d),
        )
        self._sketches = {precision: sketch} if finished else {}
        if not finished:
            self._abandoned.add(precision.name)
        return finished

    def _by_sparse_screen(self, search: Search) -> str:
        rows, search.images = without_unused_features(self._rows, search.queries)

        def make_worker(lanes: int) -> Worker:
            return ScreenedScan(search, lanes, SparseScreen(rows, self.measure, search.images, lanes), inf)

        _scan(search, make_worker, sparse_lanes(search.queries), 1 + self.X.size / self._rows.n_rows / 20)
        return "sparse"

    def _by_measuring(self, search: Search) -> str:
        _scan(search, lambda size: ExactScan(search, size), 16, 3 + self.X.size / self._rows.n_rows / 8)
        return "exact"


def _scan(search: Search, make_worker: Callable[[int], Worker], most_lanes: int, nanoseconds_per_pair: float) -> bool:
    """Share out groups of queries; if those are too few for the threads, cut the training rows into shards as well."""
    n_queries, n_rows, results = search.results.n_queries, search.rows.n_rows, search.results
    nanoseconds = n_queries * (n_rows * nanoseconds_per_pair + 500)
    n_threads = search.team.threads_for(nanoseconds)
    # A group's shortlists take 80 bytes for each neighbour wanted, and should stay within a thread's share of L3.
    most_lanes = min(most_lanes, 16 * max(1, 3200 // max(results.k, 1)))
    n_groups = ceil(n_queries / most_lanes)
    if n_groups > 1 or not results.k:
        n_groups = n_threads * ceil(n_groups / n_threads)
    group_size = min(16 * ceil(n_queries / n_groups / 16), most_lanes, n_queries)
    n_groups = ceil(n_queries / group_size)
    n_shards = max(1, min(n_threads // n_groups, n_rows // (16 * results.k))) if results.k else 1
    results.reset(n_shards)
    return search.team.run(lambda: make_worker(group_size), n_groups * n_shards, nanoseconds, units=n_queries)


def search_given(distances: Matrix, results: Results, team: Team) -> None:
    """Fill `results` from a matrix of distances, with a row for each query."""
    rows = Rows(distances)
    results.reset(1)
    team.run(lambda: GivenScan(rows, results), rows.n_rows, distances.size, units=rows.n_rows)
