"""The arithmetic of the kernels stays within its stated error, and their odds are exact."""

import numpy as np
import pytest
from generative import CASES, ROWS, series_exponent
from scipy import integrate, special, stats

from symbvm import testing
from symbvm.samplers import Design, InverseGamma, KnownErrors, Prior, RandomSeries, sample
from symbvm.samplers.compiler.jit import callable_from_python
from symbvm.samplers.compiler.marks import step
from symbvm.samplers.compiler.structs import WIDTH, Struct, Vector
from symbvm.samplers.kernels.discrete_effects import draw_effect_labels
from symbvm.samplers.kernels.mixture import ErrorMixture, evaluate_mixture, update_terms
from symbvm.samplers.kernels.series import ErrorSeries, evaluate_series, log_normaliser
from symbvm.samplers.kernels.simd.lanes import load, store
from symbvm.samplers.kernels.simd.vectors import (
    add_multiple,
    dot,
    exp2,
    exponentiate,
    log2,
    total,
    total_change,
)
from symbvm.samplers.kernels.state import Rows
from symbvm.samplers.normal_mixture import NormalMixture
from symbvm.samplers.setup import initial_state as laws
from symbvm.samplers.setup.model import PreparedModel
from symbvm.samplers.snapshot import SeriesDraw


class Pair(Struct):
    x: Vector
    y: Vector


def run(function, first, second):
    return callable_from_python(function)(first.address, second.address)


def new_rows(residual):
    return Rows(residual=residual, log_density=0 * residual, score=0 * residual)


@step
def sums(given: Pair, found: Pair) -> float:
    found.x[0], found.x[1] = dot(given.x, given.y), total(given.x)
    found.x[2] = total_change(given.x, given.y)
    add_multiple(found.y, 2.0, given.y)
    return exponentiate(given.x)


@step
def powers_and_logs(given: Pair, found: Pair) -> None:
    for i in range(0, given.x.size, WIDTH):
        store(found.x, i, exp2(load(given.x, i)))
        store(found.y, i, log2(load(given.y, i)))


@step
def update(mixture: ErrorMixture, _: Rows) -> None:
    update_terms(mixture)


@step
def normalise(series: ErrorSeries, _: ErrorSeries) -> float:
    return log_normaliser(series, 0, 0.0)


def test_lanes_stop_at_an_arrays_end(rng):
    for size in range(1, 4 * WIDTH + 2):
        x, y = rng.normal(size=(2, size))
        padded = np.r_[x, np.full(2 * WIDTH, 99.0)]
        ones = np.ones(size + WIDTH)
        found = Pair(x=np.zeros(3), y=ones[:size])
        largest = run(sums, Pair(x=padded[:size], y=y), found)
        assert np.array_equal(ones, np.r_[1 + 2 * y, np.ones(WIDTH)])
        assert found.x == pytest.approx((x @ y, x.sum(), (y - x).sum()), abs=1e-12)
        assert largest == x.max()
        assert padded[:size] == pytest.approx(np.exp(x - largest), rel=1e-11)
        assert (padded[size:] == 99).all()


def test_exp2_and_log2_meet_their_bounds(rng):
    exponents = np.r_[rng.uniform(-200, 1000, 10**5), np.linspace(-1, 1, 10**5)]
    powers, logs = np.empty((2, len(exponents)))
    run(powers_and_logs, Pair(x=exponents, y=np.exp2(exponents)), Pair(x=powers, y=logs))
    assert np.abs(powers / np.exp2(exponents) - 1).max() < 2e-12
    assert np.abs(logs - exponents).max() < 1e-12


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_the_mixture_density_holds_far_into_the_tails(unit, rng):
    weights, locations, sds = np.array([[0.5, 0.499, 0.001], [0, -2, 40], [1, 0.01, 3]])
    locations, sds = unit * locations, unit * sds
    rows = new_rows(unit * np.r_[rng.normal(0, 20, 1000), np.geomspace(1, 1e12, 500)])
    prior = Prior(atom_sd=1, kernel_variance=InverseGamma(1, 1))
    mixture = laws.new_mixture(KnownErrors(weights, locations, sds), prior, rows.residual, unit, 0)
    run(update, mixture, rows)
    run(evaluate_mixture, mixture, rows)

    means, scales = np.r_[locations, -locations], np.tile(sds, 2)
    terms = np.log(np.tile(weights, 2) / 2) + stats.norm.logpdf(
        rows.residual[:, None], means, scales
    )
    slopes = (rows.residual[:, None] - means) / scales**2
    exact = special.logsumexp(terms, axis=1)
    assert rows.log_density - np.log(8 * np.pi) / 2 == pytest.approx(exact, rel=1e-13, abs=1e-11)
    score = (special.softmax(terms, axis=1) * slopes).sum(axis=1)
    assert unit * rows.score == pytest.approx(unit * score, rel=1e-9, abs=1e-9)
    in_floats = NormalMixture(weights, locations, sds)
    assert in_floats.log_pdf(rows.residual) == pytest.approx(exact)
    assert -unit * in_floats.derivative_ratios(rows.residual)[0] == pytest.approx(unit * score)


def test_a_batch_of_mixtures_broadcasts_against_the_points(rng):
    parts, x = rng.uniform(0.5, 2, (3, 5, 2)), rng.normal(size=7)
    singly = np.transpose([NormalMixture(*parts[:, k]).log_pdf(x) for k in range(5)])
    assert NormalMixture(*parts).log_pdf(x[:, None]) == pytest.approx(singly)
    area = integrate.quad(lambda x: np.exp(KnownErrors([2, 3], [0, 1], [1, 2]).log_pdf(x)), -30, 30)
    assert area[0] == pytest.approx(1)


@pytest.mark.parametrize("prior", [RandomSeries(width=1), RandomSeries(3.5, 16, width=1)])
def test_the_series_is_cut_and_integrated_within_its_tolerance(prior):
    series = laws.new_series(prior)
    last = len(series.bounds) + 1
    assert 2 * prior.bound * special.zeta(prior.smoothness, last + 1) <= prior.tolerance

    # The roughest and most peaked member: every amplitude at its bound.
    series.exponent[:] = series.bounds @ series.basis
    normaliser = run(normalise, series, series)
    area = integrate.quad(
        lambda t: np.exp(series_exponent(series.bounds, t)[0] - normaliser), -0.5, 0.5, limit=500
    )[0]
    assert area == pytest.approx(1, abs=prior.tolerance / 1000)


def test_the_series_kernel_and_snapshot_give_one_density(rng):
    series = laws.new_series(RandomSeries(bound=100, width=3))
    series.amplitudes[:] = rng.uniform(-series.bounds, series.bounds)
    x = np.linspace(-1.6, 1.6, 200)
    rows = new_rows(x)
    run(evaluate_series, series, rows)
    inside = np.abs(x) < 1.5
    exact = np.logaddexp(*(series_exponent(series.amplitudes, side * x / 3) for side in (1, -1)))
    assert rows.log_density == pytest.approx(np.where(inside, exact, -np.inf))

    snapshot = SeriesDraw(3, series.amplitudes)
    assert np.ptp(snapshot.log_pdf(x[inside]) - exact[inside]) < 1e-10
    assert integrate.quad(lambda t: np.exp(snapshot.log_pdf(t)), -1.5, 1.5)[0] == pytest.approx(1)
    slope = (snapshot.log_pdf(x[inside] + 1e-6) - snapshot.log_pdf(x[inside] - 1e-6)) / 2e-6
    assert rows.score[inside] == pytest.approx(-slope, abs=1e-5)


def test_the_series_draws_each_sign_at_its_odds(rng):
    residual = np.full(4000, 0.2)
    prior = Prior(series=RandomSeries(bound=100, width=1, tolerance=0.1))
    design = Design(rng.uniform(-0.1, 0.1, residual.size), np.ones((residual.size, 1)))
    chain = PreparedModel(design, "series", prior, rng).new_chain(rng, 0, warmup=0)
    series, chain.state.rows.residual[:] = chain.parameters.law, residual
    series.amplitudes[:] = np.eye(len(series.amplitudes))[1]  # w = sin 2πx
    chain.advance(1)
    sine = np.sin(2 * np.pi * 0.2)
    positive = round((series.sums[1] / sine + residual.size) / 2)
    assert stats.binomtest(positive, residual.size, special.expit(2 * sine)).pvalue > 1e-6
    assert stats.binomtest(positive, residual.size, special.expit(sine)).pvalue < 1e-6


@pytest.mark.parametrize("errors", ["location-scale", "location", "series"])
def test_the_recorded_sd_is_that_of_the_drawn_density(errors, rng):
    design = Design(rng.choice([-2, 2], 60) + rng.normal(size=60), np.ones((60, 1)))
    posterior = sample(design, errors, chains=1, warmup=20, draws=1, snapshots=1, seed=1)
    law = posterior.snapshots[0][0].errors
    ends = law.width / 2 if errors == "series" else np.max(law.locations + 10 * law.scales)
    x, step = np.linspace(-ends, ends, 400_001, retstep=True)
    variance = step * np.sum(x**2 * np.exp(law.log_pdf(x)))
    assert posterior.error_sd[0, 0] == pytest.approx(np.sqrt(variance), rel=1e-3)


def test_a_level_chooses_among_the_signed_atoms_at_their_odds(rng):
    case = CASES["dirichlet effects"]
    chain = PreparedModel(case.design(rng.normal(size=ROWS)), "normal", case.prior, rng).new_chain(
        rng, 0, 0
    )
    [process] = chain.parameters.processes
    effects, work = process.effects, process.effects.work
    weights = np.array([0.3, 0.25, 0.2, 0.15, 0.1])
    atoms = np.array([[0.5, 0.2], [1, -1], [-0.4, 1.2], [0.9, 0.8], [0.1, -0.6]])
    process.urn.active, process.urn.order[:5] = 5, np.arange(5)
    process.atoms["weight"][:5], process.locations[:5] = weights, atoms
    process.labels[:] = 0
    work.gradient[:, 0] = gradient = np.array([0.3, -0.2])
    work.curvature[..., 0] = curvature = np.array([[1, 0.8], [0.8, 1]])
    effects.values[:, 0] = atoms[0]

    def label(rng):
        run(draw_effect_labels, chain.state, process)
        return process.labels[0]

    def matches(curvature):
        moves = np.stack([atoms, -atoms], axis=1).reshape(-1, 2) - atoms[0]
        gains = moves @ gradient - np.vecdot(moves @ curvature, moves) / 2
        odds = special.softmax(np.log(weights).repeat(2) + gains)
        return testing.check_frequencies(label, dict(enumerate(odds)), size=20_000, seed=rng)

    assert matches(curvature)
    assert not matches(np.eye(2))
