"""KNeighborsClassifier's votes against the reference and scikit-learn."""

import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, problems
from sklearn.model_selection import cross_val_score

from fastclf.neighbors import KNeighborsClassifier
from fastclf.reference.metrics import distances
from fastclf.reference.neighbors import nearest, vote, vote_weights


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@given(
    problem=problems(rows=(9, 65, 420)),
    k=st.integers(1, 9),
    metric=st.sampled_from(("euclidean", "manhattan", "cosine", "chi2")),
    class_weight=st.sampled_from(((1, 1, 1), (0.5, 4, 1))),
)
def test_matches_reference(isa, weights, problem, k, metric, class_weight):
    (X, queries), y = problem.arrays(metric), problem.labels()
    distance, indices = nearest(distances(queries, X, metric), k)
    expected = vote(y[indices], vote_weights(distance, weights), 3, class_weight)
    model = KNeighborsClassifier(k, weights=weights, metric=metric, class_weight=dict(enumerate(class_weight)))
    shares = model.fit(X, y).predict_proba(queries)
    assert_allclose(shares, expected, rtol=1e-12)
    assert_array_equal(model.predict(queries), shares.argmax(axis=1))


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda distance: np.exp(-distance)])
@pytest.mark.parametrize("params", [{}, {"n_neighbors": 4, "p": 1}, {"metric": "cosine"}])
def test_matches_scikit_learn(weights, params):
    X, y, queries = blobs(spread=0.7)
    y = np.array(["pear", "apple", "fig"])[y]
    ours = KNeighborsClassifier(weights=weights, **params).fit(X, y)
    theirs = sklearn.neighbors.KNeighborsClassifier(weights=weights, **params).fit(X, y)
    assert_array_equal(ours.classes_, theirs.classes_)
    for rows in (queries, None):
        assert_array_equal(ours.predict(rows), theirs.predict(rows))
        assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=1e-9)


def test_a_tied_vote_goes_to_the_first_class():
    model = KNeighborsClassifier(2).fit([[0], [3]], ["b", "a"])
    assert model.predict([[1]]).tolist() == ["a"]


def test_exact_matches_take_the_whole_distance_weighted_vote():
    model = KNeighborsClassifier(4, weights="distance").fit([[0], [0], [1e-9], [1e-9]], [0, 1, 2, 2])
    assert_array_equal(model.predict_proba([[0]]), [[0.5, 0.5, 0]])


def test_balanced_class_weight_cancels_class_sizes():
    model = KNeighborsClassifier(4, class_weight="balanced").fit([[0], [1], [2], [3]], [0, 0, 0, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.5, 0.5]])


def test_precomputed_distances_can_be_cross_validated():
    X, y, _ = blobs(spread=0.7)
    precomputed = cross_val_score(KNeighborsClassifier(metric="precomputed"), distances(X, X), y)
    assert_array_equal(precomputed, cross_val_score(KNeighborsClassifier(), X, y))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_goes_to_stderr_only_when_asked(capsys, verbose):
    X, y, queries = blobs()
    KNeighborsClassifier(verbose=verbose).fit(X, y).predict(queries)
    out, err = capsys.readouterr()
    assert (out, bool(err)) == ("", verbose)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_infinite_weights_from_a_callable_take_the_whole_vote():
    X, y, _ = blobs(spread=0.5)
    assert_array_equal(KNeighborsClassifier(weights=lambda d: 1 / d).fit(X, y).predict_proba(X), np.eye(3)[y])
