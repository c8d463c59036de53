"""The vector exp, tanh and power, over their whole ranges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastclf._engines.pairwise.matrix import pairwise_matrix
from fastclf._engines.pairwise.measure import Measure
from fastclf._runtime.threads import Team


def apply(curve, x, exponent=1):
    measure = Measure("dot", curve, exponent=exponent)
    return pairwise_matrix(x[:, None], np.ones((1, 1), x.dtype), measure, x.dtype.type, Team(1))[:, 0]


@pytest.fixture(params=[np.float32, np.float64])
def info(request):
    return np.finfo(request.param)


def test_exp(isa, info):
    x = np.linspace(np.log(info.tiny) + 1, np.log(info.max) - 1e-3, 20_001, dtype=info.dtype)
    assert_allclose(apply("exp", x), np.exp(x.astype(np.float64)), rtol=2 * info.eps)
    assert apply("exp", np.array([-1e9, 0, 1e9], info.dtype)).tolist() == [0, 1, np.inf]


def test_tanh(isa, info):
    x = np.outer([-1, 1], np.geomspace(1e-20, 1e5, 10_000)).ravel().astype(info.dtype)
    assert_allclose(apply("tanh", x), np.tanh(x.astype(np.float64)), rtol=4 * info.eps)


@pytest.mark.parametrize("exponent", [1, 3, 10, 0.5, 1 / 3, 2.5])
def test_power(isa, info, exponent):
    x = np.append(np.geomspace(1e-3, 1e3, 5000), [0, -2]).astype(info.dtype)
    with np.errstate(invalid="ignore"):
        expected = x.astype(np.float64) ** exponent
    assert_allclose(apply("raise", x, exponent), expected, rtol=30 * info.eps)


def test_the_root_of_a_subnormal_number(isa, info):
    x = info.smallest_subnormal * np.array([1, 3, 1000], info.dtype)
    assert_allclose(apply("raise", x, 0.05), x.astype(np.float64) ** 0.05, rtol=30 * info.eps)
