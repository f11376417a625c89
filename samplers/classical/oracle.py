"""The maximum likelihood estimator that is told the error density."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
import scipy

from symbvm.errors import InputError
from symbvm.samplers.classical.rivals import Estimates, least_squares
from symbvm.samplers.classical.robust import huber, least_largest_residual, median_fit, unit_sds

_WALKERS, _STEPS = 64, 60


@dataclass(frozen=True)
class KnownLaw:
    """`information` is Fisher's, for location, and is infinite if the model is not regular."""

    log_pdf: Callable[[np.ndarray], np.ndarray]
    score: Callable[[np.ndarray], np.ndarray]
    information: float
    bounded: bool
    smooth: bool


def known_density(
    response: np.ndarray, fixed: np.ndarray, law: KnownLaw, rng: np.random.Generator
) -> Estimates:
    """The standard errors come from the information; if that is infinite, from the likelihood.

    Under uniform errors every fit that keeps the residuals within the support is a maximum, and the
    one returned has the least largest residual. It converges at rate n, which no regular estimator
    attains. Intervals from the normalised likelihood are exact in any location model (Pitman 1939).
    """
    start = _likeliest_start(response, fixed, law)
    basis, triangle = np.linalg.qr(fixed)
    residual = response - fixed @ start
    unit = law.information**-0.5 or np.abs(residual).mean() / np.sqrt(len(residual))
    basis, to_coefficients = unit * basis.T, unit * np.linalg.inv(triangle).T

    def loss(moves: np.ndarray) -> Any:
        return -law.log_pdf(residual - moves @ basis).sum(axis=-1)

    def gradient(move: np.ndarray) -> np.ndarray:
        return -basis @ law.score(residual - move @ basis)

    origin = np.zeros(len(start))
    if law.bounded:
        simplex: Any = {"initial_simplex": np.r_[[origin], np.eye(len(start))], "xatol": 0.01}
        best = scipy.optimize.minimize(loss, origin, method="Nelder-Mead", options=simplex)
    else:
        best = scipy.optimize.minimize(loss, origin, jac=gradient, tol=1e-3)
    move = best.x if best.fun < loss(origin) - 1e-9 else origin
    value = start + move @ to_coefficients
    if law.information < inf:
        return Estimates.student(value, unit * unit_sds(fixed))
    draws = start + _likelihood_draws(loss, move, rng) @ to_coefficients
    return Estimates.from_draws(draws)._replace(value=value)


def _likeliest_start(response: np.ndarray, fixed: np.ndarray, law: KnownLaw) -> np.ndarray:
    starts = [least_squares(response, fixed).value, huber(response, fixed).value]
    if law.bounded:
        starts.insert(0, minimax_fit(response, fixed))
    elif not law.smooth:
        starts.append(median_fit(response, fixed))
    heights = law.log_pdf(response - np.array(starts) @ fixed.T).sum(axis=1)
    if heights.max() == -inf:
        raise InputError("No starting fit keeps every residual where the density is positive.")
    return starts[heights.argmax()]


def minimax_fit(response: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The coefficients whose largest residual is least."""
    start = least_squares(response, fixed).value
    basis, triangle = np.linalg.qr(fixed)
    residual = response - fixed @ start
    scale = np.abs(residual).max()
    coordinates = least_largest_residual(basis, residual / scale, np.full(len(start), inf))[0]
    return start + scale * np.linalg.solve(triangle, coordinates)


def _likelihood_draws(
    loss: Callable[[np.ndarray], np.ndarray], mode: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Metropolis chains side by side. In their first half, their spread shapes the proposal."""
    width = len(mode)
    points, root = np.tile(mode, (_WALKERS * width // 2, 1)), np.eye(width)
    losses, draws = loss(points), []
    for step in range(_STEPS):
        trials = points + 1.7 / np.sqrt(width) * rng.standard_normal(points.shape) @ root
        trial_losses = loss(trials)
        taken = trial_losses - losses < rng.standard_exponential(len(points))
        points = np.where(taken[:, None], trials, points)
        losses = np.where(taken, trial_losses, losses)
        if 2 * step >= _STEPS:
            draws.append(points)
        else:
            spread = np.atleast_2d(np.cov(points.T))
            root = np.linalg.cholesky(0.7 * spread + 0.3 * root.T @ root).T
    return np.array(draws)
