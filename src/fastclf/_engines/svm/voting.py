"""From decision values for pairs of classes, laid out [pair, row], to scores and probabilities for classes."""

import numpy as np
from scipy.special import expit

from fastclf._engines.arrays import Array, Floats
from fastclf._engines.svm.training import class_pairs

# Keeps a class that loses one pair outright from having a probability of exactly 0.
LEAST_PAIR_PROBABILITY = 1e-7


def tally(for_first: Array, for_second: Array, n_classes: int) -> Floats:
    """[class, row]: what each class gets from the pairs in which it comes first, and second."""
    totals, start = np.zeros((n_classes, for_first.shape[1])), 0
    for first in range(n_classes - 1):
        stop = start + n_classes - 1 - first
        totals[first] += for_first[start:stop].sum(axis=0)
        totals[first + 1 :] += for_second[start:stop]
        start = stop
    return totals


def votes(decisions: Floats, n_classes: int) -> Floats:
    wins = decisions > 0
    return tally(wins, ~wins, n_classes)


def tie_broken_votes(decisions: Floats, n_classes: int) -> Floats:
    """Votes, plus the summed decision values squeezed to under a third of a vote."""
    confidence = tally(decisions, -decisions, n_classes)
    wins = decisions >= 0
    return np.asarray(tally(wins, ~wins, n_classes) + confidence / (3 * (np.abs(confidence) + 1)))


def fit_sigmoid(decisions: Floats, is_first: Array, weights: Floats) -> Floats:
    """Platt's A and B in P(first class) = 1 / (1 + exp(A * decision + B)), by Newton's method.

    Targets are pulled in from 0 and 1 by one row's worth, so that separable classes have an optimum too. Decisions that
    point the wrong way are noise, and give a flat curve.
    """
    n_first, n_second = weights[is_first].sum(), weights[~is_first].sum()
    targets = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
    scale = max(1.0, float(np.abs(decisions).max(initial=0)))
    design = np.array([decisions / scale, np.ones_like(decisions)])

    def loss(parameters: Floats) -> float:
        z = parameters[0] * design[0] + parameters[1]
        return float((weights * (np.logaddexp(0, z) - (1 - targets) * z)).sum())

    flat = parameters = np.array([0, np.log((n_second + 1) / (n_first + 1))])
    current = loss(parameters)
    for _ in range(100):
        p = expit(-(parameters[0] * design[0] + parameters[1]))
        gradient = np.einsum("ij,j->i", design, weights * (targets - p))
        curvature = np.einsum("ij,kj->ik", design * (weights * p * (1 - p)), design) + 1e-12 * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step <= 1e-12 * (1 + current):
            break
        while (trial := loss(parameters - step)) > current:
            step /= 2
        parameters, current = parameters - step, trial
    return np.asarray(parameters / [scale, 1]) if parameters[0] < 0 else flat


def couple(log_odds: Floats, present: Array) -> Floats:
    """[row, class]: the probabilities that agree best with those of the pairs (Wu, Lin and Weng, JMLR 2004).

    They minimise the sum of (r[j, i] p[i] - r[i, j] p[j])^2, where r[i, j] is i's probability against j.
    """
    n_rows, k = log_odds.shape[1], int(present.sum())
    used = present[class_pairs(len(present))].all(axis=1)
    first, second = class_pairs(k).T
    r = np.zeros((n_rows, k, k))
    r[:, first, second] = np.clip(expit(log_odds[used].T), LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY)
    r[:, second, first] = 1 - r[:, first, second]
    # The form is singular when the pairs agree exactly. Adding (sum of p)^2 mends that and moves no minimum.
    form = 1 - r * r.transpose(0, 2, 1)
    form[:, range(k), range(k)] += np.square(r).sum(axis=1)
    solved = np.maximum(np.linalg.solve(form, np.ones((n_rows, k, 1)))[..., 0], np.finfo(float).tiny)
    probabilities = np.zeros((n_rows, len(present)))
    probabilities[:, present] = solved / solved.sum(axis=1, keepdims=True)
    return probabilities
