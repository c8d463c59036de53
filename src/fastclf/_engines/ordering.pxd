# Partial ordering of (float, number) pairs, packed into 64-bit keys.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from fastclf._runtime.threads cimport Worker


cdef inline uint64_t sort_key(float value, uint32_t number) noexcept nogil:
    """Orders as (value, number) does. Keys are distinct, so ties cannot slow the selection."""
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return <uint64_t>(bits ^ (-(bits >> 31) | 0x80000000U)) << 32 | number


cdef inline void select_lowest(uint64_t* keys, Py_ssize_t stop, Py_ssize_t count, Worker worker) noexcept nogil:
    """Quickselect: moves the `count` lowest of keys[:stop] to the front, with a branch-free partition."""
    cdef uint64_t key, pivot, state = stop
    cdef Py_ssize_t i, a, b, c, n_lower, start = 0
    while start < count < stop:
        if stop - start > 4096 and worker.stopped():
            return
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        a = start + ((state >> 32) * (stop - start) >> 32)
        b, c = (start + a) // 2, (a + stop) // 2
        if (keys[a] < keys[b]) != (keys[b] < keys[c]):  # the pivot is the median of the three
            b = a if (keys[b] < keys[a]) == (keys[a] < keys[c]) else c
        pivot, keys[b] = keys[b], keys[stop - 1]
        n_lower = start
        for i in range(start, stop - 1):
            key = keys[i]
            keys[i] = keys[n_lower]
            keys[n_lower] = key
            n_lower += key < pivot
        keys[stop - 1] = keys[n_lower]
        keys[n_lower] = pivot
        if n_lower < count:
            start = n_lower + 1
        else:
            stop = n_lower
