from fastclf._engines.arrays import Floats, Indices
from fastclf._engines.pairwise.tiling import Tiling
from fastclf._runtime.threads import Team

def add_decisions(out: Floats, tiling: Tiling, classes: Indices, coefficients: Floats, team: Team) -> None: ...
