"""Decides how two sets of rows are to meet: the method, the precision and the size of a block."""

from dataclasses import dataclass

import numpy as np

from fastclf._engines.arrays import Array, Floats, Indices, sample_rows
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.panels import sparse_lanes, without_unused_features
from fastclf._engines.pairwise.tilers import DenseTiler, GivenTiler, RulerTiler, SparseTiler, Tiler
from fastclf._engines.rows import Rows, check_indices, largest_magnitude
from fastclf._runtime.threads import Team

# Below either, subtracting costs no more than centring rows and mending cancelled pairs.
FEATURES_TO_EXPAND = 48
LANES_TO_EXPAND = 33
PANEL_BYTES = 12 << 20


@dataclass
class Tiling:
    """`rows` stream past `lanes`, which are packed a panel at a time."""

    kind: type[Tiler]
    measure: Measure
    rows: Rows
    lanes: Rows
    nanoseconds_per_pair: float
    origin: Floats | None = None  # subtracted from dense rows
    itemsize: int = 8  # of the sums
    expanded: bool = False  # sums come from the rows' totals, and may cancel
    tolerance: float = 2.0**-10  # a sum under this share of the totals is measured again
    lanes_per_panel: int = 256
    rows_per_block: int = 1
    offsets: tuple[Indices, Indices] | None = None  # given sums only: a row's and a lane's add up to their place

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows and lanes there are."""
        if self.offsets is None:
            return self.rows.n_rows, self.lanes.n_rows
        return len(self.offsets[0]), len(self.offsets[1])

    def new_tiler(self) -> Tiler:
        """Each thread needs its own."""
        return self.kind(self)


def plan_tiling(
    rows: Rows, lanes: Rows, measure: Measure, dtype: type[np.floating], team: Team, origin: Floats | None = None
) -> Tiling:
    """Sparse lanes need sparse rows. float32 is used only if `dtype` and the inputs allow it.

    Dense rows are taken from `origin`, for a dot product that should not see their offset.
    """
    rows, lanes = without_unused_features(rows, lanes)
    terms = rows.matrix.size / max(rows.n_rows, 1)
    if measure.pair == "power" or (rows.sparse and measure.pair == "largest"):
        tiling = Tiling(RulerTiler, measure, rows, lanes, 10 + terms)
    elif rows.sparse:
        tiling = Tiling(SparseTiler, measure, rows, lanes, 2 + terms / 20, rows_per_block=32)
        tiling.expanded, tiling.lanes_per_panel = measure.pair not in ("dot", "minimum"), sparse_lanes(lanes)
    else:
        tiling = Tiling(DenseTiler, measure, rows, lanes, 0.3 + terms / (10 if measure.pair == "chi2" else 80), origin)
        _plan_dense(tiling, dtype, team)
        tiling.nanoseconds_per_pair *= tiling.itemsize / 4
    tiling.lanes_per_panel = max(1, min(tiling.lanes_per_panel, lanes.n_rows))
    tiling.rows_per_block = max(1, min(tiling.rows_per_block, rows.n_rows))
    return tiling


def given_tiling(sums: Array, rows: Indices, lanes: Indices, measure: Measure, *, transposed: bool = False) -> Tiling:
    """Applies the measure's curve to sums[rows[i], lanes[j]] or, if `transposed`, to sums[lanes[j], rows[i]]."""
    down, across = (lanes, rows) if transposed else (rows, lanes)
    check_indices(down, sums.shape[0], "a row number")
    check_indices(across, sums.shape[1], "a column number")
    offsets = (across, down * sums.shape[1]) if transposed else (down * sums.shape[1], across)
    matrix, itemsize = Rows(sums), 4 if sums.dtype == np.float32 else 8
    return Tiling(GivenTiler, measure, matrix, matrix, 2, None, itemsize, rows_per_block=24, offsets=offsets)


def _plan_dense(tiling: Tiling, dtype: type[np.floating], team: Team) -> None:
    measure, lanes, sides, d = tiling.measure, tiling.lanes, {tiling.rows, tiling.lanes}, tiling.rows.n_features
    squares = measure.pair == "squared" and not measure.unit
    narrow = dtype is np.float32 and all(side.matrix.dtype != np.float64 for side in sides)
    narrow &= measure.scale == 0 or 1e-30 < abs(measure.scale) < 1e30
    if narrow and (not squares or all(_fits_float32(side, team) for side in sides)):
        # Cosine distances are not centred, so small ones are common; their error is absolute, about 1e-7.
        tiling.itemsize, tiling.tolerance = 4, 2.0**-14 if measure.unit else 2.0**-5
    elif measure.unit:
        tiling.tolerance = 2.0**-30
    if measure.pair == "squared":
        tiling.expanded = measure.unit or (d >= FEATURES_TO_EXPAND and lanes.n_rows >= LANES_TO_EXPAND)
        if tiling.expanded and not measure.unit:
            assert isinstance(lanes.matrix, np.ndarray)
            tiling.origin = sample_rows(lanes.matrix, 64).mean(axis=0, dtype=np.float64)
    # A block of sums stays in L2. Wide panels spill to L3, which costs less than loading the rows more often.
    row_bytes = d * tiling.itemsize
    tiling.lanes_per_panel = 64 * max(1, min(64 // tiling.itemsize, PANEL_BYTES // 64 // row_bytes))
    tiling.rows_per_block = 12 * max(1, min(8, PANEL_BYTES // 4 // 12 // row_bytes))


def _fits_float32(rows: Rows, team: Team) -> bool:
    """Whether squares of these values neither overflow nor vanish."""
    assert isinstance(rows.matrix, np.ndarray)
    return rows.matrix.dtype == np.uint8 or 1e-9 < largest_magnitude(rows.matrix, team) < 1e15
