"""What the guards found, and the estimates that follow from it. Plain data, which can be saved."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symbvm.regression.notices import Notice
from symbvm.regression.sandwich import Sandwich
from symbvm.samplers.rivals import Estimates

CENTRE, MEAN = "centre of symmetry", "mean"
POSTERIOR, SANDWICH, MEAN_REGRESSION = "posterior", "sandwich", "mean regression"
REASONS = {
    SANDWICH: "the posterior mean with a sandwich interval, as the spread is unequal",
    MEAN_REGRESSION: "an estimate for the mean with a sandwich interval, as the errors are skewed",
}
_ROUNDING = 1e-9


class Check(NamedTuple):
    """A test of one assumption, which fails if `p_value` is below `level`."""

    name: str
    p_value: float
    level: float
    finding: str

    @property
    def passed(self) -> bool:
        return self.p_value >= self.level


@dataclass(frozen=True, eq=False)
class MeanRegression:
    """The Gaussian estimate without gross outliers, and how much of a contrast it answers for.

    If skew has only moved the errors' centre, it has moved the coefficients along `shift`, and
    the mean regression gives just the fitted value at `centroid`. Otherwise both are None.
    """

    coefficients: np.ndarray
    sandwich: Sandwich
    shift: np.ndarray | None = None
    centroid: np.ndarray | None = None

    def part(self, contrast: np.ndarray) -> np.ndarray:
        if self.shift is None or self.centroid is None:
            return contrast
        moved = contrast @ self.shift
        cancels = abs(moved) <= _ROUNDING * (np.abs(contrast) @ np.abs(self.shift))
        return (0.0 if cancels else moved) * self.centroid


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
    mean: MeanRegression | None = None

    def report(self, contrasts: np.ndarray, draws: np.ndarray) -> tuple[Estimates, list[str]]:
        """The estimate for each row of `contrasts`, and its label: POSTERIOR or a key of REASONS.

        `draws` are the posterior's coefficients, shaped (chain, draw, coefficient).
        """
        table = np.array(Estimates.from_draws(draws @ contrasts.T))
        labels = [POSTERIOR] * len(contrasts)
        for k, contrast in enumerate(contrasts):
            if self.mean and self.mean.part(contrast).any():
                table[:, k], labels[k] = _of_mean(self.mean, contrast, draws), MEAN_REGRESSION
            elif self.sandwich and contrast.any():
                sd, freedom = self.sandwich.spread(contrast)
                table[:, k] = Estimates.student(table[0, k], np.array(sd), freedom)
                labels[k] = SANDWICH
        return Estimates(*table), labels

    def coefficients(self, draws: np.ndarray) -> np.ndarray:
        """The reported coefficients. Every contrast's estimate is that contrast of them."""
        centre = draws.mean(axis=(0, 1))
        if not self.mean:
            return centre
        parts = np.array([self.mean.part(unit) for unit in np.eye(len(centre))])
        return centre + parts @ (self.mean.coefficients - centre)


def _of_mean(mean: MeanRegression, contrast: np.ndarray, draws: np.ndarray) -> Estimates:
    """The two parts are uncorrelated, as the posterior's is a contrast of centred covariates."""
    part = mean.part(contrast)
    rest = draws @ (contrast - part)
    own, freedom = mean.sandwich.spread(part)
    sd = np.hypot(own, rest.std())
    return Estimates.student(part @ mean.coefficients + rest.mean(), sd, freedom * (sd / own) ** 4)
