"""The public functions for whole matrices."""

from typing import Any

import numpy as np

from fastclf._base.features import Features, Table, read_features
from fastclf._base.parameters import SHARED_RULES
from fastclf._engines.arrays import Array, Matrix, dense
from fastclf._engines.pairwise.matrix import pairwise_matrix
from fastclf._engines.pairwise.measure import Measure
from fastclf._runtime.threads import Team
from fastclf.metrics._definitions import (
    DISTANCE_RULE,
    DISTANCES,
    KERNEL_RULE,
    KERNELS,
    define,
    needs_non_negative,
)
from fastclf.metrics._foreign import Foreign, Metric


def pairwise_distances(
    X: Features,
    Y: Features | None = None,
    metric: Metric = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    **params: Any,
) -> Array:
    """The distance from every row of X to every row of Y.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_X, n_features)
    Y : the same, of shape (n_Y, n_features), default=None
        None means X, and then the result is exactly symmetric, and 0 on the diagonal for a named metric.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski" (takes ``p``), "cosine", "chi2"
        (``sum((x - y)**2 / (x + y))``) and "mahalanobis" (takes ``VI`` or ``V``; without them and without Y, the
        covariance of X) are native. "haversine", SciPy's other metrics, "precomputed" and a function of two rows
        also work, at their usual speed.
    n_jobs : int, default=None
        Threads; None means every usable core.
    ensure_all_finite : bool or "allow-nan", default=True
        Anything but True lets NaN reach a metric that is not native.
    **params
        The metric's parameters.

    Returns
    -------
    array of shape (n_X, n_Y)
        float32 if both inputs are, otherwise float64.
    """
    DISTANCE_RULE.check("metric", metric, "pairwise_distances")
    left, right, team = _read(X, Y, metric, n_jobs)
    if metric == "precomputed":
        return _precomputed(left, team, "a precomputed distance matrix")
    if metric == "mahalanobis" and params.get("VI") is None and params.get("V") is None:
        if right is not left:
            raise ValueError("The 'VI' parameter is required for the mahalanobis metric when Y is passed.")
        params["V"] = np.atleast_2d(np.cov(dense(left.matrix(team)), rowvar=False))
    if metric == "seuclidean" and params.get("V") is None:
        if right is not left:
            raise ValueError("The 'V' parameter is required for the seuclidean metric when Y is passed.")
        params["V"] = dense(left.matrix(team)).var(axis=0, ddof=1, dtype=np.float64)
    allow_nan = ensure_all_finite is not True or metric == "nan_euclidean"
    distances = _compute(left, right, metric, define(DISTANCES, metric, left.n_features, params), team, allow_nan)
    if right is left and not callable(metric):
        np.fill_diagonal(distances, 0)  # also for a zero row, which some metrics put at 1 from itself
    return distances


def pairwise_kernels(
    X: Features,
    Y: Features | None = None,
    metric: Metric = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **params: Any,
) -> Array:
    """The kernel between every row of X and every row of Y.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_X, n_features)
    Y : the same, of shape (n_Y, n_features), default=None
        None means X, and then the result is exactly symmetric.
    metric : str or callable, default="linear"
        "linear", "poly" (``(gamma * x.y + coef0)**degree``), "rbf" (``exp(-gamma * |x - y|**2)``), "laplacian",
        "sigmoid" (``tanh(gamma * x.y + coef0)``), "cosine", "chi2" (``exp(-gamma * sum((x - y)**2 / (x + y)))``),
        "additive_chi2" (minus that sum), "intersection" (``sum(min(x, y))``), "precomputed", or a function of two
        rows.
    filter_params : bool, default=False
        Drop the parameters that the kernel does not take, instead of raising an error.
    n_jobs : int, default=None
        Threads; None means every usable core.
    **params
        ``gamma`` (default 1 / n_features, but 1 for "chi2"), ``coef0`` (default 1) and ``degree`` (default 3).

    Returns
    -------
    array of shape (n_X, n_Y)
        float32 if both inputs are, otherwise float64.
    """
    KERNEL_RULE.check("metric", metric, "pairwise_kernels")
    left, right, team = _read(X, Y, metric, n_jobs)
    if metric == "precomputed":
        return _precomputed(left, team, None)
    return _compute(left, right, metric, define(KERNELS, metric, left.n_features, params, lenient=filter_params), team)


def _read(X: Features, Y: Features | None, metric: Metric, n_jobs: int | None) -> tuple[Table, Table, Team]:
    SHARED_RULES["n_jobs"].check("n_jobs", n_jobs, "a pairwise function")
    left = read_features(X)
    right = left if Y is None or Y is X else read_features(Y, "Y")
    if metric == "precomputed":
        if left.n_features != right.n_rows:
            raise ValueError(f"A precomputed matrix needs {right.n_rows} columns; its shape is {left.values.shape}.")
    elif left.n_features != right.n_features:
        raise ValueError(f"Incompatible dimension: X has {left.n_features} features and Y has {right.n_features}.")
    elif left.names is not None and right.names is not None and set(left.names) == set(right.names):
        moved = left.names[left.names != right.names].tolist()
        if moved:
            raise ValueError(f"X and Y have the same columns in different orders; these have moved: {moved}.")
    return left, right, Team(n_jobs)


def _precomputed(table: Table, team: Team, non_negative: str | None) -> Array:
    return dense(table.matrix(team, non_negative=non_negative)).astype(table.float_dtype, copy=False)


def _compute(
    left: Table, right: Table, metric: Metric, measure: Measure | Foreign, team: Team, allow_nan: bool = False
) -> Array:
    native = isinstance(measure, Measure)

    def matrix(table: Table) -> Matrix:
        checked = table.matrix(
            team, allow_nan=allow_nan and not native, non_negative=needs_non_negative(metric), densify=native
        )
        # The user's function gets the user's dtype: it may work on bits.
        return table.values if callable(metric) else checked

    X = matrix(left)
    Y = X if right is left else matrix(right)
    dtype = left.float_dtype if left.float_dtype is right.float_dtype else np.float64
    if isinstance(measure, Measure):
        return pairwise_matrix(X, Y, measure, dtype, team)
    return measure(X, Y).astype(dtype, copy=False)
