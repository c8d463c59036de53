"""Runs one workload, a process per contender, and reads the outcome."""

import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from .sources import Data
from .workload import FASTCLF, Contender, Workload

ROOT = Path(__file__).resolve().parent.parent
FLOOR_TARGET = 1.25  # a row with a floor also meets its target within this multiple of the floor's time

Result = dict[str, Any]


def race(workload: Workload, data: Data, environment: dict[str, str]) -> Result:
    """Return each contender's times, peak memory and verdict, ready for JSON."""
    with TemporaryDirectory() as folder:
        job_file, data_file, result_file = (Path(folder, name) for name in ("job", "data", "result"))
        with data_file.open("wb") as file:
            pickle.dump(data, file, protocol=5)

        def measured(contender: Contender, judged: bool = True) -> Result:
            job_file.write_bytes(pickle.dumps((workload.task, contender, judged)))
            command = [sys.executable, "-m", "bench.measure", job_file, data_file, result_file]
            done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
            if done.returncode:
                print(done.stderr, file=sys.stderr)
                return {"error": f"crashed with exit status {done.returncode}"}
            return pickle.loads(result_file.read_bytes())

        entries = {contender.name: measured(contender) for contender in (workload.fastclf, *workload.peers)}
        floor = measured(workload.floor, judged=False).get("seconds") if workload.floor else None

    evidence = {name: entry.pop("evidence") for name, entry in entries.items() if "error" not in entry}
    verdicts = workload.task.judge(evidence, data) if evidence else {}
    for name, entry in entries.items():
        entry["passed"], entry["quality"] = verdicts.get(name) or (False, entry.pop("error"))
    shape = {"train": data.X.shape[0], "test": data.X_test.shape[0], "features": data.X.shape[1]}
    return {"shape": shape, "contenders": entries, "floor": floor}


class Standing(NamedTuple):
    """fastclf against the fastest peer of the same quality, in one phase of a workload."""

    peer: str
    ratio: float
    over_floor: float | None
    met: bool


def standing(workload: Workload, result: Result, phase: str) -> Standing | None:
    """Return None if fastclf, or every peer, fell short of the quality."""
    seconds = {name: e["seconds"][phase] for name, e in result["contenders"].items() if e["passed"]}
    ours = seconds.pop(FASTCLF, None)
    if ours is None or not seconds:
        return None
    peer = min(seconds, key=seconds.__getitem__)
    ratio = seconds[peer] / ours
    over_floor = ours / result["floor"][phase] if result["floor"] else None
    met = ratio >= workload.target or (over_floor is not None and over_floor <= FLOOR_TARGET)
    return Standing(peer, ratio, over_floor, met)
