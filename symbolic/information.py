"""The expected log-likelihood ratio of a location model, and the terms of its expansion.

With l the log-density of the model and X drawn from the truth p0,
L(θ) = E[l(X - θ) - l(X)] = θ E[s] - V θ²/2 - θ³ E[l''']/6 + c4 θ⁴ + ..., where s = -l'.
"""

import math
from dataclasses import replace
from fractions import Fraction

from flint import arb

from symbvm.errors import InputError
from symbvm.symbolic.balls import Ball, Number, ball, power, precision, rational
from symbvm.symbolic.density import Density
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.mesh import Landmark, mesh
from symbvm.symbolic.integration.quadrature import (
    Divergent,
    Integrand,
    Unresolved,
    integral,
    require_digits,
)

_MOST_CANCELLING = 400  # digits: room for the least float


def expected_log_ratio(p0: Density, model: Density, theta: Number, digits: int = 30) -> Estimate:
    """L(θ) = E[log model(X - θ) - log model(X)], for X drawn from `p0`."""
    p0, model = Density.of(p0), Density.of(model)
    shift, digits = rational(theta), require_digits(digits)
    _require_cover(p0, model, "L")
    if shift == 0:
        return Estimate.of(arb(0))
    if not is_covered(p0, model, shift):
        return Estimate.infinite(-1, f"shifted, {model.name} is 0 where {p0.name} is not")

    def log_ratio(x: Ball) -> Ball:
        return model.shape_ball(x - ball(shift), True, 0) - model.shape_ball(x, True, 0)

    # The integrand is of order θ and the integral of order θ².
    ratio = p0.reach / abs(shift)
    cancelling = max(0, math.ceil(math.log10(ratio.numerator) - math.log10(ratio.denominator)))
    if cancelling > _MOST_CANCELLING:
        raise InputError(f"theta is under 1e-{_MOST_CANCELLING} of the spread of {p0.name}.")
    shifted = tuple(mark.shifted(shift) for mark in model.landmarks)
    return _expectation("L", p0, model, log_ratio, digits, shifted, cancelling)


def folded_log_ratio(
    p0: Density, model: Density, theta: Number, centre: Number = 0, digits: int = 30
) -> Estimate:
    """The half-line integral that equals a finite L(θ) if both are symmetric about `centre`."""
    half = rational(theta) / 2

    def product(x: Ball) -> Ball:
        left, right = x - ball(half), x + ball(half)
        gap = p0.shape_ball(right, False, 0) - p0.shape_ball(left, False, 0)
        if gap.is_zero():
            return gap
        return gap * (model.shape_ball(left, True, 0) - model.shape_ball(right, True, 0))

    marks = [mark.shifted(by) for mark in p0.landmarks + model.landmarks for by in (half, -half)]
    inexactness = p0.inexactness + model.inexactness
    total = integral(product, centre, landmarks=marks, digits=digits, inexactness=inexactness)
    return p0.over_mass(total, digits)


def mean_score(p0: Density, model: Density, digits: int = 30) -> Estimate:
    """E[s], the slope of L at 0. It is 0 when both densities are symmetric."""
    p0, model = Density.of(p0), Density.of(model)
    _require_score(p0, model, "The mean score")
    return _expectation("The mean score", p0, model, lambda x: -model.log_pdf_ball(x, 1), digits)


def cross_information(p0: Density, model: Density, digits: int = 30) -> Estimate:
    """V = E[s s0], the curvature -L''(0). It is the Fisher information when the model is true."""
    p0, model = Density.of(p0), Density.of(model)
    _require_score(p0, model, "V")
    if p0.jumps:
        raise InputError(f"V is undefined: {p0.irregularity}.")
    v = _expectation(
        "V", p0, model, lambda x: model.log_pdf_ball(x, 1) * p0.log_pdf_ball(x, 1), digits
    )
    if not (why := v.note or _why_no_expansion(p0, model)) and v.value < -v.error:
        why = "V is negative: the true location is a local minimum of L"
    return replace(v, note=why)


def score_second_moment(p0: Density, model: Density, digits: int = 30) -> Estimate:
    """E[s²], the variance in the sandwich. It is not the curvature of L."""
    p0, model = Density.of(p0), Density.of(model)
    _require_score(p0, model, "E[s²]")
    return _expectation("E[s²]", p0, model, lambda x: power(model.log_pdf_ball(x, 1), 2), digits)


def fourth_order_coefficient(p0: Density, model: Density, digits: int = 30) -> Estimate:
    """c4 = E[l'''']/24, the coefficient of θ⁴ in L."""
    p0, model = Density.of(p0), Density.of(model)
    _require_score(p0, model, "c4")
    if p0.inexactness or model.inexactness:
        raise InputError("c4 needs more derivatives than a function's values give.")

    def by_parts(x: Ball) -> Ball:
        """Three derivatives moved onto p0: this sees a kink of l, or a sharp bend between modes."""
        return -p0.shape_ball(x, False, 3) / p0.shape_ball(x, False, 0) * model.log_pdf_ball(x, 1)

    if p0.is_smooth(2):
        c4 = _expectation("c4", p0, model, lambda x: by_parts(x) / 24, digits)
    elif model.is_smooth(3):
        _require_bends_seen(p0, model)
        c4 = _expectation("c4", p0, model, lambda x: model.log_pdf_ball(x, 4) / 24, digits)
    else:
        raise InputError("c4 is undefined: the truth and the model both have a kink or a jump.")
    return replace(c4, note=c4.note or _why_no_expansion(p0, model))


def share_a_centre(p0: Density, model: Density) -> bool:
    """Whether both densities are symmetric about one point."""
    if p0.centre is None or model.centre is None:
        return False
    return abs(p0.centre - model.centre) <= p0.finest * (
        1e-17 + (p0.inexactness + model.inexactness) / 10
    )


def _why_no_expansion(p0: Density, model: Density) -> str:
    """Why a finite V and c4 do not give L = -V θ²/2 + c4 θ⁴ + ...; or "" if nothing is amiss."""
    try:
        p0.expectation(lambda x: model.log_pdf_ball(x, 1), landmarks=model.landmarks, digits=1)
    except Divergent as divergent:
        return f"L is not finite, for the model's score has no mean: {divergent}"
    if not share_a_centre(p0, model):
        return "the densities are not symmetric about one point, so L may have a linear term"
    return ""


def _require_bends_seen(p0: Density, model: Density) -> None:
    """Between distant narrow modes l'' has a spike that a quadrature could step over."""
    marks = p0.landmarks + model.landmarks
    start, *_, stop = mesh(*p0.support, marks)
    bend = integral(lambda x: model.log_pdf_ball(x, 2), start, stop, landmarks=marks, digits=12)
    with precision(2048):
        change = model.log_pdf_ball(ball(stop), 1) - model.log_pdf_ball(ball(start), 1)
        if not abs(change - bend.ball.mid()) <= 2 * bend.ball.rad():
            raise Unresolved(f"The score of {model.name} has a step too sharp to integrate.")


def _expectation(
    name: str,
    p0: Density,
    model: Density,
    f: Integrand,
    digits: int,
    landmarks: tuple[Landmark, ...] = (),
    cancelling: int = 0,
) -> Estimate:
    marks = model.landmarks + landmarks
    try:
        return p0.expectation(
            f, landmarks=marks, digits=digits, cancelling=cancelling, inexactness=model.inexactness
        )
    except Divergent as divergent:
        if divergent.sign:
            return Estimate.infinite(divergent.sign, str(divergent))
        raise InputError(
            f"{name} is undefined for the model {model.name} under {p0.name}: {divergent}, "
            "with opposite signs."
        ) from None


def is_covered(p0: Density, model: Density, shift: Fraction = Fraction(0)) -> bool:
    """Whether the shifted model is positive wherever the truth is."""
    return not any(
        max(gap[0] + shift, part[0]) < min(gap[1] + shift, part[1])
        for gap in model.gaps
        for part in p0.positive_intervals
    )


def _require_cover(p0: Density, model: Density, name: str) -> None:
    if not is_covered(p0, model):
        raise InputError(f"{name} is undefined: {model.name} is 0 where {p0.name} is not.")


def _require_score(p0: Density, model: Density, name: str) -> None:
    _require_cover(p0, model, name)
    if any(p0.support[0] <= jump <= p0.support[1] for jump in model.jumps):
        raise InputError(f"{name} is undefined: {model.irregularity}.")
