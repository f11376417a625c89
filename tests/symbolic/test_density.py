"""Densities from every source, and the inputs on which a plain integrator is silently wrong."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy as sp

from symbvm import Density, InputError, cluster_information, cross_information, expected_log_ratio
from symbvm.checks import laws
from symbvm.checks.evidence.distribution import sample_follows
from symbvm.symbolic import (
    X,
    ball,
    fourth_order_coefficient,
    mean_score,
    precision,
    score_second_moment,
)


def assert_is(estimate, exact, digits=25):
    """The truth is within the stated error, and that error is small."""
    with mpmath.workdps(80):
        truth = mpmath.mpf(sp.sympify(exact).evalf(80))
        assert abs(estimate.value - truth) <= estimate.error + abs(truth) * 1e-75
        assert estimate.error <= abs(truth) / 10**digits


@pytest.mark.parametrize(
    ("formula", "information"),
    [
        ("1/(2*cosh(pi*x/2))", "pi**2/8"),
        ("exp(-(x-3)^2/0.02) + exp(-(x+3)^2/0.02)", "100"),
        ("exp(-x^2/2e-8)", "10**8"),
        ("exp(-(x-1e12)^2/2e-20)", "10**20"),
        ("exp(-(x/1e200)^2/2)", "10**-400"),
        ("1/(1 + (x/1e-100)^2)", "10**200/2"),
        ("exp(-abs(x)^0.6)", "9*gamma(1/3)/(25*gamma(5/3))"),
        ("exp(-sqrt(x^2 + 2*x + 1))", "1"),
        ("x^2*exp(-x^2/2)", "3"),
        ("(x > 1)*abs(x - 1)^1.1*exp(1 - x)", "10"),
        ("(2 - x^2)^2*(x^2 < 2)", "5"),
        ("(1 - x^2)^(9/4) if abs(x) < 1 else 0", "99/10"),
        ("1 - tanh(x)^2", "4/3"),
        ("exp(-x)/(1 + exp(-x))^2", "1/3"),
        ("min(exp(-x^2), 0.5)", "2"),
        ("gumbel", "1"),
        ("t(2.5)", "7/11"),
    ],
)
def test_information(formula, information):
    assert_is(Density(formula).information(), information)


@pytest.mark.parametrize(
    ("hidden", "mass"),
    [
        ("1/cosh((x - 1000)*1000)", "pi/1000"),
        ("exp(-1e6*abs(abs(x) - 50))", "4/10**6"),
        ("(x > 0)*x^1000*exp(-x)/gamma(1000)", "1000"),
        ("tanh((x - 100)*1e6) - tanh((x - 100.001)*1e6)", "2/1000"),
        ("1e40*exp(-((x - 1/3)*1e40)^2)", "sqrt(pi)"),
        ("1e20*cosh(x - pi)*exp(-(1e20*sinh(x - pi))^2)", "sqrt(pi)"),
        ("(1 + x^2)^-0.505", "sqrt(pi)*gamma(1/200)/gamma(101/200)"),
    ],
)
def test_mass_that_a_scan_would_miss(hidden, mass):
    assert_is(Density(f"exp(-x^2) + {hidden}").mass(), f"sqrt(pi) + {mass}")


@pytest.mark.parametrize(("sharpness", "centre", "sd"), [(2, 0, 9), (10**6, 0, 10), (500, 700, 2)])
def test_every_periodic_peak_counts(sharpness, centre, sd):
    found = Density(f"exp({sharpness}*(cos(x) - 1) - (x - {centre})^2/{2 * sd**2})").mass()
    with mpmath.workdps(50):  # by the Fourier series of exp(k cos x)
        terms = [
            mpmath.besseli(n, sharpness) * mpmath.cos(n * centre) * mpmath.exp(-((n * sd) ** 2) / 2)
            for n in range(-8, 9)
        ]
        exact = mpmath.sqrt(2 * mpmath.pi) * sd * mpmath.exp(-sharpness) * mpmath.fsum(terms)
    assert_is(found, exact)


@pytest.mark.parametrize(
    ("formula", "mass"),
    [
        ("exp(-x^2)*(1 + cos(x^2))", "sqrt(pi)*(1 + 2**(-1/4)*cos(pi/8))"),
        ("(1.001 + cos(5*x))/cosh(x)", "pi*(1001/1000 + 1/cosh(5*pi/2))"),
    ],
)
def test_broad_waves_are_left_to_subdivision(formula, mass):
    assert_is(Density(formula).mass(), mass)


def test_a_wave_does_not_hide_a_second_mode():
    found = Density("exp(cos(9*x) - (x^2 - 90000)^2/1e6)")
    assert float(found.expectation(lambda x: x.sgn(), digits=6)) == pytest.approx(0, abs=1e-6)


def test_every_kink_of_a_wave_counts():
    assert_is(Density("abs(sin(x))", support=(0, 100)).mass(), "63 - cos(100 - 31*pi)")


def test_light_narrow_modes_carry_the_information():
    typed = Density("0.999*exp(-x^2/2) + (exp(-(x-4)^2/2e-6) + exp(-(x+4)^2/2e-6))/2")
    mixture = Density.mixture([0.999, 0.001], [0, 4], [1, 0.001], symmetrised=True)
    assert typed.information().ball.overlaps(mixture.information().ball)
    assert float(mixture.information()) == pytest.approx(991, abs=0.5)


def test_any_precision():
    found = Density("1/cosh(x)").information(digits=150)
    assert abs(found.value - 0.5) <= found.error < 1e-150
    with pytest.raises(InputError, match="digits"):
        laws.normal().information(digits=0)
    with pytest.raises(InputError, match="from 1 to 300"):
        laws.uniform().information(digits=301)
    with pytest.raises(InputError, match="theta is under"):
        expected_log_ratio("normal", "normal", "1e-5000")


@pytest.mark.parametrize(
    ("formula", "why"),
    [
        ("abs(x) < 3", "jumps at x = -3, 3"),
        ("exp(-x^2)*(2 + atan(1/x))", "jumps at x = 0"),
        ("max(0, 1 - x^2)", "diverges at x = 1"),
        ("exp(-abs(x)**0.4)", "diverges at x = 0"),
        ("exp(-abs(x)**0.5)", "diverges at x = 0"),
    ],
)
def test_infinite_information_says_why(formula, why):
    found = Density(formula).information()
    assert found.value == mpmath.inf
    assert why in found.note


def test_variance():
    assert_is(Density("exp(-(x-1e12)^2/2e-20)").variance(), "10**-20")
    assert_is(laws.gumbel().variance(), "pi**2/6")
    assert Density("exp(-x^2) + 1e-60/(1 + x^2)").variance().value == mpmath.inf


def test_a_normal_model_under_a_cauchy_truth():
    with pytest.raises(InputError, match=r"L is undefined.*opposite signs"):
        expected_log_ratio(laws.t(1), laws.normal(), 1)
    with pytest.raises(InputError, match=r"L is undefined.*opposite signs"):
        expected_log_ratio(laws.t(1), laws.two_modes(1), 1, digits=10)
    assert score_second_moment(laws.t(1), laws.normal()).value == mpmath.inf
    v = cross_information(laws.t(1), laws.normal())
    assert_is(v, "1")
    assert "L is not finite" in v.note


def test_bounded_supports():
    assert expected_log_ratio(laws.uniform(), laws.uniform(), 0.1).value == -mpmath.inf
    assert_is(expected_log_ratio(laws.uniform(), laws.normal(), 0.1), "-1/200")
    with pytest.raises(InputError, match="is 0 where"):
        expected_log_ratio(laws.normal(), laws.uniform(), 0.1)
    with pytest.raises(InputError, match="not regular"):
        cross_information(laws.uniform(), laws.normal())


@pytest.mark.parametrize(
    "term", [mean_score, cross_information, score_second_moment, fourth_order_coefficient]
)
def test_a_model_without_a_score_is_refused(term):
    with pytest.raises(InputError, match="is 0 where"):
        term("normal", "(1 - x^2)^4*(abs(x) < 1)")
    with pytest.raises(InputError, match="jumps at x = 1"):
        term("normal", "exp(-x^2)*(1 + (x < 1))")


@pytest.mark.parametrize("power", [4, 8, 20])
def test_kinks_and_small_steps(power):
    theta = sp.Rational(1, 10**power)
    assert_is(expected_log_ratio(laws.t(1), laws.t(1), theta), -sp.log(1 + theta**2 / 4))
    laplace = expected_log_ratio(laws.laplace(), laws.laplace(), theta)
    assert_is(laplace, 1 - theta - sp.exp(-theta))


def test_the_fourth_order_term_with_a_kink():
    assert_is(fourth_order_coefficient(laws.normal(), laws.laplace()), "1/(12*sqrt(2*pi))")
    p0, model = laws.laplace(), laws.logistic()
    step = 1e-3
    remainder = (
        float(expected_log_ratio(p0, model, step))
        + float(cross_information(p0, model)) * step**2 / 2
    )
    assert float(fourth_order_coefficient(p0, model)) == pytest.approx(remainder / step**4, 1e-5)
    with pytest.raises(InputError, match="both have a kink"):
        fourth_order_coefficient(p0, p0)
    with pytest.raises(InputError, match="too sharp"):
        fourth_order_coefficient(p0, Density.mixture([1, 1], [-1, 3.1], 0.001))


def test_a_sharp_step_in_the_score_between_modes():
    # V = 1/σ² - c² E[sech²(cX)] with c = 3/σ², expanded in 1/c.
    v = cross_information(laws.normal(), laws.two_modes(3, 0.001))
    with mpmath.workdps(40):
        c = mpmath.mpf(3_000_000)
        series = 10**6 - c * mpmath.npdf(0) * (2 - mpmath.pi**2 / (12 * c**2))
        assert abs(v.value - series) < 1e-18


def test_what_v_warns_of():
    v = cross_information(laws.normal(0.3), laws.two_modes(2))
    assert float(v) == pytest.approx(-2.11, abs=0.005)
    assert "local minimum" in v.note
    tilted = Density.mixture([0.501, 0.499], [1, -1])
    assert "linear term" in cross_information(tilted, laws.normal()).note
    assert_is(mean_score(tilted, laws.normal()), "2/1000")


def test_notes():
    assert Density("exp(-x**2/2)").notes == [
        "The formula has mass 2.50662827463, and was divided by it."
    ]
    assert (
        Density(scipy.stats.uniform(-3, 3)).notes[0]
        == "The density is symmetric about -1.5, not about 0."
    )
    assert Density(scipy.stats.cauchy(2, 0.1)).centre == 2
    assert Density("exp(-x^2)*(1 + 1e-9*tanh(x)^3)").centre is None
    assert laws.gumbel().notes == laws.skewed().notes == ["The density is not symmetric."]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 - x^2", "negative at"),
        ("exp(-x^2)*((x - 1)^2 - 1e-6)", "negative at x = 0.99"),
        ("exp(-x^2/2) - 1e-30*exp(-x^2/8)", "negative at"),
        ("sqrt(1 - x^2)", "not a real number"),
        ("sqrt(-1)*exp(-x^2)", "as a real number"),
        ("1/(1 + abs(x))", "not a density"),
        ("exp(-x^2)/abs(x)", "diverges at x = 0"),
        ("1/((2 + abs(x))*log(2 + abs(x)))", "Cannot tell"),
        ("exp(1e6*(cos(x) - 1) - x^2/2e4)", "narrow periodic peaks"),
        ("0", "0 everywhere"),
        ("t(-1)", "df of t"),
        ("uniform(-3, 3)", "takes no parameters"),
        (sp.exp(-sp.Symbol("a") * sp.Symbol("y") ** 2), "one variable"),
        (sp.Function("print")(sp.Symbol("y")), "Cannot evaluate"),
        (scipy.stats.poisson(3), "not a continuous"),
        ([1, 2], "not a list"),
    ],
)
def test_what_is_not_a_density(source, message):
    with pytest.raises(InputError, match=message):
        Density(source)


@pytest.mark.parametrize(
    "parameters", [([1], [0, 1]), ([-1, 2], [0, 1]), ([0], [0]), ([1], [0], 0), ([1], [math.nan])]
)
def test_what_is_not_a_mixture(parameters):
    with pytest.raises(InputError):
        Density.mixture(*parameters)


def test_a_sympy_expression_in_any_symbol_with_a_support():
    u = sp.Symbol("u")
    assert_is(Density(1 - 0.25 * u**2, support=(-2, 2)).variance(), "4/5")


SHAPES = {
    "beta": (2, 3.5), "chi2": (5,), "dgamma": (3,), "dweibull": (2.5,), "gamma": (2.5,),
    "gennorm": (1.5,), "lognorm": (0.5,), "skewnorm": (3,), "t": (3,), "triang": (0.3,),
    "truncnorm": (-1, 2), "weibull_min": (2,), "vonmises_line": (4,),
}  # fmt: skip
PLAIN = "cauchy cosine expon gumbel_l gumbel_r hypsecant laplace logistic norm semicircular uniform"


@pytest.mark.parametrize("name", [*SHAPES, *PLAIN.split()])
def test_scipy_distributions(name):
    frozen = getattr(scipy.stats, name)(*SHAPES.get(name, ()), 1, scale=2)
    density, points = Density(frozen), np.r_[frozen.ppf([0.01, 0.3, 0.6, 0.99]), -7.5, 9.5]
    np.testing.assert_allclose(density.pdf(points), frozen.pdf(points), rtol=1e-9)
    assert float(density.expectation(lambda x: 1, digits=10)) == pytest.approx(1, 1e-9)


def test_von_mises_is_one_period_about_its_mode():
    frozen = scipy.stats.vonmises(2, loc=1)
    density = Density(frozen)
    np.testing.assert_allclose(np.array(density.support, float), frozen.interval(1 - 1e-12))
    np.testing.assert_allclose(density.pdf([-2, 4, 5]), [*frozen.pdf([-2, 4]), 0])


@pytest.mark.parametrize("order", range(5))
def test_a_mixture_agrees_with_its_formula_in_floats_and_balls(order):
    mixture = Density.mixture([2, 1, 1], [-1, 0.5, 3], [1, 0.5, 2])
    typed, points = Density(mixture.formula), [-4, -0.25, 0.75, 6]
    for name in ("pdf", "log_pdf"):
        expected = getattr(typed, name)(points, order)
        np.testing.assert_allclose(getattr(mixture, name)(points, order), expected, 1e-9, 1e-12)
        with precision(100):
            balls = [getattr(mixture, f"{name}_ball")(ball(x), order) for x in points]
        np.testing.assert_allclose(np.array(balls, float), expected, 1e-9, 1e-12)


@pytest.mark.parametrize(
    "formula",
    [
        "sech(x)^2",
        "cosh(x/2)^-3",
        "exp(-x^2) + 1/cosh(x - 1)",
        "erfc(x)*(1 + erf(x))",
        "exp(atan(x) - asinh(x)^2)",
        "(2 + tanh(x))*exp(-sqrt(1 + x^2))/log(3 + x^2)",
    ],
)
def test_floats_agree_with_sympy(formula):
    density, points = Density(formula), [-3, -0.5, 0.25, 2]
    logarithm = sp.log(density.formula)
    for order, exact in enumerate((logarithm, logarithm.diff(X))):
        expected = [float(exact.evalf(20, subs={X: point})) for point in points]
        np.testing.assert_allclose(density.log_pdf(points, order), expected, 1e-10)


def test_floats_far_in_the_tails():
    far = np.array([-2000.0, 38.4, 1e6])
    for source in (laws.two_modes(1), Density("exp(-(x-1)^2/2) + exp(-(x+1)^2/2)")):
        expected = scipy.stats.norm.logpdf(np.abs(far) - 1) - math.log(2)
        np.testing.assert_allclose(source.log_pdf(far), expected, rtol=1e-13)
        np.testing.assert_allclose(source.score(far), far - np.sign(far), rtol=1e-12)
    np.testing.assert_allclose(laws.logistic().log_pdf(far), -np.abs(far))
    np.testing.assert_allclose(
        Density("1 - tanh(x)^2").log_pdf([17, 40]), math.log(2) - np.r_[34, 80]
    )
    assert laws.uniform().log_pdf([[0, 4]]).tolist() == [[pytest.approx(-math.log(6)), -math.inf]]


@pytest.mark.parametrize(
    ("density", "cdf"),
    [
        (lambda: Density("1/(1 + x^2)"), scipy.stats.cauchy.cdf),
        (lambda: Density("exp(-(x - 1e6)^2/2e-6)"), scipy.stats.norm(1e6, 1e-3).cdf),
        (lambda: Density("exp(-abs(x))/sqrt(abs(x))"), scipy.stats.dgamma(0.5).cdf),
        (lambda: laws.t(2), scipy.stats.t(2).cdf),
        (laws.logistic, scipy.stats.logistic.cdf),
        (laws.laplace, scipy.stats.laplace.cdf),
        (laws.uniform, scipy.stats.uniform(-3, 6).cdf),
        (laws.gumbel, scipy.stats.gumbel_r.cdf),
        (
            laws.skewed,
            lambda x: (2 * scipy.stats.norm.cdf(x + 0.75) + scipy.stats.norm.cdf(x - 1.5)) / 3,
        ),
    ],
)
def test_draws(density, cdf, rng):
    assert sample_follows("draws", density().draw(rng, 200_000), cdf).holds


def test_threads_and_copies_give_the_same_draws_and_integrals():
    def work(density):
        return density.draw(np.random.default_rng(1), (2, 3)).tolist(), density.information(
            20
        ).value

    for density in (Density("1/cosh(x)"), Density.mixture([1], [Fraction(1, 3)], symmetrised=True)):
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(work, [density] * 3))
        assert results == [work(pickle.loads(pickle.dumps(density)))] * 3


@pytest.mark.parametrize(
    ("m", "scale", "sd"), [(1, 1, 3), (3, 1e-4, 2e-4), (4, 2, 0), (20, 1, 0.5), (1000, 3, 2)]
)
def test_the_normal_cluster_at_any_scale_and_size(m, scale, sd, seed):
    found = cluster_information(laws.normal(scale), m, sd, digits=6, seed=seed, effort=0.05)
    total = m / (scale**2 + m * sd**2)
    diagonal = (1 - total * sd**2 / m) / scale**2
    exact = {"diagonal": diagonal, "off_diagonal": (m > 1) * (diagonal - scale**-2), "total": total}
    for name, value in exact.items():
        estimate = getattr(found, name)
        assert abs(estimate.value - value) <= estimate.error + 1e-14 * diagonal
    assert found.error < diagonal * 1e-6
    assert ("simulated" in found.note) == (m >= 20)


@pytest.mark.parametrize("formula", ["exp(-x^2/2)", "exp(-(x - 0.3)^2/2)"])
def test_a_pair_to_more_digits_than_floats_hold(formula):
    found = cluster_information(formula, 2, 0.7, digits=18)
    assert_is(found.diagonal, "149/198", 18)
    assert_is(found.total, "100/99", 18)
    assert found.value[0, 1] == found.off_diagonal.value


def test_a_computed_mass_costs_a_cluster_no_digits():
    typed, named = (cluster_information(p0, 1).total for p0 in ("1/cosh(x)", "hypsecant"))
    assert typed.ball.overlaps(named.ball)
    assert typed.error < 1e-25


@pytest.mark.parametrize(
    ("law", "m", "sd", "message"),
    [
        (laws.uniform, 2, 1, "finite information"),
        (laws.normal, 10**9, 1, "too large"),
        (laws.normal, 0, 1, "size"),
        (laws.normal, 2, -1, "negative"),
    ],
)
def test_clusters_that_are_refused(law, m, sd, message):
    with pytest.raises(InputError, match=message):
        cluster_information(law(), m, sd)


@pytest.mark.parametrize(
    "second", ["1e-100*exp(-x^2/1e200)", "exp(-(asinh(x) - 200)^2)/sqrt(1 + x^2)"]
)
def test_a_faint_broad_component_keeps_its_mass(second):
    assert float(Density(f"exp(-x^2) + {second}").mass()) == pytest.approx(2 * math.sqrt(math.pi))


@pytest.mark.parametrize(
    "factor",
    [
        "abs(x - 20)",
        "2 + x/sqrt(cosh(x) - 1)",
        "1 + (cosh(x - 1) < 1 + 1e-30)",
        "1 + (exp(-x^2) > 1e-400)",
        "1 + (x > 1e100)",
    ],
)
def test_a_hidden_zero_or_jump_makes_the_information_infinite(factor):
    assert Density(f"exp(-x^2)*({factor})").information().value == math.inf


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("exp(-x^2)*tan(x/20)^2*(abs(x) < 40)", "diverges at x = -31.4"),
        ("1/(1 + x^4) - 1e-9/(1 + x^2)", "negative"),
        ("triang(2)", "at most 1"),
    ],
)
def test_what_only_resembles_a_density_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        Density(source)


def test_kinks_and_zeros_without_a_change_of_sign():
    assert not Density("exp(-sqrt(cosh(x) - 1))").is_smooth(1)
    assert Density("gennorm(1.001)").is_smooth(1)
    zeros = Density("exp(-x^2) - 4*exp(-2*x^2) + 4*exp(-3*x^2)").zeros
    assert [float(x) ** 2 for x in zeros] == pytest.approx([math.log(2)] * 2)


@pytest.mark.parametrize(
    ("source", "centre"),
    [
        ("truncnorm(20, 25)", None),
        ("truncnorm(-250, -200)", None),
        ("truncnorm(-30, 30)", 0),
        ("(1 + erf(x - 25))*(abs(x) < 1)", None),
        ("exp(-x^2/2)*(20 < x < 25)/(erf(25) - erf(20))", None),
    ],
)
def test_rounding_does_not_pass_for_symmetry(source, centre):
    assert Density(source).centre == centre


def test_rounding_hides_no_jump_zero_or_negative_value():
    assert Density("(1 + erf(40*(x - 2)))*(1 + (x > 0.5))", support=(0, 3)).jumps == [0, 0.5, 3]
    with pytest.raises(InputError, match="Rounding hides the mass"):
        Density("1 + erf(x - 60)", support=(-2, 2))
    assert Density("(1 + erf(x - 30))*x^2", support=(-2, 2)).zeros == [0]
    with pytest.raises(InputError, match="negative"):
        Density("(1 + erf(x - 30))*x", support=(-2, 2))


@pytest.mark.parametrize("s", [12, 30])
def test_a_very_late_peak_is_neither_a_jump_nor_divergence(s):
    wide = Density(f"lognorm({s})")
    assert wide.is_smooth(1)
    assert_is(wide.information(10), f"exp(2*{s}**2)*(1 + 1/{s}**2)", 10)
    assert_is(wide.variance(10), f"exp({s}**2)*(exp({s}**2) - 1)", 9)


@pytest.mark.parametrize("source", ["lognorm(1000)", scipy.stats.lognorm(30, loc=1)])
def test_a_peak_beyond_reach_is_left_undecided(source):
    with pytest.raises(InputError, match="Cannot tell"):
        Density(source).information(6)


@pytest.mark.parametrize(
    ("centre", "support"),
    [(250, (0, math.inf)), (-40, (-1000, 0)), (5000, (0, 1e4)), (1000, (-math.inf, math.inf))],
)
def test_a_function_may_underflow_inside_its_support(centre, support):
    found = Density(lambda x: np.exp(-((x - centre) ** 2) / 2), support=support).information()
    assert abs(found.value - 1) <= found.error < 1e-6
