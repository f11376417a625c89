"""Rigorous integrals: Arb's integrator on a finite interval, and a proved bound on the tails."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from flint import acb, arb

from symbvm.symbolic.balls import Ball, Number, ball, bits_for, precision, rational
from symbvm.symbolic.integration.holomorphic import where_holomorphic
from symbvm.symbolic.integration.mesh import as_end
from symbvm.symbolic.integration.quadrature import require_digits


@dataclass(frozen=True)
class Envelope:
    """The bound |f(x)| <= size (1 + |x|)^degree exp(-rate (|x| - start)^2), for |x| >= start.

    Envelopes combine as their functions do: `a * b`, `a + b`, `a - b`, `3 * a`, `a ** 0.5` and
    `a.shifted(theta)` bound the product, the sum, and so on. `Envelope(1, 1)` bounds x.
    """

    size: Number = 1
    degree: Number = 0
    rate: Number = 0
    start: Number = 0

    def __post_init__(self) -> None:
        for name in ("degree", "rate", "start"):
            object.__setattr__(self, name, rational(getattr(self, name)))
        object.__setattr__(self, "size", abs(ball(self.size)))

    def __mul__(self, other: "Envelope | Number") -> "Envelope":
        other = other if isinstance(other, Envelope) else Envelope(other)
        start = max(self.start, other.start)
        return Envelope(
            self.size * other.size, self.degree + other.degree, self.rate + other.rate, start
        )

    def __add__(self, other: "Envelope | Number") -> "Envelope":
        if not isinstance(other, Envelope):
            return self + Envelope(other) if other else self
        degree, start = max(self.degree, other.degree), max(self.start, other.start)
        return Envelope(self.size + other.size, degree, min(self.rate, other.rate), start)

    __rmul__ = __mul__
    __radd__ = __sub__ = __rsub__ = __add__

    def __neg__(self) -> "Envelope":
        return self

    def __pow__(self, exponent: Number) -> "Envelope":
        r = rational(exponent)
        if r <= 0:
            raise ValueError("An upper bound says nothing of a negative power.")
        return Envelope(self.size.upper() ** ball(r), self.degree * r, self.rate * r, self.start)

    def shifted(self, distance: Number) -> "Envelope":
        """A bound on f(x - t) for every |t| <= |distance|."""
        step = abs(rational(distance))
        size = self.size * ball(1 + step) ** ball(self.degree)
        return Envelope(size, self.degree, self.rate, self.start + step)

    def beyond(self, cut: Fraction) -> Ball:
        """A bound on the integral of |f| over x > cut: the envelope is log-concave, so it lies
        under the exponential that touches it at the cut."""
        slope = 2 * self.rate * (cut - self.start) - self.degree / (1 + cut)
        if cut < self.start or slope <= 0:
            return arb.pos_inf()
        height = (
            ball(1 + cut) ** ball(self.degree) * ball(-self.rate * (cut - self.start) ** 2).exp()
        )
        return self.size * height / ball(slope)

    def cut_for(self, tolerance: Ball) -> Fraction:
        """A point beyond which the integral of |f| is below `tolerance`."""
        if self.rate <= 0 or not self.size.is_finite():
            raise ValueError("The envelope must be finite and decay, to bound a tail.")
        step = rational(f"{0.5 / math.sqrt(self.rate):.1e}")
        cut = self.start + step
        while not self.beyond(cut) < tolerance:
            cut += step
        return cut


def enclose(
    f: Callable[[Ball], Ball],
    lower: Number = -math.inf,
    upper: Number = math.inf,
    *,
    tail: Envelope | None = None,
    digits: int = 15,
) -> Ball:
    """A real ball that contains the integral of `f`; its radius is about 10^-digits.

    `f` maps a complex ball to one that contains its values, by arithmetic, Arb's methods, the ball
    methods of a density or `ball_function`. Where it is not seen to be holomorphic the result is
    wider, but still holds. An infinite limit needs a `tail` that bounds |f|.
    """
    lower, upper = as_end(lower), as_end(upper)
    with precision(bits_for(require_digits(digits)) - 24):
        tolerance, slack = arb(10) ** -digits, arb(0)
        finite = [abs(end) for end in (lower, upper) if isinstance(end, Fraction)]
        if len(finite) < 2:
            if tail is None:
                raise ValueError("An infinite limit needs an envelope for the tail.")
            cut = max([tail.cut_for(tolerance / 4), *finite])
            lower, upper = max(lower, -cut), min(upper, cut)
            slack = (2 - len(finite)) * tail.beyond(cut)
        body = acb.integral(
            lambda z, analytic: where_holomorphic(f, z) if analytic else acb(f(z)),
            ball(lower),
            ball(upper),
            abs_tol=tolerance / 16,
            rel_tol=tolerance / 16,
        )
        return body.real + arb(0, slack.abs_upper())
