"""How a verdict and its methods are shown, on the pages of claims and of densities."""

from symbvm.checks.engine.findings import Method, Verdict
from symbvm.checks.engine.judge import Outcome

# Each state of a claim has a sign, so that none depends on colour, and a meaning.
STATES = {
    Verdict.PROVED: ("■", "Exact algebra, for all values of the symbols."),
    Verdict.CERTIFIED: ("◆", "Exact or rigorously enclosed, on the instances named."),
    Verdict.SUPPORTED: ("●", "Numerical or Monte Carlo evidence, with its error. Not a proof."),
    Verdict.REFUTED: ("✕", "A counterexample to the statement as written."),
    Verdict.NOT_APPLICABLE: ("⊘", "The instance breaks a hypothesis."),
    Verdict.INCONCLUSIVE: ("?", "The check could not decide, or its control was not rejected."),
    Verdict.NOT_CHECKABLE: ("○", "No machine check exists; the card says why."),
    "failed": ("!", "The check failed to run."),
    "not-run": ("–", "Too slow for a quick run."),
}
METHODS = {
    Method.ALGEBRA: "exact, for all values of the symbols",
    Method.EXACT_INSTANCE: "exact arithmetic, on the instance named",
    Method.ENCLOSURE: "rigorous interval arithmetic, tails included, on the instance named",
    Method.NUMERIC: "converged numerics, with an estimated error",
    Method.SIMULATION: "Monte Carlo, with a stated false-alarm rate",
}


def state_of(outcome: Outcome) -> str:
    return "failed" if outcome.error else outcome.verdict
