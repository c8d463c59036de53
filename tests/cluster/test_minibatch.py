"""MiniBatchKMeans against the reference and scikit-learn."""

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import UNTIED_KINDS, blobs, problems

from fastclf.cluster import MiniBatchKMeans
from fastclf.reference.cluster import assign, mini_batch_step

X, Y, QUERIES = blobs(rows=600, classes=6)


@given(problem=problems(rows=(65, 420), kinds=UNTIED_KINDS, dtypes=("float64",)), k=st.integers(1, 9))
def test_partial_fit_matches_reference(isa, problem, k):
    (X, queries), weights = problem.arrays(), problem.weights()
    centers, seen = X[:k], np.zeros(k)
    model = MiniBatchKMeans(k, init=centers, reassignment_ratio=0)
    for batch in np.array_split(np.arange(len(X)), 3):
        model.partial_fit(X[batch], sample_weight=weights[batch])
        centers, seen = mini_batch_step(X[batch], weights[batch], centers, seen)
    assert (abs(model.cluster_centers_ - centers) <= 1e-13 * abs(X).max(axis=0)).all()
    assert_array_equal(model.predict(queries), assign(queries, model.cluster_centers_)[0])


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"batch_size": 64},
        {"batch_size": 64, "init": "random"},
        {"batch_size": 64, "n_init": 2, "init_size": 100},
        {"batch_size": 64, "reassignment_ratio": 0.5, "max_iter": 3},
        {"batch_size": 64, "max_no_improvement": None, "max_iter": 2},
        {"batch_size": 64, "compute_labels": False},
        {"batch_size": 64, "tol": 1e-2},
    ],
    ids=str,
)
def test_fit_matches_scikit_learn_with_the_same_seed(params):
    ours = MiniBatchKMeans(random_state=3, **params).fit(X)
    theirs = sklearn.cluster.MiniBatchKMeans(random_state=3, **params).fit(X)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_array_equal(getattr(ours, "labels_", []), getattr(theirs, "labels_", []))


def test_weighted_fit_matches_scikit_learn_with_the_same_seed():
    ours, theirs = (
        cls(batch_size=64, random_state=3).fit(X, sample_weight=1.0 + Y)
        for cls in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("after_fit", [False, True])
def test_partial_fit_matches_scikit_learn_with_the_same_seed(after_fit):
    ours, theirs = MiniBatchKMeans(random_state=3), sklearn.cluster.MiniBatchKMeans(random_state=3)
    for model in (ours, theirs):
        if after_fit:
            model.fit(X)
        for batch in np.split(X, 10):
            model.partial_fit(batch)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_steps_ == theirs.n_steps_


def test_a_refused_batch_leaves_the_model_as_it_was():
    disturbed, plain = (MiniBatchKMeans(random_state=0).partial_fit(X[:100]) for _ in range(2))
    with pytest.raises(ValueError, match="features"):
        disturbed.partial_fit(X[:100, :2])
    assert_array_equal(disturbed.partial_fit(X).cluster_centers_, plain.partial_fit(X).cluster_centers_)


def test_partial_fit_leaves_the_initial_centres_alone():
    init = X[:4].copy()
    MiniBatchKMeans(4, init=init).partial_fit(X)
    assert_array_equal(init, X[:4])


def test_partial_fit_goes_on_from_centres_that_the_user_has_set():
    X = blobs()[0]
    model = MiniBatchKMeans(2, random_state=0, reassignment_ratio=0).partial_fit(X)
    model.cluster_centers_[1] = 1e3
    assert (model.partial_fit(X).cluster_centers_[1] == 1e3).all()


def test_fit_transform_takes_weights_by_position():
    X, weights = blobs()[0], np.arange(120)
    model = MiniBatchKMeans(2, random_state=0)
    assert_allclose(model.fit_transform(X, None, weights), model.fit(X, sample_weight=weights).transform(X))
