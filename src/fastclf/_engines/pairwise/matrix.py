"""A whole matrix of distances or kernel values."""

from dataclasses import replace
from math import ceil

import numpy as np

from fastclf._engines.arrays import Array, Matrix, allocate
from fastclf._engines.pairwise.blocks import BlockWorker
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.tiling import plan_tiling
from fastclf._engines.pairwise.whitening import Whitening
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

# Below this, computing a value again is faster than writing it down a column.
FEATURES_TO_MIRROR = 96


def pairwise_matrix(X: Matrix, Y: Matrix, measure: Measure, dtype: type[np.floating], team: Team) -> Array:
    """The measure between every row of X and every row of Y."""
    out = allocate(X.shape[0], Y.shape[0], dtype)
    if measure.form is not None:
        whitening, measure = Whitening(measure.form, Y), replace(measure, form=None)
        whitened = whitening.apply(Y, np.float64)  # float32 would blur rows that are close but far from the origin
        X, Y = whitened if X is Y else whitening.apply(X, np.float64), whitened
    rows = Rows(X)
    lanes = rows if X is Y else Rows(Y)
    # Packing costs more than streaming, and only sparse rows can stream past the other kind.
    transposed = lanes.sparse if rows.sparse != lanes.sparse else rows.n_rows < min(lanes.n_rows, 256)
    if transposed:
        rows, lanes = lanes, rows
    mirrored = X is Y and rows.n_features >= FEATURES_TO_MIRROR
    tiling = plan_tiling(rows, lanes, measure, dtype, team)

    # A task has enough rows to repay packing its panel, and every thread gets as many tasks.
    most_rows = 16 * tiling.rows_per_block * (32 if rows.sparse else 3)
    rows_per_task = ceil(rows.n_rows / (team.n_threads * ceil(rows.n_rows / most_rows / team.n_threads)))
    team.run(
        lambda: BlockWorker(tiling, out, rows_per_task, transposed, mirrored),
        ceil(rows.n_rows / rows_per_task) * ceil(lanes.n_rows / tiling.lanes_per_panel),
        rows.n_rows * max(lanes.n_rows, 32) * tiling.nanoseconds_per_pair,
    )
    return out
