"""The folding identity and the expansion, for one truth and one model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import mpmath
import numpy as np

from symbvm.checks.densities.hypotheses import DIGITS, shown
from symbvm.checks.densities.outline import Outline
from symbvm.checks.engine.claim import NotApplicable
from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.identity import values_agree
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.errors import InputError
from symbvm.symbolic import (
    Density,
    Estimate,
    Unresolved,
    ball,
    cross_information,
    expected_log_ratio,
    folded_log_ratio,
    fourth_order_coefficient,
    mean_score,
    precision,
)
from symbvm.symbolic.balls import Ball, bits_for
from symbvm.symbolic.information import share_a_centre

_BITS = bits_for(2 * DIGITS)


@dataclass(frozen=True)
class Pair:
    """Each number is computed once. One that does not exist raises `InputError`."""

    truth: Outline
    model: Density

    @property
    def p0(self) -> Density:
        return self.truth.density

    @cached_property
    def unit(self) -> Fraction:
        """A shift that is small beside every feature of either density."""
        return min(self.truth.scale, self.p0.finest, self.model.finest) / 2

    @cached_property
    def linear_term(self) -> Estimate:
        return mean_score(self.p0, self.model, 10)

    @cached_property
    def v(self) -> Estimate:
        return cross_information(self.p0, self.model, DIGITS)

    @cached_property
    def c4(self) -> Estimate | None:
        """None where kinks, heavy tails or a function's few derivatives leave it unknown."""
        try:
            c4 = fourth_order_coefficient(self.p0, self.model, 8)
        except InputError:
            return None
        return c4 if mpmath.isfinite(c4.value) else None

    @cached_property
    def at_unit(self) -> Estimate:
        return expected_log_ratio(self.p0, self.model, self.unit, 12)

    @cached_property
    def ladder(self) -> dict[Fraction, Ball]:
        """L at falling shifts. An inexact density's error would swamp it at the smallest."""
        ratio = 2 if self.p0.inexactness or self.model.inexactness else 8
        shifts = [self.unit / ratio**k for k in range(1, 6)]
        return {t: expected_log_ratio(self.p0, self.model, t, DIGITS).ball for t in shifts}

    def require_log_ratio(self) -> None:
        """Raise `NotApplicable` unless the densities are regular and symmetric, and L is finite."""
        if why := self.p0.irregularity:
            raise NotApplicable(f"{why}.")
        if not share_a_centre(self.p0, self.model):
            raise NotApplicable(f"The two are not symmetric about one point. {self._slope()}")
        if not mpmath.isfinite(self.at_unit.value):
            raise NotApplicable(f"L is {shown(self.at_unit)}: {self.at_unit.note}.")

    def require_curvature(self) -> None:
        self.require_log_ratio()
        if not mpmath.isfinite(self.v.value):
            raise NotApplicable(f"V is {shown(self.v)}: {self.v.note}.")

    def _slope(self) -> str:
        try:
            slope = self.linear_term
        except Unresolved:
            return "L may have a linear term."
        except InputError as undefined:
            return str(undefined)
        if abs(slope.value) <= slope.error:
            return "L has no linear term for this model, but has one for others."
        return f"L has the linear term {shown(slope)} θ."


def folding(pair: Pair) -> Finding:
    direct = pair.at_unit
    folded = folded_log_ratio(pair.p0, pair.model, pair.unit, pair.truth.centre, 12)
    width = 1e-4 * min(1, abs(float(direct)))
    return values_agree(f"Both sides at θ = {float(pair.unit):.3g}", direct, folded, width=width)


def expansion(pair: Pair) -> Iterator[Finding]:
    pair.require_curvature()
    findings = [quadratic(pair)]
    if pair.c4 is not None:
        findings.append(_fourth_order(pair, pair.c4))
    for finding in findings:
        # At a cusp the remainder may vanish more slowly than any ladder can see.
        too_slow = finding.holds is False and not (pair.p0.is_analytic and pair.model.is_analytic)
        yield replace(finding, holds=None) if too_slow else finding


def quadratic(pair: Pair, factor: Fraction = Fraction(1)) -> Finding:
    """That the remainder after -`factor` V θ²/2 is o(θ²), and its order."""
    label = f"The remainder is o(θ²), with V = {shown(pair.v)}"
    with precision(_BITS):
        shares = [r / ball(t * t / 2) / pair.v.ball for t, r in _remainders(pair, factor).items()]
    if abs(shares[-1]) < 1e-3 and abs(shares[-1].mid()) < 10 * shares[-1].rad():
        bound = float(shares[-1].abs_upper())
        detail = f"It is lost in the error of L: under {bound:.1e} of Vθ²/2 at the smallest shift."
        return Finding(label, True, Method.NUMERIC, detail)
    sizes = np.array(list(pair.ladder), float)
    ladder = Ladder(sizes, np.abs(np.array(shares, float)), None, "θ", "|remainder| / (Vθ²/2)")
    found, slope = tends_to_zero(label, ladder), ladder.slope()
    order = f"It is of order θ^{2 + slope.estimate:.2f}. " if slope else ""
    return replace(found, detail=f"{order}As a share of Vθ²/2: {found.detail}")


def _remainders(pair: Pair, factor: Fraction = Fraction(1)) -> dict[Fraction, Ball]:
    return {t: value + pair.v.ball * ball(factor * t * t / 2) for t, value in pair.ladder.items()}


def _fourth_order(pair: Pair, c4: Estimate) -> Finding:
    """The gap must have closed to 1% of the first gap, to 0.01% of c4, or if those are 0, to a
    millionth of the coefficient that would make the two terms of L equal at the shift `unit`."""
    with precision(_BITS):
        first, *_, last = (r / ball(t**4) for t, r in _remainders(pair).items())
        gap, before = abs(last - c4.ball), abs(first - c4.ball)
        least = abs(pair.v.ball) / ball(pair.unit**2) / 10**6
        allowed = (before / 100).max(abs(c4.ball) / 10**4).max(least)
        closed = True if gap < allowed else False if gap > allowed else None
    detail = f"It is {shown(Estimate.of(last))} at θ = {float(min(pair.ladder)):.3g}."
    return Finding(
        f"The remainder over θ⁴ tends to c₄ = {shown(c4)}", closed, Method.NUMERIC, detail
    )
