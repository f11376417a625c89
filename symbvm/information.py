"""`symbvm.efficient_information`: the information bound of a regression model that is typed."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np

from symbvm.checks.densities.information_bound import InformationBound
from symbvm.checks.densities.records import written
from symbvm.errors import InputError, require_count
from symbvm.symbolic import Density, Estimate, Unresolved, within
from symbvm.symbolic.semiparametric.covariates import Covariate, read_covariate
from symbvm.symbolic.semiparametric.efficient_score import ERROR_LAW
from symbvm.symbolic.semiparametric.error_scores import error_scores
from symbvm.symbolic.semiparametric.refinement import Refined, refine
from symbvm.symbolic.semiparametric.typed_model import read_model, symbol

RECORD = "information.json"
MAX_COVARIATES = 50
MAX_SECONDS = 60  # of CPU time
_NOTHING_LEFT = 1e-9  # a share of the information that the parameter would have alone
_NO_LOSS = 1e-6  # the same


def efficient_information(
    mean: str,
    *,
    at: Mapping[str, Any],
    covariates: Mapping[str, Any] | None = None,
    scale: str | float = 1,
    errors: Any = "normal",
    assume: str = "symmetric",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
) -> InformationBound:
    """The efficient information in one observation of Y = mean + scale × ε.

    `mean` and `scale` are formulas in the parameters and the covariates, where a call such as g(z)
    is an unknown function. `at` has the true value of each parameter, and of each function on which
    the answer depends: `{"b": 1, "g(t)": "sin(t)"}`.

    The `covariates` are independent of each other and of ε. Each has a law: anything that `Density`
    takes, a discrete distribution such as "bernoulli(0.3)", a list of equally likely values, or a
    mapping from values to probabilities. `errors` is the true law of ε, and `assume` is what the
    statistician knows of it: "known", "symmetric" or "mean-zero". The `seed` matters only if there
    are so many covariates that they are simulated. `out` is a folder for a page and the JSON.
    """
    covariates = {} if covariates is None else covariates
    if not isinstance(mean, str):
        raise InputError(f"The mean is a formula in a string, not a {type(mean).__name__}.")
    if not isinstance(at, Mapping) or not isinstance(covariates, Mapping):
        raise InputError("`at` and `covariates` are dictionaries, as in {'z': 'normal'}.")
    if len(covariates) > MAX_COVARIATES:
        raise InputError(f"There are {len(covariates)} covariates; the limit is {MAX_COVARIATES}.")
    require_count("seed", seed, 0)

    def in_time() -> InformationBound:
        found = within(MAX_SECONDS, _bound, mean, str(scale), at, covariates, errors, assume, seed)
        if found is None:
            raise Unresolved(f"The model is too intricate: {MAX_SECONDS} s did not settle it.")
        return found

    return written(in_time, out, RECORD)


def _bound(
    mean: str,
    scale: str,
    at: Mapping[str, Any],
    covariates: Mapping[str, Any],
    errors: Any,
    assume: str,
    seed: int,
) -> InformationBound:
    laws = {name: _covariate(name, law) for name, law in covariates.items()}
    model, law = read_model(mean, scale, at, laws), Density.of(errors)
    scores = error_scores(law, assume, any(d.scale != 0 for d in model.directions))
    found = refine(model, scores, {symbol(name): law for name, law in laws.items()}, seed)
    value, error = found.value, found.error
    names = [parameter.name for parameter in model.parameters]
    alone = np.diag(value.known)

    hidden = _is_nothing(np.diag(value.efficient), np.diag(error.efficient), alone)
    cleared = value.efficient * np.logical_or.outer(hidden, hidden)
    unidentified = dict(_reasons(found, names, hidden))
    bounds, bounds_if_known = (
        {name: _reciprocal(*row) for name, *row in zip(names, own, slip, alone, strict=True)}
        for own, slip in ((value.own, error.own), (value.own_if_known, error.own_if_known))
    )
    shares = {}
    for k, parameter in enumerate(model.parameters):
        if parameter.name in unidentified:
            continue
        if np.isinf(scores.variance) and parameter.location != 0:
            shares[parameter.name] = Estimate.from_floats(0, 0, "the errors have infinite variance")
        elif np.isfinite(error.least_squares[k]):
            shares[parameter.name] = Estimate.from_floats(
                value.least_squares[k], error.least_squares[k]
            )

    loss, doubt = np.diag(value.loss), np.diag(error.loss)
    is_lossless = not (model.calls or scores.free) or np.all(loss + doubt <= _NO_LOSS * alone)
    centred = f", less {float(scores.shift):.6g} to centre them" if scores.shift else ""
    return InformationBound(
        model=f"Y = {mean} + " + ("ε" if scale == "1" else f"({scale}) ε"),
        at={key: str(given) for key, given in at.items()},
        functions=list(model.functions),
        covariates={name: law.name for name, law in laws.items()},
        errors=law.name + centred,
        assume=assume,
        parameters=names,
        value=value.efficient - cleared,
        error=error.efficient + np.abs(cleared),
        known=value.known,
        known_error=error.known,
        adaptive=False if np.any(loss > doubt) else True if is_lossless else None,
        bounds=bounds,
        bounds_if_known=bounds_if_known,
        least_squares=shares,
        unidentified=unidentified,
        convergence=found.steps,
        simulated=found.simulated,
    )


def _covariate(name: str, law: Any) -> Covariate:
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f"A covariate needs a name such as 'z', not {name!r}.")
    try:
        return read_covariate(law)
    except InputError as error:
        raise type(error)(f"The law of {name}: {error}") from None


def _is_nothing(information: Any, error: Any, alone: Any) -> Any:
    return (information <= error) & (error <= _NOTHING_LEFT * alone)


def _reciprocal(information: float, error: float, alone: float) -> Estimate | None:
    """None if the information cannot be told from 0, and yet may not be 0."""
    if _is_nothing(information, error, alone):
        return Estimate.infinite(1, "it has no information")
    return 1 / Estimate.from_floats(information, error) if information > 1.01 * error else None


def _reasons(found: Refined, names: list[str], hidden: np.ndarray) -> Iterator[tuple[str, str]]:
    value, error = found.value, found.error
    alone = np.diag(value.known)
    confounded = _is_nothing(value.own_if_known, error.own_if_known, alone)
    for k in np.flatnonzero(_is_nothing(value.own, error.own, alone)):
        if not alone[k]:
            yield names[k], f"At these values, a small change in {names[k]} changes nothing."
            continue
        if hidden[k]:
            nuisances = found.coarse.hidden_by(int(k))
            causes = [name if name == ERROR_LAW else f"the function {name}" for name in nuisances]
        else:
            causes = ["the other parameters", *([] if confounded[k] else ["the nuisance"])]
        yield names[k], f"A small change in {names[k]} is matched by one in {' and '.join(causes)}."
