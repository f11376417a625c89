"""Initial fits that ignore gross outliers. They start the chains, and scale the default prior."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from symbvm.samplers.classical.gaussian_model import GaussianModel

# Scales come from this quantile of the residuals' sizes. The median would not do: of two narrow
# modes, it takes the lighter for outliers.
_SHARE = 0.8
_NORMAL_SIZE = 1.2816
_DISTINCT = 0.1  # fits closer than this many error scales lead to the same mode
_AMPLE = 30  # degrees of freedom
_PROBES = 16


@dataclass(frozen=True)
class Point:
    """A value of the parameters. `precisions` are those of each factor's effects."""

    coefficients: np.ndarray
    effects: np.ndarray
    precisions: list[np.ndarray]
    information: float


@dataclass(frozen=True)
class InitialFit:
    """The scales estimate the sd of normal errors: alone, and together with the effects."""

    point: Point
    residual: np.ndarray
    error_scale: float
    total_scale: float
    freedom: float  # of `error_scale`
    mode_scale: float = np.inf  # of the residuals' sizes, small if the errors have two sharp modes


def initial_fits(model: GaussianModel) -> list[InitialFit]:
    """The distinct fits among three, each of which finds a mode that the others can miss.

    The first discounts rows of high leverage, the second believes them, and the third centres the
    errors' outer modes however unevenly the sample has filled them.
    """
    row_weights = _leverage_weights(model.design.fixed)
    fits = [_reweighted_fit(model, row_weights)]
    others = [_reweighted_fit(model, np.ones_like(row_weights))] if row_weights.min() < 1 else []
    centred = _least_fourth_powers(model, fits[0], row_weights)
    sizes = np.abs(centred.residual)
    spread = typical_size(sizes - _quantile(sizes, 0.5), len(model.basis) + 1)
    fits[0] = replace(fits[0], mode_scale=max(spread, model.design.resolution))
    for other in [*others, centred]:
        gaps = [np.sqrt(np.mean((other.residual - fit.residual) ** 2)) for fit in fits]
        if min(gaps) > _DISTINCT * fits[0].error_scale:
            fits.append(other)
    return fits


def resistant_fit(model: GaussianModel) -> InitialFit:
    """The first of the `initial_fits`, without its `mode_scale`."""
    return _reweighted_fit(model, _leverage_weights(model.design.fixed))


def _leverage_weights(fixed: np.ndarray) -> np.ndarray:
    """A weight for each row, which falls steeply once a covariate is far from its bulk.

    Zeros are left out, as a column of an interaction is mostly zero.
    """
    distance = np.ones(len(fixed))
    for column in fixed.T:
        used = np.flatnonzero(column)
        sizes = np.abs(column[used] - _quantile(column[used], 0.5))
        reach = 6 * _quantile(sizes, 0.7)
        if reach > 0:
            distance[used] = np.maximum(distance[used], sizes / reach)
    return distance**-4.0


def _reweighted_fit(model: GaussianModel, row_weights: np.ndarray) -> InitialFit:
    """Least squares with Cauchy weights, and effects that are barely shrunk."""
    design, width = model.design, len(model.basis)
    sizes = [np.mean(factor.columns**2, axis=0) for factor in design.factors]
    ridges = [np.diag(1e-3 * size) for size in sizes]
    residual = design.response - _quantile(design.response, 0.5)
    least = design.resolution / 2 or 1e-100  # tied responses can drive the scale to zero
    scale = max(typical_size(residual, 1), least)
    for _ in range(20):
        coordinates, effects = model.solve(
            row_weights / (1 + (residual / (4 * scale)) ** 2), ridges
        )
        marginal = design.response - coordinates @ model.basis
        residual = marginal - model.effects @ effects
        scale, previous = max(typical_size(residual, width + len(effects)), least), scale
        precisions = [
            1 / (np.mean(values**2, axis=0) + scale**2 / (100 * size))
            for size, values in zip(sizes, model.by_factor(effects), strict=True)
        ]
        if scale > 0.8 * previous:
            break
        ridges = [
            np.diag(np.minimum(1e-3 * size, scale**2 * precision))
            for size, precision in zip(sizes, precisions, strict=True)
        ]
    coefficients = coordinates @ model.to_coefficients
    point = Point(coefficients, effects, [np.diag(each) for each in precisions], scale**-2)
    spare = max(len(residual) - width, 1)
    total = max(scale, typical_size(marginal, width))
    fit = InitialFit(point, residual, scale, total, max(spare - len(effects), spare / 4, 1))
    is_short = design.factors and spare - len(effects) < min(fit.freedom, _AMPLE)
    return _with_widened_scale(model, fit, row_weights) if is_short else fit


def _with_widened_scale(
    model: GaussianModel, fit: InitialFit, row_weights: np.ndarray
) -> InitialFit:
    """Widen the error scale of a fit whose effects leave it few residuals, or none.

    With mostly one row to a group, the effects can fit the errors too. The scale is then widened
    as Student's interval is, but to no more than an even share of the total variance.
    """
    sizes = [np.mean(factor.columns**2, axis=0) for factor in model.design.factors]
    free, ones = [np.diag(1e-6 * size) for size in sizes], np.ones(len(fit.residual))
    noises = np.random.default_rng(0).standard_normal((_PROBES, len(ones)))
    targets = np.vstack([model.basis, noises])
    targets -= model.absorb(targets, ones, free) @ model.effects.T
    fixed, noises = np.split(targets, [len(model.basis)])
    noises -= np.linalg.lstsq(model.basis @ fixed.T, model.basis @ noises.T)[0].T @ fixed
    left = np.sum(noises**2) / _PROBES  # the residuals' degrees of freedom
    pooled = _reweighted_fit(GaussianModel(replace(model.design, factors=())), row_weights)
    total, scale = pooled.error_scale, pooled.error_scale / np.sqrt(2)
    if left > 0.01:
        reach, usual = scipy.special.stdtrit([max(left, 1), fit.freedom], 0.975)
        scale = min(scale, fit.error_scale * reach / usual)
    if scale <= fit.error_scale:
        return fit
    precisions = [np.diag(size / (total**2 - scale**2)) for size in sizes]
    weights = row_weights / (1 + (pooled.residual / (4 * total)) ** 2)
    coordinates, effects = model.solve(weights, [scale**2 * each for each in precisions])
    point = Point(coordinates @ model.to_coefficients, effects, precisions, scale**-2)
    return InitialFit(point, model.residual(point.coefficients, effects), scale, total, fit.freedom)


def _least_fourth_powers(
    model: GaussianModel, fit: InitialFit, row_weights: np.ndarray
) -> InitialFit:
    """Newton's steps toward the least fourth powers of the residuals, outliers apart."""
    scale, residual = fit.error_scale, fit.residual
    inliers = row_weights * (np.abs(residual) < 2 * scale)
    coordinates = np.zeros(len(model.basis))
    for _ in range(3):
        weights = inliers * (residual / scale) ** 2
        curvature = model.products(weights, model.basis)
        change = np.linalg.lstsq(3 * curvature, model.basis @ (weights * residual))[0]
        coordinates, residual = coordinates + change, residual - change @ model.basis
    coefficients = fit.point.coefficients + coordinates @ model.to_coefficients
    return replace(fit, point=replace(fit.point, coefficients=coefficients), residual=residual)


def _quantile(values: np.ndarray, share: float) -> float:
    """NumPy's own, but for its overhead, which would be a tenth of a small fit's set-up."""
    rank, fraction = divmod(share * (len(values) - 1), 1)
    neighbours = [int(rank), min(int(rank) + 1, len(values) - 1)]
    lower, upper = np.partition(values, neighbours)[neighbours]
    return float(lower + fraction * (upper - lower))


def typical_size(residual: np.ndarray, fitted: int = 0) -> float:
    """The sd that the residuals suggest, once `fitted` parameters have used up the smallest."""
    sizes = np.abs(residual).ravel()
    rank = min(int(_SHARE * len(sizes) + (1 - _SHARE) * fitted), len(sizes) - 1)
    return float(np.partition(sizes, rank)[rank] / _NORMAL_SIZE or sizes.mean() or 1e-100)
