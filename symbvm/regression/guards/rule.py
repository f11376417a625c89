"""How far to move from least squares toward the posterior. docs/guards.md gives the formulas.

No rule is both shorter than least squares and valid for all data (Armstrong, Kline and Sun,
arXiv:2305.14265), so the constants were chosen by their results in benchmarks/intervals.py.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CHECKS = 6  # of which some designs allow only a few. The others count as p = 1


class Evidence(NamedTuple):
    """
    Attributes
    ----------
    gain
        The normal model's variance over the posterior's, averaged over the coefficients.
    shape_gain
        The part of it that comes from modes or sharp edges, and not from heavy tails.
    """

    p_values: Sequence[float]
    gain: float
    shape_gain: float
    rows: int
    is_tied: bool = False


class Weights(NamedTuple):
    """The posterior's share in the slopes, the overall level and the interval, in falling order.

    Least squares has the rest.
    """

    slopes: float
    level: float
    interval: float


NONE, WHOLE = Weights(0.0, 0.0, 0.0), Weights(1.0, 1.0, 1.0)


def weigh(evidence: Evidence) -> Weights:
    """A false alarm costs more where the gain is larger, so it then takes smaller p-values.

    A slight bias costs the estimate little, and so it heeds all the checks together. The level
    needs more support, as any skew biases it. An interval heeds the worst check.
    """
    support = evidence.gain * float(np.prod(np.power(evidence.p_values, 1 / _CHECKS)))
    slopes = _ramp(support, 0.01, 0.7)
    level = min(_ramp(support, 0.07, 0.4), slopes)
    interval = _ramp(evidence.gain * min(evidence.p_values), 0.05, 0.2) * sturdiness(evidence)
    return Weights(slopes, level, 0.0 if evidence.is_tied else min(interval, level))


def sturdiness(evidence: Evidence) -> float:
    """A gain from the errors' shape is lost to a bias that only a large sample can show."""
    return _ramp((1.5 + evidence.rows / 400) / evidence.shape_gain, 0.75, 1)


def _ramp(value: float, zero: float, one: float) -> float:
    """From 0 at `zero` to 1 at `one`, linearly in the logarithm."""
    return float(np.log(np.clip(value, zero, one) / zero) / np.log(one / zero))
