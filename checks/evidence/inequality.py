"""Inequalities: proved for generic symbols, or compared as balls."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from flint import arb

from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.identity import finding_of
from symbvm.errors import InputError
from symbvm.exhibits import Table
from symbvm.symbolic.proof.algebra.positivity import split_exponential
from symbvm.symbolic.proof.evaluation.regions import Region
from symbvm.symbolic.proof.inequalities import decide_inequality
from symbvm.symbolic.proof.statements import decided, exact_scalar

__all__ = ["Region", "each_at_most", "enclosed_at_most", "integrable_tail", "proved_at_most"]


def proved_at_most(
    label: str,
    lesser: Any,
    greater: Any,
    region: Region | None = None,
    *,
    terms: Sequence[sp.Expr] = (),
) -> Finding:
    """That `lesser` ≤ `greater` wherever both are real in `region`, or a counterexample.

    `region` gives closed ranges, as in `{s: (1, oo), x: (-s, s)}`. A symbol that it leaves out
    ranges over all the real values that its assumptions allow. `terms` are an optional hint:
    summands of the difference, such as squares, that are evidently nonnegative. With neither a
    proof nor a counterexample, a thorough search counts as numerical evidence.
    """
    lesser, greater, *terms = map(exact_scalar, (lesser, greater, *terms))
    decision = decided(decide_inequality, lesser, greater, region, terms)
    return finding_of(label, decision, rf"{sp.latex(lesser)} \le {sp.latex(greater)}")


def integrable_tail(label: str, integrand: sp.Expr, variable: sp.Symbol) -> Finding:
    """That a polynomial times exp(a quadratic) is integrable towards +∞, for generic symbols."""
    factor, exponent = split_exponential(sp.expand_power_base(integrand))
    polynomials = [part.as_poly(variable) for part in (factor, exponent)]
    if any(part is None for part in polynomials) or polynomials[1].degree() > 2:
        raise InputError(f"{integrand} is not a polynomial times the exponential of a quadratic.")
    square, linear = (sp.factor(polynomials[1].nth(power)) for power in (2, 1))
    grows = square.is_positive or (square.is_zero and linear.is_nonnegative)
    holds = (
        True if square.is_negative else False if grows and polynomials[0].LC().is_nonzero else None
    )
    v = sp.latex(variable)
    detail = (
        f"The integrand is a polynomial times $\\exp(a {v}^2 + b {v})$, $a = {sp.latex(square)}$."
    )
    return Finding(label, holds, Method.ALGEBRA, detail)


def enclosed_at_most(label: str, lesser: Any, greater: Any) -> Finding:
    """That `lesser` ≤ `greater`, given balls that hold them. Overlapping balls decide nothing."""
    lesser, greater = arb(lesser), arb(greater)
    holds = True if lesser <= greater else False if lesser > greater else None
    return Finding(label, holds, Method.ENCLOSURE, f"{lesser.str(10)} against {greater.str(10)}.")


def each_at_most(label: str, cases: Mapping[str, tuple[arb, arb]]) -> Finding:
    """That in each named case the first ball lies below the second, with a table of the cases."""
    outcomes = [enclosed_at_most(name, *sides).holds for name, sides in cases.items()]
    holds = False if False in outcomes else True if outcomes and all(outcomes) else None
    rows = [(name, *(side.str(5) for side in sides)) for name, sides in cases.items()]
    marked = [(row, 1) for row, outcome in enumerate(outcomes) if not outcome]
    table = Table("The two sides", ("Case", "Left", "Right"), rows, marked)
    detail = f"It holds in {outcomes.count(True)} of {len(rows)} cases."
    return Finding(label, holds, Method.ENCLOSURE, detail, exhibits=[table])
