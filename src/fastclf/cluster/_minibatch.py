"""k-means from small random batches."""

import warnings
from dataclasses import replace
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from fastclf._base.estimator import all_or_nothing
from fastclf._base.features import Features
from fastclf._base.labels import Weights, read_weights
from fastclf._base.parameters import BOOLEAN, NON_NEGATIVE, NONE, Rule, integer
from fastclf._engines.arrays import Floats
from fastclf._engines.cluster.minibatch import RunningMeans, Schedule, descend
from fastclf._engines.cluster.points import Points
from fastclf.cluster._centres import CentreClustering


class MiniBatchKMeans(CentreClustering):
    """Approximates `KMeans` from small random batches of rows, or from a stream of them through `partial_fit`.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        A callable takes X, n_clusters and random_state, and returns centres.
    max_iter : int, default=100
        The most passes over the data.
    batch_size : int, default=1024
    verbose : bool, default=0
        Show a progress bar.
    compute_labels : bool, default=True
        Label all rows at the end. Without that, `inertia_` is an estimate from the last batches.
    random_state : int or RandomState, default=None
    tol : float, default=0.0
        If above 0, stop once a step's squared moves add up to this share of the features' mean variance.
    max_no_improvement : int or None, default=10
        Stop after this many batches that do not lower the smoothed inertia.
    init_size : int, default=None
        How many random rows the seeds are chosen from. None means three batches.
    n_init : int or "auto", default="auto"
        Sets of seeds to try; only the best is run. "auto" is 3 for "random" or a callable, else 1.
    reassignment_ratio : float, default=0.01
        A centre with less than this share of the heaviest one's weight is moved to a random row.
    n_jobs : int, default=None
        Threads; None means every usable core.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
    labels_ : array of shape (n_samples,)
        Only with `compute_labels`.
    inertia_ : float
    n_iter_ : int
        Passes over the data.
    n_steps_ : int
        Batches.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only after fitting a data frame.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **CentreClustering._rules,
        "batch_size": integer(1),
        "compute_labels": BOOLEAN,
        "init_size": integer(1) | NONE,
        "max_no_improvement": integer(0) | NONE,
        "reassignment_ratio": NON_NEGATIVE,
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Features, y: object = None, sample_weight: Weights | None = None) -> Self:
        """Find the centres. Rows are drawn in proportion to their weights, and y is not used."""
        table = self._training_table(X)
        points, weights = (
            self._training_points(table, revisited=False),
            read_weights(sample_weight, table.n_rows),
        )
        how = self._schedule = self._new_schedule(table.n_rows)
        with points.team.progress("Mini-batch k-means", None, "batch"):
            self._means, self.n_steps_, inertia_per_row = descend(
                points,
                weights,
                self._best_seeds(points, weights),
                how,
                max_steps=self.max_iter * table.n_rows // how.batch_size,
                tolerance=self._tolerance(points, weights),
                patience=self.max_no_improvement,
                report_inertia=not self.compute_labels,
            )
        self.n_iter_ = ceil(self.n_steps_ * how.batch_size / table.n_rows)
        self.inertia_ = float(inertia_per_row * weights.sum())
        self._publish(points, weights, table.float_dtype)
        return self

    @all_or_nothing
    def partial_fit(self, X: Features, y: object = None, sample_weight: Weights | None = None) -> Self:
        """Take one step, with all of X as the batch. The first call also chooses the seeds."""
        first = not self.__sklearn_is_fitted__()
        table = self._training_table(X) if first else self._query_table(X)
        weights = read_weights(sample_weight, table.n_rows)
        if first:
            points = self._training_points(table, revisited=False)
            self._schedule = self._new_schedule(table.n_rows)
            seeds = self._sampled_seeds(points, weights, self._n_sampled(table.n_rows))
            self._means, self.n_steps_ = RunningMeans(seeds, np.zeros(self.n_clusters)), 0
        else:
            team = self._team()
            points = Points(table.matrix(team), self.n_clusters, team, revisited=False)
            self._schedule = replace(self._schedule, reassignment_ratio=self.reassignment_ratio)
            # The running means have more digits than `cluster_centers_`, and stand unless the user has changed it.
            if not np.array_equal(self.cluster_centers_, self._means.centres.astype(self.cluster_centers_.dtype)):
                self._means = replace(self._means, centres=np.array(self.cluster_centers_, np.float64, order="C"))
        labels = points.nearest(self._means.centres)
        self._means = self._means.step(points, np.arange(table.n_rows), labels, weights, self._schedule)
        self.n_steps_ += 1
        self._publish(points, weights, table.float_dtype if first else self.cluster_centers_.dtype.type)
        return self

    def _new_schedule(self, n_rows: int) -> Schedule:
        return Schedule(min(self.batch_size, n_rows), self.reassignment_ratio, check_random_state(self.random_state))

    def _n_sampled(self, n_rows: int) -> int:
        size = self.init_size or 3 * self._schedule.batch_size
        if size < self.n_clusters:
            if self.init_size:
                message = f"init_size={size} is below n_clusters={self.n_clusters}, so 3 * n_clusters rows are used."
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            size = 3 * self.n_clusters
        return min(size, n_rows)

    def _sampled_seeds(self, points: Points, weights: Floats, n_sampled: int) -> Floats:
        random = self._schedule.random
        if n_sampled < len(weights):
            picks = random.randint(0, len(weights), n_sampled)
            if np.count_nonzero(weights[picks]) >= self.n_clusters:
                points, weights = (
                    Points(points.X[picks], self.n_clusters, points.team, revisited=True),
                    weights[picks],
                )
        return self._seeds(points, weights, random)

    def _best_seeds(self, points: Points, weights: Floats) -> Floats:
        n_sampled = self._n_sampled(len(weights))
        judges = self._schedule.random.randint(0, len(weights), n_sampled)
        trials = [self._sampled_seeds(points, weights, n_sampled) for _ in range(self._n_runs(for_random_seeds=3))]
        if len(trials) == 1:
            return trials[0]
        return min(
            trials,
            key=lambda seeds: points.inertia(seeds, points.nearest(seeds, judges), weights[judges], judges),
        )

    def _publish(self, points: Points, weights: Floats, dtype: type[np.floating]) -> None:
        self.cluster_centers_ = self._means.centres.astype(dtype)
        vars(self).pop("labels_", None)
        if self.compute_labels:
            centres = self.cluster_centers_.astype(np.float64)
            labels = points.nearest(centres)
            self.labels_, self.inertia_ = labels.astype(np.int32), points.inertia(centres, labels, weights)
