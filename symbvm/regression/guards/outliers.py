"""Rows and groups that stand apart from the rest."""

import numpy as np
import scipy

from symbvm.samplers.setup.initial_fit import typical_size

_FALSE_LISTING = 0.01  # the chance that normal errors have any row listed
_GAP = 5.0
_GREATEST_GROSS_SHARE = 0.1
_MAJORITY, _MAJORITY_SD = 0.7, 0.556  # the sd of the central 70% of a standard normal law
_TRIMMINGS = 4
_TRIMMED_ROWS, _TRIMMED_TERMS, _ROWS_A_TERM = 2000, 30, 10
_OTHER_SLOPES = 1.5  # the sd of the change in the fitted values, over the majority's error scale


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


def masked(basis: np.ndarray, residuals: np.ndarray, resolution: float) -> np.ndarray:
    """The rows that are outlying under least trimmed squares, if that has quite other slopes.

    A cluster of them can draw a fit to itself, so that neither residuals nor leverages show it.
    Concentration steps (Rousseeuw and Van Driessen 2006) start from the most central rows.
    """
    width, count = basis.shape
    if not 1 < width <= min(count / _ROWS_A_TERM, _TRIMMED_TERMS):
        return np.empty(0, np.intp)
    step = -(-count // _TRIMMED_ROWS)
    x, y = basis[:, ::step].T, residuals[::step]
    leverages, kept = np.vecdot(x, x), int(_MAJORITY * len(y))
    sizes = np.array([leverages, np.abs(y - np.median(y)), y, -y])
    for _ in range(_TRIMMINGS):
        # A trimmed row keeps a little weight, as it may be the only one of its level.
        weighted = x.T * np.where(sizes <= np.partition(sizes, kept)[:, [kept]], 1, 1e-6)[:, None]
        moves = np.linalg.solve(weighted @ x + 1e-14 * np.eye(width), weighted @ y[:, None])[..., 0]
        sizes = np.abs(y - moves @ x.T)
    squares = np.mean(np.partition(sizes, kept)[:, :kept] ** 2, axis=1)
    scale = max(np.sqrt(squares.min()) / _MAJORITY_SD, resolution)
    change = moves[squares.argmin()] @ basis
    if not 0 < _OTHER_SLOPES * scale < change.std():
        return np.empty(0, np.intp)
    return outlying(residuals - change, scale)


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
