"""The method without symmetry."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import proportion_is
from symbvm.checks.instances import laws, simulations
from symbvm.checks.instances.simulations import ROWS, TRUTH
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Cell, Estimator, Fits
from symbvm.exhibits import Plot, Series, Table
from symbvm.symbolic import Density

RUNS, PLOTTED_RUNS, DRAWS = 40, 12, 500
SELDOM, OFTEN = 0.05, 0.9
PLAIN, GUARDED = "the plain posterior", "symbvm.fit"


def _design(rng: np.random.Generator) -> samplers.Design:
    fixed = np.column_stack([np.ones(ROWS), rng.standard_normal(ROWS)])
    return samplers.Design(np.zeros(ROWS), fixed)


def _study(run: Run, skewed: bool) -> dict[str, Fits]:
    law = Density.mixture([4, 1], [-1, 4], [1, 2]) if skewed else laws.contaminated()
    contenders: dict[str, Estimator] = {PLAIN: estimators.Bayes("location-scale", draws=DRAWS)}
    if skewed:
        contenders[GUARDED] = partial(estimators.default, chains=1, draws=DRAWS)
    study = run.study([Cell("errors", _design, TRUTH, law)], contenders, RUNS)
    return simulations.complete(study)["errors"]


def _misses_mean(run: Run, skewed: bool = True) -> Iterator[Finding]:
    hits = run.once(_study, skewed)[PLAIN].covered[:, 0].sum()
    label = f"The coverage of {PLAIN} is not found to be over {SELDOM} ({RUNS} runs)"
    yield proportion_is(label, hits, RUNS, SELDOM, "<=")


def _finds_mean(run: Run, name: str = GUARDED) -> Iterator[Finding]:
    hits = run.once(_study, True)[name].covered[:, 0].sum()
    label = f"The coverage of {name} is not found to be under {OFTEN} ({RUNS} runs)"
    yield proportion_is(label, hits, RUNS, OFTEN, ">=")


def _check(run: Run) -> Iterator[Finding]:
    fits = run.once(_study, True)
    for finding in _misses_mean(run):
        yield replace(finding, exhibits=[_intervals_plot(fits), _coverage_table(fits)])
    yield from _finds_mean(run)


def _intervals_plot(study: Mapping[str, Fits]) -> Plot:
    runs, series = np.arange(PLOTTED_RUNS), []
    for name, fits in study.items():
        lower, upper = fits.estimates.lower[runs, 0], fits.estimates.upper[runs, 0]
        series.append(Series(name, runs + 1, (lower + upper) / 2, "points", (upper - lower) / 2))
    series.append(Series("the truth", [1, PLOTTED_RUNS], [TRUTH[0]] * 2, "reference"))
    return Plot("95% intervals for the intercept", "data set", "intercept", series)


def _coverage_table(study: Mapping[str, Fits]) -> Table:
    rows = [[name, *map(str, fits.covered.sum(axis=0))] for name, fits in study.items()]
    return Table(f"Intervals that cover, of {RUNS}", ["Estimator", "Intercept", "Slope"], rows)


SKEW = Claim(
    id="skewed-errors",
    title="Under skewed errors the posterior misses the mean",
    source="Beyond the texts",
    statement=(
        r"Let the errors follow $0.8 N(-1, 1) + 0.2 N(4, 2^2)$, which has mean 0. The posterior "
        "that takes them as symmetric settles near their mode, and its 95% interval seldom covers "
        "the intercept. symbvm.fit tests for skew and then estimates the mean by least squares, "
        "with an interval that usually covers."
    ),
    hypotheses=(f"$n = {ROWS}$, with an intercept and a standard normal covariate",),
    expected=Verdict.SUPPORTED,
    check=_check,
    controls=(
        Variant(
            r"The posterior misses as often under the symmetric $0.9 N(0, 1) + 0.1 N(0, 5^2)$.",
            partial(_misses_mean, skewed=False),
        ),
        Variant(
            "The plain posterior covers as often as symbvm.fit.", partial(_finds_mean, name=PLAIN)
        ),
    ),
    note=f"No theorem is touched, as all assume symmetry. {RUNS} runs detect only gross misses.",
    slow=True,
)
