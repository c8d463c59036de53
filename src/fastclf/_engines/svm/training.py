"""Trains one SVM for each pair of classes, for one or several sets of upper bounds.

Those *variants* are solved in turn on the same cache, each from the solution before. A row whose bound is 0 is left out
of the fit but still gets its decision value, so folds and a path of C need nothing more.
"""

from dataclasses import dataclass

import numpy as np

from fastclf._engines.arrays import Floats, Indices, allocate
from fastclf._engines.pairwise.tilers import DenseTiler
from fastclf._engines.pairwise.tiling import Tiling
from fastclf._engines.svm.kernel_rows import CachedRows, StreamedRows
from fastclf._engines.svm.pairs import PairSolver, SolverWorker, pack_panels, solve_separately, solve_together
from fastclf._runtime.threads import Team

# The kernel among this many rows takes 4 MB, and a step over them under a microsecond.
LARGEST_WORKING_SET = 1024
# A kernel value that costs less than this is computed as fast as it is read, unless the whole kernel stays in L3.
CHEAP_NANOSECONDS = 0.8
VALUES_IN_L3 = 4096**2
# SMO can need billions of steps on unscaled data. Problems that converge at all stay far below both.
LEAST_STEP_LIMIT, STEP_LIMIT_PER_ROW = 10_000_000, 5000


@dataclass(frozen=True)
class Problem:
    """Rows are sorted by class, and are both the rows and the lanes of the tiling."""

    tiling: Tiling
    class_starts: Indices
    uppers: Floats  # [variant, row]
    tolerance: float
    most_steps: int | None
    cache_bytes: float
    start: Floats | None = None  # coefficients to begin from


@dataclass(frozen=True)
class Solution:
    """Tables are [variant, other class, row], where the other class skips the row's own, as in LIBSVM.

    Pairs are in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision favours the first of the two.
    """

    coefficients: Floats
    margins: Floats | None  # each row's decision values in the pairs that it belongs to
    summaries: Floats  # [variant, pair, (intercept, objective, violation, steps)]


@dataclass(frozen=True)
class Layout:
    pairs: Indices
    panels: list[object]
    class_panels: Indices
    longest: int  # rows in a pair
    capacity: int  # of a working set
    most_steps: int


def class_pairs(n_classes: int) -> Indices:
    return np.column_stack(np.triu_indices(n_classes, 1))


def train(problem: Problem, team: Team, *, with_margins: bool = False) -> Solution:
    (n_variants, n_rows), n_classes = problem.uppers.shape, len(problem.class_starts) - 1
    pairs, cost = class_pairs(n_classes), problem.tiling.nanoseconds_per_pair
    sizes = np.diff(problem.class_starts)[pairs].sum(axis=1)
    longest, work = max(2, int(sizes.max())), float(np.square(sizes).sum())

    def new_table() -> Floats:
        return allocate(n_variants * (n_classes - 1), n_rows, np.float64).reshape(n_variants, -1, n_rows)

    solution = Solution(new_table(), new_table() if with_margins else None, np.empty((n_variants, len(pairs), 4)))
    workers = [SolverWorker(problem.tiling) for _ in range(team.threads_for(n_variants * work * (cost + 4) / 4))]
    panels, class_panels = pack_panels(problem.tiling, problem.class_starts.tolist(), workers, team)
    most_steps = problem.most_steps or LEAST_STEP_LIMIT + STEP_LIMIT_PER_ROW * longest
    streamed, capacity, least_bytes = _choose_storage(problem, longest)
    layout = Layout(pairs, panels, class_panels, longest, capacity, most_steps)

    def new_solver(n_sharing: int) -> PairSolver:
        n_cached = int(min(longest, max(capacity, problem.cache_bytes / n_sharing / 4 / longest)))
        kernel = StreamedRows(problem, layout) if streamed else CachedRows(problem, layout, n_cached)
        return PairSolver(problem, solution, layout, kernel)

    # One pair may be more than a thread's share of the work, or too small to share out.
    spreads_evenly = work >= 1.5 * len(workers) * longest**2 or longest * (cost + 1) < 2000
    n_solvers = min(len(workers), len(pairs))
    with team.progress("Training", len(pairs), "pair"):
        if len(workers) == 1 or (spreads_evenly and n_solvers * least_bytes <= problem.cache_bytes):
            solvers = [new_solver(n_solvers) for _ in range(n_solvers)]
            solve_separately(solvers, workers, np.argsort(-sizes, kind="stable"), team)
        else:
            solve_together(new_solver(1), workers, team)
    return solution


def _choose_storage(problem: Problem, longest: int) -> tuple[bool, int, float]:
    """Whether to stream, the working set's size, and the memory in which a thread can work well alone.

    The solver's steps depend on the first two, so those must not depend on the threads.
    """
    tiling, n_floats = problem.tiling, min(problem.cache_bytes / 4, 1e18)
    largest = min(LARGEST_WORKING_SET, longest)
    # With a cache too small for a whole working set, most rows would be computed again anyway.
    limit = CHEAP_NANOSECONDS * (1 if n_floats >= largest * longest else 4)
    if tiling.kind is DenseTiler and tiling.nanoseconds_per_pair < limit and longest**2 > min(n_floats, VALUES_IN_L3):
        capacity = max(2, min(largest, int(n_floats**0.5)))
        return True, capacity, 4 * capacity**2
    capacity = max(2, min(largest, int(n_floats / longest)))
    return False, capacity, 4 * longest * min(longest, 2 * capacity)
