"""What is done with exact distances: keep the k nearest rows, or all within a radius."""
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy

from fastclf._runtime.memory cimport Owner

import numpy as np

NEIGHBOR = np.dtype([("distance", np.float64), ("row", np.int64)])


cdef inline bint nearer(Neighbor a, Neighbor b) noexcept nogil:
    return (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row))


cdef inline void sift_down(Neighbor* heap, Py_ssize_t size, Py_ssize_t at, Neighbor item) noexcept nogil:
    """Puts `item` at or below `at`, in a heap with the farthest on top."""
    cdef Py_ssize_t child = 2 * at + 1
    while child < size:
        if child + 1 < size:
            child += nearer(heap[child], heap[child + 1])
        if not nearer(item, heap[child]):
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = item


cdef void sort_heap(Neighbor* heap, Py_ssize_t size) noexcept nogil:
    cdef Neighbor item
    while size > 1:
        size -= 1
        item, heap[size] = heap[size], heap[0]
        sift_down(heap, size, 0, item)


cdef class Results(Owner):
    cdef void open(self, Py_ssize_t number) noexcept nogil:
        pass

    cdef double horizon(self, Py_ssize_t number) noexcept nogil:
        return INFINITY

    cdef bint add(self, Py_ssize_t number, int64_t row, double distance) noexcept nogil:
        return False

    cdef void close(self, Py_ssize_t number) noexcept nogil:
        pass


cdef class Nearest(Results):
    cdef object lists
    cdef Neighbor* heaps

    def __init__(self, Py_ssize_t n_queries, Py_ssize_t k, bint unordered=False):
        if k < 1:
            raise ValueError(f"Cannot search for {k} neighbours.")
        self.n_queries, self.k, self.unordered = n_queries, k, unordered

    def reset(self, Py_ssize_t n_shards):
        self.n_shards = n_shards
        self.lists = np.empty((n_shards, self.n_queries, self.k), NEIGHBOR)
        self.held.clear()
        self.heaps = <Neighbor*>self.borrow(self.lists, NEIGHBOR, 0)

    def found(self):
        """Distances and rows, each (n_queries, k). Places that no row filled have the largest int64 as their row."""
        lists = self.lists[0]
        if self.n_shards > 1:
            lists = self.lists.transpose(1, 0, 2).reshape(self.n_queries, -1)
            lists = lists[np.arange(self.n_queries)[:, None], np.lexsort((lists["row"], lists["distance"]))[:, :self.k]]
        return lists["distance"], lists["row"]

    cdef void open(self, Py_ssize_t number) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(number * self.k, (number + 1) * self.k):
            self.heaps[i] = Neighbor(INFINITY, INT64_MAX)

    cdef double horizon(self, Py_ssize_t number) noexcept nogil:
        return self.heaps[number * self.k].distance

    cdef bint add(self, Py_ssize_t number, int64_t row, double distance) noexcept nogil:
        cdef Neighbor item = Neighbor(distance, row)
        if not nearer(item, self.heaps[number * self.k]):
            return False
        sift_down(self.heaps + number * self.k, self.k, 0, item)
        return True

    cdef void close(self, Py_ssize_t number) noexcept nogil:
        sort_heap(self.heaps + number * self.k, self.k)


cdef struct GrowingList:
    Neighbor* items
    Py_ssize_t size, capacity


cdef class Within(Results):
    cdef double radius
    cdef GrowingList* lists
    cdef bint out_of_memory

    def __init__(self, Py_ssize_t n_queries, double radius):
        self.lists = <GrowingList*>calloc(n_queries + 1, sizeof(GrowingList))
        if self.lists == NULL:
            raise MemoryError()
        self.n_queries, self.n_shards, self.radius = n_queries, 1, radius

    def __dealloc__(self):
        cdef Py_ssize_t query
        for query in range(self.n_queries):
            free(self.lists[query].items)
        free(self.lists)

    def reset(self, Py_ssize_t n_shards):
        """A radius search is never sharded."""

    def found(self):
        """Distances and rows of all queries end to end, and how many each query has."""
        if self.out_of_memory:
            raise MemoryError(f"There are too many neighbours within a radius of {self.radius} to hold in memory.")
        cdef Py_ssize_t query
        counts = np.array([self.lists[query].size for query in range(self.n_queries)], np.int64)
        joined = np.empty(counts.sum(), NEIGHBOR)
        cdef Neighbor* out = <Neighbor*>self.borrow(joined, NEIGHBOR, 0)
        for query in range(self.n_queries):
            if self.lists[query].size:
                memcpy(out, self.lists[query].items, self.lists[query].size * sizeof(Neighbor))
                out += self.lists[query].size
        return joined["distance"], joined["row"], counts

    cdef void open(self, Py_ssize_t number) noexcept nogil:
        self.lists[number].size = 0

    cdef double horizon(self, Py_ssize_t number) noexcept nogil:
        return self.radius

    cdef bint add(self, Py_ssize_t number, int64_t row, double distance) noexcept nogil:
        cdef GrowingList* found = &self.lists[number]
        cdef Neighbor* grown
        if distance > self.radius or self.out_of_memory:
            return False
        if found.size == found.capacity:
            grown = <Neighbor*>realloc(found.items, (2 * found.capacity + 8) * sizeof(Neighbor))
            if grown == NULL:
                self.out_of_memory = True
                return False
            found.items, found.capacity = grown, 2 * found.capacity + 8
        found.items[found.size] = Neighbor(distance, row)
        found.size += 1
        return True

    cdef void close(self, Py_ssize_t number) noexcept nogil:
        cdef GrowingList found = self.lists[number]
        cdef Py_ssize_t at
        for at in range(found.size // 2 - 1, -1, -1):
            sift_down(found.items, found.size, at, found.items[at])
        sort_heap(found.items, found.size)
