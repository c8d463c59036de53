cimport cython
from libc.stdint cimport int64_t

from fastclf._engines.neighbors.results cimport Results
from fastclf._engines.pairwise.rulers cimport Ruler
from fastclf._engines.rows cimport Rows
from fastclf._runtime.memory cimport Owner


cdef struct Candidate:
    float low, high  # bounds on its distance
    int64_t row


cdef struct Lane:
    Candidate* candidates
    float* highs  # the k lowest upper bounds so far, ascending
    Py_ssize_t n_candidates
    bint untouched  # none of its rows has been measured
    float error
    float limit   # the k-th nearest row is no farther than this


@cython.final
cdef class Shortlist(Owner):
    # Rows that may be neighbours of some consecutive queries, one query to a lane. For one thread.
    # Distances here are on the scale of sketches.pxd.
    cdef void* worker  # which owns this; a counted reference would keep both alive
    cdef Results results
    cdef Ruler ruler
    cdef Rows queries
    cdef Lane* lanes
    cdef float* reach  # a row can be passed over if its estimate is beyond this plus its own error
    cdef Py_ssize_t first_query, first_list, n_lanes, room, n_highs
    cdef Py_ssize_t n_offered, n_wasted  # since `open`: rows listed, and rows measured but not kept
    cdef size_t n_measured
    cdef bint squared, abandoned
    cdef float slack, least, widening  # see measure.StandIn; widening is most / least, and covers the slack

    cdef void open(self, Py_ssize_t first_query, Py_ssize_t count, Py_ssize_t shard, const float* errors) noexcept nogil
    cdef void offer(self, Py_ssize_t lane, int64_t row, float estimate, float row_error) noexcept nogil
    cdef void close(self) noexcept nogil

    cdef void tighten(self, Py_ssize_t lane, float limit) noexcept nogil
    cdef void follow_results(self, Py_ssize_t lane) noexcept nogil
    cdef void drop_distant(self, Py_ssize_t lane) noexcept nogil
    cdef void accept_certain(self, Py_ssize_t lane) noexcept nogil
    cdef void measure(self, Py_ssize_t lane) noexcept nogil
