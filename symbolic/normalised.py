"""A curve divided by its mass: its values, its draws and its integrals."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property, partial

import mpmath
import numpy as np
from flint import arb, ctx
from numpy.typing import ArrayLike

from symbvm.errors import InputError
from symbvm.symbolic import balls
from symbvm.symbolic.balls import Ball, ball, bits_for, precision, rational
from symbvm.symbolic.curve import Curve
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.mesh import Landmark, interior
from symbvm.symbolic.integration.quadrature import (
    Divergent,
    Integrand,
    Unresolved,
    batch_integral,
    integral,
    require_digits,
)
from symbvm.symbolic.inversion import Inversion
from symbvm.symbolic.time_limit import within

Shape = int | tuple[int, ...]
Sampler = Callable[[np.random.Generator, Shape], np.ndarray]
_FLOAT_ERROR = 1e-12
MAX_SECONDS = 10  # of CPU time, to find a density's features and mass


class InfiniteMass(InputError):
    """The formula or function is no density, as its integral diverges."""


class NormalisedCurve(Curve):
    """What every kind of `Density` computes in the same way."""

    inexactness = 0.0  # the relative error of a density known only through its values
    _normalised: bool  # whether the mass is known to be exactly 1
    _masses: dict[int, Estimate]  # by the number of digits
    _sampler: Sampler | None

    def _require_mass(self) -> None:
        try:
            mass = self.mass()
        except Divergent as divergent:
            raise InfiniteMass(f"{self.name} is not a density: {divergent}.") from None
        if not mass.error < mass.value * (1e-20 + 2 * self.inexactness):
            raise Unresolved(f"Rounding hides the mass of {self.name}.")

    @cached_property
    def centre(self) -> Fraction | None:
        """The point about which the density is symmetric, to 20 digits; None if there is none."""
        lower, upper = self.support
        if isinstance(lower, Fraction) and isinstance(upper, Fraction):
            return (lower + upper) / 2 if self._mirrors((lower + upper) / 2) else None
        if isinstance(lower, Fraction) or isinstance(upper, Fraction):
            return None
        if self._mirrors(Fraction(0)):
            return Fraction(0)
        candidate = self._balance_point()
        return candidate if self._mirrors(candidate) else None

    def _balance_point(self) -> Fraction:
        """The mean of p²/(p + c), which unlike that of p exists whatever the tails and poles."""
        anchor, level = self.anchor, 1 / self.reach

        def weight(x: Ball) -> Ball:
            density = self.shape_ball(x, False, 0)
            return density / (density + self.mass().ball.mid() * ball(level))

        total = self.expectation(weight, digits=40)
        moment = self.expectation(lambda x: (x - ball(anchor)) * weight(x), digits=40)
        offset = rational(moment.value) / rational(total.value) / self.reach
        return anchor + offset.limit_denominator(10**18) * self.reach

    @property
    def notes(self) -> list[str]:
        """What a user should know before relying on results for this density."""
        notes = []
        if not self.mass().ball.contains(1):
            mass = mpmath.nstr(self.mass().value, 7 if self.inexactness else 12).removesuffix(".0")
            given = "function" if self.inexactness else "formula"
            notes.append(f"The {given} has mass {mass}, and was divided by it.")
        if self.centre is None:
            notes.append("The density is not symmetric.")
        elif self.centre:
            notes.append(f"The density is symmetric about {float(self.centre):.12g}, not about 0.")
        return [*notes, f"{self.irregularity}."] if self.jumps else notes

    def pdf(self, x: ArrayLike, order: int = 0) -> np.ndarray:
        """The density, or its derivative of the given order.

        Like `log_pdf` and `score`, it takes an array, or the ball that `expectation` passes.
        """
        if isinstance(x, arb):
            return self.pdf_ball(x, order)
        return self._on_floats(x, False, order) / float(self.mass())

    def log_pdf(self, x: ArrayLike, order: int = 0) -> np.ndarray:
        """The log-density or its derivative, also far out where the density underflows."""
        if isinstance(x, arb):
            return self.log_pdf_ball(x, order)
        return self._on_floats(x, True, order) - (
            0 if order else float(mpmath.log(self.mass().value))
        )

    def score(self, x: ArrayLike) -> np.ndarray:
        """The score for location, -p'/p."""
        return -self.log_pdf(x, 1)

    def draw(self, rng: np.random.Generator, size: Shape) -> np.ndarray:
        """Independent draws. Threads may share a density, each with its own generator."""
        if self._sampler is None:
            self._sampler = Inversion.of(self.pdf, self.landmarks)
        return self._sampler(rng, size)

    def pdf_ball(self, z: Ball, order: int = 0) -> Ball:
        """`pdf` on a real or complex Arb ball, at the working precision.

        The ball is rigorous if the mass is known exactly; otherwise it rests on `mass`'s error.
        """
        value = self.shape_ball(z, False, order)
        return value if self._normalised else value / self.working_mass()

    def log_pdf_ball(self, z: Ball, order: int = 0) -> Ball:
        """`log_pdf` on a real or complex Arb ball, at the working precision."""
        value = self.shape_ball(z, True, order)
        return value if order or self._normalised else value - self.working_mass().log()

    def working_mass(self) -> Ball:
        """The mass, to as many digits as the working precision was chosen for; from 30 to 120."""
        return self.mass(min(120, 30 * max(1, ctx.prec // 100))).ball

    def mass(self, digits: int = 30) -> Estimate:
        """The integral of the formula as given."""
        if self._normalised:
            return Estimate.of(arb(1))
        digits = max(require_digits(digits), 30)
        if digits not in self._masses:
            self._masses[digits] = self._score_moment(0, digits)
        return self._masses[digits]

    def expectation(
        self,
        f: Integrand,
        *,
        landmarks: Iterable[Landmark] = (),
        digits: int = 30,
        cancelling: int = 0,
        inexactness: float = 0.0,
    ) -> Estimate:
        """E f(X), for an `f` from balls to balls with its own `landmarks`; see `integral`.

        An `f` that returns floats, as `math.cos` does, gives at most 12 digits.
        """
        somewhere = ball(interior(*self.positive_intervals[0]))
        if isinstance(f(somewhere), float | np.floating | np.ndarray):
            f, inexactness = partial(_in_floats, f), inexactness + _FLOAT_ERROR

        def integrand(x: Ball) -> Ball:
            weight = self.shape_ball(x, False, 0)
            return weight if weight.is_zero() else weight * f(x)

        total = integral(
            integrand,
            *self.support,
            landmarks=(*self.landmarks, *landmarks),
            digits=digits,
            cancelling=cancelling,
            inexactness=self.inexactness + inexactness,
        )
        return self.over_mass(total, digits)

    def information(self, digits: int = 30) -> Estimate:
        """The Fisher information for location; infinite, with the reason, if it is not regular."""
        require_digits(digits)
        if self.jumps:
            return Estimate.infinite(1, self.irregularity)
        try:
            return self.over_mass(self._score_moment(2, digits), digits)
        except Divergent as divergent:
            return Estimate.infinite(1, str(divergent))

    def over_mass(self, total: Estimate, digits: int) -> Estimate:
        """An integral of the formula as given, divided by its mass."""
        with precision(bits_for(digits)):
            return Estimate.of(total.ball / self.mass(digits).ball)

    def _score_moment(self, power: int, digits: int) -> Estimate:
        """The integral of the formula as given, times an even power of the score."""
        lower, upper = self.support
        f, marks = self._score_moment_integrand(power), list(self.landmarks)
        start = Fraction(0) if self.is_even else lower
        half = batch_integral(f, start, upper, marks, digits, inexactness=self.inexactness)
        with precision(bits_for(digits)):
            return Estimate.of(half.ball * (1 + self.is_even))

    def variance(self, digits: int = 30) -> Estimate:
        try:
            anchor, offset = Fraction(0), Estimate.of(arb(0))
            if not self.is_even:
                anchor = self.anchor
                offset = self.expectation(lambda x: x - ball(anchor), digits=digits)
            mean = anchor + rational(offset.value)
            spread = self.expectation(lambda x: balls.power(x - ball(mean), 2), digits=digits)
        except Divergent as divergent:
            return Estimate.infinite(1, str(divergent))
        return Estimate(spread.value, spread.error + offset.error**2)


def _in_floats(f: Integrand, x: Ball) -> Ball:
    try:
        with np.errstate(all="ignore"):
            return arb(float(f(x)))
    except (OverflowError, ValueError, ZeroDivisionError):  # far out in a tail, or near an end
        return arb.nan()


def in_time(name: str, build: Callable[[], object]) -> None:
    """Run `build`, or refuse the density if that takes too long."""
    if within(MAX_SECONDS, lambda: [build()]) is None:
        raise Unresolved(f"{name[:80]} is too intricate: {MAX_SECONDS} s did not find its mass.")
