"""A user's plain function as an estimator."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from symbvm.errors import InputError
from symbvm.samplers.classical.rivals import Estimates
from symbvm.samplers.design import Design

_OFFERS: dict[str, Callable[[Design, SeedSequence], object]] = {
    "rng": lambda design, seed: np.random.default_rng(seed),
    "groups": lambda design, seed: design.factors[0].levels.copy() if design.factors else None,
    "design": lambda design, seed: design,
}


class UserEstimator:
    """Calls `function(y, X)`, adding each of `rng`, `groups` and `design` that it names."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function  # so that a checkpoint follows this function's source
        try:
            signature = inspect.signature(function)
            self._wanted = [key for key in _OFFERS if key in signature.parameters]
            signature.bind("y", "X", **dict.fromkeys(self._wanted))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The estimator {name!r} must be a function of (y, X), and may also take "
                f"{', '.join(_OFFERS)} by name: {error}."
            ) from None

    def __call__(self, design: Design, seed: SeedSequence) -> Any:
        offered = {key: _OFFERS[key](design, seed) for key in self._wanted}
        result = self.__wrapped__(design.response.copy(), design.fixed.copy(), **offered)
        return _fields(result, design.fixed.shape[1])


def _fields(result: Any, width: int) -> tuple[np.ndarray, ...]:
    """The estimates alone, or with their standard errors and limits."""
    if hasattr(result, "conf_int"):  # statsmodels, which lists any variance parameters last
        columns = (result.params, result.bse, *np.transpose(np.asarray(result.conf_int())))
        result = tuple(np.asarray(column)[:width] for column in columns)
    given = result if isinstance(result, tuple) else (result,)
    parts = tuple(np.ravel(np.asarray(part, dtype=float)) for part in given)
    if len(parts) not in (1, 2, 4) or any(len(part) != width for part in parts):
        raise InputError(
            "Return the estimates, or a tuple (estimates, se) or (estimates, se, lower, upper), "
            f"each of length {width}; the lengths were {[len(part) for part in parts]}."
        )
    if len(parts) == 1:
        return parts
    fit = Estimates(*parts) if len(parts) == 4 else Estimates.student(parts[0], parts[1])
    if np.any(fit.sd < 0) or np.any(fit.lower > fit.upper):
        raise InputError("A standard error is negative, or a lower limit is above the upper.")
    return fit
