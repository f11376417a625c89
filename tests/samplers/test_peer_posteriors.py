"""Our posteriors against PyMC + nutpie's, on the benchmark problems of seed 2015.

The reference leaves out the kernel sd of lmm_large, on which PyMC did not converge.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from workloads import workloads

import symbvm

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "data/pymc_posteriors.csv", index_col=[0, 1])
PROBLEMS = workloads(2015)
LIMIT = stats.norm.isf(1e-4 / (4 * len(REFERENCE)))  # two-sided, for a mean and an sd each


def z_scores(name, seed, atom_sd):
    problem = PROBLEMS[name]
    posterior = symbvm.fit(
        problem.formula,
        problem.table,
        errors="location",
        prior=symbvm.Prior.thesis(atom_sd),
        draws=1000 if name == "lmm_large" else 20_000,
        seed=seed,
    ).posterior
    draws = {"sigma": posterior.kernel_sd}
    for label, array in {"beta": posterior.coefficients, "re_sd": posterior.effect_sd}.items():
        draws |= {f"{label}[{j + 1}]": array[..., j] for j in range(array.shape[2])}
    scores = {}
    for parameter, row in REFERENCE.loc[name].iterrows():
        ours = draws[parameter]
        errors = [array_stats.mcse(ours, method=method) for method in ("mean", "sd")]
        gaps = [ours.mean() - row["mean"], ours.std() - row["sd"]]
        scores[parameter] = np.abs(gaps / np.hypot(errors, row[["mcse", "mcse_sd"]])).max()
    return scores


@pytest.mark.parametrize("name", PROBLEMS)
def test_means_and_sds_agree(name, seed):
    scores = z_scores(name, seed, atom_sd=3)
    assert max(scores.values()) < LIMIT, scores


def test_another_prior_is_told_apart(seed):
    assert max(z_scores("orthodont_M3", seed, atom_sd=1.5).values()) > LIMIT
