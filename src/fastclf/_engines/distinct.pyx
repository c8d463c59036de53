"""Numbers the distinct items of an array in one pass, where sorting them all would outlast a small fit."""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastclf._runtime.memory cimport Owner

import numpy as np

# The table stays in L2. Labels are rarely this many, and then sorting is no worse.
cdef enum:
    TABLE_BITS = 13
    MOST_DISTINCT = 1 << (TABLE_BITS - 2)

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15


cdef inline uint64_t hash_of(const uint8_t* item, Py_ssize_t size) noexcept nogil:
    cdef uint64_t total = 0, word
    cdef Py_ssize_t at = 0
    while at + 8 <= size:
        memcpy(&word, item + at, 8)
        total = (total << 7 | total >> 57) + word
        at += 8
    while at < size:
        total = (total << 8 | total >> 56) + item[at]
        at += 1
    return (total ^ total >> 32) * GOLDEN


cdef inline Py_ssize_t number(const uint8_t* items, Py_ssize_t n, Py_ssize_t size, uint32_t* table, int64_t* firsts,
                              int64_t* codes) noexcept nogil:
    cdef Py_ssize_t i, slot, count = 0
    for i in range(n):
        slot = hash_of(items + i * size, size) >> (64 - TABLE_BITS)
        while table[slot] and memcmp(items + firsts[table[slot] - 1] * size, items + i * size, size):
            slot = (slot + 1) % (1 << TABLE_BITS)
        if not table[slot]:
            if count == MOST_DISTINCT:
                return -1
            firsts[count] = i
            count += 1
            table[slot] = count
        codes[i] = table[slot] - 1
    return count


def distinct(values):
    """Return `items` and `codes` with items[codes] == values. Items are unsorted, and may repeat."""
    cdef Owner memory = Owner()
    cdef Py_ssize_t i, count, n = len(values), size = values.itemsize
    result = np.empty(n, np.int64)
    cdef int64_t* codes = <int64_t*>memory.borrow(result, np.int64, n)
    cdef dict seen = {}
    if values.dtype == object:
        for i, item in enumerate(values.tolist()):
            code = seen.get(item)
            codes[i] = seen.setdefault(item, len(seen)) if code is None else code
        return np.fromiter(seen, object, len(seen)), result

    first_rows = np.empty(MOST_DISTINCT, np.int64)
    cdef int64_t* firsts = <int64_t*>memory.borrow(first_rows, np.int64, MOST_DISTINCT)
    cdef uint32_t* table = <uint32_t*>memory.allocate(1 << TABLE_BITS, sizeof(uint32_t))
    cdef const uint8_t* items = <const uint8_t*>memory.borrow(
        np.ascontiguousarray(values).view(np.uint8), np.uint8, n * size)
    # A constant size turns the hash and the comparison into single instructions.
    if size == 8:
        count = number(items, n, 8, table, firsts, codes)
    elif size == 1:
        count = number(items, n, 1, table, firsts, codes)
    else:
        count = number(items, n, size, table, firsts, codes)
    return (values, np.arange(n)) if count < 0 else (values[first_rows[:count]], result)


def renumber(codes, numbers):
    """Replace each code by numbers[code], in place: a second array would cost more in page faults than this does."""
    cdef Owner memory = Owner()
    cdef Py_ssize_t i
    cdef size_t n_numbers = len(numbers)
    cdef int64_t* own = <int64_t*>memory.borrow(codes, np.int64, 0)
    cdef const int64_t* new = <const int64_t*>memory.borrow(numbers, np.int64, 0)
    for i in range(len(codes)):
        if <size_t>own[i] >= n_numbers:
            raise IndexError(f"There is no number for the code {own[i]}.")
        own[i] = new[own[i]]
