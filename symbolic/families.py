"""The formulas of the distributions that can be given by name, or as `scipy.stats` objects."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy as sp
from sympy import cos, cosh, exp, gamma, log, pi, sqrt

from symbvm.errors import InputError, suggestion
from symbvm.symbolic.balls import Number, rational
from symbvm.symbolic.formulas.evaluation import X
from symbvm.symbolic.formulas.parsing import MAX_EXPONENT, parse


class Member(NamedTuple):
    """A density of mass exactly 1."""

    formula: sp.Expr
    support: tuple[Number, Number] = (-math.inf, math.inf)


_POSITIVE = (0, math.inf)
_HALF = sp.S.Half


def _normal(u: sp.Expr) -> sp.Expr:
    return exp(-(u**2) / 2) / sqrt(2 * pi)


def _beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return gamma(a) * gamma(b) / gamma(a + b)


def _von_mises(kappa: sp.Expr) -> Member:
    """One period about the mode, as SciPy's `cdf` and `ppf` take it."""
    return Member(exp(kappa * cos(X)) / (2 * pi * sp.besseli(0, kappa)), (-pi, pi))


def _truncated_normal(a: sp.Expr, b: sp.Expr) -> Member:
    """Its mass is taken from the nearer tail, where the two terms do not cancel."""
    near, far = (a, b) if a + b > 0 else (-b, -a)
    return Member(2 * _normal(X) / (sp.erfc(near / sqrt(2)) - sp.erfc(far / sqrt(2))), (a, b))


# SciPy's names and shape parameters, at location 0 and scale 1.
_FAMILIES: dict[str, Callable[..., Member]] = {
    "beta": lambda a, b: Member(X ** (a - 1) * (1 - X) ** (b - 1) / _beta(a, b), (0, 1)),
    "cauchy": lambda: Member(1 / (pi * (1 + X**2))),
    "chi2": lambda df: Member((X / 2) ** (df / 2 - 1) * exp(-X / 2) / gamma(df / 2) / 2, _POSITIVE),
    "cosine": lambda: Member((1 + cos(X)) / (2 * pi), (-pi, pi)),
    "dgamma": lambda a: Member(abs(X) ** (a - 1) * exp(-abs(X)) / (2 * gamma(a))),
    "dweibull": lambda c: Member(c / 2 * abs(X) ** (c - 1) * exp(-(abs(X) ** c))),
    "expon": lambda: Member(exp(-X), _POSITIVE),
    "gamma": lambda a: Member(X ** (a - 1) * exp(-X) / gamma(a), _POSITIVE),
    "gennorm": lambda beta: Member(beta * exp(-(abs(X) ** beta)) / (2 * gamma(1 / beta))),
    "gumbel_l": lambda: Member(exp(X - exp(X))),
    "gumbel_r": lambda: Member(exp(-X - exp(-X))),
    "hypsecant": lambda: Member(1 / (pi * cosh(X))),
    "laplace": lambda: Member(exp(-abs(X)) / 2),
    "logistic": lambda: Member(1 / (4 * cosh(X / 2) ** 2)),
    "lognorm": lambda s: Member(_normal(log(X) / s) / (s * X), _POSITIVE),
    "norm": lambda: Member(_normal(X)),
    "semicircular": lambda: Member(2 * sqrt(1 - X**2) / pi, (-1, 1)),
    "skewnorm": lambda a: Member(_normal(X) * sp.erfc(-a * X / sqrt(2))),
    "t": lambda df: Member((1 + X**2 / df) ** (-(df + 1) / 2) / (sqrt(df) * _beta(_HALF, df / 2))),
    "triang": lambda c: Member(2 * sp.Piecewise((X / c, c > X), ((1 - X) / (1 - c), True)), (0, 1)),
    "truncnorm": _truncated_normal,
    "uniform": lambda: Member(sp.S.One, (0, 1)),
    "vonmises": _von_mises,
    "vonmises_line": _von_mises,
    "weibull_min": lambda c: Member(c * X ** (c - 1) * exp(-(X**c)), _POSITIVE),
}
_ALIASES = {"gumbel": "gumbel_r", "exponential": "expon", "student": "t"}
_ALIASES |= dict.fromkeys(("normal", "gaussian", "n"), "norm")
_POWERS = ("beta", "chi2", "dgamma", "dweibull", "gamma", "gennorm", "weibull_min")
_SIGNED_SHAPES = ("skewnorm", "truncnorm")


def named(text: str) -> Member | None:
    """The density that a name such as `logistic` or `t(3)` stands for; None for any other text."""
    match = re.fullmatch(r"(\w+) ?(?:\(([^x]{0,200})\))?", text.strip().lower())
    family = match and _ALIASES.get(match[1], match[1])
    if not match:
        return None
    if family not in _FAMILIES:
        if len(match[1]) > 4 and (hint := suggestion(match[1], [*_FAMILIES, *_ALIASES])):
            raise InputError(f"Unknown density {text.strip()!r}.{hint}")
        return None
    return _member(family, [parse(shape) for shape in match[2].split(",")] if match[2] else [])


def is_distribution(source: Any) -> bool:
    """Whether it is a `scipy.stats` distribution, of the old style or the new."""
    return hasattr(source, "support") and (hasattr(source, "ppf") or hasattr(source, "icdf"))


def is_discrete(source: Any) -> bool:
    kinds = [kind.__name__.lower() for kind in type(source).__mro__]
    return is_distribution(source) and any("discrete" in kind for kind in kinds)


def label(distribution: Any) -> str:
    unfrozen = getattr(distribution, "dist", distribution)
    if not hasattr(unfrozen, "name"):
        return " ".join(str(distribution).split())
    given = [*map(str, getattr(distribution, "args", ()))]
    given += [f"{key}={value}" for key, value in getattr(distribution, "kwds", {}).items()]
    return f"{unfrozen.name}({', '.join(given)})"


def values_of(distribution: Any) -> tuple[Callable[..., Any], tuple[float, float], list[float]]:
    """The log-density of a distribution, its support, and some quantiles."""
    if not hasattr(distribution, "logpdf") or is_discrete(distribution):
        raise InputError(f"{label(distribution)} is not a continuous distribution.")
    try:
        lower, upper = map(float, distribution.support())
    except TypeError:
        raise InputError(f"Give {label(distribution)} one value for each parameter.") from None
    if not lower < upper:
        raise InputError(f"The parameters of {label(distribution)} are not valid.")
    quantile = distribution.ppf if hasattr(distribution, "ppf") else distribution.icdf
    return distribution.logpdf, (lower, upper), quantile([0.03, 0.2, 0.45, 0.8, 0.97]).tolist()


def from_scipy(distribution: Any) -> Member | None:
    """The formula of a `scipy.stats` distribution; None if none is known for these parameters."""
    unfrozen = getattr(distribution, "dist", distribution)
    family = getattr(unfrozen, "name", None)
    if family not in _FAMILIES or not type(unfrozen).__module__.startswith("scipy.stats"):
        return None
    try:
        return _placed(family, distribution)
    except InputError:
        return None


def _placed(family: str, distribution: Any) -> Member:
    names = [*inspect.signature(_FAMILIES[family]).parameters, "loc", "scale"]
    given = dict(zip(names, getattr(distribution, "args", ()), strict=False))
    given = {"loc": 0, "scale": 1} | given | getattr(distribution, "kwds", {})
    *shapes, location, scale = (rational(given[name]) for name in names if name in given)
    if scale <= 0:
        raise InputError(f"The scale of {family} must be positive.")
    if scale != 1 and family in _POWERS and any(shape.denominator > 1000 for shape in shapes):
        raise InputError("SymPy would stall on an exact power of the scale.")
    formula, support = _member(family, shapes)
    lower, upper = (e if math.isinf(e) else location + scale * rational(e) for e in support)
    return Member(formula.xreplace({X: (X - location) / scale}) / scale, (lower, upper))


def _member(family: str, shapes: Sequence[Number]) -> Member:
    names = list(inspect.signature(_FAMILIES[family]).parameters)
    if len(shapes) != len(names):
        raise InputError(
            f"{family} takes {', '.join(names) or 'no parameters'}. For another location or scale, "
            "give a formula in x or a scipy.stats distribution."
        )
    values = [rational(shape) for shape in shapes]
    for name, value in zip(names, values, strict=True):
        if not 1 / MAX_EXPONENT <= value <= MAX_EXPONENT and family not in _SIGNED_SHAPES:
            raise InputError(f"{name} of {family} must be from 1/{MAX_EXPONENT} to {MAX_EXPONENT}.")
    if family == "triang" and values[0] > 1:
        raise InputError("c of triang is its mode, and must be at most 1.")
    return _FAMILIES[family](*map(sp.Rational, values))
