"""pairwise_distances against the reference, scikit-learn and SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.metrics
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import DTYPES, blobs, mostly_zero, offset_rows, positive_definite, problems, widened
from scipy.spatial.distance import cdist

from fastclf.metrics import pairwise_distances
from fastclf.reference.metrics import distances

TOLERANCE = {"float32": 5e-5, "float64": 1e-9}
CASES = {
    **{name: (name, {}) for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "chi2")},
    "minkowski-3": ("minkowski", {"p": 3}),
    "minkowski-0.5": ("minkowski", {"p": 0.5}),
}
every_metric = pytest.mark.parametrize(("metric", "params"), CASES.values(), ids=list(CASES))


def assert_accurate(actual, expected, metric, dtype):
    assert actual.dtype == dtype
    # Cosine distance is one minus a dot product, so its error is absolute.
    tolerance = TOLERANCE[dtype]
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance if metric == "cosine" else 0)
    assert (actual >= 0).all()


@every_metric
@given(problem=problems(rows=(65, 1, 9, 270)))
def test_matches_reference(isa, metric, params, problem):
    X, Y = problem.arrays(metric)
    actual = pairwise_distances(X, Y, metric, **params)
    assert_accurate(actual, distances(Y, X, metric, **params).T, metric, problem.dtype)


@given(problem=problems(rows=(65, 1, 9, 270), features=(1, 3, 17, 33)))
def test_mahalanobis_matches_reference(isa, problem):
    X, Y = problem.arrays()
    VI = positive_definite(problem.features)
    actual, expected = pairwise_distances(X, Y, "mahalanobis", VI=VI), distances(X, Y, "mahalanobis", VI=VI)
    assert actual.dtype == problem.dtype
    assert_allclose(actual, expected, rtol=0, atol=TOLERANCE[problem.dtype] * expected.max() + 1e-12)


@every_metric
@given(problem=problems(rows=(65, 1, 9, 101), features=(1, 3, 17, 33)))
def test_one_input_gives_a_symmetric_matrix_with_zero_diagonal(isa, metric, params, problem):
    X, _ = problem.arrays(metric)
    actual, expected = pairwise_distances(X, metric=metric, **params), distances(X, X, metric, **params)
    np.fill_diagonal(expected, 0)
    assert_accurate(actual, expected, metric, problem.dtype)
    assert_array_equal(actual, actual.T)
    assert not actual.diagonal().any()


@every_metric
@pytest.mark.parametrize("dtype", DTYPES)
def test_wide_sparse_and_mixed_input(metric, params, dtype):
    X, Y = mostly_zero(300).astype(dtype), mostly_zero(20, seed=1).astype(dtype)
    X[3] = 0
    expected = distances(Y, X, metric, **params).T
    X, Y = widened(X), widened(Y)
    assert_accurate(pairwise_distances(X, Y, metric, **params), expected, metric, dtype)
    assert_accurate(pairwise_distances(X.tocsc(), Y.toarray(), metric, **params), expected, metric, dtype)
    assert_accurate(pairwise_distances(Y.toarray(), X, metric, **params), expected.T, metric, dtype)
    square = pairwise_distances(X, metric=metric, **params)
    assert_array_equal(square, square.T)
    assert not square.diagonal().any()


@pytest.mark.parametrize(
    "metric",
    ["euclidean", "l2", "sqeuclidean", "manhattan", "l1", "cityblock", "chebyshev", "cosine", "minkowski"],
)
def test_matches_scikit_learn(metric):
    X, _, Y = blobs()
    expected = sklearn.metrics.pairwise_distances(X, Y, metric)
    assert_allclose(pairwise_distances(X, Y, metric), expected, rtol=1e-9, atol=1e-12)


def test_default_mahalanobis_matches_scikit_learn():
    X, _, _ = blobs()
    expected = sklearn.metrics.pairwise_distances(X, metric="mahalanobis")
    assert_allclose(pairwise_distances(X, metric="mahalanobis"), expected, rtol=1e-9)


def test_haversine_matches_scikit_learn():
    X = np.random.default_rng(0).uniform(-1.5, 1.5, size=(30, 2))
    expected = sklearn.metrics.pairwise_distances(X[:20], X[20:], "haversine")
    assert_allclose(pairwise_distances(X[:20], X[20:], "haversine"), expected, rtol=1e-9)


@pytest.mark.parametrize("metric", ["canberra", "braycurtis", "correlation", "hamming"])
def test_other_scipy_metrics(metric):
    X, _, Y = blobs()
    assert_allclose(pairwise_distances(X, Y, metric), cdist(X, Y, metric), atol=1e-12)


def test_callable_receives_rows_and_parameters():
    X, _, Y = blobs(rows=12)
    actual = pairwise_distances(X, Y, lambda x, y, scale: scale * abs(x - y).sum(), scale=2)
    assert_allclose(actual, 2 * distances(X, Y, "manhattan"))


def test_precomputed_is_returned():
    X, _, _ = blobs(rows=12)
    assert_array_equal(pairwise_distances(distances(X, X), metric="precomputed"), distances(X, X))


@pytest.mark.parametrize(
    ("first", "second"), [("float32", "float64"), ("uint8", "uint8"), ("int64", "float32"), ("bool", "bool")]
)
def test_result_is_float64_unless_both_inputs_are_float32(first, second):
    X = np.array([[0, 255, 3], [255, 0, 0], [7, 7, 200]])
    X, Y = X.astype(first), X[::-1].astype(second)
    assert_accurate(pairwise_distances(X, Y), distances(X, Y), "euclidean", "float64")


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_offset_costs_no_accuracy(isa, dtype):
    X, _ = offset_rows(dtype)
    assert_accurate(pairwise_distances(X, X.copy()), distances(X, X), "euclidean", dtype)


def test_zero_row_is_at_cosine_distance_one():
    X = np.array([[0.0, 0.0], [3.0, 4.0]])
    assert_allclose(pairwise_distances(X, X.copy(), "cosine"), [[1, 1], [1, 0]], atol=1e-15)


@every_metric
def test_thread_count_changes_no_bit(metric, params):
    X = mostly_zero(400, features=40)
    serial = pairwise_distances(X, X[:300], metric, n_jobs=1, **params)
    for n_jobs in (2, 7):
        assert_array_equal(pairwise_distances(X, X[:300], metric, n_jobs=n_jobs, **params), serial)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_chi2_names_a_negative_entry(container):
    X = np.ones((9, 6))
    X[7, 4] = -1
    with pytest.raises(ValueError, match=r"^Negative values in data.*row 7.*column 4"):
        pairwise_distances(container(X), metric="chi2")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"metric": "nearness"}, "(?i)metric"),
        ({"metric": "minkowski", "p": 0}, r"\bp\b"),
        ({"metric": "mahalanobis", "VI": np.eye(2)}, "VI"),
        ({"Y": np.ones((4, 2))}, "features|columns|dimension"),
        ({"Y": np.full((4, 3), np.nan)}, "NaN"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pairwise_distances(np.eye(3), **arguments)
