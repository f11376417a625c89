"""Local asymptotic normality, with the error law right or wrong."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.rate import Ladder, is_big_o, tends_to_zero
from symbvm.checks.evidence.search import largest_case
from symbvm.checks.instances.box import BOX, Cluster, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.lattice import Lattice, Sample, largest, simulated_ladder
from symbvm.checks.instances.limit_experiments import SETTING, vanishes
from symbvm.checks.instances.nets import (
    EPSILON_0,
    FIXED_NET,
    LOCAL_SHIFTS,
    SHRINKING_NET,
    TRUTH,
    Net,
    Truth,
    distant_shifts,
    pair_grid,
    shifts_between,
)
from symbvm.symbolic.integration.grids import even_grid, focused_grid

# A curvature that is wrong by 1% leaves a remainder of 0.02 I at h = 2.
TOLERANCE = 0.01
STEPS = 0.2 / 2.0 ** np.arange(5)
# Z_i'θ / |θ| for the design Z_i = (1, cos i), i ≤ 8, with θ along (3, 4).
PROJECTIONS = 0.6 + 0.8 * np.cos(np.arange(1, 9))
CLUSTER_PROJECTIONS = np.array([[1.0, 1.0], [1.0, -0.5]])
# Members whose scores a lattice of this step resolves.
CLUSTER_STEP, SMOOTH_BOX = 0.2, replace(BOX, location_bound=1, least_sd=0.7)
MET = hypothesis("The location model meets it, with errors in the box.")


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-eq-2.1",
        title="Smooth location models are locally asymptotically normal",
        source="Thesis, equation (2.1) and Theorem 2.1.1",
        statement=r"$\sum_i \log \frac{p_{\theta + h/\sqrt{n}}}{p_\theta}(X_i) = \frac{h^T}"
        r"{\sqrt{n}} \sum_i \dot\ell_\theta(X_i) - \frac{1}{2} h^T I_\theta h + o_P(1)$.",
        hypotheses=("The model is differentiable in quadratic mean.",),
        scope="instance",
        rests_on=("T-sec-2.1-qmd",),
        check=models_are_lan,
        controls=(_curvature_is_off(models_are_lan, "I"),),
        expected=Verdict.SUPPORTED,
        note=f"{SETTING} {IN_THE_BOX}",
    )

    yield Claim(
        id="T-lemma-3.1.1",
        title="Local asymptotic normality holds uniformly over wrong error laws",
        source="Thesis, Lemma 3.1.1; paper, equations (2.2) and (2.8)",
        statement=r"$\sup_{h \in K} \sup_{\eta \in \mathcal{H}_n} |\log \frac{p_{\theta_n(h),\eta}}"
        r"{p_{\theta_0,\eta}} - \frac{h^T}{\sqrt{n}} \dot\ell^{(n)}_{\theta_0,\eta} + \frac{1}{2} "
        r"h^T V_{n,\eta} h| = o_P(1)$, where $\theta_n(h) = \theta_0 + h/\sqrt{n}$ and $V_\eta$ is "
        r"the mean product of the model's score and the true one. If $\mathcal{H}_n$ shrinks to "
        r"$\eta_0$, the score and curvature of $\eta_0$ serve for every $\eta$.",
        hypotheses=(
            "(3.5), (3.10) and (3.11) hold; for the second part, also (3.6) and (3.8).",
            IN_THE_BOX,
        ),
        scope="instance",
        covers={"T-eq-3.16": Covered("instance"), "P-eq-2.2": MET, "P-eq-2.8": Covered("instance")},
        rests_on=("T-eq-3.5", "T-eq-3.10", "T-eq-3.11", "T-eq-3.6", "T-eq-3.8"),
        check=lambda run: [*misspecified_expansion(run), *common_expansion(run)],
        controls=(
            _curvature_is_off(misspecified_expansion, r"V_\eta"),
            Variant(
                "Equation (2.8) holds when the share stops shrinking at 0.001.",
                partial(common_expansion, least_share=0.001),
                smallest_error="a set that stays a share of 0.001 away from the truth",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=f"{SETTING} {FIXED_NET} {SHRINKING_NET}",
    )

    yield Claim(
        id="T-eq-3.10",
        title="The expected log ratio is quadratic along the design",
        source="Thesis, equations (3.10) and (3.45)",
        statement=r"$\sup_n \sup_\eta |n^{-1} P_0(\ell^{(n)}_{\theta,\eta} - "
        r"\ell^{(n)}_{\theta_0,\eta}) + \frac{1}{2} (\theta - \theta_0)^T V_{n,\eta} "
        r"(\theta - \theta_0)| = o(|\theta - \theta_0|^2)$.",
        hypotheses=(IN_THE_BOX, "The covariates are bounded."),
        scope="instance",
        is_hypothesis=True,
        covers={"T-eq-3.45": Covered("instance")},
        rests_on=("T-thm-3.2.1", "T-ex-3.2.1", "T-thm-3.2.2", "T-ex-3.2.2-even"),
        check=expansions_hold,
        controls=(
            _curvature_is_off(expansions_hold, r"V_{n,\eta}"),
            Variant(
                "The same holds when each pair of kernels is moved by 0.01, which skews its blend "
                "with the truth.",
                partial(expansions_hold, offset=0.01),
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=rf"The design is $Z_i = (1, \cos i)$ for $n \le 8$, and the box has {BOX}. "
        f"{FIXED_NET} The clusters take the corners of the smaller box with {SMOOTH_BOX}.",
    )

    yield Claim(
        id="T-eq-3.11",
        title="The random part of the remainder is small",
        source="Thesis, equations (3.11) and (3.12), and the proof of Theorem 3.3.1",
        statement=r"Let $R(h) = \ell^{(n)}_{\theta_0 + h/\sqrt{n},\eta} - "
        r"\ell^{(n)}_{\theta_0,\eta}$. Uniformly in $\eta$, the centred $R(h) - h^T "
        r"\dot\ell^{(n)}_{\theta_0,\eta}/\sqrt{n}$ has variance $O(h^4/n)$, and is "
        r"$o_P(1 \vee |h|^2)$ over $|h| \le M_n$. The centred $R(h)$ is $o_P(|h|^2)$ over "
        r"$M_n < |h| < \epsilon_0 \sqrt{n}$.",
        hypotheses=(IN_THE_BOX, r"$M_n \to \infty$ and $M_n/\sqrt{n} \to 0$."),
        scope="instance",
        is_hypothesis=True,
        covers={"T-eq-3.12": MET},
        rests_on=("T-thm-3.3.1-taylor", "T-lemma-3.2.3-iii", "T-lemma-3.3.2-donsker", "T-eq-3.7"),
        check=lambda run: [
            *variance_is_small(run),
            *near_remainder_is_small(run),
            *distant_ratio_is_small(run),
        ],
        controls=(
            Variant("The variance is as small for Laplace errors.", laplace_variance_is_small),
            Variant(
                "The variance is $O(h^4/n^{1.05})$.",
                partial(variance_is_small, power=-1.05),
                smallest_error="a power of $n$ that is wrong by 0.05",
            ),
            Variant(
                "Equation (3.12) holds when $M_n$ stops growing at 100.",
                partial(distant_ratio_is_small, greatest=100),
                smallest_error="an $M_n$ that stops growing at 100",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=rf"{SETTING} {FIXED_NET} Here $M_n = n^{{1/3}}$ and $\epsilon_0 = {EPSILON_0}$.",
    )


def _curvature_is_off(check: Callable[..., Iterator[Finding]], symbol: str) -> Variant:
    return Variant(
        rf"The same holds with $1.01\,{symbol}$ for ${symbol}$.",
        partial(check, inflation=1.01),
        smallest_error="a curvature that is wrong by 1%",
    )


def lan_remainder(
    sample: Sample, log_ratio: np.ndarray, score: np.ndarray, curvature: np.ndarray | float
) -> np.ndarray:
    """The largest remainder, from tables with axes (point, h, member) and (point, member)."""
    h = LOCAL_SHIFTS[:, None]
    linear = h * sample.total(score)[:, None] / np.sqrt(sample.n)
    return largest(sample.total(log_ratio) - linear + h**2 * curvature / 2)


def models_are_lan(run: Run, inflation: float = 1) -> Iterator[Finding]:
    def remainder(log_pdf: Callable, score: np.ndarray, sample: Sample) -> np.ndarray:
        x, information = sample.points[:, None], sample.lattice.mean(score**2)
        log_ratio = (log_pdf(x - LOCAL_SHIFTS / np.sqrt(sample.n)) - log_pdf(x))[..., None]
        return (
            lan_remainder(sample, log_ratio, score[:, None], inflation * information) / information
        )

    def of_mixture(truth: Truth, sample: Sample) -> np.ndarray:
        return remainder(truth.errors.log_pdf, truth.score, sample)

    subject, name = r"the largest remainder over $|h| \le 2$, divided by $I$,", "remainder / I"
    yield from vanishes(run, subject, of_mixture, TOLERANCE, name)
    law = laws.logistic()
    lattice = Lattice.of(law.pdf, even_grid(32, 0.25))
    of_logistic = partial(remainder, law.log_pdf, law.score(lattice.points))
    ladder = simulated_ladder(run, lattice, of_logistic, name)
    found = tends_to_zero("So it does for logistic errors", ladder)
    yield found.captioned("The errors are logistic, and are counted on a lattice of step 0.25.")


def misspecified_expansion(run: Run, inflation: float = 1) -> Iterator[Finding]:
    def remainder(truth: Truth, sample: Sample) -> np.ndarray:
        net, x = truth.fixed_net(), sample.points
        log_ratio = net.log_ratio(x, LOCAL_SHIFTS / np.sqrt(sample.n))
        curvature = inflation * truth.curvature(net)
        return lan_remainder(sample, log_ratio, net.score(x), curvature) / truth.information

    subject = r"the largest remainder of (3.16) over $|h| \le 2$ and the fixed net, divided by $I$,"
    return vanishes(run, subject, remainder, TOLERANCE, "remainder of (3.16) / I")


def common_expansion(run: Run, least_share: float = 0) -> Iterator[Finding]:
    def remainder(truth: Truth, sample: Sample) -> np.ndarray:
        net, information = truth.shrinking_net(sample.n, least_share), truth.information
        log_ratio = net.log_ratio(sample.points, LOCAL_SHIFTS / np.sqrt(sample.n))
        return lan_remainder(sample, log_ratio, truth.score[:, None], information) / information

    subject = r"the largest remainder of (2.8) over $\mathcal{H}_n$, divided by $I$,"
    return vanishes(run, subject, remainder, 2 * TOLERANCE, "remainder of (2.8) / I")


def expansions_hold(run: Run, inflation: float = 1, offset: float = 0) -> Iterator[Finding]:
    def along_design(truth: Truth, net: Net, step: float) -> float:
        shifts = step * PROJECTIONS
        terms = truth.lattice.mean(net.log_ratio(truth.lattice.points, shifts))
        terms += inflation * np.outer(shifts**2, truth.curvature(net)) / 2
        means = terms.cumsum(axis=0) / np.arange(1, len(terms) + 1)[:, None]  # for every n
        return np.abs(means).max()

    def of_pair(truth: Pairs, model: Pairs, step: float = STEPS[0]) -> float:
        return along_design(Truth(truth), Net(truth, np.ones(1), model[None], offset), step)

    hardest = largest_case(of_pair, {"truth": BOX, "model": BOX}, run.rng(), tries=48)
    cases: dict[str, tuple[Callable[[float], float], str]] = {
        "In regression over the fixed net": (
            partial(along_design, TRUTH, replace(TRUTH.fixed_net(), offset=offset)),
            f"The errors follow {TRUTH.errors}.",
        ),
        "For the hardest truth and model that a search of the box found": (
            partial(of_pair, *hardest.values()),
            "The truth is {truth}, and the model is {model}.".format(**hardest),
        ),
        "For clusters of two": (
            _cluster_remainder(inflation),
            f"The errors follow {TRUTH.errors}, and the intercept is ±0.5.",
        ),
    }
    for case, (remainder, caption) in cases.items():
        ladder = Ladder(
            STEPS, [remainder(s) / s**2 for s in STEPS], None, "|θ|", "remainder / |θ|²"
        )
        label = rf"{case}, the largest remainder over $|\theta|^2$ is $O(|\theta|^2)$"
        yield is_big_o(label, ladder, 2).captioned(caption)


def _cluster_remainder(inflation: float) -> Callable[[float], float]:
    truth, models = Cluster(TRUTH.errors, 0.5), Cluster(pair_grid(SMOOTH_BOX, 2, 2), 0.4)
    lattice = Lattice.of(truth.density, even_grid(10, CLUSTER_STEP).plane())
    y = lattice.points[:, None]
    gradient, true_gradient = models.log_derivatives(y)[0], truth.log_derivatives(y)[0]
    at_truth = models.log_pdf(y)

    def remainder(step: float) -> float:
        terms = [
            models.log_pdf(y - shift)
            - at_truth
            + inflation * (gradient @ shift) * (true_gradient @ shift) / 2
            for shift in step * CLUSTER_PROJECTIONS
        ]
        return np.abs(lattice.mean(np.stack(terms, axis=1))).max()

    return remainder


def taylor_remainder(net: Net, x: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The log ratio less its linear term, with axes (x, θ, member)."""
    return net.log_ratio(x, shifts) - shifts[:, None] * net.score(x)[:, None]


def _variance_has_power(
    lattice: Lattice, remainder: Callable[[np.ndarray], np.ndarray], power: float
) -> Finding:
    """`remainder` maps the shifts θ to a table with axes (x, θ, member)."""
    h, sizes, variances = LOCAL_SHIFTS[LOCAL_SHIFTS > 0], 10.0 ** np.arange(3, 8), []
    for n in sizes:
        table = remainder(h / np.sqrt(n))
        variances.append(np.max(n * lattice.mean((table - lattice.mean(table)) ** 2).T / h**4))
    ladder = Ladder(sizes, variances, value_name="largest variance / h⁴")
    label = f"The variance of the summed remainder is $O(h^4 n^{{{power:g}}})$"
    return is_big_o(label, ladder, power)


def variance_is_small(run: Run, power: float = -1) -> Iterator[Finding]:
    remainder = partial(taylor_remainder, TRUTH.fixed_net(), TRUTH.lattice.points)
    caption = f"The errors follow {TRUTH.errors}, and the models are those of the fixed net."
    yield _variance_has_power(TRUTH.lattice, remainder, power).captioned(caption)


def laplace_variance_is_small(run: Run) -> Iterator[Finding]:
    law = laws.laplace()
    # The remainder lives between 0 and θ, so the nodes crowd there.
    lattice = Lattice.of(law.pdf, focused_grid(30, 1e-5, 2000))
    x = lattice.points[:, None, None]

    def remainder(shifts: np.ndarray) -> np.ndarray:
        return law.log_pdf(x - shifts[:, None]) - law.log_pdf(x) - shifts[:, None] * law.score(x)

    caption = "The errors follow Laplace's law, whose log density has a kink."
    yield _variance_has_power(lattice, remainder, -1).captioned(caption)


def near_remainder_is_small(run: Run) -> Iterator[Finding]:
    def supremum(truth: Truth, sample: Sample) -> np.ndarray:
        h = shifts_between(0.5, sample.n ** (1 / 3))
        remainder = taylor_remainder(truth.fixed_net(), sample.points, h / np.sqrt(sample.n))
        return largest(sample.centred_total(remainder) / np.maximum(1, h[:, None] ** 2))

    return vanishes(run, "the supremum in (3.11)", supremum, TOLERANCE, "supremum in (3.11)")


def distant_ratio_is_small(run: Run, greatest: float = np.inf) -> Iterator[Finding]:
    def supremum(truth: Truth, sample: Sample) -> np.ndarray:
        h = distant_shifts(min(sample.n ** (1 / 3), greatest), sample.n)
        log_ratio = truth.fixed_net().log_ratio(sample.points, h / np.sqrt(sample.n))
        return largest(sample.centred_total(log_ratio) / h[:, None] ** 2)

    return vanishes(run, "the supremum in (3.12)", supremum, TOLERANCE, "supremum in (3.12)")


CLAIMS = tuple(claims())
