"""The error law of the random series prior (paper 3.3), on the line or on the circle.

With w = even + odd, a sum of cosines and of sines, the symmetrised density is proportional to
exp(even) cosh(odd). Given each observation's sign it is an exponential family in the amplitudes.
"""

from math import cos, exp, inf, log, pi, sin

from symbvm.samplers.compiler.marks import helper, inlined, step
from symbvm.samplers.compiler.structs import WIDTH, Lanes, Matrix, Struct, Vector
from symbvm.samplers.kernels.simd.lanes import (
    absolute,
    if_greater,
    load,
    repeated,
    sqrt,
    store,
    summed,
)
from symbvm.samplers.kernels.simd.vectors import (
    LN_2,
    LOG2_E,
    add_multiple,
    clear,
    copy,
    exp2,
    exponentiate,
    log2,
    total,
)
from symbvm.samplers.kernels.slices import draw_slice
from symbvm.samplers.kernels.state import Rows, State
from symbvm.samplers.kernels.variates import logistic


class ErrorSeries(Struct):
    """Amplitudes 2m - 2 and 2m - 1 are those of cos and sin (2πm x / width)."""

    width: float
    circle: bool
    amplitudes: Vector
    bounds: Vector
    basis: Matrix  # (amplitudes, points), at the midpoints of equal cells of the support
    exponent: Vector  # (points,) w there
    terms: Vector  # (points,) of scratch
    sums: Vector  # of each basis function over the signed residuals
    cosines: Vector  # (WIDTH,) of some rows' angles
    sines: Vector


@helper
def _angles(series: ErrorSeries, residual: Vector, first: int) -> tuple[Lanes, Lanes]:
    """The cosines and sines of eight rows. Past the last row both are zero."""
    for i in range(WIDTH):
        series.cosines[i] = series.sines[i] = 0.0
        if first + i < residual.size:
            angle = 2 * pi * residual[first + i] / series.width
            series.cosines[i], series.sines[i] = cos(angle), sin(angle)
    return load(series.cosines, 0), load(series.sines, 0)


@inlined
def _turned(cosine: Lanes, sine: Lanes, by_cosine: Lanes, by_sine: Lanes) -> tuple[Lanes, Lanes]:
    return cosine * by_cosine - sine * by_sine, sine * by_cosine + cosine * by_sine


@inlined
def _waves(series: ErrorSeries, cosine: Lanes, sine: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The even and the odd part of w at an angle, and their derivatives in the angle."""
    even = odd = even_slope = odd_slope = repeated(0.0)
    real, imaginary = cosine, sine
    for m in range(series.amplitudes.size >> 1):
        of_cosine, of_sine = series.amplitudes[2 * m], series.amplitudes[2 * m + 1]
        even += of_cosine * real
        odd += of_sine * imaginary
        even_slope -= (m + 1) * of_cosine * imaginary
        odd_slope += (m + 1) * of_sine * real
        real, imaginary = _turned(real, imaginary, cosine, sine)
    return even, odd, even_slope, odd_slope


@step
def evaluate_series(series: ErrorSeries, rows: Rows) -> None:
    """A row's density is proportional to exp(even) cosh(odd), within the support."""
    reach = inf if series.circle else series.width / 2
    for i in range(0, rows.residual.size, WIDTH):
        cosine, sine = _angles(series, rows.residual, i)
        even, odd, even_slope, odd_slope = _waves(series, cosine, sine)
        odds = exp2(-2 * LOG2_E * absolute(odd))  # of the less likely sign
        tanh = if_greater(odd, 0, 1 - odds, odds - 1) / (1 + odds)
        log_density = even + absolute(odd) + LN_2 * log2(1 + odds)
        size = absolute(load(rows.residual, i))
        store(rows.log_density, i, if_greater(reach, size, log_density, -inf))
        store(rows.score, i, -2 * pi / series.width * (even_slope + tanh * odd_slope))


@helper
def log_normaliser(series: ErrorSeries, j: int, change: float) -> float:
    """log ∫ exp(w) over a unit period, were amplitude j changed, by the midpoint rule."""
    terms = series.terms
    copy(terms, series.exponent)
    add_multiple(terms, change, series.basis[j])
    return exponentiate(terms) + log(total(terms) / terms.size)


@helper
def _change_density(change: float, parameters: tuple[ErrorSeries, int, int]) -> float:
    series, j, count = parameters
    return change * series.sums[j] - count * log_normaliser(series, j, change)


@step
def draw_amplitudes(state: State, series: ErrorSeries) -> None:
    """Each error's sign s_i, at odds exp(2 odd(e_i)). Then by slice sampling, within its bound,

    amplitude j | rest ∝ exp(amplitude × Σ basis_j(s_i e_i)) / (∫ exp(w))ⁿ.
    """
    residual, noise = state.rows.residual, state.scratch
    for i in range(noise.size):
        noise[i] = logistic(state.rng, 0.0, 0.5)
    clear(series.sums)
    for i in range(0, residual.size, WIDTH):
        cosine, sine = _angles(series, residual, i)
        sine *= if_greater(_waves(series, cosine, sine)[1], load(noise, i), 1, -1)
        real, imaginary = cosine, sine
        for m in range(series.amplitudes.size >> 1):
            series.sums[2 * m] += summed(real)
            series.sums[2 * m + 1] += summed(imaginary)
            real, imaginary = _turned(real, imaginary, cosine, sine)

    clear(series.exponent)
    for j in range(series.amplitudes.size):
        add_multiple(series.exponent, series.amplitudes[j], series.basis[j])
    for j in range(series.amplitudes.size):
        old, bound = series.amplitudes[j], series.bounds[j]
        parameters = series, j, residual.size
        change = draw_slice(state.rng, _change_density, parameters, 0.0, -bound - old, bound - old)
        series.amplitudes[j] += change
        add_multiple(series.exponent, change, series.basis[j])


@helper
def series_sd(series: ErrorSeries, normaliser: float) -> float:
    """The sd of the error, taken in (-width/2, width/2)."""
    points, variance = series.exponent.size, 0.0
    for g in range(points):
        x = (g + 0.5) / points - 0.5
        variance += x * x * exp(series.exponent[g] - normaliser)
    return series.width * sqrt(variance / points)
