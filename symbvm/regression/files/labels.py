"""The one rule for labels: when two are the same, and in what order they come.

A label is its spelling. So 7, 7.0 and "7" are one label, and so are a date and its ISO form, but
"1.10" is not "1.1" and "007" is not "7".
"""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd

from symbvm.errors import InputError

_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_WHOLE = re.compile(r"-?\d+\.0+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_OTHER_DATE = re.compile(
    r"(\d\d?|\d{4})([-/]|\. ?)\d\d?\2\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([/.])\d\d?\3\d\d"
    rf"|(\d\d?\W{{1,2}}{_MONTH}|{_MONTH}\W+\d\d?)\W+\d\d"
)
_PLAIN = str.maketrans("−－．０１２３４５６７８９", "--.0123456789")
_ORDERS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y"]


def spell(value: object) -> str:
    if type(value) is str and value.isascii() and value.isalnum():  # most labels, and quickly
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        # A float too large to tell neighbouring ids apart is spelt as a spreadsheet shows it.
        return f"{value:E}" if value + 1 == value else str(int(value))
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value))
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    if not text.isascii():
        text = re.sub(r"\s", " ", unicodedata.normalize("NFC", text)).translate(_PLAIN)
    text = text.strip(" \t\r\n\0")
    if isinstance(value, datetime.date | np.datetime64) or _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            moment = pd.Timestamp(text)
            return str(moment.tz_convert(None) if moment.tz else moment).removesuffix(" 00:00:00")
    return text


def key(label: object) -> str:
    """Equal for the same label."""
    return key_of_spelling(spell(label))


def key_of_spelling(text: str) -> str:
    return text.partition(".")[0] if text.endswith("0") and _WHOLE.fullmatch(text) else text


def in_order(labels: Sequence[str]) -> list[str]:
    """As numbers if all are numbers, and otherwise by code point."""
    numeric = all(map(_DECIMAL.fullmatch, labels))
    return sorted(sorted(labels), key=Decimal) if numeric else sorted(labels)


def as_dates(labels: Iterable[str], name: str) -> pd.DatetimeIndex | None:
    """None unless most labels look like dates. Then all must be, in one order that they settle."""
    texts = pd.Index(list(labels), dtype=object)
    alike = [bool(_ISO_DATE.match(text) or _OTHER_DATE.match(text)) for text in texts]
    if 2 * sum(alike) <= len(texts):
        return None
    words = texts.str.replace(r"\W+", " ", regex=True)
    readings = [pd.to_datetime(words, format=order, errors="coerce") for order in _ORDERS]
    if all(map(_ISO_DATE.fullmatch, texts)):
        readings = [pd.to_datetime(texts, format="ISO8601", errors="coerce")]
    best = min(readings, key=lambda reading: np.count_nonzero(reading.isna()))
    if best.hasnans or any(not (each.hasnans or each.equals(best)) for each in readings):
        doubtful = texts[int(np.argmax(best.isna()))]
        raise InputError(
            f"{name} holds dates, but {doubtful!r} is ambiguous or is no date."
            f" Write each as year-month-day, as in 2024-03-31, or write factor({name})."
        )
    return best


def positions(given: pd.Index, known: pd.Index, name: str) -> np.ndarray:
    """Where each label of new rows stands among the fit's labels, or -1."""
    ours, theirs = list(map(key, given)), list(map(key, known))
    place = {label: k for k, label in enumerate(theirs)}
    for dated, other in (ours, theirs), (theirs, ours):
        if all(map(_ISO_DATE.fullmatch, dated)) and not place.keys() >= set(ours):
            dates = as_dates(other, name)
            other[:] = other if dates is None else map(key, dates)
            place = {label: k for k, label in enumerate(theirs)}
    # A column that was stored as numbers has lost its spelling, so it is matched by value.
    by_value = given.dtype.kind in "biuf" or known.dtype.kind in "biuf"
    alike: dict[object, list[int]] = {}
    for k, label in enumerate(theirs):
        alike.setdefault(_value(label) if by_value else label.casefold(), []).append(k)

    def find(label: str) -> int:
        near = alike.get(_value(label) if by_value else label.casefold(), [])
        if label in place and (len(near) == 1 or given.dtype.kind != "f"):
            return place[label]
        if not near or (by_value and len(near) == 1):
            return near[0] if near else -1
        raise InputError(
            f"{name} holds {label!r}, which may or may not be the fit's"
            f" {' or '.join(repr(theirs[k]) for k in near)}. Spell it as the fit does, as text."
        )

    return np.array(list(map(find, ours)), np.intp)


def _value(label: str) -> object:
    return Decimal(label) if _DECIMAL.fullmatch(label) else label.casefold()
