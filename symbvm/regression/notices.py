"""What a fit has to tell its user."""

from typing import NamedTuple

import pandas as pd

_LISTED = 5


class Notice(NamedTuple):
    """`code` is stable, for programs; `cause` and `remedy` are sentences, for people."""

    code: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


def first_few(noun: str, labels: pd.Index) -> str:
    """As in "row 7", or "rows 1, 2, 3, 4, 5 and 6 more"."""
    more = f" and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    return f"{noun}{'s' * (len(labels) > 1)} {', '.join(map(str, labels[:_LISTED]))}{more}"
