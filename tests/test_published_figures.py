"""Accuracies from the literature, on data sets in the folder that FASTCLF_DATA names."""

import os
from pathlib import Path

import numpy as np
import pytest

from fastclf import KNeighborsClassifier


@pytest.fixture(scope="module")
def fashion():
    """Fashion-MNIST with standardised pixels."""
    folder = os.environ.get("FASTCLF_DATA")
    if not folder or not Path(folder, "fashion.npz").exists():
        pytest.skip("set FASTCLF_DATA to a folder that holds fashion.npz")
    with np.load(Path(folder, "fashion.npz")) as file:
        X, y, X_test, y_test = (file[name] for name in ("X_train", "y_train", "X_test", "y_test"))
    X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    mean, std = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
    for rows in (X, X_test):
        rows -= mean
        rows /= std
    return X, y, X_test, y_test


def test_fashion_five_neighbours_l1(fashion):
    """Xiao, Rasul and Vollgraf (2017), table 3."""
    X, y, X_test, y_test = fashion
    model = KNeighborsClassifier(5, metric="manhattan", weights="distance").fit(X, y)
    assert model.score(X_test, y_test) >= 0.854 - 0.005
