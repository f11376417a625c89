"""A printed table against a fresh run. Both are noisy, so each z-score uses both errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    def positive(cls, printed: str, ours: Measure, runs_ratio: float, decides: bool) -> "Entry":
        """The printed cell gets our relative error, for a run `runs_ratio` times shorter."""
        value, error = float(ours.value), float(ours.error)
        printed_error = float(printed) * error / value * np.sqrt(runs_ratio)
        return cls(printed, printed_error, value, error, decides, skewed=True)

    @property
    def z(self) -> float:
        """Our distance from the nearest number that rounds to the printed one."""
        printed = float(self.printed)
        rounding = 10.0 ** -len(self.printed.partition(".")[2]) / 2
        nearest = np.clip(self.value, printed - rounding, printed + rounding)
        if self.skewed:
            relative_error = np.hypot(self.error / self.value, self.printed_error / printed)
            return float(np.log(self.value / nearest) / relative_error)
        return float((self.value - nearest) / np.hypot(self.error, self.printed_error))

    def texts(self) -> tuple[str, str, str]:
        """The printed value, ours, and z."""
        if np.isnan(self.error):
            return self.printed, f"{self.value:.3g}", NO_Z
        places = max(0, 1 - int(np.floor(np.log10(self.printed_error))))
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
        (title, row, column): entry
        for title, grid in grids.items()
        for row, entries in grid.items()
        for column, entry in entries.items()
    }
    sizes = {key: abs(entry.z) for key, entry in cells.items() if entry.decides}
    limit = critical_value(len(sizes))
    worst = max(sizes, key=sizes.__getitem__)
    detail = (
        f"Of {len(sizes)} deciding cells, {sum(size > limit for size in sizes.values())} differ by"
        f" more than {limit:.1f} standard errors. The largest |z| is {sizes[worst]:.1f}, at"
        f" {worst[1]}, {worst[2]}."
    )
    if others := [
        entry for entry in cells.values() if not (entry.decides or np.isnan(entry.error))
    ]:
        mismatches = sum(abs(entry.z) > limit for entry in others)
        detail += f" Of {len(others)} other cells with a z-score, {mismatches} do not match."
    tables = [_table(title, grid, limit, left_out) for title, grid in grids.items()]
    holds = None if np.isnan(list(sizes.values())).any() else sizes[worst] <= limit
    return Finding(label, holds, Method.SIMULATION, detail, FALSE_ALARM, [*tables, *exhibits])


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
    note = "Standard errors, the printed values' too, are our estimates; z allows for rounding."
    if not all(entry.decides for entries in grid.values() for entry in entries.values()):
        note += f" † Does not decide the verdict. {left_out}"
    return Table(title, ["", "", *columns], rows, marked, note)
