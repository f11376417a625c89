"""The set-up that the chains of one model share."""

from math import inf

import numpy as np

from symbvm.samplers.chain import Chain
from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.design import Design
from symbvm.samplers.kernels.covariance import GREATEST_SD_IN_BOUNDS, CovarianceBlock
from symbvm.samplers.kernels.mixture import ErrorMixture
from symbvm.samplers.kernels.series import ErrorSeries
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.schedule import Parameters
from symbvm.samplers.setup import defaults, initial_state, layout, start
from symbvm.samplers.setup.directions import find_directions
from symbvm.samplers.setup.initial_fit import InitialFit, Point, initial_fits

_PILOT_SWEEPS = 60


class PreparedModel:
    """A design and its prior, ready to start chains.

    A short pilot chain from each initial fit finds the modes, and tunes the directions of moves.
    """

    def __init__(self, design: Design, errors: Errors, prior: Prior, rng: np.random.Generator):
        defaults.check_model(design, errors, prior)
        self.design, self.errors = design, errors
        self.gaussian = GaussianModel(design)
        fits = initial_fits(self.gaussian)
        self.error_scale = fits[0].error_scale
        self.prior = defaults.with_error_defaults(prior, errors, fits[0])
        self.effect_scales = [defaults.effect_scales(factor, fits[0]) for factor in design.factors]

        free = prior.effects == "normal" and prior.effect_bound == inf
        self.layouts = [
            layout.FactorLayout(
                factor, defaults.effect_priors(prior, factor, scales), prior.effect_bound
            )
            for factor, scales in zip(design.factors, self.effect_scales, strict=True)
        ]
        self.equal_columns = list(layout.find_equal_columns(design)) if free else []
        # Discrete effects cannot give way to the coefficients. Bounded ones can, but by little if
        # many are near the bound, so the coefficients then move alone too.
        gives_way = prior.effects == "normal" and bool(design.factors)
        kinds = [gives_way] if free or not gives_way else [True, False]
        self.directions = [find_directions(self.gaussian, prior, fits[0].point, k) for k in kinds]
        self.modes = self._find_modes(rng, fits[: 1 if errors == "normal" else None])
        if gives_way:
            self.directions[0] = find_directions(self.gaussian, prior, self.modes[0], True)

    def new_chain(self, rng: np.random.Generator, index: int, warmup: int) -> Chain:
        """A chain that will tune itself during its first `warmup` sweeps."""
        point = self.modes[index % len(self.modes)]
        if self._reach == inf:
            point = start.dispersed(rng, point, self.gaussian, self.directions[-1])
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

    def _find_modes(self, rng: np.random.Generator, fits: list[InitialFit]) -> list[Point]:
        """The ends of the pilot chains whose modes may hold some of the posterior."""
        pilots = [self._pilot(rng, fit.point, is_weighed=len(fits) > 1) for fit in fits]
        points = [point for point, _ in pilots]
        if len(points) == 1:
            return points
        grams = [each.grams for each in self.layouts]
        log_masses = [start.log_mass(*pilot, grams) for pilot in pilots]
        return start.plausible_modes(points, log_masses, len(self.design.response))

    def _pilot(
        self, rng: np.random.Generator, point: Point, is_weighed: bool
    ) -> tuple[Point, float]:
        """Where a short chain ends, and the mean log likelihood of its second half if weighed."""
        chain, half = self._chain_at(rng, point, _PILOT_SWEEPS), _PILOT_SWEEPS // 2
        if is_weighed:  # only a plain sweep finds the likelihood
            chain.sweep.overrelaxes = False
        trace, [end] = chain.advance(_PILOT_SWEEPS, [_PILOT_SWEEPS])
        covariances = np.linalg.inv(trace.effect_precision[half:]).mean(axis=0)
        precisions = zip(np.linalg.inv(covariances), self.design.factors, strict=True)
        law = chain.parameters.law
        point = Point(
            end.coefficients,
            self.gaussian.stacked(end.effects),
            [matrix[: factor.width, : factor.width] for matrix, factor in precisions],
            law.atoms["precision"][0] if self.errors == "normal" else chain.state.information,
        )
        return point, trace.log_likelihood[half:].mean()

    def _chain_at(self, rng: np.random.Generator, point: Point, warmup: int) -> Chain:
        prior = self.prior
        point = start.clipped(point, prior)
        if self._reach < inf:
            point = start.within_reach(point, self.gaussian, prior, self._reach)
        least = (GREATEST_SD_IN_BOUNDS * prior.effect_bound / 2) ** -2.0
        starts = zip(
            self.layouts, self.gaussian.by_factor(point.effects), point.precisions, strict=True
        )
        factors = [
            own.new_effects(values, np.diag(np.maximum(np.diag(precision), least)))
            for own, values, precision in starts
        ]
        covariances: list[CovarianceBlock] = []
        processes = []
        for own, scales, effects in zip(self.layouts, self.effect_scales, factors, strict=True):
            if prior.effects == "dirichlet":
                processes.append(initial_state.new_effect_process(prior, scales, effects))
            else:
                covariances.extend(own.new_covariances(effects))
        stacked = self.gaussian.stacked([effects.values.T for effects in factors])
        residual = self.gaussian.residual(point.coefficients, stacked)
        values = point.coefficients.copy()
        moves = [layout.new_coefficients(values, prior, factors, each) for each in self.directions]
        overlaps = [each.new_overlap(factors) for each in self.equal_columns]
        parameters = Parameters(moves, covariances, processes, overlaps, self._law(rng, residual))
        return Chain(rng, parameters, residual, point.information, warmup)

    def _law(self, rng: np.random.Generator, residual: np.ndarray) -> ErrorMixture | ErrorSeries:
        if self.errors == "series":
            return initial_state.new_series(self.prior.series)
        if self.design.factors:
            # Sharp classes would start the kernels narrow, and those would pin the effects where
            # the initial fit left them. In a large sample that would outlast the run.
            residual = residual + self.error_scale * rng.standard_normal(len(residual))
        return initial_state.new_mixture(
            self.errors, self.prior, residual, self.error_scale, self.design.resolution
        )
