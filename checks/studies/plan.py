"""From what a user asks for to the cells and estimators of a study."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Unpack

import numpy as np

from symbvm.checks.studies.bound import information_bound
from symbvm.checks.studies.designs import BuiltIn, OwnDesign
from symbvm.checks.studies.error_laws import FITTED, RESIDUALS, Rescaled, density, laws_of
from symbvm.checks.studies.estimators import ESTIMATORS, default, estimator
from symbvm.checks.studies.functions import UserEstimator
from symbvm.checks.studies.options import (
    Options,
    by_name,
    effects,
    half_lengths,
    listed,
    require_known,
    require_positive,
    require_power,
)
from symbvm.checks.studies.prior_text import describe_prior, read_prior
from symbvm.checks.studies.runner import Cell, Estimator, Law, Measure
from symbvm.errors import InputError, require_count
from symbvm.regression.fitting import fit
from symbvm.regression.results.fit import Fit
from symbvm.samplers.prior import Prior
from symbvm.symbolic import Density

BASELINE = "gaussian"
DEFAULT_LAWS, DEFAULT_SIZE = ("normal", "t(3)", "E5"), 200
GREATEST_SIZE = 1_000_000
GREATEST_ESTIMATES = 5_000_000  # all are held in memory, at about 300 bytes each
DEFAULT_POWER = 0.8


@dataclass(frozen=True)
class Scenario:
    """A cell, with its estimators and the labels of its rows in the results.

    `size` counts rows, and `groups` the levels of the outermost factor.
    """

    design: str
    law: str
    size: int
    groups: int | None
    terms: tuple[str, ...]
    cell: Cell
    estimators: dict[str, Estimator]
    bound: Measure | None


@dataclass(frozen=True)
class Plan:
    """Scenarios are keyed by their cells' names.

    `precision` has a half-length for some terms, and `effect` a true value, to be found with the
    given `power`. `setting` says in words what is simulated.
    """

    scenarios: dict[str, Scenario]
    replications: int
    seed: int
    precision: dict[str, float]
    effect: dict[str, float]
    power: float
    setting: dict[str, str]
    notes: list[str]


def plan_study(design: Any = None, data: Any = None, **options: Unpack[Options]) -> Plan:
    """Check the arguments of `symbvm.study`, and make every combination of them."""
    require_known(options, "The study")
    replications, seed = options.get("replications", 500), options.get("seed", 0)
    require_count("replications", replications, 2)
    require_count("seed", seed, 0)
    require_power(power := options.get("power", DEFAULT_POWER))
    chosen, sizes, groups = _estimators(options.get("estimators")), *_sizes(options)
    count = replications * len(chosen) * max(len(sizes) + len(groups), 1)
    _require_room(count, "at least ")  # before any fit
    pilot = _pilot(design, data, seed)
    designs: list[BuiltIn | OwnDesign]
    designs = [OwnDesign(pilot)] if pilot else [*_built_in(design, options)]
    if not (sizes or groups):
        sizes = [len(pilot.model.design.response) if pilot else DEFAULT_SIZE]
    error_laws, described, notes = _laws(options.get("laws"), pilot)
    terms = [term for each in designs for term in each.terms]
    _require_room(count * len(error_laws) * len(terms))
    precision = half_lengths(options.get("precision"), terms)
    effect = effects(options.get("effect"), terms)

    scenarios = {}
    for each, (law_name, law) in product(designs, error_laws.items()):
        truth = [effect.get(term, x) for term, x in zip(each.terms, each.truth, strict=True)]
        estimators = {label: _for_cell(given, each, law) for label, given in chosen.items()}
        for units in _units(each, sizes, groups):
            rows = round(units * each.unit)
            name = f"{each.name}, {law_name}, n = {rows}"
            cell = Cell(name, partial(each.draw, rows), truth, law)
            bound = (
                information_bound(cell, each.intercept_sd) if options.get("bound", True) else None
            )
            labels = each.name, law_name, rows, units if each.grouped else None
            scenarios[name] = Scenario(*labels, each.terms, cell, estimators, bound)
    setting = {
        **{"Design" if pilot else f"Design {each.name}": each.description for each in designs},
        **({"Stated effects": _stated(effect)} if effect else {}),
        **described,
        **{f"Estimator {label}": _description(given) for label, given in chosen.items()},
    }
    notes += [f"The fit to the data warned: {each}" for each in pilot.warnings] if pilot else []
    aims = precision, effect, float(power)
    return Plan(scenarios, int(replications), int(seed), *aims, setting, notes)


def _sizes(options: Options) -> tuple[list[int], list[int]]:
    """In rows, and in groups."""
    sizes, groups = (listed(name, options.get(name), []) for name in ("sizes", "groups"))
    if sizes and groups:
        raise InputError("Give the sizes either in rows or in groups, not both.")
    for size in sizes:
        require_count("size", size, 1, GREATEST_SIZE)
    for count in groups:
        require_count("groups", count, 2, GREATEST_SIZE)
    return sizes, groups


def _units(design: BuiltIn | OwnDesign, sizes: list[int], groups: list[int]) -> Iterator[int]:
    """Each size as a number of whole groups, or of rows where there are no groups."""
    if groups and not design.grouped:
        raise InputError(f"The design {design.name} has no groups. Give its sizes in rows.")
    least = max(len(design.terms) + 2, int(np.ceil(2 * design.unit)))
    for size in sizes:
        require_count("size", size, least, GREATEST_SIZE)
        yield round(size / design.unit)
    for count in groups:
        require_count(
            "groups", count, int(np.ceil(least / design.unit - 0.5)), GREATEST_SIZE // design.unit
        )
        yield int(count)


def _stated(effect: dict[str, float]) -> str:
    values = ", ".join(f"{value:g} for {term}" for term, value in effect.items())
    return f"The true coefficient is instead {values}."


def _require_room(estimates: int, qualifier: str = "") -> None:
    if estimates > GREATEST_ESTIMATES:
        raise InputError(
            f"The study has {qualifier}{estimates:,} estimates, "
            f"above the limit of {GREATEST_ESTIMATES:,}."
        )


def _built_in(names: Any, options: Options) -> list[BuiltIn]:
    group_size, effect_sd = options.get("group_size", 5), options.get("effect_sd", 1.0)
    require_count("group_size", group_size, 2)
    require_positive("effect_sd", effect_sd)
    names = listed("design", names, ["regression"])
    return [BuiltIn(str(name), group_size, effect_sd) for name in names]


def _pilot(design: Any, data: Any, seed: int) -> Fit | None:
    """The fit to the user's own data, if there are any."""
    if data is None:
        return design if isinstance(design, Fit) else None
    if not isinstance(design, str) or "~" not in design:
        raise InputError("Data go with a formula, such as 'y ~ x + (1 | g)', as the design.")
    return fit(design, data, seed=seed, jobs=1)


def _laws(given: Any, pilot: Fit | None) -> tuple[dict[str, Law], dict[str, str], list[str]]:
    """The laws by name, what each is, and what a reader should beware of."""
    own = laws_of(pilot) if pilot else {}
    defaults = [FITTED, "normal"] if pilot else list(DEFAULT_LAWS)
    laws: dict[str, Law] = {}
    described, notes = {}, list[str]()
    for name, source in by_name("laws", given, defaults, lambda each: density(each).name).items():
        if isinstance(source, str) and source in (FITTED, RESIDUALS):
            if not own:
                raise InputError(f"The law {source!r} needs a fit, or a formula with its data.")
            laws[name], described[f"Law {name}"] = own[source], own[source].description
            continue
        law = laws[name] = density(source)
        law.draw(np.random.default_rng(0), 1)  # refuses a law that cannot be drawn from
        described[f"Law {name}"] = (
            f"Independent errors from {source if isinstance(source, str) else law.name}."
        )
        if own:
            laws[name] = rescaled = Rescaled.like(law, own[FITTED])
            described[f"Law {name}"] = rescaled.description
        notes += _cautions(name, law)
    return laws, described, notes


def _cautions(name: str, law: Density) -> Iterator[str]:
    if law.centre != 0:
        yield (
            f"{name} is not symmetric about 0, as the model assumes it is. The intercept's bias "
            "and coverage refer to the law's origin, which the estimators need not aim at."
        )
    if np.isinf(float(law.variance(digits=5))):
        yield (
            f"{name} has no variance. So the Gaussian fit's MSE is infinite: its figure and the "
            "gains formed from it will not settle, whatever their Monte Carlo errors say."
        )


def _estimators(given: Any) -> dict[str, Any]:
    """Each label's name in `ESTIMATORS`, prior or function. The baseline is always among them."""
    chosen = by_name("estimators", given, ["default"], _name_of)
    if chosen.setdefault(BASELINE, BASELINE) != BASELINE:
        raise InputError(f"The name {BASELINE!r} is kept for the fit that gains are measured by.")
    for name, each in chosen.items():
        if isinstance(each, str) and each.startswith(("Prior(", "Prior.")):
            chosen[name] = read_prior(each)
        elif not isinstance(each, str | Prior):
            chosen[name] = UserEstimator(name, each)
    return chosen


def _name_of(given: Any) -> str:
    if isinstance(given, Prior):
        return describe_prior(given)
    return getattr(given, "__name__", type(given).__name__)


def _description(given: Any) -> str:
    if isinstance(given, Prior):
        return f"symbvm.fit with {describe_prior(given)}."
    return f"{ESTIMATORS[given].description}." if isinstance(given, str) else "Your own function."


def _for_cell(given: Any, design: BuiltIn | OwnDesign, law: Any) -> Estimator:
    if isinstance(given, Prior):
        errors = "location-scale" if given.series == Prior().series else "series"
        return partial(default, prior=given, errors=errors)
    if not isinstance(name := given, str):
        return given
    entry = ESTIMATORS.get(name)
    if entry and not (entry.with_groups if design.grouped else entry.without_groups):
        needs = "takes no" if design.grouped else "needs"
        raise InputError(f"The estimator {name} {needs} random effects, unlike {design.name}.")
    if name == "known-density" and not isinstance(law, Density):
        raise InputError("The estimator known-density is for the built-in designs only.")
    return estimator(name, law)
