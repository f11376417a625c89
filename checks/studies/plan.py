"""From what a user asks for to the cells and estimators of a study."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np

from symbvm.checks.studies.designs import BuiltIn, OwnDesign
from symbvm.checks.studies.error_laws import FITTED, FittedLaw, Rescaled, density
from symbvm.checks.studies.estimators import ESTIMATORS, estimator
from symbvm.checks.studies.functions import UserEstimator
from symbvm.checks.studies.runner import Cell, Estimator, Law
from symbvm.errors import InputError, require_count, suggestion
from symbvm.regression.fitting import fit
from symbvm.regression.results.fit import Fit
from symbvm.symbolic import Density

BASELINE = "gaussian"
DEFAULT_LAWS, DEFAULT_SIZE = ("normal", "t(3)", "E5"), 200
GREATEST_SIZE = 1_000_000
GREATEST_ESTIMATES = 5_000_000  # all are held in memory, at about 300 bytes each
_AS_MODELLED = (
    "The simulation takes the model to be true, with independent errors of one law and normal "
    "random effects. Unequal spread, skew or rounding in the data is not carried into it."
)


@dataclass(frozen=True)
class Scenario:
    """A cell, with its estimators and the labels of its rows in the results."""

    design: str
    law: str
    size: int
    terms: tuple[str, ...]
    cell: Cell
    estimators: dict[str, Estimator]


@dataclass(frozen=True)
class Plan:
    """Scenarios are keyed by their cells' names. `precision` has a half-length for some terms."""

    scenarios: dict[str, Scenario]
    replications: int
    seed: int
    precision: dict[str, float]
    notes: list[str]


class Options(TypedDict, total=False):
    """What a study simulates, besides its design. `symbvm.study` describes each."""

    laws: Any
    sizes: Any
    estimators: Any
    replications: int
    seed: int
    precision: Any
    group_size: int
    effect_sd: float


def require_known(keys: Iterable[str], owner: str) -> None:
    known = ["design", "data", *Options.__annotations__]
    for key in keys:
        if key not in known:
            raise InputError(
                f"{owner} has the unknown key {key!r}.{suggestion(key, known)} "
                f"The keys are {', '.join(known)}."
            )


def plan_study(design: Any = None, data: Any = None, **options: Unpack[Options]) -> Plan:
    """Check the arguments of `symbvm.study`, and make every combination of them."""
    require_known(options, "The study")
    replications, seed = options.get("replications", 500), options.get("seed", 0)
    require_count("replications", replications, 2)
    require_count("seed", seed, 0)
    chosen = _estimators(options.get("estimators"))
    sizes = _listed("sizes", options.get("sizes"), [])
    for size in sizes:
        require_count("size", size, 1, GREATEST_SIZE)
    _require_room(replications * len(chosen) * max(len(sizes), 1), "at least ")  # before any fit
    pilot = _pilot(design, data, seed)
    designs: list[BuiltIn | OwnDesign]
    designs = [OwnDesign(pilot)] if pilot else [*_built_in(design, options)]
    sizes = sizes or [len(pilot.model.design.response) if pilot else DEFAULT_SIZE]
    error_laws, notes = _laws(options.get("laws"), pilot)
    terms = [term for each in designs for term in each.terms]
    _require_room(replications * len(chosen) * len(sizes) * len(error_laws) * len(terms))
    scenarios = {
        scenario.cell.name: scenario
        for each, name in product(designs, error_laws)
        for scenario in _scenarios(each, name, error_laws[name], sizes, chosen)
    }
    if pilot:
        notes += [_AS_MODELLED, *(f"The fit to the data warned: {w}" for w in pilot.warnings)]
    precision = half_lengths(options.get("precision"), terms)
    return Plan(scenarios, int(replications), int(seed), precision, notes)


def _require_room(estimates: int, qualifier: str = "") -> None:
    if estimates > GREATEST_ESTIMATES:
        raise InputError(
            f"The study has {qualifier}{estimates:,} estimates, "
            f"above the limit of {GREATEST_ESTIMATES:,}."
        )


def _built_in(names: Any, options: Options) -> list[BuiltIn]:
    group_size, effect_sd = options.get("group_size", 5), options.get("effect_sd", 1.0)
    require_count("group_size", group_size, 2)
    _require_positive("effect_sd", effect_sd)
    listed = _listed("design", names, ["regression"])
    return [BuiltIn(str(name), group_size, effect_sd) for name in listed]


def half_lengths(precision: Any, terms: Iterable[str]) -> dict[str, float]:
    """The precision for each term, from one number for all or from a mapping."""
    known = list(dict.fromkeys(terms))
    if precision is None:
        return {}
    wanted = precision if isinstance(precision, Mapping) else dict.fromkeys(known, precision)
    for term, value in wanted.items():
        if term not in known:
            raise InputError(
                f"A precision is given for {term!r}, which is not a term."
                f"{suggestion(str(term), known)} The terms are {', '.join(known)}."
            )
        _require_positive("precision", value)
    return {term: float(value) for term, value in wanted.items()}


def _pilot(design: Any, data: Any, seed: int) -> Fit | None:
    """The fit to the user's own data, if there are any."""
    if data is None:
        return design if isinstance(design, Fit) else None
    if not isinstance(design, str) or "~" not in design:
        raise InputError("Data go with a formula, such as 'y ~ x + (1 | g)', as the design.")
    return fit(design, data, seed=seed, jobs=1)


def _laws(given: Any, pilot: Fit | None) -> tuple[dict[str, Law], list[str]]:
    """The laws by name, and what a reader should know of them."""
    fitted = pilot and FittedLaw(pilot)
    defaults = [FITTED, "normal"] if fitted else list(DEFAULT_LAWS)
    laws: dict[str, Law] = {}
    notes: list[str] = []
    for name, source in _named("laws", given, defaults).items():
        if isinstance(source, str) and source == FITTED:
            if not fitted:
                raise InputError("The fitted law needs a fit, or a formula with its data.")
            laws[name] = fitted
            continue
        law = density(source)
        law.draw(np.random.default_rng(0), 1)  # refuses a law that cannot be drawn from
        laws[name] = Rescaled.like(law, fitted) if fitted else law
        notes += _cautions(name, law)
    return laws, notes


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
    """Each label's name in `ESTIMATORS`, or its function. The baseline is always among them."""
    chosen = _named("estimators", given, ["default"])
    if chosen.setdefault(BASELINE, BASELINE) != BASELINE:
        raise InputError(f"The name {BASELINE!r} is kept for the fit that gains are measured by.")
    return {
        name: each if isinstance(each, str) else UserEstimator(name, each)
        for name, each in chosen.items()
    }


def _scenarios(
    design: BuiltIn | OwnDesign, law_name: str, law: Law, sizes: list[int], chosen: dict[str, Any]
) -> Iterator[Scenario]:
    estimators = {
        label: _by_name(each, design, law) if isinstance(each, str) else each
        for label, each in chosen.items()
    }
    least = max(len(design.terms) + 2, int(np.ceil(2 * design.unit)))
    for size in sizes:
        require_count("size", size, least, GREATEST_SIZE)
        rows = round(round(size / design.unit) * design.unit)  # whole groups
        name = f"{design.name}, {law_name}, n = {rows}"
        cell = Cell(name, partial(design.draw, rows), design.truth, law)
        yield Scenario(design.name, law_name, rows, design.terms, cell, estimators)


def _by_name(name: str, design: BuiltIn | OwnDesign, law: Any) -> Estimator:
    entry = ESTIMATORS.get(name)
    if entry and not (entry.with_groups if design.grouped else entry.without_groups):
        needs = "takes no" if design.grouped else "needs"
        raise InputError(f"The estimator {name} {needs} random effects, unlike {design.name}.")
    if name == "known-density" and not isinstance(law, Density):
        raise InputError("The estimator known-density is for the built-in designs only.")
    return estimator(name, law)


def _listed(option: str, given: Any, default: list[Any]) -> list[Any]:
    if given is None:
        return default
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise InputError(f"{option} is empty.")
    return items


def _named(option: str, given: Any, default: list[Any]) -> dict[str, Any]:
    """Things by their names, from a mapping, a list or one thing."""
    items = _listed(option, given, default)
    if isinstance(given, Mapping):
        return {str(name): given[name] for name in items}
    named: dict[str, Any] = {}
    for item in items:
        if named.setdefault(name := _name(option, item), item) != item:
            raise InputError(f"Two {option} are called {name!r}. Name them in a dict.")
    return named


def _name(option: str, item: Any) -> str:
    if isinstance(item, str):
        return item
    return (
        density(item).name if option == "laws" else getattr(item, "__name__", type(item).__name__)
    )


def _require_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
