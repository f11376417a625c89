"""The error laws of a study: by name or formula, fitted, or brought to a fit's scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.random import Generator

from symbvm.checks import laws
from symbvm.checks.studies.residual_law import ResidualLaw
from symbvm.checks.studies.runner import Law
from symbvm.regression.results.fit import Fit
from symbvm.symbolic import Density

FITTED, RESIDUALS = "fitted", "residuals"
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

    description = (
        "Independent errors from the symmetric density that the fit found and relied on. The law "
        "'residuals' would keep any skew or unequal spread."
    )

    def __init__(self, fit: Fit) -> None:
        self._densities = [whole.errors for chain in fit.posterior.snapshots for whole in chain]

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        counts = np.bincount(rng.integers(len(self._densities), size=size))
        parts = [self._densities[k].draw(rng, counts[k]) for k in np.flatnonzero(counts)]
        return rng.permutation(np.concatenate(parts))

    def information(self) -> float:
        """The mean squared score, over 500 quantiles."""
        points = np.quantile(_sample(self), (np.arange(500) + 0.5) / 500)
        step = 1e-4 * scipy.stats.iqr(points)
        ends = np.add.outer([-step, step], points)
        low, high = scipy.special.logsumexp([each.log_pdf(ends) for each in self._densities], 0)
        return float(np.mean(((high - low) / (2 * step)) ** 2))


def laws_of(fit: Fit) -> dict[str, FittedLaw | ResidualLaw]:
    """The fitted law is symmetric only if the fit relied on that, as a later fit then would."""
    kept = ~fit.implied.gross  # the fit leaves gross outliers out
    residuals = fit.residuals()["residual"].to_numpy()[kept]
    sd = fit.variance_components()["gaussian"].iloc[0] if kept.all() else np.nan
    sd = float(sd if np.isfinite(sd) else fit.implied.drawn_errors[:, kept].std())
    resampled = ResidualLaw(residuals, fit.model.design.fixed[kept], sd)
    symmetric = (fit.summary()["method"] == "posterior").all()
    return {FITTED: FittedLaw(fit) if symmetric else resampled, RESIDUALS: resampled}


@dataclass(frozen=True)
class Rescaled:
    law: Density
    factor: float
    description: str

    @classmethod
    def like(cls, law: Density, other: Law) -> "Rescaled":
        """With the other's interquartile range, which unlike a variance always exists.

        Skewed residuals have far more variance than their quartiles show, so theirs is kept.
        """
        ours, theirs = _sample(law), _sample(other)
        variance = float(law.variance(digits=5)) if isinstance(other, ResidualLaw) else np.inf
        if np.isfinite(variance):
            factor, kept = theirs.std() / variance**0.5, "standard deviation"
        else:
            factor, kept = scipy.stats.iqr(theirs) / scipy.stats.iqr(ours), "interquartile range"
        return cls(
            law, factor, f"Independent errors from {law.name}, rescaled to the fitted {kept}."
        )

    def draw(self, rng: Generator, size: int) -> np.ndarray:
        return self.factor * self.law.draw(rng, size)


def _sample(law: Law) -> np.ndarray:
    return law.draw(np.random.default_rng(0), _SCALE_DRAWS)
