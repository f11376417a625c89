"""Each move beyond the plain Gibbs steps leaves the posterior invariant on its own.

In a whole sweep the Gibbs steps would wash out most of a wrong move's bias. Here the move is
repeated, and a long run is compared with one of plain Gibbs steps alone, on the same data.
"""

from dataclasses import replace

import numpy as np
import pytest
from generative import CASES, ROWS, X
from scipy import stats

from symbvm import testing
from symbvm.samplers import HalfT, InverseGamma, KnownErrors
from symbvm.samplers.compiler.marks import step
from symbvm.samplers.compiler.structs import Struct
from symbvm.samplers.kernels.coefficients import draw_coefficients, move_coefficients
from symbvm.samplers.kernels.covariance import rescale_effects, shear_effects
from symbvm.samplers.kernels.effects import move_effects
from symbvm.samplers.kernels.mixture import draw_labels
from symbvm.samplers.kernels.mixture_hmc import move_mixture, new_trajectory
from symbvm.samplers.kernels.proposals import redraw_gamma
from symbvm.samplers.kernels.state import State, evaluate_rows
from symbvm.samplers.schedule import ALWAYS, Step
from symbvm.samplers.setup.model import PreparedModel
from symbvm.testing.procedure import FALSE_ALARM, Comparison, sequential

LABEL_FREE = (move_coefficients, move_effects, move_mixture)
NOT_GIBBS = (*LABEL_FREE, evaluate_rows, rescale_effects, shear_effects)
REPEATS = 9
BATCH = 500  # sweeps, which is many times any autocorrelation time here
BATCHES = 60  # in the first round of the sequential test


def prepare(chain, move, information=0.5):
    """Make the sweep plain Gibbs steps, and then the move again and again, if there is one."""
    parameters = chain.parameters
    chain.state.information, parameters.coefficients.step_size = information, 0.7
    *steps, labels, _ = (each._replace(schedule=ALWAYS) for each in chain.steps)
    gibbs = [each for each in steps if each.function not in NOT_GIBBS]
    if len(parameters.coefficient_moves) > 1:  # leave out the one in which bounded effects give way
        gibbs = [each for each in gibbs if each.parameters is not parameters.coefficient_moves[0]]
    own = [*steps, labels, Step(move_mixture, new_trajectory(parameters.law))]
    repeated = [each for each in own if each.function is move][:1] * REPEATS
    if move in LABEL_FREE:
        gibbs.append(Step(evaluate_rows, chain.state.rows))
    chain.use([*gibbs, *repeated, *([] if move is draw_labels else [labels])])
    chain.sweep.overrelaxes = move is draw_labels


def quantities(chain, sweeps):
    trace = chain.advance(sweeps)[0]
    found = {f"coefficient {j}": column for j, column in enumerate(trace.coefficients.T[:3])}
    found |= {name: trace.errors[name] for name in trace.errors.dtype.names}
    for f, j, k in np.ndindex(trace.effect_precision.shape[1:]):
        if j >= k:
            found[f"precision {f, j, k}"] = trace.effect_precision[:, f, j, k]
    return found


def compare(name, plain, moved):
    """Welch's test on batch means: of how often a quantity is low, is high, and is central."""
    low, middle, high = np.quantile(np.r_[plain[::20], moved[::20]], [0.15, 0.5, 0.85])
    for start, end in [(-np.inf, low), (-np.inf, middle), (high, np.inf), (low, high)]:
        one, other = (((start < x) & (x <= end)).reshape(-1, BATCH).mean(1) for x in (plain, moved))
        if one.std() and other.std():
            p_value = float(stats.ttest_ind(one, other, equal_var=False).pvalue)
            yield Comparison(
                f"{name} in ({start:.3g}, {end:.3g}]", other.mean(), one.mean(), p_value
            )


def agrees_with_gibbs(rng, move, case, **wrong_prior):
    fixed = np.random.default_rng(0)
    response = X[:, 1] * (1 + fixed.normal(size=6)[np.arange(ROWS) // 4]) + fixed.standard_t(
        4, ROWS
    )
    chains = []
    for own, prior in [(None, replace(case.prior, **wrong_prior)), (move, case.prior)]:
        chains.append(
            PreparedModel(case.design(response), case.errors, prior, rng).new_chain(rng, 0, 0)
        )
        prepare(chains[-1], own)
        chains[-1].advance(BATCH)

    def experiment(_, batches):
        plain, moved = (quantities(chain, batches * BATCH) for chain in chains)
        for name in plain:
            yield from compare(name, plain[name], moved[name])

    return sequential("Agreement", experiment, BATCHES, rng, FALSE_ALARM)


# The move and a model for it. In the control, the plain Gibbs steps have a slightly wrong prior.
MOVES = {
    "one leapfrog step": (move_coefficients, "location-scale, nested", {"coefficient_sd": 0.7}),
    "many leapfrog steps": (move_coefficients, "location-scale, wide", {"coefficient_sd": 0.85}),
    "bounded effects give way": (draw_coefficients, "all compact", {"coefficient_sd": 0.5}),
    "effects": (move_effects, "location-scale, nested", {"effect_variance": InverseGamma(2, 1.2)}),
    "mixture": (move_mixture, "location", {"concentration": 1.3}),
    "mixture of widths": (move_mixture, "location-scale, learned", {"atom_sd": 1.1}),
    "labels": (draw_labels, "location-scale, learned", {"atom_sd": 1.1}),
    "rescaling": (
        rescale_effects,
        "location, independent slopes",
        {"effect_variance": InverseGamma(2, 1.2)},
    ),
    "learned rescaling": (
        rescale_effects,
        "location-scale, two blocks",
        {"effect_variance": HalfT(3, 0.5)},
    ),
    "shear": (shear_effects, "location-scale, nested", {"effect_variance": InverseGamma(2, 1.2)}),
    "learned shear": (
        shear_effects,
        "location-scale, two blocks",
        {"effect_variance": HalfT(3, 0.5)},
    ),
}


@pytest.mark.parametrize("name", MOVES)
def test_a_repeated_move_keeps_the_posterior(name, rng):
    move, case, wrong_prior = MOVES[name]
    result = agrees_with_gibbs(rng, move, CASES[case])
    assert result, str(result)
    assert not agrees_with_gibbs(rng, move, CASES[case], **wrong_prior)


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
        prepare(chain, move, information)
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
