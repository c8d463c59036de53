"""The reference SVM, against scikit-learn and against cases solved by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs
from sklearn.svm import SVC

from fastclf.reference import metrics, svm


@pytest.mark.parametrize("C", [0.001, 1, 30])
def test_decisions_and_votes(C):
    X, y, queries = blobs(classes=4, spread=0.7)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    model = SVC(C=C, gamma=0.2, tol=1e-9, decision_function_shape="ovo").fit(X, y, weights)
    K, K_queries = (metrics.kernels(rows, X, "rbf", gamma=0.2) for rows in (X, queries))
    decisions = svm.one_against_one(K, y, C * weights, K_queries)
    assert_allclose(decisions, model.decision_function(queries), atol=1e-4)
    assert_array_equal(svm.vote(decisions, 4), model.predict(queries))


@pytest.mark.parametrize(("C", "alpha", "objective", "intercept"), [(9, 0.5, -0.5, -2), (0.25, 0.25, -0.375, -1)])
def test_two_points_on_a_line(C, alpha, objective, intercept):
    K, signs, bounds = np.outer([3.0, 1.0], [3.0, 1.0]), np.array([1.0, -1.0]), np.full(2, float(C))
    found, found_intercept = svm.smo(K, signs, bounds)
    assert_allclose([*found, found_intercept], [alpha, alpha, intercept])
    assert svm.objective(K, signs, found) == objective
    assert svm.kkt_violation(K, signs, bounds, found) == 0
    assert svm.kkt_violation(K, signs, bounds, np.zeros(2)) == 2


def test_a_tied_vote_goes_to_the_lowest_class():
    assert_array_equal(svm.vote(np.array([[1.0, -1, 1], [-1, -1, -1]]), 3), [0, 2])
