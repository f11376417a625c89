"""A complex ball on which only holomorphic operations give a finite result.

Arb's integrator bounds its error by the integrand's size on an ellipse, which is valid only if the
integrand is holomorphic there. It leaves that test to the integrand, and Arb's own `sqrt` or `log`
jumps across its cut without a word. On a `Guarded` ball, no integrand can omit the test.
"""

from collections.abc import Callable
from typing import Any

from flint import acb, arb, ctx

from symbvm.symbolic.balls import Ball, parts

# These have no singularities but poles, where Arb's result is not finite.
_MEROMORPHIC = (
    "__add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __truediv__ __rtruediv__ __neg__ __pos__ "
    "exp expm1 exp_pi_i sin cos tan cot sec csc sin_pi cos_pi tan_pi cot_pi sinc sinc_pi sinh cosh "
    "tanh coth sech csch erf erfc erfi gamma rgamma digamma si shi airy_ai airy_bi"
)
# These test for their cuts when they are asked to.
_SELF_TESTING = "sqrt rsqrt log real_abs real_sgn real_heaviside real_floor real_ceil real_sqrt"
# Where each of these is off its cuts, by the real and the imaginary part.
_OFF_THE_CUTS: dict[str, Callable[[Ball, Ball], bool]] = {
    **dict.fromkeys(("atan", "asinh"), lambda x, y: abs(y) < 1 or x != 0),
    **dict.fromkeys(("asin", "acos", "atanh"), lambda x, y: abs(x) < 1 or y != 0),
    **dict.fromkeys(("lgamma", "bessel_i", "bessel_j", "bessel_k"), lambda x, y: x > 0 or y != 0),
    "acosh": lambda x, y: x > 1 or y != 0,
    "log1p": lambda x, y: x > -1 or y != 0,
}


class _NotHolomorphic(Exception):
    """The integrand used an operation for which no test is known, such as `conjugate`."""


class Guarded(acb):
    """Each result is guarded too. `balls.parts` gives its real and imaginary parts."""

    def pow(self, exponent: Ball, analytic: bool = True) -> Ball:
        if not isinstance(exponent, Guarded) and acb(exponent).unique_fmpz() == exponent:
            return Guarded(acb.pow(self, exponent))
        return Guarded(acb.pow(self, exponent, analytic=True))

    __pow__ = pow

    def __rpow__(self, base: Ball) -> Ball:
        return (self * acb(base).log(analytic=True)).exp()

    def __abs__(self) -> Ball:
        """|f| continues as ±f if f is real on the line, and its image then straddles the line."""
        if not parts(self)[1].mid().is_zero():
            raise _NotHolomorphic
        return self.real_abs()


def _has_slipped(value: Ball) -> bool:
    """Whether a complex ball may have left its guard, as by `acb(z)`: it is no sharp constant."""
    return type(value) is acb and value.rel_accuracy_bits() < ctx.prec - 16


def _meromorphic(operate: Callable[..., Ball]) -> Callable[..., Ball]:
    def method(z: Guarded, *others: Any) -> Ball:
        if any(map(_has_slipped, others)):
            raise _NotHolomorphic
        result = operate(z, *others)
        return result if result is NotImplemented else Guarded(result)

    return method


def _self_testing(operate: Callable[..., Ball]) -> Callable[..., Ball]:
    return lambda z, analytic=True: Guarded(operate(z, analytic=True))


def _with_cuts(operate: Callable[..., Ball], is_off: Callable[..., bool]) -> Callable[..., Ball]:
    return lambda z, *others: Guarded(operate(z, *others) if is_off(*parts(z)) else arb.nan())


def _refuse(_: Guarded) -> None:
    raise _NotHolomorphic


def _guard_every_method() -> None:
    for name in dir(acb):
        if not name.startswith(("_", "is_", "pow", "str", "repr")):
            setattr(Guarded, name, property(_refuse))
    for name in _MEROMORPHIC.split():
        setattr(Guarded, name, _meromorphic(getattr(acb, name)))
    for name in _SELF_TESTING.split():
        setattr(Guarded, name, _self_testing(getattr(acb, name)))
    for name, is_off in _OFF_THE_CUTS.items():
        setattr(Guarded, name, _with_cuts(getattr(acb, name), is_off))


_guard_every_method()


def where_holomorphic(f: Callable[[Ball], Ball], z: Ball) -> Ball:
    """`f(z)`, or a ball that is not finite unless `f` is seen to be holomorphic on `z`."""
    try:
        value = f(Guarded(z))
    except _NotHolomorphic:
        return acb(arb.nan())
    return acb(arb.nan() if _has_slipped(value) else value)
