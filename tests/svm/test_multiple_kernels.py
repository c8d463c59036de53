"""MultipleKernelSVC learns the weights of its base kernels."""

import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import blobs

from fastclf import SVC, MultipleKernelSVC
from fastclf.reference import metrics

SIGNAL, Y, SIGNAL_QUERIES = blobs(rows=150, features=4, spread=2.5)
NOISE = np.random.default_rng(1).normal(size=(190, 4))
X, QUERIES = np.hstack([SIGNAL, NOISE[:150]]), np.hstack([SIGNAL_QUERIES, NOISE[150:]])
BLOCKS = [("rbf", slice(4), {"gamma": 0.1}), ("rbf", slice(4, 8), {"gamma": 0.1})]
MIXED = [("rbf", [0, 1], {"gamma": 0.5}), ("linear", [2, 3], {}), ("rbf", [4, 5], {"gamma": 0.1})]


def combined(rows, kernels, weights):
    """Return the weighted sum of the base kernels, each scaled to unit variance in its feature space."""
    total = 0
    for weight, (name, columns, params) in zip(weights, kernels, strict=True):
        K = metrics.kernels(X[:, columns], X[:, columns], name, **params)
        variance = K.diagonal().mean() - K.mean()
        total += weight / variance * metrics.kernels(rows[:, columns], X[:, columns], name, **params)
    return total


def machine_at(kernels, weights, y):
    return SVC(kernel="precomputed", tol=1e-7).fit(combined(X, kernels, weights), y)


@pytest.mark.parametrize("order", [1, -1])
def test_the_weight_goes_to_the_informative_block(order):
    model = MultipleKernelSVC(BLOCKS[::order]).fit(X, Y)
    assert model.kernel_weights_[::order][0] > 0.9
    assert model.score(QUERIES, np.arange(150, 190) % 3) > 0.9


@pytest.mark.parametrize("norm", [1, 1.5, 2, 4])
def test_the_weights_have_unit_norm(norm):
    weights = MultipleKernelSVC(MIXED, norm=norm).fit(X, Y).kernel_weights_
    assert weights.shape == (3,)
    assert (weights >= 0).all()
    assert np.linalg.norm(weights, norm) == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_is_an_svm_on_the_combined_kernel(n_classes):
    model = MultipleKernelSVC(MIXED, norm=2, tol=1e-6).fit(X, Y % n_classes)
    expected = machine_at(MIXED, model.kernel_weights_, Y % n_classes)
    K = combined(QUERIES, MIXED, model.kernel_weights_)
    assert_allclose(model.objective_, expected.objective_, rtol=1e-4)
    assert_allclose(model.decision_function(QUERIES), expected.decision_function(K), atol=1e-3)
    assert_array_equal(model.predict(QUERIES), expected.predict(K))
    assert_array_equal(model.support_vectors_, X[model.support_])


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_other_weights_give_a_wider_margin(norm, n_classes):
    y = Y % n_classes
    learned = MultipleKernelSVC(MIXED[:2], norm=norm, tol=1e-5).fit(X, y).objective_.sum()
    rivals = [machine_at(MIXED[:2], np.array([t, 1 - t]) ** (1 / norm), y) for t in np.linspace(0, 1, 11)]
    best = max(rival.objective_.sum() for rival in rivals)
    assert learned >= best - 2e-3 * abs(best)


def test_the_default_is_linear_and_rbf_on_all_columns():
    default, spelled = (MultipleKernelSVC(k).fit(X, Y) for k in (None, [("linear", None), ("rbf", slice(None))]))
    assert_allclose(default.kernel_weights_, spelled.kernel_weights_)
    assert_allclose(default.decision_function(QUERIES), spelled.decision_function(QUERIES))


def test_the_units_of_a_block_do_not_matter():
    kernels, units = [("linear", slice(4)), ("rbf", slice(4, 8))], np.repeat([1024, 1 / 64], 4)
    plain, scaled = (MultipleKernelSVC(kernels, norm=2, tol=1e-6).fit(rows, Y) for rows in (X, X * units))
    assert_allclose(scaled.kernel_weights_, plain.kernel_weights_, atol=1e-3)
    assert_array_equal(scaled.predict(QUERIES * units), plain.predict(QUERIES))


def test_a_histogram_beside_signed_columns():
    rows = np.hstack([np.exp(SIGNAL / 2), NOISE[:150]])
    model = MultipleKernelSVC([("chi2", slice(4)), ("rbf", slice(4, 8))]).fit(rows, Y)
    assert model.kernel_weights_[0] > 0.9


def test_a_constant_block_does_no_harm():
    rows = np.column_stack([SIGNAL, np.ones(150)])
    model = MultipleKernelSVC([("rbf", slice(4)), ("linear", [4])]).fit(rows, Y)
    assert_allclose(model.kernel_weights_, [1, 0], atol=1e-3)
    assert model.score(rows, Y) > 0.9


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_columns_by_name(library):
    frame = library.DataFrame(dict(zip("abcdefgh", X.T, strict=True)))
    named = MultipleKernelSVC([("rbf", ["d", "a"]), ("linear", ["b", "h"])]).fit(frame, Y)
    numbered = MultipleKernelSVC([("rbf", [3, 0]), ("linear", [1, 7])]).fit(X, Y)
    assert_allclose(named.decision_function(frame), numbered.decision_function(X))
    with pytest.raises(ValueError, match="absent"):
        MultipleKernelSVC([("rbf", ["a", "absent"])]).fit(frame, Y)


def test_probabilities():
    model = MultipleKernelSVC(BLOCKS, probability=True, random_state=0).fit(X, Y)
    assert_allclose(model.predict_proba(QUERIES).sum(axis=1), 1)
    assert_array_equal(model.predict(QUERIES), model.predict_proba(QUERIES).argmax(axis=1))


@pytest.mark.parametrize(
    "kernels",
    [[], ["rbf"], [("nonsense", None)], [("rbf", [8])], [("rbf", [])], [("rbf", ["a"])], [("rbf", None, {"gama": 1})]],
    ids=str,
)
def test_bad_kernels(kernels):
    with pytest.raises(ValueError, match="kernel"):
        MultipleKernelSVC(kernels).fit(X, Y)


def test_a_norm_below_one():
    with pytest.raises(ValueError, match="norm"):
        MultipleKernelSVC(norm=0.5).fit(X, Y)


def test_too_many_rows_for_memory():
    rows, start = np.arange(1e6).reshape(-1, 1), time.perf_counter()
    with pytest.raises(MemoryError):
        MultipleKernelSVC().fit(rows, np.arange(len(rows)) % 2)
    assert time.perf_counter() - start < 5
