"""Bounds on the random-intercept density."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.search import Between
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    FAR,
    IN_THE_BOX,
    Atoms,
    M,
    curvature_bound,
    d,
    h,
    means_are_finite,
    phi,
    searched,
    sigma,
    sigma1,
    too_narrow,
    u,
    x,
    z,
)

b, y1, y2 = sp.symbols("b y_1 y_2", real=True)
r = sp.Symbol("r", positive=True)

CLUSTER = (
    r"A cluster of $m$ observations has the density $p_\eta(y) = \int \prod_j p_F(y_j - b)\,dG(b)$,"
    r" where $p_F$ is the errors' density, and the law $G$ of the intercept lies on $[-M, M]$."
)
ERRORS_IN_THE_BOX = IN_THE_BOX.replace(r"$p_\eta$, whose logarithm is $\ell_\eta$,", "$p_F$")
Quantity = Callable[[Cluster, np.ndarray], np.ndarray]


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-ex-3.2.2-even",
        formerly=("T-ex-3.2.2",),
        title="The random-intercept density is even",
        source="Thesis, Example 3.2.2",
        statement=r"$p_\eta(-y) = p_\eta(y)$. The example goes on to conditions (3.25) to (3.27).",
        hypotheses=(CLUSTER, "$p_F$ and $G$ are symmetric."),
        scope="step",
        by_hand=(
            "A symmetric $G$ is a mixture of mirrored pairs, and further coordinates only add "
            "factors.",
            "Conditions (3.25) to (3.27) follow from Lemma 3.2.5 by the mean value theorem, since "
            "normal tails outweigh its bounds. The bound on the log ratio, printed as $O(|x|)$, "
            r"carries a factor $|\theta|$, as (3.25) needs.",
        ),
        rests_on=("T-eq-3.23", "T-lemma-3.2.2", "T-lemma-3.2.5-coordinates"),
        check=is_even,
        controls=(
            Variant(
                "The same holds when $G$ puts 0.49 on $b$ and 0.51 on $-b$.",
                partial(is_even, share=sp.Rational(49, 100)),
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="T-eq-3.32-chain-rule",
        formerly=("T-eq-3.32", "T-eq-3.33"),
        title="An increment of the gradient is an integrated Hessian",
        source="Thesis, equations (3.32) and (3.33)",
        statement=r"$\nabla f(y + h) - \nabla f(y) = \int_0^1 \nabla^2 f(y + th)\,dt \cdot h$ for "
        r"$f = p$ and $f = \log p$, and "
        r"$\nabla_{jk} \log p = (p\,\nabla_{jk} p - \nabla_j p\,\nabla_k p)/p^2$.",
        hypotheses=("$p$ is positive and twice continuously differentiable.",),
        scope="step",
        by_hand=(
            "The fundamental theorem of calculus gives the integral from its integrand.",
            "Each entry involves only the plane spanned by $h$ and one axis, so two variables "
            "stand for any number.",
        ),
        check=integrated_hessian,
        controls=(
            Variant(
                "The same holds with the Hessian held at $y$.",
                partial(integrated_hessian, along=False),
            ),
        ),
        expected=Verdict.PROVED,
    )

    check = partial(
        growth,
        slope=u / sigma1**2,
        bend=1 / sigma1**2 + u**2 / sigma1**4,
        gain=(u + sp.S.Half) / sigma1**2,
    )
    slope, bend, gain = (sp.latex(bound) for bound in check.keywords.values())
    one_coordinate = "The bound is proved for one coordinate of a cluster."
    met_in_part = Covered("step", f"The box meets it. {one_coordinate}", is_hypothesis=True)
    yield Claim(
        id="T-lemma-3.2.5-coordinates",
        formerly=("T-lemma-3.2.5", "T-eq-3.31", "T-eq-3.47"),
        title="A cluster's score, Hessian and shift ratio grow slowly",
        source="Thesis, Lemma 3.2.5",
        statement=rf"With $u = |y| + 2M$: $|\nabla_j p_\eta|/p_\eta \le {slope}$, "
        rf"$|\nabla_{{jk}} p_\eta|/p_\eta \le {bend}$, and "
        rf"$p_\eta(y + h)/p_\eta(y) \le \exp(m \cdot {gain})$ for $|h| < 1$. So the difference "
        r"quotients of $\nabla \log p_\eta$ are $O(|y|^2)$, and those of $\nabla p_0$ are "
        r"$O((|y| + 1)^2 e^{m|y|/\sigma_1^2} p_0(y))$.",
        hypotheses=(CLUSTER, ERRORS_IN_THE_BOX),
        scope="step",
        by_hand=(
            "The shift ratios of the $m$ coordinates are multiplied.",
            "Equations (3.32) and (3.33) turn the bounds on Hessians into bounds on quotients.",
            "For the paper's (4.28) and (4.29), a cluster's density lies between products of the "
            r"curves of T-lemma-3.3.1-envelope, so T-eq-3.40 applies with $2\delta_0$ for "
            r"$\delta$.",
        ),
        rests_on=("T-eq-3.23", "T-eq-3.32-chain-rule", "T-lemma-3.2.3-derivs"),
        covers={
            "T-eq-3.29": Covered("whole"),
            "T-eq-3.30": Covered("whole"),
            "T-eq-3.31-coordinates": Covered("step", one_coordinate),
            "T-eq-3.47-coordinates": Covered("step", "The bound is proved for the Hessian."),
            "P-eq-4.25": Covered(
                "step",
                f"The box meets it; the series prior does not (erratum-X2). {one_coordinate}",
                is_hypothesis=True,
            ),
            "P-eq-4.28": met_in_part,
            "P-eq-4.29": met_in_part,
        },
        check=check,
        controls=(too_narrow(check),),
        expected=Verdict.PROVED,
        note="The constants are ours. With the paper's random effects, $2M$ becomes $M$ plus the "
        "largest $|b^T w|$.",
    )


def is_even(run: Run, share: sp.Expr = sp.S.Half) -> Iterator[Finding]:
    f = sp.Function("f")
    given = f((y1 - b) ** 2) * f((y2 - b) ** 2)
    pair = sp.expand(share * given + (1 - share) * given.subs(b, -b))
    yield identical(
        r"For any even $p_F$, intercepts $\pm b$ give a cluster of two an even density",
        pair,
        pair.xreplace({y1: -y1, y2: -y2}),
        example={f: sp.Lambda(x, sp.exp(-x))},
    )


def integrated_hessian(run: Run, along: bool = True) -> Iterator[Finding]:
    t, q = sp.Symbol("t", real=True), sp.Function("q")
    point, step = (y1, y2), sp.symbols("h_1 h_2", real=True)
    moved = q(*(y + t * shift for y, shift in zip(point, step, strict=True)))
    hessian_row = [(moved if along else q(*point)).diff(y) for y in point]
    yield identical(
        "The integrand is the derivative in $t$ of any entry $q$ of a gradient",
        moved.diff(t),
        sum(entry * shift for entry, shift in zip(hessian_row, step, strict=True)),
        example={q: sp.Lambda(point, y1**2 * y2)},
    )
    f = sp.Function("p", positive=True)(*point)
    for name, other in [("on", y1), ("off", y2)]:
        yield identical(
            rf"The Hessian of $\log p$ is as stated {name} its diagonal",
            sp.log(f).diff(y1, other),
            (f * f.diff(y1, other) - f.diff(y1) * f.diff(other)) / f**2,
        )


def growth(
    run: Run, slope: sp.Expr, bend: sp.Expr, gain: sp.Expr, atoms: Atoms = ATOMS
) -> Iterator[Finding]:
    """A cluster's density mixes products of kernels. Two are shown, and R is all the others."""
    yield proved_at_most(
        "In any coordinate of a point of length $r$, no kernel is further than $u = r + 2M$",
        abs(x - b - z),
        r + 2 * M,
        {x: (-r, r), b: (-M, M), z: (-M, M)},
    )
    e, (scale, rest) = sp.Symbol("e", real=True), sp.symbols("s R", positive=True)
    kernel, mixed = phi(d, sigma) * phi(e, scale) * rest, (d, e, sigma, scale, rest)
    region = {**atoms.region, scale: atoms.region[sigma], d: (-u, u), e: (-u, u), h: (-1, 1)}
    for label, top, bound in (
        ("Equation (3.29) holds", kernel.diff(d), slope),
        ("Equation (3.30) holds on the diagonal", kernel.diff(d, 2), bend),
        ("Equation (3.30) holds off the diagonal", kernel.diff(d, e), bend),
    ):
        yield rules.ratio_at_most(f"{label}, for any $m$", top, kernel, bound, region, mixed)
    label = "A step in one coordinate changes the log density by at most the stated exponent"
    moved = kernel.subs(d, d + h)
    yield rules.ratio_at_most(label, moved, kernel, gain, region, mixed, of_logarithm=True)
    rj, rk, rjk = sp.symbols("r_j r_k r_jk", real=True)
    ratios = {rj: (-slope, slope), rk: (-slope, slope), rjk: (-bend, bend)}
    label = r"So each entry of the Hessian of $\log p_\eta$ is $O(u^2)$"
    yield proved_at_most(label, abs(rjk - rj * rk), curvature_bound(u), ratios)
    cube = curvature_bound(x + 2 * M + 1) ** 3
    label = "The cube of that bound is integrable against it, as the paper's (4.25) asks"
    yield from means_are_finite({label: cube}, atoms=Atoms(reach=2 * M))
    ranges = {r: Between(0.01, FAR), sp.Symbol("angle"): Between(0, np.pi)}
    for name, quantity, bound in (
        ("a cluster's largest |∇ℓ|", _largest_slope, slope),
        ("a cluster's largest |∇²ℓ|", _largest_curvature, curvature_bound(u)),
        ("a cluster's log shift ratio", _gain_of_a_step_inwards, 2 * gain),
    ):
        on_the_plane, limit = partial(_on_the_plane, quantity), bound.subs(u, r + 2 * M)
        intercepts = {b: Between(0, BOX.location_bound)}
        yield searched(run, name, on_the_plane, limit, ranges | intercepts, atoms)


def _largest_slope(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    return abs(cluster.log_derivatives(y)[0]).max(-1)


def _largest_curvature(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    return abs(cluster.log_derivatives(y)[1]).max((-1, -2))


def _gain_of_a_step_inwards(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    inwards = y - y / np.linalg.norm(y, axis=-1, keepdims=True)
    return cluster.log_pdf(inwards) - cluster.log_pdf(y)


def _on_the_plane(
    quantity: Quantity, errors: Pairs, length: np.ndarray, angle: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    y = np.stack([length * np.cos(angle), length * np.sin(angle)], axis=-1)
    return quantity(Cluster(errors, intercept), y)


CLAIMS = tuple(claims())
