"""Statements that no machine check can settle."""

from collections.abc import Iterator

from symbvm.checks.engine.claim import Claim, Covered
from symbvm.checks.engine.findings import Verdict

ALL_OF_IT, A_HYPOTHESIS = Covered("whole"), Covered("whole", is_hypothesis=True)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-2.1.3",
        scope="whole",
        covers={"T-thm-2.3.2": ALL_OF_IT},
        title="Almost-everywhere theorems of Le Cam and Doob",
        source="Thesis, Theorems 2.1.3 and 2.3.2",
        statement=(
            r"For Lebesgue almost every $\theta$, the limit law of an estimator is $N(0, I^{-1})$ "
            "convolved with another law. In an identifiable model, the posterior is consistent at "
            r"almost every $\theta$ under the prior."
        ),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "Each theorem excepts a null set that it does not name. Any parameter that a machine "
            "tries may lie in that set, so no outcome could contradict either. T-sec-2.1-hodges "
            "and T-thm-2.3.3 show exceptional points."
        ),
    )
    yield Claim(
        id="T-thm-2.2.1",
        scope="whole",
        covers={f"T-thm-2.2.{number}": ALL_OF_IT for number in range(2, 8)},
        title="Weak convergence of empirical processes",
        source="Thesis, Theorems 2.2.1 to 2.2.7",
        statement=(
            r"Weak convergence in $\ell^\infty(T)$ is asymptotic tightness with convergence of the "
            "marginals, and tightness is asymptotic equicontinuity. A finite entropy integral "
            r"implies it. Classes of smoothness $\alpha > d/2$ have the entropy bound (2.4)."
        ),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "These theorems, quoted from van der Vaart and Wellner, concern infinite index sets. "
            "On the finite sets that a machine can hold, tightness follows from that of the "
            "marginals, so an experiment would not reach their content. The constant of (2.4) is "
            "not given."
        ),
    )
    yield Claim(
        id="T-thm-2.3.5",
        scope="whole",
        covers={"P-eq-3.17": A_HYPOTHESIS, "P-eq-3.21": A_HYPOTHESIS, "P-lemma-1": ALL_OF_IT},
        title="Contraction rates from entropy and prior mass",
        source="Thesis, Theorem 2.3.5; paper, Lemma 1",
        statement=(
            r"If a sieve has entropy at most $n\epsilon_n^2$ and holds nearly all the prior mass, "
            r"and a Kullback-Leibler ball of radius $\epsilon_n$ has mass at least "
            r"$e^{-Cn\epsilon_n^2}$, the posterior contracts at rate $\epsilon_n$. Symmetrising "
            "keeps these conditions."
        ),
        rests_on=("P-lemma-1-sym",),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "The conditions bound covering numbers and prior masses of infinite-dimensional sets, "
            "for large enough $n$ and with constants that are not given. No finite computation can "
            "confirm or contradict them. The step that symmetrising shrinks distances is "
            "P-lemma-1-sym."
        ),
    )
    yield Claim(
        id="T-lemma-3.3.2-donsker",
        scope="whole",
        title="The scores of the normal mixtures form a Donsker class",
        source="Thesis, Lemma 3.3.2",
        statement=(
            r"The class $\{\dot\ell_{\theta,\eta} : |\theta - \theta_0| < \epsilon, \eta \in "
            r"\mathcal{H}\}$ is $P_0$-Donsker for every $\epsilon > 0$. Here $\mathcal{H}$ holds "
            "the symmetric normal mixtures whose locations and scales are bounded."
        ),
        rests_on=("T-thm-2.2.1", "T-lemma-3.3.2", "T-lemma-3.2.3-ii", "T-lemma-3.2.3-iii"),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "The property concerns a supremum over an infinite class, and every finite class of "
            "square-integrable functions has it. T-eq-3.6 and T-eq-3.7 try its consequences on "
            "finite nets, and T-lemma-3.3.2 checks the entropy integral in its proof."
        ),
    )
    yield Claim(
        id="T-abstract-mean",
        scope="whole",
        is_gap=True,
        covers={"P-abstract-bayes": ALL_OF_IT},
        title="Bayes estimators are efficient",
        source="Thesis, abstract; paper, abstract",
        statement="The theorems imply that the posterior mean or median is an efficient estimator.",
        rests_on=("T-thm-3.1.1",),
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "Convergence in total variation settles the posterior median. It does not settle the "
            r"mean, which a vanishing mass far from $\theta_0$ can move: that needs uniform "
            r"integrability of $\sqrt{n}(\theta - \theta_0)$ under the posterior, which neither "
            "text shows. What is missing is an argument, and a simulation cannot supply it."
        ),
    )
    yield Claim(
        id="P-supplement",
        scope="whole",
        title="The proofs in the paper's supplement",
        source="Paper, supplementary material",
        statement="The supplement proves Theorems 2 and 3, Lemmas 1 and 2, and Corollaries 1 to 4.",
        expected=Verdict.NOT_CHECKABLE,
        note=(
            "We did not have the supplement, so its steps are unchecked. The statements themselves "
            "are tested as the main text prints them."
        ),
    )


CLAIMS = tuple(claims())
