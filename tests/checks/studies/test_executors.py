"""Threads, processes and a Dask cluster give the same numbers, also when a worker dies."""

import os
import signal
import socket
import threading
import time

import distributed
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import symbvm
from symbvm import InputError, studies
from symbvm.checks.studies import executors
from symbvm.checks.studies.checkpoint import Checkpoint
from symbvm.checks.studies.executors import Cores

STUDY = {"laws": ["t(3)", "E5"], "sizes": 30, "replications": 20, "progress": False}
LOCAL = {
    "host": "127.0.0.1",
    "threads_per_worker": 1,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # its health check, on a free port
}


def estimators(folder=None, kill=False):
    """`witness` leaves a file named for each other process that runs it, and may kill the first.

    It holds its caller back until another process has joined in.
    """
    home = os.getpid()

    def witness(y, X, rng):
        if folder and os.getpid() != home:
            (folder / str(os.getpid())).touch()
            if kill and _is_first():
                os.kill(os.getpid(), signal.SIGKILL)
        elif folder and not any(folder.iterdir()):
            time.sleep(2)
        return rng.choice(y, X.shape[1])

    def _is_first():
        try:
            (folder / "killed").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    return ["location-scale", witness]


@pytest.fixture(scope="module")
def alone():
    result = symbvm.study(**STUDY, estimators=estimators(), jobs=1)
    assert result.failures.empty
    return result


def assert_identical(result, alone):
    assert_frame_equal(result.table, alone.table, check_exact=True)
    for cell, by_estimator in alone.fits.items():
        for name, fits in by_estimator.items():
            assert_array_equal(result.fits[cell][name].estimates, fits.estimates)


def test_threads(alone):
    assert_identical(symbvm.study(**STUDY, estimators=estimators(), jobs=3, threads=True), alone)


def test_processes(alone, tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "Cores", lambda jobs, threads: Cores(jobs, worthwhile=-1))
    assert_identical(symbvm.study(**STUDY, estimators=estimators(tmp_path), jobs=2), alone)
    [helper] = tmp_path.iterdir()
    with pytest.raises(ProcessLookupError):
        os.kill(int(helper.name), 0)


def test_the_task_of_a_process_that_dies_is_done_again(tmp_path):
    home, marker = os.getpid(), tmp_path / "died"

    def square(task):
        if os.getpid() != home:
            marker.touch()
            os._exit(1)
        time.sleep(0 if marker.exists() else 0.1)
        return task**2

    assert dict(Cores(2, worthwhile=-1)(square, range(999))) == {k: k**2 for k in range(999)}
    assert marker.exists()


def test_work_that_cannot_be_sent_stays_here():
    lock = threading.Lock()
    with pytest.warns(RuntimeWarning, match="cannot be sent.*one core"):
        results = dict(Cores(2, worthwhile=-1)(lambda task: lock.locked(), range(3)))
    assert results == {0: False, 1: False, 2: False}


def test_an_error_in_a_helper_reaches_the_caller():
    with pytest.raises(np.linalg.LinAlgError):
        list(Cores(3, threads=True)(np.linalg.inv, [np.eye(1), np.zeros((1, 1))] * 9))


def test_a_dask_cluster_that_loses_a_worker(alone, tmp_path):
    with distributed.LocalCluster(**LOCAL, n_workers=2) as cluster:
        options = STUDY | {"scheduler": cluster.scheduler_address}
        result = symbvm.study(**options, estimators=estimators(tmp_path, kill=True))
        assert (tmp_path / "killed").exists()
        assert len(list(tmp_path.glob("[0-9]*"))) >= 2
        assert_identical(result, alone)


def test_a_lost_scheduler_ends_the_command_and_keeps_the_checkpoint(tmp_path, monkeypatch, command):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.5)
    append, closers = Checkpoint.append, []
    arguments = [
        "study",
        "--laws",
        "normal",
        "--sizes",
        "30",
        "--replications",
        "40",
        "--estimators",
        "huber",
    ]
    arguments += ["--out", str(tmp_path)]
    with distributed.LocalCluster(**LOCAL, n_workers=1, processes=False, protocol="tcp") as cluster:

        def lose_scheduler(*args):
            append(*args)
            if not closers:
                closers.append(cluster.close())

        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "append", lose_scheduler)
            status, _, err = command(*arguments, "--scheduler", cluster.scheduler_address)
    assert status == 3
    assert "was lost" in err
    assert len(symbvm.load_checkpoint(tmp_path / "checkpoint.jsonl"))
    assert command(*arguments, "--jobs", "1")[0] == 0


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(InputError, match="another version"):
        executors._on_worker(0, b"", "another digest")


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            symbvm.study(**STUDY, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("address", ["bogus://127.0.0.1:0", "127.0.0.1", "tcp://127.0.0.1:port"])
def test_a_malformed_address(address):
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        symbvm.study(**STUDY, scheduler=address)
