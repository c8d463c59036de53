from fastclf._simd.kernels cimport fc_kernels


# Whatever packs or encodes data keeps the table it did so with, since layouts differ between levels.
cdef const fc_kernels* active_kernels() noexcept nogil
