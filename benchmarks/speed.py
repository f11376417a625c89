"""Effective draws per CPU second, ours and PyMC + nutpie's, in one run on fresh data.

pip install ".[peer]"    # Python 3.12 or later, for PyMC 6
python benchmarks/speed.py [--seed N] [--peer-file FILE] [--no-default-peer] [WORKLOAD ...]

The peer takes some five CPU minutes for each prior. With --peer-file its figures are kept there,
and used again. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES choose the processor to compile for.
"""

import argparse
import json
import secrets
import time
from pathlib import Path

import numpy as np
import pandas as pd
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
MODELS = {
    "thesis": ("location", symbvm.Prior.thesis()),
    "default": ("location-scale", symbvm.Prior()),
}


def rates(draws: np.ndarray, seconds: float) -> dict[str, float]:
    """The least ESS of a coefficient, per second."""
    each = np.moveaxis(draws, 2, 0)
    return {
        "bulk": min(float(array_stats.ess(x, method="bulk")) for x in each) / seconds,
        "tail": min(float(array_stats.ess(x, method="tail", prob=(0.05, 0.95))) for x in each)
        / seconds,
    }


def ours(workload: Workload, model: str, seed: int) -> dict[str, float]:
    """All of `symbvm.fit` is timed, set-up and warm-up too. Neither side's diagnostics are."""
    errors, prior = MODELS[model]
    settings = {"errors": errors, "prior": prior, "guards": False, "seed": seed, "jobs": 1}
    symbvm.fit(workload.formula, workload.table, draws=10, **settings)  # compiles
    draws, started = 50_000 if len(workload.table) < 1000 else 4000, time.process_time()
    fit = symbvm.fit(workload.formula, workload.table, draws=draws, **settings)
    return rates(fit.posterior.coefficients, time.process_time() - started)


def theirs(
    name: str, workload: Workload, model: str, seed: int, file: Path | None
) -> dict[str, float]:
    kept = json.loads(file.read_text()) if file and file.exists() else {}
    key = f"{name}, {model} prior, seed {seed}"
    if key not in kept:
        import peer  # which need not be installed if the file has its figures

        design = build_design(workload.formula, workload.table).design
        kept[key] = rates(
            *peer.sample(design, *MODELS[model], seed, **PEER_SETTINGS.get(name, SMALL))
        )
        if file:
            file.write_text(json.dumps(kept, indent=1))
    return kept[key]


def compare(name: str, workload: Workload, arguments: argparse.Namespace) -> dict[str, float]:
    seed, file = arguments.seed, arguments.peer_file
    peer = theirs(name, workload, "thesis", seed, file)
    thesis, default = (ours(workload, model, seed) for model in MODELS)
    row = {
        "peer": peer["bulk"],
        "ours": thesis["bulk"],
        "ratio": thesis["bulk"] / peer["bulk"],
        "tail ratio": thesis["tail"] / peer["tail"],
        "default / thesis": default["bulk"] / thesis["bulk"],
    }
    if not arguments.no_default_peer:
        row["default / peer's"] = (
            default["bulk"] / theirs(name, workload, "default", seed, file)["bulk"]
        )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=secrets.randbits(20))
    parser.add_argument("--peer-file", type=Path)
    parser.add_argument("--no-default-peer", action="store_true")
    arguments = parser.parse_args()
    problems = workloads(arguments.seed)
    with threadpool_limits(1):
        rows = {
            name: compare(name, problems[name], arguments) for name in arguments.names or problems
        }
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(f"Smallest bulk ESS of a coefficient per CPU second, seed {arguments.seed}")
    print(table.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
