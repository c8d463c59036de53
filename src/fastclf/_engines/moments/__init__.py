"""Weighted sums, means, medians and covariances of groups of rows."""
