"""What a user may ask of a study, and the forms in which each thing may be given."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, TypedDict

import numpy as np

from symbvm.errors import InputError, suggestion


class Options(TypedDict, total=False):
    """What a study simulates, besides its design. `symbvm.study` describes each."""

    laws: Any
    sizes: Any
    groups: Any
    estimators: Any
    replications: int
    seed: int
    precision: Any
    effect: Any
    power: float
    bound: bool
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


def listed(option: str, given: Any, default: list[Any]) -> list[Any]:
    if given is None:
        return default
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise InputError(f"{option} is empty.")
    return items


def by_name(
    option: str, given: Any, default: list[Any], name_of: Callable[[Any], str]
) -> dict[str, Any]:
    """Things by their names, from a mapping, a list or one thing."""
    items = listed(option, given, default)
    if isinstance(given, Mapping):
        return {str(name): given[name] for name in items}
    named: dict[str, Any] = {}
    for item in items:
        name = item if isinstance(item, str) else name_of(item)
        if named.setdefault(name, item) != item:
            raise InputError(f"Two {option} are called {name!r}. Name them in a dict.")
    return named


def require_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def half_lengths(precision: Any, terms: Iterable[str]) -> dict[str, float]:
    known = list(dict.fromkeys(terms))
    wanted = _by_term("A precision", precision, known, known)
    for value in wanted.values():
        require_positive("precision", value)
    return {term: float(value) for term, value in wanted.items()}


def effects(effect: Any, terms: Iterable[str]) -> dict[str, float]:
    """One number is the effect of each term but the intercept, unless that is the only one."""
    known = list(dict.fromkeys(terms))
    wanted = _by_term("An effect", effect, known, [x for x in known if x != "Intercept"] or known)
    for value in wanted.values():
        if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
            raise InputError(f"effect must be a finite number, not {value!r}.")
    return {term: float(value) for term, value in wanted.items()}


def require_power(power: Any) -> None:
    if not isinstance(power, Real) or not 0.5 <= float(power) < 1:
        raise InputError(f"power must be at least 0.5 and below 1, not {power!r}.")


def _by_term(what: str, given: Any, known: list[str], default: list[str]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(default, given)
    for term in given:
        if term not in known:
            raise InputError(
                f"{what} is given for {term!r}, which is not a term."
                f"{suggestion(str(term), known)} The terms are {', '.join(known)}."
            )
    return given
