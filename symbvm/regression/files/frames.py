"""Sources whose columns have types: frames, dicts of arrays, and files such as Parquet."""

from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symbvm.errors import InputError
from symbvm.regression.files.source import Source
from symbvm.regression.limits import check_bytes


def open_frame(data: Any) -> Source:
    if isinstance(data, pd.DataFrame):
        header = list(map(str, data.columns))
        return Source(header, len(data), lambda ks: _frame({k: data.iloc[:, k] for k in ks}))
    if isinstance(data, Mapping):
        columns = list(data.items())

        def read(chosen: list[int]) -> pd.DataFrame:
            return _frame({k: as_array(*columns[k]) for k in chosen})

        sized = (x for x in data.values() if isinstance(x, Sized) and getattr(x, "shape", True))
        return Source(list(map(str, data)), max(map(len, sized), default=0), read)
    import narwhals as nw

    data = pa.table(data) if isinstance(data, pa.RecordBatch) else data
    frame: Any = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        kind = type(data).__name__
        raise InputError(f"Give a data frame, a dict of arrays or a file's path, not a {kind}.")
    header = frame.collect_schema().names()

    def collect(chosen: list[int]) -> pd.DataFrame:
        part = frame.lazy().select([header[k] for k in chosen]).collect()
        return _frame({k: as_array(header[k], part[header[k]].to_native()) for k in chosen})

    return Source(header, len(frame) if isinstance(frame, nw.DataFrame) else 0, collect)


def as_array(name: object, column: Any) -> Any:
    """A column as pandas can hold it. No integer passes through a float, which would round it."""
    if type(column).__module__.startswith(("polars", "pyarrow")):
        column = _from_arrow(column)
    elif isinstance(column, np.ma.MaskedArray):
        column = column.tolist()
    column = np.array(column, object) if isinstance(column, list | tuple) else column
    if np.ndim(column) != 1:
        raise InputError(f"{name!r} must name exactly one column, with one value a row.")
    return column


def _from_arrow(column: Any) -> Any:
    # Of polars's categories, only an Enum's have an order of their own.
    unordered = str(getattr(column, "dtype", "")).startswith("Categorical")
    array = pa.chunked_array(column.to_arrow()) if hasattr(column, "to_arrow") else column
    if pa.types.is_dictionary(array.type):  # older Arrow converts no unsigned codes
        array = array.cast(pa.dictionary(pa.int32(), array.type.value_type))
    values = array.to_pandas(integer_object_nulls=True)
    return values.astype(object).to_numpy() if unordered else values.array


def _frame(columns: dict[int, Any]) -> pd.DataFrame:
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise InputError(f"The columns must have one length, and theirs are {sorted(lengths)}.")
    for k, column in columns.items():
        if isinstance(getattr(column, "dtype", None), np.dtype) and not column.dtype.isnative:
            columns[k] = column.astype(column.dtype.newbyteorder("="))
    try:
        return pd.DataFrame(columns, copy=False)
    except ValueError as error:
        raise InputError(f"The columns do not line up, as their indexes differ: {error}.") from None


def open_parquet(path: Path) -> Source:
    from pyarrow import parquet

    schema = parquet.read_schema(path)
    header = [name for name in schema.names if not name.startswith("__index_level_")]

    def read(chosen: list[int]) -> pd.DataFrame:
        # Text is read as codes first, since a small file can hold a long label many times.
        types = {header[k]: schema.field(header[k]).type for k in chosen}
        texts = [name for name in types if str(types[name]).endswith(("string", "binary"))]
        table = parquet.read_table(path, columns=list(types), read_dictionary=texts)
        parts = [part for name in texts for part in table[name].chunks]
        lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in parts)
        check_bytes(sum(pc.sum(each, min_count=0).as_py() for each in lengths), unpacked=True)
        table = table.cast(pa.schema(types))
        frame = _frame({k: _from_arrow(table[header[k]]) for k in chosen})
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))

    return Source(header, parquet.read_metadata(path).num_rows, read)
