"""Formulas mean what they do in lme4, and bad input is refused with its cause."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from manual import run_examples
from numpy.testing import assert_allclose, assert_array_equal

from symbvm import InputError, datasets
from symbvm.regression.formula.coding import code_rows, fixed_rows
from symbvm.regression.formula.design import build_design

ROWS = 48


@pytest.fixture
def table(rng):
    row = np.arange(ROWS)
    numbers = {name: rng.normal(size=ROWS) for name in ("y", "x", "Air.Flow", "dose (mg)", "class")}
    return pd.DataFrame(
        numbers
        | {
            "z": rng.uniform(1, 2, ROWS),
            "i": row,
            "f": np.array(["b", "_v1_", "a"])[row % 3],
            "flag": row % 2 == 0,
            "a": 10 * (row // 12),
            "b": row // 4 % 3,
        }
    )


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ 1", "Intercept"),
        ("y ~ (1|a)", "Intercept"),
        ("y ~ x + (1|a) - 1", "x"),
        ("y ~ -1 + x", "x"),
        ("y ~ x:z + x", "Intercept; x; x:z"),
        ("y ~ x*z", "Intercept; x; z; x:z"),
        ("y ~ (x + z + i)^2 - x:i", "Intercept; x; z; i; x:z; z:i"),
        ("y ~ x^2", "Intercept; x"),
        ("y ~ f", "Intercept; f[T.a]; f[T.b]"),
        ("y ~ 0 + f", "f[_v1_]; f[a]; f[b]"),
        ("y ~ flag/x", "Intercept; flag[T.True]; flag[False]:x; flag[True]:x"),
        ("y ~ 0 + x %in% flag", "x:flag[False]; x:flag[True]"),
        ("y ~ (x + z - 1)", "x; z"),
        ("y ~ x - (z - 1) + (0 + i)", "x; i"),
        ("y ~ 0 + (1 + x)", "Intercept; x"),
        ("y ~ (flag - 1):x", "flag[False]:x; flag[True]:x"),
        ("y ~ x %in% (z + i)", "Intercept; x:z:i"),
        ("y ~ (x + z)/i", "Intercept; x; z; x:z:i"),
        ("y ~ z*x %in% i", "Intercept; z; x:i; z:x:i"),
        ("y ~ 0 + x + x:flag", "x; x:flag[T.True]"),
        ("y ~ factor(b)", "Intercept; factor(b)[T.1]; factor(b)[T.2]"),
        ("y ~ relevel(b, ref=2)", "Intercept; relevel(b, ref=2)[T.0]; relevel(b, ref=2)[T.2]"),
        ("y ~ poly(x, 2)", "Intercept; poly(x, 2)[1]; poly(x, 2)[2]"),
        ("y ~ 0 + bs(x)", "bs(x)[1]; bs(x)[2]; bs(x)[3]"),
        ("Air.Flow ~ `dose (mg)` + class + `class`", "Intercept; dose (mg); class"),
        ("y ~ . - f - flag - a - b - i - `dose (mg)`", "Intercept; x; Air.Flow; class; z"),
    ],
)
def test_fixed_terms(table, formula, terms):
    assert build_design(formula, table).terms == tuple(terms.split("; "))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(i^2)", lambda t: t.i**2),
        ("I(i^20)", lambda t: t.i**20.0),
        ("I(-x^2 + 2^-1)", lambda t: 0.5 - t.x**2),
        ("log(z, 2)", lambda t: np.log2(t.z)),
        ("np.exp(Air.Flow / `dose (mg)`^0)", lambda t: np.exp(t["Air.Flow"])),
        ("scale(x)", lambda t: (t.x - t.x.mean()) / t.x.std()),
        ("scale(x, scale=FALSE)", lambda t: t.x - t.x.mean()),
        ("I((x - mean(x)) / sd(x))", lambda t: (t.x - t.x.mean()) / t.x.std()),
        ("I(i > 9 & !flag | f == 'a')", lambda t: (t.i > 9) & ~t.flag | (t.f == "a")),
        ("ifelse(f != 'b', pmax(x, 0), z)", lambda t: np.where(t.f != "b", t.x.clip(0), t.z)),
        ("poly(x, 3, raw=TRUE)", lambda t: t.x**3),
        ("f*x", lambda t: (t.f == "b") * t.x),
    ],
)
def test_the_last_column_has_the_values_that_r_gives(table, term, expected):
    fixed = build_design(f"y ~ {term}", table).design.fixed
    assert_allclose(fixed[:, -1], expected(table))


@pytest.mark.parametrize(
    ("term", "row"),
    [
        ("ns(x, 3)", [0.429083172, 0.342604397, 0.162625563]),
        ("ns(x, knots=c(9, 50))", [0.35678726, 0.349290876, 0.246979995]),
        ("bs(x, 4, degree=2)", [0, 0.21348232, 0.619995128, 0.166522552]),
        ("poly(x, 3)", [0.287010087, -0.201323373, -0.425666291]),
    ],
)
def test_a_basis_is_that_of_r(term, row):
    """The figures are row 10 of R's model.matrix, for x = (1:12)^2."""
    table = {"y": np.sin(np.arange(12)), "x": np.arange(1, 13) ** 2}
    model = build_design(f"y ~ 0 + {term}", table)
    new = code_rows(f"y ~ 0 + {term}", model, {"x": [100]}, groups=True)
    assert_allclose([model.design.fixed[9], new.fixed[0]], [row, row], atol=1e-8)


def test_a_natural_spline_goes_on_straight(table):
    formula = "y ~ ns(z, 3)"
    far = code_rows(formula, build_design(formula, table), {"z": [3, 4, 5]}, groups=True).fixed
    assert_allclose(far[2] - far[1], far[1] - far[0])
    assert np.ptp(far[:, 1:], axis=0).all()


def test_a_repeated_offset_counts_once_but_twice_in_a_released_fit(table):
    formula = "y ~ offset(z) + (x + offset(z))"
    model = build_design(formula, table)
    assert_allclose(model.design.response, table.y - table.z)
    for times, fitted in (1, model), (2, replace(model, offsets=None)):
        assert_allclose(code_rows(formula, fitted, table, groups=True).offset, times * table.z)


def test_a_released_fit_keeps_the_columns_that_it_was_given(table):
    """Release 0.2.0 read no intercept from inside parentheses."""
    then = build_design("y ~ x + f:x", table)
    new = code_rows("y ~ (f - 1):x", then, table, groups=True)
    assert_array_equal(new.fixed, then.design.fixed)


@pytest.mark.parametrize("empty", ["_v1_", "b"])
def test_an_empty_cell_loses_its_column_and_cannot_be_predicted(table, empty):
    formula, seen = "y ~ f*flag + x", table[(table.f != empty) | ~table.flag]
    model = build_design(formula, seen)
    assert (model.aliased, len(model.terms)) == (("f[T.b]:flag[T.True]",), 6)
    assert_array_equal(code_rows(formula, model, seen, groups=True).fixed, model.design.fixed)
    assert_array_equal(np.isnan(fixed_rows(formula, model, table)[:, 0]), ~table.i.isin(seen.i))
    with pytest.raises(InputError, match="no rows, or too few, with its combination"):
        code_rows(formula, model, table, groups=True)


def test_errors_in_the_fourteenth_digit_are_no_exact_fit():
    """As in NIST's SmLs07."""
    arm = np.arange(189) // 21
    y = 1e12 + 0.4 + np.resize([0, -0.1, 0.1], 189) + 0.1 * (arm % 2)
    assert len(build_design("y ~ factor(arm)", {"y": y, "arm": arm}).terms) == 9
    with pytest.raises(InputError, match="exactly"):
        build_design("y ~ factor(arm)", {"y": 1e12 + 0.1 * arm, "arm": arm})


@pytest.mark.parametrize(
    ("bars", "expected"),
    [
        ("(x|a)", {"a": ("Intercept x", (2,), 4)}),
        ("(x||a)", {"a": ("Intercept x", (1, 1), 4)}),
        ("(x - 1|a)", {"a": ("x", (1,), 4)}),
        ("(1|a) + (0 + x + z|a)", {"a": ("Intercept x z", (1, 2), 4)}),
        ("(x:z|a)", {"a": ("Intercept x:z", (2,), 4)}),
        ("(1|a/b)", {"a": ("Intercept", (1,), 4), "a:b": ("Intercept", (1,), 12)}),
        ("(1|a:b) + (0 + x|b:a)", {"a:b": ("Intercept x", (1, 1), 12)}),
        (
            "(1|a) + (flag|f)",
            {"a": ("Intercept", (1,), 4), "f": ("Intercept flag[T.True]", (2,), 3)},
        ),
    ],
)
def test_bar_terms(table, bars, expected):
    built = build_design(f"y ~ x + {bars}", table)
    found = {
        grouping.name: (" ".join(grouping.columns), factor.blocks, len(grouping.labels))
        for grouping, factor in zip(built.groupings, built.design.factors, strict=True)
    }
    assert found == expected


def test_one_mask_drops_the_missing_rows_everywhere(table):
    table = table.astype({"a": "Int64", "f": "string", "flag": "boolean"}).set_axis(table.i + 100)
    for row, name in enumerate(["y", "x", "a", "f", "z", "flag", "class"]):
        table.loc[100 + row, name] = None
    built = build_design("log(z) ~ y + flag + offset(2*x) + (y | a:f)", table)
    kept = table.iloc[6:]
    (factor,), (grouping,) = built.design.factors, built.groupings
    assert (built.response, built.dropped, list(built.rows)) == ("log(z)", 6, list(kept.index))
    assert_allclose(built.design.response, np.log(kept.z) - 2 * kept.x)
    assert_array_equal(built.design.fixed[:, 1], kept.y)
    assert_array_equal(factor.columns[:, 1], kept.y)
    assert list(grouping.labels[factor.levels]) == list(zip(kept.a, kept.f, strict=True))


def test_a_categorical_keeps_its_order_and_loses_its_unused_levels(table):
    data = {"y": list(table.y), "f": pd.Categorical(table.f, ["none", "b", "a", "_v1_"])}
    assert build_design("y ~ f", data).terms == ("Intercept", "f[T.a]", "f[T._v1_]")


@pytest.mark.parametrize("labels", [["decile 1", "decile 2"], ["Apr 2020", "May 2020"]])
def test_labels_that_open_like_a_month_are_no_dates(table, labels):
    assert build_design("y ~ f", {"y": table.y, "f": labels * 24}).terms[1] == f"f[T.{labels[1]}]"


def test_a_polars_frame(table):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({name: [None, *table[name]] for name in ("y", "f", "a", "flag")})
    frame = frame.cast({"f": polars.Enum(["b", "a", "_v1_"])})
    built = build_design("y ~ f + flag + (1|a)", frame)
    assert built.terms == ("Intercept", "f[T.a]", "f[T._v1_]", "flag[T.True]")
    assert_array_equal(built.design.response, table.y)


def test_least_squares_on_the_orthodontic_data_is_that_of_r():
    built = build_design("distance ~ Sex*age + (age || Subject)", datasets.orthodont())
    estimate = np.linalg.lstsq(built.design.fixed, built.design.response)[0]
    assert built.terms == ("Intercept", "Sex[T.Female]", "age", "Sex[T.Female]:age")
    assert_allclose(estimate, [16.3406, 1.0321, 0.7844, -0.3048], atol=5e-5)


@pytest.mark.parametrize("unit", [1e-50, 1e-9, 1, 1e12, 1e50])
def test_aliasing_does_not_depend_on_units(table, unit):
    table = table.assign(u=unit * (table.z + 1e9), v=unit * table.x)
    assert len(build_design("y ~ u + v", table).terms) == 3
    with pytest.raises(InputError, match="x is aliased: it is a linear combination of v\\."):
        build_design("y ~ z + v + x", table)


def test_a_gross_outlier_is_not_taken_for_a_fault(table):
    table.loc[0, "y"] = table.loc[1, "x"] = 1e12
    assert build_design("y ~ x + z + (x|a)", table).dropped == 0


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ air.flo", "Did you mean 'Air.Flow'"),
        ("y ~ x - zz", "no column 'zz'"),
        ("y ~ lg(z)", "Did you mean 'log'"),
        ("y ~ x z", "missing before 'z'"),
        ("y ~ x +", "Cannot read the terms 'x+'"),
        ("y ~ (1|a:1)", "Cannot read the terms 'a:1'"),
        ("y ~ log(z", "parentheses"),
        ("y ~ z) + (x", "parentheses"),
        ("y ~ 2*x", "not a term"),
        ("y ~ (x + z)^99", "not a power from 1 to 5"),
        ("y + x", "response ~ terms"),
        ("y + x ~ z", "one column or call"),
        ("y ~ y + x", "also among the terms"),
        ("y ~ x | a", "own parentheses"),
        ("y ~ (1|a) : (1|b)", "own parentheses"),
        ("y ~ (0|a)", "needs a term"),
        ("y ~ x:offset(z)", "on its own"),
        ("y ~ (offset(z)|a)", "offset cannot"),
        ("y ~ I(1)", "each row"),
        ("y ~ I(f == 'c')", "no row holds 'c'"),
        ("y ~ log(f)", "f is not numeric"),
        ("y ~ sqrt(z, x)", "expected 1 argument"),
        ("y ~ open('file')", "not a known function"),
        ("y ~ I(x.sum())", "not a known function"),
        ("y ~ I(x[0])", "only arithmetic"),
        ("y ~ {x}", "Cannot read '{'"),
        ("y ~ I(x * 9^9^9)", "not finite"),
        ("y ~ log(i)", "row 0, where it is -inf"),
        ("f ~ x", "continuous response"),
        ("flag ~ x", "continuous response"),
        ("as.numeric(flag) ~ x", "only the values 0 and 1"),
        ("I(2*x + 1) ~ x", "exactly"),
        ("y ~ 0", "no fixed term"),
        ("y ~ I(0*x + 3)", "combination of Intercept."),
        ("y ~ I(0*x)", "zero in every row"),
        ("y ~ x + i + z + I(x - z)", "combination of x, z."),
        ("y ~ factor(0*i)", "only one level"),
        ("y ~ factor(i)", "different level in every row"),
        ("y ~ factor(a)*factor(b)*x*z", "Too few rows"),
        ("y ~ (1|i)", "i has 48 random effects"),
        ("y ~ (x*z + i||a:b)", "a:b has 60 random effects"),
        ("y ~ (1|I(0*i))", "only one level"),
        ("y ~ (1|a) + (x|a)", "Intercept in the random effects of a is aliased"),
        ("y ~ f + (1|f)", "each level of f its own Intercept"),
        ("y ~ (1|a) + (1|I(-a))", "same groups"),
    ],
)
def test_a_bad_formula_is_refused(table, formula, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        build_design(formula, table)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (["1.5", "2", "n/a", "4"], "row 2 holds 'n/a'"),
        ([1.5, 2, 3, "?"], "row 3 holds '?'"),
        (["1,5", "2,5", "1,5", "4"], "stored as text"),
        ([1, np.inf, 2, 3], "row 1, where it is inf"),
        ([None] * 4, "'x': 4"),
        ([1, 2, 3], "one length"),
        (pd.Series([[1], [2], [3], [4]]), "holds lists"),
        (np.ones((4, 2)), "exactly one column"),
        (np.array([1j, 2, 3, 4]), "real numbers"),
    ],
)
def test_a_bad_column_is_refused(x, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        build_design("y ~ x", {"y": [1.0, 5.0, 2.0, 7.0], "x": x})


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ factor(a)", "about 2,501 columns"),
        ("y ~ factor(b):factor(c)", "about 3,661 columns"),
        ("y ~ (factor(b) | c)", "has 60 effects"),
    ],
)
def test_a_design_past_the_limits_is_refused(formula, cause, rng):
    rows = np.arange(5000)
    table = {"y": rng.normal(size=5000), "a": rows // 2, "b": rows % 60, "c": rows % 61}
    with pytest.raises(InputError, match=cause):
        build_design(formula, table)


def test_the_documented_example_runs():
    assert run_examples("docs/formulas.md")["fit"].converged
