"""Thread counts, Python threads and fork change no bit of any answer."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from exported import answers, assert_same_answers, configured, every_estimator, fitted
from sample_data import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Large enough that the work is split between threads.
X, Y, _ = blobs(rows=3000, features=48, spread=0.3)


def run(estimator, n_jobs):
    model = fitted(configured(estimator, n_jobs=n_jobs, n_clusters=40, max_iter=4), X, Y)
    return answers(model, X[:400] + 0.5)


@every_estimator()
def test_thread_count(estimator):
    serial = run(estimator, 1)
    for n_jobs in (2, 7):
        assert_same_answers(run(estimator, n_jobs), serial)


@every_estimator()
def test_two_fits_at_once(estimator):
    expected = run(estimator, 2)
    with ThreadPoolExecutor(2) as pool:
        for actual in pool.map(run, [estimator] * 2, [2] * 2):
            assert_same_answers(actual, expected)


@every_estimator()
def test_one_model_shared_between_threads(estimator):
    batches = [X[:200], X[200:203], X[300:500], X[500:501]]
    # The shared model is unused, so that the threads race to build any cache.
    shared, private = fitted(estimator, X[1500:], Y[1500:]), fitted(estimator, X[1500:], Y[1500:])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(answers, [shared] * 4, batches))
    for actual, batch in zip(results, batches, strict=True):
        assert_same_answers(actual, answers(private, batch))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@every_estimator()
def test_fit_in_a_child_forked_after_a_threaded_fit(estimator):
    expected = run(estimator, 2)
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_same_answers(run(estimator, 2), expected))
    child.start()
    child.join(timeout=20)
    status = child.exitcode
    child.kill()
    child.join()
    assert status == 0, "the child hung" if status is None else "the child failed"
