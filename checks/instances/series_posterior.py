"""The distance in the paper's (2.9), for a location model with errors from the series family.

The true location is 0, and the true density is proportional to exp(cos 2πkx). Under a uniform prior
on 25 densities of the family the distance needs no Markov chain. Under the series prior itself,
draws of θ are standardised by the mean and sd of the normal limit.
"""

from dataclasses import dataclass
from itertools import product
from math import ceil, pi, sqrt

import numpy as np
import scipy

from symbvm import samplers
from symbvm.checks.engine.claim import Run
from symbvm.checks.evidence.rate import Ladder

SIZES = (100, 400, 1600, 6400, 25600)
# The coefficients of cos 2πx and cos 4πx in the log density. They need M ≥ 256 when α = 4.
COEFFICIENTS = np.array(list(product((-1, -0.5, 0, 0.5, 1), repeat=2)))
SAMPLED_SIZE = 200
_POINTS_PER_SD = 6
_FEWEST_POINTS = 200


@dataclass(frozen=True)
class Setting:
    """The errors' space, the k of the true density, and the range of θ's uniform prior.

    A control multiplies the variance of the normal limit by `variance`.
    """

    on_circle: bool
    frequency: int = 1
    low: float = -0.15
    high: float = 0.3
    variance: float = 1.0

    @property
    def information(self) -> float:
        return (2 * pi * self.frequency) ** 2 * scipy.special.i1(1) / scipy.special.i0(1)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        turns = rng.vonmises(0, 1, size) / (2 * pi) + rng.integers(self.frequency, size=size)
        return (turns / self.frequency + 0.5) % 1 - 0.5

    def normal_limit(self, x: np.ndarray) -> tuple[float, float]:
        """The mean and sd of the law that (2.9) gives to θ."""
        speed = 2 * pi * self.frequency
        score = speed * np.sin(speed * x)
        return score.mean() / self.information, sqrt(self.variance / (x.size * self.information))


def total_variation(setting: Setting, x: np.ndarray) -> float:
    """One less the overlap of the posterior and its normal limit, by the midpoint rule."""
    low, high = setting.low, setting.high
    if not setting.on_circle:
        low, high = max(low, x.max() - 0.5), min(high, x.min() + 0.5)
    centre, sd = setting.normal_limit(x)
    points = max(_FEWEST_POINTS, ceil(_POINTS_PER_SD * (high - low) / sd))
    step = (high - low) / points
    theta = low + step * (np.arange(points) + 0.5)
    log_likelihood = _log_likelihood(x, theta)
    posterior = np.exp(log_likelihood - log_likelihood.max()).sum(axis=0)
    normal = step * np.exp(-(((theta - centre) / sd) ** 2) / 2) / (sqrt(2 * pi) * sd)
    return 1 - np.minimum(posterior / posterior.sum(), normal).sum()


def distance_ladder(run: Run, setting: Setting, replications: int) -> Ladder:
    rng = run.rng(str(setting))
    replications *= 10 if run.tier == "full" else 1
    distances = (
        [total_variation(setting, setting.draw(rng, size)) for _ in range(replications)]
        for size in SIZES
    )
    return Ladder.of_means(SIZES, distances, value_name="total variation")


def standardised_draws(setting: Setting, rng: np.random.Generator, draws: int) -> np.ndarray:
    """Draws of θ for one data set, which are standard normal in the limit.

    The series prior has α = 4 and M = 32, and is cut after 7 frequencies; |θ| < 0.2.
    """
    size = SAMPLED_SIZE
    x = setting.draw(rng, size)
    series = samplers.RandomSeries(4, 32, width=1, circle=setting.on_circle, tolerance=0.01)
    posterior = samplers.sample(
        samplers.Design(x, np.ones((size, 1))),
        "series",
        samplers.Prior(coefficient_bound=0.2, series=series),
        chains=1,
        warmup=100,
        draws=draws,
        seed=int(rng.integers(2**63)),
    )
    centre, sd = setting.normal_limit(x)
    return (posterior.coefficients[0].ravel() - centre) / sd


def sampled_moments(run: Run, setting: Setting, data_sets: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the standardised draws, for each data set."""
    rng = run.rng(f"sampled {setting}")
    data_sets *= 10 if run.tier == "full" else 1
    draws = np.array([standardised_draws(setting, rng, 300) for _ in range(data_sets)])
    return draws.mean(axis=1), draws.var(axis=1, ddof=1)


def _log_likelihood(x: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Shaped (density, θ), with the log density continued periodically."""

    def waves(at: np.ndarray) -> np.ndarray:
        first = np.exp(2j * pi * at)
        return np.stack([first, first * first])

    # On a period, the trapezoid rule is exact to rounding for so smooth an integrand.
    masses = np.exp(COEFFICIENTS @ waves(np.arange(64) / 64).real).mean(axis=1, keepdims=True)
    cosine_sums = (waves(x).sum(axis=1, keepdims=True) * waves(-theta)).real
    return COEFFICIENTS @ cosine_sums - x.size * np.log(masses)
