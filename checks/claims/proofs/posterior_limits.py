"""Consistency and contraction of the posterior.

The prior on η is finite and θ is integrated on a grid, so no posterior here needs a sampler.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import proportion_is
from symbvm.checks.evidence.rate import Ladder, has_rate, stays_bounded, tends_to_zero
from symbvm.checks.instances.lattice import REPLICATIONS, SIZES, Sample, largest, simulated_ladder
from symbvm.checks.instances.nets import (
    EPSILON_0,
    LOCAL_SHIFTS,
    SETTING,
    SHRINKING_NET,
    TRUE_GRID,
    TRUTH,
    Net,
    distant_shifts,
    fixed_net,
    pair_grid,
    shrinking_net,
    true_information,
    true_lattice,
    true_score,
)
from symbvm.exhibits import Plot, Series
from symbvm.symbolic.integration.grids import focused_grid

# The prior on η has shares 2^-k for k below this. The last is finer than the largest n resolves.
HALVINGS = 12
THETA_REACH = 4.0

FINITE_PRIOR = (
    r"The prior on $\eta$ charges $\eta_0$ and its blends with a share $2^{-k}$, "
    f"$0 \\le k < {HALVINGS}$, of each corner of the box, in proportion to the share."
)
THETA_PRIOR = f"The prior on $\\theta$ is N(1, 1), cut to $|\\theta| \\le {THETA_REACH:g}$."
LACKS_TRUTH = r"The same, under a prior whose every $\eta$ is at least half a corner of the box."


def nuisance_prior(charges_truth: bool) -> tuple[Net, np.ndarray]:
    """The prior's support, and the log of each member's mass, up to a constant."""
    shares = np.append(2.0 ** -np.arange(HALVINGS), 0) if charges_truth else np.array([1, 0.5])
    corners = pair_grid(locations=2, scales=2)
    masses = np.repeat(np.maximum(shares, 2.0**-HALVINGS), len(corners.weights))
    return Net(shares, corners), np.log(masses)


def theta_prior(n: int, zero_order: int = 0, size: int = 100) -> tuple[np.ndarray, np.ndarray]:
    """Nodes for θ, dense within 1/√n of the truth, and the log of their prior masses.

    The density is multiplied by θ^`zero_order`; if that is positive, the prior is not thick.
    """
    grid = focused_grid(THETA_REACH, n**-0.5, size)
    thetas = grid.nodes
    masses = grid.weights * np.exp(-((thetas - 1) ** 2) / 2) * thetas**zero_order
    return thetas, np.log(masses / masses.sum())


def log_joint(sample: Sample, thetas: np.ndarray, net: Net, log_prior: np.ndarray) -> np.ndarray:
    """Log likelihood plus `log_prior`, with axes (replication, θ, member)."""
    return sample.total(net.log_density(sample.points[:, None] - thetas)) + log_prior


def distance_from_truth(net: Net) -> np.ndarray:
    """The Hellinger distance of each member."""
    x = TRUE_GRID.nodes
    return np.sqrt(TRUE_GRID.hellinger_squared(net.density(x), TRUTH.density(x)[:, None]))


def joint_posterior(sample: Sample, charges_truth: bool) -> tuple[np.ndarray, Net, np.ndarray]:
    """The nodes for θ, the support for η, and masses with axes (replication, θ, member)."""
    net, log_masses = nuisance_prior(charges_truth)
    thetas, log_prior = theta_prior(sample.n)
    log_posterior = log_joint(sample, thetas, net, log_prior[:, None] + log_masses)
    return thetas, net, scipy.special.softmax(log_posterior, axis=(1, 2))


def local_log_joint(sample: Sample, net: Net, log_masses: np.ndarray) -> np.ndarray:
    return log_joint(sample, LOCAL_SHIFTS / np.sqrt(sample.n), net, log_masses)


def efficient_centre(sample: Sample) -> np.ndarray:
    """Δ_n."""
    return sample.total(true_score()) / (true_information() * np.sqrt(sample.n))


def scaled_mean(sample: Sample) -> np.ndarray:
    return sample.total(sample.points) / np.sqrt(sample.n)


def parametric_posterior_is_normal(
    run: Run, centre: Callable[[Sample], np.ndarray] = efficient_centre
) -> Iterator[Finding]:
    def total_variation(sample: Sample) -> np.ndarray:
        thetas, log_prior = theta_prior(sample.n, size=400)
        log_likelihood = sample.total(TRUTH.log_density(sample.points[:, None] - thetas))
        posterior = scipy.special.softmax(log_likelihood + log_prior, axis=1)
        h = np.sqrt(sample.n) * thetas
        log_normal = -true_information() * (h - centre(sample)[:, None]) ** 2 / 2
        normal = scipy.special.softmax(log_normal + np.log(np.gradient(h)), axis=1)
        return np.abs(posterior - normal).sum(axis=1) / 2

    ladder = simulated_ladder(run, true_lattice(), total_variation, "total variation")
    yield has_rate(r"The distance to $N(\Delta_n, 1/I)$ falls as $n^{-1/2}$", ladder, -0.5)


PARAMETRIC_BVM = Claim(
    id="T-thm-2.3.1",
    title="Parametric Bernstein-von Mises theorem",
    source="Thesis, Theorem 2.3.1",
    statement=(
        r"The posterior of $\sqrt{n}(\theta - \theta_0)$ approaches $N(\Delta_n, I^{-1})$ in total "
        r"variation, in probability. Here $\Delta_n = \sqrt{n}(\hat\theta_n - \theta_0)$ for a "
        "best regular estimator."
    ),
    hypotheses=(
        "The model is differentiable in quadratic mean, with nonsingular information.",
        r"Uniformly consistent tests of $\theta_0$ against $|\theta - \theta_0| > \epsilon$ exist.",
        r"The prior has a continuous, positive density near $\theta_0$.",
    ),
    rests_on=("T-eq-2.1",),
    check=parametric_posterior_is_normal,
    controls=(
        Variant(
            "The limit is centred at the sample mean, which is regular but not best.",
            partial(parametric_posterior_is_normal, centre=scaled_mean),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        r"The text calls $\Delta_n$ the estimator itself; it must be centred and scaled as here. "
        f"{SETTING} The error law is known. {THETA_PRIOR}"
    ),
)


def posterior_finds_density(run: Run, charges_truth: bool = True) -> Iterator[Finding]:
    net, log_masses = nuisance_prior(charges_truth)

    def mean_distance(sample: Sample) -> np.ndarray:
        log_posterior = sample.total(net.log_density(sample.points)) + log_masses
        return scipy.special.softmax(log_posterior, axis=1) @ distance_from_truth(net)

    ladder = simulated_ladder(run, true_lattice(), mean_distance, "posterior mean of h")
    yield tends_to_zero(
        "The posterior mean of the Hellinger distance to the truth vanishes", ladder
    )


SCHWARTZ = Claim(
    id="T-thm-2.3.4",
    title="Schwartz's consistency theorem",
    source="Thesis, Theorem 2.3.4",
    statement=(
        "A prior that charges every Kullback-Leibler neighbourhood of the truth has a consistent "
        "posterior, provided that uniformly consistent tests exist."
    ),
    hypotheses=(
        "The model is dominated.",
        "For every radius, the truth can be tested against the outside of the ball, uniformly.",
    ),
    check=posterior_finds_density,
    controls=(Variant(LACKS_TRUTH, partial(posterior_finds_density, charges_truth=False)),),
    expected=Verdict.SUPPORTED,
    note=(
        "The theorem gives almost sure convergence; a simulation sees convergence in probability. "
        f"{SETTING} The location is known. {FINITE_PRIOR}"
    ),
)


def posteriors_are_consistent(run: Run, charges_truth: bool = True) -> Iterator[Finding]:
    def perturbed(sample: Sample) -> np.ndarray:
        net, log_masses = nuisance_prior(charges_truth)
        conditionals = scipy.special.softmax(local_log_joint(sample, net, log_masses), axis=2)
        return largest(conditionals @ distance_from_truth(net))

    def joint(sample: Sample) -> np.ndarray:
        thetas, net, masses = joint_posterior(sample, charges_truth)
        return np.tensordot(masses, np.abs(thetas)[:, None] + distance_from_truth(net))

    yield tends_to_zero(
        r"Given $\theta = h/\sqrt{n}$, for the worst $|h| \le 2$, the mean of $d_H$ vanishes",
        simulated_ladder(run, true_lattice(), perturbed, "conditional mean distance"),
    )
    yield tends_to_zero(
        r"The joint posterior mean of $|\theta - \theta_0| + d_H(\eta, \eta_0)$ vanishes",
        simulated_ladder(run, true_lattice(), joint, "posterior mean of |θ| + distance"),
    )


CONSISTENCY = Claim(
    id="T-thm-A.1.1",
    covers=("T-thm-A.1.2", "T-eq-3.13", "T-eq-3.17", "P-eq-2.6"),
    title="Consistency of the joint and the perturbed posterior",
    source="Thesis, Theorems A.1.1 and A.1.2",
    statement=(
        r"For every $\epsilon > 0$ and bounded random $h_n$, "
        r"$\Pi(d_H(\eta, \eta_0) > \epsilon \mid \theta = \theta_0 + h_n/\sqrt{n}, X) \to 0$ and "
        r"$\Pi(|\theta - \theta_0| < \epsilon, d_H(\eta, \eta_0) < \epsilon \mid X) \to 1$, "
        "in probability."
    ),
    hypotheses=(
        r"The model is Lipschitz in $\theta$, in the senses (A.2) and (A.3).",
        r"$\mathcal{H}$ is totally bounded in $d_H$.",
        r"The prior charges every Kullback-Leibler neighbourhood of $\eta_0$.",
        r"For the joint posterior: a prior thick at $\theta_0$, and an estimator that meets (A.7).",
    ),
    rests_on=("T-lemma-A.1.1", "T-lemma-A.1.2", "T-lemma-A.2.4", "T-eq-A.7", "erratum-X13"),
    check=posteriors_are_consistent,
    controls=(Variant(LACKS_TRUTH, partial(posteriors_are_consistent, charges_truth=False)),),
    expected=Verdict.SUPPORTED,
    note=(
        "The proof of Theorem A.1.1 integrates the numerator as if $h_n$ did not depend on the "
        r"data. By (A.3), allowing for that costs a factor $\exp(O_P(\sqrt{n}))$, which its "
        f"exponential bound absorbs. {SETTING} {FINITE_PRIOR} {THETA_PRIOR}"
    ),
)


def integrated_likelihood_is_lan(run: Run, charges_truth: bool = True) -> Iterator[Finding]:
    def remainder(sample: Sample) -> np.ndarray:
        log_terms = local_log_joint(sample, *nuisance_prior(charges_truth))
        log_integrated = scipy.special.logsumexp(log_terms, axis=2)
        h, centre = LOCAL_SHIFTS, efficient_centre(sample)[:, None]
        expansion = true_information() * (h * centre - h**2 / 2)
        return largest(log_integrated - log_integrated[:, h == 0] - expansion)

    ladder = simulated_ladder(run, true_lattice(), remainder, "largest remainder")
    yield tends_to_zero(r"The largest remainder over $|h| \le 2$ vanishes", ladder)


INTEGRAL_LAN = Claim(
    id="T-thm-3.1.2",
    covers=("T-eq-3.3", "P-eq-2.12"),
    title="The integrated likelihood is locally asymptotically normal",
    source="Thesis, Theorem 3.1.2; paper, equation (2.12)",
    statement=(
        r"With $s_n(h)$ the likelihood at $\theta_0 + h/\sqrt{n}$ integrated over the prior on "
        r"$\eta$, $\log \frac{s_n(h)}{s_n(0)} = \frac{h^T}{\sqrt{n}} \dot\ell^{(n)}_{\theta_0,"
        r"\eta_0} - \frac{1}{2} h^T V_{n,\eta_0} h + o_P(1)$, uniformly over bounded $h$."
    ),
    hypotheses=("Conditions (3.5), (3.6), (3.8), (3.10), (3.11) and (3.13) hold.",),
    rests_on=("T-lemma-3.1.1", "T-eq-3.6", "T-eq-3.8", "T-eq-3.23", "T-thm-A.1.1"),
    check=integrated_likelihood_is_lan,
    controls=(Variant(LACKS_TRUTH, partial(integrated_likelihood_is_lan, charges_truth=False)),),
    expected=Verdict.SUPPORTED,
    note=f"{SETTING} {FINITE_PRIOR}",
)


def evidence_is_not_small(run: Run, zero_order: int = 0) -> Iterator[Finding]:
    def inverse_evidence(sample: Sample) -> np.ndarray:
        thetas, log_prior = theta_prior(sample.n, zero_order)
        log_ratios = sample.total(shrinking_net(sample.n).log_ratio(sample.points, thetas))
        log_evidence = scipy.special.logsumexp(log_ratios + log_prior[:, None], axis=1)
        return largest(np.exp(-log_evidence)) / np.sqrt(sample.n)

    yield stays_bounded(
        r"The least evidence over $\mathcal{H}_n$ is at least of order $n^{-1/2}$",
        simulated_ladder(run, true_lattice(), inverse_evidence, "1 / (√n × least evidence)"),
    )


def log_ratio_falls(run: Run, net: Callable[[int], Net] = shrinking_net) -> Iterator[Finding]:
    rng, successes = run.rng(), []
    for n in SIZES:
        sample = true_lattice().sample(rng, n)
        h = distant_shifts(n ** (1 / 3), n)
        log_ratios = sample.total(net(n).log_ratio(sample.points, h / np.sqrt(n)))
        below = log_ratios <= -true_information() / 8 * h[:, None] ** 2
        successes.append(below.all(axis=(1, 2)).sum())
    finding = proportion_is(
        rf"At $n = {SIZES[-1]}$ the log ratio is below $-I h^2/8$ throughout, in 99% of samples",
        successes[-1],
        REPLICATIONS,
        0.99,
        ">=",
        resolution=0.1,
    )
    shares = Series("share of samples", SIZES, np.array(successes) / REPLICATIONS, "points")
    plot = Plot("Samples in which the bound holds", "n", "share", [shares], log_x=True)
    yield replace(finding, exhibits=[plot])


def evidence_and_tails(run: Run) -> Iterator[Finding]:
    yield from evidence_is_not_small(run)
    yield from log_ratio_falls(run)


EVIDENCE_AND_TAILS = Claim(
    id="T-lemma-3.1.2",
    covers=("T-lemma-3.1.3",),
    title="The evidence is not small, and the likelihood falls away from the truth",
    source="Thesis, Lemmas 3.1.2 and 3.1.3",
    statement=(
        r"Let $M_n \to \infty$ with $M_n/\sqrt{n} \to 0$. With probability tending to one, for all "
        r"$\eta \in \mathcal{H}_n$: $\int (p_{\theta,\eta}/p_{\theta_0,\eta}) \, d\Pi(\theta) \ge "
        r"C_2 (M_n/\sqrt{n})^p e^{-C_1 M_n^2}$, for any $C_1 > 0$ and some $C_2 > 0$; and, for "
        r"some $C > 0$, $\log(p_{\theta_n(h),\eta}/p_{\theta_0,\eta}) \le -C|h|^2$ whenever "
        r"$M_n < |h| < \epsilon_0 \sqrt{n}$."
    ),
    hypotheses=("Conditions (3.7) to (3.12) hold.", r"The prior is thick at $\theta_0$."),
    rests_on=("T-eq-3.7", "T-eq-3.8", "T-eq-3.9", "T-eq-3.10", "T-eq-3.11"),
    check=evidence_and_tails,
    controls=(
        Variant(
            r"The evidence bound, for a prior whose density vanishes like $\theta^2$.",
            partial(evidence_is_not_small, zero_order=2),
        ),
        Variant(
            r"The tail bound, on a net that reaches a corner of the box where $V_\eta < 0$.",
            partial(log_ratio_falls, net=fixed_net),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        r"The first bound holds for every $M_n$ exactly when $\sqrt{n}$ times the evidence stays "
        r"away from zero in probability, which is what is measured. The second is tried with "
        rf"$M_n = n^{{1/3}}$ and $\epsilon_0 = {EPSILON_0}$. The text we read has "
        r"$p_{\theta,\eta}$ as the first denominator, and $p_{\theta_0,\eta_0}$ in both proofs; "
        r"their algebra, and Theorem 3.1.3, use $p_{\theta_0,\eta}$. "
        f"{SETTING} {SHRINKING_NET} {THETA_PRIOR}"
    ),
)


def contraction_ladder(run: Run) -> Ladder:
    def radius(sample: Sample) -> np.ndarray:
        thetas, _, masses = joint_posterior(sample, charges_truth=True)
        return np.sqrt(masses.sum(axis=2) @ thetas**2)

    return simulated_ladder(run, true_lattice(), radius, "root mean square of θ − θ0")


def posterior_contracts(run: Run, power: float = -1 / 2) -> Iterator[Finding]:
    label = rf"The posterior root mean square of $\theta - \theta_0$ is of order $n^{{{power}}}$"
    yield has_rate(label, run.once(contraction_ladder), power, tolerance=1 / 8)


CONTRACTION = Claim(
    id="T-thm-3.1.3",
    covers=("T-eq-3.2", "P-eq-2.7"),
    title="The posterior of θ contracts at the parametric rate",
    source="Thesis, Theorem 3.1.3",
    statement=(
        r"$P_0 \Pi(\sqrt{n} |\theta - \theta_0| > M_n \mid X) \to 0$ for every $M_n \to \infty$."
    ),
    hypotheses=(
        "Conditions (3.7) to (3.12) hold.",
        "The joint posterior is consistent, as in (3.17).",
        r"The prior is thick at $\theta_0$.",
    ),
    rests_on=("T-lemma-3.1.2", "T-thm-3.1.3-shells", "T-thm-A.1.1"),
    check=posterior_contracts,
    controls=(Variant("The rate is $n^{-3/4}$.", partial(posterior_contracts, power=-3 / 4)),),
    expected=Verdict.SUPPORTED,
    note=(
        "By Markov's inequality the measured rate implies the statement. "
        f"{SETTING} {FINITE_PRIOR} {THETA_PRIOR}"
    ),
)
