"""Exact measurements of single pairs, by direct subtraction in float64. Every search ends with these."""
from libc.math cimport INFINITY, isnan, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner
from fastclf._simd.dispatch cimport active_kernels
from fastclf._simd.kernels cimport (
    FC_ABSOLUTE, FC_CAP, FC_CHI2, FC_DOT, FC_EXP, FC_FLOAT64, FC_LARGEST, FC_LINE, FC_MINIMUM, FC_POWER, FC_RAISE,
    FC_SQRT, FC_SQUARED, FC_TANH, fc_pair, fc_transform,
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


cdef inline double unit_gap(double dot, double squared_norms) noexcept nogil:
    """The squared distance between two rows scaled to length 1, which is twice their cosine distance."""
    return 2 * min(max(1 - dot / sqrt(squared_norms), 0.0), 2.0) if squared_norms else 2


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
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = self.sum_to(first + i)


cdef class DenseRuler(Ruler):
    cdef double* probe
    cdef double* zeros
    cdef double probe_squared_norm

    def __init__(self, measure, Rows probes, Rows targets):
        Ruler.__init__(self, measure, probes, targets)
        self.probe = <double*>self.allocate(targets.n_features, sizeof(double))
        self.zeros = <double*>self.allocate(targets.n_features, sizeof(double))

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        cdef Py_ssize_t d = probes.n_features
        cdef int64_t entry
        if probes.sparse:
            memset(self.probe, 0, d * sizeof(double))
            for entry in range(probes.start(probe), probes.start(probe + 1)):
                self.probe[probes.features[entry]] = probes.value(entry)
        else:
            self.kernels.float64.load(probes.storage, probes.row(probe), d, 1, self.zeros, self.probe)
        if self.unit:
            self.kernels.exact.sums(FC_DOT, 0, FC_FLOAT64, self.probe, 1, self.probe, d, &self.probe_squared_norm)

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
            out[i] = unit_gap(out[i], squared_norm * self.probe_squared_norm)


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


cdef class CentreRuler(DenseRuler):
    """Squared distances from a sparse probe to a few dense rows, in the time of the probe's stored entries."""

    cdef Rows probes
    cdef Py_ssize_t aimed_at
    cdef double* squared_norms

    def __init__(self, measure, Rows probes, Rows targets):
        DenseRuler.__init__(self, measure, probes, targets)
        self.probes = probes
        self.squared_norms = <double*>self.allocate(targets.n_rows, sizeof(double))
        for target in range(targets.n_rows):
            self.squared_norms[target] = -1  # not yet needed

    cdef void aim(self, Rows probes, Py_ssize_t probe) noexcept nogil:
        self.aimed_at = probe

    cdef void sums_to(self, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
        cdef Py_ssize_t target
        cdef int64_t entry
        cdef double centre, gap, shared, covered, total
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
            total = shared + (self.squared_norms[target] - covered)
            if not total >= 1e-3 * self.squared_norms[target]:  # the subtraction has lost digits that matter
                DenseRuler.aim(self, self.probes, self.aimed_at)
                self.against(FC_SQUARED, self.probe, target, 1, &total)
            out[target - first] = total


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

    cdef double sum_to(self, Py_ssize_t target) noexcept nogil:
        if not self.unit:
            return self.between(self.pair, self.targets, target, self.probes, self.aimed_at)
        cdef double dot = self.between(FC_DOT, self.targets, target, self.probes, self.aimed_at)
        if dot == 0:
            return 2
        return unit_gap(dot, self.between(FC_DOT, self.targets, target, self.targets, target) * self.probe_squared_norm)


cdef Ruler make_ruler(measure, Rows probes, Rows targets):
    if targets.sparse:
        if not probes.sparse or measure.form is not None:
            raise ValueError("Sparse targets need sparse probes and a measure without a form.")
        return SparseRuler(measure, probes, targets)
    if measure.form is not None:
        return FormRuler(measure, probes, targets)
    if probes.sparse and measure.pair == "squared" and not measure.unit:
        return CentreRuler(measure, probes, targets)
    return DenseRuler(measure, probes, targets)
