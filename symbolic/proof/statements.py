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
        formula = sp.sympify(formula, strict=not isinstance(formula, str))
    except sp.SympifyError:
        raise InputError(f"Expected a number or a SymPy expression, not {formula!r}.") from None
    return formula.xreplace({number: _decimal(number) for number in formula.atoms(sp.Float)})


def _decimal(number: sp.Float) -> sp.Rational:
    text = f"{float(number):.{TYPED_DIGITS}g}"
    if float(text) != float(number) or not 1e-300 < abs(float(number) or 1) < 1e300:
        raise InputError(
            f"The statement holds a float, {number}, that is no short decimal, so it has been "
            "rounded. Write it exactly, as in sympy.Rational(1, 3) or sympy.sqrt(2)."
        )
    return sp.Rational(Fraction(text))


def attempt(seconds: float, compute: Callable[..., T], *args: Any, **options: Any) -> T | None:
    """SymPy's answer, or None if it stalls. It gives up by raising errors of nearly every type."""
    try:
        return within(seconds, compute, *args, **options)
    except Exception:
        return None
