"""The paper's coverage study."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from symbvm.checks.engine.claim import Claim, Erratum, Run, Variant
from symbvm.checks.engine.findings import Finding, Verdict
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.printed import Entry, cells_agree
from symbvm.checks.instances import simulations
from symbvm.checks.instances.simulations import ROWS, TRUTH, ZERO_ONE, paper_laws
from symbvm.checks.studies import estimators
from symbvm.checks.studies.runner import Estimator, Fits, Measure
from symbvm.samplers.classical.rivals import Estimates, least_squares

PUBLISHED_RUNS = 500
DRAWS = 800
METHODS: dict[str, Estimator] = {
    "F": estimators.least_squares,
    "B1": simulations.published_bayes("normal", DRAWS),
    "B2": simulations.published_bayes("location", DRAWS),
}
# Table 1: the coverage of F, B1 and B2, then the lengths of F and B1 relative to B2.
PRINTED = {
    "E1": ("0.952", "0.950", "0.948", "0.999", "0.999"),
    "E2": ("0.932", "0.930", "0.952", "1.913", "1.900"),
    "E3": ("0.962", "0.960", "0.948", "1.393", "1.384"),
    "E4": ("0.936", "0.932", "0.946", "1.126", "1.119"),
    "E5": ("0.944", "0.944", "0.946", "1.145", "1.137"),
}
NON_NORMAL = ("E2", "E3", "E4", "E5")
LEAST_SQUARES_RUNS = 100_000  # enough to place a coverage within a point of 95%
STACK = 500  # data sets fitted at once


def _study(run: Run) -> dict[str, dict[str, Fits]]:
    design = partial(simulations.regression, coding=ZERO_ONE)
    runs = simulations.scaled(run, PUBLISHED_RUNS)
    return simulations.simulate(run, design, paper_laws(), METHODS, runs)


def _cells(run: Run, shrink: float = 1.0) -> Iterator[Finding]:
    runs = simulations.scaled(run, PUBLISHED_RUNS)
    coverage, length = {}, {}
    for law, fits in run.once(_study).items():
        coverage[law] = {
            method: Entry.proportion(
                text, PUBLISHED_RUNS, fits[method].estimates.cover(TRUTH, shrink)[:, 0]
            )
            for method, text in zip(METHODS, PRINTED[law][:3], strict=True)
        }
        length[law] = {
            method: Entry.positive(
                text,
                Measure.ratio(fits[method].lengths[:, 0], fits["B2"].lengths[:, 0]),
                runs / PUBLISHED_RUNS,
                decides=False,
            )
            for method, text in zip(("F", "B1"), PRINTED[law][3:], strict=True)
        }
    yield cells_agree(
        f"Each coverage agrees with the printed one ({runs} runs, {DRAWS} draws a posterior)",
        {"Coverage of 95% intervals": coverage, "Mean length relative to B2": length},
        left_out="B2's length depends on the mixture's prior, which the paper does not give.",
        exhibits=[simulations.mixture_figure("The paper's Figure 1", ("E4", "E5"))],
    )


def _table_1(run: Run) -> Iterator[Finding]:
    yield from _cells(run)
    study = run.once(_study)

    def relative_lengths(*laws: str) -> dict[str, Measure]:
        # With B2 on top, the ratio has a finite variance under E2 as well.
        return {
            f"{law}, B2/{rival}": Measure.mean(
                study[law]["B2"].lengths[:, 0] / study[law][rival].lengths[:, 0]
            )
            for law in laws
            for rival in ("F", "B1")
        }

    yield lies_within(
        "Under normal errors the lengths agree to 5%", relative_lengths("E1"), 0.95, 1.05
    )
    yield lies_within(
        "Under every other law B2's intervals are the shortest",
        relative_lengths(*NON_NORMAL),
        0,
        1,
    )


def _least_squares_fits(run: Run, law: str) -> Estimates:
    rng, density = run.rng(law), paper_laws()[law]
    stacks = []
    for _ in range(LEAST_SQUARES_RUNS // STACK):
        fixed = simulations.covariates(rng, (STACK, ROWS), ZERO_ONE)
        stacks.append(least_squares(fixed @ TRUTH + density.draw(rng, (STACK, ROWS)), fixed))
    return Estimates(*np.concatenate(stacks, axis=1))


def _near_nominal(run: Run, shrink: float = 1.0) -> Iterator[Finding]:
    coverage = {
        law: Measure.mean(run.once(_least_squares_fits, law).cover(TRUTH, shrink)[:, 0])
        for law in NON_NORMAL
    }
    label = f"Least squares covers between 94% and 96% ({LEAST_SQUARES_RUNS:,} runs a law)"
    yield lies_within(label, coverage, 0.94, 0.96)


def _far_from_nominal(run: Run) -> Iterator[Finding]:
    for near in _near_nominal(run):
        label = "Under some non-normal law, least squares covers under 94% or over 96%"
        yield replace(near, label=label, holds=None if near.holds is None else not near.holds)


DESIGN = (
    r"$X_i = \theta^T Z_i + \epsilon_i$ with $n = 200$, $\theta_0 = (-1, 1)^T$ and two independent "
    r"Bernoulli(1/2) covariates; the interval is for $\theta_1$",
    simulations.PAPER_LAWS,
)
NEAR_NOMINAL = (
    "Under each of the non-normal laws E2 to E5, the 95% least-squares interval covers with a "
    "probability between 94% and 96%."
)

TABLE_1 = Claim(
    id="P-table-1",
    title="Coverage and length of intervals in the regression model",
    source="Paper, Table 1",
    statement=(
        "Least squares (F), the normal-error posterior (B1) and the symmetrised Dirichlet mixture "
        "posterior (B2) have the printed coverages. Their intervals are about equally long under "
        "normal errors, and otherwise B2's are the shortest."
    ),
    hypotheses=DESIGN,
    expected=Verdict.SUPPORTED,
    check=_table_1,
    controls=(
        Variant("Intervals half as long have the printed coverages.", partial(_cells, shrink=0.5)),
    ),
    note=(
        "The 15 coverages and the ordering of the lengths decide. The relative lengths are shown, "
        "and those that do not match are marked: with our prior, B2 gains more than is printed "
        "under E3 and E5, and less under E2. The covariates are coded 0 and 1, as stated. This "
        "table cannot tell that coding from the ±1 that Table 2 needs, since a common change in "
        f"the lengths cancels. {simulations.PRIOR_NOTE}"
    ),
    slow=True,
    threaded=True,
)

LEAST_SQUARES_COVERAGE = Claim(
    id="P-sec-5-coverage",
    title="Least squares keeps its coverage under non-normal errors",
    source="Paper, section 5, as corrected in erratum X15",
    statement=NEAR_NOMINAL,
    hypotheses=DESIGN,
    expected=Verdict.SUPPORTED,
    check=_near_nominal,
    controls=(Variant("So does an interval half as long.", partial(_near_nominal, shrink=0.5)),),
    slow=True,
)

X15 = Claim(
    id="erratum-X15",
    title="The coverage of least squares is not far from 95%",
    source="Paper, section 5, the discussion of Table 1",
    statement=(
        "Under non-normal errors, the coverage probabilities of the parametric methods F and B1 "
        "are far from 95%."
    ),
    hypotheses=DESIGN,
    expected=Verdict.REFUTED,
    check=_far_from_nominal,
    erratum=Erratum(
        correction=Variant(NEAR_NOMINAL, _near_nominal),
        consequence="misleads",
        effect=(
            "No theorem is touched, and Table 1 stands: its gaps from 95% are at most 2.1 of its "
            "own standard errors. The gain of the semiparametric method is in length."
        ),
    ),
    note=(
        'We read "far" generously, as more than one percentage point under at least one law. The '
        "check is of F, which can be run often enough to settle this; B1's interval is nearly the "
        "same."
    ),
    slow=True,
)
