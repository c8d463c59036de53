"""SVCCV gives the results of a grid search over SVC."""

import numpy as np
import pytest
import scipy.sparse as sp
from exported import answers, assert_same_answers
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from svm.duals import gram

from fastclf import SVC, SVCCV

X, Y, QUERIES = blobs(rows=150, spread=0.8)
CS, GAMMAS = [3, 0.3, 30], [0.4, 0.05]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, len(X))


def assert_same_search(X, y, cv=3, scoring=None, fit_params=None, **params):
    ours = SVCCV(Cs=CS, gammas=GAMMAS, cv=cv, scoring=scoring, tol=1e-8, **params)
    theirs = GridSearchCV(SVC(tol=1e-8, **params), {"C": CS, "gamma": GAMMAS}, cv=cv, scoring=scoring)
    for search in (ours, theirs):
        search.fit(X, y, **(fit_params or {}))
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, values in theirs.cv_results_.items():
        if key.startswith("param_") or key.endswith("test_score"):
            assert_allclose(np.array(ours.cv_results_[key], float), np.array(values, float), atol=1e-4, err_msg=key)
    assert {"C": ours.C_, "gamma": ours.gamma_} == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-4)
    assert_array_equal(ours.support_, theirs.best_estimator_.support_)
    assert_allclose(ours.objective_, theirs.best_estimator_.objective_, rtol=1e-5)
    assert_same_answers(answers(ours, X), answers(theirs.best_estimator_, X), tolerance=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "chi2"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_kernels(kernel, n_classes):
    assert_same_search(abs(X), np.array(["b", "c", "a"])[Y % n_classes], kernel=kernel, degree=2)


@pytest.mark.parametrize(
    "cv",
    [5, KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0)],
    ids=["number", "folds", "samples"],
)
def test_splitters(cv):
    assert_same_search(X, Y, cv=cv)


def test_groups():
    assert_same_search(X, Y, cv=GroupKFold(3), fit_params={"groups": np.arange(len(X)) // 10})


@pytest.mark.parametrize(
    "scoring",
    ["f1_macro", "roc_auc", lambda model, X, y: -abs(model.decision_function(X) - y).mean()],
    ids=["labels", "decisions", "callable"],
)
def test_scorers(scoring):
    assert_same_search(X, Y % 2, scoring=scoring)


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy"])
def test_weights_reach_the_fit_and_the_scorer(scoring):
    assert_same_search(X, Y, scoring=scoring, fit_params={"sample_weight": WEIGHTS})


def test_class_weights_are_balanced_within_each_fold():
    assert_same_search(X, (np.arange(len(X)) < 70) * Y, cv=ShuffleSplit(3, random_state=0), class_weight="balanced")


def test_sparse_rows():
    assert_same_search(sp.csr_array(X * (X > 0)), Y)


def test_a_tiny_cache():
    assert_same_search(X, Y, cache_size=0.01)


def test_a_class_missing_from_a_training_fold():
    assert_same_search(X, np.where(np.arange(len(X)) == 0, 1, 2 * (Y % 2)), cv=KFold(3))


def test_a_precomputed_kernel():
    K = gram(X, X, "rbf")
    ours = SVCCV(Cs=CS, kernel="precomputed", tol=1e-8).fit(K, Y)
    theirs = GridSearchCV(SVC(kernel="precomputed", tol=1e-8), {"C": CS}).fit(K, Y)
    assert theirs.best_params_ == {"C": ours.C_}
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_the_default_grid_surrounds_scale():
    results, scale = SVCCV().fit(X, Y).cv_results_, SVC().fit(X, Y).gamma_
    assert_allclose(np.array(results["param_C"], float), np.repeat([0.1, 1, 10, 100], 3))
    assert_allclose(np.array(results["param_gamma"], float), np.tile([scale / 4, scale, 4 * scale], 4))


def test_the_first_of_equal_scores_wins():
    X, y, _ = blobs(spread=30)
    model = SVCCV(Cs=[10, 1], gammas=[0.002, 0.001]).fit(X, y)
    assert (model.C_, model.gamma_, model.best_score_) == (10, 0.002, 1)
    assert_array_equal(model.cv_results_["rank_test_score"], 1)


def test_scoring_by_probability():
    model = SVCCV(Cs=[1], gammas=[100, 0.1], scoring="neg_log_loss", probability=True, random_state=0).fit(X, Y)
    assert model.gamma_ == 0.1
    assert -np.log(3) < model.best_score_ < 0
    assert_array_equal(model.predict(QUERIES), model.predict_proba(QUERIES).argmax(axis=1))


@pytest.mark.parametrize(("name", "value"), [("Cs", []), ("Cs", [1, 0]), ("gammas", []), ("gammas", [-1])])
def test_a_bad_grid_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        SVCCV(**{name: value}).fit(X, Y)
