"""A table as CSV and as LaTeX, for a reader to download."""

import csv
import io
from typing import TYPE_CHECKING

from symbvm.checks.exhibits import Table
from symbvm.reports.mathml import FORMULA

if TYPE_CHECKING:
    import pandas as pd

_SPECIAL = {character: rf"\{character}" for character in "&%#_{}$"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": "$<$",
    ">": "$>$",
    "±": r"$\pm$",
    "−": "$-$",
}


def as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([table.columns, *table.rows])
    return text.getvalue()


def frame_csv(frame: "pd.DataFrame") -> str:
    """At full precision. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    return frame.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")


def as_latex(table: Table) -> str:
    """A tabular with booktabs rules. Other Unicode is kept, as XeLaTeX and LuaLaTeX read it."""
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [table.columns, *table.rows])
    begin = rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}"
    lines = [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _latex(cell: str) -> str:
    parts = FORMULA.split(str(cell))
    escapes = str.maketrans(_SPECIAL)
    return "".join(
        f"${part}$" if i % 2 else part.translate(escapes) for i, part in enumerate(parts)
    )
