"""Trials that check SymPy's answers, and the search for a counterexample."""
