"""What each named distance and kernel is: a Measure for the engines or, for the rest, a function of two blocks."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from fastclf._base.features import read_features
from fastclf._base.parameters import (
    CALLABLE,
    FINITE,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    ParameterError,
    number,
    one_of,
)
from fastclf._engines.arrays import Array, Floats, Matrix, dense
from fastclf._engines.pairwise.measure import CHEBYSHEV, EUCLIDEAN, MANHATTAN, SQUARED_EUCLIDEAN, Measure
from fastclf._runtime.threads import Team

Metric: TypeAlias = str | Callable[..., float]

ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "polynomial": "poly",
}
SCIPY_ON_BOOLEANS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCIPY_DISTANCES = (
    "braycurtis",
    "canberra",
    "correlation",
    "hamming",
    "jensenshannon",
    "seuclidean",
    *SCIPY_ON_BOOLEANS,
)
PARAMETER_RULES = {
    "coef0": FINITE,
    "degree": number("a finite number of at least 1", lambda v: 1 <= v < inf),
    "gamma": NON_NEGATIVE | NONE,
    "p": POSITIVE,
}


@dataclass(frozen=True, eq=False)
class Foreign:
    """A metric that the engines lack: the user's function of two rows, or one that SciPy computes."""

    metric: Metric
    params: Mapping[str, Any]

    def __call__(self, X: Matrix, Y: Matrix) -> Floats:
        if callable(self.metric):
            targets = _float_rows(Y)
            values = [[self.metric(x, y, **self.params) for y in targets] for x in _float_rows(X)]
            return np.array(values, np.float64).reshape(X.shape[0], Y.shape[0])
        dtype = bool if self.metric in SCIPY_ON_BOOLEANS else np.float64
        X, Y = dense(X).astype(dtype, copy=False), dense(Y).astype(dtype, copy=False)
        if self.metric == "haversine":
            return _haversine(X, Y)
        distances: Floats = cdist(X, Y, self.metric, **self.params)  # type: ignore[call-overload]
        return distances


def _float_rows(X: Matrix) -> list[Any]:
    # A user's x - y would wrap around in uint8.
    X = X.astype(np.float64) if X.dtype == np.uint8 else X
    return list(X) if isinstance(X, np.ndarray) else [X[[row]] for row in range(X.shape[0])]


def _haversine(X: Array, Y: Array) -> Floats:
    if X.shape[1] != 2:
        raise ValueError(f"The haversine metric needs 2 columns, latitude and longitude in radians; got {X.shape[1]}.")
    north, east = (np.sin((X[:, None, axis] - Y[:, axis]) / 2) ** 2 for axis in (0, 1))
    angles: Floats = 2 * np.arcsin(np.sqrt(np.minimum(north + np.cos(X[:, :1]) * np.cos(Y[:, 0]) * east, 1)))
    return angles


def _minkowski(d: int, p: float = 2, w: Any = None) -> Measure | Foreign:
    if w is not None:
        return Foreign("minkowski", {"p": p, "w": w})
    return {1: MANHATTAN, 2: EUCLIDEAN, inf: CHEBYSHEV}.get(p) or Measure("power", "raise", exponent=1 / p, p=p)


def _mahalanobis(d: int, VI: Any = None, V: Any = None) -> Measure:
    name, given = ("V", V) if VI is None else ("VI", VI)
    matrix = np.array(dense(read_features(given, name).matrix(Team(1))), np.float64)
    if matrix.shape != (d, d):
        raise ValueError(f"{name} must be {d} x {d}, to match the features; its shape is {matrix.shape}.")
    if VI is None:
        scale = np.sqrt(np.abs(np.diag(matrix)))
        if not scale.all() or np.linalg.matrix_rank(matrix / np.outer(scale, scale)) < d:
            raise ValueError("The covariance V is singular, so the Mahalanobis metric needs VI to be given.")
        matrix = np.asarray(np.linalg.inv(matrix), np.float64)
    return Measure("squared", "sqrt", form=matrix)


def _gamma(gamma: float | None, d: int) -> float:
    return 1 / d if gamma is None else gamma


# Each entry takes the number of features, then the metric's own parameters.
Definition: TypeAlias = Callable[..., Measure | Foreign]
DISTANCES: dict[str, Definition] = {
    "euclidean": lambda d, squared=False: SQUARED_EUCLIDEAN if squared else EUCLIDEAN,
    "sqeuclidean": lambda d: SQUARED_EUCLIDEAN,
    "manhattan": lambda d: MANHATTAN,
    "chebyshev": lambda d: CHEBYSHEV,
    "minkowski": _minkowski,
    "cosine": lambda d: Measure("squared", "cap", scale=0.5, unit=True),
    "chi2": lambda d: Measure("chi2"),
    "mahalanobis": _mahalanobis,
    "haversine": lambda d: Foreign("haversine", {}),
}
KERNELS: dict[str, Definition] = {
    "linear": lambda d: Measure("dot"),
    "poly": lambda d, degree=3, gamma=None, coef0=1: Measure("dot", "raise", _gamma(gamma, d), coef0, degree),
    "rbf": lambda d, gamma=None: Measure("squared", "exp", -_gamma(gamma, d)),
    "laplacian": lambda d, gamma=None: Measure("absolute", "exp", -_gamma(gamma, d)),
    "sigmoid": lambda d, gamma=None, coef0=1: Measure("dot", "tanh", _gamma(gamma, d), coef0),
    "cosine": lambda d: Measure("dot", unit=True),
    "chi2": lambda d, gamma=1.0: Measure("chi2", "exp", -(1.0 if gamma is None else gamma)),
    "additive_chi2": lambda d: Measure("chi2", scale=-1),
    "intersection": lambda d: Measure("minimum"),
}


def _names(definitions: Mapping[str, Definition]) -> list[str]:
    return [*definitions, *(alias for alias, name in ALIASES.items() if name in definitions), "precomputed"]


DISTANCE_RULE = one_of(*_names(DISTANCES), *SCIPY_DISTANCES) | CALLABLE
KERNEL_RULE = one_of(*_names(KERNELS)) | CALLABLE


def define(
    definitions: Mapping[str, Definition],
    metric: Metric,
    d: int,
    params: Mapping[str, Any],
    *,
    lenient: bool = False,
) -> Measure | Foreign:
    """The metric for rows of `d` features. If `lenient`, parameters that it does not take are dropped."""
    if callable(metric) or metric in SCIPY_DISTANCES:
        return Foreign(metric, params)
    definition = definitions[ALIASES.get(metric, metric)]
    known = list(inspect.signature(definition).parameters)[1:] if params else []
    for name, value in params.items():
        if name not in known and not lenient:
            raise ParameterError(f"The {metric!r} metric has no parameter {name!r}. It takes {known or 'none'}.")
        if name in known and name in PARAMETER_RULES:
            PARAMETER_RULES[name].check(name, value, f"the {metric!r} metric")
    return definition(d, **{name: value for name, value in params.items() if name in known})


def needs_non_negative(metric: Metric) -> str | None:
    """The metric's name for an error message, if it is defined only for histograms."""
    return f"the {metric!r} metric" if metric in ("chi2", "additive_chi2", "intersection") else None
