"""The thesis's Gibbs sampler for the random intercept model (section 4.1), written to be read.

The model is Y_ij = β'X_ij + b_i + ε_ij, with b_i ~ N(0, σ_b²) and ε_ij ~ N(z_ij, σ²), where the
z_ij come from a symmetrised Dirichlet process.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.reference.location import Classes, LocationMixture, Sweep, draw_classes, step_v


class State(NamedTuple):
    beta: np.ndarray  # (p,)
    sigma: float
    b: np.ndarray  # (groups,)
    sigma_b: float
    classes: Classes


@dataclass(frozen=True)
class RandomIntercept:
    """The design and the prior. Each variance has an inverse gamma prior, as (shape, scale)."""

    covariates: np.ndarray  # (rows, p)
    groups: np.ndarray  # (rows,), numbered from 0
    coefficient_sd: float  # τ0
    atom_sd: float  # τ1
    concentration: float = 1.0
    kernel_variance: tuple[float, float] = (1.0, 1.0)
    intercept_variance: tuple[float, float] = (1.0, 1.0)

    def sweep(self, rng: Generator, state: State, y: np.ndarray, update: Sweep = step_v) -> State:
        """Steps (i) to (v), where `update` is the version of step (v) to use."""
        x, groups = self.covariates, self.groups
        beta, sigma, b, sigma_b, classes = state
        z = np.array(classes.z)
        beta = self._draw_coefficients(rng, y - z - b[groups], sigma)  # (i)
        residuals = y - x @ beta
        sigma = _draw_sd(rng, self.kernel_variance, residuals - z - b[groups])  # (ii)
        b = self._draw_intercepts(rng, residuals - z, sigma, sigma_b)  # (iii)
        sigma_b = _draw_sd(rng, self.intercept_variance, b)  # (iv)
        e = residuals - b[groups]
        classes = update(rng, classes, e.tolist(), self._mixture(sigma))  # (v)
        return State(beta, sigma, b, sigma_b, classes)

    def draw_prior(self, rng: Generator) -> State:
        sigma = _draw_sd(rng, self.kernel_variance, np.empty(0))
        sigma_b = _draw_sd(rng, self.intercept_variance, np.empty(0))
        beta = self.coefficient_sd * rng.standard_normal(self.covariates.shape[1:])
        b = rng.normal(0, sigma_b, self.groups.max() + 1)
        classes = draw_classes(rng, self.groups.size, self._mixture(sigma))
        return State(beta, sigma, b, sigma_b, classes)

    def mean(self, state: State) -> np.ndarray:
        """The mean of the response, about which it is normal with sd σ."""
        return self.covariates @ state.beta + state.b[self.groups] + state.classes.z

    def _mixture(self, sigma: float) -> LocationMixture:
        return LocationMixture(sigma, self.atom_sd, self.concentration)

    def _draw_coefficients(self, rng: Generator, target: np.ndarray, sigma: float) -> np.ndarray:
        x, tau = self.covariates, self.coefficient_sd
        gain = tau**2 * np.linalg.inv(sigma**2 * np.eye(x.shape[1]) + tau**2 * x.T @ x)
        noise = np.linalg.cholesky(sigma**2 * gain) @ rng.standard_normal(x.shape[1])
        return gain @ x.T @ target + noise

    def _draw_intercepts(
        self, rng: Generator, target: np.ndarray, sigma: float, sigma_b: float
    ) -> np.ndarray:
        gain = sigma_b**2 / (sigma**2 + np.bincount(self.groups) * sigma_b**2)
        noise = sigma * np.sqrt(gain) * rng.standard_normal(gain.size)
        return gain * np.bincount(self.groups, target) + noise


def _draw_sd(rng: Generator, prior: tuple[float, float], centred: np.ndarray) -> float:
    """The sd of `centred` normal values, from the inverse gamma posterior of its square."""
    shape, scale = prior
    return float(np.sqrt((scale + centred @ centred / 2) / rng.gamma(shape + centred.size / 2)))
