"""Chooses a search method from the data, and builds what it needs once enough queries have come to repay that.

Every method gives the same bits, so the choice is only about time. Whether byte codes or a tree suit the data is
hard to foresee but quick to notice: a method gives up when it costs more than the next one would, and is not tried
again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf
from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastclf._engines.arrays import Matrix, dense
from fastclf._engines.neighbors.kd_tree import KDTree, TreeSearch
from fastclf._engines.neighbors.results import Results
from fastclf._engines.neighbors.scans import ExactScan, GivenScan, ScreenedScan
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.panels import sparse_lanes
from fastclf._engines.pairwise.screens import DenseScreen, Screen, SparseScreen
from fastclf._engines.pairwise.sketches import MOST_CODED_FEATURES, DotSketch, FloatSketch, GridSketch, Sketch
from fastclf._engines.pairwise.whitening import Whitening
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team, Worker

Method: TypeAlias = Literal["tree", "codes", "floats", "sparse", "exact"]

CODED_SKETCHES: dict[str, type[Sketch]] = {"squared": DotSketch, "absolute": GridSketch}
FEATURES_TO_CODE = 16
# Rounding a row costs about as much as measuring it this many times.
QUERIES_TO_SCREEN = 4
# With more features than this, a tree is tried only where codes fail, which a few dominant features cause.
FEATURES_TO_TRY_TREE_FIRST = 24
ROWS_FOR_A_TREE = 1024


@dataclass
class Search:
    """One batch of queries. Screens and trees see their `images`, which are the queries unless whitened."""

    measure: Measure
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
        self._abandoned: set[Method] = set()
        self._demand = 0
        self._kd_tree: KDTree | None = None
        self._codes: Sketch | None = None

    def __reduce__(self) -> tuple[type["Index"], tuple[Matrix, Measure, bool | None]]:
        # All else is a cache that depends on the instruction set.
        return Index, (self.X, self.measure, self.tree)

    @property
    def bytes_per_query(self) -> int:
        """Memory for a query's copies: dense if it came sparse, and whitened."""
        return 0 if self._rows.sparse else self._rows.n_features * (12 if self._whitening else 8)

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int = 0) -> Method:
        """Fill `results`, and say how. `n_to_come` more queries are known to follow."""
        rows = Rows(sp.csr_array(queries) if self._rows.sparse else dense(queries))
        images = Rows(self._whitening.apply(rows.matrix, np.float32)) if self._whitening else rows
        search = Search(self.measure, self._rows, rows, images, results, team)
        # A scan costs as much for one query as for a vector of them.
        self._demand += max(rows.n_rows, 32)
        for method in self._methods(rows.n_rows, self._demand + n_to_come):
            if getattr(self, f"_by_{method}")(search):
                return method
            self._abandoned.add(method)
        raise AssertionError("The last method never gives up.")

    def _methods(self, n_queries: int, demand: int) -> list[Method]:
        n, d = self._rows.n_rows, self._rows.n_features
        if self.measure.pair == "power" or (self._rows.sparse and self.measure.pair == "largest"):
            return ["exact"]
        if self._rows.sparse:
            return ["sparse"]
        methods: list[Method] = []
        worth_coding = n_queries >= QUERIES_TO_SCREEN or demand > 32 * QUERIES_TO_SCREEN or self._whitening
        if self._can_code and worth_coding:
            methods.append("codes")
        if self.tree is None and n >= ROWS_FOR_A_TREE and demand >= max(500, 8 * d * d if d <= 24 else 4000):
            methods.insert(0 if d <= FEATURES_TO_TRY_TREE_FIRST else len(methods), "tree")
        elif self.tree:
            methods.insert(0, "tree")
        methods.append("floats" if n_queries >= QUERIES_TO_SCREEN or self._whitening else "exact")
        return [method for method in methods if method not in self._abandoned]

    @property
    def _can_code(self) -> bool:
        suits = (
            self.measure.pair in CODED_SKETCHES
            and FEATURES_TO_CODE <= self._rows.n_features <= MOST_CODED_FEATURES
        )
        return suits and "codes" not in self._abandoned

    @cached_property
    def _images(self) -> Rows:
        return Rows(self._whitening.apply(self.X, np.float32)) if self._whitening else self._rows

    @cached_property
    def _floats(self) -> Sketch:
        return FloatSketch(self._images, self.measure)

    def _by_tree(self, search: Search) -> bool:
        n, d = self._rows.n_rows, self._rows.n_features
        if n >= 2**31:
            return False
        tree = self._kd_tree or KDTree(self._images, self._rows, self.measure, search.team)
        # A visit to 32 rows, for one query, against a scan's cost for each row.
        tolerable_visits = (
            inf if self.tree else n * (d / (4 if self._can_code else 1) + 6) / (64 * (d + 10)) + 64
        )
        n_queries = search.results.n_queries
        search.results.reset(1)
        finished = tree.usable and search.team.run(
            lambda: TreeSearch(search, tree, tolerable_visits),
            TreeSearch.count_tasks(n_queries),
            n_queries * 1000,
            units=n_queries,
        )
        self._kd_tree = tree if finished else None
        return finished

    def _by_codes(self, search: Search) -> bool:
        codes = self._codes or CODED_SKETCHES[self.measure.pair](self._images, self.measure)
        if self._demand > 32 * QUERIES_TO_SCREEN:
            codes.store(search.team)
        d = self._rows.n_features
        # What float32 tiles would add for each pair, against one exact measurement.
        tolerable_waste = (d / 40) / (d * (d if self._whitening else 1) / 2 + 100)
        finished = self._screened(search, lambda lanes: DenseScreen(codes, lanes), d, tolerable_waste)
        self._codes = codes if finished else None
        return finished

    def _by_floats(self, search: Search) -> bool:
        return self._screened(
            search, lambda lanes: DenseScreen(self._floats, lanes), 4 * self._rows.n_features, inf
        )

    def _by_sparse(self, search: Search) -> bool:
        def make_worker(lanes: int) -> Worker:
            return ScreenedScan(
                search, lanes, SparseScreen(self._rows, self.measure, search.queries, lanes), inf
            )

        return _scan(
            search, make_worker, sparse_lanes(search.queries), 1 + self.X.size / self._rows.n_rows / 20
        )

    def _by_exact(self, search: Search) -> bool:
        return _scan(
            search, lambda size: ExactScan(search, size), 16, 3 + self.X.size / self._rows.n_rows / 8
        )

    def _screened(
        self, search: Search, make_screen: Callable[[int], Screen], row_bytes: int, waste: float
    ) -> bool:
        # The packed queries stay in L2 while the training rows pass.
        most_lanes = 64 * max(1, min(4, 4096 // row_bytes))
        return _scan(
            search,
            lambda lanes: ScreenedScan(search, lanes, make_screen(lanes), waste),
            most_lanes,
            0.3 + row_bytes / 400,
        )


def _scan(
    search: Search, make_worker: Callable[[int], Worker], most_lanes: int, nanoseconds_per_pair: float
) -> bool:
    """Share out groups of queries; if those are too few for the threads, cut the training rows into shards as well."""
    n_queries, n_rows, results = search.results.n_queries, search.rows.n_rows, search.results
    nanoseconds = n_queries * (n_rows * nanoseconds_per_pair + 500)
    n_threads = search.team.threads_for(nanoseconds)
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
