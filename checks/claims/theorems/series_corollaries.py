"""The series prior: Corollaries 2 and 4 of the paper.

The true density in the examples is proportional to exp(cos 2πx), which is in the family when
α = 4 and M ≥ 16.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence import series_edges as edges
from symbvm.checks.evidence.bvm_findings import excess_falls
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.checks.evidence.rate import tends_to_zero
from symbvm.checks.instances.series_posterior import (
    SIZES,
    Setting,
    distance_ladder,
    sampled_excesses,
    sampled_ladder,
)
from symbvm.exhibits import Plot, Series, Table

LINE, CIRCLE = Setting(on_circle=False), Setting(on_circle=True)
# A distance that stays near 1/2 or 1 hardly varies; one that falls varies as much as its mean.
FEW, MANY = 30, 320
EDGE_DECADES = (2, 4, 6, 8, 16, 32, 64)

HYPOTHESES = (
    r"$\sup_i |Z_i| \le L$ and $\liminf_n \rho_{\min}(\mathbf{Z}_n) > 0$",
    r"$\alpha > 3$, $\eta_0 \in \mathcal{H}_0$ and $v_{\eta_0} > 0$",
    r"$\Pi_\Theta$ is compactly supported, and thick at $\theta_0$",
)
VERSION = (
    "The findings spell out the steps in probability, and SymPy checks their algebra. "
    "This concerns the accepted preprint. We have not seen the supplement, which holds the proof, "
    "or the journal's final text."
)


def distance_vanishes(run: Run, setting: Setting, replications: int = FEW) -> Iterator[Finding]:
    wave = f"{2 * setting.frequency}\\pi x"
    yield tends_to_zero(
        f"The distance in (2.9) tends to 0, for $\\eta_0 \\propto \\exp(\\cos {wave})$, "
        f"a prior on 25 densities of the family, and $\\theta$ in ({setting.low}, {setting.high})",
        run.once(distance_ladder, setting, replications),
    )


def under_series_prior(run: Run, setting: Setting, replications: int) -> Iterator[Finding]:
    """Only in a full run, since it takes a Markov chain for each data set."""
    if run.tier == "full":
        yield tends_to_zero(
            "Under the series prior itself, the posterior's Kolmogorov distance from the normal "
            "law tends to 0",
            sampled_ladder(run, setting, replications),
        )


def short_chains_close_in(run: Run, setting: Setting) -> Iterator[Finding]:
    subject = "Under the series prior itself, in Kolmogorov's distance"
    yield excess_falls(subject, sampled_excesses(run, setting), share=3 / 4)


def corollary_2(run: Run) -> Iterator[Finding]:
    yield from edges.posterior_is_trapped()
    floor, information = edges.cosine_floor(), edges.cosine_information()
    yield Finding(
        r"The hypotheses can be met: $\eta_0 \propto \exp(\cos 2\pi x)$ has $c > 0$ and $v > 0$",
        (floor > 0 and information > 0) or None,
        Method.ENCLOSURE,
        f"c = {floor.str(8)} and v = {information.str(8)}.",
    )
    bound = edges.LEAST_MEAN_DISTANCE.subs(
        {edges.FLOOR: float(floor), edges.INFORMATION: float(information)}
    )
    least = [max(0.0, float(bound.subs(edges.N, n))) for n in SIZES]
    ladder = run.once(distance_ladder, LINE, FEW)
    curves = [ladder.plot().series[0], Series("least mean, any prior", SIZES, least, "reference")]
    plot = Plot("The distance in (2.9), on the line", "n", "total variation", curves, log_x=True)
    for finding in distance_vanishes(run, LINE):
        yield replace(finding, exhibits=[plot]).as_illustration()


def corollary_4(run: Run) -> Iterator[Finding]:
    """A random slope on W_i = (0, 1), with Z_i = (1, 0): the first observations are as above."""
    f, g = sp.Function("f"), sp.Function("g")
    y1, y2, b, theta, reach = sp.symbols("y1 y2 b theta M_b", real=True)
    rows = zip((y1, y2), (1, 0), (0, 1), strict=True)
    psi = sp.Integral(
        g(b) * sp.prod(f(y - theta * z - b * w) for y, z, w in rows), (b, -reach, reach)
    )
    step = identical(
        r"For $m = 2$, $Z_i = (1, 0)$ and $W_i = (0, 1)$, a cluster's density is "
        r"$f(y_1 - \theta)$ times a factor free of $\theta$",
        sp.factor_terms(psi),
        f(y1 - theta) * sp.Integral(g(b) * f(y2 - b), (b, -reach, reach)),
    )
    *_, trapped = edges.posterior_is_trapped()
    return edges.refutation(
        [step] if trapped.holds is False else [replace(step, holds=None)],
        "Corollary 4 on that design: the distance in (2.9) tends to 0",
        r"The support of the posterior, $\Delta_n$ and $V_n = v$ are those of the location model "
        "for the first observations, so the distance again tends to 1.",
    )


def shifts_stay_in_support(run: Run, on_circle: bool) -> Iterator[Finding]:
    """Whether log η(x + y) is finite for 1/2 - y < x < 1/2, with w the log density."""
    w = sp.Function("w", real=True)
    a, b = sp.symbols("a b", positive=True)
    y, depth = a / (1 + a), b / (1 + b)  # each ranges over (0, 1)
    moved = sp.S.Half - depth * y + y - (1 if on_circle else 0)
    inside = sp.factor(sp.S.One / 4 - moved**2).is_positive
    log_ratio = sp.log(sp.Piecewise((sp.exp(w(moved)), inside), (0, True))) - w(moved - y)
    yield Finding(
        r"$\ell_\eta(x + y) - \ell_\eta(x)$ is finite within $y$ of the edge, as both the "
        "envelope (3.18) and the Kullback-Leibler balls of (3.17) need",
        log_ratio.is_finite,
        Method.ALGEBRA,
        "On the circle $x + y$ wraps round into the support."
        if on_circle
        else r"For every $y > 0$ and every $\eta$, $\eta(x + y) = 0 < \eta(x)$. So no envelope "
        r"exists. With $Z_i = 1$ the divergence is infinite unless $\theta = \theta_0$, and a "
        r"thick prior gives each ball $B_n(\epsilon)$ no mass.",
    )


def smooth_on_circle(run: Run) -> Iterator[Finding]:
    """The envelope (3.18) is a constant, from bounds B1 on |w'| and B2 on |w''|."""
    yield from shifts_stay_in_support(run, on_circle=True)
    x, j = sp.Symbol("x", real=True), sp.Symbol("j", integer=True)
    basis = sp.Matrix([sp.cos(2 * sp.pi * j * x), sp.sin(2 * sp.pi * j * x)])
    yield identical(
        "Each basis function has period 1, so $w$ is twice differentiable across the join",
        basis.subs(x, x + 1).applyfunc(sp.expand),
        basis,
    )
    # u and m stand for w(x) and w(-x), whose derivatives have the same bounds.
    u, m = sp.Function("u")(x), sp.Function("m")(x)
    share, b1, b2 = sp.symbols("lambda B_1 B_2", positive=True)
    u1, m1, u2, m2 = sp.symbols("u_1 m_1 u_2 m_2", real=True)
    first = share * u1 + (1 - share) * m1
    second = share * u2 + (1 - share) * m2 + share * (1 - share) * (u1 - m1) ** 2
    total = sp.exp(u) + sp.exp(m)
    meaning = {u1: u.diff(x), m1: m.diff(x), u2: u.diff(x, 2), m2: m.diff(x, 2)}
    yield identical(
        r"The derivatives of $\ell = \log(e^{w(x)} + e^{w(-x)})$ are weighted means and a variance",
        sp.Matrix([sp.log(total).diff(x, order) for order in (1, 2)]),
        sp.Matrix([first, second]).xreplace(meaning | {share: sp.exp(u) / total}),
    )
    slopes = {share: (0, 1), u1: (-b1, b1), m1: (-b1, b1)}
    yield proved_at_most(r"$|\ell'| \le B_1 = \sup |w'|$", sp.Abs(first), b1, slopes)
    yield proved_at_most(
        r"$|\ell''| \le B_2 + 4B_1^2$, with $B_2 = \sup |w''|$, so (3.18) holds with constant $Q$",
        sp.Abs(second),
        b2 + 4 * b1**2,
        slopes | {u2: (-b2, b2), m2: (-b2, b2)},
    )


def holds_on_circle(run: Run) -> Iterator[Finding]:
    yield from smooth_on_circle(run)
    yield from distance_vanishes(run, CIRCLE, MANY)


def finite_on_line(run: Run) -> Iterator[Finding]:
    yield from edges.information_is_infinite()
    uniform, cosine = (edges.information_inside(a, max(EDGE_DECADES)) for a in (0, 1))
    rows = [
        (
            f"1e-{k}",
            *(f"{np.floor(10 * float(part[k].lower())) / 10}" for part in (uniform, cosine)),
        )
        for k in EDGE_DECADES
    ]
    table = Table(
        "Lower bounds on the part of v₁₁ from |y₁ − y₂| < 1 − δ",
        ("δ", "f uniform", "f ∝ exp(cos 2πx)"),
        rows,
        note="They hold for any intercept law, and grow in proportion to log(1/δ).",
    )
    finding = enclosed_at_most(
        r"$v_{11}$ is at most the errors' own $v$, for $f_0 \propto \exp(\cos 2\pi x)$",
        cosine[-1],
        edges.cosine_information(),
    )
    # A lower bound can refute this, and can never confirm it.
    yield replace(finding, holds=False if finding.holds is False else None, exhibits=[table])


def finite_on_circle(run: Run) -> Iterator[Finding]:
    coarse, fine = (edges.circular_cluster_information(points) for points in (32, 64))
    error = np.abs(fine - coarse).sum() + 1e-12
    least, greatest = np.linalg.eigvalsh(fine)
    own = float(edges.cosine_information())
    yield Finding(
        r"The eigenvalues of $v(w)$ are positive and at most the errors' own $v$, for "
        r"$f_0 \propto \exp(\cos 2\pi x)$ and standard normal intercepts cut to $[-1, 1]$",
        error < least and greatest + error < own,
        Method.NUMERIC,
        f"They are {least:.5g} and {greatest:.5g}, to within {error:.0e}, against {own:.5g}.",
    )


COROLLARIES = Claim(
    id="P-cor-2",
    covers=("P-cor-4",),
    title="The BvM theorem under the series prior, on the line",
    source="Paper, Corollaries 2 and 4",
    statement=r"With the symmetrised series prior on densities supported on $(-1/2, 1/2)$, the "
    r"posterior of $\sqrt{n}(\theta - \theta_0)$ tends in total variation to "
    r"$N(\Delta_n, V_n^{-1})$, in the linear regression model and in the linear mixed model.",
    hypotheses=(*HYPOTHESES, r"Corollary 4: $\rho_{\min}(v_{\eta_0}(w)) > 0$ for every $w$"),
    rests_on=("P-thm-2", "P-thm-3", "P-lemma-1", "P-sec-3.3-series", "erratum-X1", "erratum-X2"),
    expected=Verdict.REFUTED,
    check=lambda run: chain(corollary_2(run), under_series_prior(run, LINE, 100), corollary_4(run)),
    note="These densities jump at the ends of their support, so the data pin the location to "
    "within order $1/n$: the posterior is narrower than the corollaries say. Corollary 2 can be "
    r"rescued by reading $\eta$ as periodic: see P-cor-2-circle. In Corollary 4 the example has a "
    "finite, positive $V_n$; its $v(w)$ is positive in every direction for every $w$, but infinite "
    "for some, as is $v_{22}$ at the example's own $w$. If the hypothesis is read as demanding a "
    "finite $v(w)$ for every $w$, then for $m = 2$ no density meets it (erratum-X2), and "
    "Corollary 4 is empty rather than false. " + VERSION,
)

ON_CIRCLE = Claim(
    id="P-cor-2-circle",
    title="The BvM theorem under the series prior, on the circle",
    source="Paper, Corollary 2, repaired",
    statement=r"If $X_i = \theta^T Z_i + \epsilon_i$ modulo 1, the series prior has an envelope "
    "(3.18), and the posterior satisfies the BvM assertion (2.9).",
    hypotheses=(
        *HYPOTHESES,
        r"On the prior's support, $|(\theta - \theta_0)^T Z_i|$ stays below half the least "
        r"period of $\eta_0$",
    ),
    rests_on=("P-thm-2", "P-sec-3.3-series"),
    expected=Verdict.SUPPORTED,
    check=lambda run: chain(
        holds_on_circle(run),
        short_chains_close_in(run, CIRCLE),
        under_series_prior(run, CIRCLE, 400),
    ),
    controls=(
        Variant("The same data on the line.", partial(distance_vanishes, setting=LINE)),
        Variant("The series prior on the line.", partial(short_chains_close_in, setting=LINE)),
        Variant(
            r"The prior on $\theta$ reaches the second centre of symmetry, half a turn away.",
            partial(distance_vanishes, setting=replace(CIRCLE, high=0.65)),
        ),
        Variant(
            r"The prior on $\theta$ spans under half a turn, but $\eta_0$ has period 1/2.",
            partial(distance_vanishes, setting=replace(CIRCLE, frequency=2)),
        ),
    ),
    note="The same posterior arises on the line if the likelihood continues $w$ periodically "
    "instead of setting the density to zero, which may be what the authors meant. The envelope is "
    "proved for the whole family. The limit is simulated for $Z_i = 1$, under a finite prior and "
    "under the series prior itself, for which a full run also estimates the rate. "
    "Theorem 2 is stated on the line, and neither "
    "its proof on the circle nor the rates in (3.17) are checked here.",
    slow=True,
)

JUMPS = Claim(
    id="erratum-X1",
    title="The series prior does not meet the conditions of Theorem 2",
    source="Paper, sections 3.1 and 3.3",
    statement=r"The series prior on $(-1/2, 1/2)$ satisfies the conditions of Theorem 2, among "
    "them (3.17) and (3.18), and so its posterior satisfies the BvM assertion (2.9).",
    hypotheses=HYPOTHESES,
    expected=Verdict.REFUTED,
    check=lambda run: chain(shifts_stay_in_support(run, on_circle=False), corollary_2(run)),
    erratum=Erratum(
        Variant(
            r"Take the errors modulo 1, and keep $|(\theta - \theta_0)^T Z_i|$ below half the "
            r"least period of $\eta_0$. Then (3.18) holds, and so does (2.9).",
            holds_on_circle,
        ),
        "overturns a result",
        "Corollary 2 is false as printed. Theorem 2 is not contradicted, since its conditions "
        "fail: (3.17) does so even if (3.18) is asked only of points inside the support. "
        "Corollary 1, on normal mixtures, is not touched.",
    ),
    note=VERSION,
    slow=True,
)

EDGES = Claim(
    id="erratum-X2",
    title="Under the series prior a random intercept makes the information infinite",
    source="Paper, section 4.3",
    statement=r"With series errors and truncated normal random effects, $v_{\eta_0}(w)$ is a "
    "finite matrix, as (2.5), (4.25) and the normal law in (2.9) require.",
    expected=Verdict.REFUTED,
    check=finite_on_line,
    erratum=Erratum(
        Variant(
            "With errors on the circle, the information is finite and positive definite.",
            finite_on_circle,
        ),
        "overturns a result",
        "An intercept smooths the jump, but the cluster's density then vanishes linearly at its "
        "edge. For the random intercept model the limit in Corollary 4 is therefore undefined; "
        "P-cor-2 gives a design on which it is defined and wrong. Theorem 3 is not contradicted, "
        "since (4.25) fails. Corollary 3, on normal mixtures, is not touched.",
    ),
    note="The correction restores the information only: Corollary 4 on the circle is not checked. "
    + VERSION,
)
