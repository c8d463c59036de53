"""pairwise_kernels against the reference and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.metrics
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import DTYPES, NON_NEGATIVE_METRICS, blobs, mostly_zero, offset_rows, problems, widened

from fastclf.metrics import pairwise_kernels
from fastclf.reference.metrics import kernels

TOLERANCE = {"float32": 5e-5, "float64": 1e-9}
GAMMA = 0.05
PARAMS = {
    "linear": {},
    "poly": {"gamma": GAMMA, "degree": 3, "coef0": 0.5},
    "sigmoid": {"gamma": GAMMA, "coef0": -0.5},
    "rbf": {"gamma": GAMMA},
    "laplacian": {"gamma": GAMMA},
    "cosine": {},
    "chi2": {"gamma": GAMMA},
    "additive_chi2": {},
    "intersection": {},
}
every_kernel = pytest.mark.parametrize("metric", PARAMS)


def assert_matches_reference(actual, X, Y, metric):
    expected = kernels(Y, X, metric, **PARAMS[metric]).T
    # A dot product is accurate relative to the norms of its rows, not to its own size.
    norms = np.outer(np.linalg.norm(X.astype(float), axis=1), np.linalg.norm(Y.astype(float), axis=1))
    size = {
        "linear": norms,
        "poly": 3 * (GAMMA * norms + 1) ** 3,
        "sigmoid": GAMMA * norms + 1,
        "additive_chi2": -expected,
        "intersection": expected,
    }.get(metric, 1)
    assert (actual.dtype, actual.shape) == (X.dtype, expected.shape)
    assert (abs(actual - expected) - TOLERANCE[X.dtype.name] * size).max() <= 0


@every_kernel
@given(problem=problems(rows=(65, 1, 9, 270)))
def test_matches_reference(isa, metric, problem):
    X, Y = problem.arrays(metric)
    assert_matches_reference(pairwise_kernels(X, Y, metric, **PARAMS[metric]), X, Y, metric)


@every_kernel
@pytest.mark.parametrize("dtype", DTYPES)
def test_one_input_gives_a_symmetric_matrix(isa, metric, dtype):
    X = abs(blobs(rows=270, features=17)[0]).astype(dtype)
    actual = pairwise_kernels(X, metric=metric, **PARAMS[metric])
    assert_matches_reference(actual, X, X, metric)
    assert_array_equal(actual, actual.T)


@every_kernel
@pytest.mark.parametrize("dtype", DTYPES)
def test_wide_sparse_and_mixed_input(metric, dtype):
    X, Y = mostly_zero(300).astype(dtype), mostly_zero(20, seed=1).astype(dtype)
    X[3] = 0
    for second in (widened(Y), widened(Y).toarray()):
        assert_matches_reference(pairwise_kernels(widened(X), second, metric, **PARAMS[metric]), X, Y, metric)


@pytest.mark.parametrize("metric", sorted({*PARAMS, "polynomial"} - {"intersection"}))
def test_defaults_match_scikit_learn(metric):
    X, _, Y = map(abs, blobs())
    expected = sklearn.metrics.pairwise_kernels(X, Y, metric)
    assert_allclose(pairwise_kernels(X, Y, metric), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_offset_costs_rbf_no_accuracy(isa, dtype):
    X, _ = offset_rows(dtype)
    actual = pairwise_kernels(X, X.copy(), "rbf", gamma=GAMMA)
    assert_matches_reference(actual, X, X, "rbf")
    assert (actual.diagonal() == 1).all()


@pytest.mark.parametrize("metric", NON_NEGATIVE_METRICS)
def test_a_shared_empty_bin_adds_nothing(isa, metric):
    X = abs(blobs()[0])
    padded = np.insert(X, 2, 0, axis=1)
    assert_allclose(pairwise_kernels(padded, metric=metric), pairwise_kernels(X, metric=metric), equal_nan=False)


@pytest.mark.parametrize("metric", NON_NEGATIVE_METRICS)
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_a_negative_entry_is_named(metric, container):
    Y = np.ones((9, 6))
    Y[7, 4] = -1
    with pytest.raises(ValueError, match=r"^Negative values in data.*row 7.*column 4"):
        pairwise_kernels(np.ones((2, 6)), container(Y), metric)


def test_filter_params_drops_what_the_kernel_does_not_take():
    X, _, Y = blobs()
    actual = pairwise_kernels(X, Y, "rbf", filter_params=True, gamma=GAMMA, degree=2)
    assert_matches_reference(actual, X, Y, "rbf")
    with pytest.raises((TypeError, ValueError), match="degree"):
        pairwise_kernels(X, Y, "rbf", gamma=GAMMA, degree=2)


def test_callable_and_precomputed():
    X, _, _ = blobs(rows=12)
    assert_allclose(pairwise_kernels(X, metric=lambda x, y, shift: x @ y + shift, shift=1), X @ X.T + 1)
    assert_array_equal(pairwise_kernels(X @ X.T, metric="precomputed"), X @ X.T)


def test_an_unknown_kernel_is_named():
    with pytest.raises(ValueError, match="nearness"):
        pairwise_kernels(np.eye(3), metric="nearness")
