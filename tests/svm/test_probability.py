"""Platt scaling and pairwise coupling, and the methods that must agree with them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from fastclf import SVC

X, Y, QUERIES = blobs(rows=240, classes=4, spread=0.8)


def calibrated(y, weights=None, **params):
    return SVC(**{"probability": True, "random_state": 0, **params}).fit(X, y, weights)


def test_probabilities_must_be_asked_for():
    model = SVC().fit(X, Y)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "predict_log_proba")


def test_two_classes_give_log_odds():
    model = calibrated(Y % 2)
    shares = model.predict_proba(QUERIES)
    assert_allclose(expit(model.decision_function(QUERIES)), shares[:, 1])
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.predict(QUERIES), shares.argmax(axis=1))


def test_the_sigmoid_has_libsvms_signs():
    model, raw = calibrated(Y % 2, tol=1e-8), SVC(tol=1e-8).fit(X, Y % 2).decision_function(QUERIES)
    assert model.probA_ < 0
    assert_allclose(model.decision_function(QUERIES), model.probB_ - model.probA_ * raw, atol=1e-4)


def test_more_classes_give_log_probabilities():
    model = calibrated(Y)
    shares = model.predict_proba(QUERIES)
    assert model.probA_.shape == model.probB_.shape == (6,)
    assert_allclose(model.decision_function(QUERIES), np.log(shares))
    assert_allclose(model.predict_log_proba(QUERIES), np.log(shares))
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.predict(QUERIES), shares.argmax(axis=1))


def test_calibration_leaves_the_machines_and_their_raw_decisions_alone():
    params = {"tol": 1e-8, "decision_function_shape": "ovo"}
    model, plain = calibrated(Y, **params), SVC(**params).fit(X, Y)
    assert_allclose(model.objective_, plain.objective_, rtol=1e-6)
    assert_allclose(model.decision_function(QUERIES), plain.decision_function(QUERIES), atol=1e-4)


def test_coupling_is_the_second_method_of_wu_lin_and_weng():
    model = calibrated(Y, decision_function_shape="ovo")
    pairs = expit(-(model.probA_ * model.decision_function(QUERIES) + model.probB_))
    for wins, shares in zip(pairs, model.predict_proba(QUERIES), strict=True):
        r, (first, second) = np.zeros((4, 4)), np.triu_indices(4, 1)
        r[first, second], r[second, first] = wins, 1 - wins
        expected = np.linalg.solve(np.diag((r**2).sum(axis=0)) - r * r.T, np.ones(4))
        assert_allclose(shares, expected / expected.sum(), atol=5e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_near_the_true_ones(n_classes):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, 3000, p=softmax(-0.5 * np.arange(n_classes)))
    rows = 1.5 * np.eye(n_classes)[y] + rng.normal(size=(3000, n_classes))
    truth = softmax(1.5 * rows[800:] - 0.5 * np.arange(n_classes), axis=1)
    model = SVC(kernel="linear", probability=True, random_state=0).fit(rows[:800], y[:800])
    assert log_loss(y[800:], model.predict_proba(rows[800:])) < log_loss(y[800:], truth) + 0.03


def test_a_memorised_training_set_gives_no_confidence():
    y = np.random.default_rng(0).integers(2, size=len(X))
    assert SVC(C=100, gamma=2).fit(X, y).score(X, y) == 1
    assert abs(calibrated(y, C=100, gamma=2).predict_proba(QUERIES) - 0.5).mean() < 0.2


def test_weights_shift_the_probabilities():
    y = np.random.default_rng(0).integers(2, size=len(X))
    assert calibrated(y, 1.0 + 8 * y).predict_proba(QUERIES)[:, 1].mean() == pytest.approx(0.9, abs=0.05)


def test_the_seed_decides_the_folds():
    first, again, other = (calibrated(Y, random_state=seed).probA_ for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert (first != other).any()


def test_fewer_rows_than_folds():
    shares = SVC(probability=True, random_state=0).fit(X[:5], Y[:5]).predict_proba(QUERIES)
    assert (shares >= 0).all()
    assert_allclose(shares.sum(axis=1), 1)
