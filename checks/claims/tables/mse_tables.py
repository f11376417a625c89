"""Mean squared errors in the random intercept model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import scipy

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Remark, Run, Variant
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method, Verdict
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.printed import Entries, Entry, cells_agree, columns_agree
from symbvm.checks.instances import printed_tables, prior_search, simulations
from symbvm.checks.instances.normal_fits import intercept_fits
from symbvm.checks.instances.printed_tables import THESIS_RUNS, Printed
from symbvm.checks.instances.simulations import (
    GROUP_SIZE,
    GROUPS,
    PLUS_MINUS,
    TRUTH,
    VARIANCE_PRIOR,
    ZERO_ONE,
    Coding,
)
from symbvm.checks.studies.runner import Cell, Measure
from symbvm.exhibits import Table
from symbvm.samplers.classical.rivals import least_squares

MIXTURE_RUNS = 400
CLOSED_FORM_RUNS = 1500  # the printed cells' own error then rules the comparison
LEAST_ERROR_FACTOR, LEAST_RATIO_FACTOR = 1.3, 1.1  # that the controls must reject

LEAST_SQUARES, LIKELIHOOD = "least squares", "maximum likelihood"
NORMAL_POSTERIOR, MIXTURE = "normal posterior", "mixture"
# Error laws go by the thesis's names.
NORMAL, T_2, LIGHT_TAILS = "E6", "E2", ("E7", "E8", "E9")
INFINITE_VARIANCE = ("E1", "E2")

SquaredErrors = Mapping[str, Mapping[str, np.ndarray]]  # by law and estimator, for each data set


@dataclass(frozen=True)
class Published:
    """A printed table, with the error law of each row and the estimator of each column."""

    name: str
    laws: Mapping[str, str]
    estimators: Mapping[str, str]
    errors: Printed
    ratios: Printed


TABLES = (
    Published(
        "Table 2",
        laws={"E1": "E6", "E2": "E2", "E3": "E7", "E4": "E8", "E5": "E9"},
        estimators={"F": LIKELIHOOD, "B1": NORMAL_POSTERIOR, "B2": MIXTURE},
        errors=printed_tables.TABLE_2_ERRORS,
        ratios=printed_tables.TABLE_2_RATIOS,
    ),
    Published(
        "Table 4.1",
        laws={law: law for law in printed_tables.TABLE_4_1_ERRORS},
        # With a flat prior and no random effect, the posterior mean B1 is least squares.
        estimators={
            "F1": LEAST_SQUARES,
            "F2": LIKELIHOOD,
            "B1": LEAST_SQUARES,
            "B2": NORMAL_POSTERIOR,
            "B3": MIXTURE,
        },
        errors=printed_tables.TABLE_4_1_ERRORS,
        ratios=printed_tables.TABLE_4_1_RATIOS,
    ),
)
DESIGN = (
    r"$X_{ij} = \theta^T Z_{ij} + b_i + \epsilon_{ij}$ in 20 groups of 5, with "
    r"$\theta_0 = (-1, 1)^T$ and standard normal $b_i$. The thesis omits their variance, so we "
    "take the paper's",
    r"The squared error is $|\hat\theta - \theta_0|^2$, summed over the two coefficients",
    simulations.PAPER_LAWS,
    simulations.THESIS_LAWS,
)
LEFT_OUT = (
    "Cauchy and t(2) errors have no finite variance, so a few data sets rule those rows, and their "
    "cells have no standard error."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="P-table-2-corrected",
        formerly=("P-table-2", "T-table-4.1"),
        scope="corrected",
        covers={
            "T-table-4.1-corrected": Covered("corrected", "The rows E3 to E9, and the lead in E2.")
        },
        title="With covariates of ±1, Tables 2 and 4.1 are reproduced",
        source="Paper, Table 2; thesis, Table 4.1; both as corrected in erratum X17",
        statement=(
            "Let the two covariates be ±1, and not 0 or 1 as printed. Under each error law with a "
            "finite variance, the estimators then have the printed mean squared errors, and the "
            "printed ratios to that of the mixture. They are least squares (F1 in the thesis), the "
            "Gaussian maximum likelihood estimator (F in the paper, F2 in the thesis), their "
            "Bayesian counterparts with normal errors (B1 in the paper; B1 and B2 in the thesis), "
            "and the posterior mean of the symmetrised Dirichlet mixture (B2 in the paper, B3 in "
            "the thesis). The mixture leads under $t_2$ errors, and on average over the uniform "
            "law and the two mixtures."
        ),
        hypotheses=(*DESIGN, prior_search.hypothesis()),
        expected=Verdict.SUPPORTED,
        check=_reproduce,
        controls=(
            Variant(
                "The mixture and the Gaussian maximum likelihood estimator change columns.",
                _with_columns_swapped,
            ),
            *(
                Variant(
                    f"Every mean squared error is {factor:.2f} times the printed one.",
                    partial(_with_errors_scaled, 1 / factor, tuple(TABLES[1].estimators.values())),
                    smallest_error=f"mean squared errors all too {size} by a factor of "
                    f"{LEAST_ERROR_FACTOR}",
                )
                for size, factor in _both_ways(LEAST_ERROR_FACTOR)
            ),
            *(
                Variant(
                    f"Every ratio to the mixture is {factor:.2f} times the printed one.",
                    partial(_with_errors_scaled, factor, (MIXTURE,)),
                    smallest_error=f"ratios all too {size} by a factor of {LEAST_RATIO_FACTOR}",
                )
                for size, factor in _both_ways(LEAST_RATIO_FACTOR)
            ),
        ),
        note=(
            "The mixture's prior was chosen on Table 1, so these cells are predictions. Every cell "
            "of Table 2 rounds to its counterpart in Table 4.1, though the paper states 500 runs "
            f"and the thesis {THESIS_RUNS}. We take them for one simulation, and allow the printed "
            f"cells the error of {THESIS_RUNS} runs. That error limits the check: it cannot tell "
            "a frequentist column from its Bayesian counterpart, which differs by 1% or 2%. "
            "Under $t_2$ errors, where no cell decides, our mixture's mean squared error is "
            "typically about 0.06, which is below the printed 0.088."
        ),
        remarks=(
            Remark(
                "In Table 4.1 the rows E5 and E6 agree in all nine figures, though they are for "
                "$t_{16}$ and for normal errors. One may be a copy of the other, but each is "
                "within Monte Carlo error of ours."
            ),
        ),
        slow=True,
        threaded=True,
    )
    yield Claim(
        id="erratum-X17",
        scope="whole",
        covers={
            "P-table-2": Covered("whole", "With the printed design, column F is not reproduced."),
            "T-table-4.1": Covered("whole", "With the printed design, F1 and F2 are not."),
        },
        title="The printed errors do not fit covariates of 0 and 1",
        source="Paper, section 5 and Table 2; thesis, section 4.2 and Table 4.1",
        statement=(
            "The printed mean squared errors come from two independent Bernoulli(1/2) covariates, "
            "with the values 0 and 1."
        ),
        hypotheses=DESIGN,
        expected=Verdict.REFUTED,
        check=partial(_design_gives_the_tables, coding=ZERO_ONE),
        erratum=Erratum(
            correction=Variant(
                "They are those of two independent covariates that are ±1 with equal chances.",
                partial(_design_gives_the_tables, coding=PLUS_MINUS),
            ),
            consequence="misleads",
            effect=(
                "Only the description of the design is touched. With the values 0 and 1 the errors "
                "are about three times those printed. With ±1 both tables are reproduced."
            ),
        ),
        note=(
            "The columns compared are least squares (F1) and the Gaussian maximum likelihood "
            "estimator (F and F2), which need no prior. The latter is unbiased, by symmetry, so "
            "the information bound applies to it. Other covariates with mean 0 and variance 1 have "
            "the same information, so the tables do not single out ±1."
        ),
        slow=True,
    )


def _both_ways(factor: float) -> list[tuple[str, float]]:
    return [("large", factor), ("small", 1 / factor)]


def _cells(coding: Coding) -> list[Cell]:
    design = partial(simulations.random_intercept, coding=coding)
    return simulations.cells(design, simulations.thesis_laws())


def _closed_forms(run: Run, cell: Cell, runs: int) -> dict[str, np.ndarray]:
    estimates = [
        (least_squares(*data).value, *intercept_fits(*data, GROUP_SIZE, VARIANCE_PRIOR))
        for data in simulations.stacks(run, cell, runs)
    ]
    squares = np.sum((np.concatenate(estimates, axis=1) - TRUTH) ** 2, axis=-1)
    return dict(zip((LEAST_SQUARES, LIKELIHOOD, NORMAL_POSTERIOR), squares, strict=True))


def _squared_errors(run: Run) -> SquaredErrors:
    """The mixture is fitted to the first of the data sets only."""
    cells, runs = _cells(PLUS_MINUS), simulations.scaled(run, MIXTURE_RUNS)
    mixture = simulations.mixture_fits(run, cells, prior_search.chosen(), runs)
    return {
        cell.name: _closed_forms(run, cell, simulations.scaled(run, CLOSED_FORM_RUNS))
        | {MIXTURE: np.sum(mixture[cell.name].errors ** 2, axis=1)}
        for cell in cells
    }


def _paired(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return one[: len(other)], other[: len(one)]


def _entry(
    printed: str, law: str, squares: Mapping[str, np.ndarray], estimator: str, is_ratio: bool
) -> Entry:
    samples = _paired(squares[estimator], squares[MIXTURE]) if is_ratio else (squares[estimator],)
    ours = Measure.ratio(*samples) if is_ratio else Measure.mean(*samples)
    if law in INFINITE_VARIANCE:
        return Entry(printed, np.nan, float(ours.value), np.nan, decides=False)
    return Entry.positive(printed, ours, len(samples[0]) / THESIS_RUNS)


def _grids(squares: SquaredErrors) -> dict[str, Entries]:
    """Each printed cell for which `squares` has the estimators."""
    grids: dict[str, Entries] = {}
    for table in TABLES:
        parts = [("Mean squared error", table.errors, False)]
        if MIXTURE in squares[NORMAL]:
            parts.append(("Ratio to the mixture's mean squared error", table.ratios, True))
        for quantity, printed, is_ratio in parts:
            grids[f"{quantity}, {table.name}"] = {
                row: {
                    column: _entry(cell, law, squares[law], table.estimators[column], is_ratio)
                    for column, cell in printed[row].items()
                    if table.estimators[column] in squares[law]
                }
                for row, law in table.laws.items()
            }
    return grids


def _agreement(squares: SquaredErrors) -> Iterator[Finding]:
    grids, runs = _grids(squares), sorted({len(each) for each in squares[NORMAL].values()})
    yield cells_agree(
        f"Each cell agrees with the printed one, on {runs[0]:,} data sets a law for the mixture "
        f"and {runs[-1]:,} for the other estimators",
        grids,
        LEFT_OUT,
        [_medians(squares), simulations.mixture_figure("The thesis's Figure 4.1", ("E8", "E9"))],
    )
    yield columns_agree("No column is too high or too low as a whole", grids)


def _medians(squares: SquaredErrors) -> Table:
    return Table(
        "Our median squared error",
        ["Errors", *(name.capitalize() for name in squares[NORMAL])],
        [[law, *(f"{np.median(x):.3f}" for x in row.values())] for law, row in squares.items()],
        note="The laws have the thesis's names. Medians always exist, but the texts print none.",
    )


def _reproduce(run: Run) -> Iterator[Finding]:
    squares = run.once(_squared_errors)
    yield from _agreement(squares)
    pairs = {law: _paired(row[LIKELIHOOD], row[MIXTURE]) for law, row in squares.items()}
    # One law alone gives too little power at the published size.
    ratios, errors = np.array([Measure.ratio(*pairs[law]) for law in LIGHT_TAILS]).T
    average = Measure(ratios.mean(), np.hypot.reduce(errors) / len(ratios))
    yield lies_within(
        "On average over the uniform law and the two mixtures, the mixture has a smaller mean "
        "squared error than Gaussian maximum likelihood",
        {"The ratio of the latter's to the mixture's": average},
        low=1,
    )
    yield lies_within(
        "Under $t_2$ errors the mixture has the smaller squared error, in geometric mean",
        {"The mean logarithm of that ratio": Measure.mean(np.log(np.divide(*pairs[T_2])))},
        low=0,
    )


def _with_columns_swapped(run: Run) -> Iterator[Finding]:
    yield from _without_exhibits(
        {
            law: {**row, MIXTURE: row[LIKELIHOOD], LIKELIHOOD: row[MIXTURE]}
            for law, row in run.once(_squared_errors).items()
        }
    )


def _with_errors_scaled(factor: float, estimators: tuple[str, ...], run: Run) -> Iterator[Finding]:
    """To divide our errors by a factor is to multiply the printed ones by it."""
    yield from _without_exhibits(
        {
            law: {name: each * (factor if name in estimators else 1) for name, each in row.items()}
            for law, row in run.once(_squared_errors).items()
        }
    )


def _without_exhibits(squares: SquaredErrors) -> Iterator[Finding]:
    return (replace(finding, exhibits=()) for finding in _agreement(squares))


def information_bound(coding: Coding) -> Fraction:
    """The trace of the inverse information for θ, with normal errors and known unit variances.

    A group has precision I - 11'/(m + 1). Its information for θ is the mean of Z'(I - 11'/(m + 1))Z
    over all the equally likely values of its two covariates.
    """
    columns = list(product(coding, repeat=GROUP_SIZE))

    def form(u: tuple[int, ...], v: tuple[int, ...]) -> Fraction:
        return sum(a * b for a, b in zip(u, v, strict=True)) - Fraction(
            sum(u) * sum(v), GROUP_SIZE + 1
        )

    diagonal = sum((form(u, u) for u in columns), Fraction()) / len(columns)
    across = sum((form(u, v) for u in columns for v in columns), Fraction()) / len(columns) ** 2
    return (1 / (diagonal + across) + 1 / (diagonal - across)) / GROUPS


def _design_gives_the_tables(run: Run, coding: Coding) -> Iterator[Finding]:
    bound, printed = information_bound(coding), float(printed_tables.TABLE_2_ERRORS["E1"]["F"])
    # A mean of squared normal errors varies most when one direction holds all of the variance.
    least = float(bound) * scipy.stats.chi2.ppf(FALSE_ALARM, THESIS_RUNS) / THESIS_RUNS
    yield Finding(
        "Under normal errors, the printed error of F respects the information bound",
        printed >= least,
        Method.SIMULATION,
        f"The bound for an unbiased estimator is exactly {bound} = {float(bound):.4f}. Chance could"
        f" take a mean over {THESIS_RUNS} runs down to {least:.4f}. The paper prints {printed}.",
        FALSE_ALARM,
    )
    runs = simulations.scaled(run, THESIS_RUNS)
    squares = {cell.name: _closed_forms(run, cell, runs) for cell in _cells(coding)}
    for row in squares.values():
        del row[NORMAL_POSTERIOR]
    label = (
        f"The columns that need no prior agree with the printed ones, on {runs:,} data sets a law"
    )
    yield cells_agree(label, _grids(squares), LEFT_OUT)


CLAIMS = tuple(claims())
