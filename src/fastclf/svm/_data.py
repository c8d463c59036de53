"""The rows that an SVM is trained on, in the order that its solver wants."""

from dataclasses import dataclass

import numpy as np

from fastclf._base.labels import Labels, Weights, read_labels, read_weights, require_two_classes
from fastclf._engines.arrays import Array, Floats, Indices

# There is a machine for each pair of classes: half a million at this limit.
MOST_CLASSES = 1000


@dataclass(frozen=True)
class Sample:
    """The rows of any weight, sorted by class."""

    classes: Array
    rows: Indices  # their numbers in the caller's X
    codes: Indices
    weights: Floats

    @property
    def class_starts(self) -> Indices:
        return self.codes.searchsorted(np.arange(len(self.classes) + 1))


def read_sample(y: Labels, sample_weight: Weights | None, n_rows: int, owner: str) -> Sample:
    classes, codes = read_labels(y, n_rows, owner)
    require_two_classes(classes, owner)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes)} classes. {owner} trains a machine for each pair, and takes at most {MOST_CLASSES}. "
            "Is y a column of identifiers or of measurements?"
        )
    weights = read_weights(sample_weight, n_rows)
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(codes[rows].astype(np.uint16), kind="stable")]  # NumPy sorts 16 bits in linear time
    return Sample(classes, rows, codes[rows], weights[rows])
