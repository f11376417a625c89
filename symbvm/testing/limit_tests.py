"""Tests of many posteriors against their normal limits.

At no finite size does a posterior equal its limit, so each quantity is allowed an error. It fails
if its confidence interval lies wholly beyond that allowance. It holds only if the interval also
excludes a greater error, usually twice the allowance, and otherwise is undecided.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from symbvm.testing.normal_limit import Departure, direction_names
from symbvm.testing.procedure import Comparison

Aspect = Literal["variance", "centre", "shape", "distance"]
Range = tuple[float, float]

# Halfway between the power at which total variation falls in a parametric model, and no fall.
SLOWEST_FALL = -1 / 4


@dataclass(frozen=True)
class SampleSize:
    """The departures of the posteriors of independent data sets, each with so many `rows`."""

    rows: int
    departures: Departure

    @classmethod
    def of(cls, rows: int, departures: Iterable[Departure]) -> "SampleSize":
        return cls(rows, Departure(*map(np.array, zip(*departures, strict=True))))

    @property
    def data_sets(self) -> int:
        return len(self.departures.distance)

    @property
    def width(self) -> int:
        """The number of coefficients, which come first among the directions."""
        return math.isqrt(self.departures.centre.shape[1])

    @property
    def relative_risk(self) -> np.ndarray:
        """Its mean is n·MSE of the posterior mean over the information bound.

        An estimator that shifts with the data has covariance 1 with the score. So its error less Δn
        is uncorrelated with Δn, whose own risk is the bound exactly, and need not be simulated.
        """
        return 1 + self.departures.squared_centre[:, : self.width].mean(axis=1)


@dataclass(frozen=True)
class Measurement:
    """An estimate, the range that it is `allowed`, and the range beyond which it must be rejected.

    The interval of a `ratio` is formed for its logarithm.
    """

    aspect: Aspect
    name: str
    value: float
    error: float
    degrees: float
    allowed: Range
    rejected_beyond: Range
    ratio: bool = False

    def interval(self, level: float) -> Range:
        reach = -float(scipy.special.stdtrit(self.degrees, level / 2)) * self.error
        if self.ratio and self.value:
            factor = math.exp(min(reach / self.value, 100))
            return self.value / factor, self.value * factor
        return self.value - reach, self.value + reach

    def holds(self, level: float) -> bool | None:
        low, high = self.interval(level)
        if high < self.allowed[0] or self.allowed[1] < low:
            return False
        return (self.rejected_beyond[0] < low and high < self.rejected_beyond[1]) or None

    def comparison(self) -> Comparison:
        """With the nearest value that is allowed."""
        nearest = float(np.clip(self.value, *self.allowed))
        gap = abs(self.value - nearest)
        if self.ratio and self.value:
            gap = self.value * abs(math.log(self.value / nearest))
        score = gap / self.error if self.error else math.inf * gap if gap else 0
        p_value = 2 * float(scipy.special.stdtr(self.degrees, -score))
        return Comparison(self.name, self.value, nearest, p_value, "estimate")


def mean_and_error(sample: np.ndarray, cut: int = 0) -> tuple[float, float]:
    """Of a sample without its `cut` least and `cut` greatest values (Tukey and McLaughlin 1963)."""
    kept = np.sort(sample)[cut : len(sample) - cut]
    squares = len(sample) * np.clip(sample, kept[0], kept[-1]).var()
    return float(kept.mean()), math.sqrt(squares / (len(kept) * (len(kept) - 1)))


def variances(size: SampleSize, allowance: float, trim: float = 0) -> Iterator[Measurement]:
    """The posterior's variance may differ from the limit's by a factor of 1 + `allowance`.

    The mean over the data sets leaves out the share `trim` at each end.
    """
    factor, cut = 1 + allowance, int(trim * size.data_sets)
    for name, sample in zip(direction_names(size.width), size.departures.variance.T, strict=True):
        yield Measurement(
            "variance",
            f"variance ratio of {name}",
            *mean_and_error(sample, cut),
            degrees=size.data_sets - 2 * cut - 1,
            allowed=(1 / factor, factor),
            rejected_beyond=(factor**-2, factor**2),
            ratio=True,
        )


def shifts(size: SampleSize, allowance: float, rejected: float) -> Iterator[Measurement]:
    """The posterior mean may on average be `allowance` sds from the limit's, and not `rejected`."""
    for name, sample in zip(direction_names(size.width), size.departures.centre.T, strict=True):
        yield _near("centre", f"shift (in sds) of {name}", sample, 0, allowance, rejected)


def stretch(size: SampleSize, allowance: float, rejected: float) -> Measurement:
    """The posterior mean lies at (1 + s) Δn. The estimate of s is by least squares."""
    gaps, errors = size.departures.centre[:, : size.width], -size.departures.truth[:, : size.width]
    products, squares = np.mean(gaps * errors, axis=1), np.mean(errors**2, axis=1)
    slope = products.mean() / squares.mean()
    influence = slope + (products - slope * squares) / squares.mean()
    return _near(
        "centre", "stretch of the centre from the truth", influence, 0, allowance, rejected
    )


def scatter(size: SampleSize, allowance: float) -> Measurement:
    """From one data set to the next, the centre may miss by a root mean square of `allowance`."""
    name = "mean squared gap (in sds) between the centres"
    return _at_most("centre", name, size.relative_risk - 1, allowance**2, (2 * allowance) ** 2)


def distance(size: SampleSize, allowance: float) -> Measurement:
    name = "lower bound on total variation"
    return _at_most("distance", name, size.departures.least_distance, allowance, 2 * allowance)


def fall(sizes: Sequence[SampleSize]) -> Measurement:
    """The power of the size at which the mean total variation falls."""
    means, errors = np.array([mean_and_error(size.departures.distance) for size in sizes]).T
    x, counts = np.log([size.rows for size in sizes]), np.array([size.data_sets for size in sizes])
    centred = x - np.average(x, weights=counts)
    contrast = counts * centred / (counts @ centred**2)  # weighted least squares
    return Measurement(
        "distance",
        "log-log slope of total variation",
        float(contrast @ np.log(means)),
        float(np.linalg.norm(contrast * errors / means)),
        degrees=counts[-1] - 1,
        allowed=(-math.inf, SLOWEST_FALL),
        rejected_beyond=(-math.inf, 0),
    )


def shapes(size: SampleSize, quantiles: np.ndarray, allowance: float) -> Iterator[Measurement]:
    """The chances of five events may be `allowance` from those of a normal law.

    `quantiles` is (data set, evenly spaced level, direction). They are scaled by the mean and sd
    of all the data sets together, so that neither a wrong centre or variance, nor the
    autocorrelation of one chain, counts as a wrong shape.
    """
    centre = size.departures.centre.mean(axis=0)
    squares = size.departures.variance + size.departures.squared_centre
    sd = np.sqrt(np.maximum(squares.mean(axis=0) - centre**2, 1e-30))
    # As in Wilson's interval, a few effective draws that miss an event must not rule it out.
    noise = np.mean(size.departures.centre**2 - size.departures.squared_centre, axis=0)
    least_error = 3 * noise / (sd**2 * size.data_sets)
    events = {f"within {r} sd of its mean": (-r, r) for r in (0.3, 0.8, 1.7)}
    events |= {"below its mean": (-math.inf, 0), "over 1.3 sd above its mean": (1.3, math.inf)}
    for k, name in enumerate(direction_names(size.width)):
        standard = (quantiles[..., k] - centre[k]) / sd[k]
        for event, (low, high) in events.items():
            shares = np.mean((low < standard) & (standard <= high), axis=1)
            normal = float(scipy.special.ndtr(high) - scipy.special.ndtr(low))
            found = _near(
                "shape", f"chance of {name} {event}", shares, normal, allowance, 2 * allowance
            )
            yield replace(found, error=math.hypot(found.error, least_error[k]))


def _near(
    aspect: Aspect, name: str, sample: np.ndarray, value: float, allowance: float, rejected: float
) -> Measurement:
    allowed, beyond = ((value - reach, value + reach) for reach in (allowance, rejected))
    return Measurement(aspect, name, *mean_and_error(sample), len(sample) - 1, allowed, beyond)


def _at_most(
    aspect: Aspect, name: str, sample: np.ndarray, allowed: float, beyond: float
) -> Measurement:
    ranges = (-math.inf, allowed), (-math.inf, beyond)
    return Measurement(aspect, name, *mean_and_error(sample), len(sample) - 1, *ranges)
