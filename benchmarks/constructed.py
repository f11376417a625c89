"""Random statements that are true or false by construction.

Each starts from a fact of calculus with a random argument. Half are then spoilt: by a small error,
by a missing hypothesis, or by a regime of a parameter in which the fact fails.
"""

import random
from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp
from sympy import Rational, atan, cos, cosh, erf, exp, log, oo, pi, sin, sqrt, tanh

x, y = sp.symbols("x y", real=True)
a, r, n = sp.symbols("a r n", positive=True)
k, m = sp.symbols("k m", positive=True, integer=True)

# lesser(u) ≤ greater(u) for every real u, with equality at 0.
_TOUCHING: list[Callable[[sp.Expr], tuple[sp.Expr, sp.Expr]]] = [
    lambda u: (1 + u, exp(u)),
    lambda u: (1 - u**2 / 2, cos(u)),
    lambda u: (1 + u**2 / 2, cosh(u)),
    lambda u: (log(1 + u**2), u**2),
    lambda u: (u**2 / (1 + u**2), log(1 + u**2)),
    lambda u: (sqrt(1 + u**2), 1 + u**2 / 2),
    lambda u: (u * atan(u), u**2),
    lambda u: (u * tanh(u), u**2),
    lambda u: (abs(sin(u)), abs(u)),
    lambda u: (u * erf(u), 2 * u**2 / sqrt(pi)),
    lambda u: (exp(-(u**2)), 1 / (1 + u**2)),
    lambda u: (2 * u / (1 + u**2) - 2 * u + u**2, u**2 + 2 * abs(u) ** 3),
]
# left(u) = right(u) for every real u.
_EQUAL: list[Callable[[sp.Expr], tuple[sp.Expr, sp.Expr]]] = [
    lambda u: (cosh(u) ** 2 - sp.sinh(u) ** 2 + u, 1 + u),
    lambda u: (tanh(u), 2 / (1 + exp(-2 * u)) - 1),
    lambda u: (sp.Max(u, 0) - sp.Min(u, 0), abs(u)),
    lambda u: (erf(u) + sp.erfc(u) + u, 1 + u),
    lambda u: ((u**3 + u) / (u**2 + 1), u),
    lambda u: (exp(u) / (1 + exp(u)), 1 - 1 / (1 + exp(u))),
    lambda u: (1 / (sqrt(u**2 + 1) + u), sqrt(u**2 + 1) - u),
]
# f(u) = u for u between 0 and 1, and not for every real u.
_PARTIAL_INVERSES: list[Callable[[sp.Expr], sp.Expr]] = [
    abs,
    lambda u: sp.asin(sin(u)),
    lambda u: atan(sp.tan(u)),
    lambda u: sp.acos(cos(u)),
    lambda u: sp.Min(u, 1000),
    lambda u: u - sp.floor(u**2 / 900),
]


def _size(rng: random.Random) -> Rational:
    return Rational(rng.randint(1, 30), rng.randint(1, 9))


def _error(rng: random.Random, most_digits: int = 12) -> Rational:
    return Rational(rng.randint(1, 9), 10 ** rng.randint(1, most_digits))


def inequality(rng: random.Random, truth: bool) -> list[Any]:
    centre, slope = rng.choice((0, 1, -1)) * _size(rng), rng.choice((1, -1)) * _size(rng)
    kind = rng.random()
    if kind < 0.2:
        # The greatest value of r^p exp(-r/s) is (p s / e)^p, at an irrational height.
        p, s = Rational(rng.randint(1, 9), rng.randint(1, 3)), _size(rng)
        return [r**p * exp(-r / s), (p * s / sp.E) ** p * (1 - int(not truth) * _error(rng, 6))]
    if kind < 0.3:
        # (1 + r)^p ≥ 1 + p r for p ≥ 1, and the reverse holds below 1.
        p = 1 + _size(rng) / 9 if truth else 1 - Rational(rng.randint(1, 20), 100)
        return [1 + p * r * abs(slope), (1 + r * abs(slope)) ** p]
    if kind < 0.45:
        # A quadratic form is nonnegative if and only if its correlation is at most 1.
        correlation = 1 + rng.choice((0, -1)) * _error(rng) if truth else 1 + _error(rng)
        return [2 * correlation * slope * (x - centre) * y, (slope * (x - centre)) ** 2 + y**2]
    lesser, greater = rng.choice(_TOUCHING)(slope * (x - centre))
    reach = _size(rng)
    regions = ({}, {x: (centre, oo)}, {x: (centre - reach, centre)}, {x: (-oo, centre + reach)})
    weight = rng.choice((1, 1, 1, a, _size(rng)))
    return [
        weight * (lesser + int(not truth) * _error(rng, 20)),
        weight * greater,
        rng.choice(regions),
    ]


def identity(rng: random.Random, truth: bool) -> list[Any]:
    scale, error = _size(rng), int(not truth) * _error(rng, 7)
    u, kind = scale * x + rng.randint(-9, 9), rng.random()
    if kind < 0.06:
        # Unless the power is kept above 1, the integral diverges for small a.
        power = a * scale + (1 + _size(rng) if truth else 0)
        return [sp.Integral(r**-power, (r, 1, oo)), 1 / (power - 1)]
    if kind < 0.14:
        degree = rng.randint(0, 4)
        moment = sp.factorial(degree) / scale ** (degree + 1)
        return [sp.Integral(r**degree * exp(-scale * r), (r, 0, oo)), moment * (1 + error)]
    if kind < 0.22:
        total = scale * m * (m + 1) / 2 + (shift := _size(rng)) * m
        return [sp.Sum(scale * k + shift, (k, 1, m)), total + error * (m - 1) * (m - 2)]
    if kind < 0.3:
        A, B = (sp.MatrixSymbol(name, 2, 2) for name in "AB")
        cross = A * B + B * A if truth else 2 * A * B
        weight = _size(rng)
        return [
            (weight * A + scale * B) ** 2,
            weight**2 * A**2 + weight * scale * cross + scale**2 * B**2,
        ]
    if not truth and kind < 0.6:
        return [rng.choice(_PARTIAL_INVERSES)(u), u]
    left, right = rng.choice(_EQUAL)(u)
    return [left, right + error * rng.choice((1, x, exp(-(x**2)), 1 / (1 + x**4)))]


def limit(rng: random.Random, truth: bool) -> list[Any]:
    c, d, kind = _size(rng), _size(rng), rng.random()
    if kind < 0.35:
        # The first term is the smaller for every a only if a lowers it.
        edge = c * 10 ** rng.randint(0, 3)
        power = d - a / edge if truth else d - 1 + a / edge
        return [n**power / (n**power + n**d), n, oo, 0]
    if kind < 0.45:
        return [c + (-1) ** m * (d / m + int(not truth) * _error(rng)), m, oo, c]
    formula, point, value = rng.choice(
        (
            ((c * n + 1) / (d * n + log(n)), oo, c / d),
            (n * log(1 + c / n) + d, oo, c + d),
            (sqrt(n**2 + c * n + d) - n, oo, c / 2),
            (c + log(n) ** rng.randint(1, 5) / n ** (1 / (1 + d)), oo, c),
            (c + d / log(n), oo, c),
            (sin(c * n) / (d * n), 0, c / d),
            ((exp(c * n) - 1) / n + d * n * log(n), 0, c),
        )
    )
    return [formula, n, point, value + int(not truth) * _error(rng)]


def rate(rng: random.Random, truth: bool) -> list[Any]:
    """A leading term with a correction, which has fallen below a tenth of it at n = 10⁸."""
    power = -Rational(rng.randint(1, 12), 12)
    correction = rng.choice((0, 1 / n, 3 / sqrt(n), n ** Rational(-1, 4), log(n) / sqrt(n)))
    level = _size(rng) * (1 + correction * rng.choice((1, 2, Rational(-1, 3))))
    logs = log(n) ** Rational(rng.randint(1, 6), 2)
    growth = rng.choice((n ** Rational(1, rng.randint(2, 50)), logs, log(log(n))))
    experiment = rng.choice(("has_rate", "is_big_o", "stays_bounded", "tends_to_zero"))
    factors = {
        "has_rate": ([1], [growth, 1 / growth]),
        "tends_to_zero": ([1 / growth, logs * n**power], [1, growth, 1 + 9 / sp.root(n, 4)]),
    }.get(experiment, ([1, 1 / growth], [growth]))
    formula = (level + correction / n + n**-3) * rng.choice(factors[not truth])
    if experiment in ("has_rate", "is_big_o"):
        return [experiment, formula * n**power, float(power)]
    return [experiment, formula]


BUILDERS = {"INEQUALITIES": inequality, "IDENTITIES": identity, "LIMITS": limit, "RATES": rate}


def constructed_statements(count: int, seed: int) -> Iterator[tuple[str, bool, list[Any]]]:
    """Distinct statements, with the four kinds taken in turn."""
    rng, seen = random.Random(seed), set()
    while len(seen) < count:
        kind, truth = list(BUILDERS)[len(seen) % len(BUILDERS)], rng.random() < 0.5
        arguments = BUILDERS[kind](rng, truth)
        if (key := repr(arguments)) not in seen:
            seen.add(key)
            yield kind, truth, arguments
