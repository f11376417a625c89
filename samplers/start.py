"""Where a chain starts: near the rough fit, dispersed, and where the posterior is positive."""

from math import inf

import numpy as np
import scipy

from symbvm.errors import InputError
from symbvm.samplers.gaussian_model import GaussianModel, RoughFit
from symbvm.samplers.prior import Prior

_DISPERSION = 2.0  # in standard errors


def dispersed_start(
    rng: np.random.Generator, model: GaussianModel, prior: Prior, rough: RoughFit
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the stacked effects."""
    noise = rng.standard_normal(len(model.basis)) @ model.to_coefficients
    coefficients = rough.coefficients + _DISPERSION * rough.error_scale * noise
    return (
        np.clip(coefficients, -prior.coefficient_bound, prior.coefficient_bound),
        np.clip(rough.effects, -prior.effect_bound, prior.effect_bound),
    )


def start_within(model: GaussianModel, prior: Prior, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The fit whose largest residual is least, which must be below `reach`."""
    sparse, design = scipy.sparse, model.design
    size, effects = design.fixed.shape[1], model.effects.shape[1]
    predictors = sparse.hstack([sparse.csr_array(design.fixed), model.effects])
    slack = -np.ones((len(design.response), 1))
    bounds = (
        np.repeat([prior.coefficient_bound, prior.effect_bound, inf], [size, effects, 1]) / reach
    )
    solution = scipy.optimize.linprog(
        np.r_[np.zeros(size + effects), 1],
        A_ub=sparse.block_array([[predictors, slack], [-predictors, slack]]),
        b_ub=np.r_[design.response, -design.response] / reach,
        bounds=np.column_stack([-bounds, bounds]),
    )
    if not solution.success or solution.fun >= 1:
        raise InputError(
            f"No fit keeps every error within ±{reach:.4g}, the support of the series prior. "
            "Widen the series, or leave its width to the data."
        )
    coefficients, stacked = np.split(solution.x[:-1] * reach, [size])
    return (
        np.clip(coefficients, -prior.coefficient_bound, prior.coefficient_bound),
        np.clip(stacked, -prior.effect_bound, prior.effect_bound),
    )
