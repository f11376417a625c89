"""The series prior: Corollaries 2 and 4 of the paper.

The true density in the examples is proportional to exp(cos 2πx), which is in the family when
α = 4 and M ≥ 16.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence import series_edges as edges
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.checks.evidence.rate import tends_to_zero
from symbvm.checks.instances.series_posterior import (
    SAMPLED_SIZE,
    SIZES,
    Setting,
    distance_ladder,
    sampled_moments,
)
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Plot, Series, Table

LINE, CIRCLE = Setting(on_circle=False), Setting(on_circle=True)
# A distance that stays near 1/2 or 1 hardly varies; one that falls varies as much as its mean.
FEW, MANY = 30, 320
# A variance that is wrong by 10% leaves a distance of 0.023.
SMALL_DISTANCE = 0.01
EDGE_DECADES = (2, 4, 6, 8, 16, 32, 64)

SERIES_PRIOR = (
    r"Under the series prior, the error density $\eta$ is proportional to $e^{w(x)}$ on "
    r"$(-1/2, 1/2)$ and is then symmetrised. Here $w$ is a random Fourier series whose $j$th "
    r"coefficient is at most $M j^{-\alpha}$, with $\alpha > 3$."
)
HYPOTHESES = (
    SERIES_PRIOR,
    "The covariates $Z_i$ are bounded, and the design's least eigenvalue stays away from 0.",
    r"The true density $\eta_0$ is in that family, and its Fisher information $v$ is positive.",
    r"The prior of $\theta$ has compact support, and a continuous, positive density near "
    r"$\theta_0$.",
)
TRAPPED = (
    r"With $Z_i = 1$, the likelihood is zero unless $\max X - 1/2 < \theta < \min X + 1/2$.",
    "The posterior gives that interval mass 1, and the normal law gives it at most its length "
    "times the law's height. The difference bounds the distance from below.",
)
VERSION = (
    "This concerns the accepted preprint. We have not seen the supplement, which holds the proof, "
    "or the journal's final text."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="P-cor-2",
        title="The Bernstein-von Mises theorem under the series prior, on the line",
        source="Paper, Corollaries 2 and 4",
        statement=r"With the series prior, the posterior of $\sqrt{n}(\theta - \theta_0)$ tends in "
        r"total variation to $N(\Delta_n, V_n^{-1})$, as (2.9) asserts, in the linear regression "
        "model and in the linear mixed model.",
        hypotheses=(
            *HYPOTHESES,
            "For Corollary 4, a cluster's information $v(w)$ is positive definite for every value "
            "$w$ of the random effects' covariates.",
        ),
        scope="whole",
        by_hand=TRAPPED,
        repeats="erratum-X1",
        covers={
            "P-cor-4": Covered(
                "instance",
                "It is false on one design, or empty if its hypothesis demands finite information.",
            )
        },
        rests_on=(
            "P-thm-2",
            "P-thm-3",
            "P-lemma-1",
            "P-sec-3.3-series",
            "erratum-X1",
            "erratum-X2",
        ),
        check=lambda run: [*corollary_2(run), *corollary_4()],
        expected=Verdict.REFUTED,
        note="These densities jump at the ends of their support, so the data pin the location to "
        "within order $1/n$: the posterior is narrower than the corollaries say. Corollary 2 can "
        r"be rescued by reading $\eta$ as periodic: see P-cor-2-circle. In Corollary 4 the example "
        "has a finite, positive $V_n$; its $v(w)$ is positive in every direction for every $w$, "
        "but infinite for some, as is $v_{22}$ at the example's own $w$. If the hypothesis is read "
        "as demanding a finite $v(w)$ for every $w$, then for $m = 2$ no density meets it "
        f"(erratum-X2), and Corollary 4 is empty rather than false. {VERSION}",
    )

    yield Claim(
        id="P-cor-2-circle",
        title="The Bernstein-von Mises theorem under the series prior, on the circle",
        source="Paper, Corollary 2, repaired",
        statement=r"If $X_i = \theta^T Z_i + \epsilon_i$ modulo 1, the series prior has an "
        "envelope (3.18), and the posterior tends to the normal law, as (2.9) asserts.",
        hypotheses=(
            *HYPOTHESES,
            r"On the prior's support, $|(\theta - \theta_0)^T Z_i|$ stays below half the least "
            r"period of $\eta_0$.",
        ),
        scope="corrected",
        rests_on=("P-thm-2", "P-sec-3.3-series"),
        check=lambda run: [*holds_on_circle(run), *chains_are_near_the_limit(run, CIRCLE, MANY)],
        controls=(
            Variant(
                "The limit's variance is 10% larger.",
                partial(distance_is_small, setting=replace(CIRCLE, variance=1.1)),
                smallest_error="a variance that is wrong by 10%, under the finite prior",
            ),
            Variant(
                "Under the series prior itself, the limit's variance is 50% larger.",
                partial(chains_are_near_the_limit, setting=CIRCLE, data_sets=MANY, variance=1.5),
                smallest_error="a variance that is wrong by 50%, under the series prior itself",
            ),
            Variant(
                "Under the series prior itself, the same holds on the line.",
                partial(chains_are_near_the_limit, setting=LINE, data_sets=FEW),
            ),
            Variant(
                r"The same holds when the prior on $\theta$ reaches the second centre of symmetry, "
                "half a turn away.",
                partial(distance_is_small, setting=replace(CIRCLE, high=0.65)),
            ),
            Variant(
                r"The same holds when the prior on $\theta$ spans under half a turn, but $\eta_0$ "
                "has period 1/2.",
                partial(distance_is_small, setting=replace(CIRCLE, frequency=2)),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The same posterior arises on the line if the likelihood continues $w$ periodically "
        "instead of setting the density to zero, which may be what the authors meant. The envelope "
        "is proved for the whole family. The limit is simulated for $Z_i = 1$ and one true "
        "density, under a finite prior and under the series prior itself. Theorem 2 is stated on "
        "the line, and neither its proof on the circle nor the rates in (3.17) are checked here.",
        slow=True,
    )

    yield Claim(
        id="erratum-X1",
        title="The series prior does not meet the conditions of Theorem 2",
        source="Paper, sections 3.1 and 3.3",
        statement="The series prior satisfies the conditions of Theorem 2, among them (3.17) and "
        "(3.18), and so its posterior tends to the normal law, as (2.9) asserts.",
        hypotheses=HYPOTHESES,
        scope="whole",
        by_hand=(r"A shift by any $y > 0$ takes points near 1/2 out of the support.", *TRAPPED),
        check=lambda run: [*envelope_exists(), *corollary_2(run)],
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
        expected=Verdict.REFUTED,
        note=VERSION,
        slow=True,
    )

    yield Claim(
        id="erratum-X2",
        title="Under the series prior a random intercept makes the information infinite",
        source="Paper, section 4.3",
        statement="With errors from the series prior's family and truncated normal random effects, "
        "a cluster's information $v$ is a finite matrix, as (2.5), (4.25) and the normal law in "
        "(2.9) require.",
        hypotheses=(SERIES_PRIOR, "Every such density lies between constants $c > 0$ and $C$."),
        scope="whole",
        by_hand=(
            "In a cluster of two, $y_1 - y_2$ is free of the intercept. Its density $q$ lies "
            "between $c^2 t$ and $C^2 t$ at a distance $t$ from its edge.",
            r"The score of $q$ is a conditional mean of the cluster's score, so $v_{11} \ge \int "
            r"q'^2/q$.",
            r"By Cauchy and Schwarz, the rise of $\sqrt{q}$ across a shell bounds that shell's "
            "part of the integral.",
        ),
        check=finite_on_line,
        erratum=Erratum(
            Variant(
                "With errors on the circle, the information is finite and positive definite.",
                finite_on_circle,
            ),
            "overturns a result",
            "An intercept smooths the jump, but the cluster's density then vanishes linearly at "
            "its edge. For the random intercept model the limit in Corollary 4 is therefore "
            "undefined; P-cor-2 gives a design on which it is defined and wrong. Theorem 3 is not "
            "contradicted, since (4.25) fails. Corollary 3, on normal mixtures, is not touched.",
        ),
        expected=Verdict.REFUTED,
        note="The correction restores the information only: Corollary 4 on the circle is not "
        f"checked. {VERSION}",
    )


def _case(setting: Setting) -> str:
    return (
        rf"$\eta_0 \propto \exp(\cos {2 * setting.frequency}\pi x)$, a prior on 25 densities of "
        rf"the family, and $\theta$ in ({setting.low}, {setting.high})"
    )


def distance_is_small(run: Run, setting: Setting, replications: int = FEW) -> Iterator[Finding]:
    ladder = run.once(distance_ladder, setting, replications)
    last = Measure(*np.array([ladder.values, ladder.errors])[:, -1])
    yield lies_within(
        f"At {SIZES[-1]:,} rows the mean distance in (2.9) is below {SMALL_DISTANCE}, for "
        f"{_case(setting)}",
        {"The mean total variation": last},
        high=SMALL_DISTANCE,
        degrees=replications - 1,
    )


def chains_are_near_the_limit(
    run: Run, setting: Setting, data_sets: int, variance: float = 1
) -> Iterator[Finding]:
    """A control multiplies the limit's variance by `variance`."""
    centres, variances = run.once(sampled_moments, setting, data_sets)
    subject = f"Under the series prior itself, at {SAMPLED_SIZE} rows, the posterior's"
    yield lies_within(
        f"{subject} variance is on average within 20% of the limit's",
        {"The ratio of the variances": Measure.mean(variances / variance)},
        0.8,
        1.2,
        degrees=data_sets - 1,
    )
    yield lies_within(
        f"{subject} mean is within half a standard deviation of the limit's, in mean square",
        {"The mean squared gap, in variances": Measure.mean(centres**2 / variance)},
        high=0.25,
        degrees=data_sets - 1,
    )


def corollary_2(run: Run) -> Iterator[Finding]:
    floor, information = edges.cosine_floor(), edges.cosine_information()
    example = Finding(
        r"The hypotheses can be met: $\eta_0 \propto \exp(\cos 2\pi x)$ has $c > 0$ and $v > 0$",
        (floor > 0 and information > 0) or None,
        Method.ENCLOSURE,
        f"It has c = {floor.str(8)} and v = {information.str(8)}.",
    )
    yield from rules.refuted_by_hand(
        [*edges.posterior_is_trapped(), example],
        r"With $Z_i = 1$, the distance in (2.9) tends to 0, as Corollary 2 says",
        "It tends to 1 in probability, for every true density with $v > 0$, and whatever the prior "
        r"on $\eta$.",
    )
    bound = edges.LEAST_MEAN_DISTANCE.subs(
        {edges.FLOOR: float(floor), edges.INFORMATION: float(information)}
    )
    least = [max(0.0, float(bound.subs(edges.N, n))) for n in SIZES]
    curves = [
        run.once(distance_ladder, LINE, FEW).plot().series[0],
        Series("least mean, under any prior", SIZES, least, "reference"),
    ]
    axes, caption = ("n", "total variation"), f"The points are simulated for {_case(LINE)}."
    plot = Plot("The distance in (2.9), on the line", *axes, curves, log_x=True, caption=caption)
    yield from (replace(found, exhibits=[plot]) for found in distance_is_small(run, LINE))


def corollary_4() -> Iterator[Finding]:
    """A random slope on W_i = (0, 1), with Z_i = (1, 0): the first observations are as above."""
    f = sp.Function("f")
    y1, y2, b, theta = sp.symbols("y_1 y_2 b theta", real=True)
    rows = zip((y1, y2), (1, 0), (0, 1), strict=True)
    factorises = identical(
        r"For $m = 2$, $Z_i = (1, 0)$ and $W_i = (0, 1)$, a cluster's density given its effect $b$ "
        r"is $f(y_1 - \theta)$ times a factor free of $\theta$",
        sp.prod(f(y - theta * z - b * w) for y, z, w in rows),
        f(y1 - theta) * f(y2 - b),
    )
    return rules.refuted_by_hand(
        [factorises],
        "On that design the distance in (2.9) tends to 0, as Corollary 4 says",
        r"The support of the posterior, $\Delta_n$ and $V_n = v$ are those of the location model "
        "for the first observations, so the distance again tends to 1.",
    )


def envelope_exists() -> Iterator[Finding]:
    x, y = sp.symbols("x y", positive=True)
    leaves = proved_at_most(
        "A point within $y$ of the edge is moved out of the support by a shift of $y$",
        sp.S.Half,
        x + y,
        {y: (0, sp.S.Half), x: (sp.S.Half - y, sp.S.Half)},
    )
    return rules.refuted_by_hand(
        [leaves],
        r"$\log \eta(x + y) - \log \eta(x)$ is finite, as both the envelope (3.18) and the "
        "Kullback-Leibler balls of (3.17) need",
        r"There $\eta(x + y) = 0 < \eta(x)$ for every $\eta$, so no envelope exists. With "
        r"$Z_i = 1$ the divergence is infinite unless $\theta = \theta_0$, so each ball "
        r"$B_n(\epsilon)$ has no prior mass.",
    )


def smooth_on_circle() -> Iterator[Finding]:
    """The envelope (3.18) is a constant, from bounds B1 on |w'| and B2 on |w''|."""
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
    yield from smooth_on_circle()
    ladder = run.once(distance_ladder, CIRCLE, MANY)
    found = tends_to_zero("The distance in (2.9) tends to 0", ladder)
    yield found.captioned(f"The errors lie on the circle, with {_case(CIRCLE)}.")
    yield from distance_is_small(run, CIRCLE, MANY)


def finite_on_line(run: Run) -> Iterator[Finding]:
    yield from rules.refuted_by_hand(
        [edges.each_shell_adds_information()],
        r"With a random intercept and $m = 2$, $v_{11}$ is finite",
        r"There are infinitely many shells, and $v_{11} \ge \int q'^2/q$. This holds for every "
        r"error density $f_0$ of the family and every truncated normal law of the intercept.",
    )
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


CLAIMS = tuple(claims())
