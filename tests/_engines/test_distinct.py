"""Numbering labels without sorting them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastclf._engines.distinct import distinct


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "i8", "f8", "S3", "U9", "O"])
@pytest.mark.parametrize("n_values", [1, 200, 5000])
def test_items_and_codes_give_the_values_back(dtype, n_values):
    values = np.random.default_rng(0).integers(n_values, size=20_000).astype(dtype)[::-2]
    items, codes = distinct(values)
    assert_array_equal(items[codes], values)
    if n_values <= 200:
        assert len(items) == len(set(values.tolist()))
