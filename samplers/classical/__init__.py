"""Least squares, REML, robust estimators and the MLE that knows the density."""
