"""Linear combinations of the terms: those that users write, and those that test a term."""

import ast
import re
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd
import scipy

from symbvm.errors import InputError, suggestion
from symbvm.regression.formula.coding import sum_coded
from symbvm.regression.formula.design import NamedDesign
from symbvm.regression.inference import Inference, check_level
from symbvm.samplers.classical.rivals import Estimates

# As "f[T.b] - f[T.a]", or as {"f[T.b]": 1, "f[T.a]": -1}.
Contrast = str | Mapping[str, float]

_INTERVAL = ["estimate", "sd", "lower", "upper"]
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


def term_hypotheses(formula: str, model: NamedDesign) -> dict[str, np.ndarray]:
    """For each term, the contrasts that give its coefficients if every factor's sum to zero.

    Where cells are empty, only the combinations that can be estimated are kept.
    """
    coded, columns = sum_coded(formula, model)
    coded = coded / np.maximum(np.linalg.norm(coded, axis=0), 1e-300)
    size = coded.shape[1]
    triangle = np.asarray(np.linalg.qr(np.hstack([coded, model.design.fixed]), mode="r"))[:size]
    left, values, right = np.linalg.svd(triangle[:, :size])
    rank = len(model.terms)
    recoded = right[:rank].T / values[:rank] @ left[:, :rank].T @ triangle[:, size:]
    hypotheses = {}
    for term, own in columns.items():
        directions, unknown, _ = np.linalg.svd(right[rank:, own].T)
        hypotheses[term] = directions[:, np.sum(unknown > 1e-7) :].T @ recoded[own]
    return hypotheses


def interval_table(estimates: Estimates, index: list[str] | pd.Index) -> pd.DataFrame:
    return pd.DataFrame(np.transpose(estimates), index, _INTERVAL)


def tested_table(
    inference: Inference, contrasts: np.ndarray, level: float
) -> dict[str, np.ndarray]:
    """The columns of each contrast's interval, its method, and its test of zero."""
    check_level(level)
    (estimates, methods), freedom = inference.report(contrasts, level), inference.freedom(contrasts)
    p_values = 2 * scipy.special.stdtr(freedom, -np.abs(inference.statistics(contrasts)))
    columns = dict(zip(_INTERVAL, estimates, strict=True))
    return columns | {"method": methods, "df": freedom, "p_value": p_values}


def _from_text(text: str, terms: Sequence[str]) -> np.ndarray:
    """Terms may hold any sign, so the parser sees them only as placeholders."""
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    token = (
        rf"(?P<term>(?:{names})(?![\w.:\[]))|(?P<number>{_NUMBER})|[-+*/()]|(?P<other>[^\s+*/)-]+)"
    )

    def placeholder(match: re.Match[str]) -> str:
        if match["other"]:
            raise _unknown(match[0], terms)
        if match["number"]:
            return f" {float(match[0])!r} "
        return f" v{terms.index(match[0])} " if match["term"] else match[0]

    skeleton = " ".join(re.sub(token, placeholder, text).split())
    try:
        *weights, constant = _linear(ast.parse(skeleton, mode="eval").body, len(terms))
        if not constant:
            return np.array(weights)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    raise InputError(f"{text!r} is not a sum of multiples of terms, such as 'a - (b + c)/2'.")


def _linear(node: ast.expr, size: int) -> np.ndarray:
    """The weight of each placeholder, and then a constant."""
    match node:
        case ast.Name(name):
            return np.eye(1, size + 1, int(name[1:]))[0]
        case ast.Constant(float(value)):
            return value * np.eye(1, size + 1, size)[0]
        case ast.UnaryOp(sign, operand):
            return _linear(operand, size) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(first, operator, second):
            left, right = _linear(first, size), _linear(second, size)
            match operator:
                case ast.Add():
                    return left + right
                case ast.Sub():
                    return left - right
                case ast.Mult() if not (left[:-1].any() and right[:-1].any()):
                    return left[-1] * right if right[:-1].any() else left * right[-1]
                case ast.Div() if right[-1] and not right[:-1].any():
                    return left / right[-1]
    raise ValueError("not linear")


def _unknown(name: str, terms: Sequence[str]) -> InputError:
    hint = suggestion(name, terms) or f" It has {', '.join(map(repr, terms[:20]))}."
    return InputError(f"The fit has no term {name!r}.{hint}")
