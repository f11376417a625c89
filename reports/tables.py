"""A table as CSV and as LaTeX, for a reader to download."""

import csv
import io
import re
import unicodedata
from typing import TYPE_CHECKING

from symbvm.exhibits import Table
from symbvm.reports.mathml import FORMULA, MINUS

if TYPE_CHECKING:
    import pandas as pd

MISMATCH = "≠"
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(e[-+]?\d+)?")

_SYMBOLS = {
    **{sign: sign for sign in "<>|"},
    **{"±": r"\pm", "−": "-", "×": r"\times", "·": r"\cdot", "√": r"\surd", "∞": r"\infty"},
    **{"≠": r"\neq", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "∝": r"\propto", "′": "'"},
    **{"†": r"\dagger", "→": r"\to", "λ": r"\lambda", "Λ": r"\Lambda"},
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
    """The byte order mark tells a spreadsheet that the text is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in _lines(table))
    return f"\ufeff{text.getvalue()}"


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
    return "".join(
        f"${part}$" if i % 2 else MINUS.sub("−", part).translate(_ESCAPES)
        for i, part in enumerate(parts)
    )
