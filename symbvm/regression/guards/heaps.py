"""Ties that an even grid does not explain. A mixture would copy them with narrow kernels."""

from typing import NamedTuple

import numpy as np
import scipy

_FALSE_HEAP = 0.01  # the chance that a smooth law shows a heap
_FALSE_SECOND_PEAK = 0.05
_HEAP_RATIO = 2  # to either neighbour's count; a normal peak whose sd is one step has 1.6
_CHANCE_TIES, _LEAST_TIES = 2, 8  # rows that may share a value by chance; the least in excess
_CHANCE_STEPS = 2.5  # an even grid may have an empty value between two tied ones
_COARSE_END = 0.9  # the coarsest part of an uneven grid is the part that a mixture copies
_LEAST_CLUSTERS, _CLUSTER_ROWS = 5, 5  # fewer clusters may be the errors' own modes


class Heaps(NamedTuple):
    """Values on which the rows pile up, the most frequent first, and the gap between them."""

    values: np.ndarray
    gap: float


def find_heaps(values: np.ndarray, counts: np.ndarray, step: float, reach: float) -> Heaps | None:
    """Among the distinct `values` in order, which lie on a grid of this `step` unless it is 0.

    A coarse grid makes a peak of any mode. So a finite `reach` asks for two peaks that near.
    """
    found = [_preferred_values(values, counts, reach < np.inf), uneven_grid(values, counts, step)]
    found.append(_blurred_grid(values, counts))
    near = [heaps for heaps in found if heaps and heaps.gap <= reach]
    return max(near, key=lambda heaps: heaps.gap, default=None)


def _preferred_values(values: np.ndarray, counts: np.ndarray, lesser_peaks: bool) -> Heaps | None:
    """Far more frequent than those on either side, as when some blood pressures go to tens."""
    tied = 1 + np.flatnonzero(counts[1:-1] > 1)
    own, beside = counts[tied], counts[np.array([tied - 1, tied + 1])]
    p_values = scipy.special.bdtrc(own - 1, own + beside.sum(axis=0), 1 / 3)
    ratios = own / beside.max(axis=0)
    found = (p_values * len(tied) < _FALSE_HEAP) & (ratios > _HEAP_RATIO)
    if not found.any():
        return None
    if lesser_peaks:
        found |= (p_values < _FALSE_SECOND_PEAK) & (ratios > 1)
    heaps = values[tied[found][np.argsort(-own[found], kind="stable")]]
    return Heaps(heaps, abs(heaps[0] - heaps[1]) if len(heaps) > 1 else np.inf)


def uneven_grid(values: np.ndarray, counts: np.ndarray, step: float) -> Heaps | None:
    """Tied values side by side with nothing between, as the logarithms of whole numbers are."""
    rarer = np.minimum(counts[1:], counts[:-1])
    ties = np.maximum(rarer - _CHANCE_TIES, 0)
    if ties.sum() < _LEAST_TIES:
        return None
    gaps = np.diff(values)
    gap = float(np.quantile(gaps, _COARSE_END, weights=ties, method="inverted_cdf"))
    heaps = Heaps(values[np.argsort(-counts, kind="stable")], gap)
    if gap > _CHANCE_STEPS * step:
        return heaps
    # Even one empty value counts, if its neighbours are so full that it is no accident.
    p_values = (2 / 3) ** (2 * rarer[np.round(gaps / step) == 2])
    return heaps._replace(gap=2 * step) if np.any(p_values * len(gaps) < _FALSE_HEAP) else None


def _blurred_grid(values: np.ndarray, counts: np.ndarray) -> Heaps | None:
    """Tight clusters at even steps, as when a little noise was added to break the ties."""
    if len(values) < _LEAST_CLUSTERS * _CLUSTER_ROWS:
        return None
    gaps = np.diff(values)
    wide = np.partition(gaps, 1 - _LEAST_CLUSTERS)[1 - _LEAST_CLUSTERS]
    firsts = np.r_[0, 1 + np.flatnonzero(gaps > wide / 3)]
    lows, highs = values[firsts], values[np.r_[firsts[1:], 0] - 1]
    steps = np.diff(lows + highs) / 2
    step = float(np.median(steps))
    is_even = np.mean(np.abs(steps / step - np.rint(steps / step)) < 0.2) > 0.75
    if len(firsts) * _CLUSTER_ROWS > len(values) or np.max(highs - lows) > step / 2 or not is_even:
        return None
    sizes = np.add.reduceat(counts, firsts)
    if sizes.max() > 0.6 * counts.sum():  # one bulk, and outliers
        return None
    return Heaps(((lows + highs) / 2)[np.argsort(-sizes)], step)
