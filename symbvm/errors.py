"""The errors that every layer raises, and the refusals that they share."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class ResourceError(RuntimeError):
    """The input was sound, but something that the run relied on has failed."""


def require_count(name: str, value: object, least: int, greatest: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if int(value) > greatest:
        raise InputError(f"{name}={value} is above the limit of {greatest:,} for this model.")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to a misspelt one, or "" if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = [repr(by_folded[name]) for name in get_close_matches(typed.casefold(), by_folded)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
