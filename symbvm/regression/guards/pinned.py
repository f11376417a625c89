"""Features of a response that no covariate moves: the ends of its scale, or a spike.

A mixture would take them for the errors' own, and pull the slopes toward zero to line them up.
`values` are the distinct ones in order, and `counts` their numbers of rows.
"""

import numpy as np
import scipy

_FALSE_PILE = 0.01
_TIED_SHARE = 0.05
_MISSING_ROWS = 2.5  # expected beyond each end; a normal sample gives more 2% of the time
_SPIKE_RATIO, _LEAST_FLANK = 2, 8
_EDGE_ROWS, _LEAST_EDGED = 5, 40
_EDGE_SPACING = 1.7  # of the mean spacing; a uniform sample's ends exceed it 3% of the time


def is_bounded(
    values: np.ndarray, counts: np.ndarray, step: float, error_sd: float, effects: np.ndarray
) -> bool:
    """Rows pile up at an end, or stop short of both. `effects` sums each row's random ones."""
    if len(values) < 3:
        return False
    piled = step < error_sd and _is_piled(counts)  # on a coarser grid, any mode is a pile
    tied = counts[counts > 1].sum() >= _TIED_SHARE * counts.sum()
    return bool(piled or (tied and _is_cut_short(values, counts, step, error_sd, effects)))


def has_fixed_edges(response: np.ndarray, fixed_part: np.ndarray, step: float) -> bool:
    """The rows are as dense at both ends as between them, and the terms do not move the ends.

    So it is with percentiles. Errors with normal tails thin out toward the ends.
    """
    rows = np.sort(response)
    if len(rows) < _LEAST_EDGED or (spacing := np.ptp(rows) / len(rows)) <= step:
        return False
    if np.ptp(response - fixed_part) <= np.ptp(rows) * (1 + 1e-9):
        return False
    edges = rows[_EDGE_ROWS] - rows[0] + rows[-1] - rows[-1 - _EDGE_ROWS]
    # In a larger sample, normal tails stand further apart from edges.
    allowed = _EDGE_SPACING * max(1, np.sqrt(len(rows) / 150)) * spacing
    return bool(edges / (2 * _EDGE_ROWS) < allowed)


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
