"""A search needs at most twice the training data as float32, plus 200 MB, for any number of queries."""

import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from processes import run_python

from fastclf import NearestNeighbors

# The peak comes from /proc because getrusage's starts at the parent process's.
SEARCH = """
import re, sys
from pathlib import Path
import numpy as np
from fastclf import KNeighborsClassifier

def status(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

rows, queries, features = map(int, sys.argv[1:])
X = np.random.default_rng(0).random((rows + queries, features), dtype=np.float32)
y = np.arange(rows) % 10
before = status("VmRSS")
for metric in ("euclidean", "cosine"):
    KNeighborsClassifier(metric=metric).fit(X[:rows], y).predict(X[rows:])
print(status("VmHWM") - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
@pytest.mark.parametrize(
    ("rows", "queries", "features"),
    [(250_000, 64, 256), (2_000, 200_000, 24)],
    ids=["many rows", "many queries"],
)
def test_peak_memory(rows, queries, features):
    assert int(run_python("-c", SEARCH, rows, queries, features)) <= 2 * 4 * rows * features + 200e6


def test_dense_queries_of_sparse_rows_are_converted_in_batches():
    search = NearestNeighbors().fit(sp.random_array((100, 500), density=0.01, rng=0))
    queries = np.ones((20_000, 500), np.float32)
    tracemalloc.start()
    search.kneighbors(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
