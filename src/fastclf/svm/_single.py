"""What `SVC` and `SVCCV` share: one kernel, which may be named, precomputed or called."""

import math
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from fastclf._base.features import Table
from fastclf._base.parameters import BOOLEAN, FINITE, Rule, integer
from fastclf._engines.arrays import BLOCK_BYTES, Array, Floats, Matrix, dense
from fastclf._engines.pairwise.matrix import pairwise_matrix
from fastclf._runtime.threads import Team
from fastclf.metrics._definitions import needs_non_negative
from fastclf.svm._data import Sample
from fastclf.svm._fitting import Machines
from fastclf.svm._kernels import (
    KERNEL_RULE,
    UNCHANGED,
    CalledKernel,
    GivenKernel,
    Gram,
    NativeKernel,
    call_kernel,
    given_gram,
    native_gram,
    native_measure,
)
from fastclf.svm._machine import KernelMachine


class SingleKernelMachine(KernelMachine):
    _rules: ClassVar[dict[str, Rule]] = {
        **KernelMachine._rules,
        "coef0": FINITE,
        "degree": integer(0),
        "kernel": KERNEL_RULE,
        "shrinking": BOOLEAN,
    }
    coef0: float
    degree: int
    kernel: Any

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = needs_non_negative(self.kernel) is not None
        return tags

    def _matrix(self, table: Table, rows: slice | None, team: Team) -> Matrix:
        return table.matrix(team, rows, non_negative=needs_non_negative(self.kernel), densify=not callable(self.kernel))

    def _training_rows(self, table: Table, sample: Sample, team: Team) -> Matrix:
        """The sample's rows or, for a precomputed kernel, the whole matrix."""
        X = self._matrix(table, None, team)
        if self.kernel != "precomputed":
            return X[sample.rows]
        if table.n_rows != table.n_features:
            raise ValueError(f"A precomputed kernel must be square in fit; its shape is {table.values.shape}.")
        return dense(X)

    def _gram(self, X: Matrix, sample: Sample, gamma: float, team: Team) -> Gram:
        if self.kernel == "precomputed":
            return given_gram(dense(X), sample.rows)
        if callable(self.kernel):
            return given_gram(call_kernel(self.kernel, X, X), np.arange(X.shape[0]))
        return native_gram(X, native_measure(self.kernel, X.shape[1], gamma, self.degree, self.coef0), team)

    def _adopt_with_kernel(
        self, machines: Machines, sample: Sample, upper: Floats, X: Matrix, table: Table, gamma: float
    ) -> None:
        self._adopt(machines, sample, upper, None if self.kernel == "precomputed" else X)
        self.gamma_, self.shape_fit_, vectors = gamma, table.values.shape, self.support_vectors_
        if self.kernel == "precomputed":
            self._kernels = [GivenKernel(self.support_.astype(np.int64))]
        elif callable(self.kernel):
            self._kernels = [CalledKernel(self.kernel, vectors)]
        else:
            measure = native_measure(self.kernel, table.n_features, gamma, self.degree, self.coef0)
            self._kernels = [NativeKernel(measure, vectors)]
        self._hyperplanes = None
        if machines.origin is not None:
            self._hyperplanes = self._pair_coefficients() @ (vectors - machines.origin)
            self.intercept_ = self.intercept_ - self._hyperplanes @ machines.origin
        elif self.kernel == "linear":
            self._hyperplanes = self._pair_coefficients() @ vectors

    @property
    def _values_per_query(self) -> int:
        return len(self.support_) if isinstance(self._kernels[0], CalledKernel) else 0

    @property
    def coef_(self) -> Any:
        """For the linear kernel, each pair's weights for the features."""
        if vars(self).get("_hyperplanes") is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._hyperplanes.copy()  # type: ignore[union-attr]

    def _expansions(self, queries: Matrix, team: Team) -> Array:
        if self._hyperplanes is None:
            return super()._expansions(queries, team)
        if not isinstance(self._hyperplanes, np.ndarray) and 8 * math.prod(self._hyperplanes.shape) > BLOCK_BYTES:
            return dense(self._hyperplanes @ queries.T)
        return pairwise_matrix(np.ascontiguousarray(dense(self._hyperplanes)), queries, UNCHANGED, np.float64, team)
