"""The designs, error laws and estimators of the simulations in the two texts."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from symbvm import samplers
from symbvm.checks.engine.claim import Run
from symbvm.checks.instances import laws
from symbvm.checks.studies.estimators import Bayes
from symbvm.checks.studies.runner import Cell, Estimator, Fits
from symbvm.exhibits import Plot, Series
from symbvm.symbolic import Density

TRUTH = (-1.0, 1.0)
ROWS = 200  # of the regression
GROUPS, GROUP_SIZE = 20, 5  # of the random intercept model
FULL_FACTOR = 20

Coding = tuple[int, int]  # the two values of a covariate
ZERO_ONE, PLUS_MINUS = (0, 1), (-1, 1)

_MIXTURES = "the normal mixtures with two and three modes"
PAPER_LAWS = (
    f"E1 is standard normal, E2 is $t_2$, E3 is uniform on $(-3, 3)$, and E4 and E5 are {_MIXTURES}"
)
THESIS_LAWS = (
    "E1 to E5 are Student's laws with 1, 2, 4, 8 and 16 degrees of freedom, E6 is standard normal, "
    f"E7 is uniform on $(-3, 3)$, and E8 and E9 are {_MIXTURES}"
)
PRIOR_NOTE = (
    r"The texts do not give the priors' constants. We use $N(0, 10^2)$ for each coefficient and "
    r"$IG(1, 1)$ for each variance, which recover the normal-error fits of the thesis's Table 4.2, "
    r"and a Dirichlet process with concentration 1 and base $N(0, 3^2)$, fitted to no table."
)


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
    return Plot(title, "error", "density", curves)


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


def published_bayes(errors: samplers.Errors, draws: int, grouped: bool = True) -> Bayes:
    return Bayes(errors, samplers.Prior.thesis(), draws, grouped=grouped)


def scaled(run: Run, published: int) -> int:
    """The number of replications that this run's tier makes."""
    return published * (FULL_FACTOR if run.tier == "full" else 1)


def simulate(
    run: Run,
    design: Callable[[Generator], samplers.Design],
    error_laws: Mapping[str, Density],
    estimators: Mapping[str, Estimator],
    replications: int,
) -> dict[str, dict[str, Fits]]:
    """The fits by law and estimator."""
    cells = [Cell(name, design, TRUTH, law) for name, law in error_laws.items()]
    return complete(run.study(cells, estimators, replications))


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
