"""The race's own checks: a judge that passed everything would make every ratio meaningless."""

from unittest.mock import Mock
from urllib.error import URLError

import numpy as np
import pytest

from . import report, sources
from .race import standing
from .table import WORKLOADS
from .tasks import Cluster, Matrix, Search, Vote

LINE = sources.Data(np.arange(6.0)[:, None], np.array([0, 0, 1, 1, 1, 1]), np.array([[0.1]]), np.array([0]))


def passed(task, **evidence):
    verdicts = task.judge(evidence, LINE)
    return [name for name, verdict in verdicts.items() if verdict.passed]


@pytest.fixture
def openml(monkeypatch):
    monkeypatch.delenv("FASTCLF_DATA", raising=False)
    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch := Mock())
    return fetch


@pytest.mark.parametrize("name", sources.OPENML)
def test_download_is_split_like_the_files(openml, name):
    n_train = sources.OPENML[name][1]
    openml.return_value = np.ones((n_train + 7, 3)), np.full(n_train + 7, "4", dtype=object)
    data = sources.stored_split(name)
    assert (data.X.shape, data.y_test.shape) == ((n_train, 3), (7,))
    assert data.X.dtype == (np.uint8 if name == "fashion" else np.int32)


def test_missing_data_gives_a_reason(openml):
    openml.side_effect = URLError("offline")
    with pytest.raises(sources.UnavailableError, match="offline"):
        sources.stored_split("letter")
    with pytest.raises(sources.UnavailableError, match="not on OpenML"):
        sources.stored_split("resnet")


def test_wrong_answers_fail():
    right = np.array([[0, 1]])
    assert passed(Search(2, "euclidean"), good=right, far=right + 1, twice=right * 0) == ["good"]
    assert passed(Vote(2, "euclidean"), good=(right, [0]), outvoted=(right, [1])) == ["good"]
    assert passed(Cluster(), good=np.array([[2.5]]), off=np.array([[2.6]])) == ["good"]
    true = np.abs(LINE.X - 0.1)
    assert passed(Matrix("manhattan"), good=true, off=true + 1e-4, nan=true * np.nan) == ["good"]


def test_a_peer_short_of_the_quality_is_not_the_fastest():
    times = {"fastclf": (1, True), "sloppy": (0.5, False), "sound": (3, True)}
    entries = {name: {"seconds": {"total": t}, "passed": ok} for name, (t, ok) in times.items()}
    found = standing(WORKLOADS[0], {"contenders": entries, "floor": None}, "total")
    assert (found.peer, found.ratio) == ("sound", 3)


def test_only_the_marked_part_of_the_page_changes(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(f"above\n{report.START}\nstale\n{report.END}\nbelow\n")
    report.update_page(page, {WORKLOADS[0].name: {"skipped": "no data"}})
    text = page.read_text()
    assert text.startswith("above\n")
    assert text.endswith("\nbelow\n")
    assert "no data" in text
    assert "stale" not in text


def test_row_names_are_unique():
    assert len({workload.name for workload in WORKLOADS}) == len(WORKLOADS)
