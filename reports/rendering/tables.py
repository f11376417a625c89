"""A table as CSV and as LaTeX, for a reader to download."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import TYPE_CHECKING

from symbvm.exhibits import Table
from symbvm.reports.rendering.mathml import FORMULA, MINUS

if TYPE_CHECKING:
    import pandas as pd

MISMATCH = "≠"
_DIGITS = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(_DIGITS)
# A value; then its error, the error of its last digits, or the end of its range; then marks.
_MEASURED = re.compile(
    rf"(?P<value>{_DIGITS})(?P<percent>%)?"
    rf"(?: ?(?:±|\+/-) ?(?P<error>{_DIGITS})%?|\((?P<last>{_DIGITS})\)| to (?P<upper>{_DIGITS})%?)?"
    r" ?(?P<mark>[†‡*≠ ]*)"
)
_PARTS = {"value": "{}", "error": "{} error", "upper": "{} upper", "mark": "{} mark"}

_SYMBOLS = {
    **{sign: sign for sign in "<>|"},
    **{"±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot", "√": r"\surd", "∞": r"\infty"},
    **{"≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "∝": r"\propto", "′": "'"},
    **{
        "†": r"\dagger",
        "→": r"\to",
        "∫": r"\int",
        "‖": r"\|",
        "″": "''",
        "ℓ": r"\ell",
        "∈": r"\in",
        "‡": r"\ddagger",
        "λ": r"\lambda",
        "Λ": r"\Lambda",
    },
    **{letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{
        letter: "\\" + unicodedata.name(letter).split()[-1].lower()
        for letter in "αβγδεζηθικμνξπρστυφχψω"
    },
    **{raised: f"^{plain}" for raised, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)},
    **{lowered: f"_{digit}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{
        fraction: r"\frac{{{}}}{{{}}}".format(*unicodedata.normalize("NFKD", fraction).split("⁄"))
        for fraction in "½⅓⅔¼¾"
    },
}
_FOREIGN = re.compile(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ–—‘’“”…§°]")
_ESCAPES = str.maketrans(
    {
        **{character: f"${latex}$" for character, latex in _SYMBOLS.items()},
        **{character: rf"\{character}" for character in "&%#_{}$"},
        # At the start of a row, the line break before it would take these as its own options.
        **{"[": "{[}", "*": "{*}"},
        **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    }
)


def as_csv(table: Table) -> str:
    """Numbers are written as numbers, with their errors and marks in columns of their own.

    The first column names the rows, so it stays as it is. The byte order mark tells a spreadsheet
    that the text is UTF-8.
    """
    names, *others = list(zip_longest(*_lines(table), fillvalue="")) or [()]
    columns = [names, *(part for column in others for part in _split(column))]
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in zip(*columns, strict=True))
    return f"\ufeff{text.getvalue()}"


def _split(column: Sequence[str]) -> list[list[str]]:
    """A column of cells as one of values, and one for each other part that any cell has."""
    heading, *cells = column
    parts = [_parts(cell) for cell in cells]
    return [
        [name.format(heading).strip(), *(each.get(part, "") for each in parts)]
        for part, name in _PARTS.items()
        if part == "value" or any(each.get(part) for each in parts)
    ]


def _parts(cell: str) -> dict[str, str]:
    found = _MEASURED.fullmatch(cell.strip().replace("−", "-"))
    if not found:
        return {"value": cell}
    numbers = {
        part: Decimal(digits.replace(",", ""))
        for part in ("value", "error", "upper", "last")
        if (digits := found[part])
    }
    if "last" in numbers:
        last, places = numbers.pop("last"), int(numbers["value"].as_tuple().exponent)
        numbers["error"] = last if re.search("[.e]", found["last"]) else last.scaleb(places)
    shift = -2 if found["percent"] else 0
    texts = {part: str(number.scaleb(shift)).lower() for part, number in numbers.items()}
    return texts | {"mark": found["mark"].strip()}


def frame_csv(frame: "pd.DataFrame") -> str:
    """At full precision."""
    return frame.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def as_latex(table: Table, formulas: bool = True) -> str:
    """A tabular with booktabs rules. Without `formulas`, a dollar sign is only a dollar sign."""
    head, *body = (
        " & ".join(_latex(cell, formulas) for cell in row) + r" \\" for row in _lines(table)
    )
    remarks = (table.title, table.note, r"Needs \usepackage{booktabs}.")
    lines = [
        *(f"% {_one_line(remark)}" for remark in remarks if remark),
        rf"\begin{{tabular}}{{{'l' * max(map(len, _lines(table)))}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
    ]
    return "\n".join(lines) + "\n"


def _lines(table: Table) -> list[list[str]]:
    """The heading and the rows, with each mismatch marked as on the page."""
    rows = [
        [
            f"{cell} {MISMATCH}" if (i, j) in table.marked else str(cell)
            for j, cell in enumerate(row)
        ]
        for i, row in enumerate(table.rows)
    ]
    return [list(map(str, table.columns)), *rows]


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not _NUMBER.fullmatch(str(cell)) else cell


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _latex(cell: str, formulas: bool) -> str:
    parts = FORMULA.split(_one_line(cell)) if formulas else [_one_line(cell)]
    return "".join(f"${part}$" if i % 2 else _prose(part) for i, part in enumerate(parts))


def _prose(text: str) -> str:
    """pdfLaTeX stops at a character that it lacks, so it is given that character's number."""
    escaped = MINUS.sub("−", unicodedata.normalize("NFC", text)).translate(_ESCAPES)
    return _FOREIGN.sub(
        lambda c: rf"\ifdefined\Umathchar{{}}{c[0]}\else{{[U+{ord(c[0]):04X}]}}\fi{{}}", escaped
    )
