"""Sequential minimal optimisation of a working set of the SVM's dual; see dual.pyx for the problem.

Each step raises the beta with the highest gradient and lowers by as much the one that gains most by the second-order
rule (Fan, Chen and Lin, JMLR 2005).
"""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastclf._engines.pairwise.panels cimport tile_stride
from fastclf._runtime.memory cimport Owner, round_up
from fastclf._runtime.threads cimport Worker
from fastclf._simd.dispatch cimport active_kernels
from fastclf._simd.kernels cimport FC_LEAST_CURVATURE, FC_WIDEST_VECTOR

cdef double CRUMB = 1e-12


@cython.final
cdef class WorkingSet(Owner):
    def __init__(self, Py_ssize_t capacity):
        self.kernels, self.stride = active_kernels().smo, tile_stride(capacity, sizeof(float))
        self.members = <int32_t*>self.allocate(capacity, sizeof(int32_t))
        self.rows = <const float**>self.allocate(capacity, sizeof(float*))
        self.block = <float*>self.allocate(capacity * self.stride, sizeof(float))
        self.changed = <int32_t*>self.allocate(capacity, sizeof(int32_t))
        self.changes = <double*>self.allocate(capacity, sizeof(double))
        self.gathered = <uint8_t*>self.allocate(capacity, 1)
        cdef double* arrays = <double*>self.allocate(7 * self.stride, sizeof(double))
        self.beta, self.low, self.high = arrays, arrays + self.stride, arrays + 2 * self.stride
        self.state.gradient, self.state.diagonal = arrays + 3 * self.stride, arrays + 4 * self.stride
        self.state.bars_to_rising, self.state.bars_to_falling = arrays + 5 * self.stride, arrays + 6 * self.stride

    cdef const float* block_row(self, Py_ssize_t i) noexcept nogil:
        cdef float* out = self.block + i * self.stride
        cdef const float* row = self.rows[i]
        cdef Py_ssize_t j
        if not self.gathered[i]:
            self.gathered[i] = True
            for j in range(self.size):
                out[j] = row[self.members[j]]
        return out

    cdef void set_bars(self, Py_ssize_t i) noexcept nogil:
        self.state.bars_to_rising[i] = 0 if self.beta[i] < self.high[i] else INFINITY
        self.state.bars_to_falling[i] = 0 if self.beta[i] > self.low[i] else INFINITY

    cdef int64_t solve(self, double tolerance, int64_t most_steps, Worker worker) noexcept nogil:
        cdef Py_ssize_t i, j
        cdef int64_t n_steps = 0
        cdef double highest, lowest, size, room_up, room_down, curvature
        cdef const float* rising
        self.state.size = self.size
        for i in range(self.size):
            self.gathered[i] = self.rows[i] == NULL
            self.state.diagonal[i] = self.rows[i][self.members[i]] if self.rows[i] else self.block_row(i)[i]
            self.set_bars(i)
        for i in range(self.size, round_up(self.size, FC_WIDEST_VECTOR // sizeof(double))):
            self.state.gradient[i], self.state.bars_to_rising[i], self.state.bars_to_falling[i] = 0, INFINITY, INFINITY
        i = self.kernels.step(&self.state, self.block, self.block, 0, &highest, &lowest)
        while highest - lowest >= tolerance and n_steps < most_steps:
            if n_steps % 1024 == 1023 and worker.stopped():
                break
            rising = self.block_row(i)
            j = self.kernels.partner(&self.state, i, rising)
            if j >= self.size:  # the kernel has overflowed
                break
            curvature = max(self.state.diagonal[i] + self.state.diagonal[j] - 2 * <double>rising[j], FC_LEAST_CURVATURE)
            room_up, room_down = self.high[i] - self.beta[i], self.beta[j] - self.low[j]
            size = min((self.state.gradient[i] - self.state.gradient[j]) / curvature, room_up, room_down)
            # A step to a bound lands on it exactly; a crumb of rounding would make the row look free.
            self.beta[i] = self.high[i] if size >= room_up * (1 - CRUMB) else self.beta[i] + size
            self.beta[j] = self.low[j] if size >= room_down * (1 - CRUMB) else self.beta[j] - size
            self.set_bars(i)
            self.set_bars(j)
            i = self.kernels.step(&self.state, rising, self.block_row(j), size, &highest, &lowest)
            n_steps += 1
        self.pivot = (highest + lowest) / 2
        return n_steps
