"""Typeset a plot's label as runs of SVG text, which unlike MathML survives outside a browser."""

import html
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from symbvm.reports.rendering.mathml import FORMULA, RELATIONS
from symbvm.reports.rendering.terminal import printable

_ACCENTS = {"^": "\u0302", "¯": "\u0304", "―": "\u0304", "~": "\u0303", "˙": "\u0307"}
_LETTER_WIDTH = 0.56  # of the font's size, on average


class Run(NamedTuple):
    """`level` is 1 in a superscript, -1 in a subscript, and otherwise 0."""

    text: str
    level: int = 0
    italic: bool = False


def runs(text: str, formulas: bool) -> list[Run]:
    parts = FORMULA.split(printable(text)) if formulas else [printable(text)]
    found: list[Run] = []
    for i, part in enumerate(parts):
        try:
            found += _runs_of(convert_to_element(part), 0) if i % 2 else [Run(part)]
        except Exception:  # latex2mathml's errors share no base class
            found.append(Run(part))
    return [run for run in found if run.text]


def plain(label: list[Run]) -> str:
    return "".join(run.text for run in label)


def width(label: list[Run], size: float) -> float:
    return _LETTER_WIDTH * size * sum(len(run.text) * (0.75 if run.level else 1) for run in label)


def lines(label: list[Run], size: float, room: float) -> list[list[Run]]:
    """Broken at spaces, into lines that fit `room`."""
    done: list[list[Run]] = [[]]
    words: list[list[Run]] = [[]]
    for run in label:
        first, *others = run.text.split(" ")
        words[-1].append(run._replace(text=first))
        words += [[run._replace(text=" " + word)] for word in others]
    for word in words:
        if done[-1] and width(done[-1] + word, size) > room:
            done.append([])
        done[-1] += word
    return [_joined(line) for line in done]


def _joined(line: list[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in line:
        if merged and merged[-1][1:] == run[1:]:
            run = run._replace(text=merged.pop().text + run.text)
        merged.append(run)
    return [run for run in merged if run.text]


def _runs_of(node: Element, level: int) -> Iterator[Run]:
    text = html.unescape(node.text or "")
    match node.tag, list(node):
        case "mover", [base, accent] if html.unescape(accent.text or "") in _ACCENTS:
            *first, last = _runs_of(base, level)
            yield from first
            yield last._replace(text=last.text + _ACCENTS[html.unescape(accent.text or "")])
        case "msub" | "munder" | "msup" | "mover" | "msubsup" | "munderover", [base, *scripts]:
            yield from _runs_of(base, level)
            levels = [1] if node.tag in ("msup", "mover") else [-1, 1]
            for script, raised in zip(scripts, levels, strict=False):
                is_prime = html.unescape(script.text or "") in ("′", "″")
                yield from _runs_of(script, level if is_prime else level or raised)
        case "mfrac", [above, below]:
            yield from [*_bracketed(above, level), Run("/", level), *_bracketed(below, level)]
        case "msqrt", [inside]:
            yield from [Run("√", level), *_bracketed(inside, level)]
        case "mspace", _:
            yield Run("\u2009", level)
        case "mo", _ if text in RELATIONS | {"+", "−", "×"} and not level:
            yield Run(f"\u2009{text}\u2009")
        case _, []:
            is_name = len(text) > 1 and text.isalpha()
            is_variable = node.tag == "mi" and len(text) == 1 and text.isalpha()
            yield Run(text + "\u2009" * is_name, level, is_variable and not node.get("mathvariant"))
        case _, children:
            for child in children:
                yield from _runs_of(child, level)


def _bracketed(node: Element, level: int) -> list[Run]:
    inside = list(_runs_of(node, level))
    is_single = sum(run.level == level for run in inside) <= 1
    return inside if is_single else [Run("(", level), *inside, Run(")", level)]
