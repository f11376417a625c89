"""How `symbvm.fit` scales with rows, coefficients and cores, each case in a process of its own.

python benchmarks/scaling.py
"""

import multiprocessing
import resource
import time

import numpy as np
import pandas as pd
from workloads import simulated

import symbvm

# rows, coefficients, rows in a group (0 for no groups), draws a chain, threads
CASES = [
    (10_000, 10, 10, 300, 2),
    (100_000, 10, 10, 300, 2),
    (1_000_000, 10, 10, 300, 2),
    (500, 50, 0, 5000, 2),
    (5000, 50, 5, 1000, 2),
    (5000, 100, 0, 1000, 2),
    (100_000, 10, 2, 300, 2),
    (100_000, 10, 20_000, 300, 2),
    (5000, 10, 5, 5000, 1),
    (5000, 10, 5, 5000, 2),
]


def measure(rows: int, columns: int, group_size: int, draws: int, jobs: int) -> dict[str, float]:
    rng = np.random.default_rng()
    small = simulated(rng, rng.standard_normal(50))
    symbvm.fit(small.formula, small.table, draws=10)  # loads the compiled code
    workload = simulated(rng, rng.standard_t(4, rows), columns, group_size)
    started = time.perf_counter()
    summary = symbvm.fit(workload.formula, workload.table, draws=draws, jobs=jobs).summary()
    return {
        "seconds": time.perf_counter() - started,
        "least ESS": summary["ess"].min(),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,  # on Linux
    }


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.starmap(measure, CASES, chunksize=1)
    index = pd.MultiIndex.from_tuples(CASES, names=["rows", "p", "group size", "draws", "jobs"])
    print(pd.DataFrame(results, index).round(1).to_string())
