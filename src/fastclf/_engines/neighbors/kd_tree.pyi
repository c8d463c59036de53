from fastclf._engines.neighbors.index import Search
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team, Worker

class KDTree:
    def __init__(self, images: Rows, originals: Rows, measure: Measure, team: Team) -> None: ...
    @property
    def usable(self) -> bool: ...

class TreeSearch(Worker):
    def __init__(self, search: Search, tree: KDTree, tolerable_visits: float) -> None: ...
    @staticmethod
    def count_tasks(n_queries: int) -> int: ...
