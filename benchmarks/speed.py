"""Effective draws per CPU second, ours and PyMC + nutpie's, in one run on fresh data.

pip install ".[peer]"    # Python 3.12 or later, for PyMC 6
python benchmarks/speed.py [--seed N] [WORKLOAD ...]
"""

import argparse
import secrets
import time

import numpy as np
import pandas as pd
import peer
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits
from workloads import Workload, workloads

import symbvm
from symbvm.regression.formula.design import build_design

# The peer's fastest settings, of those tried, at which it converges.
SMALL = {"chains": 4, "tune": 1000, "draws": 3000}
DENSE = SMALL | {"adaptation": "low_rank", "target_accept": 0.95}
PEER_SETTINGS = {
    "orthodont_M3": DENSE,
    "orthodont_M5": DENSE,
    "lmm_large": {"chains": 2, "tune": 200, "draws": 450, "maxdepth": 6, "target_accept": 0.9},
}


def least_ess(draws: np.ndarray, **method: object) -> float:
    return min(float(array_stats.ess(each, **method)) for each in np.moveaxis(draws, 2, 0))


def ours(workload: Workload, seed: int, **model: object) -> tuple[np.ndarray, float]:
    """All of `symbvm.fit` is timed, set-up and warm-up too. Neither side's diagnostics are."""
    draws = 50_000 if len(workload.table) < 1000 else 4000
    started = time.process_time()
    fit = symbvm.fit(
        workload.formula, workload.table, guards=False, draws=draws, seed=seed, jobs=1, **model
    )
    return fit.posterior.coefficients, time.process_time() - started


def compare(name: str, workload: Workload, seed: int) -> dict[str, float]:
    design = build_design(workload.formula, workload.table).design
    runs = {
        "peer": peer.sample(design, seed, **PEER_SETTINGS.get(name, SMALL)),
        "ours": ours(workload, seed, errors="location", prior=symbvm.Prior.thesis()),
        "default prior": ours(workload, seed),
    }
    bulk = {
        key: least_ess(draws, method="bulk") / seconds for key, (draws, seconds) in runs.items()
    }
    tail = {
        key: least_ess(draws, method="tail", prob=(0.05, 0.95)) / seconds
        for key, (draws, seconds) in runs.items()
    }
    return bulk | {
        "ratio": bulk["ours"] / bulk["peer"],
        "tail ratio": tail["ours"] / tail["peer"],
        "default / ours": bulk["default prior"] / bulk["ours"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=secrets.randbits(20))
    arguments = parser.parse_args()
    problems = workloads(arguments.seed)
    first = problems["reg_t2"]
    symbvm.fit(first.formula, first.table, draws=10)  # compiles
    with threadpool_limits(1):
        rows = {
            name: compare(name, problems[name], arguments.seed)
            for name in arguments.names or problems
        }
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(f"Smallest bulk ESS of a coefficient per CPU second, seed {arguments.seed}")
    print(table.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
