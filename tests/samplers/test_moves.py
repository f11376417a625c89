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
from symbvm.samplers.compiler.marks import step
from symbvm.samplers.compiler.structs import Struct
from symbvm.samplers.kernels.coefficients import move_coefficients
from symbvm.samplers.kernels.covariance import rescale_effects, shear_effects
from symbvm.samplers.kernels.effects import move_effects
from symbvm.samplers.kernels.mixture import draw_labels
from symbvm.samplers.kernels.mixture_hmc import move_mixture, new_trajectory
from symbvm.samplers.kernels.proposals import redraw_gamma
from symbvm.samplers.kernels.state import State
from symbvm.samplers.schedule import ALWAYS, Step
from symbvm.samplers.setup.model import PreparedModel


def alone(move, information=0.5):
    """The move again and again, between the steps that it needs before and after it."""

    def steps(chain):
        chain.state.information, chain.parameters.coefficients.step_size = information, 0.7
        named = {
            each.function.__name__: each._replace(schedule=ALWAYS) for each in chain.steps[::-1]
        }
        named["move_mixture"] = Step(move_mixture, new_trajectory(chain.parameters.law))
        needed = ("draw_atoms", "assign_components", "find_curvature")
        before = [named[name] for name in needed if name in named]
        repeated = [named[move.__name__]] * (100 if move is move_mixture else 21)
        if move in (rescale_effects, shear_effects, draw_labels):  # which are made given the labels
            return before + repeated
        return [*before, named["evaluate_rows"], *repeated, named["draw_labels"]]

    return steps


def move_invariance(rng, move, case, **wrong_prior):
    return invariance(rng, CASES[case], replace(CASES[case].prior, **wrong_prior), alone(move))


# The move, a model for it, and a wrong prior for its control.
MOVES = {
    "one leapfrog step": (move_coefficients, "location-scale, nested", {"coefficient_sd": 0.7}),
    "many leapfrog steps": (move_coefficients, "location-scale, wide", {"coefficient_sd": 0.8}),
    "effects": (move_effects, "location-scale, nested", {"effect_bound": 1.0}),
    "mixture": (move_mixture, "location", {"atom_sd": 1.0}),
    "mixture of widths": (move_mixture, "location-scale, learned", {"atom_sd": 1.0}),
    "rescaling": (
        rescale_effects,
        "location, independent slopes",
        {"effect_variance": InverseGamma(2, 2)},
    ),
    "shear": (shear_effects, "location-scale, nested", {"effect_variance": InverseGamma(2, 4)}),
    "shear of a later block": (
        shear_effects,
        "location-scale, two blocks",
        {"effect_variance": InverseGamma(1.5, 8)},
    ),
    "overrelaxed labels": (draw_labels, "location-scale, learned", {"atom_sd": 1.0}),
    "learned rescaling": (
        rescale_effects,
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


@pytest.mark.parametrize("move", [move_coefficients, move_effects])
@pytest.mark.parametrize(
    "name", ["location-scale, nested", "location-scale, wide", "location-scale, sparse"]
)
def test_no_move_is_refused_under_normal_errors_of_known_sd(move, name, rng):
    case = CASES[name]
    model = PreparedModel(
        case.design(rng.normal(size=ROWS)), KnownErrors([1], [0], [2]), case.prior, rng
    )

    def acceptance(information):
        chain = model.new_chain(rng, 0, warmup=0)
        chain.parameters.coefficients.factors[0].step_size = 0.6
        chain.use(alone(move, information)(chain))
        chain.advance(50)
        return np.mean([rate for _, rate in chain.acceptances()])

    assert acceptance(information=1 / 4) == 1
    assert acceptance(information=1) < 1


class GammaVariable(Struct):
    value: float
    shape: float


@step
def overrelax(state: State, variable: GammaVariable) -> None:
    variable.value = redraw_gamma(state.rng, variable.value, variable.shape, 1.9)


@pytest.mark.parametrize("shape", [8.0, 30.0])
def test_an_overrelaxed_gamma_step_is_invariant(shape, rng):
    case, variable = CASES["normal"], GammaVariable(value=1, shape=shape)
    model = PreparedModel(case.design(rng.normal(size=ROWS)), "normal", case.prior, rng)
    chain = model.new_chain(rng, 0, warmup=0)
    chain.use([Step(overrelax, variable)])

    def kernel(rng, x, _):
        variable.value = x
        chain.advance(21)
        return variable.value

    def matches(drawn_shape):
        return testing.check_invariance(
            lambda rng: (rng.gamma(drawn_shape), None),
            kernel,
            lambda x, _: x,
            steps=1,
            seed=rng,
        )

    assert matches(shape)
    assert not matches(1.2 * shape)
