"""The cells of a spreadsheet."""

import re
import zipfile
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import python_calamine as calamine

from symbvm.errors import InputError
from symbvm.regression.files.numbers import Locale
from symbvm.regression.files.source import HEAD_ROWS, Source, header_merit, header_row, respelt
from symbvm.regression.limits import GREATEST_CELLS, check_bytes

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def open_workbook(path: Path, names: Collection[str]) -> Source:
    """The one sheet that has the formula's columns."""
    if zipfile.is_zipfile(path):
        _check_extent(path)
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    merges = path.suffix.lower() != ".ods"  # whose merged cells calamine does not report
    sheets = {
        name: _open_sheet(book.get_sheet_by_name(name, load_merged_cells=merges), names)
        for name in book.sheet_names
    }
    complete = [name for name in sheets if set(names) <= set(respelt(sheets[name].header, names))]
    if len(complete) > 1:
        raise InputError(
            f"The sheets {', '.join(map(repr, complete))} each have the formula's columns."
            " Save the one that you mean as a file of its own."
        )
    return max(sheets.values(), key=lambda sheet: header_merit(sheet.header, names))


def _check_extent(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out can take gigabytes."""
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), unpacked=True)
        for name in filter(re.compile(r"xl/worksheets/.*\.xml").fullmatch, archive.namelist()):
            count, last, right = 0, 0, b""
            with archive.open(name) as sheet:
                for part in iter(partial(sheet.read, 1 << 22), b""):
                    if cells := _FILLED_CELL.findall(part):
                        count, last = count + len(cells), max(last, int(cells[-1][1]))
                        right = max(right, *dict(cells), key=lambda x: (len(x), x))
            width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(right)))
            if last * width > GREATEST_CELLS + 4 * count:
                raise InputError(
                    f"A sheet reaches to column {right.decode()} and row {last}, but is nearly"
                    " empty. Delete the stray cells beyond the table."
                )


def _open_sheet(sheet: calamine.CalamineSheet, names: Collection[str]) -> Source:
    rows = partial(sheet.to_python, False, preserve_errors=True)
    head = [[x if isinstance(x, str) else "" for x in row] for row in rows(HEAD_ROWS)] or [[]]
    start = header_row(head, names)

    def read(chosen: list[int]) -> pd.DataFrame:
        every = rows(None)
        columns = {k: np.array([_value(row[k]) for row in every], object) for k in chosen}
        with suppress(calamine.MergedCellsNotLoaded, calamine.MergedCellsNotSupported):
            for (top, left), (bottom, _) in sheet.merged_cell_ranges:
                if left in columns and top < len(every):
                    columns[left][top : bottom + 1] = columns[left][top] if top > start else None
        return pd.DataFrame(columns, range(1, len(every) + 1), dtype=object).iloc[start + 1 :]

    header = [str(_value(x) or "").removesuffix(".0") for x in (rows(start + 1) or [[]])[start]]
    locale = Locale.of(chain.from_iterable(head[start + 1 :]), point_is_decimal=False)
    return Source(header, sheet.height - start - 1, read, locale)


def _value(cell: object) -> object:
    return cell.value if isinstance(cell, calamine.CellError) else None if cell == "" else cell
