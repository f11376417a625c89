"""The normal law N(Δn, Vn⁻¹) of the BvM theorems, and a posterior's distance from it.

Draws are judged in standard units: Vn^(1/2) (√n (θ - θ0) - Δn), whose limit is standard normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from numpy.random import Generator

from symbvm.checks.studies.runner import Cell
from symbvm.samplers.design import Design, Factor
from symbvm.symbolic import Density, cluster_information

# Random intercepts are standard normal, cut to ±EFFECT_BOUND. `cluster_information` leaves them
# uncut, which adds 0.11% to their variance and changes the information by less.
EFFECT_BOUND = 4.0
_INTERCEPTS = np.arange(-EFFECT_BOUND + 0.25, EFFECT_BOUND, 0.5)  # the midpoint rule for G
_DIRECTIONS = 8


@dataclass(frozen=True)
class NormalLimit:
    """The limit on the scale of θ: its mean, and R with R R' = n Vn."""

    centre: np.ndarray
    root: np.ndarray

    def standardise(self, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients - self.centre) @ self.root


def cluster_scores(
    law: Density, residuals: np.ndarray, intercepts: np.ndarray, log_weights: np.ndarray
) -> np.ndarray:
    """Minus the gradient of a cluster's log density, by a rule for the law of its intercept.

    A cluster's rows run along the last axis.
    """
    errors = residuals[..., None] - intercepts
    shares = scipy.special.softmax(law.log_pdf(errors).sum(axis=-2) + log_weights, axis=-1)
    return np.einsum("...jb,...b->...j", law.score(errors), shares)


class Truth:
    """A linear model with an intercept. Clusters of over one row share a random intercept.

    `information` is the matrix v of one cluster.
    """

    def __init__(self, law: Density, coefficients: Sequence[float], cluster_size: int = 1) -> None:
        self.law, self.coefficients, self.cluster_size = law, coefficients, cluster_size
        v = cluster_information(law, cluster_size, intercept_sd=int(cluster_size > 1), digits=4)
        self.information = np.array(v.value.tolist(), float)

    def cell(self, name: str, rows: int) -> Cell:
        return Cell(name, partial(self.draw_design, rows=rows), self.coefficients, self.law)

    def draw_design(self, rng: Generator, rows: int) -> Design:
        """Covariates are uniform on (0, 2), so that Vn is not diagonal."""
        fixed = np.column_stack(
            [np.ones(rows), rng.uniform(0, 2, (rows, len(self.coefficients) - 1))]
        )
        if self.cluster_size == 1:
            return Design(np.zeros(rows), fixed)
        levels = np.arange(rows) // self.cluster_size
        tail = scipy.special.ndtr(-EFFECT_BOUND)
        effects = scipy.special.ndtri(rng.uniform(tail, 1 - tail, levels[-1] + 1))
        return Design(effects[levels], fixed, (Factor(levels, np.ones((rows, 1))),))

    def scores(self, residuals: np.ndarray) -> np.ndarray:
        """Both arrays are (cluster, row)."""
        if self.cluster_size == 1:
            return self.law.score(residuals)
        return cluster_scores(self.law, residuals, _INTERCEPTS, -(_INTERCEPTS**2) / 2)

    def limit(self, design: Design) -> NormalLimit:
        """From equation (3.43) of the thesis, and the Δn of its Theorem 3.3.3."""
        fixed = design.fixed.reshape(-1, self.cluster_size, len(self.coefficients))
        residuals = design.response.reshape(fixed.shape[:2]) - fixed @ self.coefficients
        score = design.fixed.T @ self.scores(residuals).ravel()
        total = design.fixed.T @ (self.information @ fixed).reshape(design.fixed.shape)
        centre = self.coefficients + np.linalg.solve(total, score)
        return NormalLimit(centre, np.linalg.cholesky(total))


def distance_and_floor(standard: np.ndarray) -> tuple[float, float]:
    """The greatest gap, over half-spaces, between a chain's draws and the standard normal law.

    `standard` is (draw, coefficient), with one or two coefficients. The floor is the distance that
    Monte Carlo error alone would give. The two halves of the chain err independently, so half
    their difference has the law of the whole chain's error, autocorrelation included.
    """
    count, width = standard.shape
    angles = np.pi * np.arange(1 if width == 1 else _DIRECTIONS) / _DIRECTIONS
    projections = np.array([np.cos(angles), np.sin(angles)])[:width].T @ standard.T
    order = np.argsort(projections, axis=1)
    expected = scipy.special.ndtr(np.take_along_axis(projections, order, axis=1))
    distance = np.abs(expected - (np.arange(count) + 0.5) / count).max() + 0.5 / count
    floor = np.abs(np.where(order < count / 2, 1, -1).cumsum(axis=1)).max() / count
    return float(distance), float(floor)
