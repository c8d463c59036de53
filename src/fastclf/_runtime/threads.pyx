"""The library's one parallel region, and its one checkpoint for Ctrl-C and progress."""
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from cython.parallel cimport parallel, threadid
from posix.unistd cimport usleep

import contextlib
import functools
import os

cdef extern from "platform.h" nogil:
    const bint FC_HAS_OPENMP
    int fc_thread_limit()
    int fc_team_size()
    int fc_release_threads()
    Py_ssize_t fc_atomic_add(Py_ssize_t*, Py_ssize_t)
    Py_ssize_t fc_atomic_read(Py_ssize_t*)
    double fc_seconds()

cdef extern from "sched.h" nogil:
    int sched_yield()

HAS_OPENMP = FC_HAS_OPENMP

cdef double SECONDS_BETWEEN_CHECKPOINTS = 0.05
# Waking a thread and giving it scratch memory costs tens of microseconds, so each must have this much to do.
cdef double NANOSECONDS_PER_THREAD = 50_000
# Far beyond any machine, and far below the count at which OpenMP aborts the process.
MOST_THREADS = 1024


def _release_threads():
    fc_release_threads()


# A child forked while OpenMP holds idle threads would wait for them for ever.
os.register_at_fork(before=_release_threads)


@functools.cache
def _usable_cores():
    import joblib

    return joblib.cpu_count()


def thread_count(n_jobs=None):
    """How many threads `n_jobs` means. None and -1 are every usable core, -2 all but one, and so on."""
    if not FC_HAS_OPENMP:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, MOST_THREADS)
    # OpenMP's own limit follows OMP_NUM_THREADS and threadpoolctl.
    return max(1, min(_usable_cores(), fc_thread_limit()) + 1 + (n_jobs or -1))


cdef class Job:
    cdef void checkpoint(self) noexcept nogil:
        cdef double now = fc_seconds()
        if now - self.last_checkpoint < SECONDS_BETWEEN_CHECKPOINTS:
            return
        self.last_checkpoint = now
        with gil:
            try:
                PyErr_CheckSignals()
                self.report()
            except BaseException as error:
                self.error = error
                fc_atomic_add(&self.n_cancellations, 1)

    cdef void report(self):
        done = int(self.units * fc_atomic_read(&self.n_finished) / max(self.n_tasks, 1))
        self.team.advance(int(done - self.units_shown))
        self.units_shown = done


cdef class Worker(Owner):
    cdef void run(self, Py_ssize_t task) noexcept nogil:
        pass

    cdef bint stopped(self) noexcept nogil:
        if self.on_calling_thread:
            self.job.checkpoint()
        return fc_atomic_read(&self.job.n_cancellations) > 0

    cdef void stop(self) noexcept nogil:
        fc_atomic_add(&self.job.n_cancellations, 1)

    cdef void work(self) noexcept nogil:
        cdef Py_ssize_t task
        while not self.stopped():
            task = fc_atomic_add(&self.job.n_started, 1)
            if task >= self.job.n_tasks:
                break
            self.run(task)
            fc_atomic_add(&self.job.n_finished, 1)
        fc_atomic_add(&self.job.n_idle_threads, 1)


cdef void wait_for_others(Job job) noexcept nogil:
    """Only the calling thread can see Ctrl-C, so it keeps watch here and not at OpenMP's barrier."""
    cdef double since = fc_seconds()
    while fc_atomic_read(&job.n_idle_threads) < fc_team_size():
        job.checkpoint()
        if fc_seconds() - since < 0.002:
            sched_yield()
        else:
            usleep(100)


cdef class Team:
    """The threads and the progress bar of one call by the user."""

    cdef readonly int n_threads
    cdef bint verbose
    cdef object bar

    def __init__(self, n_jobs=None, verbose=False):
        self.n_threads = thread_count(n_jobs)
        self.verbose = verbose

    @contextlib.contextmanager
    def progress(self, description, total, unit):
        """Show a bar, if verbose, that `advance` and `run` move."""
        if not self.verbose:
            yield
            return
        from tqdm.auto import tqdm

        with tqdm(desc=description, total=total, unit=unit) as self.bar:
            yield
        self.bar = None

    def advance(self, units):
        if self.bar is not None and units:
            self.bar.update(units)

    cpdef int threads_for(self, double nanoseconds):
        """How many threads a job is worth, given a rough guess at its time on one."""
        return <int>max(1, min(self.n_threads, nanoseconds / NANOSECONDS_PER_THREAD))

    def run(self, make_worker, Py_ssize_t n_tasks, double nanoseconds, units=0, most_threads=MOST_THREADS):
        """Run tasks 0 to n_tasks - 1, moving the bar by `units`. Returns False if a worker stopped the job.

        `make_worker()` is called once for each thread.
        """
        cdef int n_threads = max(1, min(self.threads_for(nanoseconds), n_tasks, most_threads))
        cdef Job job = Job()
        cdef Worker worker
        job.n_tasks, job.team, job.units, job.last_checkpoint = n_tasks, self, units, fc_seconds()
        workers = [make_worker() for _ in range(n_threads)]
        for worker in workers:
            worker.job, worker.on_calling_thread = job, worker is workers[0]
        cdef PyObject** by_thread = PySequence_Fast_ITEMS(workers)
        if n_threads == 1:
            with nogil:
                (<Worker>by_thread[0]).work()
        else:
            with nogil, parallel(num_threads=n_threads):
                (<Worker>by_thread[threadid()]).work()
                if threadid() == 0:
                    wait_for_others(job)
        if job.error is not None:
            raise job.error
        # A loop of short jobs in Cython never reaches the interpreter's own check.
        PyErr_CheckSignals()
        if job.n_cancellations:
            self.advance(-int(job.units_shown))
            return False
        job.report()
        return True
