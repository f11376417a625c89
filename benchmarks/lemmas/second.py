"""More lemmas: concentration, divergences, special functions, and hypotheses left out.

The truths are model-labelled. These statements were used in developing the checker.
"""

# ruff: noqa: F403, F405
from sympy import *
from sympy import Rational as R

x, y, z, t, mu = symbols("x y z t mu", real=True)
a, b, c, r, s, n, p, q, nu = symbols("a b c r s n p q nu", positive=True)
k, m = symbols("k m", positive=True, integer=True)
j = Symbol("j", nonnegative=True, integer=True)
A, B = (MatrixSymbol(name, m, m) for name in "AB")
u, X, W = MatrixSymbol("u", m, 1), MatrixSymbol("X", 3, 2), MatrixSymbol("W", 3, 3)
LINE, HALF, UNIT = (x, -oo, oo), (r, 0, oo), {p: (0, 1), q: (0, 1)}
w, f = IndexedBase("w", real=True), Function("f")
huber = Piecewise((x**2 / 2, abs(x) <= c), (c * abs(x) - c**2 / 2, True))
entropy = -p * log(p) - (1 - p) * log(1 - p)
student = gamma((nu + 1) / 2) / (sqrt(nu * pi) * gamma(nu / 2)) * (1 + x**2 / nu) ** (-(nu + 1) / 2)


def phi(x):
    return exp(-(x**2) / 2) / sqrt(2 * pi)


def Phi(x):
    return (1 + erf(x / sqrt(2))) / 2


def logistic(x):
    return 1 / (1 + exp(-x))


INEQUALITIES = [
    (True, huber, c * abs(x), {}),
    (True, log(cosh(x)), huber.subs(c, 1), {}),
    (False, huber, x**2 / 2 - c / 10**6, {}),
    (True, exp(-t) / sqrt(1 - 2 * t), exp(2 * t**2), {t: (-R(1, 4), R(1, 4))}),
    (False, exp(-t) / sqrt(1 - 2 * t), exp(2 * t**2), {t: (0, R(2, 5))}),
    (True, -t - log(1 - 2 * t) / 2, t**2 / (1 - 2 * t), {t: (0, R(1, 2))}),
    (True, exp(r) / (1 + r) ** (1 + r), exp(-(r**2) / 3), {r: (0, 1)}),
    (False, exp(r) / (1 + r) ** (1 + r), exp(-(r**2) / 3), {r: (0, 2)}),
    (True, r**2 / (2 * (1 + r)), 1 + r - sqrt(1 + 2 * r), {}),
    (True, 3 * (r - 1) ** 2, (4 + 2 * r) * (r * log(r) - r + 1), {}),
    (True, r * log(r) - r + 1, (2 + Max(log(r), 0)) * (sqrt(r) - 1) ** 2, {}),
    (True, 4 * log(2) * p * (1 - p), entropy, {p: (0, 1)}),
    (True, entropy, p * log(E / p), {p: (0, 1)}),
    (True, abs(logistic(x) - logistic(y)), abs(x - y) / 4, {}),
    (False, abs(logistic(x) - logistic(y)), abs(x - y) / R(401, 100), {}),
    (True, abs(Phi(x) - logistic(1.702 * x)), 0.01, {}),
    (False, abs(Phi(x) - logistic(1.702 * x)), 0.009, {}),
    (True, phi(x) / (1 - Phi(x)), (x + sqrt(x**2 + 4)) / 2, {x: (0, oo)}),
    (True, abs(x * phi(x)), 1 / sqrt(2 * pi * E), {}),
    (True, Phi(x + r) - Phi(x - r), 2 * Phi(r) - 1, {}),
    (True, phi(x + y), phi(x / sqrt(2)) * exp(y**2 / 2), {}),
    (False, phi(x + y), phi(x) * exp(y**2 / 2), {}),
    (True, (1 + x**2) / (1 + y**2), 2 * (1 + (x - y) ** 2), {}),
    (False, (1 + x**2) / (1 + y**2), R(13, 10) * (1 + (x - y) ** 2), {}),
    (True, abs(exp(x) - exp(y)), abs(x - y) * (exp(x) + exp(y)) / 2, {}),
    (True, a**p * b ** (1 - p), p * a + (1 - p) * b, {p: (0, 1)}),
    (False, a**p * b ** (1 - p), p * a + (1 - p) * b, {}),
    (True, (1 + 1 / n) ** n, E, {}),
    (True, exp(x) * (1 - x**2 / n), (1 + x / n) ** n, {n: (1, oo), x: (-n, n)}),
    (True, binomial(m, k), (E * m / k) ** k, {m: (1, oo), k: (1, m)}),
    (False, binomial(m, k), (2 * m / k) ** k, {m: (1, oo), k: (1, m)}),
    (True, polygamma(1, r), 1 / r + 1 / r**2, {}),
    (True, gamma(r), 1 / r, {r: (0, 1)}),
    (False, R(886, 1000), gamma(r), {}),
    (True, student.subs(x, 0), 1 / sqrt(2 * pi), {}),
    (True, 1 - cos(x), 2 * Min(1, x**2 / 4), {}),
    (True, abs(sin(k * x)), k * abs(sin(x)), {}),
    (False, abs(sin(a * x)), a * abs(sin(x)), {a: (1, oo)}),
    (True, x / (1 + x**2), atan(x), {x: (0, oo)}),
    (True, (x + y + z) ** 2, 3 * (x**2 + y**2 + z**2), {}),
    (True, R(3, 2), a / (b + c) + b / (a + c) + c / (a + b), {}),
    (True, abs(x + y) / (1 + abs(x + y)), abs(x) / (1 + abs(x)) + abs(y) / (1 + abs(y)), {}),
    (True, log(n), n**a / (a * E), {}),
    (False, n * exp(-(log(n) ** R(9, 10))), 10**6, {n: (3, oo)}),
    (True, Integral(r**2 * exp(-r), (r, a, oo)), 4 * exp(-a / 2), {}),
    (False, Integral(abs(x) * student, LINE), 10, {nu: (1, oo)}),
    (True, Sum(exp(-k * a), (k, 1, oo)), 1 / a, {}),
    (True, Sum(w[k], (k, 1, m)) ** 2, m * Sum(w[k] ** 2, (k, 1, m)), {}),
    (True, ceiling(r), 2 * r, {r: (R(1, 2), oo)}),
    (False, ceiling(r), 2 * r, {}),
]

IDENTITIES = [
    (True, Integral(Phi(t + s * x) * phi(x), LINE), Phi(t / sqrt(1 + s**2))),
    (True, Integral(exp(t * x) * phi(x), LINE), exp(t**2 / 2)),
    (False, Integral(exp(t * x**2) * phi(x), LINE), 1 / sqrt(1 - 2 * t)),
    (True, Integral(abs(x) ** a * phi(x), LINE), 2 ** (a / 2) * gamma((a + 1) / 2) / sqrt(pi)),
    (False, Integral(abs(x) ** t * phi(x), LINE), 2 ** (t / 2) * gamma((t + 1) / 2) / sqrt(pi)),
    (True, Integral(abs(phi(x) - phi(x - s)), LINE) / 2, 2 * Phi(s / 2) - 1),
    (False, Integral(abs(phi(x) - phi(x - t)), LINE) / 2, 2 * Phi(t / 2) - 1),
    (
        True,
        Integral(exp(-abs(x) / 2 - abs(x - t) / 2) / 2, LINE),
        (1 + abs(t) / 2) * exp(-abs(t) / 2),
    ),
    (
        True,
        Integral(log((1 + (x - t) ** 2) / (1 + x**2)) / (pi * (1 + x**2)), LINE),
        log(1 + t**2 / 4),
    ),
    (True, Integral(student, LINE), 1),
    (False, Integral(x * student, LINE), 0),
    (True, Integral(phi(x / sqrt(r)) / sqrt(r) * exp(-r / 2) / 2, HALF), exp(-abs(x)) / 2),
    (False, Integral(r**-a * exp(-b / r), HALF), b ** (1 - a) * gamma(a - 1)),
    (True, Integral(huber.diff(x, 1) ** 2 * exp(-abs(x)) / 2, LINE), 2 - 2 * (1 + c) * exp(-c)),
    (True, Integral(log(p) * log(1 - p), (p, 0, 1)), 2 - pi**2 / 6),
    (True, Integral(cos(k * x) * cos(m * x), (x, 0, pi)), pi * KroneckerDelta(k, m) / 2),
    (False, Integral(sin(k * x) * sin(m * x), (x, 0, pi)), 0),
    (False, Integral(sin(a * r) / r - sin(t * r) / r, HALF), 0),
    (True, Integral((exp(-a * r) - exp(-b * r)) / r, HALF), log(b / a)),
    (True, Integral(sqrt(1 - cos(x)), (x, 0, 4 * pi)), 8 * sqrt(2)),
    (True, Integral(floor(x), (x, 0, m)), m * (m - 1) / 2),
    (True, Sum(j**2 * exp(-a) * a**j / factorial(j), (j, 0, oo)), a**2 + a),
    (True, Sum(binomial(m, j) ** 2, (j, 0, m)), binomial(2 * m, m)),
    (False, Sum(k * x ** (k - 1), (k, 1, oo)), 1 / (1 - x) ** 2),
    (False, Sum(x**k / k, (k, 1, oo)), -log(1 - x)),
    (True, Sum(1 / (k * (k + 1)), (k, m, oo)), 1 / m),
    (False, Sum(cos(k * x), (k, 1, m)) * x, x * (sin((m + R(1, 2)) * x) / (2 * sin(x / 2)) - 1)),
    (False, Sum(exp(2 * pi * I * j * k / m), (j, 0, m - 1)), 0),
    (False, sqrt(x**2 * y**2), x * y),
    (False, (x**3) ** R(1, 3), x),
    (False, 2 * atan(x), atan(2 * x / (1 - x**2))),
    (True, asinh(x), log(x + sqrt(x**2 + 1))),
    (False, log(1 + exp(x)), Max(x, 0) + log(1 + exp(-x))),
    (True, log(1 + exp(x)), Max(x, 0) + log(1 + exp(-abs(x)))),
    (True, Derivative(log(f(x)), x, 2), f(x).diff(x, 2) / f(x) - (f(x).diff(x) / f(x)) ** 2),
    (True, Derivative(Integral(exp(-(x**2)), (x, 0, t)), t), exp(-(t**2))),
    (True, (A + u * u.T).I * u * (Identity(1) + u.T * A.I * u), A.I * u),
    (True, (Identity(m) + A * B).I * A, A * (Identity(m) + B * A).I),
    (False, Determinant(A + B), Determinant(A) + Determinant(B)),
    (False, Determinant(2 * A), 2 * Determinant(A)),
    (True, Trace(u.T * A * u), Trace(A * u * u.T)),
    (False, (X.T * W * X).I * X.T * W, (X.T * X).I * X.T),
    (True, (X.T * W * X).I * X.T * W * X, Identity(2)),
    (False, A.T.I, A.I),
]

LIMITS = [
    (True, student.subs(nu, n), n, oo, phi(x)),
    (True, binomial(m, 2) * (a / m) ** 2 * (1 - a / m) ** (m - 2), m, oo, a**2 * exp(-a) / 2),
    (True, n * (1 - Phi(sqrt(2 * log(n)))), n, oo, 0),
    (False, n * (1 - Phi(sqrt(a * log(n)))), n, oo, 0),
    (True, (r**t - 1) / t, t, 0, log(r)),
    (True, log(p * exp(t * r) + 1 - p) / r, r, 0, p * t),
    (False, log(1 + exp(n * x)) / n, n, oo, x),
    (True, log(1 + exp(n * x)) / n, n, oo, Max(x, 0)),
    (True, tanh(n * x), n, oo, sign(x)),
    (False, Phi(sqrt(n) * x), n, oo, Piecewise((1, x > 0), (0, True))),
    (False, 1 / (1 + r**n), n, oo, Piecewise((1, r < 1), (0, True))),
    (True, (a * n + b) / (c * n + 1), n, oo, a / c),
    (False, (t * n + b) / (t * n + 1), n, oo, 1),
    (False, n**a * p**n, n, oo, 0),
    (True, n**a * (p / (1 + p)) ** n, n, oo, 0),
    (True, a**m / factorial(m), m, oo, 0),
    (True, factorial(m) ** (1 / m) / m, m, oo, 1 / E),
    (True, r * gamma(r), r, 0, 1),
    (True, n * (log(n) - digamma(n)), n, oo, R(1, 2)),
    (False, r**a / r**b, r, 0, 0),
    (True, r**a * log(r), r, 0, 0),
    (False, exp(-(log(n) ** a)) * n, n, oo, 0),
    (False, sqrt(n) * n ** (-a / (2 * a + m)) / log(n), n, oo, 0),
    (True, Sum(k**2, (k, 1, m)) / m**3, m, oo, R(1, 3)),
    (True, Sum(1 / (m + k), (k, 1, m)), m, oo, log(2)),
    (False, Integral(n * exp(-n * x), (x, 0, 1)), n, oo, 0),
    (True, Integral(x**n / (1 + x), (x, 0, 1)) * n, n, oo, R(1, 2)),
    (False, sin(log(n)), n, oo, 0),
    (False, sin(m), m, oo, 0),
    (True, sin(pi * sqrt(m**2 + 1)), m, oo, 0),
    (False, n - floor(n), n, oo, 0),
    (True, exp(n) / n**100, n, oo, oo),
]

RATES = [
    (True, "has_rate", 1 / (n + 1000), -1),
    (True, "has_rate", sqrt(n + 1) - sqrt(n), -0.5),
    (True, "has_rate", n ** R(-1, 3) * (2 + 1 / log(n)), -1 / 3),
    (False, "has_rate", n ** R(-1, 2) / log(n), -0.5),
    (False, "has_rate", n ** R(-1, 2) * log(n) ** R(1, 4), -0.5),
    (False, "has_rate", n ** R(-49, 100), -0.5),
    (False, "has_rate", 100 / n + n ** R(-1, 2) / 100, -1),
    (True, "has_rate", 100 / n + n ** R(-1, 2) / 100, -0.5),
    (True, "has_rate", (log(n) / n) ** R(2, 3) + n ** R(-1, 2), -0.5),
    (True, "has_rate", log(n) - digamma(n), -1),
    (True, "is_big_o", log(n) ** 3 / n, -0.5),
    (True, "is_big_o", log(n) ** 2 / n ** R(3, 5), -0.5),
    (False, "is_big_o", (log(n) / n) ** R(2, 5), -0.4),
    (False, "is_big_o", log(1 + n) / n + 5 / n, -1),
    (True, "is_big_o", abs(sin(n)) / n, -1),
    (True, "is_big_o", exp(-(log(n) ** 2) / 10), -2),
    (False, "stays_bounded", 10 + log(log(n))),
    (False, "stays_bounded", sqrt(2 * log(n)) - log(log(n)) / sqrt(8 * log(n))),
    (False, "stays_bounded", 5 + n ** R(1, 4) / 1000),
    (False, "stays_bounded", 100 + log(n)),
    (True, "stays_bounded", 3 - 1 / sqrt(log(n))),
    (True, "stays_bounded", atan(log(n))),
    (True, "stays_bounded", 1 - n ** R(-1, 20)),
    (True, "stays_bounded", n ** (1 / log(n)) + 1 / n),
    (True, "stays_bounded", log(n) ** 2 / n ** R(1, 10)),
    (True, "tends_to_zero", 1 / log(log(n))),
    (True, "tends_to_zero", 1 / sqrt(log(n)) + 1 / sqrt(n)),
    (True, "tends_to_zero", n ** (1 / n) - 1),
    (True, "tends_to_zero", n ** R(-1, 50)),
    (True, "tends_to_zero", 1 / (10 + log(n))),
    (False, "tends_to_zero", R(1, 100) + log(n) / n ** R(1, 4)),
    (False, "tends_to_zero", R(1, 1000) + 1 / log(n)),
    (False, "tends_to_zero", R(1, 2) + 1 / log(log(n))),
    (False, "tends_to_zero", R(1, 20) + n ** R(-1, 10)),
]
