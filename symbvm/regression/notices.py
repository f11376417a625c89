"""What a fit has to tell its user."""

from typing import NamedTuple


class Notice(NamedTuple):
    """`code` is stable, for programs; `cause` and `remedy` are sentences, for people."""

    code: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"
