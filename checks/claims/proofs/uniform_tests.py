"""Estimators and tests that work uniformly over the box."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import scipy
import sympy as sp

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.checks.evidence.rate import Ladder, stays_bounded
from symbvm.checks.instances.box import BOX
from symbvm.checks.instances.nets import pair_grid

# The chance that an estimator from n observations errs by more than t, under each law of a batch.
Tail = Callable[[int, float], np.ndarray]

LEVELS = (0.05, 1e-6)
PAIRS = pair_grid()
# The median needs n well beyond 1/p(0)², and p(0) is only 0.00027 at one corner of the box.
MEDIAN_SIZES = [100**k + 1 for k in range(3, 9)]
MEAN_SIZES = [4**k for k in range(2, 7)]


def median_tail(n: int, t: float) -> np.ndarray:
    """For odd n. F(median) is Beta((n + 1)/2, (n + 1)/2), a function of a Student variable."""
    z, sigma = PAIRS.locations[:, 0], PAIRS.scales[:, 0]
    central = scipy.special.ndtr((t - z) / sigma) - scipy.special.ndtr((-t - z) / sigma)
    with np.errstate(divide="ignore"):
        student = central * np.sqrt((n + 1) / (1 - central**2))
    return 2 * scipy.special.stdtr(float(n + 1), -student)


def mean_tail(n: int, t: float) -> np.ndarray:
    """Given how many observations come from the atom at +z, their mean is normal."""
    plus = np.arange(n + 1)
    centres = PAIRS.locations * (2 * plus / n - 1)
    beyond = scipy.special.ndtr((centres - t) * np.sqrt(n) / PAIRS.scales)
    return 2 * beyond @ scipy.stats.binom.pmf(plus, n, 0.5)


def cauchy_mean_tail(n: int, t: float) -> np.ndarray:
    return np.array([2 / np.pi * np.arctan(1 / t)])


def scaled_radius(tail: Tail, n: int, level: float) -> float:
    """√n times the error that is exceeded with chance `level`, under the worst law."""
    log_radius = scipy.optimize.brentq(
        lambda log_t: tail(n, np.exp(log_t)).max() - level, -20, 20, xtol=1e-6
    )
    return np.sqrt(n) * np.exp(log_radius)


def is_root_n_consistent(
    run: Run, estimators: Mapping[str, tuple[Tail, list[int]]]
) -> Iterator[Finding]:
    for name, (tail, sizes) in estimators.items():
        for level in LEVELS:
            radii = [scaled_radius(tail, n, level) for n in sizes]
            yield stays_bounded(
                rf"{name}: the $M$ at which the worst tail is {level:g} stays bounded",
                Ladder(sizes, radii, value_name=f"M at tail {level:g}"),
            )


ROOT_N_ESTIMATORS = Claim(
    id="T-eq-A.7",
    title="The median and least squares are √n-consistent over the box",
    source="Thesis, equation (A.7) and the proofs of Theorems 3.3.1 to 3.3.3",
    statement=(
        r"For the median and for least squares, $\sup_{\eta \in \mathcal{H}} P_{\theta,\eta}"
        r"(\sqrt{n} |\hat\theta_n - \theta| > M_n) \to 0$ for every $M_n \to \infty$."
    ),
    hypotheses=("The error law is in the box.",),
    check=partial(
        is_root_n_consistent,
        estimators={
            "Median": (median_tail, MEDIAN_SIZES),
            "Least squares": (mean_tail, MEAN_SIZES),
        },
    ),
    controls=(
        Variant(
            "Least squares is √n-consistent under Cauchy errors.",
            partial(
                is_root_n_consistent, estimators={"Least squares": (cauchy_mean_tail, MEAN_SIZES)}
            ),
        ),
    ),
    expected=Verdict.SUPPORTED,
    note=(
        f"Exact tails in the location model, for 20 pairs of atoms spread over the box {BOX}. The "
        r"median's tail depends on $\eta$ only through $P(|X| < t)$, which is linear in $\eta$, so "
        r"its worst case is a pair. That is the corner $(M, \sigma_1)$, where the density nearly "
        r"vanishes at zero: the rate sets in only near $n = 10^9$. For least squares with any "
        r"design, Chebyshev's inequality applies, with error variance at most $M^2 + \sigma_2^2$."
    ),
)

FIXED_SEPARATION = sp.Rational(1, 2)
_N = sp.Symbol("n", positive=True)


def _error_exponent(final_separation: sp.Expr) -> Finding:
    """The limit of -log(β_n)/n, along any sequence of separations d with the given limit.

    β_n = Φ(-x) with x = d √n, which lies between φ(x + 1) and exp(-x²/2). Both bounds on the
    exponent are polynomials in d and u = 1/√n, so the limit is their value at the limit.
    """
    d, u = sp.symbols("d u", positive=True)
    x = d / u
    bounds = x**2 / 2, (x + 1) ** 2 / 2 + sp.log(2 * sp.pi) / 2
    least, greatest = (
        sp.Poly(sp.expand(bound * u**2), d, u).as_expr().subs({d: final_separation, u: 0})
        for bound in bounds
    )
    return Finding(
        r"For normal data the least type II error $\beta_n$ falls exponentially",
        least.is_positive if least == greatest else None,
        Method.ALGEBRA,
        rf"For any separations that tend to ${sp.latex(final_separation)}$, both bounds on the "
        rf"normal tail give $-n^{{-1}} \log \beta_n \to {sp.latex(least)}$.",
    )


def best_test_is_exponential(run: Run, separation: sp.Expr) -> Iterator[Finding]:
    """N(0, 1) against N(`separation`, 1), by Neyman and Pearson's test of level 1/2."""
    yield _error_exponent(sp.limit(separation, _N, sp.oo))
    x = separation * sp.sqrt(_N)
    sizes = [10**k for k in range(2, 7)]
    distances = [float(x.subs(_N, n)) for n in sizes]
    inverse_exponents = -np.array(sizes) / scipy.special.log_ndtr(-np.array(distances))
    yield stays_bounded(
        rf"At separation ${sp.latex(separation)}$, $n / \log(1/\beta_n)$ stays bounded",
        Ladder(sizes, inverse_exponents, value_name="n / log(1/β)"),
    )


def fixed_separation_is_exponential(run: Run) -> Iterator[Finding]:
    yield from best_test_is_exponential(run, FIXED_SEPARATION)
    sizes = [5 * 10**7 * 4**k + 1 for k in range(5)]
    worst = [median_tail(n, float(FIXED_SEPARATION) / 2).max() for n in sizes]
    yield stays_bounded(
        "Over 20 pairs spread over the box, both errors of the median's test fall exponentially",
        Ladder(sizes, -np.array(sizes) / np.log(worst), value_name="n / log(1/error)"),
    )


X13 = Claim(
    id="erratum-X13",
    title="Tests against shrinking alternatives cannot be made exponential",
    source="Thesis, proof of Theorem A.1.2",
    statement=(
        r"The uniformly consistent tests of $\theta_0$ against $|\theta - \theta_0| > "
        r"M_n/\sqrt{n}$, where $M_n \to \infty$ and $M_n/\sqrt{n} \to 0$, yield exponentially "
        "consistent tests."
    ),
    check=partial(best_test_is_exponential, separation=_N ** sp.Rational(-1, 4)),
    erratum=Erratum(
        correction=Variant(
            "In the location model, exponentially consistent tests exist against "
            r"$|\theta - \theta_0| > \delta$, for a fixed $\delta > 0$.",
            fixed_separation_is_exponential,
        ),
        consequence="gap in a proof",
        effect=(
            "The proof of Theorem A.1.2, which the three BvM theorems use, needs a short repair; "
            r"nothing here suggests that any of them is false. Test $\theta$ at a fixed distance "
            r"$\delta$, small enough that by (A.2) a shift of $\delta$ moves each density by under "
            r"$\epsilon/3$. The proof of Lemma A.1.2 then tests $\eta$ within that distance. For "
            "independent, identically distributed data, (A.7) gives the first test. In the other "
            "two models least squares should, since the errors have normal tails. The repair is "
            "a sketch: only the median's test is checked."
        ),
    ),
    expected=Verdict.REFUTED,
    note=(
        r"The results cited for this step concern a fixed alternative. For $N(\theta, 1)$ data, "
        r"which are in the box, every test of level at most $1/2$ has type II error at least "
        r"$\Phi(-M_n)$ over the alternative. Its logarithm is about $-M_n^2/2$, which is $o(n)$ "
        r"for every admissible $M_n$. The plot takes $M_n = n^{1/4}$."
    ),
)
