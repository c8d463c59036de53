"""Group sums, moments and medians."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastclf._engines.moments.medians import group_medians
from fastclf._engines.moments.moments import group_moments
from fastclf._engines.moments.sums import add_rows
from fastclf._engines.rows import Rows
from fastclf._runtime.threads import Team

RNG = np.random.default_rng(0)
GROUPS, COUNTS = RNG.integers(0, 3, 40_000), RNG.integers(0, 4, 40_000)
X = RNG.normal(size=(40_000, 21)) * (RNG.random((40_000, 21)) < np.linspace(0.1, 1, 21))
X[:, 0], X[:, 1] = 1.7e9 + RNG.normal(size=len(X)), 0.1
REPEATED = [np.repeat(X[group == GROUPS], COUNTS[group == GROUPS], axis=0) for group in range(3)]


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_moments_survive_an_offset_and_keep_a_constant(isa, container):
    moments = group_moments(Rows(container(X)), GROUPS, 4, COUNTS.astype(float), Team())
    assert_array_equal(moments.weight, [*map(len, REPEATED), 0])
    for group, rows in enumerate(REPEATED):
        assert_allclose(moments.mean[group], X[0] + (rows - X[0]).mean(axis=0), rtol=1e-15, atol=1e-11)
        assert_allclose(moments.scatter[group], len(rows) * (rows - X[0]).var(axis=0), rtol=1e-10)
    assert moments.merged().scatter[0, 1] == 0


def test_sums_do_not_depend_on_the_threads():
    sums = np.zeros((3, 3, X.shape[1]))
    for table, n_jobs in zip(sums, (1, 2, 7), strict=True):
        add_rows(table, Rows(X), GROUPS, COUNTS / 3, Team(n_jobs))
    assert sums.all()
    assert_array_equal(sums[0], sums[1])
    assert_array_equal(sums[0], sums[2])


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_weighted_medians_are_those_of_repeated_rows(container):
    medians = group_medians(container(X), GROUPS, 3, COUNTS.astype(float))
    assert_array_equal(medians, [np.median(rows, axis=0) for rows in REPEATED])


@pytest.mark.parametrize("group", [-1, 3])
def test_a_group_out_of_range_never_reaches_native_code(group):
    with pytest.raises(ValueError, match="group number"):
        add_rows(np.zeros((3, X.shape[1])), Rows(X[:1]), np.array([group]), np.ones(1), Team())
