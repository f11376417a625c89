"""The designs, error laws and estimators of the simulations in the two texts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm import samplers
from symbvm.checks import laws
from symbvm.checks.engine.claim import Run
from symbvm.checks.studies.estimators import Bayes
from symbvm.checks.studies.runner import Cell, Fits, data_set
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Density

TRUTH = (-1.0, 1.0)
ROWS = 200  # of the regression
GROUPS, GROUP_SIZE = 20, 5  # of the random intercept model
FULL_FACTOR = 20  # a full run has so many times the data sets of a default one
STACK = 500  # data sets fitted at once
WARMUP, DRAWS = 100, 300  # of each chain; their noise adds under 1% to a mean squared error

Coding = tuple[int, int]  # the two values of a covariate
ZERO_ONE, PLUS_MINUS = (0, 1), (-1, 1)

VARIANCE_PRIOR = samplers.InverseGamma(1, 1)  # chosen on the normal-error fits of Table 4.2

_MIXTURES = "the texts' mixtures of unit normals, with two modes and with three"
PAPER_LAWS = (
    "The error law E1 is standard normal, E2 is Student's $t_2$, E3 is uniform on $(-3, 3)$, and "
    f"E4 and E5 are {_MIXTURES}"
)
THESIS_LAWS = (
    "In the thesis, E1 to E5 are Student's laws with 1, 2, 4, 8 and 16 degrees of freedom, E6 is "
    f"standard normal, E7 is uniform on $(-3, 3)$, and E8 and E9 are {_MIXTURES}"
)


class MixturePrior(NamedTuple):
    """The two constants of the Dirichlet process, which the texts do not give."""

    base_sd: float
    concentration: float

    def __str__(self) -> str:
        return f"base sd {self.base_sd:g} and concentration {self.concentration:g}"

    def with_coefficient_sd(self, coefficient_sd: float) -> samplers.Prior:
        return replace(
            samplers.Prior.thesis(self.base_sd),
            coefficient_sd=coefficient_sd,
            concentration=self.concentration,
            kernel_variance=VARIANCE_PRIOR,
            effect_variance=VARIANCE_PRIOR,
        )

    def estimator(self) -> Bayes:
        """A short chain, with a flat prior on the coefficients: the texts call theirs diffuse."""
        return Bayes("location", self.with_coefficient_sd(inf), DRAWS, WARMUP)


def paper_laws() -> dict[str, Density]:
    return {
        "E1": laws.normal(),
        "E2": laws.t(2),
        "E3": laws.uniform(),
        "E4": laws.e4(),
        "E5": laws.e5(),
    }


def thesis_laws() -> dict[str, Density]:
    students = {f"E{k + 1}": laws.t(2**k) for k in range(5)}
    return students | {"E6": laws.normal(), "E7": laws.uniform(), "E8": laws.e4(), "E9": laws.e5()}


def mixture_figure(title: str, names: tuple[str, str]) -> Plot:
    x = np.linspace(-8, 8, 161)
    curves = [
        Series(name, x, law.pdf(x)) for name, law in zip(names, (laws.e4(), laws.e5()), strict=True)
    ]
    caption = f"The error densities {names[0]} and {names[1]}, each a mixture of unit normals."
    return Plot(title, "error", "density", curves, caption=caption)


def covariates(rng: Generator, shape: tuple[int, ...], coding: Coding) -> np.ndarray:
    """Two independent fair coins for each row. The texts' models have no intercept."""
    return np.array(coding, dtype=float)[rng.integers(2, size=(*shape, len(TRUTH)))]


def regression(rng: Generator, coding: Coding) -> samplers.Design:
    return samplers.Design(np.zeros(ROWS), covariates(rng, (ROWS,), coding))


def random_intercept(rng: Generator, coding: Coding) -> samplers.Design:
    levels = np.repeat(np.arange(GROUPS), GROUP_SIZE)
    factor = samplers.Factor(levels, np.ones((len(levels), 1)))
    effects = rng.standard_normal(GROUPS)[levels]
    return samplers.Design(effects, covariates(rng, levels.shape, coding), (factor,))


def scaled(run: Run, default: int) -> int:
    """The number of replications that this run's tier makes."""
    return default * (FULL_FACTOR if run.tier == "full" else 1)


def cells(
    design: Callable[[Generator], samplers.Design], error_laws: Mapping[str, Density]
) -> list[Cell]:
    return [Cell(name, design, TRUTH, law) for name, law in error_laws.items()]


def mixture_fits(
    run: Run, study: list[Cell], prior: MixturePrior, replications: int
) -> dict[str, Fits]:
    """The mixture's posterior in each cell, on the first of the data sets that `stacks` gives."""
    fits = complete(run.study(study, {"mixture": prior.estimator()}, replications))
    return {law: by_estimator["mixture"] for law, by_estimator in fits.items()}


def stacks(run: Run, cell: Cell, replications: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The responses and covariates of a study's data sets, `STACK` at a time."""
    seed = run.stream()
    for start in range(0, replications, STACK):
        indices = range(start, min(start + STACK, replications))
        designs = [data_set(cell, index, seed) for index in indices]
        yield np.array([d.response for d in designs]), np.array([d.fixed for d in designs])


def complete(study: dict[str, dict[str, Fits]]) -> dict[str, dict[str, Fits]]:
    """A study whose estimators are to be paired, so that no fit may have failed."""
    for law, by_estimator in study.items():
        for name, fits in by_estimator.items():
            if fits.failures:
                index, cause = min(fits.failures.items())
                raise RuntimeError(
                    f"{name} failed {len(fits.failures)} times under {law}, first in replication"
                    f" {index}: {cause}"
                )
    return study
