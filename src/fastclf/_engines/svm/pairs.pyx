"""Solves every pair of classes: one pair to a thread if there are many, else all threads on one pair at a time.

Both take the same steps, so the result has the same bits either way.
"""
cimport cython
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int64_t

from fastclf._engines.pairwise.tilers cimport Lanes, Tiler
from fastclf._engines.svm.kernel_rows cimport KernelRows, Tasks
from fastclf._engines.svm.dual cimport Dual
from fastclf._runtime.memory cimport Owner, ceil_div
from fastclf._runtime.threads cimport Worker

import numpy as np

cdef enum:
    N_SUMMARIES = 4

cdef enum Phase:
    PACK, WHOLE_PAIRS, CHOOSE, COMPUTE, OPTIMISE, UPDATE


@cython.final
cdef class PairSolver(Owner):
    """A dual problem, with the way from the shared arrays into it and back."""

    cdef Dual dual
    cdef Py_ssize_t n_rows, n_classes, n_pairs, n_variants
    cdef const int64_t* pairs
    cdef const double* uppers
    cdef const double* start
    cdef double* coefficients
    cdef double* margins
    cdef double* summaries

    def __init__(self, problem, solution, layout, KernelRows kernel):
        self.dual = Dual(kernel, layout.longest, layout.capacity, problem.tolerance, layout.most_steps)
        self.n_variants, self.n_rows = problem.uppers.shape
        self.n_classes, self.n_pairs = len(problem.class_starts) - 1, len(layout.pairs)
        size = (self.n_classes - 1) * self.n_rows
        self.pairs = <const int64_t*>self.borrow(layout.pairs, np.int64, 0)
        self.uppers = <const double*>self.borrow(problem.uppers, np.float64, 0)
        if problem.start is not None:
            self.start = <const double*>self.borrow(problem.start, np.float64, size)
        if solution.margins is not None:
            self.margins = <double*>self.borrow(solution.margins, np.float64, self.n_variants * size)
        self.coefficients = <double*>self.borrow(solution.coefficients, np.float64, self.n_variants * size)
        self.summaries = <double*>self.borrow(solution.summaries, np.float64, 0)

    cdef inline Py_ssize_t place(self, Py_ssize_t position) noexcept nogil:
        """In a table with a column for each row, and a row for each class but its own."""
        cdef bint in_first = position < self.dual.kernel.n_first
        cdef Py_ssize_t other = self.dual.kernel.second_class - 1 if in_first else self.dual.kernel.first_class
        return other * self.n_rows + self.dual.kernel.row_number(position)

    cdef void begin(self, Py_ssize_t pair, Py_ssize_t variant) noexcept nogil:
        cdef Py_ssize_t i
        if variant == 0:
            self.dual.open(self.pairs[2 * pair], self.pairs[2 * pair + 1])
            for i in range(self.dual.kernel.size if self.start else 0):
                self.dual.beta[i] = self.start[self.place(i)]
        self.dual.bound(self.uppers + variant * self.n_rows)

    cdef void record(self, Py_ssize_t pair, Py_ssize_t variant) noexcept nogil:
        cdef Py_ssize_t i, table = variant * (self.n_classes - 1) * self.n_rows
        cdef double* summary = self.summaries + (variant * self.n_pairs + pair) * N_SUMMARIES
        summary[0], summary[1] = self.dual.intercept(), self.dual.objective()
        summary[2], summary[3] = self.dual.violation, self.dual.n_steps
        for i in range(self.dual.kernel.size):
            self.coefficients[table + self.place(i)] = self.dual.beta[i]
            if self.margins:
                self.margins[table + self.place(i)] = self.dual.label(i) - self.dual.gradient[i] + summary[0]


@cython.final
cdef class SolverWorker(Worker):
    cdef Tiler tiler
    cdef PairSolver solver
    cdef Phase phase
    cdef bint unfinished
    cdef PyObject** panels
    cdef const int64_t* longest_first

    def __init__(self, tiling):
        self.tiler = tiling.new_tiler()

    cdef void run(self, Py_ssize_t task) noexcept nogil:
        if self.phase == PACK:
            self.tiler.pack(<Lanes>self.panels[task])
        elif self.phase == WHOLE_PAIRS:
            self.solve_alone(self.longest_first[task])
        elif self.phase == COMPUTE:
            self.compute(task)
        elif self.phase == UPDATE:
            self.update(task)
        elif self.phase == OPTIMISE:
            self.solver.dual.optimise(self)
        else:
            self.unfinished = self.solver.dual.choose(self)

    cdef Tasks plan_compute(self) noexcept nogil:
        return self.solver.dual.kernel.plan_compute(self.solver.dual.working, not self.solver.dual.catching_up)

    cdef void compute(self, Py_ssize_t task) noexcept nogil:
        self.solver.dual.kernel.compute(task, self.solver.dual.working, self.tiler, self)

    cdef Tasks plan_update(self) noexcept nogil:
        return self.solver.dual.kernel.plan_update(self.solver.dual.working)

    cdef void update(self, Py_ssize_t task) noexcept nogil:
        self.solver.dual.kernel.update(task, self.solver.dual.working, self.solver.dual.gradient, self.tiler, self)

    cdef void solve_alone(self, Py_ssize_t pair) noexcept nogil:
        cdef Py_ssize_t variant, task
        for variant in range(self.solver.n_variants):
            self.solver.begin(pair, variant)
            while not self.stopped() and self.solver.dual.choose(self):
                for task in range(self.plan_compute().count):
                    self.compute(task)
                if self.stopped():
                    return
                self.solver.dual.optimise(self)
                for task in range(self.plan_update().count):
                    self.update(task)
            self.solver.record(pair, variant)


cdef run_phase(team, list workers, Phase phase, Py_ssize_t n_tasks, double nanoseconds, units=0):
    cdef SolverWorker worker
    for worker in workers:
        worker.phase = phase
    team.run(iter(workers).__next__, n_tasks, nanoseconds, units, most_threads=len(workers))


def pack_panels(tiling, class_starts, list workers, team):
    """Every row as a lane, in panels that keep to one class. Also returns where each class's panels start."""
    cdef SolverWorker worker = workers[0]
    panels, class_panels = [], [0]
    for start, stop in zip(class_starts, class_starts[1:]):
        # Equal panels, of whole tiles, share out evenly among threads.
        n_panels = max(1, ceil_div(stop - start, tiling.lanes_per_panel))
        size = min(tiling.lanes_per_panel, 64 * max(1, ceil_div(stop - start, 64 * n_panels)))
        panels += [worker.tiler.new_lanes(first, min(size, stop - first)) for first in range(start, stop, size)]
        class_panels.append(len(panels))
    for worker in workers:
        worker.panels = PySequence_Fast_ITEMS(panels)
    run_phase(team, workers, PACK, len(panels), class_starts[len(class_starts) - 1] * 50 * tiling.nanoseconds_per_pair)
    return panels, np.array(class_panels, np.int64)


def solve_separately(list solvers, list workers, longest_first, team):
    cdef SolverWorker worker
    for worker, solver in zip(workers, solvers):
        worker.solver = solver
        worker.longest_first = <const int64_t*>worker.borrow(longest_first, np.int64, 0)
    run_phase(team, workers[:len(solvers)], WHOLE_PAIRS, len(longest_first), np.inf, len(longest_first))


def solve_together(PairSolver solver, list workers, team):
    cdef SolverWorker worker, first = workers[0]
    cdef Tasks tasks
    cdef Py_ssize_t pair, variant
    for worker in workers:
        worker.solver = solver
    for pair in range(solver.n_pairs):
        for variant in range(solver.n_variants):
            solver.begin(pair, variant)
            run_phase(team, workers, CHOOSE, 1, 0)
            while first.unfinished:
                tasks = first.plan_compute()
                run_phase(team, workers, COMPUTE, tasks.count, tasks.nanoseconds)
                run_phase(team, workers, OPTIMISE, 1, 0)
                tasks = first.plan_update()
                run_phase(team, workers, UPDATE, tasks.count, tasks.nanoseconds)
                run_phase(team, workers, CHOOSE, 1, 0)
            solver.record(pair, variant)
        team.advance(1)
