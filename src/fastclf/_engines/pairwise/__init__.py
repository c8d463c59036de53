"""Distances and kernels between rows: whole matrices, cheap bounds and exact values."""
