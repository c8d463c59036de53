"""The bookkeeping between two rounds of Lloyd's algorithm, each part in one pass."""
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t

from fastclf._runtime.memory cimport Owner

import numpy as np

# A running sum that has fallen this far below its peak has lost too many digits.
cdef double COLLAPSE = 2.0 ** -16


def transfers(members, labels, weights):
    """Make `members` equal to `labels`. Return the rows, clusters and signed weights that do the same to the sums.

    A row's two entries are side by side, so that it is read from memory once.
    """
    cdef Owner memory = Owner()
    moved = np.flatnonzero(members != labels).repeat(2)
    clusters, signed = np.empty(len(moved), np.int64), np.empty(len(moved))
    cdef int64_t* old = <int64_t*>memory.borrow(members, np.int64, 0)
    cdef const int64_t* new = <const int64_t*>memory.borrow(labels, np.int64, len(members))
    cdef const double* weight = <const double*>memory.borrow(weights, np.float64, len(members))
    cdef const int64_t* rows = <const int64_t*>memory.borrow(moved, np.int64, 0)
    cdef int64_t* cluster = <int64_t*>memory.borrow(clusters, np.int64, 0)
    cdef double* change = <double*>memory.borrow(signed, np.float64, 0)
    cdef Py_ssize_t i
    for i in range(0, len(moved), 2):
        cluster[i], change[i] = old[rows[i]], -weight[rows[i]]
        cluster[i + 1], change[i + 1] = new[rows[i]], weight[rows[i]]
        old[rows[i]] = new[rows[i]]
    return moved, clusters, signed


def take_means(totals, sums, origin, centres, means, peaks):
    """Write origin + sums / totals to `means`, and return their distances from `centres`; or None if the running sums
    have lost too many digits. `peaks` keeps the largest weight and sum of each cluster. An empty one is left alone.
    """
    cdef Owner memory = Owner()
    cdef Py_ssize_t k, d, cluster, j
    k, d = sums.shape
    distances = np.zeros(k)
    cdef const double* total = <const double*>memory.borrow(totals, np.float64, k)
    cdef const double* running = <const double*>memory.borrow(sums, np.float64, k * d)
    cdef const double* shift = <const double*>memory.borrow(origin, np.float64, d)
    cdef const double* before = <const double*>memory.borrow(centres, np.float64, k * d)
    cdef double* after = <double*>memory.borrow(means, np.float64, k * d)
    cdef double* peak = <double*>memory.borrow(peaks, np.float64, 2 * k)
    cdef double* moves = <double*>memory.borrow(distances, np.float64, k)
    cdef double size, gap, moved
    for cluster in range(k):
        PyErr_CheckSignals()
        size = moved = 0
        if total[cluster] > 0:
            for j in range(d):
                after[cluster * d + j] = running[cluster * d + j] / total[cluster] + shift[j]
            for j in range(cluster * d, (cluster + 1) * d):
                gap = after[j] - before[j]
                moved += gap * gap
                size += fabs(running[j])
        if total[cluster] < COLLAPSE * peak[cluster] or size < COLLAPSE * peak[k + cluster]:
            return None
        peak[cluster], peak[k + cluster] = max(peak[cluster], total[cluster]), max(peak[k + cluster], size)
        moves[cluster] = sqrt(moved)
    return distances
