"""How many threads a call uses."""

import joblib
import pytest
from processes import run_python
from threadpoolctl import threadpool_limits

from fastclf._runtime.threads import HAS_OPENMP, Team, thread_count

pytestmark = pytest.mark.skipif(not HAS_OPENMP, reason="this build is serial")

PRINT_COUNT = "from fastclf._runtime.threads import thread_count; print(thread_count())"


def test_n_jobs_counts_as_in_scikit_learn():
    cores = thread_count()
    assert [thread_count(n_jobs) for n_jobs in (1, 7, -1, -2, -9999)] == [1, 7, cores, max(1, cores - 1), 1]


def test_the_default_is_every_usable_core_unless_capped(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert int(run_python("-c", PRINT_COUNT)) == joblib.cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert int(run_python("-c", PRINT_COUNT)) == 1


def test_threadpoolctl_caps_the_default():
    with threadpool_limits(1, user_api="openmp"):
        assert thread_count() == 1


def test_a_small_job_stays_on_the_calling_thread():
    assert [Team(8).threads_for(nanoseconds) for nanoseconds in (1e4, 1e9)] == [1, 8]
