"""The soft-margin support vector machine, on a kernel matrix.

With ``signs`` of +1 and -1, the dual problem is to minimise ``objective`` over ``0 <= alpha <= bounds``,
subject to ``signs @ alpha == 0``. A row's bound is C times its weight.
"""

from itertools import combinations

import numpy as np

from fastclf.reference.metrics import Floats, Integers, floats


def objective(K: Floats, signs: Floats, alpha: Floats) -> float:
    """Return the dual objective with LIBSVM's sign, which is negative at the optimum."""
    coef = signs * alpha
    return float(coef @ K @ coef / 2 - alpha.sum())


def _intercept_limits(K: Floats, signs: Floats, bounds: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Return the least and the greatest intercept at which each row meets its KKT condition."""
    on_margin = signs - K @ (signs * alpha)
    can_rise = np.where(signs > 0, alpha < bounds, alpha > 0)
    can_fall = np.where(signs > 0, alpha > 0, alpha < bounds)
    return np.where(can_rise, on_margin, -np.inf), np.where(can_fall, on_margin, np.inf)


def kkt_violation(K: Floats, signs: Floats, bounds: Floats, alpha: Floats) -> float:
    """Return by how much the rows disagree about the intercept, which is 0 at the optimum."""
    least, greatest = _intercept_limits(K, signs, bounds, alpha)
    return max(float(least.max() - greatest.min()), 0.0)


def smo(K: Floats, signs: Floats, bounds: Floats, tol: float = 1e-8) -> tuple[Floats, float]:
    """Return alpha and the intercept, by optimising two rows at a time (Fan, Chen and Lin, 2005)."""
    alpha = np.zeros(len(signs))
    while True:
        least, greatest = _intercept_limits(K, signs, bounds, alpha)
        i = least.argmax()
        slope = np.maximum(least[i] - greatest, 0)
        if slope.max() < tol:
            return alpha, float(least[i] + greatest.min()) / 2
        curvature = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-12)
        j = (slope**2 / curvature).argmax()
        pair, direction = [i, j], np.array([signs[i], -signs[j]])
        ends = np.where(direction > 0, bounds[pair], 0)
        room = abs(ends - alpha[pair])
        step = min(slope[j] / curvature[j], room.min())
        alpha[pair] = np.where(step == room, ends, alpha[pair] + step * direction)


def class_pairs(y: Integers) -> list[tuple[Integers, Floats]]:
    """Return the rows and signs of the pairs (0, 1), (0, 2), ..., (1, 2), ...; the first class is positive."""
    pairs = []
    for first, second in combinations(range(y.max() + 1), 2):
        rows = np.flatnonzero((y == first) | (y == second))
        pairs.append((rows, np.where(y[rows] == first, 1.0, -1.0)))
    return pairs


def one_against_one(K: Floats, y: Integers, bounds: Floats, K_queries: Floats, tol: float = 1e-8) -> Floats:
    """Return a decision value for each query and pair of classes. ``K_queries`` has a row for each query."""
    columns = []
    for rows, signs in class_pairs(y):
        alpha, intercept = smo(K[np.ix_(rows, rows)], signs, bounds[rows], tol)
        columns.append(K_queries[:, rows] @ (signs * alpha) + intercept)
    return floats(np.column_stack(columns))


def vote(decisions: Floats, n_classes: int) -> Integers:
    """Return the class that wins the most pairs, and the lowest of those that tie."""
    wins = np.zeros((len(decisions), n_classes))
    for values, (first, second) in zip(decisions.T, combinations(range(n_classes), 2), strict=True):
        wins[:, first] += values > 0
        wins[:, second] += values <= 0
    return np.asarray(wins.argmax(axis=1), dtype=np.intp)
