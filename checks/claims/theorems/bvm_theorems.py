"""The Bernstein-von Mises theorems, watched as the sample grows.

Most replications go to the ends of each ladder, which decide the findings. Their numbers put each
finding and each control some nine standard errors from its bound.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import bvm_findings as findings
from symbvm.checks.instances.bvm_ladder import Rung, Setting, climb
from symbvm.checks.instances.normal_limit import EFFECT_BOUND

# No part of this prior depends on the data, and E5 lies inside its box.
BOXED = samplers.Prior(
    box=samplers.Box(location_bound=6, least_sd=0.75, greatest_sd=4),
    coefficient_bound=20,
    effect_bound=EFFECT_BOUND,
    effect_variance=samplers.InverseGamma(2, 2),
)
LOCATION, LINE = (1.0,), (-1.0, 1.0)


def standard_of(run: Run, setting: Setting) -> findings.Standard:
    if run.tier == "full":
        return findings.Standard(remaining_share=1 / 2, greatest_risk=1.05)
    return findings.Standard(setting.remaining_share, greatest_risk=1.15)


@dataclass(frozen=True)
class Experiment:
    """Posteriors that meet a theorem's hypotheses. Two that do not are run on the first's model.

    The posterior with normal errors has `control_blocks` at each end of the default ladder.
    """

    tested: tuple[Setting, ...]
    control_blocks: int
    only_in_full: tuple[Setting, ...] = ()

    @property
    def default_prior(self) -> Setting:
        name, blocks = self._beside("Default prior"), (2, 2, 2, 2, 2, 1, 1, 1, 1)
        return replace(self.tested[0], name=name, prior=samplers.Prior(), blocks=blocks)

    @property
    def normal_errors(self) -> Setting:
        name, ends = self._beside("Normal errors"), self.control_blocks
        blocks = (ends, 2, 2, 2, ends, 1, 1, 1, 13)
        return replace(self.default_prior, name=name, errors="normal", blocks=blocks)

    def _beside(self, name: str) -> str:
        size = self.tested[0].cluster_size
        return f"{name}, m = {size}" if size > 1 else name

    def _in_tier(self, run: Run) -> tuple[Setting, ...]:
        return self.tested + (self.only_in_full if run.tier == "full" else ())

    def _ladders(self, run: Run) -> dict[str, list[Rung]]:
        settings = (*self._in_tier(run), self.default_prior, self.normal_errors)
        return run.once(climb, settings, 1000 if run.tier == "full" else 500)

    def check(self, run: Run) -> Iterator[Finding]:
        ladders = self._ladders(run)
        for setting in self._in_tier(run):
            name, rungs, standard = setting.name, ladders[setting.name], standard_of(run, setting)
            distance = findings.distance_falls(name, rungs, standard)
            risk = findings.risk_nears_bound(name, rungs, standard)
            distance = replace(distance, exhibits=[findings.ladder_table(name, rungs)])
            if setting is self.tested[0]:
                beside = self.default_prior.name
                exhibits = [
                    findings.closing_plot(run, name, rungs),
                    findings.distance_plot(ladders),
                    *distance.exhibits,
                    findings.ladder_table(f"{beside}: beyond the theorem", ladders[beside]),
                ]
                distance = replace(distance, exhibits=exhibits)
                risk = replace(risk, exhibits=[findings.risk_plot(ladders)])
            yield from (distance, risk, *findings.intervals_cover(name, rungs))

    @property
    def controls(self) -> tuple[Variant, ...]:
        normal, first = self.normal_errors, self.tested[0].name

        def distance(run: Run) -> Iterator[Finding]:
            rungs = self._ladders(run)[normal.name]
            finding = findings.distance_falls(normal.name, rungs, standard_of(run, normal))
            yield replace(finding, exhibits=[findings.ladder_table(normal.name, rungs)])

        def risk(run: Run) -> Iterator[Finding]:
            rungs = self._ladders(run)[normal.name]
            yield findings.risk_nears_bound(normal.name, rungs, standard_of(run, normal))

        def coverage(run: Run) -> Iterator[Finding]:
            return findings.intervals_cover(first, self._ladders(run)[first], length=0.5)

        return (
            Variant("The posterior that takes the errors as normal has the same limit.", distance),
            Variant("The mean of that posterior attains the information bound.", risk),
            Variant("Intervals of half the length cover as often.", coverage),
        )


def boxed(
    name: str,
    coefficients: tuple[float, ...],
    blocks: tuple[int, ...],
    remaining_share: float,
    m: int = 1,
    effects: Literal["normal", "dirichlet"] = "normal",
) -> Setting:
    prior = replace(BOXED, effects=effects)
    return Setting(name, coefficients, m, "location-scale", prior, blocks, remaining_share)


IN_LOCATION = Experiment(
    (boxed("Boxed prior", LOCATION, (14, 2, 3, 3, 7, 2, 2, 2, 2), 2 / 3),), control_blocks=20
)
IN_REGRESSION = Experiment(
    (boxed("Boxed prior", LINE, (10, 2, 3, 3, 6, 2, 2, 2, 2), 2 / 3),), control_blocks=14
)
# Clusters start nearer their limit and have a higher floor, so a smaller fall can be shown.
IN_CLUSTERS = Experiment(
    (
        boxed("Normal effects, m = 5", LINE, (14, 2, 3, 2, 7, 2, 2, 2, 2), 3 / 4, 5),
        boxed("Dirichlet effects, m = 2", LINE, (24, 1, 1, 1, 8, 1, 1, 1, 2), 0.85, 2, "dirichlet"),
    ),
    control_blocks=26,
    only_in_full=(boxed("Normal effects, m = 2", LINE, (14, 2, 3, 2, 7, 1, 1, 1, 2), 3 / 4, 2),),
)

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
    "The errors follow E5, the paper's mixture with three modes. The boxed prior is the "
    r"symmetrised Dirichlet mixture on $[-6, 6] \times [0.75, 4]$, with each coefficient uniform "
    r"on $(-20, 20)$. The distance takes the supremum over half-spaces only, in eight directions "
    "if there are two coefficients. So it is a lower bound on total variation, attained when the "
    "laws differ by a shift in such a direction. Its floor is what the chain's own error would "
    "give if the posterior were exactly normal. A simulation shows a fall on one instance, and "
    "cannot show a limit. At finite sizes risk and coverage differ from their limits, so each is "
    "held to an allowance of our choosing. The theorem does not itself imply that the risk "
    "converges: see T-abstract-mean. Any refuted step listed here belongs to the thesis's proof; "
    "the paper's proofs of its Theorems 2 and 3 are in a supplement that we have not seen."
)
# The thesis's proofs all check these conditions, and then apply the theorems of its section 3.1.
CONDITIONS = (
    *("T-eq-3.5", "T-eq-3.6", "T-eq-3.7", "T-eq-3.8", "T-eq-3.9", "T-eq-3.10", "T-eq-3.11"),
    *("T-thm-3.1.2", "T-thm-3.1.3", "T-thm-3.3.1-taylor"),
)
# They localise η by Theorems A.1.1 and A.1.2, which need these.
CONSISTENCY = (
    *("T-thm-A.1.1", "T-eq-A.2", "T-eq-A.7", "T-lemma-A.2.1", "T-lemma-A.2.3", "T-lemma-A.2.4"),
    "erratum-X13",
)

LOCATION_MODEL = Claim(
    id="T-thm-3.1.1",
    covers=("T-thm-3.3.1", "P-thm-1"),
    title="The semiparametric BvM theorem, in the location model",
    source="Thesis, Theorems 3.1.1 and 3.3.1; paper, Theorem 1",
    statement=rf"If $X_i = \theta + \epsilon_i$, with errors of an unknown symmetric density "
    rf"$\eta$, then {LIMIT}. Here $V_n = I$, the Fisher information of $\eta_0$, and "
    r"$\Delta_n = n^{-1/2} I^{-1} \sum_i \dot\ell_{\theta_0,\eta_0}(X_i)$, as if $\eta_0$ were "
    "known.",
    hypotheses=(
        IN_THE_BOX,
        THICK,
        r"Theorems 3.1.1 and 1 hold in any model in which the posterior of $\theta$ contracts at "
        r"rate $n^{-1/2}$ and the integrated likelihood is locally asymptotically normal.",
    ),
    rests_on=(
        *CONDITIONS,
        *CONSISTENCY,
        *("T-thm-3.1.1-tv", "P-eq-2.10", "P-eq-2.11", "P-eq-2.2"),
        *("T-thm-3.3.1-hellinger", "erratum-X5", "T-lemma-3.2.2", "T-lemma-3.2.3-vi"),
        *("T-ex-3.2.1", "T-lemma-3.3.1", "T-lemma-3.3.2-donsker", "T-lemma-3.3.4"),
    ),
    expected=Verdict.SUPPORTED,
    check=IN_LOCATION.check,
    controls=IN_LOCATION.controls,
    note="The general theorems are tested through this instance. Theorem 3.3.1 prints the "
    f"variance without its inverse (erratum-X5). {METHOD}",
    slow=True,
    threaded=True,
)

REGRESSION_MODEL = Claim(
    id="T-thm-3.3.2",
    covers=("P-thm-2", "P-cor-1"),
    title="The BvM theorem in linear regression",
    source="Thesis, Theorem 3.3.2; paper, Theorem 2 and Corollary 1",
    statement=r"If $X_i = \theta^T Z_i + \epsilon_i$, with errors of an unknown symmetric density "
    rf"$\eta$, then {LIMIT}. Here $V_n = I n^{{-1}} \sum_i Z_i Z_i^T$ and "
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
        *("T-ex-3.2.1", "T-lemma-3.2.2", "T-lemma-3.2.3-vi", "T-lemma-3.3.1", "T-lemma-3.3.5"),
        *("P-eq-3.16", "P-eq-3.18", "P-lemma-1", "P-sec-3.2", "P-supplement"),
    ),
    expected=Verdict.SUPPORTED,
    check=IN_REGRESSION.check,
    controls=IN_REGRESSION.controls,
    note="Theorem 2 is tested through Corollary 1, with an intercept and a covariate uniform on "
    f"$(0, 2)$. {METHOD}",
    slow=True,
    threaded=True,
)

MIXED_MODEL = Claim(
    id="T-thm-3.3.3",
    covers=("P-thm-3", "P-cor-3"),
    title="The BvM theorem in the linear mixed model",
    source="Thesis, Theorem 3.3.3; paper, Theorem 3 and Corollary 3",
    statement=r"If $X_{ij} = \theta^T Z_{ij} + b_i^T W_{ij} + \epsilon_{ij}$ in $n$ clusters of "
    rf"$m$, with errors and effects of unknown symmetric laws, then {LIMIT}. Here "
    r"$V_n = n^{-1} \sum_i Z_i v_{\eta_0}(W_i) Z_i^T$ and $\Delta_n = n^{-1/2} V_n^{-1} \sum_i "
    r"Z_i s_{\eta_0}(X_i - Z_i^T \theta_0 \mid W_i)$, where $s$ and $v$ are the score and "
    r"information of one cluster. The thesis has $W_{ij} = 1$.",
    hypotheses=(
        IN_THE_BOX,
        "The random effects are bounded. In the paper their law is thick at 0, and the $W_{ij}$ "
        "meet (4.24).",
        THICK,
        BOUNDED_DESIGN,
        COMPACT,
        "Theorem 3 allows any prior that meets the paper's (3.17) and (4.25) to (4.27).",
    ),
    rests_on=(
        "T-thm-3.1.1",
        *CONDITIONS,
        *CONSISTENCY,
        *("T-eq-3.43", "T-eq-3.44", "T-ex-3.2.2", "T-lemma-3.2.5", "T-lemma-3.3.6"),
        *("T-lemma-3.3.7", "erratum-X3", "erratum-X11"),
        *("P-sec-4.1-score", "P-eq-4.24", "P-lemma-2", "P-sec-3.2", "P-supplement"),
    ),
    expected=Verdict.SUPPORTED,
    check=IN_CLUSTERS.check,
    controls=IN_CLUSTERS.controls,
    note="Theorem 3 is tested through Corollary 3, with a random intercept and the design of "
    "T-thm-3.3.2; random slopes are not simulated. Sizes count all $nm$ observations. The "
    r"intercepts are standard normal, cut to $[-4, 4]$. Their prior is a normal law with that cut "
    r"and an $IG(2, 2)$ variance, or a symmetrised Dirichlet process with a uniform base there. "
    r"$\Delta_n$ uses the cut law. $V_n$ uses the uncut one, whose variance is greater by 0.11%. "
    f"{METHOD}",
    slow=True,
    threaded=True,
)
