"""Samples of any size at a fixed cost, by counting observations on a lattice.

A law is replaced by its trapezoidal rule. A sum over n observations is then a multinomial vector
of counts times a table of the summand, so a million observations cost no more than a hundred.
For functions analytic near the real line the rule's error falls exponentially with the step, so
such sums keep their joint cumulants.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from symbvm.checks.engine.claim import Run
from symbvm.checks.evidence.rate import Ladder
from symbvm.symbolic.integration.grids import Grid

SIZES = (10**2, 10**3, 10**4, 10**5, 10**6)
REPLICATIONS = 200


@dataclass(frozen=True)
class Lattice:
    """A law on finitely many points. A table holds a function's values along its first axis."""

    points: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, density: Callable[[np.ndarray], np.ndarray], grid: Grid) -> Self:
        masses = density(grid.nodes) * grid.weights
        return cls(grid.nodes, masses / masses.sum())

    def mean(self, table: np.ndarray) -> np.ndarray:
        return np.tensordot(self.chances, table, 1)

    def sample(
        self, rng: np.random.Generator, n: int, replications: int = REPLICATIONS
    ) -> "Sample":
        return Sample(self, n, rng.multinomial(n, self.chances, replications).astype(float))


@dataclass(frozen=True)
class Sample:
    """Independent samples of size `n`: `counts` has a row for each, and a column for each point."""

    lattice: Lattice
    n: int
    counts: np.ndarray

    @property
    def points(self) -> np.ndarray:
        return self.lattice.points

    def total(self, table: np.ndarray) -> np.ndarray:
        """The sum over each sample, with the replications along the first axis."""
        return np.tensordot(self.counts, table, 1)

    def centred_total(self, table: np.ndarray) -> np.ndarray:
        return self.total(table - self.lattice.mean(table))


def simulated_ladder(
    run: Run,
    lattice: Lattice,
    statistic: Callable[[Sample], np.ndarray],
    name: str,
) -> Ladder:
    """The mean of a nonnegative statistic against n. Its order bounds the order in probability."""
    rng = run.rng(name)
    values = [statistic(lattice.sample(rng, n)) for n in SIZES]
    return Ladder.of_means(SIZES, values, value_name=name)


def largest(values: np.ndarray) -> np.ndarray:
    """The greatest absolute value in each replication."""
    return np.abs(values).reshape(len(values), -1).max(axis=1)
