"""Inputs on which rounding, or the range of float32, could decide an SVM's answer."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, mostly_zero, widened
from sklearn.datasets import load_iris

from fastclf import SVC, MultipleKernelSVC

X, Y, QUERIES = blobs(rows=200, spread=1)


@pytest.mark.parametrize("n_rows", range(60, 100, 3))
def test_a_warm_start_with_no_free_row_finds_the_same_intercept(n_rows):
    X, y = load_iris(return_X_y=True)
    params = {"C": 0.01, "gamma": 0.1, "class_weight": "balanced", "tol": 1e-6}
    warm = SVC(warm_start=True, **params).fit(X[: n_rows - 3], y[: n_rows - 3]).fit(X[:n_rows], y[:n_rows])
    assert_allclose(warm.intercept_, SVC(**params).fit(X[:n_rows], y[:n_rows]).intercept_, atol=1e-4)


@pytest.mark.parametrize(
    "model", [SVC(kernel="linear"), MultipleKernelSVC([("linear", None)])], ids=["one", "multiple"]
)
@pytest.mark.parametrize(("dtype", "offset"), [("float32", 9e3), ("float64", 1.7e9)])
def test_the_linear_kernel_ignores_an_offset(model, dtype, offset):
    shift = offset * np.eye(5)[2]
    rows, queries = ((A + shift).astype(dtype) for A in (X, QUERIES))
    expected = model.set_params(tol=1e-6).fit(rows - shift, Y).predict(queries - shift)
    assert_array_equal(model.fit(rows, Y).predict(queries), expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_high_degree_on_pixels(dtype):
    pixels, y = np.random.default_rng(0).integers(256, size=(100, 784)).astype(dtype), np.arange(100) % 2
    assert SVC(kernel="poly", degree=8, gamma=1, coef0=1).fit(pixels, y).score(pixels, y) == 1


@pytest.mark.parametrize("kernel", ["poly", "sigmoid", "rbf", "laplacian"])
@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_float32_at_the_ends_of_its_range(kernel, scale):
    rows, queries = ((scale * A).astype(np.float32) for A in (X, QUERIES))
    expected = SVC(kernel=kernel).fit(rows.astype(float), Y).predict(queries.astype(float))
    assert_array_equal(SVC(kernel=kernel).fit(rows, Y).predict(queries), expected)


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("rows_each", [1, 2, 5])
def test_probabilities_for_tiny_classes_point_the_right_way(n_classes, rows_each):
    X, y, _ = blobs(rows=n_classes * rows_each, classes=n_classes, spread=50)
    assert SVC(probability=True, random_state=0).fit(X, y).score(X, y) == 1


def test_chi2_gamma_takes_weights_as_repeats_when_it_samples():
    counts, weights = np.random.default_rng(0).poisson(3, (1500, 6)), np.arange(1500) % 3 + 1
    y = np.arange(1500) % 2
    repeated = SVC(kernel="chi2", tol=1).fit(counts.repeat(weights, axis=0), y.repeat(weights))
    assert SVC(kernel="chi2", tol=1).fit(counts, y, weights).gamma_ == pytest.approx(repeated.gamma_, rel=1e-12)


def test_wide_hyperplanes_stay_sparse():
    narrow, y = mostly_zero(90), np.arange(90) % 3
    wide, params = widened(narrow, width=2_000_000), {"kernel": "linear", "tol": 1e-8}
    model = SVC(**params).fit(wide, y)
    assert sp.issparse(model.coef_)
    assert_allclose(model.decision_function(wide), SVC(**params).fit(narrow, y).decision_function(narrow), atol=1e-6)
