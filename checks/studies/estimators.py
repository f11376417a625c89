"""The estimators that a study can name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import SeedSequence

import symbvm
from symbvm import samplers
from symbvm.checks.studies.runner import Estimator
from symbvm.errors import InputError, suggestion
from symbvm.regression.recentring import Recentring
from symbvm.samplers.classical import oracle, rivals, robust
from symbvm.samplers.classical.rivals import Estimates
from symbvm.samplers.design import Design
from symbvm.symbolic import Density


def least_squares(design: Design, seed: SeedSequence) -> Estimates:
    return rivals.least_squares(design.response, design.fixed)


def mixed_model(design: Design, seed: SeedSequence) -> Estimates:
    return rivals.gaussian_mixed_model(design)


def gaussian(design: Design, seed: SeedSequence) -> Estimates:
    if not design.factors:
        return least_squares(design, seed)
    from symbvm.regression.gaussian import gaussian_fit  # keeps Numba out of the catalogue's import

    return gaussian_fit(design).estimates(np.eye(design.fixed.shape[1]))


def _ungrouped(
    fit: Callable[[np.ndarray, np.ndarray], Estimates], design: Design, seed: SeedSequence
) -> Estimates:
    _refuse_groups(design)
    return fit(design.response, design.fixed)


def _refuse_groups(design: Design) -> None:
    if design.factors:
        raise InputError("This estimator takes no random effects.")


class KnownDensity:
    """The maximum likelihood estimator that is told the errors' law, scale included."""

    def __init__(self, law: Density) -> None:
        bounded = bool(law.gaps)
        information = float(law.information(digits=10))
        self._law = oracle.KnownLaw(law.log_pdf, law.score, information, bounded, law.is_smooth(1))

    def __call__(self, design: Design, seed: SeedSequence) -> Estimates:
        _refuse_groups(design)
        rng = np.random.default_rng(seed)
        return oracle.known_density(design.response, design.fixed, self._law, rng)


@dataclass(frozen=True)
class Bayes:
    """One chain on the plain posterior. Unless `grouped`, it ignores the groups."""

    errors: samplers.Errors
    prior: samplers.Prior | None = None
    draws: int = 1000
    warmup: int = 100
    grouped: bool = True

    def __call__(self, design: Design, seed: SeedSequence) -> Estimates:
        if not self.grouped:
            design = Design(design.response, design.fixed)
        posterior = samplers.sample(
            Recentring(design, self.prior).design,
            self.errors,
            self.prior,
            chains=1,
            warmup=self.warmup,
            draws=self.draws,
            seed=seed,
        )
        return Estimates.from_draws(posterior.coefficients)


def default(design: Design, seed: SeedSequence, **options: Any) -> Estimates:
    """`symbvm.fit` itself, on a table and a formula that spell the design out."""
    table = {"y": design.response}

    def terms(prefix: str, columns: np.ndarray) -> dict[str, str]:
        """Add columns to the table. Returns each one's name in a summary, and in a formula."""
        names: dict[str, str] = {}
        for j, column in enumerate(columns.T):
            table[f"{prefix}{j}"] = column
            names |= {"Intercept": "1"} if (column == 1).all() else {f"{prefix}{j}": f"{prefix}{j}"}
        return names

    fixed = terms("x", design.fixed)
    parts = ["0", *fixed.values()]
    for f, factor in enumerate(design.factors):
        table[f"g{f}"] = factor.levels
        for r, run in enumerate(factor.runs):
            effects = terms(f"z{f}_{r}_", factor.columns[:, run])
            parts.append(f"(0 + {' + '.join(effects.values())} | g{f})")
    formula = f"y ~ {' + '.join(parts)}"
    fit = symbvm.fit(formula, table, seed=int(seed.generate_state(1)[0]), jobs=1, **options)
    rows = fit.summary().loc[list(fixed), ["estimate", "sd", "lower", "upper"]]
    return Estimates(*rows.to_numpy(float).T)


@dataclass(frozen=True)
class Entry:
    """`build(law)` gives the estimator for errors of that law, which only an oracle looks at."""

    description: str
    build: Callable[[Density], Estimator]
    with_groups: bool = True  # whether it takes designs that have random effects
    without_groups: bool = True


def _blind(description: str, fit: Estimator, **designs: bool) -> Entry:
    return Entry(description, lambda law: fit, **designs)


def _robust(description: str, fit: Callable[[np.ndarray, np.ndarray], Estimates]) -> Entry:
    return _blind(description, partial(_ungrouped, fit), with_groups=False)


ESTIMATORS = {
    "default": _blind("symbvm.fit as it comes, guards included", default),
    "location-scale": _blind("The default's posterior, without guards", Bayes("location-scale")),
    "location": _blind("The posterior of a location mixture", Bayes("location")),
    "normal": _blind("The posterior with normal errors", Bayes("normal")),
    "series": _blind("The posterior of the random series prior", Bayes("series", warmup=300)),
    "thesis": _blind(
        "The thesis's location mixture, with Prior.thesis()",
        Bayes("location", samplers.Prior.thesis()),
    ),
    "gaussian": _blind("Least squares, or with random effects REML", gaussian),
    "least-squares": _blind("Least squares, which ignores any groups", least_squares),
    "mixed-model": _blind(
        "Gaussian maximum likelihood with one random effect", mixed_model, without_groups=False
    ),
    "huber": _robust("Huber's M-estimator, scaled by the MAD", robust.huber),
    "lad": _robust("Least absolute deviations", robust.least_absolute_deviations),
    "student": _robust(
        "Maximum likelihood with t errors of any freedom", robust.student_likelihood
    ),
    "adaptive": _robust("One step along a symmetrised kernel score", robust.adaptive),
    "known-density": Entry(
        "Maximum likelihood with the true error density", KnownDensity, with_groups=False
    ),
}


def estimator(name: str, law: Density) -> Estimator:
    """The estimator of this name, for a cell whose errors have this law. It can be pickled."""
    if name not in ESTIMATORS:
        raise InputError(
            f"There is no estimator {name!r}.{suggestion(name, ESTIMATORS)} "
            f"The estimators are {', '.join(ESTIMATORS)}."
        )
    return ESTIMATORS[name].build(law)
