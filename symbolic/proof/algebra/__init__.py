"""Exact tools: factoring, rewriting, one-sided limits, and signs by certificate or by z3."""
