"""A file as people save it gives the clean file's design, or a message that names the cause."""

import re
import unicodedata

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from symbvm import InputError
from symbvm.regression.formula.design import build_design

FORMULA = "y ~ dose + site + treated + (1 | id)"
CLEAN = """\
id,y,dose,site,treated
1,0.5,1200,Köln,true
1,-1.25,300,Basel,false
1,2.75,2500,Köln,false
2,,800,Basel,true
2,1234.5,950,Köln,true
2,3.5,1750,Basel,true
10,0.25,400,Basel,false
10,-2.5,3100,Köln,false
10,1.5,650,Basel,true
"""
TABLE = pd.DataFrame(
    {
        "id": [1, 1, 1, 2, 2, 2, 10, 10, 10],
        "y": [0.5, -1.25, 2.75, None, 1234.5, 3.5, 0.25, -2.5, 1.5],
        "dose": [1200, 300, 2500, 800, 950, 1750, 400, 3100, 650],
        "site": [("Köln", "Basel")[k] for k in (0, 1, 0, 1, 0, 1, 1, 0, 1)],
        "treated": [bool(k) for k in (1, 0, 0, 1, 1, 1, 0, 0, 1)],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")


def thousands(text, mark):
    return re.sub(r"\b(\d)(\d\d\d)\b", rf"\1{mark}\2", text)


def with_row_names(heading, separator=","):
    rows = (f'"{k}",{line}' for k, line in enumerate(BODY.splitlines(), 1))
    return "\n".join([heading + HEADER, *rows]).replace(",", separator)


def design_of(tmp_path, content, formula=FORMULA, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return build_design(formula, path)


def assert_is_clean(found):
    clean = build_design(FORMULA, TABLE)
    assert (found.terms, found.dropped) == (clean.terms, 1)
    assert list(map(str, found.groupings[0].labels)) == ["1", "2", "10"]
    assert_array_equal(found.design.response, clean.design.response)
    assert_array_equal(found.design.fixed, clean.design.fixed)
    assert_array_equal(found.design.factors[0].levels, clean.design.factors[0].levels)


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": GERMAN,
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands commas": thousands(SEMICOLONS, ","),
    "thousands points": thousands(GERMAN, "."),
    "thousands spaces": thousands(GERMAN, "\u202f"),
    "Windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "minus signs": CLEAN.replace("-", "−"),
    "ids with an exponent": CLEAN.replace("\n10,", "\n1e+01,"),
    "full-width ids": CLEAN.replace("\n10,", "\n１０,", 1),
    "full-width numbers": CLEAN.replace(".", "．").replace("5", "５"),
    "letter case": HEADER.upper() + "\n" + BODY.replace("true", "TRUE", 2),
    "spaces": CLEAN.replace(",", " , "),
    "padding": CLEAN.replace("Köln", "Köln\0", 1),
    "a note over two lines": CLEAN.replace("\n", ",\n")
    .replace(",\n", ",note\n", 1)
    .replace(",\n", ',"a,\nb"\n', 1),
    "a long note": CLEAN.replace("\n", ",\n").replace(",\n", ',"' + "so, " * 35_000 + '"\n', 2),
    "title": "y by dose, site and id\n\nExported,today\n" + CLEAN,
    "title and semicolons": "Messung 1,5 mg;;;;\n;;;;\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n2,", "\n\n  \n,,,,\n2,") + "\n,,,,\n",
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "write.csv": with_row_names('"",'),
    "write.table": with_row_names("", "\t"),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", ".", "#N/A", "-")},
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_text_gives_the_clean_design(tmp_path, content):
    assert_is_clean(design_of(tmp_path, content))


def test_a_workbook_with_notes_a_title_and_numbers_as_text(tmp_path):
    path = tmp_path / "Book.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About y": ["by dose"]}).to_excel(book, sheet_name="notes")
        TABLE.astype({"dose": str}).to_excel(book, sheet_name="data", startrow=2, startcol=1)
    found = build_design(FORMULA, path)
    assert_is_clean(found)
    assert list(found.rows[:4]) == [4, 5, 6, 8]


def test_a_true_number_in_a_workbook_is_never_taken_for_thousands(tmp_path):
    table = pd.DataFrame({"y": [1.234, 5.678, 2.345], "note": ["0,5", "1,5", "2,5"]})
    table.to_excel(tmp_path / "book.xlsx")
    assert_array_equal(build_design("y ~ 1", tmp_path / "book.xlsx").observed, table.y)


def test_merged_cells_repeat_their_value(tmp_path):
    TABLE.set_index(["id", "site"]).to_excel(tmp_path / "book.xlsx")
    assert_is_clean(build_design(FORMULA, tmp_path / "book.xlsx"))


def test_a_stray_cell_far_out_is_refused_before_the_sheet_is_loaded(tmp_path, monkeypatch):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        TABLE.to_excel(book, sheet_name="data")
        book.sheets["data"]["AZ1048576"] = "x"
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(InputError, match="column AZ and row 1048576"):
        build_design(FORMULA, tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    "levels", [["N", "P", "K"], ["poor", "good", "average"], ["ND", "MN", "SD"]]
)
def test_a_level_that_sounds_like_a_summary_is_data(tmp_path, levels):
    rows = [f"{levels[k // 4]},{k * k % 7}.5" for k in range(12)]
    assert len(design_of(tmp_path, "\n".join(["f,y", *rows]), "y ~ f").rows) == 12


def test_two_sheets_that_both_fit_are_ambiguous(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("old", "new"):
            TABLE.to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="sheets 'old', 'new'"):
        build_design(FORMULA, tmp_path / "book.xlsx")


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "table.parquet"
    TABLE.rename(columns=str.title).to_parquet(path)
    assert_is_clean(build_design(FORMULA, str(path)))
    TABLE.astype({"site": pd.CategoricalDtype(["Köln", "Basel"])}).to_parquet(path)
    assert build_design("y ~ site", path).terms[1] == "site[T.Basel]"


def test_rows_are_labelled_as_in_the_file(tmp_path):
    found = design_of(tmp_path, "Title\n\n" + CLEAN.replace("\n10,0.25", "\n \n\n10,0.25"))
    assert list(found.rows) == [4, 5, 6, 8, 9, 12, 13, 14]


def test_a_dot_leaves_out_the_row_names(tmp_path):
    found = design_of(tmp_path, with_row_names('"",'), "y ~ . - site - treated")
    assert found.terms == ("Intercept", "id", "dose")


def test_labels_are_kept_as_they_are_written(tmp_path):
    text = CLEAN.replace("\n1,", "\n1.1,").replace("\n10,", "\n1.10,").replace("Basel", "None")
    found = design_of(tmp_path, text)
    assert list(found.groupings[0].labels) == ["1.1", "1.10", "2"]
    assert "site[T.None]" in found.terms


def test_factor_declares_categories(tmp_path):
    text = CLEAN.replace("\n10,", "\nten,").replace("Basel", "KÖLN")
    assert design_of(tmp_path, text, "y ~ factor(id) + factor(site)").terms[1:] == (
        "factor(id)[T.2]",
        "factor(id)[T.ten]",
        "factor(site)[T.Köln]",
    )


REFUSED = [
    (CLEAN.replace("2500", "<LOD"), "dose is mostly numeric, but row 4 holds '<LOD'"),
    (CLEAN.replace("2.75", '"2,75"'), "row 4 holds '2,75'"),
    (CLEAN.replace("2.75", "2,75"), "Row 4 has 6 cell(s) where 5 are expected"),
    (CLEAN.replace("Köln", "köln", 1), "row 4 holds 'Köln', and another 'köln'"),
    (CLEAN + "Total,1240.25,,,\n", "Row 11, 'Total'"),
    (CLEAN + "Mean,155,1294,,\nSD,436,945,,\n", "Row 11, 'Mean'"),
    (CLEAN + "SD,436,945,,\nn,8,9,,\n", "Row 11, 'SD'"),
    (CLEAN.replace("\n2,", "\n1,2,4000,Köln total,\n2,", 1), "Row 5, 'Köln total'"),
    (CLEAN + ",154.90625,1294.44444,,\n,436,945,,\n", "Row 11 seems to hold totals or means"),
    (CLEAN.replace("Basel,true", '",true'), "never closed in row 5"),
    (CLEAN.replace("Basel", '""""', 1), "row 3 holds '\"', a ditto mark"),
    (re.sub(r"\n(\d+)(.*)\n\1(.*)\n\1", r"\n\1\2\n\3\n", CLEAN), "as in merged cells"),
    (CLEAN.replace("Basel", "#REF!", 1), "row 3 holds '#REF!', a spreadsheet's error"),
    (f"{HEADER}\nMean,155,1294,,\n{BODY}", "Row 2, 'Mean'"),
    (CLEAN + "11,1234.5,3100,Max,\n", "Row 11, 'Max'"),
    (CLEAN + "11,154.9,1294.4,Promedio,true\n", "Row 11 seems to hold"),
    (CLEAN + ",,11650,,\n", "Row 11 seems to hold totals"),
    (CLEAN.replace("dose", "dosis"), "Did you mean 'dosis'"),
    (CLEAN.replace("\n", ",y\n"), "2 columns are called 'y'"),
    (CLEAN.replace(",true\n2,3", ',"true\n2,3'), "quotation mark is never closed"),
    (HEADER, "no rows below the header"),
    ("", "empty"),
    (bytes(range(256)), "not text"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_faulty_file_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        design_of(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("y;x\n1,234;1\n2,345;2\n987;4\n", "y is ambiguous: row 2 holds '1,234'"),
        ("y;x\n1.234;1\n2.345;2\n987;4\n", "y is ambiguous: row 2 holds '1.234'"),
        ("x,y\n1,2,5\n2,3,5\n3,1,25\n4,7,5\n", "Row 2 has 3 cell(s)"),
        ("y,x\n" + "".join(f"{k * k},{k} mg\n" for k in range(12)), "row 2 holds '0 mg'"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        design_of(tmp_path, content, "y ~ x")


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_file_with_the_wrong_ending_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot read"):
        design_of(tmp_path, CLEAN, name=name)


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        build_design(FORMULA, tmp_path / "absent.csv")


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("cell", ["-nan", "0x10", "1_0", "1e", "1.5,2"])
def test_a_stray_cell_far_down_a_column_is_refused(tmp_path, mark, cell):
    rows = [f"{k}{mark}5;{k * k % 17}{mark}25" for k in range(300)]
    (tmp_path / "a.csv").write_text("\n".join(["y;x", *rows, f"1;{cell}", "2;3"]))
    with pytest.raises(InputError, match=f"row 302 holds '{cell}'"):
        build_design("y ~ x", tmp_path / "a.csv")
