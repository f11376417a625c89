"""The symmetric-density identity."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import enclosures_agree, identical, values_agree
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import Cluster, Pairs
from symbvm.checks.instances.log_ratio import (
    Function,
    enclosed_fold,
    enclosed_log_ratio,
    even,
    log_gumbel,
)
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Envelope, Mixture, ball, enclose
from symbvm.symbolic.balls import Ball
from symbvm.symbolic.integration.grids import Grid

x, y, theta, psi = sp.symbols("x y theta psi", real=True)
SHIFT = Fraction(7, 10)
_SPLIT = (
    r"The algebra is on the integrands, after the line is cut at $\theta/2$ and its left half "
    "reflected."
)


def _log_ratio(log_density: Function) -> Function:
    return lambda at: log_density(at - theta) - log_density(at)


def _odd_about_the_middle(at: sp.Expr) -> sp.Expr:
    """Any log f that meets the hypothesis."""
    g = sp.Function("g")
    return g(at - theta / 2) - g(theta / 2 - at)


def _weights() -> dict[str, tuple[Callable[[Ball], Ball], Envelope]]:
    """Functions h with no symmetry, each with a bound on its tails."""
    skewed, off_centre = laws.skewed(), laws.normal(1, 1)
    return {
        "a skewed density": (skewed.pdf_ball, skewed.pdf_envelope()),
        r"$x \phi(x - 1)$": (
            lambda z: z * off_centre.pdf_ball(z),
            Envelope(degree=1) * off_centre.pdf_envelope(),
        ),
        r"$\phi''''(x - 1)$": (partial(off_centre.pdf_ball, order=4), off_centre.pdf_envelope(4)),
    }


def _both_sides(p: Mixture, h: Callable[[Ball], Ball], bound: Envelope) -> tuple[Ball, Ball]:
    """Enclosures of the two sides of (3.18), for f = p(x - θ) / p(x)."""

    def log_f(z: Ball) -> Ball:
        return p.log_pdf_ball(z - ball(SHIFT)) - p.log_pdf_ball(z)

    def folded(z: Ball) -> Ball:
        middle = ball(SHIFT / 2)
        return -(h(middle - z) - h(middle + z)) * log_f(middle + z)

    tail = 4 * bound.shifted(SHIFT) * p.log_pdf_envelope().shifted(SHIFT)
    whole = enclose(lambda z: h(z) * log_f(z), tail=tail, digits=11)
    return whole, enclose(folded, 0, tail=tail, digits=11)


def _mirror_plot(p: Mixture) -> Plot:
    shift, grid = float(SHIFT), np.linspace(-6, 6, 241)

    def log_f(at: np.ndarray) -> np.ndarray:
        return p.log_pdf(at - shift) - p.log_pdf(at)

    series = [
        Series("log f(θ/2 + x)", grid, log_f(shift / 2 + grid)),
        Series("−log f(θ/2 − x)", grid[::6], -log_f(shift / 2 - grid[::6]), "points"),
    ]
    return Plot(
        f"log f and its half turn about θ/2: p = {p.name}, θ = {shift}", "x", "log f", series
    )


def _lemma(run: Run, log_f: Function, law: Callable[[], Mixture]) -> Iterator[Finding]:
    h, middle = sp.Function("h"), theta / 2
    yield identical(
        "The two integrands, for any $h$",
        h(middle + x) * log_f(middle + x) + h(middle - x) * log_f(middle - x),
        -(h(middle - x) - h(middle + x)) * log_f(middle + x),
        example={h: sp.Lambda(x, sp.exp(-(x**2)))},
        exhibits=[_mirror_plot(law())],
    )
    for name, weight in _weights().items():
        label = f"The two integrals, for $h$ = {name} and a shift of {law().name}"
        yield enclosures_agree(label, *_both_sides(law(), *weight)).as_illustration()


LEMMA = Claim(
    id="T-lemma-3.2.1",
    title="An integral folds onto a half-line",
    source="Thesis, Lemma 3.2.1",
    statement=(
        r"Fix $\theta$. If $f > 0$ and $f(x + \theta/2) f(-x + \theta/2) = 1$ for all $x$, then "
        r"$\int_{-\infty}^{\infty} h(x) \log f(x)\,dx = -\int_0^{\infty} "
        r"[h(-x + \theta/2) - h(x + \theta/2)] \log f(x + \theta/2)\,dx$."
    ),
    hypotheses=(r"$h \log f$ is integrable.",),
    expected=Verdict.PROVED,
    check=partial(_lemma, log_f=_odd_about_the_middle, law=laws.e5),
    controls=(
        Variant(
            r"The same for $f(x) = p(x - \theta)/p(x)$ with a skewed $p$: Gumbel's density in the "
            "algebra, and a mixture with mean 0 in the integrals.",
            partial(_lemma, log_f=_log_ratio(log_gumbel), law=laws.skewed),
        ),
    ),
    note=rf"The text asks for the hypothesis at every $\theta$: see erratum-X6. {_SPLIT}",
)


def _hypothesis_at_every_theta(run: Run) -> Iterator[Finding]:
    f = sp.Function("f")
    a, b = sp.symbols("a b", real=True)
    product = f(x + psi / 2) * f(-x + psi / 2)
    yield identical(
        "As printed, the hypothesis says $f(a) f(b) = 1$ for all $a$ and $b$, so that $f = 1$",
        product.subs({x: (a - b) / 2, psi: a + b}).expand(),
        f(a) * f(b),
    )
    log_f = _log_ratio(lambda at: -(at**2) / 2)
    yield identical(
        r"The ratio of $N(\theta, 1)$ to $N(0, 1)$ has $f(x + \psi/2) f(-x + \psi/2) = 1$",
        sp.exp(log_f(x + psi / 2) + log_f(-x + psi / 2)),
        1,
        example={theta: 1, x: 0, psi: 0},
    )


def _hypothesis_at_one_theta(run: Run) -> Iterator[Finding]:
    log_f = _log_ratio(even("l"))
    label = r"$\log f(x + \theta/2) + \log f(-x + \theta/2) = 0$, for any symmetric $p$"
    yield identical(label, log_f(x + theta / 2) + log_f(-x + theta / 2), 0)


X6 = Claim(
    id="erratum-X6",
    title="The folding lemma's hypothesis is stated for every θ",
    source="Thesis, Lemma 3.2.1, and its use in the proof of Theorem 3.2.1",
    statement=(
        r"The ratio $f = p_{\theta,\eta} / p_{\theta_0,\eta}$ meets the lemma's hypothesis as "
        r"printed: $f(x + \psi/2) f(-x + \psi/2) = 1$ for all $x, \psi \in \mathbb{R}$."
    ),
    expected=Verdict.REFUTED,
    check=_hypothesis_at_every_theta,
    erratum=Erratum(
        Variant(
            r"With $\theta_0 = 0$, the ratio meets it for all $x$ when $\psi = \theta$.",
            _hypothesis_at_one_theta,
        ),
        consequence="slip",
        effect=(
            r"None. The lemma's proof uses one fixed $\theta$, and Lemma 3.2.4 is worded that way."
        ),
    ),
    note=(
        r"The text writes $\theta$ for $\psi$. The lemma as printed is true, but only $f = 1$ "
        "meets its hypothesis."
    ),
)


def _running_integrals(truth: Mixture, model: Mixture) -> Plot:
    """The direct integral swings by order θ before it cancels; the folded one is of order θ²."""
    shift, step = float(SHIFT), 0.05
    line = np.arange(-9, 9, step) + step / 2
    half = line[line > 0]
    direct = truth.pdf(line) * (model.log_pdf(line - shift) - model.log_pdf(line))
    gaps = [f(half - shift / 2) - f(half + shift / 2) for f in (model.log_pdf, truth.pdf)]
    series = [
        Series("direct, from −∞", line + step / 2, step * np.cumsum(direct)),
        Series("folded, from 0", half + step / 2, -step * np.cumsum(gaps[0] * gaps[1])),
        Series("L(θ)", [-9, 9], [step * direct.sum()] * 2, "reference"),
    ]
    title = f"Two routes to L({shift}): truth {truth.name}, model {model.name}"
    return Plot(title, "upper limit of integration", "integral so far", series)


def _fold(
    run: Run, p0: Function, pairs: Callable[[], Sequence[tuple[Mixture, Mixture]]]
) -> Iterator[Finding]:
    log_model, middle = even("l"), theta / 2
    log_f = _log_ratio(log_model)
    yield identical(
        r"The two integrands, for any symmetric $p_\eta$",
        p0(middle + x) * log_f(middle + x) + p0(middle - x) * log_f(middle - x),
        -(log_model(x - middle) - log_model(x + middle)) * (p0(x - middle) - p0(x + middle)),
        example={sp.Function("l"): sp.Lambda(x, -(x**2) / 4)},
        exhibits=[_running_integrals(*pairs()[0])],
    )
    for truth, model in pairs():
        label = rf"Both sides at θ = {float(SHIFT)}: truth {truth.name}, model {model.name}"
        sides = enclosed_log_ratio(truth, model, SHIFT), enclosed_fold(truth, model, SHIFT)
        yield enclosures_agree(label, *sides).as_illustration()


FOLD = Claim(
    id="T-thm-3.2.1-fold",
    title="The expected log ratio is an integral of two differences",
    source="Thesis, proof of Theorem 3.2.1",
    statement=(
        r"$P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta}) = -\int_0^{\infty} "
        r"[\ell_\eta(x - \theta/2) - \ell_\eta(x + \theta/2)] "
        r"[p_{\eta_0}(x - \theta/2) - p_{\eta_0}(x + \theta/2)]\,dx$."
    ),
    hypotheses=(
        r"$p_\eta$ and $p_{\eta_0}$ are symmetric about 0; they need not be equal.",
        "The expectation exists.",
    ),
    rests_on=("T-lemma-3.2.1", "erratum-X6"),
    expected=Verdict.PROVED,
    check=partial(
        _fold,
        p0=even("p"),
        pairs=lambda: [(laws.e5(), laws.e4()), (laws.normal(), laws.two_modes(3))],
    ),
    controls=(
        Variant(
            "The same with a skewed truth: Gumbel's density in the algebra, and a mixture with "
            "mean 0 in the integrals.",
            partial(
                _fold,
                p0=lambda at: sp.exp(log_gumbel(at)),
                pairs=lambda: [(laws.skewed(), laws.e4())],
            ),
        ),
    ),
    note=rf"Each difference is of order $\theta$, which is why no linear term appears. {_SPLIT}",
)


Sectors = Sequence[tuple[float, float]]  # in degrees
_PLANE_SHIFT = np.array([0.9, -0.4])


def _plane_log_f(points: np.ndarray) -> np.ndarray:
    log_density = Cluster(Pairs.pair(1, 1), 0.8).log_density
    return log_density(points - _PLANE_SHIFT) - log_density(points)


def _plane_weight(points: np.ndarray) -> np.ndarray:
    """A function h with no symmetry."""
    u, v = points[..., 0] - 1, points[..., 1] + 0.5
    return (2 + np.sin(u + 2 * v)) * np.exp(-(u * u + u * v + v * v))


def _plane_folded(points: np.ndarray) -> np.ndarray:
    middle = _PLANE_SHIFT / 2
    gap = _plane_weight(middle - points) - _plane_weight(middle + points)
    return -gap * _plane_log_f(middle + points)


def _along_rays(angles: np.ndarray, order: int) -> np.ndarray:
    """The folded integrand, integrated outwards along each direction."""
    radii = Grid.between(np.linspace(0, 9, 7), order)
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    r = radii.nodes[:, None]
    return radii.integral(r * _plane_folded(r[..., None] * directions))


def _over_sectors(sectors: Sectors, order: int) -> float:
    grids = [Grid.between(np.radians(np.arange(a, b + 1, 30)), order) for a, b in sectors]
    return float(sum(grid.integral(_along_rays(grid.nodes, order)) for grid in grids))


def _over_the_plane(run: Run, order: int) -> float:
    plane = Grid.over(9, 1.5, order).plane()
    return float(plane.integral(_plane_weight(plane.nodes) * _plane_log_f(plane.nodes)))


def _lemma_in_the_plane(run: Run, sets: dict[str, Sectors]) -> Iterator[Finding]:
    h, g = sp.Function("h"), sp.Function("g")
    middle, point = sp.Matrix([theta, psi]) / 2, sp.Matrix([x, y])
    right, left = middle + point, middle - point

    def log_f(at: sp.Matrix) -> sp.Expr:
        return g(*(at - middle)) - g(*(middle - at))

    degrees = np.arange(0, 361, 3)
    rays = Series("folded integrand", degrees, _along_rays(np.radians(degrees), 10))
    title = (
        "The folded integrand repeats after a half turn, so A may take either of two opposite rays"
    )
    yield identical(
        "The integrands at $x$ and $-x$ add up to the folded one, for any $h$ and $f$",
        h(*right) * log_f(right) + h(*left) * log_f(left),
        -(h(*left) - h(*right)) * log_f(right),
        exhibits=[Plot(title, "direction, in degrees", "integral along the ray", [rays])],
    )
    for name, sectors in sets.items():
        coarse, fine = (
            np.array([run.once(_over_the_plane, order), _over_sectors(sectors, order)])
            for order in (10, 13)
        )
        error = np.abs(fine - coarse).sum() + 1e3 * math.ulp(fine[0])
        yield values_agree(f"The two integrals, for $A$ = {name}", *fine, error=error)


LEMMA_IN_THE_PLANE = Claim(
    id="T-lemma-3.2.4",
    title="An integral folds onto half of the space",
    source="Thesis, Lemma 3.2.4",
    statement=(
        r"If $f > 0$ on $\mathbb{R}^m$ and $f(x + \theta/2) f(-x + \theta/2) = 1$, then "
        r"$\int h(x) \log f(x)\,dx = -\int_A [h(-x + \theta/2) - h(x + \theta/2)] "
        r"\log f(x + \theta/2)\,dx$."
    ),
    hypotheses=(
        "$A$ and $-A$ are disjoint, and cover all but a null set.",
        r"$h \log f$ is integrable.",
    ),
    expected=Verdict.SUPPORTED,
    check=partial(
        _lemma_in_the_plane,
        sets={
            r"$\{x_1 > 0\}$": [(-90, 90)],
            r"$\{x_2 > 0\}$": [(0, 180)],
            r"$\{x_1 + x_2 > 0\}$": [(-45, 135)],
            "three alternate sectors of 60°": [(0, 60), (120, 180), (240, 300)],
        },
    ),
    controls=(
        Variant(
            r"The same for $A = \{x_1 x_2 > 0\}$, half of the plane that is its own mirror image.",
            partial(_lemma_in_the_plane, sets={r"$\{x_1 x_2 > 0\}$": [(0, 90), (180, 270)]}),
        ),
    ),
    note="Checked for $m = 2$. The integrals use the shift ratio of a random-intercept density.",
)
