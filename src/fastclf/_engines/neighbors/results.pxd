from libc.stdint cimport int64_t

from fastclf._runtime.memory cimport Owner


cdef struct Neighbor:
    double distance
    int64_t row


cdef class Results(Owner):
    # What a search keeps, in lists ordered by (distance, row). The training rows may be searched in `n_shards`
    # parts; list number shard * n_queries + query is then that part's, and belongs to one thread at a time.
    cdef readonly Py_ssize_t n_queries, n_shards
    cdef readonly Py_ssize_t k  # the most that a list keeps; 0 for no limit
    cdef bint unordered  # only the set of rows is wanted, so one that is surely in it may be added at distance -1

    cdef void open(self, Py_ssize_t number) noexcept nogil
    # No farther row will be kept.
    cdef double horizon(self, Py_ssize_t number) noexcept nogil
    # Returns whether the row is kept, for now.
    cdef bint add(self, Py_ssize_t number, int64_t row, double distance) noexcept nogil
    cdef void close(self, Py_ssize_t number) noexcept nogil
