"""The published simulations and data analysis, and our own studies of the estimator."""
