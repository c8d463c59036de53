"""The size of trained machines' weight vectors under a kernel."""

import numpy as np

from fastclf._engines.arrays import Array, Floats, Indices
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.pairwise.tiling import given_tiling
from fastclf._engines.svm.decisions import add_decisions
from fastclf._runtime.threads import Team


def pair_numbers(own: Indices, other: Indices, n_classes: int) -> Indices:
    """The pair that a coefficient belongs to, from its row's class and its place in the table of coefficients."""
    low, high = np.minimum(other, own), np.where(other < own, own, other + 1)
    return np.asarray(low * (2 * n_classes - low - 1) // 2 + high - low - 1)


def squared_norms(gram: Array, classes: Indices, coefficients: Floats, team: Team) -> float:
    """beta' K beta, added up over the pairs of classes."""
    support, n_classes = np.flatnonzero(coefficients.any(axis=0)), len(coefficients) + 1
    if not len(support):
        return 0.0
    classes, coefficients = classes[support], coefficients.take(support, axis=1)
    expansions = np.zeros((n_classes * (n_classes - 1) // 2, len(support)))
    add_decisions(expansions, given_tiling(gram, support, support, Measure("dot")), classes, coefficients, team)
    other, vector = np.nonzero(coefficients)
    return float(
        np.sum(coefficients[other, vector] * expansions[pair_numbers(classes[vector], other, n_classes), vector])
    )
