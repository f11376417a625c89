"""How a verdict and its methods are shown, on the pages of claims and of densities."""

from typing import Any

# Each state of a claim has a sign, so that none depends on colour, and a meaning.
STATES = {
    "proved": ("■", "Shown rigorously, for all values of the symbols."),
    "certified": ("◆", "Exact or rigorously enclosed, on the instances named."),
    "supported": ("●", "Numerical or Monte Carlo evidence, with its error. Not a proof."),
    "refuted": ("✕", "A counterexample to the statement as written."),
    "not-applicable": ("⊘", "The instance breaks a hypothesis."),
    "inconclusive": ("?", "The check could not decide, or its control was not rejected."),
    "not-checkable": ("○", "No machine check exists; the card says why."),
    "failed": ("!", "The check failed to run."),
    "not-run": ("–", "Too slow for a quick run."),
}
# Each scope's name on a badge, and what a check of that scope settles.
SCOPES = {
    "whole": ("whole statement", "the whole statement, in its full generality"),
    "step": ("one step", "a named step, and the rest is argued on the card"),
    "instance": ("on instances", "the statement on the cases named or drawn, and not in general"),
    "corrected": ("corrected form", "a repaired form of the statement"),
}
METHODS = {
    "algebra": "exact, for all values of the symbols",
    "exact instance": "exact arithmetic, on the instance named",
    "enclosure": "rigorous interval arithmetic, tails included, on the instance named",
    "numeric": "converged numerics, with an estimated error",
    "simulation": "Monte Carlo, with a stated false-alarm rate",
    "argument by hand": "a conclusion drawn in prose from the premises above it",
}


def state_of(outcome: Any) -> str:
    return "failed" if outcome.error else outcome.verdict
