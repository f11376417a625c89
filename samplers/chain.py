"""One Markov chain."""

from dataclasses import dataclass
from threading import Event

import numpy as np

from symbvm.samplers.kernels.discrete_effects import DiscreteEffects
from symbvm.samplers.kernels.mixture import Mixture
from symbvm.samplers.kernels.rows import Rows, new_rows
from symbvm.samplers.kernels.series import Series
from symbvm.samplers.kernels.sweep import SUMMARY, State, Trace, mixture_sweeps, series_sweeps
from symbvm.samplers.snapshot import MixtureDraw, SeriesDraw, Snapshot

_NUMBERS_PER_CALL = 100_000_000  # rows × columns × sweeps; a call then takes some 50 ms


@dataclass
class Chain:
    rng: np.random.Generator
    state: State
    law: Mixture | Series
    process: DiscreteEffects | None

    def advance(self, sweeps: int, stop: Event | None = None) -> Trace:
        """Run in short calls, between which Ctrl-C or `stop` is noticed."""
        size, rows = self.state.linear.coefficients.values.size, self.state.rows.residual.size
        trace = Trace(
            np.empty((sweeps, size)),
            np.empty((sweeps, *self.state.linear.effects.precision.shape)),
            np.full(sweeps, np.nan, SUMMARY),
        )
        # Only the residuals outlast a sweep, so a chain at rest holds no more than those.
        fresh = Rows(self.state.rows.residual, np.zeros(rows), np.zeros(rows))
        state, law = self.state._replace(rows=fresh, trial=new_rows(rows)), self.law
        terms = law.amplitudes.size if isinstance(law, Series) else 10 + law.urn.slots
        length = 1 + int(_NUMBERS_PER_CALL / ((rows + 100 + size**2 / 3) * (size + 4 * terms)))
        for first in range(0, sweeps, length):
            if stop and stop.is_set():
                raise InterruptedError
            part = Trace(*(array[first : first + length] for array in trace))
            if isinstance(law, Series):
                series_sweeps(self.rng, state, law, part)
            else:
                mixture_sweeps(self.rng, state, law, self.process, part)
        return trace

    def snapshot(self) -> Snapshot:
        linear, law = self.state.linear, self.law
        shapes = enumerate(linear.effects.factors[["count", "width"]].tolist())
        effects = [linear.effects.values[f, :count, :width].copy() for f, (count, width) in shapes]
        errors: MixtureDraw | SeriesDraw
        if isinstance(law, Series):
            errors = SeriesDraw(law.width, law.amplitudes.copy())
        else:
            atoms = law.atoms[: law.urn.slots]
            atoms = atoms[atoms["weight"] > 0]
            weights = atoms["weight"] / atoms["weight"].sum()
            errors = MixtureDraw(weights, np.abs(atoms["location"]), atoms["precision"] ** -0.5)
        return Snapshot(linear.coefficients.values.copy(), effects, errors)
