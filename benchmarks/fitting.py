"""The CPU seconds and peak memory of each step of fitting, on tables and files of many shapes.

python benchmarks/fitting.py [PATTERN ...]

Each case has a process of its own, with one thread. Memory is measured as Linux allows.
"""

import argparse
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from workloads import Workload, simulated

import symbvm
from symbvm.regression.formula.design import build_design

Steps = Iterator[tuple[str, Callable[[], object]]]


def plain(rng, rows, columns=3, group_size=0):
    return simulated(rng, rng.standard_t(4, rows), columns, group_size)


def unequal(rng, rows, columns=3, group_size=0, skewed=False):
    """The spread is unequal, so that the fit is least squares."""
    errors = rng.exponential(size=rows) - 1 if skewed else rng.standard_t(4, rows)
    spread = rng.uniform(0.3, 2, rows)
    base = simulated(rng, spread * errors, columns, group_size)
    return Workload(f"{base.formula} + s", base.table.assign(s=spread))


def with_factors(rng, base, terms, **levels):
    """Adds factors whose levels differ widely in size."""
    table = base.table
    for name, count in levels.items():
        shares = rng.gamma(1.5, size=count)
        table[name] = rng.choice(count, len(table), p=shares / shares.sum())
        table["y"] += 0.5 * rng.standard_normal(count)[table[name]]
    return Workload(f"{base.formula} + {terms}", table)


TABLES = {
    "200 rows": lambda rng: plain(rng, 200),
    "100,000 rows": lambda rng: plain(rng, 100_000),
    "100,000 rows, unequal spread": lambda rng: unequal(rng, 100_000),
    "50,000 rows in groups of 5, skewed": lambda rng: unequal(rng, 50_000, 3, 5, skewed=True),
    "100 coefficients, 10,000 rows": lambda rng: plain(rng, 10_000, 100),
    "100 coefficients, unequal spread": lambda rng: unequal(rng, 10_000, 100),
    "500 fixed levels, clustered, 10,000 rows": lambda rng: with_factors(
        rng, unequal(rng, 10_000), "factor(f)", f=500
    ),
    "50,000 groups of 2": lambda rng: plain(rng, 100_000, group_size=2),
    "5 groups of 20,000": lambda rng: plain(rng, 100_000, group_size=20_000),
    "3 correlated effects in 5,000 groups": lambda rng: with_factors(
        rng, plain(rng, 50_000), "(x1 + x2 | g)", g=5000
    ),
    "3,000 crossed with 1,100, 73,000 rows": lambda rng: with_factors(
        rng, unequal(rng, 73_000), "(1 | g) + (1 | h)", g=3000, h=1100
    ),
}
# rows, columns, the file's ending, and how pandas writes and reads it
FILES = {
    "CSV, 200 rows": (200, 3, "csv", {}),
    "CSV, 200 MB": (1_900_000, 10, "csv", {}),
    "CSV, 200 MB, 4 of 200 columns used": (105_000, 200, "csv", {}),
    "CSV, 200 MB, decimal commas": (1_900_000, 10, "csv", {"sep": ";", "decimal": ","}),
    "xlsx, 100,000 rows": (100_000, 10, "xlsx", {}),
}


def table_steps(name: str, folder: Path) -> Steps:
    rng = np.random.default_rng()
    case, saved = TABLES[name](rng), folder / "fit.symbvm"
    design, fits = build_design(case.formula, case.table).design, []
    yield "least squares", partial(np.linalg.lstsq, design.fixed, design.response)
    options = {"draws": 100, "jobs": 1, "cluster": "f" if "clustered" in name else None}
    yield "fit", lambda: fits.append(symbvm.fit(case.formula, case.table, **options))
    fit = fits[0]
    yield "summary", fit.summary
    yield "anova", fit.anova
    yield "pairs of means", lambda: fit.marginal_means("x1", at={"x1": [-1, 0, 1]}).pairs()
    yield "print", partial(str, fit)
    yield "predict", fit.predict
    yield "observations", partial(fit.predict, interval="observation")
    yield "in new groups", partial(fit.predict, interval="observation", groups=False)
    yield "datatree", partial(fit.to_datatree, log_likelihood=True)
    yield "page", fit.to_html
    yield "save", partial(fit.save, saved)
    yield "load", partial(symbvm.load, saved)


def file_steps(name: str, folder: Path) -> Steps:
    rows, columns, ending, options = FILES[name]
    table, path = plain(np.random.default_rng(), rows, columns).table, folder / f"table.{ending}"
    used = [*table.columns[: 3 if columns > 10 else columns], "y"]
    if ending == "csv":
        table.to_csv(path, index=False, **options)
        read = partial(pd.read_csv, path, usecols=used, **options)
    else:
        table.to_excel(path, index=False)
        read = partial(pd.read_excel, path, usecols=used, engine="calamine")
    del table
    yield "pandas", read
    yield "read and build the design", partial(build_design, f"y ~ {' + '.join(used[:-1])}", path)


def command_steps(_: str, folder: Path) -> Steps:
    case, path = plain(np.random.default_rng(), 200), folder / "table.csv"
    case.table.to_csv(path, index=False)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": ""}

    def python(*arguments: object) -> Callable[[], object]:
        line = [sys.executable, *map(str, arguments)]
        return partial(subprocess.run, line, env=environment, check=True, capture_output=True)

    command = "-m", "symbvm", "fit", path, case.formula
    yield "import pandas, numba", python("-c", "import pandas, numba")
    yield "cold", python(*command)
    yield "warm", python(*command)
    yield "with --out", python(*command, "--out", folder / "out")


def measure(steps: Callable[[str, Path], Steps], name: str) -> str:
    """The first step is the yardstick. Memory is the peak above what was held before the step."""
    cells, yardstick = [], 0.0
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for _, step in table_steps("200 rows", Path(folder)):  # imports all, and loads the kernels
            step()
        for _, step in file_steps("CSV, 200 rows", Path(folder)):
            step()
        for label, step in steps(name, Path(folder)):
            Path("/proc/self/clear_refs").write_text("5")
            held, started = _megabytes("VmRSS"), _cpu_seconds()
            step()
            seconds, peak = _cpu_seconds() - started, _megabytes("VmHWM") - held
            yardstick = yardstick or seconds
            cells.append(f"  {label:26}{seconds:8.3f} s{seconds / yardstick:9.1f} ×{peak:7.0f} MB")
    return "\n".join([name, *cells])


def _cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="regular expressions for cases")
    patterns = parser.parse_args().patterns
    kinds = {table_steps: TABLES, file_steps: FILES, command_steps: ["symbvm fit, 200 rows"]}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for kind, names in kinds.items():
            for each in names:
                if any(re.search(pattern, each) for pattern in patterns):
                    print(pool.apply(measure, (kind, each)), flush=True)
