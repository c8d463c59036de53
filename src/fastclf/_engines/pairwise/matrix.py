"""Plans a whole matrix of distances or kernel values: its precision, its method and its blocks."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from fastclf._engines.arrays import Array, Floats, Matrix, allocate, sample_rows
from fastclf._engines.pairwise.blocks import BlockWorker, DenseBlockWorker, SparseBlockWorker
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.panels import sparse_lanes, without_unused_features
from fastclf._engines.pairwise.whitening import Whitening
from fastclf._engines.rows import Rows, largest_magnitude
from fastclf._runtime.threads import Team

# Below either, subtracting costs no more than centring rows and mending cancelled pairs.
FEATURES_TO_EXPAND = 48
LANES_TO_EXPAND = 33
# Below this, computing a value again is faster than writing it down a column.
FEATURES_TO_MIRROR = 96
PANEL_BYTES = 12 << 20


@dataclass
class Plan:
    """`rows` stream past `lanes`; `out` has a row for each of the first, or, if `transposed`, of the second."""

    measure: Measure
    rows: Rows
    lanes: Rows
    out: Array
    transposed: bool
    mirrored: bool  # compute one triangle and copy it to the other
    origin: Floats  # subtracted from dense rows
    itemsize: int = 8  # of the sums
    expanded: bool = False  # sums come from the rows' totals, and may cancel
    tolerance: float = 2.0**-10  # a sum under this share of the totals is measured again
    lanes_per_task: int = 256
    rows_per_task: int = 16
    rows_per_block: int = 1


def pairwise_matrix(X: Matrix, Y: Matrix, measure: Measure, dtype: type[np.floating], team: Team) -> Array:
    """The measure between every row of X and every row of Y."""
    out = allocate(X.shape[0], Y.shape[0], dtype)
    if measure.form is not None:
        whitening = Whitening(measure.form, Y)
        whitened = whitening.apply(Y, np.float64)  # float32 would blur rows that are close but far from the origin
        X, Y, measure = (
            whitened if X is Y else whitening.apply(X, np.float64),
            whitened,
            replace(measure, form=None),
        )
    rows = Rows(X)
    lanes = rows if X is Y else Rows(Y)
    # Packing costs more than streaming, and only sparse rows can stream past the other kind.
    transposed = lanes.sparse if rows.sparse != lanes.sparse else rows.n_rows < min(lanes.n_rows, 256)
    if transposed:
        rows, lanes = lanes, rows
    mirrored = X is Y and rows.n_features >= FEATURES_TO_MIRROR
    rows, lanes = without_unused_features(rows, lanes)
    plan = Plan(measure, rows, lanes, out, transposed, mirrored, origin=np.zeros(rows.n_features))

    terms_per_pair = rows.matrix.size / rows.n_rows
    worker: type[BlockWorker]
    if measure.pair == "power" or (rows.sparse and measure.pair == "largest"):
        worker, nanoseconds_per_pair = BlockWorker, 10 + terms_per_pair
    elif rows.sparse:
        worker, nanoseconds_per_pair = SparseBlockWorker, 2 + terms_per_pair / 20
        _plan_sparse(plan, team)
    else:
        worker, nanoseconds_per_pair = DenseBlockWorker, 0.5 + terms_per_pair / 80
        _plan_dense(plan, team)
    plan.lanes_per_task = min(plan.lanes_per_task, lanes.n_rows)
    plan.rows_per_block = min(plan.rows_per_block, rows.n_rows)
    n_tasks = ceil(rows.n_rows / plan.rows_per_task) * ceil(lanes.n_rows / plan.lanes_per_task)
    team.run(lambda: worker(plan), n_tasks, rows.n_rows * max(lanes.n_rows, 32) * nanoseconds_per_pair)
    return out


def _even_share(n_rows: int, most: int, team: Team) -> int:
    """Rows for one task: at most `most`, and such that every thread gets the same number of tasks."""
    return ceil(n_rows / (team.n_threads * ceil(n_rows / most / team.n_threads)))


def _plan_sparse(plan: Plan, team: Team) -> None:
    plan.expanded = plan.measure.pair not in ("dot", "minimum")
    plan.lanes_per_task = sparse_lanes(plan.lanes)
    plan.rows_per_task = _even_share(plan.rows.n_rows, 1 << 14, team)
    plan.rows_per_block = 32


def _plan_dense(plan: Plan, team: Team) -> None:
    measure, lanes, d = plan.measure, plan.lanes, plan.rows.n_features
    squares = measure.pair == "squared" and not measure.unit
    narrow = plan.out.dtype == np.float32 and np.float64 not in (plan.rows.matrix.dtype, lanes.matrix.dtype)
    if narrow and (not squares or all(_fits_float32(side, team) for side in {plan.rows, lanes})):
        # Cosine distances are not centred, so small ones are common; their error is absolute, about 1e-7.
        plan.itemsize, plan.tolerance = 4, 2.0**-14 if measure.unit else 2.0**-5
    elif measure.unit:
        plan.tolerance = 2.0**-30
    if measure.pair == "squared":
        plan.expanded = measure.unit or (d >= FEATURES_TO_EXPAND and lanes.n_rows >= LANES_TO_EXPAND)
        if plan.expanded and not measure.unit:
            assert isinstance(lanes.matrix, np.ndarray)
            plan.origin = sample_rows(lanes.matrix, 64).mean(axis=0, dtype=np.float64)
    # A block of sums stays in L2. Wide panels spill to L3, which costs less than loading the rows more often.
    row_bytes = d * plan.itemsize
    plan.lanes_per_task = 64 * max(1, min(64 // plan.itemsize, PANEL_BYTES // 64 // row_bytes))
    plan.rows_per_block = 12 * max(1, min(8, PANEL_BYTES // 4 // 12 // row_bytes))
    plan.rows_per_task = _even_share(plan.rows.n_rows, 4096, team)


def _fits_float32(rows: Rows, team: Team) -> bool:
    """Whether squares of these values neither overflow nor vanish."""
    assert isinstance(rows.matrix, np.ndarray)
    return rows.matrix.dtype == np.uint8 or 1e-9 < largest_magnitude(rows.matrix, team) < 1e15
