"""Peers dressed as scikit-learn estimators: one module per library, so that none loads another's threads."""
