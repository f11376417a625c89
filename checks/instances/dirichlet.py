"""Exact moments of a symmetrised Dirichlet process whose base measure has a few atoms.

A base measure maps each of `POINTS` to its mass αP0({point}), which may be symbolic. By the
definition of the process, the same moments are those of any base on a partition into mirrored
cells, so nothing depends on the points being atoms.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement, product
from math import prod

import sympy as sp
from sympy.polys.fields import FracElement

from symbvm.checks.engine.findings import Finding, Method

POINTS = (-2, -1, 0, 1, 2)
Base = Mapping[int, FracElement]


def generic_base() -> dict[int, FracElement]:
    """A symbol for each mass. As members of a field they cancel far faster than expressions."""
    _, *masses = sp.field([sp.Symbol(f"a_{{{point}}}", positive=True) for point in POINTS], sp.ZZ)
    return dict(zip(POINTS, masses, strict=True))


def moment(base: Base, points: Sequence[int]) -> FracElement:
    """E ∏ (P(t) + P(-t))/2 over `points`, from Dirichlet moments: the chance of that sample."""
    images = product(*((point, -point) for point in points))
    numerator = sum(
        prod(_rising(base[point], count) for point, count in Counter(image).items())
        for image in images
    )
    return numerator / (2 ** len(points) * _rising(sum(base.values()), len(points)))


def samples(longest: int, points: Sequence[int] = POINTS) -> Iterator[tuple[int, ...]]:
    """Every sample of 1 to `longest` points, up to order."""
    for size in range(1, longest + 1):
        yield from combinations_with_replacement(points, size)


def all_equal(label: str, cases: Iterator[tuple[object, FracElement, FracElement]]) -> Finding:
    """That in each named case two rational functions are the same."""
    count = 0
    for name, left, right in cases:
        count += 1
        if left - right:
            gap = sp.latex(sp.factor((left - right).as_expr()))
            return Finding(label, False, Method.ALGEBRA, f"For {name} they differ by ${gap}$.")
    detail = f"Equal as rational functions of the base masses, in all {count} cases."
    return Finding(label, count > 0 or None, Method.ALGEBRA, detail)


def _rising(start: FracElement, count: int) -> FracElement:
    return prod(start + step for step in range(count))
