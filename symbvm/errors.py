"""The error that every layer raises for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a misspelt one, or "" if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = [repr(by_folded[name]) for name in get_close_matches(typed.casefold(), by_folded)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
