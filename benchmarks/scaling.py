"""How `symbvm.fit` scales with rows, coefficients, effects and cores. A case has its own process.

python benchmarks/scaling.py
"""

import multiprocessing
import resource
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from workloads import Workload, simulated, with_slopes

import symbvm


class Case(NamedTuple):
    rows: int
    coefficients: int
    group_size: int = 0  # 0 for no groups
    effects: int = 1  # of each group, all correlated
    draws: int | None = None  # from each chain; by default, until they converge
    jobs: int = 2


CASES = [
    Case(10_000, 10, 10, draws=300),
    Case(100_000, 10, 10, draws=300),
    Case(1_000_000, 10, 10, draws=300),
    Case(100_000, 10, 2, draws=300),
    Case(100_000, 10, 20_000, draws=300),
    Case(500, 50, draws=5000),
    Case(5000, 50, 5, draws=1000),
    Case(5000, 100, draws=1000),
    Case(2000, 10, 20, effects=10),
    Case(20_000, 10, 20, effects=10),
    Case(5000, 10, 5, draws=5000, jobs=1),
    Case(5000, 10, 5, draws=5000),
]


def measure(case: Case) -> dict[str, float]:
    rng = np.random.default_rng()

    def problem(rows: int, group_size: int) -> Workload:
        base = simulated(rng, rng.standard_t(4, rows), case.coefficients, group_size)
        return with_slopes(rng, base, case.effects) if case.effects > 1 else base

    small, workload = problem(1000, min(case.group_size, 20)), problem(case.rows, case.group_size)
    symbvm.fit(small.formula, small.table, draws=10)  # loads the compiled code
    started, used = time.perf_counter(), time.process_time()
    fit = symbvm.fit(workload.formula, workload.table, draws=case.draws, jobs=case.jobs)
    summary = fit.summary()
    return {
        "seconds": time.perf_counter() - started,
        "CPU seconds": time.process_time() - used,
        "least ESS": summary["ess"].min(),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,  # on Linux
    }


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(measure, CASES, chunksize=1)
    table = pd.DataFrame(CASES).join(pd.DataFrame(results))
    print(table.round(1).to_string(index=False))
