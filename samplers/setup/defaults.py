"""Fill in what a prior leaves to the data, and refuse the combinations that make no sense.

Every default is a multiple of a scale of the initial fit, so no result depends on the units.
"""

from dataclasses import replace
from math import inf

import numpy as np
import scipy

from symbvm.errors import InputError, suggestion
from symbvm.samplers.design import Design, Factor
from symbvm.samplers.prior import Errors, HalfT, InverseGamma, KnownErrors, Prior, VariancePrior
from symbvm.samplers.setup.initial_fit import InitialFit

ERRORS = ("location-scale", "location", "normal", "series")
GREATEST_TRUNCATED_BLOCK = 4  # the cost of the truncation grows exponentially with the size


def check_model(design: Design, errors: Errors, prior: Prior) -> None:
    if not isinstance(errors, KnownErrors) and errors not in ERRORS:
        hint = suggestion(str(errors), ERRORS)
        raise InputError(f"errors must be one of {', '.join(ERRORS)}, not {errors!r}.{hint}")
    if not isinstance(prior, Prior):
        raise InputError(f"prior must be a Prior, not a {type(prior).__name__}.")
    if prior.box and errors not in ("location-scale", "location"):
        raise InputError("A box needs errors='location-scale' or errors='location'.")
    if errors == "series" and design.resolution:
        raise InputError("The series prior cannot treat responses as intervals.")
    if errors == "series" and prior.effects == "dirichlet":
        raise InputError("The series prior needs normal random effects (paper, section 4.3).")
    if errors == "series" and prior.series.circle and prior.coefficient_bound == inf:
        raise InputError(
            "On the circle a half turn maps the model to itself, so the prior needs a "
            "coefficient_bound that keeps the fitted values within a quarter turn of zero."
        )
    largest = max((size for factor in design.factors for size in factor.blocks), default=0)
    if (
        prior.effect_bound < inf
        and prior.effects == "normal"
        and largest > GREATEST_TRUNCATED_BLOCK
    ):
        raise InputError(f"At most {GREATEST_TRUNCATED_BLOCK} truncated effects can be correlated.")


def with_error_defaults(prior: Prior, errors: Errors, initial: InitialFit) -> Prior:
    # A scale from few residuals may be far too small, and would then narrow the intervals.
    scale = initial.error_scale * float(scipy.special.stdtrit(initial.freedom, 0.975)) / 1.96
    # A mixture's kernels get no mass near zero width, where tied responses would trap them.
    variance: VariancePrior = InverseGamma(2, 0.5 * scale**2)
    atom_sd = 1.5 * scale
    if errors == "location-scale":
        # Tuned on the laws of the claim efficiency-rivals. Wide kernels serve for the tails, so the
        # locations can stay near zero. Narrow kernels would overfit a handful of residuals.
        atom_sd = 0.7 * scale
        # The modes' scale is the lesser only where they are far apart, beside their width.
        width = (
            scale if initial.freedom < 30 else np.clip(3 * initial.mode_scale, scale / 100, scale)
        )
        variance = InverseGamma(1, (0.15 + 4 / initial.freedom) * float(width) ** 2)
    elif errors == "normal":
        variance = HalfT(3, 2.5 * scale)
    support = max(2.5 * np.abs(initial.residual).max(), 8 * scale)
    return replace(
        prior,
        atom_sd=prior.atom_sd or atom_sd,
        kernel_variance=prior.kernel_variance or variance,
        series=replace(prior.series, width=prior.series.width or support),
    )


def effect_scales(factor: Factor, initial: InitialFit) -> np.ndarray:
    """For each column, the sd at which its effect alone would explain all the spread."""
    scales = []
    for run in factor.runs:
        columns = factor.columns[:, run]
        gram = columns.T @ columns / len(columns)
        sizes = np.sqrt(np.diag(gram))
        inflation = np.diag(np.linalg.pinv(gram / np.outer(sizes, sizes), hermitian=True))
        scales.extend(initial.total_scale * np.sqrt(inflation) / sizes)
    return np.array(scales)


def effect_priors(prior: Prior, factor: Factor, scales: np.ndarray) -> list[VariancePrior]:
    """Of sds well below their scale, Huang and Wand's (2013) prior with ν degrees of freedom weighs
    a correlation by (1 - ρ²)^(ν/2). So correlated effects get fewer, and a smaller scale."""
    sizes = np.repeat(factor.blocks, factor.blocks)
    return [
        prior.effect_variance or (HalfT(2, 2 * scale) if size == 1 else HalfT(1, 0.7 * scale))
        for size, scale in zip(sizes, scales, strict=True)
    ]
