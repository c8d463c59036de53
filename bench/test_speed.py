"""Tracks fastclf alone: `pytest bench --benchmark-autosave`, later `pytest bench --benchmark-compare`."""

import pytest

from . import datasets
from .measure import run_once
from .sources import UnavailableError
from .table import FAMILIES

ROWS = [pytest.param(family, w, id=w.name) for family, workloads in FAMILIES.items() for w in workloads]


@pytest.mark.benchmark(min_rounds=3, max_time=0.5)
@pytest.mark.parametrize(("family", "workload"), ROWS)
def test_speed(benchmark, family, workload):
    try:
        data = datasets.load(workload.data)
    except UnavailableError as reason:
        pytest.skip(str(reason))
    benchmark.group = family
    benchmark(run_once, workload.task, workload.fastclf.resolve(), data)
