"""Take the columns that a formula needs from a frame, a dict of arrays or a file."""

from collections.abc import Callable, Collection, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from symbvm.errors import InputError
from symbvm.regression.formula.notation import Role
from symbvm.regression.limits import check_size

# Given the names of all the columns, those to take and how each is used.
Chooser = Callable[[list[str]], dict[str, Role]]


def select(data: Any, names: Collection[str], choose: Chooser) -> pd.DataFrame:
    """The chosen columns, as a frame of our own. In a file, `names` mark out the header."""
    if isinstance(data, str | PathLike):
        from symbvm.regression.files.reading import read_table

        return read_table(data, names, choose)
    if not (isinstance(data, Mapping) or hasattr(data, "columns")):
        kind = type(data).__name__
        raise InputError(f"Give a data frame, a dict of arrays or a file's path, not a {kind}.")
    keys = {str(key): key for key in (data if isinstance(data, Mapping) else data.columns)}
    # With no column chosen, the first still tells the rows.
    roles = choose(list(keys))
    chosen = list(roles)
    arrays = {name: _array(name, data[keys[name]]) for name in chosen or list(keys)[:1]}
    lengths = {name: len(column) for name, column in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns must have one length, and theirs are {lengths}.")
    check_table(roles, max(lengths.values(), default=0))
    try:
        return pd.DataFrame(arrays)[chosen]
    except ValueError as error:
        raise InputError(f"The columns do not line up, as their indexes differ: {error}.") from None


def check_table(roles: Mapping[str, Role], rows: int) -> None:
    """Before it is read. Of the columns that hold values, all but the response count as terms."""
    check_size(list(roles.values()).count("term") - 1, rows)


def complete_rows(table: pd.DataFrame) -> np.ndarray:
    """Which rows miss no value."""
    missing = table.isna()
    complete = ~missing.any(axis=1).to_numpy(bool)
    if not complete.any():
        counts = missing.sum().to_dict()
        raise InputError(f"None of the {len(table)} rows is complete. Missing values: {counts}.")
    return complete


def _array(name: str, column: Any) -> Any:
    if np.ndim(column) != 1:
        raise InputError(f"{name!r} must name exactly one column, with one value a row.")
    if not type(column).__module__.startswith("polars"):
        return column
    if type(column.dtype).__name__ == "Enum":
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list())
    return column.to_numpy()
