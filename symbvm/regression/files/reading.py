"""Read the columns that a formula needs from a CSV, TSV, spreadsheet or Parquet file."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from symbvm.errors import InputError
from symbvm.regression.files.cells import Column, decimal_mark, tidy
from symbvm.regression.files.delimited import Text
from symbvm.regression.files.tables import Chooser, check_table
from symbvm.regression.files.workbook import sheets_of
from symbvm.regression.limits import GREATEST_BYTES, GREATEST_SPREADSHEET_BYTES, check_bytes

HEAD_ROWS = 100  # in which the header must lie

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average)\W*", re.IGNORECASE)


def read_table(path: str | PathLike[str], names: Collection[str], choose: Chooser) -> pd.DataFrame:
    """The chosen columns of the table whose header holds `names`, labelled by the file's rows."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    with _reading(path):
        _check_file(path, GREATEST_SPREADSHEET_BYTES if suffix in _SPREADSHEETS else GREATEST_BYTES)
        if suffix in _PARQUET:
            return _read_parquet(path, names, choose)
        grid = _best_sheet(path, names) if suffix in _SPREADSHEETS else Text(path, HEAD_ROWS)
        return _read_grid(grid, names, choose)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (csv.Error, pa.ArrowException, CalamineError, BadZipFile, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {str(error)[:200]}") from None


def _check_file(path: Path, limit: int) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("This is not an ordinary file.")
    if size == 0:
        raise InputError("The file is empty.")
    check_bytes(size, limit)


class _Grid(Protocol):
    """Cells as text. `head` holds the first rows, and `height` is about how many there are."""

    head: list[list[str]]
    height: int
    point_is_decimal: bool

    def below(self, header: int, columns: list[int]) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        """These columns under the header, and the number of each row."""


def _read_grid(grid: _Grid, names: Collection[str], choose: Chooser) -> pd.DataFrame:
    start = max(range(len(grid.head)), key=lambda row: _header_merit(grid.head[row], names))
    header = _respelt(grid.head[start], names)
    roles = choose([name for name in header if name])
    check_table(roles, grid.height - start - 1)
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


def _best_sheet(path: Path, names: Collection[str]) -> _Grid:
    sheets = sheets_of(path, HEAD_ROWS)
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

    schema = parquet.read_schema(path)
    stored = [name for name in schema.names if not name.startswith("__index_level_")]
    header = _respelt(stored, names)
    roles = choose(header)
    chosen = {stored[_position(header, name)]: name for name in roles}
    # Text is read as codes first, since a small file can hold a long label many times.
    texts = [name for name in chosen if schema.field(name).type in _TEXT_TYPES]
    with parquet.ParquetFile(path, read_dictionary=texts) as file:
        check_table(roles, file.metadata.num_rows)
        table = file.read(list(chosen))
    parts = [part for name in texts for part in table[name].chunks]
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in parts)
    check_bytes(sum(pc.sum(each, min_count=0).as_py() for each in lengths), unpacked=True)
    table = table.cast(pa.schema([schema.field(name) for name in table.column_names]))
    frame = table.to_pandas(ignore_metadata=True).rename(columns=chosen)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
