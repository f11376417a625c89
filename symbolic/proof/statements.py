"""What goes into a decision, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeVar

import sympy as sp

from symbvm.errors import InputError
from symbvm.symbolic.time_limit import within

T = TypeVar("T")
Basis = Literal["algebra", "exact instance", "enclosure", "numeric"]

# A float that needs more significant digits than this is the rounded result of some arithmetic.
TYPED_DIGITS = 12
# CPU seconds for a whole statement. Its steps have their own limits, so few ever meet this one.
_MOST_SECONDS = 120
BROKE_DOWN = "The checker could not handle this statement"


@dataclass(frozen=True)
class Decision:
    """Whether a statement holds, or None; on what `basis`; and sentences on what was seen and how.

    Only the basis "algebra" stands for a proof that covers all values of the symbols.
    """

    holds: bool | None
    basis: Basis
    detail: str
    route: str = ""


UNDECIDED = Decision(None, "algebra", "Neither a proof nor a counterexample was found.")


def exact(formula: Any) -> Any:
    """The formula with each typed decimal as a fraction: 0.1 is 1/10. Other floats are refused."""
    try:
        read = sp.sympify(Fraction(formula) if isinstance(formula, str) else formula, strict=True)
    except (sp.SympifyError, ValueError, ZeroDivisionError):
        read = None
    if not isinstance(read, sp.Expr | sp.MatrixBase):
        raise InputError(f"Expected a number or a SymPy expression, not {formula!r}.")
    if any(not symbol.is_commutative for symbol in read.atoms(sp.Symbol)):
        raise InputError("Write a quantity that does not commute as a sympy.MatrixSymbol.")
    return read.xreplace({number: _decimal(number) for number in read.atoms(sp.Float)})


def exact_scalar(formula: Any) -> sp.Expr:
    """As `exact`, for a statement that compares real numbers."""
    read = exact(formula)
    if read.is_Matrix:
        raise InputError(f"Expected a scalar, and {read} is a matrix.")
    for symbol in read.free_symbols:
        if symbol.is_Symbol and not symbol.is_Matrix and symbol.is_extended_real is False:
            raise InputError(f"Symbols stand for real numbers here, and {symbol} is not real.")
    return read


def _decimal(number: sp.Float) -> sp.Rational:
    text = f"{float(number):.{TYPED_DIGITS}g}"
    is_typed = sp.Rational(sp.Float(text, precision=number._prec)) == sp.Rational(number)
    if not is_typed or not 1e-300 < abs(float(number) or 1) < 1e300:
        raise InputError(
            f"The statement holds a float, {number}, that is no short decimal, so it has been "
            "rounded. Write it exactly, as in sympy.Rational(1, 3) or sympy.sqrt(2)."
        )
    return sp.Rational(Fraction(text))


def decided(decide: Callable[..., Decision], *args: Any) -> Decision:
    """`decide(*args)`. If a library fails or stalls in it, the statement is left undecided."""
    try:
        decision = within(_MOST_SECONDS, decide, *args)
    except InputError:
        raise
    except Exception as error:
        return Decision(None, "algebra", f"{BROKE_DOWN}: {type(error).__name__}: {error}")
    return decision or Decision(None, "algebra", f"{BROKE_DOWN} in {_MOST_SECONDS} CPU seconds.")


def attempt(seconds: float, compute: Callable[..., T], *args: Any, **options: Any) -> T | None:
    """SymPy's answer, or None if it stalls. It gives up by raising errors of nearly every type."""
    try:
        return within(seconds, compute, *args, **options)
    except Exception:
        return None
