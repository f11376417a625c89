"""Lemmas from asymptotic and nonparametric statistics, with near misses.

The truths are model-labelled. These statements were written after the checker, to score it.
"""

# ruff: noqa: F403, F405
from sympy import *
from sympy import Rational as R

x, y, t, h = symbols("x y t h", real=True)
a, b, c, d, r, s, n, p, q = symbols("a b c d r s n p q", positive=True)
k, m = symbols("k m", positive=True, integer=True)
j = Symbol("j", nonnegative=True, integer=True)
A, B, V = (MatrixSymbol(name, 2, 2) for name in "ABV")
u, v, ONE = MatrixSymbol("u", 2, 1), MatrixSymbol("v", 2, 1), Identity(2)
LINE, HALF, UNIT = (x, -oo, oo), (r, 0, oo), {p: (0, 1), q: (0, 1)}
kl = p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))
check_loss = x * (p - Piecewise((1, x < 0), (0, True)))


def phi(x):
    return exp(-(x**2) / 2) / sqrt(2 * pi)


def survival(x):
    return erfc(x / sqrt(2)) / 2


def cauchy(x):
    return 1 / (pi * (1 + x**2))


INEQUALITIES = [
    (True, log(1 + r), r / sqrt(1 + r), {}),
    (True, 2 * r / (2 + r), log(1 + r), {}),
    (False, log(1 + r), r / (1 + r) ** R(51, 100), {}),
    (True, 1 - exp(-r), Min(r, 1), {}),
    (True, (1 - 1 / E) * r, 1 - exp(-r), {r: (0, 1)}),
    (False, R(64, 100) * r, 1 - exp(-r), {r: (0, 1)}),
    (True, exp(x), x + exp(x**2), {}),
    (False, exp(x), x + exp(x**2 / 2), {}),
    (True, sinh(r) / r, exp(r**2 / 6), {}),
    (True, exp(t * x), (1 + x) / 2 * exp(t) + (1 - x) / 2 * exp(-t), {x: (-1, 1)}),
    (True, -log(1 - x + x**2 / 2), log(1 + x + x**2 / 2), {}),
    (True, 0, s**2 - 1 - 2 * log(s), {}),
    (True, (s - 1) ** 2, s**2 - 1 - 2 * log(s), {}),
    (False, s**2 - 1 - 2 * log(s), 10 * (s - 1) ** 2, {}),
    (True, abs(p - q), sqrt(1 - exp(-kl)), UNIT),
    (True, p * log(1 / q) - log(2), kl, UNIT),
    (False, kl, 100 * (p - q) ** 2, {p: (R(1, 1000), R(1, 2)), q: (R(1, 1000), R(1, 2))}),
    (True, abs(sqrt(a) - sqrt(b)), abs(a - b) / (2 * sqrt(Min(a, b))), {}),
    (True, abs(log(a) - log(b)), abs(a - b) / Min(a, b), {}),
    (False, abs(log(a) - log(b)), abs(a - b) / Max(a, b), {}),
    (True, abs(log(cauchy(x + h)) - log(cauchy(x))), abs(h), {}),
    (False, abs(log(cauchy(x + h)) - log(cauchy(x))), R(99, 100) * abs(h), {}),
    (True, (1 / r - 1 / r**3) * phi(r), survival(r), {}),
    (True, survival(x + r), exp(-r * x) * survival(x), {x: (0, oo)}),
    (False, exp(-(r**2) / 2) / 100, survival(r), {}),
    (True, Min(p, 1 - p) * abs(x), check_loss, {p: (0, 1)}),
    (True, abs(abs(x - h) - abs(x) + h * sign(x)), 2 * abs(h), {}),
    (True, 2 * sqrt(a * b), a / r + b * r, {}),
    (True, (x + y) ** 2, (1 + c) * x**2 + (1 + 1 / c) * y**2, {}),
    (False, (x + y) ** 4, R(79, 10) * (x**4 + y**4), {}),
    (True, n * p * (1 - p) ** n, 1 / E, {p: (0, 1)}),
    (True, 1 - (1 - p) ** k, k * p, {p: (0, 1)}),
    (True, (k / E) ** k, factorial(k), {}),
    (False, factorial(k), 1000 * (k / E) ** k, {}),
    (True, gamma(1 + r), (1 + r) ** r, {}),
    (True, digamma(r), log(r) - 1 / (2 * r), {}),
    (True, acos(p), pi / 2 * sqrt(1 - p), {p: (0, 1)}),
    (True, abs(sin(x) - x), abs(x) ** 3 / 6, {}),
    (False, tan(x), 4 * x / pi, {x: (0, R(79, 100))}),
    (True, Sum(1 / sqrt(k), (k, 1, m)), 2 * sqrt(m), {}),
    (False, Sum(1 / k, (k, 1, m)), log(m) + R(99, 100), {}),
    (True, Integral(sqrt(log(1 / p)), (p, 0, q)), 2 * q * sqrt(log(E / q)), {q: (0, 1)}),
    (False, Integral(exp(c * x**2) * phi(x), LINE), 5, {c: (0, R(1, 2))}),
    (False, log(n) ** 2, n ** R(1, 20), {n: (10**30, oo)}),
]

IDENTITIES = [
    (True, Integral(x**4 * phi(x / s) / s, LINE), 3 * s**4),
    (True, Integral(phi(x - h) ** 2 / phi(x), LINE), exp(h**2)),
    (False, Integral(phi(x - h) ** 2 / phi(x), LINE), exp(h**2 / 2)),
    (True, Integral(x * phi(x), (x, t, oo)), phi(t)),
    (True, Integral(survival(x), (x, 0, oo)), phi(0)),
    (True, Integral(cauchy(x).diff(x) ** 2 / cauchy(x), LINE), R(1, 2)),
    (True, Integral(cauchy(x) * cauchy(t - x), LINE), cauchy(t / 2) / 2),
    (False, Integral(abs(x) ** a * cauchy(x), LINE), 1 / cos(pi * a / 2)),
    (True, Integral(exp(-(abs(x) ** a)), LINE), 2 * gamma(1 + 1 / a)),
    (False, Integral(exp(t * r) * b * exp(-b * r), HALF), b / (b - t)),
    (True, Integral(a * exp(-a * r) * (log(a / b) + (b - a) * r), HALF), log(a / b) + b / a - 1),
    (True, Integral(x * exp(-x - exp(-x)), LINE), EulerGamma),
    (False, Integral(p ** (a - 2) * (1 - p) ** (b - 1), (p, 0, 1)), beta(a - 1, b)),
    (True, Integral(Min(p, q), (p, 0, 1), (q, 0, 1)), R(1, 3)),
    (False, Integral(Min(p, c), (p, 0, 1)), c - c**2 / 2),
    (True, Integral(abs(cos(x)), (x, 0, 5 * pi)), 10),
    (True, Integral((sin(x) / x) ** 2, LINE), pi),
    (False, Integral(1 / x**2, (x, -1, 1)), -2),
    (True, Sum(exp(t * j) * a**j / factorial(j), (j, 0, oo)), exp(a * exp(t))),
    (True, Sum(binomial(m, j) * x**j, (j, 0, m)), (1 + x) ** m),
    (False, Sum(k * p * (1 - p) ** (k - 1), (k, 1, oo)), 1 / p),
    (False, Sum(k ** (-2 * a - 1) * k, (k, 1, oo)), zeta(2 * a)),
    (True, Sum(1 / (1 + pi**2 * k**2), (k, 1, oo)), (coth(1) - 1) / 2),
    (True, Product(1 + 1 / k, (k, 1, m)), m + 1),
    (True, Max(x, 0) - Max(-x, 0), x),
    (False, Min(a, b) * Max(a, c), a * b),
    (True, (sqrt(a) - sqrt(b)) ** 2, (a - b) ** 2 / (sqrt(a) + sqrt(b)) ** 2),
    (False, exp(x) ** y * log(exp(I * x)), exp(x * y) * I * x),
    (True, phi(x) * phi(x - t), phi(t / sqrt(2)) * phi(sqrt(2) * (x - t / 2))),
    (True, 0.25 * (x + y) ** 2 - 0.25 * (x - y) ** 2, x * y),
    (True, (A.I + B.I).I, A * (A + B).I * B),
    (False, (A * B).I, A.I * B.I),
    (True, Determinant(A + u * v.T), Determinant(A) * (1 + Trace(v.T * A.I * u))),
    (False, Trace(A * B), Trace(A) * Trace(B)),
    (True, A * (A + c * ONE).I, ONE - c * (A + c * ONE).I),
    (False, (u + v).T * V * (u + v), u.T * V * u + 2 * u.T * V * v + v.T * V * v),
]

LIMITS = [
    (True, (1 - exp(-x) / n) ** n, n, oo, exp(-exp(-x))),
    (True, n * (exp(t / sqrt(n)) - 1 - t / sqrt(n)), n, oo, t**2 / 2),
    (True, n * log(cosh(t / sqrt(n))), n, oo, t**2 / 2),
    (False, n * log(cosh(t / n**a)), n, oo, 0),
    (True, (a * n + c * x) / (n + c), n, oo, a),
    (True, log(gamma(n + 1)) - n * log(n) + n - log(n) / 2, n, oo, log(2 * pi) / 2),
    (True, survival(n + c / n) / survival(n), n, oo, exp(-c)),
    (False, survival(n + x) / survival(n), n, oo, 0),
    (True, (1 + a * n) ** -b / (1 + n) ** -b, n, oo, a**-b),
    (False, n ** (1 - a) * log(n), n, oo, oo),
    (False, n * n ** (-4 * b / (2 * b + d)), n, oo, 0),
    (True, n * exp(-c * n ** (d / (2 * b + d))), n, oo, 0),
    (False, (a**n - b**n) / (a**n + b**n), n, oo, 1),
    (True, (a**n - b**n) / (a**n + b**n), n, oo, sign(a - b)),
    (False, log(n**a + n**2) / log(n), n, oo, 2),
    (True, log(n**a + n**2) / log(n), n, oo, Max(a, 2)),
    (True, (abs(x + r) - abs(x)) / r, r, 0, Piecewise((-1, x < 0), (1, True))),
    (False, (abs(x + r) - abs(x)) / r, r, 0, sign(x)),
    (True, r**r, r, 0, 1),
    (False, exp(-1 / r) / r ** (a / r), r, 0, 0),
    (True, erf(a * r) / r, r, 0, 2 * a / sqrt(pi)),
    (True, r * beta(r, b), r, 0, 1),
    (True, Product(1 - 1 / (k + 1) ** 2, (k, 1, m)), m, oo, R(1, 2)),
    (True, Sum(k**a, (k, 1, m)) / m ** (a + 1), m, oo, 1 / (a + 1)),
    (True, Integral(exp(-r), (r, 0, n)), n, oo, 1),
    (False, m * cos(pi * m) / (2 * m + 1), m, oo, R(1, 2)),
    (False, (1 + 1 / n) ** (n**a), n, oo, E),
]

RATES = [
    (True, "has_rate", n ** R(-4, 5) + 1 / n, -0.8),
    (False, "has_rate", n ** R(-4, 5), -1),
    (True, "has_rate", 1 / sqrt(2 * pi * n) * (1 - 1 / (8 * n)), -0.5),
    (True, "has_rate", 1 - exp(-1 / sqrt(n)), -0.5),
    (False, "has_rate", (n / log(n)) ** R(-1, 3), -1 / 3),
    (False, "has_rate", 1 / (sqrt(n) * log(log(n))), -0.5),
    (True, "has_rate", (sqrt(n) + log(n)) / (n + 5), -0.5),
    (True, "has_rate", polygamma(1, n), -1),
    (True, "has_rate", n ** R(-3, 7) * (1 + 5 / n ** R(1, 7)), -3 / 7),
    (True, "is_big_o", 1 / (n * log(n)), -1),
    (False, "is_big_o", sqrt(2 * log(2 * n) / n), -0.5),
    (False, "is_big_o", n ** R(-9, 20), -0.5),
    (True, "is_big_o", sqrt(log(n)) * n ** R(-2, 3) + 1 / n, -0.5),
    (False, "is_big_o", exp(sqrt(log(n))) / n, -1),
    (True, "stays_bounded", n * log(1 + 2 / n)),
    (True, "stays_bounded", digamma(1 + n) - log(n) + 1),
    (False, "stays_bounded", log(1 + log(1 + n))),
    (False, "stays_bounded", log(n) ** R(1, 3) + 1 / n),
    (True, "stays_bounded", log(2 * n) / log(n)),
    (False, "stays_bounded", n ** R(1, 12) / log(n)),
    (True, "tends_to_zero", log(n) ** R(-1, 2) * log(log(n))),
    (True, "tends_to_zero", (log(n) ** 2 / n) ** R(1, 9)),
    (True, "tends_to_zero", 1 - (1 - 1 / sqrt(n)) ** 10),
    (False, "tends_to_zero", 1 - exp(-R(1, 50) - n ** R(-1, 4))),
    (False, "tends_to_zero", sqrt(R(1, 10**4) + 1 / n)),
    (False, "tends_to_zero", log(n) / log(n**2 + 1)),
]
