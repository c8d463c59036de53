from fastclf._engines.arrays import Array
from fastclf._engines.pairwise.tiling import Tiling
from fastclf._runtime.threads import Worker

class BlockWorker(Worker):
    def __init__(self, tiling: Tiling, out: Array, rows_per_task: int, transposed: bool, mirrored: bool) -> None: ...
