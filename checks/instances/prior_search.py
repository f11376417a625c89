"""The search for the mixture's prior, whose constants neither text gives.

The prior is chosen on the interval lengths of the paper's Table 1, and then predicts the other
tables. The search is too long for a default run, so `benchmarks/prior_search.py` makes it and
stores what it measured.
"""

import json
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from symbvm.checks.engine.claim import Run
from symbvm.checks.evidence.printed import Entry
from symbvm.checks.instances import simulations
from symbvm.checks.instances.printed_tables import PAPER_RUNS, TABLE_1_LENGTHS
from symbvm.checks.instances.simulations import ZERO_ONE, MixturePrior
from symbvm.checks.studies.runner import Measure
from symbvm.exhibits import Table
from symbvm.samplers.classical.rivals import least_squares

BASE_SDS, CONCENTRATIONS = (1, 3, 10, 30, 100), (0.1, 1, 10)
GRID = tuple(MixturePrior(*pair) for pair in product(BASE_SDS, CONCENTRATIONS))
LAWS = ("E2", "E3", "E4", "E5")  # under E1 every prior gives the normal model's lengths
STORED = Path(__file__).parent / "data" / "prior_search.json"


def measure(run: Run, runs: int) -> dict[str, Any]:
    """The mean length of least squares' intervals over the mixture's, by prior and error law."""
    design = partial(simulations.regression, coding=ZERO_ONE)
    cells = simulations.cells(design, {law: simulations.paper_laws()[law] for law in LAWS})
    lengths = {}
    for cell in cells:
        fits = [least_squares(*data) for data in simulations.stacks(run, cell, runs)]
        lengths[cell.name] = np.concatenate([fit.upper - fit.lower for fit in fits])[:, 0]
    ratios = {
        str(prior): {
            law: np.round(Measure.ratio(lengths[law], fits.lengths[:, 0]), 4).tolist()
            for law, fits in simulations.mixture_fits(run, cells, prior, runs).items()
        }
        for prior in GRID
    }
    return {"seed": run.seed, "runs": runs, "ratios": ratios}


@cache
def _stored() -> dict[str, Any]:
    return json.loads(STORED.read_text(encoding="utf-8"))


def entries(prior: MixturePrior) -> dict[str, Entry]:
    runs_ratio = _stored()["runs"] / PAPER_RUNS
    return {
        law: Entry.positive(TABLE_1_LENGTHS[law]["F"], Measure(*ratio), runs_ratio)
        for law, ratio in _stored()["ratios"][str(prior)].items()
    }


def misfit(prior: MixturePrior) -> float:
    return sum(entry.z**2 for entry in entries(prior).values())


def chosen() -> MixturePrior:
    return min(GRID, key=misfit)


def hypothesis() -> str:
    """The priors of the simulations, for a card."""
    return (
        "The texts do not give their priors' constants. Here the coefficients have a flat prior, "
        "and each variance has the inverse gamma prior $IG(1, 1)$ that fits Table 4.2. The "
        f"Dirichlet process has a normal base measure, with {chosen()}: of {len(GRID)} priors, "
        "this one comes closest to the lengths in Table 1"
    )


def table() -> Table:
    rows = [["printed", "", *(TABLE_1_LENGTHS[law]["F"] for law in LAWS), ""]]
    for prior in GRID:
        cells = [f"{entry.value:.3f} ± {entry.error:.3f}" for entry in entries(prior).values()]
        rows.append([*(f"{constant:g}" for constant in prior), *cells, f"{misfit(prior):.0f}"])
    return Table(
        "The search for the mixture's prior: the length of F's interval relative to B2's",
        ["Base sd", "Concentration", *LAWS, "Sum of z²"],
        rows,
        note=(
            "This table was not computed in this run. It comes from benchmarks/prior_search.py, "
            f"which tries every prior on the same {_stored()['runs']} data sets a law. A prior "
            f"that fits would have a sum of z² near {len(LAWS)}. The least sum is at {chosen()}."
        ),
    )
