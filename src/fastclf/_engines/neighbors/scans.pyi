from fastclf._engines.neighbors.index import Search
from fastclf._engines.neighbors.results import Results
from fastclf._engines.pairwise.screens import Screen
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Worker

class ExactScan(Worker):
    def __init__(self, search: Search, group_size: int) -> None: ...

class ScreenedScan(Worker):
    def __init__(self, search: Search, group_size: int, screen: Screen, tolerable_waste: float) -> None: ...

class GivenScan(Worker):
    def __init__(self, distances: Rows, results: Results) -> None: ...
