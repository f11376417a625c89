"""The set-up that the chains of one model share."""

from math import inf

import numpy as np

from symbvm.samplers.chain import Chain
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.design import Design
from symbvm.samplers.kernels.covariance import GREATEST_SD_IN_BOUNDS
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.setup import defaults, layout, start
from symbvm.samplers.setup import initial_state as laws
from symbvm.samplers.setup.directions import find_directions
from symbvm.samplers.setup.initial_fit import Point, rough_fits

_PILOT_SWEEPS = 60


class Model:
    """A design and its prior, ready to start chains.

    A short pilot chain from each rough fit finds the modes, and tunes the coefficients' directions.
    """

    def __init__(self, design: Design, errors: Errors, prior: Prior, rng: np.random.Generator):
        defaults.check_model(design, errors, prior)
        self.design, self.errors = design, errors
        self.gaussian = GaussianModel(design)
        fits = rough_fits(self.gaussian)
        self.error_scale = fits[0].error_scale
        self.prior = defaults.with_error_defaults(prior, errors, fits[0])
        self.effect_scales = [defaults.effect_scales(factor, fits[0]) for factor in design.factors]

        free = prior.effects == "normal" and prior.effect_bound == inf
        priors = [defaults.effect_priors(prior, scales) for scales in self.effect_scales]
        self.effects = layout.lay_out_effects(design, priors, prior.effect_bound)
        self.overlaps = layout.find_overlaps(design, free)
        self.directions = find_directions(self.gaussian, prior, fits[0].point, free)
        pilots = [self._pilot(rng, fit.point) for fit in fits[: 1 if errors == "normal" else None]]
        points, log_masses = map(list, zip(*pilots, strict=True))
        self.modes: list[Point] = start.contenders(points, log_masses, len(design.response))
        if free and design.factors:
            self.directions = find_directions(self.gaussian, prior, self.modes[0], free)

    def new_chain(self, rng: np.random.Generator, index: int, warmup: int) -> Chain:
        """A chain that will tune itself during its first `warmup` sweeps."""
        point = self.modes[index % len(self.modes)]
        if self._reach == inf:
            point = start.dispersed(rng, point, self.gaussian, self.directions)
        return self._chain_at(rng, point, warmup)

    @property
    def _reach(self) -> float:
        """The size that no error can attain."""
        series = self.prior.series
        return (
            series.width / 2
            if self.errors == "series" and series.width and not series.circle
            else inf
        )

    def _pilot(self, rng: np.random.Generator, point: Point) -> tuple[Point, float]:
        """Where a short chain ends, and the mass of the mode that it is in."""
        chain = self._chain_at(rng, point, _PILOT_SWEEPS)
        chain.advance(_PILOT_SWEEPS // 2)
        trace = chain.advance(_PILOT_SWEEPS // 2)
        end = chain.snapshot()
        precisions = np.linalg.inv(np.linalg.inv(trace.effect_precision).mean(axis=0))
        widths = [factor.width for factor in self.design.factors]
        point = Point(
            end.coefficients,
            self.gaussian.stacked(end.effects),
            [matrix[:width, :width] for matrix, width in zip(precisions, widths, strict=True)],
            chain.state.tuning.information,
        )
        return point, start.log_mass(point, trace.errors["log_likelihood"].mean(), self.effects)

    def _chain_at(self, rng: np.random.Generator, point: Point, warmup: int) -> Chain:
        prior = self.prior
        point = start.clipped(point, prior)
        if self._reach < inf:
            point = start.within_reach(point, self.gaussian, prior, self._reach)
        state = layout.new_state(
            prior, self.effects, self.overlaps, self.directions, point.information, warmup
        )
        effects, stacked = state.linear.effects, point.effects.copy()
        process = None
        if prior.effects == "dirichlet" and self.design.factors:
            sds = [np.full(len(each), prior.effect_atom_sd or each) for each in self.effect_scales]
            process = laws.new_discrete_effects(prior, sds, self.gaussian.by_factor(stacked))

        least = (GREATEST_SD_IN_BOUNDS * effects.bound / 2) ** -2.0
        for f, values in enumerate(self.gaussian.by_factor(stacked)):
            count, width = values.shape
            effects.values[f, :count, :width] = values
            effects.precision[f, :width, :width] = np.diag(
                np.maximum(np.diag(point.precisions[f]), least)
            )
        state.linear.coefficients.values[:] = point.coefficients
        residual = state.rows.residual
        residual[:] = self.gaussian.residual(point.coefficients, stacked)
        if self.errors == "series":
            return Chain(rng, state, laws.new_series(prior.series), None)
        if self.design.factors:
            # Sharp classes would start the kernels narrow, and those would pin the effects where
            # the rough fit left them. In a large sample that would outlast the run.
            residual = residual + self.error_scale * rng.standard_normal(len(residual))
        mixture = laws.new_mixture(
            self.errors, prior, residual, self.error_scale, self.design.resolution
        )
        return Chain(rng, state, mixture, process)
