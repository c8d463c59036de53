"""Workflows that compare estimators."""
