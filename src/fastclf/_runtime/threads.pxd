from fastclf._runtime.memory cimport Owner


cdef class Job:
    cdef Py_ssize_t n_tasks, n_started, n_finished, n_idle_threads, n_cancellations
    cdef double last_checkpoint, units, units_shown
    cdef object team, error

    cdef void checkpoint(self) noexcept nogil
    cdef void report(self)


cdef class Worker(Owner):
    # One thread's part in a job, with that thread's scratch memory. Engines subclass it and override `run`.
    # A task's result must not depend on which worker runs it, or on what that worker ran before.
    cdef Job job
    cdef bint on_calling_thread

    cdef void run(self, Py_ssize_t task) noexcept nogil
    # The checkpoint. A task that may last over a few milliseconds asks it often, and returns if it is true.
    cdef bint stopped(self) noexcept nogil
    # Ends the whole job early, without an error.
    cdef void stop(self) noexcept nogil
    cdef void work(self) noexcept nogil
