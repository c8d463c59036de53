"""The reference judges the library, so it is itself checked against scikit-learn and SciPy."""

import numpy as np
import pytest
import sklearn.cluster
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, positive_definite
from scipy.spatial.distance import cdist
from sklearn.covariance import ledoit_wolf
from sklearn.metrics import pairwise_kernels

from fastclf.reference import cluster, metrics, neighbors

X, Y, QUERIES = map(abs, blobs(spread=1))
WEIGHTS = 1.0 + Y


@pytest.mark.parametrize("metric", sorted(set(metrics.DISTANCES) - {"chi2"}))
def test_distances(metric):
    params = {"minkowski": {"p": 3}, "mahalanobis": {"VI": positive_definite(5)}}.get(metric, {})
    expected = cdist(X, QUERIES, metric.replace("manhattan", "cityblock"), **params)
    assert_allclose(metrics.distances(X, QUERIES, metric, **params), expected)


@pytest.mark.parametrize("metric", sorted(set(metrics.KERNELS) - {"intersection"}))
def test_kernels(metric):
    params = {} if metric in ("linear", "cosine", "additive_chi2") else {"gamma": 0.3}
    expected = pairwise_kernels(X, QUERIES, metric, **params)
    assert_allclose(metrics.kernels(X, QUERIES, metric, **params), expected)


def test_histogram_measures():
    first, second = [[1, 0, 3]], [[3, 0, 1]]
    assert metrics.distances(first, second, "chi2") == 2
    assert metrics.kernels(first, second, "intersection") == 2


def test_shrunk_covariance():
    scale = X.std(axis=0)
    assert_allclose(metrics.shrunk_covariance(X), ledoit_wolf(X / scale)[0] * np.outer(scale, scale))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_search_vote_and_leave_one_out(weights):
    model = sklearn.neighbors.KNeighborsClassifier(weights=weights).fit(X, Y)
    distance, indices = neighbors.nearest(metrics.distances(QUERIES, X), 5)
    shares = neighbors.vote(Y[indices], neighbors.vote_weights(distance, weights), 3)
    assert_allclose(shares, model.predict_proba(QUERIES))
    assert_allclose(neighbors.leave_one_out(metrics.distances(X, X), Y, [5], weights), model.score(None, Y))


@pytest.mark.parametrize(("metric", "center"), [("euclidean", "mean"), ("manhattan", "median")])
def test_nearest_centroid(metric, center):
    expected = sklearn.neighbors.NearestCentroid(metric).fit(X, Y).predict(QUERIES)
    assert_array_equal(neighbors.nearest_centroid(X, Y, QUERIES, metric, center), expected)


def test_kmeans_plusplus_and_lloyd():
    model = sklearn.cluster.KMeans(6, tol=0, random_state=0).fit(X, sample_weight=WEIGHTS)
    init = cluster.kmeans_plusplus(X, WEIGHTS, 6, np.random.RandomState(0))
    centers, steps = cluster.lloyd(X, WEIGHTS, init, tol=0)
    assert_allclose(centers, model.cluster_centers_)
    assert steps == model.n_iter_


def test_mini_batch_step():
    centers, seen = X[:4], np.zeros(4)
    model = sklearn.cluster.MiniBatchKMeans(4, init=centers, reassignment_ratio=0)
    for batch in (slice(60), slice(60, None)):
        model.partial_fit(X[batch], sample_weight=WEIGHTS[batch])
        centers, seen = cluster.mini_batch_step(X[batch], WEIGHTS[batch], centers, seen)
    assert_allclose(centers, model.cluster_centers_)
