"""Decide identities, inequalities, limits and rates, or find a counterexample.

The modules here each decide one kind of statement. They draw on four folders, of which each uses
only those before it: `evaluation`, `algebra`, `signs` and `witnesses`.
"""
