"""The slope of a quantity along a ladder of sizes, on logarithmic axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from symbvm.errors import InputError


@dataclass(frozen=True)
class Slope:
    """A fitted slope, its standard error, and an interval that also allows for bending."""

    estimate: float
    error: float
    low: float
    high: float


def require_ordered(sizes: Sequence[float] | np.ndarray) -> None:
    steps = np.diff(np.asarray(sizes, float))
    if min(sizes) <= 0 or not (np.all(steps > 0) or np.all(steps < 0)):
        raise InputError("A ladder's sizes must be positive, and all rise or all fall.")


def fit_slope(x: np.ndarray, y: np.ndarray, noise: np.ndarray, false_alarm: float) -> Slope:
    """The least-squares slope of `y`, whose entries err independently with sd `noise`, on `x`.

    Where the last step's slope differs from it by more than noise, the interval is stretched that
    way by twice the excess. That covers a bias in the local slope which halves from rung to rung.
    """
    z = NormalDist().inv_cdf(1 - false_alarm / 2)
    # Both slopes are linear in y, which gives their standard errors.
    whole = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    last_step = np.zeros_like(x)
    last_step[-2:] = np.array([-1, 1]) / (x[-1] - x[-2])
    estimate, error = float(whole @ y), float(np.linalg.norm(whole * noise))
    bend = float((last_step - whole) @ y)
    bend_noise = z * float(np.linalg.norm((last_step - whole) * noise))
    low = estimate - z * error + 2 * min(bend + bend_noise, 0)
    high = estimate + z * error + 2 * max(bend - bend_noise, 0)
    return Slope(estimate, error, low, high)
