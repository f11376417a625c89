"""A confidence interval for a mean, left open on any side whose tail the sample cannot support.

No interval for a mean is valid for every law (Bahadur and Savage 1956): a value too rare to have
been drawn can move the mean anywhere. Student's interval assumes that there is no such value. It
is trusted here only on a side where the sample itself gives no sign of one.
"""

import math

import numpy as np
import scipy

# A generalised Pareto tail with a greater shape has no variance.
GREATEST_SHAPE = 0.5
# Of the sample mean. Cochran's rule allows 0.2 for a test at 5%, and ours go further into the tail.
GREATEST_SKEWNESS = 0.15
_FEWEST_FOR_A_SHAPE = 10  # draws in the tail


def mean_interval(
    draws: np.ndarray, means: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the limits at a two-sided `level`. An unsupported limit is infinite.

    `means` are independent averages of the `draws`, or the draws themselves. The degrees of freedom
    allow for kurtosis (Satterthwaite 1946), and the limit on the side of the skew is moved out by
    the first term of the Cornish-Fisher expansion of Student's statistic (Hall 1992).
    """
    count, (skewness, kurtosis) = len(means), _shape(means)
    quantile = -scipy.special.stdtrit(2 * (count - 1) / np.maximum(kurtosis - 1, 2), level / 2)
    lean = skewness * (2 * quantile**2 + 1) / (6 * math.sqrt(count))
    centre, error = means.mean(axis=0), means.std(axis=0, ddof=1) / math.sqrt(count)
    low = centre - (quantile + np.maximum(-lean, 0)) * error
    high = centre + (quantile + np.maximum(lean, 0)) * error
    return np.where(_too_heavy(-draws), -np.inf, low), np.where(_too_heavy(draws), np.inf, high)


def _shape(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The skewness and the kurtosis of each column, or zeros if it is constant."""
    centred = sample - sample.mean(axis=0)
    standard = centred / np.where(centred.any(axis=0), centred.std(axis=0), 1)
    squares = standard * standard
    return (squares * standard).mean(axis=0), (squares * squares).mean(axis=0)


def _too_heavy(draws: np.ndarray) -> np.ndarray:
    """For each column, whether the upper tail seems to lack a variance, or skews the mean."""
    count = len(draws)
    by_chance = min(4.5 * math.sqrt(6 / count), 1.5)  # normal draws seldom show more skewness
    skewed = _shape(draws)[0] > max(GREATEST_SKEWNESS * math.sqrt(count), by_chance)
    return skewed | [_pareto_shape(column) > GREATEST_SHAPE for column in draws.T]


def _pareto_shape(draws: np.ndarray) -> float:
    """By L-moments (Hosking and Wallis 1987), from the greatest 3√n draws."""
    size = min(int(3 * math.sqrt(len(draws))), len(draws) // 2)
    threshold, *tail = np.sort(np.partition(draws, -size - 1)[-size - 1 :])
    excesses = np.array([value - threshold for value in tail if value > threshold])
    count = len(excesses)
    if count < _FEWEST_FOR_A_SHAPE:
        return -math.inf
    gini = excesses @ np.arange(1 - count, count, 2) / ((count - 1) * excesses.sum())
    return 2 - 1 / gini if gini > 0 else -math.inf
