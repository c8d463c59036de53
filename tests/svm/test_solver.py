"""The solver reaches the optimum of the dual, however it gets there."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from exported import answers, assert_same_answers
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs, mostly_zero, problems, widened
from scipy.optimize import Bounds, minimize
from sklearn.exceptions import ConvergenceWarning
from svm.duals import CONVEX_KERNELS, KERNELS, assert_optimal, gram, kernel_params

from fastclf import SVC
from fastclf.metrics import pairwise_kernels
from fastclf.reference import svm

KINDS = ("normal", "grid", "duplicated", "mostly zero")
X, Y, QUERIES = blobs(rows=600, features=8, spread=0.6)


def machine(kernel, X, **params):
    return SVC(kernel=kernel, **kernel_params(kernel, X.shape[1]), **params)


@functools.cache
def reference_objectives(problem, kernel, C, n_classes):
    X, _ = problem.arrays(kernel)
    K, bounds, found = gram(X, X, kernel), C * problem.weights(), []
    for rows, signs in svm.class_pairs(problem.labels(n_classes)):
        block = K[np.ix_(rows, rows)]
        found.append(svm.objective(block, signs, svm.smo(block, signs, bounds[rows], tol=1e-5)[0]))
    return found


@settings(max_examples=40)
@given(
    problem=problems(rows=(9, 33, 65), kinds=KINDS),
    kernel=st.sampled_from(CONVEX_KERNELS),
    C=st.sampled_from((0.5, 0.02)),
    n_classes=st.sampled_from((2, 3)),
)
def test_the_objective_is_the_references(isa, problem, kernel, C, n_classes):
    X, _ = problem.arrays(kernel)
    model = machine(kernel, X, C=C, tol=1e-5).fit(X, problem.labels(n_classes), problem.weights())
    assert_allclose(model.objective_, reference_objectives(problem, kernel, C, n_classes), rtol=1e-4)


@given(
    problem=problems(rows=(65, 420), kinds=KINDS),
    kernel=st.sampled_from(KERNELS),
    n_classes=st.sampled_from((2, 4)),
    shrinking=st.booleans(),
)
def test_the_kkt_conditions_hold_on_every_row(isa, problem, kernel, n_classes, shrinking):
    (X, _), y, weights = problem.arrays(kernel), problem.labels(n_classes), problem.weights()
    model = machine(kernel, X, C=0.1, shrinking=shrinking).fit(X, y, weights)
    assert_optimal(model, gram(X, X, kernel), y, 0.1 * weights)


@pytest.mark.parametrize("kernel", CONVEX_KERNELS)
def test_the_objective_is_that_of_a_general_qp_solver(kernel):
    X, y, _ = map(abs, blobs(rows=40, classes=2, spread=0.7))
    weights, signs = 1.0 + np.arange(40) % 3, 2.0 * y - 1
    Q = gram(X, X, kernel) * np.outer(signs, signs)
    solution = minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(40),
        jac=True,
        method="SLSQP",
        bounds=Bounds(0, weights),
        constraints={"type": "eq", "fun": lambda alpha: signs @ alpha, "jac": lambda _: signs},
        options={"ftol": 1e-10, "maxiter": 1000},
    )
    assert solution.success
    assert_allclose(machine(kernel, X, tol=1e-6).fit(X, y, weights).objective_, [solution.fun], rtol=1e-5)


@pytest.mark.parametrize("kernel", CONVEX_KERNELS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_decisions_and_votes_are_the_references(kernel, dtype):
    X, y, queries = blobs(rows=80, features=17, classes=4, spread=0.7)
    X, queries = abs(X).astype(dtype), abs(queries).astype(dtype)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    expected = svm.one_against_one(gram(X, X, kernel), y, weights, gram(queries, X, kernel))
    model = machine(kernel, X, tol=1e-7, decision_function_shape="ovo").fit(X, y, weights)
    assert_allclose(model.decision_function(queries), expected, atol=1e-3)
    assert_array_equal(model.predict(queries), svm.vote(model.decision_function(queries), 4))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("container", [sp.csr_array, widened], ids=["narrow", "wide"])
def test_sparse_rows(kernel, container):
    rows, y = 3 * mostly_zero(150), np.arange(150) % 3
    model = machine(kernel, rows, decision_function_shape="ovo").fit(container(rows), y)
    dense = machine(kernel, rows, decision_function_shape="ovo").fit(rows, y)
    assert_optimal(model, gram(rows, rows, kernel), y, np.ones(150))
    if kernel in CONVEX_KERNELS:
        assert_allclose(model.decision_function(container(rows)), dense.decision_function(rows), atol=0.01)


@pytest.mark.parametrize("cache_size", [0.001, 0.1, "auto"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_any_cache_size(cache_size, n_classes):
    y = Y % n_classes
    model = machine("rbf", X, C=10, cache_size=cache_size).fit(X, y)
    assert_optimal(model, gram(X, X, "rbf"), y, np.full(len(X), 10.0))


@pytest.mark.parametrize("cache_size", [0.002, 0.1])
def test_long_rows_take_turns_in_a_small_cache(isa, cache_size):
    X, y, _ = blobs(rows=300, features=260, spread=0.1)
    model = machine("rbf", X, cache_size=cache_size).fit(X, y)
    assert_optimal(model, gram(X, X, "rbf"), y, np.ones(len(X)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_streamed_and_cached_rows_reach_the_same_optimum(isa, dtype):
    X, y, _ = blobs(rows=4200, features=4, classes=2, spread=1)
    X = X.astype(dtype)
    streamed = SVC(gamma=0.3).fit(X, y)
    cached = SVC(kernel="precomputed").fit(pairwise_kernels(X, metric="rbf", gamma=0.3), y)
    assert_allclose(streamed.objective_, cached.objective_, rtol=1e-5)


def test_a_large_c():
    model = machine("rbf", X, C=1e4).fit(X, Y)
    assert_optimal(model, gram(X, X, "rbf"), Y, np.full(len(X), 1e4))


@pytest.mark.parametrize("cache_size", [1, "auto"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_whole_fit_has_the_same_bits_on_any_number_of_threads(cache_size, n_classes):
    X, y, queries = blobs(rows=2500, features=40, classes=n_classes, spread=0.3)
    serial, *others = (SVC(cache_size=cache_size, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, 7))
    for model in others:
        assert_array_equal(model.dual_coef_, serial.dual_coef_)
        assert_array_equal(model.n_iter_, serial.n_iter_)
        assert_same_answers(answers(model, queries), answers(serial, queries))


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="(?i)scal"):
        model = SVC(max_iter=5).fit(X, Y)
    assert model.fit_status_ == 1
    assert (model.n_iter_ <= 5).all()
    assert (model.kkt_violation_ > model.tol).all()
    assert (model.objective_ > SVC().fit(X, Y).objective_).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("C", "share"), [(5, 0.1), (5.5, 1), (4.5, 1)], ids=["same", "larger", "smaller"])
def test_a_warm_start_reaches_the_optimum_sooner(n_classes, C, share):
    y = Y % n_classes
    cold = machine("rbf", X, C=C).fit(X, y)
    warm = machine("rbf", X, C=5, warm_start=True).fit(X, y).set_params(C=C).fit(X, y)
    assert warm.n_iter_.sum() < share * cold.n_iter_.sum()
    assert_optimal(warm, gram(X, X, "rbf"), y, np.full(len(X), float(C)))
    assert_allclose(warm.objective_, cold.objective_, rtol=1e-5)


CHANGES = {
    "more rows": (X, Y, np.ones(600)),
    "fewer rows": (X[:100], Y[:100], np.ones(100)),
    "other rows": (X[200:], Y[200:], np.ones(400)),
    "fewer columns": (X[:400, :3], Y[:400], np.ones(400)),
    "other labels": (X[:400], Y[1:401], np.ones(400)),
    "fewer classes": (X[:400], Y[:400] % 2, np.ones(400)),
    "more classes": (X[:400], np.arange(400) % 4, np.ones(400)),
    "other weights": (X[:400], Y[:400], np.arange(400) % 4 / 4),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_warm_start_on_changed_data_is_still_optimal(change):
    rows, y, weights = CHANGES[change]
    model = machine("rbf", rows, warm_start=True).fit(X[:400], Y[:400]).fit(rows, y, weights)
    assert_optimal(model, gram(rows, rows, "rbf"), y, weights)


def test_a_warm_start_after_the_kernel_changes_is_still_optimal():
    model = SVC(warm_start=True).fit(X, Y).set_params(kernel="linear").fit(X, Y)
    assert_optimal(model, gram(X, X, "linear"), Y, np.ones(len(X)))


def test_without_warm_start_a_refit_forgets_the_last_fit():
    refitted = SVC(C=3).fit(X, Y).set_params(C=1).fit(X, Y)
    assert_same_answers(answers(refitted, QUERIES), answers(SVC().fit(X, Y), QUERIES))
