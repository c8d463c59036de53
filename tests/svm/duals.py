"""Judging a fitted SVM by the dual problems that it claims to have solved."""

from itertools import combinations

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastclf.reference import metrics, svm

KERNELS = ("rbf", "linear", "poly", "sigmoid", "chi2", "additive_chi2", "intersection")
# The sigmoid kernel is indefinite, so two right solvers may stop at different local optima.
CONVEX_KERNELS = tuple(name for name in KERNELS if name != "sigmoid")


def kernel_params(kernel, n_features):
    """Return parameters that both SVC and the reference kernel take."""
    gamma = 0.5 / n_features
    return {
        "rbf": {"gamma": gamma},
        "chi2": {"gamma": gamma},
        "poly": {"gamma": gamma, "degree": 2, "coef0": 1.0},
        "sigmoid": {"gamma": gamma, "coef0": -0.5},
    }.get(kernel, {})


def gram(X, Y, kernel):
    return metrics.kernels(X, Y, kernel, **kernel_params(kernel, X.shape[1]))


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def alphas(model, y):
    """Return the multipliers of each pair's rows, unpacked from LIBSVM's layout."""
    table = np.zeros((len(model.classes_) - 1, len(y)))
    table[:, model.support_] = abs(dense(model.dual_coef_))
    return [
        np.where(signs > 0, table[second - 1, rows], table[first, rows])
        for (first, second), (rows, signs) in zip(
            combinations(range(len(model.classes_)), 2), svm.class_pairs(y), strict=True
        )
    ]


def assert_optimal(model, K, y, bounds):
    """Recompute feasibility, the KKT conditions and the objective of every pair in float64."""
    assert model.fit_status_ == 0
    reports = zip(svm.class_pairs(y), alphas(model, y), model.objective_, model.kkt_violation_, strict=True)
    for (rows, signs), alpha, objective, violation in reports:
        block, limits = K[np.ix_(rows, rows)], bounds[rows]
        # The solver sees float32 kernel values, which moves each gradient by about this much at most.
        rounding = 1e-6 * (1 + (abs(block) @ alpha).max())
        assert (alpha <= limits * (1 + 1e-12)).all()
        assert abs(signs @ alpha) <= 1e-9 * alpha.sum()
        alpha = np.where(alpha > limits * (1 - 1e-12), limits, alpha)
        assert violation <= model.tol
        assert_allclose(max(violation, 0), svm.kkt_violation(block, signs, limits, alpha), rtol=0, atol=2 * rounding)
        assert_allclose(objective, svm.objective(block, signs, alpha), rtol=0, atol=rounding * alpha.sum())
