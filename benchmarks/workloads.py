"""The six benchmark problems: four simulated from a seed, and two on the orthodontic data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import symbvm


@dataclass(frozen=True)
class Workload:
    formula: str
    table: pd.DataFrame


def trimodal(rng: np.random.Generator, rows: int) -> np.ndarray:
    """The paper's E5."""
    atoms = rng.choice([0.0, 1.0, 2.0, 4.0], rows, p=[0.1, 0.3, 0.2, 0.4])
    return atoms * rng.choice([-1, 1], rows) + rng.standard_normal(rows)


def simulated(
    rng: np.random.Generator, errors: np.ndarray, columns: int = 2, group_size: int = 0
) -> Workload:
    """Two covariates are ±1, as in the paper; more are normal. Intercepts of groups are N(0, 1)."""
    shape = len(errors), columns
    x = rng.choice([-1.0, 1.0], shape) if columns == 2 else rng.standard_normal(shape)
    y = x @ np.resize([-1.0, 1.0], columns) + errors
    table = pd.DataFrame(
        x.round(6, out=x), columns=[f"x{j + 1}" for j in range(columns)], copy=False
    )
    formula = f"y ~ 0 + {' + '.join(table)}"
    if group_size:
        table["g"] = np.arange(len(errors)) // group_size
        y += rng.standard_normal(len(errors) // group_size)[table["g"]]
        formula += " + (1 | g)"
    return Workload(formula, table.assign(y=np.round(y, 6)))


def with_slopes(rng: np.random.Generator, base: Workload, effects: int) -> Workload:
    """Adds correlated random slopes to a grouped problem, so that a group has this many effects."""
    table, names = base.table, [f"x{j}" for j in range(1, effects)]
    mixing = rng.normal(0, 0.7 / np.sqrt(effects), (effects, len(names)))
    slopes = rng.standard_normal((table["g"].max() + 1, effects)) @ mixing
    y = table["y"] + np.vecdot(table[names].to_numpy(), slopes[table["g"]])
    return Workload(
        base.formula.replace("(1 |", f"({' + '.join(['1', *names])} |"), table.assign(y=y)
    )


def workloads(seed: int) -> dict[str, Workload]:
    rng = np.random.default_rng(seed)
    children = symbvm.datasets.orthodont()
    children["female"] = (children["Sex"] == "Female").astype(float)
    growth = "distance ~ female * age + (1 | Subject)"
    return {
        "reg_trimodal": simulated(rng, trimodal(rng, 200)),
        "reg_t2": simulated(rng, rng.standard_t(2, 200)),
        "lmm_uniform": simulated(rng, rng.uniform(-3, 3, 100), group_size=5),
        "orthodont_M3": Workload(growth, children),
        "orthodont_M5": Workload(f"{growth} + (0 + age | Subject)", children),
        "lmm_large": simulated(rng, rng.standard_t(4, 5000), columns=10, group_size=5),
    }
