"""`symbvm.efficient_information`, against bounds that are known in closed form."""

import json
import pickle
from math import e, exp, log, pi, sqrt

import numpy as np
import pytest
import scipy.stats
from manual import commands, run_examples

from symbvm import InputError, efficient_information
from symbvm.cli.app import app

N, U, B = "normal", "uniform", {"b": 1}
LINE = {"a": 0, "b": 1}
EULER = np.euler_gamma


def assert_holds(found, exact, digits=6):
    """The truth is within the stated error, and that error is small."""
    exact = np.atleast_2d(exact)
    assert np.all(np.abs(found.value - exact) <= found.error)
    assert found.error.max() <= 10.0**-digits * (np.abs(exact).max() or 1)


# fmt: off
SMOOTH = {
    "location": ("a", {"a": 1}, {}, {"errors": "cauchy"}, 1 / 2),
    "nonlinear": ("a*exp(b*x)", {"a": 2, "b": 0.5}, {"x": N}, {"errors": "logistic"},
                  np.array([[1, 2], [2, 8]]) * exp(0.5) / 3),
    "mass far in the tail": ("exp(b*x)", {"b": 3}, {"x": N}, {}, 37 * exp(18)),
    "partial linear": ("b*(u + z^2) + g(z)", B, {"u": N, "z": U}, {"errors": "t(5)"}, 3 / 4),
    "additive": ("b*u*z + g(u) + h(z)", B, {"u": "expon", "z": U}, {}, 1 / 12),
    "varying coefficient": ("b*u^2 + u*g(z)", B, {"u": "expon", "z": U}, {}, 24 - 6**2 / 2),
    "function of two": ("b*(t + u*z) + g(u, z)", B, {"t": [0, 2], "u": N, "z": U}, {}, 1),
    "function inside a link": ("exp(b*u + g(z))", {"b": 0.5, "g": "z"}, {"u": N, "z": U}, {},
                               exp(0.5) * (e**2 - 1) / 2),
    "single index": ("g(u + b*z)", B | {"g(t)": "sin(t)"}, {"u": N, "z": N}, {}, (1 + e**-4) / 4),
    "function of a sum": ("b*u^2 + g(u + z)", B, {"u": "expon", "z": "expon"}, {}, 32 / 3),
    "two calls": ("b*u*z + g(u) - g(z)", B, {"u": U, "z": U}, {}, 1 / 9),
    "fast wave": ("b*(t + sin(60*z)) + g(2*z)", B, {"t": [0, 2], "z": U}, {}, 1),
    "known scale": ("b*x", B, {"x": U}, {"errors": "laplace", "scale": "1 + x"}, 1.5 - 2 * log(2)),
    "unknown scale": ("b*u", B | {"h": "z"}, {"u": N, "z": U}, {"scale": "exp(h(z))"},
                      (1 - e**-2) / 2),
    "scale parameter": ("0", B, {"x": U}, {"scale": "exp(b*x)", "errors": "t(5)"}, 1.25 / 12),
    "skewed and known": ("a", {"a": 0, "s": 1}, {},
                         {"scale": "s", "errors": "gumbel", "assume": "known"},
                         [[1, EULER - 1], [EULER - 1, (1 - EULER) ** 2 + pi**2 / 6]]),
    "skewed": ("a + b*x", LINE, {"x": U}, {"errors": "gumbel", "assume": "mean-zero"},
                              np.outer([1, 0.5], [1, 0.5]) * 6 / pi**2 + np.diag([0, 1 / 12])),
    # The centred Gumbel law has E[st] = -1 and E[t²] = 1 + π²/6.
    "skewed with a scale": ("a*x", {"a": 0, "b": 0}, {"x": [0, 2]},
                            {"scale": "exp(b*x)", "errors": "gumbel", "assume": "mean-zero"},
                            [[1 + 6 / pi**2, -1], [-1, 1 + pi**2 / 6]]),
    "heavy covariates": ("b*u*z", B, {"u": "t(2.5)", "z": "lognorm(1)"}, {}, 5 * e**2),
    "singular and Cauchy": ("b*u + g(z)", B, {"u": "gamma(0.5)", "z": "cauchy"}, {}, 1 / 2),
    "known by values": ("b*x", B, {"x": scipy.stats.invgauss(1)}, {}, 2),
    "broken stick": ("b*(x - c)*(x > c)", B | {"c": 0.4}, {"x": U}, {},
                     [[0.072, -0.18], [-0.18, 0.6]]),
    "narrow bump": ("b*exp(-1e8*(x - 0.7)^2)", B, {"x": U}, {}, sqrt(pi / 2e8)),
    "counts": ("exp(b*x)", {"b": 0.5}, {"x": "poisson(1)"}, {}, exp(e - 1) * (e + e**2)),
    "a dose of 0": ("x^b/(1 + x^b)", B, {"x": [0, 1, 2]}, {}, (2 * log(2) / 9) ** 2 / 3),
    "levels": ("b*(t == 2) + g(z)", B, {"t": {0: 0.5, 1: 0.3, 2: 0.2}, "z": N}, {}, 0.16),
}
# fmt: on


@pytest.mark.parametrize("case", SMOOTH)
def test_six_digits(case):
    mean, at, covariates, options, exact = SMOOTH[case]
    assert_holds(efficient_information(mean, at=at, covariates=covariates, **options), exact)


@pytest.mark.parametrize(
    ("mean", "covariates", "exact"),
    [
        ("b*(u + z > 1.3)", {"u": U, "z": U}, 0.245),
        ("b*z + g(z^2)", {"z": "-1 < x < 2"}, 2 / 9),
        ("b*u*z*w*y", {"u": N, "z": "t(5)", "w": "expon", "y": "t(3)"}, 10),
        ("b*(u + w + y + z) + g(z)", dict.fromkeys("uwyz", N), 3),
    ],
)
def test_a_rough_or_simulated_bound_is_within_its_error(mean, covariates, exact, seed):
    """A simulated case fails by chance less than once in 5,000 seeds."""
    found = efficient_information(mean, at=B, covariates=covariates, seed=seed)
    assert found.simulated == (len(covariates) > 2)
    assert_holds(found, exact, digits=0.7)


def test_the_loss_and_least_squares():
    partial = efficient_information(
        "b*(u + z^2) + g(z)", at=B, covariates={"u": N, "z": U}, errors="t(5)"
    )
    assert partial.adaptive is False
    assert partial.loss[0, 0] == pytest.approx(3 / 4 / 5)
    assert partial.bounds["b"].ball.contains(4 / 3)
    assert partial.least_squares["b"].ball.contains(0.8)
    sizes = [step.basis_size for step in partial.convergence]
    assert sizes == sorted(set(sizes))
    assert np.array_equal(pickle.loads(pickle.dumps(partial)).value, partial.value)

    spread = efficient_information("b + g(z)*z", at=B, covariates={"z": [0, 1]}, scale="2 + z")
    assert spread.least_squares["b"].ball.contains(1)
    unequal = efficient_information("b", at=B, covariates={"z": [0, 1]}, scale="1 + z")
    assert unequal.adaptive
    assert unequal.least_squares["b"].ball.contains(1 / (0.625 * 2.5))
    assert efficient_information("b", at=B, errors="cauchy").least_squares["b"].value == 0


def test_under_skewed_errors_only_the_intercept_pays():
    found = efficient_information(
        "a + b*x", at=LINE, covariates={"x": N}, errors="gumbel", assume="mean-zero"
    )
    assert "to centre them" in str(found)
    np.testing.assert_allclose(found.loss, np.diag([1 - 6 / pi**2, 0]), atol=1e-9)
    shares = {name: float(share) for name, share in found.least_squares.items()}
    assert shares == pytest.approx({"a": 1, "b": 6 / pi**2})


@pytest.mark.parametrize(
    ("mean", "options", "exact", "reason"),
    [
        ("a*z + b*u + g(z)", {}, np.diag([0, 1]), "one in the function g."),
        ("a*z^2 + b*u + g(2*z)", {}, np.diag([0, 1]), "one in the function g."),
        ("a*(u + z) + b*u*z + g(u) + h(z)", {}, np.diag([0, 1]), "g and the function h."),
        ("a + b*u", {"errors": "t(2)", "assume": "mean-zero"}, np.diag([0, 0.6]), "law of the err"),
        ("b*u", {"scale": "exp(a)"}, np.diag([0, 1]), "the law of the errors"),
        ("a^2 + b*u", {}, np.diag([0, 1]), "changes nothing"),
        ("(a + b)*u", {}, np.ones((2, 2)), "the other parameters."),
    ],
)
def test_a_parameter_without_information_says_why(mean, options, exact, reason):
    found = efficient_information(mean, at=LINE, covariates={"u": N, "z": N}, **options)
    assert_holds(found, exact)
    assert (found.value[0, 0] == 0) == (exact[0, 0] == 0)
    assert reason in found.unidentified["a"]
    assert found.bounds["a"].value == np.inf
    assert ("b" in found.unidentified) == (exact[0, 1] != 0)


def test_nearly_collinear_parameters_are_still_identified():
    years = {"x": scipy.stats.norm(2000, 10)}
    found = efficient_information("a + b*x + c*x^2", at=LINE | {"c": 0}, covariates=years)
    assert not found.unidentified
    assert abs(found.bounds["c"].value - 1 / 20_000) <= found.bounds["c"].error < 1e-10


@pytest.mark.parametrize(
    ("mean", "options", "message"),
    [
        ("__import__('os').getcwd()", {}, "not allowed"),
        ("b*x + eval('1')", {}, "not allowed"),
        ("b*w", {}, "Unknown name 'w': the variables are b, x"),
        ("expp(b*x)", {}, "Did you mean 'exp'"),
        ("b*x + logit(x)", {}, "Unknown function"),
        ("b*x + x(b)", {}, "x is not a function"),
        ("b*x + g(x) + g(x, x)", {}, "same number of arguments"),
        ("exp(b*x + g(x))", {}, "depends on the true function g"),
        ("g(b*x)", {"at": B | {"g": "x"}}, r"as in 'g\(t\)'"),
        ("b*g(x)", {"at": B | {"g": np.sin}}, "as a formula"),
        ("lambda*x", {"at": {"lambda": 1}}, "cannot hold the name"),
        ("x > b", {}, "jumps at a point that depends on b"),
        ("sign(x - b)", {}, "not regular"),
        ("b*log(x)", {}, "not a finite real number near x"),
        ("b*log(x)", {"covariates": {"x": [0, 1]}}, "at x = 0"),
        ("sqrt(b - 1)*x", {}, "not real and differentiable in b"),
        ("b*x", {"covariates": {"x": "t(2)"}}, "infinite variance when x follows"),
        ("exp(b*x*z)", {"covariates": {"x": N, "z": N}}, "does not settle"),
        ("b*(x + z > 1.99999)", {"covariates": {"x": U, "z": U}}, "does not settle"),
        ("b*x", {"covariates": {"x": {0: 0.5, 1: 0.4}}}, "The law of x: .* sum to 1"),
        ("b*x", {"covariates": {"x": "bernoulli(2)"}}, "not valid"),
        ("b*x", {"covariates": {"x": N, "b": N}}, "both a parameter and a covariate"),
        ("b*x", {"at": {"b": float("nan")}}, "finite number"),
        ("x", {"at": {}}, "between 1 and"),
        ("b", {"scale": "2 + x", "covariates": {"x": [-3, 0]}}, "negative at x = -3"),
        ("b*x", {"errors": "gumbel"}, "not symmetric"),
        ("b*x", {"errors": "uniform"}, "infinite information"),
        ("b*x", {"errors": "cauchy", "assume": "mean-zero"}, "no mean"),
        ("b*x", {"assume": "meanzero"}, "Did you mean 'mean-zero'"),
    ],
)
def test_bad_input(mean, options, message):
    with pytest.raises(InputError, match=message):
        efficient_information(mean, **{"at": B, "covariates": {"x": N}} | options)


def test_the_worked_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = run_examples("docs/new-model.md")
    assert float(names["bound"].least_squares["b"]) == pytest.approx(0.86, abs=0.005)
    assert (tmp_path / "efficiency.pdf").read_bytes().startswith(b"%PDF")
    outputs = []
    for command in commands("docs/new-model.md"):
        capsys.readouterr()
        app(command, result_action="return_value")
        outputs.append(capsys.readouterr().out)
    assert "not adaptive" in outputs[0]
    assert json.loads(outputs[1])["value"] == [[pytest.approx((1 + e**-4) / 4)]]
    record = json.loads((tmp_path / "skewed" / "information.json").read_text(encoding="utf-8"))
    assert record["bounds"]["b"]["value"] == pytest.approx(1 / 0.21)
