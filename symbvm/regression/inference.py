"""The coefficients, one covariance and its degrees of freedom, from which every table is made."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import scipy

from symbvm.errors import InputError
from symbvm.regression.batches import batches
from symbvm.regression.gaussian import GaussianFit, Satterthwaite
from symbvm.regression.sandwich import Sandwich
from symbvm.samplers.classical.rivals import LEVEL, Estimates, sd_of_draws

POSTERIOR, BLEND, LEAST_SQUARES = "posterior", "blend", "least squares"
_SINGULAR = 1e-7


class JointTest(NamedTuple):
    """An F statistic, with the degrees of freedom of its numerator and of its denominator."""

    statistic: float
    df: int
    denominator_df: float
    p_value: float


class ErrorSd(NamedTuple):
    """The residuals' sd, whose square is taken as a multiple of χ² with this `freedom`."""

    value: float
    freedom: float

    def report(self, level: float) -> Estimates:
        squares = scipy.special.chdtri(self.freedom, [(1 - level) / 2, (1 + level) / 2])
        lower, upper = self.value * np.sqrt(self.freedom / squares)
        return Estimates(*np.c_[[self.value, self.value / np.sqrt(2 * self.freedom), lower, upper]])


class Inference(ABC):
    """Each row of `contrasts` holds a weight for each coefficient."""

    @property
    @abstractmethod
    def coefficients(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def root(self) -> np.ndarray:
        """The covariance is `root @ root.T`, which would lose digits far from a term's origin."""

    @abstractmethod
    def report(self, contrasts: np.ndarray, level: float = LEVEL) -> tuple[Estimates, np.ndarray]:
        """The estimates, and the name of the method of each."""

    @abstractmethod
    def freedom(self, contrasts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def gains(self, contrasts: np.ndarray) -> np.ndarray:
        """The squared length of least squares' interval, over that of ours."""

    def joint_freedom(self, contrasts: np.ndarray) -> float:
        """Those of Hotelling's statistic, or NaN if they are not known."""
        return np.nan

    def statistics(self, contrasts: np.ndarray) -> np.ndarray:
        """Student's, for the hypothesis that each contrast is zero."""
        return contrasts @ self.coefficients / np.linalg.norm(contrasts @ self.root, axis=1)

    def joint_test(self, contrasts: np.ndarray) -> JointTest:
        """Of the hypothesis that all are zero. It is NaN if there are too few groups for it."""
        rank, spread = len(contrasts), contrasts @ self.root
        sizes = np.linalg.norm(spread, axis=1, keepdims=True)
        if not rank or not np.isfinite(spread).all():
            return JointTest(np.nan, rank, np.nan, np.nan)
        if np.linalg.matrix_rank(spread / sizes, _SINGULAR) < rank:
            return JointTest(np.nan, rank, np.nan, np.nan)
        independent = np.linalg.svd(spread, full_matrices=False)[0].T @ contrasts
        statistic = np.mean(self.statistics(independent) ** 2)
        if rank > 1 and np.isfinite(wishart := self.joint_freedom(contrasts)):
            freedom = wishart - rank + 1 if wishart > rank - 1 else np.nan
            statistic *= freedom / wishart
        else:
            freedom = _pooled(self.freedom(independent))
        p_value = scipy.special.fdtrc(rank, freedom, statistic)
        return JointTest(float(statistic), rank, float(freedom), float(p_value))


@dataclass(frozen=True, eq=False)
class Wald(Inference):
    """Each interval is an estimate ± Student's quantile times its sd.

    `rival_root` is the root of least squares' covariance, on the same degrees of freedom.
    """

    method: str
    estimate: np.ndarray
    own_root: np.ndarray
    rival_root: np.ndarray
    degrees: Sandwich | Satterthwaite

    @property
    def coefficients(self) -> np.ndarray:
        return self.estimate

    @property
    def root(self) -> np.ndarray:
        return self.own_root

    def report(self, contrasts: np.ndarray, level: float = LEVEL) -> tuple[Estimates, np.ndarray]:
        sd = np.linalg.norm(contrasts @ self.root, axis=1)
        found = student(contrasts @ self.estimate, sd, self.freedom(contrasts), level)
        return found, np.full(len(contrasts), self.method)

    def freedom(self, contrasts: np.ndarray) -> np.ndarray:
        found, used = np.full(len(contrasts), np.inf), contrasts.any(axis=1)
        if used.any():
            found[used] = self.degrees.of_each(contrasts[used])
        return found

    def joint_freedom(self, contrasts: np.ndarray) -> float:
        return self.degrees.of_all(contrasts)

    def gains(self, contrasts: np.ndarray) -> np.ndarray:
        theirs, ours = contrasts @ self.rival_root, contrasts @ self.root
        return np.vecdot(theirs, theirs) / np.vecdot(ours, ours)


@dataclass(frozen=True, eq=False)
class FromDraws(Inference):
    """The plain posterior, from `draws` shaped (draw, coefficient).

    It borrows the degrees of freedom of the `gaussian` fit, which is made only if they are needed.
    """

    draws: np.ndarray
    gaussian: Callable[[], GaussianFit]

    @property
    def coefficients(self) -> np.ndarray:
        return self.draws.mean(axis=0)

    @property
    def root(self) -> np.ndarray:
        centred = self.draws - self.draws.mean(axis=0)
        return np.transpose(np.linalg.qr(centred, mode="r")) / np.sqrt(len(centred) - 1 or np.nan)

    def report(self, contrasts: np.ndarray, level: float = LEVEL) -> tuple[Estimates, np.ndarray]:
        parts = batches(len(contrasts), len(self.draws))
        found = [from_draws((contrasts[part] @ self.draws.T).T, level) for part in parts]
        return Estimates(*np.hstack(found)), np.full(len(contrasts), POSTERIOR)

    def freedom(self, contrasts: np.ndarray) -> np.ndarray:
        return self.gaussian().satterthwaite.of_each(contrasts)

    def statistics(self, contrasts: np.ndarray) -> np.ndarray:
        """Scaled so that p < 0.05 just when the 95% interval leaves out zero."""
        value, sd, lower, upper = self.report(contrasts)[0]
        reach = np.where(value > 0, value - lower, upper - value) + 0 * sd  # one draw has neither
        return value / reach * quantile(self.freedom(contrasts), LEVEL)

    def gains(self, contrasts: np.ndarray) -> np.ndarray:
        ours, sd = self.report(contrasts)[0], self.gaussian().estimates(contrasts).sd
        length = 2 * sd * quantile(self.freedom(contrasts), LEVEL)
        return (length / (ours.upper - ours.lower + 0 * ours.sd)) ** 2


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")


def quantile(freedom: float | np.ndarray, level: float) -> np.ndarray:
    """The half-length, in sds, of Student's interval."""
    return np.asarray(scipy.special.stdtrit(freedom, (1 + level) / 2))


def student(
    value: np.ndarray, sd: np.ndarray, freedom: float | np.ndarray, level: float
) -> Estimates:
    reach = quantile(freedom, level) * sd
    return Estimates(value, sd, value - reach, value + reach)


def from_draws(draws: np.ndarray, level: float) -> Estimates:
    """The mean, sd and equal-tailed interval of each column."""
    tails = (1 - level) / 2, (1 + level) / 2
    lower, upper = np.quantile(draws, tails, axis=0, method="normal_unbiased")
    return Estimates(draws.mean(axis=0), sd_of_draws(draws), lower, upper)


def _pooled(freedoms: np.ndarray) -> float:
    """Of the F law with the mean of independent squared t statistics (Fai and Cornelius 1996)."""
    return float(freedoms.min() if freedoms.min() <= 2 else 2 + 1 / np.mean(1 / (freedoms - 2)))
