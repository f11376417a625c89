"""Consistency and contraction of the posterior.

The prior on η is finite and θ is integrated on a grid, so no posterior here needs a sampler.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from symbvm.checks.engine.claim import Claim, Covered, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.lattice import Sample, largest
from symbvm.checks.instances.limit_experiments import (
    ONE_TRUTH,
    SETTING,
    is_at_most,
    ladder_of,
    vanishes,
)
from symbvm.checks.instances.nets import (
    EPSILON_0,
    GRID,
    LOCAL_SHIFTS,
    SHRINKING_NET,
    Net,
    Truth,
    distant_shifts,
    pair_grid,
)
from symbvm.symbolic.integration.grids import focused_grid

# The prior on η has shares 2^-k for k below this. The last is finer than a million rows resolve.
HALVINGS = 12
THETA_REACH = 4.0
# A share of 1% of a corner of the box moves a truth by over three times this Hellinger distance.
NEAR = 0.001

FINITE_PRIOR = (
    r"The prior on $\eta$ charges the truth $\eta_0$ and its blends with a share $2^{-k}$, "
    f"$0 \\le k < {HALVINGS}$, of each corner of the box, in proportion to the share."
)
THETA_PRIOR = f"The prior on $\\theta$ is N(1, 1), cut to $|\\theta| \\le {THETA_REACH:g}$."
THICK = r"The prior of $\theta$ is thick: it has a continuous, positive density near $\theta_0$."
MET = hypothesis("The location model meets it, under a finite prior on the box.")


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-2.3.1-corrected",
        formerly=("T-thm-2.3.1",),
        title="The parametric Bernstein-von Mises theorem",
        source="Thesis, Theorem 2.3.1, as corrected by erratum-X14",
        statement=r"The posterior of $\sqrt{n}(\theta - \theta_0)$ approaches $N(\Delta_n, "
        r"I^{-1})$ in total variation, in probability. Here $\Delta_n = \sqrt{n}(\hat\theta_n - "
        r"\theta_0)$ "
        "for a best regular estimator.",
        hypotheses=(
            "The model is differentiable in quadratic mean, with nonsingular information.",
            r"Uniformly consistent tests of $\theta_0$ against $|\theta - \theta_0| > \epsilon$ "
            "exist.",
            THICK,
        ),
        scope="corrected",
        rests_on=("T-eq-2.1",),
        check=parametric_posterior_is_normal,
        controls=(
            Variant(
                "The limit's variance is $1.01/I$.",
                partial(parametric_posterior_is_normal, variance=1.01),
                smallest_error="a variance that is wrong by 1%",
            ),
            Variant(
                r"The limit's centre is $\Delta_n + 0.005/\sqrt{I}$.",
                partial(parametric_posterior_is_normal, offset=0.005),
                smallest_error="a centre that is wrong by 0.005 standard deviations",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=r"The text calls $\Delta_n$ the estimator itself; it must be centred and scaled as "
        f"here. Only instances are tried. {SETTING} {IN_THE_BOX} It is known. {THETA_PRIOR}",
    )

    yield Claim(
        id="T-thm-2.3.4",
        title="Schwartz's consistency theorem",
        source="Thesis, Theorem 2.3.4",
        statement="A prior that charges every Kullback-Leibler neighbourhood of the truth has a "
        "consistent posterior, provided that uniformly consistent tests exist.",
        hypotheses=(
            "The model is dominated.",
            "For every radius, the truth can be tested against the outside of the ball, uniformly.",
        ),
        scope="instance",
        check=posterior_finds_density,
        controls=(_lacks_truth(posterior_finds_density),),
        expected=Verdict.SUPPORTED,
        note="The theorem gives almost sure convergence; a simulation sees convergence in "
        f"probability. {SETTING} {IN_THE_BOX} The location is known. {FINITE_PRIOR}",
    )

    yield Claim(
        id="T-thm-A.1.1",
        title="Consistency of the joint and the perturbed posterior",
        source="Thesis, Theorems A.1.1 and A.1.2",
        statement=r"For every $\epsilon > 0$ and bounded random $h_n$, "
        r"$\Pi(d_H(\eta, \eta_0) > \epsilon \mid \theta = \theta_0 + h_n/\sqrt{n}, X) \to 0$ and "
        r"$\Pi(|\theta - \theta_0| < \epsilon, d_H(\eta, \eta_0) < \epsilon \mid X) \to 1$, in "
        "probability. Here $d_H$ is the Hellinger distance between the error densities.",
        hypotheses=(
            r"The model is Lipschitz in $\theta$, in the senses (A.2) and (A.3).",
            r"$\mathcal{H}$ is totally bounded in $d_H$.",
            r"The prior charges every Kullback-Leibler neighbourhood of $\eta_0$.",
            f"{THICK} An estimator meets (A.7). Only the joint posterior needs these two.",
        ),
        scope="instance",
        covers={"T-thm-A.1.2": Covered("instance")}
        | dict.fromkeys(("T-eq-3.13", "T-eq-3.17", "P-eq-2.6"), MET),
        rests_on=(
            "T-lemma-A.1.1",
            "T-lemma-A.1.2-two-laws",
            "T-lemma-A.2.4",
            "T-thm-A.1.1-random-shift",
            "T-eq-A.7",
            "T-eq-A.7-uniform",
            "erratum-X13",
        ),
        check=posteriors_are_consistent,
        controls=(_lacks_truth(posteriors_are_consistent),),
        expected=Verdict.SUPPORTED,
        note=f"{SETTING} {IN_THE_BOX} {FINITE_PRIOR} {THETA_PRIOR}",
    )

    yield Claim(
        id="T-thm-3.1.2",
        title="The integrated likelihood is locally asymptotically normal",
        source="Thesis, Theorem 3.1.2; paper, equation (2.12)",
        statement=r"With $s_n(h)$ the likelihood at $\theta_0 + h/\sqrt{n}$ integrated over the "
        r"prior on $\eta$, $\log \frac{s_n(h)}{s_n(0)} = \frac{h^T}{\sqrt{n}} "
        r"\dot\ell^{(n)}_{\theta_0,\eta_0} - \frac{1}{2} h^T V_{n,\eta_0} h + o_P(1)$, uniformly "
        "over bounded $h$.",
        hypotheses=("Conditions (3.5), (3.6), (3.8), (3.10), (3.11) and (3.13) hold.",),
        scope="instance",
        covers={"T-eq-3.3": MET, "P-eq-2.12": Covered("instance")},
        rests_on=("T-lemma-3.1.1", "T-eq-3.6", "T-eq-3.8", "T-eq-3.23", "T-thm-A.1.1"),
        check=integrated_likelihood_is_lan,
        controls=(
            Variant(
                r"The same holds with $1.01\,V_{n,\eta_0}$.",
                partial(integrated_likelihood_is_lan, inflation=1.01),
                smallest_error="a curvature that is wrong by 1%",
            ),
            _lacks_truth(integrated_likelihood_is_lan),
        ),
        expected=Verdict.SUPPORTED,
        note=f"{SETTING} {IN_THE_BOX} {FINITE_PRIOR}",
    )

    yield Claim(
        id="T-lemma-3.1.2",
        title="The evidence is not small, and the likelihood falls away from the truth",
        source="Thesis, Lemmas 3.1.2 and 3.1.3",
        statement=r"Let $M_n \to \infty$ with $M_n/\sqrt{n} \to 0$. With probability tending to "
        r"one, for all $\eta \in \mathcal{H}_n$: the evidence $\int (p_{\theta,\eta}/"
        r"p_{\theta_0,\eta}) \, d\Pi(\theta)$ is at least $C_2 (M_n/\sqrt{n})^p e^{-C_1 M_n^2}$, "
        r"for any $C_1 > 0$ and some $C_2 > 0$; and, for some $C > 0$, $\log(p_{\theta_0 + "
        r"h/\sqrt{n},\eta}/p_{\theta_0,\eta}) \le -C|h|^2$ whenever $M_n < |h| < \epsilon_0 "
        r"\sqrt{n}$.",
        hypotheses=("Conditions (3.7) to (3.12) hold.", THICK),
        scope="instance",
        covers={"T-lemma-3.1.3": Covered("instance")},
        rests_on=("T-eq-3.7", "T-eq-3.8", "T-eq-3.9-corrected", "T-eq-3.10", "T-eq-3.11"),
        check=lambda run: [*evidence_is_not_small(run), *log_ratio_falls(run, constant=1 / 8)],
        controls=(
            Variant(
                r"The first bound holds for a prior whose density vanishes like $|\theta|^{0.1}$.",
                partial(evidence_is_not_small, zero_order=0.1),
                smallest_error="evidence that is smaller by a factor $n^{0.05}$",
            ),
            Variant(
                r"The second bound holds with $C = 0.505\,I$.",
                partial(log_ratio_falls, constant=0.505),
                smallest_error="a constant $C$ that is 1% above its ceiling $I/2$",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=r"The first bound holds for every $M_n$ exactly when $\sqrt{n}$ times the evidence "
        "stays away from zero in probability, which is what is measured. The second is tried with "
        rf"$C = I/8$, $M_n = n^{{1/3}}$ and $\epsilon_0 = {EPSILON_0}$. The text that we read has "
        r"$p_{\theta,\eta}$ as the first denominator, and $p_{\theta_0,\eta_0}$ in both proofs; "
        r"their algebra, and Theorem 3.1.3, use $p_{\theta_0,\eta}$. "
        f"{SETTING} {IN_THE_BOX} {SHRINKING_NET} {THETA_PRIOR}",
    )

    yield Claim(
        id="T-thm-3.1.3",
        title="The posterior of θ contracts at the parametric rate",
        source="Thesis, Theorem 3.1.3",
        statement=r"$P_0 \Pi(\sqrt{n} |\theta - \theta_0| > M_n \mid X) \to 0$ for every "
        r"$M_n \to \infty$.",
        hypotheses=(
            "Conditions (3.7) to (3.12) hold.",
            "The joint posterior is consistent, as in (3.17).",
            THICK,
        ),
        scope="instance",
        covers={"T-eq-3.2": MET, "P-eq-2.7": MET},
        rests_on=("T-lemma-3.1.2", "T-thm-3.1.3-shells", "T-thm-A.1.1"),
        check=partial(posterior_contracts, power=0.5),
        controls=(
            Variant(
                r"The same holds with $n^{0.55}$ for $\sqrt{n}$.",
                partial(posterior_contracts, power=0.55),
                smallest_error="a power of $n$ that is wrong by 0.05",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note="By Markov's inequality a bounded mean square implies the statement. Its limit is 2: "
        f"one for the posterior's spread, and one for its centre's. {SETTING} {IN_THE_BOX} "
        f"{FINITE_PRIOR} {THETA_PRIOR}",
    )


def _lacks_truth(check: Callable[..., Iterator[Finding]]) -> Variant:
    return Variant(
        r"The same holds under a prior whose every $\eta$ has a share of at least 1% of one corner "
        "of the box.",
        partial(check, least_share=0.01),
        smallest_error="a prior that misses the truth by a share of 1%",
    )


def nuisance_prior(truth: Truth, least_share: float) -> tuple[Net, np.ndarray]:
    """The prior's support, and the log of each member's mass, up to a constant."""
    shares = np.unique(np.maximum(np.append(2.0 ** -np.arange(HALVINGS), 0), least_share))
    corners = pair_grid(locations=2, scales=2)
    masses = np.repeat(np.maximum(shares, 2.0**-HALVINGS), len(corners.weights))
    return Net(truth.errors, shares, corners), np.log(masses)


def theta_prior(n: int, zero_order: float = 0, size: int = 100) -> tuple[np.ndarray, np.ndarray]:
    """Nodes for θ, dense within 1/√n of the truth, and the log of their prior masses.

    The density is multiplied by |θ|^`zero_order`; if that is positive, the prior is not thick.
    """
    grid = focused_grid(THETA_REACH, n**-0.5, size)
    thetas = grid.nodes
    masses = grid.weights * np.exp(-((thetas - 1) ** 2) / 2) * np.abs(thetas) ** zero_order
    return thetas, np.log(masses / masses.sum())


def log_joint(sample: Sample, thetas: np.ndarray, net: Net, log_prior: np.ndarray) -> np.ndarray:
    """Log likelihood, less the truth's, plus `log_prior`, with axes (replication, θ, member)."""
    x = sample.points[:, None]
    return sample.total(net.log_pdf(x - thetas) - net.centre.log_pdf(x)[..., None]) + log_prior


def distance_from_truth(net: Net) -> np.ndarray:
    """The Hellinger distance of each member."""
    x = GRID.nodes
    return np.sqrt(GRID.hellinger_squared(net.density(x), net.centre.density(x)[:, None]))


def joint_posterior(
    truth: Truth, sample: Sample, least_share: float = 0
) -> tuple[np.ndarray, Net, np.ndarray]:
    """The nodes for θ, the support for η, and masses with axes (replication, θ, member)."""
    net, log_masses = nuisance_prior(truth, least_share)
    thetas, log_prior = theta_prior(sample.n, size=60)
    log_posterior = log_joint(sample, thetas, net, log_prior[:, None] + log_masses)
    return thetas, net, scipy.special.softmax(log_posterior, axis=(1, 2))


def efficient_centre(truth: Truth, sample: Sample) -> np.ndarray:
    """Δ_n."""
    return sample.total(truth.score) / (truth.information * np.sqrt(sample.n))


def parametric_posterior_is_normal(
    run: Run, variance: float = 1, offset: float = 0
) -> Iterator[Finding]:
    """The limit has `variance` over I, and is moved by `offset` standard deviations."""

    def total_variation(truth: Truth, sample: Sample) -> np.ndarray:
        thetas, log_prior = theta_prior(sample.n, size=400)
        x, h = sample.points[:, None], np.sqrt(sample.n) * thetas
        log_likelihood = sample.total(truth.errors.log_pdf(x - thetas) - truth.errors.log_pdf(x))
        posterior = scipy.special.softmax(log_likelihood + log_prior, axis=1)
        z = np.sqrt(truth.information) * (h - efficient_centre(truth, sample)[:, None]) - offset
        normal = scipy.special.softmax(np.log(np.gradient(h)) - z**2 / (2 * variance), axis=1)
        return np.abs(posterior - normal).sum(axis=1) / 2

    subject = "the total variation between the posterior and its limit"
    return vanishes(run, subject, total_variation, 0.001, "total variation")


def posterior_finds_density(run: Run, least_share: float = 0) -> Iterator[Finding]:
    def mean_distance(truth: Truth, sample: Sample) -> np.ndarray:
        net, log_masses = nuisance_prior(truth, least_share)
        log_posterior = log_joint(sample, np.zeros(1), net, log_masses)[:, 0]
        return scipy.special.softmax(log_posterior, axis=1) @ distance_from_truth(net)

    subject = "the posterior mean of the Hellinger distance to the truth"
    return vanishes(run, subject, mean_distance, NEAR, "posterior mean of the distance")


def posteriors_are_consistent(run: Run, least_share: float = 0) -> Iterator[Finding]:
    def perturbed(truth: Truth, sample: Sample) -> np.ndarray:
        net, log_masses = nuisance_prior(truth, least_share)
        log_posterior = log_joint(sample, LOCAL_SHIFTS / np.sqrt(sample.n), net, log_masses)
        return largest(scipy.special.softmax(log_posterior, axis=2) @ distance_from_truth(net))

    def joint(truth: Truth, sample: Sample) -> np.ndarray:
        thetas, net, masses = joint_posterior(truth, sample, least_share)
        return np.tensordot(masses, np.abs(thetas)[:, None] + distance_from_truth(net))

    subject = r"the posterior mean of $d_H$ given $\theta = h/\sqrt{n}$, at the worst $|h| \le 2$,"
    yield from vanishes(run, subject, perturbed, NEAR, "conditional mean distance")
    subject = r"the joint posterior mean of $|\theta - \theta_0| + d_H(\eta, \eta_0)$"
    yield from vanishes(run, subject, joint, NEAR, "posterior mean of |θ| + distance")


def integrated_likelihood_is_lan(
    run: Run, inflation: float = 1, least_share: float = 0
) -> Iterator[Finding]:
    def remainder(truth: Truth, sample: Sample) -> np.ndarray:
        h, centre = LOCAL_SHIFTS, efficient_centre(truth, sample)[:, None]
        log_terms = log_joint(sample, h / np.sqrt(sample.n), *nuisance_prior(truth, least_share))
        scaled = scipy.special.logsumexp(log_terms, axis=2) / truth.information
        return largest(scaled - scaled[:, h == 0] - h * centre + inflation * h**2 / 2)

    subject = r"the largest remainder over $|h| \le 2$, divided by $I$,"
    return vanishes(run, subject, remainder, 0.01, "remainder / I")


def evidence_is_not_small(run: Run, zero_order: float = 0) -> Iterator[Finding]:
    """By Laplace's method the evidence is near π(0) √(2π/nI) exp(IΔ²/2), for a prior density π."""

    def shortfall(truth: Truth, sample: Sample) -> np.ndarray:
        thetas, log_prior = theta_prior(sample.n, zero_order, size=60)
        log_ratios = sample.total(truth.shrinking_net(sample.n).log_ratio(sample.points, thetas))
        log_evidence = scipy.special.logsumexp(log_ratios + log_prior[:, None], axis=1)
        return largest(np.exp(-log_evidence - 1 / 2)) / np.sqrt(sample.n * truth.information)

    subject = (
        r"the ratio of $\pi(\theta_0) \sqrt{2\pi/(nI)}$ to the least evidence over $\mathcal{H}_n$,"
        r" where $\pi(\theta_0)$ is the density of N(1, 1) at 0,"
    )
    yield is_at_most(run, subject, shortfall, 1.05)


def log_ratio_falls(run: Run, constant: float) -> Iterator[Finding]:
    """C is `constant` times I."""

    def steepness(truth: Truth, sample: Sample) -> np.ndarray:
        h, net = distant_shifts(sample.n ** (1 / 3), sample.n), truth.shrinking_net(sample.n)
        log_ratios = sample.total(net.log_ratio(sample.points, h / np.sqrt(sample.n)))
        return (log_ratios / h[:, None] ** 2).max(axis=(1, 2)) / truth.information

    yield is_at_most(run, "the largest log ratio over $I h^2$", steepness, -constant)


def posterior_contracts(run: Run, power: float) -> Iterator[Finding]:
    def mean_square(truth: Truth, sample: Sample) -> np.ndarray:
        thetas, _, masses = joint_posterior(truth, sample)
        return truth.information * masses.sum(axis=2) @ (sample.n**power * thetas) ** 2

    # A mean of 20 values of 1 + χ² exceeds 5 with probability 4e-9.
    subject = rf"the posterior mean of $I (n^{{{power:g}}} (\theta - \theta_0))^2$"
    found = is_at_most(run, subject, mean_square, 5)
    yield replace(
        found, exhibits=[ladder_of(run, mean_square, "scaled mean square").plot()]
    ).captioned(ONE_TRUTH)


CLAIMS = tuple(claims())
