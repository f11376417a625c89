"""How the distances compare, and what mixing does to them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.search import Domain, Scales, Several, no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.distances import HELLINGER, KULLBACK_LEIBLER, TOTAL_VARIATION
from symbvm.checks.instances.log_ratio import Function, even
from symbvm.symbolic.integration.grids import even_grid

p, q, t = sp.symbols("p q t", positive=True)
INTEGRANDS = {"$h^2$": (sp.sqrt(p) - sp.sqrt(q)) ** 2, "$K$": p * sp.log(p / q)}
# The masses of a law on four points, up to a factor. The first and the last are mirror images.
MASSES = Several(Scales(1e-4, 1), 4)
INTEGRATE = "An inequality at every point holds between the integrals."


def claims() -> Iterator[Claim]:
    check = partial(comparisons, pinsker=sp.S(2), hellinger=sp.S(2))
    yield Claim(
        id="T-sec-3.3.1-metrics",
        title="Total variation against Kullback-Leibler and Hellinger",
        source="Thesis, section 3.3.1, and the proofs of Lemmas A.2.1 and A.2.2",
        statement=r"$d_V^2 \le {pinsker} K$, and $h^2 \le d_V \le {hellinger} h$.".format(
            **check.keywords
        ),
        hypotheses=(TOTAL_VARIATION, KULLBACK_LEIBLER, HELLINGER),
        scope="whole",
        check=check,
        controls=(
            Variant(r"$d_V^2 \le 1.98\,K$.", partial(check, pinsker=sp.Rational(99, 50))),
            Variant(r"$d_V \le 1.98\,h$.", partial(check, hellinger=sp.Rational(99, 50))),
        ),
        expected=Verdict.PROVED,
        note="The first is Pinsker's inequality. The last is behind the remark that total "
        "variation and Hellinger distance give the same topology.",
    )

    yield Claim(
        id="T-lemma-A.2.3",
        title="A common mixing law cannot increase the Hellinger distance",
        source="Thesis, Lemma A.2.3",
        statement=r"$\sup_\eta h(P_{\theta,\eta}, P_{\theta_0,\eta}) \le "
        r"\sup_z h(P_\theta(\cdot|z), P_{\theta_0}(\cdot|z))$, where $P_{\theta,\eta}$ is the "
        r"mixture of the laws $P_\theta(\cdot|z)$ over $z \sim \eta$.",
        hypotheses=(HELLINGER,),
        scope="whole",
        check=mixing,
        controls=(
            Variant(
                "The same holds with 99% of the bound.", partial(mixing, share=sp.Rational(99, 100))
            ),
            Variant(
                "The same holds when one mixing law is the other stretched by 1%.",
                partial(mixing, stretch=1.01),
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="P-lemma-1-sym",
        title="Symmetrising brings densities closer",
        source="Paper, section 3.1, behind Lemma 1",
        statement=r"With $\bar p(x) = (p(x) + p(-x))/2$, $h(\bar p, \bar q) \le h(p, q)$. If $p_0$ "
        r"is symmetric, then $K(p_0, \bar p) \le K(p_0, p)$.",
        hypotheses=(HELLINGER, KULLBACK_LEIBLER),
        scope="step",
        by_hand=(
            "These inequalities carry an entropy bound and a Kullback-Leibler neighbourhood over "
            "to the symmetrised prior. The rest of Lemma 1 is not checked.",
        ),
        check=symmetrising,
        controls=(
            Variant("The same holds for a skewed $p_0$.", partial(symmetrising, skewed=True)),
        ),
        expected=Verdict.PROVED,
        note="The paper does not display these inequalities, and we have not seen the supplement "
        "that proves Lemma 1. They are our guess at a step of that proof.",
    )


def _distances(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """d_V, h² and K, between two laws on finitely many points."""
    f, g = first / first.sum(), second / second.sum()
    return abs(f - g).sum(), ((np.sqrt(f) - np.sqrt(g)) ** 2).sum(), f @ np.log(f / g)


def comparisons(run: Run, pinsker: sp.Expr, hellinger: sp.Expr) -> Iterator[Finding]:
    yield from _pinsker(pinsker)
    a, b, h = sp.symbols("a b h", positive=True)
    roots, larger = r"With $\sqrt{p} = a \ge b = \sqrt{q}$,", {a: (b, sp.oo)}
    label = f"{roots} the integrand of $h^2$ is at most that of $d_V$"
    yield rules.by_rule(proved_at_most(label, (a - b) ** 2, a**2 - b**2, larger), INTEGRATE)
    label = rf"{roots} $|p - q| \le (a - b)^2/(2t) + t(p + q)$ for every $t > 0$"
    bound, squares = (a - b) ** 2 / (2 * t) + t * (a**2 + b**2), [t * (a - b) ** 2 / 2]
    yield rules.by_rule(proved_at_most(label, a**2 - b**2, bound, terms=squares), INTEGRATE)
    label = r"So $d_V \le h^2/(2t) + 2t$, which at $t = h/2$ is the stated multiple of $h$"
    yield proved_at_most(label, (h**2 / (2 * t) + 2 * t).subs(t, h / 2), hellinger * h)

    def sides(P: np.ndarray, Q: np.ndarray) -> tuple[list[float], list[float]]:
        tv, h2, kl = _distances(P, Q)
        return [tv**2, h2, tv], [float(pinsker) * kl, tv, float(hellinger) * np.sqrt(h2)]

    label = "All three hold for laws on four points"
    found = no_counterexample(label, sides, {"P": MASSES, "Q": MASSES}, run.rng(), floor=1e-5)
    yield found.as_illustration()


def _pinsker(constant: sp.Expr) -> Iterator[Finding]:
    ratio, distance = sp.symbols("r d_V", positive=True)
    weight = (2 * ratio + 4) / 3
    margin = ratio * sp.log(ratio) - ratio + 1 - (ratio - 1) ** 2 / weight
    label = rf"With $r = p/q$, the function $g = {sp.latex(margin)}$"
    touching = sp.Matrix([margin, margin.diff(ratio)]).subs(ratio, 1)
    yield identical(f"{label} and its slope are 0 at $r = 1$", touching, sp.zeros(2, 1))
    convex = proved_at_most("It is convex", 0, sp.factor(margin.diff(ratio, 2)))
    yield rules.by_rule(convex, "A convex function lies above its tangent, so it is at least 0.")
    label = r"So $t\,|r - 1| \le r \log r - r + 1 + t^2 (r + 2)/6$ for every $t > 0$"
    slack = t**2 * weight / 4
    square = proved_at_most(label, t * abs(ratio - 1), (ratio - 1) ** 2 / weight + slack)
    yield rules.by_rule(square, INTEGRATE)
    # The slack is linear in r, whose mean under q is 1.
    least_divergence = (t * distance - slack.subs(ratio, 1)).subs(t, distance)
    label = r"So $t\,d_V \le K + t^2/2$, which at $t = d_V$ is the first inequality"
    yield proved_at_most(label, distance**2, constant * least_divergence)


def mixing(run: Run, share: sp.Expr = sp.S.One, stretch: float = 1) -> Iterator[Finding]:
    yield from rules.jensen_applies("$h^2$", INTEGRANDS["$h^2$"], p, q)
    square, largest = sp.symbols("H S", positive=True)
    averaged = rules.mixture_at_most(
        "So $h^2$ between the mixtures is at most the mean over $z$ of the components' own $H$, "
        "and that is at most their supremum $S$",
        square,
        share**2 * largest,
        {square: (0, largest)},
        over=[square],
    )
    yield rules.by_rule(averaged, "Tonelli's theorem exchanges the two integrals.")
    grid = even_grid(16, 0.1)

    def sides(density: Pairs, θ: float) -> tuple[float, float]:
        other = replace(density, locations=stretch * density.locations)
        mixed = grid.hellinger_squared(density.density(grid.nodes), other.density(grid.nodes - θ))
        between_kernels = -2 * np.expm1(-((θ / density.scales) ** 2) / 8)
        return float(mixed), float(share**2) * between_kernels.max()

    label = f"The bound holds for shifts of normal mixtures, in the box with {BOX}"
    domain: Domain = {"density": BOX, "θ": Scales(0.001, 3)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=120).as_illustration()


def symmetrising(run: Run, skewed: bool = False) -> Iterator[Finding]:
    for name, integrand in INTEGRANDS.items():
        yield from rules.jensen_applies(name, integrand, p, q)
    x = sp.Symbol("x", real=True)
    p0: Function = sp.exp if skewed else even("p")
    label = "The truth is its own symmetrisation"
    found = identical(label, (p0(x) + p0(-x)) / 2, p0(x))
    yield rules.by_rule(found, "Reflecting both densities changes neither distance.")

    def sides(P: np.ndarray, Q: np.ndarray) -> tuple[list[float], list[float]]:
        truth, model = P if skewed else P + P[::-1], Q + Q[::-1]
        closer = [_distances(P + P[::-1], model)[1], _distances(truth, model)[2]]
        return closer, [_distances(P, Q)[1], _distances(truth, Q)[2]]

    label = "Both inequalities hold for laws on four points"
    found = no_counterexample(label, sides, {"P": MASSES, "Q": MASSES}, run.rng(), floor=1e-5)
    yield found.as_illustration()


CLAIMS = tuple(claims())
