"""A family of densities along one parameter: its information, and where each hypothesis holds."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mpmath
import numpy as np

from symbvm.checks.densities import claims, efficiency, hypotheses
from symbvm.checks.densities.outline import Outline
from symbvm.checks.densities.records import Recorded, as_record
from symbvm.checks.engine.results import FORMAT
from symbvm.checks.strict_json import plain
from symbvm.errors import InputError
from symbvm.exhibits import Block, Document, Facts, Heading, Plot, Series, Table, Text
from symbvm.symbolic import Density, Estimate, Unresolved, within
from symbvm.symbolic.from_values.mass_search import simplest
from symbvm.symbolic.normalised import InfiniteMass

_FIGURES = ("I", "mean", "median", "Huber")
_HALVINGS = 12  # at most, of a gap across which a hypothesis starts or stops holding
_WORDS = {True: "holds", False: "fails", None: "is undecided"}


@dataclass
class Member:
    """One density of the family. A hypothesis that is missing from `holds` was not decided."""

    holds: dict[str, bool | None] = field(default_factory=dict)
    information: Estimate | None = None
    efficiencies: dict[str, Estimate] = field(default_factory=dict)
    problem: InputError | None = None

    def figure(self, name: str) -> Estimate | None:
        return self.information if name == "I" else self.efficiencies.get(name)


class Region(NamedTuple):
    """A hypothesis has the same answer at every value that was tried from `first` to `last`."""

    holds: bool | None
    first: float
    last: float


@dataclass(frozen=True, repr=False)
class FamilyExamination(Recorded):
    """`members` has the evenly spread values. More were tried to find the ends of the `regions`."""

    name: str
    parameter: str
    members: dict[float, Member]
    regions: dict[str, list[Region]]

    @property
    def ok(self) -> bool:
        return all(region.holds for regions in self.regions.values() for region in regions)

    def to_dict(self) -> dict[str, Any]:
        members = [
            {
                "value": value,
                "information": as_record(member.information),
                "efficiency": {name: as_record(e) for name, e in member.efficiencies.items()},
                "problem": str(member.problem or ""),
            }
            for value, member in self.members.items()
        ]
        regions = {name: [r._asdict() for r in found] for name, found in self.regions.items()}
        named = {"format": FORMAT, "ok": self.ok, "density": self.name, "parameter": self.parameter}
        return plain(named | {"members": members, "regions": regions})

    def document(self, page: bool = False) -> Document:
        blocks: list[Block] = [
            Text(
                "I is the Fisher information for location. An estimator's efficiency is the least "
                "possible variance, 1/I, over its own, and is given for symmetric densities."
            ),
            *(self._plots() if page else ()),
            Heading("Where each hypothesis holds, among the values tried"),
            Facts({name: self._sentence(regions) for name, regions in self.regions.items()}),
        ]
        blocks += [
            Text(f"At {self.parameter} = {value:.12g}: {member.problem}", "small")
            for value, member in self.members.items()
            if member.problem
        ]
        return Document(f"Family: {self.name}", [*blocks, self._table()])

    def _sentence(self, regions: list[Region]) -> str:
        clauses = (
            f"{_WORDS[holds]} "
            + (
                f"at {self.parameter} = {first:.12g}"
                if first == last
                else f"for {self.parameter} from {first:.12g} to {last:.12g}"
            )
            for holds, first, last in regions
        )
        return f"It {'; it '.join(clauses)}."

    def _table(self) -> Table:
        def cell(estimate: Estimate | None) -> str:
            return hypotheses.shown(estimate, 5) if estimate else ""

        rows = [
            [f"{value:.12g}", *(cell(member.figure(name)) for name in _FIGURES)]
            for value, member in self.members.items()
        ]
        return Table("Information and efficiency", (self.parameter, *_FIGURES), rows)

    def _plots(self) -> list[Plot]:
        def curve(name: str) -> Series:
            found = {value: member.figure(name) for value, member in self.members.items()}
            finite = {value: float(e) for value, e in found.items() if e and np.isfinite(float(e))}
            return Series(name, list(finite), list(finite.values()))

        log_x = _is_wide(min(self.members), max(self.members))
        information, *shares = map(curve, _FIGURES)
        plots = [
            Plot(
                "Fisher information for location",
                self.parameter,
                "information, I",
                [information],
                log_x,
                len(information.y) > 0 and _is_wide(min(information.y), max(information.y)),
                f"The information of {self.name}, where it is finite.",
            ),
            Plot(
                "Efficiency",
                self.parameter,
                "(1/I) / variance",
                shares,
                log_x,
                caption=f"Three estimators of the centre of {self.name}, from independent errors.",
            ),
        ]
        return [plot for plot in plots if any(len(series.x) for series in plot.series)]


def examine_family(
    name: str, parameter: str, at: Callable[[float], Any], start: float, stop: float, points: int
) -> FamilyExamination:
    """`at(value)` describes the density at one value of the parameter."""
    spread = (np.geomspace if _is_wide(start, stop) else np.linspace)(start, stop, points)
    slacks = np.gradient(spread)[1:-1] / 4
    values = [start, *map(simplest, spread[1:-1], slacks), stop]
    members = {value: _member(at, value, with_efficiencies=True) for value in values}
    if not any(member.holds for member in members.values()):
        raise members[start].problem or InputError(f"{name} is nowhere a density.")
    tried = dict(members)
    for label in hypotheses.OF_TRUTH:
        for low, high in itertools.pairwise(sorted(tried)):
            for _ in range(_HALVINGS):
                left, right = (tried[end].holds.get(label) for end in (low, high))
                is_close = high - low < min(abs(low), abs(high), stop - start) / 200
                if left == right or None in (left, right) or is_close:
                    break
                middle = simplest((low + high) / 2, 0.4 * (high - low))
                tried[middle] = _member(at, middle, with_efficiencies=False)
                low, high = (
                    (middle, high) if tried[middle].holds.get(label) == left else (low, middle)
                )
    regions = {label: _regions(tried, label) for label in hypotheses.OF_TRUTH}
    return FamilyExamination(name, parameter, members, regions)


def _is_wide(least: float, greatest: float) -> bool:
    """Whether a range is better seen on a logarithmic scale."""
    return 0 < 10 * least <= greatest


def _member(at: Callable[[float], Any], value: float, with_efficiencies: bool) -> Member:
    member = Member()

    def fill() -> bool:
        density = Density.of(at(value))
        member.holds |= {finding.label: finding.holds for finding in hypotheses.shape(density)}
        member.information = density.information(7)
        member.holds[hypotheses.OF_TRUTH[-1]] = bool(mpmath.isfinite(member.information.value))
        if with_efficiencies and density.centre is not None:
            with suppress(Unresolved):
                found = efficiency.independent(
                    Outline(density), member.information, density.variance(7)
                )
                member.efficiencies = found.efficiencies
        return True

    try:
        if not within(claims.SECONDS, fill):
            raise Unresolved(f"It took more than {claims.SECONDS} s.")
    except InfiniteMass as problem:
        member.holds[hypotheses.OF_TRUTH[0]], member.problem = False, problem
    except InputError as problem:
        member.problem = problem
    return member


def _regions(tried: dict[float, Member], label: str) -> list[Region]:
    runs = itertools.groupby(sorted(tried), key=lambda value: tried[value].holds.get(label))
    return [Region(holds, values[0], values[-1]) for holds, run in runs for values in [list(run)]]
