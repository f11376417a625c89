"""The study runner: estimators on simulated data, and their performance with Monte Carlo errors."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator, SeedSequence

from symbvm.checks.studies.checkpoint import (
    VERSIONS,
    Checkpoint,
    Contents,
    Refused,
    code_digest,
    is_built_in,
    source_digest,
)
from symbvm.checks.studies.executors import Cores, Executor
from symbvm.errors import InputError
from symbvm.samplers.classical.rivals import Estimates
from symbvm.samplers.design import Design

Estimator = Callable[[Design, SeedSequence], Sequence[np.ndarray]]
Estimators = Mapping[str, Estimator]
# The fields of `Estimates` (the first alone, if there is no interval), or why the fit failed.
Attempt = list[list[float]] | str
Replication = dict[str, Attempt]
Work = tuple[str, tuple[str, ...]]  # a cell's name, and some of its estimators'

_FIELDS = len(Estimates._fields)
_TASKS = 400  # enough to balance the cores, and for a kill to lose little
_LARGEST_BATCH = 25
_PROBES = 3  # replications of a cell that are made again, before another version's are trusted


class Law(Protocol):
    """A `Density`, or anything else that errors can be drawn from."""

    def draw(self, rng: Generator, size: int) -> np.ndarray: ...


@runtime_checkable
class LawOfRows(Protocol):
    """A law whose errors depend on their rows of the fixed design."""

    def draw_for(self, rng: Generator, fixed: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Cell:
    """One way to simulate data. The name selects its seeds.

    `draw(rng)` gives a design whose response holds the random effects alone, or zeros. The fixed
    part, with the coefficients `truth`, and errors from `law` are added to it.
    """

    name: str
    draw: Callable[[Generator], Design]
    truth: Sequence[float]
    law: Law

    def simulate(self, rng: Generator) -> Design:
        design = self.draw(rng)
        if isinstance(self.law, LawOfRows):
            errors = self.law.draw_for(rng, design.fixed)
        else:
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
    An estimator without intervals has NaN for its sd and limits. `extras` holds any arrays that
    an estimator returns after the fields of `Estimates`.
    """

    truth: np.ndarray
    estimates: Estimates
    failures: dict[int, str]
    extras: list[np.ndarray] = field(default_factory=list)

    @property
    def indices(self) -> np.ndarray:
        """Of the replication in each row."""
        return np.setdiff1d(np.arange(len(self.errors) + len(self.failures)), list(self.failures))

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
        significant = (self.estimates.lower > 0) | (self.estimates.upper < 0)
        covered, found = np.where(np.isnan(self.lengths), np.nan, [self.covered, significant])
        return {
            "bias": Measure.mean(self.errors),
            "empirical_se": Measure.mean(deviations**2 * count / (count - 1)).root(),
            "model_se": Measure.mean(self.estimates.sd**2).root(),
            "mse": Measure.mean(self.errors**2),
            "coverage": Measure.mean(covered),
            "length": Measure.mean(self.lengths),
            "power": Measure.mean(found),
        }


@dataclass(frozen=True)
class Replicator:
    """Makes any replication of a study, wherever it is sent."""

    cells: Mapping[str, Cell]
    estimators: Mapping[str, Estimators]  # for each cell
    seed: SeedSequence

    def __call__(self, task: tuple[Work, list[int]]) -> dict[int, Replication]:
        (name, labels), indices = task
        cell, estimators = self.cells[name], {each: self.estimators[name][each] for each in labels}
        return {index: replicate(cell, index, estimators, self.seed) for index in indices}

    def resume(self, path: Path) -> Checkpoint:
        """Open this study's checkpoint.

        Names do not tell what data a cell holds or what a function does. So one saved replication
        of each cell is made again, and must come out the same.
        """
        checkpoint = Checkpoint(path, self._identity())
        # A failure shows nothing, so each cell keeps the replication with the fewest.
        by_failures = sorted(checkpoint.saved, key=lambda key: -_failures(checkpoint.saved[key]))
        for name, index in dict(by_failures).items():
            saved = checkpoint.saved[name, index]
            again = self(((name, tuple(saved)), [index]))[index]
            for estimator, fit in again.items():
                if not _same(fit, saved[estimator]):
                    raise Refused(
                        path,
                        f"is the checkpoint of another study: {estimator} now gives another "
                        f"result in replication {index} of {name!r}. It or the data have changed, "
                        "or it draws from a stream of its own",
                    )
        if checkpoint.earlier:
            self._carry_over(checkpoint.earlier, checkpoint)
        return checkpoint

    def _carry_over(self, earlier: Contents, checkpoint: Checkpoint) -> None:
        by_cell: dict[str, dict[int, Replication]] = {name: {} for name in self.cells}
        for (name, index), replication in earlier.saved.items():
            by_cell[name][index] = replication
        for name, saved in by_cell.items():
            if carried := self._still_valid(name, saved, earlier.study["estimators"]):
                checkpoint.append(name, carried)
                checkpoint.saved |= {(name, index): each for index, each in carried.items()}

    def _still_valid(
        self, name: str, saved: dict[int, Replication], digests: Mapping[str, str]
    ) -> dict[int, Replication]:
        """Another version's fits by the user's own functions, if they still come out the same."""
        carried: dict[int, Replication] = {}
        for label, function in self.estimators[name].items():
            if is_built_in(function) or digests[label] != source_digest(function):
                continue
            fits = {index: each[label] for index, each in saved.items() if label in each}
            probes = [index for index, fit in fits.items() if not isinstance(fit, str)][:_PROBES]
            again = self(((name, (label,)), probes))
            if probes and all(_same(again[index][label], fits[index]) for index in probes):
                for index, fit in fits.items():
                    carried.setdefault(index, {})[label] = fit
        return carried

    def _identity(self) -> dict[str, object]:
        by_name = {name: f for of_cell in self.estimators.values() for name, f in of_cell.items()}
        return {
            "seed": repr((self.seed.entropy, self.seed.spawn_key)),
            "cells": {name: list(map(float, cell.truth)) for name, cell in self.cells.items()},
            "estimators": {name: source_digest(each) for name, each in by_name.items()},
            VERSIONS: code_digest(),
        }


def run_study(
    cells: Sequence[Cell],
    estimators: Estimators | Callable[[Cell], Estimators],
    replications: int,
    seed: SeedSequence,
    *,
    jobs: int = 1,
    executor: Executor | None = None,
    checkpoint: Path | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> dict[str, dict[str, Fits]]:
    """Every estimator on the same data sets, by cell and estimator.

    `estimators` may be a function of the cell. The work goes to `executor`, or else to `jobs`
    threads. Neither changes any number, nor does resuming from `checkpoint`.
    """
    if min(replications, jobs) < 1:
        raise InputError("A study needs at least one replication and one job.")
    if len({cell.name for cell in cells}) < len(cells):
        raise InputError("Each cell needs a name of its own, as the name selects its seeds.")
    chosen = {cell.name: estimators(cell) if callable(estimators) else estimators for cell in cells}
    replicator = Replicator({cell.name: cell for cell in cells}, chosen, seed)
    record = None if checkpoint is None else replicator.resume(checkpoint)
    done = dict(record.saved) if record else {}
    missing: dict[Work, list[int]] = {}
    for name, index in product(chosen, range(replications)):
        if labels := tuple(
            each for each in chosen[name] if each not in done.get((name, index), ())
        ):
            missing.setdefault((name, labels), []).append(index)
    left = sum(map(len, missing.values()))
    executor = executor or Cores(jobs, threads=True)
    with closing(executor(replicator, _tasks(missing))) as finished:
        for ((name, _), _), batch in finished:
            if record:
                record.append(name, batch)
            for index, replication in batch.items():
                done.setdefault((name, index), {}).update(replication)
            left -= len(batch)
            progress(1 - left / (len(cells) * replications))
    return {
        cell.name: {
            name: _gather(cell, [done[cell.name, index][name] for index in range(replications)])
            for name in chosen[cell.name]
        }
        for cell in cells
    }


def _tasks(missing: Mapping[Work, list[int]]) -> list[tuple[Work, list[int]]]:
    """Batches that take the cells in turn, so that the early pace foretells the rest."""
    counts = [len(indices) for indices in missing.values()]
    size = min(_LARGEST_BATCH, 1 + sum(counts) // _TASKS)
    return [
        (work, indices[start : start + size])
        for start in range(0, max(counts, default=0), size)
        for work, indices in missing.items()
        if start < len(indices)
    ]


def data_set(cell: Cell, index: int, seed: SeedSequence) -> Design:
    """The data of one replication."""
    return cell.simulate(np.random.default_rng(_stream(seed, cell, index)))


def replicate(cell: Cell, index: int, estimators: Estimators, seed: SeedSequence) -> Replication:
    """One replication, which can be replayed alone."""
    design = data_set(cell, index, seed)
    for array in (design.response, design.fixed):
        array.flags.writeable = False  # the estimators share it

    def attempt(name: str) -> Attempt:
        stream = _stream(seed, cell, index, zlib.crc32(name.encode()))
        try:
            fit = np.array(estimators[name](design, stream), dtype=float)
        except MemoryError:  # the machine's fault, which must not be stored as the estimator's
            raise
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        if fit.shape[1:] != (len(cell.truth),) or not (len(fit) == 1 or len(fit) >= _FIELDS):
            return "The result is not an estimate, an sd and two limits for each coefficient."
        return fit.tolist() if np.isfinite(fit).all() else "The result is not finite."

    return {name: attempt(name) for name in estimators}


def _stream(seed: SeedSequence, cell: Cell, *key: int) -> SeedSequence:
    return SeedSequence(
        seed.entropy, spawn_key=(*seed.spawn_key, zlib.crc32(cell.name.encode()), *key)
    )


def _failures(replication: Replication) -> int:
    return sum(isinstance(attempt, str) for attempt in replication.values())


def _same(one: Attempt, other: Attempt) -> bool:
    """Up to the rounding of another processor, and the wording of a failure."""
    if isinstance(one, str) or isinstance(other, str):
        return type(one) is type(other)
    return len(one) == len(other) and np.allclose(one, other, rtol=1e-9, atol=0)


def _gather(cell: Cell, attempts: Sequence[Attempt]) -> Fits:
    failures = {index: cause for index, cause in enumerate(attempts) if isinstance(cause, str)}
    fits = [fit for fit in attempts if not isinstance(fit, str)]
    by_field = np.full((max([_FIELDS, *map(len, fits)]), len(fits), len(cell.truth)), np.nan)
    for row, fit in enumerate(fits):
        by_field[: len(fit), row] = fit
    estimates, extras = Estimates(*by_field[:_FIELDS]), list(by_field[_FIELDS:])
    return Fits(np.array(cell.truth, dtype=float), estimates, failures, extras)
