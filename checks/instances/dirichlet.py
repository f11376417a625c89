"""Exact moments of a symmetrised Dirichlet process whose base measure has a few atoms.

A base measure maps each of `POINTS` to its mass αP0({point}), which may be symbolic. By the
definition of the process, the same moments are those of any base on a partition into mirrored
cells, so nothing depends on the points being atoms.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement, product
from math import prod
from typing import TypeVar

import sympy as sp
from sympy.polys.fields import FracElement

from symbvm.checks.engine.findings import Finding, Method

POINTS = (-2, -1, 0, 1, 2)
Base = Mapping[int, FracElement]
T = TypeVar("T", FracElement, sp.Expr)


def dirichlet_moment(masses: Sequence[sp.Expr], powers: Sequence[sp.Expr]) -> sp.Expr:
    """E ∏ Y_k^powers[k] under the Dirichlet law, for any real powers."""

    def normaliser(shapes: Sequence[sp.Expr]) -> sp.Expr:
        return sp.prod(map(sp.gamma, shapes)) / sp.gamma(sum(shapes))

    raised = [mass + power for mass, power in zip(masses, powers, strict=True)]
    return normaliser(raised) / normaliser(masses)


def predictive(base: T, mirrored_base: T, points: T, mirrored_points: T, total: T) -> T:
    """The integral of a function against the urn (A.11), whose α + n is `total`.

    The function's integrals against αP0 and αP0⁻ come first, and then its sums over the n earlier
    points and over their mirror images.
    """
    return (base + mirrored_base + points + mirrored_points) / (2 * total)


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
            detail = f"For {name}, the two sides differ by ${gap}$."
            return Finding(label, False, Method.EXACT_INSTANCE, detail)
    detail = f"In all {count} cases the two sides are one rational function of the base masses."
    return Finding(label, count > 0 or None, Method.EXACT_INSTANCE, detail)


def _rising(start: FracElement, count: int) -> FracElement:
    return prod(start + step for step in range(count))
