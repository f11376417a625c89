"""The templates that every page shares. They escape all text."""

import re
import textwrap
from collections import Counter
from decimal import ROUND_CEILING, Context
from functools import cache
from importlib.metadata import version
from itertools import groupby
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from symbvm.reports.rendering import labels, legend, looks, plot, tables
from symbvm.reports.rendering.mathml import typeset


def render(template: str, **values: Any) -> str:
    return _number_downloads(_environment().get_template(template).render(values))


def _number_downloads(page: str) -> str:
    """Give each download a name of its own. Quotation marks in text are escaped, so none match."""
    seen: Counter[str] = Counter()

    def numbered(link: re.Match[str]) -> str:
        seen[link[0]] += 1
        return link[0] if seen[link[0]] == 1 else f"{link[1]}_{seen[link[0]]}{link[2]}"

    return re.sub(r'(<a download="[^".]*)(\.\w+")', numbered, page)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"


def percent_at_most(chance: float) -> str:
    """A bound as a percentage, rounded up to two digits."""
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal(f'{100 * chance:.12g}'):f}%"


def _capitalised(text: str) -> str:
    """`text` with a capital, unless it opens with a symbol such as "n" or "log"."""
    return re.sub(r"^[a-z](?=[a-z]{3}|he )", lambda letter: letter[0].upper(), text)


def _kind(block: object) -> str:
    """The name of the class in `exhibits` to which a block belongs."""
    return next(c.__name__ for c in type(block).__mro__ if c.__module__ == "symbvm.exhibits")


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:80] or "table"


def _data_url(text: str, media_type: str) -> str:
    text = str(text)
    return (
        f"data:{media_type};charset=utf-8,{quote(text, safe=' /=:,;()', errors='backslashreplace')}"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("symbvm.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        as_csv=tables.as_csv,
        as_latex=tables.as_latex,
        capitalised=_capitalised,
        counted=counted,
        data_url=_data_url,
        duration=duration,
        figure=plot.figure,
        percent_at_most=percent_at_most,
        slug=_slug,
        two_lines=lambda text: textwrap.wrap(text, 37, max_lines=2, placeholder="…"),
        kind=_kind,
        unformatted=lambda text: labels.plain(labels.runs(text, formulas=True)),
        by_kind=lambda blocks: [(kind, list(run)) for kind, run in groupby(blocks, _kind)],
        typeset=lambda text, formulas=True: typeset(str(text)) if formulas else text,
    )
    environment.globals.update(
        MISMATCH=tables.MISMATCH,
        looks=looks,
        methods=legend.METHODS,
        scopes=legend.SCOPES,
        state_of=legend.state_of,
        states=legend.STATES,
        typeset=typeset,
        version=version("symbvm"),
    )
    return environment
