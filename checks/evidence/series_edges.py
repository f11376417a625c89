"""What the jumps of a series density at ±1/2 do to the posterior and to the information.

Every density of the family lies between two positive constants, c and C, on (-1/2, 1/2). The
arguments use nothing else, so they hold for every true density and under every prior.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb

from symbvm.checks.engine.findings import Finding, Method
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.symbolic import ball, enclose, precision
from symbvm.symbolic.balls import Ball

FLOOR, CEILING, INFORMATION, N = sp.symbols("c C v n", positive=True)
# The mean length of the posterior's support, and the height of the normal limit of θ.
_MEAN_LENGTH = 2 / (FLOOR * (N + 1))
_HEIGHT = sp.sqrt(N * INFORMATION / (2 * sp.pi))
LEAST_MEAN_DISTANCE = 1 - _MEAN_LENGTH * _HEIGHT


def refutation(steps: Iterable[Finding], label: str, detail: str) -> Iterator[Finding]:
    """The steps of an argument against `label`. If a step fails, nothing has been refuted."""
    steps = list(steps)
    yield from (step if step.holds else replace(step, holds=None) for step in steps)
    exact = all(step.holds and step.method is Method.ALGEBRA for step in steps)
    yield Finding(label, False if exact else None, Method.ALGEBRA, detail)


def posterior_is_trapped() -> Iterator[Finding]:
    """With Z_i = 1 and θ0 = 0, the distance in (2.9) tends to 1."""
    u, theta = sp.Symbol("u", positive=True), sp.Symbol("theta", real=True)
    steps = [
        identical(
            r"The likelihood is zero unless $\max X - 1/2 < \theta < \min X + 1/2$. An end of that "
            r"interval is further than $t$ from 0 with probability at most $(1 - ct)^n$, so the "
            r"mean length is at most $2/(c(n+1))$",
            2 * sp.integrate(u**N / FLOOR, (u, 0, 1)),  # u = 1 - ct
            _MEAN_LENGTH,
        ),
        proved_at_most(
            r"The normal law's density, on the scale of $\theta$, is at most $\sqrt{nv/2\pi}$",
            _HEIGHT * sp.exp(-N * INFORMATION * theta**2 / 2),
            _HEIGHT,
        ),
        identical(
            "The posterior gives the interval mass 1, and the normal law at most length times "
            f"height. So the mean distance is at least ${sp.latex(LEAST_MEAN_DISTANCE)}$, "
            "whose limit is 1",
            sp.limit(LEAST_MEAN_DISTANCE, N, sp.oo),
            1,
        ),
    ]
    return refutation(
        steps,
        r"Corollary 2 with $Z_i = 1$: the distance in (2.9) tends to 0",
        r"It tends to 1 in probability, for every true density with $v > 0$ and $c = \inf \eta_0$, "
        r"and whatever the prior on $\eta$.",
    )


def information_is_infinite() -> Iterator[Finding]:
    """With m = 2 and a random intercept, v_11 is infinite.

    D = ε1 - ε2 has a density q that is free of the intercept. The cluster's density is Lipschitz,
    so -q'/q is the conditional mean of the first score given D, and v_11 ≥ ∫ q'²/q = 4 ∫ (√q)'².
    """
    t = sp.Symbol("t", positive=True)
    stretch = 4 * CEILING**2 / FLOOR**2
    rise = sp.sqrt(FLOOR**2 * stretch * t) - sp.sqrt(CEILING**2 * t)
    steps = [
        proved_at_most(
            r"At distance $t$ from its edge, the density $q$ of $y_1 - y_2$ lies between $c^2 t$ "
            r"and $C^2 t$. By Cauchy and Schwarz, each shell from $t$ to $4C^2 t/c^2$ then adds "
            r"at least $c^2$ to $\int q'^2/q$",
            FLOOR**2,
            sp.cancel(_gain(rise, (stretch - 1) * t)),
            {CEILING: (FLOOR, sp.oo)},
        )
    ]
    return refutation(
        steps,
        r"With a random intercept and $m = 2$, $v_{11}$ is finite",
        r"$v_{11} \ge \int q'^2/q$, and there are infinitely many shells. This holds for every "
        r"$f_0$ of the family and every truncated normal $G_0$.",
    )


def cosine_information() -> Ball:
    """E s² under the density proportional to exp(cos 2πx)."""
    return 4 * arb.pi() ** 2 * arb(1).bessel_i(1) / arb(1).bessel_i(0)


def cosine_floor() -> Ball:
    return arb(-1).exp() / arb(1).bessel_i(0)


def information_inside(amplitude: int, decades: int) -> list[Ball]:
    """Lower bounds on the part of v_11 from |y1 - y2| < 1 - 10^-k, for k = 0, ..., `decades`.

    The error density is proportional to exp(amplitude · cos 2πx).
    """
    steps = [Fraction(k, 10) for k in (10, 8, 6, 4, 2)]
    knots = [step / 10**k for k in range(decades) for step in steps] + [Fraction(1, 10**decades)]
    with precision(64):
        roots = {t: _difference_density(amplitude, ball(t)).sqrt() for t in knots}
        gains = [2 * _gain(roots[a] - roots[b], ball(a - b)) for a, b in pairwise(knots)]
        return [sum(gains[: k * len(steps)], arb(0)) for k in range(decades + 1)]


def _gain(rise: Ball, length: Ball) -> Ball:
    """The least 4 ∫ (√q)'² over an interval along which √q changes by `rise`."""
    return 4 * rise * rise / length


def _difference_density(amplitude: int, t: Ball) -> Ball:
    """q(1 - t) = ∫ f(u + (1 - t)/2) f(u - (1 - t)/2) du, over |u| < t/2."""
    swing = -2 * amplitude * t.cos_pi()
    mean = enclose(lambda r: (swing * (t * r).cos_pi()).exp(), 0, 1, digits=8)
    return t * mean / arb(amplitude).bessel_i(0) ** 2


def circular_cluster_information(points: int) -> np.ndarray:
    """v for m = 2, errors ∝ exp(cos 2πx) on the circle, and N(0, 1) intercepts cut to [-1, 1]."""
    b, weights = np.polynomial.legendre.leggauss(2 * points)
    weights = weights * np.exp(-(b**2) / 2)
    angles = 2 * np.pi * (np.arange(points)[:, None] / points - b)
    f = np.exp(np.cos(angles))
    psi = (f * weights) @ f.T
    slope = (2 * np.pi * np.sin(angles) * f * weights) @ f.T
    slopes = np.stack([slope, slope.T])
    return np.einsum("iab,jab->ij", slopes / psi, slopes) / psi.sum()
