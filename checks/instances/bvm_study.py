"""Posteriors beside their normal limit, and beside false limits, on data sets of growing size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from hypothesis.strategies import SearchStrategy
from numpy.random import SeedSequence

from symbvm import samplers
from symbvm.checks.engine.claim import Run
from symbvm.checks.instances.bvm_truths import BOX, EFFECT_BOUND, TrueModel
from symbvm.checks.instances.conditional_posteriors import GriddedPosterior, average_conditionals
from symbvm.checks.studies.runner import Cell, Fits, data_set
from symbvm.samplers.classical.rivals import Estimates
from symbvm.testing.limit_tests import SampleSize
from symbvm.testing.normal_limit import Departure, NormalLimit
from symbvm.testing.strategies import examples

# No part of this prior depends on the data.
BOXED_PRIOR = samplers.Prior(
    box=BOX,
    coefficient_bound=10_000,
    effect_bound=EFFECT_BOUND,
    effect_variance=samplers.InverseGamma(2, 2),
)
WARMUP, SWEEPS, NUISANCE_DRAWS = 100, 100, 4
# A study gives each of its cells the same number of data sets. Each cell here has one truth.
DATA_SETS_PER_CELL = 4
SMALLEST_SIZE = 200

# From one data set of n rows to the next, the posterior's centre varies by about CENTRE_NOISE / √n
# sds about the limit's, and the logarithm of its variance by VARIANCE_NOISE / √n. Both are from a
# pilot run of the three models, and include the chain's own error.
CENTRE_NOISE, VARIANCE_NOISE = 9, 4
# An error must clear its allowance by this many standard errors: 5 reject it, and the rest give
# the power.
STANDARD_ERRORS = 10


@dataclass(frozen=True)
class Sharpness:
    """The smallest errors in the limit that a run must reject: a share of the variance, and sds."""

    variance: float
    centre: float

    def rows(self, data_sets: int) -> int:
        """The size at which so many data sets reject both errors, in whole multiples of 1200."""
        # The centre is allowed a fifth. The variance is allowed half, and may be biased by a tenth.
        centre, variance = 0.8 * self.centre, 0.4 * math.log1p(self.variance)
        noise = max(CENTRE_NOISE / centre, VARIANCE_NOISE / variance)
        return 1200 * math.ceil((STANDARD_ERRORS * noise) ** 2 / data_sets / 1200)


@dataclass(frozen=True)
class StatedLimit:
    """The theorem's limit, or one changed from it."""

    variance_factor: float = 1
    shift: float = 0  # in sds, of the last coefficient
    stretch: float = 0  # as a share of Δn

    def of(self, limit: NormalLimit) -> NormalLimit:
        last = np.linalg.inv(limit.precision)[-1]
        move = self.shift * last / np.sqrt(last[-1]) + self.stretch * (limit.centre - limit.truth)
        return NormalLimit(limit.truth, limit.centre + move, limit.precision / self.variance_factor)


@dataclass(frozen=True, kw_only=True)
class BvmSetting:
    """One truth or a strategy that draws them, and the prior on the law of the effects."""

    name: str
    truths: TrueModel | SearchStrategy[TrueModel]
    data_sets: int
    effects: Literal["normal", "dirichlet"] = "normal"

    def truth_of_each_cell(self, run: Run) -> list[TrueModel]:
        count = self.data_sets // DATA_SETS_PER_CELL
        if isinstance(self.truths, TrueModel):
            return [self.truths] * count
        return examples(self.truths, run.rng(self.name), count)


@dataclass(frozen=True)
class Observer:
    """An estimator that also returns the posterior's departure from each stated limit."""

    truth: TrueModel
    effects: Literal["normal", "dirichlet"]
    limits: tuple[StatedLimit, ...]

    def fit(
        self, design: "samplers.Design", seed: SeedSequence
    ) -> tuple[np.ndarray, GriddedPosterior]:
        posterior = samplers.sample(
            design,
            prior=replace(BOXED_PRIOR, effects=self.effects),
            chains=1,
            warmup=WARMUP,
            draws=SWEEPS,
            snapshots=NUISANCE_DRAWS,
            seed=seed,
        )
        rng, discrete = np.random.default_rng(seed), self.effects == "dirichlet"
        density = average_conditionals(rng, design, posterior, self.truth.clusters, discrete)
        return posterior.coefficients[0], density

    def __call__(self, design: "samplers.Design", seed: SeedSequence) -> Sequence[np.ndarray]:
        (draws, density), limit = self.fit(design, seed), self.truth.limit(design)
        departures = [stated.of(limit).departure_of_masses(*density) for stated in self.limits]
        # A study keeps a value of each result for each coefficient.
        numbers = np.concatenate([np.hstack(each) for each in departures])
        return [*Estimates.from_draws(draws), *np.outer(numbers, np.ones(draws.shape[1]))]

    def departures(self, fits: Fits) -> dict[StatedLimit, list[Departure]]:
        """What `__call__` returned for each data set."""
        if fits.failures:
            raise RuntimeError(f"A fit failed for {self.truth}: {min(fits.failures.values())}")
        by_limit = np.split(np.array(fits.extras)[..., 0].T, len(self.limits), axis=1)
        return {
            stated: [Departure(*np.split(row[:-2], 4), *row[-2:]) for row in numbers]
            for stated, numbers in zip(self.limits, by_limit, strict=True)
        }


@dataclass(frozen=True)
class BvmStudy:
    """`cells` are by setting and size. `departures` are by the cell's name and the stated limit."""

    cells: Mapping[BvmSetting, Mapping[int, Sequence[Cell]]]
    observers: Mapping[str, Observer]
    departures: Mapping[str, Mapping[StatedLimit, list[Departure]]]

    def sizes(self, settings: Sequence[BvmSetting], stated: StatedLimit) -> list[SampleSize]:
        """The data sets of these settings together."""
        return [
            SampleSize.of(
                rows,
                (
                    departure
                    for setting in settings
                    for cell in self.cells[setting][rows]
                    for departure in self.departures[cell.name][stated]
                ),
            )
            for rows in self.cells[settings[0]]
        ]

    def typical_density(self, run: Run, setting: BvmSetting, size: SampleSize) -> np.ndarray:
        """Of the last coefficient in standard units, on the data set of median distance."""
        median = int(np.argsort(size.departures.distance)[size.data_sets // 2])
        block, index = divmod(median, DATA_SETS_PER_CELL)
        cell = self.cells[setting][size.rows][block]
        design, observer = data_set(cell, index, run.stream()), self.observers[cell.name]
        values, density = observer.fit(design, run.stream("typical"))[1].last_margin()
        limit = observer.truth.limit(design)
        sd = np.sqrt(np.linalg.inv(limit.precision)[-1, -1])
        return np.array([(values - limit.centre[-1]) / sd, density * sd])


def simulate(
    run: Run,
    settings: tuple[BvmSetting, ...],
    sharpness: Sharpness,
    limits: tuple[StatedLimit, ...],
) -> BvmStudy:
    """Four sizes, evenly spaced in their logarithms. The middle two get half of the data sets."""
    largest = sharpness.rows(sum(setting.data_sets for setting in settings))
    middle = np.geomspace(SMALLEST_SIZE, largest, 4)[1:-1].round(-2).astype(int).tolist()
    cells: dict[BvmSetting, dict[int, list[Cell]]] = {}
    observers: dict[str, Observer] = {}
    for setting in settings:
        truths = list(enumerate(setting.truth_of_each_cell(run)))
        for rows in (SMALLEST_SIZE, *middle, largest):
            for k, truth in truths[:: 2 if rows in middle else 1]:
                cell = truth.cell(f"{setting.name}, {rows} rows, cell {k}", rows)
                cells.setdefault(setting, {}).setdefault(rows, []).append(cell)
                observers[cell.name] = Observer(truth, setting.effects, limits)
    every_cell = [cell for sizes in cells.values() for group in sizes.values() for cell in group]
    fits = run.study(every_cell, lambda cell: {"": observers[cell.name]}, DATA_SETS_PER_CELL)
    departures = {name: each.departures(fits[name][""]) for name, each in observers.items()}
    return BvmStudy(cells, observers, departures)
