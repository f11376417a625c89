"""The guards' results as release 0.2.0 saved them. They give the numbers that it reported."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symbvm.errors import InputError
from symbvm.regression.assessment import Assessment
from symbvm.regression.inference import POSTERIOR, FromDraws
from symbvm.regression.results.format_1_sandwich import OldSandwich
from symbvm.samplers.classical.rivals import LEVEL, Estimates

_LONGEST = 1.5  # times Student's limit
_REFIT = "This fit was saved by symbvm 0.2.0, whose corrections give only 95% intervals. Fit again."


class Method(NamedTuple):
    """The posterior, or its mean with a `sandwich` interval, or a regression for the mean."""

    sandwich: OldSandwich | None = None
    mean_coefficients: np.ndarray | None = None

    def estimates(self, contrasts: np.ndarray, posterior: Estimates) -> Estimates:
        if not self.sandwich:
            return posterior
        sd, freedom, third_moment = self.sandwich.spread(contrasts)
        if self.mean_coefficients is None:
            return Estimates.student(posterior.value, sd, freedom)
        student = Estimates.student(contrasts @ self.mean_coefficients, sd, freedom)
        return _lengthened(student, third_moment)


class Doubt(NamedTuple):
    """Each limit goes this `share` of the way to that of `method`, if that is farther out."""

    share: float
    method: Method


@dataclass(frozen=True, eq=False)
class OldAssessment(Assessment):
    sandwich: OldSandwich | None = None
    mean_coefficients: np.ndarray | None = None
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True, eq=False)
class OldInference(FromDraws):
    """No one covariance stands behind a corrected fit's intervals, so it offers no tests."""

    found: OldAssessment

    @property
    def coefficients(self) -> np.ndarray:
        replaced = self.found.mean_coefficients
        return super().coefficients if replaced is None else replaced

    @property
    def root(self) -> np.ndarray:
        if self._is_corrected:
            raise InputError(_REFIT)
        return super().root

    def report(self, contrasts: np.ndarray, level: float = LEVEL) -> tuple[Estimates, np.ndarray]:
        if self._is_corrected and level != LEVEL:
            raise InputError(_REFIT)
        posterior, stored = super().report(contrasts, level)[0], self.found
        found = own = Method(stored.sandwich, stored.mean_coefficients).estimates(
            contrasts, posterior
        )
        for share, method in stored.doubts:
            other = method.estimates(contrasts, posterior)
            _, sd, lower, upper = np.add(own, share * np.subtract(other, own))
            limits = np.minimum(found.lower, lower), np.maximum(found.upper, upper)
            found = Estimates(own.value, np.maximum(found.sd, sd), *limits)
        if not stored.sandwich:
            unchanged = np.equal(found, own).all(axis=0) | (not stored.doubts)
            return found, np.where(unchanged, POSTERIOR, "widened posterior")
        label = "sandwich" if stored.mean_coefficients is None else "mean regression"
        return found, np.full(len(contrasts), label)

    def freedom(self, contrasts: np.ndarray) -> np.ndarray:
        return np.full(len(contrasts), np.nan) if self._is_corrected else super().freedom(contrasts)

    def gains(self, contrasts: np.ndarray) -> np.ndarray:
        ours, methods = self.report(contrasts)
        gains = (self.gaussian().estimates(contrasts).sd / ours.sd) ** 2
        return np.where(methods == POSTERIOR, gains, np.nan)

    @property
    def _is_corrected(self) -> bool:
        return bool(self.found.sandwich or self.found.doubts)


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
