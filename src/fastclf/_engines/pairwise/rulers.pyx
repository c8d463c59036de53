"""Exact measurements of single pairs, by direct subtraction in float64. Every search ends with these."""
from libc.math cimport INFINITY, isnan, pow, sqrt
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.dispatch cimport active_kernels
from fastclf._simd.kernels cimport (
    FC_ABSOLUTE, FC_CAP, FC_CHI2, FC_DOT, FC_EXP, FC_FLOAT64, FC_LARGEST, FC_LINE, FC_MINIMUM, FC_POWER, FC_RAISE,
    FC_SQRT, FC_SQUARED, FC_TANH, fc_pair, fc_patch, fc_transform,
)

import numpy as np

cdef dict PAIRS = {"dot": FC_DOT, "squared": FC_SQUARED, "absolute": FC_ABSOLUTE, "largest": FC_LARGEST,
                   "chi2": FC_CHI2, "minimum": FC_MINIMUM, "power": FC_POWER}
cdef dict CURVES = {"line": FC_LINE, "cap": FC_CAP, "sqrt": FC_SQRT, "exp": FC_EXP, "tanh": FC_TANH,
                    "raise": FC_RAISE}


cdef class Formula(Owner):
    def __init__(self, measure):
        self.kernels = active_kernels()
        self.pair, self.p, self.unit = PAIRS[measure.pair], measure.p, measure.unit
        self.transform = fc_transform(CURVES[measure.curve], measure.scale, measure.offset, measure.exponent)

    cdef double distance_of(self, double total) noexcept nogil:
        if isnan(total):  # an overflow, which must still sort
            return INFINITY
        if self.transform.curve == FC_SQRT:
            return sqrt(total)
        if self.transform.curve == FC_RAISE:
            return pow(total, self.transform.exponent)
        return total * self.transform.scale

    cdef double largest_sum_for(self, double distance) noexcept nogil:
        distance *= 1 + 1e-12
        if self.transform.curve == FC_SQRT:
            return distance * distance
        if self.transform.curve == FC_RAISE:
            return pow(distance, self.p)
        return distance / self.transform.scale


cdef inline double unit_gap(double dot, double xx, double yy) noexcept nogil:
    """The squared distance between two rows scaled to length 1, which is twice their cosine distance."""
    # One root puts a row at exactly 0 from itself; two are safe from overflow.
    cdef double norms = sqrt(xx * yy) if 1e-300 < xx * yy < INFINITY else sqrt(xx) * sqrt(yy)
    return 2 * min(max(1 - dot / norms, 0.0), 2.0) if norms else 2


cdef class Ruler(Formula):
    def __init__(self, measure, Rows probes, Rows targets):
        Formula.__init__(self, measure)
        targets.check_same_width(probes)
        self.targets = targets

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        pass

    cdef double sum_to(self, Py_ssize_t target) noexcept nogil:
        cdef double total
        self.sums_to(target, 1, &total)
        return total

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        pass


cdef class DenseRuler(Ruler):
    cdef double* probe
    cdef double* zeros
    cdef double probe_squared_norm

    def __init__(self, measure, Rows probes, Rows targets):
        Ruler.__init__(self, measure, probes, targets)
        self.probe = <double*>self.allocate(targets.n_features, sizeof(double))
        self.zeros = <double*>self.allocate(targets.n_features, sizeof(double))

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        self.kernels.float64.load(probes.storage, probes.row(probe), probes.n_features, 1, self.zeros, self.probe)
        self.note_norm()

    cdef void note_norm(self) noexcept nogil:
        if self.unit:
            self.kernels.exact.sums(FC_DOT, 0, FC_FLOAT64, self.probe, 1, self.probe, self.targets.n_features,
                                    &self.probe_squared_norm)

    cdef void against(self, fc_pair pair, const double* probe, Py_ssize_t first, Py_ssize_t count,
                      double* out) noexcept nogil:
        self.kernels.exact.sums(pair, self.p, self.targets.storage, self.targets.row(first), count, probe,
                                self.targets.n_features, out)

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double squared_norm
        if not self.unit:
            self.against(self.pair, self.probe, first, count, out)
            return
        for i in range(count):
            self.against(FC_DOT, self.probe, first + i, 1, &out[i])
            self.against(FC_SQUARED, self.zeros, first + i, 1, &squared_norm)
            out[i] = unit_gap(out[i], squared_norm, self.probe_squared_norm)


cdef class FormRuler(DenseRuler):
    """(x - y)' form (x - y). It takes d^2 operations, but rows that mirror each other about the probe tie exactly."""

    cdef const double* form
    cdef double* gap
    cdef double* product

    def __init__(self, measure, Rows probes, Rows targets):
        DenseRuler.__init__(self, measure, probes, targets)
        self.form = <const double*>self.borrow(measure.form, np.float64, targets.n_features * targets.n_features)
        self.gap = <double*>self.allocate(targets.n_features, sizeof(double))
        self.product = <double*>self.allocate(targets.n_features, sizeof(double))

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t i, d = self.targets.n_features
        for i in range(count):
            self.kernels.float64.load(self.targets.storage, self.targets.row(first + i), d, 1, self.probe, self.gap)
            self.kernels.exact.sums(FC_DOT, 0, FC_FLOAT64, self.form, d, self.gap, d, self.product)
            self.kernels.exact.sums(FC_DOT, 0, FC_FLOAT64, self.product, 1, self.gap, d, &out[i])
            if out[i] < 0:
                out[i] = 0


cdef class MixedRuler(DenseRuler):
    """From a sparse probe to dense rows, with the bits that a dense probe would give."""

    cdef Rows probes
    cdef Py_ssize_t aimed_at, memo_size
    cdef fc_patch patch
    cdef double* memos

    def __init__(self, measure, Rows probes, Rows targets):
        DenseRuler.__init__(self, measure, probes, targets)
        self.probes, self.patch.probe, self.memo_size = probes, self.probe, targets.n_features // 16 + 2
        self.memos = <double*>self.allocate(targets.n_rows * self.memo_size, sizeof(double))

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.patch.n_stored):
            self.probe[self.patch.features[i]] = 0
        self.aimed_at, self.patch.n_stored = probe, probes.n_stored(probe)
        self.patch.features = probes.features + probes.start(probe)
        for i in range(self.patch.n_stored):
            self.probe[self.patch.features[i]] = probes.value(probes.start(probe) + i)
        self.note_norm()

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t i
        if self.unit:
            DenseRuler.sums_to(self, first, count, out)
            return
        for i in range(count):
            self.patch.memo = self.memos + (first + i) * self.memo_size
            out[i] = self.kernels.exact.patched_sum(self.pair, self.p, self.targets.storage,
                                                    self.targets.row(first + i), self.targets.n_features, &self.patch)


cdef class CentreRuler(MixedRuler):
    """Squared distances in one step for each of the probe's entries. They agree with its parent's to about 1e-12."""

    cdef double* squared_norms

    def __init__(self, measure, Rows probes, Rows targets):
        MixedRuler.__init__(self, measure, probes, targets)
        self.squared_norms = <double*>self.borrow(np.full(targets.n_rows, -1.0), np.float64, targets.n_rows)

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        self.aimed_at = probe

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t target
        cdef int64_t entry
        cdef double centre, gap, shared, covered
        for target in range(first, first + count):
            if self.squared_norms[target] < 0:
                self.squared_norms[target] = self.kernels.exact.total(
                    self.targets.storage, self.targets.row(target), self.targets.n_features, True)
            shared = covered = 0
            for entry in range(self.probes.start(self.aimed_at), self.probes.start(self.aimed_at + 1)):
                centre = self.targets.value(self.targets.start(target) + self.probes.features[entry])
                gap = self.probes.value(entry) - centre
                shared += gap * gap
                covered += centre * centre
            out[target - first] = shared + (self.squared_norms[target] - covered)
            if not out[target - first] >= 1e-3 * self.squared_norms[target]:  # the subtraction has lost too much
                MixedRuler.aim(self, self.probes, self.aimed_at)
                MixedRuler.sums_to(self, target, 1, &out[target - first])


cdef class SparseRuler(Ruler):
    cdef Rows probes
    cdef Py_ssize_t aimed_at
    cdef double probe_squared_norm
    # Both rows' values at each feature that either of them stores.
    cdef double* x
    cdef double* y
    cdef int32_t* features

    def __init__(self, measure, Rows probes, Rows targets):
        Ruler.__init__(self, measure, probes, targets)
        self.probes = probes
        longest = 2 * max(np.diff(probes.matrix.indptr).max(), np.diff(targets.matrix.indptr).max())
        self.x = <double*>self.allocate(longest, sizeof(double))
        self.y = <double*>self.allocate(longest, sizeof(double))
        self.features = <int32_t*>self.allocate(longest, sizeof(int32_t))

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        self.aimed_at = probe
        if self.unit:
            self.probe_squared_norm = self.between(FC_DOT, probes, probe, probes, probe)

    cdef double between(self, fc_pair pair, Rows left, Py_ssize_t i, Rows right, Py_ssize_t j) noexcept nogil:
        cdef int64_t a = left.start(i), a_end = left.start(i + 1), b = right.start(j), b_end = right.start(j + 1)
        cdef Py_ssize_t count = 0, in_left, in_right
        while a < a_end or b < b_end:
            in_left = b == b_end or (a < a_end and left.features[a] <= right.features[b])
            in_right = a == a_end or (b < b_end and right.features[b] <= left.features[a])
            self.features[count] = left.features[a] if in_left else right.features[b]
            self.x[count] = left.value(a) if in_left else 0
            self.y[count] = right.value(b) if in_right else 0
            count += (in_left and in_right) if pair == FC_DOT else 1
            a += in_left
            b += in_right
        return self.kernels.exact.sparse_sum(pair, self.p, self.x, self.y, self.features, count, left.n_features)

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = self.sum_to(first + i)

    cdef double sum_to(self, Py_ssize_t target) noexcept nogil:
        if not self.unit:
            return self.between(self.pair, self.targets, target, self.probes, self.aimed_at)
        cdef double dot = self.between(FC_DOT, self.targets, target, self.probes, self.aimed_at)
        if dot == 0:
            return 2
        return unit_gap(dot, self.between(FC_DOT, self.targets, target, self.targets, target), self.probe_squared_norm)


cdef Ruler make_ruler(measure, Rows probes, Rows targets, bint settles_ties=True):
    if (targets.sparse and not probes.sparse) or (probes.sparse and measure.form is not None):
        raise ValueError("Sparse targets need sparse probes, and those a measure without a form.")
    if targets.sparse:
        return SparseRuler(measure, probes, targets)
    if measure.form is not None:
        return FormRuler(measure, probes, targets)
    if not probes.sparse:
        return DenseRuler(measure, probes, targets)
    if measure.pair == "squared" and not (measure.unit or settles_ties):
        return CentreRuler(measure, probes, targets)
    return MixedRuler(measure, probes, targets)
