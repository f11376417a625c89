"""Read a formula as people type it.

The text is parsed, never run: SymPy objects are built from the syntax tree, for the operators and
names listed here and no others.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches

import numpy as np
import sympy as sp

from symbvm.errors import InputError, suggestion
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.time_limit import within

MAX_LENGTH = 4000
MAX_NESTING = 30
MAX_EXPONENT = 1000
_MAX_BITS = 20_000  # of any exact number
_MAX_SECONDS = 5

_CONSTANTS = {"pi": sp.pi, "e": sp.E, "E": sp.E}
_ONE_ARGUMENT = "exp sqrt sin cos tan sinh cosh tanh sech atan asinh erf erfc gamma sign Abs log"
_FUNCTIONS: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    **{name: getattr(sp, name) for name in _ONE_ARGUMENT.split()},
    **{"abs": sp.Abs, "ln": sp.log, "arctan": sp.atan, "Heaviside": sp.Heaviside},
}
_EXTREMES = {"max": sp.Max, "Max": sp.Max, "min": sp.Min, "Min": sp.Min}
_ARITHMETIC: dict[type, Callable[..., sp.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_COMPARISONS = {ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge}
_COMPARISONS |= {ast.Eq: sp.Eq, ast.NotEq: sp.Ne}
# One who types any of these means a known function, and must not be given an unknown one.
_KNOWN_ELSEWHERE = {
    *dir(math),
    *(name for name, member in vars(np).items() if isinstance(member, np.ufunc)),
    *"logit expit logistic sigmoid probit plogis qlogis pnorm qnorm dnorm Phi relu".split(),  # noqa: SIM905
    *"I ifelse pmax pmin round cot sec csc poly factor".split(),  # noqa: SIM905
}
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "π": "pi", "²": "**2"})


def parse(
    text: str, variables: Mapping[str, sp.Expr] | None = None, *, unknown_functions: bool = False
) -> sp.Expr:
    """The SymPy expression for a formula in x, or in other `variables`.

    Decimals are exact: 0.1 is 1/10. With `unknown_functions`, a call such as g(z) is allowed.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula has {len(text)} characters; the limit is {MAX_LENGTH}.")
    source = " ".join(text.translate(_SPELLINGS).split())
    reader = _Reader(source, {"x": X} if variables is None else variables, unknown_functions)
    try:
        formula = within(_MAX_SECONDS, reader.term, ast.parse(source, mode="eval").body, 0)
    except (RecursionError, MemoryError):
        raise InputError("The formula is nested too deeply.") from None
    except SyntaxError as error:
        raise InputError(
            f"Cannot read the formula {source[:80]!r}: {error.msg}. "
            "Write products with *, as in 2*x, and |x| as abs(x)."
        ) from None
    except InputError:
        raise
    except (TypeError, ValueError) as error:  # SymPy, asked to order numbers that are not real
        raise InputError(f"The formula is not real: {error}") from None
    if formula is None:
        raise InputError(f"The formula took more than {_MAX_SECONDS} s to read.")
    return formula


@dataclass(frozen=True)
class _Reader:
    source: str
    variables: Mapping[str, sp.Expr]
    unknown_functions: bool

    def term(self, node: ast.expr, depth: int) -> sp.Expr:
        if depth > MAX_NESTING:
            raise InputError(f"The formula is nested more than {MAX_NESTING} deep.")
        value = self._term(node, depth + 1)
        if _bits(value) > _MAX_BITS:
            raise InputError(f"The number in {self._quote(node)} has too many digits.")
        return value

    def _term(self, node: ast.expr, depth: int) -> sp.Expr:
        match node:
            case ast.Constant(value=number) if type(number) in (int, float):
                return self._number(node)
            case ast.Name(id=name):
                return self._name(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return (-1 if isinstance(sign, ast.USub) else 1) * self.term(operand, depth)
            case ast.BinOp(op=ast.Pow(), left=base, right=exponent):
                return self._power(self.term(base, depth), self.term(exponent, depth), node)
            case ast.BinOp(op=op, left=left, right=right) if type(op) in _ARITHMETIC:
                # A long sum or product leans left in the tree, but is not nested as typed.
                first = self.term(left, depth - isinstance(left, ast.BinOp))
                return _ARITHMETIC[type(op)](first, self.term(right, depth))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, arguments, depth)
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                chosen = self.term(body, depth), self._condition(test, depth)
                return sp.Piecewise(chosen, (self.term(otherwise, depth), True))
            case ast.Compare() | ast.BoolOp() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return sp.Piecewise((1, self._condition(node, depth)), (0, True))
        raise InputError(f"{self._quote(node)} is not allowed in a formula.")

    def _name(self, name: str) -> sp.Expr:
        known = {**_CONSTANTS, **self.variables}
        if name not in known:
            listed = ", ".join(self.variables)
            which = "the variables are" if len(self.variables) > 1 else "the only variable is"
            allowed = f"{which} {listed}" if listed else "a number is needed"
            raise InputError(f"Unknown name {name!r}: {allowed}.{suggestion(name, known)}")
        return known[name]

    def _quote(self, node: ast.expr) -> str:
        return repr((ast.get_source_segment(self.source, node) or "")[:80])

    def _number(self, node: ast.Constant) -> sp.Rational:
        if isinstance(node.value, int):
            return sp.Integer(node.value)
        typed = ast.get_source_segment(self.source, node) or ""
        exponent = typed.lower().partition("e")[2]
        self._limit(sp.Integer(int(exponent or 0)), node)
        return sp.Rational(*Decimal(typed).as_integer_ratio())

    def _limit(self, exponent: sp.Expr, node: ast.expr) -> None:
        if exponent.is_number and not abs(complex(exponent)) <= MAX_EXPONENT:
            raise InputError(f"The exponent in {self._quote(node)} is above {MAX_EXPONENT}.")

    def _limit_power(self, base: sp.Expr, exponent: sp.Expr, node: ast.expr) -> None:
        self._limit(exponent, node)
        if exponent.is_Rational and _bits(base) * abs(exponent) > _MAX_BITS:
            raise InputError(f"The number in {self._quote(node)} has too many digits.")

    def _power(self, base: sp.Expr, exponent: sp.Expr, node: ast.expr) -> sp.Expr:
        self._limit_growth(exponent, node)
        if base is sp.E:
            return sp.exp(exponent)
        self._limit_power(base, exponent, node)
        # SymPy would raise the factor's primes to powers up to the exponent's denominator.
        factor = abs(base.as_coeff_Mul()[0])
        if exponent.is_Rational and factor != 1 and _bits(factor) * exponent.q > 10 * _MAX_BITS:
            raise InputError(f"The exponent in {self._quote(node)} has too many decimals.")
        value = base**exponent
        for factor in sp.Mul.make_args(value):  # SymPy merges (x^a)^b
            if factor.is_Pow:
                self._limit(factor.exp, node)
        return value

    def _limit_growth(self, exponent: sp.Expr, node: ast.expr) -> None:
        """SymPy would work out exp(n log 2) as the integer 2^n, and could not be interrupted."""
        huge = exponent.is_number and not abs(complex(exponent)) <= _MAX_BITS
        if huge or abs(exponent.as_coeff_Add()[0]) > 2**64:
            raise InputError(f"The exponent in {self._quote(node)} is too large.")
        for product in exponent.atoms(sp.Mul):
            logs = [factor for factor in product.args if isinstance(factor, sp.log)]
            if logs:
                self._limit_power(logs[0].args[0], product.as_coeff_Mul()[0], node)

    def _call(self, name: str, arguments: list[ast.expr], depth: int) -> sp.Expr:
        if name == "Piecewise":
            return sp.Piecewise(*(self._branch(pair, depth) for pair in arguments), (0, True))
        if name not in _FUNCTIONS and name not in _EXTREMES:
            hint = suggestion(name, [*_FUNCTIONS, *_EXTREMES, "Piecewise"])
            misspelt = name.lower() in _FUNCTIONS or get_close_matches(name, _FUNCTIONS, cutoff=0.8)
            if not self.unknown_functions or misspelt or name in _KNOWN_ELSEWHERE:
                raise InputError(f"Unknown function {name!r}.{hint}")
            return sp.Function(name, real=True)(*(self.term(part, depth) for part in arguments))
        values = [self.term(argument, depth) for argument in arguments]
        if name in _EXTREMES and len(values) > 1:
            return _EXTREMES[name](*values)
        if len(values) != 1 or name in _EXTREMES:
            raise InputError(f"{name} has the wrong number of arguments.")
        if name == "gamma":
            if not values[0].is_number:
                raise InputError("gamma takes a constant.")
            self._limit(values[0], arguments[0])
        if name in ("exp", "sinh", "cosh", "sech", "erfc"):
            self._limit_growth(values[0], arguments[0])
        return _FUNCTIONS[name](values[0])

    def _branch(self, pair: ast.expr, depth: int) -> tuple[sp.Expr, sp.Basic]:
        match pair:
            case ast.Tuple(elts=[value, condition]):
                return self.term(value, depth), self._condition(condition, depth)
        raise InputError(f"Piecewise takes (value, condition) pairs, not {self._quote(pair)}.")

    def _condition(self, node: ast.expr, depth: int) -> sp.Basic:
        match node:
            case ast.Constant(value=True):
                return sp.true
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                sides = [self.term(side, depth) for side in (node.left, *node.comparators)]
                return sp.And(
                    *(_COMPARISONS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
                )
            case ast.BoolOp(op=word, values=parts):
                join = sp.And if isinstance(word, ast.And) else sp.Or
                return join(*(self._condition(part, depth + 1) for part in parts))
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as sign, left=left, right=right):
                join = sp.And if isinstance(sign, ast.BitAnd) else sp.Or
                return join(self._condition(left, depth + 1), self._condition(right, depth + 1))
        raise InputError(f"{self._quote(node)} is not a condition such as abs(x) < 1.")


def _bits(formula: sp.Expr) -> int:
    """The size of the largest exact number in the formula."""
    numbers = formula.atoms(sp.Rational)
    return max((max(abs(n.p), n.q).bit_length() for n in numbers), default=0)
