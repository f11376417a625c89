"""Read a formula in lme4's notation.

Each variable, be it a column or a call such as `log(x + 1)`, is parsed here and replaced by a
placeholder. formulaic expands the operators between placeholders, and so never sees any code.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import Any, Literal, NamedTuple, get_args

from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from symbvm.errors import InputError, suggestion
from symbvm.regression.limits import check_terms

MAX_LENGTH = 20_000
MAX_ORDER = 5  # of (a + b + ...)^k, whose expansion takes time exponential in k

_TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<name>(?:[^\W\d]|\.)[\w.]*|`[^`]+`)
      | (?P<string>"[^"\\]*"|'[^'\\]*')
      | (?P<operator>%in%|\|\||\*\*|[<>=!]=|\S)""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"_v\d+_")
_BAR_TERM = re.compile(r"\+\((?P<terms>[^|]+)(?P<bar>\|\|?)(?P<grouping>[^|]+)\)")
_DEPTH = {"(": 1, ")": -1}
_BETWEEN_TERMS = {sign: sign for sign in "+-*/:^()|~"} | {"||": "||", "**": "^", "%in%": ":"}
# Python's words for logic bind as R's signs do, below the comparisons.
_R_IN_PYTHON = {"^": "**", "&": "and", "|": "or", "!": "not", "TRUE": "True", "FALSE": "False"}

_FACTORS = ("factor", "as_factor", "C", "relevel")

# How a column is used: only inside factor() or relevel(), also after a bar, or in any other way.
Role = Literal["factor", "group", "term"]


class Token(NamedTuple):
    kind: str
    text: str


@dataclass(frozen=True)
class Variable:
    """A column or a call. In `expression`, the name `_0` stands for `columns[0]`, and so on."""

    name: str
    expression: ast.expr
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Bar:
    """The random effects `terms` in the groups formed by the variables of `grouping`."""

    terms: SimpleFormula
    grouping: tuple[str, ...]
    correlated: bool


@dataclass(frozen=True)
class Formula:
    """The parts of a formula, in placeholders, and the variables that they stand for."""

    response: str
    fixed: SimpleFormula
    offsets: tuple[str, ...]
    bars: tuple[Bar, ...]
    variables: dict[str, Variable]

    @property
    def predictors(self) -> list[str]:
        """The variables that enter a fixed or a random term."""
        terms = [*self.fixed, *(term for bar in self.bars for term in bar.terms)]
        return list(dict.fromkeys(_PLACEHOLDER.findall(str(terms))))

    @property
    def groups(self) -> list[str]:
        """The variables that come after a bar."""
        return [key for bar in self.bars for key in bar.grouping]

    @property
    def bars_by_grouping(self) -> list[list[Bar]]:
        """The bar terms that share a grouping, and so form one factor."""
        merged: dict[frozenset[str], list[Bar]] = {}
        for bar in self.bars:
            merged.setdefault(frozenset(bar.grouping), []).append(bar)
        return list(merged.values())

    @property
    def used(self) -> list[str]:
        """All the variables but those of a term taken out by `-`."""
        return [self.response, *self.offsets, *self.predictors, *self.groups]

    def roles(self, keys: Sequence[str]) -> dict[str, Role]:
        """The columns that these variables use, and how."""
        roles: dict[str, Role] = {}
        valued = {self.response, *self.offsets, *self.predictors}
        for key in keys:
            role: Role
            match self.variables[key].expression:
                case ast.Call(func=ast.Name(id=call), args=[ast.Name(), *_]) if call in _FACTORS:
                    role = "factor"
                case ast.Name() if key not in valued:
                    role = "group"
                case _:
                    role = "term"
            for name in self.variables[key].columns:
                roles[name] = max(role, roles.get(name, role), key=get_args(Role).index)
        return roles


def names_in(text: str) -> set[str]:
    """The words of a formula that must be columns."""
    return {
        token.text.strip("`")
        for token, following in pairwise([*_tokens(text), Token("operator", "")])
        if token.kind == "name" and following.text not in ("(", "=")
    } - {".", "True", "False", *_R_IN_PYTHON}


def parse(text: str, columns: Sequence[str]) -> Formula:
    """Split a formula into its parts, given the names of the table's columns."""
    skeleton, variables = _skeleton(text, columns)
    response, tilde, right = skeleton.partition("~")
    if not (response and tilde and right) or "~" in right:
        raise InputError(f"A formula has the form 'response ~ terms', and {text!r} does not.")
    if response not in variables:
        raise InputError("The response must be one column or call. For arithmetic, write I(a - b).")

    fixed, offsets, bars = [], [], list[Bar]()
    for summand in _summands(right):
        if "|" in summand:
            bars += _bars(summand, variables)
        elif not any(_is_offset(variables[key]) for key in _PLACEHOLDER.findall(summand)):
            fixed.append(summand)
        elif summand[0] == "+" and summand[1:] in variables:
            offsets.append(summand[1:])
        else:
            raise InputError("An offset must be added on its own, as in 'y ~ x + offset(z)'.")
    terms = _expand("1" + "".join(fixed), variables)
    return Formula(response, terms, tuple(offsets), tuple(bars), variables)


def _skeleton(text: str, columns: Sequence[str]) -> tuple[str, dict[str, Variable]]:
    """The formula with placeholders for its variables and without spaces, and those variables."""
    variables: dict[str, Variable] = {}
    keys: dict[tuple[str, tuple[str, ...]], str] = {}

    def placeholder(tokens: Sequence[Token]) -> str:
        variable = _variable(tokens, columns)
        key = keys.setdefault((ast.dump(variable.expression), variable.columns), f"_v{len(keys)}_")
        variables.setdefault(key, variable)
        return key

    parts: list[str] = []
    for tokens in _units(text):
        kind, word = tokens[0]
        if parts and parts[-1][-1] not in "+-*/:^(|~" and (kind != "operator" or word == "("):
            raise InputError(f"An operator such as + is missing before {word!r} in {text!r}.")
        if word == ".":
            response = variables[parts[0]].columns if parts and parts[0] in variables else ()
            others = [[Token("name", f"`{name}`")] for name in columns if name not in response]
            check_terms(len(others))
            parts.append(f"({'+'.join(map(placeholder, others))})")
        elif kind == "name":
            parts.append(placeholder(tokens))
        elif kind == "number":
            allowed = range(1, MAX_ORDER + 1) if parts[-1:] == ["^"] else range(2)
            if word not in map(str, allowed):
                rule = f"a power from 1 to {MAX_ORDER}" if len(allowed) > 2 else "a term"
                raise InputError(f"The number {word} is not {rule}. For arithmetic, write I(...).")
            parts.append(word)
        elif word in _BETWEEN_TERMS:
            parts.append(_BETWEEN_TERMS[word])
        else:
            raise InputError(
                f"Cannot read {word!r} in {text!r}. Put a column name with signs in `backticks`."
            )
    return "".join(parts), variables


def _tokens(text: str) -> list[Token]:
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"A formula is a string of at most {MAX_LENGTH} characters.")
    return [Token(str(match.lastgroup), match[0]) for match in _TOKEN.finditer(text)]


def _units(text: str) -> Iterator[list[Token]]:
    """The tokens one by one, except that a whole call comes together."""
    tokens = _tokens(text)
    depth = start = 0
    for end, token in enumerate(tokens, 1):
        depth += _DEPTH.get(token.text, 0)
        if depth < 0:
            break
        if end == start + 1:
            outside = depth
            if token.kind == "name" and tokens[end : end + 1] == [("operator", "(")]:
                continue
        if depth == outside:
            yield tokens[start:end]
            start = end
    if depth:
        raise InputError(f"The parentheses in {text!r} do not match.")


def _variable(tokens: Sequence[Token], known: Sequence[str]) -> Variable:
    """Translate R's syntax into Python's and parse it. Nothing is evaluated."""
    texts = [token.text for token in tokens]
    columns: list[str] = []
    source = []
    for (kind, text), following in zip(tokens, [*texts[1:], ""], strict=True):
        name = text.strip("`")
        if kind != "name" or text in _R_IN_PYTHON:
            source.append(_R_IN_PYTHON.get(text, text))
        elif following in ("(", "="):
            source.append(re.sub(r"\W", "_", name.removeprefix("np.")))
        elif name in known:
            source.append(f"_{len(columns)}")
            columns.append(name)
        elif text in ("True", "False"):
            source.append(text)
        else:
            hint = suggestion(name, known) or f" It has {', '.join(map(repr, known[:20]))}."
            raise InputError(f"The table has no column {name!r}.{hint}")
    name = "".join(", " if text == "," else text.strip("`") for text in texts)
    try:
        return Variable(name, ast.parse(" ".join(source), mode="eval").body, tuple(columns))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"Cannot read {name!r}.") from None


def _is_offset(variable: Variable) -> bool:
    return variable.name.startswith("offset(") and isinstance(variable.expression, ast.Call)


def _summands(skeleton: str) -> Iterator[str]:
    """Split at each + or - outside parentheses. Every part starts with its sign."""
    signed = skeleton if skeleton[0] in "+-" else "+" + skeleton
    depth = start = 0
    for end, character in enumerate(signed):
        depth += _DEPTH.get(character, 0)
        if end and not depth and character in "+-":
            yield signed[start:end]
            start = end
    yield signed[start:]


def _bars(summand: str, variables: dict[str, Variable]) -> list[Bar]:
    """The bar terms of one summand: `(x | a/b)` is `(x | a) + (x | a:b)`."""
    match = _BAR_TERM.fullmatch(summand)
    if not match:
        raise InputError("Add each random effect in its own parentheses: 'y ~ x + (1 + x | g)'.")
    if any(_is_offset(variables[key]) for key in _PLACEHOLDER.findall(summand)):
        raise InputError("An offset cannot be part of a random effect.")
    terms = _expand(match["terms"], variables)
    groupings = [
        tuple(factor.expr for factor in term.factors)
        for term in _expand(match["grouping"], variables)
        if term.degree
    ]
    if not (terms and groupings):
        raise InputError("A random effect needs a term before its bar and a column after it.")
    return [Bar(terms, grouping, match["bar"] == "|") for grouping in groupings]


def _expand(skeleton: str, variables: dict[str, Variable]) -> SimpleFormula:
    with suppress(FormulaicError, RecursionError):
        parser = DefaultFormulaParser()
        _check_expansion(parser.get_ast(skeleton))
        terms = SimpleFormula(parser.get_terms(skeleton).root)
        # formulaic would take the number in x:1 for a multiplier.
        if all(term == "1" or term.degree == len(term.factors) for term in terms):
            return terms
    typed = _PLACEHOLDER.sub(lambda key: variables[key[0]].name, skeleton)
    raise InputError(f"Cannot read the terms {typed.removeprefix('1+')!r}.")


def _check_expansion(tree: Any) -> None:
    """Bound the number of terms that each operator gives, as a short formula can give billions."""
    nodes, counts = [tree], dict[int, int]()
    for node in nodes:  # a long sum is too deep for recursion
        nodes += getattr(node, "args", ())
    for node in reversed(nodes):
        sizes = [counts[id(each)] for each in getattr(node, "args", ())]
        match sizes and node.operator.symbol, sizes:
            case "^", [size, _]:
                order = int(str(node.args[1])) if str(node.args[1]).isdigit() else MAX_ORDER
                count = sum(comb(size, k + 1) for k in range(order))
            case "*", [left, right]:
                count = left * right + left + right
            case ":", [left, right]:
                count = left * right
            case "-", [left, _]:
                count = left
            case _:
                count = max(sum(sizes), 1)
        check_terms(count)
        counts[id(node)] = count
