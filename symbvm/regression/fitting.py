"""`symbvm.fit`: from a formula and a table to a posterior."""

import os
import secrets
from dataclasses import replace
from typing import Any

import pandas as pd

from symbvm.errors import InputError, require_count
from symbvm.regression.formula.design import NamedDesign, build_design
from symbvm.regression.guards.assess import describe, guard
from symbvm.regression.guards.residuals import Residuals
from symbvm.regression.guards.response import PINNED, screen
from symbvm.regression.notices import Notice
from symbvm.regression.recentring import Recentring
from symbvm.regression.results.convergence import diagnose, named_draws, shortfall
from symbvm.regression.results.fit import Fit
from symbvm.samplers.design import Design
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.sampler import GREATEST_CHAINS, Sampler, greatest_draws

_FIRST_DRAWS = 2000  # over all chains
_SNAPSHOTS = 200  # over all chains, in the first round; later rounds add a quarter as many
_SNAPSHOT_NUMBERS = 5_000_000


def fit(
    formula: str,
    data: Any,
    *,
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
    errors
        "location-scale" or "location" for a Dirichlet mixture of normals, "normal", or "series".
    prior
        By default it scales with the data, so that units do not matter.
    guards
        Whether to check the assumptions, and correct the estimates where one fails. False gives
        the plain posterior. The default is True, unless the prior is `plain`.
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
    model = build_design(formula, data)
    if draws is not None:
        require_count("draws", draws, 1, greatest_draws(model.design, chains))
    notices: list[Notice] = []
    if guards:
        design, prior, notices = screen(model.design, model.observed, model.response, errors, prior)
        model = replace(model, design=design)
    seed = secrets.randbits(32) if seed is None else seed
    jobs = (os.cpu_count() or 1) if jobs is None else jobs
    recentring = Recentring(model.design, prior)
    sampler = Sampler(recentring.design, errors, prior, chains=chains, seed=seed, jobs=jobs)
    posterior, diagnostics = _run(sampler, recentring, model, chains, draws)
    prior = sampler.prior
    del sampler, recentring  # their arrays are as large as those that the guards will need

    residuals = Residuals.of(model.design, posterior)
    assessment = describe(residuals, errors)
    if guards:
        pinned = any(notice.code == PINNED for notice in notices)
        assessment = guard(assessment, model, residuals, errors, prior, pinned)
    if model.dropped:
        cause = f"{model.dropped} of the rows had a missing value, and were left out."
        notices.append(Notice("missing-values", cause, "Check that they are missing at random."))
    result = Fit(formula, model, errors, prior, seed, posterior, assessment, tuple(notices))
    vars(result)["implied"] = residuals  # fills the cached property
    if diagnostics is not None:
        vars(result)["diagnostics"] = diagnostics
    return result


def _run(
    sampler: Sampler, recentring: Recentring, model: NamedDesign, chains: int, draws: int | None
) -> tuple[Posterior, pd.DataFrame | None]:
    """`draws` from each chain, or as many as it takes to converge with their diagnostics."""
    kept = draws or max(_FIRST_DRAWS // chains, 200)
    snapshots = min(kept, -(-_snapshot_count(model.design) // chains))
    posterior = recentring.undo(sampler.extend(kept, snapshots))
    if draws:
        return posterior, None
    limit = min(_draw_limit(model.design), greatest_draws(model.design, chains))
    while True:
        diagnostics = diagnose(named_draws(model, sampler.prior, posterior))
        factor = shortfall(diagnostics, len(model.terms))
        if factor <= 1 or kept >= limit:
            return posterior, diagnostics
        more = min(int(kept * min(max(1.2 * factor - 1, 0.5), 4)), limit - kept)
        posterior = recentring.undo(sampler.extend(more, min(more, -(-snapshots // 4))))
        kept += more


def _snapshot_count(design: Design) -> int:
    effects = sum(factor.count * factor.width for factor in design.factors)
    return min(_SNAPSHOTS, max(20, _SNAPSHOT_NUMBERS // (1 + effects)))


def _draw_limit(design: Design) -> int:
    """The most draws a chain, which take at most a minute or so on all but the largest tables."""
    rows, columns = design.fixed.shape
    return min(100_000, max(2000, 30_000_000_000 // (rows * (columns + 50))))
