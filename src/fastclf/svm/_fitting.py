"""Runs the solver on a Gram matrix, and calibrates the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import psutil

from fastclf._base.labels import effective_rows
from fastclf._engines.arrays import Floats, Indices, row_blocks
from fastclf._engines.svm.training import Problem, class_pairs, train
from fastclf._engines.svm.voting import fit_sigmoid
from fastclf._runtime.threads import Team
from fastclf.svm._data import Sample
from fastclf.svm._kernels import Gram

MEGABYTE = 1 << 20
AUTO_CACHE_BYTES = 2_000_000_000
N_CALIBRATION_FOLDS = 5


def cache_bytes(cache_size: float | str) -> float:
    if isinstance(cache_size, str):
        return min(AUTO_CACHE_BYTES, int(psutil.virtual_memory().available) / 4)
    return cache_size * MEGABYTE


@dataclass(frozen=True)
class Machines:
    """One for each pair of classes, in LIBSVM's layout and signs."""

    coefficients: Floats  # [other class, row of the sample]
    intercepts: Floats
    objectives: Floats
    violations: Floats
    n_steps: Indices
    origin: Floats | None  # the intercepts are for rows taken from here
    sigmoids: Floats | None = None  # Platt's A, then B


@dataclass(frozen=True)
class Solver:
    sample: Sample
    tolerance: float
    most_steps: int | None
    cache_bytes: float
    team: Team

    def solve(
        self,
        gram: Gram,
        uppers: list[Floats],
        start: Floats | None = None,
        random: np.random.RandomState | None = None,
    ) -> Iterator[Machines]:
        """Machines for each set of upper bounds; calibrated on held-out folds if there is a `random` to draw those."""
        n_tables = 1 if random is None else 2 * (1 + N_CALIBRATION_FOLDS)
        # Fits that go together share the kernel cache, but each needs its own tables of results. Counting a
        # float64 as 2 bytes lets a group's tables fill four blocks.
        for group in row_blocks(len(uppers), 2 * n_tables * len(self.sample.classes) * len(self.sample.rows)):
            for machines in self._solve_together(gram, uppers[group], start, random):
                start = machines.coefficients
                yield machines

    def _solve_together(
        self, gram: Gram, uppers: list[Floats], start: Floats | None, random: np.random.RandomState | None
    ) -> Iterator[Machines]:
        folds = [None if random is None else self._draw_folds(upper, random) for upper in uppers]
        variants = []
        for upper, fold in zip(uppers, folds, strict=True):
            variants += [upper] + ([] if fold is None else [upper * (fold != k) for k in range(N_CALIBRATION_FOLDS)])
        bounds = np.minimum(variants, 1e300 * gram.shrink) / gram.shrink
        start = None if start is None else start / gram.shrink
        class_starts = self.sample.class_starts
        problem = Problem(gram.tiling, class_starts, bounds, self.tolerance, self.most_steps, self.cache_bytes, start)
        solution = train(problem, self.team, with_margins=random is not None)
        if not np.isfinite(solution.summaries[..., [0, 2]]).all():
            raise ValueError("The kernel's values overflow. Scale the features, or lower gamma, degree or C.")

        stride = len(variants) // len(uppers)
        for first, upper, fold in zip(range(0, len(variants), stride), uppers, folds, strict=True):
            intercepts, objectives, violations, n_steps = solution.summaries[first].T
            sigmoids = None
            if fold is not None and solution.margins is not None:
                sigmoids = self._calibrate(solution.margins[first : first + stride], fold, upper)
            yield Machines(
                solution.coefficients[first] * gram.shrink,
                intercepts,
                objectives * gram.shrink,
                violations,
                n_steps.astype(np.int64),
                gram.origin,
                sigmoids,
            )

    def _draw_folds(self, upper: Floats, random: np.random.RandomState) -> Indices:
        """Each class's rows are dealt out in random order, so every fold has its share of each."""
        codes = self.sample.codes
        order = np.lexsort((random.random_sample(len(upper)), upper == 0, codes))
        folds = np.empty(len(upper), np.int64)
        folds[order] = (np.arange(len(upper)) - self.sample.class_starts[codes]) % N_CALIBRATION_FOLDS
        return folds

    def _calibrate(self, margins: Floats, folds: Indices, upper: Floats) -> Floats:
        """`margins` are those of the whole fit, then of each fold."""
        sample, starts, sigmoids = self.sample, self.sample.class_starts, []
        counts = np.bincount(sample.codes[upper > 0], minlength=len(sample.classes))
        # Platt's targets need a number of rows.
        weights = upper * (effective_rows(sample.weights[upper > 0]) / upper.sum())
        held_out = margins[1 + folds, :, np.arange(len(folds))].T
        for first, second in class_pairs(len(sample.classes)):
            own, other = slice(starts[first], starts[first + 1]), slice(starts[second], starts[second + 1])
            # A fold that takes much of a class away says more about the loss than about the machine.
            table = held_out if min(counts[first], counts[second]) >= N_CALIBRATION_FOLDS else margins[0]
            decisions = np.append(table[second - 1, own], table[first, other])
            is_first = np.arange(len(decisions)) < own.stop - own.start
            sigmoids.append(fit_sigmoid(decisions, is_first, np.append(weights[own], weights[other])))
        return np.array(sigmoids).T
