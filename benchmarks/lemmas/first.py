"""Lemmas in the manner of the literature on posterior contraction, with near misses.

The truths are model-labelled. These statements were used in developing the checker.
"""

# ruff: noqa: F403, F405
from sympy import *
from sympy import Rational as R

x, y, t, mu = symbols("x y t mu", real=True)
a, b, c, r, s, n, p, q = symbols("a b c r s n p q", positive=True)
k, m = symbols("k m", positive=True, integer=True)
j = Symbol("j", nonnegative=True, integer=True)
A, B, C = (MatrixSymbol(name, 3, 3) for name in "ABC")
u, v, X = MatrixSymbol("u", 3, 1), MatrixSymbol("v", 3, 1), MatrixSymbol("X", 4, 2)
LINE, UNIT, ONE = (x, -oo, oo), {p: (0, 1), q: (0, 1)}, Identity(3)
kl = p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))
hellinger = (sqrt(p) - sqrt(q)) ** 2 + (sqrt(1 - p) - sqrt(1 - q)) ** 2
tail = erfc(r / sqrt(2)) / 2
bennett = (1 + r) * log(1 + r) - r


def normal(x, scale=1):
    return exp(-(x**2) / (2 * scale**2)) / (sqrt(2 * pi) * scale)


INEQUALITIES = [
    (True, r**2 / (2 + 2 * r / 3), bennett, {}),
    (False, r**2 / (2 + r / 2), bennett, {}),
    (True, exp(x) - 1 - x, x**2 / (2 * (1 - abs(x) / 3)), {x: (-2, 2)}),
    (True, exp(x) - 1 - x, x**2 * exp(abs(x)) / 2, {}),
    (True, log(1 - p + p * exp(t)) - p * t, t**2 / 8, {p: (0, 1)}),
    (False, log(1 - p + p * exp(t)) - p * t, t**2 / 9, {p: (0, 1)}),
    (True, hellinger, kl, UNIT),
    (True, kl, (p - q) ** 2 / (q * (1 - q)), UNIT),
    (False, kl, 4 * hellinger, UNIT),
    (True, (p - q) ** 2 / (2 * Max(p, q)), kl, UNIT),
    (True, r / (1 + r**2) * normal(r), tail, {}),
    (True, tail, exp(-(r**2) / 2) / 2, {}),
    (False, normal(r) / (r + R(3, 4)), tail, {}),
    (True, 1 - sqrt(2 * a * b / (a**2 + b**2)), (a - b) ** 2 / (a**2 + b**2), {}),
    (True, abs(normal(x) - normal(y)), abs(x - y) / sqrt(2 * pi * E), {}),
    (True, (1 - p) ** n, exp(-n * p), {p: (0, 1)}),
    (True, 1 + n * x, (1 + x) ** n, {n: (1, oo), x: (-1, oo)}),
    (False, 1 + n * r, (1 + r) ** n, {}),
    (True, a * b, a**3 / 3 + 2 * b ** R(3, 2) / 3, {}),
    (True, a * x, a * log(a) - a + exp(x), {}),
    (True, (a + b) ** p, a**p + b**p, {p: (0, 1)}),
    (True, abs(x + y) ** 3, 4 * (abs(x) ** 3 + abs(y) ** 3), {}),
    (True, (a + b) ** p, 2 ** (p - 1) * (a**p + b**p), {p: (1, oo)}),
    (True, sqrt(2 * pi * k) * (k / E) ** k, factorial(k), {}),
    (False, factorial(k), sqrt(2 * pi * k) * (k / E) ** k * exp(1 / (13 * k)), {}),
    (True, binomial(2 * k, k), 4**k / sqrt(pi * k), {}),
    (True, log(r) - 1 / r, digamma(r), {}),
    (True, gamma(r + R(1, 2)) / gamma(r), sqrt(r), {}),
    (True, harmonic(k), 1 + log(k), {}),
    (True, 2 * x / pi, sin(x), {x: (0, pi / 2)}),
    (True, abs(exp(I * x) - 1 - I * x), x**2 / 2, {}),
    (True, cos(x), exp(-(x**2) / 2), {x: (-pi / 2, pi / 2)}),
    (False, cos(x), exp(-(x**2) / 2), {}),
    (True, abs(log(1 + x) - x), x**2, {x: (-R(1, 2), oo)}),
    (False, abs(log(1 + x) - x), x**2, {x: (-R(7, 10), oo)}),
    (True, r * log(r) ** 2, 4 * (sqrt(r) - 1) ** 2, {r: (0, 1)}),
    (True, sqrt(a * b), (a - b) / (log(a) - log(b)), {}),
    (True, -p * log(p) - (1 - p) * log(1 - p), 2 * log(2) * sqrt(p * (1 - p)), {p: (0, 1)}),
    (True, r**a * exp(-r), (a / E) ** a, {}),
    (True, log(1 + exp(x)), Max(x, 0) + log(2), {}),
    (True, abs(tanh(x) - tanh(y)), abs(x - y), {}),
    (True, erf(x) ** 2, 1 - exp(-4 * x**2 / pi), {}),
    (False, log(n) ** 3, n ** R(1, 4), {n: (10**6, oo)}),
    (True, 3 * (a * b * c) ** R(1, 3), a + b + c, {}),
    (False, a * b * c, R(999, 1000), {a: (0, 1), b: (0, 1), c: (0, 1)}),
    (False, exp(a + b + c + p), 54, {a: (0, 1), b: (0, 1), c: (0, 1), p: (0, 1)}),
    (True, Integral(exp(-(x**2) / 2), (x, r, oo)), exp(-(r**2) / 2) / r, {}),
    (True, Sum(1 / k**2, (k, m + 1, oo)), 1 / m, {}),
    (False, Integral(r**-a, (r, 1, oo)), 100, {a: (1, oo)}),
    (True, Min(1, r) / 2, r / (1 + r), {}),
    (True, exp(-r), 1 - r + r**2 / 2, {}),
    (False, k**3, 2**k, {k: (2, oo)}),
    (True, k**2, 2**k, {k: (4, oo)}),
]

IDENTITIES = [
    (True, Integral(sqrt(normal(x) * normal(x - mu)), LINE), exp(-(mu**2) / 8)),
    (False, Integral(sqrt(normal(x) * normal(x - mu)), LINE), exp(-(mu**2) / 4)),
    (True, Integral(normal(x, a) * normal(t - x, b), LINE), normal(t, sqrt(a**2 + b**2))),
    (True, Integral(normal(x) * log(normal(x) / normal(x, s)), LINE), log(s) + (s**-2 - 1) / 2),
    (False, Integral(normal(x, s) ** 2 / normal(x), LINE), 1 / (s * sqrt(2 - s**2))),
    (False, Integral(exp(t * x - abs(x)) / 2, LINE), 1 / (1 - t**2)),
    (True, Integral(cos(t * x) * exp(-abs(x)) / 2, LINE), 1 / (1 + t**2)),
    (True, Integral(cos(t * x) / (pi * (1 + x**2)), LINE), exp(-abs(t))),
    (False, Integral(x / (pi * (1 + x**2)), LINE), 0),
    (True, Integral(x**2 * exp(-x) / (1 + exp(-x)) ** 2, LINE), pi**2 / 3),
    (True, Integral(r ** (a - 1) * exp(-b * r), (r, 0, oo)), gamma(a) / b**a),
    (True, Integral(log(r) * r ** (a - 1) * exp(-r), (r, 0, oo)), gamma(a) * digamma(a)),
    (False, Integral(r ** (a - 2) * exp(-r), (r, 0, oo)), gamma(a - 1)),
    (True, Integral(p ** (a - 1) * (1 - p) ** (b - 1), (p, 0, 1)), beta(a, b)),
    (True, Integral(abs(x - mu) * normal(x), LINE), 2 * normal(mu) + mu * erf(mu / sqrt(2))),
    (True, Integral(Min(normal(x), normal(x - 2)), LINE), erfc(1 / sqrt(2))),
    (True, Integral(sin(x) / x, (x, 0, oo)), pi / 2),
    (True, Integral(exp(-(x**2) - y**2 + x * y), LINE, (y, -oo, oo)), 2 * pi / sqrt(3)),
    (True, Sum(j * exp(-a) * a**j / factorial(j), (j, 0, oo)), a),
    (True, Sum(j * binomial(m, j) * p**j * (1 - p) ** (m - j), (j, 0, m)), m * p),
    (False, Sum(r**j, (j, 0, oo)), 1 / (1 - r)),
    (True, Sum(a**j / (1 + a) ** (j + 1), (j, 0, oo)), 1),
    (True, Sum(a / (a + j), (j, 0, m - 1)), a * (digamma(a + m) - digamma(a))),
    (True, Product(a + j, (j, 0, m - 1)), gamma(a + m) / gamma(a)),
    (False, Sum(k**3, (k, 1, m)), m**2 * (m + 1) ** 2 / 4 + floor(m / 50)),
    (False, log(x * y), log(x) + log(y)),
    (False, atan(x) + atan(1 / x), pi / 2),
    (True, atan(r) + atan(1 / r), pi / 2),
    (True, Max(x, y) - Min(x, y), abs(x - y)),
    (True, gamma(a) * gamma(a + R(1, 2)), 2 ** (1 - 2 * a) * sqrt(pi) * gamma(2 * a)),
    (True, Derivative(normal(x, s), s), s * Derivative(normal(x, s), x, 2)),
    (True, (A + B * C).I, A.I - A.I * B * (ONE + C * A.I * B).I * C * A.I),
    (False, (A + B).I, A.I + B.I),
    (True, Determinant(ONE + u * v.T), 1 + Trace(v.T * u)),
    (True, (X * (X.T * X).I * X.T) ** 2, X * (X.T * X).I * X.T),
    (True, Trace(X * (X.T * X).I * X.T), 2),
    (False, Trace(A * B * C), Trace(B * A * C)),
    (False, (A * B).T, A.T * B.T),
]

LIMITS = [
    (True, (1 + x / n) ** n, n, oo, exp(x)),
    (True, n * (a ** (1 / n) - 1), n, oo, log(a)),
    (True, (a**n + b**n) ** (1 / n), n, oo, Max(a, b)),
    (False, (a**n + 1) ** (1 / n), n, oo, a),
    (True, ((a**r + b**r) / 2) ** (1 / r), r, 0, sqrt(a * b)),
    (True, gamma(n + a) / (gamma(n) * n**a), n, oo, 1),
    (True, r * tail / normal(r), r, oo, 1),
    (True, log(tail) / r**2, r, oo, -R(1, 2)),
    (True, n**a * exp(-b * n), n, oo, 0),
    (False, n * exp(-a * log(n)), n, oo, 0),
    (False, exp(n * a - n**b), n, oo, 0),
    (False, n ** (1 - 2 * a / (2 * a + 1)) / log(n), n, oo, 0),
    (True, n ** (-a / (2 * a + 1)) * log(n) ** b, n, oo, 0),
    (True, (1 - exp(-(r**2) / 8)) / r**2, r, 0, R(1, 8)),
    (True, cos(t / sqrt(n)) ** n, n, oo, exp(-(t**2) / 2)),
    (True, harmonic(m) - log(m), m, oo, EulerGamma),
    (True, Sum(a / (a + j), (j, 0, m - 1)) / log(m), m, oo, a),
    (True, binomial(2 * m, m) * sqrt(m) / 4**m, m, oo, 1 / sqrt(pi)),
    (False, (-1) ** m * m / (m + 1), m, oo, 1),
    (True, sin(n) / n, n, oo, 0),
    (False, r * sin(1 / r) / r**a, r, 0, 0),
    (False, atan(n * x), n, oo, pi / 2),
    (True, (1 + x**2 / n) ** (-(n + 1) / 2), n, oo, exp(-(x**2) / 2)),
    (True, Integral(exp(-n * x**2), (x, -1, 1)) * sqrt(n), n, oo, sqrt(pi)),
    (True, floor(n * a) / n, n, oo, a),
    (False, log(log(n)) / log(log(log(n))), n, oo, 1),
    (False, n ** (a - 50) / (1 + n ** (a - 50)), n, oo, 0),
]

RATES = [
    (False, "has_rate", sqrt(log(n) / n), -0.5),
    (False, "is_big_o", sqrt(log(log(n)) / n), -0.5),
    (True, "is_big_o", n ** R(-2, 5) * log(n) ** 2, -1 / 3),
    (True, "has_rate", 1 / sqrt(n) + log(n) / n, -0.5),
    (True, "has_rate", n ** R(-2, 5) + 10 * n ** R(-1, 2), -0.4),
    (False, "has_rate", n ** R(-4, 9), -0.5),
    (True, "has_rate", gamma(n) / gamma(n + R(1, 2)), -0.5),
    (True, "has_rate", E - (1 + 1 / n) ** n, -1),
    (False, "stays_bounded", log(log(n))),
    (False, "stays_bounded", n ** R(1, 100)),
    (True, "stays_bounded", log(n) / (1 + log(n))),
    (True, "stays_bounded", 2 + sin(n)),
    (True, "tends_to_zero", log(n) ** 3 / n ** R(1, 4)),
    (True, "tends_to_zero", log(n) ** 4 / n ** R(1, 10)),
    (True, "tends_to_zero", log(log(n)) / log(n)),
    (True, "tends_to_zero", exp(-sqrt(log(n)))),
    (True, "tends_to_zero", exp(-sqrt(n))),
    (False, "tends_to_zero", R(1, 10) + 1 / log(n)),
    (False, "tends_to_zero", R(1, 10**5) + n ** R(-1, 3)),
    (False, "tends_to_zero", (1 - 1 / n) ** n),
]
