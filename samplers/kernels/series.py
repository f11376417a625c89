"""The error law of the random series prior (paper 3.3), on the line or on the circle.

With w = even + odd, a sum of cosines and of sines, the symmetrised density is proportional to
exp(even) cosh(odd). Given each observation's sign it is an exponential family in the amplitudes.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.rows import Rows, evaluates
from symbvm.samplers.kernels.simd.lanes import (
    WIDTH,
    Lanes,
    if_greater,
    load,
    repeated,
    store,
    summed,
)
from symbvm.samplers.kernels.simd.vectors import (
    LN_2,
    LOG2_E,
    absolute,
    add_multiple,
    copy,
    exp2,
    exponentiate,
    log2,
    total,
)
from symbvm.samplers.kernels.slices import slice_sampler


class Series(NamedTuple):
    """Amplitudes 2m - 2 and 2m - 1 are those of cos and sin (2πm x / width)."""

    width: float
    circle: bool
    amplitudes: np.ndarray
    bounds: np.ndarray
    basis: np.ndarray  # (amplitudes, points), at the midpoints of equal cells of the support
    exponent: np.ndarray  # (points,) w there
    terms: np.ndarray  # (points,) of scratch
    sums: np.ndarray  # of each basis function over the signed residuals


@step
def _find_turns(
    series: Series, residual: np.ndarray, cosines: np.ndarray, sines: np.ndarray
) -> None:
    for i in range(residual.size):
        angle = 2 * np.pi * residual[i] / series.width
        cosines[i], sines[i] = np.cos(angle), np.sin(angle)


@inlined
def _turned(cosine: Lanes, sine: Lanes, by_cosine: Lanes, by_sine: Lanes) -> tuple[Lanes, Lanes]:
    return cosine * by_cosine - sine * by_sine, sine * by_cosine + cosine * by_sine


@inlined
def _waves(series: Series, cosine: Lanes, sine: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The even and the odd part of w at an angle, and their derivatives in the angle."""
    even = odd = even_slope = odd_slope = repeated(0.0)
    real, imaginary = cosine, sine
    for m in range(series.amplitudes.size // 2):
        of_cosine, of_sine = series.amplitudes[2 * m], series.amplitudes[2 * m + 1]
        even += of_cosine * real
        odd += of_sine * imaginary
        even_slope -= (m + 1) * of_cosine * imaginary
        odd_slope += (m + 1) * of_sine * real
        real, imaginary = _turned(real, imaginary, cosine, sine)
    return even, odd, even_slope, odd_slope


@evaluates(Series)
def _evaluate(law: Series, rows: Rows) -> None:
    _find_turns(law, rows.residual, rows.log_density, rows.score)
    reach = np.inf if law.circle else law.width / 2
    for i in range(0, rows.residual.size, WIDTH):
        waves = _waves(law, load(rows.log_density, i), load(rows.score, i))
        even, odd, even_slope, odd_slope = waves
        odds = exp2(-2 * LOG2_E * absolute(odd))  # of the less likely sign
        tanh = if_greater(odd, 0, 1 - odds, odds - 1) / (1 + odds)
        log_density = even + absolute(odd) + LN_2 * log2(1 + odds)
        size = absolute(load(rows.residual, i))
        store(rows.log_density, i, if_greater(reach, size, log_density, -np.inf))
        store(rows.score, i, -2 * np.pi / law.width * (even_slope + tanh * odd_slope))


@step
def log_normaliser(series: Series, j: int, change: float) -> float:
    """log ∫ exp(w) over a unit period, were amplitude j changed, by the midpoint rule."""
    terms = series.terms
    copy(terms, series.exponent)
    add_multiple(terms, change, series.basis[j])
    return exponentiate(terms) + np.log(total(terms) / terms.size)


@step
def _change_density(change: float, parameters: tuple[Series, int, int]) -> float:
    series, j, count = parameters
    return change * series.sums[j] - count * log_normaliser(series, j, change)


_slice_change = slice_sampler(_change_density)


@step
def draw_amplitudes(rng: Generator, series: Series, residual: np.ndarray, scratch: Rows) -> None:
    """Draw the signs, then each amplitude under its uniform prior."""
    noise, cosines, sines = scratch
    _find_turns(series, residual, cosines, sines)
    for i in range(noise.size):
        noise[i] = rng.logistic(0.0, 0.5)
    series.sums.fill(0.0)
    for i in range(0, residual.size, WIDTH):
        cosine, sine = load(cosines, i), load(sines, i)
        sine *= if_greater(_waves(series, cosine, sine)[1], load(noise, i), 1, -1)
        real, imaginary = cosine, sine  # past the last row both are zero, and add nothing
        for m in range(series.amplitudes.size // 2):
            series.sums[2 * m] += summed(real)
            series.sums[2 * m + 1] += summed(imaginary)
            real, imaginary = _turned(real, imaginary, cosine, sine)

    series.exponent.fill(0.0)
    for j in range(series.amplitudes.size):
        add_multiple(series.exponent, series.amplitudes[j], series.basis[j])
    for j in range(series.amplitudes.size):
        old, bound = series.amplitudes[j], series.bounds[j]
        change = _slice_change(rng, 0.0, -bound - old, bound - old, (series, j, residual.size))
        series.amplitudes[j] += change
        add_multiple(series.exponent, change, series.basis[j])


@step
def series_sd(series: Series, normaliser: float) -> float:
    """The sd of the error, taken in (-width/2, width/2)."""
    points, variance = series.exponent.size, 0.0
    for g in range(points):
        variance += ((g + 0.5) / points - 0.5) ** 2 * np.exp(series.exponent[g] - normaliser)
    return series.width * np.sqrt(variance / points)
