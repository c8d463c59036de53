"""Native memory, always in NumPy arrays, so that nothing is freed by hand."""
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer

import numpy as np

cdef enum:
    CACHE_LINE = 64


cdef class Owner:
    def __cinit__(self):
        self.held = []

    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t itemsize) except NULL:
        block = np.zeros(int(count) * int(itemsize) + 2 * CACHE_LINE, np.uint8)
        cdef char* start = <char*>self.borrow(block, block.dtype, 0)
        return start + -<size_t>start % CACHE_LINE

    cdef void* borrow(self, array, dtype, Py_ssize_t count) except NULL:
        if array.dtype != dtype or array.size < count:
            raise ValueError(f"Expected {count} values of {np.dtype(dtype)}, got {array.size} of {array.dtype}.")
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
        cdef void* data = view.buf
        PyBuffer_Release(&view)
        self.held.append(array)
        return data
