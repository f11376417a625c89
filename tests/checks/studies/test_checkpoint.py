"""Checkpoints: resuming a study or a full run, and refusing what belongs to another."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.random import SeedSequence
from numpy.testing import assert_array_equal

import symbvm
from symbvm import InputError, verification
from symbvm.checks import laws
from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.studies import runner as study
from symbvm.checks.studies.checkpoint import Checkpoint, set_aside
from symbvm.checks.studies.runner import Cell, run_study
from symbvm.samplers import Design

FIXTURE = Path(__file__).parents[2] / "fixtures" / "checkpoint-format-1.jsonl"
COUNT = 12


class Mean:
    """Counts its calls, and fails when the first response is high."""

    def __init__(self, shift=0.0):
        self.calls, self.shift = 0, shift

    def __call__(self, design, seed):
        self.calls += 1
        if design.response[0] > 0.5:
            raise ArithmeticError("too high")
        return [[design.response.mean() + self.shift]]


def run(path, estimator=None, *, count=COUNT, seed=0, name="mean", cell="cell", law=None):
    zeros = Design(np.zeros(5), np.ones((5, 1)))
    cells = [Cell(cell, lambda rng: zeros, [0.0], law or laws.normal())]
    estimators = {name: estimator or Mean()}
    return run_study(cells, estimators, count, SeedSequence(seed), checkpoint=path)[cell][name]


def assert_same(one, other):
    assert_array_equal(one.estimates, other.estimates)
    assert one.failures == other.failures


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.jsonl"


def test_a_write_torn_at_any_place_loses_nothing_else(path):
    whole = run(path)
    assert 0 < len(whole.failures) < COUNT
    written = path.read_bytes()
    for cut in range(0, len(written), 29):
        path.write_bytes(written[:cut])
        kept = max(written[: cut + 1].count(b"\n") - 1, 0)
        first, second = Mean(), Mean()
        assert_same(run(path, first), whole)
        assert_same(run(path, second), whole)
        assert first.calls == COUNT - kept + (kept > 0)  # one saved replication is made again
        assert second.calls == 1


def test_a_damaged_line_is_computed_again(path):
    whole = run(path)
    digits = repr(float(whole.estimates.value[1, 0]))
    path.write_text(path.read_text().replace(digits, "7.0") + "\0\0\n[]\n{}\n")
    assert_same(run(path, estimator := Mean()), whole)
    assert estimator.calls == 2


def test_the_number_of_replications_may_change(path):
    run(path)
    assert_same(run(path, estimator := Mean(), count=20), run(None, count=20))
    assert estimator.calls == 20 - COUNT + 1
    assert_same(run(path, count=5), run(None, count=5))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "its seed"),
        ({"cell": "other"}, "its cells"),
        ({"name": "other"}, "its estimators"),
        ({"estimator": lambda design, seed: Mean()(design, seed)}, "its estimators"),
        ({"estimator": Mean(shift=1e-6)}, "another result"),
        ({"law": laws.normal(0.99)}, "another result"),
    ],
)
def test_another_study_is_refused(path, change, cause):
    run(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"another study.*{cause}"):
        run(path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("my notes", "not a study's checkpoint"),
        ('{"kind": "symbvm study checkpoint", "format": 2}\n', "format 2"),
        ('{"kind": "symbvm study checkpoint", "form\n', "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        run(path)
    assert path.read_text() == text


def test_format_1_still_opens(path):
    shutil.copy(FIXTURE, path)
    identity = json.loads(FIXTURE.read_text().splitlines()[0])["study"]
    saved = Checkpoint(path, identity).saved
    assert sorted(saved) == [("cell", index) for index in range(COUNT)]
    assert saved["cell", 0] == {"mean": [[0.10911555753201267]]}
    assert saved["cell", 3] == {"mean": "ArithmeticError: too high"}


CLAIM = '''
"""A claim that simulates."""
from made_up.sound import finds, made_up
from symbvm.checks import laws
from symbvm.checks.instances import simulations
from symbvm.checks.studies.runner import Cell

calls, stop_at = [], None

def mean(design, seed):
    calls.append(None)
    if len(calls) == stop_at:
        raise KeyboardInterrupt
    return [design.response[:2]]

def check(run):
    cell = Cell("cell", lambda rng: simulations.regression(rng, (0, 1)), (0, 0), laws.normal())
    sums = [run.study([cell], {"mean": mean}, 10, k)["cell"]["mean"].errors.sum() for k in "ab"]
    return finds(True, detail=repr(sums))(run)

CLAIM = made_up("simulates", check=check)
'''


def test_a_full_run_resumes_but_not_from_other_seeds_or_code(tmp_path, monkeypatch):
    (tmp_path / "resumable").mkdir()
    (tmp_path / "resumable" / "topic.py").write_text(CLAIM)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(verification, "catalogue", lambda: catalogue("resumable"))
    from resumable import topic

    def verify(stop_at=None, seed=0):
        topic.calls, topic.stop_at = [], stop_at
        results = symbvm.verify(full=True, seed=seed, jobs=1, out=tmp_path / "report")
        return results.outcomes["simulates"].findings[0].detail, len(topic.calls)

    whole, calls = verify()
    assert calls == 20
    assert not (tmp_path / "report" / "checkpoints").exists()
    with pytest.raises(KeyboardInterrupt):
        verify(stop_at=16)
    other, calls = verify(seed=1)
    assert (other != whole, calls) == (True, 20)
    assert verify() == (whole, 5 + 2)

    with pytest.raises(KeyboardInterrupt):
        verify(stop_at=16)
    monkeypatch.setattr(study, "code_digest", lambda: "a later version")
    monkeypatch.setattr(study, "is_built_in", lambda function: True)
    assert verify() == (whole, 20)


def test_the_released_format_is_resumed_and_kept_whole(path):
    shutil.copy(FIXTURE, path)
    whole = run(None, count=20)
    assert_same(run(path, estimator := Mean(), count=20), whole)
    assert estimator.calls == 20 - COUNT + 3
    assert_same(run(path, count=20), whole)
    [earlier] = set_aside(path)
    assert earlier.read_bytes() == FIXTURE.read_bytes()

    fits = symbvm.load_checkpoint(earlier)
    assert fits["replication"].tolist() == list(range(COUNT))
    assert fits.loc[0, "estimate"] == 0.10911555753201267
    assert fits.loc[3, "failure"] == "ArithmeticError: too high"


def test_another_version_keeps_only_the_users_fits_that_still_hold(tmp_path, monkeypatch):
    calls, shift = [], 0.0

    def steady(y, X):
        calls.append(None)
        return [y.mean()]

    def moved(y, X):
        return [y.mean() + shift]

    def studied(**options):
        calls.clear()
        estimators = [steady, moved, "huber"]
        options |= {"laws": "normal", "sizes": 20, "replications": COUNT, "estimators": estimators}
        return symbvm.study("location", jobs=1, threads=True, progress=False, **options)

    studied(out=tmp_path)
    shift = 1.0
    monkeypatch.setattr(study, "code_digest", lambda: "a later version")
    before = (tmp_path / "checkpoint.jsonl").read_bytes()
    with pytest.raises(InputError, match=r"another study.*its seed"):
        studied(out=tmp_path, seed=1)
    resumed = studied(out=tmp_path)
    assert len(calls) == 3
    assert resumed.table.equals(studied().table)
    [earlier] = set_aside(tmp_path / "checkpoint.jsonl")
    assert earlier.read_bytes() == before
    assert earlier.name in " ".join(resumed.notes)
    assert len(symbvm.load_checkpoint(earlier)) == 4 * COUNT
    carried = json.loads((tmp_path / "checkpoint.jsonl").read_text().splitlines()[1])["batch"][1]
    assert [list(fits) for _, fits in carried] == [["steady"]] * COUNT
