"""Bounds on the random-intercept density."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import integrable_tail, proved_at_most
from symbvm.checks.evidence.rate import Ladder, is_big_o
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    FAR,
    IN_THE_BOX,
    Kernel,
    M,
    curvature_bound,
    d,
    h,
    kernel_log_ratio,
    log_derivative_at_most,
    phi,
    ratio_bound,
    searched,
    sigma,
    sigma1,
    u,
    upper_envelope,
    x,
    z,
)

b, y1, y2 = sp.symbols("b y_1 y_2", real=True)
m, r = sp.symbols("m r", positive=True)

_INTERCEPTS = "$G$ lies on $[-M, M]$."


def _even_and_dominated(run: Run, share: sp.Expr = sp.S.Half) -> Iterator[Finding]:
    def errors(at: sp.Expr) -> sp.Expr:
        return (phi(at - z, sigma) + phi(at + z, sigma)) / 2

    yield identical("A mirrored pair of kernels is even", errors(x), errors(-x))
    factor = sp.Function("f")((x - b) ** 2)
    yield identical(
        "For any even $p_F$, reflecting the point reflects the intercept, factor by factor",
        factor.subs(x, -x),
        factor.subs(b, -b),
    )
    pair = share * errors(y1 - b) * errors(y2 - b) + (1 - share) * errors(y1 + b) * errors(y2 + b)
    yield identical(
        r"So intercepts $\pm b$ give an even density, here for $m = 2$",
        pair,
        pair.xreplace({y1: -y1, y2: -y2}),
    )
    growth = ratio_bound(2, x + 2 * M + 1) ** 2 * sp.exp(m * x / sigma1**2)
    yield integrable_tail(
        "In each coordinate, the growth that Lemma 3.2.5 allows is integrable: (3.25) to (3.27)",
        growth * upper_envelope(2 * M),
        x,
    )


EVEN = Claim(
    id="T-ex-3.2.2",
    title="The random-intercept density is even, and meets the conditions of the expansion",
    source="Thesis, Example 3.2.2",
    statement=r"$p_\eta(x) = \int \prod_{j=1}^m p_F(x_j - b)\,dG(b)$ satisfies "
    r"$p_\eta(-x) = p_\eta(x)$, and conditions (3.25) to (3.27) hold.",
    hypotheses=(IN_THE_BOX, _INTERCEPTS, "$F$ and $G$ are symmetric."),
    rests_on=("T-eq-3.23", "T-lemma-3.2.2", "T-lemma-3.2.5"),
    check=_even_and_dominated,
    controls=(
        Variant(
            "The same, when $G$ puts 2/5 on $b$ and 3/5 on $-b$.",
            partial(_even_and_dominated, share=sp.Rational(2, 5)),
        ),
    ),
    expected=Verdict.PROVED,
    note="A symmetric law is a mixture of mirrored pairs, so a generic pair settles evenness. For "
    "the three conditions the code shows only that the bounds of Lemma 3.2.5 are integrable. Taken "
    "as known: the mean value theorem, which turns them into bounds on the quotients. The bound "
    r"on the log ratio, printed as $O(|x|)$, carries a factor $|\theta|$, as (3.25) needs.",
)


def _integrated_hessian(run: Run, along: bool = True) -> Iterator[Finding]:
    t = sp.Symbol("t", real=True)
    point, step = (y1, y2), sp.symbols("h_1 h_2", real=True)
    path = {y: y + t * shift for y, shift in zip(point, step, strict=True)}
    quartic = (sp.Symbol(f"a_{j}{k}") * y1**j * y2**k for j in range(5) for k in range(5 - j))
    slope = sp.Add(*quartic).diff(y1)
    rate = slope.diff(y1) * step[0] + slope.diff(y2) * step[1]
    yield identical(
        "The integral, for the general quartic",
        slope.xreplace(path).subs(t, 1) - slope,
        sp.Poly(rate.xreplace(path) if along else rate, t).integrate().eval(1),
    )
    q = sp.Function("q")
    moved = q(*path.values())
    hessian_row = [(moved if along else q(*point)).diff(y) for y in point]
    yield identical(
        "The integrand is the derivative in $t$ of any component $q$ of a gradient",
        moved.diff(t),
        sum(entry * shift for entry, shift in zip(hessian_row, step, strict=True)),
        example={q: sp.Lambda(point, y1**2 * y2)},
    )
    f = sp.Function("p", positive=True)(*point)
    for name, other in [("On", y1), ("Off", y2)]:
        yield identical(
            rf"{name} the diagonal of the Hessian of $\log p$",
            sp.log(f).diff(y1, other),
            (f * f.diff(y1, other) - f.diff(y1) * f.diff(other)) / f**2,
        )


INTEGRATED_HESSIAN = Claim(
    id="T-eq-3.32",
    title="An increment of the gradient is an integrated Hessian",
    source="Thesis, equations (3.32) and (3.33)",
    statement=r"$\nabla f(y + h) - \nabla f(y) = \int_0^1 \nabla^2 f(y + th)\,dt \cdot h$ for "
    r"$f = p$ and $f = \log p$, and "
    r"$\nabla_{jk} \log p = (p\,\nabla_{jk} p - \nabla_j p\,\nabla_k p)/p^2$.",
    hypotheses=("$p$ is positive and twice continuously differentiable.",),
    covers=("T-eq-3.33",),
    check=_integrated_hessian,
    controls=(
        Variant(
            "The same, with the Hessian held at $y$.", partial(_integrated_hessian, along=False)
        ),
    ),
    expected=Verdict.PROVED,
    note="Each component involves only the plane through $y$ spanned by $h$ and one axis, so two "
    "variables settle every dimension. Taken as known: the fundamental theorem of calculus.",
)


def _growth_by_algebra(run: Run, kernel: Kernel = phi) -> Iterator[Finding]:
    yield proved_at_most(
        "In any coordinate of a point of length $r$, no atom is further than $u = r + 2M$",
        abs(x - b - z),
        r + 2 * M,
        {x: (-r, r), b: (-M, M), z: (-M, M)},
    )
    yield from log_derivative_at_most(2, curvature_bound(u), kernel=kernel)
    first, second = ratio_bound(1, u), ratio_bound(2, u)
    rj, rk, rjk = sp.symbols("r_j r_k r_jk", real=True)
    ratios = {rj: (-first, first), rk: (-first, first), rjk: (-second, second)}
    yield proved_at_most("(3.30) off the diagonal, for a product", abs(rj * rk), second, ratios)
    yield proved_at_most(
        "(i): any entry of the Hessian", abs(rjk - rj * rk), curvature_bound(u), ratios
    )
    yield proved_at_most(
        "(3.31): the log ratio of each of the $m$ factors",
        kernel_log_ratio(h, d, kernel),
        ratio_bound(1, u + sp.S.Half),
        {**ATOMS.region, d: (-u, u), h: (-1, 1)},
    )
    yield integrable_tail(
        "The paper's (4.25): in each coordinate, the cube of the bound is integrable",
        curvature_bound(x + 2 * M + 1) ** 3 * upper_envelope(2 * M),
        x,
    )


def _largest_slope(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    return abs(cluster.log_derivatives(y)[0]).max(-1)


def _largest_curvature(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    return abs(cluster.log_derivatives(y)[1]).max((-1, -2))


def _gain_of_a_step_inwards(cluster: Cluster, y: np.ndarray) -> np.ndarray:
    inwards = y - y / np.linalg.norm(y, axis=-1, keepdims=True)
    return cluster.log_density(inwards) - cluster.log_density(y)


Quantity = Callable[[Cluster, np.ndarray], np.ndarray]


def _on_the_plane(
    quantity: Quantity, errors: Pairs, length: np.ndarray, angle: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    y = length[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return quantity(Cluster(errors, intercept), y)


def _along_a_ray(name: str, quantity: Quantity, size: int) -> Ladder:
    """On the diagonal, for the error laws whose log derivatives are largest there."""
    residuals, intercept = np.geomspace(6, 18, 6), BOX.location_bound / 8
    cluster = Cluster(BOX.handover(residuals), intercept)
    y = np.outer(residuals + intercept, np.ones(size))
    return Ladder(np.linalg.norm(y, axis=1), quantity(cluster, y), size_name="|y|", value_name=name)


def _growth(run: Run) -> Iterator[Finding]:
    yield from _growth_by_algebra(run)
    far = r + 2 * M
    ranges = {r: (0.01, FAR), sp.Symbol("angle"): (0, np.pi), b: (0, BOX.location_bound)}
    for name, quantity, bound, power in [
        ("max |∇l|", _largest_slope, ratio_bound(1, far), 1),
        ("max |∇²l|", _largest_curvature, curvature_bound(far), 2),
        ("log shift ratio", _gain_of_a_step_inwards, 2 * ratio_bound(1, far + sp.S.Half), 1),
    ]:
        yield searched(run, f"{name} (m = 2)", partial(_on_the_plane, quantity), bound, ranges)
        for size in (2, 5):
            ladder = _along_a_ray(name, quantity, size)
            label = f"Along a ray, for m = {size}: {name}"
            yield is_big_o(label, ladder, power).as_illustration()


GROWTH = Claim(
    id="T-lemma-3.2.5",
    title="The cluster score, Hessian and shift ratio grow slowly",
    source="Thesis, Lemma 3.2.5",
    statement=r"With $u = |y| + 2M$: $|\nabla_j p_\eta|/p_\eta \le u/\sigma_1^2$, "
    r"$|\nabla_{jk} p_\eta|/p_\eta \le 1/\sigma_1^2 + u^2/\sigma_1^4$, and "
    r"$p_\eta(y + h)/p_\eta(y) \le \exp(m (u + 1/2)/\sigma_1^2)$ for $|h| < 1$. So the difference "
    r"quotients of $\nabla \ell_\eta$ are $O(|y|^2)$, and those of $\nabla p_0$ are "
    r"$O((|y| + 1)^2 e^{m|y|/\sigma_1^2} p_0(y))$.",
    hypotheses=(IN_THE_BOX, _INTERCEPTS),
    rests_on=("T-eq-3.23", "T-eq-3.32", "T-lemma-3.2.3-derivs"),
    covers=("T-eq-3.29", "T-eq-3.30", "T-eq-3.31", "T-eq-3.47", "P-eq-4.25"),
    check=_growth,
    controls=(
        Variant(
            r"The same bounds, for kernels proportional to $\exp(-x^4/4\sigma^4)$.",
            partial(_growth_by_algebra, kernel=lambda at, scale: sp.exp(-((at / scale) ** 4) / 4)),
        ),
    ),
    expected=Verdict.PROVED,
    note="The cluster density mixes products of $m$ kernels, centred at $b + z_j$, so (3.23) "
    "carries bounds on one kernel to every $m$. Taken as known: that step, and the passage by "
    "(3.32) from Hessians to difference quotients. The constants are ours. With the paper's random "
    "effects, $2M$ becomes $M$ plus the largest $|b^T w|$.",
)
