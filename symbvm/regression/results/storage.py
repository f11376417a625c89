"""Save a fit and load it again, without pickle.

The file is a zip archive. `fit.json` holds the format's number and the fit as a tree, in which a
record is {"is": its name, **its fields}; large arrays lie beside it as .npy files. Only the
records of `schema` are ever built.
"""

import io
import json
import zipfile
import zlib
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from symbvm.atomic import replace_files
from symbvm.errors import InputError
from symbvm.regression.results.record import FitRecord
from symbvm.regression.results.schema import FORMAT, RECORDS, STORED_NAMES

GREATEST_BYTES = 8_000_000_000  # once unpacked

_TREE = "fit.json"
_SMALL = 64  # numbers in an array that is written into the tree


def to_bytes(fit: FitRecord) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        tree = {"format": FORMAT, "symbvm": version("symbvm"), "fit": _Writer(archive).write(fit)}
        archive.writestr(_TREE, json.dumps(tree), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def save(fit: FitRecord, path: str | PathLike[str]) -> None:
    try:
        replace_files({Path(path).expanduser(): to_bytes(fit)})
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def read(path: str | PathLike[str]) -> FitRecord:
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > GREATEST_BYTES:
                raise InputError(f"{path} unpacks to over {GREATEST_BYTES / 1e9:g} GB.")
            tree = json.loads(archive.read(_TREE))
            if tree["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {tree['format']}, from symbvm {tree['symbvm']}, and this"
                    f" release reads up to format {FORMAT}. Upgrade symbvm."
                )
            fit = _Reader(archive).read(tree["fit"])
            if not isinstance(fit, FitRecord):
                raise TypeError("it holds something else")
            return fit
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a saved fit, or is damaged: {error}.") from None


class _Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.written: dict[int, tuple[str, np.ndarray]] = {}  # holding an array keeps its id unique

    def write(self, value: Any) -> Any:
        if stored := STORED_NAMES.get(FitRecord if isinstance(value, FitRecord) else type(value)):
            fields = RECORDS[stored].fields
            return {"is": stored} | {name: self.write(getattr(value, name)) for name in fields}
        match value:
            case np.generic():
                return value.item()
            case None | int() | float() | str():
                return value
            case list():
                return [self.write(item) for item in value]
            case tuple():
                return {"is": "tuple", "items": self.write(list(value))}
            case np.ndarray():
                return self._array(value)
            case pd.Index():
                return self._index(value)
            case pd.DataFrame():
                columns = [(name, *_plain(column)) for name, column in value.items()]
                return {
                    "is": "table",
                    "index": self._index(value.index),
                    "columns": self.write(columns),
                }
        raise TypeError(f"A {type(value).__name__} cannot be saved.")

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if 0 < array.size <= _SMALL and array.dtype.kind in "bif":
            return {"is": "array", "dtype": array.dtype.name, "values": array.tolist()}
        if id(array) not in self.written:
            self.written[id(array)] = name, _ = f"{len(self.written)}.npy", array
            with self.archive.open(name, "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
        return {"is": "array", "file": self.written[id(array)][0]}

    def _index(self, index: pd.Index) -> dict[str, Any]:
        if isinstance(index, pd.MultiIndex):
            parts = [index.get_level_values(k) for k in range(index.nlevels)]
            return {"is": "multi-index", "parts": self.write(parts)}
        labels: Any = np.asarray(index)
        if labels.dtype.kind not in "biufmM":
            labels = [x if isinstance(x, int | float | str | None) else str(x) for x in index]
        name = None if index.name is None else str(index.name)
        return {"is": "index", "labels": self.write(labels), "name": name}


def _plain(column: pd.Series) -> tuple[np.ndarray, pd.Index | None]:
    """A column as numbers or logical values; or else as codes, with their labels in order."""
    kind = pd.api.types.infer_dtype(column)
    if kind in ("integer", "floating", "boolean", "mixed-integer-float", "decimal", "datetime64"):
        values = column.infer_objects().to_numpy()
        return values.astype(float) if values.dtype == object else values, None
    codes, labels = pd.factorize(column, sort=True)
    return codes, pd.Index(np.asarray(labels))


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.arrays: dict[str, np.ndarray] = {}

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        fields = {name: self.read(value) for name, value in node.items() if name != "is"}
        match node["is"]:
            case "tuple":
                return tuple(fields["items"])
            case "array" if "file" in fields:
                return self._array(fields["file"])
            case "array":
                return np.array(fields["values"], fields["dtype"])
            case "index":
                return pd.Index(fields["labels"], name=fields["name"])
            case "multi-index":
                return pd.MultiIndex.from_arrays(fields["parts"])
            case "table":
                columns = {
                    name: values if labels is None else pd.Categorical.from_codes(values, labels)
                    for name, values, labels in fields["columns"]
                }
                return pd.DataFrame(columns, fields["index"])
        return RECORDS[node["is"]].kind(**fields)

    def _array(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            self.arrays[name] = np.load(io.BytesIO(self.archive.read(name)), allow_pickle=False)
        return self.arrays[name]
