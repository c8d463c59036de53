"""Bare operations that bound a workload's time from below."""


def product(X, Y, metric):
    return X @ Y.T
