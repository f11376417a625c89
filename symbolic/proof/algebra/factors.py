"""Expressions as ratios of integer polynomials in their leaves, factored by FLINT.

A leaf is whatever is not a sum, a product or a whole power. Powers of one base share a leaf, so
e^(2x) - e^(-x/2) is a polynomial in e^(x/2). All other relations between leaves are ignored, which
can lose a proof but cannot make a wrong one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache, reduce

import sympy as sp
from flint import fmpz_mpoly, fmpz_mpoly_ctx

# Above this degree, factoring takes seconds and cannot be interrupted.
_MOST_DEGREE = 120
# Nor can a power or a greatest common divisor, so polynomials beyond these sizes are refused.
_MOST_TERMS, _MOST_GCD_DEGREE = 200_000, 250


def _is_compound(node: sp.Expr) -> bool:
    return bool(node.is_Add or node.is_Mul)


def is_vast(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether SymPy would work out a power of millions of digits, which nothing can interrupt."""
    number = base.as_coeff_Mul()[0] if base.free_symbols else base
    return bool(exponent.is_Rational and abs(exponent) > 10**4 and number not in (0, 1, -1, sp.E))


def _powers(node: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Rational]]:
    """The node as a product of base^(multiple × unit). A unit of 0 marks a base to expand."""
    base, exponent = node.as_base_exp() if node.is_Pow or node.func is sp.exp else (node, sp.S.One)
    terms = sp.Add.make_args(exponent if exponent.is_Atom else sp.expand_mul(exponent))
    if any(is_vast(base, term) for term in terms):
        yield base, exponent, sp.S.One
        return
    for term in terms:
        multiple, unit = term.as_coeff_Mul(rational=True)
        if unit == 1 and (_is_compound(base) or base.is_Rational) and abs(multiple) < _MOST_DEGREE:
            yield base, sp.S.Zero, sp.floor(multiple)
            multiple -= sp.floor(multiple)
        if multiple:
            yield base, unit, multiple


class Ratio:
    """`top` / `bottom` in lowest terms, as polynomials whose variables stand for `leaves`."""

    def __init__(self, expression: sp.Expr) -> None:
        multiples: dict[tuple[sp.Expr, sp.Expr], set[sp.Rational]] = defaultdict(set)
        powers = cache(lambda node: list(_powers(node)))

        @cache
        def collect(node: sp.Expr) -> None:
            for part in node.args if _is_compound(node) else ():
                collect(part)
            for base, unit, multiple in (
                () if _is_compound(node) or node.is_Rational else powers(node)
            ):
                multiples[base, unit].add(multiple) if unit else collect(base)

        collect(expression)
        places: dict[tuple, tuple[int, int]] = {}
        self.leaves: list[sp.Expr] = []
        for (base, unit), group in multiples.items():
            step = sp.Rational(math.gcd(*(m.p for m in group)), math.lcm(*(m.q for m in group)))
            step = sp.Rational(1, step.q) if unit == 1 else step
            shared = max(map(abs, group)) <= _MOST_DEGREE * step
            for each in [step] if shared else sorted(group):
                for multiple in group if shared else [each]:
                    places[base, unit, multiple] = len(self.leaves), int(multiple / each)
                self.leaves.append(base ** (unit * each))
        ring = fmpz_mpoly_ctx.get(("t", max(len(self.leaves), 1)))
        one = ring.constant(1)

        def raised(pair: tuple, n: int) -> tuple[fmpz_mpoly, fmpz_mpoly]:
            top, bottom = (_raised(part, abs(n)) for part in pair)
            return (top, bottom) if n >= 0 else (bottom, top)

        def factor(base: sp.Expr, unit: sp.Expr, multiple: sp.Rational) -> tuple:
            if not unit:
                return raised(ratio(base), int(multiple))
            index, n = places[base, unit, multiple]
            return raised((ring.gen(index), one), n)

        @cache
        def ratio(node: sp.Expr) -> tuple[fmpz_mpoly, fmpz_mpoly]:
            if node.is_Rational:
                return one * node.p, one * node.q
            if _is_compound(node):
                return reduce(_sum if node.is_Add else _product, map(ratio, node.args))
            return reduce(_product, (factor(*each) for each in powers(node)), (one, one))

        self.top, self.bottom = ratio(expression)

    def expression(self, polynomial: fmpz_mpoly) -> sp.Expr:
        return sp.Add(
            *(
                sp.Mul(int(c), *(leaf ** int(n) for leaf, n in zip(self.leaves, m, strict=False)))
                for m, c in polynomial.terms()
            )
        )

    def coefficients(self, leaf: sp.Expr) -> dict[int, sp.Expr]:
        """The numerator as a polynomial in one leaf: its coefficients, by degree."""
        index = self.leaves.index(leaf)
        groups: dict[int, dict] = defaultdict(dict)
        for m, c in self.top.terms():
            groups[int(m[index])][(*m[:index], 0, *m[index + 1 :])] = c
        ring = self.top.context()
        return {n: self.expression(ring.from_dict(terms)) for n, terms in sorted(groups.items())}


def _raised(polynomial: fmpz_mpoly, n: int) -> fmpz_mpoly:
    dense = math.prod(n * int(degree) + 1 for degree in polynomial.degrees())
    if min(math.comb(len(polynomial) + n, n), dense) > _MOST_TERMS:
        raise OverflowError("The power has too many terms.")
    return polynomial**n


def _lowest(top: fmpz_mpoly, bottom: fmpz_mpoly) -> tuple[fmpz_mpoly, fmpz_mpoly]:
    if bottom.is_zero():
        raise ZeroDivisionError("A denominator is identically zero.")
    is_large = max(len(top), len(bottom)) > _MOST_TERMS or top.total_degree() > _MOST_GCD_DEGREE
    if is_large and min(len(top), len(bottom)) > 8:
        raise OverflowError("The polynomials are too large.")
    common = top.gcd(bottom)
    return top / common, bottom / common


def _sum(a: tuple, b: tuple) -> tuple[fmpz_mpoly, fmpz_mpoly]:
    return _lowest(a[0] * b[1] + b[0] * a[1], a[1] * b[1])


def _product(a: tuple, b: tuple) -> tuple[fmpz_mpoly, fmpz_mpoly]:
    return _lowest(a[0] * b[0], a[1] * b[1])


ratio_of = lru_cache(maxsize=4096)(Ratio)


@lru_cache(maxsize=4096)
def factored(expression: sp.Expr) -> tuple[sp.Rational, tuple[tuple[sp.Expr, int], ...]]:
    """A constant, and irreducible factors with their powers, which are negative below the line."""
    ratio = ratio_of(expression)
    if ratio.top.is_zero():
        return sp.S.Zero, ()
    constant, found = sp.S.One, []
    for polynomial, side in ((ratio.top, 1), (ratio.bottom, -1)):
        is_small = polynomial.total_degree() <= _MOST_DEGREE and len(polynomial) < 2000
        content, factors = polynomial.factor() if is_small else polynomial.factor_squarefree()
        constant *= sp.Integer(int(content)) ** side
        found += [(ratio.expression(factor), side * int(n)) for factor, n in factors]
    return constant, tuple(found)


def refactored(expression: sp.Expr) -> sp.Expr:
    constant, factors = factored(expression)
    return sp.Mul(constant, *(factor**n for factor, n in factors))


def cancels(expression: sp.Expr) -> bool:
    """Whether it is 0 as a ratio of polynomials. A second pass sees that √u √u is u."""
    for _ in range(3):
        ratio = ratio_of(expression)
        numerator = ratio.expression(ratio.top)
        if numerator in (0, expression):
            return numerator == 0
        expression = numerator
    return False
