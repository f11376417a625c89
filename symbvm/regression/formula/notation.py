"""Split a formula into its variables, such as `x` or `log(x + 1)`, and the signs between them."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from symbvm.errors import InputError, suggestion
from symbvm.regression.limits import check_terms

MAX_LENGTH = 20_000

_TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
      | (?P<name>(?:[^\W\d]|\.)[\w.]*|`[^`]+`)
      | (?P<string>"[^"\\]*"|'[^'\\]*')
      | (?P<operator>%in%|\|\||\*\*|[<>=!]=|\S)""",
    re.VERBOSE,
)
_DEPTH = {"(": 1, ")": -1}
_BETWEEN_TERMS = {sign: sign for sign in [*"+-*/:^()|~", "||", "%in%"]} | {"**": "^"}
# Python's words for logic bind as R's signs do, below the comparisons.
_R_IN_PYTHON = {"^": "**", "&": "and", "|": "or", "!": "not", "TRUE": "True", "FALSE": "False"}
_FACTORS = ("factor", "as_factor", "C", "relevel")


class Token(NamedTuple):
    kind: str
    text: str


@dataclass(frozen=True, eq=False)
class Variable:
    """A column or a call. In `expression`, the name `_0` stands for `columns[0]`, and so on."""

    name: str
    expression: ast.expr
    columns: tuple[str, ...]

    @property
    def is_offset(self) -> bool:
        return self.name.startswith("offset(") and isinstance(self.expression, ast.Call)

    @property
    def declared(self) -> set[int]:
        """The places in `columns` that are taken as labels, as in `factor(g)` or `g == "a"`."""
        found = set()
        for node in ast.walk(self.expression):
            match node:
                case ast.Call(ast.Name(call), [ast.Name(name), *_]) if call in _FACTORS:
                    found.add(int(name[1:]))
                case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [ast.Constant(str())]):
                    found.add(int(name[1:]))
        return found


def names_in(text: str) -> set[str]:
    """The words of a formula that must be columns."""
    return {
        token.text.strip("`")
        for token, following in pairwise([*_tokens(text), Token("operator", "")])
        if token.kind == "name" and following.text not in ("(", "=")
    } - {".", "True", "False", *_R_IN_PYTHON}


def words_of(text: str, columns: Sequence[str]) -> list[Variable | str]:
    """Variables, signs and numbers, with `.` written out. A repeated variable is one object."""
    variables: dict[tuple[str, tuple[str, ...]], Variable] = {}
    words: list[Variable | str] = []

    def variable(tokens: Sequence[Token]) -> Variable:
        found = _variable(tokens, columns)
        return variables.setdefault((ast.dump(found.expression), found.columns), found)

    for tokens in _units(text):
        kind, word = tokens[0]
        follows_sign = not words or (words[-1] in _BETWEEN_TERMS and words[-1] != ")")
        if not follows_sign and (kind != "operator" or word == "("):
            raise InputError(f"An operator such as + is missing before {word!r} in {text!r}.")
        if word == ".":
            response = words[0].columns if words and isinstance(words[0], Variable) else ()
            others = [[Token("name", f"`{name}`")] for name in columns if name not in response]
            check_terms(len(others))
            words += ["(", *(x for each in others for x in ("+", variable(each))), ")"]
        elif kind == "name":
            words.append(variable(tokens))
        elif kind == "number" or word in _BETWEEN_TERMS:
            words.append(_BETWEEN_TERMS.get(word, word))
        else:
            raise InputError(
                f"Cannot read {word!r} in {text!r}. Put a column name with signs in `backticks`."
            )
    return words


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
            hint = suggestion(name, known) or f" It has {', '.join(map(repr, known[:20]))[:500]}."
            raise InputError(f"The table has no column {name!r}.{hint}")
    name = "".join(", " if text == "," else text.strip("`") for text in texts)
    try:
        return Variable(name, ast.parse(" ".join(source), mode="eval").body, tuple(columns))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"Cannot read {name!r}.") from None
