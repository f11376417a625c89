"""The sweep of each model, as a list of steps. Only the steps listed are ever compiled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from symbvm.samplers.compiler.structs import Struct
from symbvm.samplers.kernels.atoms import draw_atoms, draw_boxed_atoms
from symbvm.samplers.kernels.coefficients import Coefficients, draw_coefficients, move_coefficients
from symbvm.samplers.kernels.covariance import (
    CovarianceBlock,
    Overlap,
    draw_covariance,
    draw_covariance_scales,
    draw_truncated_covariance,
    rescale_effects,
    trade_effects,
)
from symbvm.samplers.kernels.discrete_effects import EffectProcess, draw_discrete_effects
from symbvm.samplers.kernels.effects import Effects, draw_effects, move_effects
from symbvm.samplers.kernels.mixture import (
    ErrorMixture,
    assign_components,
    draw_labels,
    draw_rounding,
)
from symbvm.samplers.kernels.mixture_hmc import move_mixture, new_trajectory
from symbvm.samplers.kernels.series import ErrorSeries, draw_amplitudes
from symbvm.samplers.kernels.state import Rows, evaluate_rows, learn_information

# In a mixed model with fewer rows, `move_mixture` gains less than it costs.
_MIXTURE_MOVE_ROWS = 1000


class Schedule(NamedTuple):
    """A step runs in one sweep of `period` (0 for none), and perhaps in each plain sweep too.

    A sweep is plain if its Gibbs steps are not overrelaxed, as one in eleven is.
    """

    period: int = 1
    when_plain: bool = False


ALWAYS = Schedule()


class Step(NamedTuple):
    function: Callable[..., Any]
    parameters: Struct
    schedule: Schedule = ALWAYS


@dataclass
class Parameters:
    """The unknowns of one chain, in the groups that the steps draw."""

    coefficients: Coefficients  # which lists the factors' effects
    covariances: list[CovarianceBlock]  # of normal effects
    processes: list[EffectProcess]  # of discrete effects
    overlaps: list[Overlap]
    law: ErrorMixture | ErrorSeries


def list_steps(parameters: Parameters, rows: Rows) -> list[Step]:
    if isinstance(parameters.law, ErrorSeries):
        return list(_series_sweep(parameters, parameters.law, rows))
    return list(_mixture_sweep(parameters, parameters.law, rows))


def _mixture_sweep(parameters: Parameters, mixture: ErrorMixture, rows: Rows) -> Iterator[Step]:
    coefficients, factors = parameters.coefficients, parameters.coefficients.factors
    is_boxed, is_known = mixture.base.location_bound < inf, mixture.urn.threshold == 0
    is_location = mixture.shares_width and not mixture.is_normal
    # Kernels of unequal widths make the coefficients' Gibbs step cost n p², not n p.
    gibbs = ALWAYS if mixture.shares_width else Schedule(1 + coefficients.values.size**2 // 256)
    # With one kernel width and random effects, the other moves repay only one sweep in three.
    extra = Schedule(3, when_plain=True) if is_location and factors else ALWAYS
    # A narrow kernel pins its members' effects, so unequal kernels free them more often.
    freeing = Schedule(0, when_plain=True) if mixture.shares_width else Schedule(3)

    # Given the labels.
    if not is_known:
        yield Step(draw_boxed_atoms if is_boxed else draw_atoms, mixture)
    yield Step(assign_components, mixture)
    if mixture.resolution:
        yield Step(draw_rounding, mixture)
    yield Step(draw_coefficients, coefficients, gibbs)
    for process in parameters.processes:
        yield Step(draw_discrete_effects, process)
    normal_effects = [] if parameters.processes else factors
    for effects in normal_effects:
        yield Step(draw_effects, effects)
        yield from _covariance_steps(parameters, effects)
        if effects.bound == inf:
            yield Step(rescale_effects, effects, extra)
    for overlap in parameters.overlaps:
        yield Step(trade_effects, overlap)
    if mixture.is_normal:
        return

    # With the labels summed out, and so they are drawn afresh at the end.
    yield Step(evaluate_rows, rows)
    yield Step(learn_information, rows, extra)
    for effects in normal_effects:
        yield Step(move_effects, effects, freeing)
    yield Step(move_coefficients, coefficients, extra)
    if is_location and not is_boxed and (not factors or rows.residual.size >= _MIXTURE_MOVE_ROWS):
        yield Step(move_mixture, new_trajectory(mixture), Schedule(8))
    yield Step(draw_labels, mixture)


def _series_sweep(parameters: Parameters, series: ErrorSeries, rows: Rows) -> Iterator[Step]:
    yield Step(draw_amplitudes, series)
    for effects in parameters.coefficients.factors:
        yield from _covariance_steps(parameters, effects)
    for overlap in parameters.overlaps:
        yield Step(trade_effects, overlap)
    yield Step(evaluate_rows, rows)
    yield Step(learn_information, rows)
    for effects in parameters.coefficients.factors:
        yield Step(move_effects, effects)
    yield Step(move_coefficients, parameters.coefficients)


def _covariance_steps(parameters: Parameters, effects: Effects) -> Iterator[Step]:
    for block in parameters.covariances:
        if block.effects is effects:
            yield Step(draw_truncated_covariance if effects.bound < inf else draw_covariance, block)
    if effects.scale_means.any():
        yield Step(draw_covariance_scales, effects)
