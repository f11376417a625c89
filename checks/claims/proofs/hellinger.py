"""The Hellinger distance under shifts and products."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import scipy
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.calculus import grows_no_faster, limit_is, limit_is_finite
from symbvm.checks.evidence.identity import identical, values_agree
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import CONSTANTS, IN_THE_BOX, phi, sigma, sigma1, sigma2, x
from symbvm.checks.instances.distances import hellinger_squared, shifted
from symbvm.exhibits import Table
from symbvm.symbolic import Estimate, within
from symbvm.symbolic.integration.grids import SETTLED, Grid, settled

d, n, t = sp.symbols("d n t", positive=True)
m = sp.Symbol("m", integer=True, positive=True)


@cache
def normal_affinity() -> sp.Expr:
    """∫√(pq) = 1 - h²/2, for normal densities of scale σ whose means are d apart."""
    integral = sp.Integral(sp.sqrt(phi(x, sigma) * phi(x + d, sigma)), (x, -sp.oo, sp.oo))
    found = within(10, lambda: sp.simplify(integral.doit()))
    if found is None:
        raise TimeoutError("SymPy did not integrate the root of two normal densities.")
    return found


def _normal_pair(run: Run, factor: int = 2, stray: sp.Expr = sp.S.One) -> Iterator[Finding]:
    distance, exponent = 2 - 2 * normal_affinity(), d**2 / (8 * sigma**2 * stray)
    example = {d: 1, sigma: 1, n: 1}
    formula = factor * (1 - sp.exp(-exponent))
    yield identical("The formula for $h^2$", distance, formula, example=example)
    yield grows_no_faster("The bound on $h^2$", distance, factor * exponent, d)


NORMAL_PAIR = Claim(
    id="T-thm-3.3.1-hellinger",
    title="The Hellinger distance between two normal densities",
    source="Thesis, proof of Theorem 3.3.1",
    statement=(
        r"With $d = |z_1 - z_2|$, $h^2(N(z_1, \sigma^2), N(z_2, \sigma^2)) = "
        r"2 - 2\exp(-d^2/(8\sigma^2)) \le d^2/(4\sigma^2)$."
    ),
    expected=Verdict.PROVED,
    check=_normal_pair,
    controls=(Variant("The same with both sides halved.", partial(_normal_pair, factor=1)),),
    note="This is the corrected form of the display: see erratum-X5.",
)


def normal_posterior() -> tuple[sp.Expr, sp.Expr]:
    """Mean and variance of θ given n draws from N(θ, σ²) with mean x, under the prior N(0, 1)."""
    theta = sp.Symbol("theta", real=True)
    log_posterior = -n * (x - theta) ** 2 / (2 * sigma**2) - theta**2 / 2
    variance = -1 / log_posterior.diff(theta, 2)
    return variance * log_posterior.diff(theta).subs(theta, 0), variance


def _limit_variance(power: int) -> Finding:
    """That the limiting posterior variance is I^power, where I = 1/σ²."""
    found = limit_is(
        r"The posterior variance of $\sqrt{n}\,\theta$, for $N(0, \sigma^2)$ errors",
        n * normal_posterior()[1],
        n,
        sp.oo,
        sigma ** (-2 * power),
    )
    true, stated = 2.0, 2.0**-power
    if true == stated:
        return found
    crossing = np.sqrt(2 * np.log(true / stated) / (stated**-2 - true**-2))
    gap = 2 * (scipy.special.ndtr(crossing / stated) - scipy.special.ndtr(crossing / true))
    detail = rf" At $\sigma = 2$ the supremum in the theorem tends to {gap:.3f}, not to 0."
    return replace(found, detail=found.detail + detail)


def _theorem_as_printed(run: Run) -> Iterator[Finding]:
    yield _limit_variance(1)
    yield from _normal_pair(run, factor=1, stray=n)


def _theorem_corrected(run: Run) -> Iterator[Finding]:
    yield _limit_variance(-1)
    yield from _normal_pair(run)


X5 = Claim(
    id="erratum-X5",
    title="The limit variance in Theorem 3.3.1, and the Hellinger formula in its proof",
    source="Thesis, Theorem 3.3.1 and its proof",
    statement=(
        r"The posterior of $\sqrt{n}(\theta - \theta_0)$ tends to $N(\Delta_n, I)$. Normal "
        r"densities $d$ apart have $h^2 = 1 - \exp(-d^2/(8\sigma^2 n)) \le d^2/(8\sigma^2 n)$."
    ),
    expected=Verdict.REFUTED,
    check=_theorem_as_printed,
    erratum=Erratum(
        correction=Variant(
            r"The limit is $N(\Delta_n, 1/I)$, and "
            r"$h^2 = 2 - 2\exp(-d^2/(8\sigma^2)) \le d^2/(4\sigma^2)$.",
            _theorem_corrected,
        ),
        consequence="slip",
        effect=(
            "None. Theorems 3.1.1 and 3.3.2 have the inverse, and condition (A.2) needs only the "
            "order of $h$. The missing inverse may be lost in transcription. The formula follows "
            "the convention that halves $h^2$, which is not the one that Chapter 1 defines. Its "
            r"$n$ belongs there if the means are $d/\sqrt{n}$ apart."
        ),
        may_be_ocr=True,
    ),
    note=r"The instance has a point prior on the true normal errors, and $N(0, 1)$ on $\theta$.",
)


Combination = Callable[[Sequence], sp.Expr]


def _multiplied(squares: Sequence) -> sp.Expr:
    """h² between two products, from the h² between their factors."""
    return 2 - 2 * sp.prod(1 - square / 2 for square in squares)


def _integrated(integrand: sp.Expr, roots: Sequence[tuple[sp.Symbol, ...]]) -> sp.Expr:
    """Integrate, one coordinate after another, a quadratic form in each pair (√p, √q).

    Each entry of `roots` is (√p, √q, ρ), and ρ stands for ∫√(pq).
    """
    for a, b, affinity in roots:
        form = sp.Poly(integrand, a, b)
        integrand = form.coeff_monomial(a * a) + form.coeff_monomial(b * b)
        integrand += affinity * form.coeff_monomial(a * b)
    return integrand


def _products(run: Run, combine: Combination = _multiplied) -> Iterator[Finding]:
    for factors in (2, 5):
        roots = [sp.symbols(f"a{j} b{j} rho{j}", positive=True) for j in range(factors)]
        first, second, _ = map(sp.prod, zip(*roots, strict=True))
        squares = [_integrated((a - b) ** 2, [(a, b, rho)]) for a, b, rho in roots]
        whole = _integrated((first - second) ** 2, roots)
        label, example = (
            f"For {factors} factors with any densities",
            {r[2]: sp.S.Half for r in roots},
        )
        yield identical(label, whole, combine(squares), example=example)
    pairs = [(laws.e4(), laws.e5()), (laws.normal(), shifted(laws.skewed(), 1))]
    grid = Grid.over(12, 1).plane()
    p, q = (f.pdf(grid.nodes[:, 0]) * g.pdf(grid.nodes[:, 1]) for f, g in zip(*pairs, strict=True))
    stated = combine([hellinger_squared(*pair, digits=12) for pair in pairs])
    found = values_agree(
        "Quadrature over the plane, for two pairs of mixtures",
        float(grid.hellinger_squared(p, q)),
        Estimate.of(stated),
        error=1e-8,
    )
    yield found.as_illustration()


PRODUCTS = Claim(
    id="T-eq-3.44-product",
    title="The Hellinger affinity multiplies over independent coordinates",
    source="Thesis, second line of equation (3.44)",
    statement=(
        r"$h^2(P_1 \times \cdots \times P_m, Q_1 \times \cdots \times Q_m) = "
        r"2 - 2 \prod_j (1 - h^2(P_j, Q_j)/2)$."
    ),
    expected=Verdict.PROVED,
    check=_products,
    controls=(Variant("The $h^2$ of the factors add up.", partial(_products, combine=sum)),),
    note=(
        "The code expands the square and integrates term by term, one coordinate at a time. Two "
        "factors give any number by induction."
    ),
)


def _kernel_shift(size: int, scale: sp.Symbol) -> Finding:
    steps, scales = (sp.symbols(f"{name}_1:{size + 1}", positive=True) for name in "us")
    affinities = [
        normal_affinity().subs({d: t * step, sigma: s})
        for step, s in zip(steps, scales, strict=True)
    ]
    return grows_no_faster(
        f"For a product of normal kernels, shifted by $tu$, at $m = {size}$",
        2 - 2 * sp.powsimp(sp.prod(affinities)),
        t**2 * sum(step**2 for step in steps) / (4 * scale**2),
        t,
        {sigma2: (sigma1, sp.oo)} | dict.fromkeys(scales, (sigma1, sigma2)),
    )


def _searched_shift(run: Run, scale: float) -> Finding:
    grid = Grid.over(14, BOX.least_sd, 6)

    def margin(members: Pairs, shift: np.ndarray) -> np.ndarray:
        nodes = grid.nodes[:, None]
        square = grid.hellinger_squared(members.density(nodes), members.density(nodes - shift))
        return 1 - square * (2 * scale / shift) ** 2

    worst = BOX.worst_case(margin, run.rng(), {"θ": (0.05, 3)}, population=32, generations=20)
    return worst.finding(f"The share of the bound left unused at $m = 1$, for {BOX}")


def _cluster_shift(scale: float) -> Finding:
    clusters = [Cluster(errors, b) for errors in BOX.corners() for b in (0, 1)]
    shifts = np.array([[0.3, 0.3], [0.4, -0.2]])

    def shares(order: int) -> list[np.ndarray]:
        grid = Grid.over(10, 1, order).plane()
        points = grid.nodes[:, None] - [[0, 0], *shifts]
        densities = (np.exp(cluster.log_density(points)) for cluster in clusters)
        squares = [grid.hellinger_squared(p[:, :1], p[:, 1:]) for p in densities]
        return [square * 4 * scale**2 / (shifts**2).sum(1) for square in squares]

    used = settled(shares, 4)
    rows = [
        (str(cluster.errors), f"±{cluster.intercept:g}", *(f"{share:.3f}" for share in row))
        for cluster, row in zip(clusters, used, strict=True)
    ]
    columns = ("Errors", "Intercept", *(f"Shift ({a:g}, {b:g})" for a, b in shifts))
    return Finding(
        "At $m = 2$, with a random intercept, on the corners of the box",
        used.max() * (1 + SETTLED) <= 1,
        Method.NUMERIC,
        f"At most {used.max():.1%} of the bound is used.",
        exhibits=[Table("h² as a share of its bound", columns, rows)],
    )


def _shifts(run: Run, scale: sp.Symbol = sigma1) -> Iterator[Finding]:
    yield from (_kernel_shift(size, scale) for size in (1, 2))
    yield _searched_shift(run, CONSTANTS[scale])


def _shifts_with_clusters(run: Run) -> Iterator[Finding]:
    yield from _shifts(run)
    yield _cluster_shift(BOX.least_sd)


SHIFTS = Claim(
    id="T-eq-3.44",
    title="Over the box, the Hellinger distance is Lipschitz in the shift",
    source="Thesis, equations (3.44) and (A.2)",
    statement=(
        r"$\sup_\eta h^2(P_{\theta,\eta}, P_{\theta_0,\eta}) \le |\theta - "
        r"\theta_0|^2/(4\sigma_1^2)$, for one observation or for a cluster with a random "
        "intercept."
    ),
    expected=Verdict.SUPPORTED,
    check=_shifts_with_clusters,
    controls=(
        Variant(r"The same with $\sigma_2$ for $\sigma_1$.", partial(_shifts, scale=sigma2)),
    ),
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-lemma-A.2.3", "T-eq-3.44-product", "T-thm-3.3.1-hellinger", "erratum-X11"),
    covers=("T-eq-A.2",),
    note=(
        "The thesis gives the order; the constant is sharp, at the narrowest kernel and a small "
        "shift. The bound is proved for kernels at $m = 1, 2$. Lemma A.2.3 carries it to mixtures, "
        "which are tested numerically."
    ),
)


def _middle_line(run: Run, power: int) -> Iterator[Finding]:
    c = sp.Symbol("c", positive=True)
    line = 2 - 2 * (1 - c * t**power) ** m
    label = r"The third line is $O(t^2)$, where $t = |\theta - \theta_0|$"
    found = limit_is_finite(label, line / t**2, t, 0)
    step = sp.Rational(1, 100)
    value, true = (
        line.subs({c: 1, m: 2, t: step}),
        2 - 2 * normal_affinity().subs({d: step, sigma: 1}),
    )
    numbers = (
        f" With $m = 2$, constant $c = 1$ and $t = 0.01$ the line is {float(value):.3g}, while "
        f"$h^2$ = {float(true):.3g} for unit normal errors."
    )
    yield replace(found, detail=found.detail + numbers)


X11 = Claim(
    id="erratum-X11",
    title="A missing square in equation (3.44)",
    source="Thesis, third line of equation (3.44)",
    statement=r"$2 - 2(1 - O(|\theta - \theta_0|))^m \le m \times O(|\theta - \theta_0|^2)$.",
    expected=Verdict.REFUTED,
    check=partial(_middle_line, power=1),
    erratum=Erratum(
        correction=Variant(
            r"$2 - 2(1 - O(|\theta - \theta_0|^2))^m \le m \times O(|\theta - \theta_0|^2)$.",
            partial(_middle_line, power=2),
        ),
        consequence="slip",
        effect="None: each factor does have the square, and the final bound of (3.44) is right.",
        may_be_ocr=True,
    ),
)
