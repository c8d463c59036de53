"""What each named distance and kernel is: a Measure for the engines or, for the rest, a function of two blocks."""

import inspect
from collections.abc import Callable, Mapping
from math import inf
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_array

from fastclf._base.parameters import (
    CALLABLE,
    FINITE,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    ParameterError,
    one_of,
)
from fastclf._engines.pairwise.measure import CHEBYSHEV, EUCLIDEAN, MANHATTAN, SQUARED_EUCLIDEAN, Measure
from fastclf.metrics._foreign import FOREIGN_DISTANCES, Foreign, Metric

ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "polynomial": "poly",
}
MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", inf: "chebyshev"}
PARAMETER_RULES = {
    "coef0": FINITE,
    "degree": NON_NEGATIVE,
    "gamma": NON_NEGATIVE | NONE,
    "p": POSITIVE,
}


def _minkowski(d: int, p: float = 2, w: Any = None) -> Measure | Foreign:
    if w is not None:
        return Foreign("minkowski", {"p": p, "w": w})
    return DISTANCES[MINKOWSKI_NAMES[p]](d) if p in MINKOWSKI_NAMES else Measure("power", "raise", exponent=1 / p, p=p)


def _mahalanobis(d: int, VI: Any = None, V: Any = None) -> Measure:
    name, given = ("V", V) if VI is None else ("VI", VI)
    matrix = check_array(given, dtype=np.float64, order="C", copy=True, input_name=name)
    if matrix.shape != (d, d):
        raise ValueError(f"{name} must be {d} x {d}, to match the features; its shape is {matrix.shape}.")
    if VI is None:
        scale = np.sqrt(np.abs(np.diag(matrix)))
        if not scale.all() or np.linalg.matrix_rank(matrix / np.outer(scale, scale)) < d:
            raise ValueError("The covariance V is singular, so the Mahalanobis metric needs VI to be given.")
        matrix = np.linalg.inv(matrix)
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


DISTANCE_RULE = one_of(*_names(DISTANCES), *FOREIGN_DISTANCES) | CALLABLE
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
    if callable(metric) or metric in FOREIGN_DISTANCES:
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
