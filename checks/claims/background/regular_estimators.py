"""Regular, efficient and superefficient estimators."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import scipy
import sympy as sp

from symbvm.checks import laws
from symbvm.checks.engine.claim import Claim, Covered, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.calculus import limit_is
from symbvm.checks.evidence.distribution import mean_is, sample_follows
from symbvm.checks.evidence.identity import identical
from symbvm.checks.evidence.inequality import each_at_most, proved_at_most
from symbvm.checks.evidence.rate import Ladder, tends_to_zero
from symbvm.checks.evidence.search import Between, Scales, Several, no_counterexample
from symbvm.checks.instances.box_bounds import phi, x
from symbvm.checks.instances.lattice import SIZES, Lattice, Sample
from symbvm.checks.instances.log_ratio import curvature
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import ball, float_function
from symbvm.symbolic.integration.grids import even_grid

Estimator = Callable[[np.ndarray], np.ndarray]

# Hodges's estimator shrinks by alpha where √n |mean| is below cut = n^(1/4); h is √n θ.
alpha, cut = sp.symbols("alpha c", positive=True)
h = sp.Symbol("h", real=True)
REGULAR_ESTIMATORS: dict[str, Estimator] = {
    "mean": lambda data: data.mean(axis=1),
    "median": lambda data: np.median(data, axis=1),
}
LEAST_FACTOR = 1.1  # in a variance or a coefficient, that the controls must reject


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-sec-2.1-hodges",
        scope="whole",
        title="Hodges's estimator is superefficient at 0, and pays for it nearby",
        source="Thesis, section 2.1",
        statement=(
            r"Shrink the mean of $n$ draws from $N(\theta, 1)$ by $\alpha$ when it is within "
            r"$n^{-1/4}$ of 0. The estimator is asymptotically normal. Its risk, which is $n$ "
            r"times the mean squared error, tends to $\alpha^2 < 1$ at "
            r"$\theta = 0$ and to 1 at any other $\theta$. At $h/\sqrt{n}$ it tends to $\alpha^2 + "
            r"(1-\alpha)^2 h^2$, so the estimator is not regular, and at $n^{-1/4}/2$ it grows as "
            r"$(1-\alpha)^2 \sqrt{n}/4$."
        ),
        expected=Verdict.PROVED,
        check=_hodges,
        controls=(
            Variant("The same limits, for the mean unshrunk.", partial(_hodges, shrink=sp.S.One)),
        ),
        hypotheses=(r"$0 < \alpha < 1$.",),
        note=r"The case $\theta < 0$ is the mirror image, and $c$ stands for $n^{1/4}$. The thesis "
        "states normality and superefficiency without the limits.",
    )
    yield Claim(
        id="T-thm-2.1.2",
        scope="instance",
        title="No regular estimator beats the information bound",
        source="Thesis, Theorems 2.1.2, 2.1.4, 2.1.6 and 2.1.7",
        statement=(
            "The limit law of a regular estimator is $N(0, 1/I)$ convolved with another law, so "
            "its variance is at least $1/I$. The local worst-case risk of any estimator is at "
            "least that of $N(0, 1/I)$."
        ),
        expected=Verdict.SUPPORTED,
        check=_information_bound,
        controls=(
            Variant(
                "The same for Hodges's estimator at 0, which is not regular.",
                partial(_convolution, estimators={"Hodges": _shrunk_mean}),
            ),
            Variant(
                f"The variance is at least ${LEAST_FACTOR}/I$.",
                partial(_convolution, estimators=REGULAR_ESTIMATORS, bound=LEAST_FACTOR),
                smallest_error=f"a bound too high by {LEAST_FACTOR - 1:.0%}",
            ),
        ),
        hypotheses=("The model is locally asymptotically normal, with nonsingular information.",),
        rests_on=("T-eq-2.1", "T-sec-2.1-adaptive"),
        covers={
            "T-thm-2.1.4": Covered("instance", "The mean, the median and Hodges's estimator."),
            "T-thm-2.1.6": Covered(
                "instance", "The mean and the median, with an unknown even density."
            ),
            "T-thm-2.1.7": Covered(
                "instance", "The mean and the median, with an unknown even density."
            ),
        },
        note=(
            "The thesis quotes these theorems. They concern all estimators; the check tries the "
            "mean, the median and Hodges's estimator, under squared loss. The first two stay "
            "regular when the symmetric density is unknown, and the efficient information is then "
            "still $I$, so the same instances serve Theorems 2.1.6 and 2.1.7."
        ),
    )
    yield Claim(
        id="T-thm-2.1.5",
        scope="instance",
        title="An efficient estimator is linear in the score",
        source="Thesis, Theorems 2.1.5 and 2.1.8",
        statement=(
            r"$\hat\theta_n$ is efficient if and only if $\sqrt{n}(\hat\theta_n - \theta) = "
            r"n^{-1/2} \sum_i I^{-1} \dot\ell_\theta(X_i) + o_P(1)$."
        ),
        expected=Verdict.SUPPORTED,
        check=partial(_linearity, estimator=_logistic_mle),
        controls=(
            Variant(
                "The same for the sample mean, whose efficiency is 91%.",
                partial(_linearity, estimator=_sample_mean),
            ),
            Variant(
                f"The sum has the coefficient ${LEAST_FACTOR}/I$.",
                partial(_linearity, estimator=_logistic_mle, factor=LEAST_FACTOR),
                smallest_error=f"a coefficient wrong by {LEAST_FACTOR - 1:.0%}",
            ),
        ),
        hypotheses=("The model is locally asymptotically normal, with nonsingular information.",),
        rests_on=("T-eq-2.1", "T-thm-2.1.2", "T-sec-2.1-adaptive"),
        covers={
            "T-thm-2.1.8": Covered("instance", "The same estimator, whose score is efficient.")
        },
        note=(
            "The check is that an efficient estimator is linear. Its instance is maximum "
            "likelihood in the logistic location model, with observations counted on a lattice of "
            "step 1/2. Under symmetry the efficient score is the ordinary one, so Theorem 2.1.8 "
            "has the same expansion."
        ),
    )


def _excess_loss(shrink: sp.Expr) -> sp.Expr:
    """An antiderivative, in the standardised mean x, of the loss that shrinking adds."""
    mass = (shrink**2 - 1 + (1 - shrink) ** 2 * h**2) * sp.erf(x / sp.sqrt(2)) / 2
    return mass + ((1 - shrink**2) * x + 2 * shrink * (1 - shrink) * h) * phi(x, 1)


def _hodges_risk(shrink: sp.Expr) -> sp.Expr:
    """n times the mean squared error."""
    excess = _excess_loss(shrink)
    return 1 + excess.subs(x, cut - h) - excess.subs(x, -cut - h)


def _risk_plot() -> Plot:
    risk, theta = float_function(_hodges_risk(sp.S.Half), cut, h), np.linspace(-1, 1, 201)
    curves = [Series(f"n = {n}", theta, risk(n**0.25, n**0.5 * theta)) for n in (10, 100, 1000)]
    bound = Series("sample mean", theta, np.ones_like(theta), "reference")
    caption = (
        "The exact risk of Hodges's estimator, which halves the mean of $n$ unit normal draws when "
        "it is within $n^{-1/4}$ of 0. It beats the sample mean at 0, and loses to it nearby."
    )
    axes = r"$\theta$", "$n$ times the mean squared error"
    return Plot("The risk of Hodges's estimator", *axes, [*curves, bound], caption=caption)


def _hodges(run: Run, shrink: sp.Expr = alpha) -> Iterator[Finding]:
    added = ((shrink * (x + h) - h) ** 2 - x**2) * phi(x, 1)
    slope = _excess_loss(shrink).diff(x)
    label = "The closed form of the risk has the loss that shrinking adds as its integrand"
    yield identical(label, slope, added, exhibits=[_risk_plot()])
    risk, theta = _hodges_risk(shrink), sp.Symbol("theta", positive=True)
    local = alpha**2 + (1 - alpha) ** 2 * h**2
    yield limit_is(
        r"At $\theta = h/\sqrt{n}$ the risk has the stated limit", risk, cut, sp.oo, local
    )
    yield limit_is(
        r"At a fixed $\theta > 0$ the risk tends to 1", risk.subs(h, theta * cut**2), cut, sp.oo, 1
    )
    yield limit_is(
        r"At $\theta = n^{-1/4}/2$ the risk over $\sqrt{n}$ has the stated limit",
        risk.subs(h, cut / 2) / cut**2,
        cut,
        sp.oo,
        (1 - alpha) ** 2 / 4,
    )
    shrunk = (sp.erf((cut - h) / sp.sqrt(2)) + sp.erf((cut + h) / sp.sqrt(2))) / 2
    yield limit_is(
        r"At $\theta = 0$ the chance of shrinking tends to 1, and $\sqrt{n}$ times the shrunk mean "
        r"is exactly $N(0, \alpha^2)$",
        shrunk.subs(h, 0),
        cut,
        sp.oo,
        1,
    )
    yield limit_is(
        r"At a fixed $\theta > 0$ it is at most a normal tail that tends to 0, and $\sqrt{n}$ "
        "times the mean's error is exactly $N(0, 1)$",
        sp.erfc((theta * cut**2 - cut) / sp.sqrt(2)) / 2,
        cut,
        sp.oo,
        0,
    )


def _limit_variances(run: Run) -> Iterator[Finding]:
    cases = {}
    for law in (laws.e4(), laws.e5(), laws.two_modes(1)):
        bound, peak = 1 / curvature(law, law), law.pdf_ball(ball(0))
        atoms = zip(law.weights, law.locations, law.scales, strict=True)
        variance = ball(sum(w * (z * z + s * s) for w, z, s in atoms))
        cases[f"mean, {law.name}"] = bound, variance
        cases[f"median, {law.name}"] = bound, 1 / (4 * peak * peak)
    yield each_at_most(r"$1/I$ is at most the limiting variance, $Var(X)$ or $1/(4p(0)^2)$", cases)
    yield proved_at_most(
        r"Hodges's limiting risk, at $h = 2/(1-\alpha)$, is not below the minimax bound 1",
        1,
        (alpha**2 + (1 - alpha) ** 2 * h**2).subs(h, 2 / (1 - alpha)),
        {alpha: (0, 1)},
    )


def _no_mixture_beats_the_bound(run: Run) -> Finding:
    grid = even_grid(30, 0.05)

    def sides(weights: np.ndarray, locations: np.ndarray, sds: np.ndarray) -> tuple:
        weights = weights / weights.sum()
        gaps = (grid.nodes[:, None] - np.r_[locations, -locations]) / np.tile(sds, 2)
        kernels = np.tile(weights / sds, 2) / 2 * np.exp(-(gaps**2) / 2) / np.sqrt(2 * np.pi)
        density, slope = kernels.sum(axis=1), (kernels * gaps / np.tile(sds, 2)).sum(axis=1)
        information = grid.integral(slope**2 / np.maximum(density, np.finfo(float).tiny))
        at_zero = weights @ scipy.stats.norm.pdf(locations, scale=sds)
        variances = [weights @ (locations**2 + sds**2), 1 / (4 * at_zero**2)]
        return 1 / information, variances

    domain = {
        "weights": Several(Scales(1e-3, 1), 3),
        "locations": Several(Between(0, 5), 3),
        "sds": Several(Scales(0.2, 3), 3),
    }
    label = "The same two bounds hold for every symmetric mixture of three pairs of normals"
    return no_counterexample(label, sides, domain, run.rng("search"), tries=200, tolerance=1e-6)


def _convolution(
    run: Run, estimators: Mapping[str, Estimator], bound: float = 1
) -> Iterator[Finding]:
    """An estimator that shifts with the data meets both statements exactly, at every n."""
    n, replications = 51, 20_000
    names, squares, products = [], [], []
    # Under the second law the mean all but attains the bound, which makes the check sharp.
    for law in (laws.logistic(), laws.two_modes(0.5)):
        data = law.draw(run.rng(law.name), (replications, n))
        root_information = np.sqrt(float(law.information(6)))
        best = law.score(data).sum(axis=1) / (np.sqrt(n) * root_information)
        for name, estimator in estimators.items():
            error = np.sqrt(n) * root_information * estimator(data)
            names.append(f"{name}, {law.name}")
            squares.append(error**2)
            products.append((error - best) * best)
    label = f"$nI$ times the mean squared error is at least {bound:g}, at $n = {n}$"
    yield mean_is(label, np.transpose(squares), bound, ">=", names=names, resolution=0.15)
    label = "The error is the efficient error plus noise that is uncorrelated with it"
    yield mean_is(label, np.transpose(products), 0, names=names, resolution=0.1)


def _information_bound(run: Run) -> Iterator[Finding]:
    yield from _limit_variances(run)
    yield _no_mixture_beats_the_bound(run)
    yield from _convolution(run, REGULAR_ESTIMATORS)


def _shrunk_mean(data: np.ndarray) -> np.ndarray:
    mean = data.mean(axis=1)
    return np.where(np.abs(mean) < data.shape[1] ** -0.25, mean / 2, mean)


def _logistic_mle(sample: Sample) -> np.ndarray:
    """Newton's method on a concave likelihood, from the mean; the score is tanh(x/2)."""
    theta = _sample_mean(sample)
    for _ in range(4):
        score = np.tanh((sample.points - theta[:, None]) / 2)
        theta = theta + 2 * (sample.counts * score).sum(1) / (sample.counts * (1 - score**2)).sum(1)
    return theta


def _sample_mean(sample: Sample) -> np.ndarray:
    return sample.total(sample.points) / sample.n


def _linearity(
    run: Run, estimator: Callable[[Sample], np.ndarray], factor: float = 1
) -> Iterator[Finding]:
    law, rng = laws.logistic(), run.rng()
    information = float(law.information(10))
    lattice = Lattice.of(law.pdf, even_grid(30, 0.5))
    remainders = []
    for n in SIZES:
        sample = lattice.sample(rng, n, 1000)
        error = np.sqrt(n) * estimator(sample)
        linear = sample.total(law.score(sample.points)) / (np.sqrt(n) * information)
        remainders.append(np.abs(error - factor * linear))
    ladder = Ladder.of_means(SIZES, remainders, value_name="mean absolute remainder")
    yield tends_to_zero("The remainder vanishes", ladder)
    label = f"At $n = {n}$ the error has the law $N(0, 1/I)$"
    yield sample_follows(label, error * np.sqrt(information), scipy.special.ndtr, resolution=0.08)


CLAIMS = tuple(claims())
