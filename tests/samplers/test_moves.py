"""Each Metropolis move leaves the posterior invariant on its own.

In a whole sweep the Gibbs steps would wash out most of a wrong move's bias. Here the move is
repeated, so that the state nears the move's own stationary law.
"""

from dataclasses import replace

import numpy as np
import pytest
from generative import CASES, ROWS
from invariance import invariance

from symbvm import testing
from symbvm.samplers import HalfT, InverseGamma, KnownErrors
from symbvm.samplers.jit import compiled
from symbvm.samplers.kernels.atoms import draw_atoms
from symbvm.samplers.kernels.coefficients import move_coefficients
from symbvm.samplers.kernels.covariance import rescale_effects
from symbvm.samplers.kernels.effects import move_effects
from symbvm.samplers.kernels.gaussian import redraw_gamma
from symbvm.samplers.kernels.mixture import draw_labels, prepare
from symbvm.samplers.kernels.mixture_hmc import glide
from symbvm.samplers.kernels.rows import Kernels, evaluate, new_rows
from symbvm.samplers.setup.model import Model

COEFFICIENTS, EFFECTS, GLIDE, RESCALE = range(4)
REPEATS = 20


@compiled
def repeat_move(rng, move, linear, mixture, rows, trial, work, room, information):
    kernels = Kernels(trial.log_density, trial.score)
    draw_atoms(rng, mixture, rows.residual, 1.0)  # which finds the active atoms
    prepare(mixture, kernels)
    evaluate(mixture, rows)
    accepted = 0.0
    for _ in range(100 if move == GLIDE else REPEATS):
        if move == COEFFICIENTS:
            accepted += move_coefficients(rng, linear, mixture, information, 0.4, rows, trial)
        elif move == EFFECTS:
            accepted += move_effects(
                rng, linear.effects, 0, mixture, information, rows, trial, work
            )
        elif move == GLIDE:
            glide(rng, room, mixture, information, rows, trial)
        else:
            rescale_effects(rng, linear.effects, 0, kernels, rows, trial.residual)
    if move != RESCALE:  # which is made given the labels
        draw_labels(rng, mixture, rows, trial.residual)
    return accepted


def moved(chain, move, information=0.5):
    state = chain.state
    rows, trial = new_rows(ROWS)._replace(residual=state.rows.residual), new_rows(ROWS)
    room = state.work, state.glide
    return repeat_move(chain.rng, move, state.linear, chain.law, rows, trial, *room, information)


def move_invariance(rng, move, case, **wrong_prior):
    prior = replace(CASES[case].prior, **wrong_prior)
    return invariance(rng, CASES[case], prior, lambda chain: moved(chain, move))


# The move, a model for it, and a wrong prior for its control.
MOVES = {
    "one leap": (COEFFICIENTS, "location-scale, nested", {"coefficient_sd": 0.7}),
    "many leaps": (COEFFICIENTS, "location-scale, wide", {"coefficient_sd": 0.8}),
    "effects": (EFFECTS, "location-scale, nested", {"effect_bound": 1.0}),
    "glide": (GLIDE, "location", {"atom_sd": 1.0}),
    "rescaling": (RESCALE, "location, independent slopes", {"effect_variance": InverseGamma(2, 2)}),
    "learned rescaling": (
        RESCALE,
        "location-scale, two blocks",
        {"effect_variance": HalfT(3, 0.5)},
    ),
}


@pytest.mark.parametrize("name", MOVES)
def test_a_move_is_invariant_alone(name, rng):
    move, case, wrong_prior = MOVES[name]
    result = move_invariance(rng, move, case)
    assert result, str(result)
    assert not move_invariance(rng, move, case, **wrong_prior)


@pytest.mark.parametrize("move", [COEFFICIENTS, EFFECTS])
@pytest.mark.parametrize(
    "name", ["location-scale, nested", "location-scale, wide", "location-scale, sparse"]
)
def test_no_move_is_refused_under_normal_errors_of_known_sd(move, name, rng):
    case = CASES[name]
    model = Model(case.design(rng.normal(size=ROWS)), KnownErrors([1], [0], [2]), case.prior, rng)
    chain = model.new_chain(rng, 0, warmup=0)
    chain.state.linear.effects.factors["pace"] = 0.6
    assert sum(moved(chain, move, information=1 / 4) for _ in range(50)) == 50 * REPEATS
    assert sum(moved(chain, move, information=1) for _ in range(50)) < 50 * REPEATS


@pytest.mark.parametrize("shape", [8.0, 30.0])
def test_an_overrelaxed_gamma_step_is_invariant(shape, rng):
    def matches(drawn_shape):
        return testing.check_invariance(
            lambda rng: (rng.gamma(drawn_shape), None),
            lambda rng, x, _: redraw_gamma(rng, x, shape, 1.9),
            lambda x, _: x,
            steps=21,
            seed=rng,
        )

    with np.errstate(invalid="ignore"):
        assert matches(shape)
        assert not matches(1.2 * shape)
