"""Posteriors beside their normal limit, on simulated data sets of growing size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import SeedSequence

from symbvm import samplers
from symbvm.checks.engine.claim import Run
from symbvm.checks.instances import laws
from symbvm.checks.instances.normal_limit import Truth, distance_and_floor
from symbvm.checks.instances.simulations import complete
from symbvm.checks.studies.runner import Cell, Fits, data_set
from symbvm.samplers.classical.rivals import Estimates

SIZES = (50, 100, 200, 400, 800, 1600, 3200, 6400, 12800)  # observations, in all
DEFAULT_RUNGS = 5  # a full run climbs them all
LEVELS = np.array([0.5, 0.8, 0.95, 0.99])
WARMUP = 100
# A study gives every cell the same number of replications, so a rung is made of several cells.
BLOCK = 20


@dataclass(frozen=True)
class Setting:
    """A model with errors from E5, and a posterior for it.

    `blocks` counts the blocks of replications at each of `SIZES`. Over the default ladder, the
    distance above its floor must fall to `remaining_share` of its first value.
    """

    name: str
    coefficients: tuple[float, ...]
    cluster_size: int
    errors: samplers.Errors
    prior: samplers.Prior
    blocks: tuple[int, ...]
    remaining_share: float

    def plan(self, run: Run) -> dict[int, int]:
        """The number of blocks at each size."""
        rungs = list(zip(SIZES, self.blocks, strict=True))
        return dict(rungs if run.tier == "full" else rungs[:DEFAULT_RUNGS])


class Comparison(NamedTuple):
    """One chain in standard units, in which its limit is N(0, I). A value for each coefficient."""

    distance: np.ndarray
    floor: np.ndarray
    variance: np.ndarray
    # Estimates of the squared posterior mean, and of the square of its Monte Carlo error.
    squared_mean: np.ndarray
    squared_noise: np.ndarray
    squared_error: np.ndarray  # of the posterior mean, from the truth


@dataclass(frozen=True)
class Observer:
    """An estimator that also returns a `Comparison`, and the ends of an interval at each level."""

    truth: Truth
    setting: Setting
    draws: int

    def sample(self, design: samplers.Design, seed: SeedSequence) -> np.ndarray:
        errors, prior = self.setting.errors, self.setting.prior
        return samplers.sample(
            design, errors, prior, chains=1, warmup=WARMUP, draws=self.draws, seed=seed
        ).coefficients[0]

    def __call__(self, design: samplers.Design, seed: SeedSequence) -> Sequence[np.ndarray]:
        draws, limit = self.sample(design, seed), self.truth.limit(design)
        standard = limit.standardise(draws)
        # The halves of a chain err independently, so their product is free of Monte Carlo bias.
        early, late = (half.mean(axis=0) for half in np.array_split(standard, 2))
        true = limit.standardise(np.array(self.truth.coefficients))
        distance, floor = (np.full_like(true, each) for each in distance_and_floor(standard))
        comparison = Comparison(
            distance,
            floor,
            variance=standard.var(axis=0),
            squared_mean=early * late,
            squared_noise=(early - late) ** 2 / 4,
            squared_error=(early - true) * (late - true),
        )
        tails = np.r_[1 - LEVELS, 1 + LEVELS] / 2
        ends = np.quantile(draws, tails, axis=0, method="normal_unbiased")
        return [*Estimates.from_draws(draws), *comparison, *ends]


@dataclass(frozen=True)
class Rung:
    """The replications at one size. `measured` is averaged over the coefficients.

    `ends` is (lower or upper, level, replication, coefficient), less the true coefficients.
    """

    size: int
    cells: list[Cell]
    observer: Observer
    measured: Comparison
    ends: np.ndarray

    @property
    def replications(self) -> int:
        return len(self.measured.distance)

    @property
    def excess(self) -> np.ndarray:
        """Of each distance over its floor. Its mean is 0 if the posterior is its limit."""
        return self.measured.distance - self.measured.floor

    @property
    def relative_risk(self) -> np.ndarray:
        """Its mean is n·MSE over the information bound, in the norm of Vn.

        An estimator that shifts with the data has covariance I with the score. So its error less Δn
        is uncorrelated with Δn, whose own risk is the bound exactly, and need not be simulated.
        """
        return 1 + self.measured.squared_mean

    @property
    def effective_draws(self) -> float:
        return float(1 / np.mean(self.measured.squared_noise / self.measured.variance))

    def covered(self, length: float = 1) -> np.ndarray:
        """(level, replication, coefficient). `length` scales each interval about its middle."""
        lower, upper = self.ends
        return np.abs(lower + upper) <= length * (upper - lower)

    def typical_posterior(self, run: Run, draws: int) -> np.ndarray:
        """A longer chain, in standard units, on the data set with the median distance."""
        block, index = divmod(np.argsort(self.measured.distance)[self.replications // 2], BLOCK)
        design = data_set(self.cells[block], int(index), run.stream())
        longer = replace(self.observer, draws=draws)
        chain = longer.sample(design, run.stream(f"typical {self.size}"))
        return longer.truth.limit(design).standardise(chain)


def climb(run: Run, settings: tuple[Setting, ...], draws: int) -> dict[str, list[Rung]]:
    """The rungs under each setting's name, from one study. Every chain has the same length."""
    cells: dict[tuple[Setting, int], list[Cell]] = {}
    observers: dict[str, Observer] = {}
    for setting in settings:
        truth = Truth(laws.e5(), setting.coefficients, setting.cluster_size)
        for size, blocks in setting.plan(run).items():
            names = [f"{setting.name}, {size} rows, block {k}" for k in range(blocks)]
            cells[setting, size] = [truth.cell(name, size) for name in names]
            observers |= dict.fromkeys(names, Observer(truth, setting, draws))
    every_cell = [cell for group in cells.values() for cell in group]
    study = complete(run.study(every_cell, lambda cell: {"posterior": observers[cell.name]}, BLOCK))

    ladders: dict[str, list[Rung]] = {setting.name: [] for setting in settings}
    for (setting, size), group in cells.items():
        fits = [study[cell.name]["posterior"] for cell in group]
        ladders[setting.name].append(_rung(size, group, observers[group[0].name], fits))
    return ladders


def _rung(size: int, cells: list[Cell], observer: Observer, blocks: list[Fits]) -> Rung:
    extras = np.concatenate([fits.extras for fits in blocks], axis=1)
    comparison, ends = np.split(extras, [len(Comparison._fields)])
    ends = ends.reshape(2, len(LEVELS), *ends.shape[1:]) - blocks[0].truth
    return Rung(size, cells, observer, Comparison(*comparison.mean(axis=2)), ends)
