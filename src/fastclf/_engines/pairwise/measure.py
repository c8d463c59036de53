"""What a distance or a kernel is made of."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fastclf._engines.arrays import Floats

Pair = Literal["dot", "squared", "absolute", "largest", "chi2", "minimum", "power"]
Curve = Literal["line", "cap", "sqrt", "exp", "tanh", "raise"]


@dataclass(frozen=True, eq=False)
class Measure:
    """curve(scale * s + offset), where s adds up `pair` over the features of two rows. See kernels.h.

    `p` is the power of the pair "power", and `exponent` that of the curve "raise". With `unit`, rows are first
    scaled to length 1, and a zero row counts as at right angles to every row. With `form`, "squared" means
    (x - y)' form (x - y).
    """

    pair: Pair
    curve: Curve = "line"
    scale: float = 1.0
    offset: float = 0.0
    exponent: float = 1.0
    p: float = 2.0
    unit: bool = False
    form: Floats | None = None

    def stand_in(self, d: int) -> "StandIn | None":
        """A measure that sketches can estimate, and that brackets this one on rows of `d` features."""
        if self.pair != "power":
            return StandIn(self, 1, 1)
        if not 0.25 <= self.p <= 16:  # powers of ordinary gaps would overflow or vanish
            return None
        # The p-norm and the q-norm of d numbers are within a factor d^|1/p - 1/q| of each other.
        norms = {1.0: MANHATTAN, 0.5: EUCLIDEAN, 0.0: CHEBYSHEV}
        inverse_q = min(norms, key=lambda inverse: abs(inverse - 1 / self.p))
        factor = d ** (1 / self.p - inverse_q)
        return StandIn(norms[inverse_q], min(factor, 1), max(factor, 1))


class StandIn(NamedTuple):
    """The true distance is between `least` and `most` times this measure's."""

    measure: Measure
    least: float
    most: float


SQUARED_EUCLIDEAN = Measure("squared")
EUCLIDEAN = Measure("squared", "sqrt")
MANHATTAN = Measure("absolute")
CHEBYSHEV = Measure("largest")
