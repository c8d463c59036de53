from fastclf._engines.arrays import Indices
from fastclf._engines.pairwise.tiling import Tiling
from fastclf._engines.svm.kernel_rows import KernelRows
from fastclf._engines.svm.training import Layout, Problem, Solution
from fastclf._runtime.threads import Team, Worker

class PairSolver:
    def __init__(self, problem: Problem, solution: Solution, layout: Layout, kernel: KernelRows) -> None: ...

class SolverWorker(Worker):
    def __init__(self, tiling: Tiling) -> None: ...

def pack_panels(
    tiling: Tiling, class_starts: list[int], workers: list[SolverWorker], team: Team
) -> tuple[list[object], Indices]: ...
def solve_separately(
    solvers: list[PairSolver], workers: list[SolverWorker], longest_first: Indices, team: Team
) -> None: ...
def solve_together(solver: PairSolver, workers: list[SolverWorker], team: Team) -> None: ...
