"""The error law of the random series prior (paper 3.3), on the line or on the circle.

With w = even + odd, a sum of cosines and of sines, the symmetrised density is proportional to
exp(even) cosh(odd). Given each observation's sign it is an exponential family in the amplitudes.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from symbvm.samplers.jit import inlined, step
from symbvm.samplers.kernels.rows import Rows, evaluates
from symbvm.samplers.kernels.slices import slice_sampler
from symbvm.samplers.kernels.vectors import LOG2_E, add_multiple, exp2, total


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


@inlined
def _waves(series: Series, x: float) -> tuple[float, float, float, float]:
    """The even and the odd part of w at x, and their derivatives."""
    rate = 2 * np.pi / series.width
    turn = complex(np.cos(rate * x), np.sin(rate * x))
    wave, even, odd, even_slope, odd_slope = turn, 0.0, 0.0, 0.0, 0.0
    for m in range(series.amplitudes.size // 2):
        cosine, sine = series.amplitudes[2 * m], series.amplitudes[2 * m + 1]
        even += cosine * wave.real
        odd += sine * wave.imag
        even_slope -= (m + 1) * cosine * wave.imag
        odd_slope += (m + 1) * sine * wave.real
        wave *= turn
    return even, odd, rate * even_slope, rate * odd_slope


@evaluates(Series)
def _evaluate(law: Series, rows: Rows) -> None:
    for i in range(rows.residual.size):
        even, odd, even_slope, odd_slope = _waves(law, rows.residual[i])
        inside = law.circle or abs(rows.residual[i]) < law.width / 2
        log_cosh = abs(odd) + np.log1p(np.exp(-2 * abs(odd)))
        rows.log_density[i] = even + log_cosh if inside else -np.inf
        rows.score[i] = -even_slope - np.tanh(odd) * odd_slope


@step
def log_normaliser(series: Series, j: int, change: float) -> float:
    """log ∫ exp(w) over a unit period, were amplitude j changed, by the midpoint rule."""
    terms, largest = series.terms, -np.inf
    for g in range(terms.size):
        terms[g] = series.exponent[g] + change * series.basis[j, g]
        largest = terms[g] if terms[g] > largest else largest
    for g in range(terms.size):
        terms[g] = exp2(LOG2_E * (terms[g] - largest))
    return largest + np.log(total(terms) / terms.size)


@step
def _change_density(change: float, parameters: tuple[Series, int, int]) -> float:
    series, j, count = parameters
    return change * series.sums[j] - count * log_normaliser(series, j, change)


_slice_change = slice_sampler(_change_density)


@step
def draw_amplitudes(rng: Generator, series: Series, residual: np.ndarray) -> None:
    """Draw the signs, then each amplitude under its uniform prior."""
    series.sums.fill(0.0)
    for x in residual:
        odd = _waves(series, x)[1]
        angle = 2 * np.pi * (x if 2 * rng.random() < 1 + np.tanh(odd) else -x) / series.width
        wave = turn = complex(np.cos(angle), np.sin(angle))
        for m in range(series.amplitudes.size // 2):
            series.sums[2 * m] += wave.real
            series.sums[2 * m + 1] += wave.imag
            wave *= turn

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
