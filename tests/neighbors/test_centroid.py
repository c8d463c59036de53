"""NearestCentroid against the reference and scikit-learn."""

import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import UNTIED_KINDS, blobs, positive_definite, problems

from fastclf.neighbors import NearestCentroid
from fastclf.reference.metrics import distances
from fastclf.reference.neighbors import centroids, nearest_centroid

METRICS = ("euclidean", "manhattan", "mahalanobis")
X, Y, QUERIES = blobs(rows=100, spread=0.7)


@pytest.mark.parametrize("center", ["mean", "median"])
@given(problem=problems(rows=(9, 65, 420)))
def test_centroids_match_reference(isa, center, problem):
    (X, _), y, weights = problem.arrays(), problem.labels(), problem.weights()
    repeated = np.repeat(np.arange(len(X)), weights.astype(int))
    model = NearestCentroid(center=center).fit(X, y, sample_weight=weights)
    error = abs(model.centroids_ - centroids(X[repeated], y[repeated], center))
    assert (error <= 1e-12 * abs(X).max(axis=0).astype(float)).all()


@pytest.mark.parametrize("metric", METRICS)
@given(
    problem=problems(rows=(30, 65, 270), features=(1, 3, 17, 33), kinds=UNTIED_KINDS),
    center=st.sampled_from(("mean", "median")),
)
def test_predictions_match_reference(isa, metric, problem, center):
    (X, queries), y = problem.arrays(), problem.labels()
    model = NearestCentroid(metric, center=center).fit(X, y)
    assert_array_equal(model.predict(queries), nearest_centroid(X, y, queries, metric, center))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("priors", ["uniform", "empirical", [0.6, 0.1, 0.3]], ids=str)
@pytest.mark.parametrize("shrink_threshold", [None, 0.8])
def test_matches_scikit_learn(metric, priors, shrink_threshold):
    params = {"metric": metric, "priors": priors, "shrink_threshold": shrink_threshold}
    ours, theirs = NearestCentroid(**params).fit(X, Y), sklearn.neighbors.NearestCentroid(**params).fit(X, Y)
    for name in ("centroids_", "deviations_", "within_class_std_dev_", "class_prior_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, err_msg=name)
    # scikit-learn cannot predict with the L1 metric and unequal priors.
    if metric == "euclidean" or priors == "uniform":
        assert_array_equal(ours.predict(QUERIES), theirs.predict(QUERIES))
    if metric == "euclidean" and priors != "uniform":
        assert_allclose(ours.decision_function(QUERIES), theirs.decision_function(QUERIES), atol=1e-9)
        assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), atol=1e-9)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("priors", ["uniform", [0.6, 0.1, 0.3]], ids=str)
def test_scores_agree_with_predictions(metric, priors):
    units = np.logspace(-1, 1, X.shape[1])
    model = NearestCentroid(metric, priors=priors).fit(X * units, Y)
    for scores in (model.predict_proba, model.decision_function):
        assert_array_equal(scores(QUERIES * units).argmax(axis=1), model.predict(QUERIES * units))


@pytest.mark.parametrize(("metric", "center"), list(zip(METRICS, ("mean", "median", "mean"), strict=True)))
def test_the_automatic_centre_suits_the_metric(metric, center):
    assert_allclose(NearestCentroid(metric).fit(X, Y).centroids_, centroids(X, Y, center))


def test_mahalanobis_with_a_given_matrix():
    VI = positive_definite(X.shape[1])
    model = NearestCentroid("mahalanobis", metric_params={"VI": VI}).fit(X, Y)
    expected = distances(QUERIES, centroids(X, Y), "mahalanobis", VI=VI).argmin(axis=1)
    assert_array_equal(model.predict(QUERIES), expected)


@pytest.mark.parametrize("metric", METRICS)
def test_a_class_without_weight_keeps_a_column_of_zeros(metric):
    model = NearestCentroid(metric).fit(X, Y, sample_weight=(Y != 1).astype(float))
    assert_array_equal(model.classes_, [0, 1, 2])
    assert not model.predict_proba(QUERIES)[:, 1].any()
    assert set(model.predict(QUERIES)) == {0, 2}


def test_one_class_is_an_error():
    with pytest.raises(ValueError, match="class"):
        NearestCentroid().fit(X, np.zeros(len(X)))


@pytest.mark.parametrize("priors", [[0.5, 0.5], [1.2, -0.1, -0.1]], ids=str)
def test_bad_priors_are_named(priors):
    with pytest.raises(ValueError, match="priors"):
        NearestCentroid(priors=priors).fit(X, Y)


@pytest.mark.parametrize("params", [{"shrink_threshold": 0.5}, {"metric": "mahalanobis"}], ids=str)
def test_weights_that_sum_to_one_are_not_taken_for_a_single_row(params):
    weighted = NearestCentroid(**params).fit(X, Y, np.full(len(X), 1 / len(X)))
    assert_allclose(weighted.decision_function(QUERIES), NearestCentroid(**params).fit(X, Y).decision_function(QUERIES))
