"""`symbvm.fit`: from a formula and a table to a posterior."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError, require_count
from symbvm.machine import job_count
from symbvm.regression.formula.design import NamedDesign, build_design
from symbvm.regression.guards.assess import clustered, compare, describe, guard
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.guards.response import Screening, screen
from symbvm.regression.notices import Notice, first_few
from symbvm.regression.recentring import Recentring
from symbvm.regression.results.convergence import diagnose, named_draws, shortfall
from symbvm.regression.results.fit import Fit
from symbvm.regression.weighting import weighted
from symbvm.samplers.design import Design
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.sampler import GREATEST_CHAINS, Sampler, greatest_draws

_FIRST_DRAWS = 2000  # over all chains
_LONG_WAY = 2.5  # times the draws so far
_STEADY_LENGTH = 0.005  # the Monte Carlo error of an interval's length, as a share of it
_MOST_STEADYING = 32_000  # draws over all chains, beyond which that is given up
_SNAPSHOTS, _MOST_SNAPSHOTS = 200, 1000  # over all chains: in the first round, and in all
_SNAPSHOT_NUMBERS = 5_000_000


def fit(
    formula: str,
    data: Any,
    *,
    cluster: Any = None,
    weights: Any = None,
    errors: Errors = "location-scale",
    prior: Prior | None = None,
    guards: bool | None = None,
    chains: int = 4,
    draws: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Fit:
    """Fit a linear or mixed model whose errors have an unknown symmetric density.

    Parameters
    ----------
    formula
        As in lme4, such as "y ~ x + (1 + x | g)".
    data
        A data frame, a dict of arrays, or the path of a CSV, TSV, xlsx or Parquet file.
    cluster
        A column's name, or an array. The intervals then allow for errors that are dependent in any
        way within its levels.
    weights
        A column's name, or an array. As in R's lm, an error's variance is inverse to its weight.
    errors
        "location-scale" or "location" for a Dirichlet mixture of normals, "normal", or "series".
    prior
        By default it scales with the data, so that units do not matter.
    guards
        Whether to move from least squares toward the posterior only as far as the data justify.
        False gives the plain posterior.
        The default is True, unless the prior is `plain`.
    chains
        The number of chains.
    draws
        The exact number to keep from each chain. By default the chains run until they converge.
    seed
        Fixes the result, whatever `jobs` is. By default a fresh one, kept as `Fit.seed`.
    jobs
        The number of threads; by default, one for each core.
    """
    require_count("chains", chains, 1, GREATEST_CHAINS)
    if not isinstance(guards, bool | None):
        raise InputError(f"guards must be True or False, not {guards!r}.")
    if guards is None:
        guards = not (isinstance(prior, Prior) and prior.plain)
    jobs, model = job_count(jobs), build_design(formula, data, cluster, weights)
    if model.clusters is not None and len(model.clusters.categories) < 2:
        raise InputError("All the rows are in one cluster, which cannot show how estimates vary.")
    if draws is not None:
        require_count("draws", draws, 1, greatest_draws(model.design, chains))
    screening = screen(model, errors, prior) if guards else None
    if screening:
        prior = screening.prior
        model = replace(model, design=replace(model.design, resolution=screening.resolution))
    seed = secrets.randbits(32) if seed is None else seed
    recentring = Recentring(weighted(model.design, model.weights), prior)
    sampler = Sampler(recentring.design, errors, prior, chains=chains, seed=seed, jobs=jobs)
    report = partial(_report, formula, model, errors, sampler.prior, seed, screening)
    return _run(sampler, recentring, model, chains, draws, report)


def _run(
    sampler: Sampler,
    recentring: Recentring,
    model: NamedDesign,
    chains: int,
    draws: int | None,
    report: Callable[[Posterior], Fit],
) -> Fit:
    """`draws` from each chain, or as many as it takes for all that the fit uses to converge."""
    kept = draws or max(_FIRST_DRAWS // chains, 200)
    room = _snapshot_room(model.design)
    snapshots = min(kept, -(-min(_SNAPSHOTS, room) // chains))
    posterior = recentring.undo(sampler.extend(kept, snapshots))
    if draws:
        return report(posterior)
    spacing = kept // snapshots
    limit = min(_draw_limit(model.design), greatest_draws(model.design, chains))
    while True:
        diagnostics = diagnose(named_draws(model, sampler.prior, posterior))
        factor, result = shortfall(diagnostics, len(model.terms)), None
        # Where the model fails, the coefficients may mix badly and yet have no part in the result.
        if factor <= 1 or kept >= limit or factor > _LONG_WAY:
            result = report(posterior)
            vars(result)["diagnostics"] = diagnostics  # fills the cached property
            if result.uses_draws:
                unsteady = (_length_noise(result) / _STEADY_LENGTH) ** 2
                factor = max(factor, min(unsteady, _MOST_STEADYING / (kept * chains)))
            else:
                factor = shortfall(diagnostics.iloc[len(model.terms) :], 0)
        if result and (factor <= 1 or kept >= limit):
            return result
        more = min(int(kept * min(max(1.2 * factor - 1, 0.5), 4)), limit - kept)
        spare = max(room // chains - len(posterior.snapshot_draws), -(-snapshots // 4))
        posterior = recentring.undo(sampler.extend(more, min(more // spacing, spare)))
        kept += more


def _length_noise(result: Fit) -> float:
    """An interval that counts the move from least squares as a bias takes on that move's noise."""
    if not (decision := result.assessment.decision):
        return 0.0
    draws, terms = result.posterior.coefficients, len(result.model.terms)
    errors = draws.std(axis=(0, 1)) / np.sqrt(result.diagnostics["ess"].to_numpy()[:terms])
    moves = np.sqrt(np.maximum(1 - decision.inference.gains(np.eye(terms)), 0))  # in sds
    sds = np.linalg.norm(decision.inference.root, axis=1)
    return float(np.max(decision.weight * moves * errors / sds))


def _report(
    formula: str,
    model: NamedDesign,
    errors: Errors,
    prior: Prior,
    seed: int,
    screening: Screening | None,
    posterior: Posterior,
) -> Fit:
    """With the guards on, if there was a `screening`."""
    residuals = Residuals.of(weighted(model.design, model.weights), posterior)
    assessment = describe(residuals, errors)
    cached: dict[str, object] = {"implied": residuals}
    if screening or model.clusters is not None:
        two = compare(model, residuals, errors)
        if two.model is residuals.model:
            cached["gaussian"] = two.gaussian
        assessment = (
            guard(assessment, model, two, errors, prior, screening)
            if screening
            else clustered(assessment, two, errors, prior)
        )
    result = Fit(formula, model, errors, prior, seed, posterior, assessment, _omissions(model))
    vars(result).update(cached)
    return result


def _omissions(model: NamedDesign) -> tuple[Notice, ...]:
    notices = []
    if model.dropped:
        cause = f"{model.dropped} of the rows had a missing value, and were left out."
        notices.append(Notice("missing-values", cause, "Check that they are missing at random."))
    if model.aliased:
        columns = first_few("column", pd.Index(model.aliased))
        cause = f"Some combinations of levels have no rows, so the model leaves out the {columns}."
        notices.append(Notice("empty-cells", cause, "Those combinations cannot be predicted."))
    return tuple(notices)


def _snapshot_room(design: Design) -> int:
    effects = sum(factor.count * factor.width for factor in design.factors)
    return min(_MOST_SNAPSHOTS, max(20, _SNAPSHOT_NUMBERS // (1 + effects)))


def _draw_limit(design: Design) -> int:
    """The most draws a chain, which take at most a minute or so on all but the largest tables."""
    rows, columns = design.fixed.shape
    return min(100_000, max(2000, 30_000_000_000 // (rows * (columns + 50))))
