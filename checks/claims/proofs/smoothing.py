"""How well normal mixtures approximate a smooth density."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.rate import Ladder, is_big_o
from symbvm.checks.evidence.search import Domain, Scales, no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import sigma
from symbvm.checks.instances.distances import HELLINGER
from symbvm.symbolic import Density, X
from symbvm.symbolic.integration.grids import Grid, even_grid, settled

ROUGH = sp.Rational(9, 4)
WIDTHS = 0.5 ** np.arange(5, 12)
# The kernel is cut at this many of its scales, which loses a mass of 2e-19.
KERNEL_REACH = 9
# Beyond this the laws used here have a mass below 1e-12.
REACH = 30

CORRECTED = (
    r"If $p$ is twice continuously differentiable, and $(p''/p)^2$ and $(p'/p)^4$ have finite "
    r"expectations under $p$, then $h(p, p * \phi_\sigma) = O(\sigma^2)$ as $\sigma \to 0$."
)
TERMS = (HELLINGER, r"$p * \phi_\sigma$ is the density after adding $N(0, \sigma^2)$ noise.")


def claims() -> Iterator[Claim]:
    check = partial(smoothing, power=2)
    yield Claim(
        id="T-sec-3.2.1-smooth-corrected",
        formerly=("T-sec-3.2.1-smooth",),
        title="Smoothing by a normal kernel costs the square of its width",
        source="Thesis, section 3.2.1, as corrected by erratum-X9",
        statement=CORRECTED,
        hypotheses=TERMS,
        scope="corrected",
        check=check,
        controls=(
            Variant(
                r"The distance is $O(\sigma^{2.01})$.",
                partial(check, power=2.01),
                smallest_error=r"a power of $\sigma$ that is wrong by 0.01",
            ),
            Variant(
                r"The same holds for $p \propto (1 - x^2)^{9/4}$, where both expectations are "
                "infinite.",
                lambda run: [_is_of_order(_bump(ROUGH), 2)],
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The thesis omits the two expectations. Only instances are tried.",
    )

    yield Claim(
        id="erratum-X9",
        title="Two derivatives do not give second-order smoothing",
        source="Thesis, section 3.2.1, after Example 3.2.1",
        statement=r"If $p$ is a twice continuously differentiable density, then "
        r"$h(p, p * \phi_\sigma) = O(\sigma^2)$ as $\sigma \to 0$.",
        hypotheses=TERMS,
        scope="whole",
        by_hand=(r"$h^2$ is at least the mass that smoothing moves to where $p = 0$.",),
        covers={"T-sec-3.2.1-smooth": Covered("whole")},
        check=two_derivatives_suffice,
        erratum=Erratum(
            correction=Variant(CORRECTED, check),
            consequence="misleads",
            effect="None. The remark motivates the model, and no proof uses it.",
        ),
        expected=Verdict.REFUTED,
        note=r"The counterexample is $p \propto (1 - x^2)^{9/4}$ on $[-1, 1]$.",
    )


def _bump(power: sp.Expr) -> Density:
    mass = sp.sqrt(sp.pi) * sp.gamma(power + 1) / sp.gamma(power + sp.Rational(3, 2))
    name = f"(1 - x²)^({power}) on [-1, 1]"
    return Density((1 - X**2) ** power / mass, support=(-1, 1), name=name, normalised=True)


def _half_line(law: Density, width: float, order: int) -> Grid:
    """Panels on x > 0 that close in on the end of the support, where the error gathers."""
    end = float(min(law.support[1], REACH))
    steps = width * 2.0 ** np.arange(-4, 4)
    inside = end - np.concatenate([steps, 16 * steps])
    edges = [*np.linspace(0, end, 16), *inside[inside > 0], *(end + steps)]
    return Grid.between(np.unique(edges), order)


def _smoothing_error(law: Density, width: float, order: int) -> np.ndarray:
    """h(p, p * φ_σ), for an even p."""
    grid, unit = _half_line(law, width, order), Grid.between(np.linspace(0, 1, 7), 2 * order)
    first, last = map(float, law.support)
    lower, upper = (
        np.clip(grid.nodes + side * KERNEL_REACH * width, first, last) for side in (-1, 1)
    )
    y = lower + unit.nodes[:, None] * (upper - lower)
    kernel = laws.normal().pdf((y - grid.nodes) / width) / width
    smoothed = (upper - lower) * unit.integral(law.pdf(y) * kernel)
    return np.sqrt(2 * grid.hellinger_squared(law.pdf(grid.nodes), smoothed))


def _is_of_order(law: Density, power: float) -> Finding:
    errors = [float(settled(partial(_smoothing_error, law, width))) for width in WIDTHS]
    ladder = Ladder(WIDTHS, errors, size_name="σ", value_name="h")
    found = is_big_o(rf"$h = O(\sigma^{{{power:g}}})$ for the density {law.name}", ladder, power)
    return found.captioned(f"The density is {law.name}, and σ is the width of the noise.")


def smoothing(run: Run, power: float) -> Iterator[Finding]:
    yield from (_is_of_order(law, power) for law in (laws.logistic(), _bump(sp.S(6))))
    grid = even_grid(16, 0.1)

    def sides(density: Pairs, σ: float) -> tuple[float, float]:
        smoothed = replace(density, scales=np.hypot(density.scales, σ))
        p, bend = density.density(grid.nodes), density.derivative_ratios(grid.nodes)[1]
        distance = np.sqrt(grid.hellinger_squared(p, smoothed.density(grid.nodes)))
        return distance / σ**power, np.sqrt(grid.integral(p * bend**2)) / 4

    label = (
        rf"For normal mixtures in the box with {BOX}, $h/\sigma^{{{power:g}}}$ is within 1% of the "
        r"limit $(\int (p'')^2/p)^{1/2}/4$"
    )
    domain: Domain = {"density": BOX, "σ": Scales(1e-4, 1e-2)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=100, tolerance=0.005, equal=True)


def two_derivatives_suffice(run: Run) -> Iterator[Finding]:
    gap = sp.Symbol("t", positive=True)
    bend = ((1 - X**2) ** ROUGH).diff(X, 2).subs(X, 1 - gap)
    # Near the end, 1 - x² is at least 1 - x. So this bounds the mass from σ to σ/2 inside it.
    near_the_end = (sigma / 2) * (sigma / 2) ** ROUGH
    premises = [
        limit_is(
            "The hypothesis holds: $p''$ tends to 0 at the ends of the support", bend, gap, 0, 0
        ),
        limit_is(
            rf"Within $\sigma$ of an end lies a mass of order ${sp.latex(near_the_end)}$, and "
            r"$\sigma^4$ is negligible beside it",
            sigma**4 / near_the_end,
            sigma,
            0,
            0,
        ),
    ]
    detail = (
        r"Smoothing moves a fixed share of that mass out of the support, so $h$ is at least of "
        r"order $\sigma^{13/8}$."
    )
    yield from rules.refuted_by_hand(premises, r"$h = O(\sigma^2)$", detail)
    yield _is_of_order(_bump(ROUGH), 2)


CLAIMS = tuple(claims())
