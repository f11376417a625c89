"""What a fit reports: tables, text, a DataTree, a saved file, the command and its page."""

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd
import pytest
import scipy
from manual import commands, run_examples
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import symbvm
from symbvm import InputError
from symbvm.cli import app as cli
from symbvm.regression.results import storage

FORMULA = "y ~ x + f + (1 + x | g)"
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def table():
    """Row "r5" and group "g3" are far out."""
    rng, row = np.random.default_rng(1), np.arange(200)
    x, g = rng.normal(size=200), row // 10
    effects = rng.normal(size=(20, 2)) + 12 * (np.arange(20) == 3)[:, None] * [1, 0]
    y = 1 + (2 + effects[g, 1]) * x + effects[g, 0] + rng.normal(size=200) + 40 * (row == 5)
    columns = {"y": y, "x": x, "f": np.array(["a", "b-c", "d"])[row % 3], "g": [f"g{k}" for k in g]}
    return pd.DataFrame(columns, [f"r{k}" for k in row])


@pytest.fixture(scope="module")
def fit(table, request):
    return symbvm.fit(FORMULA, table, guards=False, seed=request.config.getoption("--seed"), jobs=1)


@pytest.fixture
def skewed(rng):
    x = rng.uniform(0, 2, 400)
    return pd.DataFrame({"y": x + rng.lognormal(size=400), "x": x})


def test_the_summary_sets_the_gaussian_fit_beside_ours(fit):
    summary = fit.summary()
    assert list(summary.index) == ["Intercept", "x", "f[T.b-c]", "f[T.d]"]
    assert list(summary.columns[:6]) == ["estimate", "sd", "lower", "upper", "ess", "r_hat"]
    assert_allclose(summary.estimate, [fit.draws[term].mean() for term in summary.index])
    assert_allclose(summary.gain, (summary.gaussian_sd / summary.sd) ** 2, rtol=0.3)
    # The outlier adds 40²/200 = 8 to the Gaussian fit's error variance of 1.
    assert summary.gain["f[T.d]"] > 4
    assert fit.variance_components().gaussian["sd(error)"] == fit.gaussian.error_sd


def test_outliers_and_effects_carry_the_users_labels(fit):
    assert fit.outlying_rows().index[0] == "r5"
    assert fit.outlying_rows().residual.iloc[0] == pytest.approx(40, abs=4)
    assert fit.outlying_groups()["g"].index[0] == "g3"
    assert fit.group_effects()["g"].estimate.idxmax() == ("g3", "Intercept")


@pytest.mark.parametrize(
    "contrast",
    [
        "2*x - (f[T.b-c] + f[T.d])/2",
        "-5e-1*f[T.d]-.5*f[T.b-c]+x*2",
        {"x": 2, "f[T.b-c]": -0.5, "f[T.d]": -0.5},
    ],
)
def test_a_contrast(fit, contrast):
    draws = 2 * fit.draws["x"] - (fit.draws["f[T.b-c]"] + fit.draws["f[T.d]"]) / 2
    (row,) = fit.contrast(contrast).itertuples()
    assert_allclose([row.estimate, row.sd], [draws.mean(), draws.std(ddof=1)])


@pytest.mark.parametrize(
    ("contrast", "cause"),
    [
        ("x - f[T.e]", "no term 'f[T.e]'"),
        ({"xx": 1}, "Did you mean 'x'"),
        ("x * x", "not a sum"),
        ("x + 1", "not a sum"),
        ("x +", "not a sum"),
        ("x / 0", "not a sum"),
        ("x - x", "not all zero"),
        ([1, 0, 0, 0], "text such as"),
    ],
)
def test_a_bad_contrast_is_refused(fit, contrast, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        fit.contrast(contrast)


def test_the_error_density_is_symmetric_and_has_its_mass(fit):
    density = fit.error_density()
    assert_allclose(density.estimate, density.estimate[::-1])
    assert 0.97 < np.trapezoid(density.estimate, density.index) < 1
    flank = fit.error_density([1]).iloc[0]
    assert flank.lower < flank.estimate < flank.upper
    assert flank.estimate == pytest.approx(scipy.stats.norm.pdf(1), abs=3 * flank.sd)


def test_the_text_says_what_is_estimated_and_why_a_row_is_corrected(skewed, seed):
    text = repr(symbvm.fit("y ~ x", skewed, seed=seed, jobs=1))
    assert "Estimates: The mean of y" in text
    assert re.search(r"\nMethod: .*[Ll]east squares", text)
    assert re.search(r"\nWhy: +The (errors are skewed|posterior and least squares disagree)", text)


def test_a_failure_to_converge_comes_first(skewed):
    short = symbvm.fit("y ~ x", skewed, draws=20, seed=0, jobs=1)
    assert repr(short).startswith("NOT CONVERGED")
    assert re.match(r"<div[^>]*>\s*<p><strong>NOT CONVERGED", short._repr_html_())


def test_arviz_reads_the_datatree(fit):
    theirs = arviz_stats.summary(fit.to_datatree(), round_to="none")
    assert_allclose(theirs["mean"][fit.summary().index], fit.summary().estimate)
    assert_allclose(theirs["ess_bulk"][fit.diagnostics.index], fit.diagnostics.ess, rtol=0.02)


@pytest.mark.parametrize("step", [0, 1])
def test_the_log_likelihood_is_that_of_the_draws_in_the_tree(table, step):
    data = table.assign(y=table.y.round() if step else table.y).drop("r5")
    errors = symbvm.KnownErrors([1], [0], [1.5]) if step else "normal"
    fit = symbvm.fit("y ~ I(x/2) + (1 | g)", data, errors=errors, draws=60, seed=0, jobs=1)
    tree = fit.to_datatree(log_likelihood=True)
    draw = tree["posterior"].to_dataset().isel(chain=2, draw=7)
    effects = draw["Intercept | g"].to_series()[data.g].to_numpy()
    errors = data.y - float(draw["Intercept"]) - float(draw["I(x∕2)"]) * data.x / 2 - effects
    law = scipy.stats.norm(0, float(draw["sd(error)"]))
    exact = (
        np.log(law.cdf(0.5 - abs(errors)) - law.cdf(-0.5 - abs(errors)))
        if step
        else law.logpdf(errors)
    )
    assert_allclose(tree["log_likelihood"]["y"][2, 7], exact)


def assert_does_the_same(loaded, fit, new=None):
    assert repr(loaded) == repr(fit)
    assert (loaded.prior, loaded.errors) == (fit.prior, fit.errors)
    assert_frame_equal(loaded.summary(), fit.summary())
    assert_frame_equal(loaded.error_density(), fit.error_density())
    ours, theirs = (each.predict(new, interval="observation") for each in (loaded, fit))
    assert_frame_equal(ours, theirs, check_index_type=False)
    assert loaded.to_datatree(log_likelihood=True).equals(fit.to_datatree(log_likelihood=True))


def test_a_loaded_fit_does_what_the_original_did(fit, table, tmp_path):
    fit.save(tmp_path / "fit")
    assert_does_the_same(symbvm.load(tmp_path / "fit"), fit, table[:5].assign(g="new"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"errors": "series", "guards": False},
        {"errors": symbvm.KnownErrors([1.0], [0.0], [2.0])},
        {"prior": symbvm.Prior(effects="dirichlet", concentration=symbvm.Gamma(2, 2))},
        {"errors": "location", "prior": symbvm.Prior.thesis()},
    ],
)
def test_every_kind_of_model_and_column_can_be_saved(skewed, options, tmp_path):
    row = np.arange(len(skewed))
    data = skewed.assign(
        band=pd.cut(row % 7, [-1, 2, 4, 10]),
        day=pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(row % 5, "D"),
        flag=pd.array(row % 2 == 0, "boolean"),
    ).set_index([row // 2, row % 2])
    formula = "y ~ poly(x, 2) + band + (1 | day/flag)"
    fit = symbvm.fit(formula, data, chains=2, draws=10, seed=0, jobs=1, **options)
    fit.save(tmp_path / "fit")
    loaded, new = symbvm.load(tmp_path / "fit"), data[:2]
    assert (repr(loaded), loaded.prior, loaded.errors) == (repr(fit), fit.prior, fit.errors)
    assert_frame_equal(*(each.predict(new, interval="observation") for each in (loaded, fit)))
    assert_allclose(loaded.predict().estimate, fit.predict().estimate)


def test_a_fit_saved_in_format_1_still_opens():
    """The fixture is never written again: it stands for users' files."""
    loaded = symbvm.load(FIXTURES / "format-1.symbvm")
    then = json.loads((FIXTURES / "format-1.json").read_text())
    ends = ["estimate", "sd", "lower", "upper", "method"]
    assert_frame_equal(loaded.summary()[ends], pd.DataFrame(then["summary"])[ends])
    assert_frame_equal(loaded.predict(then["new"])[ends], pd.DataFrame(then["predicted"])[ends])
    assert [notice.code for notice in loaded.warnings] == then["warnings"]
    assert_does_the_same(replace(loaded), loaded)


def test_a_failed_save_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "fit").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        fit.save(tmp_path / "fit")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def archive_of(tree):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("fit.json", json.dumps(tree))
    return buffer.getvalue()


def test_a_file_that_cannot_be_loaded_is_refused(fit, tmp_path):
    whole = storage.to_bytes(fit)
    for content, cause in [
        (whole[:-100], "damaged"),
        (whole[:5000] + bytes(8) + whole[5008:], "damaged"),
        (archive_of({"format": 1, "fit": {"is": "Path"}}), "not a saved fit"),
        (archive_of({"format": 3, "symbvm": "9.0"}), "format 3, from symbvm 9.0"),
    ]:
        (tmp_path / "fit").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            symbvm.load(tmp_path / "fit")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["symbvm", "fit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_prints_what_python_gives(run, skewed, tmp_path):
    skewed.to_csv(path := tmp_path / "data.csv")
    status, out, _ = run(path, "y ~ x", "--json", "--seed", 3, "--no-guards", "--errors", "normal")
    fit = symbvm.fit("y ~ x", skewed, seed=3, guards=False, errors="normal")
    assert status == 0
    assert json.loads(out)["summary"] == fit.summary().to_dict("index")


def test_the_exit_status(run, skewed, tmp_path):
    skewed.to_csv(path := tmp_path / "data.csv")
    status, out, _ = run(path, "y ~ x", "--json", "--draws", 5, "--jobs", 1)
    assert (status, json.loads(out)["warnings"][0]["code"]) == (1, "not-converged")
    for arguments, cause in [
        ((path, "y ~ xx"), "Did you mean 'x'"),
        ((tmp_path / "absent.csv", "y ~ x"), "No such file"),
        ((path, "y ~ x", "--draws", 0), "draws"),
        ((path, "y ~ x", "--out", path), "not a folder"),
    ]:
        status, out, err = run(*arguments)
        assert (status, out) == (2, "")
        assert cause in err


def test_names_stay_text_on_the_page_and_in_the_terminal(run, skewed, tmp_path):
    labels = np.array(["!", "$b$<img>\x9b2J"])[np.arange(400) % 2]
    skewed.rename(columns={"x": "<script>"}).assign(f=labels).to_csv(tmp_path / "data.csv")
    formula = "y ~ `<script>` + f"
    status, out, _ = run(tmp_path / "data.csv", formula, "--seed", 0, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    loaded = symbvm.load(tmp_path / "out" / "fit.symbvm")
    assert (status, out) == (0, f"{loaded}\n")
    assert "\x9b" not in out
    for html in page, loaded._repr_html_():
        assert "&lt;script&gt;" in html
        assert "$b$&lt;img&gt;" in html
        assert not re.search("<script|<img|<math", html)
    assert page.count('<figure class="plot">') == 2 + len(loaded.draws)
    assert json.loads((tmp_path / "out" / "summary.json").read_text()) == loaded.to_dict()


def test_the_manuals_examples_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    symbvm.datasets.orthodont().to_csv("growth.csv")
    for arguments in commands("docs/fitting.md"):
        assert run(*arguments[1:])[0] == 0
    run_examples("docs/fitting.md")
    run_examples("docs/guards.md")


@pytest.mark.filterwarnings("error")
def test_a_single_draw_has_no_sd_and_raises_no_warning(table, seed):
    fit = symbvm.fit(FORMULA, table, chains=1, draws=1, guards=False, seed=seed)
    for each in fit.summary(), fit.group_effects()["g"], fit.predict(interval="observation"):
        assert each["sd"].isna().all()
    assert str(fit).startswith("NOT CONVERGED")
