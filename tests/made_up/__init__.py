"""A small catalogue for testing the runner and the report."""
