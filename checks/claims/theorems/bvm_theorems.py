"""The Bernstein-von Mises theorems, simulated beside false theorems that are close to them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Run, Tier, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import bvm_findings as findings
from symbvm.checks.instances.bvm_study import BvmSetting, BvmStudy, Sharpness, StatedLimit, simulate
from symbvm.checks.instances.bvm_truths import Clusters, TrueModel, drawn_truths
from symbvm.exhibits import Plot
from symbvm.testing import limit_exhibits as exhibits
from symbvm.testing.limit_tests import SampleSize
from symbvm.testing.strategies import Covariates

DEFAULT, FULL = Sharpness(variance=0.10, centre=0.15), Sharpness(variance=0.03, centre=0.05)
SHARPNESS: dict[Tier, Sharpness] = {"quick": DEFAULT, "default": DEFAULT, "full": FULL}
AS_STATED = StatedLimit()
ALL_CASES = "Over all the cases"

LINE = Covariates(intercept=True, columns=[("uniform", 1, 1.0)])
DRAWN_CLUSTERS = (*(Clusters(size) for size in (2, 3, 4, 5)), Clusters(size=3, slope_sd=1))

LIMIT = (
    r"$\sup_B |\Pi(\sqrt{n}(\theta - \theta_0) \in B \mid X^{(n)}) - N_{\Delta_n, V_n^{-1}}(B)| "
    r"\to 0$ in probability"
)
IN_THE_BOX = (
    r"The true error density is a symmetric normal mixture over $[-M, M] \times "
    r"[\sigma_1, \sigma_2]$, and so is every density in the model."
)
THICK = (
    r"The prior is a product. Its part on $\theta$ has a positive, continuous density near "
    r"$\theta_0$, and its part on $\eta$ charges every weak neighbourhood of $\eta_0$."
)
BOUNDED_DESIGN = (
    r"The covariates are bounded, and $\liminf_n \rho_{\min}(n^{-1} \sum_i Z_i Z_i^T) > 0$."
)
COMPACT = r"In the paper's corollary, the prior on $\theta$ has compact support."
METHOD = (
    "\n\nE5 is the paper's mixture with three modes. The drawn error densities have up to three "
    "pairs of normal components from anywhere in the box. They are drawn afresh for each seed, as "
    r"are the drawn designs. The prior is the symmetrised Dirichlet mixture on $[-6, 6] \times "
    r"[0.75, 4]$, with each coefficient uniform on $(-10^4, 10^4)$."
    "\n\nGiven a draw of the error density, the posterior density of the coefficients is computed "
    "on a grid, and these densities are averaged over a short chain. Total variation is then an "
    "integral over the grid; the chain's own error tends to raise it. The numbers of observations "
    "and of data sets were chosen beforehand, from the errors that the controls plant. The "
    "variance is a mean over the data sets, without the tenth at each end."
    "\n\nA simulation cannot show a limit. It shows that the "
    "stated law fits at the largest size, where laws close to it do not. The theorem gives no "
    "rate, and does not itself imply that the variance or the risk converges: see "
    "T-abstract-mean. Any refuted step listed here belongs to the thesis's proof; the paper's "
    "proofs of its Theorems 2 and 3 are in a supplement that we have not seen."
)
# The thesis's proofs all check these conditions, and then apply the theorems of its section 3.1.
CONDITIONS = (
    *(
        "T-eq-3.5",
        "T-eq-3.6",
        "T-eq-3.7",
        "T-eq-3.8",
        "T-eq-3.9-corrected",
        "T-eq-3.10",
        "T-eq-3.11",
    ),
    *("T-thm-3.1.2", "T-thm-3.1.3", "T-thm-3.3.1-taylor"),
)
# They localise η by Theorems A.1.1 and A.1.2, which need these.
CONSISTENCY = (
    *("T-thm-A.1.1", "T-eq-A.2", "T-eq-A.7", "T-lemma-A.2.1", "T-lemma-A.2.3", "T-lemma-A.2.4"),
    "erratum-X13",
)


def claims() -> Iterator[Claim]:
    in_location = Experiment(
        "The location model.",
        BvmSetting(name="E5", truths=TrueModel(laws.e5()), data_sets=48),
        BvmSetting(name="Drawn error densities", truths=drawn_truths(), data_sets=48),
    )
    yield Claim(
        id="T-thm-3.1.1",
        scope="instance",
        covers={
            "T-thm-3.3.1-corrected": Covered(
                "corrected", "With the inverse information as the variance, on the cases simulated."
            ),
            "P-thm-1": Covered(
                "instance", "The location model is one model that the theorem covers."
            ),
        },
        title="The semiparametric BvM theorem, in the location model",
        source="Thesis, Theorems 3.1.1 and 3.3.1; paper, Theorem 1",
        statement=rf"If $X_i = \theta + \epsilon_i$, with errors of an unknown symmetric density "
        rf"$\eta$, then {LIMIT}. Here $V_n = I$, the Fisher information of $\eta_0$, and "
        r"$\Delta_n = n^{-1/2} I^{-1} \sum_i \dot\ell_{\theta_0,\eta_0}(X_i)$, as if $\eta_0$ were "
        "known.",
        hypotheses=(
            IN_THE_BOX,
            THICK,
            r"Theorems 3.1.1 and 1 hold in any model in which the posterior of $\theta$ contracts "
            r"at rate $n^{-1/2}$ and the integrated likelihood is locally asymptotically normal.",
        ),
        rests_on=(
            *CONDITIONS,
            *CONSISTENCY,
            *("T-thm-3.1.1-tv", "P-eq-2.10-finite", "P-eq-2.11", "P-eq-2.2"),
            *("T-thm-3.3.1-hellinger-corrected", "erratum-X5", "T-lemma-3.2.2", "T-lemma-3.2.3-vi"),
            *("T-ex-3.2.1", "T-lemma-3.3.1", "T-lemma-3.3.2-donsker", "T-lemma-3.3.4"),
        ),
        expected=Verdict.SUPPORTED,
        check=in_location.check,
        controls=in_location.controls,
        note="The general theorems are tested through this instance. Theorem 3.3.1 prints the "
        f"variance without its inverse (erratum-X5).{METHOD}",
        slow=True,
        threaded=True,
    )

    in_regression = Experiment(
        "Regression with two coefficients.",
        BvmSetting(name="E5", truths=TrueModel(laws.e5(), LINE), data_sets=48),
        BvmSetting(
            name="Drawn densities and designs", truths=drawn_truths(covariates=True), data_sets=48
        ),
    )
    yield Claim(
        id="T-thm-3.3.2",
        scope="instance",
        covers={
            "P-thm-2": Covered("instance", "For one prior, that of Corollary 1."),
            "P-cor-1": Covered("instance", "On the error densities and designs simulated."),
        },
        title="The BvM theorem in linear regression",
        source="Thesis, Theorem 3.3.2; paper, Theorem 2 and Corollary 1",
        statement=r"If $X_i = \theta^T Z_i + \epsilon_i$, with errors of an unknown symmetric "
        rf"density $\eta$, then {LIMIT}. Here $V_n = I n^{{-1}} \sum_i Z_i Z_i^T$ and "
        r"$\Delta_n = n^{-1/2} V_n^{-1} \sum_i Z_i s_{\eta_0}(X_i - \theta_0^T Z_i)$, where "
        r"$s_\eta = -\eta'/\eta$.",
        hypotheses=(
            IN_THE_BOX,
            THICK,
            BOUNDED_DESIGN,
            COMPACT,
            "Theorem 2 allows any prior that meets the paper's (3.17), (3.18) and (3.19).",
        ),
        rests_on=(
            "T-thm-3.1.1",
            *CONDITIONS,
            *CONSISTENCY,
            *("T-ex-3.2.1", "T-lemma-3.2.2", "T-lemma-3.2.3-vi", "T-lemma-3.3.1"),
            "T-lemma-3.3.5-bounded",
            *("P-eq-3.16", "P-eq-3.18", "P-lemma-1", "P-sec-3.2-even", "P-supplement"),
        ),
        expected=Verdict.SUPPORTED,
        check=in_regression.check,
        controls=in_regression.controls,
        note="Theorem 2 is tested through Corollary 1, with two coefficients. Beside E5 they are "
        f"an intercept and the slope of a covariate uniform on $(0, 2)$.{METHOD}",
        slow=True,
        threaded=True,
    )

    in_clusters = Experiment(
        "The mixed model with two coefficients, in clusters of m observations.",
        BvmSetting(
            name="E5, random intercepts, m = 5",
            truths=TrueModel(laws.e5(), LINE, Clusters(size=5)),
            data_sets=24,
        ),
        BvmSetting(
            name="E5, Dirichlet prior on intercepts, m = 2",
            truths=TrueModel(laws.e5(), LINE, Clusters(size=2)),
            effects="dirichlet",
            data_sets=36,
        ),
        BvmSetting(
            name="E5, random slopes, m = 4",
            truths=TrueModel(laws.e5(), clusters=Clusters(size=4, slope_sd=1)),
            data_sets=28,
        ),
        BvmSetting(
            name="Drawn densities, designs and clusters",
            truths=drawn_truths(covariates=True, clusters=DRAWN_CLUSTERS),
            data_sets=24,
        ),
    )
    yield Claim(
        id="T-thm-3.3.3",
        scope="instance",
        covers={
            "P-thm-3": Covered("instance", "For the priors of Corollary 3."),
            "P-cor-3": Covered("instance", "On the random intercepts and slopes simulated."),
        },
        title="The BvM theorem in the linear mixed model",
        source="Thesis, Theorem 3.3.3; paper, Theorem 3 and Corollary 3",
        statement=r"If $X_{ij} = \theta^T Z_{ij} + b_i^T W_{ij} + \epsilon_{ij}$ in $n$ clusters "
        rf"of $m$, with errors and effects of unknown symmetric laws, then {LIMIT}. Here "
        r"$V_n = n^{-1} \sum_i Z_i v_{\eta_0}(W_i) Z_i^T$ and $\Delta_n = n^{-1/2} V_n^{-1} \sum_i "
        r"Z_i s_{\eta_0}(X_i - Z_i^T \theta_0 \mid W_i)$, where $s$ and $v$ are the score and "
        r"information of one cluster. The thesis has $W_{ij} = 1$.",
        hypotheses=(
            IN_THE_BOX,
            "The random effects are bounded. In the paper their law is thick at 0, and the "
            "$W_{ij}$ meet (4.24).",
            THICK,
            BOUNDED_DESIGN,
            COMPACT,
            "Theorem 3 allows any prior that meets the paper's (3.17) and (4.25) to (4.27).",
        ),
        rests_on=(
            "T-thm-3.1.1",
            *CONDITIONS,
            *CONSISTENCY,
            *("T-eq-3.43", "T-eq-3.44-corrected", "T-ex-3.2.2-even", "T-lemma-3.2.5-coordinates"),
            *("T-lemma-3.3.6", "T-lemma-3.3.7-bounded", "erratum-X3", "erratum-X11"),
            *("P-sec-4.1-score", "P-eq-4.24", "P-lemma-2", "P-sec-3.2-even", "P-supplement"),
        ),
        expected=Verdict.SUPPORTED,
        check=in_clusters.check,
        controls=in_clusters.controls,
        note="Theorem 3 is tested through Corollary 3. Sizes count all $nm$ observations. Random "
        "intercepts have the design of T-thm-3.3.2. Random slopes are in a time that runs from "
        "$-1$ to $1$ in each cluster, and beside E5 they have $Z_{ij} = W_{ij}$. The effects are "
        "independent standard normal variables, cut to $[-6, 6]$. Their prior is a normal law with "
        "that cut and the inverse Wishart covariance whose variances are $IG(2, 2)$ or, where it "
        f"is named, a symmetrised Dirichlet process with a uniform base there.{METHOD}",
        slow=True,
        threaded=True,
    )


Test = Callable[[Sequence[SampleSize], Sharpness], Finding]


def variance(sizes: Sequence[SampleSize], sharpness: Sharpness) -> Finding:
    return findings.variance_is_stated(ALL_CASES, sizes[-1], sharpness.variance)


def centre(sizes: Sequence[SampleSize], sharpness: Sharpness) -> Finding:
    return findings.centre_is_stated(ALL_CASES, sizes[-1], sharpness.centre)


def scale(sizes: Sequence[SampleSize], sharpness: Sharpness) -> Finding:
    return findings.centre_is_in_scale(ALL_CASES, sizes[-1], sharpness.centre)


def distance(sizes: Sequence[SampleSize], _: Sharpness) -> Finding:
    return findings.distance_falls(ALL_CASES, sizes)


class FalseTheorem(NamedTuple):
    """A changed limit, and the test that must reject it."""

    statement: str
    limit: StatedLimit
    test: Test
    smallest_error: str = ""


def false_theorems(sharpness: Sharpness) -> Iterator[FalseTheorem]:
    factor, shift = 1 + sharpness.variance, sharpness.centre
    error = f"a variance wrong by {sharpness.variance:.0%}"
    for change, by in (("multiplied", factor), ("divided", 1 / factor)):
        statement = f"The limit's variance is {change} by {factor:g}."
        yield FalseTheorem(statement, StatedLimit(variance_factor=by), variance, error)
    error = f"a centre wrong by {shift:g} sd"
    for side, by in (("up", shift), ("down", -shift)):
        statement = f"The limit's centre is moved {side} by {shift:g} sd in the last coefficient."
        yield FalseTheorem(statement, StatedLimit(shift=by), centre, error)
    statement = rf"The limit's centre is ${1 + shift:g} \Delta_n$."
    yield FalseTheorem(statement, StatedLimit(stretch=shift), scale, error)
    statement = "The total variation from a limit with three times the variance also falls."
    yield FalseTheorem(statement, StatedLimit(variance_factor=3), distance)


class Experiment:
    """One simulation, on which a theorem and each false theorem are judged alike."""

    def __init__(self, model: str, *settings: BvmSetting) -> None:
        self.model, self.settings = model, settings

    def study(self, run: Run) -> BvmStudy:
        sharpness = SHARPNESS[run.tier]
        limits = (AS_STATED, *(each.limit for each in false_theorems(sharpness)))
        return run.once(simulate, self.settings, sharpness, limits)

    def check(self, run: Run) -> Iterator[Finding]:
        study, sharpness = self.study(run), SHARPNESS[run.tier]
        pooled = study.sizes(self.settings, AS_STATED)
        cases = {each.name: study.sizes([each], AS_STATED) for each in self.settings}
        first = self.settings[0]
        curves = {size.rows: study.typical_density(run, first, size) for size in cases[first.name]}
        caption = (
            f"{self.model} The case is “{first.name}”, and each curve is for the data set whose "
            "distance from the limit is the median at its size."
        )
        yield _showing(
            distance(pooled, sharpness),
            exhibits.density_plot(curves, caption),
            exhibits.distance_plot(cases, self.model),
        )
        yield _showing(variance(pooled, sharpness), exhibits.variance_plot(cases, self.model))
        yield centre(pooled, sharpness)
        yield scale(pooled, sharpness)
        # A part of the data sets cannot place the centre as closely, nor can a mean of squares.
        coarser = 2 * sharpness.centre
        steady = findings.centre_is_steady(ALL_CASES, pooled[-1], coarser)
        yield _showing(steady, exhibits.risk_plot(cases, self.model))
        for name, sizes in cases.items():
            subject = f"In the case “{name}” alone"
            alone = findings.variance_is_stated(subject, sizes[-1], sharpness.variance)
            yield replace(alone, exhibits=[exhibits.size_table(name, sizes)])
            yield replace(findings.centre_is_stated(subject, sizes[-1], coarser), exhibits=())

    @property
    def controls(self) -> tuple[Variant, ...]:
        return tuple(
            Variant(
                theorem.statement,
                partial(self._try, theorem),
                theorem.smallest_error,
                tiers=tuple(tier for tier in SHARPNESS if SHARPNESS[tier] is sharpness),
            )
            for sharpness in (DEFAULT, FULL)
            for theorem in false_theorems(sharpness)
        )

    def _try(self, theorem: FalseTheorem, run: Run) -> Iterator[Finding]:
        sizes = self.study(run).sizes(self.settings, theorem.limit)
        yield replace(theorem.test(sizes, SHARPNESS[run.tier]), exhibits=())


def _showing(finding: Finding, *plots: Plot) -> Finding:
    return replace(finding, exhibits=[*plots, *finding.exhibits])


CLAIMS = tuple(claims())
