from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from fastclf._engines.pairwise.tilers cimport Tiler
from fastclf._engines.svm.smo cimport WorkingSet
from fastclf._runtime.memory cimport Owner
from fastclf._runtime.threads cimport Worker
from fastclf._simd.kernels cimport fc_exact_kernels


cdef struct Tasks:
    Py_ssize_t count
    double nanoseconds  # a rough guess at their time on one thread


cdef class KernelRows(Owner):
    # The kernel of one pair of classes, in float32. A position counts the first class's rows, then the second's.
    # Threads may run different tasks of `compute`, or of `update`, at once.
    cdef list panels  # Lanes, none of which spans two classes
    cdef PyObject** panel_at
    cdef const int64_t* class_starts
    cdef const int64_t* class_panels
    cdef const fc_exact_kernels* kernels
    cdef double* zeros
    cdef double nanoseconds_per_value
    cdef Py_ssize_t first_class, second_class, n_first, size, n_first_panels, n_panels

    cdef void open(self, Py_ssize_t first_class, Py_ssize_t second_class) noexcept nogil
    # After the tasks of `compute`, the working set has the kernel among its members, if it `needs_block`.
    cdef Tasks plan_compute(self, WorkingSet working, bint needs_block) noexcept nogil
    cdef void compute(self, Py_ssize_t task, WorkingSet working, Tiler tiler, Worker worker) noexcept nogil
    # After the tasks of `update`, the members' changes times their kernel rows have come off the gradient.
    cdef Tasks plan_update(self, WorkingSet working) noexcept nogil
    cdef void update(self, Py_ssize_t task, WorkingSet working, double* gradient, Tiler tiler,
                     Worker worker) noexcept nogil

    cdef void* panel(self, Py_ssize_t number, Py_ssize_t* first_position) noexcept nogil

    cdef inline int64_t row_number(self, Py_ssize_t position) noexcept nogil:
        if position < self.n_first:
            return self.class_starts[self.first_class] + position
        return self.class_starts[self.second_class] + position - self.n_first
