"""Conditions on the scores and their curvature.

Conditions (3.5) to (3.9) of the general theorem, as the thesis asserts them of its models.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant, hypothesis
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.identity import enclosures_agree
from symbvm.checks.evidence.inequality import proved_at_most
from symbvm.checks.evidence.rate import Ladder, stays_bounded, tends_to_zero
from symbvm.checks.evidence.search import largest_case, no_counterexample
from symbvm.checks.instances.box import BOX, Cluster, Pairs, SearchBox
from symbvm.checks.instances.box_bounds import IN_THE_BOX
from symbvm.checks.instances.lattice import SIZES, Lattice, Sample, largest
from symbvm.checks.instances.limit_experiments import HUGE, SETTING, vanishes
from symbvm.checks.instances.log_ratio import (
    NAMED_LAWS,
    Function,
    enclosed_derivative,
    even,
    log_gumbel,
)
from symbvm.checks.instances.nets import EPSILON_0, SHRINKING_NET, TRUTH, Truth, pair_grid
from symbvm.symbolic import Mixture
from symbvm.symbolic.integration.grids import even_grid

COVARIATES = (-1.0, 0.25, 0.5, 1.0)
CLUSTER_COVARIATES = np.array([1.0, -0.5])
CLUSTER_STEP = 0.5
# The process is tried at these sizes, on nets of so many random members.
NET_SIZES = {10**4: 16, 10**6: 32, 10**8: 64, 10**10: 128, 10**12: 256}
# A supremum that grows by a smaller power of n counts as bounded.
LEAST_GROWTH = 0.025

MET = hypothesis("The location model meets it, with errors in the box.")
BOUNDED_PROCESS = (
    r"$\sup_{|\theta - \theta_0| < \epsilon_0} \sup_{\eta \in \mathcal{H}} "
    r"|\dot\ell^{(n)}_{\theta,\eta} - P_0 \dot\ell^{(n)}_{\theta,\eta}| = O_P(\sqrt{n})$, where "
    r"$\dot\ell^{(n)}$ is the sum of the scores"
)
ON_NETS = (
    "The lemma asserts asymptotic tightness. What is measured is its consequence (3.7), with "
    rf"$\epsilon_0 = {EPSILON_0}$, on finite sets that grow with $n$: the corners of the box with "
    f"{BOX}, and from 16 to 256 random members. The truth is the one at which a search of the box "
    "found the scores most variable."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-eq-3.5",
        title="A symmetric model's score has mean zero, even when the model is wrong",
        source="Thesis, equation (3.5)",
        statement=r"$\sup_{\eta \in \mathcal{H}_n} |P_0 \dot\ell^{(n)}_{\theta_0,\eta}| = "
        r"o(\sqrt{n})$. Indeed the score $s_\eta$ of every even density $p_\eta$ has mean 0.",
        hypotheses=(r"$p_0$ and $p_\eta$ are even.", r"$s_\eta$ is integrable under $p_0$."),
        scope="instance",
        is_hypothesis=True,
        rests_on=("T-lemma-3.3.4",),
        check=partial(score_is_unbiased, log_model=even("l"), model=laws.e5),
        controls=(
            Variant(
                r"The same holds for a skewed $p_\eta$: Gumbel's density in the algebra, and a "
                "mixture with mean 0 in the integral.",
                partial(score_is_unbiased, log_model=lambda x, y: log_gumbel(x), model=laws.skewed),
            ),
        ),
        expected=Verdict.CERTIFIED,
        note=r"Every model with symmetric errors meets this condition. The thesis argues that "
        r"$\theta_0$ maximises the expected log likelihood, which needs $\eta$ near $\eta_0$; "
        f"oddness does not. {NAMED_LAWS}",
    )

    yield Claim(
        id="T-eq-3.6",
        title="Nearby error laws give nearly the same sum of scores",
        source="Thesis, equation (3.6); paper, equation (2.3)",
        statement=r"$\sup_{\eta \in \mathcal{H}_n} |\dot\ell^{(n)}_{\theta_0,\eta} - "
        r"\dot\ell^{(n)}_{\theta_0,\eta_0}| = o_P(\sqrt{n})$, where $\dot\ell^{(n)}$ is the sum of "
        "the scores.",
        hypotheses=(IN_THE_BOX, r"$\mathcal{H}_n$ shrinks to the truth $\eta_0$."),
        scope="instance",
        is_hypothesis=True,
        covers={"P-eq-2.3": MET},
        rests_on=("T-eq-3.7", "T-lemma-3.3.2-donsker", "T-lemma-3.3.1", "T-thm-2.2.1"),
        check=score_sums_merge,
        controls=(_stops_shrinking(score_sums_merge),),
        expected=Verdict.SUPPORTED,
        note=f"{SETTING} {SHRINKING_NET}",
    )

    tightness = Covered("step", "Only its consequence (3.7) is tried, on finite sets.")
    yield Claim(
        id="T-eq-3.7",
        formerly=("T-lemma-3.3.5",),
        title="The centred score process is of order √n",
        source="Thesis, equation (3.7) and Lemma 3.3.5; paper, equation (3.19)",
        statement=f"{BOUNDED_PROCESS}, in the regression model.",
        hypotheses=(IN_THE_BOX, "The covariates are bounded."),
        scope="instance",
        is_hypothesis=True,
        covers={
            "T-lemma-3.3.5-bounded": tightness,
            "P-eq-3.19": replace(tightness, is_hypothesis=True),
        },
        rests_on=(
            "T-lemma-3.3.2-donsker",
            "T-thm-2.2.1",
            "T-lemma-3.2.2",
            "T-lemma-3.2.3-iii",
            "T-lemma-3.3.5-shift",
            "T-lemma-3.3.5-pathwise",
            "T-lemma-3.3.2-entropy",
        ),
        check=regression_process_is_bounded,
        controls=(_narrowing(regression_process_is_bounded),),
        expected=Verdict.SUPPORTED,
        note=ON_NETS,
    )

    yield Claim(
        id="T-lemma-3.3.7-bounded",
        formerly=("T-lemma-3.3.7",),
        title="The centred score process of clusters is of order √n",
        source="Thesis, Lemma 3.3.7; paper, equation (4.27)",
        statement=f"{BOUNDED_PROCESS}, in the random-intercept model.",
        hypotheses=(IN_THE_BOX, "Covariates and random intercepts are bounded."),
        scope="instance",
        covers={"P-eq-4.27": replace(tightness, is_hypothesis=True)},
        rests_on=(
            "T-thm-2.2.1",
            "T-lemma-3.2.5-coordinates",
            "T-lemma-3.3.7-shift",
            "T-lemma-3.3.5-pathwise",
            "erratum-X3",
        ),
        check=cluster_process_is_bounded,
        controls=(_narrowing(cluster_process_is_bounded),),
        expected=Verdict.SUPPORTED,
        note=f"{ON_NETS} The clusters are of two, counted on a lattice of step {CLUSTER_STEP}.",
    )

    yield Claim(
        id="T-eq-3.8",
        title="The curvature tends to the information",
        source="Thesis, equation (3.8); paper, equation (2.4)",
        statement=r"$\sup_{\eta \in \mathcal{H}_n} |V_\eta - I| \to 0$, where $V_\eta$ is the mean "
        "product of the model's score and the true one, and $I$ is the Fisher information.",
        hypotheses=(IN_THE_BOX, r"$\mathcal{H}_n$ shrinks to the truth in Hellinger distance."),
        scope="instance",
        is_hypothesis=True,
        covers={"P-eq-2.4": MET},
        rests_on=("T-lemma-3.3.1", "T-lemma-3.2.3-ii"),
        check=curvature_converges,
        controls=(
            Variant(
                r"The limit is $1.002\,I$.",
                partial(curvature_converges, limit=1.002),
                smallest_error="a limit that is wrong by 0.2%",
            ),
            _stops_shrinking(curvature_converges),
        ),
        expected=Verdict.SUPPORTED,
        note=f"{SHRINKING_NET} Such blends are only a part of a Hellinger ball. In regression "
        r"$V_{n,\eta}$ is $V_\eta$ times a bounded design matrix.",
    )

    yield Claim(
        id="T-eq-3.9-corrected",
        formerly=("T-eq-3.9",),
        title="The information matrix neither degenerates nor explodes",
        source="Thesis, equation (3.9), as corrected by erratum-X12; paper, equation (2.5)",
        statement=r"$0 < \liminf \rho_{\min}(V_n) \le \limsup \rho_{\max}(V_n) < \infty$, for the "
        r"least and greatest eigenvalues of $V_n = I n^{-1} \sum Z_i Z_i^T$. Indeed they lie "
        r"between $I c$ and $I L^2$.",
        hypotheses=(
            r"$|Z_i| \le L$, and the least eigenvalue of $n^{-1} \sum Z_i Z_i^T$ is at least "
            "$c > 0$.",
            r"The Fisher information has $0 < I < \infty$.",
        ),
        scope="corrected",
        is_hypothesis=True,
        by_hand=("An eigenvalue is a value of the quadratic form at a unit vector $a$.",),
        covers={"P-eq-2.5": hypothesis("Regression meets it, under its conditions on the design.")},
        rests_on=("P-eq-3.16", "T-eq-3.43", "T-eq-3.43-positive"),
        check=eigenvalues_stay_put,
        controls=(
            Variant(
                r"They are at most $0.99\,I L^2$.",
                partial(eigenvalues_stay_put, share=sp.Rational(99, 100)),
            ),
        ),
        expected=Verdict.CERTIFIED,
    )

    yield Claim(
        id="erratum-X12",
        title="A strict inequality that excludes the location model",
        source="Thesis, equation (3.9)",
        statement=r"$0 < \liminf \rho_{\min}(V_{n,\eta_0}) < \limsup \rho_{\max}(V_{n,\eta_0}) < "
        r"\infty$ holds in the location model, for the least and greatest eigenvalues of the "
        "information matrix.",
        scope="whole",
        covers={"T-eq-3.9": Covered("whole", "The thesis's own location model does not meet it.")},
        check=partial(location_eigenvalues_obey, relation=sp.Lt),
        erratum=Erratum(
            correction=Variant(
                r"The middle sign is $\le$, as in the paper's (2.5).",
                partial(location_eigenvalues_obey, relation=sp.Le),
            ),
            consequence="slip",
            effect="None. The proofs use only the two outer inequalities.",
            may_be_ocr=True,
        ),
        expected=Verdict.REFUTED,
    )


def _stops_shrinking(check: Callable[..., Iterator[Finding]]) -> Variant:
    return Variant(
        "The same holds when the share stops shrinking at 0.001.",
        partial(check, least_share=0.001),
        smallest_error="a set that stays a share of 0.001 away from the truth",
    )


def _narrowing(check: Callable[..., Iterator[Finding]]) -> Variant:
    return Variant(
        r"The same holds in a box whose $\sigma_1$ falls as $n^{-1/40}$.",
        partial(check, narrowing=1 / 40),
        smallest_error="a supremum that grows by a further factor $n^{0.05}$",
    )


def score_is_unbiased(
    run: Run, log_model: Function, model: Callable[[], Mixture]
) -> Iterator[Finding]:
    x, y = sp.symbols("x y", real=True)
    yield rules.integrates_to_zero(
        "Each entry of the score has mean 0, for a cluster of any size",
        -even("p")(x, y) * log_model(x, y).diff(x),
        x,
        y,
        vectors=(y,),
    )
    label = f"The score of {model().name} has mean 0 under E4"
    yield enclosures_agree(label, -enclosed_derivative(laws.e4(), model(), 1), 0).as_illustration()


def score_sums_merge(run: Run, least_share: float = 0) -> Iterator[Finding]:
    def gap(truth: Truth, sample: Sample) -> np.ndarray:
        scores = truth.shrinking_net(sample.n, least_share).score(sample.points)
        sums = sample.total(scores - truth.score[:, None])
        return largest(sums) / np.sqrt(sample.n * truth.information)

    subject = r"the largest gap over $\mathcal{H}_n$, in standard deviations of the true sum,"
    return vanishes(run, subject, gap, 0.02, "largest gap / √(nI)")


def _most_variable(run: Run) -> Truth:
    def variance(errors: Pairs) -> float:
        truth = Truth(errors)
        return truth.lattice.mean(truth.fixed_net().score(truth.lattice.points) ** 2).max()

    return Truth(**largest_case(variance, {"errors": BOX}, run.rng("truth"), tries=24))


def growing_net(rng: np.random.Generator, n: int, narrowing: float) -> tuple[Pairs, np.ndarray]:
    """Members of a box whose σ1 falls as n^-`narrowing`, with a value of θ for each."""
    box: SearchBox = replace(BOX, least_sd=BOX.least_sd * (n / min(NET_SIZES)) ** -narrowing)
    corners, others = pair_grid(box, locations=2, scales=2), box.random(rng, 2, NET_SIZES[n])
    members = Pairs(
        np.vstack([np.tile(corners.weights / 2, (3, 2)), others.weights]),
        np.vstack([np.tile(corners.locations, (3, 2)), others.locations]),
        np.vstack([np.tile(corners.scales, (3, 2)), others.scales]),
    )
    shares = np.append(np.repeat([-1, 0, 1], 4), rng.uniform(-1, 1, NET_SIZES[n]))
    return members, EPSILON_0 * shares


def _is_bounded(supremum: Callable[[int], np.ndarray], caption: str) -> Finding:
    ladder = Ladder.of_means(list(NET_SIZES), map(supremum, NET_SIZES), value_name="supremum / √n")
    label = r"The supremum over the growing set, divided by $\sqrt{n}$, stays bounded"
    return stays_bounded(label, ladder, tolerance=LEAST_GROWTH).captioned(caption)


def regression_process_is_bounded(run: Run, narrowing: float = 0) -> Iterator[Finding]:
    rng, truth = run.rng(), run.once(_most_variable)

    def supremum(n: int) -> np.ndarray:
        members, thetas = growing_net(rng, n, narrowing)
        process = np.zeros(())
        for z in COVARIATES:
            sample = truth.lattice.sample(rng, n // len(COVARIATES), 800)
            slopes = members.derivative_ratios(sample.points[:, None] - z * thetas)[0]
            process = process + sample.centred_total(-z * slopes)
        return largest(process) / np.sqrt(n)

    yield _is_bounded(
        supremum, f"The errors follow {truth.errors}, and one covariate has 4 values."
    )


def cluster_process_is_bounded(run: Run, narrowing: float = 0) -> Iterator[Finding]:
    rng, errors = run.rng(), run.once(_most_variable).errors
    lattice = Lattice.of(Cluster(errors, 0.5).density, even_grid(7, CLUSTER_STEP).plane())

    def supremum(n: int) -> np.ndarray:
        members, thetas = growing_net(rng, n, narrowing)
        intercepts = np.append(np.zeros(12), rng.uniform(0, 1, NET_SIZES[n]))
        residuals = lattice.points[:, None] - thetas[:, None] * CLUSTER_COVARIATES
        gradient, _ = Cluster(members, intercepts).log_derivatives(residuals)
        sums = lattice.sample(rng, n, 800).centred_total(-gradient @ CLUSTER_COVARIATES)
        return largest(sums) / np.sqrt(n)

    yield _is_bounded(supremum, f"The errors follow {errors}, and the intercept is ±0.5.")


def curvature_converges(run: Run, limit: float = 1, least_share: float = 0) -> Iterator[Finding]:
    def gap(truth: Truth, n: int) -> float:
        curvatures = truth.curvature(truth.shrinking_net(n, least_share))
        return np.abs(curvatures / truth.information - limit).max()

    label = "At $n = 10^{12}$ and for each truth tried, the largest gap is at most 0.1% of $I$"
    yield no_counterexample(
        label, lambda truth: (gap(Truth(truth), HUGE), 0.001), {"truth": BOX}, run.rng(), tries=48
    )
    ladder = Ladder(SIZES, [gap(TRUTH, n) for n in SIZES], value_name="largest |V − I| / I")
    found = tends_to_zero("For one truth, it falls towards 0 as $n$ grows", ladder)
    yield found.captioned(f"The errors follow {TRUTH.errors}.")


def eigenvalues_stay_put(run: Run, share: sp.Expr = sp.S.One) -> Iterator[Finding]:
    information, bound, least = sp.symbols("I L c", positive=True)
    length, cosine, form = sp.symbols("r t q", real=True)
    yield rules.mixture_at_most(
        r"For a row of length $r$, at an angle with cosine $t$ to $a$, $I (a^T Z_i)^2$ obeys the "
        "upper bound, and so does its mean over the rows",
        information * (length * cosine) ** 2,
        share * information * bound**2,
        {length: (0, bound), cosine: (-1, 1)},
        over=(length, cosine),
    )
    label = "Where the design's quadratic form $q$ is at least $c$, that of $V_n$ is at least $Ic$"
    yield proved_at_most(label, information * least, information * form, {form: (least, sp.oo)})


def location_eigenvalues_obey(run: Run, relation: type[sp.Rel]) -> Iterator[Finding]:
    eigenvalues = sp.Matrix([sp.Symbol("I", positive=True)]).eigenvals()
    compared = relation(sp.Min(*eigenvalues), sp.Max(*eigenvalues), evaluate=False)
    yield Finding(
        "In the location model, the least and the greatest eigenvalue compare as stated",
        bool(compared.doit()),
        Method.ALGEBRA,
        "The matrix has one entry, the Fisher information $I$, so both eigenvalues are $I$.",
        compared=sp.latex(compared),
    )


CLAIMS = tuple(claims())
