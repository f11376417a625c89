"""The sizes that a table and a model may have. Each is checked before anything so large is made."""

from symbvm.errors import InputError
from symbvm.machine import memory_limit
from symbvm.samplers.design import GREATEST_ROWS

GREATEST_COLUMNS = 2000
GREATEST_TERMS = 2500  # in a formula, before any are taken out
GREATEST_NUMBERS = 500_000_000  # 4 GB, and a fit holds several copies
GREATEST_EFFECTS = 50  # of each level of a grouping
GREATEST_BYTES = 1_000_000_000  # of a file, and of the text that one unpacks to
GREATEST_SPREADSHEET_BYTES = 50_000_000  # a sheet is held whole, as Python objects
GREATEST_CELLS = 5_000_000  # that are empty, within the rectangle of a sparse sheet
_COPIES = 8  # of the fixed design; a guarded fit peaks at about 10, and a plain one below this


def check_size(columns: int, rows: int) -> None:
    """Of the terms, in which a factor counts all its levels."""
    if rows > GREATEST_ROWS:
        raise InputError(f"There are {rows:,} rows, above the limit of {GREATEST_ROWS:,}.")
    if columns > GREATEST_COLUMNS or columns * rows > GREATEST_NUMBERS:
        raise InputError(
            f"The terms would make about {columns:,} columns of {rows:,} rows. The limits are"
            f" {GREATEST_COLUMNS:,} columns and {GREATEST_NUMBERS:,} numbers in all. A factor with"
            " many levels can be a random effect instead, as in (1 | g)."
        )


def check_memory(columns: int, rows: int) -> None:
    """The system may kill a process that runs out of memory, with no message at all."""
    needed, limit = _COPIES * 8 * columns * rows, memory_limit()
    if needed > limit:
        raise InputError(
            f"A fit of {columns:,} columns of {rows:,} rows needs about {needed / 1e9:.1f} GB of"
            f" memory, and {limit / 1e9:.1f} GB are available. A factor with many levels can be a"
            " random effect instead, as in (1 | g)."
        )


def check_terms(count: int) -> None:
    if count > GREATEST_TERMS:
        raise InputError(f"The formula expands to more terms than the limit of {GREATEST_TERMS:,}.")


def check_effects(count: int, grouping: str) -> None:
    if count > GREATEST_EFFECTS:
        raise InputError(
            f"Each level of {grouping} has {count:,} effects; the limit is {GREATEST_EFFECTS}."
        )


def check_bytes(size: int, limit: int = GREATEST_BYTES, *, unpacked: bool = False) -> None:
    if size > limit:
        raise InputError(
            f"The file {'unpacks to' if unpacked else 'has'} {-(-size // 10**6):,} MB, above the"
            f" limit of {limit // 10**6:,} MB for its kind. Read it yourself, and give symbvm.fit"
            " the data frame."
        )
