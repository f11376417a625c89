"""Statements that are true or false by construction. `benchmarks/statements.py` runs many more."""

from collections import Counter

from constructed import constructed_statements
from statements import outcome_of


def test_no_verdict_is_wrong_and_most_are_reached(seed):
    counts = Counter()
    for statement in constructed_statements(48, seed):
        outcome, said = outcome_of(*statement)
        assert outcome not in ("wrong", "raised"), (statement, said)
        counts[outcome] += 1
    # About 3% are undecided, so 10 of 48 has a chance below 1e-5.
    assert counts["undecided"] < 10
