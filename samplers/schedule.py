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
    shear_effects,
    trade_effects,
)
from symbvm.samplers.kernels.discrete_effects import EffectProcess, draw_discrete_effects
from symbvm.samplers.kernels.effects import Effects, draw_effects, find_curvature, move_effects
from symbvm.samplers.kernels.mixture import (
    ErrorMixture,
    assign_components,
    draw_labels,
    draw_rounding,
)
from symbvm.samplers.kernels.mixture_hmc import move_mixture, new_trajectory
from symbvm.samplers.kernels.series import ErrorSeries, draw_amplitudes
from symbvm.samplers.kernels.state import Rows, evaluate_rows, learn_information
from symbvm.samplers.kernels.sweep import CYCLE

# With fewer rows, `move_mixture` gains less than it costs: for one kernel width, and for many.
_MIXTURE_MOVE_ROWS = 150, 1000
# With kernels of unequal widths the coefficients' Gibbs step costs n p², and their other move n p.
_MOST_CHEAP_COEFFICIENTS = 40


class Schedule(NamedTuple):
    """A step runs in one sweep of `period` (0 for none), and perhaps in each plain sweep too.

    A sweep is plain if its Gibbs steps are not overrelaxed, as one in eleven is.
    """

    period: int = 1
    when_plain: bool = False


ALWAYS = Schedule()
IN_PLAIN_SWEEPS = Schedule(0, when_plain=True)


class Step(NamedTuple):
    function: Callable[..., Any]
    parameters: Struct
    schedule: Schedule = ALWAYS


@dataclass
class Parameters:
    """The unknowns of one chain, in the groups that the steps draw."""

    coefficient_moves: list[Coefficients]  # the same values, with each set of directions
    covariances: list[CovarianceBlock]  # of normal effects
    processes: list[EffectProcess]  # of discrete effects
    overlaps: list[Overlap]
    law: ErrorMixture | ErrorSeries

    @property
    def coefficients(self) -> Coefficients:
        """Which lists the factors' effects."""
        return self.coefficient_moves[-1]


def list_steps(parameters: Parameters, rows: Rows) -> list[Step]:
    if isinstance(parameters.law, ErrorSeries):
        return list(_series_sweep(parameters, parameters.law, rows))
    return list(_mixture_sweep(parameters, parameters.law, rows))


def _mixture_sweep(parameters: Parameters, mixture: ErrorMixture, rows: Rows) -> Iterator[Step]:
    coefficients, factors = parameters.coefficients, parameters.coefficients.factors
    is_boxed, is_known = mixture.base.location_bound < inf, mixture.urn.threshold == 0
    # Summing the labels out breaks the run of overrelaxed steps, so it is seldom worth its cost.
    gibbs, label_free = ALWAYS, IN_PLAIN_SWEEPS
    if not mixture.shares_width and coefficients.values.size > _MOST_CHEAP_COEFFICIENTS:
        gibbs, label_free = Schedule(coefficients.values.size**2 // 256), ALWAYS

    # Given the labels.
    if not is_known:
        yield Step(draw_boxed_atoms if is_boxed else draw_atoms, mixture)
    yield Step(assign_components, mixture)
    if mixture.resolution:
        yield Step(draw_rounding, mixture)
    for each in parameters.coefficient_moves:
        yield Step(draw_coefficients, each, gibbs)
    for process in parameters.processes:
        yield Step(find_curvature, process.effects)
        yield Step(draw_discrete_effects, process)
    normal_effects = [] if parameters.processes else factors
    for effects in normal_effects:
        yield Step(find_curvature, effects)
        yield Step(draw_effects, effects)
        yield from _covariance_steps(parameters, effects)
        if effects.bound == inf:
            yield Step(rescale_effects, effects)
            for block in _blocks(parameters, effects):
                if block.size > 1:
                    yield Step(shear_effects, block)
    for overlap in parameters.overlaps:
        yield Step(trade_effects, overlap)
    if mixture.is_normal:
        return

    # With the labels summed out, and so they are drawn afresh at the end.
    yield Step(evaluate_rows, rows, label_free)
    yield Step(learn_information, rows, label_free)
    for effects in normal_effects:
        yield Step(move_effects, effects, IN_PLAIN_SWEEPS)
    yield Step(move_coefficients, coefficients, label_free)
    least_rows = _MIXTURE_MOVE_ROWS[0 if mixture.shares_width else 1]
    if not is_known and not is_boxed and rows.residual.size >= least_rows:
        yield Step(move_mixture, new_trajectory(mixture), Schedule(CYCLE))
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
    for each in parameters.coefficient_moves:
        yield Step(move_coefficients, each)


def _blocks(parameters: Parameters, effects: Effects) -> list[CovarianceBlock]:
    return [block for block in parameters.covariances if block.effects is effects]


def _covariance_steps(parameters: Parameters, effects: Effects) -> Iterator[Step]:
    for block in _blocks(parameters, effects):
        yield Step(draw_truncated_covariance if effects.bound < inf else draw_covariance, block)
    if effects.scale_means.any():
        yield Step(draw_covariance_scales, effects)
