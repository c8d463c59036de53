"""SVC has scikit-learn's attributes and answers, and chooses gamma from the data."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, mostly_zero, widened
from sklearn.model_selection import cross_val_score
from svm.duals import dense, gram

from fastclf import SVC
from fastclf.reference import metrics

X, Y, QUERIES = blobs(spread=0.8)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, len(X))
COUNTS = np.random.default_rng(0).poisson(np.array([[30, 20, 0, 9], [20, 30, 0, 9], [20, 20, 0, 25]])[Y])


def both(X, y, weights=None, **params):
    return [cls(tol=1e-8, **params).fit(X, y, sample_weight=weights) for cls in (SVC, sklearn.svm.SVC)]


def assert_same_model(ours, theirs, queries):
    for name in ("classes_", "support_", "n_support_", "shape_fit_", "fit_status_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert ours.n_iter_.shape == ours.objective_.shape == ours.kkt_violation_.shape == theirs.n_iter_.shape
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(dense(ours.dual_coef_), dense(theirs.dual_coef_), atol=5e-3, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, strict=True)
    assert_allclose(ours.decision_function(queries), theirs.decision_function(queries), atol=1e-3, strict=True)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"C": 10, "gamma": 0.5},
        {"gamma": "auto", "decision_function_shape": "ovo"},
        {"kernel": "linear"},
        {"kernel": "poly"},
        {"kernel": "poly", "degree": 2, "coef0": 1.5},
        {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
        {"class_weight": {"b": 3, "c": 0.5}},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_scikit_learns_model(n_classes, params):
    X, y, queries = blobs(rows=123, classes=n_classes, spread=0.8)
    ours, theirs = both(X, np.array(["c", "b", "d", "a"])[y], **params)
    assert_same_model(ours, theirs, queries)
    assert_array_equal(ours.support_vectors_, theirs.support_vectors_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, {0: 2, 1: 0.3}])
def test_sample_weights(n_classes, class_weight):
    assert_same_model(*both(X, Y % n_classes, WEIGHTS, gamma=0.2, class_weight=class_weight), QUERIES)


def test_balanced_classes_have_equal_total_weight():
    totals = np.bincount(Y, WEIGHTS * (1 + Y))
    model = SVC(class_weight="balanced").fit(X, Y, WEIGHTS * (1 + Y))
    assert_allclose(model.class_weight_, totals.mean() / totals)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_sparse_rows(kernel):
    rows = widened(mostly_zero(160), width=2400)
    rows = sp.csr_array((rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), shape=rows.shape)
    ours, theirs = both(rows[:120], Y, kernel=kernel)
    assert_same_model(ours, theirs, rows[120:])
    assert sp.issparse(ours.support_vectors_)
    assert_array_equal(ours.support_vectors_.toarray(), theirs.support_vectors_.toarray())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_precomputed_kernel(n_classes):
    assert_same_model(*both(gram(X, X, "rbf"), Y % n_classes, WEIGHTS, kernel="precomputed"), gram(QUERIES, X, "rbf"))


def test_a_precomputed_kernel_is_split_by_rows_and_columns():
    scores = cross_val_score(SVC(kernel="precomputed", tol=1e-8), gram(X, X, "linear"), Y, error_score="raise")
    assert_array_equal(scores, cross_val_score(SVC(kernel="linear", tol=1e-8), X, Y))


def test_a_precomputed_kernel_of_the_wrong_shape():
    K = gram(X, X, "rbf")
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(K[:, :-1], Y)
    with pytest.raises(ValueError, match=r"(?s)(?=.*119).*120"):
        SVC(kernel="precomputed").fit(K, Y).predict(K[:, :-1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_callable_kernel(n_classes):
    assert_same_model(*both(X, Y % n_classes, kernel=lambda A, B: (1 + A @ B.T / 5) ** 2), QUERIES)


@pytest.mark.parametrize(
    "kernel", [lambda A, B: A, lambda A, B: np.full((len(A), len(B)), np.nan)], ids=["wrong shape", "nan"]
)
def test_a_callable_that_returns_no_kernel_matrix(kernel):
    with pytest.raises(ValueError, match=r"(?i)kernel"):
        SVC(kernel=kernel).fit(X, Y)


def test_breaking_ties():
    X, y, _ = blobs(classes=5, features=2, spread=0.5)
    queries = np.random.default_rng(1).normal(size=(400, 2))
    ours, theirs = both(X, y, break_ties=True)
    assert_array_equal(ours.predict(queries), ours.decision_function(queries).argmax(axis=1))
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    first, their_first = both(X, y)
    assert_array_equal(first.predict(queries), their_first.predict(queries))
    assert (first.predict(queries) != ours.predict(queries)).any()


def test_ties_cannot_be_broken_with_one_against_one_decisions():
    with pytest.raises(ValueError, match="break_ties"):
        SVC(break_ties=True, decision_function_shape="ovo").fit(X, Y).predict(QUERIES)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_only_a_linear_kernel_has_coefficients(n_classes):
    ours, theirs = both(X, Y % n_classes, kernel="linear", decision_function_shape="ovo")
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, strict=True)
    assert_allclose((QUERIES @ ours.coef_.T + ours.intercept_).squeeze(), ours.decision_function(QUERIES), atol=1e-4)
    assert not hasattr(ours.set_params(kernel="rbf").fit(X, Y), "coef_")


def test_the_model_does_not_change_with_the_callers_array():
    rows = X.copy()
    model = SVC().fit(rows, Y)
    before = model.decision_function(QUERIES)
    rows[:] = 0
    assert_array_equal(model.decision_function(QUERIES), before)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_scale_is_one_over_the_weighted_variance(container):
    rows, counts = X * (X > 0), np.arange(len(X)) % 4
    assert_allclose(SVC().fit(container(rows), Y).gamma_, 1 / (5 * rows.var()))
    assert_allclose(SVC().fit(container(rows), Y, counts).gamma_, 1 / (5 * rows.repeat(counts, axis=0).var()))


def test_scale_far_from_the_origin():
    rows = (X + 1e4).astype(np.float32)
    assert_allclose(SVC().fit(rows, Y).gamma_, 1 / (5 * rows.var(dtype=np.float64)), rtol=1e-6)


@pytest.mark.parametrize(("gamma", "expected"), [("scale", 1), ("auto", 0.2), (0.7, 0.7)])
def test_gamma_on_constant_rows(gamma, expected):
    assert SVC(gamma=gamma).fit(np.ones_like(X), Y).gamma_ == expected


def test_scale_for_chi2_is_one_over_the_mean_distance():
    distances = metrics.distances(COUNTS, COUNTS, "chi2")
    assert_allclose(SVC(kernel="chi2").fit(COUNTS, Y).gamma_, 1 / distances.mean(), rtol=1e-5)
    mean = np.average(distances, weights=np.outer(WEIGHTS, WEIGHTS))
    assert_allclose(SVC(kernel="chi2").fit(COUNTS, Y, WEIGHTS).gamma_, 1 / mean, rtol=1e-5)


def test_scale_for_chi2_on_many_rows_comes_from_a_fixed_sample():
    rows, y = COUNTS.repeat(20, axis=0), Y.repeat(20)
    first, second = (SVC(kernel="chi2", random_state=seed).fit(rows, y).gamma_ for seed in (0, 1))
    assert first == second
    assert_allclose(first, SVC(kernel="chi2").fit(COUNTS, Y).gamma_, rtol=0.1)


def test_chi2_works_on_raw_counts_in_any_unit():
    counts, shares = (SVC(kernel="chi2", tol=1e-8).fit(unit * COUNTS, Y) for unit in (1000, 0.001))
    assert counts.score(1000 * COUNTS, Y) > 0.8
    assert_allclose(counts.objective_, shares.objective_, rtol=1e-5)


@pytest.mark.parametrize("kernel", ["chi2", "additive_chi2", "intersection"])
def test_an_empty_bin_adds_nothing(kernel):
    rows = np.delete(COUNTS, 2, axis=1)
    with_bin, without = (SVC(kernel=kernel, C=0.1, tol=1e-8).fit(data, Y) for data in (COUNTS, rows))
    assert_allclose(with_bin.objective_, without.objective_, rtol=1e-4, equal_nan=False)
    assert_array_equal(with_bin.predict(COUNTS), without.predict(rows))


@pytest.mark.parametrize("kernel", ["chi2", "additive_chi2", "intersection"])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_a_negative_bin_is_named(kernel, container):
    spoiled = COUNTS.copy()
    spoiled[17, 3] = -1
    with pytest.raises(ValueError, match=r"Negative.*row 17, column 3"):
        SVC(kernel=kernel).fit(container(spoiled), Y)
    with pytest.raises(ValueError, match=r"Negative.*row 17, column 3"):
        SVC(kernel=kernel, C=0.1).fit(container(COUNTS), Y).predict(container(spoiled))
