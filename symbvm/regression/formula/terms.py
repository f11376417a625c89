"""Expand a formula in lme4's notation into terms, by the rules of R's `terms.formula`."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from math import comb
from typing import get_args

from symbvm.errors import InputError
from symbvm.regression.files.columns import Role
from symbvm.regression.formula.notation import Variable, words_of
from symbvm.regression.limits import check_terms

MAX_ORDER = 5  # of (a + b + ...)^k

# The variables of an interaction, as written. The intercept has none.
Term = tuple[Variable, ...]

_BINDING = [("*", "/"), ("%in%",), (":",)]  # from the loosest to the tightest
_OWN_PARENTHESES = "Add each random effect in its own parentheses: 'y ~ x + (1 + x | g)'."
_OWN_OFFSET = "An offset must be added on its own, as in 'y ~ x + offset(z)'."


@dataclass(frozen=True)
class Bar:
    """The random effects `terms` in the groups formed by the variables of `grouping`."""

    terms: tuple[Term, ...]
    grouping: Term
    correlated: bool


@dataclass(frozen=True)
class Formula:
    """`offsets` lists each as often as it is written."""

    response: Variable
    fixed: tuple[Term, ...]
    offsets: tuple[Variable, ...]
    bars: tuple[Bar, ...]

    @property
    def predictors(self) -> list[Variable]:
        """The variables that enter a fixed or a random term."""
        terms = [*self.fixed, *(term for bar in self.bars for term in bar.terms)]
        return list(dict.fromkeys(chain(*terms)))

    @property
    def bars_by_grouping(self) -> list[list[Bar]]:
        """The bar terms that share a grouping, and so form one factor."""
        merged: dict[frozenset[Variable], list[Bar]] = {}
        for bar in self.bars:
            merged.setdefault(frozenset(bar.grouping), []).append(bar)
        return list(merged.values())

    def roles(self, *, response: bool, groups: bool) -> dict[str, Role]:
        """The columns that the formula uses, and how."""
        valued = [*[self.response] * response, *self.offsets, *self.predictors]
        grouping = [variable for bar in self.bars for variable in bar.grouping if groups]
        roles: dict[str, Role] = {}
        for variable in dict.fromkeys([*valued, *grouping]):
            bare = variable.columns == (variable.name,) and variable not in valued
            for k, name in enumerate(variable.columns):
                role: Role = "factor" if k in variable.declared else "group" if bare else "term"
                roles[name] = max(role, roles.get(name, role), key=get_args(Role).index)
        return roles


def parse(text: str, columns: Sequence[str]) -> Formula:
    """Split a formula into its parts, given the names of the table's columns."""
    words = words_of(text, columns)
    if words.count("~") != 1 or "~" in (words[0], words[-1]):
        raise InputError(f"A formula has the form 'response ~ terms', and {text!r} does not.")
    if words[1] != "~" or not isinstance(response := words[0], Variable):
        raise InputError("The response must be one column or call. For arithmetic, write I(a - b).")
    try:
        side = _Side(words[2:])
    except RecursionError:
        raise InputError("The formula is nested too deeply.") from None
    return Formula(response, side.terms, tuple(side.offsets), tuple(side.bars))


class _Side:
    """Reads the right of `~`, or one side of a bar.

    As in R, a 0 or a 1 sets the intercept wherever it stands, and the last one wins.
    """

    def __init__(self, words: Sequence[Variable | str]) -> None:
        self.text = "".join(getattr(word, "name", str(word)) for word in words)
        self.words, self.intercept = deque(words), True
        self.offsets: list[Variable] = []
        self.bars: list[Bar] = []
        terms = self._sum(True)
        if self.words:
            raise InputError(_OWN_PARENTHESES)
        self.terms = tuple([()] * self.intercept + sorted(terms, key=len))

    def _take(self, *signs: str) -> str | None:
        return str(self.words.popleft()) if self.words and self.words[0] in signs else None

    def _sum(self, adding: bool) -> list[Term]:
        terms = {frozenset(term): term for term in self._product(adding)}
        while sign := self._take("+", "-"):
            for term in self._product(adding == (sign == "+")):
                if sign == "+":
                    terms.setdefault(frozenset(term), term)
                else:
                    terms.pop(frozenset(term), None)
            check_terms(len(terms))
        return list(terms.values())

    def _product(self, adding: bool, level: int = 0) -> list[Term]:
        offsets, bars = len(self.offsets), len(self.bars)

        def operand() -> list[Term]:
            return (
                self._product(adding, level + 1) if _BINDING[level + 1 :] else self._power(adding)
            )

        left, alone = operand(), adding
        while sign := self._take(*_BINDING[level]):
            right, alone = operand(), False
            if not (left and right) and (offsets, bars) == (len(self.offsets), len(self.bars)):
                raise self._unreadable()
            left = _combine(sign, left, right)
        if not alone and (offsets, bars) != (len(self.offsets), len(self.bars)):
            raise InputError(_OWN_PARENTHESES if bars < len(self.bars) else _OWN_OFFSET)
        return left

    def _power(self, adding: bool) -> list[Term]:
        terms = self._atom(adding)
        while self._take("^"):
            if not (order := self._take(*map(str, range(1, MAX_ORDER + 1)))):
                raise InputError(
                    f"What follows ^ is not a power from 1 to {MAX_ORDER}. For arithmetic, write"
                    " I(...)."
                )
            sizes = range(1, int(order) + 1)
            check_terms(sum(comb(len(terms), size) for size in sizes))
            terms = _distinct(chain(*each) for size in sizes for each in combinations(terms, size))
        return terms

    def _atom(self, adding: bool) -> list[Term]:
        match self.words.popleft() if self.words else "":
            case Variable(is_offset=True) as offset:
                self.offsets.append(offset)
            case Variable() as variable:
                return [(variable,)]
            case "0" | "1" as number:
                self.intercept = (number == "1") == adding
            case "+":
                return self._power(adding)
            case "-":
                self._product(not adding)
            case "(":
                return self._parentheses(adding)
            case str(word) if word[:1].isdigit() or word[:1] == ".":
                raise InputError(f"The number {word} is not a term. For arithmetic, write I(...).")
            case _:
                raise self._unreadable()
        return []

    def _parentheses(self, adding: bool) -> list[Term]:
        depth, inside, bars = 1, list[Variable | str](), []
        for word in self.words:
            if not (depth := depth + (word == "(") - (word == ")")):
                break
            bars += [len(inside)] if depth == 1 and word in ("|", "||") else []
            inside.append(word)
        if not bars:
            terms = self._sum(adding)
            if not self._take(")"):
                raise self._unreadable()
            return terms
        for _ in range(len(inside) + 1):
            self.words.popleft()
        effects, groups = _Side(inside[: bars[0]]), _Side(inside[bars[0] + 1 :])
        if effects.bars or groups.bars:
            raise InputError(_OWN_PARENTHESES)
        if effects.offsets or groups.offsets:
            raise InputError("An offset cannot be part of a random effect.")
        if not (effects.terms and any(groups.terms)):
            raise InputError("A random effect needs a term before its bar and a column after it.")
        correlated = inside[bars[0]] == "|"
        self.bars += [Bar(effects.terms, each, correlated) for each in groups.terms if each]
        return []

    def _unreadable(self) -> InputError:
        return InputError(f"Cannot read the terms {self.text!r}.")


def _combine(sign: str, left: list[Term], right: list[Term]) -> list[Term]:
    if sign == "/":
        return _distinct([*left, *(chain(*left, term) for term in right)])
    if sign == "%in%":
        return _distinct(chain(term, *right) for term in left)
    margins = [*left, *right] if sign == "*" else []
    check_terms(len(left) * len(right) + len(margins))
    return _distinct([*margins, *(one + other for one in left for other in right)])


def _distinct(terms: Iterable[Iterable[Variable]]) -> list[Term]:
    found: dict[frozenset[Variable], Term] = {}
    for term in map(dict.fromkeys, terms):
        found.setdefault(frozenset(term), tuple(term))
    return list(found.values())
