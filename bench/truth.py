"""Float64 distances and kernels that every contender is judged against. Nothing here uses fastclf."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy import sparse

# A block of this many rows stays in cache while every row of the other matrix passes over it.
BLOCK_ROWS = 256


def float64_matrix(A: Any, B: Any, metric: str, *, kernel: bool = False, **options: Any) -> np.ndarray:
    """Dense distances come from direct subtraction, which does not cancel as dot products do."""
    # Imported late: contenders' processes load this module and never call it.
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise

    A, B = A.astype(np.float64), B.astype(np.float64)
    if kernel:
        return pairwise.pairwise_kernels(A, B, metric=metric, **options)
    if sparse.issparse(A):
        return pairwise.pairwise_distances(A, B, metric=metric, **options)

    def columns(start: int) -> np.ndarray:
        block = B[start : start + BLOCK_ROWS]
        if metric == "chi2":
            return -pairwise.additive_chi2_kernel(A, block)
        return cdist(A, block, "cityblock" if metric == "manhattan" else metric, **options)

    with ThreadPoolExecutor() as pool:
        return np.hstack(list(pool.map(columns, range(0, len(B), BLOCK_ROWS))))
