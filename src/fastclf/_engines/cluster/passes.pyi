from fastclf._engines.arrays import Floats, Indices
from fastclf._engines.pairwise.screens import Screen
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

def assign(
    screen: Screen,
    centres: Floats,
    picks: Indices | None,
    labels: Indices,
    bounds: Floats,
    moves: Floats | None,
    team: Team,
) -> int: ...
def squared_gaps(
    rows: Rows, centres: Floats, labels: Indices, team: Team, picks: Indices | None = None
) -> Floats: ...
