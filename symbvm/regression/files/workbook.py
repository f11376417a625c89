"""The cells of a spreadsheet, as text."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import python_calamine

from symbvm.regression.limits import check_bytes


class Sheet:
    """`head` holds the first `head_rows` rows."""

    point_is_decimal = False

    def __init__(self, sheet: python_calamine.CalamineSheet, head_rows: int) -> None:
        self.sheet, self.height = sheet, sheet.height
        self.head = [list(map(_cell_text, row)) for row in self._rows(head_rows)] or [[]]

    def below(self, header: int, columns: list[int]) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        rows = self._rows(None)[header + 1 :]
        cells = [[_cell_text(row[column]) for row in rows] for column in columns]
        numbers = np.arange(len(rows)) + header + 2
        return [pa.chunked_array([each], pa.string()) for each in cells], numbers

    def _rows(self, count: int | None) -> list[list[Any]]:
        return self.sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)


def _cell_text(cell: object) -> str:
    if isinstance(cell, python_calamine.CellError):
        return cell.value
    if isinstance(cell, float):
        # With an exponent, a true number cannot be taken for one with thousands marks.
        return str(int(cell)) if cell.is_integer() else np.format_float_scientific(cell, trim="0")
    return str(cell)


def sheets_of(path: Path, head_rows: int) -> dict[str, Sheet]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), unpacked=True)
    with path.open("rb") as file:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
    return {
        name: Sheet(book.get_sheet_by_name(name, load_merged_cells=False), head_rows)
        for name in book.sheet_names
    }
