from libc.stdint cimport int32_t

from fastclf._engines.pairwise.rulers cimport Ruler
from fastclf._engines.pairwise.screens cimport Block, Screen
from fastclf._engines.rows cimport Rows
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport fc_few, fc_kernels

# Fixed, because sums over the rows of a task are added up in task order.
cdef enum:
    ROWS_PER_TASK = 512


cdef class CentreWorker(Worker):
    # Rows against centres: through a shared screen that has them packed, and a ruler; or, if the screen is None,
    # with the kernels for short rows and few centres.
    cdef Rows rows
    cdef fc_few few
    cdef const fc_kernels* kernels
    cdef Screen screen
    cdef Ruler ruler
    cdef Block* block
    cdef int32_t* hits
    cdef float* reach

    cdef Py_ssize_t find_hits(self, Py_ssize_t first, Py_ssize_t count, const float* row_reach,
                              bint squared) noexcept nogil


cdef inline double squared_gap(Ruler ruler, Rows rows, Py_ssize_t row, Py_ssize_t centre, bint aim) noexcept nogil:
    """The ruler's sum for a row and a centre. `aim` may be false if the previous call had the same row."""
    cdef Py_ssize_t j, d = rows.n_features
    cdef double gap, total = 0
    if d >= 8 or rows.sparse:
        if aim:
            ruler.aim(rows, row)
        return ruler.sum_to(centre)
    # The ruler too adds so few terms one by one, but reaching it would take longer than that.
    for j in range(d):
        gap = rows.value(row * d + j) - ruler.targets.value(centre * d + j)
        total += gap * gap
    return total
