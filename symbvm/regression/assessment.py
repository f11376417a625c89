"""What the guards found, and the estimates that follow from it. Plain data, which can be saved."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symbvm.regression.inference import ErrorSd, Wald
from symbvm.regression.notices import Notice

CENTRE, MEAN = "centre of symmetry", "mean"


class Check(NamedTuple):
    """A test of one assumption, which fails if `p_value` is below `level`."""

    name: str
    p_value: float
    level: float
    finding: str

    @property
    def passed(self) -> bool:
        return self.p_value >= self.level


class Decision(NamedTuple):
    """The estimate goes this `weight` of the way from least squares to the posterior mean.

    Its overall level goes only the `level_weight`, and the posterior's covariance has the share
    `credit` in the interval. `action` and `reason` are a sentence each, on what was done and why.
    An `error_sd` replaces the posterior's.
    """

    weight: float
    level_weight: float
    credit: float
    inference: Wald
    action: str
    reason: str
    error_sd: ErrorSd | None = None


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
    decision
        What is reported, or None for the plain posterior.
    """

    estimand: str
    error_scale: float
    outlying_rows: np.ndarray
    high_leverage_rows: np.ndarray
    outlying_groups: tuple[np.ndarray, ...]
    resolution: float = 0.0
    checks: tuple[Check, ...] = ()
    notices: tuple[Notice, ...] = ()
    decision: Decision | None = None
