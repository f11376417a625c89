"""Parse a formula, split it at its kinks, and evaluate it."""
