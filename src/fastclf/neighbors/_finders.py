"""Three sources of neighbours behind one interface: the native index, a foreign metric, and given distances."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fastclf._engines.arrays import Matrix
from fastclf._engines.neighbors.index import Index, search_given
from fastclf._engines.neighbors.results import Results
from fastclf._runtime.threads import Team
from fastclf.metrics._definitions import Foreign


@dataclass(frozen=True, eq=False)
class ForeignFinder:
    X: Matrix
    metric: Foreign

    @property
    def bytes_per_query(self) -> int:
        return int(32 * self.X.shape[0])

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int) -> None:
        distances = self.metric(queries, self.X)
        if np.isnan(distances).any():
            raise ValueError(f"The metric {self.metric.metric!r} gave NaN, so the neighbours cannot be ordered.")
        search_given(distances, results, team)


@dataclass(frozen=True, eq=False)
class PrecomputedFinder:
    """X holds the distances between the training rows, and queries are rows of distances to them."""

    X: Matrix
    bytes_per_query = 0

    def search(self, queries: Matrix, results: Results, team: Team, n_to_come: int) -> None:
        search_given(queries, results, team)


Finder: TypeAlias = Index | ForeignFinder | PrecomputedFinder
