"""Parse a formula, and evaluate it."""
