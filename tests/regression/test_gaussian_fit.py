"""The Gaussian comparison, and the solvers of the effects' equations beneath it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symbvm
from symbvm.regression import gaussian
from symbvm.samplers import Design, Factor
from symbvm.samplers.classical import effect_solvers
from symbvm.samplers.classical.gaussian_model import GaussianModel


def intercepts(levels):
    return Factor(levels, np.ones((len(levels), 1)))


def layout(kind, rng, rows=3000):
    row, slopes = np.arange(rows), np.column_stack([np.ones(rows), rng.normal(size=rows)])
    other = {"nested": row // 6, "crossed": rng.permutation(row % 320), "chained": (row + 2) // 6}
    factors = intercepts(other[kind]), Factor(row // 3, slopes), intercepts(row % 4)
    effects = sum(
        np.vecdot(f.columns, rng.normal(size=(f.count, f.width))[f.levels]) for f in factors
    )
    return Design(effects + rng.normal(size=rows), slopes, factors)


@pytest.mark.parametrize("sd", [0, 0.3, 0.6, 1000])
def test_in_balanced_groups_reml_is_the_analysis_of_variance(sd, rng):
    """A modest variance is the hard case: the deviance is flat at zero, but is not least there."""
    for groups in rng.integers(4, 30, size=10):
        y = rng.normal(size=(groups, 5)) + sd * rng.normal(size=(groups, 1))
        factor = intercepts(np.arange(y.size) // 5)
        found = gaussian.gaussian_fit(Design(y.ravel(), factor.columns, (factor,)))
        expected = max(y.mean(axis=1).var(ddof=1) - y.var(axis=1, ddof=1).mean() / 5, 0)
        assert found.effect_covariances[0].item() == pytest.approx(expected, rel=2e-3, abs=2e-3)


def test_the_exact_gradient_and_differences_find_the_same_fit(rng, monkeypatch):
    design = layout("nested", rng, 180)
    exact = gaussian.gaussian_fit(design)
    monkeypatch.setattr(gaussian, "_PROBES_A_PARAMETER", 0)
    differenced = gaussian.gaussian_fit(design)
    for one, other in zip(exact.effect_covariances, differenced.effect_covariances, strict=True):
        assert_allclose(one, other, rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize(
    ("kind", "most_tied", "way"),
    [
        ("nested", 100, "_sparse"),
        ("chained", 100, "_sparse"),
        ("crossed", 4000, "_dense"),
        ("crossed", 100, "solve_iteratively"),
    ],
)
def test_each_layout_gets_its_solver_and_the_right_solution(kind, most_tied, way, rng, monkeypatch):
    monkeypatch.setattr(effect_solvers, "GREATEST_TIED", most_tied)
    model = GaussianModel(layout(kind, rng))
    assert getattr(model.solver, "func", model.solver).__name__ == way
    precisions = [np.eye(1), np.array([[2, 0.5], [0.5, 1]]), np.eye(1)]
    system = model.effects.T @ model.effects + model.block_diagonal(precisions)
    solver, sides = model.solver(system), rng.normal(size=(system.shape[0], 2))
    assert_allclose(system @ solver.solve(sides), sides, atol=1e-6)
    if way == "_dense":
        expected = effect_solvers._sparse(system).log_determinant
        assert solver.log_determinant == pytest.approx(expected)


@pytest.mark.parametrize("rows", [60, 600])
def test_small_and_large_models_give_the_effects_conditional_mean(rows, rng):
    model = GaussianModel(layout("nested", rng, rows))
    precisions = [np.eye(1), np.array([[2, 0.5], [0.5, 1]]), 3 * np.eye(1)]
    weights, targets = rng.uniform(1, 2, rows), rng.normal(size=(2, rows))
    effects = model.absorb(targets, weights, precisions)
    pull_of_data = (weights * (targets - effects @ model.effects.T)) @ model.effects
    assert_allclose(pull_of_data, effects @ model.block_diagonal(precisions), atol=1e-9)


def test_millions_of_effects_are_not_taken_for_few():
    """Rows times effects squared passes 2⁶³ here."""
    rows = 2_200_000
    model = GaussianModel(Design(np.zeros(rows), np.ones((rows, 1)), [intercepts(np.arange(rows))]))
    assert model.effects.shape == (rows, rows)


def test_a_fit_too_crossed_for_reml_is_shown_without_it(rng, seed, monkeypatch):
    monkeypatch.setattr(effect_solvers, "GREATEST_TIED", 100)
    g, h = rng.integers(400, size=(2, 2000))
    table = {"y": rng.normal(size=2000), "g": g, "h": h}
    fit = symbvm.fit("y ~ 1 + (1 | g) + (1 | h)", table, chains=1, draws=20, seed=seed)
    assert fit.summary()[["estimate", "gaussian"]].isna().to_numpy().tolist() == [[False, True]]
    assert "out of reach" in " ".join(str(fit).split())
    assert fit.to_dict()["summary"]["Intercept"]["gaussian"] is None
