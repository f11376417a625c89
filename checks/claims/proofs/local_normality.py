"""Local asymptotic normality, with the error law right or wrong."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.rate import Ladder, has_rate, is_big_o, tends_to_zero
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.lattice import SIZES, Lattice, Sample, largest, simulated_ladder
from symbvm.checks.instances.nets import (
    EPSILON_0,
    LOCAL_SHIFTS,
    SETTING,
    SHRINKING_NET,
    TRUE_CLUSTER,
    Net,
    cluster_lattice,
    distant_shifts,
    fixed_net,
    pair_grid,
    shifts_between,
    shrinking_net,
    true_information,
    true_lattice,
    true_score,
)
from symbvm.symbolic import X
from symbvm.symbolic.integration.grids import even_grid, focused_grid

FIXED_NET = (
    r"The fixed net holds 20 pairs of atoms spread over the box, and their equal blends with $p_0$."
)


def lan_remainder(
    sample: Sample, log_ratio: np.ndarray, score: np.ndarray, curvature: np.ndarray | float
) -> np.ndarray:
    """The largest remainder, from tables with axes (point, h, member) and (point, member)."""
    h = LOCAL_SHIFTS[:, None]
    linear = h * sample.total(score)[:, None] / np.sqrt(sample.n)
    return largest(sample.total(log_ratio) - linear + h**2 * curvature / 2)


def logistic_is_lan(run: Run, inflation: float = 1) -> Iterator[Finding]:
    law = laws.logistic()
    lattice = Lattice.of(law.pdf, even_grid(32, 0.25))
    x = lattice.points[:, None]
    score = law.score(x)
    curvature = inflation * lattice.mean(score**2)

    def remainder(sample: Sample) -> np.ndarray:
        log_ratio = law.log_pdf(x - LOCAL_SHIFTS / np.sqrt(sample.n)) - law.log_pdf(x)
        return lan_remainder(sample, log_ratio[..., None], score, curvature)

    yield has_rate(
        r"Logistic errors: the largest remainder over $|h| \le 2$ falls as $n^{-1/2}$",
        simulated_ladder(run, lattice, remainder, "largest remainder"),
        -0.5,
    )


def models_are_lan(run: Run) -> Iterator[Finding]:
    h, (n, sigma) = sp.Symbol("h", real=True), sp.symbols("n sigma", positive=True)
    log_p = -(X**2) / (2 * sigma**2) - sp.log(sigma * sp.sqrt(2 * sp.pi))
    yield identical(
        "Normal errors: each observation gives its share of the expansion, with no remainder",
        log_p.subs(X, X - h / sp.sqrt(n)) - log_p,
        -h / sp.sqrt(n) * log_p.diff(X) - h**2 / (2 * n * sigma**2),
    )
    yield from logistic_is_lan(run)


LAN = Claim(
    id="T-eq-2.1",
    title="Smooth location models are locally asymptotically normal",
    source="Thesis, equation (2.1) and Theorem 2.1.1",
    statement=(
        r"$\sum_i \log \frac{p_{\theta + h/\sqrt{n}}}{p_\theta}(X_i) = \frac{h^T}{\sqrt{n}} "
        r"\sum_i \dot\ell_\theta(X_i) - \frac{1}{2} h^T I_\theta h + o_P(1)$."
    ),
    hypotheses=("The model is differentiable in quadratic mean.",),
    rests_on=("T-sec-2.1-qmd",),
    check=models_are_lan,
    controls=(Variant("The same with $2I$ for $I$.", partial(logistic_is_lan, inflation=2)),),
    expected=Verdict.SUPPORTED,
    note="Logistic observations are counted on a lattice of step 0.25.",
)


def misspecified_expansion(
    run: Run, curvature: Callable[[Net], np.ndarray] = Net.curvature
) -> Iterator[Finding]:
    def remainder(sample: Sample) -> np.ndarray:
        net, x = fixed_net(sample.n), sample.points
        log_ratio = net.log_ratio(x, LOCAL_SHIFTS / np.sqrt(sample.n))
        return lan_remainder(sample, log_ratio, net.score(x), curvature(net))

    yield has_rate(
        r"(3.16): over $|h| \le 2$ and the fixed net, the largest remainder falls as $n^{-1/2}$",
        simulated_ladder(run, true_lattice(), remainder, "largest remainder of (3.16)"),
        -0.5,
    )


def score_variance(net: Net) -> np.ndarray:
    return true_lattice().mean(net.score(true_lattice().points) ** 2)


def common_expansion(run: Run, net: Callable[[int], Net] = shrinking_net) -> Iterator[Finding]:
    def remainder(sample: Sample) -> np.ndarray:
        log_ratio = net(sample.n).log_ratio(sample.points, LOCAL_SHIFTS / np.sqrt(sample.n))
        return lan_remainder(sample, log_ratio, true_score()[:, None], true_information())

    yield tends_to_zero(
        r"(2.8): over $\mathcal{H}_n$, the remainder from the expansion of $\eta_0$ vanishes",
        simulated_ladder(run, true_lattice(), remainder, "largest remainder of (2.8)"),
    )


UNIFORM_LAN = Claim(
    id="T-lemma-3.1.1",
    covers=("T-eq-3.16", "P-eq-2.2", "P-eq-2.8"),
    title="Local asymptotic normality holds uniformly over wrong error laws",
    source="Thesis, Lemma 3.1.1; paper, equations (2.2) and (2.8)",
    statement=(
        r"$\sup_{h \in K} \sup_{\eta \in \mathcal{H}_n} |\log \frac{p_{\theta_n(h),\eta}}"
        r"{p_{\theta_0,\eta}} - \frac{h^T}{\sqrt{n}} \dot\ell^{(n)}_{\theta_0,\eta} + \frac{1}{2} "
        r"h^T V_{n,\eta} h| = o_P(1)$, with $V_\eta = E_0[s_\eta s_{\eta_0}]$. If $\mathcal{H}_n$ "
        r"shrinks to $\eta_0$, the score and curvature of $\eta_0$ serve for every $\eta$."
    ),
    hypotheses=("(3.5), (3.10) and (3.11) hold; for the second part, also (3.6) and (3.8).",),
    rests_on=("T-eq-3.5", "T-eq-3.10", "T-eq-3.11", "T-eq-3.6", "T-eq-3.8"),
    check=lambda run: [*misspecified_expansion(run), *common_expansion(run)],
    controls=(
        Variant(
            r"The curvature is $E_0[s_\eta^2]$, as in section 2.1 of the paper.",
            partial(misspecified_expansion, curvature=score_variance),
        ),
        Variant("(2.8) holds on the fixed net.", partial(common_expansion, net=fixed_net)),
    ),
    expected=Verdict.SUPPORTED,
    note=f"{SETTING} {FIXED_NET} {SHRINKING_NET}",
)

STEPS = 0.1 / 2.0 ** np.arange(5)
# Z_i'θ / |θ| for the design Z_i = (1, cos i), i ≤ 8, with θ along (3, 4).
PROJECTIONS = 0.6 + 0.8 * np.cos(np.arange(1, 9))
CLUSTER_PROJECTIONS = np.array([[1.0, 1.0], [1.0, -0.5]])
# Members whose scores a lattice of this step resolves.
CLUSTER_STEP, SMOOTH_BOX = 0.2, replace(BOX, location_bound=1, least_sd=0.7)


def _quadratic_rate(label: str, remainder: Callable[[float], np.ndarray]) -> Finding:
    ratios = [np.abs(remainder(step)).max() / step**2 for step in STEPS]
    ladder = Ladder(STEPS, ratios, size_name="|θ|", value_name="largest remainder / |θ|²")
    return has_rate(rf"{label}, the largest remainder is of order $|\theta|^4$", ladder, 2)


def expansion_along_design(net: Net, label: str) -> Finding:
    lattice = true_lattice()

    def remainder(step: float) -> np.ndarray:
        shifts = step * PROJECTIONS
        terms = lattice.mean(net.log_ratio(lattice.points, shifts))
        terms += np.outer(shifts**2, net.curvature()) / 2
        # The mean over the first n rows, for every n.
        return terms.cumsum(axis=0) / np.arange(1, len(terms) + 1)[:, None]

    return _quadratic_rate(label, remainder)


def expansion_at_worst_member(run: Run) -> Finding:
    step = STEPS[1:2]

    def margin(members: Pairs) -> np.ndarray:
        net = Net(np.ones(1), members)
        expected = true_lattice().mean(net.log_ratio(true_lattice().points, step))[0]
        return -np.abs(expected + net.curvature() * step**2 / 2) / step**4

    worst = BOX.worst_case(margin, run.rng(), population=32, generations=15)
    finding = expansion_along_design(Net(np.ones(1), worst.member[None]), "At the worst member")
    found = f"A search of the box found remainder / θ⁴ = {-worst.margin:.4g}, at {worst.member}."
    return replace(finding, detail=f"{found} {finding.detail}")


def expansion_for_clusters() -> Finding:
    lattice = cluster_lattice(11, CLUSTER_STEP)
    y = lattice.points[:, None]
    models = Cluster(pair_grid(SMOOTH_BOX, 2, 2), 0.4)
    gradient, true_gradient = models.log_derivatives(y)[0], TRUE_CLUSTER.log_derivatives(y)[0]
    at_truth = models.log_density(y)

    def remainder(step: float) -> np.ndarray:
        terms = [
            models.log_density(y - shift)
            - at_truth
            + gradient @ shift * (true_gradient @ shift) / 2
            for shift in step * CLUSTER_PROJECTIONS
        ]
        return lattice.mean(np.stack(terms, axis=1))

    return _quadratic_rate("Random intercept, clusters of two", remainder)


def expansions_hold(run: Run) -> Iterator[Finding]:
    yield expansion_along_design(fixed_net(0), "Regression, over the fixed net")
    yield expansion_at_worst_member(run)
    yield expansion_for_clusters()


DESIGN_EXPANSION = Claim(
    id="T-eq-3.10",
    covers=("T-eq-3.45",),
    title="The expected log ratio is quadratic along the design",
    source="Thesis, equations (3.10) and (3.45)",
    statement=(
        r"$\sup_n \sup_\eta |n^{-1} P_0(\ell^{(n)}_{\theta,\eta} - \ell^{(n)}_{\theta_0,\eta}) + "
        r"\frac{1}{2} (\theta - \theta_0)^T V_{n,\eta} (\theta - \theta_0)| = "
        r"o(|\theta - \theta_0|^2)$."
    ),
    hypotheses=("The error laws are symmetric, and in the box.", "The covariates are bounded."),
    rests_on=("T-thm-3.2.1", "T-ex-3.2.1", "T-thm-3.2.2", "T-ex-3.2.2"),
    check=expansions_hold,
    controls=(
        Variant(
            "The same with each pair of atoms moved by 0.1, which skews its blend with the truth.",
            lambda run: [expansion_along_design(Net(np.array([0.5]), pair_grid(), 0.1), "Skewed")],
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        rf"The design is $Z_i = (1, \cos i)$ for $n \le 8$, and the box {BOX}. {FIXED_NET} The "
        f"clusters take the corners of the smaller box {SMOOTH_BOX}."
    ),
)


def taylor_remainder(net: Net, x: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The log ratio less its linear term, with axes (x, θ, member)."""
    return net.log_ratio(x, shifts) - shifts[:, None] * net.score(x)[:, None]


def remainder_variance_is_small(
    lattice: Lattice, remainder: Callable[[np.ndarray], np.ndarray]
) -> Finding:
    """`remainder` maps the shifts θ to a table with axes (x, θ, member)."""
    h, variances = LOCAL_SHIFTS[LOCAL_SHIFTS > 0], []
    for n in SIZES:
        table = remainder(h / np.sqrt(n))
        variances.append(np.max(n * lattice.mean((table - lattice.mean(table)) ** 2).T / h**4))
    return is_big_o(
        r"The variance of the summed remainder is $O(h^4/n)$",
        Ladder(SIZES, variances, value_name="largest variance / h⁴"),
        -1,
    )


def laplace_variance_is_small(run: Run) -> Iterator[Finding]:
    law = laws.laplace()
    # The remainder lives between 0 and θ, so the nodes crowd there.
    lattice = Lattice.of(law.pdf, focused_grid(30, 1e-4, 2000))
    x = lattice.points[:, None, None]
    yield remainder_variance_is_small(
        lattice,
        lambda t: law.log_pdf(x - t[:, None]) - law.log_pdf(x) - t[:, None] * law.score(x),
    )


def distant_ratio_is_small(run: Run, growth: float = 1 / 3) -> Iterator[Finding]:
    def supremum(sample: Sample) -> np.ndarray:
        h = distant_shifts(sample.n**growth, sample.n)
        log_ratio = fixed_net(sample.n).log_ratio(sample.points, h / np.sqrt(sample.n))
        return largest(sample.centred_total(log_ratio) / h[:, None] ** 2)

    yield tends_to_zero(
        r"(3.12): beyond $M_n$ the centred log ratio is $o(h^2)$",
        simulated_ladder(run, true_lattice(), supremum, "supremum in (3.12)"),
    )


def centred_remainders_are_small(run: Run) -> Iterator[Finding]:
    lattice, net = true_lattice(), fixed_net(0)
    yield remainder_variance_is_small(lattice, partial(taylor_remainder, net, lattice.points))

    def supremum(sample: Sample) -> np.ndarray:
        h = shifts_between(0.5, sample.n ** (1 / 3))
        remainder = taylor_remainder(net, sample.points, h / np.sqrt(sample.n))
        return largest(sample.centred_total(remainder) / np.maximum(1, h[:, None] ** 2))

    yield tends_to_zero(
        r"(3.11): within $M_n$ the centred remainder is $o(1 \vee h^2)$",
        simulated_ladder(run, lattice, supremum, "supremum in (3.11)"),
    )
    yield from distant_ratio_is_small(run)


CENTRED_REMAINDERS = Claim(
    id="T-eq-3.11",
    covers=("T-eq-3.12",),
    title="The random part of the remainder is small",
    source="Thesis, equations (3.11) and (3.12), and the proof of Theorem 3.3.1",
    statement=(
        r"Let $R(h) = \ell^{(n)}_{\theta_n(h),\eta} - \ell^{(n)}_{\theta_0,\eta}$. Uniformly in "
        r"$\eta$, the centred $R(h) - h^T \dot\ell^{(n)}_{\theta_0,\eta}/\sqrt{n}$ has variance "
        r"$O(h^4/n)$, and is $o_P(1 \vee |h|^2)$ over $|h| \le M_n$. The centred $R(h)$ is "
        r"$o_P(|h|^2)$ over $M_n < |h| < \epsilon_0 \sqrt{n}$."
    ),
    hypotheses=("The error laws are in the box.", r"$M_n \to \infty$ and $M_n/\sqrt{n} \to 0$."),
    rests_on=("T-thm-3.3.1-taylor", "T-lemma-3.2.3-iii", "T-lemma-3.3.2-donsker", "T-eq-3.7"),
    check=centred_remainders_are_small,
    controls=(
        Variant("The variance bound holds for Laplace errors.", laplace_variance_is_small),
        Variant("(3.12) holds with $M_n = 1$.", partial(distant_ratio_is_small, growth=0)),
    ),
    expected=Verdict.SUPPORTED,
    note=rf"{SETTING} {FIXED_NET} Here $M_n = n^{{1/3}}$ and $\epsilon_0 = {EPSILON_0}$.",
)
