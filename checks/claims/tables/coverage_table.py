"""The paper's coverage study."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from symbvm.checks.engine.claim import Claim, Covered, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.printed import Entry, cells_agree, columns_agree, undecided_if_failed
from symbvm.checks.instances import prior_search, simulations
from symbvm.checks.instances.normal_fits import regression_posterior, student_scale
from symbvm.checks.instances.printed_tables import PAPER_RUNS, TABLE_1_COVERAGE, TABLE_1_LENGTHS
from symbvm.checks.instances.simulations import ROWS, TRUTH, VARIANCE_PRIOR, ZERO_ONE, paper_laws
from symbvm.checks.studies.runner import Measure
from symbvm.samplers.classical.rivals import LEVEL, Estimates, least_squares

MIXTURE_RUNS = 300  # enough to see a length that is wrong by a tenth
ORDERING_RUNS = 120
CLOSED_FORM_RUNS = 2000  # the printed cells' own error then rules the comparison
DESIGNS, ERROR_VECTORS = 100, 5000  # every pair is a data set; the errors vary the more
SHORTER_FOR_TABLE, SHORTER_FOR_NOMINAL, LONGER_MIXTURE = 0.8, 0.93, 1.25  # the controls' lengths
NEAR_NOMINAL = (0.94, 0.96)
NON_NORMAL = ("E2", "E3", "E4", "E5")
PARAMETRIC, MIXTURE = ("F", "B1"), "B2"

Study = Mapping[str, Mapping[str, Estimates]]  # by law and method

DESIGN = (
    r"$X_i = \theta^T Z_i + \epsilon_i$ with $n = 200$, $\theta_0 = (-1, 1)^T$ and two independent "
    r"Bernoulli(1/2) covariates; the 95% interval is for $\theta_1$",
    simulations.PAPER_LAWS,
)
METHODS = (
    "least squares (F), the posterior with normal errors (B1) and the posterior of the symmetrised "
    "Dirichlet mixture (B2)"
)
KEEPS_COVERAGE = (
    "Under each of the non-normal laws E2 to E5, the 95% intervals of least squares (F) and of the "
    "posterior with normal errors (B1) cover with a probability between "
    f"{NEAR_NOMINAL[0]:.0%} and {NEAR_NOMINAL[1]:.0%}."
)


def claims() -> Iterator[Claim]:
    yield Claim(
        id="P-table-1",
        scope="whole",
        title="Table 1's coverages are reproduced, but not all of its lengths",
        source="Paper, Table 1",
        statement=(
            f"The intervals of {METHODS} have the printed coverages, and the printed mean lengths "
            "relative to B2's."
        ),
        hypotheses=(*DESIGN, prior_search.hypothesis()),
        expected=Verdict.INCONCLUSIVE,
        check=_table_1,
        controls=(
            Variant(
                f"The coverages agree even if B2's intervals are {SHORTER_FOR_TABLE} times as "
                "long.",
                partial(_coverages, shrink=SHORTER_FOR_TABLE),
                smallest_error=f"one method's intervals {1 - SHORTER_FOR_TABLE:.0%} too short",
            ),
        ),
        note=(
            "Under uniform errors (E3) our B2 has shorter intervals than printed with every prior "
            "of the search, and under E5 with most. So the table is not reproduced, but it "
            "understates the mixture's gain. A prior outside the search may account for it, or the "
            "thesis's sampler, which has a wrong step (erratum-X16) and settles slowly "
            "(T-sec-4.1-convergence). The covariates are 0 or 1, as printed. This table cannot "
            "tell them from the ±1 that Table 2 needs, since a common change in the lengths "
            "cancels."
        ),
        slow=True,
        threaded=True,
    )
    yield Claim(
        id="P-sec-5-lengths",
        scope="instance",
        title="Under non-normal errors the mixture has the shortest intervals",
        source="Paper, section 5, the discussion of Table 1",
        statement=(
            f"Among {METHODS}, the intervals of B2 are on average the shortest under each of the "
            "non-normal laws E2 to E5."
        ),
        hypotheses=(*DESIGN, prior_search.hypothesis()),
        expected=Verdict.SUPPORTED,
        check=_shortest,
        controls=(
            Variant("F and B2 change places.", partial(_shortest, method="F")),
            Variant(
                f"They are the shortest even when made {LONGER_MIXTURE} times as long.",
                partial(_shortest, stretch=LONGER_MIXTURE),
                smallest_error=f"intervals of the mixture {LONGER_MIXTURE - 1:.0%} longer",
            ),
        ),
        note="The claim passes only if every confidence interval for a ratio lies wholly below 1.",
        slow=True,
        threaded=True,
    )
    yield Claim(
        id="P-sec-5-coverage-corrected",
        formerly=("P-sec-5-coverage",),
        scope="corrected",
        title="The parametric intervals keep their coverage under non-normal errors",
        source="Paper, section 5, as corrected in erratum X15",
        statement=KEEPS_COVERAGE,
        hypotheses=DESIGN,
        expected=Verdict.SUPPORTED,
        check=_near_nominal,
        controls=(
            Variant(
                f"So do intervals {SHORTER_FOR_NOMINAL} times as long.",
                partial(_near_nominal, shrink=SHORTER_FOR_NOMINAL),
                smallest_error=f"intervals {1 - SHORTER_FOR_NOMINAL:.0%} too short",
            ),
        ),
        note="The paper says the opposite: see erratum-X15.",
    )
    yield Claim(
        id="erratum-X15",
        scope="whole",
        covers={"P-sec-5-coverage": Covered("whole", "The sentence on coverage, as printed.")},
        title="The coverage of the parametric intervals is not far from 95%",
        source="Paper, section 5, the discussion of Table 1",
        statement=(
            "Under non-normal errors, the coverage probabilities of least squares (F) and of the "
            "posterior with normal errors (B1) are far from 95%."
        ),
        hypotheses=DESIGN,
        expected=Verdict.REFUTED,
        check=_far_from_nominal,
        erratum=Erratum(
            correction=Variant(KEEPS_COVERAGE, _near_nominal),
            consequence="misleads",
            effect=(
                "No theorem is touched. Table 1's own gaps from 95% are at most 2.1 of its "
                "standard errors. The gain of the semiparametric method is in length."
            ),
        ),
        note=(
            'We read "far" generously, as more than one percentage point, for either method and '
            "under at least one law."
        ),
    )


def _study(run: Run, laws: tuple[str, ...], mixture_runs: int, closed_form_runs: int) -> Study:
    """The mixture is fitted to the first of the data sets only."""
    design = partial(simulations.regression, coding=ZERO_ONE)
    cells = simulations.cells(design, {law: paper_laws()[law] for law in laws})
    runs = simulations.scaled(run, mixture_runs)
    mixture, study = simulations.mixture_fits(run, cells, prior_search.chosen(), runs), {}
    for cell in cells:
        fits = [
            (least_squares(*data), regression_posterior(*data, VARIANCE_PRIOR))
            for data in simulations.stacks(run, cell, simulations.scaled(run, closed_form_runs))
        ]
        parametric = (Estimates(*fields) for fields in np.concatenate(fits, axis=2))
        study[cell.name] = dict(zip(PARAMETRIC, parametric, strict=True))
        study[cell.name][MIXTURE] = mixture[cell.name].estimates
    return study


def _whole_study(run: Run) -> Study:
    return run.once(_study, tuple(TABLE_1_COVERAGE), MIXTURE_RUNS, CLOSED_FORM_RUNS)


def _lengths(fits: Mapping[str, Estimates], method: str) -> np.ndarray:
    """Of the intervals for θ1, on the data sets to which the mixture was fitted."""
    return (fits[method].upper - fits[method].lower)[: len(fits[MIXTURE].value), 0]


def _coverages(run: Run, shrink: float = 1.0) -> Iterator[Finding]:
    study = _whole_study(run)

    def entry(law: str, method: str) -> Entry:
        hits = study[law][method].cover(TRUTH, shrink if method == MIXTURE else 1)[:, 0]
        return Entry.proportion(TABLE_1_COVERAGE[law][method], PAPER_RUNS, hits)

    coverage = {law: {each: entry(law, each) for each in study[law]} for law in study}
    grids = {"Coverage of 95% intervals": coverage}
    runs = {method: len(fits.value) for method, fits in study["E1"].items()}
    label = (
        f"Each coverage agrees with the printed one, on {runs[MIXTURE]:,} data sets a law for B2 "
        f"and {runs['F']:,} for the other methods"
    )
    yield cells_agree(label, grids)
    yield columns_agree("No method's coverage is too high or too low over the five laws", grids)


def _table_1(run: Run) -> Iterator[Finding]:
    yield from _coverages(run)

    def entry(law: str, method: str) -> Entry:
        rival, mixture = (_lengths(_whole_study(run)[law], each) for each in (method, MIXTURE))
        ratio = Measure.ratio(rival, mixture)
        return Entry.positive(TABLE_1_LENGTHS[law][method], ratio, len(mixture) / PAPER_RUNS)

    lengths = {law: {each: entry(law, each) for each in PARAMETRIC} for law in TABLE_1_LENGTHS}
    found = cells_agree(
        "Each relative length agrees with the printed one",
        {"Mean length relative to B2": lengths},
        exhibits=[
            prior_search.table(),
            simulations.mixture_figure("The paper's Figure 1", ("E4", "E5")),
        ],
    )
    yield undecided_if_failed(found, "This is no refutation, as the paper does not give its prior.")


def _shortest(run: Run, method: str = MIXTURE, stretch: float = 1.0) -> Iterator[Finding]:
    study = run.once(_study, NON_NORMAL, ORDERING_RUNS, ORDERING_RUNS)
    # With B2 on top, the ratio has a finite variance under t(2) errors as well.
    ratios = {
        f"{method} over {rival} under {law}": Measure.mean(
            stretch * _lengths(fits, method) / _lengths(fits, rival)
        )
        for law, fits in study.items()
        for rival in fits
        if rival != method
    }
    runs = simulations.scaled(run, ORDERING_RUNS)
    label = f"The mean ratio of {method}'s length to each rival's is under 1, in {runs:,} data sets"
    yield lies_within(label, ratios, high=1, degrees=runs - 1)


def errors_in_half_lengths(run: Run, law: str) -> dict[str, np.ndarray]:
    """For F and B1, with every design (a row) against every vector of errors (a column).

    The pairs cost one product of matrices, and remove most of the noise of a coverage.
    """
    rng, freedom = run.rng(law), ROWS - len(TRUTH)
    basis, triangle = np.linalg.qr(simulations.covariates(rng, (DESIGNS, ROWS), ZERO_ONE))
    errors = paper_laws()[law].draw(rng, (ROWS, ERROR_VECTORS))
    projections = (basis.mT.reshape(-1, ROWS) @ errors).reshape(DESIGNS, len(TRUTH), -1)
    squares = np.sum(errors**2, axis=0) - np.sum(projections**2, axis=1)
    first = np.linalg.inv(triangle)[:, :1]
    error = np.abs(first @ projections)[:, 0] / np.linalg.norm(first, axis=2)
    scales = {
        "F": (np.sqrt(squares / freedom), freedom),
        "B1": student_scale(squares, freedom, VARIANCE_PRIOR),
    }
    return {
        method: error / (scale * scipy.special.stdtrit(degrees, (1 + LEVEL) / 2))
        for method, (scale, degrees) in scales.items()
    }


def crossed_mean(values: np.ndarray) -> Measure:
    """For independent rows crossed with independent columns. The error errs on the high side."""
    by_row, by_column = (Measure.mean(values.mean(axis=axis)) for axis in (1, 0))
    return Measure(by_row.value, np.hypot(by_row.error, by_column.error))


def _near_nominal(run: Run, shrink: float = 1.0) -> Iterator[Finding]:
    coverage = {
        f"{method} under {law}": crossed_mean(errors <= shrink)
        for law in NON_NORMAL
        for method, errors in run.once(errors_in_half_lengths, law).items()
    }
    low, high = NEAR_NOMINAL
    label = (
        f"Every coverage is between {low:.0%} and {high:.0%}, over all pairs of {DESIGNS} "
        f"designs and {ERROR_VECTORS:,} vectors of errors"
    )
    yield lies_within(label, coverage, low, high)


def _far_from_nominal(run: Run) -> Iterator[Finding]:
    for near in _near_nominal(run):
        label = "Some coverage is under {:.0%} or over {:.0%}".format(*NEAR_NOMINAL)
        yield replace(near, label=label, holds=None if near.holds is None else not near.holds)


CLAIMS = tuple(claims())
