"""`symbvm.study` and `symbvm study`."""

import json
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from manual import commands, examples
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import symbvm
from symbvm import InputError
from symbvm.checks.studies.designs import OwnDesign
from symbvm.checks.studies.error_laws import FittedLaw
from symbvm.checks.studies.estimators import Bayes
from symbvm.checks.studies.sample_size import sample_sizes

study = partial(symbvm.study, jobs=1, progress=False)
SMALL = {"laws": "normal", "sizes": 20, "replications": 8, "estimators": "gaussian"}


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def assert_near(row, measure, exact):
    assert abs(row[measure] - exact) < 5 * row[f"{measure}_mcse"], measure


def test_the_gain_and_the_sample_size_of_the_normal_mean(seed):
    def half(y, X):
        return y[:50].mean(), 50**-0.5

    result = study(
        "location", laws="normal", sizes=100, estimators=half, replications=1500, seed=seed
    )
    row = result.table.set_index("estimator").loc["half"]
    for measure, exact in {"gain": 0.5, "coverage": 0.95, "mse": 1 / 50, "bias": 0}.items():
        assert_near(row, measure, exact)
    needed = result.sample_size(0.196).set_index("estimator")
    assert needed.loc["half", "rows"] == 200
    assert needed.loc["gaussian", "rows"] == pytest.approx(102, abs=3)


def test_a_sample_size_between_those_simulated_follows_the_measured_rate(rng):
    def solve(noise):
        sizes = np.array([400, 100, 1600])
        lengths = 200 / sizes * (1 + 0.01 * noise)
        ladder = {
            "size": sizes,
            "groups": sizes // 8,
            "reach": lengths / 0.2,
            "reach_mcse": lengths / 20,
        }
        labels = {"design": "", "law": "", "estimator": "", "term": "x"}
        table = pd.DataFrame(ladder | labels | {"coverage": [1, 2, 3], "coverage_mcse": 0})
        return sample_sizes(table.to_dict("records")).iloc[0]

    exact = solve(np.zeros(3))
    assert exact["rows"] == pytest.approx(1000, abs=1)
    assert exact["groups"] == pytest.approx(125, abs=1)
    assert exact[["basis", "nearest_size", "coverage"]].tolist() == ["interpolated", 1600, 3]
    spread = np.std([solve(noise)["rows"] for noise in rng.normal(size=(100, 3))])
    assert spread == pytest.approx(exact["rows_mcse"], rel=0.35)


def test_the_forms_that_a_function_may_take():
    def ols(y, X):
        return sm.OLS(y, X).fit()

    def in_place(y, X, groups, design, rng):
        y.sort()
        assert_array_equal(groups, design.factors[0].levels)
        return rng.normal(size=3)

    estimators = {
        "least-squares": "least-squares",
        "in place": in_place,
        "statsmodels": ols,
        "limits": lambda y, X: (ols(y, X).params, ols(y, X).bse, *ols(y, X).conf_int().T),
        "short": lambda y, X: (1.0, 1.0),
        "backwards": lambda y, X: (np.ones(3), -np.ones(3)),
    }
    result = study("random-slope", **SMALL | {"estimators": estimators})
    [fits] = result.fits.values()
    assert_allclose(fits["statsmodels"].estimates, fits["least-squares"].estimates)
    assert_allclose(fits["limits"].estimates, fits["least-squares"].estimates)
    row = result.table.set_index("estimator").loc["in place"].iloc[0]
    assert row[["mse", "model_se", "coverage", "length"]].isna().tolist() == [False, *[True] * 3]
    assert "each of length 3" in fits["short"].failures[0]
    assert "negative" in fits["backwards"].failures[0]
    assert not result.ok


def test_failures_are_shown_and_can_be_replayed():
    def fragile(y, X):
        if y[0] > 1:
            raise ValueError("too high")
        return y.mean()

    result = study("location", **SMALL | {"estimators": fragile, "replications": 30})
    row = result.table.iloc[0]
    assert 0 < row["failed"] == len(result.failures) < 29
    assert row["gain"] == pytest.approx(1)  # the same estimator, on the same replications
    assert f"fragile failed in {row['failed']} of 30" in str(result)
    index = result.failures["replication"].iloc[-1]
    [(cell, (data, fits))] = result.replay(index).items()
    assert data["(response)"][0] > 1
    assert fits["failure"].tolist() == ["ValueError: too high", ""]
    assert fits["estimate"][1] == result.fits[cell]["gaussian"].estimates.value[index, 0]


def test_laws_that_need_a_caution():
    laws = ["uniform", "E5", stats.t(3), "exp(-x^4)", "cauchy", "gumbel"]
    notes = study(**SMALL | {"laws": laws}).notes
    assert [note.split()[:3] for note in notes] == [
        ["cauchy", "has", "no"],
        ["gumbel", "is", "not"],
    ]


@pytest.fixture(scope="module")
def nested():
    """Pupils in 40 classes in 10 schools, with errors of ±30 or so."""
    rng = np.random.default_rng(0)
    room, x = np.arange(240) // 6, rng.normal(size=240)
    effects = 20 * rng.normal(size=40)[room] + 40 * rng.normal(size=10)[room // 4]
    y = 5 * x + effects + rng.choice([-30, 30], 240) + 5 * rng.normal(size=240)
    table = {"y": y, "x": x, "room": room, "school": room // 4}
    return symbvm.fit("y ~ x + (1 | room) + (1 | school)", table, draws=300, seed=0, jobs=1)


def test_own_design_keeps_its_groups_whole_at_any_size(nested, rng):
    own = OwnDesign(nested)
    assert_array_equal(own.draw(240, rng).fixed, nested.model.design.fixed)
    for rows in (72, 600):
        rooms, schools = own.draw(rows, rng).factors
        assert np.bincount(rooms.levels).tolist() == [6] * (rows // 6)
        assert np.bincount(schools.levels).tolist() == [24] * (rows // 24)
    effects = own.draw(240_000, rng).response
    variance = np.square(np.median(nested.posterior.effect_sd, axis=(0, 1))).sum()
    assert effects.var() == pytest.approx(variance, rel=0.08)


def test_random_slopes_are_studied_alike_from_any_origin(rng, seed):
    g, x = np.divmod(np.arange(120), 6)
    levels, slopes = rng.normal(size=(2, 20))[:, g]
    y = 2 * levels + 0.3 * slopes * (x - 2.5) + rng.normal(size=120)
    fits = [
        symbvm.fit("y ~ x + (x | g)", {"y": y, "x": x + shift, "g": g}, draws=500, seed=seed)
        for shift in (0, 2000)
    ]
    near, far = (OwnDesign(fit).draw(60_000, rng).response.std() for fit in fits)
    assert far == pytest.approx(near, rel=0.1)
    unguarded = Bayes("location-scale", draws=4000)
    near, far = (unguarded(fit.model.design, np.random.SeedSequence(seed)).sd[1] for fit in fits)
    assert far == pytest.approx(near, rel=0.12)


def test_the_fitted_law_has_the_shape_and_the_scale_of_the_data(nested, rng):
    sizes = np.abs(FittedLaw(nested).draw(rng, 10_000))
    assert np.quantile(sizes, [0.16, 0.5, 0.84]) == pytest.approx([25, 30, 35], abs=2.5)


def test_the_gain_on_own_design_comes_from_the_law_of_the_data(rng, seed):
    x = rng.normal(size=150)
    table = {"x": x, "y": 7 * x + rng.choice([-40, 40], 150) + 10 * rng.normal(size=150)}
    pilot = symbvm.fit("y ~ x", table, guards=False, seed=seed, jobs=1)
    result = study(pilot, estimators="location-scale", replications=40, seed=seed)
    rows = result.table.query("term == 'x'").set_index(["law", "estimator"])
    lengths = rows["length"].unstack()
    ratio = lengths["gaussian"] / lengths["location-scale"]
    assert ratio["fitted"] > 2.5
    assert ratio["normal"] == pytest.approx(1, abs=0.1)
    # A normal law with quartiles at ±40.
    model_se = 40 / stats.norm.ppf(0.75) / np.sqrt(150 * x.var())
    assert rows["model_se"]["normal", "gaussian"] == pytest.approx(model_se, rel=0.15)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"design": "regresion"}, "Did you mean 'regression'"),
        ({"design": "y ~ x"}, "needs its data"),
        ({"data": {"y": [1.0]}}, "go with a formula"),
        ({"laws": "fitted"}, "needs a fit"),
        ({"laws": []}, "laws is empty"),
        ({"sizes": 3}, "at least 5"),
        ({"sizes": 20.5}, "whole number"),
        ({"sizes": 10**7}, "limit"),
        ({"sizes": 10**6 + 1, "design": "y ~ x", "data": "never-read.csv"}, "limit"),
        ({"replications": 10**7, "design": "y ~ x", "data": "never-read.csv"}, "limit"),
        ({"replications": 2 * 10**6, "design": "regression"}, "has 6,000,000 estimates"),
        ({"size": 20}, "Did you mean 'sizes'"),
        ({"replications": 1}, "at least 2"),
        ({"replications": 10**9}, "limit"),
        ({"estimators": "hubber"}, "Did you mean 'huber'"),
        ({"estimators": "huber", "design": "random-intercept"}, "takes no random effects"),
        ({"estimators": lambda y: y}, r"function of \(y, X\)"),
        ({"estimators": [lambda y, X: 0, lambda y, X: 1]}, "Name them in a dict"),
        ({"estimators": {"gaussian": "huber"}}, "is kept"),
        ({"precision": {"z": 1}}, "not a term"),
        ({"precision": -1}, "positive"),
        ({"effect": {"z": 1}}, "not a term"),
        ({"effect": "large"}, "finite number"),
        ({"power": 80}, "below 1"),
        ({"groups": 10}, "not both"),
        ({"groups": 10, "sizes": None}, "has no groups"),
        ({"estimators": "Prior(concentration=open('f'))"}, "open is not one of"),
        ({"estimators": "Prior(concentration=-1)"}, "Cannot read the prior"),
        ({"jobs": 0}, "jobs"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input(change, cause):
    with pytest.raises(InputError, match=cause):
        study(**SMALL | change)


def test_the_files_hold_the_table_and_keep_names_as_text():
    name = "=<b>$x$</b>"
    options = {"estimators": {name: "least-squares"}, "sizes": [20, 40], "precision": 0.5}
    result = study(**SMALL | options, out="out")
    table = pd.read_csv("out/study.csv")
    assert table["estimator"][0] == f"'{name}"
    assert_allclose(table["mse_mcse"], result.table["mse_mcse"], rtol=1e-12)
    record = json.loads(Path("out/study.json").read_text())
    assert record["table"] == result.table.to_dict("records")
    assert "standard normal x" in record["simulated"]["Design regression"]
    assert len(record["sample_size"]) == 6
    page = Path("out/index.html").read_text()
    assert "x: =&lt;b&gt;$x$&lt;/b&gt;" in page
    assert "Independent errors from normal" in page
    assert "<b>" not in page
    assert "<math" not in page


MORTAL = """
import itertools, os, pathlib, signal
calls = itertools.count(1)

def mortal(y, X):
    with open("calls", "a") as log:
        log.write(".")
    if next(calls) == 20 and not pathlib.Path("spared").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return y[:3]
"""


def test_the_command_resumes_after_a_kill_and_refuses_another_study(command):
    Path("plans").mkdir()
    Path("plans/mine.py").write_text(MORTAL)
    Path("plans/a.toml").write_text('laws = "E4"\nseed = 1\nestimators = ["mine.py:mortal"]')
    arguments = ["study", "plans/a.toml", "--replications", "30", "--jobs", "1", "--json"]
    killed = subprocess.run([sys.executable, "-m", "symbvm", *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL
    Path("spared").touch()
    status, resumed, _ = command(*arguments)
    assert (status, len(Path("calls").read_text())) == (0, 20 + 1 + 11)
    assert command(*arguments, "--out", "whole")[1] == resumed

    status, _, error = command(*arguments, "--seed", "2")
    assert (status, "another study" in error) == (2, True)
    assert json.loads(command(*arguments, "--seed", "2", "--fresh")[1])["seed"] == 2


@pytest.mark.parametrize(
    ("toml", "arguments", "cause"),
    [
        ("size = 3", ["a.toml"], "Did you mean 'sizes'"),
        ("sizes = [", ["a.toml"], "Cannot read"),
        ("", ["b.toml"], "No such file"),
        ("", ["a.csv"], "give a formula"),
        ("", ["a.csv", "y ~ x", "--design", "location"], "not both"),
        ("", ["--estimators", "none.py:f"], "Cannot load none.py"),
        ("", ["--precision", "wide"], "TERM=NUMBER"),
    ],
)
def test_bad_input_to_the_command(command, toml, arguments, cause):
    Path("a.toml").write_text(toml)
    status, _, error = command("study", *arguments)
    assert (status, cause in error) == (2, True)


def test_the_documented_python_runs(capsys):
    names = {}
    for block in examples("docs/studies.md"):
        exec(re.sub(r"replications=\d+", "replications=3", block), names)
        assert names["result"].failures.empty
    assert "extrapolated" in capsys.readouterr().out


def test_the_documented_commands_run(command):
    symbvm.datasets.orthodont().to_csv("growth.csv")
    Path("plan.toml").write_text(examples("docs/studies.md", "toml")[0])
    for arguments in commands("docs/studies.md"):
        if "--scheduler" not in arguments:
            assert command(*arguments, "--replications", "2", "--jobs", "1")[0] == 0, arguments
    assert len(pd.read_csv("symbvm-study/replication-17.csv")) == 2 * 2 * (50 + 200)
