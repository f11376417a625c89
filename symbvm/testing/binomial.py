"""The exact binomial test, as a p-value and as the interval of the chances that it keeps."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from symbvm.errors import InputError

# scipy.stats would take longer to import than most checks take to run, so these use scipy.special.


def binomial_p_value(hits: int, trials: int, chance: float) -> float:
    """Twice the smaller exact tail probability of `hits`, and at most 1."""
    below = scipy.special.betaincc(hits + 1, trials - hits, chance) if hits < trials else 1
    above = scipy.special.betainc(hits, trials - hits + 1, chance) if hits else 1
    return min(1.0, 2 * float(min(below, above)))


def binomial_interval(
    hits: np.ndarray, trials: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval: the chances whose p-value is above `level`."""
    misses = trials - hits
    if np.any((hits < 0) | (misses < 0) | (trials == 0)):
        raise InputError("A proportion needs some trials, and from none to all as successes.")
    low = np.where(hits > 0, scipy.special.betaincinv(hits, misses + 1, level / 2), 0)
    high = np.where(misses > 0, scipy.special.betainccinv(hits + 1, misses, level / 2), 1)
    return low, high


def cell_probabilities(probabilities: ArrayLike) -> np.ndarray:
    chances = np.asarray(probabilities, float)
    if not (np.all(chances >= 0) and abs(chances.sum() - 1) < 1e-4):
        raise InputError(f"Probabilities must be non-negative and sum to 1, not {chances.sum():g}.")
    return chances
