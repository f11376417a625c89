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


def first_few(labels: pd.Index) -> str:
    more = f" and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    return ", ".join(map(str, labels[:_LISTED])) + more
