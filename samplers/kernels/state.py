"""What every step of a chain shares. The parameters that a step draws are its second argument.

The model is y = Xβ + Zb + e. Given its label, the error of row i is N(m_i, 1/w_i).
"""

from typing import Any

from llvmlite import ir

from symbvm.samplers.compiler.marks import helper, inlined, primitive, step
from symbvm.samplers.compiler.structs import WIDTH, Struct, Vector
from symbvm.samplers.kernels.simd.lanes import load, store
from symbvm.samplers.kernels.simd.vectors import dot


class Rows(Struct):
    """The errors' log density, up to a constant, and minus its slope, at each residual.

    A step that is given the labels finds the score of each row's own component.
    """

    residual: Vector
    log_density: Vector
    score: Vector


class Components(Struct):
    """The normal law of each row's error given its label: m and w."""

    mean: Vector
    precision: Vector
    are_equally_precise: bool


class State(Struct):
    rng: int  # the address of the bit generator
    rows: Rows
    proposed: Rows  # where a Metropolis move would end
    components: Components
    scratch: Vector  # a number for each row, of no meaning between steps
    error_law: int  # the address of its struct
    evaluator: int  # the address of the step that fills in `Rows` from that struct
    information: float  # of the error law, for one row, as learned in the warm-up
    warmup: int  # the tuning is fixed once this many sweeps are done
    sweeps: int = 0
    evaluated_in: int = -1  # the last sweep in which steps summed the labels out
    relaxation: float = 1.0  # of this sweep's Gibbs steps; see `proposals`
    learning_rate: float = 0.0  # of this sweep's tuning


@primitive
def run(builder: Any, address: int, first: int, second: int) -> float:
    """Call a step through its address."""
    kind = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * 2)
    return builder.call(builder.inttoptr(address, kind.as_pointer()), [first, second])


@inlined
def evaluate(state: State, rows: Rows) -> None:
    """Fill in the log density and the score at the residuals, with the labels summed out."""
    run(state.evaluator, state.error_law, rows.address)


@helper
def score_given_labels(state: State) -> None:
    rows, components = state.rows, state.components
    for i in range(0, rows.residual.size, WIDTH):
        deviation = load(rows.residual, i) - load(components.mean, i)
        store(rows.score, i, load(components.precision, i) * deviation)


@step
def evaluate_rows(state: State, rows: Rows) -> None:
    """Draws nothing. The steps that sum the labels out start from these values."""
    evaluate(state, rows)
    state.evaluated_in = state.sweeps


@step
def learn_information(state: State, rows: Rows) -> None:
    """In the warm-up, move the information toward the mean square of the scores."""
    if state.learning_rate > 0:
        ratio = dot(rows.score, rows.score) / rows.score.size / state.information
        state.information *= min(max(ratio, 0.01), 100.0) ** (state.learning_rate / 2)
