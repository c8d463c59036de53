"""Seeded inputs: Hypothesis strategies, and small fixed sets."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

KINDS = ("normal", "grid", "duplicated", "offset", "badly scaled", "mostly zero")
# Rounding may break a tie either way, so comparisons that are not exact use kinds without ties.
UNTIED_KINDS = ("normal", "offset", "badly scaled")
DTYPES = ("float64", "float32")
NON_NEGATIVE_METRICS = ("chi2", "additive_chi2", "intersection")


@dataclass(frozen=True)
class Problem:
    """A recipe for data. Drawing this instead of each element keeps large shapes cheap and failures short."""

    seed: int
    rows: int
    queries: int
    features: int
    kind: str
    dtype: str

    def arrays(self, metric=None):
        """Return training rows and queries that suit the metric."""
        rng = np.random.default_rng(self.seed)
        shape = (self.rows + self.queries, self.features)
        X = rng.normal(size=shape)
        if self.kind == "grid":
            X = rng.integers(-2, 3, size=shape)
        elif self.kind == "duplicated":
            X = X[rng.integers(1 + len(X) // 5, size=len(X))]
        elif self.kind == "offset":
            X[:, 0] += 1e4 if self.dtype == "float32" else 1.7e9
        elif self.kind == "badly scaled":
            X *= 10 ** rng.uniform(-3, 3, size=self.features)
        elif self.kind == "mostly zero":
            X[rng.random(shape) < 0.85] = 0
        X = (abs(X) if metric in NON_NEGATIVE_METRICS else X).astype(self.dtype)
        return X[: self.rows], X[self.rows :]

    def labels(self, n_classes=3):
        return np.random.default_rng(self.seed).permutation(self.rows) % n_classes

    def weights(self):
        return np.random.default_rng(self.seed).integers(1, 4, size=self.rows).astype(float)


def problems(rows=(9, 65, 420, 1100), features=(1, 3, 8, 17, 33, 130), kinds=KINDS, dtypes=DTYPES):
    """Shapes lie on both sides of each change of method (scan, tree, tiles, byte codes) and of tile edges."""
    return st.builds(
        Problem,
        seed=st.integers(0, 2**32 - 1),
        rows=st.sampled_from(rows),
        queries=st.sampled_from((13, 1, 5, 37, 50)),
        features=st.sampled_from(features),
        kind=st.sampled_from(kinds),
        dtype=st.sampled_from(dtypes),
    )


def blobs(rows=120, features=5, classes=3, spread=2.0, seed=0):
    """Return training rows, their labels, and 40 queries, from unit normal classes."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows + 40) % classes
    X = spread * rng.normal(size=(classes, features))[y] + rng.normal(size=(len(y), features))
    return X[:rows], y[:rows], X[rows:]


def offset_rows(dtype):
    """Return rows on which expanding |x - y|^2 into dot products loses every digit."""
    return Problem(seed=0, rows=200, queries=100, features=20, kind="offset", dtype=dtype).arrays()


def positive_definite(size):
    A = np.random.default_rng(size).normal(size=(size, size))
    return A @ A.T / size + np.eye(size)


def mostly_zero(rows, features=120, seed=0):
    """Return non-negative rows, nine tenths of whose entries are zero."""
    rng = np.random.default_rng(seed)
    return rng.random((rows, features)) * (rng.random((rows, features)) < 0.1)


def widened(X, width=20_000):
    """Spread the columns of X over a CSR array too wide and empty to be densified.

    Zero columns change no distance, so the narrow X serves as the dense equivalent.
    """
    narrow = sp.csr_array(X)
    step = width // X.shape[1]
    return sp.csr_array((narrow.data, narrow.indices * step, narrow.indptr), shape=(len(X), width))
