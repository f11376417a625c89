"""Priors built by symmetrising, and their support."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import product
from math import prod

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.instances.box_bounds import phi
from symbvm.symbolic import ball, precision
from symbvm.symbolic.balls import Ball

Atom = tuple[Fraction, Fraction]  # a location z ≥ 0, and a kernel's sd
Truth = Mapping[Atom, Fraction]  # a folded mixing law, by the mass of each atom

REACH, LEAST_SD, GREATEST_SD = Fraction(4), Fraction(1, 2), Fraction(2)
SPACING = Fraction(1, 4)  # of the lattice of atoms, which holds the box's edges and corners
DRAWN_TRUTHS, MOST_ATOMS = 30, 8
RADII = (Fraction(1, 10), Fraction(1, 10**3), Fraction(1, 10**9))
CONCENTRATIONS = (Fraction(1, 1000), Fraction(1), Fraction(1000))


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-ex-3.3.1",
        scope="instance",
        covers={
            "T-eq-3.37": Covered(
                "instance", "Laws with a few atoms within the support of a uniform base."
            )
        },
        title="The symmetrised Dirichlet prior charges every weak neighbourhood of the truth",
        source="Thesis, Example 3.3.1 and equation (3.37)",
        statement=r"Let the mixing law $\eta$ be the symmetrisation of a draw from "
        r"$DP(\alpha, P)$, with $P$ on $[0, M] \times [\sigma_1, \sigma_2]$. Then every weak "
        r"neighbourhood of $\eta_0$ has positive prior mass, as Theorem 3.3.1 requires.",
        hypotheses=(
            r"The support of $P$ contains that of $\eta_0^+$, which is $\eta_0$ folded onto "
            r"$z \ge 0$",
        ),
        by_hand=(
            "The mass of a ball is bounded below by that of one event, which has a closed form: a "
            "small square about each atom gets nearly the atom's mass.",
        ),
        expected=Verdict.CERTIFIED,
        check=_charges_neighbourhoods,
        controls=(
            Variant(
                "The base may stop 1/4 short of the truth's last atom.",
                partial(_charges_neighbourhoods, base_reach=REACH - SPACING),
            ),
        ),
        note=r"The text's last sentence asks $P$ to cover the support of $\eta_0$, where the "
        r"argument before it needs only that of $\eta_0^+$.",
    )
    yield Claim(
        id="P-sec-3.2-even",
        formerly=("P-sec-3.2",),
        scope="step",
        covers={"P-sec-3.3-prior": Covered("step", "A symmetrised series is an even density.")},
        title="Symmetrised draws are even densities of the same family",
        source="Paper, sections 3.2 and 3.3",
        statement=r"The symmetrisation $\bar p = (p + p^-)/2$ of a normal mixture with mixing law "
        r"on $[-M, M] \times [\sigma_1, \sigma_2]$ is such a mixture, with "
        r"$dF(z, \sigma) = dF(-z, \sigma)$. That of a series density $p_w \propto e^w$ is an even "
        "density on $(-1/2, 1/2)$.",
        by_hand=(
            "The identity for one kernel is integrated against the mixing law.",
            "The section also says that the prior has full Hellinger support, which is not checked "
            "here. T-ex-3.3.1 checks weak support on instances.",
        ),
        expected=Verdict.PROVED,
        check=_draws_are_even_densities,
        controls=(
            Variant(
                "The mirror image gets weight 0.49.",
                partial(_draws_are_even_densities, share=sp.Rational(49, 100)),
            ),
        ),
    )


def neighbourhood_mass(
    truth: Truth, radius: Fraction, concentration: Fraction, base_reach: Fraction = REACH
) -> Ball:
    """A lower bound on the chance that DP(α, P) is within `radius` of the folded truth.

    P is uniform on the box, out to `base_reach`. The event is that the square of half-side
    ε = `radius` about each atom gets from 1 - ε to 1 - ε/2 of the atom's mass, which puts the
    Prohorov distance (for the maximum norm) at most ε. From ε/2 to ε goes to the other points.
    """

    def share(centre: Fraction, low: Fraction, high: Fraction) -> Fraction:
        return max(min(centre + radius, high) - max(centre - radius, low), Fraction()) / (
            high - low
        )

    shapes = [
        concentration * share(z, Fraction(), base_reach) * share(sd, LEAST_SD, GREATEST_SD)
        for z, sd in truth
    ]
    rest = ball(concentration - sum(shapes))

    def factor(shape: Fraction, mass: Fraction) -> Ball:
        """∫ y^(shape - 1) dy / Γ(shape) over the cell's range, which is 0 for an empty cell."""
        top, bottom = (ball(mass * (1 - cut)) ** ball(shape) for cut in (radius / 2, radius))
        return (top - bottom) * ball(shape + 1).rgamma()

    least = (ball(radius) ** (rest - 1)).min(ball(radius / 2) ** (rest - 1))
    cells = prod(map(factor, shapes, truth.values()))
    return ball(concentration).gamma() * cells * least * rest.rgamma()


def _truths(rng: np.random.Generator) -> Iterator[Truth]:
    """The box's four corners, and then drawn atoms with masses of very different sizes."""
    yield dict.fromkeys(product((Fraction(), REACH), (LEAST_SD, GREATEST_SD)), Fraction(1, 4))
    locations = [SPACING * k for k in range(REACH // SPACING + 1)]
    sds = [LEAST_SD + SPACING * k for k in range((GREATEST_SD - LEAST_SD) // SPACING + 1)]
    lattice = list(product(locations, sds))
    for count in rng.integers(1, MOST_ATOMS + 1, DRAWN_TRUTHS):
        atoms = rng.choice(len(lattice), count, replace=False)
        weights = (10 ** rng.integers(7, size=count)).tolist()
        yield {lattice[k]: Fraction(w, sum(weights)) for k, w in zip(atoms, weights, strict=True)}


def _charges_neighbourhoods(run: Run, base_reach: Fraction = REACH) -> Iterator[Finding]:
    with precision(300):
        cases = product(_truths(run.rng()), RADII, CONCENTRATIONS)
        masses = [neighbourhood_mass(*case, base_reach) for case in cases]
    # The bound is exactly 0 only if an atom's cell has no base mass, and so almost surely no mass.
    positive, null = sum(mass > 0 for mass in masses), sum(mass == 0 for mass in masses)
    yield Finding(
        "Prohorov balls about the folded truth have positive prior mass, when $P$ is uniform on "
        rf"$[0, {float(base_reach):g}] \times [{float(LEAST_SD):g}, {float(GREATEST_SD):g}]$",
        False if null else True if positive == len(masses) else None,
        Method.ENCLOSURE,
        f"The lower bound is positive in {positive} of {len(masses)} cases. One truth sits on the "
        f"box's corners, and {DRAWN_TRUTHS} are drawn, with up to {MOST_ATOMS} atoms. Each is "
        f"tried with radii down to {float(min(RADII)):g}, and with $\\alpha$ from "
        f"{float(min(CONCENTRATIONS)):g} to {max(CONCENTRATIONS)}.",
    )


def _symmetrised(density: sp.Expr, x: sp.Symbol, share: sp.Rational) -> sp.Expr:
    return (1 - share) * density + share * density.subs(x, -x)


def _draws_are_even_densities(run: Run, share: sp.Rational = sp.S.Half) -> Iterator[Finding]:
    """`share` is the weight of the mirror image."""
    x, z, u = sp.symbols("x z u", real=True)
    sigma, w = sp.Symbol("sigma", positive=True), sp.Function("w")
    kernel = phi(x - z, sigma)
    yield identical(
        r"Symmetrising a kernel splits its atom evenly between $(z, \sigma)$ and $(-z, \sigma)$, "
        "both in the box. Mixtures follow by linearity",
        _symmetrised(kernel, x, share),
        (kernel + kernel.subs(z, -z)) / 2,
    )
    example = sp.Lambda(u, sp.sin(2 * sp.pi * u))
    series = _symmetrised(sp.exp(w(x)), x, share)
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


CLAIMS = tuple(claims())
