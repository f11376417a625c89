"""The symmetric-density identity."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Remark, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import enclosures_agree, values_agree
from symbvm.checks.instances.box import Cluster, Pairs
from symbvm.checks.instances.log_ratio import (
    EVEN_FORM,
    NAMED_LAWS,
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

x, theta = sp.symbols("x theta", real=True)
h = sp.Function("h")
SHIFT = Fraction(7, 10)
PLANE_SHIFT = np.array([0.9, -0.4])
Sectors = Sequence[tuple[float, float]]  # in degrees


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-lemma-3.2.1",
        title="An integral folds onto a half-line",
        source="Thesis, Lemma 3.2.1",
        statement=r"Fix $\theta$. If $f > 0$ and $f(x + \theta/2) f(-x + \theta/2) = 1$ for all "
        r"$x$, then $\int_{-\infty}^{\infty} h(x) \log f(x)\,dx = -\int_0^{\infty} "
        r"[h(-x + \theta/2) - h(x + \theta/2)] \log f(x + \theta/2)\,dx$.",
        hypotheses=(r"$h \log f$ is integrable.",),
        scope="whole",
        check=partial(lemma, log_f=_odd_about_the_middle, law=laws.e5),
        controls=(
            Variant(
                r"The same holds for $f(x) = p(x - \theta)/p(x)$ with a skewed $p$: Gumbel's "
                "density in the algebra, and a mixture with mean 0 in the integrals.",
                partial(lemma, log_f=_log_ratio(log_gumbel), law=laws.skewed),
            ),
        ),
        expected=Verdict.PROVED,
        remarks=(
            Remark(
                r"The text asks for the hypothesis at every $\theta$, which only $f = 1$ meets. "
                r"The lemma is true as printed. Its proof and its use need only one fixed "
                r"$\theta$, as Lemma 3.2.4 has it, and that stronger form is the one proved here.",
                withdraws="erratum-X6",
            ),
        ),
        note=NAMED_LAWS,
    )

    yield Claim(
        id="T-thm-3.2.1-fold",
        title="The expected log ratio is an integral of two differences",
        source="Thesis, first display in the proof of Theorem 3.2.1",
        statement=r"$P_{\eta_0} \log (p_{\theta,\eta} / p_{0,\eta}) = -\int_0^{\infty} "
        r"[\ell_\eta(x - \theta/2) - \ell_\eta(x + \theta/2)] "
        r"[p_{\eta_0}(x - \theta/2) - p_{\eta_0}(x + \theta/2)]\,dx$.",
        hypotheses=(
            r"The true density $p_{\eta_0}$ and the model's density $p_\eta$, whose logarithm is "
            r"$\ell_\eta$, are symmetric about 0. They need not be equal.",
            "The expectation exists.",
        ),
        scope="whole",
        rests_on=("T-lemma-3.2.1",),
        check=partial(fold, p0=even("p"), truth=laws.e5),
        controls=(
            Variant(
                "The same holds with a skewed truth: Gumbel's density in the algebra, and a "
                "mixture with mean 0 in the integrals.",
                partial(fold, p0=lambda at: sp.exp(log_gumbel(at)), truth=laws.skewed),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"Each difference is of order $\theta$, which is why no linear term appears. "
        f"{EVEN_FORM} {NAMED_LAWS}",
    )

    halves: dict[str, Sectors] = {
        r"$\{x_1 > 0\}$": [(-90, 90)],
        r"$\{x_1 + x_2 > 0\}$": [(-45, 135)],
        "three alternate sectors of 60°": [(0, 60), (120, 180), (240, 300)],
    }
    yield Claim(
        id="T-lemma-3.2.4",
        title="An integral folds onto half of the space",
        source="Thesis, Lemma 3.2.4",
        statement=r"If $f > 0$ on $\mathbb{R}^m$ and $f(x + \theta/2) f(-x + \theta/2) = 1$, then "
        r"$\int h(x) \log f(x)\,dx = -\int_A [h(-x + \theta/2) - h(x + \theta/2)] "
        r"\log f(x + \theta/2)\,dx$.",
        hypotheses=(
            "$A$ and $-A$ are disjoint, and cover all but a null set.",
            r"$h \log f$ is integrable.",
        ),
        scope="whole",
        check=partial(lemma_in_space, sets=halves),
        controls=(
            Variant(
                r"The same holds for $A = \{x_1 x_2 > 0\}$, half of the plane that is its own "
                "mirror image.",
                partial(lemma_in_space, sets={r"$\{x_1 x_2 > 0\}$": [(0, 90), (180, 270)]}),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"The algebra only adds and scales $x$ and $\theta$, so it holds in every dimension.",
    )


def _log_ratio(log_density: Function) -> Function:
    return lambda at: log_density(at - theta) - log_density(at)


def _odd_about_the_middle(at: sp.Expr) -> sp.Expr:
    """Any log f that meets the hypothesis."""
    g = sp.Function("g")
    return g(at - theta / 2) - g(theta / 2 - at)


def _any_weight_folds(log_f: Function, plot: Plot, vectors: rules.Symbols = ()) -> Finding:
    middle = theta / 2
    return rules.folds(
        "The two integrals are equal, for any $h$ and any such $f$",
        h(x) * log_f(x),
        -(h(middle - x) - h(middle + x)) * log_f(middle + x),
        x,
        middle,
        vectors=vectors,
        example={h: sp.Lambda(x, sp.exp(-(x**2)))},
        exhibits=[plot],
    )


def lemma(run: Run, log_f: Function, law: Callable[[], Mixture]) -> Iterator[Finding]:
    p, skewed, off_centre = law(), laws.skewed(), laws.normal(1, 1)
    yield _any_weight_folds(log_f, _mirror_plot(p))
    # Functions h with no symmetry, each with a bound on its tails.
    weights: dict[str, tuple[Callable[[Ball], Ball], Envelope]] = {
        "a skewed density": (skewed.pdf_ball, skewed.pdf_envelope()),
        r"$\phi''''(x - 1)$": (partial(off_centre.pdf_ball, order=4), off_centre.pdf_envelope(4)),
    }
    for name, weight in weights.items():
        label = f"Their enclosures agree when $h$ is {name} and $f$ is a shift ratio of {p.name}"
        yield enclosures_agree(label, *_both_sides(p, *weight)).as_illustration()


def _both_sides(p: Mixture, weight: Callable[[Ball], Ball], bound: Envelope) -> tuple[Ball, Ball]:
    """Enclosures of the two sides of (3.18), for f = p(x - θ) / p(x)."""

    def log_f(z: Ball) -> Ball:
        return p.log_pdf_ball(z - ball(SHIFT)) - p.log_pdf_ball(z)

    def folded(z: Ball) -> Ball:
        middle = ball(SHIFT / 2)
        return -(weight(middle - z) - weight(middle + z)) * log_f(middle + z)

    tail = 4 * bound.shifted(SHIFT) * p.log_pdf_envelope().shifted(SHIFT)
    whole = enclose(lambda z: weight(z) * log_f(z), tail=tail, digits=11)
    return whole, enclose(folded, 0, tail=tail, digits=11)


def _mirror_plot(p: Mixture) -> Plot:
    shift, grid = float(SHIFT), np.linspace(-6, 6, 241)

    def log_f(at: np.ndarray) -> np.ndarray:
        return p.log_pdf(at - shift) - p.log_pdf(at)

    series = [
        Series("log f(θ/2 + x)", grid, log_f(shift / 2 + grid)),
        Series("−log f(θ/2 − x)", grid[::6], -log_f(shift / 2 - grid[::6]), "points"),
    ]
    caption = (
        f"Here f(x) = p(x − θ)/p(x), for p = {p.name} and θ = {shift}. The hypothesis holds if "
        "the points lie on the curve."
    )
    return Plot("log f and its half turn about θ/2", "x", "log f", series, caption=caption)


def fold(run: Run, p0: Function, truth: Callable[[], Mixture]) -> Iterator[Finding]:
    log_model, middle, pair = even("l"), theta / 2, (truth(), laws.e4())
    yield rules.folds(
        "The two integrals are equal, for any two symmetric densities",
        p0(x) * _log_ratio(log_model)(x),
        -(log_model(x - middle) - log_model(x + middle)) * (p0(x - middle) - p0(x + middle)),
        x,
        middle,
        example={sp.Function("l"): sp.Lambda(x, -(x**2) / 4)},
        exhibits=[_running_integrals(*pair)],
    )
    label = f"Their enclosures agree at θ = {float(SHIFT)}, for truth {truth().name} and model E4"
    sides = enclosed_log_ratio(*pair, SHIFT), enclosed_fold(*pair, SHIFT)
    yield enclosures_agree(label, *sides).as_illustration()


def _running_integrals(truth: Mixture, model: Mixture) -> Plot:
    shift, step = float(SHIFT), 0.05
    line = np.arange(-9, 9, step) + step / 2
    half = line[line > 0]
    direct = truth.pdf(line) * (model.log_pdf(line - shift) - model.log_pdf(line))
    gaps = [f(half - shift / 2) - f(half + shift / 2) for f in (model.log_pdf, truth.pdf)]
    series = [
        Series("direct, from −∞", line + step / 2, step * np.cumsum(direct)),
        Series("folded, from 0", half + step / 2, -step * np.cumsum(gaps[0] * gaps[1])),
        Series("expected log ratio", [-9, 9], [step * direct.sum()] * 2, "reference"),
    ]
    caption = (
        f"The truth is {truth.name}, the model is {model.name}, and θ = {shift}. The direct "
        "integral swings by order θ before it cancels; the folded one is of order θ² throughout."
    )
    axes = "upper limit of integration", "integral so far"
    return Plot("Two routes to the expected log ratio", *axes, series, caption=caption)


def lemma_in_space(run: Run, sets: dict[str, Sectors]) -> Iterator[Finding]:
    degrees = np.arange(0, 361, 3)
    plot = Plot(
        "The folded integrand, ray by ray",
        "direction, in degrees",
        "integral along the ray",
        [Series("folded integrand", degrees, _along_rays(np.radians(degrees), 10))],
        caption="Here m = 2, and f is a shift ratio of a random-intercept density. The curve "
        "repeats after a half turn, so A may take either of two opposite rays.",
    )
    yield _any_weight_folds(_odd_about_the_middle, plot, vectors=(x, theta))
    for name, sectors in sets.items():
        coarse, fine = (
            np.array([run.once(_over_the_plane, order), _over_sectors(sectors, order)])
            for order in (10, 13)
        )
        error = np.abs(fine - coarse).sum() + 1e3 * np.spacing(abs(fine[0]))
        label = f"Their quadratures agree in the plane, when $A$ is {name}"
        yield values_agree(label, *fine, error=error).as_illustration()


def _plane_log_f(points: np.ndarray) -> np.ndarray:
    log_density = Cluster(Pairs.pair(1, 1), 0.8).log_pdf
    return log_density(points - PLANE_SHIFT) - log_density(points)


def _plane_weight(points: np.ndarray) -> np.ndarray:
    """A function h with no symmetry."""
    u, v = points[..., 0] - 1, points[..., 1] + 0.5
    return (2 + np.sin(u + 2 * v)) * np.exp(-(u * u + u * v + v * v))


def _along_rays(angles: np.ndarray, order: int) -> np.ndarray:
    """The folded integrand, integrated outwards along each direction."""
    radii, middle = Grid.between(np.linspace(0, 9, 7), order), PLANE_SHIFT / 2
    r = radii.nodes[:, None]
    points = r[..., None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    gap = _plane_weight(middle - points) - _plane_weight(middle + points)
    return radii.integral(-r * gap * _plane_log_f(middle + points))


def _over_sectors(sectors: Sectors, order: int) -> float:
    grids = [Grid.between(np.radians(np.arange(a, b + 1, 30)), order) for a, b in sectors]
    return float(sum(grid.integral(_along_rays(grid.nodes, order)) for grid in grids))


def _over_the_plane(run: Run, order: int) -> float:
    plane = Grid.over(9, 1.5, order).plane()
    return float(plane.integral(_plane_weight(plane.nodes) * _plane_log_f(plane.nodes)))


CLAIMS = tuple(claims())
