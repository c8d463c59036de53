"""Coordinates in which a Mahalanobis distance is Euclidean."""

import numpy as np

from fastclf._engines.arrays import Array, Floats, Matrix, dense, row_blocks


class Whitening:
    """Maps x to (x - origin) W, where W W' is the positive semi-definite `form` and the origin is amid `rows`."""

    def __init__(self, form: Floats, rows: Matrix) -> None:
        # Scaling to a unit diagonal keeps the small eigenvalues of features in very different units.
        scale = np.sqrt(np.abs(np.diag(form)))
        scale[scale == 0] = 1
        values, vectors = np.linalg.eigh((form + form.T) / 2 / np.outer(scale, scale))
        if values[0] < -1e-8 * max(values[-1], 1):
            raise ValueError("The inverse covariance VI of the Mahalanobis metric is not positive semi-definite.")
        self.factor = scale[:, None] * vectors * np.sqrt(np.maximum(values, 0))
        self.origin = np.median(dense(rows[:: max(1, rows.shape[0] // 64)]), axis=0).astype(np.float64)

    def apply(self, X: Matrix, dtype: type[np.floating]) -> Array:
        """Computes in float64, a block at a time, whatever `dtype` the result has."""
        out = np.empty(X.shape, dtype)
        with np.errstate(over="ignore"):
            for block in row_blocks(X.shape[0], 16 * X.shape[1]):
                out[block] = (dense(X[block]) - self.origin) @ self.factor
        return out
