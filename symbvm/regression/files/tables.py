"""The one path from a frame, a dict of arrays or a file to the typed columns of a formula."""

import csv
from collections.abc import Callable, Collection
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from symbvm.errors import InputError
from symbvm.regression import limits
from symbvm.regression.files import stray_rows
from symbvm.regression.files.columns import Column, Role
from symbvm.regression.files.delimited import open_text
from symbvm.regression.files.frames import open_frame, open_parquet
from symbvm.regression.files.source import Source, respelt
from symbvm.regression.files.workbook import open_workbook

# Given the names of all the columns, those to take and how each is used.
Chooser = Callable[[list[str]], dict[str, Role]]

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Each format's name, and its reader if pandas has one.
_FORMATS: dict[str, tuple[str, Callable[[Path], Any] | None]] = {
    ".dta": ("a Stata", pd.read_stata),
    ".sas7bdat": ("a SAS", partial(pd.read_sas, encoding="infer")),
    ".xpt": ("a SAS transport", partial(pd.read_sas, encoding="latin-1")),
    **dict.fromkeys([".sav", ".zsav"], ("an SPSS", pd.read_spss)),
    **dict.fromkeys([".feather", ".arrow"], ("an Arrow", pd.read_feather)),
    **dict.fromkeys([".rds", ".rda", ".rdata"], ("an R data", None)),
    ".por": ("an SPSS portable", None),
    ".json": ("a JSON", None),
}


def select(data: Any, names: Collection[str], choose: Chooser) -> pd.DataFrame:
    """The chosen columns, as a frame of our own. In a file, `names` mark out the header."""
    if not isinstance(data, str | PathLike):
        return _typed(open_frame(data), choose)
    path = Path(data).expanduser()
    try:
        source = _open_file(path, names)
        return _typed(source._replace(header=respelt(source.header, names)), choose)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except MemoryError:  # Arrow's own is also among the errors below
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (csv.Error, pa.ArrowException, CalamineError, BadZipFile, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {str(error)[:200]}") from None


def complete_rows(table: pd.DataFrame) -> np.ndarray:
    """Which rows miss no value."""
    missing = table.isna()
    complete = ~missing.any(axis=1).to_numpy(bool)
    if not complete.any():
        counts = missing.sum().to_dict()
        raise InputError(f"None of the {len(table)} rows is complete. Missing values: {counts}.")
    return complete


def _open_file(path: Path, names: Collection[str]) -> Source:
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not (path.is_file() and size):
        raise InputError("The file is empty." if path.is_file() else "This is no ordinary file.")
    if suffix in _SPREADSHEETS:
        limits.check_bytes(size, limits.GREATEST_SPREADSHEET_BYTES)
        return open_workbook(path, names)
    limits.check_bytes(size)
    if suffix not in _FORMATS:
        return open_parquet(path) if suffix in (".parquet", ".pq") else open_text(path, names)
    kind, reader = _FORMATS[suffix]
    if reader is None:
        raise InputError(f"This is {kind} file, which symbvm does not read. Save it as CSV.")
    try:
        frame = reader(path)
    except Exception as error:  # these readers have no error of their own for a damaged file
        raise InputError(f"Cannot read it as {kind} file: {str(error)[:200]}") from None
    return open_frame(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _typed(source: Source, choose: Chooser) -> pd.DataFrame:
    header = source.header
    roles = choose([name for name in header if name])
    for name in roles:
        if (count := header.count(name)) > 1:
            raise InputError(f"{count} columns are called {name!r}. Rename all but one.")
    limits.check_size(list(roles.values()).count("term") - 1, source.height)
    places = {name: header.index(name) for name in roles}
    # In a sheet, the first column tells an empty row from an incomplete one, and labels any totals.
    first = [0] if header and (source.locale or not roles) else []
    raw = source.read(list(dict.fromkeys([*first, *places.values()])))
    if source.locale:
        raw = raw.loc[(raw.notna() & (raw != "")).any(axis=1).to_numpy(bool)]
        if raw.empty:
            raise InputError("There are no rows below the header.")
    columns = {name: Column(name, raw[k], source.locale) for name, k in places.items()}
    typed = {name: columns[name].typed(role) for name, role in roles.items()}
    table = pd.DataFrame(typed, raw.index)
    if source.locale:
        stray_rows.refuse_summaries(raw[0], table)
        stray_rows.refuse_labels_written_once(table)
    return table
