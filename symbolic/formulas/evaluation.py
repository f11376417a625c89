"""Evaluate a SymPy formula on arrays or on balls.

A formula becomes a list of steps drawn from the table below. No source code is generated, so no
name in a formula can be run.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy
import sympy as sp
from flint import acb, arb, ctx

from symbvm.errors import InputError
from symbvm.symbolic import balls
from symbvm.symbolic.balls import Ball

X = sp.Symbol("x", real=True)


class LogAbs(sp.Function):
    """log|u|, which SymPy's own functions would differentiate through real and imaginary parts."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / self.args[0]


def exact(formula: sp.Expr) -> sp.Expr:
    """The formula with each float as the decimal that it prints as."""
    return formula.xreplace({n: sp.Rational(balls.rational(n)) for n in formula.atoms(sp.Float)})


def log_abs(formula: sp.Expr) -> sp.Expr:
    """log|formula|, taken through products and powers so that nothing underflows on the way."""
    if formula.is_Mul:
        return sp.Add(*map(log_abs, formula.args))
    if isinstance(formula, sp.exp):
        return formula.exp
    if formula.is_Pow:
        return formula.exp * log_abs(formula.base)
    return LogAbs(formula)


def differentiate(formula: sp.Expr) -> sp.Expr:
    """The derivative in x of an elementary formula, without the overhead of SymPy's `diff`."""
    if formula == X or X not in formula.free_symbols:
        return sp.Integer(formula == X)
    parts = formula.args
    if formula.is_Add:
        return sp.Add(*map(differentiate, parts))
    if formula.is_Mul:
        slopes = enumerate(map(differentiate, parts))
        return sp.Add(*(sp.Mul(*parts[:i], d, *parts[i + 1 :]) for i, d in slopes if d != 0))
    if isinstance(formula, sp.Pow | LogAbs) and isinstance(parts[0], sp.cosh):
        (u,) = parts[0].args
        bend = sp.tanh(u) * differentiate(u)  # sinh / cosh would overflow
        if isinstance(formula, LogAbs) or formula.exp.is_Number:
            return formula.exp * formula * bend if formula.is_Pow else bend
    if formula.is_Pow and formula.exp.is_Number:
        return sp.Mul(formula.exp, formula.base ** (formula.exp - 1), differentiate(formula.base))
    if isinstance(formula, sp.exp | LogAbs | sp.cosh):
        return formula.fdiff() * differentiate(parts[0])
    return formula.diff(X)


def _float_log_abs(u: np.ndarray) -> np.ndarray:
    """NaN where `u` has lost digits to underflow."""
    size = np.abs(u)
    return np.log(np.where(size < np.finfo(float).tiny, np.nan, size))


def _log_sum(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.logaddexp`, which is not vectorised and takes several times as long."""
    return np.maximum(a, b) + np.log1p(np.exp(-np.fmin(np.abs(a - b), 700)))


def _wary_sum(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NaN where the sum has lost five digits to cancellation, as 1 + erf(x) does in its tail."""
    total = a + b
    return np.where(np.abs(total) < 1e-5 * np.abs(a), np.nan, total)


def _off_the_cuts(name: str) -> Callable[[Ball], Ball]:
    """A function whose branch cuts run along the imaginary axis from ±i."""

    def on_ball(z: Ball) -> Ball:
        real, imaginary = balls.parts(z)
        return getattr(z, name)() if abs(imaginary) < 1 or real != 0 else arb.nan()

    return on_ball


def _ball_abs(z: Ball) -> Ball:
    return z.real_abs(analytic=not balls.parts(z)[1].is_zero()) if isinstance(z, acb) else abs(z)


def _ball_power(base: Ball, exponent: Ball) -> Ball:
    if isinstance(base, acb):
        return base.pow(exponent, analytic=True)
    if isinstance(exponent, acb):
        return (exponent * balls.log(acb(base))).exp()
    return base**exponent


class _Operation(NamedTuple):
    on_floats: Callable[..., Any]
    on_balls: Callable[..., Ball]


def _special(name: str, method: str) -> _Operation:
    return _Operation(lambda u: getattr(scipy.special, name)(u), operator.methodcaller(method))


_OPERATIONS = {
    sp.Add: _Operation(operator.add, operator.add),
    sp.Mul: _Operation(operator.mul, operator.mul),
    sp.Tuple: _Operation(lambda *pair: pair, lambda *pair: pair),
    sp.Pow: _Operation(np.power, _ball_power),
    sp.Abs: _Operation(np.abs, _ball_abs),
    sp.log: _Operation(np.log, balls.log),
    LogAbs: _Operation(_float_log_abs, lambda z: balls.log(-z if balls.parts(z)[0] < 0 else z)),
    sp.atan: _Operation(np.arctan, _off_the_cuts("atan")),
    sp.asinh: _Operation(np.arcsinh, _off_the_cuts("asinh")),
    sp.sech: _Operation(lambda u: 1 / np.cosh(u), operator.methodcaller("sech")),
    sp.erf: _special("erf", "erf"),
    sp.erfc: _special("erfc", "erfc"),
    sp.gamma: _special("gamma", "gamma"),
    sp.besseli: _Operation(lambda n, u: scipy.special.iv(n, u), lambda n, z: z.bessel_i(n)),
} | {
    getattr(sp, name): _Operation(getattr(np, name), operator.methodcaller(name))
    for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")
}
_SQUARE_ROOT = _Operation(np.sqrt, balls.sqrt)
_QUOTIENT = _Operation(np.divide, operator.truediv)
_WARY_SUM = _Operation(_wary_sum, operator.add)
_LOG_SUM = _Operation(_log_sum, lambda a, b: balls.log(a.exp() + b.exp()))
_LOG_COSH = _Operation(lambda u: _log_sum(u, -u) - np.log(2), lambda z: balls.log(z.cosh()))
_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler}


def constant_ball(constant: sp.Expr) -> Ball:
    """A ball around a SymPy constant such as `sqrt(2*pi)`, at the working precision."""
    if constant.is_Number:
        return balls.ball(constant)
    if constant in _CONSTANTS:
        return _CONSTANTS[constant]()
    operate = _operation(constant).on_balls
    first, *rest = map(constant_ball, constant.args)
    for other in rest:
        first = operate(first, other)
    return first if rest else operate(first)


def _accurate_ball(constant: sp.Expr) -> Ball:
    """`constant_ball`, with more precision if its terms cancel, as in erf(25) - erf(20)."""
    bits = ctx.prec
    for extra in (0, 512, 4096):
        with balls.precision(bits + extra):
            value = constant_ball(constant)
        if value.rel_accuracy_bits() > bits - 24:
            break
    return value


def _operation(node: sp.Expr) -> _Operation:
    if node.func not in _OPERATIONS:
        raise InputError(f"Cannot evaluate {node} as a real number.")
    return _OPERATIONS[node.func]


def _is_positive_sum(node: sp.Expr) -> bool:
    """Whether it is a sum of exponentials, as a mixture is, whose logarithm need not underflow."""
    return node.is_Add and node.has(sp.exp) and all(term.is_positive for term in node.args)


class _Program:
    """The steps that compute a formula, each shared part once.

    Values are held in slots: the variables, then each step's result, with the constants at
    negative indices.
    """

    def __init__(
        self, formula: sp.Expr, variables: Sequence[sp.Symbol], wary: bool = False
    ) -> None:
        self.constants: list[sp.Expr] = []
        self.steps: list[tuple[_Operation, int, int | None]] = []
        self._variables, self._wary = variables, wary
        self._slots = {variable: slot for slot, variable in enumerate(variables)}
        self.result = self._slot(formula)

    def _slot(self, node: sp.Expr) -> int:
        if node not in self._slots:
            self._slots[node] = self._compile(node)
        return self._slots[node]

    def _step(self, operation: _Operation, first: int, second: int | None = None) -> int:
        self.steps.append((operation, first, second))
        return len(self._variables) + len(self.steps) - 1

    def _power(self, slot: int, n: int) -> int:
        """By squaring: Arb's own power is NaN on a real ball that contains 0."""
        if n < 0:
            return self._step(_QUOTIENT, self._slot(sp.S.One), self._power(slot, -n))
        if n == 1:
            return slot
        root = self._power(slot, n // 2)
        square = self._step(_OPERATIONS[sp.Mul], root, root)
        return self._step(_OPERATIONS[sp.Mul], square, slot) if n % 2 else square

    def _is_constant(self, node: sp.Expr) -> bool:
        return node.free_symbols.isdisjoint(self._variables)

    def _compile(self, node: sp.Expr) -> int:
        if self._is_constant(node):
            self.constants.insert(0, node)
            return -len(self.constants)
        if node.is_Pow and node.exp.is_Rational and node.exp.q <= 2:
            slot, n = self._slot(node.base), node.exp.p
            slot = self._step(_SQUARE_ROOT, slot) if node.exp.q == 2 else slot
            return self._power(slot, n)
        operation, parts = _operation(node), node.args
        if self._wary and isinstance(node, LogAbs) and _is_positive_sum(parts[0]):
            operation, parts = _LOG_SUM, tuple(map(log_abs, parts[0].args))
        if self._wary and isinstance(node, LogAbs) and isinstance(parts[0], sp.cosh | sp.sech):
            sign = self._slot(sp.Integer(1 if isinstance(parts[0], sp.cosh) else -1))
            log_cosh = self._step(_LOG_COSH, self._slot(parts[0].args[0]))
            return self._step(_OPERATIONS[sp.Mul], sign, log_cosh)
        if self._wary and node.is_Add and not node.is_polynomial(*self._variables):
            operation = _WARY_SUM
        if node.is_Add or node.is_Mul:
            fixed = [part for part in parts if self._is_constant(part)]
            if len(fixed) > 1:
                parts = (node.func(*fixed), *(part for part in parts if part not in fixed))
        slot, *rest = map(self._slot, parts)
        for other in rest:
            slot = self._step(operation, slot, other)
        return slot if rest else self._step(operation, slot)

    def bind(
        self, implement: Callable[[_Operation], Callable[..., Any]], convert: Callable[[Ball], Any]
    ) -> Callable[..., Any]:
        """The formula as a function, with its constants at the working precision."""
        steps = [(implement(operation), i, j) for operation, i, j in self.steps]
        blank = [None] * len(steps) + [convert(_accurate_ball(c)) for c in self.constants]
        start, result = len(self._variables), self.result

        def run(*arguments: Any) -> Any:
            slots = [*arguments, *blank]
            for slot, (operate, i, j) in enumerate(steps, start):
                slots[slot] = operate(slots[i]) if j is None else operate(slots[i], slots[j])
            return slots[result]

        return run


@lru_cache(maxsize=1024)
def ball_function(formula: sp.Expr, *variables: sp.Symbol) -> Callable[..., Ball]:
    """The formula as a function of balls, one for each of `variables` (by default, x).

    On a complex ball where the formula is not holomorphic the result is not finite.
    """
    return _at_any_precision(
        _Program(formula, variables or (X,)), lambda op: op.on_balls, lambda c: c
    )


@lru_cache(maxsize=1024)
def batch_function(formula: sp.Expr) -> Callable[[list[Ball]], list[Ball]]:
    """The formula on a list of balls, a step at a time, which spares most of Python's overhead."""
    if X not in formula.free_symbols:
        return lambda xs: [constant_ball(formula)] * len(xs)

    def on_lists(operation: _Operation) -> Callable[..., list[Ball]]:
        return lambda *lists: list(map(operation.on_balls, *lists))

    return _at_any_precision(_Program(formula, (X,)), on_lists, itertools.repeat)


def _at_any_precision(program: _Program, *binding: Any) -> Callable[..., Any]:
    by_precision: dict[int, Callable[..., Any]] = {}

    def evaluate(*arguments: Any) -> Any:
        bits = ctx.prec
        if bits not in by_precision:
            by_precision[bits] = program.bind(*binding)
        return by_precision[bits](*arguments)

    return evaluate


@lru_cache(maxsize=1024)
def float_function(
    formula: sp.Expr, *variables: sp.Symbol, wary: bool = False
) -> Callable[..., np.ndarray]:
    """The formula as a function of arrays. Overflow and invalid values pass without a warning.

    If `wary`, the result is NaN where a sum cancels.
    """
    with balls.precision(128):
        run = _Program(formula, variables or (X,), wary).bind(lambda op: op.on_floats, np.float64)

    def evaluate(*arguments: Any) -> np.ndarray:
        arrays = [np.asarray(argument, dtype=float) for argument in arguments]
        with np.errstate(all="ignore"):
            return np.asarray(run(*arrays) + np.zeros(np.broadcast(*arrays).shape))

    return evaluate
