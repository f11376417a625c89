"""Run a list of steps again and again, each when its schedule says."""

from symbvm.samplers.compiler.marks import step
from symbvm.samplers.compiler.structs import Struct
from symbvm.samplers.kernels.simd.lanes import sqrt
from symbvm.samplers.kernels.state import State, run

# Labels and parameters hold each other back. Overrelaxing the parameters doubles their stride, and
# a plain Gibbs sweep once a cycle keeps their spread mixing. The cycle is prime, so as not to
# fall in step with another period.
OVERRELAXED = 1.9
CYCLE = 11


class ScheduledStep(Struct):
    function: int  # the address of its machine code
    parameters: int  # the address of the struct that it draws
    period: int  # it runs in one sweep of this many; 0 for none
    when_plain: bool  # and also in every sweep that is not overrelaxed
    runs: int = 0  # since the warm-up
    accepted: float = 0.0  # the sum of what those runs returned; NaN for a Gibbs step


class Sweep(Struct):
    steps: list[ScheduledStep]
    overrelaxes: bool
    until: int = 0  # the number of sweeps done at which to pause


@step
def run_sweeps(state: State, sweep: Sweep) -> None:
    while state.sweeps < sweep.until:
        done, warming = state.sweeps, state.sweeps < state.warmup
        plain = not sweep.overrelaxes or done % CYCLE == 0 or 4 * done < state.warmup
        state.relaxation = 1.0 if plain else OVERRELAXED
        state.learning_rate = 1 / sqrt(1.0 + done) if warming else 0.0
        for each in sweep.steps:
            period = each.period
            if period == 1 or (plain and each.when_plain) or (period and done % period == 0):
                accepted = run(each.function, state.address, each.parameters)
                if not warming:
                    each.runs += 1
                    each.accepted += accepted
        state.sweeps += 1
