"""A document as plain text. Plots and cards are left out."""

import textwrap
from itertools import groupby

from symbvm.exhibits import Block, Document, Facts, Heading, Table, Text

WIDTH = 100


def as_text(document: Document) -> str:
    """An alert comes before all else, and a heading stays with what follows it."""
    alerts = [b for b in document.blocks if isinstance(b, Text) and b.tone == "alert"]
    blocks = [*alerts, Heading(document.title), *(b for b in document.blocks if b not in alerts)]
    parts = []
    for _, neighbours in groupby(blocks, lambda b: b.tone if isinstance(b, Text) else id(b)):
        group = list(neighbours)
        if lines := [line for block in group for line in _lines(block)]:
            parts += ["\n".join(lines), "\n" if isinstance(group[0], Heading) else "\n\n"]
    return "".join(parts[:-1])


def _lines(block: Block) -> list[str]:
    match block:
        case Heading(text):
            return wrapped(text)
        case Text(text, tone, indent):
            return wrapped(f"Warning: {text}" if tone == "warning" else text, indent)
        case Facts(items):
            width = max(map(len, items), default=0) + 2
            facts = (f"{name + ':':{width}}{fact}" for name, fact in items.items())
            return [line for fact in facts for line in wrapped(fact, hanging=width)]
        case Table():
            return [*wrapped(block.title), *_aligned(block), *wrapped(block.note)]
    return []


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def wrapped(text: str, indent: int = 0, hanging: int = 2) -> list[str]:
    first, rest = " " * indent, " " * (indent + hanging)
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=rest)


def _aligned(table: Table) -> list[str]:
    """The first column names the rows, and the others hold numbers."""
    rows = [list(map(printable, row)) for row in (table.columns, *table.rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]
