"""Matrices of distances and of kernel values."""

from fastclf.metrics.pairwise import pairwise_distances, pairwise_kernels

__all__ = ["pairwise_distances", "pairwise_kernels"]
