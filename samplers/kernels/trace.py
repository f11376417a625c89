"""What a chain keeps of each sweep. These steps draw nothing."""

from typing import Annotated

import numpy as np

from symbvm.samplers.compiler.marks import helper, step
from symbvm.samplers.compiler.structs import ArrayOf, Matrix, Struct, Vector
from symbvm.samplers.kernels.coefficients import Coefficients
from symbvm.samplers.kernels.mixture import ErrorMixture
from symbvm.samplers.kernels.series import ErrorSeries, log_normaliser, series_sd
from symbvm.samplers.kernels.simd.lanes import sqrt
from symbvm.samplers.kernels.simd.vectors import copy, total
from symbvm.samplers.kernels.state import State

SUMMARY = np.dtype([(name, "f8") for name in ("error_sd", "kernel_sd", "classes", "concentration")])


class Trace(Struct):
    """A row for each sweep from the `first` on."""

    first: int
    coefficients: Matrix
    effect_precision: Annotated[np.ndarray, ArrayOf(np.float64, 4)]  # (sweeps, F, Q, Q), padded
    errors: Annotated[np.ndarray, ArrayOf(SUMMARY)]
    log_likelihood: (
        Vector  # given the effects, up to a constant; NaN if the sweep had no use for it
    )


class MixtureRecorder(Struct):
    trace: Trace
    coefficients: Coefficients
    law: ErrorMixture


class SeriesRecorder(Struct):
    trace: Trace
    coefficients: Coefficients
    law: ErrorSeries


@step
def record_mixture(state: State, recorder: MixtureRecorder) -> None:
    row, urn = _record(state, recorder.trace, recorder.coefficients), recorder.law.urn
    mass = second_moment = kernel_variance = 0.0
    for atom in recorder.law.atoms[: urn.slots]:
        if atom.weight > 0:
            mass += atom.weight
            kernel_variance += atom.weight / atom.precision
            second_moment += atom.weight * (atom.location * atom.location)
    summary = recorder.trace.errors[row]
    summary.error_sd = sqrt((second_moment + kernel_variance) / mass)
    summary.kernel_sd = sqrt(kernel_variance / mass)
    summary.classes, summary.concentration = urn.occupied, urn.concentration


@step
def record_series(state: State, recorder: SeriesRecorder) -> None:
    row = _record(state, recorder.trace, recorder.coefficients)
    constant = log_normaliser(recorder.law, 0, 0.0)
    recorder.trace.errors[row].error_sd = series_sd(recorder.law, constant)
    recorder.trace.log_likelihood[row] -= state.rows.residual.size * constant


@helper
def _record(state: State, trace: Trace, coefficients: Coefficients) -> int:
    """All that does not depend on the kind of error law. Returns the row."""
    row = state.sweeps - trace.first
    copy(trace.coefficients[row], coefficients.values)
    for f in range(len(coefficients.factors)):
        precision = coefficients.factors[f].precision
        for j in range(len(precision)):
            copy(trace.effect_precision[row, f, j][: len(precision)], precision[j])
    if state.evaluated_in == state.sweeps:
        trace.log_likelihood[row] = total(state.rows.log_density)
    return row
