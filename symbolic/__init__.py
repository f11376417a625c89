"""Densities as formulas, with exact, interval and high-precision evaluation."""
