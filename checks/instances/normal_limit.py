"""The score of a cluster with a random intercept, and a chain's distance from the normal law."""

import numpy as np
import scipy

from symbvm.symbolic import Density

_DIRECTIONS = 8


def cluster_scores(
    law: Density, residuals: np.ndarray, intercepts: np.ndarray, log_weights: np.ndarray
) -> np.ndarray:
    """Minus the gradient of a cluster's log density, by a rule for the law of its intercept.

    A cluster's rows run along the last axis.
    """
    errors = residuals[..., None] - intercepts
    shares = scipy.special.softmax(law.log_pdf(errors).sum(axis=-2) + log_weights, axis=-1)
    return np.einsum("...jb,...b->...j", law.score(errors), shares)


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
