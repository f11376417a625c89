"""How well normal mixtures approximate a smooth density."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.calculus import limit_is, limit_is_finite
from symbvm.checks.evidence.identity import values_agree
from symbvm.checks.evidence.rate import Ladder, is_big_o
from symbvm.checks.instances import laws
from symbvm.checks.instances.box_bounds import sigma
from symbvm.symbolic import Density, X
from symbvm.symbolic.integration.grids import SETTLED, Grid, settled

ROUGH = sp.Rational(9, 4)
WIDTHS = 0.5 ** np.arange(5, 12)
# The kernel is cut at this many of its scales, which loses a mass of 2e-19.
KERNEL_REACH = 9
# Beyond this the laws used here have a mass below 1e-12.
REACH = 30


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


def _second_order(law: Density) -> tuple[Finding, float]:
    """That h is O(σ²); and h/σ² at the narrowest kernel."""
    errors = [float(settled(partial(_smoothing_error, law, width))) for width in WIDTHS]
    ladder = Ladder(WIDTHS, errors, size_name="σ", value_name="h")
    return is_big_o(rf"$h = O(\sigma^2)$ for {law.name}", ladder, 2), errors[-1] / WIDTHS[-1] ** 2


def _smoothing(run: Run, cases: Sequence[Callable[[], Density]]) -> Iterator[Finding]:
    for law in (build() for build in cases):
        order, ratio = _second_order(law)
        yield order
        if order.holds:
            grid = _half_line(law, WIDTHS[-1], 12)
            p, bend = law.pdf(grid.nodes), law.pdf(grid.nodes, 2)
            limit = float(np.sqrt(2 * grid.integral(bend**2 / np.where(p > 0, p, np.inf))) / 4)
            label = rf"$h/\sigma^2$ at the last rung is its limit, for {law.name}"
            yield values_agree(label, ratio, limit, error=SETTLED * limit, width=2 * SETTLED)


_SMOOTH_CASES = partial(_smoothing, cases=(laws.logistic, partial(_bump, sp.S(6))))
_CORRECTED = (
    r"If $p$ is twice continuously differentiable, and $(p''/p)^2$ and $(p'/p)^4$ have finite "
    r"expectations under $p$, then $h(p, p * \phi_\sigma) = O(\sigma^2)$ as $\sigma \to 0$."
)

SMOOTHING = Claim(
    id="T-sec-3.2.1-smooth",
    title="Smoothing by a normal kernel costs the square of its width",
    source="Thesis, section 3.2.1, after Example 3.2.1",
    statement=_CORRECTED,
    expected=Verdict.SUPPORTED,
    check=_SMOOTH_CASES,
    controls=(
        Variant(
            r"The same for $p \propto (1 - x^2)^{9/4}$, where both expectations are infinite.",
            partial(_smoothing, cases=(partial(_bump, ROUGH),)),
        ),
    ),
    note=(
        r"The thesis omits the two expectations: see erratum-X9. The limit of $h/\sigma^2$ is "
        r"$(\int (p'')^2/p)^{1/2}/4$."
    ),
)


def _two_derivatives_suffice(run: Run) -> Iterator[Finding]:
    gap = sp.Symbol("t", positive=True)
    bend = ((1 - X**2) ** ROUGH).diff(X, 2).subs(X, 1 - gap)
    yield limit_is(
        "The hypothesis holds: $p''$ tends to 0 at the ends of the support", bend, gap, 0, 0
    )
    # h² is at least the smoothed mass beyond 1, and so at least P(X > 1 - σ) P(Z > 1). Near 1,
    # 1 - x² is at least 1 - x.
    spilled = sp.integrate(gap**ROUGH, (gap, 0, sigma))
    label = r"The mass that spills out of the support, a lower bound on $h^2$, is $O(\sigma^4)$"
    yield limit_is_finite(label, spilled / sigma**4, sigma, 0)
    yield _second_order(_bump(ROUGH))[0]


X9 = Claim(
    id="erratum-X9",
    title="Two derivatives do not give second-order smoothing",
    source="Thesis, section 3.2.1, after Example 3.2.1",
    statement=(
        r"If $p$ is a twice continuously differentiable density, then "
        r"$h(p, p * \phi_\sigma) = O(\sigma^2)$ as $\sigma \to 0$."
    ),
    expected=Verdict.REFUTED,
    check=_two_derivatives_suffice,
    erratum=Erratum(
        correction=Variant(_CORRECTED, _SMOOTH_CASES),
        consequence="misleads",
        effect="None: the remark motivates the model, and no proof uses it.",
    ),
    note=(
        r"The counterexample is $p \propto (1 - x^2)^{9/4}$ on $[-1, 1]$. Smoothing moves a mass "
        r"of order $\sigma^{13/4}$ to where $p = 0$, so $h$ is at least of order $\sigma^{13/8}$."
    ),
)
