"""What a row of the table is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any

from .tasks import Task

FASTCLF = "fastclf"


@dataclass(frozen=True)
class Contender:
    """An estimator class or a function, named as text so that only its own process imports it."""

    name: str
    target: str  # "package.module:attribute"
    params: dict[str, Any] = field(default_factory=dict)
    float32: bool = False  # convert the features first, on the clock, where the peer is faster that way

    def resolve(self) -> Callable[..., Any]:
        return partial(resolve_name(self.target), **self.params)


@dataclass(frozen=True)
class Workload:
    """One race. `aim` and `target` are speed ratios over the fastest peer of the same quality."""

    name: str
    title: str
    data: str
    task: Task
    fastclf: Contender
    peers: list[Contender]
    target: float = 2
    aim: float | None = None
    phases: tuple[str, ...] = ("total",)  # or ("fit", "predict"): each gets its own line and ratio
    floor: Contender | None = None  # work no method avoids; timed for comparison and never judged
    headline: bool = False  # drawn in the chart
