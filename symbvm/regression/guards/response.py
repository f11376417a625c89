"""What must be known of the response before sampling: ties would trap a mixture's narrow kernel."""

from dataclasses import replace

import numpy as np

from symbvm.errors import InputError
from symbvm.regression.guards.heaps import find_heaps, uneven_grid
from symbvm.regression.guards.pinned import has_fixed_edges, has_spike, is_bounded
from symbvm.regression.notices import Notice
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.design import Design
from symbvm.samplers.prior import Box, Errors, Prior
from symbvm.samplers.setup.initial_fit import RoughFit, resistant_fit

_NOISE = 1e-11  # of the response's spread: smaller differences come from floating point
_OFF_STEP = 0.05  # the slack in a gap, in steps: thirds may have been printed as 0.33 and 0.67
_ON_GRID = 0.9  # the share of gaps that must be whole steps
_FINEST_STEP = 0.1  # of the errors' scale: finer rounding adds under 0.1% to their variance
_COARSE_STEP = 0.5
_CROWDED_SHARE, _CROWDED_ROWS = 0.1, 8
# In gaps between heaps. Kernels this wide keep exp(-2π² 0.75²) = 1e-5 of a ripple of that period.
_HEAP_KERNEL = 0.75
_DISTANT_PEAKS = 3.0  # in error scales: on a coarse grid, each group of rows has a peak of its own
_STRAY = 5.0  # in error scales: a row so far out, perhaps a code for no answer, would hide an end
PINNED = "pinned-response"


def screen(
    design: Design, recorded: np.ndarray, name: str, errors: Errors, prior: Prior | None
) -> tuple[Design, Prior | None, list[Notice]]:
    """The design and the prior that allow for rounding. Refuses a point mass, or an exact fit.

    `recorded` is the response before any offset is subtracted. Ties do normal errors no harm, and
    the series prior, which cannot take intervals, is too smooth to see a grid within its scale.
    """
    noise = _NOISE * _spread(recorded) + 16 * np.spacing(np.median(np.abs(recorded)))
    values, counts = _tally(recorded, noise)
    step = _grid_step(values, counts, noise)
    if errors != "normal":
        _refuse_point_mass(values, counts, step, name)
    rough = resistant_fit(GaussianModel(replace(design, resolution=noise)))
    _refuse_exact_fit(rough.residual, noise, step, name)
    finest = rough.error_scale * (1 if errors == "series" else _FINEST_STEP)
    if errors != "normal" and step > finest:
        design = replace(design, resolution=step)
    if errors not in ("location-scale", "location"):
        return design, prior, []
    scale, coarse = max(rough.error_scale, step / 2), step > _COARSE_STEP * rough.error_scale
    least_sd, notices = min(step, scale) / 2 if coarse else 0.0, []
    is_default = prior is None and errors == "location-scale"
    heaps = find_heaps(values, counts, step, _DISTANT_PEAKS * scale if coarse else np.inf)
    if heaps and heaps.gap > finest:
        least_sd = _HEAP_KERNEL * min(heaps.gap, scale)
        notices.append(_heap_notice(name, heaps.values, is_default))
    if pin := _pin(design, recorded, rough, step, noise):
        least_sd = _HEAP_KERNEL * scale
        cause = f"{name} {pin}, which the terms cannot shift as the model assumes."
        remedy = "The estimates come from a regression for the mean of the values as recorded."
        notices.append(Notice(PINNED, cause, remedy))
    if is_default and least_sd:
        prior = _smooth_prior(rough, scale, least_sd)
    return design, prior, notices


def _pin(design: Design, recorded: np.ndarray, rough: RoughFit, step: float, noise: float) -> str:
    """In words, if there is one. On a fine grid a spike is a heap, which smoothing mends."""
    kept = np.abs(rough.residual) < _STRAY * max(rough.error_scale, step / 2)
    values, counts = _tally(recorded[kept], noise)
    error_sd = max(float(rough.residual[kept].std()), noise)
    fixed_part = design.fixed @ rough.point.coefficients
    effects = design.response - fixed_part - rough.residual
    has_edges = has_fixed_edges(design.response[kept], fixed_part[kept], step)
    if has_edges or is_bounded(values, counts, step, error_sd, effects[kept]):
        return f"seems to have a floor at {values[0]:g} or a ceiling at {values[-1]:g}"
    if step > _COARSE_STEP * rough.error_scale and has_spike(counts):
        return f"has a spike at {values[counts.argmax()]:g}"
    return ""


def _smooth_prior(rough: RoughFit, scale: float, least_sd: float) -> Prior:
    """Narrower kernels would copy a grid or its heaps, and pull the coefficients onto it."""
    widest = max(4 * scale, float(np.abs(rough.residual).max()))
    return Prior(box=Box(3 * scale, least_sd, widest))


def _heap_notice(name: str, heaps: np.ndarray, smoothed: bool) -> Notice:
    listed = ", ".join(f"{value:g}" for value in np.sort(heaps[:3]))
    cause = f"{name} is heaped on some values, such as {listed}, as uneven rounding would make it."
    remedy = (
        "The error density was kept too smooth to copy the heaps."
        if smoothed
        else "A mixture can copy the heaps, and its intervals are then far too short. "
        "The default errors and prior prevent that."
    )
    return Notice("heaped-response", cause, remedy)


def _spread(values: np.ndarray) -> float:
    distances = np.abs(values - np.median(values))
    return float(np.median(distances[distances > 0]))


def _tally(values: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and how often each occurs."""
    ordered = np.sort(values)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > noise)
    return ordered[starts], np.diff(starts, append=len(values))


def _grid_step(values: np.ndarray, counts: np.ndarray, noise: float) -> float:
    """The largest step of which nearly all gaps between values are multiples, or 0.

    A gap counts as often as its rarer end occurs, so that a stray value does not hide the grid.
    """
    gaps, weights = np.diff(values), np.minimum(counts[1:], counts[:-1])
    if not len(gaps):
        return 0.0
    typical = np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf")
    # Where a covariate spreads the values out, no two may be neighbours on the grid.
    between = np.diff(_tally(gaps, noise)[0], prepend=0).min()
    repeated = 2 * counts[counts > 1].sum() > counts.sum()
    for step in (typical, gaps.min(), between):
        multiples = np.maximum(np.round(gaps / step), 1)
        # Without repeats, nearly even gaps are no grid: a steady trend with small errors has them.
        slack = np.minimum(_OFF_STEP * step, np.inf if repeated else noise * multiples)
        whole = np.abs(gaps - step * multiples) < slack
        if np.average(whole, weights=weights) >= _ON_GRID:
            return float(np.average(gaps[whole] / multiples[whole], weights=weights[whole]))
    return 0.0


def _refuse_point_mass(values: np.ndarray, counts: np.ndarray, step: float, name: str) -> None:
    """Most rows at one end, or a crowded value that rounding does not explain."""
    top, rows = int(counts.argmax()), counts.sum()
    most, others = counts[top], np.delete(counts, top)
    runner_up = others.max(initial=0)
    at_end = top in (0, len(values) - 1) and 2 * most > rows
    crowded = most >= max(_CROWDED_ROWS, _CROWDED_SHARE * rows)
    alone = most > 3 * runner_up and runner_up < max(_CROWDED_SHARE * others.sum(), 2)
    on_grid = step or uneven_grid(values, counts, step)
    if at_end or (crowded and (alone or not on_grid)):
        raise InputError(
            f"{name} has a point mass: it is {values[top]:g} in {most / rows:.0%} of the rows, "
            "which errors with a density cannot explain. Use a two-part, censored or ordinal "
            "model; or, if these are rounded values transformed, fit them on their own scale."
        )


def _refuse_exact_fit(residuals: np.ndarray, noise: float, step: float, name: str) -> None:
    """Nearly all residuals vanish, and the rest are not just those of rounding."""
    misses = np.abs(residuals[np.abs(residuals) > noise])
    if len(misses) > 0.2 * len(residuals) or np.sum(misses < 1.5 * step) > max(len(misses) / 2, 1):
        return
    but = f" in all but {len(misses)} of the {len(residuals)} rows" if len(misses) else ""
    raise InputError(f"The model fits {name} exactly{but}, so there are no errors to model.")
