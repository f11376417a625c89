"""`symbvm.fit`: from a formula and a table to a posterior."""

import os
import secrets
from dataclasses import replace
from typing import Any

from symbvm.regression.convergence import shortfall
from symbvm.regression.design import build_design
from symbvm.regression.guards.assess import assess
from symbvm.regression.notices import Notice
from symbvm.regression.result import Fit
from symbvm.samplers.design import Design
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.sampler import Sampler, require_count

_FIRST_DRAWS = 2000  # over all chains
_SNAPSHOTS = 200  # over all chains, in the first round; later rounds add a quarter as many
_SNAPSHOT_NUMBERS = 10_000_000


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
        A data frame, or a dict of arrays.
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
    if draws is not None:
        require_count("draws", draws, 1)
    model = build_design(formula, data)
    seed = secrets.randbits(32) if seed is None else seed
    jobs = (os.cpu_count() or 1) if jobs is None else jobs
    sampler = Sampler(model.design, errors, prior, chains=chains, seed=seed, jobs=jobs)

    notices = []
    if model.dropped:
        cause = f"{model.dropped} of the rows had a missing value, and were left out."
        notices.append(Notice("missing-values", cause, "Check that they are missing at random."))
    kept = draws or max(_FIRST_DRAWS // chains, 200)
    snapshots = min(kept, -(-_snapshot_count(model.design) // chains))
    posterior = sampler.extend(kept, snapshots)
    assessment = assess(model, posterior, errors)
    result = Fit(formula, model, errors, sampler.prior, seed, posterior, assessment, tuple(notices))

    limit = _draw_limit(model.design)
    while draws is None and kept < limit:
        factor = shortfall(result.diagnostics, len(model.terms))
        if factor <= 1:
            break
        more = min(int(kept * min(max(1.2 * factor - 1, 0.5), 4)), limit - kept)
        result = replace(result, posterior=sampler.extend(more, min(more, -(-snapshots // 4))))
        kept += more
    return result


def _snapshot_count(design: Design) -> int:
    effects = sum(factor.count * factor.width for factor in design.factors)
    return min(_SNAPSHOTS, max(20, _SNAPSHOT_NUMBERS // (1 + effects)))


def _draw_limit(design: Design) -> int:
    """The most draws a chain, which take at most a minute or so on all but the largest tables."""
    rows, columns = design.fixed.shape
    return min(100_000, max(2000, 30_000_000_000 // (rows * (columns + 50))))
