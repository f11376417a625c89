"""The errors' scores for location and scale, and what is lost of them if the law is unknown.

Those scores are s = -f'/f and t = εs - 1. Both are given by their coordinates in an orthonormal
basis of functions of ε, chosen so that each axis is either a score for the law f, or orthogonal to
all such scores. The projection on the scores for f is then exact.

    known        No function of ε is a score for f.
    symmetric    Every even function of mean 0 is, and so t; s is odd, and orthogonal to them.
    mean-zero    Every function of mean 0 that is orthogonal to ε is. The first axis is ε / sd, on
                 which s has the coordinate 1 / sd and t has 0. If sd is infinite, nothing is left.
"""

from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np

from symbvm.errors import InputError, suggestion
from symbvm.symbolic.balls import Ball, ball, power, rational
from symbvm.symbolic.density import Density
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.quadrature import Divergent

ASSUMPTIONS = ("known", "symmetric", "mean-zero")
_DIGITS = 16


@dataclass(frozen=True)
class ErrorScores:
    """`coordinates` has a row for each axis, and columns for s and t. The `free` axes are scores
    for the law. `mean` and `variance` are those of ε, which is the given law less `shift`."""

    coordinates: np.ndarray
    free: list[int]
    shift: Fraction
    mean: float
    variance: float
    relative_error: float


def error_scores(law: Density, assume: str, with_scale: bool) -> ErrorScores:
    """Without `with_scale`, t is not needed, and is taken to be 0."""
    if assume not in ASSUMPTIONS:
        choices = ", ".join(map(repr, ASSUMPTIONS))
        hint = suggestion(str(assume), ASSUMPTIONS)
        raise InputError(f"`assume` is one of {choices}, not {assume!r}.{hint}")
    if assume == "symmetric" and law.centre is None:
        raise InputError(f"{law.name} is not symmetric. Assume 'mean-zero' or 'known'.")
    information = law.information(_DIGITS)
    if not mpmath.isfinite(information.value):
        raise InputError(f"The errors have infinite information: {information.note}.")
    mean, variance = _mean(law, required=assume == "mean-zero"), law.variance(_DIGITS)
    shift = Fraction(0) if assume == "known" else mean
    ss, st, tt = float(information), 0.0, 0.0
    relative_error = _share(information) + _share(variance)
    if with_scale:
        cross, square = _scale_moments(law, shift)
        st, tt = float(cross), float(square)
        # The error of the 2 by 2 information matrix, relative to its least eigenvalue.
        relative_error += _share(square) + float(cross.error) / np.sqrt(ss * tt) + 1e-15
        relative_error *= 2 / float(1 - cross**2 / (information * square))

    along_errors = min(1 / float(variance), ss) if assume == "mean-zero" else 0.0
    rest = np.sqrt(ss - along_errors)
    shared = np.clip(st / rest if rest else 0.0, -np.sqrt(tt), np.sqrt(tt))
    coordinates = np.array(
        [[np.sqrt(along_errors), 0], [rest, shared], [0, np.sqrt(max(0, tt - shared**2))]]
    )
    is_free = np.array([False, assume == "mean-zero", assume != "known"])
    used = coordinates.any(axis=1)
    free = np.flatnonzero(is_free[used]).tolist()
    return ErrorScores(
        coordinates[used], free, shift, float(mean - shift), float(variance), relative_error
    )


def _mean(law: Density, required: bool) -> Fraction:
    """A law without a mean has no finite variance either, and then its mean is never used."""
    if law.centre is not None and not required:
        return law.centre
    try:
        mean = law.expectation(lambda x: x, digits=_DIGITS)
    except Divergent:
        if required:
            raise InputError(f"{law.name} has no mean, so 'mean-zero' cannot hold.") from None
        return Fraction(0)
    if law.centre is not None:
        return law.centre
    return rational(mean.value) if abs(mean.value) > mean.error else Fraction(0)


def _scale_moments(law: Density, shift: Fraction) -> tuple[Estimate, Estimate]:
    """E[st] and E[t²]."""

    def t(x: Ball) -> Ball:
        return (ball(shift) - x) * law.log_pdf_ball(x, 1) - 1

    try:
        square = law.expectation(lambda x: power(t(x), 2), digits=_DIGITS)
    except Divergent as divergent:
        raise InputError(f"The errors have infinite information for scale: {divergent}.") from None
    if law.centre == shift:
        return 0 * square, square
    return law.expectation(lambda x: -t(x) * law.log_pdf_ball(x, 1), digits=_DIGITS), square


def _share(estimate: Estimate) -> float:
    return float(estimate.error / estimate.value)
