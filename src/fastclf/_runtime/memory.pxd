cdef class Owner:
    # Base of every object that keeps raw pointers: what they point to lives as long as it does.
    cdef list held

    # Zeroed, aligned for vectors, and with a vector of room past the end. Raises MemoryError.
    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t itemsize) except NULL
    # The data of a C-contiguous array, after checking its dtype and that it has `count` items or more.
    cdef void* borrow(self, array, dtype, Py_ssize_t count) except NULL


cdef inline Py_ssize_t ceil_div(Py_ssize_t n, Py_ssize_t divisor) noexcept nogil:
    return (n + divisor - 1) // divisor


cdef inline Py_ssize_t round_up(Py_ssize_t n, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(n, multiple) * multiple
