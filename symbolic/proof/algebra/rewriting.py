"""Rewriting that keeps a formula's value wherever it is defined, and finding where a part is 0."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from symbvm.symbolic.proof.algebra.factors import cancels, factored, is_vast, ratio_of
from symbvm.symbolic.proof.evaluation.arithmetic import as_ball, sign_of
from symbvm.symbolic.proof.evaluation.values import BINDERS, sharp_value
from symbvm.symbolic.proof.statements import attempt

_exp, _log, _sqrt, _gamma = sp.exp, sp.log, sp.sqrt, sp.gamma
_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.sinh: lambda u: (_exp(u) - _exp(-u)) / 2,
    sp.cosh: lambda u: (_exp(u) + _exp(-u)) / 2,
    sp.tanh: lambda u: 1 - 2 / (_exp(2 * u) + 1),
    sp.coth: lambda u: 1 + 2 / (_exp(2 * u) - 1),
    sp.sech: lambda u: 2 / (_exp(u) + _exp(-u)),
    sp.csch: lambda u: 2 / (_exp(u) - _exp(-u)),
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.cot: lambda u: sp.cos(u) / sp.sin(u),
    sp.sec: lambda u: 1 / sp.cos(u),
    sp.csc: lambda u: 1 / sp.sin(u),
    sp.acos: lambda u: sp.pi / 2 - sp.asin(u),
    sp.asinh: lambda u: _log(u + _sqrt(u**2 + 1)),
    sp.acosh: lambda u: _log(u + _sqrt(u**2 - 1)),
    sp.atanh: lambda u: (_log(1 + u) - _log(1 - u)) / 2,
    sp.factorial: lambda n: _gamma(n + 1),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.Heaviside: lambda u, middle: sp.Piecewise((0, u < 0), (1, u > 0), (middle, True)),
}


# An abstract function counts too: a proof holds whatever value it takes.
_CONTINUOUS = (
    *(sp.Abs, sp.exp, sp.log, sp.sin, sp.cos, sp.asin, sp.atan, sp.sinh, sp.cosh, sp.erf, sp.erfc),
    *(sp.gamma, sp.loggamma, sp.polygamma, AppliedUndef),
)


_COUNTING = (
    *(sp.gamma, sp.loggamma, sp.polygamma, sp.factorial, sp.binomial, sp.harmonic, sp.zeta),
    *(sp.RisingFactorial, sp.FallingFactorial, sp.lowergamma, sp.uppergamma),
)


def in_basic_functions(formula: sp.Expr) -> sp.Expr:
    """Hyperbolic functions as exponentials, factorials as gamma functions, and the like."""
    formula = formula.replace(
        lambda e: e.func in _DEFINITIONS, lambda e: _DEFINITIONS[e.func](*e.args)
    )
    formula = formula.replace(sp.harmonic, _harmonic).replace(sp.binomial, _binomial)
    return formula.replace(sp.erfc, lambda u: 1 - sp.erf(u)) if formula.has(sp.erf) else formula


def in_real_terms(formula: sp.Expr) -> sp.Expr:
    """Moduli of complex numbers, such as |e^(ix) - 1|, in sines and cosines."""

    def without_i(node: sp.Expr) -> sp.Expr:
        real, imaginary = sp.expand_complex(node.args[0]).as_real_imag()
        if isinstance(node, sp.Abs):
            return sp.sqrt(real**2 + imaginary**2)
        return node.func(real, *node.args[1:]) if sp.expand(imaginary) == 0 else node

    def is_complex(node: sp.Basic) -> bool:
        return isinstance(node, sp.Abs | sp.Pow) and node.args[0].has(sp.I)

    if not formula.has(sp.I):
        return formula
    formula = formula.replace(is_complex, without_i)
    real, imaginary = formula.as_real_imag() if formula.has(sp.I) else (formula, 0)
    return real if sp.expand(imaginary) == 0 else formula


def _harmonic(n: sp.Expr, order: sp.Expr = sp.S.One) -> sp.Expr:
    if not (order.is_Integer and order > 0):
        return sp.harmonic(n, order)
    scale = (-1) ** (order - 1) / sp.factorial(order - 1)
    return scale * (sp.polygamma(order - 1, n + 1) - sp.polygamma(order - 1, 1))


def _binomial(n: sp.Expr, k: sp.Expr) -> sp.Expr:
    if all(part.is_nonnegative for part in (k, n - k)):
        return _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1))
    return sp.expand_func(sp.binomial(n, k)) if k.is_Integer else sp.binomial(n, k)


def without_extremes(formula: sp.Expr) -> sp.Expr:
    """max(a, b) is (a + b + |a - b|)/2."""

    def by_pairs(node: sp.Expr) -> sp.Expr:
        result, *rest = node.args
        for other in rest:
            gap = sp.Abs(result - other, evaluate=False)
            result = (result + other + (gap if isinstance(node, sp.Max) else -gap)) / 2
        return result

    return formula.replace(lambda node: isinstance(node, sp.Max | sp.Min), by_pairs)


def is_continuous(formula: sp.Basic) -> bool:
    """Whether it is evidently continuous wherever it is defined.

    Proofs work inside a region and reach its edges by continuity. At an edge, sign(x) or 0^x jumps.
    """
    calls = (call for call in formula.atoms(sp.Function) if call.free_symbols)
    kinks = (sp.Abs, sp.Max, sp.Min)
    bases = (power.base for power in formula.atoms(sp.Pow) if not power.exp.is_nonzero)
    return (
        all(isinstance(call, _CONTINUOUS) for call in calls)
        and not any(base == 0 or (base.has(*kinks) and not base.is_positive) for base in bases)
        and not formula.has(*BINDERS, sp.Limit)
    )


def applied(function: Callable[..., sp.Expr], *parts: sp.Expr) -> sp.Expr:
    """`function(*parts)`, unless SymPy would work out a vast power or factorial digit by digit."""
    is_vast_power = function is sp.Pow and is_vast(*parts)
    is_vast_count = function in _COUNTING and any(p.is_Rational and abs(p) > 10**4 for p in parts)
    if is_vast_power or is_vast_count:
        raise OverflowError("The exact value has too many digits.")
    return function(*parts)


def specialised(formula: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr | None:
    """The formula at exact values of some symbols, or None if that takes too many digits."""

    def at(node: sp.Expr) -> sp.Expr:
        if not node.free_symbols & set(values):
            return node
        if node.is_Symbol or isinstance(node, (*BINDERS, sp.Indexed)):
            return node.subs(values)
        return applied(node.func, *map(at, node.args))

    return attempt(2, at, formula)


def is_transcendental(leaf: sp.Expr) -> bool:
    """Whether it is a function whose derivative no longer holds it."""
    return isinstance(leaf, sp.log | sp.atan | sp.asin | sp.erf | sp.erfc | sp.loggamma)


@lru_cache(maxsize=8192)
def derivative(f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Several times quicker than SymPy's `diff`, which asks of each part whether it is zero."""
    if f == x or x not in f.free_symbols:
        return sp.Integer(f == x)
    parts = f.args
    if f.is_Add:
        return sp.Add(*(derivative(part, x) for part in parts))
    if f.is_Mul:
        slopes = enumerate(derivative(part, x) for part in parts)
        return sp.Add(*(sp.Mul(*parts[:i], d, *parts[i + 1 :]) for i, d in slopes if d != 0))
    if f.is_Pow:
        base, exponent = parts
        slope = exponent * base ** (exponent - 1) * derivative(base, x)
        return slope + f * sp.log(base) * derivative(exponent, x) if exponent.has(x) else slope
    if isinstance(f, sp.exp | sp.log | sp.sin | sp.cos):
        return f.fdiff() * derivative(parts[0], x)
    return f.diff(x)


@lru_cache(maxsize=4096)
def constant_sign(constant: sp.Expr) -> int | None:
    """From a ball. One that holds 0 must also be brought to 0 by algebra."""
    if constant.has(*BINDERS):
        return None
    value = sharp_value(constant, {})
    if (sign := sign_of(value)) is not None or not abs(as_ball(value)) < 1e-300:
        return sign
    is_zero = (
        cancels(sp.expand_log(constant, factor=True)) or attempt(2, sp.simplify, constant) == 0
    )
    return 0 if is_zero else None


def roots(f: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """Some of the values of x, in terms of the other symbols, at which f may be 0."""
    for factor, _ in factored(f)[1]:
        ratio = ratio_of(factor)
        leaves = [leaf for leaf in ratio.leaves if leaf.has(x)]
        if len(leaves) != 1:
            continue
        coefficients = ratio.coefficients(leaves[0])
        top = max(coefficients)
        if set(coefficients) <= {0, top}:
            value = -coefficients.get(0, 0) / coefficients[top]
            values = [value] if top == 1 else [value ** sp.Rational(1, top) * s for s in (1, -1)]
        elif top == 2 and factor.free_symbols == {x}:
            c, b, a = (coefficients.get(n, 0) for n in range(3))
            values = [(-b + s * sp.sqrt(b**2 - 4 * a * c)) / (2 * a) for s in (1, -1)]
        else:
            continue
        for value in (value for value in values if not value.has(sp.I)):
            yield from _where_equal(leaves[0], value, x)


def _where_equal(leaf: sp.Expr, value: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    if leaf == x:
        yield value
        return
    inner, targets = leaf.args[0], []
    if isinstance(leaf, sp.log):
        targets = [sp.exp(value)]
    elif isinstance(leaf, sp.exp) and not value.is_nonpositive:
        targets = [sp.log(value)]
    elif leaf.is_Pow and not value.is_negative and not leaf.exp.has(x):
        targets = [value ** (1 / leaf.exp)]
    elif leaf.is_Pow and not value.is_nonpositive and not inner.has(x):
        inner, targets = leaf.exp, [sp.log(value) / sp.log(inner)]
    elif value == 0 and isinstance(leaf, sp.sin | sp.cos):
        first = sp.pi / 2 if isinstance(leaf, sp.cos) else sp.S.Zero
        targets = [first + k * sp.pi for k in (0, 1, -1, 2, -2)]
    elif value in (1, -1) and isinstance(leaf, sp.sin | sp.cos):
        first = sp.acos(value) if isinstance(leaf, sp.cos) else sp.asin(value)
        targets = [first, first + 2 * sp.pi]
    elif value == 0 and isinstance(leaf, sp.atan | sp.asin | sp.erf):
        targets = [value]
    for target in (target for target in targets if not target.has(sp.zoo, sp.nan)):
        yield from roots(inner - target, x)
