"""The method without symmetry."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm import samplers
from symbvm.checks.engine.claim import Claim, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import lies_within, proportion_is
from symbvm.checks.instances import simulations
from symbvm.checks.instances.simulations import ROWS, TRUTH
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Cell, Estimator, Fits, Measure
from symbvm.exhibits import Exhibit, Plot, Series, Table
from symbvm.symbolic import Density

RUNS, PLOTTED_RUNS, DRAWS = 100, 12, 300
# What so many runs can establish. The errors' sd is 2.4, and the intercept's standard error 0.17.
MODE, NEAR, GREATEST_BIAS = -1, 0.5, 0.05
SELDOM, USUALLY = 0.2, 0.65
LEAST_SHIFT = 0.1  # that the control must reject
PLAIN, DEFAULT, UNBIASED = "the plain posterior", "symbvm.fit", "least squares"


def claims() -> Iterator[Claim]:
    yield Claim(
        id="skewed-errors",
        scope="instance",
        title="Under skewed errors the posterior misses the mean",
        source="Beyond the texts",
        statement=(
            r"Let the errors follow $0.8 N(-1, 1) + 0.2 N(4, 2^2)$, which has mean 0. The plain "
            "posterior takes them as symmetric. Its intercept is usually off by about their mode, "
            f"${MODE}$, and its 95% interval covers at most {SELDOM:.0%} of the time. symbvm.fit "
            f"sees the skew and moves to least squares: its bias is within {GREATEST_BIAS} of 0, "
            f"and its interval usually covers. “Usually” means at least {USUALLY:.0%} of the time."
        ),
        hypotheses=(f"$n = {ROWS}$, with an intercept and a standard normal covariate",),
        expected=Verdict.SUPPORTED,
        check=_check,
        controls=(
            Variant(
                f"The bias of symbvm.fit stays as small if its estimate moves by {LEAST_SHIFT}.",
                lambda run: [_unbiased(run, LEAST_SHIFT)],
                smallest_error=f"a bias of {LEAST_SHIFT} in symbvm.fit",
            ),
            Variant(
                "The plain posterior covers as often as is stated for symbvm.fit.",
                lambda run: [_usually_covers(run, PLAIN)],
            ),
        ),
        note=(
            "No theorem is touched, as all assume symmetry. The claim passes only if each "
            "confidence interval lies wholly within its bounds. Those for the shares are what "
            f"{RUNS} data sets can establish, and the table gives the counts."
        ),
        slow=True,
    )


def _design(rng: np.random.Generator) -> samplers.Design:
    fixed = np.column_stack([np.ones(ROWS), rng.standard_normal(ROWS)])
    return samplers.Design(np.zeros(ROWS), fixed)


def _study(run: Run) -> dict[str, Fits]:
    law = Density.mixture(weights=[4, 1], locations=[-1, 4], scales=[1, 2])
    contenders: dict[str, Estimator] = {
        PLAIN: estimators.Bayes("location-scale", draws=DRAWS),
        DEFAULT: partial(estimators.default, chains=1, draws=DRAWS),
        UNBIASED: estimators.least_squares,
    }
    study = run.study([Cell("errors", _design, TRUTH, law)], contenders, RUNS)
    return simulations.complete(study)["errors"]


def _unbiased(run: Run, shift: float = 0) -> Finding:
    study = run.once(_study)
    # Least squares is unbiased, and moves with symbvm.fit. Taking it away removes only noise.
    gaps = study[DEFAULT].errors[:, 0] + shift - study[UNBIASED].errors[:, 0]
    return lies_within(
        f"The intercept of {DEFAULT} has a bias within {GREATEST_BIAS} of 0",
        {f"Its mean difference from least squares, over {RUNS} data sets": Measure.mean(gaps)},
        -GREATEST_BIAS,
        GREATEST_BIAS,
        degrees=RUNS - 1,
    )


def _hits(run: Run, name: str) -> int:
    return int(run.once(_study)[name].covered[:, 0].sum())


def _usually_covers(run: Run, name: str) -> Finding:
    label = f"The interval of {name} covers the intercept at least {USUALLY:.0%} of the time"
    return proportion_is(label, _hits(run, name), RUNS, USUALLY, ">=")


def _check(run: Run) -> Iterator[Finding]:
    study = run.once(_study)
    exhibits: list[Exhibit] = [_intervals_plot(study), _coverage_table(study)]
    label = f"The error of {PLAIN}'s intercept is usually within {NEAR} of ${MODE}$"
    at_mode = np.sum(np.abs(study[PLAIN].errors[:, 0] - MODE) < NEAR)
    yield replace(proportion_is(label, at_mode, RUNS, USUALLY, ">="), exhibits=exhibits)
    label = f"The interval of {PLAIN} covers the intercept at most {SELDOM:.0%} of the time"
    yield proportion_is(label, _hits(run, PLAIN), RUNS, SELDOM, "<=")
    yield _unbiased(run)
    yield _usually_covers(run, DEFAULT)


def _intervals_plot(study: Mapping[str, Fits]) -> Plot:
    runs, series = np.arange(PLOTTED_RUNS), []
    for name in (PLAIN, DEFAULT):
        value, _, lower, upper = (field[runs, 0] for field in study[name].estimates)
        series.append(Series(name, runs + 1, value, "points", limits=(lower, upper)))
    series.append(Series("the truth", [1, PLOTTED_RUNS], [TRUTH[0]] * 2, "reference"))
    caption = (
        f"{PLOTTED_RUNS} regressions on {ROWS} rows, with errors that have mean 0 and are skewed "
        "to the right. The plain posterior takes them as symmetric."
    )
    return Plot("95% intervals for the intercept", "data set", "intercept", series, caption=caption)


def _coverage_table(study: Mapping[str, Fits]) -> Table:
    rows = [[name, *map(str, fits.covered.sum(axis=0))] for name, fits in study.items()]
    return Table(f"Intervals that cover, of {RUNS}", ["Estimator", "Intercept", "Slope"], rows)


CLAIMS = tuple(claims())
