"""The counterexample of Diaconis and Freedman.

Under a symmetrised Dirichlet process with base density g and precision 1, put
w(θ) = φ(θ) Π g(X_k - θ). The posterior of θ is proportional to w(θ) dθ, plus an atom of mass
w(t) / 4 g((X_i - X_j)/2) at each midpoint t of two observations, where their errors tie in size.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy
from flint import acb, arb

from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import proportion_is
from symbvm.checks.evidence.inequality import enclosed_at_most
from symbvm.exhibits import Exhibit, Plot, Series, Table

LogDensity = Callable[[np.ndarray], np.ndarray]

# The true density is a blend of three copies of the bump exp(-1/(1 - t²)), all in twentieths.
WEIGHTS, CENTRES, HALF_WIDTHS = np.array([[2, 9, 9], [0, -60, 60], [1, 10, 10]])
UNIT = 20
# Close to where E log(1 + (X - θ)²) is least.
GAMMA = 2.712
NEAR = 0.4
SIZES = (25, 50, 100, 200, 400)
SAMPLES, PLOTTED_SAMPLES = 80, 15
TOO_FEW = 20  # at this size the posterior has left the truth in about a quarter of samples
LITTLE_MASS, MOST_SAMPLES = 0.001, 0.75  # so many samples can establish this share
COMPARED_SIZE, COMPARED_SAMPLES = 200, 16
# log w is interpolated on this grid. As |(log g)''| ≤ 2, its error is under 0.011 at n = 400.
THETAS = np.linspace(-5, 5, 1001)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="T-thm-2.3.3",
        scope="instance",
        by_hand=(
            "The closed form of the posterior is derived by hand.",
            "The check stops at $n = 400$. The limit follows from the law of large numbers, since "
            "the Cauchy loss is least away from the truth.",
        ),
        title="A symmetrised Dirichlet process can be inconsistent for a location",
        source="Thesis, Theorem 2.3.3",
        statement=(
            r"Let $X_i = \theta + \epsilon_i$, with a standard normal prior on $\theta$ and a "
            "symmetrised Dirichlet process with Cauchy base on the error law. The posterior is "
            r"inconsistent at $\theta = 0$ for some error density that is smooth, even, compactly "
            "supported and strictly highest at zero."
        ),
        check=cauchy_base_is_inconsistent,
        controls=(
            Variant(
                "With a normal base, the posterior also leaves this truth.",
                lambda run: [posterior_leaves_truth(run, log_normal, COMPARED_SIZE)],
            ),
            Variant(
                f"With the Cauchy base, it has left the truth as often by $n = {TOO_FEW}$.",
                lambda run: [posterior_leaves_truth(run, log_cauchy, TOO_FEW)],
                smallest_error="a posterior that leaves the truth in only a quarter of samples",
            ),
        ),
        expected=Verdict.SUPPORTED,
        note=(
            r"The errors are $0.05t$ with chance 0.1 and $\pm 3 + 0.5t$ with chance 0.45 each, "
            "where $t$ has density proportional to $e^{-1/(1 - t^2)}$. The posterior has a closed "
            "form, with an atom at the midpoint of every two observations. It follows the Cauchy "
            r"likelihood to $\gamma$ or $-\gamma$, usually one of them in each sample."
        ),
        slow=True,
    )


def log_cauchy(x: np.ndarray) -> np.ndarray:
    return -np.log1p(x * x) - np.log(np.pi)


def log_normal(x: np.ndarray) -> np.ndarray:
    return -(x * x + np.log(2 * np.pi)) / 2


def draw_errors(rng: np.random.Generator, n: int) -> np.ndarray:
    bump = np.empty(0)
    while bump.size < n:
        t = rng.uniform(-1, 1, 2 * n)
        bump = np.append(bump, t[rng.exponential(size=t.size) > t * t / (1 - t * t)])
    copy = rng.choice(len(WEIGHTS), n, p=WEIGHTS / UNIT)
    return (CENTRES[copy] + HALF_WIDTHS[copy] * bump[:n]) / UNIT


def dirichlet_posterior(data: np.ndarray, log_base: LogDensity) -> tuple[np.ndarray, np.ndarray]:
    """Points θ and their posterior masses: the grid for the continuous part, then the atoms."""
    log_w = log_normal(THETAS) + log_base(data[:, None] - THETAS).sum(axis=0)
    first, second = (data[index] for index in np.triu_indices(data.size, 1))
    midpoints = (first + second) / 2
    log_atoms = np.interp(midpoints, THETAS, log_w) - log_base((first - second) / 2) - np.log(4)
    log_cells = log_w + np.log(THETAS[1] - THETAS[0])
    return np.append(THETAS, midpoints), scipy.special.softmax(np.append(log_cells, log_atoms))


def mass_near(centre: float, points: np.ndarray, masses: np.ndarray) -> float:
    return masses[np.abs(points - centre) < NEAR].sum()


def bump_integral(function: Callable[[acb, bool], acb], bound: int) -> arb:
    """∫ function(t) exp(-1/(1 - t²)) dt over (-1, 1), given that |function| ≤ `bound` there."""
    end = 1 - arb(1) / 64  # The bump is not analytic at ±1, and is tiny beyond this.
    body = acb.integral(
        lambda t, analytic: function(t, analytic) * (-1 / (1 - t * t)).exp(), -end, end
    )
    return body.real + 2 * (1 - end) * (-1 / (1 - end * end)).exp() * arb(0, bound)


def cauchy_loss(theta: float) -> arb:
    """E log(1 + (X - θ)²), for |θ| ≤ 3.5. Then |X - θ| ≤ 7, and the logarithm is under 4."""

    def loss(t: acb, analytic: bool) -> acb:
        total = acb(0)
        for weight, centre, width in np.transpose([WEIGHTS, CENTRES, HALF_WIDTHS]).tolist():
            gap = (centre + width * t) / UNIT - theta
            total += weight * (1 + gap * gap).log(analytic=analytic) / UNIT
        return total

    return bump_integral(loss, 4) / bump_integral(lambda t, analytic: acb(1), 1)


def masses_near_truth(run: Run, log_base: LogDensity, n: int, samples: int) -> np.ndarray:
    rng = run.rng(str(n))
    posteriors = (dirichlet_posterior(draw_errors(rng, n), log_base) for _ in range(samples))
    return np.array([mass_near(0, *posterior) for posterior in posteriors])


def posterior_leaves_truth(run: Run, log_base: LogDensity, n: int = SIZES[-1]) -> Finding:
    return proportion_is(
        f"At $n = {n}$ the posterior mass within {NEAR} of the truth is under {LITTLE_MASS}, in at "
        f"least {MOST_SAMPLES:.0%} of samples",
        np.sum(masses_near_truth(run, log_base, n, SAMPLES) < LITTLE_MASS),
        SAMPLES,
        MOST_SAMPLES,
        ">=",
    )


def mass_plot(run: Run) -> Plot:
    medians = [np.median(masses_near_truth(run, log_cauchy, n, PLOTTED_SAMPLES)) for n in SIZES]
    return Plot(
        f"Posterior mass within {NEAR} of the truth",
        "$n$",
        "mass",
        [Series("median over samples", SIZES, medians, "points")],
        log_y=True,
        caption=(
            "A symmetrised Dirichlet process with a Cauchy base, on errors with three bumps. Each "
            f"point is the median of {PLOTTED_SAMPLES} samples of size $n$."
        ),
    )


def mixture_posterior(
    data: np.ndarray, seed: np.random.SeedSequence
) -> tuple[np.ndarray, np.ndarray]:
    """Draws of θ under the symmetrised mixture prior, and their equal masses."""
    design = samplers.Design(data, np.ones((data.size, 1)))
    draws = samplers.sample(design, chains=4, warmup=200, draws=500, seed=seed).coefficients.ravel()
    return draws, np.full(draws.size, 1 / draws.size)


def describe(points: np.ndarray, masses: np.ndarray) -> tuple[str, str]:
    mean = points @ masses
    spread = np.sqrt((points - mean) ** 2 @ masses)
    return f"{mean:.3f} ({spread:.3f})", f"{mass_near(0, points, masses):.3g}"


def beside_mixture_prior(run: Run) -> list[Exhibit]:
    """Both posteriors on the same samples. The mixture's is shown, and decides nothing."""
    rng = run.rng("compared")
    samples = [draw_errors(rng, COMPARED_SIZE) for _ in range(COMPARED_SAMPLES)]
    seeds = run.stream("mixture").spawn(COMPARED_SAMPLES)
    exact = [dirichlet_posterior(data, log_cauchy) for data in samples]
    sampled = list(map(mixture_posterior, samples, seeds))

    edges = np.linspace(-4, 4, 162)
    centres, curves = (edges[1:] + edges[:-1]) / 2, []
    for name, posteriors in ("Dirichlet, Cauchy base", exact), ("Symmetrised mixture", sampled):
        bins = [np.histogram(points, edges, weights=masses)[0] for points, masses in posteriors]
        curves.append(Series(name, centres, np.mean(bins, axis=0)))
    found = sum(mass_near(0, *posterior) > 0.99 for posterior in sampled)
    table = Table(
        f"Two priors on the same samples of {COMPARED_SIZE}, where the truth is 0",
        [
            f"{prior}: {figure}"
            for prior in ("Dirichlet", "Mixture")
            for figure in ("mean (sd)", f"mass within {NEAR} of 0")
        ],
        [(*describe(*a), *describe(*b)) for a, b in zip(exact, sampled, strict=True)],
        note=(
            f"The Dirichlet posterior is in closed form; the mixture's is four chains. In {found} "
            f"of these {COMPARED_SAMPLES} samples, over 99% of the mixture's draws are within "
            f"{NEAR} of the truth. This true density is no normal mixture, as Theorem 3.3.1 asks, "
            "so that theorem does not promise it."
        ),
    )
    caption = (
        f"Two posteriors for a location whose true value is 0, on {COMPARED_SAMPLES} samples of "
        f"{COMPARED_SIZE} errors with three bumps. The Dirichlet process has no kernels."
    )
    title = "Posterior of θ, averaged over the samples"
    return [Plot(title, r"$\theta$", "mass in bin", curves, caption=caption), table]


def cauchy_base_is_inconsistent(run: Run) -> Iterator[Finding]:
    # The loss is even, and its second derivative is at least -1/4.
    yield enclosed_at_most(
        rf"$E \log(1 + (X - \theta)^2)$ is less at $\gamma = {GAMMA}$ than anywhere within {NEAR} "
        "of the truth",
        cauchy_loss(GAMMA),
        cauchy_loss(0) - arb(str(NEAR)) ** 2 / 8,
    )
    finding = posterior_leaves_truth(run, log_cauchy)
    yield replace(finding, exhibits=[mass_plot(run), *beside_mixture_prior(run)])


CLAIMS = tuple(claims())
