"""Lloyd's algorithm for k-means: minimise the weighted sum of squared distances from rows to their nearest centres.

Every round gives the labels of a full float64 pass. The time is saved by skipping rows that cannot have changed
cluster, and by updating the clusters' sums only for the rows that did.
"""

from dataclasses import dataclass

import numpy as np

from fastclf._engines.arrays import Array, Floats, Indices, far_offsets, sample_rows
from fastclf._engines.cluster.passes import squared_gaps
from fastclf._engines.cluster.points import Points
from fastclf._engines.cluster.rounds import take_means, transfers
from fastclf._engines.moments.sums import add_rows


@dataclass(frozen=True)
class Clustering:
    centres: Array
    labels: Indices
    inertia: float
    n_rounds: int


class ClusterSums:
    """Each cluster's weight and weighted sum of rows, kept up to date as rows move."""

    def __init__(self, points: Points, weights: Floats, labels: Indices, n_centres: int) -> None:
        self.points, self.weights, self.members = points, weights, labels.copy()
        self.origin = np.zeros(points.rows.n_features)
        if isinstance(points.X, np.ndarray):
            # A feature far from zero, such as a timestamp, would otherwise spend the sums' digits on its offset.
            self.origin = far_offsets(sample_rows(points.X, 16), 1024)
        self._add_up(n_centres)

    def _add_up(self, k: int) -> None:
        self.sums, self.peaks = np.zeros((k, len(self.origin))), np.zeros((2, k))
        self.totals = self._add(None, self.members, self.weights)

    def _add(self, picks: Indices | None, clusters: Indices, weights: Floats) -> Floats:
        return add_rows(self.sums, self.points.rows, clusters, weights, self.points.team, picks, self.origin)

    def follow(self, labels: Indices) -> None:
        """Move the rows whose label has changed."""
        picks, clusters, weights = transfers(self.members, labels, self.weights)
        if len(picks) > len(labels):
            self._add_up(len(self.sums))
        elif len(picks):
            self.totals += self._add(picks, clusters, weights)

    def next_centres(self, centres: Floats, out: Floats) -> Floats:
        """Write the clusters' means to `out`, and return how far they are from `centres`."""
        moves = self._means(centres, out)
        if self.totals.all():
            return moves
        self._fill_empty_clusters(centres)
        self._means(centres, out)
        out[self.totals == 0] = out[self.totals.argmax()]
        return _distances(out, centres)

    def _means(self, centres: Floats, out: Floats) -> Floats:
        while (moves := take_means(self.totals, self.sums, self.origin, centres, out, self.peaks)) is None:
            self._add_up(len(centres))
        return moves

    def _fill_empty_clusters(self, centres: Floats) -> None:
        """Each takes one of the rows that are farthest from their centres, unless those are at them."""
        empty, labels = np.flatnonzero(self.totals == 0), self.members.copy()
        gaps = squared_gaps(self.points.rows, centres, labels, self.points.team, settles_ties=True)
        gaps[self.weights == 0] = 0
        far = np.flatnonzero((gaps > 0) & (gaps >= np.partition(gaps, -len(empty))[-len(empty)]))
        far = far[np.argsort(-gaps[far], kind="stable")[: len(empty)]]
        labels[far] = empty[: len(far)]
        self.follow(labels)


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
    labels, bounds = np.zeros(len(weights), np.int64), np.empty((2, len(weights)))
    points.relabel(centres, labels, bounds, None)
    sums = ClusterSums(points, weights, labels, len(centres))
    centres, means = centres.copy(), np.empty_like(centres)
    n_rounds, last, changed = 0, False, True
    while not last:
        moves = sums.next_centres(centres, means)
        n_rounds += 1
        last = n_rounds == max_rounds or not changed or np.square(moves).sum() <= tolerance
        if last:
            means[:] = means.astype(dtype)
            moves = _distances(means, centres)
        centres, means = means, centres
        changed = points.relabel(centres, labels, bounds, moves)
        if not last:
            sums.follow(labels)
        points.team.advance(1)
    return Clustering(centres.astype(dtype), labels, points.inertia(centres, labels, weights), n_rounds)


def _distances(after: Floats, before: Floats) -> Floats:
    gaps = after - before
    distances: Floats = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return distances
