"""KMeans against the reference and scikit-learn."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import DTYPES, UNTIED_KINDS, blobs, mostly_zero, offset_rows, problems, widened
from sklearn.exceptions import ConvergenceWarning

from fastclf._simd import dispatch
from fastclf.cluster import KMeans
from fastclf.reference.cluster import assign, inertia, kmeans_plusplus, lloyd, lloyd_step
from fastclf.reference.metrics import distances

# Whole runs are compared only where rounding cannot flip a label and send them apart.
untied_problems = problems(rows=(65, 420), features=(1, 3, 17, 33), kinds=UNTIED_KINDS, dtypes=("float64",))


def assert_same_centers(actual, expected, X):
    assert actual.dtype == X.dtype
    size = abs(X).max(axis=0).astype(float)
    assert (abs(actual - expected) - (5e-7 if X.dtype == np.float32 else 1e-13) * size).max() <= 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(problem=problems(rows=(65, 420, 1100)), k=st.sampled_from((7, 1, 2, 40)))
def test_one_step_and_the_labels_match_reference(isa, problem, k):
    (X, queries), weights = problem.arrays(), problem.weights()
    init = np.random.default_rng(0).permutation(np.unique(X, axis=0))[:k]
    model = KMeans(len(init), init=init, max_iter=1).fit(X, sample_weight=weights)
    centers = model.cluster_centers_
    assert_same_centers(centers, lloyd_step(X, weights, init)[0], X)
    assert_array_equal(model.labels_, assign(X, centers)[0])
    assert_array_equal(model.predict(queries), assign(queries, centers)[0])
    assert model.inertia_ == pytest.approx(inertia(X, weights, centers), rel=1e-6)


@given(problem=untied_problems, k=st.integers(1, 8), tol=st.sampled_from((1e-4, 0, 1e-2)))
def test_a_whole_run_matches_reference(isa, problem, k, tol):
    (X, _), weights = problem.arrays(), problem.weights()
    init = kmeans_plusplus(X, weights, k, np.random.RandomState(problem.seed))
    centers, steps = lloyd(X, weights, init, tol=tol)
    model = KMeans(k, tol=tol, random_state=problem.seed).fit(X, sample_weight=weights)
    assert_same_centers(model.cluster_centers_, centers, X)
    assert_array_equal(model.labels_, assign(X, centers)[0])
    assert model.n_iter_ == steps


def random_rows(X, n_clusters, random_state):
    return X[random_state.permutation(X.shape[0])[:n_clusters]]


@pytest.mark.parametrize(
    "params",
    [{}, {"n_init": 4}, {"init": "random"}, {"init": random_rows}, {"algorithm": "elkan"}, {"max_iter": 2}],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_scikit_learn_with_the_same_seed(params, weighted):
    X, y, queries = blobs(rows=300, classes=6)
    weights = 1.0 + y if weighted else None
    # With weights the two libraries scale tol by different variances.
    params = {"random_state": 3, "tol": 0 if weighted else 1e-4, **params}
    ours = KMeans(**params).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(**params).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_allclose(ours.transform(queries), theirs.transform(queries), rtol=1e-9)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(queries) == pytest.approx(theirs.score(queries))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_offset_changes_no_label(isa, dtype):
    X, queries = offset_rows(dtype)
    model = KMeans(5, init=X[:5], tol=0).fit(X)
    centers = model.cluster_centers_
    assert_array_equal(model.labels_, assign(X, centers)[0])
    assert_same_centers(centers, lloyd_step(X, np.ones(len(X)), centers)[0], X)
    assert_allclose(model.transform(queries), distances(queries, centers), rtol=5e-5)


def test_wide_sparse_input_matches_reference():
    X = mostly_zero(300)
    centers, _ = lloyd(X, np.ones(len(X)), X[:6], tol=0)
    model = KMeans(6, init=widened(X[:6]).toarray(), tol=0).fit(widened(X))
    assert_allclose(model.cluster_centers_, widened(centers).toarray(), atol=1e-12)
    assert_array_equal(model.labels_, assign(X, centers)[0])


def test_a_tie_goes_to_the_lower_centre():
    centers = np.array([[2.0], [0.0], [4.0]])
    assert KMeans(3, init=centers).fit(centers).predict([[1.0], [3.0]]).tolist() == [0, 0]


def test_an_empty_cluster_takes_the_farthest_row():
    X = np.array([[0.0], [1.0], [2.0], [9.0]])
    model = KMeans(2, init=np.array([[1.0], [100.0]]), max_iter=1).fit(X)
    assert_allclose(model.cluster_centers_, [[1], [9]])


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match="distinct"):
        model = KMeans(3, random_state=0).fit(np.repeat([[0.0], [1.0]], 10, axis=0))
    assert model.inertia_ == 0


@pytest.mark.parametrize(
    ("params", "cause"), [({"n_clusters": 5}, "n_clusters"), ({"n_clusters": 2, "init": np.eye(2)}, "init")]
)
def test_parameters_that_do_not_suit_the_data_are_named(params, cause):
    with pytest.raises(ValueError, match=cause):
        KMeans(**params).fit(np.eye(4))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_goes_to_stderr_only_when_asked(capsys, verbose):
    KMeans(3, verbose=verbose, random_state=0).fit(blobs()[0])
    out, err = capsys.readouterr()
    assert (out, bool(err)) == ("", verbose)


@pytest.mark.parametrize("width", [7, 200, 1001, 4100])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_rows_break_ties_as_dense_ones_do(width, seed):
    X = 0.1 * (np.random.default_rng(seed).random((300, width)) < 0.03)
    ours, dense = (KMeans(8, random_state=seed).fit(rows) for rows in (sp.csr_array(X), X))
    assert_array_equal(ours.labels_, dense.labels_)


def test_tied_seeds_are_the_same_at_every_level(isa):
    X = np.random.default_rng(22).normal(size=(100, 2)).round(1)
    labels = KMeans(30, random_state=22).fit(X).labels_
    dispatch.use_level("baseline")
    assert_array_equal(KMeans(30, random_state=22).fit(X).labels_, labels)
