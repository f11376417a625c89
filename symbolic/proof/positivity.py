"""A certificate that an expression is nonnegative, in the manner of Pólya's theorem.

The expression is read as a ratio of integer polynomials in its leaves: the symbols, and whatever
else is not a sum, a product or an integer power. Relations between leaves are ignored, which can
lose a proof but cannot make a wrong one.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import sympy as sp
from flint import fmpz_mpoly, fmpz_mpoly_ctx


def is_nonnegative(expression: sp.Expr) -> bool:
    """True if, square factors aside, every term of the ratio has the same evident sign."""
    leaves = list(dict.fromkeys(_leaves(expression)))
    if not all(leaf.is_real for leaf in leaves):
        return False
    numerator, denominator = _as_ratio(expression, leaves)
    signed = [index for index, leaf in enumerate(leaves) if not leaf.is_nonnegative]
    return numerator.is_zero() or _sign(numerator, signed) * _sign(denominator, signed) > 0


def _leaves(node: sp.Expr) -> Iterator[sp.Expr]:
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
        for part in node.args:
            yield from _leaves(part)
    elif not node.is_Rational:
        yield node


def _as_ratio(expression: sp.Expr, leaves: Sequence[sp.Expr]) -> tuple[fmpz_mpoly, fmpz_mpoly]:
    ring = fmpz_mpoly_ctx.get(("t", max(len(leaves), 1)))
    generators, one = dict(zip(leaves, ring.gens(), strict=False)), ring.constant(1)

    @cache
    def ratio(node: sp.Expr) -> tuple[fmpz_mpoly, fmpz_mpoly]:
        if node in generators:
            return generators[node], one
        if node.is_Rational:
            return one * node.p, one * node.q
        if node.is_Pow:
            (top, bottom), power = ratio(node.base), int(node.exp)
            return (top**power, bottom**power) if power > 0 else (bottom**-power, top**-power)
        (top, bottom), *rest = map(ratio, node.args)
        for over, under in rest:
            top, bottom = (
                (top * over if node.is_Mul else top * under + over * bottom),
                bottom * under,
            )
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
        return top, bottom

    return ratio(expression)


def _sign(polynomial: fmpz_mpoly, signed: Sequence[int]) -> int:
    """1 or -1 if the polynomial never takes the other sign; 0 if that is not evident."""
    if sign := _sign_of_terms(polynomial, signed):
        return sign
    constant, factors = polynomial.factor_squarefree()
    signs = (_sign_of_terms(factor, signed) for factor, power in factors if power % 2)
    return ((constant > 0) - (constant < 0)) * math.prod(signs)


def _sign_of_terms(polynomial: fmpz_mpoly, signed: Sequence[int]) -> int:
    if any(powers[index] % 2 for index in signed for powers in polynomial.monoms()):
        return 0
    signs = {1 if coefficient > 0 else -1 for coefficient in polynomial.coeffs()}
    return signs.pop() if len(signs) == 1 else 0
