"""Regression from a formula and a table."""
