"""The cells of a CSV or TSV file, as text."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from symbvm.errors import InputError
from symbvm.regression.files.numbers import Locale
from symbvm.regression.files.source import HEAD_ROWS, Source, header_merit, header_row

_LONGEST_LINE = 1 << 20


def open_text(path: Path, names: Collection[str]) -> Source:
    content = _as_utf8(path.read_bytes())
    lines = list(islice(_lines(content), HEAD_ROWS))
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))
    text = max((_Text(lines, delimiter, names) for delimiter in ",;\t|"), key=_Text.merit)
    cells = chain.from_iterable(text.head[text.start + 1 :])
    height = content.count(b"\n") + (content[-1:] != b"\n") - text.ends[text.start]
    locale = Locale.of(cells, text.delimiter == "," or len(text.header) == 1)
    return Source(text.header, height, lambda chosen: text.read(content, chosen, height), locale)


def _as_utf8(content: bytes) -> bytes:
    known = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    found = chardet.detect(content, max_bytes=len(content), include_encodings=known)["encoding"]
    if found is None:
        raise InputError(
            "This is not text in UTF-8, UTF-16 or Windows-1252. Unpack it if it is compressed, save"
            " it as CSV in UTF-8, or give a file of another format its usual ending."
        )
    text = content.decode(found).replace("\0", "").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()


def _lines(content: bytes) -> Iterator[str]:
    for line in io.BytesIO(content):
        if len(line) > _LONGEST_LINE:
            raise InputError(f"A line has over {_LONGEST_LINE:,} bytes, so this is not a table.")
        yield line.decode()


class _Text:
    """The first rows, as one delimiter splits them. Row k of `head` ends on line `ends[k]`."""

    def __init__(self, lines: list[str], delimiter: str, names: Collection[str]) -> None:
        self.lines, self.delimiter, self.names = lines, delimiter, names
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(row, reader.line_num) for row in reader] or [([], 0)]
        self.head, self.ends = [row for row, _ in rows], [end for _, end in rows]
        self.start = header_row(self.head, names)
        self.header = self.head[self.start]
        self.body = [k for k in range(self.start + 1, len(rows)) if any(self.head[k])]

    def merit(self) -> tuple[int, ...]:
        """The right delimiter brings out the formula's names, over rows of the header's width."""
        held, words = header_merit(self.header, self.names)
        width = len(self.header)
        return held, width > 1, sum(len(self.head[k]) == width for k in self.body), words

    def read(self, content: bytes, chosen: list[int], height: int) -> pd.DataFrame:
        shift, width = self._layout()
        first, wanted = self.ends[self.start] + 1, [str(column + shift) for column in chosen]
        blank: list[int] = []
        faults: list[str] = []

        def on_invalid(row: Any) -> str:
            if not row.text.strip(self.delimiter + ' \t"'):
                blank.append(row.number)
                return "skip"
            split = self.delimiter == "," and row.actual_columns > width
            faults.append(
                f"Row {row.number} has {row.actual_columns} cell(s) where {width} are expected:"
                f" {row.text[:80]!r}. "
                + ("A cell with a comma needs quotes." if split else "Correct or remove it.")
            )
            return "error"

        table = None
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                # Without threads, an invalid row is told by its number.
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=4 * _LONGEST_LINE,
                    skip_rows=first - 1,
                    column_names=list(map(str, range(width))),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_invalid,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                ),
            )
        if table is None or len(table) + len(blank) < height:
            self._refuse_swallowed_rows(content, first, width)
        if table is None:
            raise InputError(faults[0] if faults else "The text cannot be split into rows.")
        rows = np.delete(np.arange(len(table) + len(blank)), np.array(blank, int) - first) + first
        # After a space, as in `1, "a"`, quotes are left in the cell.
        cells = (pc.ascii_trim_whitespace(column) for column in table.columns)
        cells = (_unquoted(column) for column in cells)
        arrays = map(pd.arrays.ArrowExtensionArray, cells)
        return pd.DataFrame(dict(zip(chosen, arrays, strict=True)), rows)

    def _refuse_swallowed_rows(self, content: bytes, first: int, width: int) -> None:
        """A quotation may hold line breaks, but not lines that are whole rows by themselves."""
        spanned: list[str] = []

        def lines() -> Iterator[str]:
            for line in islice(_lines(content), first - 1, None):
                if (
                    spanned
                    and min(x.count(self.delimiter) for x in (spanned[0], line)) >= width - 1
                ):
                    raise InputError(
                        f"A quotation mark is never closed in row {row}, so the rows below it would"
                        " be lost. If it is a ditto mark or stands for inches, write that out."
                    )
                spanned.append(line)
                yield line
            if len(spanned) > 1:
                raise InputError(f"A quotation mark is never closed in row {row}.")

        row = first
        for _ in csv.reader(lines(), delimiter=self.delimiter):
            row += 1
            spanned.clear()

    def _layout(self) -> tuple[int, int]:
        """The number of cells before the header's first column, and of cells in a row."""
        width, rows = len(self.header), [self.head[k] for k in self.body]
        if not rows:
            raise InputError("There are no rows below the header.")
        if all(len(row) == width - 1 for row in rows) and not self.header[-1]:
            return 0, width - 1
        if any(len(row) != width + 1 for row in rows):
            return 0, width
        if not any(row[-1] for row in rows):
            return 0, width + 1
        # R gives row names no heading. Its quotes tell them from the start of a decimal comma.
        if self.delimiter != "," or self.lines[self.ends[self.body[0] - 1]].startswith('"'):
            return 1, width + 1
        return 0, width


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    quoted = pc.any(pc.starts_with(cells, '"')).as_py()
    return pc.replace_substring_regex(cells, '^"(.*)"$', r"\1") if quoted else cells
