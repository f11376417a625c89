"""The value of a formula at a point, in fractions where that is possible and otherwise in balls.

This is the witness that SymPy's answers are held against, so it only reads the expression tree.
Sums are added up and integrals are taken by quadrature: no closed form is ever consulted.
"""

import math
import operator
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial, reduce
from typing import Any, TypeAlias

import sympy as sp
from flint import acb, arb, fmpq, fmpz
from sympy.core.relational import Relational
from sympy.functions.special.hyper import TupleArg

from symbvm.symbolic import balls
from symbvm.symbolic.proof.evaluation import quadrature
from symbvm.symbolic.proof.evaluation.arithmetic import (
    NAN,
    Infinity,
    Value,
    as_ball,
    is_finite,
    sign_of,
    whole,
)

Point: TypeAlias = Mapping[sp.Symbol, Value]
Evaluator: TypeAlias = Callable[[Point], Any]

BINDERS = (sp.Integral, sp.Sum, sp.Product)
# Exact powers and factorials stop here, since nothing can interrupt them.
_MOST_BITS = 20_000
_UNDEFINED = (ArithmeticError, AttributeError, TypeError, ValueError)


class Unsupported(Exception):
    """The formula holds something that has no numerical value here."""


def value_at(formula: sp.Expr, point: Point, real: bool = True) -> Value:
    """NaN where the formula is undefined, which for a `real` one includes log(-1) and √-1."""
    try:
        return _evaluator(formula, real)(point)
    except _UNDEFINED:
        return NAN


def sharp_value(formula: sp.Expr, point: Point, real: bool = True, most_bits: int = 2048) -> Value:
    """The value, at a precision that is raised until its leading digits are known."""
    bits, most_bits = 128, 128 if formula.has(*BINDERS) else most_bits
    while True:
        with balls.precision(bits):
            value = value_at(formula, point, real)
        if not isinstance(value, arb | acb) or bits >= most_bits:
            return value
        if value.is_finite() and value.rel_accuracy_bits() > 40:
            return value
        bits *= 4


def can_evaluate(formula: sp.Expr, real: bool = True) -> bool:
    try:
        _evaluator(formula, real)
    except Unsupported:
        return False
    return True


def power(base: Value, exponent: Value, real: bool = True) -> Value:
    if (n := whole(exponent)) is not None and abs(n) < 2**64:
        if n < 0 and base == 0:
            return Infinity(0)
        if isinstance(base, fmpq) and abs(n) * (base.height_bits() - 1) < _MOST_BITS:
            return base ** (n if abs(base) != 1 else n % 2)
        return balls.power(as_ball(base), n)
    if n is not None and base == -1:
        return fmpq(1 - 2 * (n % 2))
    if base == 0:
        return fmpq(0) if exponent > 0 else Infinity(0) if exponent < 0 else NAN
    if base == 1 and is_finite(exponent):
        return fmpq(1)
    base, exponent = as_ball(base), as_ball(exponent)
    if isinstance(base, arb) and isinstance(exponent, arb) and (real or base > 0):
        return base**exponent
    return acb(base) ** exponent


def _log(x: Value) -> Value:
    return Infinity(-1) if x == 0 else fmpq(0) if x == 1 else as_ball(x).log()


def _gamma(x: Value) -> Value:
    n = whole(x)
    if n is not None and n < 500:
        return fmpq(fmpz.fac_ui(n - 1)) if n > 0 else Infinity(0)
    return as_ball(x).gamma()


def _double_factorial(x: Value) -> Value:
    n = whole(x)
    return (
        fmpq(reduce(operator.mul, range(n, 0, -2), 1)) if n is not None and -2 < n < 5000 else NAN
    )


def _binomial(top: Value, bottom: Value) -> Value:
    n, k = whole(top), whole(bottom)
    if k is not None and (k < 0 or (n is not None and 0 <= n < k)):
        return fmpq(0)
    if n is not None and k is not None and 0 <= n < 5000:
        return fmpq(math.comb(n, k))
    if k is not None and k < 500:
        return _rising(top - k + 1, fmpq(k)) / math.factorial(k)
    return _gamma(top + 1) * as_ball(bottom + 1).rgamma() * as_ball(top - bottom + 1).rgamma()


def _rising(x: Value, count: Value) -> Value:
    n = whole(count)
    if n is not None and 0 <= n < 500:
        return math.prod((x + i for i in range(n)), start=fmpq(1))
    return as_ball(x).rising(as_ball(count))


def _polygamma(order: Value, x: Value) -> Value:
    if order == 0:
        return as_ball(x).digamma()
    value = acb(as_ball(x)).polygamma(as_ball(order))
    return value if isinstance(x, acb) else value.real


def _harmonic(n: Value, order: Value = 1) -> Value:
    if order == 1:
        return as_ball(n + 1).digamma() + arb.const_euler()
    return as_ball(order).zeta() - as_ball(order).zeta(as_ball(n + 1))


def _incomplete_beta(a: Value, b: Value, start: Value, stop: Value, regularized: int = 0) -> Value:
    low, high = (as_ball(x).beta_lower(as_ball(a), as_ball(b), regularized) for x in (start, stop))
    return high - low


def _floor(x: Value) -> Value:
    value = x.floor()
    return value if whole(value) is None else fmpq(whole(value))


def _sign(x: Value) -> Value:
    return x / abs(x) if isinstance(x, acb) else fmpq(_compared(x, 0))


def _compared(left: Value, right: Value) -> int:
    if (sign := sign_of(left + -right)) is None:
        raise ArithmeticError("The balls overlap.")
    return sign


def _extreme(name: str, exactly: Callable[..., Value]) -> Callable[..., Value]:
    def of_two(a: Value, b: Value) -> Value:
        if isinstance(a, fmpq) and isinstance(b, fmpq):
            return exactly(a, b)
        return getattr(as_ball(a), name)(as_ball(b)) if is_finite(a) and is_finite(b) else NAN

    return lambda *parts: reduce(of_two, parts)


def _method(name: str) -> Callable[..., Value]:
    """Arb's functions are methods of SymPy's last argument."""
    return lambda *parts: getattr(as_ball(parts[-1]), name)(*map(as_ball, parts[:-1]))


_SAME_NAME = (
    "exp sin cos tan cot sec csc asin acos atan sinh cosh tanh coth sech csch asinh acosh atanh "
    "erf erfc erfi erfinv erfcinv sinc expint polylog li"
)
_OTHER_NAME = {
    "loggamma": "lgamma",
    "lowergamma": "gamma_lower",
    "uppergamma": "gamma_upper",
    "hermite": "hermite_h",
    "legendre": "legendre_p",
    "laguerre": "laguerre_l",
    "chebyshevt": "chebyshev_t",
    "chebyshevu": "chebyshev_u",
    "fresnels": "fresnel_s",
    "fresnelc": "fresnel_c",
    "airyai": "airy_ai",
    **{name: name.lower() for name in ("Ei", "Si", "Ci", "Shi", "Chi")},
    **{f"bessel{kind}": f"bessel_{kind}" for kind in "ijky"},
}
_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{getattr(sp, name): _method(name) for name in _SAME_NAME.split()},
    **{getattr(sp, name): _method(method) for name, method in _OTHER_NAME.items()},
    sp.log: _log,
    sp.LambertW: lambda x, branch=0: as_ball(x).lambertw(whole(branch)),
    sp.gamma: _gamma,
    sp.factorial: lambda n: _gamma(n + 1),
    sp.factorial2: _double_factorial,
    sp.binomial: _binomial,
    sp.RisingFactorial: _rising,
    sp.FallingFactorial: lambda x, k: _rising(x - k + 1, k),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.betainc: _incomplete_beta,
    sp.betainc_regularized: partial(_incomplete_beta, regularized=1),
    sp.hyper: lambda tops, bottoms, z: as_ball(z).hypgeom(tops, bottoms),
    TupleArg: lambda *parts: list(map(as_ball, parts)),
    sp.polygamma: _polygamma,
    sp.harmonic: _harmonic,
    sp.zeta: lambda s, *shift: as_ball(s).zeta(*map(as_ball, shift)),
    sp.acot: lambda x: as_ball(1 / x).atan(),
    sp.atan2: lambda y, x: arb.atan2(as_ball(y), as_ball(x)),
    sp.Abs: abs,
    sp.sign: _sign,
    sp.floor: _floor,
    sp.ceiling: lambda x: -_floor(-x),
    sp.frac: lambda x: x - _floor(x),
    sp.Mod: lambda x, m: x - m * _floor(x / m),
    sp.Max: _extreme("max", max),
    sp.Min: _extreme("min", min),
    sp.Heaviside: lambda x, middle: (fmpq(0), middle, fmpq(1))[_compared(x, 0) + 1],
    sp.KroneckerDelta: lambda i, j: fmpq(int(_compared(i, j) == 0)),
    sp.re: lambda z: z.real if isinstance(z, acb) else z,
    sp.im: lambda z: z.imag if isinstance(z, acb) else 0 * z,
    sp.conjugate: lambda z: z.conjugate() if isinstance(z, acb) else z,
    sp.arg: lambda z: acb(as_ball(z)).arg(),
    sp.And: lambda *tests: all(tests),
    sp.Or: lambda *tests: any(tests),
    sp.Not: operator.not_,
}
# These leave the real line for some real arguments.
_BRANCHED = (sp.log, sp.asin, sp.acos, sp.acosh, sp.atanh, sp.polylog, sp.LambertW, sp.loggamma)
_CONSTANTS: dict[Any, Callable[[], Any]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sp.oo: lambda: Infinity(1),
    -sp.oo: lambda: Infinity(-1),
    sp.zoo: lambda: Infinity(0),
    sp.nan: lambda: NAN,
    sp.true: lambda: True,
    sp.false: lambda: False,
}
_RELATIONS = {"<": (-1,), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


@lru_cache(maxsize=20_000)
def _evaluator(node: sp.Basic, real: bool) -> Evaluator:
    if node.is_Rational:
        number = fmpq(node.p, node.q)
        return lambda point: number
    if isinstance(node, sp.Symbol):
        return operator.itemgetter(node)
    if node in _CONSTANTS:
        constant = _CONSTANTS[node]
        return lambda point: constant()
    if node is sp.I:
        return lambda point: NAN if real else acb(0, 1)
    if isinstance(node, sp.Integral | sp.Sum | sp.Product):
        return _accumulated(node, real)
    if isinstance(node, sp.Piecewise):
        pieces = [(_evaluator(piece, real), _evaluator(test, real)) for piece, test in node.args]
        return lambda point: next((piece(point) for piece, test in pieces if test(point)), NAN)
    if isinstance(node, sp.Indexed):
        return _entry(node, real)
    if not (node.is_Add or node.is_Mul or node.is_Pow or node.is_Relational):
        return _call(node, real)
    first, *rest = (_evaluator(part, real) for part in node.args)
    if node.is_Pow:
        return lambda point: power(first(point), rest[0](point), real)
    if isinstance(node, Relational):
        return lambda point: _compared(first(point), rest[0](point)) in _RELATIONS[node.rel_op]
    combine = operator.add if node.is_Add else operator.mul

    def combined(point: Point) -> Value:
        result = first(point)
        for part in rest:
            result = combine(result, part(point))
        return result

    return combined


def _call(node: sp.Basic, real: bool) -> Evaluator:
    if node.func not in _FUNCTIONS:
        raise Unsupported(str(node.func))
    function, parts = _FUNCTIONS[node.func], [_evaluator(part, real) for part in node.args]
    may_leave_line = not real and isinstance(node, _BRANCHED)

    def call(point: Point) -> Value:
        arguments = [part(point) for part in parts]
        value = function(*arguments)
        if may_leave_line and isinstance(value, arb) and not value.is_finite():
            return function(*(acb(as_ball(argument)) for argument in arguments))
        return value

    return call


def _entry(node: sp.Indexed, real: bool) -> Evaluator:
    """x[i] takes an arbitrary value, fixed by its indices and by the trial value of x itself."""
    label, indices = node.base.label, [_evaluator(index, real) for index in node.indices]
    if node.is_integer or node.is_nonpositive:
        raise Unsupported(str(node))
    least = 1 if node.is_nonnegative else -20

    def entry(point: Point) -> Value:
        place = [whole(index(point)) for index in indices]
        code = zlib.crc32(repr((label.name, point.get(label), place)).encode())
        return NAN if None in place else fmpq(least + code % 41, 7)

    return entry


def _accumulated(node: Any, real: bool) -> Evaluator:
    """An integral, a sum or a product, whose last range is the outermost."""
    *inner, (variable, *ends) = node.limits
    if len(ends) != 2:
        raise Unsupported("an indefinite integral")
    body = node.func(node.function, *inner) if inner else node.function
    _evaluator(body, real)
    low, high = (_evaluator(end, real) for end in ends)
    kinks = [_evaluator(part, real) for part in switches(body, variable)]
    waves = [_evaluator(rate, real) for rate in frequencies(body, variable)]

    def accumulate(point: Point) -> Value:
        def along(function: Evaluator) -> Callable[[Value], Value]:
            moving = dict(point)

            def at(x: Value) -> Value:
                moving[variable] = x
                try:
                    return function(moving)
                except _UNDEFINED:
                    return NAN

            return at

        term, span = along(_evaluator(body, real)), (low(point), high(point))
        if isinstance(node, sp.Integral):
            rates = [abs(float(as_ball(rate(point)))) for rate in waves]
            return quadrature.integral(term, *span, list(map(along, kinks)), rates)
        if isinstance(node, sp.Sum):
            return quadrature.total(term, *span, list(map(along, kinks)))
        return quadrature.product(term, *span)

    return accumulate


def switches(formula: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The parts at whose zeros the formula may have a kink, a jump, a pole or a peak."""
    found: list[sp.Expr] = []
    for node in sp.preorder_traversal(formula):
        if isinstance(node, Relational | sp.Max | sp.Min):
            found += [a - b for i, a in enumerate(node.args) for b in node.args[:i]]
        elif node.is_Pow and node.exp.is_Integer and node.exp > 0 and node.has(sp.sin, sp.cos):
            continue  # It is smooth, and its zeros never end.
        elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.log | sp.Pow):
            found.append(node.args[0])
        elif isinstance(node, sp.floor | sp.ceiling | sp.frac):
            found.append(sp.sin(sp.pi * node.args[0], evaluate=False))
        elif isinstance(node, sp.tan | sp.sec):
            found.append(sp.cos(node.args[0]))
    return [
        part
        for part in dict.fromkeys(found)
        if variable in part.free_symbols
        and part.free_symbols <= formula.free_symbols
        and not (part.is_Add and all(term.is_positive for term in part.args))
        and not isinstance(part, sp.Integral | sp.Sum | sp.exp | sp.factorial | sp.gamma)
    ]


def frequencies(formula: sp.Expr, variable: sp.Symbol) -> Iterable[sp.Expr]:
    for wave in formula.atoms(sp.sin, sp.cos, sp.sinc, sp.exp):
        phase = wave.args[0]
        if isinstance(wave, sp.exp):
            phase = phase.expand().coeff(sp.I) if phase.has(sp.I) else sp.S.Zero
        rate = phase.diff(variable)
        if rate != 0 and rate.free_symbols <= formula.free_symbols - {variable}:
            yield rate
