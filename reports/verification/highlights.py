"""The evidence that the report shows ahead of the cards, chosen from what the claims found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from symbvm.checks.engine.findings import Finding
from symbvm.checks.engine.judge import Outcome


@dataclass(frozen=True)
class Highlight:
    """The exhibits of a claim, or of its controls, whose titles match the pattern `titles`.

    The claim's statement introduces them, unless there is a `lead`. The page drops the lead if the
    verdict is not the expected one.
    """

    claim_id: str
    heading: str
    titles: str
    lead: str = ""
    with_hypotheses: bool = False
    of_controls: bool = False

    def findings(self, outcome: Outcome) -> list[Finding]:
        """Those that hold the exhibits. Of a pair, one is seldom clear without the other."""
        found = outcome.findings
        if self.of_controls:
            found = [finding for control in outcome.controls for finding in control.findings]
        trimmed = [
            replace(each, exhibits=[e for e in each.exhibits if re.search(self.titles, e.title)])
            for each in found
        ]
        return [finding for finding in trimmed if finding.exhibits or len(found) <= 2]


@dataclass(frozen=True)
class Section:
    """`name` is its word in the page's menu."""

    name: str
    heading: str
    introduction: str
    highlights: Sequence[Highlight]


# The Bernstein-von Mises theorems for mixtures of normal densities, and their models.
THEOREMS = {
    "T-thm-3.1.1": "The location model",
    "T-thm-3.3.2": "Linear regression",
    "T-thm-3.3.3": "The linear mixed model",
}
SERIES_COROLLARY = "P-cor-2"
TABLE_IDS = {
    "P-table-1": ("paper", "1"),
    "P-table-2": ("paper", "2"),
    "T-table-4.1": ("thesis", "4.1"),
    "T-table-4.2": ("thesis", "4.2"),
}
THEOREM = (
    r"The data are $Y_i = \theta^\top Z_i + \epsilon_i$, perhaps with random effects. The errors "
    "have a symmetric density, which has a prior of its own. The theorem says that the posterior "
    r"of $\theta$ tends in total variation to the normal law $N(\hat\theta_n, (nI)^{-1})$. Here "
    r"$\hat\theta_n$ is an efficient estimator, and $I$ is the Fisher information when the density "
    "is known."
)
TERMS = {
    "Mixture of normals": r"The error density is $\int \frac12 [N(z, \sigma^2) + N(-z, \sigma^2)] "
    r"\, dF(z, \sigma)$, and $F$ has a Dirichlet process prior.",
    "Boxed prior": r"That prior, with $z$ and $\sigma$ kept inside a bounded box that holds the "
    "truth. It is the prior of the theorems. The default prior of symbvm.fit has no such bounds.",
    "Series prior": "The paper’s second prior. The log density is a random Fourier series on "
    "$(-1/2, 1/2)$, and the density is zero outside.",
    "Total variation": "The largest difference between the probabilities that two laws give to one "
    "event. It runs from 0 to 1.",
    "E1 to E5": "The paper’s five error laws: normal, Student’s t with 2 degrees of freedom, "
    "uniform, and two mixtures of normals. E4 has two modes, and E5 has three.",
    "Control": "A false statement close to the claim, which the same check must reject.",
}

TABLES = Section(
    "Tables",
    "The published tables, beside ours",
    "A printed table is one noisy draw, and ours is another. So each difference is given as z, in "
    "standard errors of the two together.",
    [
        Highlight(
            "P-table-1",
            "The paper’s Table 1",
            "^Coverage|^Mean length",
            "The table compares the 95% intervals of least squares (F), of the posterior with "
            "normal errors (B1) and of the mixture’s posterior (B2). The coverages match, and "
            "some lengths do not: under the uniform and three-mode errors, our B2 gains more than "
            "the table shows. The paper does not give its prior, so this is no refutation.",
            with_hypotheses=True,
        ),
        Highlight(
            "P-table-2-corrected",
            "The paper’s Table 2 and the thesis’s Table 4.1",
            "^Mean squared|^Ratio",
            "The texts say that the covariates are 0 or 1, but the printed errors are too small "
            "for that design (erratum-X17). They match ours only with covariates of ±1, as here. "
            "The mixture is B2 in Table 2 and B3 in Table 4.1, and the other estimators take the "
            "errors as normal.",
            with_hypotheses=True,
        ),
        Highlight(
            "T-table-4.2",
            "The thesis’s Table 4.2",
            "^Posterior",
            "Five models are fitted to the orthodontic data. M1, M2 and M4 have normal errors, and "
            "are reproduced (T-table-4.2-normal). M3 and M5 have mixture errors, and are not. The "
            "thesis does not give its prior, so this is no refutation.",
            with_hypotheses=True,
        ),
    ],
)
LIMIT = Section(
    "Limit",
    "The posterior and its normal limit",
    "We simulate data sets of growing size, and compare the posterior under the boxed prior with "
    "the normal law that the theorem states. The true error density is E5, or is drawn at random. "
    "The same check must reject a limit whose variance is wrong by 10%, or whose centre is wrong "
    "by 0.15 standard deviations (3% and 0.05 in a full run).",
    [
        Highlight(claim_id, model, "beside its normal limit|^Distance|^Variance")
        for claim_id, model in THEOREMS.items()
    ],
)
EFFICIENCY = Section(
    "Efficiency",
    "Efficiency, against the bound and the rivals",
    "The theorem suggests that not knowing a symmetric error density costs nothing in large "
    "samples. These simulations measure the cost in samples of ordinary size.",
    [
        *(
            Highlight(
                claim_id,
                f"{model}, against the information bound",
                "^Risk",
                "At 1, the posterior mean does as well as any regular estimator can in the limit, "
                "even one that knows the density.",
            )
            for claim_id, model in THEOREMS.items()
        ),
        Highlight(
            "efficiency-rivals",
            "The default estimator, against its rivals",
            "^Regression|^Random intercepts|^From normal",
            "Mean squared errors, relative to those of the maximum likelihood estimator that knows "
            "the density, or of the Gaussian mixed model. “Default” is symbvm.fit, whose prior was "
            "tuned on these laws with other seeds; “lad” is least absolute deviations.",
            with_hypotheses=True,
        ),
    ],
)
FAILURES = Section(
    "Failures",
    "Where the method fails",
    "Each case takes away something on which the theorem for normal mixtures relies, so none "
    "contradicts it.",
    [
        Highlight("skewed-errors", "Skewed errors", "intervals for the intercept"),
        Highlight("efficiency-cauchy", "Cauchy errors, with kernels of one width", "Cauchy noise"),
        Highlight(
            SERIES_COROLLARY,
            "Densities that jump",
            "^The distance",
            "Where the density jumps, the data pin the location to within order $1/n$. The "
            "posterior is then far narrower than the normal law, and moves away from it.",
        ),
        Highlight(
            "T-thm-2.3.3",
            "A Dirichlet process without kernels",
            "^Posterior of θ",
            "This is the example of Diaconis and Freedman. With a symmetrised Dirichlet process on "
            "the error law itself, and a Cauchy base, the posterior settles far from the true "
            "location 0. The plot sets a mixture prior beside it.",
        ),
        Highlight(
            "T-lemma-3.3.4",
            "A model density far from the truth",
            "±1.75",
            "Symmetry makes the true location a stationary point of the expected log ratio $L$, "
            "but not always its peak. With normal errors and a model whose two modes are far "
            "apart, $L$ is higher elsewhere. The lemma, which asks for a model near the truth, "
            "stands.",
            of_controls=True,
        ),
    ],
)
SECTIONS = (TABLES, LIMIT, EFFICIENCY, FAILURES)
