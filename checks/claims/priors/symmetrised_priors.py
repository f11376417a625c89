"""Priors built by symmetrising, and their support."""

from collections.abc import Iterator
from functools import partial
from math import prod

import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.instances.box_bounds import phi
from symbvm.exhibits import Table
from symbvm.symbolic import ball, precision, rational
from symbvm.symbolic.balls import Ball

# The mixing law of E4, folded onto z ≥ 0, as {z: mass}. Each atom has σ = 1.
FOLDED_TRUTH = {0.0: 0.2, 1.5: 0.4, 2.5: 0.3, 3.5: 0.1}
SCALES = (0.5, 2.0)
RADII = (0.1, 0.03, 0.01, 0.001, 0.0001)


def neighbourhood_mass(radius: float, reach: float) -> Ball:
    """A lower bound on the chance that DP(1, P) is within `radius` of the folded truth.

    P is uniform on [0, reach] × `SCALES`. The event is that the square of half-side ε = `radius`
    about each atom gets from 1 - ε to 1 - ε/2 of the atom's mass, which puts the Prohorov distance
    (for the maximum norm) at most ε. The rest, at most ε, goes to the other points.
    """
    eps, area = rational(radius), rational(reach) * rational(SCALES[1] - SCALES[0])
    zero, end = rational(0), rational(reach)
    widths = [
        max(zero, min(z + eps, end) - max(z - eps, zero)) for z in map(rational, FOLDED_TRUTH)
    ]
    shapes = [ball(2 * eps * width / area) for width in widths]
    rest = ball(1) - sum(shapes)

    def factor(shape: Ball, mass: float) -> Ball:
        """∫ y^(shape - 1) dy / Γ(shape) over the cell's range, which is 0 for an empty cell."""
        top, bottom = (ball(rational(mass) * (1 - cut)) for cut in (eps / 2, eps))
        return (top**shape - bottom**shape) * (shape + 1).rgamma()

    cells = prod(map(factor, shapes, FOLDED_TRUTH.values()))
    return cells * ball(eps) ** (rest - 1) * rest.rgamma()


def charges_neighbourhoods(run: Run, reach: float = 4) -> Iterator[Finding]:
    with precision(200):
        masses = [neighbourhood_mass(radius, reach) for radius in RADII]
    # The bound is exactly 0 only if an atom's cell has no base mass, and so almost surely no mass.
    holds = True if all(m > 0 for m in masses) else False if any(m == 0 for m in masses) else None
    rows = [(f"{r:g}", f"{float(m):.2e}") for r, m in zip(RADII, masses, strict=True)]
    yield Finding(
        "Prohorov balls about the folded mixing law of E4 have positive prior mass, with "
        f"$\\alpha = 1$ and $P$ uniform on $[0, {reach:g}] \\times [{SCALES[0]:g}, {SCALES[1]:g}]$",
        holds,
        Method.ENCLOSURE,
        f"The lower bound at radius {RADII[-1]:g} is {masses[-1].str(3)}.",
        exhibits=[Table("Lower bounds on the prior mass", ("Radius", "Mass"), rows)],
    )


def symmetrised(density: sp.Expr, x: sp.Symbol, share: sp.Rational) -> sp.Expr:
    return (1 - share) * density + share * density.subs(x, -x)


def draws_are_even_densities(run: Run, share: sp.Rational = sp.S.Half) -> Iterator[Finding]:
    """`share` is the weight of the mirror image."""
    x, z, u = sp.symbols("x z u", real=True)
    sigma, w = sp.Symbol("sigma", positive=True), sp.Function("w")
    kernel = phi(x - z, sigma)
    yield identical(
        r"Symmetrising a kernel splits its atom evenly between $(z, \sigma)$ and $(-z, \sigma)$, "
        "both in the box. Mixtures follow by linearity",
        symmetrised(kernel, x, share),
        (kernel + kernel.subs(z, -z)) / 2,
    )
    example = sp.Lambda(u, sp.sin(2 * sp.pi * u))
    series = symmetrised(sp.exp(w(x)), x, share)
    yield identical(
        r"$\bar p_w$ is even, for every $w$",
        series,
        series.subs(x, -x),
        example={w: example, x: sp.Rational(1, 4)},
    )
    mass, reflected = (sp.Integral(sp.exp(w(t)), (x, -sp.S.Half, sp.S.Half)) for t in (x, -x))
    yield identical(
        r"$\bar p_w$ has mass 1, for every $w$",
        ((1 - share) * mass + share * reflected.transform(-x, u).xreplace({u: x})) / mass,
        1,
        example={w: example},
    )


SUPPORT = Claim(
    id="T-ex-3.3.1",
    covers=("T-eq-3.37",),
    title="The symmetrised Dirichlet prior charges every weak neighbourhood of the truth",
    source="Thesis, Example 3.3.1 and equation (3.37)",
    statement=r"Let $\eta$ be the symmetrisation of a draw from $DP(\alpha, P)$, with $P$ on "
    r"$[0, M] \times [\sigma_1, \sigma_2]$. Then every weak neighbourhood of $\eta_0$ has positive "
    "prior mass, as Theorem 3.3.1 requires.",
    hypotheses=(r"The support of $P$ contains that of $\eta_0^+$, which is $\eta_0$ folded",),
    expected=Verdict.CERTIFIED,
    check=charges_neighbourhoods,
    controls=(
        Variant(
            "The base stops at 3, short of the atom at 3.5.",
            partial(charges_neighbourhoods, reach=3),
        ),
    ),
    note=r"The text's last sentence asks $P$ to cover the support of $\eta_0$, where the argument "
    r"before it needs only $\eta_0^+$. Checked for one $\eta_0$ and five radii.",
)

EVEN_DRAWS = Claim(
    id="P-sec-3.2",
    covers=("P-sec-3.3-prior",),
    title="Symmetrised draws are even densities of the same family",
    source="Paper, sections 3.2 and 3.3",
    statement=r"The symmetrisation $\bar p = (p + p^-)/2$ of a normal mixture with mixing law on "
    r"$[-M, M] \times [\sigma_1, \sigma_2]$ is such a mixture, with "
    r"$dF(z, \sigma) = dF(-z, \sigma)$. That of a series density $p_w$ is an even density on "
    "$(-1/2, 1/2)$.",
    expected=Verdict.PROVED,
    check=draws_are_even_densities,
    controls=(
        Variant(
            "The mirror image gets weight 2/5.",
            partial(draws_are_even_densities, share=sp.Rational(2, 5)),
        ),
    ),
    note="The paper adds that the prior has full support. T-ex-3.3.1 checks that on an instance.",
)
