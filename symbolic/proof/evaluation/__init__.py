"""Numbers from formulas, with no help from SymPy's algebra: at a point, or over a box."""
