"""Metrics that run outside the engines, in matrices and in searches."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from sample_data import mostly_zero

from fastclf import NearestNeighbors
from fastclf.metrics.pairwise import pairwise_distances


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (sp.csr_matrix([[1.0, 2], [3, 4]]), lambda a, b: (a * b.T)[0, 0]),
        (np.array([[1, 255], [3, 4]], np.uint8), lambda a, b: np.bitwise_count(a ^ b).sum()),
    ],
    ids=["sparse matrix", "bits"],
)
def test_a_callable_gets_the_kind_of_rows_it_was_written_for(X, metric):
    assert_array_equal(pairwise_distances(X, metric=metric), sklearn.metrics.pairwise_distances(X, metric=metric))


def test_nan_reaches_only_metrics_that_can_take_it():
    X = mostly_zero(30, 8) + np.eye(30, 8)
    X[::3, 2] = np.nan
    expected = sklearn.metrics.pairwise_distances(X, metric="nan_euclidean")
    assert_allclose(pairwise_distances(X, metric="nan_euclidean"), expected, atol=1e-7)
    assert_allclose(
        NearestNeighbors(metric="nan_euclidean").fit(X).kneighbors(X)[0], np.sort(expected)[:, :5], atol=1e-7
    )
    assert pairwise_distances(X, metric=lambda a, b: np.isnan(a + b).sum(), ensure_all_finite=False)[0, 1] == 1
    with pytest.raises(ValueError, match="NaN"):
        pairwise_distances(X, ensure_all_finite=False)


def test_an_undefined_distance_ranks_last_and_is_never_returned():
    X = np.array([[0.0, 0, 0], [1, 2, 3], [3, 2, 1]])
    search = NearestNeighbors(n_neighbors=2, metric="correlation").fit(X)
    assert search.kneighbors(X[1:])[1].tolist() == [[1, 2], [2, 1]]
    with pytest.raises(ValueError, match=r"Row 0 .* finite distance"):
        search.kneighbors(X)
