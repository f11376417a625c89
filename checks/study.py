"""The study runner: estimators on simulated data, and their performance with Monte Carlo errors."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, SeedSequence

from symbvm.errors import InputError
from symbvm.samplers.design import Design
from symbvm.samplers.rivals import Estimates
from symbvm.symbolic import Density

Estimator = Callable[[Design, SeedSequence], Estimates]
_BATCH = 25  # replications in one task: few enough for an interrupt to be prompt


@dataclass(frozen=True)
class Cell:
    """One way to simulate data. The name selects its seeds.

    `draw(rng)` gives a design whose response holds the random effects alone, or zeros. The fixed
    part, with the coefficients `truth`, and errors from `law` are added to it.
    """

    name: str
    draw: Callable[[Generator], Design]
    truth: Sequence[float]
    law: Density

    def simulate(self, rng: Generator) -> Design:
        design = self.draw(rng)
        errors = self.law.draw(rng, len(design.response))
        return replace(design, response=design.response + design.fixed @ self.truth + errors)


class Measure(NamedTuple):
    """A Monte Carlo estimate and its standard error."""

    value: np.ndarray
    error: np.ndarray

    @classmethod
    def mean(cls, samples: np.ndarray) -> "Measure":
        """Over the first axis, which holds independent replications."""
        return cls(samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples)))

    @classmethod
    def ratio(cls, numerators: np.ndarray, denominators: np.ndarray) -> "Measure":
        """Of the means of paired samples, by the delta method."""
        scale = denominators.mean(axis=0)
        ratio = numerators.mean(axis=0) / scale
        return cls(ratio, cls.mean((numerators - ratio * denominators) / scale).error)

    def root(self) -> "Measure":
        return Measure(np.sqrt(self.value), self.error / (2 * np.sqrt(self.value)))


@dataclass(frozen=True)
class Fits:
    """One estimator's results in one cell. Each array is (replication, coefficient).

    `failures` maps the index of each failed replication to its cause. Those have no row here.
    """

    truth: np.ndarray
    estimates: Estimates
    failures: dict[int, str]

    @property
    def errors(self) -> np.ndarray:
        return self.estimates.value - self.truth

    @property
    def covered(self) -> np.ndarray:
        return (self.estimates.lower <= self.truth) & (self.truth <= self.estimates.upper)

    @property
    def lengths(self) -> np.ndarray:
        return self.estimates.upper - self.estimates.lower

    def performance(self) -> dict[str, Measure]:
        """The columns of R's rsimsum, for each coefficient, over the fits that succeeded.

        The error of the empirical SE does not assume that the estimates are normal.
        """
        count = len(self.errors)
        if count < 2:
            raise InputError(
                f"{len(self.failures)} fits failed, which leaves too few to summarise."
            )
        deviations = self.errors - self.errors.mean(axis=0)
        return {
            "bias": Measure.mean(self.errors),
            "empirical_se": Measure.mean(deviations**2 * count / (count - 1)).root(),
            "model_se": Measure.mean(self.estimates.sd**2).root(),
            "mse": Measure.mean(self.errors**2),
            "coverage": Measure.mean(self.covered),
            "length": Measure.mean(self.lengths),
        }


def run_study(
    cells: Sequence[Cell],
    estimators: Mapping[str, Estimator],
    replications: int,
    seed: SeedSequence,
    *,
    jobs: int = 1,
    progress: Callable[[float], None] = lambda fraction: None,
) -> dict[str, dict[str, Fits]]:
    """Every estimator on the same data sets, by cell and estimator. `jobs` changes no number."""
    if min(replications, jobs) < 1:
        raise InputError("A study needs at least one replication and one job.")
    if len({cell.name for cell in cells}) < len(cells):
        raise InputError("Each cell needs a name of its own, as the name selects its seeds.")
    indices = range(replications)
    tasks = [(cell, indices[i : i + _BATCH]) for cell in cells for i in indices[::_BATCH]]

    def run_batch(cell: Cell, batch: range) -> list[dict[str, Estimates | str]]:
        return [replicate(cell, index, estimators, seed) for index in batch]

    outcomes: dict[str, list[dict[str, Estimates | str]]] = {cell.name: [] for cell in cells}
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [(cell.name, pool.submit(run_batch, cell, batch)) for cell, batch in tasks]
        for done, (name, future) in enumerate(futures, 1):
            outcomes[name] += future.result()
            progress(done / len(futures))
    finally:
        pool.shutdown(cancel_futures=True)
    return {
        cell.name: {
            name: _gather(cell, [outcome[name] for outcome in outcomes[cell.name]])
            for name in estimators
        }
        for cell in cells
    }


def replicate(
    cell: Cell, index: int, estimators: Mapping[str, Estimator], seed: SeedSequence
) -> dict[str, Estimates | str]:
    """One replication, which can be replayed alone: each estimator's fit, or why it failed."""
    key = (*seed.spawn_key, zlib.crc32(cell.name.encode()), index)
    design = cell.simulate(np.random.default_rng(SeedSequence(seed.entropy, spawn_key=key)))
    for array in (design.response, design.fixed):
        array.flags.writeable = False  # the estimators share it

    def attempt(name: str) -> Estimates | str:
        stream = SeedSequence(seed.entropy, spawn_key=(*key, zlib.crc32(name.encode())))
        try:
            fit = np.array(estimators[name](design, stream), dtype=float)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        if fit.shape != (len(Estimates._fields), len(cell.truth)):
            return "The result is not an estimate, an sd and two limits for each coefficient."
        return Estimates(*fit) if np.isfinite(fit).all() else "The result is not finite."

    return {name: attempt(name) for name in estimators}


def _gather(cell: Cell, outcomes: Sequence[Estimates | str]) -> Fits:
    failures = {index: cause for index, cause in enumerate(outcomes) if isinstance(cause, str)}
    fits = np.array([fit for fit in outcomes if not isinstance(fit, str)])
    by_field = fits.reshape(-1, len(Estimates._fields), len(cell.truth)).swapaxes(0, 1)
    return Fits(np.array(cell.truth, dtype=float), Estimates(*by_field), failures)
