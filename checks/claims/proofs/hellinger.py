"""The Hellinger distance under shifts and products."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.calculus import limit_is, limit_is_finite
from symbvm.checks.evidence.identity import identical, values_agree
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.search import Between, Domain, Scales, no_counterexample
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import (
    ATOMS,
    CONSTANTS,
    IN_THE_BOX,
    phi,
    sigma,
    sigma1,
    too_tight,
    x,
)
from symbvm.checks.instances.distances import HELLINGER, shifted
from symbvm.symbolic import Estimate
from symbvm.symbolic.distances import enclosed_hellinger_squared
from symbvm.symbolic.integration.grids import Grid, even_grid

d, n, t = sp.symbols("d n t", positive=True)
m = sp.Symbol("m", integer=True, positive=True)
# The affinity ∫√(pq) = 1 - h²/2 of two normal densities d apart is exp(-EXPONENT).
EXPONENT = d**2 / (8 * sigma**2)
Combination = Callable[[Sequence], sp.Expr]


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-3.3.1-hellinger-corrected",
        formerly=("T-thm-3.3.1-hellinger",),
        title="The Hellinger distance between two normal densities",
        source="Thesis, proof of Theorem 3.3.1, as corrected by erratum-X5",
        statement=r"With $d = |z_1 - z_2|$, $h^2(N(z_1, \sigma^2), N(z_2, \sigma^2)) = "
        r"2 - 2\exp(-d^2/(8\sigma^2)) \le d^2/(4\sigma^2)$.",
        hypotheses=(HELLINGER,),
        scope="corrected",
        check=normal_pair,
        controls=(Variant("The same holds with both halved.", partial(normal_pair, factor=1)),),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="erratum-X5",
        title="The limit variance in Theorem 3.3.1, and the Hellinger formula in its proof",
        source="Thesis, Theorem 3.3.1 and its proof",
        statement=r"The posterior of $\sqrt{n}(\theta - \theta_0)$ tends to $N(\Delta_n, I)$, "
        r"where $I$ is the Fisher information. Normal densities $d$ apart have "
        r"$h^2 = 1 - \exp(-d^2/(8\sigma^2 n)) \le d^2/(8\sigma^2 n)$.",
        hypotheses=(HELLINGER,),
        scope="whole",
        covers={
            "T-thm-3.3.1": Covered("whole", "Only the missing inverse makes it false as printed."),
            "T-thm-3.3.1-hellinger": Covered("whole"),
        },
        check=theorem_as_printed,
        erratum=Erratum(
            correction=Variant(
                r"The limit is $N(\Delta_n, 1/I)$, and "
                r"$h^2 = 2 - 2\exp(-d^2/(8\sigma^2)) \le d^2/(4\sigma^2)$.",
                lambda run: [_limit_variance(-1), *normal_pair(run)],
            ),
            consequence="slip",
            effect="None. Theorems 3.1.1 and 3.3.2 have the inverse, and condition (A.2) needs "
            "only the order of $h$. The missing inverse may be lost in transcription. The formula "
            "follows the convention that halves $h^2$, which is not the one that Chapter 1 "
            r"defines. Its $n$ belongs there if the means are $d/\sqrt{n}$ apart.",
            may_be_ocr=True,
        ),
        expected=Verdict.REFUTED,
        note=r"The example has a point prior on the true normal errors, and $N(0, 1)$ on $\theta$.",
    )

    yield Claim(
        id="T-eq-3.44-product",
        title="The Hellinger affinity multiplies over independent coordinates",
        source="Thesis, second line of equation (3.44)",
        statement=r"$h^2(P_1 \times \cdots \times P_m, Q_1 \times \cdots \times Q_m) = "
        r"2 - 2 \prod_j (1 - h^2(P_j, Q_j)/2)$.",
        hypotheses=(HELLINGER,),
        scope="step",
        by_hand=(
            "Fubini's theorem lets the expanded square be integrated one coordinate at a time.",
            "Two factors give any number, by induction.",
        ),
        check=partial(products, combine=lambda h2: 2 - 2 * sp.prod(1 - each / 2 for each in h2)),
        controls=(Variant("The $h^2$ of the factors add up.", partial(products, combine=sum)),),
        expected=Verdict.PROVED,
    )

    check = partial(shifts, bound=d**2 / (4 * sigma1**2))
    yield Claim(
        id="T-eq-3.44-corrected",
        formerly=("T-eq-3.44",),
        title="Over the box, the Hellinger distance is Lipschitz in the shift",
        source="Thesis, equation (3.44), as corrected by erratum-X11",
        statement=r"With $d = |\theta - \theta_0|$, $\sup_\eta h^2(P_{\theta,\eta}, "
        rf"P_{{\theta_0,\eta}}) \le {sp.latex(check.keywords['bound'])}$, for one observation or "
        "for a cluster with a random intercept.",
        hypotheses=(HELLINGER, IN_THE_BOX),
        scope="corrected",
        by_hand=(
            "The exponents of a cluster's coordinates add up, by T-eq-3.44-product.",
            "Lemma A.2.3 carries the bound from products of kernels to their mixtures.",
        ),
        rests_on=(
            "T-lemma-A.2.3",
            "T-eq-3.44-product",
            "T-thm-3.3.1-hellinger-corrected",
            "erratum-X11",
        ),
        covers={"T-eq-A.2": hypothesis("The three models meet it, with errors in the box.")},
        check=check,
        controls=(too_tight(check),),
        expected=Verdict.PROVED,
        note="The thesis gives the order. The constant is sharp, at the narrowest kernel and a "
        "small shift.",
    )

    yield Claim(
        id="erratum-X11",
        title="A missing square in equation (3.44)",
        source="Thesis, third line of equation (3.44)",
        statement=r"$2 - 2(1 - O(|\theta - \theta_0|))^m \le m \times O(|\theta - \theta_0|^2)$.",
        scope="whole",
        covers={"T-eq-3.44": Covered("whole", "Its third line is false; its conclusion is right.")},
        check=partial(middle_line, power=1),
        erratum=Erratum(
            correction=Variant(
                r"$2 - 2(1 - O(|\theta - \theta_0|^2))^m \le m \times O(|\theta - \theta_0|^2)$.",
                partial(middle_line, power=2),
            ),
            consequence="slip",
            effect="None. Each factor does have the square, and the final bound of (3.44) is "
            "right.",
            may_be_ocr=True,
        ),
        expected=Verdict.REFUTED,
    )


def _normal_affinity() -> Finding:
    label = rf"$\int \sqrt{{pq}} = \exp(-{sp.latex(EXPONENT)})$ for normal densities $d$ apart"
    between = sp.exp(-EXPONENT) * phi(x + d / 2, sigma)
    found = identical(label, phi(x, sigma) * phi(x + d, sigma), between**2)
    return rules.by_rule(found, "The root is that factor times a normal density, of integral 1.")


def normal_pair(run: Run, factor: int = 2, stray: sp.Expr = sp.S.One) -> Iterator[Finding]:
    yield _normal_affinity()
    distance, exponent = 2 - 2 * sp.exp(-EXPONENT), d**2 / (8 * sigma**2 * stray)
    formula, example = factor * (1 - sp.exp(-exponent)), {d: 1, sigma: 1, n: 1}
    yield identical("The formula for $h^2$ is right", distance, formula, example=example)
    yield proved_at_most("The bound on $h^2$ holds", distance, factor * exponent)


def theorem_as_printed(run: Run) -> Iterator[Finding]:
    affinity, *printed = normal_pair(run, factor=1, stray=n)
    yield from (_limit_variance(1), affinity.as_premise(), *printed)


def normal_posterior() -> tuple[sp.Expr, sp.Expr]:
    """Mean and variance of θ given n draws from N(θ, σ²) with mean x, under the prior N(0, 1)."""
    theta = sp.Symbol("theta", real=True)
    log_posterior = -n * (x - theta) ** 2 / (2 * sigma**2) - theta**2 / 2
    variance = -1 / log_posterior.diff(theta, 2)
    return variance * log_posterior.diff(theta).subs(theta, 0), variance


def _limit_variance(power: int) -> Finding:
    """That the limiting posterior variance is I^power, where I = 1/σ²."""
    found = limit_is(
        r"For $N(0, \sigma^2)$ errors, the posterior variance of $\sqrt{n}\,\theta$ has the stated "
        "limit",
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


def _integrated(integrand: sp.Expr, roots: Sequence[tuple[sp.Symbol, ...]]) -> sp.Expr:
    """Integrate, one coordinate after another, a quadratic form in each pair (√p, √q).

    Each entry of `roots` is (√p, √q, ρ), and ρ stands for ∫√(pq).
    """
    for a, b, affinity in roots:
        form = sp.Poly(integrand, a, b)
        integrand = form.coeff_monomial(a * a) + form.coeff_monomial(b * b)
        integrand += affinity * form.coeff_monomial(a * b)
    return integrand


def products(run: Run, combine: Combination) -> Iterator[Finding]:
    for factors in (2, 5):
        roots = [sp.symbols(f"a{j} b{j} rho{j}", positive=True) for j in range(factors)]
        first, second, _ = map(sp.prod, zip(*roots, strict=True))
        squares = [_integrated((a - b) ** 2, [(a, b, rho)]) for a, b, rho in roots]
        yield identical(
            f"The formula holds for {factors} factors with any densities",
            _integrated((first - second) ** 2, roots),
            combine(squares),
            example={rho: sp.S.Half for *_, rho in roots},
        )
    pairs = [(laws.e4(), laws.e5()), (laws.normal(), shifted(laws.skewed(), 1))]
    grid = Grid.over(12, 1).plane()
    p, q = (f.pdf(grid.nodes[:, 0]) * g.pdf(grid.nodes[:, 1]) for f, g in zip(*pairs, strict=True))
    stated = combine([enclosed_hellinger_squared(*pair, digits=12) for pair in pairs])
    found = values_agree(
        "Quadrature over the plane agrees with it, for two pairs of normal mixtures",
        float(grid.hellinger_squared(p, q)),
        Estimate.of(stated),
        error=1e-8,
    )
    yield found.as_illustration()


def shifts(run: Run, bound: sp.Expr) -> Iterator[Finding]:
    yield _normal_affinity()
    label = "If the affinity is $e^{-t}$, then $h^2$ is at most $2t$"
    yield proved_at_most(label, 2 - 2 * sp.exp(-t), 2 * t)
    label = "A coordinate that is shifted by $d$ adds at most the bound to $2t$"
    yield proved_at_most(label, 2 * EXPONENT, bound, ATOMS.region)
    plane, limit = even_grid(12, 0.5).plane(), sp.lambdify(d, bound.subs(CONSTANTS))

    def sides(errors: Pairs, intercept: float, length: float, angle: float) -> tuple[float, float]:
        shift = length * np.array([[0, 0], [np.cos(angle), np.sin(angle)]])
        p, q = Cluster(errors, intercept).density(plane.nodes - shift[:, None])
        return float(plane.hellinger_squared(p, q)), limit(length)

    domain: Domain = {
        "errors": BOX,
        "intercept": Between(0, BOX.location_bound),
        "length": Scales(0.01, 2),
        "angle": Between(0, np.pi),
    }
    label = f"The bound holds for clusters of two, in the box with {BOX}"
    found = no_counterexample(label, sides, domain, run.rng(), tries=40, tolerance=1e-4)
    yield found.as_illustration()


def middle_line(run: Run, power: int) -> Iterator[Finding]:
    c = sp.Symbol("c", positive=True)
    line, step = 2 - 2 * (1 - c * t**power) ** m, sp.Rational(1, 100)
    label = r"The third line is $O(t^2)$, where $t = |\theta - \theta_0|$"
    found = limit_is_finite(label, line / t**2, t, 0)
    value = line.subs({c: 1, m: 2, t: step})
    true = 2 - 2 * sp.exp(-EXPONENT).subs({d: step, sigma: 1})
    numbers = (
        f" With $m = 2$, constant $c = 1$ and $t = 0.01$ the line is {float(value):.3g}, while "
        f"$h^2$ = {float(true):.3g} for unit normal errors."
    )
    yield replace(found, detail=found.detail + numbers)


CLAIMS = tuple(claims())
