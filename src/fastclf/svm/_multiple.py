"""A kernel SVM that learns its kernel, by l_p-norm multiple kernel learning (Kloft et al., JMLR 2011).

Training alternates between the SVM for the present weights, and the best weights for that SVM's margins. The two
bracket the optimum, and it stops when they agree.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastclf._base.estimator import all_or_nothing
from fastclf._base.features import Features, Table
from fastclf._base.labels import ClassWeight, Labels, Weights
from fastclf._base.parameters import NON_NEGATIVE, NONE, POSITIVE, Rule, integer, number, one_of, sequence_of
from fastclf._engines.arrays import Array, Floats, Indices, Matrix, allocate, row_blocks
from fastclf._engines.pairwise.matrix import pairwise_matrix
from fastclf._engines.pairwise.measure import Measure
from fastclf._engines.svm.margins import squared_norms
from fastclf._runtime.threads import Team
from fastclf.metrics._definitions import needs_non_negative
from fastclf.svm._data import read_sample
from fastclf.svm._fitting import Machines, Solver
from fastclf.svm._kernels import (
    NATIVE_KERNELS,
    NativeKernel,
    given_gram,
    linear_origin,
    native_measure,
    precision,
    settle_gamma,
    take_columns,
)
from fastclf.svm._machine import KernelMachine

DEFAULT_KERNELS = (("linear", None), ("rbf", None))
MOST_ROUNDS = 500
LONGEST_STRIDE = 64
LEAST_WEIGHT = 1e-9
# The weights' duality gap, as a share of the objective, is the solver's tolerance but no less than this.
LEAST_GAP = 1e-4


@dataclass(frozen=True)
class Base:
    name: str
    columns: Indices
    measure: Measure
    origin: Floats | None


class MultipleKernelSVC(KernelMachine):
    """An `SVC` whose kernel is a learned, non-negative sum of base kernels, each on its own columns.

    Each base kernel is first scaled to unit variance in its feature space, so that the weights can be compared. One
    set of weights serves all pairs of classes. Training holds an n x n matrix for each kernel, and one more.

    Parameters
    ----------
    kernels : list of tuples, default=None
        Each is ``(name, columns)`` or ``(name, columns, parameters)``. The name is one of `SVC`'s kernels. Columns
        are a slice, a list of positions or of a frame's names, or None for all. Parameters are a dict of "gamma",
        "degree" and "coef0", with `SVC`'s defaults. None means "linear" and "rbf" on all columns.
    C : float, default=1.0
    norm : float, default=1.0
        The weights have length 1 in this norm. 1 drops useless kernels; 2 blends kernels that complement each other.
    probability, tol, cache_size, class_weight, verbose, max_iter, decision_function_shape, break_ties
        As in `SVC`.
    random_state, n_jobs
        As in `SVC`.

    Attributes
    ----------
    kernel_weights_ : array of shape (n_kernels,)

    The other attributes are those of `SVC`, apart from `coef_` and `gamma_`.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **KernelMachine._rules,
        "C": POSITIVE,
        "kernels": NONE
        | sequence_of(
            Rule(
                "a tuple of name, columns and maybe parameters",
                lambda v: isinstance(v, tuple | list) and len(v) in (2, 3),
            )
        ),
        "norm": number("a finite number of at least 1", lambda v: 1 <= v < inf),
    }

    def __init__(
        self,
        kernels: Sequence[tuple[Any, ...]] | None = None,
        *,
        C: float = 1.0,
        norm: float = 1.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: ClassWeight = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernels = kernels
        self.C = C
        self.norm = norm
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Features, y: Labels, sample_weight: Weights | None = None) -> Self:
        """Learn the kernel's weights and the machines."""
        table, team = self._training_table(X), self._team()
        sample = read_sample(y, sample_weight, table.n_rows, type(self).__name__)
        specifications = [self._read_kernel(table, *entry) for entry in self.kernels or DEFAULT_KERNELS]
        n = len(sample.rows)
        combined = allocate(n, n, np.float32, n_alike=len(specifications) + 3)
        self._histograms = [(name, columns) for name, columns, _ in specifications if needs_non_negative(name)]
        rows, upper = self._matrix(table, None, team)[sample.rows], self._upper_bounds(sample, sample.weights, self.C)
        solver = self._solver(sample, team)
        bases = [_settle(rows, *specification, solver) for specification in specifications]
        grams, scales = zip(*(_standardised_gram(rows, base, solver) for base in bases), strict=True)

        self.kernel_weights_, last = self._learn_weights(grams, combined, upper, solver)
        gram = given_gram(_combine(grams, self.kernel_weights_, combined), np.arange(n))
        (machines,) = solver.solve(gram, [upper], last.coefficients, self._calibration_random())
        self._adopt(replace(machines, n_steps=machines.n_steps + last.n_steps), sample, upper, rows)
        self.shape_fit_ = table.values.shape
        self._kernels = [
            NativeKernel(
                base.measure,
                take_columns(self.support_vectors_, base.columns),
                base.columns,
                base.origin,
                weight * scale,
            )
            for base, weight, scale in zip(bases, self.kernel_weights_, scales, strict=True)
            if weight * scale > 0
        ]
        return self

    def _read_kernel(
        self, table: Table, name: Any, columns: Any, params: Mapping[str, Any] | None = None
    ) -> tuple[str, Indices, dict[str, Any]]:
        one_of(*NATIVE_KERNELS).check("kernels", name, type(self).__name__)
        settings = {"gamma": "scale", "degree": 3, "coef0": 0.0}
        if not isinstance(params, Mapping | None) or not set(params or {}) <= set(settings):
            raise ValueError(
                f"The parameters of a kernel in 'kernels' must be a dict of {list(settings)}; got {params}."
            )
        settings |= params or {}
        (one_of("scale", "auto") | NON_NEGATIVE).check("gamma", settings["gamma"], f"the {name!r} kernel")
        integer(0).check("degree", settings["degree"], f"the {name!r} kernel")
        names = [] if table.names is None else table.names.tolist()
        try:
            if columns is not None and not isinstance(columns, slice):
                columns = [names.index(c) if isinstance(c, str) else c for c in np.array(columns, object, ndmin=1)]
            positions = np.arange(table.n_features)[slice(None) if columns is None else columns]
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(f"The {name!r} kernel in 'kernels' names a column that X lacks: {error}.") from error
        if not len(positions):
            raise ValueError(f"The {name!r} kernel in 'kernels' has no columns.")
        return name, positions, settings

    def _matrix(self, table: Table, rows: slice | None, team: Team) -> Matrix:
        for name, columns in self._histograms:
            names = columns.astype(object) if table.names is None else table.names[columns]
            block = table.values if rows is None else table.values[rows]
            Table(block[:, columns], names).matrix(team, non_negative=needs_non_negative(name))
        return table.matrix(team, rows)

    def _learn_weights(
        self, grams: Sequence[Array], combined: Array, upper: Floats, solver: Solver
    ) -> tuple[Floats, Machines]:
        """Also returns the last machines, with the steps of all rounds."""
        weights, codes = self._normalised(np.ones(len(grams))), solver.sample.codes
        last, stride = None, 1.0
        for _ in range(MOST_ROUNDS):
            gram = given_gram(_combine(grams, weights, combined), np.arange(len(codes)))
            (machines,) = solver.solve(gram, [upper], None if last is None else last.coefficients)
            if last is not None:
                # The plain update always gains, but creeps. So it is stretched for as long as that gains too.
                stride = min(1.5 * stride, LONGEST_STRIDE) if machines.objectives.sum() > last.objectives.sum() else 1
                machines = replace(machines, n_steps=machines.n_steps + last.n_steps)
            last = machines
            norms = np.array([max(squared_norms(kernel, codes, last.coefficients, solver.team), 0) for kernel in grams])
            if not norms.any():
                return weights, last
            dual_norm = inf if self.norm == 1 else self.norm / (self.norm - 1)
            most = norms.max() * np.linalg.norm(norms / norms.max(), dual_norm)
            if (most - weights @ norms) / 2 <= max(self.tol, LEAST_GAP) * abs(last.objectives.sum()):
                return weights, last
            # A weight of exactly 0 could never grow again.
            weights = np.maximum(weights, LEAST_WEIGHT)
            growth = self._normalised((weights**2 * norms) ** (1 / (self.norm + 1))) / weights
            weights = self._normalised(weights * (growth / growth.max()) ** stride)
        message = f"The kernel weights had not settled after {MOST_ROUNDS} rounds. Consider a higher tol or norm."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return weights, machines

    def _normalised(self, weights: Floats) -> Floats:
        return np.asarray(weights / np.linalg.norm(weights, self.norm))


def _settle(rows: Matrix, name: str, columns: Indices, settings: dict[str, Any], solver: Solver) -> Base:
    own = take_columns(rows, columns)
    gamma = settle_gamma(name, settings["gamma"], own, solver.sample.weights, solver.team)
    measure = native_measure(name, len(columns), gamma, settings["degree"], settings["coef0"])
    return Base(name, columns, measure, linear_origin(own, measure))


def _standardised_gram(rows: Matrix, base: Base, solver: Solver) -> tuple[Array, float]:
    """The kernel matrix in float32, and the factor that gave it unit variance, which is 0 for a constant one."""
    own, shares = take_columns(rows, base.columns), solver.sample.weights / solver.sample.weights.sum()
    own = own if base.origin is None else own - base.origin
    bounded = base.measure.curve in ("exp", "tanh")
    gram = pairwise_matrix(own, own, base.measure, precision(own) if bounded else np.float64, solver.team)
    blocks = list(row_blocks(len(gram), 64 * len(gram)))  # short steps, so that Ctrl-C is seen
    mean = sum(np.einsum("i,ij,j", shares[block], gram[block], shares) for block in blocks)
    size = shares @ gram.diagonal()
    scale = 1 / (size - mean) if size - mean > 1e-13 * abs(size) + 1e-300 else 0.0
    # A constant added to the kernel changes no machine, but would use up float32's digits.
    out = gram if gram.dtype == np.float32 else np.empty(gram.shape, np.float32)
    for block in blocks:
        out[block] = (gram[block] - mean) * scale
    return out, float(scale)


def _combine(grams: Sequence[Array], weights: Floats, out: Array) -> Array:
    for block in row_blocks(len(out), 256 * len(out)):
        out[block] = sum(np.float32(weight) * gram[block] for weight, gram in zip(weights, grams, strict=True))
    return out
