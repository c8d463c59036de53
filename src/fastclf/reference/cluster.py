"""k-means: choose centres c to minimise the inertia, sum_i w_i min_j |x_i - c_j|^2."""

import numpy as np

from fastclf.reference.metrics import Floats, Integers, distances


def assign(X: Floats, centers: Floats) -> tuple[Integers, Floats]:
    """Return each row's nearest centre, the lower one on a tie, and the squared distance to it."""
    squared = distances(centers, X, "sqeuclidean")
    return squared.argmin(axis=0), squared.min(axis=0)


def inertia(X: Floats, weights: Floats, centers: Floats) -> float:
    """Return the k-means objective."""
    return float(weights @ assign(X, centers)[1])


def kmeans_plusplus(X: Floats, weights: Floats, k: int, random: np.random.RandomState) -> Floats:
    """Choose k rows by greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Each round draws a few rows in proportion to their share of the inertia, and keeps the best.
    """
    chosen = [int(random.choice(len(X), p=weights / weights.sum()))]
    while len(chosen) < k:
        cumulative = np.cumsum(weights * assign(X, X[chosen])[1])
        trials = np.searchsorted(cumulative, random.uniform(size=2 + int(np.log(k))) * cumulative[-1])
        chosen.append(min(trials, key=lambda row: inertia(X, weights, X[[*chosen, row]])))
    return X[chosen]


def lloyd_step(X: Floats, weights: Floats, centers: Floats) -> tuple[Floats, Integers]:
    """Move each centre to the mean of its rows; return the new centres and the labels used."""
    labels, squared = assign(X, centers)
    members = labels.copy()
    empty = np.flatnonzero(np.bincount(labels, weights, len(centers)) == 0)
    # An empty cluster takes the row farthest from its centre.
    members[np.argsort(-squared, kind="stable")[: len(empty)]] = empty
    moved = centers.astype(np.float64)
    for j in np.flatnonzero(np.bincount(members, weights)):
        moved[j] = np.average(X[members == j], axis=0, weights=weights[members == j])
    return moved, labels


def lloyd(X: Floats, weights: Floats, centers: Floats, max_iter: int = 300, tol: float = 1e-4) -> tuple[Floats, int]:
    """Step until the labels repeat or the centres barely move; return the centres and the step count."""
    mean = np.average(X, axis=0, weights=weights)
    variance = np.average((X - mean) ** 2, axis=0, weights=weights).mean()
    previous = np.full(len(X), -1, dtype=np.intp)
    for step in range(1, max_iter + 1):
        moved, labels = lloyd_step(X, weights, centers)
        if np.array_equal(labels, previous) or ((moved - centers) ** 2).sum() <= tol * variance:
            return moved, step
        centers, previous = moved, labels
    return centers, max_iter


def mini_batch_step(batch: Floats, weights: Floats, centers: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """Keep each centre at the mean of all rows it was ever given (Sculley, 2010).

    ``seen`` is the weight each centre has been given so far. Returns the new centres and ``seen``.
    """
    labels, _ = assign(batch, centers)
    centers, seen = centers.astype(np.float64), seen.astype(np.float64)
    for row, weight, j in zip(batch, weights, labels, strict=True):
        if weight > 0:
            seen[j] += weight
            centers[j] += weight / seen[j] * (row - centers[j])
    return centers, seen
