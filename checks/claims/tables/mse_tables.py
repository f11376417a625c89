"""Mean squared errors in the random intercept model."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import scipy

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import FALSE_ALARM, Finding, Method, Verdict
from symbvm.checks.evidence.distribution import estimate_is, lies_within
from symbvm.checks.evidence.printed import Entry, cells_agree
from symbvm.checks.evidence.targets import squared_errors
from symbvm.checks.instances import simulations
from symbvm.checks.instances.simulations import GROUP_SIZE, GROUPS, PLUS_MINUS, ZERO_ONE, Coding
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Estimator, Measure
from symbvm.exhibits import Exhibit, Table
from symbvm.symbolic import Density

DRAWS = 250  # their noise adds about 1% to a mean squared error
# The paper states 500 runs and the thesis 300, but their common cells agree to every digit that
# both print. So we take them for one simulation, and allow the larger error.
PRINTED_RUNS = 300
NO_MEAN, NO_VARIANCE = {"t(1)", "t(2)"}, {"t(4)"}  # of the squared error of least squares

LEFT_OUT = (
    "Under t(1) and t(2) the squared error of least squares has no finite mean, and under t(4) no "
    "finite variance, so a few data sets rule those rows. The ratios are precise enough to depend "
    "on the mixture's prior, which is not given."
)

SquaredErrors = dict[str, dict[str, np.ndarray]]  # by law and method, one for each replication


@dataclass(frozen=True, eq=False)
class Published:
    """A printed table. The last method is the mixture, and the last three laws have light tails.

    Each row holds the methods' mean squared errors, then "/", then the ratios to the last method.
    """

    error_laws: Callable[[], dict[str, Density]]
    methods: Mapping[str, Estimator]
    likelihood: str  # the method that is the Gaussian maximum likelihood estimator
    runs: int
    rows: Mapping[str, str]
    figure: str

    @property
    def mixture(self) -> str:
        return list(self.methods)[-1]


PAPER = Published(
    simulations.paper_laws,
    {
        "F": estimators.mixed_model,
        "B1": simulations.published_bayes("normal", DRAWS),
        "B2": simulations.published_bayes("location", DRAWS),
    },
    likelihood="F",
    runs=500,
    rows={
        "E1": "0.027 0.027 0.028 / 0.983 0.983",
        "E2": "0.269 0.263 0.088 / 3.056 2.987",
        "E3": "0.068 0.068 0.049 / 1.404 1.394",
        "E4": "0.127 0.124 0.108 / 1.176 1.156",
        "E5": "0.190 0.188 0.168 / 1.128 1.116",
    },
    figure="The paper's Figure 1",
)
THESIS = Published(
    simulations.thesis_laws,
    {
        "F1": estimators.least_squares,
        "F2": estimators.mixed_model,
        "B1": simulations.published_bayes("normal", DRAWS, grouped=False),
        "B2": simulations.published_bayes("normal", DRAWS),
        "B3": simulations.published_bayes("location", DRAWS),
    },
    likelihood="F2",
    runs=300,
    rows={
        "E1": "244.16 244.62 238.77 243.48 235.27 / 1.04 1.04 1.01 1.03",
        "E2": "0.27 0.27 0.27 0.26 0.09 / 3.07 3.06 3.03 2.99",
        "E3": "0.06 0.05 0.06 0.05 0.05 / 1.35 1.12 1.34 1.11",
        "E4": "0.04 0.03 0.04 0.03 0.03 / 1.35 1.00 1.35 1.00",
        "E5": "0.04 0.03 0.04 0.03 0.03 / 1.50 0.98 1.50 0.98",
        "E6": "0.04 0.03 0.04 0.03 0.03 / 1.50 0.98 1.50 0.98",
        "E7": "0.08 0.07 0.08 0.07 0.05 / 1.62 1.40 1.62 1.39",
        "E8": "0.14 0.13 0.14 0.12 0.11 / 1.28 1.18 1.27 1.16",
        "E9": "0.20 0.19 0.20 0.19 0.17 / 1.17 1.13 1.17 1.12",
    },
    figure="The thesis's Figure 4.1",
)


def _squared_errors(
    run: Run, table: Published, coding: Coding, methods: Mapping[str, Estimator]
) -> SquaredErrors:
    design = partial(simulations.random_intercept, coding=coding)
    runs = simulations.scaled(run, table.runs)
    study = simulations.simulate(run, design, table.error_laws(), methods, runs)
    return {
        law: {method: squared_errors(fits) for method, fits in by_method.items()}
        for law, by_method in study.items()
    }


def _row(
    table: Published, law: str, ours: dict[str, np.ndarray]
) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """The entries of the methods that were run, and their ratios if the mixture is among them."""
    name, runs = table.error_laws()[law].name, len(ours[table.likelihood])
    means, ratios = (
        dict(zip(table.methods, part.split(), strict=False)) for part in table.rows[law].split("/")
    )

    def entry(text: str, measure: Measure, decides: bool) -> Entry:
        if name in NO_MEAN:
            return Entry(text, np.nan, float(measure.value), np.nan, decides=False)
        return Entry.positive(text, measure, runs / PRINTED_RUNS, decides)

    return (
        {m: entry(means[m], Measure.mean(ours[m]), name not in NO_VARIANCE) for m in ours},
        {
            m: entry(text, Measure.ratio(ours[m], ours[table.mixture]), decides=False)
            for m, text in ratios.items()
            if table.mixture in ours
        },
    )


def _cells(table: Published, squares: SquaredErrors, *exhibits: Exhibit) -> Finding:
    rows = {law: _row(table, law, ours) for law, ours in squares.items()}
    grids = {"Mean squared error": {law: means for law, (means, _) in rows.items()}}
    if table.mixture in squares["E1"]:
        grids[f"Ratio to {table.mixture}"] = {law: ratios for law, (_, ratios) in rows.items()}
    runs = len(squares["E1"][table.likelihood])
    label = f"The mean squared errors agree with the printed ones ({runs} runs)"
    return cells_agree(label, grids, LEFT_OUT, exhibits)


def _orderings(table: Published, squares: SquaredErrors) -> Iterator[Finding]:
    rival, mixture = table.likelihood, table.mixture
    light = list(squares)[-3:]
    ratios, errors = np.array(
        [Measure.ratio(squares[law][rival], squares[law][mixture]) for law in light]
    ).T
    yield estimate_is(
        f"Under none of {', '.join(light)} is {mixture} worse than {rival}",
        ratios,
        errors,
        1,
        ">=",
        names=light,
    )
    # One law alone gives too little power at the published size.
    average = Measure(ratios.mean(), np.hypot.reduce(errors) / len(light))
    yield lies_within(
        f"On average over them {mixture} is better",
        {f"Mean squared error, {rival}/{mixture}": average},
        1,
    )
    nearer = Measure.mean(squares["E2"][mixture] < squares["E2"][rival])
    yield lies_within(
        f"Under t(2), {mixture} is nearer the truth than {rival} in most data sets",
        {"Share": nearer},
        0.5,
    )


def _reproduce(run: Run, table: Published) -> Iterator[Finding]:
    squares = _squared_errors(run, table, PLUS_MINUS, table.methods)
    medians = [
        [law, *(f"{np.median(each):.3f}" for each in row.values())] for law, row in squares.items()
    ]
    note = "Medians exist under every law, but none is printed to compare them with."
    *_, two_modes, three_modes = squares
    yield _cells(
        table,
        squares,
        Table("Our median squared error", ["", *table.methods], medians, note=note),
        simulations.mixture_figure(table.figure, (two_modes, three_modes)),
    )
    yield from _orderings(table, squares)


def _likelihood_column(run: Run, table: Published, coding: Coding) -> Iterator[Finding]:
    """The column that depends on no prior."""
    methods = {table.likelihood: table.methods[table.likelihood]}
    yield _cells(table, _squared_errors(run, table, coding, methods))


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


def _design_gives_the_table(run: Run, coding: Coding) -> Iterator[Finding]:
    bound, printed = information_bound(coding), float(PAPER.rows["E1"].split()[0])
    # A mean of squared normal errors varies most when one direction holds all of the variance.
    least = float(bound) * scipy.stats.chi2.ppf(FALSE_ALARM, PRINTED_RUNS) / PRINTED_RUNS
    yield Finding(
        "Under normal errors, the printed error of F respects the information bound",
        printed >= least,
        Method.SIMULATION,
        f"The bound for an unbiased estimator is exactly {bound} = {float(bound):.4f}. Chance could"
        f" take a mean over {PRINTED_RUNS} runs down to {least:.4f}. The paper prints {printed}.",
        FALSE_ALARM,
    )
    yield from _likelihood_column(run, PAPER, coding)


DESIGN = (
    r"$X_{ij} = \theta^T Z_{ij} + b_i + \epsilon_{ij}$ in 20 groups of 5, with "
    r"$\theta_0 = (-1, 1)^T$ and standard normal $b_i$",
    r"The error is $|\hat\theta - \theta_0|^2$, summed over the two coefficients",
)
CODED = "The covariates are independent, and ±1 with equal chances (erratum X17)"
AS_STATED = (
    "With covariates 0 and 1, the Gaussian maximum likelihood estimator has the printed errors."
)
NOTE = (
    "The mean squared errors under the laws with a finite fourth moment decide, with the mixture's "
    "lead. The other cells are shown, and mismatches are marked where a standard error exists. "
    "Under $t_2$ our mixture typically gains less than is printed, as errors beyond its base "
    f"measure fit poorly. {simulations.PRIOR_NOTE}"
)

TABLE_2 = Claim(
    id="P-table-2",
    title="Mean squared errors of three estimators under five laws",
    source="Paper, Table 2",
    statement=(
        "The Gaussian maximum likelihood estimator (F), the normal-error posterior mean (B1) and "
        "the symmetrised Dirichlet mixture's posterior mean (B2) have the printed mean squared "
        "errors, and B2 leads when the errors are not normal."
    ),
    hypotheses=(*DESIGN, CODED, simulations.PAPER_LAWS),
    expected=Verdict.SUPPORTED,
    check=partial(_reproduce, table=PAPER),
    controls=(Variant(AS_STATED, partial(_likelihood_column, table=PAPER, coding=ZERO_ONE)),),
    note=(
        f"{NOTE} Every cell, ratios included, rounds to its counterpart in the thesis's Table 4.1, "
        "which states 300 runs to the paper's 500. The two tables thus appear to be one "
        "simulation, and we allow the printed cells the error of 300 runs."
    ),
    slow=True,
    threaded=True,
)

TABLE_4_1 = Claim(
    id="T-table-4.1",
    title="Mean squared errors of five estimators under nine laws",
    source="Thesis, Table 4.1",
    statement=(
        "Least squares (F1), the Gaussian maximum likelihood estimator (F2), their Bayesian "
        "counterparts (B1, B2) and the symmetrised Dirichlet mixture's posterior mean (B3) have "
        "the printed mean squared errors, and B3 leads under E2 and E7 to E9."
    ),
    hypotheses=(
        *DESIGN,
        CODED,
        simulations.THESIS_LAWS,
        "The intercepts' variance, which the thesis omits, is the paper's",
    ),
    expected=Verdict.SUPPORTED,
    check=partial(_reproduce, table=THESIS),
    controls=(Variant(AS_STATED, partial(_likelihood_column, table=THESIS, coding=ZERO_ONE)),),
    note=(
        f"{NOTE} Under Cauchy errors this prior holds our Bayesian estimates in, so their errors "
        "are far below the printed ones."
    ),
    slow=True,
    threaded=True,
)

X17 = Claim(
    id="erratum-X17",
    title="The printed errors do not fit covariates of 0 and 1",
    source="Paper, section 5 and Table 2; thesis, section 4.2 and Table 4.1",
    statement=(
        "The printed mean squared errors come from two independent Bernoulli(1/2) covariates, with "
        "the values 0 and 1."
    ),
    hypotheses=(*DESIGN, simulations.PAPER_LAWS),
    expected=Verdict.REFUTED,
    check=partial(_design_gives_the_table, coding=ZERO_ONE),
    erratum=Erratum(
        correction=Variant(
            "They are those of two independent covariates that are ±1 with equal chances.",
            partial(_design_gives_the_table, coding=PLUS_MINUS),
        ),
        consequence="misleads",
        effect=(
            "Only the description of the design is touched. With the values 0 and 1 the errors "
            "are about three times those printed; with ±1 the tables are recovered."
        ),
    ),
    note=(
        "Other covariates with mean 0 and variance 1 have the same information, so the tables do "
        "not single out ±1. F is unbiased, by symmetry, and so the bound applies to it."
    ),
    slow=True,
)
