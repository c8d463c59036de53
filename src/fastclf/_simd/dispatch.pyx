"""Chooses the instruction set: the best that the CPU runs, capped by the FASTCLF_ISA environment variable."""
import os

from fastclf._simd.kernels cimport fc_kernels, fc_supported_level

LEVELS = ("baseline", "avx2", "avx512")

cdef const fc_kernels* active


cdef const fc_kernels* active_kernels() noexcept nogil:
    return active


def supported_levels():
    """The levels that this CPU runs, slowest first."""
    return [name for index, name in enumerate(LEVELS) if fc_supported_level(index) != NULL]


def level():
    """The level in use."""
    return active.name.decode()


def vector_bytes():
    return active.vector_bytes


def use_level(name):
    """Use the named level from now on, or the best one below it that this CPU runs."""
    global active
    if name not in LEVELS:
        raise ValueError(f"FASTCLF_ISA must be one of {', '.join(LEVELS)}; got {name!r}.")
    active = fc_supported_level(min(LEVELS.index(name), len(supported_levels()) - 1))


use_level(os.environ.get("FASTCLF_ISA", "").lower() or LEVELS[len(LEVELS) - 1])
