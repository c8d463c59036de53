"""What the input layer copies."""

import numpy as np
import pandas as pd
import pytest

from fastclf._base.features import read_features
from fastclf._runtime.threads import Team


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_a_ready_array_is_not_copied(dtype):
    X = np.ones((4, 3), dtype)
    assert np.shares_memory(read_features(X).matrix(Team()), X)


def test_a_boolean_column_does_not_widen_a_float32_frame():
    frame = pd.DataFrame({"size": np.arange(4, dtype=np.float32), "flag": [True, False, True, True], 7: np.uint8(1)})
    table = read_features(frame)
    assert (table.values.dtype, table.names.tolist()) == (np.float32, ["size", "flag", "7"])
