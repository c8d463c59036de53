"""Weighted medians for groups of rows."""

import numpy as np

from fastclf._engines.arrays import Array, Floats, Indices, Matrix, dense, row_blocks


def group_medians(X: Matrix, groups: Indices, n_groups: int, weights: Floats) -> Floats:
    """Each feature's median, as if rows were repeated by their weights. A group without weight gets 0."""
    medians = np.zeros((n_groups, X.shape[1]))
    present = np.flatnonzero(weights)
    order = present[np.argsort(groups[present], kind="stable")]
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        rows, own_weights = X[members], weights[members]
        features = np.arange(X.shape[1])
        if not isinstance(rows, np.ndarray):
            # A feature that is absent from over half of the weight has the median 0.
            stored = np.bincount(rows.indices, np.repeat(own_weights, np.diff(rows.indptr)), X.shape[1])
            features = np.flatnonzero(stored >= 0.49 * own_weights.sum())
            rows = rows[:, features]
        for block in row_blocks(len(features), 256 * len(members)):
            medians[groups[members[0]], features[block]] = _row_medians(dense(rows[:, block]).T, own_weights)
    return medians


def _row_medians(values: Array, weights: Floats) -> Floats:
    # NumPy's sort is vectorised for contiguous floats, and then beats its own median.
    values = np.array(values, np.promote_types(values.dtype, np.float32), order="C")
    each = np.arange(len(values))
    if weights.min() == weights.max():
        values.sort(axis=1)
        lower, upper = values[:, (len(weights) - 1) // 2], values[:, len(weights) // 2]
    else:
        order = values.argsort(axis=1)
        below = weights[order].cumsum(axis=1)
        half = below[:, -1:] / 2
        lower = values[each, order[each, (below >= half).argmax(axis=1)]]
        upper = values[each, order[each, (below > half).argmax(axis=1)]]
    medians: Floats = (lower.astype(np.float64) + upper) / 2
    return medians
