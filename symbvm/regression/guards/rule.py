"""How far to move from least squares toward the posterior. docs/guards.md gives the formulas."""

from typing import NamedTuple

import numpy as np


class Evidence(NamedTuple):
    """
    Attributes
    ----------
    p_value
        The least of the checks'.
    gain
        The normal model's variance over the posterior's, averaged over the coefficients.
    shape_gain
        The part of it that comes from modes or sharp edges, and not from heavy tails.
    distance
        The squared distance between the two estimates, over its mean if they have one target.
    """

    p_value: float
    gain: float
    shape_gain: float
    distance: float
    rows: int


class Weights(NamedTuple):
    """Each is 0 for least squares, and 1 for the posterior.

    `belief` is in the model. The `estimate` moves at least that far, and the `interval` no farther.
    """

    belief: float
    estimate: float
    interval: float


NONE, WHOLE = Weights(0.0, 0.0, 0.0), Weights(1.0, 1.0, 1.0)
USEFUL_GAIN = 1.2


def weigh(evidence: Evidence) -> Weights:
    """A false alarm costs more where the gain is larger, so it then takes a smaller p-value."""
    p_value, gain = evidence.p_value, max(evidence.gain, 1)
    belief = _ramp(p_value * gain**2, 0.005, 0.05) * _ramp(gain, 1, USEFUL_GAIN)
    # Even a biased posterior lessens the squared error, if it is given less weight the farther off
    # it lies (compare Cheng, Liao and Shi 2019).
    hedge = max(0.9 / (1 + evidence.distance) - 0.1, 0)
    interval = min(belief, _ramp(p_value * gain, 0.05, 0.2) * sturdiness(evidence))
    return Weights(belief, belief + (1 - belief) * hedge, interval)


def sturdiness(evidence: Evidence) -> float:
    """A gain from the errors' shape is lost to a bias that only a large sample can show."""
    return _ramp((1.5 + evidence.rows / 400) / evidence.shape_gain, 0.75, 1)


def _ramp(value: float, zero: float, one: float) -> float:
    """From 0 at `zero` to 1 at `one`, linearly in the logarithm."""
    return float(np.log(np.clip(value, zero, one) / zero) / np.log(one / zero))
