"""The two halves of posterior consistency: enough evidence, and good tests."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy
import sympy as sp
from flint import arb

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.inequality import each_at_most, proved_at_most
from symbvm.checks.evidence.search import Between, Domain, OneOf, Scales, Several, no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.distances import HELLINGER
from symbvm.symbolic import ball
from symbvm.symbolic.integration.grids import even_grid

# The values of h/M over which a supremum is taken.
SHARES_OF_M = np.linspace(-1, 1, 5)
NEIGHBOURHOODS = (
    r"$K_n(\epsilon, M)$ holds the $\eta$ for which the largest $\log(p_0/p_{\theta,\eta})$ over "
    r"$|\theta - \theta_0| \le M/\sqrt{n}$ has its first two moments below $\epsilon^2$. "
    r"$K(\epsilon)$ is the same set with $M = 0$."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-lemma-A.1.1",
        title="The evidence is seldom much smaller than the prior mass near the truth",
        source="Thesis, Lemma A.1.1",
        statement=r"The evidence $\int \prod_i (p_{\theta_0 + h_n/\sqrt{n},\eta}/p_0)(X_i)\, "
        r"d\Pi(\eta)$ falls below $e^{-(1+C) n \epsilon^2} \Pi(K_n(\epsilon, M))$ with probability "
        r"at most $1/(C^2 n \epsilon^2)$.",
        hypotheses=(NEIGHBOURHOODS, r"$|h_n| \le M$, and $h_n$ may depend on the data."),
        scope="instance",
        covers={"T-eq-A.5": Covered("instance")},
        check=evidence,
        controls=(
            Variant(
                "The same holds with 95% of the bound.",
                partial(evidence, share=0.95),
                smallest_error="a bound that is 5% too small",
            ),
            Variant(
                r"The same holds with the prior mass outside $K_n(\epsilon, M)$ counted too.",
                partial(evidence, count_all=True),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="The search is over tosses of a coin, with a prior on two values of its log odds, "
        "which $h_n$ shifts. The probability is exact, and every $C$ is tried. A coin that seldom "
        "shows heads nearly attains the bound.",
    )

    yield Claim(
        id="T-lemma-A.1.2-two-laws",
        formerly=("T-lemma-A.1.2",),
        title="Hellinger separation gives an exponentially good test between two laws",
        source="Thesis, proof of Lemma A.1.2",
        statement=r"If two laws are at least $\epsilon/3$ apart in Hellinger distance, the two "
        r"errors of the likelihood ratio test on $n$ observations sum to at most "
        r"$e^{-n\epsilon^2/18}$.",
        hypotheses=(HELLINGER,),
        scope="step",
        by_hand=(
            r"The errors sum to $\int \min(p, q)$, and affinities multiply over observations.",
            "A minimax theorem of Le Cam and Birgé, which is quoted, passes from two laws to "
            "Hellinger balls.",
            r"Finitely many balls cover the alternative, and by (A.2) a small shift of $\theta$ "
            "stays within them. These last two steps are the substance of the lemma.",
        ),
        rests_on=("T-eq-3.44-product",),
        check=partial(testing, separation=sp.Rational(1, 3), divisor=18),
        controls=(
            Variant(
                r"The same holds for laws only $\epsilon/4$ apart.",
                partial(testing, separation=sp.Rational(1, 4), divisor=18),
            ),
        ),
        expected=Verdict.PROVED,
    )

    yield Claim(
        id="T-lemma-A.2.4",
        title="Kullback-Leibler neighbourhoods survive a local shift",
        source="Thesis, Lemma A.2.4 and equation (A.4)",
        statement=r"For $L = 1.5$ and any $M > 0$ and $\epsilon > 0$, $K(\epsilon) \subset "
        r"K_n(L\epsilon, M)$ for large $n$.",
        hypotheses=(NEIGHBOURHOODS, IN_THE_BOX),
        scope="instance",
        rests_on=("T-lemma-3.2.2", "T-eq-3.23"),
        covers={"T-eq-A.4": Covered("instance")},
        check=partial(perturbed, widening=1.5),
        controls=(
            Variant(
                "The same holds with $L = 0.99$.",
                partial(perturbed, widening=0.99),
                smallest_error="a constant $L$ that is 1% below the least true one",
            ),
            Variant(
                "The same holds with shifts of up to 0.05 at every $n$.",
                partial(perturbed, widening=1.5, least_shift=0.05),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=r"The lemma says only that some $L$ will do. Its proof gives any $L > \sqrt{2}$, and "
        f"says which $n$ is large enough for 1.5. The search is over the box with {BOX}, and the "
        "supremum is over five shifts.",
    )


def evidence(run: Run, share: float = 1, count_all: bool = False) -> Iterator[Finding]:
    def sides(
        n: int, heads: float, offsets: np.ndarray, prior: float, shift: float
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """ε is the least for which K_n holds the first member."""
        chances, masses = np.array([1 - heads, heads]), np.array([prior, 1 - prior])
        log_odds = scipy.special.logit(heads) + offsets + shift * SHARES_OF_M[:, None]
        # With axes (h, member, side of the coin).
        log_ratios = scipy.special.log_expit(log_odds[..., None] * [-1, 1]) - np.log(chances)
        worst = -log_ratios.min(axis=0)
        radii = np.maximum(worst @ chances, worst**2 @ chances)
        mass, counts = 1 if count_all else masses @ (radii <= radii[0]), np.arange(n + 1)
        totals = log_ratios @ [n - counts, counts]
        least = np.logaddexp.reduce(totals + np.log(masses)[:, None], axis=1).min(axis=0)
        # The greatest C at which each count of heads is in the event.
        c = (np.log(mass) - least) / (n * radii[0]) - 1
        law = scipy.special.comb(n, counts) * heads**counts * (1 - heads) ** (n - counts)
        tried = c[c > 0]
        return (
            ((c >= tried[:, None]) @ law, share / (tried**2 * n * radii[0])) if any(tried) else None
        )

    domain: Domain = {
        "n": OneOf([1, 2, 3, 5, 10, 30, 100]),
        "heads": Scales(1e-6, 0.5),
        "offsets": Several(Scales(0.01, 10, signed=True), 2),
        "prior": Scales(1e-4, 0.9999),
        "shift": Between(0, 1),
    }
    label = "The probability is at most its bound"
    yield no_counterexample(label, sides, domain, run.rng(), tries=600)


def testing(run: Run, separation: sp.Rational, divisor: int) -> Iterator[Finding]:
    a, b, u, h, epsilon, n = sp.symbols("a b u h epsilon n", positive=True)
    label = r"With $\sqrt{p} = a \ge b = \sqrt{q}$, $\min(p, q)$ is at most $\sqrt{pq}$"
    yield proved_at_most(label, b**2, a * b, {a: (b, sp.oo)})
    label = r"The affinity $1 - u$ of one observation is at most $e^{-u}$, where $u = h^2/2$"
    yield proved_at_most(label, 1 - sp.exp(-u), u)
    yield proved_at_most(
        "For $n$ observations the exponent is at least the stated one",
        n * epsilon**2 / divisor,
        n * h**2 / 2,
        {h: (separation * epsilon, sp.oo)},
    )
    cases = {}
    for radius, size in ((1, 10), (1, 100), (1, 1000), (0.1, 100_000)):
        # The best test between N(0, 1) and N(d, 1) has both errors Φ(-√n d/2).
        gap = (-8 * (1 - (ball(separation) * ball(radius)) ** 2 / 2).log()).sqrt()
        errors = (gap * (arb(size) / 8).sqrt()).erfc()
        cases[f"ε = {radius}, n = {size}"] = errors, (-size * ball(radius) ** 2 / divisor).exp()
    yield each_at_most("The exact errors for two normal laws obey it", cases).as_illustration()


def perturbed(run: Run, widening: float, least_shift: float = 0) -> Iterator[Finding]:
    grid = even_grid(12, 0.08)
    envelope = (np.abs(grid.nodes) + BOX.location_bound + 1) / BOX.least_sd**2  # Q, for |θ| ≤ 1

    def sides(truth: Pairs, other: Pairs, share: float) -> tuple[list[float], list[float]] | None:
        model, log_truth = truth.blended(other, share), truth.log_pdf(grid.nodes)

        def radius(shifts: np.ndarray) -> float:
            """The least ε²: the larger moment of the largest log(p0/p) over `shifts`."""
            least = model.log_pdf(grid.nodes[:, None] - shifts).min(axis=1)
            return grid.log_ratio_moments(log_truth, least).max()

        square = radius(np.zeros(1))
        if not 1e-12 < square <= 1:
            return None
        mean_q, mean_square_q = (grid.integral(np.exp(log_truth) * envelope**k) for k in (1, 2))
        # The M/√n from which the proof's two bounds are below 2.25 ε².
        shift = min(1.25 * square / mean_q, np.sqrt(square / (8 * mean_square_q)))
        local, joint = radius(max(shift, least_shift) * SHARES_OF_M), radius(np.array([square]))
        return [local, joint], [widening**2 * square, (2 + 2 * mean_square_q) * square]

    label = (
        r"From the proof's $n$ on, both moments are at most $L^2 \epsilon^2$. At "
        r"$|\theta - \theta_0| = \epsilon^2$ they are at most the proof's constant times "
        r"$\epsilon^2$, as (A.4) says"
    )
    domain: Domain = {"truth": BOX, "other": BOX, "share": Scales(1e-4, 1)}
    yield no_counterexample(label, sides, domain, run.rng(), tries=100)


CLAIMS = tuple(claims())
