"""What a study found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from symbvm.checks.strict_json import plain
from symbvm.checks.studies.options import half_lengths, require_power
from symbvm.checks.studies.plan import BASELINE, Plan, Scenario
from symbvm.checks.studies.presentation import HEADINGS, cell_table, key_to, plots, size_table
from symbvm.checks.studies.replay import Replay, replay
from symbvm.checks.studies.runner import Fits, Measure
from symbvm.checks.studies.sample_size import detectable_effect, sample_sizes
from symbvm.errors import InputError
from symbvm.exhibits import Block, Document, Facts, Heading, Text
from symbvm.reports.rendering.display import Displayable

FORMAT = 1
# One squared error dominates the MSE if it is 25 times the mean (5 sd) and a tenth of the sum.
_OUTLYING, _DOMINANT = 25, 0.1


@dataclass(frozen=True, repr=False, eq=False)
class Study(Displayable):
    """`fits[cell][estimator]` holds the estimates of every replication."""

    plan: Plan
    fits: dict[str, dict[str, Fits]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each design, law, size, estimator and term, over the fits that succeeded.

        Each measure has its Monte Carlo standard error beside it, as `NAME_mcse`.
        """
        rows = []
        for scenario, name, fits in self._each():
            counts = {"replications": self.plan.replications, "failed": len(fits.failures)}
            measures = _measures(fits, self.fits[scenario.cell.name][BASELINE])
            measures |= {"bound": scenario.bound} if scenario.bound else {}
            for j, term in enumerate(scenario.terms):
                row = _labels(scenario, name) | {"term": term, "truth": fits.truth[j]} | counts
                for key in HEADINGS:
                    found = [part[j] for part in measures[key]] if key in measures else [np.nan] * 2
                    row[key], row[f"{key}_mcse"] = found
                rows.append(row | {"groups": scenario.groups})
        return pd.DataFrame(rows)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that failed, with its replication and its cause."""
        rows = [
            (*_labels(scenario, name).values(), index, cause)
            for scenario, name, fits in self._each()
            for index, cause in fits.failures.items()
        ]
        columns = ["design", "law", "size", "estimator", "replication", "cause"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before relying on the table."""
        notes = list(self.plan.notes)
        for scenario, name, fits in self._each():
            if fits.failures:
                index, cause = min(fits.failures.items())
                notes.append(
                    f"{name} failed in {len(fits.failures)} of {self.plan.replications} "
                    f"replications of “{scenario.cell.name}”, which its figures leave out. The "
                    f"first was replication {index}: {cause}"
                )
            if _dominated(fits):
                notes.append(
                    f"One replication gives over {_DOMINANT:.0%} of the MSE of {name} in "
                    f"“{scenario.cell.name}”. That MSE, any gain formed from it and their Monte "
                    "Carlo errors are unreliable."
                )
        return notes

    @property
    def ok(self) -> bool:
        """Whether every estimator succeeded often enough in every cell to be summarised."""
        return bool(self.table["mse"].notna().all())

    def sample_size(
        self, precision: float | Mapping[str, float] | None = None, power: float | None = None
    ) -> pd.DataFrame:
        """The sizes needed for 95% intervals of ±`precision`, and for `power` at stated effects.

        With neither given, both are the study's own.
        """
        wanted = half_lengths(precision, self.table["term"])
        if precision is None and power is None:
            wanted, power = self.plan.precision, self.plan.power
        elif power is not None:
            require_power(power)
            if not self.plan.effect:
                raise InputError("A sample size for a power needs a study with an effect.")
        return sample_sizes(self._reaches(wanted, power))

    def _reaches(
        self, precision: dict[str, float], power: float | None
    ) -> Iterator[dict[Any, Any]]:
        fits = ((each, j) for one, _, each in self._each() for j in range(len(one.terms)))
        for row, (each, j) in zip(self.table.to_dict("records"), fits, strict=True):
            row.pop("power")  # in the table it is measured, and here it is an aim
            if aim := precision.get(row["term"]):
                reach, error = row["length"] / (2 * aim), row["length_mcse"] / (2 * aim)
                yield row | {"precision": aim, "reach": reach, "reach_mcse": error}
            if power and (aim := self.plan.effect.get(row["term"])) and row["length"] > 0:
                reach, error = np.divide(detectable_effect(each, j, power), abs(aim))
                yield row | {"effect": aim, "power": power, "reach": reach, "reach_mcse": error}

    def replay(self, index: int) -> dict[str, Replay]:
        """The data and the fits of one replication, made again, by cell."""
        return replay(self.plan, index)

    def to_dict(self) -> dict[str, Any]:
        """The content of study.json."""
        tables = {"table": self.table, "sample_size": self.sample_size(), "failures": self.failures}
        return plain(
            {
                "format": FORMAT,
                "version": version("symbvm"),
                "seed": self.plan.seed,
                "replications": self.plan.replications,
                "simulated": self.plan.setting,
                "notes": self.notes,
                **{name: frame.to_dict("records") for name, frame in tables.items()},
            }
        )

    def document(self, page: bool = False) -> Document:
        cells = groupby(self.table.to_dict("records"), itemgetter("design", "law", "size"))
        sizes, shown = self.sample_size(), list(HEADINGS)
        for measure, known in ("power", self.plan.effect), ("bound", self.table["bound"].any()):
            if not known:
                shown.remove(measure)
        count = f"{self.plan.replications:,} replications of each cell, with seed {self.plan.seed}."
        blocks: list[Block] = [
            Text(f"A cell is one design, error law and size. There are {count}"),
            Facts(self.plan.setting),
            Text(key_to(shown)),
            *([size_table(sizes)] if len(sizes) else []),
            *(
                cell_table(name, [*rows], shown)
                for name, (_, rows) in zip(self.fits, cells, strict=True)
            ),
            *(Text(f"Note: {note}") for note in self.notes),
        ]
        if page:
            blocks += [Heading("Plots"), *plots(self.table, self.plan.effect)]
        return Document("Simulation study", blocks)

    def _each(self) -> Iterator[tuple[Scenario, str, Fits]]:
        for cell, scenario in self.plan.scenarios.items():
            for name, fits in self.fits[cell].items():
                yield scenario, name, fits


def _labels(scenario: Scenario, estimator: str) -> dict[str, Any]:
    labels = {"design": scenario.design, "law": scenario.law, "size": scenario.size}
    return labels | {"estimator": estimator}


def _measures(fits: Fits, baseline: Fits) -> dict[str, Measure]:
    """The gain is the baseline's MSE over the estimator's, where both succeeded."""
    if len(fits.errors) < 2:
        return {}
    with np.errstate(all="ignore"):  # an estimator may be constant, or overflow
        measures = fits.performance()
        ours = fits.errors[~np.isin(fits.indices, list(baseline.failures))]
        theirs = baseline.errors[~np.isin(baseline.indices, list(fits.failures))]
        if len(ours) > 1:
            measures["gain"] = Measure.ratio(theirs**2, ours**2)
    return measures


def _dominated(fits: Fits) -> bool:
    squares = fits.errors**2
    share = max(_DOMINANT, _OUTLYING / max(len(squares), 1))
    return bool(np.any(squares > share * squares.sum(axis=0)))
