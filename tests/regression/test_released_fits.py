"""Fits saved by a release open with the numbers that it reported. Never write these files again."""

import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import symbvm
from symbvm.regression.results.schema import RECORDS

SAVED = Path(__file__).parents[1] / "fixtures" / "saved-0.2.0"
KINDS = [
    *("plain", "sandwich", "mean-regression", "widened", "rounded", "mixed", "mixed-sandwich"),
    *("series", "boxed-dirichlet", "known-errors"),
]


def assert_reports(table, stored):
    stored = pd.DataFrame(stored)
    assert_frame_equal(table[stored.columns], stored, rtol=1e-9)


def assert_is_as_released(fit, then):
    assert_reports(fit.summary(), then["summary"])
    assert_reports(fit.contrast("Intercept + x"), then["contrast"])
    assert_reports(fit.variance_components(), then["components"])
    assert_reports(fit.predict(then["new"]), then["predicted"])
    assert_allclose(fit.residuals()["residual"].head(5), then["residuals"])
    assert_allclose(fit.error_density([0, 1.0])["estimate"], then["density"])
    assert fit.checks()["p_value"].to_dict() == then["checks"]
    assert [notice.code for notice in fit.warnings] == then["warnings"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_fit_opens_and_survives_being_saved_again(kind, tmp_path):
    then = json.loads((SAVED / f"{kind}.json").read_text("utf-8"))
    fit = symbvm.load(SAVED / f"{kind}.symbvm")
    assert_is_as_released(fit, then)
    fit.save(tmp_path / "again")
    assert_is_as_released(symbvm.load(tmp_path / "again"), then)


@pytest.mark.parametrize("name", RECORDS)
def test_the_schema_stores_every_field_of_its_class(name):
    kind, fields = RECORDS[name]
    assert set(inspect.signature(kind).parameters) == set(fields)
