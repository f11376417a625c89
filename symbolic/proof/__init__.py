"""Decide identities, inequalities and limits, or find a counterexample."""
