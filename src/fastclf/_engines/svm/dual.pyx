"""The dual of the soft-margin SVM for one pair of classes, in terms of beta = label * alpha:

    minimise  beta' K beta / 2 - label' beta    subject to  sum(beta) = 0,  0 <= alpha <= upper

`gradient` is label - K beta, the direction of descent. At the optimum no beta that can rise has a higher gradient than
one that can fall; the largest such gap, over all rows, is the violation of the KKT conditions.

A round optimises a working set exactly enough, then brings every row's gradient up to date. The set holds the rows
already met that are free or near to violating, and a few of the worst newcomers. So kernel rows are computed in blocks,
and seldom for rows that do not end as support vectors.
"""
cimport cython
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastclf._engines.ordering cimport select_lowest, sort_key
from fastclf._engines.svm.kernel_rows cimport KernelRows
from fastclf._engines.svm.smo cimport WorkingSet
from fastclf._runtime.memory cimport Owner
from fastclf._runtime.threads cimport Worker

# Solving a working set much beyond the violation outside it is wasted.
cdef double ROUND_REDUCTION = 0.15
# An old row this far inside its margin, as a share of the violation, may still be needed within the round.
cdef double NEAR_VIOLATION = 0.2
# The last round's free rows violate nothing, but without them the next round would undo its work.
cdef double KEPT_SHARE = 0.7
cdef enum:
    FEWEST_NEWCOMERS = 48  # enough for the tiles to run at full speed

cdef enum:  # when a row was last in the working set
    NEVER, EARLIER, LAST_ROUND

cdef enum:
    NEW_RISING, NEW_FALLING, OLD_RISING, OLD_FALLING, JUST_FREED, N_QUEUES


@cython.final
cdef class Dual(Owner):
    def __init__(self, KernelRows kernel, Py_ssize_t longest, Py_ssize_t capacity, double tolerance,
                 int64_t most_steps):
        self.kernel, self.working = kernel, WorkingSet(capacity)
        self.capacity, self.tolerance, self.most_steps = capacity, tolerance, most_steps
        self.beta = <double*>self.allocate(longest, sizeof(double))
        self.applied = <double*>self.allocate(longest, sizeof(double))
        self.gradient = <double*>self.allocate(longest, sizeof(double))
        self.upper = <double*>self.allocate(longest, sizeof(double))
        self.history = <uint8_t*>self.allocate(longest, 1)
        self.keys = <uint64_t*>self.allocate(N_QUEUES * longest, sizeof(uint64_t))

    cdef void open(self, Py_ssize_t first_class, Py_ssize_t second_class) noexcept nogil:
        cdef Py_ssize_t i
        self.kernel.open(first_class, second_class)
        for i in range(self.kernel.size):
            self.beta[i], self.applied[i], self.gradient[i], self.history[i] = 0, 0, self.label(i), NEVER

    cdef void bound(self, const double* upper) noexcept nogil:
        cdef Py_ssize_t i
        cdef double cut, excess = 0, total = 0
        for i in range(self.kernel.size):
            self.upper[i] = upper[self.kernel.row_number(i)]
            self.beta[i] = min(max(self.beta[i], self.low(i)), self.high(i))
            excess += self.beta[i]
            total += self.label(i) * self.beta[i]
        # The heavier class gives up the excess, from as few rows as it can: each change costs a kernel row.
        for i in range(self.kernel.size):
            if self.label(i) * excess > 1e-14 * total:
                cut = min(self.beta[i], excess) if excess > 0 else max(self.beta[i], excess)
                self.beta[i] -= cut
                excess -= cut
        self.n_steps, self.stalled, self.catching_up = 0, False, True
        self.pivot, self.n_welcome = NAN, FEWEST_NEWCOMERS

    cdef bint choose(self, Worker worker) noexcept nogil:
        cdef Py_ssize_t i
        self.working.size = 0
        if self.catching_up:
            for i in range(self.kernel.size):
                if self.beta[i] != self.applied[i] and self.working.size < self.capacity:
                    self.working.members[self.working.size] = i
                    self.working.size += 1
            self.catching_up = self.working.size > 0
        if not self.catching_up:
            if not self.find_worst() or self.stalled or self.n_steps >= self.most_steps:
                return False
            self.add_violators(worker)
        return True

    cdef bint find_worst(self) noexcept nogil:
        """Sets the violation, starts the working set with the pair that has it, and says whether it is too large."""
        cdef Py_ssize_t i, top = 0, bottom = 0
        cdef double g, highest = -INFINITY, lowest = INFINITY, total = 0
        for i in range(self.kernel.size):
            g = self.gradient[i]
            total += g
            if g > highest and self.beta[i] < self.high(i):
                top, highest = i, g
            if g < lowest and self.beta[i] > self.low(i):
                bottom, lowest = i, g
        self.violation = max(highest - lowest, 0.0) if isfinite(total) else NAN
        if not lowest < self.pivot < highest:
            self.pivot = (highest + lowest) / 2
        self.working.members[0], self.working.members[1], self.working.size = top, bottom, 2
        return self.violation >= self.tolerance

    cdef void add_violators(self, Worker worker) noexcept nogil:
        """Rows that should rise and rows that should fall come in equal numbers, since each needs the other."""
        cdef Py_ssize_t i, queue, n = self.kernel.size, top = self.working.members[0], bottom = self.working.members[1]
        cdef Py_ssize_t[N_QUEUES] counts = [0, 0, 0, 0, 0]
        cdef double rise, fall, urgency, near = -NEAR_VIOLATION * self.violation
        for i in range(n):
            rise = self.gradient[i] - self.pivot if self.beta[i] < self.high(i) else -INFINITY
            fall = self.pivot - self.gradient[i] if self.beta[i] > self.low(i) else -INFINITY
            urgency = max(rise, fall)
            queue = (NEW_RISING if self.history[i] == NEVER else OLD_RISING) + (fall > rise)
            if self.history[i] == LAST_ROUND:
                self.history[i] = EARLIER
                queue = JUST_FREED if min(rise, fall) > -INFINITY else queue
            self.keys[queue * n + counts[queue]] = sort_key(<float>-urgency, i)
            counts[queue] += (urgency > (near if self.history[i] else 0)) & (i != top) & (i != bottom)
        cdef Py_ssize_t room = min(self.n_welcome, (self.capacity - 2) // 2)
        self.admit(NEW_RISING, counts, room // 2, worker)
        self.admit(NEW_FALLING, counts, room // 2, worker)
        self.admit(JUST_FREED, counts, <Py_ssize_t>(KEPT_SHARE * (self.capacity - self.working.size)), worker)
        room = self.capacity - self.working.size
        self.admit(OLD_RISING, counts, max(room // 2, room - counts[<int>OLD_FALLING]), worker)
        self.admit(OLD_FALLING, counts, self.capacity - self.working.size, worker)

    cdef void admit(self, int queue, const Py_ssize_t* counts, Py_ssize_t most, Worker worker) noexcept nogil:
        cdef Py_ssize_t i
        cdef uint64_t* keys = self.keys + queue * self.kernel.size
        select_lowest(keys, counts[queue], most, worker)
        for i in range(min(counts[queue], most)):
            self.working.members[self.working.size] = <uint32_t>keys[i]
            self.working.size += 1

    cdef void optimise(self, Worker worker) noexcept nogil:
        cdef Py_ssize_t i, row, n_useful = 0
        for i in range(self.working.size):
            row = self.working.members[i]
            self.working.beta[i], self.working.state.gradient[i] = self.beta[row], self.gradient[row]
            self.working.low[i], self.working.high[i] = self.low(row), self.high(row)
        if not self.catching_up:
            self.n_steps += self.working.solve(max(ROUND_REDUCTION * self.violation, self.tolerance / 2),
                                               self.most_steps - self.n_steps, worker)
            self.pivot = self.working.pivot
        self.working.n_changed = 0
        for i in range(self.working.size):
            row = self.working.members[i]
            if self.working.beta[i] != self.applied[row]:
                self.working.changed[self.working.n_changed] = i
                self.working.changes[self.working.n_changed] = self.working.beta[i] - self.applied[row]
                self.working.n_changed += 1
                n_useful += self.history[row] == NEVER
            self.beta[row] = self.applied[row] = self.working.beta[i]
            self.history[row] = LAST_ROUND
        self.stalled = self.working.n_changed == 0
        # Take more newcomers at a time while most of them turn out to be needed.
        if not self.catching_up:
            self.n_welcome = max(<Py_ssize_t>FEWEST_NEWCOMERS, 3 * n_useful // 2)

    cdef double intercept(self) noexcept nogil:
        """The mean gradient of the free rows or, if there are none, the middle of what the others allow."""
        cdef Py_ssize_t i, n_free = 0
        cdef double crumb, largest = 0, total = 0, highest = -INFINITY, lowest = INFINITY
        cdef bint can_rise, can_fall
        for i in range(self.kernel.size):
            largest = max(largest, self.label(i) * self.beta[i])
        for i in range(self.kernel.size):
            # Rounding can leave a row just off its bound, and it must not then decide the intercept alone.
            crumb = 1e-9 * min(self.upper[i], largest)
            can_rise, can_fall = self.beta[i] < self.high(i) - crumb, self.beta[i] > self.low(i) + crumb
            if can_rise and can_fall:
                n_free += 1
                total += self.gradient[i]
            elif can_rise:
                highest = max(highest, self.gradient[i])
            elif can_fall:
                lowest = min(lowest, self.gradient[i])
        if n_free:
            return total / n_free
        # A class without weight loses everywhere.
        return -1 if highest == -INFINITY else 1 if lowest == INFINITY else (highest + lowest) / 2

    cdef double objective(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        for i in range(self.kernel.size):
            total -= self.beta[i] * (self.label(i) + self.gradient[i])
        return total / 2
