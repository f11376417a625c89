"""Whether chains have run long enough, and how much further to run them."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.notices import Notice
from symbvm.samplers.diagnostics import ess_and_r_hat
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Prior

GREATEST_R_HAT = 1.01
LEAST_ESS = 400  # below it neither R-hat nor an interval's ends can be trusted
TARGET_ESS = 1000  # of each coefficient, when the length of the run is left to us


def named_draws(model: NamedDesign, prior: Prior, posterior: Posterior) -> dict[str, np.ndarray]:
    """The (chain, draw) array of each term, then of each variance parameter."""
    coefficients = np.moveaxis(posterior.coefficients, 2, 0)
    draws = dict(zip(model.terms, coefficients, strict=True))
    return draws | named_components(model, prior, posterior.error_sd, posterior.effect_covariances)


def named_components(
    model: NamedDesign, prior: Prior, error_sd: np.ndarray, covariances: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """The sds and correlations, for draws or for one estimate."""
    draws, factors = {"sd(error)": error_sd}, model.design.factors
    for grouping, factor, matrix in zip(model.groupings, factors, covariances, strict=True):
        names, sds = grouping.columns, np.sqrt(np.diagonal(matrix, axis1=-2, axis2=-1))
        draws |= {f"sd({name} | {grouping.name})": sds[..., j] for j, name in enumerate(names)}
        for run in factor.runs if prior.effects == "normal" else ():
            for j, k in combinations(range(run.start, run.stop), 2):
                name = f"cor({names[j]}, {names[k]} | {grouping.name})"
                draws[name] = matrix[..., j, k] / (sds[..., j] * sds[..., k])
    return draws


def diagnose(draws: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The bulk ESS and the rank-normalised split R-hat of each (chain, draw) array."""
    rows = {name: ess_and_r_hat(values) for name, values in draws.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["ess", "r_hat"])


def shortfall(diagnostics: pd.DataFrame, coefficients: int) -> float:
    """About how many times longer the run must be: at most 1 if it is done.

    The first rows are the coefficients, and the rest the variance parameters.
    """
    targets = np.where(np.arange(len(diagnostics)) < coefficients, TARGET_ESS, LEAST_ESS)
    by_ess = np.max(targets / diagnostics["ess"].to_numpy())
    by_r_hat = np.max((diagnostics["r_hat"].to_numpy() - 1) / (GREATEST_R_HAT - 1))
    return float(np.nan_to_num(np.maximum(by_ess, by_r_hat), nan=2.0))


def convergence_notices(diagnostics: pd.DataFrame) -> list[Notice]:
    good = (diagnostics["r_hat"] <= GREATEST_R_HAT) & (diagnostics["ess"] >= LEAST_ESS)
    if good.all():
        return []
    worst = diagnostics[~good].sort_values("ess").head(3)
    figures = "; ".join(
        f"{name} has R-hat {row.r_hat:.3f} and ESS {row.ess:.0f}" for name, row in worst.iterrows()
    )
    return [
        Notice(
            "not-converged",
            f"The chains have not converged, so no number here can be trusted: {figures}.",
            "Ask for more draws. If R-hat stays high, the posterior has several modes.",
        )
    ]
