"""The error laws of a study: by name or formula, fitted, or brought to a fit's scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from symbvm.checks.instances import laws
from symbvm.checks.studies.runner import Law
from symbvm.regression.results.fit import Fit
from symbvm.symbolic import Density

FITTED = "fitted"
# The paper's laws. `Density` would read "uniform" as SciPy does, on (0, 1).
_NAMED: dict[str, Callable[[], Density]] = {
    "e1": laws.normal,
    "e2": partial(laws.t, 2),
    "e3": laws.uniform,
    "e4": laws.e4,
    "e5": laws.e5,
    "normal": laws.normal,
    "uniform": laws.uniform,
}
_SCALE_DRAWS = 200_000  # place a quartile to about 0.3%


def density(source: Any) -> Density:
    if isinstance(source, str) and (name := source.strip().lower()) in _NAMED:
        return _NAMED[name]()
    return Density.of(source)


class FittedLaw:
    """The posterior mean of a fit's error density.

    Each error comes from a draw of the density of its own. Single draws are rougher than their
    mean, and an adaptive estimator would gain from that roughness.
    """

    def __init__(self, fit: Fit) -> None:
        self._densities = [whole.errors for chain in fit.posterior.snapshots for whole in chain]

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        counts = np.bincount(rng.integers(len(self._densities), size=size))
        parts = [self._densities[k].draw(rng, counts[k]) for k in np.flatnonzero(counts)]
        return rng.permutation(np.concatenate(parts))


@dataclass(frozen=True)
class Rescaled:
    law: Law
    factor: float

    @classmethod
    def like(cls, law: Law, other: Law) -> "Rescaled":
        """With the other's interquartile range, which unlike a variance always exists."""
        return cls(law, _spread(other) / _spread(law))

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return self.factor * self.law.draw(rng, size)


def _spread(law: Law) -> float:
    return float(
        np.ptp(np.quantile(law.draw(np.random.default_rng(0), _SCALE_DRAWS), (0.25, 0.75)))
    )
