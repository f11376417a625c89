"""Equalities: exact for generic symbols, between enclosures, or between numerical values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp
from flint import arb

from symbvm.checks.engine.findings import Finding, Method
from symbvm.exhibits import Exhibit
from symbvm.symbolic import Estimate, ball, precision
from symbvm.symbolic.balls import Ball, Number
from symbvm.symbolic.proof.equalities import decide_equality
from symbvm.symbolic.proof.statements import Decision, decided, exact


def finding_of(
    label: str, decision: Decision, compared: str, exhibits: Sequence[Exhibit] = ()
) -> Finding:
    """A decision as a finding. `compared` is the statement in LaTeX."""
    finding = Finding(label, decision.holds, Method(decision.basis), decision.detail)
    return replace(finding, exhibits=exhibits, compared=compared, route=decision.route)


def identical(
    label: str,
    left: Any,
    right: Any,
    *,
    seconds: float = 5,
    example: Mapping[Any, Any] | None = None,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two SymPy expressions, or matrices, are equal wherever both are defined.

    A proof counts only if numerical values that do not use SymPy's closed forms agree with it. A
    side that is infinite where the other is finite is a counterexample. `example` may suggest
    values of symbols to try first, and a `sympy.Lambda` for an abstract function. If SymPy finds
    no proof in `seconds` of CPU time, agreement at many values is numerical evidence.
    """
    left, right = exact(left), exact(right)
    decision = decided(decide_equality, left, right, example or {}, seconds)
    return finding_of(label, decision, f"{sp.latex(left)} = {sp.latex(right)}", exhibits)


def enclosures_agree(
    label: str,
    left: Ball | Number,
    right: Ball | Number,
    *,
    width: float = 1e-10,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two rigorous balls overlap. It is undecided unless they also pin the difference to
    `width`, relative to their size if that is above 1: wide balls overlap whatever the truth."""
    with precision(1024):
        a, b = ball(left), ball(right)
        gap = a - b
        narrow = gap.is_finite() and gap.rad() <= width * arb(1).max(abs(a.mid()))
        holds = False if gap != 0 else True if narrow else None
        detail = f"{_shown(a)} against {_shown(b)}: they differ by {_gap(gap)}."
    return Finding(label, holds, Method.ENCLOSURE, detail, exhibits=exhibits)


def values_agree(
    label: str,
    left: Estimate | Number,
    right: Estimate | Number,
    *,
    error: float = 0.0,
    width: float = 1e-6,
    exhibits: Sequence[Exhibit] = (),
) -> Finding:
    """Whether two numerical values agree within their errors, plus `error` for a side that is a
    plain float. It is undecided if the errors are above `width`, as in `enclosures_agree`."""
    with precision(1024):
        a, b = (side.ball if isinstance(side, Estimate) else ball(side) for side in (left, right))
        finding = enclosures_agree(label, a + arb(0, error), b, width=width, exhibits=exhibits)
    return replace(finding, method=Method.NUMERIC)


def _shown(x: Ball) -> str:
    return "0" if x.contains(0) and x.rad() < 1e-9 else x.mid().str(12, radius=False)


def _gap(gap: Ball) -> str:
    if gap.contains(0):
        return f"at most {float(gap.abs_upper()):.1e}"
    return f"{float(gap):.6g} ± {float(gap.rad()):.1e}"
