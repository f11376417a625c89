"""Derivatives of normal mixtures."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.rate import Ladder, is_big_o
from symbvm.checks.evidence.search import Between
from symbvm.checks.instances.box import BOX
from symbvm.checks.instances.box_bounds import (
    ATOM,
    ATOMS,
    FAR,
    IN_THE_BOX,
    Atoms,
    M,
    atoms_within,
    curvature_bound,
    h,
    log_derivative_at_most,
    means_are_finite,
    phi,
    searched,
    sigma,
    sigma1,
    sigma2,
    too_narrow,
    too_tight,
    u,
    x,
    z,
)

c = sp.Symbol("c", real=True)
BY_RATIOS = ("T-eq-3.23", "T-lemma-3.2.3-derivs")


def claims() -> Iterator[Claim]:
    ratio_step = Covered("step", "Only the passage from each η to the integral over η is checked.")
    yield Claim(
        id="T-eq-3.23",
        title="A ratio of mixtures lies between the extreme ratios",
        source="Thesis, equation (3.23)",
        statement=r"If $f > 0$ and $a \le g/f \le b$, then "
        r"$a \le \int g\,d\eta / \int f\,d\eta \le b$.",
        hypotheses=(r"$\eta$ is a probability measure, and $f$ and $g$ are integrable.",),
        scope="whole",
        covers={
            "P-eq-2.11": Covered("whole", "It is this inequality, with likelihoods for f and g."),
            "T-eq-3.14-ratio": ratio_step,
            "T-eq-3.15-ratio": ratio_step,
        },
        formerly=("T-eq-3.14", "T-eq-3.15"),
        check=ratio_of_mixtures,
        controls=(
            Variant(
                r"The same holds when $\eta$ may give a negative weight.",
                partial(ratio_of_mixtures, least_weight=-sp.Rational(1, 100)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    check = partial(lipschitz, bound=(abs(x) + abs(c) + M) / sigma1**2)
    yield Claim(
        id="T-lemma-3.2.2",
        title="The log density is Lipschitz in the location",
        source="Thesis, Lemma 3.2.2",
        statement=r"$|\ell_\eta(x - \theta_1) - \ell_\eta(x - \theta_2)| \le |\theta_1 - \theta_2| "
        rf"\, Q$, where $Q = {sp.latex(check.keywords['bound'])}$ and "
        r"$c = (\theta_1 + \theta_2)/2$. For $|c| \le 1$, $Q$ is square integrable under every "
        "member of the box.",
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=("T-eq-3.23",),
        covers={
            "T-eq-A.3": hypothesis("The location model meets it, with errors in the box."),
            "T-eq-A.8": hypothesis("The normal kernels of the box meet it."),
        },
        check=check,
        controls=(too_tight(check), too_narrow(check)),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="T-lemma-3.2.3-derivs",
        title="Three derivatives of the normal density and of a log density",
        source="Thesis, proof of Lemma 3.2.3",
        statement=r"The first three derivatives of the normal density $\phi_\sigma$ are "
        r"$\phi_\sigma$ times $-x/\sigma^2$, $x^2/\sigma^4 - 1/\sigma^2$ and "
        r"$3x/\sigma^4 - x^3/\sigma^6$. With $r_k = p^{(k)}/p$, those of $\log p$ are $r_1$, "
        r"$r_2 - r_1^2$ and $r_3 - 3 r_1 r_2 + 2 r_1^3$.",
        hypotheses=("$p$ is positive and three times differentiable.",),
        scope="whole",
        check=derivatives,
        controls=(Variant("The same holds with 2 for each 3.", partial(derivatives, factor=2)),),
        expected=Verdict.PROVED,
    )

    check = partial(widest_kernel, bound=sigma2 / sigma1 * phi(x, sigma2))
    yield Claim(
        id="T-lemma-3.2.3-kernel",
        title="The widest normal density dominates the others",
        source="Thesis, proof of Lemma 3.2.3",
        statement=r"$\phi_\sigma(x) \le (\sigma_2/\sigma_1)\,\phi_{\sigma_2}(x)$ for every $x$, "
        r"where $\phi_\sigma$ is the density of $N(0, \sigma^2)$.",
        hypotheses=(r"$0 < \sigma_1 \le \sigma \le \sigma_2$.",),
        scope="whole",
        check=check,
        controls=(too_tight(check),),
        expected=Verdict.PROVED,
    )

    check = partial(slope_in_the_tail, bound=sigma2 * (x + M) * phi(x - M, sigma2) / sigma1**3)
    yield Claim(
        id="T-lemma-3.2.3-i",
        title="The slope of the density has a normal tail",
        source="Thesis, Lemma 3.2.3(i)",
        statement=r"$|p_\eta'(x)| \le \sigma_2 (x + M)\,\phi_{\sigma_2}(x - M)/\sigma_1^3$ for "
        r"$x \ge M$, so $p_\eta'(x) = O(x\,\phi_{\sigma_2}(x - M))$.",
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=("T-lemma-3.2.3-derivs", "T-lemma-3.2.3-kernel", "erratum-X10"),
        check=check,
        controls=(
            Variant(
                "The same holds when kernels may be centred as far out as $1.1 M$.",
                partial(check, atoms=Atoms(reach=11 * M / 10)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="erratum-X10",
        title="A subtracted term is replaced by its upper bound",
        source="Thesis, proof of Lemma 3.2.3(i)",
        statement=r"$p_0'(x) \le \sigma_2 \sigma_1^{-3} (M - x) "
        r"\int \phi_{\sigma_2}(x - z)\,d\eta_0(z, \sigma)$.",
        hypotheses=(IN_THE_BOX, "$x > 0$."),
        scope="whole",
        check=partial(proof_line, sign=-1),
        erratum=Erratum(
            Variant(
                r"$|p_0'(x)| \le \sigma_2 \sigma_1^{-3} (M + x) "
                r"\int \phi_{\sigma_2}(x - z)\,d\eta_0(z, \sigma)$.",
                partial(proof_line, sign=1),
            ),
            consequence="slip",
            effect="None. With absolute values the next line follows, and Lemma 3.2.3(i) stands.",
        ),
        expected=Verdict.REFUTED,
    )

    check = partial(log_derivative, order=1, bound=u / sigma1**2)
    yield Claim(
        id="T-lemma-3.2.3-ii",
        title="The score grows at most linearly",
        source="Thesis, Lemma 3.2.3(ii)",
        statement=_growth_statement(check),
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=BY_RATIOS,
        check=check,
        controls=(too_tight(check), too_narrow(check)),
        expected=Verdict.PROVED,
        note=r"Symmetric mixtures approach the bound as $x \to \infty$.",
    )

    check = partial(log_derivative, order=2, bound=curvature_bound(u), with_increments=True)
    yield Claim(
        id="T-lemma-3.2.3-iii",
        title="The slope of the score grows at most quadratically",
        source="Thesis, Lemma 3.2.3(iii) and (vi)",
        statement=rf"{_growth_statement(check)} With $u = |x| + M + 1$, the same formula bounds "
        r"$|\ell_\eta'(x + h) - \ell_\eta'(x)|/h$ for $0 < h < 1$.",
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=BY_RATIOS,
        covers={"T-lemma-3.2.3-vi": Covered("whole")},
        check=check,
        controls=(
            Variant(
                "The same holds with $u$ for $u^2$.",
                partial(check, bound=1 / sigma1**2 + 2 * u / sigma1**4),
            ),
        ),
        expected=Verdict.PROVED,
    )

    check = partial(log_derivative, order=3, bound=6 * u / sigma1**4 + 6 * u**3 / sigma1**6)
    yield Claim(
        id="T-lemma-3.2.3-iv",
        title="The third derivative of the log density grows at most cubically",
        source="Thesis, Lemma 3.2.3(iv)",
        statement=_growth_statement(check),
        hypotheses=(IN_THE_BOX,),
        scope="whole",
        rests_on=BY_RATIOS,
        check=check,
        controls=(
            Variant(
                "The same holds with $u^2$ for $u^3$.",
                partial(check, bound=6 * u / sigma1**4 + 6 * u**2 / sigma1**6),
            ),
        ),
        expected=Verdict.PROVED,
        note="Our copy of the text shows two primes here; the formula in the proof is that of the "
        "third derivative.",
    )

    bound = sigma2 * (x + 1 + M) ** 2 * phi(x - M, sigma2) / sigma1**5
    check = partial(slope_increment, bound=bound)
    yield Claim(
        id="T-lemma-3.2.3-v",
        title="Increments of the slope have a normal tail",
        source="Thesis, Lemma 3.2.3(v)",
        statement=r"$|p_\eta'(x + h) - p_\eta'(x)| \le h\,\sigma_2 (x + 1 + M)^2 "
        r"\phi_{\sigma_2}(x - M)/\sigma_1^5$ for $0 < h < 1$ and large $x$.",
        hypotheses=(IN_THE_BOX, r"Large means $x \ge M$ and $x + 1 + M \ge \sigma_1$."),
        scope="whole",
        rests_on=("T-lemma-3.2.3-derivs", "T-lemma-3.2.3-kernel"),
        check=check,
        controls=(
            Variant(
                r"The same holds when kernels may be as wide as $1.25\,\sigma_2$.",
                partial(check, atoms=Atoms(widest=5 * sigma2 / 4)),
            ),
        ),
        expected=Verdict.PROVED,
    )


def _growth_statement(check: partial) -> str:
    primes, bound = "'" * check.keywords["order"], sp.latex(check.keywords["bound"])
    return rf"$|\ell_\eta{primes}(x)| \le {bound}$, where $u = |x| + M$."


def ratio_of_mixtures(run: Run, least_weight: sp.Expr = sp.S.Zero) -> Iterator[Finding]:
    f, total = sp.symbols("f F", positive=True)
    low, high, ratio, weight, mixed = sp.symbols("a b r w G", real=True)
    region = {high: (low, sp.oo), ratio: (low, high), weight: (least_weight, sp.oo)}
    rule = r"An inequality at every point holds between the integrals."
    for side, lesser, greater in (("a f \\le g", low, ratio), ("g \\le b f", ratio, high)):
        label = rf"With $g = r f$, ${side}$ at every point, when weighted by any mass $w$ of $\eta$"
        found = proved_at_most(label, weight * lesser * f, weight * greater * f, region)
        yield rules.by_rule(found, rule)
    integrals = {high: (low, sp.oo), mixed: (low * total, high * total)}
    label = r"So the ratio of $G = \int g\,d\eta$ to $F = \int f\,d\eta$ is at"
    yield proved_at_most(f"{label} least $a$", low, mixed / total, integrals)
    yield proved_at_most(f"{label} most $b$", mixed / total, high, integrals)


def lipschitz(run: Run, bound: sp.Expr, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    yield rules.ratio_at_most(
        r"For every mixture, the log ratio at $\theta_1 = c - h/2$ and $\theta_2 = c + h/2$ is at "
        "most $|h| Q$ in size",
        phi(x - z - c + h / 2, sigma),
        phi(x - z - c - h / 2, sigma),
        abs(h) * bound,
        atoms.region,
        ATOM,
        of_logarithm=True,
    )
    square = bound.subs({abs(c): 1, abs(x): x}) ** 2
    yield from means_are_finite({"$Q^2$ is integrable against that envelope": square}, atoms=atoms)
    yield searched(
        run,
        "|Δℓ/Δθ|",
        lambda p, x, c, h: abs(p.log_pdf(x - c + h / 2) - p.log_pdf(x - c - h / 2)) / h,
        bound,
        {x: Between(0, FAR), c: Between(-1, 1), h: Between(0.01, 1)},
        atoms,
    )


def derivatives(run: Run, factor: int = 3) -> Iterator[Finding]:
    kernel, p = phi(x, sigma), sp.Function("p", positive=True)(x)
    r1, r2, r3 = (p.diff(x, order) / p for order in (1, 2, 3))
    printed = [
        (-x / sigma**2, r1),
        (x**2 / sigma**4 - 1 / sigma**2, r2 - r1**2),
        (factor * x / sigma**4 - x**3 / sigma**6, r3 - factor * r1 * r2 + 2 * r1**3),
    ]
    for order, (ratio, of_log) in enumerate(printed, 1):
        label = rf"Derivative {order} of $\phi_\sigma$ is as stated"
        yield identical(label, kernel.diff(x, order), ratio * kernel)
        label = rf"Derivative {order} of $\log p$ is as stated"
        example = {p.func: sp.Lambda(x, 1 + x**2)}
        yield identical(label, sp.log(p).diff(x, order), of_log, example=example)


def widest_kernel(run: Run, bound: sp.Expr) -> Iterator[Finding]:
    yield proved_at_most("The bound holds at every scale", phi(x, sigma), bound, ATOMS.region)


def slope_in_the_tail(run: Run, bound: sp.Expr, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    label, region = "The slope of every mixture obeys the bound", {**atoms.region, x: (M, sp.oo)}
    yield rules.mixture_at_most(label, phi(x - z, sigma).diff(x), bound, region, ATOM)
    tail = {x: Between(BOX.location_bound, FAR)}
    yield searched(run, "|p′|", lambda p, x: abs(p.slope(x)), bound, tail, atoms)


def proof_line(run: Run, sign: int) -> Iterator[Finding]:
    """The third line of the display, with `sign` before its second term."""
    slope = phi(x - z, sigma).diff(x)
    lesser = slope if sign < 0 else abs(slope)
    bound = sigma2 * (M + sign * x) * phi(x - z, sigma2) / sigma1**3
    instance = {z: 0, sigma: 1, sigma1: 1, sigma2: 2, M: 1, x: 3}
    label = r"The line holds for $p_0 = N(0, 1)$, $\sigma_1 = M = 1$, $\sigma_2 = 2$ and $x = 3$"
    yield proved_at_most(label, lesser.subs(instance), bound.subs(instance)).as_illustration()
    region = {**ATOMS.region, x: (0, sp.oo)}
    yield proved_at_most("The line holds for every kernel", lesser, bound, region)


def log_derivative(
    run: Run, order: int, bound: sp.Expr, atoms: Atoms = ATOMS, with_increments: bool = False
) -> Iterator[Finding]:
    """That |l^(order)| ≤ `bound`, a formula in u = |x| + M."""
    yield atoms_within(abs(x) + M, atoms=atoms)
    yield from log_derivative_at_most(order, bound, atoms)
    if with_increments:
        yield rules.by_mean_value(atoms_within(abs(x) + M + 1, step=1, atoms=atoms))
    name = f"|ℓ{'′″‴'[order - 1]}|"
    yield searched(
        run,
        name,
        lambda p, x: abs(p.log_derivatives(x)[order - 1]),
        bound.subs(u, x + M),
        {x: Between(0, FAR)},
        atoms,
    )
    sizes, power = np.geomspace(6, 18, 6), int(sp.degree(bound, u))
    values = abs(BOX.handover(sizes).log_derivatives(sizes)[order - 1])
    label = f"It is $O(x^{power})$ even for mixtures whose widest kernel takes over near $x$"
    caption = f"At each x the density blends the narrowest and widest kernels of the box, {BOX}."
    ladder = Ladder(sizes, values, size_name="x", value_name=name)
    yield is_big_o(label, ladder, power).captioned(caption).as_illustration()


def slope_increment(run: Run, bound: sp.Expr, atoms: Atoms = ATOMS) -> Iterator[Finding]:
    bend = rules.mixture_at_most(
        "The second derivative of every mixture obeys the bound, throughout a unit step",
        sp.factor_terms(phi(x + h - z, sigma).diff(x, 2)),
        bound,
        {x: (M, sp.oo), h: (0, 1), sigma1: (0, x + 1 + M), **atoms.region},
        (*ATOM, h),
    )
    yield rules.by_mean_value(bend)
    yield searched(
        run,
        "|Δp′/h|",
        lambda p, x, h: abs(p.slope(x + h) - p.slope(x)) / h,
        bound,
        {x: Between(BOX.location_bound, 2 * FAR), h: Between(0.01, 1)},
        atoms,
    )


CLAIMS = tuple(claims())
