"""The posterior density of the coefficients, as an average of their densities given the nuisance.

This is Rao-Blackwellisation. Given the error density and the law of the effects, the coefficients
have a smooth posterior that can be computed, and that changes little from one draw to the next.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from symbvm import samplers
from symbvm.checks.instances.bvm_truths import NO_EFFECTS, Clusters
from symbvm.checks.instances.cluster_likelihood import ClusterLikelihood
from symbvm.symbolic.cluster_slopes import EffectRule

# A log-likelihood is interpolated by a polynomial. On the scale of the posterior, the terms that
# a quartic leaves out are of order 1/n². With few rows they can raise a false mode at the edge.
_DEGREE, _SMALL_SAMPLE_DEGREE, _SMALL_SAMPLE = 4, 12, 500
_REACH = 5.5  # of the grid, in sds of the chain's draws


class GriddedPosterior(NamedTuple):
    """Masses in equal cells about `points`, from each half of a chain's nuisances."""

    points: np.ndarray
    volume: float
    masses: np.ndarray

    def last_margin(self) -> tuple[np.ndarray, np.ndarray]:
        """Values of the last coefficient, and its density there."""
        values, cells = np.unique(self.points[:, -1], return_inverse=True)
        return values, np.bincount(cells, self.masses.mean(axis=0)) / (values[1] - values[0])


def average_conditionals(
    rng: Generator,
    design: "samplers.Design",
    posterior: "samplers.Posterior",
    clusters: Clusters | None,
    discrete_effects: bool,
) -> GriddedPosterior:
    """Over the snapshots of one chain. The coefficients' prior must be flat where they lie."""
    draws = posterior.coefficients[0]
    degree = _SMALL_SAMPLE_DEGREE if len(design.response) < _SMALL_SAMPLE else _DEGREE
    grid, step, nodes, interpolant = _standard_grid(draws.shape[1], degree)
    # The root is triangular, so that the last coefficient depends on the last coordinate alone.
    root = np.linalg.cholesky(np.atleast_2d(np.cov(draws[:, ::-1].T)))[::-1, ::-1].T
    centre = draws.mean(axis=0)
    likelihood = ClusterLikelihood(design, clusters.size if clusters else 1, centre + nodes @ root)
    effects = _effect_laws(rng, posterior, clusters, discrete_effects)
    logs = np.array(
        [
            likelihood(snapshot.errors.log_pdf, law)
            for snapshot, law in zip(posterior.snapshots[0], effects, strict=True)
        ]
    )
    conditionals = scipy.special.softmax((logs - logs.max(axis=1)[:, None]) @ interpolant, axis=1)
    halves = np.array([half.mean(axis=0) for half in np.split(conditionals, 2)])
    return GriddedPosterior(centre + grid @ root, float(np.prod(step * np.diag(root))), halves)


def _effect_laws(
    rng: Generator, posterior: "samplers.Posterior", clusters: Clusters | None, discrete: bool
) -> Iterator[EffectRule]:
    for draw, snapshot in zip(posterior.snapshot_draws, posterior.snapshots[0], strict=True):
        if clusters is None:
            yield NO_EFFECTS
        elif not discrete:
            yield clusters.normal_effects(posterior.effect_covariances[0][0, draw])
        else:
            # Thesis, Lemma A.3.2, without the mass of about 1/n that no cluster's effect takes.
            effects = snapshot.effects[0]
            atoms, counts = np.unique(effects * np.sign(effects[:, :1]), axis=0, return_counts=True)
            shifts = clusters.columns @ np.concatenate([atoms, -atoms]).T
            yield EffectRule(shifts, np.tile(rng.dirichlet(counts), 2) / 2)


@cache
def _standard_grid(width: int, degree: int) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """A lattice in a ball, its step, some nodes, and the map from values there to the lattice."""
    step = width / 8
    grid = np.array(list(product(np.arange(-_REACH, _REACH + step, step), repeat=width)))
    grid = grid[np.linalg.norm(grid, axis=1) <= _REACH]
    powers = [each for each in product(range(degree + 1), repeat=width) if sum(each) <= degree]
    basis = np.prod((grid[:, None] / _REACH) ** np.array(powers), axis=2)
    # Approximate Fekete points (Sommariva and Vianello 2009), weighted toward the mass.
    weighted = np.linalg.qr(basis * np.exp(-np.sum(grid**2, axis=1) / 8)[:, None]).Q
    chosen = scipy.linalg.qr(weighted.T, mode="r", pivoting=True)[1][: len(powers)]
    return grid, step, grid[chosen], np.linalg.solve(basis[chosen].T, basis.T)
