"""The forms that NearestNeighbors gives its results in, against scikit-learn's."""

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs

from fastclf.neighbors import NearestNeighbors

X, _, QUERIES = blobs()
with_and_without_queries = pytest.mark.parametrize("queries", [QUERIES, None], ids=["queries", "training"])


def both(**params):
    return NearestNeighbors(**params).fit(X), sklearn.neighbors.NearestNeighbors(**params).fit(X)


@with_and_without_queries
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"p": 1},
        {"p": 3},
        {"p": np.inf},
        {"metric": "cosine"},
        {"metric": "sqeuclidean"},
        {"metric": "canberra"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.linalg.inv(np.cov(X.T))}},
    ],
)
def test_kneighbors(params, queries):
    ours, theirs = both(**params)
    distance, indices = theirs.kneighbors(queries)
    assert_allclose(ours.kneighbors(queries)[0], distance, rtol=1e-9)
    assert_array_equal(ours.kneighbors(queries, return_distance=False), indices)
    assert (ours.effective_metric_, ours.n_samples_fit_) == (theirs.effective_metric_, theirs.n_samples_fit_)


@with_and_without_queries
def test_radius_neighbors(queries):
    ours, theirs = (search.radius_neighbors(queries, return_distance=False) for search in both(radius=1.5))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert [sorted(row) for row in ours] == [sorted(row) for row in theirs]


@with_and_without_queries
@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graph(method, mode, queries):
    ours, theirs = (getattr(search, method)(queries, mode=mode) for search in both(radius=1.5))
    assert (ours.format, ours.nnz) == (theirs.format, theirs.nnz)
    assert_allclose(ours.toarray(), theirs.toarray(), rtol=1e-9)


@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
def test_an_unknown_mode_is_named(method):
    with pytest.raises(ValueError, match="mode"):
        getattr(NearestNeighbors().fit(X), method)(mode="nearness")
