"""Quadrature, the search for peaks and kinks, and rigorous enclosures."""
