"""How a printed table is judged."""

from fractions import Fraction

import numpy as np
import pytest

from symbvm.checks.claims.tables.mse_tables import information_bound
from symbvm.checks.evidence.distribution import lies_within
from symbvm.checks.evidence.printed import Entry, cells_agree, columns_agree, undecided_if_failed
from symbvm.checks.studies.runner import Measure


def test_z_uses_both_errors_and_allows_for_rounding():
    assert Entry("1.0", 0.03, 1.55, 0.04).z == pytest.approx(10)
    assert Entry("-1.00", 0.03, -1.055, 0.04).z == pytest.approx(-1)
    assert Entry("0.03", 1e-6, 0.0251, 1e-6).z == 0


def test_z_is_standard_normal_when_both_runs_have_one_law(rng):
    def squares():
        printed, ours = rng.exponential(size=300), rng.exponential(size=1200)
        return Entry.positive(f"{printed.mean():.6f}", Measure.mean(ours), 4, decides=True)

    def coverage():
        return Entry.proportion(f"{rng.binomial(500, 0.95) / 500:.6f}", 500, rng.random(900) < 0.95)

    for entry in squares, coverage:
        assert np.std([entry().z for _ in range(2000)]) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("decides", [True, False])
def test_a_mismatch_is_marked_whether_or_not_it_decides(decides):
    grid = {
        "E1": {"F": Entry("1.00", 0.01, 1.02, 0.01)},
        "E2": {
            "F": Entry("9", np.nan, 1, np.nan, False),
            "B": Entry("1.00", 0.01, 2, 0.01, decides),
        },
    }
    finding = cells_agree("", {"Table": grid})
    assert finding.holds is not decides
    table = finding.exhibits[0]
    ((row, column),) = table.marked
    assert (table.columns[column], table.rows[row]) == ("B", ["E2", "ours", "1", "2.00 ± 0.01"])


def test_a_cell_can_be_too_low():
    assert cells_agree("", {"Table": {"E1": {"F": Entry("2.00", 0.01, 1, 0.01)}}}).holds is False


@pytest.mark.parametrize(("signs", "holds"), [((1, 1, 1, 1), False), ((1, -1, 1, -1), True)])
def test_a_column_can_fail_where_no_cell_does(signs, holds):
    grid = {row: {"F": Entry("1.000", 0.01, 1 + 0.03 * sign, 0)} for row, sign in enumerate(signs)}
    assert cells_agree("", {"Table": grid}).holds
    assert columns_agree("", {"Table": grid}).holds is holds


@pytest.mark.parametrize(("value", "holds"), [(2, True), (1, None)])
def test_omitted_settings_turn_a_mismatch_into_no_decision(value, holds):
    found = cells_agree("", {"Table": {"E1": {"F": Entry("2.00", 0.01, value, 0.01)}}})
    assert undecided_if_failed(found, "").holds is holds


@pytest.mark.parametrize(
    ("value", "holds"), [(0.5, True), (0.99, None), (1.01, None), (1.1, False)]
)
def test_a_range_is_decided_only_by_a_whole_interval(value, holds):
    measures = {"inside": Measure(0.5, 0.01), "other": Measure(value, 0.01)}
    assert lies_within("", measures, 0, 1).holds is holds


def test_few_replications_widen_the_interval():
    measures = {"six standard errors inside": Measure(0.6, 0.1)}
    assert [lies_within("", measures, 0, degrees=n).holds for n in (1000, 10)] == [True, None]


def test_the_information_bound_of_centred_covariates():
    # Each coefficient has information 20 × (5 - 5/6).
    assert information_bound((-1, 1)) == 2 / (20 * Fraction(25, 6))
