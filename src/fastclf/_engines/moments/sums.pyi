from fastclf._engines.arrays import Floats, Indices
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

def group_sums(
    rows: Rows,
    groups: Indices,
    n_groups: int,
    weights: Floats,
    team: Team,
    picks: Indices | None = None,
    origin: Floats | None = None,
) -> tuple[Floats, Floats]: ...
def group_scatter(
    rows: Rows, groups: Indices, weights: Floats, centres: Floats, team: Team
) -> tuple[Floats, Floats]: ...
