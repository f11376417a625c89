"""The bulk ESS and R-hat of Vehtari and others (2021), as ArviZ and Stan compute them.

Importing ArviZ would take half of a small fit's time, so the tests hold these to its values.
"""

import numpy as np
import scipy


def ess_and_r_hat(draws: np.ndarray) -> tuple[float, float]:
    """Of a (chain, draw) array. The halves of each chain are compared."""
    if draws.shape[1] < 8 or np.isnan(draws).any():
        return np.nan, np.nan
    if draws.min() == draws.max():  # as the sd of a known error density is
        return draws.size, 1.0
    halves = _halves(draws)
    scores = _normal_scores(halves)
    ess = _ess(scores)
    if len(draws) == 1:  # R-hat wants two chains, so the halves of a lone one stand in
        halves = _halves(halves)
        scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves)))
    return ess, float(np.fmax(_r_hat(scores), _r_hat(folded)))


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Blom's scores of the ranks. Ties share their mean rank."""
    _, which, counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return scipy.special.ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[which].reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[float, float]:
    """Within the chains, and the estimate of the posterior's that adds their means' spread."""
    within = draws.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(ddof=1)


def _r_hat(draws: np.ndarray) -> float:
    within, overall = _variances(draws)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(overall / within)


def _ess(draws: np.ndarray) -> float:
    """Autocorrelations are summed in pairs while those are positive and falling (Geyer 1992)."""
    length, (within, overall) = draws.shape[1], _variances(draws)
    padded = 1 << (2 * length).bit_length()
    power = np.abs(np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), padded)) ** 2
    correlations = 1 - (within - np.fft.irfft(power.mean(axis=0))[:length] / length) / overall
    correlations[0] = 1
    pairs = correlations[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    last = int(np.argmax(np.r_[pairs[:-1] <= 0, True]))
    rest = correlations[2 * last] if pairs[last] >= 0 else max(correlations[2 * last], 0)
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + rest
    return float(draws.size / max(time, 1 / np.log10(draws.size)))
