from fastclf._engines.pairwise.rulers cimport Formula
from fastclf._engines.rows cimport Rows
from fastclf._simd.kernels cimport fc_panel


cdef class Sketch(Formula):
    # Cheap stand-ins for dense rows. Take D to be the true sum of a pair, and E the sum for its two stand-ins;
    # or, if `squared`, their square roots. Both then obey the triangle inequality, and
    #     |E - D| <= slack * D + the first row's error + the second row's error.
    # A row that cannot be represented has an infinite error, and so is always measured exactly.
    cdef Rows rows
    cdef bint squared
    cdef double slack, least_error
    cdef Py_ssize_t row_bytes, unit_bytes
    cdef const double* origin
    cdef double* zeros
    cdef char* stored  # NULL until `store` is called
    cdef float* stored_errors

    # `out` and `scratch` each need scratch_bytes(). Returns the row's error.
    cdef float encode(self, Rows source, Py_ssize_t row, bint for_lane, char* out, char* scratch) noexcept nogil
    cdef Py_ssize_t scratch_bytes(self) noexcept nogil
    cdef double round_row(self, float* row, double norm, bint for_lane, char* out) noexcept nogil
    cdef void tile(self, const void** rows, Py_ssize_t n_rows, const fc_panel* panel, float* out,
                   Py_ssize_t stride) noexcept nogil


cdef class FloatSketch(Sketch):
    pass
