"""Neighbour search without labels."""

from typing import Any, ClassVar, Self

import numpy as np

from fastclf._base.estimator import all_or_nothing
from fastclf._base.features import Features
from fastclf._base.parameters import NONE, Rule, number, one_of
from fastclf._engines.arrays import Array, Floats, Indices
from fastclf._engines.neighbors.results import Within
from fastclf.metrics._foreign import Metric
from fastclf.neighbors._search import NeighborSearch

RADIUS = number("a number of at least 0", lambda v: v >= 0)


class NearestNeighbors(NeighborSearch):
    """Exact search for the nearest training rows.

    Results are those of a float64 brute force, ordered by distance and then by row index.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default for `kneighbors`.
    radius : float, default=1.0
        The default for `radius_neighbors`.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        A hint that changes only the time: "brute" never builds a tree, and the tree names try one first.
    leaf_size : int, default=30
        A hint without effect, since leaves are sized for the CPU's vectors.
    metric : str or callable, default="minkowski"
        Any metric of `fastclf.metrics.pairwise_distances`. "mahalanobis" learns a shrunk covariance unless
        `metric_params` has "VI" or "V". With "precomputed", X holds distances to the training rows.
    p : float, default=2
        The power of the Minkowski metric.
    metric_params : dict, default=None
        Further parameters of the metric.
    n_jobs : int, default=None
        Threads; None means every usable core.
    verbose : bool, default=False
        Show a progress bar while searching.

    Attributes
    ----------
    effective_metric_ : str or callable
    effective_metric_params_ : dict
        Holds "VI" if that was learned.
    n_samples_fit_ : int
    n_features_in_ : int
    feature_names_in_ : array of str
        Only after fitting a data frame.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **NeighborSearch._rules,
        "radius": RADIUS | NONE,
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Features, y: object = None) -> Self:
        """Keep the rows of X, without a copy where possible: do not change X afterwards. y is not used."""
        self._fit_rows(self._training_table(X))
        return self

    def radius_neighbors(
        self,
        X: Features | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows at most `radius` from each query.

        Returns what `kneighbors` does, but as object arrays that hold an array for each query. Those are sorted
        whatever `sort_results` says.
        """
        distances, rows, counts = self._within(X, radius)
        return (_split(distances, counts), _split(rows, counts)) if return_distance else _split(rows, counts)

    def radius_neighbors_graph(
        self,
        X: Features | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix, in the form of `kneighbors_graph`."""
        one_of("connectivity", "distance").check("mode", mode, "radius_neighbors_graph")
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: Features | None, radius: Any) -> tuple[Floats, Indices, Indices]:
        table, radius = self._queries(X), self.radius if radius is None else radius
        RADIUS.check("radius", radius, type(self).__name__)
        parts = [results.found() for _, results in self._search(table, lambda n: Within(n, radius), 256)]
        distances, rows, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
        if X is not None:
            return distances, rows, counts
        own = rows == np.arange(len(counts)).repeat(counts)
        return distances[~own], rows[~own], counts - np.bincount(rows[own], minlength=len(counts))


def _split(values: Array, counts: Indices) -> Array:
    ends = counts.cumsum().tolist()
    return np.fromiter((values[start:end] for start, end in zip([0, *ends], ends, strict=False)), object, len(ends))
