"""Derivatives of normal mixtures."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.rate import Ladder, has_rate
from symbvm.checks.instances.box import BOX
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    FAR,
    IN_THE_BOX,
    Atoms,
    M,
    curvature_bound,
    h,
    kernel_log_ratio,
    log_derivative_at_most,
    phi,
    searched,
    second_moment_bounded,
    sigma,
    sigma1,
    sigma2,
    too_narrow,
    u,
    x,
    z,
)

_BY_RATIOS = ("T-eq-3.23", "T-lemma-3.2.3-derivs")


def _mediant(run: Run, least_weight: sp.Expr = sp.S.Zero) -> Iterator[Finding]:
    f1, f2 = sp.symbols("f_1 f_2", positive=True)
    low, high, r1, r2, w = sp.symbols("a b r_1 r_2 w", real=True)
    region = {
        high: (low, sp.oo),
        r1: (low, high),
        r2: (low, high),
        w: (least_weight * f1 / (f1 + f2), 1),
    }
    mixed = ((1 - w) * r1 * f1 + w * r2 * f2) / ((1 - w) * f1 + w * f2)
    yield proved_at_most("Mixing in an atom keeps the ratio above $a$", low, mixed, region)
    yield proved_at_most("Mixing in an atom keeps the ratio below $b$", mixed, high, region)


RATIO_OF_MIXTURES = Claim(
    id="T-eq-3.23",
    title="A ratio of mixtures lies between the extreme ratios",
    source="Thesis, equation (3.23)",
    statement=r"If $f > 0$ and $a \le g/f \le b$, then "
    r"$a \le \int g\,d\eta / \int f\,d\eta \le b$.",
    hypotheses=(r"$\eta$ is a probability measure, and $f$ and $g$ are integrable.",),
    covers=("T-eq-3.14", "T-eq-3.15", "P-eq-2.11"),
    check=_mediant,
    controls=(
        Variant(
            "The same, with a negative weight that leaves the denominator positive.",
            partial(_mediant, least_weight=-sp.S.Half),
        ),
    ),
    expected=Verdict.PROVED,
    note="The algebra is the step from one atom to the next, so it settles every finite mixture; "
    "an integral is a limit of those. The paper's (2.11), and the passage from a uniform "
    "expansion to the integrated likelihood in (3.14) and (3.15), are this inequality with "
    "likelihoods for $f$ and $g$.",
)


def _lipschitz(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    c = sp.Symbol("c", real=True)
    bound = (abs(x) + abs(c) + M) / sigma1**2
    yield proved_at_most(
        r"The log ratio of one kernel, at $\theta_1 = c - h/2$ and $\theta_2 = c + h/2$",
        abs(kernel_log_ratio(h, x - z - c - h / 2)),
        abs(h) * bound,
        atoms.region,
    )
    yield second_moment_bounded("Second moments are bounded, so the factor is in $L_2$", atoms)
    yield searched(
        run,
        "|Δl|/|Δθ|",
        lambda p, x, c, h: abs(p.log_density(x - c + h / 2) - p.log_density(x - c - h / 2)) / h,
        bound,
        {x: (0, FAR), c: (-1, 1), h: (0.01, 1)},
        atoms,
    )


LIPSCHITZ = Claim(
    id="T-lemma-3.2.2",
    title="The log density is Lipschitz in the location",
    source="Thesis, Lemma 3.2.2",
    statement=r"$|\ell_\eta(x - \theta_1) - \ell_\eta(x - \theta_2)| \le |\theta_1 - \theta_2| "
    r"\, (|x| + |\theta_1 + \theta_2|/2 + M)/\sigma_1^2$, and the last factor is square "
    r"integrable under every member of the box.",
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-eq-3.23",),
    covers=("T-eq-A.3", "T-eq-A.8"),
    check=_lipschitz,
    controls=(too_narrow(_lipschitz),),
    expected=Verdict.PROVED,
    note="The algebra is for every kernel of the box, and (3.23) carries it to their mixtures.",
)


def _derivatives(run: Run, factor: int = 3) -> Iterator[Finding]:
    kernel, p = phi(x, sigma), sp.Function("p", positive=True)(x)
    r1, r2, r3 = (p.diff(x, order) / p for order in (1, 2, 3))
    printed = [
        (-x / sigma**2, r1),
        (x**2 / sigma**4 - 1 / sigma**2, r2 - r1**2),
        (factor * x / sigma**4 - x**3 / sigma**6, r3 - factor * r1 * r2 + 2 * r1**3),
    ]
    for order, (ratio, of_log) in enumerate(printed, 1):
        yield identical(
            rf"Derivative {order} of $\phi_\sigma$", kernel.diff(x, order), ratio * kernel
        )
        label, example = rf"Derivative {order} of $\log p$", {p.func: sp.Lambda(x, 1 + x**2)}
        yield identical(label, sp.log(p).diff(x, order), of_log, example=example)


DERIVATIVES = Claim(
    id="T-lemma-3.2.3-derivs",
    title="Three derivatives of the kernel and of the log density",
    source="Thesis, proof of Lemma 3.2.3",
    statement=r"The first three derivatives of $\phi_\sigma$ are $\phi_\sigma$ times "
    r"$-x/\sigma^2$, $x^2/\sigma^4 - 1/\sigma^2$ and $3x/\sigma^4 - x^3/\sigma^6$. With "
    r"$r_k = p^{(k)}/p$, those of $\log p$ are $r_1$, $r_2 - r_1^2$ and "
    r"$r_3 - 3 r_1 r_2 + 2 r_1^3$.",
    hypotheses=("$p$ is positive and three times differentiable.",),
    check=_derivatives,
    controls=(Variant("The same, without the factors 3.", partial(_derivatives, factor=1)),),
    expected=Verdict.PROVED,
)


def _widest_kernel(run: Run, factor: sp.Expr = sigma2 / sigma1) -> Iterator[Finding]:
    yield proved_at_most("Every scale", phi(x, sigma), factor * phi(x, sigma2), ATOMS.region)


KERNEL = Claim(
    id="T-lemma-3.2.3-kernel",
    title="The widest kernel dominates the others",
    source="Thesis, proof of Lemma 3.2.3",
    statement=r"$\phi_\sigma(x) \le (\sigma_2/\sigma_1)\,\phi_{\sigma_2}(x)$ for every $x$.",
    hypotheses=(r"$0 < \sigma_1 \le \sigma \le \sigma_2$.",),
    check=_widest_kernel,
    controls=(
        Variant(
            r"The same, without the factor $\sigma_2/\sigma_1$.",
            partial(_widest_kernel, factor=sp.S.One),
        ),
    ),
    expected=Verdict.PROVED,
)


def _slope_in_the_tail(run: Run, centre: sp.Expr = M) -> Iterator[Finding]:
    bound = sigma2 * (x + M) * phi(x - centre, sigma2) / sigma1**3
    slope = abs(phi(x - z, sigma).diff(x))
    yield proved_at_most(
        "Every kernel, and so every mixture", slope, bound, {**ATOMS.region, x: (M, sp.oo)}
    )
    yield searched(run, "|p′|", lambda p, x: abs(p.slope(x)), bound, {x: (BOX.location_bound, FAR)})


SLOPE = Claim(
    id="T-lemma-3.2.3-i",
    title="The slope of the density has a normal tail",
    source="Thesis, Lemma 3.2.3(i)",
    statement=r"$|p_\eta'(x)| \le \sigma_2 (x + M)\,\phi_{\sigma_2}(x - M)/\sigma_1^3$ for "
    r"$x \ge M$, so $p_\eta'(x) = O(x\,\phi_{\sigma_2}(x - M))$.",
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-lemma-3.2.3-derivs", "T-lemma-3.2.3-kernel", "erratum-X10"),
    check=_slope_in_the_tail,
    controls=(
        Variant(
            r"The same, with $\phi_{\sigma_2}(x)$ for $\phi_{\sigma_2}(x - M)$.",
            partial(_slope_in_the_tail, centre=sp.S.Zero),
        ),
    ),
    expected=Verdict.PROVED,
)


def _proof_line(run: Run, sign: int) -> Iterator[Finding]:
    """The third line of the display, with `sign` before its second term."""
    slope = phi(x - z, sigma).diff(x)
    lesser = slope if sign < 0 else abs(slope)
    bound = sigma2 * (M + sign * x) * phi(x - z, sigma2) / sigma1**3
    instance = {z: 0, sigma: 1, sigma1: 1, sigma2: 2, M: 1, x: 3}
    finding = proved_at_most(
        r"$p_0 = N(0, 1)$, $\sigma_1 = M = 1$, $\sigma_2 = 2$, $x = 3$",
        lesser.subs(instance),
        bound.subs(instance),
    )
    yield finding.as_illustration()
    yield proved_at_most("Kernel by kernel", lesser, bound, {**ATOMS.region, x: (0, sp.oo)})


SIGN_SLIP = Claim(
    id="erratum-X10",
    title="A subtracted term is replaced by its upper bound",
    source="Thesis, proof of Lemma 3.2.3(i)",
    statement=r"$p_0'(x) \le \sigma_2 \sigma_1^{-3} (M - x) "
    r"\int \phi_{\sigma_2}(x - z)\,d\eta_0(z, \sigma)$.",
    hypotheses=(IN_THE_BOX, "$x > 0$."),
    check=partial(_proof_line, sign=-1),
    erratum=Erratum(
        Variant(
            r"$|p_0'(x)| \le \sigma_2 \sigma_1^{-3} (M + x) "
            r"\int \phi_{\sigma_2}(x - z)\,d\eta_0(z, \sigma)$.",
            partial(_proof_line, sign=1),
        ),
        consequence="slip",
        effect="None. With absolute values the next line follows, and Lemma 3.2.3(i) stands.",
    ),
    expected=Verdict.REFUTED,
)


def _log_derivative(run: Run, order: int, bound: sp.Expr, atoms: Atoms) -> Iterator[Finding]:
    """That |l^(order)| ≤ `bound`, a formula in u = |x| + M."""
    yield proved_at_most("No atom is further than $u$", abs(x - z), abs(x) + M, atoms.region)
    yield from log_derivative_at_most(order, bound, atoms)
    name = f"|l{'′″‴'[order - 1]}|"
    yield searched(
        run,
        name,
        lambda p, x: abs(p.log_derivatives(x)[order - 1]),
        bound.subs(u, x + M),
        {x: (0, FAR)},
        atoms,
    )
    sizes = np.geomspace(6, 18, 6)
    values = abs(BOX.handover(sizes).log_derivatives(sizes)[order - 1])
    ladder = Ladder(sizes, values, size_name="x", value_name=name)
    label = "The order is attained, by mixtures whose widest kernel takes over near $x$"
    yield has_rate(label, ladder, order).as_illustration()


def _score(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    return _log_derivative(run, 1, u / sigma1**2, atoms)


SCORE = Claim(
    id="T-lemma-3.2.3-ii",
    title="The score grows at most linearly",
    source="Thesis, Lemma 3.2.3(ii)",
    statement=r"$|\ell_\eta'(x)| \le u/\sigma_1^2$, where $u = |x| + M$.",
    hypotheses=(IN_THE_BOX,),
    rests_on=_BY_RATIOS,
    check=_score,
    controls=(too_narrow(_score),),
    expected=Verdict.PROVED,
    note=r"A lone kernel at $(-M, \sigma_1)$ attains the bound. Symmetric mixtures approach it "
    r"only as $x \to \infty$.",
)


def _curvature(run: Run, bound: sp.Expr | None = None) -> Iterator[Finding]:
    bound = curvature_bound(u) if bound is None else bound
    yield from _log_derivative(run, 2, bound, ATOMS)
    yield proved_at_most(
        "Within a unit step the bound is at most its value at $u + 1$, which gives (vi)",
        bound.subs(u, x + h + M),
        bound.subs(u, abs(x) + 1 + M),
        {h: (-1, 1)},
    )


CURVATURE = Claim(
    id="T-lemma-3.2.3-iii",
    title="The slope of the score grows at most quadratically",
    source="Thesis, Lemma 3.2.3(iii) and (vi)",
    statement=r"$|\ell_\eta''(x)| \le 1/\sigma_1^2 + 2u^2/\sigma_1^4$, where $u = |x| + M$. So "
    r"$|\ell_\eta'(x + h) - \ell_\eta'(x)| \le h\,(1/\sigma_1^2 + 2(u + 1)^2/\sigma_1^4)$ for "
    r"$0 < h < 1$.",
    hypotheses=(IN_THE_BOX,),
    rests_on=_BY_RATIOS,
    covers=("T-lemma-3.2.3-vi",),
    check=_curvature,
    controls=(
        Variant(
            r"$|\ell_\eta''(x)| \le 1/\sigma_1^2$, as for a single kernel.",
            partial(_curvature, bound=sigma1**-2),
        ),
    ),
    expected=Verdict.PROVED,
    note="Taken as known: the mean value theorem, which gives (vi) from (iii).",
)


def _third_derivative(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    return _log_derivative(run, 3, 6 * u / sigma1**4 + 6 * u**3 / sigma1**6, atoms)


THIRD_DERIVATIVE = Claim(
    id="T-lemma-3.2.3-iv",
    title="The third derivative of the log density grows at most cubically",
    source="Thesis, Lemma 3.2.3(iv)",
    statement=r"$|\ell_\eta'''(x)| \le 6u/\sigma_1^4 + 6u^3/\sigma_1^6$, where $u = |x| + M$.",
    hypotheses=(IN_THE_BOX,),
    rests_on=_BY_RATIOS,
    check=_third_derivative,
    controls=(too_narrow(_third_derivative),),
    expected=Verdict.PROVED,
    note="Our copy of the text shows two primes here; the formula in the proof is that of the "
    "third derivative.",
)


def _slope_increment(run: Run, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    bound = sigma2 * (x + 1 + M) ** 2 * phi(x - M, sigma2) / sigma1**5
    yield proved_at_most(
        "The second derivative of every kernel, anywhere within a unit step",
        abs(sp.factor_terms(phi(x + h - z, sigma).diff(x, 2))),
        bound,
        {x: (M, sp.oo), h: (0, 1), sigma1: (0, x + 1 + M), **atoms.region},
    )
    yield searched(
        run,
        "|Δp′|/h",
        lambda p, x, h: abs(p.slope(x + h) - p.slope(x)) / h,
        bound,
        {x: (BOX.location_bound, 2 * FAR), h: (0.01, 1)},
        atoms,
    )


SLOPE_INCREMENT = Claim(
    id="T-lemma-3.2.3-v",
    title="Increments of the slope have a normal tail",
    source="Thesis, Lemma 3.2.3(v)",
    statement=r"$|p_\eta'(x + h) - p_\eta'(x)| \le h\,\sigma_2 (x + 1 + M)^2 "
    r"\phi_{\sigma_2}(x - M)/\sigma_1^5$ for $0 < h < 1$ and large $x$.",
    hypotheses=(IN_THE_BOX, r"Large means $x \ge M$ and $x + 1 + M \ge \sigma_1$."),
    rests_on=("T-lemma-3.2.3-derivs", "T-lemma-3.2.3-kernel"),
    check=_slope_increment,
    controls=(
        Variant(
            r"The same bound, when atoms may be as wide as $3\sigma_2/2$.",
            partial(_slope_increment, atoms=Atoms(widest=3 * sigma2 / 2)),
        ),
    ),
    expected=Verdict.PROVED,
    note="The increment is $h$ times an average of the kernels' second derivatives over the step.",
)
