"""Steps that the printed proofs leave out."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.identity import identical


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-lemma-3.3.5-pathwise",
        title="Theorem 2.2.7 is applied with a bound in mean square, not on each path",
        source="Thesis, proofs of Lemmas 3.3.5 and 3.3.7",
        statement=r"The score processes meet the first condition of Theorem 2.2.7: "
        r"$|Z_{ni}(f) - Z_{ni}(g)| \le M_{ni}\,\rho(f, g)$ for all $f$ and $g$, with one random "
        r"$M_{ni}$.",
        scope="whole",
        is_gap=True,
        expected=Verdict.NOT_CHECKABLE,
        note=r"The proofs bound the increments in $\eta$ only in mean square, where the theorem, "
        "as the thesis states it, asks for a bound on each path. This reaches Theorems 3.3.2 and "
        "3.3.3, and nothing suggests that either is false. The bracketing central limit theorem "
        "that the thesis cites, 2.11.9 of van der Vaart and Wellner, looks suited to the repair. "
        "It concerns an infinite class of functions, so no machine check exists. We have not seen "
        "how the paper's supplement argues.",
    )

    yield Claim(
        id="T-thm-A.1.1-random-shift",
        title="A shift that depends on the data is treated as fixed",
        source="Thesis, proof of Theorem A.1.1",
        statement=r"For a bounded random $h_n$, the expectation of the likelihood ratio at "
        r"$\theta_0 + h_n/\sqrt{n}$, on the event that a test accepts, is at most that test's "
        "largest error of the second kind.",
        scope="whole",
        is_gap=True,
        expected=Verdict.NOT_CHECKABLE,
        note="The proof changes the measure as if $h_n$ did not depend on the data. By (A.3), "
        r"allowing for that costs a factor $\exp(O_P(\sqrt{n}))$, which the proof's exponential "
        "bound absorbs, so nothing suggests that the theorem is false. The repair is an argument "
        "about every random sequence, for which no machine check exists.",
    )

    yield Claim(
        id="T-eq-A.7-uniform",
        title="Condition (A.7) is printed for each θ, but used uniformly in θ",
        source="Thesis, equation (A.7) and the proof of Theorem A.1.2",
        statement=r"For the median and for least squares, the law of $\hat\theta_n - \theta$ does "
        r"not depend on $\theta$. So if (A.7) holds at one $\theta$, it holds uniformly in "
        r"$\theta$, as the last display of the proof needs.",
        scope="step",
        by_hand=(
            "Both estimators minimise a sum of such terms, so their error depends on the "
            "disturbances alone.",
        ),
        check=error_is_free_of_theta,
        controls=(
            Variant(
                "The same holds for ridge regression, whose penalty draws the estimate to 0.",
                partial(error_is_free_of_theta, penalty=sp.Rational(1, 100)),
            ),
        ),
        expected=Verdict.PROVED,
        note=r"Theorem A.1.2 should be read with a supremum over $\theta$ in (A.7). The three "
        "models of the thesis meet that stronger condition, so no result is touched.",
    )


def error_is_free_of_theta(run: Run, penalty: sp.Expr = sp.S.Zero) -> Iterator[Finding]:
    theta, error, covariate, disturbance = sp.symbols("theta d z epsilon", real=True)
    loss, estimate = sp.Function("rho"), theta + error
    response = theta * covariate + disturbance
    criterion = loss(sp.expand(response - estimate * covariate)) + penalty * estimate**2
    yield identical(
        r"For any loss $\rho$ of a residual, the criterion at $\theta + d$ is free of $\theta$",
        criterion,
        criterion.subs(theta, 0),
        example={loss: sp.Lambda(error, error**2)},
    )


CLAIMS = tuple(claims())
