"""KNeighborsClassifierCV's choice of k against the reference and scikit-learn's grid search."""

import numpy as np
import pytest
import sklearn.neighbors
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, problems
from sklearn.model_selection import GridSearchCV, LeaveOneOut

from fastclf.neighbors import KNeighborsClassifier, KNeighborsClassifierCV
from fastclf.reference.metrics import distances
from fastclf.reference.neighbors import leave_one_out


@given(
    problem=problems(rows=(9, 65, 150), features=(1, 3, 17)),
    metric=st.sampled_from(("euclidean", "manhattan")),
    weights=st.sampled_from(("uniform", "distance")),
)
def test_matches_reference(isa, problem, metric, weights):
    (X, _), y = problem.arrays(), problem.labels()
    expected = leave_one_out(distances(X, X, metric), y, range(1, 7), weights)
    model = KNeighborsClassifierCV(6, metric=metric, weights=weights).fit(X, y)
    assert_array_equal(model.cv_results_["n_neighbors"], range(1, 7))
    assert_allclose(model.cv_results_["mean_test_score"], expected)
    assert model.n_neighbors_ == 1 + expected.argmax()
    assert model.best_score_ == pytest.approx(expected.max())


def test_matches_a_leave_one_out_grid_search():
    X, y, _ = blobs(rows=24, spread=0.7)
    grid = {"n_neighbors": [1, 4, 9]}
    theirs = GridSearchCV(sklearn.neighbors.KNeighborsClassifier(), grid, cv=LeaveOneOut()).fit(X, y)
    ours = KNeighborsClassifierCV(**grid).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.n_neighbors_ == theirs.best_params_["n_neighbors"]


def test_class_weight_applies_to_the_held_out_votes():
    X, y, _ = blobs(spread=0.7)
    model = KNeighborsClassifierCV(8, class_weight={0: 4, 1: 1, 2: 0.5}).fit(X, y)
    expected = leave_one_out(distances(X, X), y, range(1, 9), class_weight=[4, 1, 0.5])
    assert_allclose(model.cv_results_["mean_test_score"], expected)


def test_predicts_with_the_chosen_k():
    X, y, queries = blobs(spread=0.7)
    model = KNeighborsClassifierCV().fit(X, y)
    plain = KNeighborsClassifier(model.n_neighbors_).fit(X, y)
    assert_array_equal(model.predict_proba(queries), plain.predict_proba(queries))
    assert_array_equal(model.kneighbors(queries)[1], plain.kneighbors(queries)[1])


def test_the_smallest_of_equally_good_candidates_wins():
    X, y, _ = blobs(spread=50)
    assert KNeighborsClassifierCV([7, 3, 5]).fit(X, y).n_neighbors_ == 3


def test_the_range_stops_at_the_number_of_other_rows():
    X, y, _ = blobs(rows=9)
    assert_array_equal(KNeighborsClassifierCV().fit(X, y).cv_results_["n_neighbors"], np.arange(1, 9))


@pytest.mark.parametrize("candidates", [0, [], [0, 3], [2.5]], ids=str)
def test_bad_candidates_are_named(candidates):
    X, y, _ = blobs()
    with pytest.raises(ValueError, match="n_neighbors"):
        KNeighborsClassifierCV(candidates).fit(X, y)
