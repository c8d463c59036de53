"""Distances, kernels and the shrunk covariance, each from its definition.

A measure compares every row of ``X`` with one row ``q``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Measure = Callable[..., Floats]


def floats(values: ArrayLike) -> Floats:
    """Convert to C-ordered float64, because NumPy's order of summation depends on the layout."""
    return np.ascontiguousarray(values, dtype=np.float64)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, with 0 where the divisor is 0."""
    return floats(np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0))


def _cosine(X: Floats, q: Floats) -> Floats:
    return _ratio((X * q).sum(axis=1), np.sqrt((X * X).sum(axis=1) * (q * q).sum()))


def _chi2(X: Floats, q: Floats) -> Floats:
    return floats(_ratio((X - q) ** 2, X + q).sum(axis=1))


DISTANCES: dict[str, Measure] = {
    "euclidean": lambda X, q: np.sqrt(((X - q) ** 2).sum(axis=1)),
    "sqeuclidean": lambda X, q: ((X - q) ** 2).sum(axis=1),
    "manhattan": lambda X, q: abs(X - q).sum(axis=1),
    "chebyshev": lambda X, q: abs(X - q).max(axis=1),
    "minkowski": lambda X, q, p=2: (abs(X - q) ** p).sum(axis=1) ** (1 / p),
    "cosine": lambda X, q: np.clip(1 - _cosine(X, q), 0, 2),
    "chi2": _chi2,
    "mahalanobis": lambda X, q, VI: np.sqrt((((X - q) @ VI) * (X - q)).sum(axis=1)),
}

KERNELS: dict[str, Measure] = {
    "linear": lambda X, q: X @ q,
    "poly": lambda X, q, gamma, degree=3, coef0=1: (gamma * (X @ q) + coef0) ** degree,
    "sigmoid": lambda X, q, gamma, coef0=1: np.tanh(gamma * (X @ q) + coef0),
    "rbf": lambda X, q, gamma: np.exp(-gamma * ((X - q) ** 2).sum(axis=1)),
    "laplacian": lambda X, q, gamma: np.exp(-gamma * abs(X - q).sum(axis=1)),
    "cosine": _cosine,
    "chi2": lambda X, q, gamma: np.exp(-gamma * _chi2(X, q)),
    "additive_chi2": lambda X, q: -_chi2(X, q),
    "intersection": lambda X, q: np.minimum(X, q).sum(axis=1),
}


def _all_pairs(measure: Measure, X: ArrayLike, Y: ArrayLike, params: dict[str, Any]) -> Floats:
    rows = floats(Y)
    return np.array([measure(rows, x, **params) for x in floats(X)])


def distances(X: ArrayLike, Y: ArrayLike, metric: str = "euclidean", **params: Any) -> Floats:
    """Return the matrix of distances from each row of X to each row of Y."""
    return _all_pairs(DISTANCES[metric], X, Y, params)


def kernels(X: ArrayLike, Y: ArrayLike, metric: str = "linear", **params: Any) -> Floats:
    """Return the matrix of kernel values between each row of X and each row of Y."""
    return _all_pairs(KERNELS[metric], X, Y, params)


def shrunk_covariance(X: ArrayLike) -> Floats:
    """Return the covariance with its correlations shrunk towards zero (Ledoit and Wolf, 2004).

    Working on standardised columns makes the result independent of their units. A constant column
    gets variance 1, so that the result has an inverse.
    """
    rows = floats(X)
    n, d = rows.shape
    varies = np.ptp(rows, axis=0) > 0
    scale = np.where(varies, rows.std(axis=0), 1)
    Z = varies * (rows - rows.mean(axis=0)) / scale
    correlation = Z.T @ Z / n
    noise = sum(((np.outer(z, z) - correlation) ** 2).sum() for z in Z) / n**2
    np.fill_diagonal(correlation, 1)
    gap = ((correlation - np.eye(d)) ** 2).sum()
    shrinkage = noise / gap if noise < gap else 1
    return floats(((1 - shrinkage) * correlation + shrinkage * np.eye(d)) * np.outer(scale, scale))
