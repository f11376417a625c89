"""A printed table against a fresh run. Both are noisy, so each z-score uses both errors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method
from symbvm.checks.evidence.distribution import critical_value
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Exhibit, Table

NO_Z = "none †"  # of a cell that has no standard error


@dataclass(frozen=True)
class Entry:
    """One cell: the printed digits and our value, each with its standard error.

    A `skewed` quantity is positive, and is compared on the log scale. Errors of NaN say that the
    quantity has none.
    """

    printed: str
    printed_error: float
    value: float
    error: float
    decides: bool = True
    skewed: bool = False

    @classmethod
    def proportion(cls, printed: str, printed_runs: int, hits: np.ndarray) -> "Entry":
        """Both errors come from the pooled proportion, as in the score test."""
        pooled = (float(printed) * printed_runs + hits.sum()) / (printed_runs + len(hits))
        sd = np.sqrt(pooled * (1 - pooled))
        return cls(printed, sd / np.sqrt(printed_runs), hits.mean(), sd / np.sqrt(len(hits)))

    @classmethod
    def positive(
        cls, printed: str, ours: Measure, runs_ratio: float, decides: bool = True
    ) -> "Entry":
        """The printed cell gets our relative error, for a run `runs_ratio` times shorter."""
        value, error = float(ours.value), float(ours.error)
        printed_error = float(printed) * error / value * np.sqrt(runs_ratio)
        return cls(printed, printed_error, value, error, decides, skewed=True)

    @property
    def _printed_places(self) -> int:
        return len(self.printed.partition(".")[2])

    @property
    def relative_error(self) -> float:
        """Of the difference between our value and the printed one."""
        return float(np.hypot(self.error / self.value, self.printed_error / float(self.printed)))

    @property
    def z(self) -> float:
        """Our distance from the nearest number that rounds to the printed one."""
        printed = float(self.printed)
        rounding = 10.0**-self._printed_places / 2
        nearest = np.clip(self.value, printed - rounding, printed + rounding)
        if self.skewed:
            return float(np.log(self.value / nearest) / self.relative_error)
        return float((self.value - nearest) / np.hypot(self.error, self.printed_error))

    def texts(self) -> tuple[str, str, str]:
        """The printed value, ours, and z."""
        if np.isnan(self.error):
            return self.printed, f"{self.value:.3g}", NO_Z
        least_error = min(error for error in (self.error, self.printed_error) if error > 0)
        places = max(self._printed_places, -int(np.floor(np.log10(least_error))))
        return (
            f"{self.printed} ± {self.printed_error:.{places}f}",
            f"{self.value:.{places}f} ± {self.error:.{places}f}",
            f"{self.z:z.1f}{'' if self.decides else ' †'}",
        )


Entries = Mapping[str, Mapping[str, Entry]]  # by row, then by column
_LINES = ("printed", "ours", "z")  # of each row, in a table


def cells_agree(
    label: str, grids: Mapping[str, Entries], left_out: str = "", exhibits: Sequence[Exhibit] = ()
) -> Finding:
    """Every deciding cell is within Monte Carlo error of the printed one.

    `grids` are the tables by title, and `left_out` says why the other cells do not decide. The
    level is shared among the deciding cells, and is nominal: it takes each z-score as normal.
    """
    cells = {
        f"row {row} and column {column} of “{title}”": entry
        for title, grid in grids.items()
        for row, entries in grid.items()
        for column, entry in entries.items()
        if entry.decides
    }
    found = _scores_are_small(label, {name: entry.z for name, entry in cells.items()}, "cells")
    limit = critical_value(len(cells))
    allowed = limit * np.median([entry.relative_error for entry in cells.values()])
    tables = [_table(title, grid, limit, left_out) for title, grid in grids.items()]
    return replace(
        found,
        detail=f"{found.detail} For a typical cell, chance allows {allowed:.0%} of its value.",
        exhibits=[*tables, *exhibits],
    )


def columns_agree(label: str, grids: Mapping[str, Entries]) -> Finding:
    """No column is off by a common amount, which may be too small to show in any one cell.

    The rows must be separate experiments, so that a column's z-scores add as independent ones.
    """
    columns: dict[str, list[float]] = defaultdict(list)
    for title, grid in grids.items():
        for entries in grid.values():
            for column, entry in entries.items():
                if entry.decides:
                    columns[f"column {column} of “{title}”"].append(entry.z)
    scores = {name: sum(each) / np.sqrt(len(each)) for name, each in columns.items()}
    return _scores_are_small(label, scores, "columns")


def undecided_if_failed(finding: Finding, because: str) -> Finding:
    """For a statement that depends on settings that the text omits. A mismatch cannot refute it."""
    if finding.holds is False:
        return replace(finding, holds=None, detail=f"{finding.detail} {because}")
    return finding


def _scores_are_small(label: str, scores: Mapping[str, float], kind: str) -> Finding:
    sizes, limit = np.abs(list(scores.values())), critical_value(len(scores))
    count = np.sum(sizes > limit)
    detail = (
        f"Of the {len(sizes)} {kind} compared, {count or 'none'} "
        f"{'differ' if count > 1 else 'differs'} by more than the {limit:.1f} standard errors "
        f"that chance allows. The largest difference is {sizes.max():.1f} standard errors, in "
        f"{list(scores)[sizes.argmax()]}."
    )
    holds = None if np.isnan(sizes).any() else count == 0
    return Finding(label, holds, Method.SIMULATION, detail, FALSE_ALARM)


def _table(title: str, grid: Entries, limit: float, left_out: str) -> Table:
    columns = list(dict.fromkeys(column for entries in grid.values() for column in entries))
    rows = [
        [row, line, *(entries[each].texts()[k] if each in entries else "" for each in columns)]
        for row, entries in grid.items()
        for k, line in enumerate(_LINES)
    ]
    marked = [
        (len(_LINES) * i + _LINES.index("ours"), 2 + columns.index(column))
        for i, entries in enumerate(grid.values())
        for column, entry in entries.items()
        if abs(entry.z) > limit
    ]
    note = (
        "The standard errors are our estimates, those of the printed values too. The line z gives "
        "ours minus the printed value in standard errors, after allowing for rounding."
    )
    if not all(entry.decides for entries in grid.values() for entry in entries.values()):
        note += f" A cell marked † does not decide the verdict. {left_out}"
    return Table(title, ["", "", *columns], rows, marked, note)
