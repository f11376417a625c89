"""The search finds counterexamples at the extremes and in narrow pockets, and invents none."""

import math

import numpy as np
import pytest

from symbvm.checks.evidence.search import Between, OneOf, Scales, Several, no_counterexample

UNIT = Between(0, 1)


@pytest.mark.parametrize(
    ("sides", "domain", "holds"),
    [
        (lambda t: (min(abs(t), 1) / 2, abs(math.tanh(t))), {"t": Scales(1e-6, 1e6, True)}, True),
        (lambda t: (abs(t) / 1e5, abs(math.tanh(t))), {"t": Scales(1e-6, 1e6, True)}, False),
        (lambda t: (0, t), {"t": Scales(1e-6, 1e6, signed=True)}, False),
        (lambda x: (x.sum(), 11.99), {"x": Several(UNIT, 12)}, False),
        (lambda x: (x.sum(), 12), {"x": Several(UNIT, 12)}, True),
        (lambda x, y: (1, 0.999 + (x - 0.3) ** 2 + (y - 0.6) ** 2), {"x": UNIT, "y": UNIT}, False),
        (lambda n: (n**2, 2**n), {"n": OneOf(range(1, 30))}, False),
        (lambda n: (n**2, 2**n) if n != 3 else None, {"n": OneOf(range(1, 30))}, True),
        (lambda x: (np.array([0, x]), 0.9), {"x": UNIT}, False),
        (lambda x: (math.inf if x == 0 else 0, 1), {"x": UNIT}, False),
        (lambda x: (math.nan if x == 0 else 0, 1), {"x": UNIT}, None),
        (lambda x: None, {"x": UNIT}, None),
    ],
)
def test_an_inequality(sides, domain, holds, seed):
    assert no_counterexample("", sides, domain, np.random.default_rng(seed)).holds is holds


@pytest.mark.parametrize(("error", "holds"), [(0, True), (1e-6, False), (-1e-6, False)])
def test_an_equation_fails_on_either_side(error, holds, seed):
    def sides(x):
        return math.sin(x) ** 2 + math.cos(x) ** 2, 1 + error

    rng = np.random.default_rng(seed)
    assert no_counterexample("", sides, {"x": UNIT}, rng, equal=True).holds is holds
