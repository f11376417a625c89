"""Read the columns that a formula needs from a CSV, TSV, spreadsheet or Parquet file."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import python_calamine

from symbvm.errors import InputError
from symbvm.regression.cells import Column, decimal_mark, tidy
from symbvm.regression.tables import Chooser

GREATEST_BYTES = 1_000_000_000
GREATEST_SPREADSHEET_BYTES = 50_000_000  # compressed; a sheet is held whole, as Python objects
HEAD_ROWS = 100  # in which the header must lie

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_CHARACTERS = 8000  # for the dialect
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\W*", re.IGNORECASE)


def read_table(path: str | PathLike[str], names: Collection[str], choose: Chooser) -> pd.DataFrame:
    """The chosen columns of the table whose header holds `names`, labelled by the file's rows."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    with _reading(path):
        _check_size(path, GREATEST_SPREADSHEET_BYTES if suffix in _SPREADSHEETS else GREATEST_BYTES)
        if suffix in _PARQUET:
            return _read_parquet(path, names, choose)
        grid = _best_sheet(path, names) if suffix in _SPREADSHEETS else _Text(path)
        return _read_grid(grid, names, choose)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (csv.Error, pa.ArrowException, python_calamine.CalamineError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {str(error)[:200]}") from None


def _check_size(path: Path, limit: int) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("This is not an ordinary file.")
    if size == 0:
        raise InputError("The file is empty.")
    if size > limit:
        raise InputError(
            f"The file has {size / 1e6:,.0f} MB, above the limit of {limit / 1e6:,.0f} MB for its"
            " kind. Read it yourself, and give symbvm.fit the data frame."
        )


class _Grid(Protocol):
    """Cells as text. `head` holds the first rows."""

    head: list[list[str]]
    point_is_decimal: bool

    def below(self, header: int, columns: list[int]) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        """These columns under the header, and the number of each row."""


def _read_grid(grid: _Grid, names: Collection[str], choose: Chooser) -> pd.DataFrame:
    start = max(range(len(grid.head)), key=lambda row: _header_merit(grid.head[row], names))
    header = _respelt(grid.head[start], names)
    roles = choose([name for name in header if name])
    # The first column tells an empty row from an incomplete one, and it labels any totals.
    first = next(column for column, name in enumerate(header) if name)
    columns = list(dict.fromkeys([first, *(_position(header, name) for name in roles)]))
    read, rows = grid.below(start, columns)
    cells = {column: tidy(read.pop(0)) for column in columns}
    filled = np.any([pc.not_equal(each, "").to_numpy() for each in cells.values()], axis=0)
    if not filled.any():
        raise InputError("There are no rows below the header.")
    if not filled.all():
        cells, rows = {column: each.filter(filled) for column, each in cells.items()}, rows[filled]

    mark = decimal_mark(cell.strip() for row in grid.head[start + 1 :] for cell in row)
    _refuse_totals_label(cells[first], rows[-1])
    values = {}
    for name, role in roles.items():
        column = Column(name, cells.pop(header.index(name)), rows, mark, grid.point_is_decimal)
        values[name] = column.values(role)
        if role == "term" and values[name].dtype.kind in "if":
            _refuse_sum(name, values[name])
    return pd.DataFrame(values, rows, copy=False)


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().strip(' "').split())


def _header_merit(row: Sequence[str], names: Collection[str]) -> tuple[int, int]:
    """How many of the names the row holds, and then how many words."""
    held = set(map(_key, row)) & set(map(_key, names))
    return len(held), sum(cell.strip()[:1].isalpha() for cell in row)


def _respelt(cells: Sequence[str], names: Collection[str]) -> list[str]:
    """The header, in the formula's spelling where only letter case or spacing differs."""
    header = [cell.strip() for cell in cells]
    absent = {_key(name): name for name in sorted(names) if name not in header}
    return [cell if cell in names else absent.get(_key(cell), cell) for cell in header]


def _position(header: list[str], name: str) -> int:
    if header.count(name) > 1:
        raise InputError(f"{header.count(name)} columns are called {name!r}. Rename all but one.")
    return header.index(name)


def _refuse_totals_label(cells: pa.ChunkedArray, row: int) -> None:
    label = cells[-1].as_py()
    if _TOTAL.fullmatch(label) and pc.index(cells, label).as_py() == len(cells) - 1:
        raise InputError(f"Row {row}, {label!r}, seems to sum up the others. Remove it.")


def _refuse_sum(name: str, column: pd.Series) -> None:
    values = column.to_numpy(float, na_value=0)
    last, others = values[-1], values[:-1]
    is_sum = np.isfinite(values).all() and abs(last - others.sum()) < 1e-4 * abs(last)
    if is_sum and abs(last) > 2 * np.abs(others).max():
        raise InputError(
            f"Row {column.index[-1]} seems to hold totals: its {name} is the sum of all the others."
            " Remove it, or move it up if it is an observation."
        )


class _Text:
    """Delimited text."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        encoding = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)[
            "encoding"
        ]
        self.quotes, self.line_count = content.count(b'"'), content.count(b"\n")
        if encoding is None:
            raise InputError(
                "This is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8, or"
                " give a spreadsheet or Parquet file its usual ending."
            )
        self.path, self.encoding = path, encoding
        with path.open(encoding=self.encoding) as file:
            self.lines = [line.replace("\0", "") for line in islice(file, HEAD_ROWS)]
        sample = "".join(self.lines[:2]) + "".join(self.lines[2:])[:_SAMPLE_CHARACTERS]
        dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|")
        if dialect is None:
            raise InputError("Cannot tell what separates the columns. Save the table as CSV.")
        self.delimiter = dialect.delimiter or "\t"
        self.point_is_decimal = self.delimiter == ","
        reader = csv.reader(self.lines, delimiter=self.delimiter, skipinitialspace=True)
        self.head: list[list[str]] = []
        self.ends: list[int] = []  # the line on which each row of the head ends
        for row in reader:
            self.head.append(row)
            self.ends.append(reader.line_num)

    def below(self, header: int, columns: list[int]) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        shift, width = self._layout(header)
        first = self.ends[header] + 1
        table, blank = self._parse(first, width, [str(column + shift) for column in columns])
        rows = np.arange(first, first + len(table) + len(blank))
        if self.quotes % 2 and rows[-1] < self.line_count:
            raise InputError(
                f"A quotation mark is never closed, so {self.line_count - rows[-1]} line(s) would"
                f" be lost. Look at row {rows[-1]} and those above it."
            )
        return table.columns, np.delete(rows, np.array(blank, int) - first)

    def _parse(self, first: int, width: int, chosen: list[str]) -> tuple[pa.Table, list[int]]:
        """The chosen columns from line `first` on, and the numbers of the blank rows left out."""
        blank: list[int] = []
        faults: list[str] = []

        def on_invalid(row: Any) -> str:
            if not row.text.strip(self.delimiter + ' \t"\x1a'):
                blank.append(row.number)
                return "skip"
            split = self.delimiter == "," and row.actual_columns > width
            faults.append(
                f"Row {row.number} has {row.actual_columns} cell(s) where {width} are expected:"
                f" {row.text[:80]!r}. "
                + ("A cell with a comma needs quotes." if split else "Correct or remove it.")
            )
            return "error"

        reading = pyarrow.csv.ReadOptions(
            use_threads=False,  # which keeps the numbers of invalid rows
            skip_rows=first - 1,
            column_names=list(map(str, range(width))),
            encoding=self.encoding.lower().removesuffix("-sig"),
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_invalid,
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(chosen, pa.string()), include_columns=chosen
        )
        try:
            return pyarrow.csv.read_csv(self.path, reading, parsing, as_text), blank
        except pa.ArrowInvalid:
            if faults:
                raise InputError(faults[0]) from None
            raise

    def _layout(self, header: int) -> tuple[int, int]:
        """The number of cells before the header's first column, and of cells in a row."""
        width = len(self.head[header])
        body = [row for row in range(header + 1, len(self.head)) if any(self.head[row])]
        if not body:
            raise InputError("There are no rows below the header.")
        rows = [self.head[row] for row in body]
        if all(len(row) == width - 1 for row in rows) and not self.head[header][-1]:
            return 0, width - 1
        if any(len(row) != width + 1 for row in rows):
            return 0, width
        if not any(row[-1] for row in rows):
            return 0, width + 1
        # R gives row names no heading. Its quotes tell them from the start of a decimal comma.
        if self.delimiter != "," or self.lines[self.ends[body[0] - 1]].startswith('"'):
            return 1, width + 1
        return 0, width


class _Sheet:
    """A sheet of a workbook."""

    point_is_decimal = False

    def __init__(self, sheet: python_calamine.CalamineSheet) -> None:
        self.sheet = sheet
        self.head = [list(map(_cell_text, row)) for row in self._rows(HEAD_ROWS)] or [[]]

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


def _best_sheet(path: Path, names: Collection[str]) -> _Sheet:
    with path.open("rb") as file:
        book = python_calamine.CalamineWorkbook.from_filelike(file)
    sheets = {
        name: _Sheet(book.get_sheet_by_name(name, load_merged_cells=False))
        for name in book.sheet_names
    }
    merits = {
        name: max(_header_merit(row, names) for row in sheet.head) for name, sheet in sheets.items()
    }
    complete = [name for name, (held, _) in merits.items() if held == len(set(map(_key, names)))]
    if len(complete) > 1:
        raise InputError(
            f"The sheets {', '.join(map(repr, complete))} each have the formula's columns."
            " Save the one that you mean as a file of its own."
        )
    return sheets[max(merits, key=merits.__getitem__)]


def _read_parquet(path: Path, names: Collection[str], choose: Chooser) -> pd.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        header = _respelt(stored, names)
        chosen = {stored[_position(header, name)]: name for name in choose(header)}
        table = file.read(list(chosen)).to_pandas(ignore_metadata=True)
    return table.rename(columns=chosen).set_axis(pd.RangeIndex(1, len(table) + 1))
