"""Estimators and tests that work uniformly over the box."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence import rules
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.search import Between, Domain, Scales, no_counterexample
from symbvm.checks.instances.box import BOX, Pairs
from symbvm.checks.instances.box_bounds import IN_THE_BOX

# The least density of the box within 1 of 0, at the corner (M, σ1), and its greatest variance.
LEAST_HEIGHT = float(Pairs.pair(BOX.location_bound, BOX.least_sd).density(0.0))
GREATEST_VARIANCE = BOX.location_bound**2 + BOX.greatest_sd**2


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-eq-A.7",
        title="The median and least squares are √n-consistent over the box",
        source="Thesis, equation (A.7) and the proofs of Theorems 3.3.1 to 3.3.3",
        statement=r"For the median and for least squares, $\sup_{\eta \in \mathcal{H}} "
        r"P_{\theta,\eta}(\sqrt{n} |\hat\theta_n - \theta| > M_n) \to 0$ for every "
        r"$M_n \to \infty$.",
        hypotheses=(IN_THE_BOX,),
        scope="instance",
        is_hypothesis=True,
        check=lambda run: [*median_is_consistent(run), *mean_is_consistent(run)],
        controls=tuple(
            Variant(
                rf"For {name}, the same holds with $n^{{0.55}}$ for $\sqrt{{n}}$.",
                partial(check, power=0.55),
                smallest_error="a power of $n$ that is wrong by 0.05",
            )
            for name, check in (
                ("the median", median_is_consistent),
                ("the mean", mean_is_consistent),
            )
        ),
        expected=Verdict.SUPPORTED,
        note=f"The tails are exact, in the location model and the box with {BOX}. The median's "
        r"tail depends on $\eta$ only through $P(|X| < t)$, which is linear in $\eta$, so its "
        r"worst case is one pair of kernels. That is the corner $(M, \sigma_1)$, where the density "
        r"nearly vanishes at zero: the rate sets in only near $n = 10^9$.",
    )

    yield Claim(
        id="erratum-X13",
        title="Tests against shrinking alternatives cannot be made exponential",
        source="Thesis, proof of Theorem A.1.2",
        statement=r"The uniformly consistent tests of $\theta_0$ against $|\theta - \theta_0| > "
        r"M_n/\sqrt{n}$, where $M_n \to \infty$ and $M_n/\sqrt{n} \to 0$, yield exponentially "
        "consistent tests.",
        scope="whole",
        by_hand=(
            r"By Neyman and Pearson's lemma, for $N(\theta, 1)$ data every test of level at most "
            r"1/2 has an error of the second kind of at least $\Phi(-M_n) \ge \phi(M_n + 1)$.",
        ),
        check=shrinking_alternatives,
        erratum=Erratum(
            correction=Variant(
                "In the location model, exponentially consistent tests exist against "
                r"$|\theta - \theta_0| > \delta$, for a fixed $\delta > 0$.",
                median_test_is_exponential,
            ),
            consequence="gap in a proof",
            effect="The proof of Theorem A.1.2, which the three Bernstein-von Mises theorems use, "
            r"needs a short repair; nothing here suggests that any of them is false. Test $\theta$ "
            r"at a fixed distance $\delta$, small enough that by (A.2) a shift of $\delta$ moves "
            r"each density by under $\epsilon/3$. The proof of Lemma A.1.2 then tests $\eta$ "
            "within that distance. For independent, identically distributed data, (A.7) gives the "
            "first test. In the other two models least squares should, since the errors have "
            "normal tails. The repair is a sketch: only the median's test is checked.",
        ),
        expected=Verdict.REFUTED,
        note="The results cited for this step concern a fixed alternative.",
    )


def median_tail(n: int, t: float, z: float, sigma: float) -> float:
    """The chance of an error above t, for odd n and errors ½N(±z, σ²).

    F(median) is Beta((n + 1)/2, (n + 1)/2), a function of a Student variable.
    """
    central = scipy.special.ndtr((t - z) / sigma) - scipy.special.ndtr((-t - z) / sigma)
    with np.errstate(divide="ignore"):
        student = central * np.sqrt((n + 1) / (1 - central**2))
    return 2 * scipy.special.stdtr(float(n + 1), -student)


def mean_tail(n: int, t: float, z: float, sigma: float) -> float:
    """Given how many observations come from the atom at +z, their mean is normal."""
    plus = np.arange(n + 1)
    beyond = scipy.special.ndtr((z * (2 * plus / n - 1) - t) * np.sqrt(n) / sigma)
    log_ways = -np.log(n + 1) - scipy.special.betaln(plus + 1, n - plus + 1)
    return 2 * beyond @ np.exp(log_ways - n * np.log(2))


def _pairs() -> dict[str, Between]:
    return {"z": Between(0, BOX.location_bound), "σ": Between(BOX.least_sd, BOX.greatest_sd)}


def _odd(size: float) -> int:
    return 2 * int(size / 2) + 1


def median_is_consistent(run: Run, power: float = 0.5) -> Iterator[Finding]:
    def sides(n: float, M: float, z: float, σ: float) -> tuple[float, float] | None:
        t = M / _odd(n) ** power
        bound = 2 * np.exp(-2 * (LEAST_HEIGHT * M) ** 2)
        return (median_tail(_odd(n), t, z, σ), bound) if t <= 1 else None

    label = (
        r"At every $n \ge M_n^2$, the median's tail is at most Hoeffding's bound "
        rf"$2 \exp(-2 c^2 M_n^2)$, where $c = {LEAST_HEIGHT:.5f}$ is the least density near 0"
    )
    domain: Domain = {"n": Scales(1, 1e16), "M": Scales(1e2, 1e5), **_pairs()}
    yield no_counterexample(label, sides, domain, run.rng("median"), floor=1e-12)


def mean_is_consistent(run: Run, power: float = 0.5) -> Iterator[Finding]:
    def sides(n: float, M: float, z: float, σ: float) -> tuple[float, float]:
        tail = mean_tail(round(n), M / round(n) ** power, z, σ)
        return tail, 2 * np.exp(-(M**2) / (2 * GREATEST_VARIANCE))

    label = (
        r"At every $n$, the mean's tail is at most the sub-Gaussian bound "
        rf"$2 \exp(-M_n^2/(2 v))$, where $v = {GREATEST_VARIANCE:g}$ is the greatest variance"
    )
    domain: Domain = {"n": Scales(1, 4000), "M": Scales(0.1, 30), **_pairs()}
    yield no_counterexample(label, sides, domain, run.rng("mean"), tries=200)


def shrinking_alternatives(run: Run) -> Iterator[Finding]:
    n = sp.Symbol("n", positive=True)
    exponent = ((n ** sp.Rational(1, 4) + 1) ** 2 + sp.log(2 * sp.pi)) / (2 * n)
    label = r"With $M_n = n^{1/4}$, $-n^{-1} \log \phi(M_n + 1)$ tends to 0"
    return rules.refuted_by_hand(
        [limit_is(label, exponent, n, sp.oo, 0)],
        "For normal data, which are in the box, some test's errors fall exponentially in $n$",
        r"No test does better than $\phi(M_n + 1)$, whose logarithm is about $-M_n^2/2$. That is "
        "$o(n)$ for every admissible $M_n$.",
    )


def median_test_is_exponential(run: Run) -> Iterator[Finding]:
    def sides(n: float, δ: float, z: float, σ: float) -> tuple[float, float]:
        return median_tail(_odd(n), δ / 2, z, σ), 2 * np.exp(-_odd(n) * (LEAST_HEIGHT * δ) ** 2 / 2)

    label = (
        rf"In the box with {BOX}, both errors of the median's test are at most "
        rf"$2 \exp(-n c^2 \delta^2/2)$, where $c = {LEAST_HEIGHT:.5f}$"
    )
    domain: Domain = {"n": Scales(1, 1e12), "δ": Scales(0.01, 2), **_pairs()}
    yield no_counterexample(label, sides, domain, run.rng(), floor=1e-12)


CLAIMS = tuple(claims())
