"""One table gives one design by every route, and new rows by any route meet the fit's labels."""

import datetime
import re
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

import symbvm
from symbvm import InputError
from symbvm.regression.formula.coding import NEW_LEVEL, code_rows
from symbvm.regression.formula.design import build_design

ROWS = 24
NUMBERS = np.random.default_rng(0).normal(size=(2, ROWS)).round(6).tolist()
DAYS = [datetime.date(2024, 3, 1) + datetime.timedelta(5 * k) for k in range(4)]
serial = count()


def objects(table):
    return pd.DataFrame(table, dtype=object)


def saved(ending, write):
    def route(table, folder):
        write(table, path := folder / f"{next(serial)}.{ending}")
        return path

    return route


def to_sheet(table, path):
    """A spreadsheet's numbers have 15 digits, so long ids are kept in it as text."""
    frame = objects(table).map(lambda x: str(x) if isinstance(x, int) and abs(x) > 1e14 else x)
    frame.to_excel(path, index=False)


ROUTES = {
    "dict": lambda table, _: table,
    "pandas objects": lambda table, _: objects(table),
    "pandas with Arrow types": lambda t, _: pa.table(t).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table, _: pl.DataFrame(table),
    "lazy polars": lambda table, _: pl.LazyFrame(table),
    "polars columns": lambda table, _: pl.DataFrame(table).to_dict(),
    "Arrow": lambda table, _: pa.table(table),
    "Parquet": saved("parquet", lambda table, path: parquet.write_table(pa.table(table), path)),
    "CSV by pandas": saved("csv", lambda table, path: objects(table).to_csv(path, index=False)),
    "CSV by polars": saved("csv", lambda table, path: pl.DataFrame(table).write_csv(path)),
    "UTF-16": saved("txt", lambda t, path: objects(t).to_csv(path, sep="\t", encoding="utf-16")),
    "xlsx": saved("xlsx", to_sheet),
}
KINDS = {
    "small ids": st.integers(-5, 300),
    "long ids": st.integers(720_000_000_000_000_000, 720_000_000_000_000_050),
    "doses": st.integers(1, 40).map(lambda k: k / 4),
    "sections": st.sampled_from(["1.1", "1.10", "1.2", "1.20", "1.100", "2.10"]),
    "padded ids": st.sampled_from(["7", "07", "007", "010", "1e1", "1E1x"]),
    "words": st.sampled_from(
        ["Zürich", "Köln", "上", "丢", "None", "a,b", 'say "b"', "a:b]", "T.a"]
    ),
    "dates": st.dates(datetime.date(1950, 1, 1), datetime.date(2050, 1, 1)),
    "times": st.integers(0, 99).map(lambda k: datetime.datetime(2024, 3, 1 + k // 4, k % 4 * 6)),
}


def column_of(labels, repeats):
    return [labels[row // repeats % len(labels)] for row in range(ROWS)]


def described(model):
    groups = list(map(str, model.groupings[0].labels))
    return model.terms, model.dropped, groups, model.design.factors[0].levels.tolist()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=2, deadline=None, database=None)
@given(data=st.data())
def test_every_route_gives_one_design_and_knows_the_same_labels(kind, data, tmp_path_factory):
    labels = data.draw(st.lists(KINDS[kind], min_size=4, max_size=4, unique=True))
    table = {
        "y": NUMBERS[0],
        "f": column_of(labels[:3], 1),
        "g": column_of(labels, 6),
        "day": column_of(DAYS, 1),
        "flag": column_of([True, False], 2),
    }
    gap, row = data.draw(st.sampled_from(list(table))), data.draw(st.integers(0, ROWS - 1))
    table[gap] = [None if k == row else value for k, value in enumerate(table[gap])]
    formula, folder = "y ~ factor(f) + day + flag + (1 | g)", tmp_path_factory.mktemp("routes")
    sources = {name: route(table, folder) for name, route in ROUTES.items()}
    models = {name: build_design(formula, source) for name, source in sources.items()}
    clean, fitted = models["dict"], models[data.draw(st.sampled_from(list(ROUTES)))]
    assert (len(clean.terms), len(clean.groupings[0].labels), clean.dropped) == (5, 4, 1)
    for name, model in models.items():
        assert described(model) == described(clean), name
        assert_array_equal(model.design.fixed, clean.design.fixed, name)
        assert_array_equal(model.observed, clean.observed, name)
    for name in data.draw(st.permutations(list(ROUTES)))[:4]:
        # One row alone shows nothing of its column's type.
        k = (row + 7) % ROWS
        one = ROUTES[name]({key: column[k : k + 1] for key, column in table.items()}, folder)
        new, kept = code_rows(formula, fitted, one, groups=True), k - (k > row)
        assert_array_equal(new.fixed[0], clean.design.fixed[kept], name)
        assert new.levels[0][0] == clean.design.factors[0].levels[kept], name


def groups_of(fitted, new, folder, routes=("dict", "dict")):
    table = ROUTES[routes[0]]({"y": NUMBERS[0], "g": column_of(fitted, 1)}, folder)
    model = build_design("y ~ (1 | g)", table)
    codes = code_rows("y ~ (1 | g)", model, ROUTES[routes[1]]({"g": new}, folder), groups=True)
    return [None if k == NEW_LEVEL else model.groupings[0].labels[k] for k in codes.levels[0]]


@pytest.mark.parametrize(
    ("fitted", "new", "expected"),
    [
        ([7, "7", 8.0, "8"], ["7.0", 8], ["7", "8"]),
        (["1.1", "1.2"], ["1.10", "1.1"], [None, "1.1"]),
        ([0.5, 1.0], ["0.50", "1"], [0.5, 1.0]),
        (["007", "008"], [7, 9], ["007", None]),
        (["Zu\u0308rich", b"Bern"], [" Zürich", "Bern"], ["Zürich", "Bern"]),
        (DAYS, ["16.03.2024", "6.3.2024"], ["2024-03-16", "2024-03-06"]),
        ([True, False], ["TRUE"], [True]),
    ],
)
def test_new_labels_meet_the_fitted_ones(fitted, new, expected, tmp_path):
    assert groups_of(fitted, new, tmp_path) == expected


def test_a_section_that_a_file_did_not_have_is_a_new_group(tmp_path):
    found = groups_of(["1.1", "1.2"], ["1.10", "1.2"], tmp_path, ["CSV by pandas"] * 2)
    assert found == [None, "1.2"]


@pytest.mark.parametrize(
    ("fitted", "new", "cause"),
    [
        (["1.1", "1.10"], [1.1], "may or may not be the fit's '1.1' or '1.10'"),
        (["M01", "M02"], ["m01"], "may or may not be the fit's 'M01'"),
        (DAYS, ["06/03/2024"], "'06/03/2024' is ambiguous"),
        ([7.2e17, 7.2e17 + 128], [1], "lost its last digits"),
        (["7.2E+17", "7.3E+17"], [1], "lost its last digits"),
    ],
)
def test_a_label_in_doubt_is_refused(fitted, new, cause, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause)):
        groups_of(fitted, new, tmp_path)


@pytest.mark.parametrize(
    "days",
    [
        np.array(DAYS, "datetime64[D]"),
        pd.to_datetime(DAYS).tz_localize("UTC"),
        *([day.strftime(form) for day in DAYS] for form in ("%F", "%d/%m/%Y", "%b %d, %Y")),
    ],
)
def test_a_date_is_the_days_since_1970(days):
    model = build_design("y ~ day", {"y": NUMBERS[0][:4], "day": days})
    assert_array_equal(model.design.fixed[:, 1], [19783, 19788, 19793, 19798])


def test_a_saved_fit_keeps_its_dates(tmp_path):
    table = {"y": NUMBERS[0], "day": column_of(DAYS, 1)}
    fit = symbvm.fit("y ~ day + (1 | day)", table, guards=False, draws=20, seed=0, jobs=1)
    fit.save(tmp_path / "fit")
    new = {"day": ["2024-03-06", "2025-01-01"]}
    assert symbvm.load(tmp_path / "fit").predict(new).equals(fit.predict(new))
    assert list(fit.predict(new)["new_group"]) == [False, True]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame])
def test_big_endian_and_masked_columns(frame):
    table = {"y": np.array(NUMBERS[0], ">f8"), "g": (np.arange(ROWS) % 4).astype(">i4")}
    table["x"] = np.ma.masked_array(NUMBERS[1], np.arange(ROWS) == 0)
    model = build_design("y ~ x + (1 | g)", frame(table))
    assert_array_equal(model.observed, NUMBERS[0][1:])
    assert list(model.groupings[0].labels) == [0, 1, 2, 3]


def test_a_stata_file_keeps_its_value_labels(tmp_path):
    arm = pd.Categorical(column_of(["placebo", "drug"], 1), ["placebo", "drug"])
    table = pd.DataFrame({"y": NUMBERS[0], "arm": arm, "site": column_of(["a", "b", ""], 8)})
    table.to_stata(tmp_path / "a.dta")
    model = build_design("y ~ arm + site", tmp_path / "a.dta")
    assert (model.terms, model.dropped) == (("Intercept", "arm[T.drug]", "site[T.b]"), 8)


@pytest.mark.parametrize(
    ("ending", "kind"), [("sav", "SPSS"), ("sas7bdat", "SAS"), ("dta", "Stata"), ("rds", "R data")]
)
def test_a_format_that_cannot_be_read_is_named(ending, kind, tmp_path):
    (path := tmp_path / f"a.{ending}").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=f"{kind} file"):
        build_design("y ~ x", path)


@pytest.mark.parametrize("by_name", [True, False])
def test_clusters_and_weights_share_the_row_mask(by_name, tmp_path):
    weights, sites = [0, None, *range(1, ROWS - 1)], column_of(["1.1", "1.10", None], 8)
    table = {"w": weights, "site": sites, "y": [*NUMBERS[0][:2], None, *NUMBERS[0][3:]]}
    extras = ("site", "w") if by_name else (sites, weights)
    model = build_design("y ~ 1", ROUTES["CSV by polars"](table, tmp_path), *extras)
    assert_allclose(model.observed, NUMBERS[0][3:16])
    assert_array_equal(model.weights, range(2, 15))
    assert (list(model.clusters), model.dropped) == (sites[3:16], 10)
    new = code_rows("y ~ 1", model, {"w": [3]}, groups=True)
    assert new.weights == ([3] if by_name else None)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ("ww", "no column 'ww' for weights"),
        ([1, -2] * 12, "row 1 holds -2"),
        (["a", "b"] * 12, "row 0 holds a"),
        ([1, 2], "has 2 values"),
        (pd.Series(np.ones(ROWS))[::-1], "index of weights"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises(InputError, match=cause):
        build_design("y ~ 1", pd.DataFrame({"y": NUMBERS[0]}), weights=weights)
