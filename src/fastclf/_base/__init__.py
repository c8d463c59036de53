"""What every estimator shares: the input layer, parameter checks and fitted state."""
