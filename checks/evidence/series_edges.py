"""What the jumps of a series density at ±1/2 do to the posterior and to the information.

Every density of the family lies between two positive constants, c and C, on (-1/2, 1/2). The
arguments use nothing else, so they hold for every true density and under every prior.
"""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb

from symbvm.checks.engine.findings import Finding
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.symbolic import ball, enclose, precision
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import Grid

FLOOR, CEILING, INFORMATION, N = sp.symbols("c C v n", positive=True)
# The mean length of the posterior's support, and the height of the normal limit of θ.
_MEAN_LENGTH = 2 / (FLOOR * (N + 1))
_HEIGHT = sp.sqrt(N * INFORMATION / (2 * sp.pi))
LEAST_MEAN_DISTANCE = 1 - _MEAN_LENGTH * _HEIGHT


def posterior_is_trapped() -> list[Finding]:
    """The premises of the argument that, with Z_i = 1 and θ0 = 0, the distance tends to 1."""
    t, theta = sp.Symbol("t", positive=True), sp.Symbol("theta", real=True)
    u = sp.Symbol("u", positive=True)  # 1 - ct, which falls from 1 to 0
    return [
        identical(
            r"An end of the posterior's support is further than $t$ from 0 with probability at "
            r"most $u^n$, where $u = 1 - ct$ and $c = \inf \eta_0$. Twice that has the primitive "
            r"$-2u^{n+1}/(c(n+1))$ in $t$, so the support's mean length is at most $2/(c(n+1))$",
            (-_MEAN_LENGTH * u ** (N + 1)).diff(u) * (1 - FLOOR * t).diff(t),
            2 * u**N,
        ),
        proved_at_most(
            r"The normal limit's density, on the scale of $\theta$, is at most $\sqrt{nv/2\pi}$",
            _HEIGHT * sp.exp(-N * INFORMATION * theta**2 / 2),
            _HEIGHT,
        ),
        limit_is(
            f"One less the product of that length and height, ${sp.latex(LEAST_MEAN_DISTANCE)}$, "
            "tends to 1",
            LEAST_MEAN_DISTANCE,
            N,
            sp.oo,
            1,
        ),
    ]


def each_shell_adds_information() -> Finding:
    """The premise of the argument that, with m = 2 and a random intercept, v_11 is infinite."""
    t = sp.Symbol("t", positive=True)
    stretch = 4 * CEILING**2 / FLOOR**2
    rise = sp.sqrt(FLOOR**2 * stretch * t) - sp.sqrt(CEILING**2 * t)
    return proved_at_most(
        r"If $c^2 t \le q \le C^2 t$ at a distance $t$ from the edge, then each shell from $t$ to "
        r"$4C^2 t/c^2$ adds at least $c^2$ to $\int q'^2/q$",
        FLOOR**2,
        sp.cancel(_gain(rise, (stretch - 1) * t)),
        {CEILING: (FLOOR, sp.oo)},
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
    grid = Grid.between([-1, 1], 2 * points)
    b, weights = grid.nodes, grid.weights * np.exp(-(grid.nodes**2) / 2)
    angles = 2 * np.pi * (np.arange(points)[:, None] / points - b)
    f = np.exp(np.cos(angles))
    psi = (f * weights) @ f.T
    slope = (2 * np.pi * np.sin(angles) * f * weights) @ f.T
    slopes = np.stack([slope, slope.T])
    return np.einsum("iab,jab->ij", slopes / psi, slopes) / psi.sum()
