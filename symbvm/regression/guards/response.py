"""What must be known of the response before sampling: ties would trap a mixture's narrow kernel."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symbvm.errors import InputError
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.guards.ties import find_ties, off_crowded_plane, repeated_share, tally
from symbvm.regression.notices import Notice
from symbvm.regression.weighting import weighted
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.prior import Box, Errors, KnownErrors, Prior
from symbvm.samplers.setup.initial_fit import InitialFit, resistant_fit

_NOISE = 1e-11  # of the response's spread: smaller differences come from floating point
_PLANE_NOISE = 1e-8  # of the errors' scale
_FINEST_STEP = 0.1  # of the errors' scale: finer rounding adds under 0.1% to their variance
_COARSE_STEP = 0.5
# In gaps between ties. Kernels this wide keep exp(-2π² 0.75²) = 1e-5 of a ripple of that period.
_SMOOTH_KERNEL = 0.75


class Screening(NamedTuple):
    """The step to which the response is taken as rounded, or 0, and the prior that allows for ties.

    `ties` tells of any that rounding does not explain. With `has_default_errors`, the user has
    given neither a prior nor a density.
    """

    resolution: float
    prior: Prior | None
    ties: Notice | None = None
    has_default_errors: bool = False


def screen(model: NamedDesign, errors: Errors, prior: Prior | None) -> Screening:
    """Refuses a point mass, or an exact fit.

    Ties do normal errors no harm. The series prior, which cannot take intervals, is too smooth to
    see a grid within its scale.
    """
    recorded, name, weights = model.observed, model.response, model.weights
    noise = _NOISE * _spread(recorded) + 16 * float(np.spacing(np.median(np.abs(recorded))))
    if errors != "normal":
        _refuse_point_mass(recorded, noise, name)
    unit = 1.0 if weights is None else float(np.sqrt(np.median(weights)))
    design = replace(weighted(model.design, weights), resolution=unit * noise)
    start, own = resistant_fit(GaussianModel(design)), find_ties(recorded, noise)
    _refuse_exact_fit(start.residual, unit * noise, unit * own.step, name)
    is_default = prior is None and isinstance(errors, str)
    if errors == "normal":
        return Screening(0.0, prior, None, is_default)

    marginal = design.response - design.fixed @ start.point.coefficients
    plane = find_ties(
        off_crowded_plane(design.fixed, marginal, start.total_scale),
        _PLANE_NOISE * start.total_scale + unit * noise,
        design.fixed.shape[1],
    )
    repeated = [repeated_share(recorded, noise, factor.levels) for factor in design.factors]
    ties = _ties_notice(name, own.share, plane.share, max(repeated, default=0.0))
    step = unit * own.step or plane.step
    step *= step > start.error_scale * (1 if errors == "series" else _FINEST_STEP)
    resolution = step if own.step and weights is None else 0.0
    if is_default and errors == "location-scale":
        scale = max(start.error_scale, step / 2)
        if ties or (step and not resolution):
            prior = _smooth_prior(
                start, scale, _SMOOTH_KERNEL * min(np.inf if ties else step, scale)
            )
        elif step > _COARSE_STEP * start.error_scale:
            prior = _smooth_prior(start, scale, min(step, scale) / 2)
    return Screening(
        resolution, prior, None if isinstance(errors, KnownErrors) else ties, is_default
    )


def _ties_notice(name: str, in_value: float, in_plane: float, in_groups: float) -> Notice | None:
    """From the shares of the rows that are tied in each way."""
    if in_value and in_value >= in_plane:
        cause = f"{in_value:.0%} of the rows share one value of {name}"
    elif in_plane:
        cause = f"In {in_plane:.0%} of the rows, {name} is an exact linear function of the terms"
    elif in_groups:
        cause = f"{in_groups:.0%} of the rows repeat a value of {name} within their group"
    else:
        return None
    remedy = (
        "The estimates are for the mean of the values as recorded. If these were imputed or carried"
        " forward, no interval allows for that."
    )
    return Notice("tied-response", f"{cause}.", remedy)


def _smooth_prior(start: InitialFit, scale: float, least_sd: float) -> Prior:
    """Narrower kernels would copy the ties, and pull the coefficients onto them."""
    widest = max(4 * scale, float(np.abs(start.residual).max()))
    return Prior(box=Box(3 * scale, least_sd, widest))


def _spread(values: np.ndarray) -> float:
    distances = np.abs(values - np.median(values))
    return float(np.median(distances[distances > 0]))


def _refuse_point_mass(recorded: np.ndarray, noise: float, name: str) -> None:
    """Most rows are at one end of the range."""
    values, counts = tally(recorded, noise)
    top, share = int(counts.argmax()), counts.max() / counts.sum()
    if top in (0, len(values) - 1) and share > 0.5:
        raise InputError(
            f"{name} has a point mass: it is {values[top]:g} in {share:.0%} of the rows, which"
            " errors with a density cannot explain. Use a two-part, censored or ordinal model; or"
            " errors='normal', for least squares."
        )


def _refuse_exact_fit(residuals: np.ndarray, noise: float, step: float, name: str) -> None:
    """Nearly all residuals vanish, and the rest are not just those of rounding."""
    misses = np.abs(residuals[np.abs(residuals) > noise])
    if len(misses) > 0.2 * len(residuals) or np.sum(misses < 1.5 * step) > max(len(misses) / 2, 1):
        return
    but = f" in all but {len(misses)} of the {len(residuals)} rows" if len(misses) else ""
    raise InputError(f"The model fits {name} exactly{but}, so there are no errors to model.")
