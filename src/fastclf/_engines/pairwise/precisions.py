"""The precisions at which dense rows can be screened, coarsest first, and rough costs for choosing among them.

Costs are in nanoseconds on one core of about 4 GHz. Only their ratios matter.
"""

from dataclasses import dataclass

from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.sketches import ByteSketch, FloatSketch, GridSketch, Sketch, WordSketch
from fastclf._simd.dispatch import vector_bytes

# Sums of more integer products than this could overflow 32 bits.
MOST_CODED_FEATURES = 100_000
# With fewer features, unpacking the sums costs what the narrow products save.
FEATURES_PER_CODE_BYTE = 12


@dataclass(frozen=True)
class Precision:
    name: str
    sketch: type[Sketch]
    bytes_per_feature: int

    def cost_per_pair(self, d: int) -> float:
        return (d * self.bytes_per_feature / 8 + 5) / vector_bytes()


FLOATS = Precision("floats", FloatSketch, 4)
CODES = {
    "squared": [Precision("bytes", ByteSketch, 1), Precision("words", WordSketch, 2)],
    "absolute": [Precision("bytes", GridSketch, 1)],
}


def precisions(measure: Measure, d: int, n_meetings: float) -> list[Precision]:
    """Those that are worth making for rows of `d` features, each of which will meet `n_meetings` others."""
    extra_cost_to_encode = 15 + d / 8
    return [
        code
        for code in CODES.get(measure.pair, [])
        if FEATURES_PER_CODE_BYTE * code.bytes_per_feature <= d <= MOST_CODED_FEATURES
        and n_meetings * (FLOATS.cost_per_pair(d) - code.cost_per_pair(d)) > extra_cost_to_encode
    ] + [FLOATS]


def cost_to_measure(measure: Measure, d: int) -> float:
    """One exact measurement of a row that is not in the cache."""
    return 30 + d * (1 if measure.form is None else d) / 7
