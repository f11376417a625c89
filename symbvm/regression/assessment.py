"""What the guards found, and the estimates that follow from it. Plain data, which can be saved."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symbvm.regression.batches import batches
from symbvm.regression.notices import Notice
from symbvm.regression.sandwich import Sandwich
from symbvm.samplers.classical.rivals import Estimates

CENTRE, MEAN = "centre of symmetry", "mean"
_LONGEST = 1.5  # times Student's limit; beyond it Hall's grows fast and covers no better
POSTERIOR, SANDWICH, MEAN_REGRESSION = "posterior", "sandwich", "mean regression"
WIDENED = "widened posterior"
REASONS = {
    SANDWICH: "the posterior mean with a sandwich interval, as the spread is unequal",
    MEAN_REGRESSION: "an estimate for the mean with a sandwich interval, as the errors are skewed "
    "or the response is pinned",
    WIDENED: "the posterior mean with a wider interval, as a check passed only narrowly",
}


class Check(NamedTuple):
    """A test of one assumption, which fails if `p_value` is below `level`."""

    name: str
    p_value: float
    level: float
    finding: str

    @property
    def passed(self) -> bool:
        return self.p_value >= self.level


class Method(NamedTuple):
    """The posterior, or its mean with a `sandwich` interval, or a regression for the mean."""

    sandwich: Sandwich | None = None
    mean_coefficients: np.ndarray | None = None

    def estimates(self, contrasts: np.ndarray, draws: np.ndarray) -> Estimates:
        pooled = draws.reshape(-1, draws.shape[-1])
        if not self.sandwich:
            parts = batches(len(contrasts), len(pooled))
            found = [Estimates.from_draws((contrasts[part] @ pooled.T).T) for part in parts]
            return Estimates(*np.hstack(found))
        sd, freedom, third_moment = self.sandwich.spread(contrasts)
        if self.mean_coefficients is None:
            return Estimates.student(contrasts @ pooled.mean(axis=0), sd, freedom)
        student = Estimates.student(contrasts @ self.mean_coefficients, sd, freedom)
        return _lengthened(student, third_moment)


class Doubt(NamedTuple):
    """The `method` that a close check would have chosen had it gone the other way.

    Choosing by a test loses coverage in the samples that just escape it, and lets a p-value's Monte
    Carlo error move an interval. So each limit goes this `share` of the way to the other method's,
    if that is farther out: all the way at the check's level, from whichever side.
    """

    share: float
    method: Method


@dataclass(frozen=True, eq=False)
class Assessment:
    """The guards' results. Without guards there are no checks, and no estimate is changed.

    Attributes
    ----------
    estimand
        What the fitted values estimate: `CENTRE` or `MEAN`.
    error_scale
        A scale of the errors that ignores outliers; for normal errors, their sd.
    outlying_rows, high_leverage_rows
        Positions among the rows of the design, the most extreme first.
    outlying_groups
        The codes of each factor's outlying levels, the most extreme first.
    resolution
        The step of the grid to which the responses were taken as rounded, or 0.
    sandwich
        Gives the intervals, if the posterior's do not hold.
    mean_coefficients
        The regression for the mean, if it replaces the posterior mean.
    doubts
        They widen the intervals, where a check was close.
    """

    estimand: str
    error_scale: float
    outlying_rows: np.ndarray
    high_leverage_rows: np.ndarray
    outlying_groups: tuple[np.ndarray, ...]
    resolution: float = 0.0
    checks: tuple[Check, ...] = ()
    notices: tuple[Notice, ...] = ()
    sandwich: Sandwich | None = None
    mean_coefficients: np.ndarray | None = None
    doubts: tuple[Doubt, ...] = ()

    def report(self, contrasts: np.ndarray, draws: np.ndarray) -> tuple[Estimates, np.ndarray]:
        """The estimate for each row of `contrasts`, and its label: POSTERIOR or a key of REASONS.

        `draws` are the posterior's coefficients, shaped (chain, draw, coefficient).
        """
        found = own = Method(self.sandwich, self.mean_coefficients).estimates(contrasts, draws)
        for share, method in self.doubts:
            other = method.estimates(contrasts, draws)
            _, sd, lower, upper = np.add(own, share * np.subtract(other, own))
            limits = np.minimum(found.lower, lower), np.maximum(found.upper, upper)
            found = Estimates(own.value, np.maximum(found.sd, sd), *limits)
        if not self.sandwich:
            return found, np.where(np.equal(found, own).all(axis=0), POSTERIOR, WIDENED)
        label = SANDWICH if self.mean_coefficients is None else MEAN_REGRESSION
        return found, np.full(len(contrasts), label)

    def coefficients(self, draws: np.ndarray) -> np.ndarray:
        """The reported coefficients. Every contrast's estimate is that contrast of them."""
        return draws.mean(axis=(0, 1)) if self.mean_coefficients is None else self.mean_coefficients


def _lengthened(student: Estimates, third_moments: np.ndarray) -> Estimates:
    """Move the limit on the side of the long tail out to Hall's (1992), which allows for skew.

    A sample that lacks its share of the tail has both a low mean and a low sd.
    """
    value, sd, lower, upper = student
    unit = np.where(sd > 0, sd, 1.0)
    skewness = np.abs(third_moments) / unit**3
    shifted = (upper - value) / unit + skewness / 6
    # The inverse of Hall's cubic, in a form that is stable at zero skewness.
    root = np.cbrt(np.maximum(1 - skewness * shifted, 0))
    reach = np.minimum(sd * 3 * shifted / (1 + root + root**2), _LONGEST * (upper - value))
    lower = np.where(third_moments < 0, value - reach, lower)
    return Estimates(value, sd, lower, np.where(third_moments > 0, value + reach, upper))
