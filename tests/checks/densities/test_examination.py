"""`symbvm density`: the densities on which a plain check is silently wrong, and functions."""

import json
import math
import pickle
from functools import cache

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
from manual import commands, run_examples

import symbvm
from symbvm import Density, InputError
from symbvm.cli.app import app

examine = cache(symbvm.examine)


def test_the_normal_density_against_closed_forms():
    found = examine("exp(-x**2/2)")
    assert found.ok
    assert list(found.models) == ["truth", "normal", "logistic"]
    assert all(outcome.control_failed for outcome in found.outcomes.values())
    assert "mass 2.50662827463, and was divided" in str(found)
    shares = {name: float(share) for name, share in found.independent.efficiencies.items()}
    assert shares == pytest.approx({"mean": 1, "median": 2 / math.pi, "Huber": 0.95}, abs=1e-4)
    # Two members of a cluster have correlation 1/2, so their signs have correlation 1/3.
    median = found.cluster.variances["median"]
    assert abs(median.value - math.pi * (1 / 5 + 4 / 15)) <= median.error < 1e-3
    assert abs(found.cluster.bound.value - 1.2) <= found.cluster.bound.error < 1e-2

    def curvature(a):
        return 1 - a * a * scipy.stats.norm.expect(lambda z: np.cosh(a * z) ** -2, lb=-9, ub=9)

    assert curvature(found.split.holds - 1e-3) > 0 > curvature(found.split.fails + 1e-3)


def test_gumbel_does_not_pass_by_being_its_own_model():
    found = examine("gumbel")
    assert set(found.verdicts.values()) == {"not-applicable"}
    assert abs(float(found.models["truth"].linear_term)) < 1e-9
    assert float(found.models["normal"].linear_term) == pytest.approx(np.euler_gamma / 1.2**2)


@pytest.mark.parametrize(
    ("truth", "model", "claim", "why"),
    [
        (
            ".501*exp(-(x-1)^2/2) + .499*exp(-(x+1)^2/2)",
            "normal",
            "model-expansion",
            "term 0.002 θ",
        ),
        ("uniform", None, "truth-expansion", "not regular"),
        ("max(0, 1 - x^2)", "normal", "hypotheses", "finite information"),
        ("exp(-abs(x)**0.4)", "exp(-abs(x)**0.4)", "model-expansion", "V is infinite"),
        ("cauchy", "normal", "model-folding", "L is undefined"),
        ("normal", "exp(-(x-1)^2)", "model-hypotheses", "common centre"),
        ("normal", "x^2*exp(-x^2)*(x > 0)", "model-hypotheses", "positivity"),
    ],
)
def test_a_broken_hypothesis_is_named(truth, model, claim, why):
    found = examine(truth, model)
    assert not found.ok
    assert found.verdicts[claim] == "not-applicable"
    assert why in found.outcomes[claim].reason
    assert not {"refuted", "inconclusive"} & set(found.verdicts.values())


def test_a_single_zero_is_found():
    assert Density("x^2*exp(-x^2/2)").zeros == [0]
    assert Density("(1 - exp(-x^2/2))/x^2").zeros == []


def test_the_centre_of_scipys_uniform_is_named():
    assert "symmetric about -1.5" in str(examine(scipy.stats.uniform(-3, 3)))


@pytest.mark.parametrize(
    ("formula", "information"),
    [
        ("exp(-(x-3)^2/0.02) + exp(-(x+3)^2/0.02)", 100),
        ("exp(-x^2/2e-8)", 1e8),
        ("0.999*exp(-x^2/2) + (exp(-(x-4)^2/2e-6) + exp(-(x+4)^2/2e-6))/2", 990.803),
    ],
)
def test_narrow_peaks(formula, information):
    found = examine(formula, "normal")
    assert found.ok
    assert float(found.information) == pytest.approx(information, 1e-6)


@pytest.mark.parametrize(("name", "v", "order"), [("laplace", 1, 3), ("cauchy", 0.5, 4)])
def test_kinks_and_heavy_tails_keep_the_expansion(name, v, order):
    found = examine(name, name)
    assert found.verdicts["model-expansion"] == "supported"
    assert float(found.models["model"].v) == pytest.approx(v)
    assert f"order θ^{order}.00" in found.outcomes["model-expansion"].findings[0].detail


def test_the_split_that_dethrones_the_centre_beside_a_kink():
    def curvature(a):
        return math.exp(-a) - scipy.integrate.quad(lambda x: math.tanh(x) * math.exp(-x), 0, a)[0]

    split = examine("laplace", "laplace").split
    assert curvature(split.holds) > 0 > curvature(split.fails)


@pytest.mark.parametrize("sd", [0.01, 1])
def test_a_simulated_cluster_agrees_with_quadrature(sd, seed):
    summed = symbvm.cluster_information(Density("logistic"), 2, sd, digits=5)
    values = Density(scipy.stats.logistic.logpdf, log=True)
    drawn = symbvm.cluster_information(values, 2, sd, seed=seed, effort=0.04)
    assert "simulated" in drawn.note
    assert "simulated" not in summed.note
    assert drawn.total.ball.overlaps(summed.total.ball)
    assert drawn.diagonal.ball.overlaps(summed.diagonal.ball)
    assert drawn.total.error < summed.total.value / 10


def test_a_check_that_stalls_decides_nothing(monkeypatch):
    def for_ever(pair):
        while True:
            pass

    monkeypatch.setattr("symbvm.checks.densities.claims.SECONDS", 0.3)
    monkeypatch.setattr("symbvm.checks.densities.claims.folding", for_ever)
    assert symbvm.examine("normal", "normal").verdicts["model-folding"] == "inconclusive"


def test_the_documented_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sound, bimodal, _ = commands("docs/densities.md")
    assert app(sound, result_action="return_value") == 0
    page = (tmp_path / "sech" / "index.html").read_text(encoding="utf-8")
    assert page.index("The true density") < page.index("the truth, p₀") < page.index("The folding")
    capsys.readouterr()
    assert app(bimodal, result_action="return_value") == 1
    record = json.loads(capsys.readouterr().out)
    assert record["models"]["model"]["v"]["value"] == pytest.approx(-2.11, abs=0.005)
    assert record["claims"][-1]["verdict"] == "refuted"
    assert "local minimum" in record["claims"][-1]["findings"][0]["detail"]
    run_examples("docs/densities.md")


@pytest.mark.parametrize(
    ("source", "options", "information"),
    [
        (lambda x: 1 / (1 + x * x), {}, 0.5),
        (lambda x: -abs(x - 0.3), {"log": True}, 1),
        (lambda x: math.exp(-((x - 1000) ** 2) / 2), {"breakpoints": [1000]}, 1),
        (lambda x: 1 + np.cos(x), {"support": (-math.pi, math.pi)}, 1),
        (lambda x: max(0, 1 - abs(x)), {}, math.inf),
        (lambda x: np.exp(-x * x) * (1 + (abs(x) < 1)), {}, math.inf),
        (scipy.stats.laplace_asymmetric(2), {}, 1),
        (scipy.stats.t(5000), {}, 5001 / 5003),
    ],
)
def test_the_information_of_a_function_is_within_its_error(source, options, information):
    density = Density(source, **options)
    found = pickle.loads(pickle.dumps(density)).information()
    assert found.value == information or abs(found.value - information) <= found.error < 1e-4
    assert "known by its values" in density.notes[0]


def test_a_function_is_examined_like_its_formula():
    found = symbvm.examine(lambda x: 1 / np.cosh(x - math.pi), "exp(-(x - pi)^2)")
    assert found.ok
    assert float(found.independent.efficiencies["median"]) == pytest.approx(8 / math.pi**2)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (math.exp, "Give its support"),
        (lambda x: 1 - x * x, "negative"),
        (lambda x: 1.0, "not a density"),
        (scipy.stats.t, "each parameter"),
        ("logistc", "Did you mean 'logistic'"),
        ("sin(x)^2/x^2", "oscillates"),
    ],
)
def test_bad_input(source, message):
    with pytest.raises(InputError, match=message):
        symbvm.examine(source)


def test_a_family_says_where_each_hypothesis_holds():
    found = symbvm.examine_family("exp(-abs(x)^b)", vary={"b": (0, 2)}, points=4)
    *_, fails, holds = found.regions["Finite information"]
    assert (fails.holds, fails.last, holds.holds, holds.last) == (False, 0.5, True, 2)
    assert holds.first < 0.505
    assert found.regions["Smoothness"][-2].last == 1
    assert found.regions["Finite mass"][0] == (False, 0, 0)
    assert float(found.members[2].efficiencies["median"]) == pytest.approx(2 / math.pi)
    assert not found.ok


def test_a_family_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = [*commands("docs/densities.md")[-1], "--json"]
    assert app(command, result_action="return_value") == 0
    for member in json.loads(capsys.readouterr().out)["members"]:
        nu = member["value"]
        assert member["information"]["value"] == pytest.approx((nu + 1) / (nu + 3))
        share = max(0, (nu + 3) * (nu - 2) / ((nu + 1) * nu))
        assert member["efficiency"]["mean"]["value"] == pytest.approx(share)
    assert (tmp_path / "student/index.html").read_text(encoding="utf-8").count("<figure") >= 2


@pytest.mark.parametrize(
    ("family", "vary", "message"),
    [
        ("t(nu)", {"df": (1, 2)}, "not a parameter"),
        ("t(nu)", {"nu": (2, 1)}, "lower end"),
        ("t(nu)", {"nu": (1, math.inf)}, "two finite numbers"),
        ("exp(-a*x^b)", {"b": (1, 2)}, "Unknown name 'a'"),
    ],
)
def test_a_bad_family(family, vary, message):
    with pytest.raises(InputError, match=message):
        symbvm.examine_family(family, vary=vary)
