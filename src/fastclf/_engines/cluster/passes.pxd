from libc.stdint cimport int32_t

from fastclf._engines.pairwise.rulers cimport Ruler
from fastclf._engines.pairwise.screens cimport Block, Screen
from fastclf._runtime.threads cimport Worker

# Fixed, because sums over the rows of a task are added up in task order.
cdef enum:
    ROWS_PER_TASK = 512


cdef class CentreWorker(Worker):
    # Rows against centres that are packed in a shared screen, with a ruler for exact squared distances.
    cdef Screen screen
    cdef Ruler ruler
    cdef Block* block
    cdef int32_t* hits
    cdef float* reach

    cdef Py_ssize_t find_hits(self, Py_ssize_t first, Py_ssize_t count, const float* row_reach,
                              bint squared) noexcept nogil
