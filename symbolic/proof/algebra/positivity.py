"""A certificate that an expression is nonnegative, in the manner of Pólya's theorem.

The domain is written as the image of positive parameters. The expression is then a ratio of
polynomials whose coefficients have one sign, up to square factors. This is quick in many variables.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import sympy as sp
from flint import fmpz_mpoly
from sympy.core.function import AppliedUndef

from symbvm.symbolic.proof.algebra.factors import Ratio
from symbvm.symbolic.proof.algebra.rewriting import is_continuous
from symbvm.symbolic.proof.evaluation.regions import Range

Ranges = Mapping[sp.Symbol, Range]

_MOST_CASES = 256


def has_certificate(
    lesser: sp.Expr, greater: sp.Expr, ranges: Ranges, terms: Sequence[sp.Expr] = ()
) -> bool:
    """`terms` are summands of the difference, such as squares, that are certified one by one.

    `lesser` may hold absolute values, and each side may have an exponential factor.
    """
    lines = sum(ends == (-sp.oo, sp.oo) for ends in ranges.values())
    if 2 ** (lines + len(lesser.atoms(sp.Abs))) > _MOST_CASES:
        return False
    charts = list(_charts(ranges))
    return is_continuous(sp.Tuple(lesser, greater)) and all(
        _is_at_most(case.xreplace(c), greater.xreplace(c), [term.xreplace(c) for term in terms])
        for case in _cases(lesser, ranges)
        for c in charts
    )


def is_positive_inside(expression: sp.Expr, ranges: Ranges) -> bool:
    """That it is above 0 off the faces of the ranges."""
    if (-sp.oo, sp.oo) in ranges.values():
        return False
    ratio = Ratio(expression.xreplace(next(_charts(ranges))))
    signs = _sign_of_terms(ratio.top, ()) * _sign_of_terms(ratio.bottom, ())
    return signs > 0 and all(leaf.is_positive for leaf in ratio.leaves)


def _cases(expression: sp.Expr, ranges: Ranges) -> list[sp.Expr]:
    """The expression with each |e| read as e or -e, unless the charts fix the sign of e."""
    for absolute in sp.ordered(expression.atoms(sp.Abs)):
        inner = absolute.args[0]
        if ranges.get(inner) != (-sp.oo, sp.oo) and _is_real_valued(inner):
            branches = (expression.xreplace({absolute: sign * inner}) for sign in (1, -1))
            return [case for branch in branches for case in _cases(branch, ranges)]
    return [expression]


def _is_real_valued(expression: sp.Expr) -> bool:
    return all(call.is_real for call in expression.atoms(AppliedUndef))


def _charts(ranges: Ranges) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """Substitutions by positive parameters, whose images together are dense in the region."""
    choices = [(1, -1) if ends == (-sp.oo, sp.oo) else (1,) for ends in ranges.values()]
    for signs in product(*choices):
        chart: dict[sp.Symbol, sp.Expr] = {}
        for (symbol, ends), sign in zip(ranges.items(), signs, strict=True):
            low, high = (end.xreplace(chart) for end in ends)
            t = sp.Dummy(positive=True)
            if low is -sp.oo:
                chart[symbol] = sign * t if high is sp.oo else high - t
            else:
                chart[symbol] = low + t if high is sp.oo else (low + high * t) / (1 + t)
        yield chart


def _is_at_most(lesser: sp.Expr, greater: sp.Expr, terms: Sequence[sp.Expr] = ()) -> bool:
    # a exp(u) ≤ b exp(v) if a ≤ b, 0 ≤ b and u ≤ v.
    (a, u), (b, v) = split_exponential(lesser), split_exponential(greater)
    if (u, v) != (0, 0) and _is_nonnegative(b) and _is_at_most(a, b) and _is_at_most(u, v):
        return True
    return all(map(_is_nonnegative, [*terms, greater - lesser - sp.Add(*terms)]))


def split_exponential(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """a and u, for the expression a exp(u)."""
    factors = sp.Mul.make_args(expression)
    rest = sp.Mul(*(factor for factor in factors if not isinstance(factor, sp.exp)))
    return rest, sp.Add(*(factor.exp for factor in factors if isinstance(factor, sp.exp)))


def _is_nonnegative(expression: sp.Expr) -> bool:
    """True if, square factors aside, every term of the ratio has the same evident sign."""
    ratio = Ratio(expression)
    if not all(leaf.is_real for leaf in ratio.leaves):
        return False
    signed = [index for index, leaf in enumerate(ratio.leaves) if not leaf.is_nonnegative]
    return ratio.top.is_zero() or _sign(ratio.top, signed) * _sign(ratio.bottom, signed) > 0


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
