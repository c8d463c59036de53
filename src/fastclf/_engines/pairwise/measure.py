"""What a distance or a kernel is made of."""

from dataclasses import dataclass
from typing import Literal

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


SQUARED_EUCLIDEAN = Measure("squared")
EUCLIDEAN = Measure("squared", "sqrt")
