"""Results as the types that every JSON reader accepts."""

import math
from dataclasses import fields, is_dataclass
from numbers import Integral
from typing import Any


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON, where a number that is not finite becomes null."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "__iter__"):
        return [plain(item) for item in value]
    try:
        return float(value) if math.isfinite(value) else None
    except TypeError:  # such as a complex number in a plot, which must not cost a run its report
        return str(value)
