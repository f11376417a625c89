"""Ties, which errors with a density never have. A mixture would copy them with narrow kernels."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

_FALSE_PILE = 0.01  # the chance that rounding alone shows a pile
_PILE_RATIO = 1.5  # to the mean count of its neighbours: so is a normal peak whose sd is one step
_PILE_SHARE = 0.03
_TIED_SHARE = 0.1  # of the rows, below which ties are taken for accidents
_COARSE_END = 0.9  # the coarsest part of an uneven grid is the part that a mixture copies
_PLANE_ROWS = 2000
_PLANE_WIDTHS = (*np.geomspace(1, 1e-2, 24).tolist(), 1e-3, 1e-4, 1e-5, 1e-6)  # in error scales


class Ties(NamedTuple):
    """The usual `step` between tied values, and the `share` of the rows in the largest pile.

    A pile is a value far more frequent than those beside it. Each is 0 if there is none.
    """

    step: float
    share: float


def tally(values: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and how often each occurs."""
    ordered = np.sort(values)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > noise)
    return ordered[starts], np.diff(starts, append=len(values))


def find_ties(values: np.ndarray, noise: float, free: int = 0) -> Ties:
    """Values within `noise` are equal. A fit has made `free` of them equal by design."""
    distinct, counts = tally(values, noise)
    counts[counts.argmax()] = max(counts.max() - free, 1)
    if counts.max() == 1 or len(counts) == 1:
        return Ties(0.0, float(len(counts) == 1))
    # A gap counts as often as both its ends are repeated, so that a stray value hides no grid.
    repeats = np.minimum(counts[1:], counts[:-1]) - 1
    step = 0.0
    if repeats.sum() > max(_TIED_SHARE * (len(values) - counts.max()), 1):
        step = np.quantile(np.diff(distinct), _COARSE_END, weights=repeats, method="inverted_cdf")
    padded = np.pad(counts, 1, "reflect")
    sides = np.r_[1, np.full(len(counts) - 2, 2), 1]
    beside = (padded[:-2] + padded[2:]) * sides // 2
    large = np.flatnonzero(counts >= max(_PILE_SHARE * len(values), 2))
    piles = counts[large][_stands_out(counts[large], beside[large], sides[large], len(large))]
    return Ties(float(step), piles.max(initial=0) / len(values))


def repeated_share(values: np.ndarray, noise: float, levels: np.ndarray) -> float:
    """The share of rows that repeat a value in their own group, if rounding does not explain it.

    Under a smooth law, a pair of rows has neighbouring values twice as often as the same value.
    """
    distinct, _ = tally(values, noise)
    ranks = distinct.searchsorted(values, "right")
    cells, counts = np.unique(levels * np.int64(len(distinct) + 1) + ranks, return_counts=True)
    same = int(counts @ (counts - 1)) // 2
    beside = int((counts[1:] * counts[:-1])[np.diff(cells) == 1].sum())
    share = 1 - len(cells) / len(values)
    return share if share >= _PILE_SHARE and _stands_out(same, beside, 2, 1) else 0.0


def _stands_out(own: ArrayLike, beside: ArrayLike, sides: ArrayLike, tests: int) -> np.ndarray:
    """Whether a count exceeds the mean of its neighbours, of which `sides` sum to `beside`."""
    chance = scipy.special.bdtrc(np.subtract(own, 1), np.add(own, beside), 1 / np.add(1, sides))
    return (chance * tests < _FALSE_PILE) & (np.divide(own, _PILE_RATIO) > np.divide(beside, sides))


def off_crowded_plane(fixed: np.ndarray, residuals: np.ndarray, scale: float) -> np.ndarray:
    """The residuals from a nearby plane that passes exactly through many rows, if there is one.

    Least squares is reweighted by 1 / (r² + ε²) as ε falls to zero (Chartrand and Yin 2008).
    """
    chosen = slice(None, None, max(len(fixed) // max(_PLANE_ROWS, 10 * fixed.shape[1]), 1))
    basis, left = np.linalg.qr(fixed[chosen])[0], residuals[chosen] / scale
    ridge = 1e-14 * np.eye(basis.shape[1])
    for width in _PLANE_WIDTHS:
        roots = (1 + (left / width) ** 2) ** -0.5
        weighted = basis.T * roots
        gram = weighted @ weighted.T  # of one array, which halves the work
        left = left - basis @ np.linalg.solve(gram + ridge, weighted @ (roots * left))
    return left * scale
