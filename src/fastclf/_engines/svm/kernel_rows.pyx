"""Two ways to give the solver its kernel, both on the pairwise tiles: keep whole rows, or compute them when needed."""
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int32_t, int64_t

from fastclf._engines.pairwise.tilers cimport Lanes, Tiler
from fastclf._engines.svm.smo cimport WorkingSet
from fastclf._runtime.memory cimport Owner, ceil_div
from fastclf._runtime.threads cimport Worker
from fastclf._simd.dispatch cimport active_kernels
from fastclf._simd.kernels cimport FC_FLOAT32

import numpy as np

cdef enum:
    POSITIONS_PER_TASK = 2048  # their gradient stays in L1 while the kernel rows pass
    MEMBERS_PER_TASK = 256


cdef class KernelRows(Owner):
    def __init__(self, problem, layout):
        self.panels, self.panel_at = layout.panels, PySequence_Fast_ITEMS(layout.panels)
        self.class_starts = <const int64_t*>self.borrow(problem.class_starts, np.int64, 0)
        self.class_panels = <const int64_t*>self.borrow(layout.class_panels, np.int64, len(problem.class_starts))
        self.kernels, self.nanoseconds_per_value = active_kernels().exact, problem.tiling.nanoseconds_per_pair
        self.zeros = <double*>self.allocate(POSITIONS_PER_TASK, sizeof(double))

    cdef void open(self, Py_ssize_t first_class, Py_ssize_t second_class) noexcept nogil:
        self.first_class, self.second_class = first_class, second_class
        self.n_first = self.class_starts[first_class + 1] - self.class_starts[first_class]
        self.size = self.n_first + self.class_starts[second_class + 1] - self.class_starts[second_class]
        self.n_first_panels = self.class_panels[first_class + 1] - self.class_panels[first_class]
        self.n_panels = self.n_first_panels + self.class_panels[second_class + 1] - self.class_panels[second_class]

    cdef void* panel(self, Py_ssize_t number, Py_ssize_t* first_position) noexcept nogil:
        cdef bint in_second = number >= self.n_first_panels
        cdef Py_ssize_t own_class = self.second_class if in_second else self.first_class
        cdef void* lanes = self.panel_at[self.class_panels[own_class] + number - in_second * self.n_first_panels]
        first_position[0] = (<Lanes>lanes).first - self.class_starts[own_class] + in_second * self.n_first
        return lanes

    cdef Tasks plan_compute(self, WorkingSet working, bint needs_block) noexcept nogil:
        return Tasks(0, 0)

    cdef void compute(self, Py_ssize_t task, WorkingSet working, Tiler tiler, Worker worker) noexcept nogil:
        pass

    cdef Tasks plan_update(self, WorkingSet working) noexcept nogil:
        return Tasks(0, 0)

    cdef void update(self, Py_ssize_t task, WorkingSet working, double* gradient, Tiler tiler,
                     Worker worker) noexcept nogil:
        pass


cdef class CachedRows(KernelRows):
    """Holds `n_rows` rows of the longest pair, and more of a shorter one. The oldest make way."""

    cdef Py_ssize_t n_floats, n_slots, next_slot, round, n_missing
    cdef float* values
    cdef int32_t* slot_of    # by position; -1 if not held
    cdef int32_t* holder     # by slot
    cdef int64_t* last_used  # by slot
    cdef int32_t* missing

    def __init__(self, problem, layout, Py_ssize_t n_rows):
        KernelRows.__init__(self, problem, layout)
        self.n_floats = n_rows * layout.longest
        self.values = <float*>self.allocate(self.n_floats, sizeof(float))
        self.slot_of = <int32_t*>self.allocate(layout.longest, sizeof(int32_t))
        self.holder = <int32_t*>self.allocate(layout.longest, sizeof(int32_t))
        self.missing = <int32_t*>self.allocate(layout.longest, sizeof(int32_t))
        self.last_used = <int64_t*>self.allocate(layout.longest, sizeof(int64_t))

    cdef void open(self, Py_ssize_t first_class, Py_ssize_t second_class) noexcept nogil:
        cdef Py_ssize_t i
        KernelRows.open(self, first_class, second_class)
        self.n_slots, self.next_slot = min(self.size, self.n_floats // max(self.size, 1)), 0
        for i in range(self.size):
            self.slot_of[i], self.holder[i], self.last_used[i] = -1, -1, -1

    cdef Tasks plan_compute(self, WorkingSet working, bint needs_block) noexcept nogil:
        cdef Py_ssize_t i, slot, position
        self.round += 1
        self.n_missing = 0
        for i in range(working.size):
            if self.slot_of[working.members[i]] >= 0:
                self.last_used[self.slot_of[working.members[i]]] = self.round
        for i in range(working.size):
            position = working.members[i]
            if self.slot_of[position] < 0:
                while self.last_used[self.next_slot] == self.round:
                    self.next_slot = (self.next_slot + 1) % self.n_slots
                slot, self.next_slot = self.next_slot, (self.next_slot + 1) % self.n_slots
                if self.holder[slot] >= 0:
                    self.slot_of[self.holder[slot]] = -1
                self.slot_of[position], self.holder[slot], self.last_used[slot] = slot, position, self.round
                self.missing[self.n_missing] = position
                self.n_missing += 1
            working.rows[i] = self.values + self.slot_of[position] * self.size
        return Tasks(self.n_panels if self.n_missing else 0, self.n_missing * self.size * self.nanoseconds_per_value)

    cdef void compute(self, Py_ssize_t task, WorkingSet working, Tiler tiler, Worker worker) noexcept nogil:
        cdef Py_ssize_t i, count, column, start = 0
        cdef void* lanes = self.panel(task, &column)
        while start < self.n_missing and not worker.stopped():
            count = min(self.n_missing - start, tiler.rows_per_block)
            for i in range(count):
                tiler.listed[i] = self.row_number(self.missing[start + i])
            tiler.fill(<Lanes>lanes, count)
            for i in range(count):
                tiler.finish_narrow(<Lanes>lanes, i,
                                    self.values + self.slot_of[self.missing[start + i]] * self.size + column)
            start += count

    cdef Tasks plan_update(self, WorkingSet working) noexcept nogil:
        return Tasks(ceil_div(self.size, POSITIONS_PER_TASK), working.n_changed * self.size * 0.15)

    cdef void update(self, Py_ssize_t task, WorkingSet working, double* gradient, Tiler tiler,
                     Worker worker) noexcept nogil:
        cdef Py_ssize_t i, start = task * POSITIONS_PER_TASK
        cdef Py_ssize_t count = min(self.size - start, <Py_ssize_t>POSITIONS_PER_TASK)
        for i in range(working.n_changed):
            self.kernels.accumulate(FC_FLOAT32, working.rows[working.changed[i]] + start, count, self.zeros,
                                    -working.changes[i], gradient + start, NULL)


cdef class StreamedRows(KernelRows):
    """Keeps nothing but the working set's block: short dense rows are compared faster than memory is read."""

    cdef list member_panels
    cdef PyObject** member_panel_at
    cdef int64_t* member_rows
    cdef Py_ssize_t members_per_task

    def __init__(self, problem, layout):
        KernelRows.__init__(self, problem, layout)
        if problem.tiling.lanes_per_panel > POSITIONS_PER_TASK:
            raise ValueError("The tiling's panels are too wide to stream.")
        self.members_per_task = min(MEMBERS_PER_TASK, problem.tiling.lanes_per_panel)
        self.member_rows = <int64_t*>self.allocate(layout.capacity, sizeof(int64_t))
        cdef Tiler tiler = problem.tiling.new_tiler()
        cdef Lanes lanes
        self.member_panels = [tiler.new_lanes(first, self.members_per_task)
                              for first in range(0, layout.capacity, self.members_per_task)]
        self.member_panel_at = PySequence_Fast_ITEMS(self.member_panels)
        for lanes in self.member_panels:
            lanes.listed = self.member_rows

    cdef Tasks plan_compute(self, WorkingSet working, bint needs_block) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(working.size):
            self.member_rows[i], working.rows[i] = self.row_number(working.members[i]), NULL
        return Tasks(needs_block * ceil_div(working.size, self.members_per_task),
                     working.size * working.size * self.nanoseconds_per_value)

    cdef void compute(self, Py_ssize_t task, WorkingSet working, Tiler tiler, Worker worker) noexcept nogil:
        cdef void* lanes = self.member_panel_at[task]
        cdef Py_ssize_t i, count, start = 0, column = (<Lanes>lanes).first
        (<Lanes>lanes).count = min(self.members_per_task, working.size - column)
        tiler.pack(<Lanes>lanes)
        while start < working.size:
            count = min(working.size - start, tiler.rows_per_block)
            for i in range(count):
                tiler.listed[i] = self.member_rows[start + i]
            tiler.fill(<Lanes>lanes, count)
            for i in range(count):
                tiler.finish_narrow(<Lanes>lanes, i, working.block + (start + i) * working.stride + column)
            start += count

    cdef Tasks plan_update(self, WorkingSet working) noexcept nogil:
        return Tasks(self.n_panels, working.n_changed * self.size * self.nanoseconds_per_value)

    cdef void update(self, Py_ssize_t task, WorkingSet working, double* gradient, Tiler tiler,
                     Worker worker) noexcept nogil:
        cdef float values[POSITIONS_PER_TASK]
        cdef Py_ssize_t i, count, column, start = 0
        cdef void* lanes = self.panel(task, &column)
        while start < working.n_changed and not worker.stopped():
            count = min(working.n_changed - start, tiler.rows_per_block)
            for i in range(count):
                tiler.listed[i] = self.member_rows[working.changed[start + i]]
            tiler.fill(<Lanes>lanes, count)
            for i in range(count):
                tiler.finish_narrow(<Lanes>lanes, i, values)
                self.kernels.accumulate(FC_FLOAT32, values, (<Lanes>lanes).count, self.zeros,
                                        -working.changes[start + i], gradient + column, NULL)
            start += count
