"""From terms to named columns, with treatment contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbvm.errors import InputError
from symbvm.regression.formula.notation import Variable
from symbvm.regression.formula.terms import Term
from symbvm.regression.formula.variables import Values
from symbvm.regression.limits import check_size

Predictors = Mapping[Variable, Values]


class Piece(NamedTuple):
    """A numeric variable, or the column of a basis or the level of a factor at `position`."""

    name: str
    variable: Variable
    position: int
    is_contrast: bool = False


# A column of a design is the product of its pieces.
Product = tuple[Piece, ...]


def name_of(column: Product) -> str:
    return ":".join(piece.name for piece in column) or "Intercept"


def columns_of(terms: Sequence[Term], predictors: Predictors) -> list[Product]:
    """A factor leaves out its first level wherever the earlier terms already span that column."""
    check_size(sum(prod(_width(predictors[each]) for each in term) for term in terms), 1)
    spanned: set[frozenset[Variable]] = set()
    columns: list[Product] = []
    has_constant = () in terms  # without an intercept, the first factor stands in for it
    for j, term in enumerate(terms):
        # As in R, a factor brings in the margin without it unless an earlier term contains that.
        options = []
        for each in term:
            rest, is_factor = set(term) - {each}, _is_factor(predictors[each])
            contained = is_factor and any(rest.issubset(earlier) for earlier in terms[:j])
            optional = is_factor and not (contained and has_constant)
            options.append([True, False] if optional else [True])
            has_constant |= is_factor and (contained or not rest)
        margins = [frozenset(compress(term, kept)) for kept in product(*options)]
        for coding in _merged(sorted((x for x in margins if x not in spanned), key=len)):
            pieces = [pieces_of(x, predictors[x], coding[x]) for x in term if x in coding]
            columns += [column[::-1] for column in product(*pieces[::-1])]  # the first runs fastest
        spanned.update(margins)
    return columns


def _merged(margins: list[frozenset[Variable]]) -> list[dict[Variable, bool]]:
    """For each block of columns, its variables and whether each has all its levels.

    A block, and the same block times a factor's contrasts, merge into it times all the levels.
    """
    blocks: list[dict[Variable, bool]] = []
    for margin in margins:
        block = dict.fromkeys(margin, False)
        while smaller := [
            other
            for other in blocks
            if len(other) == len(block) - 1
            and other.items() <= block.items()
            and not any(block[each] for each in block.keys() - other.keys())
        ]:
            blocks.remove(smaller[0])
            block = dict.fromkeys(block, True) | smaller[0]
        blocks.append(block)
    return blocks


def pieces_of(variable: Variable, values: Values, full: bool) -> list[Piece]:
    name = variable.name
    if isinstance(values, pd.Categorical):
        levels = list(enumerate(values.categories))[0 if full else 1 :]
        return [
            Piece(f"{name}[{'' if full else 'T.'}{x}]", variable, k, not full) for k, x in levels
        ]
    if values.ndim == 2:
        return [Piece(f"{name}[{k + 1}]", variable, k) for k in range(values.shape[1])]
    return [Piece(name, variable, 0)]


def named(names: Sequence[str], terms: Sequence[Term], predictors: Predictors) -> list[Product]:
    """The columns that a fit has under these names.

    A fit by an earlier release may have expanded its formula otherwise, so a name that the terms
    do not give is taken apart.
    """
    known = {name_of(column): column for column in columns_of(terms, predictors)}
    pieces = [
        piece
        for variable, values in predictors.items()
        for full in (False, True)
        for piece in pieces_of(variable, values, full)
    ]

    def readings(name: str) -> Iterator[Product]:
        if name == "Intercept":
            yield ()
        for piece in pieces:
            if name == piece.name:
                yield (piece,)
            elif name.startswith(f"{piece.name}:"):
                yield from ((piece, *rest) for rest in readings(name[len(piece.name) + 1 :]))

    try:
        return [known[name] if name in known else next(readings(name)) for name in names]
    except StopIteration:
        raise InputError("The fit's coefficients do not match its formula.") from None


def matrix(
    columns: Sequence[Product], predictors: Predictors, rows: int, sum_to_zero: bool = False
) -> np.ndarray:
    """With `sum_to_zero`, each contrast is -1 at its factor's first level."""
    check_size(len(columns), rows)
    result = np.ones((rows, len(columns)), order="F")
    for target, column in zip(result.T, columns, strict=True):
        for _, variable, position, is_contrast in column:
            values = predictors[variable]
            if isinstance(values, pd.Categorical):
                indicator = values.codes == position
                signed = sum_to_zero and is_contrast
                target *= np.where(values.codes == 0, -1, indicator) if signed else indicator
            else:
                target *= values if values.ndim == 1 else values[:, position]
    return result


def is_cell(column: Product, predictors: Predictors) -> bool:
    """Whether it belongs to an interaction with a factor, so that no formula can leave it out."""
    return len(column) > 1 and any(_is_factor(predictors[piece.variable]) for piece in column)


def _is_factor(values: Values) -> bool:
    return isinstance(values, pd.Categorical)


def _width(values: Values) -> int:
    return len(values.categories) if isinstance(values, pd.Categorical) else values[0].size
