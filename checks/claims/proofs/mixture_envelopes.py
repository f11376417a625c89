"""Envelopes of normal mixtures."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import integrable_tail, proved_at_most
from symbvm.checks.evidence.search import Between
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOM,
    ATOMS,
    CONSTANTS,
    FAR,
    IN_THE_BOX,
    Atoms,
    M,
    d,
    h,
    means_are_finite,
    phi,
    searched,
    sigma,
    sigma1,
    sigma2,
    too_narrow,
    too_tight,
    x,
    z,
)
from symbvm.exhibits import Plot, Series

PEAK = phi(sp.S.Zero, sigma1)
UPPER = sigma2 / sigma1 * phi(x - M, sigma2)
LOWER = sigma1 / sigma2 * phi(x + M, sigma1)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-lemma-3.3.1-envelope",
        title="Two normal curves enclose every density of the box",
        source="Thesis, proof of Lemma 3.3.1",
        statement=r"$(\sigma_1/\sigma_2)\,\phi_{\sigma_1}(x + M) \le p_\eta(x) \le "
        r"(\sigma_2/\sigma_1)\,\phi_{\sigma_2}(x - M)$ for $x \ge M$, and "
        r"$(\sigma_1/\sigma_2)\,\phi_{\sigma_1}(2M) \le p_\eta(x) \le \phi_{\sigma_1}(0)$ on "
        r"$[0, M]$.",
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=("T-lemma-3.2.3-kernel",),
        check=sandwich,
        controls=(
            Variant(
                "The same holds when kernels may be centred as far out as $1.1 M$.",
                partial(sandwich, atoms=Atoms(reach=11 * M / 10)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    threshold = sigma1**2 / (sigma2**2 - sigma1**2)
    yield Claim(
        id="T-eq-3.40",
        title="A small power of the likelihood ratio has a bounded mean",
        source="Thesis, equation (3.40)",
        statement=r"$\sup_\eta \int (p_0/p_\eta)^\delta\,dP_0 < \infty$ for "
        rf"$0 < \delta < {sp.latex(threshold)}$.",
        hypotheses=(
            IN_THE_BOX,
            r"The true density $p_0$ is in the box, and $\sigma_1 < \sigma_2$.",
        ),
        scope="whole",
        rests_on=("T-lemma-3.3.1-envelope",),
        check=partial(ratio_moment, power=threshold / (1 + sp.Symbol("s", positive=True))),
        controls=(
            Variant(
                rf"The same holds at $\delta = {sp.latex(threshold)}$.",
                partial(ratio_moment, power=threshold),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"The thesis asks only for some $\delta$. The control shows that this range is the "
        "largest.",
    )

    check = partial(shifted_distance, constant=2 * sp.exp(M + sigma1**2 / 2))
    yield Claim(
        id="T-lemma-3.3.5-shift",
        title="An exponential weight absorbs a small shift",
        source="Thesis, proofs of Lemmas 3.3.5 and 3.3.7",
        statement=r"With $g = \ell_{\eta_1}' - \ell_{\eta_2}'$ and $|t| \le \sigma_1^2$, "
        r"$\int g(x)^2 p_0(x - t)\,dx \le K \int e^x g(x)^2 p_0(x)\,dx$, where "
        rf"$K = {sp.latex(check.keywords['constant'])}$. For clusters of size $m$ the same holds "
        r"with the weight $e^{|x|}$, for $|t| \le \sigma_1^2/m$ and with $2M$ for $M$.",
        hypotheses=(IN_THE_BOX,),
        scope="step",
        by_hand=(
            r"The bound $p_0(x - t) \le (K/2)\,e^{|x|} p_0(x)$ is multiplied by $g^2$ and "
            "integrated.",
            "For a cluster, the bounds on its $m$ coordinates are multiplied.",
        ),
        rests_on=("T-lemma-3.2.3-ii",),
        covers={"T-lemma-3.3.7-shift": Covered("step", "The bound is proved for one coordinate.")},
        check=check,
        controls=(Variant("The same holds without the weight.", partial(check, rate=0)),),
        expected=Verdict.PROVED,
        note="The thesis leaves the constant and the size of the shift unnamed.",
    )

    check = partial(uniformly_bounded, bound=phi(sp.S.One, sp.S.One) / sigma1**2)
    yield Claim(
        id="P-eq-4.30",
        title="Densities of the box and their slopes are uniformly bounded",
        source="Paper, equation (4.30)",
        statement=r"$p_\eta \le \phi(0)/\sigma_1$ and $|p_\eta'| \le \phi(1)/\sigma_1^2$, where "
        r"$\phi$ is the standard normal density. The box is also uniformly tight, as Lemma 2 asks.",
        hypotheses=(IN_THE_BOX,),
        scope="instance",
        is_hypothesis=True,
        check=check,
        controls=(too_tight(check), too_narrow(check)),
        expected=Verdict.CERTIFIED,
        note=r"The paper assumes (4.30) in Lemma 2 and applies it to the box in Corollary 3. "
        r"$N(0, \sigma_1^2)$ attains both bounds.",
    )


def _envelopes(atoms: Atoms = ATOMS) -> Iterator[Finding]:
    for part, span, lower, upper in (
        ("in the tail", (M, sp.oo), LOWER, UPPER),
        ("in the centre", (0, M), LOWER.subs(x, M), PEAK),
    ):
        kernel, region = phi(x - z, sigma), {**atoms.region, x: span}
        label = f"Every mixture lies below the upper curve {part}"
        yield rules.mixture_at_most(label, kernel, upper, region, ATOM)
        label = f"Every mixture lies above the lower curve {part}"
        yield rules.mixture_at_least(label, kernel, lower, region, ATOM)


def sandwich(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    yield from _envelopes(atoms)
    tail = {x: Between(BOX.location_bound, FAR)}
    yield searched(run, "p", Pairs.density, UPPER, tail, atoms)
    yield searched(run, "−log p", lambda p, x: -p.log_pdf(x), -sp.log(LOWER), tail, atoms)


def ratio_moment(run: Run, power: sp.Expr) -> Iterator[Finding]:
    """`power` is δ. The symbol s is any positive number, so that δ ranges below a threshold."""
    yield from _envelopes()
    wider = {sigma2: sp.sqrt(sigma1**2 + sp.Symbol("g", positive=True))}
    delta = sp.cancel(power.subs(wider))
    for name, above, below in (
        ("the two curves, which bound it for every pair of densities", UPPER, LOWER),
        (r"$N(0, \sigma_2^2)$ and $N(0, \sigma_1^2)$", phi(x, sigma2), phi(x, sigma1)),
    ):
        label = (
            rf"With $\sigma_2^2 = \sigma_1^2 + g$ and $\delta = {sp.latex(delta)}$, the integral "
            f"is finite for {name}"
        )
        tail = integrable_tail(label, (above * (above / below) ** delta).subs(wider), x)
        yield rules.by_rule(tail, "It is even, and bounded in the centre, so one tail decides.")


def shifted_distance(run: Run, constant: sp.Expr, rate: int = 1) -> Iterator[Finding]:
    """The weight is exp(`rate` x)."""
    m, r = sp.symbols("m r", positive=True)
    yield rules.ratio_at_most(
        r"In each of $m$ coordinates of a point of length $r$, a shift multiplies the density by "
        r"at most the $m$th root of $(K/2)\,e^r$",
        phi(x + h - z, sigma),
        phi(x - z, sigma),
        (rate * r + sp.expand_log(sp.log(constant / 2))) / m,
        {**ATOMS.region, m: (1, sp.oo), x: (-r, r), h: (-(sigma1**2) / m, sigma1**2 / m)},
        ATOM,
        of_logarithm=True,
    )
    truth, first, second = (sp.Function(f"p_{i}", positive=True)(x**2) for i in range(3))
    integrand = (first.diff(x) / first - second.diff(x) / second) ** 2 * truth
    label = r"The integrand is even, so the weight $e^x$ acts as $\cosh x$"
    yield identical(label, integrand, integrand.subs(x, -x))
    label = r"The weight $e^{|x|}$ is at most $2 \cosh x$"
    yield proved_at_most(label, sp.exp(abs(x)), sp.exp(x) + sp.exp(-x))
    yield _scores_that_part_far_out(float(constant.subs(CONSTANTS)), rate)


def _scores_that_part_far_out(constant: float, rate: int) -> Finding:
    partings, grid = np.linspace(1, 5, 9), np.linspace(-10, 10, 2001)
    truth, at = Pairs.pair(0, BOX.least_sd), grid[:, None]
    gaps = (BOX.handover(partings).derivative_ratios(at)[0] - truth.derivative_ratios(at)[0]) ** 2
    weighted = np.exp(rate * grid) * truth.density(grid)
    ratios = truth.density(grid - BOX.least_sd**2) @ gaps / (weighted @ gaps)
    series = [
        Series("ratio", partings, ratios, "points"),
        Series("K", partings, np.full_like(partings, constant), "reference"),
    ]
    caption = f"The truth is {truth}, and the model adds a faint wide kernel. The box has {BOX}."
    plot = Plot("Ratio of the integrals", "where the scores part", "ratio", series, caption=caption)
    return Finding(
        "The inequality holds for scores that differ only far out, which are the hardest case",
        ratios.max() <= constant,
        Method.NUMERIC,
        f"The ratio of the two integrals reaches {ratios.max():.4g}, against K = {constant:.4g}.",
        exhibits=[plot],
    ).as_illustration()


def uniformly_bounded(run: Run, bound: sp.Expr, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    """`bound` is that on the slope."""
    steepness, region = x * phi(x, sp.S.One), atoms.region
    label = "The height of every mixture obeys its bound"
    yield rules.mixture_at_most(label, phi(d, sigma), PEAK, region, (d, sigma))
    yield identical(
        r"At $x$ standard deviations a kernel's slope is $-x\,\phi(x)/\sigma^2$",
        phi(d, sigma).diff(d).subs(d, sigma * x),
        -steepness / sigma**2,
    )
    yield proved_at_most(r"$x\,\phi(x)$ rises up to 1", 0, steepness.diff(x), {x: (0, 1)})
    yield proved_at_most("It falls from there", steepness.diff(x), 0, {x: (1, sp.oo)})
    label = "So the slope of every mixture obeys its bound"
    yield rules.mixture_at_most(label, steepness.subs(x, 1) / sigma**2, bound, region, ATOM)
    yield from means_are_finite({"The envelope is integrable, so the box is tight": sp.S.One})
    line = {x: Between(0, 2 * BOX.location_bound)}
    yield searched(run, "p", Pairs.density, PEAK, line, atoms)
    yield searched(run, "|p′|", lambda p, x: abs(p.slope(x)), bound, line, atoms)


CLAIMS = tuple(claims())
