from fastclf._engines.arrays import Floats, Indices
from fastclf._engines.pairwise.screens import Screen
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

def is_few(rows: Rows, n_centres: int) -> bool: ...
def assign(
    rows: Rows,
    centres: Floats,
    screen: Screen | None,
    picks: Indices | None,
    labels: Indices,
    bounds: Floats,
    moves: Floats | None,
    team: Team,
) -> tuple[int, int]: ...
def squared_gaps(
    rows: Rows, centres: Floats, labels: Indices, team: Team, picks: Indices | None = None, settles_ties: bool = False
) -> Floats: ...
