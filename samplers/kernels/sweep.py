"""The sweeps of the production sampler, put together from the steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import compiled, inlined, step
from symbvm.samplers.kernels.atoms import LOCATION, NORMAL, draw_atoms
from symbvm.samplers.kernels.coefficients import Linear, draw_coefficients, move_coefficients
from symbvm.samplers.kernels.covariance import (
    Overlaps,
    draw_covariance,
    rescale_effects,
    trade_effects,
)
from symbvm.samplers.kernels.discrete_effects import DiscreteEffects, draw_discrete_effects
from symbvm.samplers.kernels.effects import LevelWork, draw_effects, move_effects
from symbvm.samplers.kernels.mixture import Mixture, draw_labels, draw_rounding, prepare
from symbvm.samplers.kernels.mixture_hmc import Glide, glide
from symbvm.samplers.kernels.rows import Kernels, Rows, evaluate
from symbvm.samplers.kernels.series import Series, draw_amplitudes, log_normaliser, series_sd
from symbvm.samplers.kernels.simd.vectors import copy, dot, total

TUNING = np.dtype(
    [
        ("sweeps", "i8"),
        ("warmup", "i8"),  # the tuning is fixed once this many sweeps are done
        ("information", "f8"),  # of the error law, per observation
        ("pace", "f8"),  # the greatest, of the coefficients' Hamiltonian move
        ("glide_period", "i8"),  # 0 for never
    ]
)
SUMMARY = np.dtype(
    [
        ("error_sd", "f8"),
        ("kernel_sd", "f8"),
        ("classes", "f8"),
        ("concentration", "f8"),
        ("log_likelihood", "f8"),  # given the effects, up to a constant; 0 for normal errors
    ]
)

_TARGET_ACCEPTANCE = 0.6

# Labels and parameters hold each other back. Overrelaxing the parameters doubles their stride, and
# a plain Gibbs sweep once a cycle keeps their spread mixing. The cycle is prime, so as not to
# fall in step with the coefficients' period.
_OVERRELAXED = 1.9
_CYCLE = 11


class State(NamedTuple):
    """All of a chain but its error law."""

    tuning: Any
    linear: Linear
    overlaps: Overlaps
    rows: Rows
    trial: Rows
    work: LevelWork
    matrices: np.ndarray  # (3, Q, Q) of scratch
    glide: Glide


class Trace(NamedTuple):
    """A row for each sweep."""

    coefficients: np.ndarray
    effect_precision: np.ndarray  # (sweeps, F, Q, Q)
    errors: np.ndarray  # of SUMMARY


@compiled
def mixture_sweeps(
    rng: Generator,
    state: State,
    mixture: Mixture,
    process: DiscreteEffects | None,
    trace: Trace,
) -> None:
    _mixture_sweeps(rng, state, mixture, process, trace)


@step
def _mixture_sweeps(
    rng: Generator,
    state: State,
    mixture: Mixture,
    process: DiscreteEffects | None,
    trace: Trace,
) -> None:
    """A step of its own, so that it counts no references."""
    tuning, linear, overlaps, rows, trial, work, matrices, room = state
    effects, kind = linear.effects, mixture.base.kind
    # The trial rows are idle while the labels are given.
    kernels, scratch = Kernels(trial.log_density, trial.score), trial.residual
    equal = kind in (NORMAL, LOCATION)
    # Kernels of unequal widths make the coefficients' Gibbs step cost n p², not n p.
    period = 1 if equal else 1 + linear.coefficients.values.size**2 // 256
    # With one kernel width and random effects, the other moves repay only one sweep in three.
    mostly_gibbs = kind == LOCATION and effects.factors.size > 0
    may_glide = tuning.glide_period and kind == LOCATION and mixture.base.location_bound == np.inf
    for row in range(trace.errors.size):
        plain = kind == NORMAL or tuning.sweeps % _CYCLE == 0 or 4 * tuning.sweeps < tuning.warmup
        pace = 1.0 if plain else _OVERRELAXED
        brief = mostly_gibbs and not plain and tuning.sweeps % 3 > 0
        draw_atoms(rng, mixture, rows.residual, pace)
        prepare(mixture, kernels)
        draw_rounding(rng, mixture, kernels, rows.residual)

        if tuning.sweeps % period == 0:
            draw_coefficients(rng, linear, kernels, equal, rows, scratch, pace)
        for f in range(effects.factors.size):
            if process is None:
                draw_effects(rng, effects, f, kernels, rows, work, pace)
                draw_covariance(rng, effects, f, matrices)
                if effects.bound == np.inf and not brief:
                    rescale_effects(rng, effects, f, kernels, rows, scratch)
            else:
                draw_discrete_effects(rng, process, effects, f, kernels, rows, work)
        trade_effects(rng, effects, overlaps, work)

        if kind == NORMAL:
            tuning.information = kernels.precision[0]
        else:
            # A narrow kernel pins its members' effects, so unequal kernels free them more often.
            freed = plain if equal else tuning.sweeps % 3 == 0
            evaluate(mixture, rows)
            if not brief:
                _move_without_labels(rng, state, mixture, freed and process is None)
            if may_glide and tuning.sweeps % tuning.glide_period == 0:
                glide(rng, room, mixture, tuning.information, rows, trial)
            draw_labels(rng, mixture, rows, scratch)
        _summarise(mixture, trace.errors[row])
        _record(state, trace, row)


@compiled
def series_sweeps(rng: Generator, state: State, series: Series, trace: Trace) -> None:
    effects = state.linear.effects
    for row in range(trace.errors.size):
        draw_amplitudes(rng, series, state.rows.residual, state.trial)
        for f in range(effects.factors.size):
            draw_covariance(rng, effects, f, state.matrices)
        trade_effects(rng, effects, state.overlaps, state.work)
        evaluate(series, state.rows)
        _move_without_labels(rng, state, series, effects.factors.size > 0)
        _record(state, trace, row)
        summary, constant = trace.errors[row], log_normaliser(series, 0, 0.0)
        summary.error_sd = series_sd(series, constant)
        summary.log_likelihood -= state.rows.residual.size * constant


@inlined
def _move_without_labels(rng: Generator, state: State, law: Any, with_effects: bool) -> None:
    """From evaluated rows. During warm-up these moves learn the information and their paces."""
    tuning, linear, _, rows, trial, work, _, _ = state
    gain = 1 / np.sqrt(1 + tuning.sweeps) if tuning.sweeps < tuning.warmup else 0.0
    if gain > 0:
        information = dot(rows.score, rows.score) / rows.score.size
        tuning.information *= min(max(information / tuning.information, 0.01), 100.0) ** (gain / 2)
    for f in range(linear.effects.factors.size if with_effects else 0):
        accepted = move_effects(rng, linear.effects, f, law, tuning.information, rows, trial, work)
        factor = linear.effects.factors[f]
        factor.pace = min(factor.pace * np.exp(gain * (accepted - _TARGET_ACCEPTANCE)), 1.0)
    # A narrow kernel can appear after the warm-up, and then only the shorter leaps are accepted.
    pace = min(tuning.pace * (1 + 4 * rng.random()) / 5, 1.0)
    taken = move_coefficients(rng, linear, law, tuning.information, pace, rows, trial)
    # Many coefficients make up for short leaps with more of them, so they can aim higher.
    target = 0.85 - (0.85 - _TARGET_ACCEPTANCE) / max(linear.coefficients.values.size - 1, 1)
    tuning.pace = min(tuning.pace * np.exp(gain * (taken - target)), 5.0)


@step
def _summarise(mixture: Mixture, summary: Any) -> None:
    mass = second_moment = kernel_variance = 0.0
    for atom in mixture.atoms[: mixture.urn.slots]:
        if atom.weight > 0:
            mass += atom.weight
            kernel_variance += atom.weight / atom.precision
            second_moment += atom.weight * atom.location**2
    summary.error_sd = np.sqrt((second_moment + kernel_variance) / mass)
    summary.kernel_sd = np.sqrt(kernel_variance / mass)
    summary.classes = mixture.urn.occupied
    summary.concentration = mixture.urn.concentration


@inlined
def _record(state: State, trace: Trace, row: int) -> None:
    precision = state.linear.effects.precision
    copy(trace.coefficients[row], state.linear.coefficients.values)
    for f in range(precision.shape[0]):
        for j in range(precision.shape[1]):
            copy(trace.effect_precision[row, f, j], precision[f, j])
    trace.errors[row].log_likelihood = total(state.rows.log_density)
    state.tuning.sweeps += 1
