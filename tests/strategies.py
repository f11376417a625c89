"""Hypothesis strategies for densities."""

from fractions import Fraction

from hypothesis import strategies as st

from symbvm.symbolic import Density


def tenths(lower, upper):
    """Exact multiples of 0.1, which shrink to short counterexamples."""
    return st.integers(round(10 * lower), round(10 * upper)).map(lambda n: Fraction(n, 10))


def symmetric_mixtures(reach=3, scales=(0.5, 2), max_pairs=3):
    """Symmetrised normal mixtures with locations in [-reach, reach] and scales in `scales`."""
    pairs = st.tuples(st.integers(1, 10), tenths(0, reach), tenths(*scales))
    return st.lists(pairs, min_size=1, max_size=max_pairs).map(
        lambda rows: Density.mixture(*zip(*rows, strict=True), symmetrised=True)
    )
