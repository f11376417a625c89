"""Input past a limit of docs/reference.md is refused before anything of its size is made."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import symbvm
from symbvm.regression import limits

NAMES = [f"x{j}" for j in range(100)]


def assert_refused_at_once(cause, formula, data, **options):
    fit = symbvm.fit
    tracemalloc.start()
    try:
        with pytest.raises(symbvm.InputError, match=cause):
            fit(formula, data, **options)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("x0" + " " * 20_000, "at most 20000 characters"),
        (f"({'+'.join(NAMES)})^5", "more terms than the limit"),
        (f"({'+'.join(NAMES)})^5^1", "more terms than the limit"),
        ("*".join(NAMES), "more terms than the limit"),
        ("factor(many)", "about 2,001 columns"),
        ("poly(x0, 10000)", "about 10,000 columns"),
        ("bs(x0, 10000)", "about 10,000 columns"),
        ("(factor(some) | few)", "1,000 effects; the limit is 50"),
        ("I(1e61 * x0)", "beyond 1e"),
        ("I(1e-62 * x0)", "beyond 1e"),
    ],
    ids=lambda text: text[-20:].strip(),
)
def test_a_model_too_large(terms, cause, rng):
    row, (x, y) = np.arange(20_000), rng.standard_normal((2, 20_000))
    table = dict.fromkeys(NAMES, x) | {"y": y, "many": row % 2000, "some": row % 1000}
    assert_refused_at_once(cause, f"y ~ {terms}", table | {"few": row % 7})


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [(10**8 + 1, 1, "100,000,001 rows"), (10**7, 51, "51 columns"), (10, 5000, "more terms")],
)
def test_a_table_too_large(rows, columns, cause):
    table = dict.fromkeys(["y", *(f"x{j}" for j in range(columns))], np.broadcast_to(1.0, rows))
    assert_refused_at_once(cause, "y ~ .", table)


def test_a_design_too_large_for_the_memory(rng, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 3e9)
    table = {"y": rng.normal(size=400_000), "g": np.arange(400_000) % 300}
    assert_refused_at_once("300 columns of 400,000 rows needs about", "y ~ factor(g)", table)


@pytest.mark.parametrize("options", [{"chains": 257}, {"draws": 10**8}])
def test_a_run_too_long(options, rng, monkeypatch):
    monkeypatch.delattr("symbvm.regression.fitting.Sampler")
    assert_refused_at_once("above the limit", "y ~ 1", {"y": rng.normal(size=50)}, **options)


@pytest.mark.parametrize(("name", "size"), [("a.csv", 1e9), ("a.parquet", 1e9), ("a.xlsx", 5e7)])
def test_a_file_too_large(name, size, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(int(size) + 1)  # which takes no room on most file systems
    assert_refused_at_once("above the limit", "y ~ x", tmp_path / name)


def test_a_small_file_that_unpacks_to_too_much(tmp_path):
    labels = pa.DictionaryArray.from_arrays(np.arange(60_000) % 2, ["a" * 20_000, "b" * 20_000])
    table = pa.table({"y": np.arange(60_000), "x": labels})
    parquet.write_table(table, tmp_path / "a.parquet", store_schema=False)
    assert_refused_at_once("unpacks to 1,200 MB", "y ~ x", tmp_path / "a.parquet")

    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.infolist()[0].file_size = 2 * 10**9  # as the archive's directory will state
    assert_refused_at_once("unpacks to 2,000 MB", "y ~ x", tmp_path / "a.xlsx")

    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"y,x\n" + b"1,2\n" * 100_000, mtime=0))
    assert_refused_at_once("Unpack it", "y ~ x", tmp_path / "a.csv.gz")


def test_a_file_of_too_many_rows_or_too_long_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GREATEST_ROWS", 199)
    (tmp_path / "a.csv").write_text("y,x\n" + "1,2\n" * 200)
    parquet.write_table(pa.table({"y": range(200), "x": range(200)}), tmp_path / "a.parquet")
    for name in "a.csv", "a.parquet":
        assert_refused_at_once(f"{name}: There are 200 rows", "y ~ x", tmp_path / name)
    (tmp_path / "a.csv").write_text("1," * 600_000)
    assert_refused_at_once("A line has over", "y ~ x", tmp_path / "a.csv")
