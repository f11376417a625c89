"""Hold a posterior to its assumptions."""

import numpy as np

from symbvm.regression.assessment import CENTRE, MEAN, Assessment
from symbvm.regression.design import NamedDesign
from symbvm.regression.guards import outliers
from symbvm.samplers.gaussian_model import GaussianModel
from symbvm.samplers.posterior import Posterior
from symbvm.samplers.prior import Errors


def assess(named: NamedDesign, posterior: Posterior, errors: Errors) -> Assessment:
    model = GaussianModel(named.design)
    draws = [draw for chain in posterior.snapshots for draw in chain]
    effects = [np.mean(each, axis=0) for each in zip(*(d.effects for d in draws), strict=True)]
    residuals = model.residual(
        np.mean([draw.coefficients for draw in draws], axis=0),
        np.concatenate([[], *(each.ravel() for each in effects)]),
    )
    scale = outliers.robust_scale(residuals)
    return Assessment(
        MEAN if errors == "normal" else CENTRE,
        scale,
        outliers.outlying(residuals, scale),
        outliers.high_leverage(model.basis),
        tuple(outliers.outlying_levels(each) for each in effects),
    )
