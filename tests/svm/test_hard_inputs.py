"""Inputs on which SVMs in particular are known to go wrong or to hang."""

import time
import warnings

import numpy as np
import pytest
from exported import configured, every_estimator, fitted, is_kernel_svm
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, offset_rows
from sklearn.exceptions import ConvergenceWarning
from svm.duals import assert_optimal, gram, kernel_params

from fastclf import SVC
from fastclf.reference import svm

NOISE = np.random.default_rng(0).normal(size=(40, 3))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_column_with_a_large_offset(isa, dtype):
    X, queries = offset_rows(dtype)
    y, bounds, K = np.arange(len(X)) % 2, np.ones(len(X)), gram(X, X, "rbf")
    model = SVC(tol=1e-6, **kernel_params("rbf", 20)).fit(X, y)
    assert_optimal(model, K, y, bounds)
    expected = -svm.one_against_one(K, y, bounds, gram(queries, X, "rbf"))[:, 0]
    assert_allclose(model.decision_function(queries), expected, atol=1e-3)


def test_a_shifted_feature_under_a_linear_kernel():
    X, y, queries = blobs(classes=2, spread=0.7)
    shift = np.array([20, 0, 0, 0, 0])
    plain, shifted = (SVC(kernel="linear", C=0.01, tol=1e-6).fit(rows, y) for rows in (X, X + shift))
    assert_array_equal(shifted.predict(queries + shift), plain.predict(queries))


@every_estimator(is_kernel_svm)
@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize("through", ["sample_weight", "class_weight"])
def test_a_class_that_weighs_nothing(estimator, absent, through):
    X, y, _ = blobs(spread=30)
    if through == "sample_weight":
        model = fitted(estimator, X, y, sample_weight=1.0 * (y != absent))
    else:
        model = fitted(configured(estimator, class_weight={absent: 0}), X, y)
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_array_equal(model.predict(X[y != absent]), y[y != absent])
    assert absent not in model.predict(X)
    assert absent not in model.decision_function(X).argmax(axis=1)
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_array_equal(model.n_support_, np.bincount(y[model.support_], minlength=3))
    assert model.n_support_[absent] == 0
    if model.probability:
        assert not model.predict_proba(X)[:, absent].any()


def test_support_indexes_the_callers_rows_when_some_weigh_nothing():
    X, y, _ = blobs(spread=1)
    kept = np.arange(len(X)) % 4 > 0
    weighted, deleted = SVC(tol=1e-8).fit(X, y, 1.0 * kept), SVC(tol=1e-8).fit(X[kept], y[kept])
    assert_array_equal(weighted.support_, np.flatnonzero(kept)[deleted.support_])


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("X", [1e5 * NOISE, np.tile([[0.0], [1e100]], (20, 3))], ids=["large noise", "0 and 1e100"])
def test_unscaled_rows_end_and_warn_unless_they_converged(kernel, X):
    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = SVC(kernel=kernel).fit(X, np.arange(40) % 2)
    assert time.perf_counter() - start < 10
    advice = [str(warning.message) for warning in caught if warning.category is ConvergenceWarning]
    assert bool(advice) == (model.fit_status_ == 1) == (not model.kkt_violation_[0] <= model.tol)
    assert all("scal" in message.lower() for message in advice)
    assert not np.isnan(model.decision_function(X)).any()


@every_estimator(is_kernel_svm)
def test_a_label_for_every_row_is_refused_quickly(estimator):
    start = time.perf_counter()
    with pytest.raises(ValueError, match=r"(?s)(?=.*50,?000).*classes"):
        fitted(estimator, np.arange(50_000.0).reshape(-1, 1), np.arange(50_000))
    assert time.perf_counter() - start < 2


@every_estimator(is_kernel_svm)
def test_one_class_is_refused(estimator):
    with pytest.raises(ValueError, match="class"):
        fitted(estimator, NOISE, np.zeros(40, int))
