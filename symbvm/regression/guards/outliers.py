"""Rows and groups that stand apart from the rest."""

import numpy as np
import scipy

from symbvm.samplers.setup.initial_fit import typical_size

_FALSE_LISTING = 0.01  # the chance that normal errors have any row listed
_GAP = 5.0
_GREATEST_GROSS_SHARE = 0.1


def outlying(values: np.ndarray, scale: float) -> np.ndarray:
    """The positions of values too large for a normal sample. The scale is about 40% efficient."""
    count = len(values)
    reach = -scipy.special.stdtrit(max(0.4 * count, 1), _FALSE_LISTING / (2 * count))
    return _beyond(np.abs(values), float(reach) * scale)


def gross(residuals: np.ndarray, scale: float) -> np.ndarray:
    """Whether each row is among a few that a wide gap parts from all the others.

    A long tail has no such gap, so that it still counts toward a mean.
    """
    sizes = np.abs(residuals)
    count = max(int(_GREATEST_GROSS_SHARE * len(sizes)), 1) + 1
    largest = np.maximum(np.sort(np.partition(sizes, -count)[-count:]), scale)
    gaps = np.flatnonzero(largest[1:] > _GAP * largest[:-1])
    return sizes > (largest[gaps[0]] if len(gaps) else np.inf)


def high_leverage(basis: np.ndarray) -> np.ndarray:
    """The rows whose leverage is above Huber's 0.2, and three times the average."""
    width, rows = basis.shape
    return _beyond(np.einsum("ji,ji->i", basis, basis), max(0.2, 3 * width / rows))


def outlying_levels(effects: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The levels with an outlying effect. `effects` is (level, column), the mean of `drawn`."""
    scales = [typical_size(column) for column in np.moveaxis(drawn, 2, 0)]
    return outlying(np.abs(effects / scales).max(axis=1), 1.0)


def _beyond(sizes: np.ndarray, reach: float) -> np.ndarray:
    found = np.flatnonzero(sizes > reach)
    return found[np.argsort(-sizes[found])]
