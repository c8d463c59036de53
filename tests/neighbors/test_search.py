"""NearestNeighbors against a float64 brute force."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import (
    DTYPES,
    KINDS,
    Problem,
    blobs,
    mostly_zero,
    offset_rows,
    positive_definite,
    problems,
    widened,
)

from fastclf.metrics import pairwise_distances
from fastclf.neighbors import NearestNeighbors
from fastclf.reference.metrics import distances, shrunk_covariance
from fastclf.reference.neighbors import nearest, nearest_others, within

EXACT_METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "chi2")
ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")
algorithms = st.sampled_from(ALGORITHMS[:3])
neighbour_counts = st.sampled_from((5, 1, 9, 100))


def assert_identical(found, expected):
    assert found[0].dtype == np.float64
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[0], expected[0])


def assert_nearest_to_rounding(found, D, atol=1e-12):
    """Rounding may swap near ties, so check the distances and that the indices go with them."""
    distance, indices = found
    assert_allclose(distance, nearest(D, indices.shape[1])[0], rtol=1e-9, atol=atol)
    assert_allclose(distance, np.take_along_axis(D, indices, axis=1), rtol=1e-9, atol=atol)
    assert (np.diff(np.sort(indices)) > 0).all()
    gaps = np.diff(distance)
    assert ((gaps > 0) | ((gaps == 0) & (np.diff(indices) > 0))).all()


@pytest.mark.parametrize("metric", EXACT_METRICS)
@given(problem=problems(), k=neighbour_counts, algorithm=algorithms)
def test_same_bits_as_brute_force(isa, metric, problem, k, algorithm):
    X, queries = problem.arrays(metric)
    k = min(k, len(X))
    found = NearestNeighbors(n_neighbors=k, metric=metric, algorithm=algorithm).fit(X).kneighbors(queries)
    assert_identical(found, nearest(distances(queries, X, metric), k))


@pytest.mark.parametrize("metric", EXACT_METRICS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_data_in_a_search_large_enough_to_screen(isa, metric, kind):
    for dtype in DTYPES:
        X, queries = Problem(1, rows=1500, queries=40, features=35, kind=kind, dtype=dtype).arrays(metric)
        found = NearestNeighbors(n_neighbors=7, metric=metric).fit(X).kneighbors(queries)
        assert_identical(found, nearest(distances(queries, X, metric), 7))


@pytest.mark.parametrize("metric", EXACT_METRICS)
def test_queries_far_outside_the_training_range(isa, metric):
    X, queries = Problem(2, rows=900, queries=30, features=24, kind="normal", dtype="float32").arrays(metric)
    queries *= np.logspace(-6, 6, len(queries), dtype=np.float32)[:, None]
    found = NearestNeighbors(metric=metric).fit(X).kneighbors(queries)
    assert_identical(found, nearest(distances(queries, X, metric), 5))


@pytest.mark.parametrize("metric", EXACT_METRICS)
def test_byte_rows_with_byte_or_real_queries(isa, metric):
    rng = np.random.default_rng(0)
    X = rng.choice(np.array([0, 1, 128, 254, 255], dtype=np.uint8), size=(900, 70))
    search = NearestNeighbors(metric=metric).fit(X)
    for queries in (X[:30], 300 * rng.random((30, 70))):
        assert_identical(search.kneighbors(queries), nearest(distances(queries, X, metric), 5))


@settings(max_examples=12)
@given(problem=problems(rows=(9, 65, 420)), p=st.sampled_from((3, 1.5, 0.5, 1, 2)), algorithm=algorithms)
def test_minkowski(isa, problem, p, algorithm):
    X, queries = problem.arrays()
    search = NearestNeighbors(p=p, algorithm=algorithm).fit(X)
    assert_nearest_to_rounding(search.kneighbors(queries), distances(queries, X, "minkowski", p=p))


@given(problem=problems(rows=(9, 65, 420), features=(1, 3, 17, 33)), name=st.sampled_from(("VI", "V")))
def test_mahalanobis_with_a_given_matrix(isa, problem, name):
    X, queries = problem.arrays()
    matrix = positive_definite(problem.features)
    D = distances(queries, X, "mahalanobis", VI=matrix if name == "VI" else np.linalg.inv(matrix))
    search = NearestNeighbors(metric="mahalanobis", metric_params={name: matrix}).fit(X)
    assert_nearest_to_rounding(search.kneighbors(queries), D, atol=1e-9 * D.max() + 1e-12)


@pytest.mark.parametrize(("rows", "features"), [(200, 6), (15, 40)])
def test_mahalanobis_learns_the_shrunk_covariance(rows, features):
    X, _, queries = blobs(rows, features)
    units = np.logspace(-2, 2, features)
    search = NearestNeighbors(metric="mahalanobis").fit(X * units)
    VI = np.linalg.inv(shrunk_covariance(X))
    assert_allclose(search.effective_metric_params_["VI"] * np.outer(units, units), VI, atol=1e-8)
    assert_nearest_to_rounding(search.kneighbors(queries * units), distances(queries, X, "mahalanobis", VI=VI))


def test_mahalanobis_gives_a_constant_column_variance_one():
    X = np.insert(blobs()[0], 0, 0.1, axis=1)
    VI = NearestNeighbors(metric="mahalanobis").fit(X).effective_metric_params_["VI"]
    assert_allclose(VI[0], np.eye(6)[0], atol=1e-9)


@given(
    problem=problems(rows=(9, 65, 330), features=(1, 3, 17)),
    metric=st.sampled_from(EXACT_METRICS),
    algorithm=algorithms,
)
def test_without_queries_no_row_is_its_own_neighbour(isa, problem, metric, algorithm):
    X, _ = problem.arrays(metric)
    found = NearestNeighbors(n_neighbors=3, metric=metric, algorithm=algorithm).fit(X).kneighbors()
    assert_identical(found, nearest_others(distances(X, X, metric), 3))


@given(problem=problems(rows=(9, 65, 420)), metric=st.sampled_from(EXACT_METRICS), algorithm=algorithms)
def test_radius_search_includes_the_boundary(isa, problem, metric, algorithm):
    X, queries = problem.arrays(metric)
    D = distances(queries, X, metric)
    radius = float(np.quantile(D, 0.1, method="lower"))
    search = NearestNeighbors(metric=metric, algorithm=algorithm).fit(X)
    distance, indices = search.radius_neighbors(queries, radius, sort_results=True)
    for row, expected in enumerate(within(D, radius)):
        assert_identical((distance[row], indices[row]), (D[row, expected], expected))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_ties_on_a_grid_go_to_the_lower_row(algorithm, metric):
    grid = np.random.default_rng(0).permutation(np.indices((40, 40)).reshape(2, -1).T)
    found = NearestNeighbors(n_neighbors=3, metric=metric, algorithm=algorithm).fit(grid).kneighbors(grid[:90])
    assert_identical(found, nearest(distances(grid[:90], grid, metric), 3))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_large_offset_changes_no_neighbour(algorithm, dtype):
    X, queries = offset_rows(dtype)
    queries = np.vstack([queries, X[:10]])
    found = NearestNeighbors(algorithm=algorithm).fit(X).kneighbors(queries)
    assert_identical(found, nearest(distances(queries, X), 5))


@pytest.mark.parametrize("metric", EXACT_METRICS)
def test_wide_sparse_and_mixed_input(metric):
    X, queries = mostly_zero(300), mostly_zero(20, seed=1)
    X[3], X[9], queries[0], queries[1] = 0, X[5], 0, X[5]
    search = NearestNeighbors(metric=metric).fit(widened(X))
    D = distances(queries, X, metric)
    assert_nearest_to_rounding(search.kneighbors(widened(queries)), D)
    assert_nearest_to_rounding(search.kneighbors(widened(queries).toarray()), D)


def test_precomputed_and_callable_metrics():
    X, queries = Problem(0, rows=40, queries=10, features=3, kind="grid", dtype="float64").arrays()
    square, D = distances(X, X, "manhattan"), distances(queries, X, "manhattan")
    precomputed = NearestNeighbors(metric="precomputed").fit(square)
    assert_identical(precomputed.kneighbors(D), nearest(D, 5))
    assert_identical(precomputed.kneighbors(), nearest_others(square, 5))
    called = NearestNeighbors(metric=lambda x, y: abs(x - y).sum()).fit(X)
    assert_identical(called.kneighbors(queries), nearest(D, 5))


def test_more_neighbours_than_rows_is_an_error():
    search = NearestNeighbors(n_neighbors=4).fit(np.eye(4))
    with pytest.raises(ValueError, match="n_neighbors"):
        search.kneighbors(np.eye(4), n_neighbors=5)
    with pytest.raises(ValueError, match="n_neighbors"):
        search.kneighbors()


def test_chi2_names_a_negative_entry_in_rows_or_queries():
    X = np.ones((9, 6))
    search = NearestNeighbors(metric="chi2").fit(X.copy())
    X[7, 4] = -1
    for method in (search.kneighbors, search.fit):
        with pytest.raises(ValueError, match=r"^Negative values in data.*row 7.*column 4"):
            method(X)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_cosine_neighbours_do_not_depend_on_the_scale(scale):
    X, _, queries = blobs()
    found = NearestNeighbors(metric="cosine").fit(X * scale).kneighbors(queries * scale)
    assert_nearest_to_rounding(found, distances(queries, X, "cosine"))


def test_overflowing_distances_are_an_error():
    X, _, queries = blobs()
    with pytest.raises(ValueError, match="overflows"):
        NearestNeighbors(p=200).fit(1e3 * X).kneighbors(1e3 * queries)
    with pytest.raises(ValueError, match=r"beyond 1e\+150, in row 0, column 0"):
        NearestNeighbors().fit(1e160 * X)


def test_a_sparse_format_that_pads_with_zeros_is_refused_as_distances():
    with pytest.raises(ValueError, match="bsr"):
        NearestNeighbors(metric="precomputed").fit(sp.bsr_array(np.eye(8), blocksize=(2, 2)))


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_mahalanobis_in_a_cluster_far_from_the_median(algorithm):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(100, 2)), 1e7 + rng.normal(size=(500, 2))
    X[60:80] += 1e7
    X[80:] += 4e7
    search = NearestNeighbors(n_neighbors=1, algorithm=algorithm, metric="mahalanobis", metric_params={"VI": np.eye(2)})
    assert_array_equal(search.fit(X).kneighbors(queries)[1], nearest(distances(queries, X), 1)[1])


def test_a_billion_sparse_columns_need_no_table_of_that_size():
    X = mostly_zero(60)
    wide = widened(X, width=2**30)
    assert_nearest_to_rounding(NearestNeighbors().fit(wide[20:]).kneighbors(wide[:20]), distances(X[:20], X[20:]))
    assert_allclose(pairwise_distances(wide), distances(X, X), atol=1e-12)
