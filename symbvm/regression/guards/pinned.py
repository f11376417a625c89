"""Features of a tied response that no covariate moves: the ends of its scale, or a spike.

A mixture would take them for the errors' own, and pull the slopes toward zero to line them up.
Each function takes the distinct values in order, or their counts.
"""

import numpy as np
import scipy

_FALSE_PILE = 0.01
_TIED_SHARE = 0.05
_MISSING_ROWS = 2.5  # expected beyond each end; a normal sample gives more 2% of the time
_SPIKE_RATIO, _LEAST_FLANK = 2, 8


def is_bounded(
    values: np.ndarray, counts: np.ndarray, step: float, error_sd: float, effects: np.ndarray
) -> bool:
    """Rows pile up at an end, or stop short of both. `effects` sums each row's random ones."""
    if len(values) < 3:
        return False
    piled = step < error_sd and _is_piled(counts)  # on a coarser grid, any mode is a pile
    tied = counts[counts > 1].sum() >= _TIED_SHARE * counts.sum()
    return bool(piled or (tied and _is_cut_short(values, counts, step, error_sd, effects)))


def has_spike(counts: np.ndarray) -> bool:
    """The mode stands out from its neighbours more than they do from theirs, as "no change" may.

    Rounding does that to no law with a concave log density.
    """
    top, padded = counts.argmax() + 2, np.pad(counts, 2)
    own, first, second = ((padded[top - k] + padded[top + k]) / 2 for k in range(3))
    falls = own > _SPIKE_RATIO * padded[[top - 1, top + 1]].max() and first > second
    return bool(falls and 2 * second >= _LEAST_FLANK and own * second > first**2)


def _is_piled(counts: np.ndarray) -> bool:
    own, beside = counts[[0, -1]], counts[[1, -2]]
    return 2 * scipy.special.bdtrc(own - 1, own + beside, 1 / 2).min() < _FALSE_PILE


def _is_cut_short(
    values: np.ndarray, counts: np.ndarray, step: float, error_sd: float, effects: np.ndarray
) -> bool:
    """Normal errors would pass both ends, and so would two modes with normal tails.

    The fixed terms are left out, so that ends which they move are not counted.
    """
    rows, low, high = np.repeat(values, counts), values[0] - step / 2, values[-1] + step / 2
    centres = rows.mean() + effects - effects.mean()
    below, above = scipy.special.ndtr(np.array([low - centres, centres - high]) / error_sd).sum(1)
    sizes = np.abs(rows - (low + high) / 2)
    z = ((high - low) / 2 - sizes.mean()) / np.sqrt(sizes.var() + step**2 / 12)
    return min(np.sqrt(below * above), len(rows) * scipy.special.ndtr(-z)) > _MISSING_ROWS
