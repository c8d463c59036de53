"""Three sources of neighbours behind one interface: the native index, a foreign metric, and given distances."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fastclf._engines.arrays import Matrix
from fastclf._engines.neighbors.index import Index, search_given
from fastclf._engines.neighbors.results import Results
from fastclf._runtime.threads import Team
from fastclf.metrics._foreign import Foreign


@dataclass(frozen=True, eq=False)
class ForeignFinder:
    X: Matrix
    metric: Foreign

    def bytes_per_query(self, is_dense: bool) -> int:
        return int(32 * self.X.shape[0])

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int) -> None:
        pair = map(_no_bytes, (queries, self.X)) if callable(self.metric.metric) else (queries, self.X)
        distances = self.metric(*pair)
        # An undefined distance, as to a zero row under some metrics, ranks last.
        search_given(np.nan_to_num(distances, copy=False, nan=np.inf, posinf=np.inf), results, team)


def _no_bytes(X: Matrix) -> Matrix:
    """A user's x - y would wrap around in uint8."""
    return X.astype(np.float32) if X.dtype == np.uint8 else X


@dataclass(frozen=True, eq=False)
class PrecomputedFinder:
    """X holds the distances between the training rows, and queries are rows of distances to them."""

    X: Matrix

    def bytes_per_query(self, is_dense: bool) -> int:
        return 0

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int) -> None:
        search_given(queries, results, team)


Finder: TypeAlias = Index | ForeignFinder | PrecomputedFinder
