"""The samplers' spread against the information that the symbolic half computes, on drawn cases.

Each comparison is a test at level `FALSE_ALARM`. Nothing is shrunk, as each case has fresh data.
"""

from math import ceil

import numpy as np
from hypothesis import Phase, example, given, settings
from hypothesis import seed as seeded
from hypothesis import strategies as st

from symbvm import samplers, testing
from symbvm.checks import laws
from symbvm.checks.evidence.distribution import estimate_is, proportion_is
from symbvm.checks.studies.estimators import Bayes
from symbvm.checks.studies.runner import Cell, Measure, run_study
from symbvm.symbolic import Density
from symbvm.testing.strategies import Covariates, designs, symmetric_mixtures, tenths

REPLICATIONS = 50
LINE = Covariates(intercept=True, columns=[("uniform", 1, 1.0)])


def cases(count):
    phases = (Phase.explicit, Phase.generate)
    return settings(max_examples=count, deadline=None, database=None, phases=phases)


def obeys(ratios, bound, relation, resolution=np.inf):
    """Student's test. Fifty ratios are too few for `mean_is` to tell that their tails are light."""
    mean, error = Measure.mean(ratios)
    degrees = len(ratios) - 1
    return estimate_is("", mean, error, bound, relation, degrees=degrees, resolution=resolution)


def fit(rng, law, fixed, errors):
    """Posteriors on one design, and their variances as multiples of the information bound."""
    empty = samplers.Design(np.zeros(len(fixed)), fixed)
    cell = Cell("drawn", lambda rng: empty, rng.normal(size=fixed.shape[1]), law)
    seed = np.random.SeedSequence(int(rng.integers(2**63)))
    fits = run_study([cell], {"": Bayes(errors, draws=400)}, REPLICATIONS, seed)["drawn"][""]
    assert not fits.failures
    bound = np.sum(np.linalg.pinv(fixed) ** 2, axis=1) / float(law.information(digits=8))
    return fits, fits.estimates.sd**2 / bound


def squared_curvature(law):
    """Efron's γ² for a symmetric location family: the variance of l'', over I²."""
    x, step = np.linspace(-20, 20, 2001, retstep=True)
    second_moment = step * law.pdf(x) @ law.log_pdf(x, 2) ** 2
    return second_moment / float(law.information(digits=8)) ** 2 - 1


def known(law):
    return samplers.KnownErrors(
        *([float(value) for value in each] for each in (law.weights, law.locations, law.scales))
    )


def spread_meets_bound(rng, law, covariates, errors):
    """Under a flat prior the mean posterior variance is the risk of Pitman's estimator.

    That is at least the bound at any size. To first order it exceeds the bound by the share γ²
    times a mean leverage (Efron 1975), and we allow twice γ² times the greatest. A chain of 400
    draws underrates a variance by 1/ESS, for which we allow 1%.
    """
    curvature = squared_curvature(law)
    width = covariates.intercept + len(covariates.columns)
    fixed = covariates.matrix(rng, max(100, ceil(100 * curvature * width)))
    leverage = np.sum(np.linalg.qr(fixed).Q ** 2, axis=1).max()
    _, ratios = fit(rng, law, fixed, errors)
    return [
        obeys(ratios, 0.99, ">=", resolution=0.35),
        obeys(ratios, 1 + 2 * curvature * leverage, "<=", resolution=0.35),
    ]


def test_the_posterior_that_knows_the_density_has_the_spread_of_its_information(seed, rng):
    @seeded(seed)
    @cases(15)
    @given(symmetric_mixtures(), designs())
    def holds(law, covariates):
        for finding in spread_meets_bound(rng, law, covariates, known(law)):
            assert finding.holds, finding

    holds()


def test_a_posterior_that_knows_another_density_does_not(rng):
    """Normal errors of E5's variance give too wide a posterior, and of half its sd too narrow."""
    sd = float(laws.e5().variance(digits=8)) ** 0.5
    for scale, expected in ((sd, [True, False]), (sd / 2, [False, True])):
        findings = spread_meets_bound(rng, laws.e5(), LINE, known(laws.normal(scale)))
        assert [finding.holds for finding in findings] == expected


def location_error(law, errors, chains=4):
    def error(rng, rows=200):
        design = samplers.Design(law.draw(rng, rows), np.ones((rows, 1)))
        seed = int(rng.integers(2**63))
        return samplers.sample(
            design, errors=errors, chains=chains, warmup=50, draws=150, seed=seed
        ).coefficients.mean()

    return error


def test_the_mean_of_the_posterior_that_knows_the_density_is_efficient(rng):
    law = laws.two_modes(2)
    bound = 1 / (200 * float(law.information(digits=8)))
    testing.assert_efficiency(location_error(law, known(law)), bound, size=300, seed=rng)
    assert not testing.check_efficiency(lambda rng: law.draw(rng, 200).mean(), bound, seed=rng)


def test_the_mixture_posterior_has_the_rate_root_n_where_the_mean_has_none(rng):
    law, sizes = laws.t(1), [40, 160, 640]
    testing.assert_rate(location_error(law, "location-scale", chains=1), sizes, size=100, seed=rng)
    assert not testing.check_rate(lambda rng, n: law.draw(rng, n).mean(), sizes, seed=rng)


@st.composite
def relatives_of_e5(draw):
    """E5 with its outer pair, of weight 4 at ±4, redrawn, and in any of three units."""
    weight, location = draw(st.integers(3, 5)), draw(tenths(4, 4.5))
    unit = draw(st.sampled_from([1, 10, 1000]))
    locations = [unit * each for each in (0, 1, 2, location)]
    return Density.mixture([1, 3, 2, weight], locations, unit, symmetrised=True)


def test_the_mixture_posterior_covers_and_closes_in_on_the_bound(seed, rng):
    """No bound is known at a finite size, so the allowances are ours: at 800 rows the variance is
    within 20% of the bound, and over both sizes the 95% intervals cover at least 93%."""
    covered = []

    @seeded(seed)
    @cases(4)
    @given(relatives_of_e5(), designs())
    @example(laws.e5(), LINE)
    def holds(law, covariates):
        studies = [fit(rng, law, covariates.matrix(rng, n), "location-scale") for n in (50, 800)]
        early, late = (ratios.mean(axis=1) for _, ratios in studies)
        for finding in (
            obeys(late, 0.99, ">=", resolution=0.25),
            obeys(late, 1.2, "<=", resolution=0.25),
        ):
            assert finding.holds, finding
        no_fall = obeys(np.log(late / early), 0, ">=")
        assert no_fall.holds is False, no_fall
        covered.extend(hit for fits, _ in studies for hit in fits.covered[:, 0])

    holds()
    coverage = proportion_is("", sum(covered), len(covered), 0.93, ">=", resolution=0.1)
    assert coverage.holds, coverage


def test_the_gaussian_posterior_stays_above_the_bound(seed, rng):
    """Its variance tends to Var·I times the bound, and is within 3% of that from 200 rows on."""

    @seeded(seed)
    @cases(4)
    @given(relatives_of_e5(), designs())
    @example(laws.e5(), LINE)
    def holds(law, covariates):
        limit = float(law.variance(digits=8)) * float(law.information(digits=8))
        for rows in (200, 800):
            ratios = fit(rng, law, covariates.matrix(rng, rows), "normal")[1].mean(axis=1)
            assert obeys(ratios, 0.97 * limit, ">=", resolution=0.1 * limit).holds
            assert obeys(ratios, 1.03 * limit, "<=", resolution=0.1 * limit).holds
            assert obeys(ratios, 1.2, "<=").holds is False

    holds()
