"""One replication of a study, made again on its own."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import SeedSequence

from symbvm.checks.studies.plan import Plan, Scenario
from symbvm.checks.studies.runner import data_set, replicate
from symbvm.errors import require_count

_FIELDS = ("estimate", "se", "lower", "upper")


class Replay(NamedTuple):
    """`data` has the response, the column of each term, and each factor's groups.

    `fits` has a row for each estimator and term, with the cause of any failure.
    """

    data: pd.DataFrame
    fits: pd.DataFrame


def replay(plan: Plan, index: int) -> dict[str, Replay]:
    """The replication with this index, counted from 0, in each cell."""
    require_count("The index of a replication", index, 0)
    seed = SeedSequence(plan.seed)
    return {
        name: Replay(_data(scenario, index, seed), _fits(scenario, index, seed))
        for name, scenario in plan.scenarios.items()
    }


def _data(scenario: Scenario, index: int, seed: SeedSequence) -> pd.DataFrame:
    design = data_set(scenario.cell, index, seed)
    groups = {f"(group {k})": factor.levels for k, factor in enumerate(design.factors, 1)}
    terms = dict(zip(scenario.terms, design.fixed.T, strict=True))
    return pd.DataFrame({"(response)": design.response, **terms, **groups})


def _fits(scenario: Scenario, index: int, seed: SeedSequence) -> pd.DataFrame:
    frames = []
    for name, fit in replicate(scenario.cell, index, scenario.estimators, seed).items():
        failure, fields = (fit, []) if isinstance(fit, str) else ("", fit)
        columns = dict.fromkeys(_FIELDS, np.nan) | dict(zip(_FIELDS, fields, strict=False))
        labels = {"estimator": name, "term": scenario.terms, "truth": scenario.cell.truth}
        frames.append(pd.DataFrame({**labels, **columns, "failure": failure}))
    return pd.concat(frames, ignore_index=True)
