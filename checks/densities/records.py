"""A result's JSON record, and the folder that holds it beside its page."""

import json
from abc import abstractmethod
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import mpmath

from symbvm.checks.densities.hypotheses import DIGITS
from symbvm.reports import files
from symbvm.reports.rendering.display import Displayable
from symbvm.symbolic import Estimate

PAGE = "index.html"


class Recorded(Displayable):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, indent=1)


R = TypeVar("R", bound=Recorded)


def written(compute: Callable[[], R], out: str | PathLike[str] | None, record: str) -> R:
    """The result, which also goes to the folder `out`. A bad folder is refused before the work."""
    if out is None:
        return compute()
    folder = Path(out).expanduser()
    files.prepare(folder, [PAGE, record])
    found = compute()
    files.publish(folder, {PAGE: found.to_html(), record: found.to_json() + "\n"})
    return found


def as_record(estimate: Estimate | None) -> dict[str, Any] | None:
    """`text` keeps what a JSON number cannot: infinity, or a size beyond the range of floats."""
    if estimate is None:
        return None
    value, error = float(estimate), float(estimate.error)
    text = mpmath.nstr(estimate.value, DIGITS)
    return {"value": value, "error": error, "text": text, "note": estimate.note}
