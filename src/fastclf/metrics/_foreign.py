"""Metrics that the engines lack: the user's function of two rows, SciPy's, and two written in NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from fastclf._engines.arrays import Floats, Matrix, allocate, dense, row_blocks

Metric: TypeAlias = str | Callable[..., float]


def _haversine(X: Floats, Y: Floats) -> Floats:
    if X.shape[1] != 2:
        raise ValueError(f"The haversine metric needs 2 columns, latitude and longitude in radians; got {X.shape[1]}.")
    north, east = (np.sin((X[:, None, axis] - Y[:, axis]) / 2) ** 2 for axis in (0, 1))
    angles: Floats = 2 * np.arcsin(np.sqrt(np.minimum(north + np.cos(X[:, :1]) * np.cos(Y[:, 0]) * east, 1)))
    return angles


def _nan_euclidean(X: Floats, Y: Floats) -> Floats:
    """Over the features that both rows have, scaled up to all features; NaN if they share none."""
    distances = np.empty((len(X), len(Y)))
    for row, x in zip(distances, X, strict=True):
        squares = np.square(Y - x)
        with np.errstate(invalid="ignore"):
            row[:] = np.sqrt(np.nansum(squares, axis=1) * len(x) / (squares >= 0).sum(axis=1))
    return distances


IN_NUMPY = {"haversine": _haversine, "nan_euclidean": _nan_euclidean}
ON_BOOLEANS = ("dice", "jaccard", "matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
ON_FLOATS = ("braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "seuclidean")
FOREIGN_DISTANCES = (*IN_NUMPY, *ON_BOOLEANS, *ON_FLOATS)


@dataclass(frozen=True, eq=False)
class Foreign:
    metric: Metric
    params: Mapping[str, Any]

    def __call__(self, X: Matrix, Y: Matrix) -> Floats:
        out = allocate(X.shape[0], Y.shape[0], np.float64)
        if callable(self.metric):
            targets = _rows(Y)
            for i, x in enumerate(_rows(X)):
                start = i if X is Y else 0  # a metric is symmetric
                out[i, :start] = out[:start, i] if start else ()
                out[i, start:] = np.ravel([self.metric(x, y, **self.params) for y in targets[start:]])
            return out
        dtype = bool if self.metric in ON_BOOLEANS else np.float64
        for rows in row_blocks(X.shape[0], 8 * (X.shape[1] + Y.shape[0])):
            left = dense(X[rows]).astype(dtype, copy=False)
            for columns in row_blocks(Y.shape[0], 16 * X.shape[1]):
                right = dense(Y[columns]).astype(dtype, copy=False)
                if self.metric in IN_NUMPY:
                    out[rows, columns] = IN_NUMPY[self.metric](left, right, **self.params)
                else:
                    out[rows, columns] = cdist(left, right, self.metric, **self.params)  # type: ignore[call-overload]
        return out


def _rows(X: Matrix) -> list[Any]:
    return list(X) if isinstance(X, np.ndarray) else [X[[row]] for row in range(X.shape[0])]
