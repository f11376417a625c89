"""Where a sequence of exact positive values is heading.

There is no fixed tolerance. The readings are tried in turn: a sum of two plain terms that fits to
rounding; values that have stopped moving; Aitken's and Prony's extrapolations; and the way in which
the log-log slope changes. That of nᵖ (log n)^q is p + q/log n, and that of a sequence with a
positive limit dies away faster. An extrapolation counts only if earlier rungs give the same one.
"""

from enum import Enum

import numpy as np

# Relative errors: of floats, and the most that is put down to the computation behind a value.
_ROUNDING, _SCATTER = 1e-12, 2e-3
_POWERS = {k / d for d in (*range(1, 13), 20) for k in range(-d, d + 1)}
_POWERS |= {sign * p for p in (1 / 100, 1 / 50, 3 / 2, 2) for sign in (1, -1)}
_LOG_POWERS = [
    sign * q for q in (1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 5) for sign in (1, -1)
]
# The powers p, q and r in nᵖ (log n)^q (log log n)^r.
_ORDERS = np.array(
    [(p, q, 0) for p in sorted(_POWERS) for q in (0, *_LOG_POWERS)]
    + [(0, q, r) for q in (0, *_LOG_POWERS) for r in (1 / 2, -1 / 2, 1, -1, 2, -2)]
)


class Fate(Enum):
    GROWS = "grows without bound"
    LEVELS = "levels off at a positive value"
    VANISHES = "falls to zero"
    FALLS = "falls, though perhaps not to zero"
    HOLDS_UP = "does not fall, though it may level off"
    UNCLEAR = "has not settled into a trend"


def fate_of(logs: np.ndarray, y: np.ndarray) -> Fate:
    """`y` holds the logarithms of five or more values. `logs` holds log n, or log(1/h), rising."""
    logs = logs + max(0.0, 0.5 - logs[0])
    if fate := _of_exact_form(logs, y):
        return fate
    rises = np.diff(y)
    slopes = rises / np.diff(logs)
    # The logarithmic mean is where q/log n equals its average over the step.
    places = np.diff(logs) / np.diff(np.log(logs))
    rounding = _ROUNDING * (1 + np.abs(y).max())
    if np.abs(rises[-1]) < rounding:
        has_slowed = rises[-2] ** 2 < _SCATTER or np.all(np.diff(np.abs(rises[-4:])) <= 0)
        return Fate.LEVELS if has_slowed else Fate.UNCLEAR
    creeps = _is_regular(slopes[-3:]) and abs(slopes[-1]) > abs(slopes[-2]) / 2
    if np.abs(rises[-2:]).sum() < _SCATTER and not creeps:
        return Fate.LEVELS
    if _has_geometric_limit(y):
        return Fate.LEVELS
    if power := _power_of_logarithms(logs, y):
        return _heading(power)
    if power := _leading_of_two_powers(logs, y) or _power_beside_logarithm(places, slopes):
        return _heading(power)
    if np.all(rises[-3:] > 0) or np.all(rises[-3:] < 0):
        return _by_decay(places[-4:], slopes[-4:], rounding)
    return _through_scatter(logs, y)


def _heading(slope: float) -> Fate:
    return Fate.GROWS if slope > 0 else Fate.VANISHES


def _is_regular(x: np.ndarray) -> bool:
    """Whether three numbers have one sign and nearly one ratio."""
    return bool(x[0] * x[1] > 0 and x[1] * x[2] > 0 and 0.7 < x[0] * x[2] / x[1] ** 2 < 1.4)


def _of_exact_form(logs: np.ndarray, y: np.ndarray) -> Fate | None:
    """The fate of a f + b g, if that fits every rung to rounding.

    Both terms are of the form nᵖ (log n)^q (log log n)^r with plain powers.
    The term f is a constant, or a power of log n or of log log n.
    """
    with np.errstate(all="ignore"):
        scales = np.array([logs, np.log(logs), np.log(np.log(logs))])
    orders = _ORDERS if logs[0] > 1 else _ORDERS[_ORDERS[:, 2] == 0]
    # Each term over the values, so that the sum to be reached is 1 at every rung.
    shares = orders @ np.nan_to_num(scales, neginf=0) - y
    shares = np.exp(shares - shares.max(axis=1, keepdims=True))
    shares /= np.linalg.norm(shares, axis=1, keepdims=True)
    fates = set()
    is_slow = (orders[:, 0] == 0) & (orders[:, 1] * orders[:, 2] == 0)
    for order, f in zip(orders[is_slow], shares[is_slow], strict=True):
        rest, others = 1 - f * f.sum(), shares - np.outer(shares @ f, f)
        b = others @ rest / (np.einsum("ij,ij->i", others, others) + 1e-20)
        misfits = np.abs(rest - b[:, None] * others).max(axis=1)
        for i in np.flatnonzero(misfits < _ROUNDING * min(1, 1e3 * np.ptp(y))):
            a = f.sum() - b[i] * shares[i] @ f
            lead = max(tuple(o) for o, c in ((order, a), (orders[i], b[i])) if abs(c) > 1e-9)
            fates.add(next((_heading(power) for power in lead if power), Fate.LEVELS))
    return fates.pop() if len(fates) == 1 else None


def _has_geometric_limit(y: np.ndarray) -> bool:
    """Whether Aitken's extrapolation gives the same positive limit from three windows."""
    with np.errstate(all="ignore"):
        values = np.exp(y[-5:] - y[-1])
        steps = np.diff(values)
        ratios = steps[1:] / steps[:-1]
        limits = values[2:] + steps[1:] * ratios / (1 - ratios)
    if not np.all((ratios > 0) & (ratios < 0.98)) or not limits[-1] > 1e-6:
        return False
    return bool(np.ptp(limits[-2:]) < 0.02 * min(limits[-1], abs(limits[-1] - 1)))


def _power_of_logarithms(logs: np.ndarray, y: np.ndarray) -> float:
    """The leading power in (log n)^q (log log n)^r, if the values over that soon stop moving."""
    if logs[-5] <= 1:
        return 0.0
    rises, scales = np.diff(y[-5:]), np.diff([np.log(logs[-5:]), np.log(np.log(logs[-5:]))])
    for _, q, r in _ORDERS[_ORDERS[:, 0] == 0]:
        left = rises - np.array([q, r]) @ scales
        dies = _is_regular(left[-3:]) and np.all(np.abs(left[1:]) < 0.5 * np.abs(left[:-1]))
        if dies and abs(left[-1]) < 0.05 * abs(rises[-1]):
            return float(q or r)
    return 0.0


def _leading_of_two_powers(logs: np.ndarray, y: np.ndarray) -> float:
    """p in a nᵖ + b n^q by Prony's method, if two windows of evenly spaced rungs agree on it."""
    steps = np.diff(logs[-5:])
    trend = (y[-1] - y[-5]) / 4
    if np.ptp(steps) > 1e-9 * steps[0] or np.ptp(y[-5:] - trend * np.arange(5)) > 30:
        return 0.0
    values, powers = np.exp(y[-5:] - y[-5] - trend * np.arange(5)), []
    for v in (values[:4], values[1:]):
        roots = np.roots(
            [v[0] * v[2] - v[1] ** 2, v[1] * v[2] - v[0] * v[3], v[1] * v[3] - v[2] ** 2]
        )
        if (
            len(roots) < 2
            or np.iscomplexobj(roots)
            or roots.min() <= 0
            or abs(v[0] * v[2] - v[1] ** 2) < 1e-10
        ):
            return 0.0
        powers.append((np.log(roots.max()) + trend) / steps[0])
    return float(powers[1]) if abs(powers[1]) > 100 * np.ptp(powers) + 1e-3 else 0.0


def _power_beside_logarithm(places: np.ndarray, slopes: np.ndarray) -> float:
    """p in the slope p + q/log n, if its drift could not make up for it. Otherwise 0."""
    before, last = np.diff((slopes * places)[-3:]) / np.diff(places[-3:])
    horizon = 5 * places[-1] / (places[-1] - places[-2])
    if last * slopes[-1] < 0:
        horizon *= 100  # It would overturn what the ladder shows, so the fit must be all but exact.
    is_steady = abs(last) > horizon * abs(last - before) + 1e-6 * abs(slopes[-1]) + 1e-9
    return float(last) if is_steady and not _is_turning(places, slopes, last) else 0.0


def _is_turning(places: np.ndarray, slopes: np.ndarray, power: float) -> bool:
    """Whether a term is emerging that may bring the slope to zero, as 10⁻⁸ does in 10⁻⁸ + 1/√n.

    The slope's changes then grow like n^g, where g is the gap between the two terms' powers.
    """
    changes = -np.sign(power) * np.diff(slopes[-4:])
    least_growth = 1 if changes[-3] > 0 else 1.5
    if not (changes[-1] > 1e-10 and changes[-1] > least_growth * changes[-2] > 0):
        return False
    gap = np.log(changes[-1] / changes[-2]) / (places[-1] - places[-2])
    return bool(2 * gap + 10 * changes[-1] > abs(power))


def _by_decay(places: np.ndarray, slopes: np.ndarray, rounding: float) -> Fate:
    """The last three slopes have one sign. Does their sum converge?

    With w = 1/slope, the index w w''/w'² is 0 for a power of log n, 1/2 for a limit approached
    like 1/log n, and 1 for one approached like a power of n. It is negative for a power of n.
    """
    sizes, last = np.abs(slopes), slopes[-1]
    if _is_turning(places, slopes, last):
        return Fate.LEVELS if sizes[-1] < 0.02 * sizes[-3] else Fate.UNCLEAR
    undecided = Fate.FALLS if last < 0 else Fate.UNCLEAR
    if sizes[-1] >= sizes[-2] - rounding or 30 * np.ptp(sizes[-3:]) < sizes[-1]:
        is_plain = sizes[-1] > 10 * _SCATTER or 10 * np.ptp(sizes[-3:]) < sizes[-1]
        # A slope no larger than a logarithm's, whose rise is braking, may be about to turn back.
        gains = np.diff(sizes)
        is_braking = gains[-1] > rounding and gains[-1] * gains[-3] < 0.9 * gains[-2] ** 2
        may_turn = (
            is_braking
            and gains[-1] < gains[-2]
            and gains[-1] * 20 > _SCATTER
            and sizes[-1] * places[-1] < 2
        )
        return _heading(last) if is_plain and not may_turn else undecided
    if sizes[-2] >= sizes[-3]:
        return undecided
    with np.errstate(all="ignore"):
        rates = np.diff(1 / sizes) / np.diff(places)
        bends = 2 * np.diff(rates) / (places[2:] - places[:-2])
        before, index = bends / sizes[1:-1] / (rates[1:] * rates[:-1])
    if index < 0.002 or (index < 0.3 and index <= 0.7 * before):
        return _heading(last)
    is_fast = sizes[-1] < 0.1 * sizes[-2] and sizes[-2] < 0.5 * sizes[-3] and index > 0.9
    # A slope that is about to change sign also has a large index, but one that does not settle.
    is_closing = 0 < (index - 1) / (before - 1) < 0.75 and 0.9 < index < 1.3
    is_settled = abs(index - before) < 0.04 and (0.48 < index < 0.55 or 0.9 < index < 1.1)
    levels = is_fast or is_settled or (is_closing and sizes[-1] < 0.7 * sizes[-2])
    return Fate.LEVELS if levels else undecided


def _through_scatter(logs: np.ndarray, y: np.ndarray) -> Fate:
    """Values that wobble, as |sin n|/n does, must fall or rise by far more than they wobble."""
    line = np.polynomial.Polynomial.fit(logs, y, 1)
    change, residuals = line(logs[-1]) - line(logs[0]), y - line(logs)
    wobbles = np.count_nonzero(np.diff(np.sign(np.diff(y, 2)))) > 0
    return _heading(change) if wobbles and abs(change) > 5 * np.ptp(residuals) else Fate.UNCLEAR
