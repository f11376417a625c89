"""The cells of a CSV or TSV file, as text."""

import csv
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from symbvm.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_CHARACTERS = 8000  # for the dialect
_LONGEST_LINE = 1 << 20


class Text:
    """`head` holds the first `head_rows` rows."""

    def __init__(self, path: Path, head_rows: int) -> None:
        self.path = path
        self.encoding, self.quotes, self.height = _survey(path)
        with path.open(encoding=self.encoding) as file:
            lines = list(islice(iter(partial(file.readline, _LONGEST_LINE), ""), head_rows))
        if max(map(len, lines), default=0) == _LONGEST_LINE:
            raise InputError(
                f"A line has over {_LONGEST_LINE:,} characters, so this is not a table."
            )
        self.lines = [line.replace("\0", "") for line in lines]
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
        if self.quotes % 2 and rows[-1] < self.height:
            raise InputError(
                f"A quotation mark is never closed, so {self.height - rows[-1]} line(s) would"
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


def _survey(path: Path) -> tuple[str, int, int]:
    """The encoding, and the numbers of quotation marks and of lines."""
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(
            "This is not text in UTF-8, UTF-16 or Windows-1252. Unpack it if it is compressed, save"
            " it as CSV in UTF-8, or give a spreadsheet or Parquet file its usual ending."
        )
    return found["encoding"], content.count(b'"'), content.count(b"\n")
