"""Read linear combinations of the terms."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from symbvm.errors import InputError, suggestion

# As "f[T.b] - f[T.a]", or as {"f[T.b]": 1, "f[T.a]": -1}.
Contrast = str | Mapping[str, float]

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def name_of(contrast: Contrast) -> str:
    if isinstance(contrast, str):
        return contrast
    parts = (f"{weight:+g}*{term}" for term, weight in contrast.items())
    return re.sub(r"(^| )([-+])(?:1\*)?", r"\1\2\1", " ".join(parts)).removeprefix("+")


def weights_of(contrast: Contrast, terms: Sequence[str]) -> np.ndarray:
    """The weight of each term."""
    if isinstance(contrast, str):
        weights = _from_text(contrast, terms)
    elif isinstance(contrast, Mapping) and all(isinstance(x, Real) for x in contrast.values()):
        for term in contrast.keys() - set(terms):
            raise _unknown(str(term), terms)
        weights = np.array([contrast.get(term, 0) for term in terms], float)
    else:
        raise InputError("A contrast is text such as 'a - b', or a dict of each term's weight.")
    if not (np.isfinite(weights).all() and weights.any()):
        raise InputError(f"The weights of {name_of(contrast)!r} must be finite, and not all zero.")
    return weights


def _from_text(text: str, terms: Sequence[str]) -> np.ndarray:
    """Terms may hold any sign, so formulaic sees them only as placeholders."""
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    token = (
        rf"(?P<term>(?:{names})(?![\w.:\[]))|(?P<number>{_NUMBER})|[-+*/()]|(?P<other>[^\s+*/)-]+)"
    )

    def placeholder(match: re.Match[str]) -> str:
        if match["other"]:
            raise _unknown(match[0], terms)
        if match["number"]:
            return np.format_float_positional(float(match[0]), trim="0")
        return f"v{terms.index(match[0])}" if match["term"] else match[0]

    skeleton, keys = re.sub(token, placeholder, text), [f"v{j}" for j in range(len(terms))]
    try:
        parsed = LinearConstraints.from_spec(skeleton, keys)
        if parsed.n_constraints == 1 and not parsed.constraint_values.any():
            return np.asarray(parsed.constraint_matrix[0], float)
    except (FormulaicError, ArithmeticError, KeyError, RuntimeError, ValueError):
        pass
    raise InputError(f"{text!r} is not a sum of multiples of terms, such as 'a - (b + c)/2'.")


def _unknown(name: str, terms: Sequence[str]) -> InputError:
    hint = suggestion(name, terms) or f" It has {', '.join(map(repr, terms[:20]))}."
    return InputError(f"The fit has no term {name!r}.{hint}")
