"""The two halves of posterior consistency: enough evidence, and good tests."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy
import sympy as sp
from flint import arb

from symbvm.checks.engine.claim import Claim, NotApplicable, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.calculus import grows_no_faster
from symbvm.checks.evidence.distribution import proportion_is
from symbvm.checks.evidence.inequality import each_at_most, proved_at_most
from symbvm.checks.instances.box import BOX
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.nets import SETTING, TRUTH, Net, pair_grid, true_lattice
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import ball
from symbvm.symbolic.integration.grids import SETTLED, Grid, settled

# The values of h/M over which a supremum is taken.
SHARES_OF_M = np.linspace(-1, 1, 5)


def _corner_blends(*shares: float) -> Net:
    return Net(np.array(shares), pair_grid(BOX, 2, 2))


def _radii(net: Net, shifts: np.ndarray) -> np.ndarray:
    """Each member's least ε²: the larger moment of the largest log(p0/p) over `shifts`."""

    def larger_moment(order: int) -> np.ndarray:
        grid = Grid.over(11, 0.25, order)
        least = net.log_density(grid.nodes[:, None] - shifts).min(axis=1)
        return grid.log_ratio_moments(TRUTH.log_density(grid.nodes)[:, None], least).max(axis=0)

    return settled(larger_moment, 4)


def _evidence(run: Run, count_all: bool = False) -> Iterator[Finding]:
    n, replications, lattice = 100, 2000, true_lattice()
    net, prior = _corner_blends(0.01, 0.1, 1), np.repeat([0.0005, 0.0005, 0.999], 4) / 4
    shifts = SHARES_OF_M / (10 * np.sqrt(n))
    log_ratios = net.log_density(lattice.points[:, None] - shifts)
    log_ratios -= TRUTH.log_density(lattice.points)[:, None, None]
    totals = lattice.sample(run.rng(), n, replications).total(log_ratios)
    # The lemma lets h depend on the data, so it is chosen to make the evidence least.
    evidence = scipy.special.logsumexp(totals, axis=-1, b=prior).min(axis=1)
    budgets, radii = np.array([1.25, 2, 4, 8]), _radii(net, shifts)
    masses = np.array([1 if count_all else prior[radii <= budget / n].sum() for budget in budgets])
    if not masses.all():
        raise NotApplicable("A neighbourhood has no prior mass, so the bound says nothing.")
    yield proportion_is(
        f"The chance that the evidence is too small, at $n = {n}$, $C = 1$, $M = 0.1$",
        (evidence[:, None] < np.log(masses) - 2 * budgets).sum(axis=0),
        replications,
        1 / budgets,
        "<=",
        names=[
            f"nε² = {b:g}, prior mass {mass:.2g}" for b, mass in zip(budgets, masses, strict=True)
        ],
    )


EVIDENCE = Claim(
    id="T-lemma-A.1.1",
    title="The evidence is seldom much smaller than the prior mass near the truth",
    source="Thesis, Lemma A.1.1",
    statement=(
        r"$\int \prod_i (p_{\theta_n(h_n),\eta}/p_0)(X_i)\, d\Pi(\eta) < e^{-(1+C) n \epsilon^2} "
        r"\Pi(K_n(\epsilon, M))$ has probability at most $1/(C^2 n \epsilon^2)$."
    ),
    expected=Verdict.SUPPORTED,
    check=_evidence,
    controls=(
        Variant(
            r"The same with the prior mass outside $K_n(\epsilon, M)$ counted too.",
            partial(_evidence, count_all=True),
        ),
    ),
    hypotheses=(r"$|h_n| \le M$; it may depend on the data.",),
    covers=("T-eq-A.5",),
    note=(
        f"{SETTING} The prior is on twelve blends of the truth with corners of the box, and $h$ "
        "takes five values. The bound is Chebyshev's, and is far from attained."
    ),
)


def _normal_test_errors(separation: sp.Rational) -> Finding:
    """The best test between N(0, 1) and N(d, 1) has both errors Φ(-√n d/2)."""
    cases = {}
    for epsilon, n in ((1, 10), (1, 100), (1, 1000), (0.1, 100_000)):
        h = ball(separation) * ball(epsilon)
        gap = (-8 * (1 - h * h / 2).log()).sqrt()
        errors = (gap * (arb(n) / 8).sqrt()).erfc()
        cases[f"ε = {epsilon}, n = {n}"] = errors, (-n * ball(epsilon) * ball(epsilon) / 18).exp()
    return each_at_most("The exact sum of errors for normal pairs", cases).as_illustration()


def _testing(run: Run, separation: sp.Rational) -> Iterator[Finding]:
    a, b, u, h, epsilon, n = sp.symbols("a b u h epsilon n", positive=True)
    yield proved_at_most(
        r"The errors sum to $\int \min(p, q)$, and $\min(p, q) \le \sqrt{pq}$: here "
        r"$\sqrt{p} = a \ge b = \sqrt{q}$",
        b**2,
        a * b,
        {a: (b, sp.oo)},
    )
    label = r"The affinity $1 - u$ of one observation is at most $e^{-u}$, where $u = h^2/2$"
    yield grows_no_faster(label, 1 - sp.exp(-u), u, u)
    yield proved_at_most(
        "The exponent for $n$ observations",
        n * epsilon**2 / 18,
        n * h**2 / 2,
        {h: (separation * epsilon, sp.oo)},
    )
    yield _normal_test_errors(separation)


TESTING = Claim(
    id="T-lemma-A.1.2",
    title="Hellinger separation gives exponentially good tests",
    source="Thesis, proof of Lemma A.1.2",
    statement=(
        r"If two laws are at least $\epsilon/3$ apart in Hellinger distance, the two errors of the "
        r"likelihood ratio test on $n$ observations sum to at most $e^{-n\epsilon^2/18}$."
    ),
    expected=Verdict.PROVED,
    check=partial(_testing, separation=sp.Rational(1, 3)),
    controls=(
        Variant(
            r"The same for laws only $\epsilon/4$ apart.",
            partial(_testing, separation=sp.Rational(1, 4)),
        ),
    ),
    rests_on=("T-eq-3.44-product",),
    note=(
        "This settles the constant, for two simple hypotheses. The lemma passes to Hellinger balls "
        "by a minimax theorem of Le Cam and Birgé, which is quoted and is not checked here."
    ),
)


def _envelope_moments() -> tuple[float, float]:
    """E Q and E Q², for the Lipschitz constant Q of Lemma 3.2.2 on |θ| ≤ 1."""
    grid = Grid.over(11, 0.5)
    envelope = (np.abs(grid.nodes) + BOX.location_bound + 1) / BOX.least_sd**2
    first, second = (float(grid.integral(TRUTH.density(grid.nodes) * envelope**k)) for k in (1, 2))
    return first, second


def _perturbed(run: Run, offset: Callable[[float], float] = lambda n: n**-0.5) -> Iterator[Finding]:
    net, widening, (mean_q, mean_square_q) = _corner_blends(0.01, 0.3), 1.5, _envelope_moments()
    radii, sizes = _radii(net, np.zeros(1)), 100.0 ** np.arange(1, 9)
    growth = np.array([_radii(net, offset(n) * SHARES_OF_M) / radii for n in sizes])
    # The n from which the proof's two bounds fall below L²ε², with M = 1.
    enough = np.maximum(
        (mean_q / ((widening**2 - 1) * radii)) ** 2, 2 * mean_square_q / ((widening**2 - 2) * radii)
    )
    worst = growth[sizes[:, None] >= enough].max()
    curves = [
        Series("largest over the members", sizes, growth.max(axis=1)),
        Series("L²", sizes, np.full_like(sizes, widening**2), "reference"),
    ]
    yield Finding(
        rf"Both moments are at most $({widening}\epsilon)^2$ from the $n$ that the proof gives",
        worst * (1 + 2 * SETTLED) <= widening**2,
        Method.NUMERIC,
        f"At most {worst:.4g} ε². That n runs from {enough.min():.1e} to {enough.max():.1e}.",
        exhibits=[Plot("The larger moment over ε²", "n", "ratio", curves, log_x=True, log_y=True)],
    )


def _joint_neighbourhood() -> Finding:
    net, (mean_q, mean_square_q) = _corner_blends(0.01, 0.3), _envelope_moments()
    radii, constant = _radii(net, np.zeros(1)), max(1 + mean_q, 2 + 2 * mean_square_q)
    worst = max(_radii(net, np.array([r]))[k] / r for k, r in enumerate(radii) if r <= 1)
    return Finding(
        r"Equation (A.4): at $|\theta| = \epsilon^2$ both moments are at most $L \epsilon^2$",
        worst * (1 + 2 * SETTLED) <= constant,
        Method.NUMERIC,
        f"They are at most {worst:.4g} ε²; the proof gives L = {constant:.4g} for ε ≤ 1.",
    )


PERTURBATION = Claim(
    id="T-lemma-A.2.4",
    title="Kullback-Leibler neighbourhoods survive a local shift",
    source="Thesis, Lemma A.2.4 and equation (A.4)",
    statement=(
        r"For any $L > \sqrt{2}$, $M > 0$ and $\epsilon > 0$, $K(\epsilon) \subset "
        r"K_n(L\epsilon, M)$ for large $n$. Both sets bound the first two moments of "
        r"$\log(p_0/p_{\theta,\eta})$: the first at $\theta_0$, the second at its worst over "
        r"$|\theta - \theta_0| \le M/\sqrt{n}$."
    ),
    expected=Verdict.SUPPORTED,
    check=lambda run: [*_perturbed(run), _joint_neighbourhood()],
    controls=(
        Variant(
            r"The same with shifts up to 0.05 at every $n$.",
            partial(_perturbed, offset=lambda n: 0.05),
        ),
    ),
    hypotheses=(IN_THE_BOX,),
    rests_on=("T-lemma-3.2.2", "T-eq-3.23"),
    covers=("T-eq-A.4",),
    note=(
        r"The lemma says only that some $L$ will do; its proof gives any $L > \sqrt{2}$. The "
        "members "
        f"are blends of {TRUTH} with the corners of the box {BOX}, each on the boundary of its "
        r"$K(\epsilon)$. The supremum is taken over five shifts."
    ),
)
