"""Lloyd's algorithm for k-means: minimise the weighted sum of squared distances from rows to their nearest centres.

Every round gives the labels of a full float64 pass. The time is saved by skipping rows that cannot have changed
cluster, and by updating the clusters' sums only for the rows that did.
"""

from dataclasses import dataclass

import numpy as np

from fastclf._engines.arrays import Array, Floats, Indices, sample_rows
from fastclf._engines.cluster.passes import squared_gaps
from fastclf._engines.cluster.points import Points
from fastclf._engines.moments.sums import group_sums

# A running sum that has fallen this far below its peak has lost too many digits, and is added up again.
COLLAPSE = 2.0**-16


@dataclass(frozen=True)
class Clustering:
    centres: Array
    labels: Indices
    inertia: float
    n_rounds: int


class ClusterSums:
    """Each cluster's weight and weighted sum of rows, kept up to date as rows move."""

    def __init__(self, points: Points, weights: Floats, n_centres: int) -> None:
        self.points, self.weights, self.n_centres = points, weights, n_centres
        self.members: Indices | None = None
        self.origin = np.zeros(points.rows.n_features)
        if isinstance(points.X, np.ndarray):
            # A feature far from zero, such as a timestamp, would otherwise spend the sums' digits on its offset.
            sample = sample_rows(points.X, 64).astype(np.float64)
            self.origin = np.where(np.abs(sample[0]) > 1024 * np.ptp(sample, axis=0), sample[0], 0)

    def update(self, labels: Indices) -> None:
        moved = None if self.members is None else np.flatnonzero(labels != self.members)
        if self.members is None or moved is None or 2 * len(moved) > len(labels):
            self._add_up(labels)
            return
        # Each row leaves one cluster and joins another; side by side, so that it is read from memory once.
        clusters = np.column_stack([self.members[moved], labels[moved]]).ravel()
        weight, sums = self._sums(clusters, np.outer(self.weights[moved], [-1, 1]).ravel(), moved.repeat(2))
        self.weight += weight
        self.sums += sums
        self.members[moved] = labels[moved]
        sizes = self._sizes()
        if (sizes < COLLAPSE * self.peaks).any():
            self._add_up(labels)
        else:
            self.peaks = np.maximum(self.peaks, sizes)

    def _add_up(self, labels: Indices) -> None:
        self.weight, self.sums = self._sums(labels, self.weights, None)
        self.members, self.peaks = labels.copy(), self._sizes()

    def _sums(self, clusters: Indices, weights: Floats, picks: Indices | None) -> tuple[Floats, Floats]:
        return group_sums(
            self.points.rows, clusters, self.n_centres, weights, self.points.team, picks, self.origin
        )

    def _sizes(self) -> Floats:
        return np.array([self.weight, np.maximum(self.sums.max(axis=1), -self.sums.min(axis=1))])

    def means(self, centres: Floats, labels: Indices) -> Floats:
        """The next centres. An empty cluster takes the row that is farthest from its present centre."""
        self.update(labels)
        empty = np.flatnonzero(self.weight == 0)
        if len(empty):
            gaps = squared_gaps(self.points.rows, centres, labels, self.points.team) * (self.weights > 0)
            far = np.flatnonzero(
                gaps >= max(np.partition(gaps, -len(empty))[-len(empty)], np.finfo(float).tiny)
            )
            far = far[np.argsort(-gaps[far], kind="stable")[: len(empty)]]
            labels = labels.copy()
            labels[far] = empty[: len(far)]
            self.update(labels)
        filled = self.weight > 0
        means: Floats = self.sums / np.where(filled, self.weight, 1)[:, None]
        means += self.origin
        means[~filled] = means[self.weight.argmax()]
        return means


def lloyd(
    points: Points,
    weights: Floats,
    centres: Floats,
    max_rounds: int,
    tolerance: float,
    dtype: type[np.floating],
) -> Clustering:
    """Stop when no label changes, or the centres' squared moves add up to `tolerance` or less.

    The centres are returned as `dtype`, and the labels are those of the rounded centres.
    """
    labels, bounds = np.empty(len(weights), np.int64), np.empty((2, len(weights)))
    sums = ClusterSums(points, weights, len(centres))
    points.relabel(centres, labels, bounds, None)
    n_rounds, last, previous = 0, False, np.full_like(labels, -1)
    while not last:
        means = sums.means(centres, labels)
        moves = _distances(means, centres)
        n_rounds += 1
        last = (
            n_rounds == max_rounds or np.square(moves).sum() <= tolerance or np.array_equal(labels, previous)
        )
        previous[:] = labels
        if last:
            means = means.astype(dtype).astype(np.float64)
            moves = _distances(means, centres)
        centres = means
        points.relabel(centres, labels, bounds, moves)
        points.team.advance(1)
    return Clustering(centres.astype(dtype), labels, points.inertia(centres, labels, weights), n_rounds)


def _distances(after: Floats, before: Floats) -> Floats:
    gaps = after - before
    distances: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return distances
