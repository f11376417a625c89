"""Conditions on the scores and their curvature.

Conditions (3.5) to (3.9) of the general theorem, as the thesis asserts them of its models.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.identity import enclosures_agree, identical
from symbvm.checks.evidence.inequality import enclosed_at_most, proved_at_most
from symbvm.checks.evidence.rate import Ladder, stays_bounded, tends_to_zero
from symbvm.checks.instances import laws
from symbvm.checks.instances.box import BOX, Cluster, Pairs, SearchBox
from symbvm.checks.instances.lattice import SIZES, Sample, largest, simulated_ladder
from symbvm.checks.instances.log_ratio import (
    Function,
    curvature,
    enclosed_derivative,
    enclosed_squared_score,
    even,
    log_gumbel,
)
from symbvm.checks.instances.nets import (
    EPSILON_0,
    SETTING,
    SHRINKING_NET,
    Net,
    cluster_lattice,
    net_around_truth,
    pair_grid,
    shrinking_net,
    true_information,
    true_lattice,
    true_score,
)
from symbvm.symbolic import Mixture, X


def score_is_unbiased(
    run: Run, log_model: Function, model: Callable[[], Mixture]
) -> Iterator[Finding]:
    for size in (1, 2):
        y = sp.symbols(f"y1:{size + 1}", real=True)
        integrand = -even("p")(*y) * log_model(*y).diff(y[0])
        yield identical(
            rf"In dimension {size}, the first entry of $p_0 s_\eta$ is odd",
            integrand.subs({entry: -entry for entry in y}, simultaneous=True),
            -integrand,
            example={sp.Function("p"): sp.Lambda(y, sp.exp(-sum(entry**2 for entry in y)))},
        )
    label = f"The score of {model().name} has mean zero under E4"
    yield enclosures_agree(label, -enclosed_derivative(laws.e4(), model(), 1), 0).as_illustration()


NO_BIAS = Claim(
    id="T-eq-3.5",
    title="A symmetric model's score has mean zero, even when the model is wrong",
    source="Thesis, equation (3.5)",
    statement=(
        r"$\sup_{\eta \in \mathcal{H}_n} |P_0 \dot\ell^{(n)}_{\theta_0,\eta}| = o(\sqrt{n})$. "
        r"Indeed $E_0 s_\eta = 0$ for every even $p_\eta$."
    ),
    hypotheses=(r"$p_0$ and $p_\eta$ are even.", r"$s_\eta$ is integrable under $p_0$."),
    rests_on=("T-lemma-3.3.4",),
    check=partial(score_is_unbiased, log_model=even("l"), model=laws.e5),
    controls=(
        Variant(
            r"The same for a skewed $p_\eta$: Gumbel's density in the algebra, and a mixture with "
            "mean 0 in the integral.",
            partial(score_is_unbiased, log_model=lambda *y: log_gumbel(y[0]), model=laws.skewed),
        ),
    ),
    expected=Verdict.PROVED,
    note=(
        r"The thesis argues that $\theta_0$ maximises the expected log likelihood, which needs "
        r"$\eta$ near $\eta_0$; oddness does not. A regression's score is a sum of such terms "
        "times fixed covariates. In a cluster the other coordinates are only reflected, so the "
        "second stands for them all. Taken as known: an odd, integrable function has integral 0."
    ),
)


def unshrinking_net(n: int) -> Net:
    return net_around_truth(0.1)


UNSHRINKING = r"The same, with the share held at $0.1$."


def score_sums_merge(run: Run, net: Callable[[int], Net] = shrinking_net) -> Iterator[Finding]:
    def gap(sample: Sample) -> np.ndarray:
        differences = net(sample.n).score(sample.points) - true_score()[:, None]
        return largest(sample.total(differences)) / np.sqrt(sample.n)

    yield tends_to_zero(
        r"The largest gap over $\mathcal{H}_n$, divided by $\sqrt{n}$, vanishes",
        simulated_ladder(run, true_lattice(), gap, "largest gap / √n"),
    )


EQUICONTINUITY = Claim(
    id="T-eq-3.6",
    covers=("P-eq-2.3",),
    title="Nearby error laws give nearly the same score sum",
    source="Thesis, equation (3.6); paper, equation (2.3)",
    statement=(
        r"$\sup_{\eta \in \mathcal{H}_n} |\dot\ell^{(n)}_{\theta_0,\eta} - "
        r"\dot\ell^{(n)}_{\theta_0,\eta_0}| = o_P(\sqrt{n})$."
    ),
    hypotheses=(r"$\mathcal{H}_n$ lies in the box, and shrinks to $\eta_0$.",),
    rests_on=("T-eq-3.7", "T-lemma-3.3.2-donsker", "T-lemma-3.3.1", "T-thm-2.2.1"),
    check=score_sums_merge,
    controls=(Variant(UNSHRINKING, partial(score_sums_merge, net=unshrinking_net)),),
    expected=Verdict.SUPPORTED,
    note=f"{SETTING} {SHRINKING_NET}",
)

COVARIATES = (-1.0, 0.25, 0.5, 1.0)
CLUSTER_COVARIATES = np.array([1.0, -0.5])
CLUSTER_STEP = 0.4


def growing_net(rng: np.random.Generator, box: SearchBox, size: int) -> tuple[Pairs, np.ndarray]:
    """The corners of the box and `size` random members, with a value of θ for each."""
    corners, others = pair_grid(box, locations=2, scales=2), box.random(rng, 2, size)
    members = Pairs(
        np.vstack([np.tile(corners.weights / 2, 2), others.weights]),
        np.vstack([np.tile(corners.locations, 2), others.locations]),
        np.vstack([np.tile(corners.scales, 2), others.scales]),
    )
    return members, rng.uniform(-EPSILON_0, EPSILON_0, len(members.weights))


def narrowed_box(n: int, narrowing: float) -> SearchBox:
    """The box, with a σ1 that falls as n^-`narrowing`."""
    return replace(BOX, least_sd=BOX.least_sd * (n / SIZES[0]) ** -narrowing)


def regression_process_is_bounded(run: Run, narrowing: float = 0) -> Iterator[Finding]:
    rng = run.rng("regression")

    def supremum(n: int) -> np.ndarray:
        members, thetas = growing_net(rng, narrowed_box(n, narrowing), math.isqrt(n))
        process = np.zeros(())
        for z in COVARIATES:
            sample = true_lattice().sample(rng, n // len(COVARIATES))
            slopes = members.derivative_ratios(sample.points[:, None] - z * thetas)[0]
            process = process + sample.centred_total(-z * slopes)
        return largest(process) / np.sqrt(n)

    yield stays_bounded(
        r"Regression: the supremum over a net of $\sqrt{n}$ points $(\theta, \eta)$ is bounded",
        Ladder.of_means(SIZES, map(supremum, SIZES), value_name="supremum / √n"),
    )


def cluster_process_is_bounded(run: Run, narrowing: float = 0) -> Iterator[Finding]:
    rng = run.rng("cluster nets")

    def supremum(sample: Sample) -> np.ndarray:
        box = narrowed_box(sample.n, narrowing)
        errors, thetas = growing_net(rng, box, round(sample.n ** (1 / 3)))
        intercepts = rng.uniform(0, 1, len(thetas))
        residuals = sample.points[:, None] - thetas[:, None] * CLUSTER_COVARIATES
        gradient, _ = Cluster(errors, intercepts).log_derivatives(residuals)
        return largest(sample.centred_total(-gradient @ CLUSTER_COVARIATES)) / np.sqrt(sample.n)

    yield stays_bounded(
        r"Random intercept: the supremum over a net of $n^{1/3}$ points is bounded",
        simulated_ladder(run, cluster_lattice(7, CLUSTER_STEP), supremum, "supremum / √n"),
    )


BOUNDED_PROCESS = (
    r"$\sup_{|\theta - \theta_0| < \epsilon_0} \sup_{\eta \in \mathcal{H}} "
    r"|\dot\ell^{(n)}_{\theta,\eta} - P_0 \dot\ell^{(n)}_{\theta,\eta}| = O_P(\sqrt{n})$"
)
NARROWING = r"The same, in a box whose $\sigma_1$ falls as $n^{-1/4}$."
ON_NETS = (
    "The lemma asserts asymptotic tightness; what is measured is its consequence (3.7), on "
    f"finite nets that hold the corners of the box {BOX} and random members, with "
    f"$\\epsilon_0 = {EPSILON_0}$. Errors are counted on a lattice, and the scores are centred "
    "under the lattice law."
)

TIGHTNESS = Claim(
    id="T-eq-3.7",
    covers=("T-lemma-3.3.5", "P-eq-3.19"),
    title="The centred score process is of order √n",
    source="Thesis, equation (3.7) and Lemma 3.3.5; paper, equation (3.19)",
    statement=f"{BOUNDED_PROCESS}, in the regression model.",
    hypotheses=("The error laws are in the box.", "The covariates are bounded."),
    rests_on=(
        "T-lemma-3.3.2-donsker",
        "T-thm-2.2.1",
        "T-lemma-3.2.2",
        "T-lemma-3.2.3-iii",
        "T-lemma-3.3.5-shift",
        "T-lemma-3.3.2",
    ),
    check=regression_process_is_bounded,
    controls=(Variant(NARROWING, partial(regression_process_is_bounded, narrowing=1 / 4)),),
    expected=Verdict.SUPPORTED,
    note=f"{ON_NETS} On the use of Theorem 2.2.7 in the lemma's proof, see the note on erratum-X3.",
)

CLUSTER_TIGHTNESS = Claim(
    id="T-lemma-3.3.7",
    covers=("P-eq-4.27",),
    title="The centred score process of clusters is of order √n",
    source="Thesis, Lemma 3.3.7; paper, equation (4.27)",
    statement=f"{BOUNDED_PROCESS}, in the random-intercept model.",
    hypotheses=("The error laws are in the box.", "Covariates and random intercepts are bounded."),
    rests_on=("T-thm-2.2.1", "T-lemma-3.2.5", "T-lemma-3.3.7-shift", "erratum-X3"),
    check=cluster_process_is_bounded,
    controls=(Variant(NARROWING, partial(cluster_process_is_bounded, narrowing=1 / 4)),),
    expected=Verdict.SUPPORTED,
    note=f"{ON_NETS} The clusters are of two, and the lattice has step {CLUSTER_STEP}.",
)


def curvature_converges(run: Run, net: Callable[[int], Net]) -> Iterator[Finding]:
    gaps = [np.abs(net(n).curvature() - true_information()).max() for n in SIZES]
    yield tends_to_zero(
        r"The largest gap over $\mathcal{H}_n$ vanishes",
        Ladder(SIZES, gaps, value_name="largest |V − I|"),
    )


def curvature_is_continuous(run: Run) -> Iterator[Finding]:
    share = sp.Symbol("epsilon", positive=True)
    p, q = sp.Function("p")(X), sp.Function("q")(X)
    blend = (1 - share) * p + share * q
    s_p, s_q, s_blend = (-density.diff(X) / density for density in (p, q, blend))
    yield identical(
        r"For $p_\eta = (1 - \epsilon) p_0 + \epsilon q$, the integrand of $V_\eta - I$ is "
        r"$\epsilon (p_0/p_\eta) \, q (s_q - s_0) s_0$",
        p * (s_blend - s_p) * s_p,
        share * p / blend * q * (s_q - s_p) * s_p,
    )
    a, b = sp.symbols("p_0 q", positive=True)
    yield proved_at_most(
        r"There $p_0/p_\eta \le 2$ if $\epsilon \le 1/2$, so the gap is $O(\epsilon)$ over the box",
        a / ((1 - share) * a + share * b),
        2,
        {share: (0, sp.S.Half)},
    )
    truth = laws.e4()
    information = curvature(truth, truth)
    for model in (laws.e5(), laws.two_modes(2), laws.normal(2)):
        v = curvature(truth, model)
        score_distance = enclosed_squared_score(truth, model) - 2 * v + information
        yield enclosed_at_most(
            rf"$(V_\eta - I)^2 \le I \, E_0 (s_\eta - s_0)^2$ for {model.name} against E4",
            (v - information) ** 2,
            information * score_distance,
        )
    yield from curvature_converges(run, shrinking_net)


CURVATURE_CONTINUITY = Claim(
    id="T-eq-3.8",
    covers=("P-eq-2.4",),
    title="The curvature tends to the information",
    source="Thesis, equation (3.8); paper, equation (2.4)",
    statement=(
        r"$\sup_{\eta \in \mathcal{H}_n} |V_\eta - I| \to 0$, since "
        r"$(V_\eta - I)^2 \le I \, E_0 (s_\eta - s_0)^2$."
    ),
    hypotheses=(
        r"$\mathcal{H}_n$ lies in the box, and shrinks to $\eta_0$ in Hellinger distance.",
    ),
    rests_on=("T-lemma-3.3.1", "T-lemma-3.2.3-ii"),
    check=curvature_is_continuous,
    controls=(Variant(UNSHRINKING, partial(curvature_converges, net=unshrinking_net)),),
    expected=Verdict.SUPPORTED,
    note=(
        "The inequality is enclosed on instances. The limit is tried on blends with the truth, "
        r"which are only a part of a Hellinger ball. In regression $V_{n,\eta}$ is $V_\eta$ times "
        f"a bounded design matrix. {SHRINKING_NET}"
    ),
)


def eigenvalues_stay_put(
    run: Run, covariate: Callable[[np.ndarray], np.ndarray] = np.cos
) -> Iterator[Finding]:
    sizes, spectra = [4**k for k in range(2, 8)], []
    for n in sizes:
        design = np.column_stack([np.ones(n), covariate(np.arange(1, n + 1))])
        spectra.append(np.linalg.eigvalsh(true_information() * design.T @ design / n))
    least, greatest = np.transpose(spectra)
    yield stays_bounded(
        r"$\rho_{\min}(V_n)$ stays away from zero", Ladder(sizes, 1 / least, value_name="1 / ρ min")
    )
    yield stays_bounded(
        r"$\rho_{\max}(V_n)$ stays bounded", Ladder(sizes, greatest, value_name="ρ max")
    )


def curvature_is_nonsingular(run: Run) -> Iterator[Finding]:
    a, z = sp.Matrix(sp.symbols("a1:4", real=True)), sp.Matrix(sp.symbols("z1:4", real=True))
    yield identical(
        r"$|a|^2 |Z|^2 - (a^T Z)^2$ is a sum of squares, so $\rho_{\max}(V_n) \le I L^2$",
        a.dot(a) * z.dot(z) - a.dot(z) ** 2,
        a.cross(z).dot(a.cross(z)),
    )
    yield from eigenvalues_stay_put(run)


NONSINGULARITY = Claim(
    id="T-eq-3.9",
    covers=("P-eq-2.5",),
    title="The information matrix neither degenerates nor explodes",
    source="Thesis, equation (3.9); paper, equation (2.5)",
    statement=(
        r"$0 < \liminf \rho_{\min}(V_{n,\eta_0}) \le \limsup \rho_{\max}(V_{n,\eta_0}) < \infty$, "
        r"where $V_{n,\eta_0} = I n^{-1} \sum Z_i Z_i^T$ in regression."
    ),
    hypotheses=(
        r"$|Z_i| \le L$, and the least eigenvalue of the design matrix stays away from zero.",
        r"$0 < I < \infty$.",
    ),
    rests_on=("P-eq-3.16", "T-eq-3.43"),
    check=curvature_is_nonsingular,
    controls=(
        Variant(
            r"Full rank at every $n$ is enough: $Z_i = (1, 1/i)$.",
            partial(eigenvalues_stay_put, covariate=lambda i: 1 / i),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        r"The middle sign is the paper's; see erratum-X12. The algebra is for up to three "
        r"covariates, and the design tried is $Z_i = (1, \cos i)$."
    ),
)


def location_eigenvalues_obey(run: Run, relation: type[sp.Rel]) -> Iterator[Finding]:
    n, i = sp.symbols("n i", positive=True, integer=True)
    information = sp.Symbol("I", positive=True)
    curvature = information * sp.Matrix([sp.summation(1, (i, 1, n)) / n])
    least, greatest = sp.Min(*curvature.eigenvals()), sp.Max(*curvature.eigenvals())
    yield Finding(
        r"In the location model, the least and the greatest eigenvalue of $V_n$ compare as stated",
        bool(relation(least, greatest)),
        Method.ALGEBRA,
        f"They are ${sp.latex(least)}$ and ${sp.latex(greatest)}$ at every $n$: both 1 for "
        "standard normal errors.",
    )


X12 = Claim(
    id="erratum-X12",
    title="A strict inequality that excludes the location model",
    source="Thesis, equation (3.9)",
    statement=(
        r"$0 < \liminf \rho_{\min}(V_{n,\eta_0}) < \limsup \rho_{\max}(V_{n,\eta_0}) < \infty$ "
        "holds in the location model."
    ),
    check=partial(location_eigenvalues_obey, relation=sp.Lt),
    erratum=Erratum(
        correction=Variant(
            r"The middle sign is $\le$, as in the paper's (2.5).",
            partial(location_eigenvalues_obey, relation=sp.Le),
        ),
        consequence="slip",
        effect="None: the proofs use only the two outer inequalities.",
        may_be_ocr=True,
    ),
    expected=Verdict.REFUTED,
)
