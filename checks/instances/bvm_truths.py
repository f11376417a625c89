"""True models that meet the hypotheses of the Bernstein-von Mises theorems, and their limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from hypothesis import strategies as st
from numpy.random import Generator

from symbvm import symbolic
from symbvm.checks.instances.cluster_likelihood import ClusterLikelihood
from symbvm.checks.studies.runner import Cell
from symbvm.samplers.design import Design, Factor
from symbvm.samplers.prior import Box
from symbvm.symbolic.cluster_slopes import EffectRule
from symbvm.testing.normal_limit import NormalLimit
from symbvm.testing.strategies import Covariates, designs, symmetric_mixtures

BOX = Box(location_bound=6, least_sd=0.75, greatest_sd=4)
# The theorems need bounded effects. Ours are normal with sds of at most 1, so this cut takes away
# a mass of 2e-9, and the information is computed without it.
EFFECT_BOUND = 6.0
NO_EFFECTS = EffectRule(shifts=np.zeros((1, 1)), weights=np.ones(1))


@dataclass(frozen=True)
class Clusters:
    """Each has a normal random intercept. With a `slope_sd`, it has an independent slope in time.

    A cluster's times are evenly spaced from -1 to 1.
    """

    size: int
    intercept_sd: float = 1.0
    slope_sd: float = 0.0

    @property
    def times(self) -> np.ndarray:
        return np.linspace(-1, 1, self.size)

    @property
    def sds(self) -> np.ndarray:
        return np.array([self.intercept_sd, self.slope_sd][: 2 if self.slope_sd else 1])

    @property
    def columns(self) -> np.ndarray:
        return np.vander(self.times, len(self.sds), increasing=True)

    def normal_effects(self, covariance: np.ndarray) -> EffectRule:
        """Its error in a cluster's density is under 0.5% for any error law in the box."""
        loadings = self.columns @ np.linalg.cholesky(covariance)
        return EffectRule.normal(loadings, BOX.least_sd, step=1.8, reach=4.5)


@dataclass(frozen=True, eq=False)
class TrueModel:
    """A linear model. Without `covariates`, the fixed columns are those of the random effects."""

    law: "symbolic.Density"
    covariates: Covariates | None = None
    clusters: Clusters | None = None

    @property
    def cluster_size(self) -> int:
        return self.clusters.size if self.clusters else 1

    @cached_property
    def coefficients(self) -> np.ndarray:
        width = self._fixed(np.random.default_rng(0), self.cluster_size).shape[1]
        return np.array([-1.0, 1.0])[-width:]

    @cached_property
    def information(self) -> np.ndarray:
        """The matrix v of one cluster, to four digits."""
        shape = self.clusters or Clusters(size=1, intercept_sd=0)
        compute = partial(symbolic.cluster_information, self.law, shape.size, shape.intercept_sd, 4)
        found = (
            compute(slopes=shape.times, slope_sd=shape.slope_sd) if shape.slope_sd else compute()
        )
        value = np.array(found.value.tolist(), float)
        if found.error > value.max() / 1000:
            raise ArithmeticError(f"The information of {self} is too rough: {found.note}.")
        return value

    def cell(self, name: str, rows: int) -> Cell:
        return Cell(
            name, partial(self.draw_design, rows=rows), self.coefficients.tolist(), self.law
        )

    def draw_design(self, rng: Generator, rows: int) -> Design:
        count = rows // self.cluster_size
        fixed = self._fixed(rng, count * self.cluster_size)
        if not self.clusters:
            return Design(np.zeros(rows), fixed)
        columns, sds = self.clusters.columns, self.clusters.sds
        effects = np.clip(rng.normal(0, sds, (count, len(sds))), -EFFECT_BOUND, EFFECT_BOUND)
        factor = Factor(np.arange(len(fixed)) // self.cluster_size, np.tile(columns, (count, 1)))
        return Design((effects @ columns.T).ravel(), fixed, (factor,))

    def _fixed(self, rng: Generator, rows: int) -> np.ndarray:
        if self.covariates:
            return self.covariates.matrix(rng, rows)
        columns = self.clusters.columns if self.clusters else np.ones((1, 1))
        return np.tile(columns, (rows // self.cluster_size, 1))

    def limit(self, design: Design) -> NormalLimit:
        """From the paper's (4.23), and the Δn of its Theorem 1."""
        by_cluster = design.fixed.reshape(-1, self.cluster_size, len(self.coefficients))
        total = design.fixed.T @ (self.information @ by_cluster).reshape(design.fixed.shape)
        # The score, by central differences over a hundredth of the limit's sd.
        steps = np.diag(total) ** -0.5 / 100
        points = self.coefficients + np.concatenate([np.diag(steps), -np.diag(steps)])
        effects = NO_EFFECTS
        if self.clusters:
            effects = self.clusters.normal_effects(np.diag(self.clusters.sds**2))
        likelihood = ClusterLikelihood(design, self.cluster_size, points)
        above, below = np.split(likelihood(self.law.log_pdf, effects), 2)
        return NormalLimit.of_score(self.coefficients, (above - below) / (2 * steps), total)


def drawn_truths(
    covariates: bool = False, clusters: Sequence[Clusters | None] = (None,)
) -> st.SearchStrategy[TrueModel]:
    """Up to three pairs of components from anywhere in the box; and designs of two columns."""
    laws = symmetric_mixtures(BOX.location_bound, (BOX.least_sd, BOX.greatest_sd))
    two_columns = designs().filter(lambda each: each.intercept + len(each.columns) == 2)
    return st.builds(
        TrueModel, laws, two_columns if covariates else st.none(), st.sampled_from(clusters)
    )
