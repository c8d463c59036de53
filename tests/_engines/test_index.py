"""The choice of search method, and that every method gives the brute force's bits."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from fastclf._engines.neighbors.index import Index
from fastclf._engines.neighbors.results import Nearest, Within
from fastclf._runtime.threads import Team
from fastclf.metrics._definitions import DISTANCES
from fastclf.reference.metrics import distances
from fastclf.reference.neighbors import nearest


def normal(rows, features, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, features))


def search(X, queries, metric="euclidean", k=5, tree=None, n_jobs=2):
    """Return the method used, having checked its answer on some of the queries."""
    results = Nearest(queries.shape[0], k)
    method = Index(X, DISTANCES[metric](X.shape[1]), tree).search(queries, results, Team(n_jobs))
    X, queries = (A.toarray() if sp.issparse(A) else A for A in (X, queries))
    step = max(1, len(queries) // 24)
    with np.errstate(all="ignore"):
        expected = nearest(distances(queries[::step], X, metric), k)
    for found, true in zip(results.found(), expected, strict=True):
        assert_array_equal(found[::step], true)
    return method


@pytest.mark.parametrize(
    ("features", "n_queries", "method"),
    [(64, 1, "exact"), (64, 100, "bytes"), (64, 600, "bytes"), (4, 50, "floats"), (4, 2000, "tree")],
)
def test_the_method_follows_the_shape(isa, features, n_queries, method):
    assert search(normal(6000, features), normal(n_queries, features, 1)) == method


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_codes_are_given_up_where_they_cannot_tell_rows_apart(isa, metric):
    X = normal(6100, 40)
    X[::2] += 1e5
    assert search(X[100:], X[:100], metric) == "floats"


def test_a_tree_is_given_up_where_it_cannot_prune():
    assert search(normal(20_000, 20), normal(8000, 20, 1)) == "bytes"


def test_single_queries_earn_an_index_in_time():
    index, methods = Index(normal(3000, 3), DISTANCES["euclidean"](3)), []
    for query in normal(100, 3, 1):
        methods.append(index.search(query[None], Nearest(1, 5), Team(1)))
    assert (methods[0], methods[-1]) == ("exact", "tree")


@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "chi2"])
@pytest.mark.parametrize("scale", [1e-170, 1e-42, 1e-21, 1e14, 1e19, 1e39, 1e100])
def test_values_beyond_the_range_of_float32(isa, tree, metric, scale):
    X = abs(normal(330, 17)) * scale
    assert search(X[30:], X[:30], metric, tree=tree) != "exact"


@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_few_wild_and_zero_rows(isa, tree, metric):
    X = normal(540, 20)
    X[[3, 100]], X[[5, 200, 300]], X[7] = 1e30, 0, 1e-40
    assert search(X[40:], X[:40], metric, tree=tree) != "exact"


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_bounds_hold_when_all_rounding_errors_point_one_way(isa, metric):
    # Rows along one line, each just off a grid, are the case in which the triangle inequality is tight.
    X = np.outer(np.random.default_rng(0).uniform(0, 2, 2040), np.ones(32)) + 1e-3 * normal(2040, 32)
    X[:, 0] = np.resize([100, -100], len(X))
    assert search(X[40:], X[:40], metric, tree=False) != "exact"


@pytest.mark.parametrize("k", [1, 40, 700])
def test_many_copies_in_a_tree(isa, k):
    X = np.random.default_rng(0).integers(0, 2, (30_000, 3)).astype(np.float32)
    assert search(X, X[:100] + np.float32(0.25), k=k, tree=True) == "tree"


def test_rows_that_differ_only_in_float64_are_not_taken_for_copies():
    X = np.resize([0.0, 1e3], (4000, 1)) + 1e-9 * normal(4000, 1)
    assert search(X, X[-50:], tree=True) == "tree"


@pytest.mark.parametrize("n_jobs", [1, 7])
@pytest.mark.parametrize("n_queries", [1, 9])
def test_shards_of_the_training_rows_merge_in_order(n_jobs, n_queries):
    X = np.random.default_rng(0).integers(0, 2, (60_000, 16)).astype(np.uint8)
    assert search(X, X[:n_queries], k=30, n_jobs=n_jobs) != "tree"


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "chi2"])
def test_sparse_rows_give_the_bits_of_dense_ones(isa, metric):
    X = sp.random_array((330, 1003), density=0.03, format="csr", rng=0)
    assert search(X[30:], X[:30], metric) in ("sparse", "exact")


@pytest.mark.parametrize("tree", [False, True])
def test_a_row_exactly_at_the_radius_is_kept(isa, tree):
    X, queries = normal(800, 33), normal(8, 33, 1)
    index, true = Index(X, DISTANCES["euclidean"](33), tree), distances(queries, X)
    for radius in np.sort(true[0])[:60:6]:
        results = Within(len(queries), radius)
        index.search(queries, results, Team(1))
        assert_array_equal(results.found()[2], (true <= radius).sum(axis=1))


@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("k", [1, 6, 100])
@pytest.mark.parametrize("decimals", [0, 9])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_an_unordered_search_finds_the_same_set(isa, tree, k, decimals, metric):
    X, queries = np.split(normal(1800, 24).round(decimals), [1500])
    index, ordered, unordered = Index(X, DISTANCES[metric](24), tree), Nearest(300, k), Nearest(300, k, unordered=True)
    index.search(queries, ordered, Team(1))
    index.search(queries, unordered, Team(1))
    assert_array_equal(np.sort(unordered.found()[1]), np.sort(ordered.found()[1]))
