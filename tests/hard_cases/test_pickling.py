"""A pickled model gives the same bits in a new process, and a damaged pickle raises."""

import pickle

import pytest
from exported import ESTIMATORS, METHODS, answers, assert_same_answers, every_estimator, fitted
from processes import run_python
from sample_data import blobs

# Narrow and wide data are searched by different methods, each with its own state.
DATA = [blobs(rows=600, features=features) for features in (3, 24)]

ANSWER = """
import pickle, sys
from pathlib import Path

path, methods = Path(sys.argv[1]), sys.argv[2:]
results = {}
for key, (model, X) in pickle.loads(path.read_bytes()).items():
    results[key] = found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    if hasattr(model, "kneighbors"):
        found["distances"], found["neighbours"] = model.kneighbors(X)
path.write_bytes(pickle.dumps(results))
"""


@pytest.fixture(scope="module")
def here_and_there(tmp_path_factory):
    """All models go through one new process, because starting it takes over a second."""
    models = {
        (name, i): (fitted(estimator, X, y), queries)
        for name, estimator in ESTIMATORS.items()
        for i, (X, y, queries) in enumerate(DATA)
    }
    here = {key: answers(*pair) for key, pair in models.items()}
    path = tmp_path_factory.mktemp("pickles") / "models.pickle"
    path.write_bytes(pickle.dumps(models))
    run_python("-c", ANSWER, path, *METHODS)
    return here, pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_same_bits_in_a_new_process(here_and_there, name):
    here, there = here_and_there
    for i in range(len(DATA)):
        assert_same_answers(there[name, i], here[name, i])


@every_estimator()
def test_a_pickle_cut_short_raises(estimator):
    X, y, _ = DATA[0]
    whole = pickle.dumps(fitted(estimator, X, y))
    for length in [*range(0, len(whole), len(whole) // 20), len(whole) - 1]:
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(whole[:length])
