"""The rows being clustered, with whichever screen suits them."""

import numpy as np

from fastclf._engines.arrays import Floats, Indices, Matrix, dense
from fastclf._engines.cluster.passes import assign, squared_gaps
from fastclf._engines.pairwise.measure import SQUARED_EUCLIDEAN
from fastclf._engines.pairwise.screens import DenseScreen, Screen, SparseScreen
from fastclf._engines.pairwise.sketches import MOST_CODED_FEATURES, DotSketch, FloatSketch, Sketch
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

FEATURES_TO_CODE = 32
# Rounding a row to bytes costs about as much as meeting this many more centres in float32.
CENTRES_TO_CODE_ONCE = 48


class Points:
    def __init__(self, X: Matrix, n_centres: int, team: Team, *, revisited: bool) -> None:
        """`revisited` says that rows will be met many times, which repays storing their stand-ins."""
        self.X, self.rows, self.team, self._revisited = X, Rows(X), team, revisited
        self._coded = not self.rows.sparse and FEATURES_TO_CODE <= X.shape[1] <= MOST_CODED_FEATURES
        self._coded &= revisited or n_centres >= CENTRES_TO_CODE_ONCE
        self._sketch: Sketch | None = None
        self._screen: tuple[int, Screen] | None = None

    def take(self, picks: Indices) -> Floats:
        return dense(self.X[picks]).astype(np.float64)

    def screen(self, centres: Floats) -> Screen:
        """A screen with room for these centres."""
        if self._screen is None or self._screen[0] != len(centres):
            self._screen = len(centres), self._new_screen(centres)
        return self._screen[1]

    def _new_screen(self, centres: Floats) -> Screen:
        if self.rows.sparse:
            return SparseScreen(self.rows, SQUARED_EUCLIDEAN, Rows(centres), len(centres))
        if self._sketch is None:
            self._sketch = (DotSketch if self._coded else FloatSketch)(self.rows, SQUARED_EUCLIDEAN)
            if self._revisited and (self._coded or self.rows.n_features < FEATURES_TO_CODE):
                self._sketch.store(self.team)
        return DenseScreen(self._sketch, len(centres))

    def note_measurements(self, per_row: float, n_centres: int) -> None:
        """Give up byte codes if they leave more to measure than float32 tiles would cost."""
        if self._coded and per_row > 1 + n_centres / 16:
            self._coded, self._sketch, self._screen = False, None, None

    def relabel(
        self,
        centres: Floats,
        labels: Indices,
        bounds: Floats,
        moves: Floats | None,
        picks: Indices | None = None,
    ) -> None:
        """See passes.assign."""
        n_measured = assign(self.screen(centres), centres, picks, labels, bounds, moves, self.team)
        self.note_measurements(n_measured / len(labels), len(centres))

    def nearest(self, centres: Floats, picks: Indices | None = None) -> Indices:
        labels = np.empty(self.rows.n_rows if picks is None else len(picks), np.int64)
        self.relabel(centres, labels, np.empty((2, len(labels))), None, picks)
        return labels

    def inertia(
        self, centres: Floats, labels: Indices, weights: Floats, picks: Indices | None = None
    ) -> float:
        """The weighted sum of squared distances from rows to their centres."""
        gaps = squared_gaps(self.rows, centres, labels, self.team, picks)
        return float(np.multiply(gaps, weights, out=gaps).sum())
