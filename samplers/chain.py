"""One Markov chain, and the set-up that the chains of a model share."""

from dataclasses import dataclass
from math import inf
from threading import Event

import numpy as np

from symbvm.samplers import defaults, laws, layout
from symbvm.samplers.design import Design
from symbvm.samplers.gaussian_model import GaussianModel, rough_fit
from symbvm.samplers.kernels.covariance import GREATEST_SD_IN_BOUNDS
from symbvm.samplers.kernels.discrete_effects import DiscreteEffects
from symbvm.samplers.kernels.mixture import Mixture
from symbvm.samplers.kernels.series import Series
from symbvm.samplers.kernels.sweep import SUMMARY, State, Trace, mixture_sweeps, series_sweeps
from symbvm.samplers.prior import Errors, Prior
from symbvm.samplers.start import dispersed_start, start_within

_PILOT_SWEEPS = 60
_NUMBERS_PER_CALL = 20_000_000  # rows × columns × sweeps; a call then takes some 50 ms


@dataclass
class Chain:
    rng: np.random.Generator
    state: State
    law: Mixture | Series
    process: DiscreteEffects | None

    def advance(self, sweeps: int, stop: Event | None = None) -> Trace:
        """Run in short calls, between which Ctrl-C or `stop` is noticed."""
        size, rows = self.state.linear.directions.fitted.shape
        trace = Trace(
            np.empty((sweeps, size)),
            np.empty((sweeps, *self.state.linear.effects.precision.shape)),
            np.full(sweeps, np.nan, SUMMARY),
        )
        law = self.law
        terms = law.amplitudes.size if isinstance(law, Series) else 10 * law.urn.concentration
        length = 1 + int(_NUMBERS_PER_CALL / ((rows + 100 + size**2 / 3) * (size + 4 * terms)))
        for first in range(0, sweeps, length):
            if stop and stop.is_set():
                raise InterruptedError
            part = Trace(*(array[first : first + length] for array in trace))
            if isinstance(law, Series):
                series_sweeps(self.rng, self.state, law, part)
            else:
                mixture_sweeps(self.rng, self.state, law, self.process, part)
        return trace


class Model:
    """A design and its prior, ready to start chains. A short pilot chain tunes the directions."""

    def __init__(self, design: Design, errors: Errors, prior: Prior, rng: np.random.Generator):
        defaults.check_model(design, errors, prior)
        self.design, self.errors = design, errors
        self.gaussian = GaussianModel(design)
        self.rough = rough_fit(self.gaussian)
        self.prior = defaults.with_error_defaults(prior, errors, self.rough)
        self.effect_scales = [defaults.effect_scales(f, self.rough) for f in design.factors]

        free = prior.effects == "normal" and prior.effect_bound == inf
        priors = [defaults.effect_priors(prior, scales) for scales in self.effect_scales]
        self.effects = layout.lay_out_effects(design, priors, prior.effect_bound)
        self.overlaps = layout.find_overlaps(design, free)
        self._aim(self.rough.error_scale**-2, self.rough.precisions if free else [])
        if free and design.factors:
            self._aim(*self._pilot(rng))

    def _aim(self, information: float, precisions: list[np.ndarray]) -> None:
        self.information = information
        self.directions = layout.find_directions(self.gaussian, self.prior, information, precisions)

    def _pilot(self, rng: np.random.Generator) -> tuple[float, list[np.ndarray]]:
        pilot = self.new_chain(rng, _PILOT_SWEEPS)
        pilot.advance(_PILOT_SWEEPS // 3)
        trace = pilot.advance(_PILOT_SWEEPS - _PILOT_SWEEPS // 3)
        precisions = np.linalg.inv(np.linalg.inv(trace.effect_precision).mean(axis=0))
        widths = [factor.width for factor in self.design.factors]
        blocks = [matrix[:width, :width] for matrix, width in zip(precisions, widths, strict=True)]
        return pilot.state.tuning.information, blocks

    def new_chain(self, rng: np.random.Generator, warmup: int) -> Chain:
        """A chain that will tune itself during its first `warmup` sweeps."""
        prior = self.prior
        state = layout.new_state(
            prior, self.effects, self.overlaps, self.directions, self.information, warmup
        )
        self._place(state, *dispersed_start(rng, self.gaussian, prior, self.rough))
        if self.errors == "series":
            series = laws.new_series(prior.series)
            reach = inf if series.circle else series.width / 2
            if np.abs(state.rows.residual).max() >= reach:
                self._place(state, *start_within(self.gaussian, prior, reach))
            return Chain(rng, state, series, None)

        mixture = laws.new_mixture(self.errors, prior, state.rows.residual, self.rough.error_scale)
        process = None
        if prior.effects == "dirichlet" and self.design.factors:
            sds = [np.full(len(s), prior.effect_atom_sd or s) for s in self.effect_scales]
            process = laws.new_discrete_effects(prior, sds, state.linear.effects)
        return Chain(rng, state, mixture, process)

    def _place(self, state: State, coefficients: np.ndarray, stacked: np.ndarray) -> None:
        effects = state.linear.effects
        state.linear.coefficients.values[:] = coefficients
        least = (GREATEST_SD_IN_BOUNDS * effects.bound / 2) ** -2.0
        for f, values in enumerate(self.gaussian.by_factor(stacked)):
            count, width = values.shape
            effects.values[f, :count, :width] = values
            diagonal = np.maximum(np.diag(self.rough.precisions[f]), least)
            effects.precision[f, :width, :width] = np.diag(diagonal)
        fitted = self.design.fixed @ coefficients + self.gaussian.effects @ stacked
        state.rows.residual[:] = self.design.response - fitted
