"""Targets for an estimator's mean squared error, relative to other estimators on the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy

from symbvm.checks.studies.runner import Fits, Measure


class Ratio(NamedTuple):
    """Of two mean squared errors, with its confidence limits."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def squared_errors(fits: Fits) -> np.ndarray:
    """One for each replication, summed over the coefficients."""
    return np.sum(fits.errors**2, axis=1)


def mse_ratio(fits: Fits, other: Fits, tail: float = 0.025) -> Ratio:
    """The limits are set on the log scale. Each is wrong with nominal probability `tail`."""
    value, error = Measure.ratio(squared_errors(fits), squared_errors(other))
    factor = np.exp(-scipy.special.stdtrit(len(fits.errors) - 1, tail) * error / value)
    return Ratio(float(value), float(value / factor), float(value * factor))


@dataclass(frozen=True)
class Target:
    """Met if all the bounds of any one option hold. An option bounds ratios to named estimators."""

    law: str
    text: str
    options: Sequence[Mapping[str, float]]

    def status(
        self, fits: Mapping[str, Fits], name: str, tail: float = 0.025
    ) -> Literal["met", "missed", "undecided"]:
        """What the confidence intervals say of the estimator `name`."""
        options = [
            [(mse_ratio(fits[name], fits[other], tail), bound) for other, bound in option.items()]
            for option in self.options
        ]
        if all(any(ratio.low > bound for ratio, bound in option) for option in options):
            return "missed"
        met = any(all(ratio.high <= bound for ratio, bound in option) for option in options)
        return "met" if met else "undecided"

    def ratios(self, fits: Mapping[str, Fits], name: str) -> dict[str, Ratio]:
        """For each option, the ratio to its best estimator."""
        bests = (
            min(option, key=lambda other: squared_errors(fits[other]).mean())
            for option in self.options
        )
        return {best: mse_ratio(fits[name], fits[best]) for best in bests}
