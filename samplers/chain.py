"""One Markov chain."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import Any

import numpy as np

from symbvm.samplers.compiler.jit import address_of, callable_from_python
from symbvm.samplers.kernels.mixture import evaluate_mixture
from symbvm.samplers.kernels.series import ErrorSeries, evaluate_series
from symbvm.samplers.kernels.state import Components, Rows, State
from symbvm.samplers.kernels.sweep import ScheduledStep, Sweep, run_sweeps
from symbvm.samplers.kernels.trace import (
    SUMMARY,
    MixtureRecorder,
    SeriesRecorder,
    Trace,
    record_mixture,
    record_series,
)
from symbvm.samplers.normal_mixture import NormalMixture
from symbvm.samplers.schedule import Parameters, Step, list_steps
from symbvm.samplers.snapshot import SeriesDraw, Snapshot

_NUMBERS_PER_CALL = 100_000_000  # rows × columns × sweeps; a call then takes some 50 ms
_MANY_ROWS = 10_000
_NONE = np.zeros(0)


class Chain:
    def __init__(
        self,
        rng: np.random.Generator,
        parameters: Parameters,
        residual: np.ndarray,
        information: float,
        warmup: int,
    ) -> None:
        """A chain that will tune itself during its first `warmup` sweeps."""
        self.rng, self.parameters, law = rng, parameters, parameters.law
        is_series = isinstance(law, ErrorSeries)
        self.state = State(
            rng=rng.bit_generator.ctypes.bit_generator.value,
            rows=Rows(residual=residual, log_density=_NONE, score=_NONE),
            proposed=Rows(residual=_NONE, log_density=_NONE, score=_NONE),
            components=Components(
                mean=_NONE, precision=_NONE, are_equally_precise=not is_series and law.shares_width
            ),
            scratch=_NONE,
            error_law=law.address,
            evaluator=address_of(evaluate_series if is_series else evaluate_mixture),
            information=information,
            warmup=warmup,
        )
        recorder: Any = SeriesRecorder if is_series else MixtureRecorder
        self._recorder = recorder(
            trace=self._new_trace(0), coefficients=parameters.coefficients, law=law
        )
        self.use(list_steps(parameters, self.state.rows))

    def use(self, steps: Sequence[Step]) -> None:
        """Make these steps the sweep."""
        law = self.parameters.law
        is_series = isinstance(law, ErrorSeries)
        self.steps = [*steps, Step(record_series if is_series else record_mixture, self._recorder)]
        scheduled = [
            ScheduledStep(function=address_of(function), parameters=own.address, **when._asdict())
            for function, own, when in self.steps
        ]
        self.sweep = Sweep(steps=scheduled, overrelaxes=not is_series and not law.is_normal)

    def advance(
        self, sweeps: int, snapshot_after: Sequence[int] = (), stop: Event | None = None
    ) -> tuple[Trace, list[Snapshot]]:
        """Run in short calls, between which Ctrl-C or `stop` is noticed."""
        state, law, first = self.state, self.parameters.law, self.state.sweeps
        size, rows = self.parameters.coefficients.values.size, state.rows.residual.size
        terms = law.amplitudes.size if isinstance(law, ErrorSeries) else 10 + law.urn.slots
        terms += sum(effects.width**2 for effects in self.parameters.coefficients.factors)
        length = 1 + int(_NUMBERS_PER_CALL / ((rows + 100 + size**2 / 3) * (size + 4 * terms)))
        run, wanted, snapshots = callable_from_python(run_sweeps), set(snapshot_after), []
        self._recorder.trace = trace = self._new_trace(sweeps)
        with self._room():
            for done in sorted({*range(length, sweeps, length), *wanted, sweeps}):
                if stop and stop.is_set():
                    raise InterruptedError
                self.sweep.until = first + done
                run(state.address, self.sweep.address)
                if done in wanted:
                    snapshots.append(self.snapshot())
        return trace, snapshots

    def acceptances(self) -> Iterator[tuple[str, float]]:
        """The name of each Metropolis step, and its acceptance rate since the warm-up."""
        for step, tally in zip(self.steps, self.sweep.steps, strict=True):
            if tally.runs and tally.accepted >= 0:
                yield step.function.__name__, tally.accepted / tally.runs

    def snapshot(self) -> Snapshot:
        coefficients, law = self.parameters.coefficients, self.parameters.law
        effects = [each.values.T.copy() for each in coefficients.factors]
        errors: NormalMixture | SeriesDraw
        if isinstance(law, ErrorSeries):
            errors = SeriesDraw(law.width, law.amplitudes.copy())
        else:
            atoms = law.atoms[: law.urn.slots]
            used = atoms["weight"] > 0
            weights, locations = atoms["weight"][used], np.abs(atoms["location"][used])
            sds = atoms["precision"][used] ** -0.5
            errors = NormalMixture(weights / weights.sum(), locations, sds)
        return Snapshot(coefficients.values.copy(), effects, errors)

    def _new_trace(self, sweeps: int) -> Trace:
        coefficients = self.parameters.coefficients
        width = max((effects.width for effects in coefficients.factors), default=0)
        precision = np.empty((sweeps, len(coefficients.factors), width, width))
        precision[:] = np.eye(width)
        return Trace(
            first=self.state.sweeps,
            coefficients=np.empty((sweeps, coefficients.values.size)),
            effect_precision=precision,
            errors=np.full(sweeps, np.nan, SUMMARY),
            log_likelihood=np.full(sweeps, np.nan),
        )

    @contextmanager
    def _room(self) -> Iterator[None]:
        """Only the residuals outlast a sweep, so a large chain at rest holds no other rows."""
        rows = self.state.rows.residual.size
        if not self.state.scratch.size:
            self._lend(np.zeros((8, rows)))
        try:
            yield
        finally:
            if rows > _MANY_ROWS:
                self._lend([_NONE] * 8)

    def _lend(self, arrays: Sequence[np.ndarray] | np.ndarray) -> None:
        state, rows, proposed = self.state, self.state.rows, self.state.proposed
        rows.log_density, rows.score, state.scratch = arrays[:3]
        proposed.residual, proposed.log_density, proposed.score = arrays[3:6]
        state.components.mean, state.components.precision = arrays[6:]
