"""The bulk ESS and the rank-normalised split R-hat of Vehtari and others (2021).

They agree with ArviZ's, which takes longer to import than a small model takes to fit.
"""

import numpy as np
import scipy

_LEAST_DRAWS = 8


def ess_and_r_hat(draws: np.ndarray) -> tuple[float, float]:
    """Of an array shaped (chain, draw)."""
    if draws.shape[1] < _LEAST_DRAWS:
        return np.nan, np.nan
    if draws.min() == draws.max():  # as the sd of a known error density is
        return draws.size, 1.0
    halves = _split(draws)
    # R-hat needs two chains, so the halves of a lone one stand in.
    parts = halves if len(draws) > 1 else _split(halves)
    bulk, folded = _normal_scores(parts), _normal_scores(np.abs(parts - np.median(parts)))
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that never moved
        r_hat = np.sqrt(np.fmax(*(np.divide(*_variances(each)) for each in (bulk, folded))))
        return _ess(bulk if parts is halves else _normal_scores(halves)), float(r_hat)


def _split(chains: np.ndarray) -> np.ndarray:
    half = chains.shape[1] // 2
    return np.vstack([chains[:, :half], chains[:, -half:]])


def _normal_scores(values: np.ndarray) -> np.ndarray:
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    scores = scipy.special.ndtri((ranks - 3 / 8) / (values.size + 1 / 4))
    return scores[position].reshape(values.shape)


def _variances(chains: np.ndarray) -> tuple[float, float]:
    """Over all the chains, and within one."""
    overall = chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)
    return overall, chains.var(axis=1, ddof=1).mean()


def _ess(chains: np.ndarray) -> float:
    """Geyer's estimate: sums of two autocorrelations count while they are positive and falling."""
    length, (overall, within) = chains.shape[1], _variances(chains)
    padded = 1 << (2 * length).bit_length()
    spectrum = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), padded)) ** 2
    autocovariances = np.fft.irfft(spectrum.mean(axis=0))[1:length] / length
    correlations = np.r_[1, 1 - (within - autocovariances) / overall]
    sums = correlations[: (length - 3) // 2 * 2].reshape(-1, 2).sum(axis=1)
    count = int(np.argmax(np.r_[sums, 0] <= 0))
    time = 2 * np.minimum.accumulate(sums[:count]).sum() - 1 + max(correlations[2 * count], 0)
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
