"""A bad day on the machine gives a message and a status of its own, and nothing is lost."""

import errno
import hashlib
import os
import shutil
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import symbvm
from symbvm import InputError, machine
from symbvm.atomic import replace_files
from symbvm.checks.studies import checkpoint
from symbvm.reports import files
from symbvm.symbolic.time_limit import within

ROOT = Path(__file__).parents[1]
STUDY = {"laws": "normal", "sizes": 20, "replications": 3, "jobs": 1, "progress": False}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links or signals")


def run_main(body, **options):
    """`main` in a process of its own, with a command that runs `body`."""
    script = f"from symbvm.cli import app\napp.app = lambda _: {body}\napp.main()"
    return subprocess.run([sys.executable, "-c", script], stderr=subprocess.PIPE, **options)


def test_a_second_study_is_kept_out_of_a_folder_in_use(tmp_path):
    refusals = []

    def intruder(y, X):
        with pytest.raises(InputError, match="Another run is using"):
            symbvm.study(**STUDY, estimators="huber", seed=1, out=tmp_path, fresh=True)
        refusals.append(True)
        return X[0]

    symbvm.study(**STUDY, estimators=intruder, out=tmp_path)
    assert len(refusals) == 3
    saved = symbvm.load_checkpoint(tmp_path / "checkpoint.jsonl")
    assert (set(saved["estimator"]), len(saved)) == ({"intruder", "gaussian"}, 18)
    assert symbvm.study(**STUDY, estimators="huber", out=tmp_path, fresh=True).ok


def test_a_full_verification_is_kept_out_too(tmp_path):
    claims = tmp_path / "mine.py"
    claims.write_text("from made_up.sound import made_up\nA = made_up('a')")
    with files.locked(tmp_path), pytest.raises(InputError, match="Another run is using"):
        symbvm.verify(claims, full=True, out=tmp_path, jobs=1)


def test_running_out_of_memory_is_not_stored_as_a_failed_fit(tmp_path, command):
    (tmp_path / "mine.py").write_text("def greedy(y, X):\n    return bytearray(2**60)")
    options = ["--laws", "normal", "--replications", "2", "--jobs", "1", "--out"]
    status, _, err = command(
        "study", *options, str(tmp_path), "--estimators", f"{tmp_path / 'mine.py'}:greedy"
    )
    assert (status, "Out of memory" in err, "Traceback" in err) == (3, True, False)
    assert symbvm.load_checkpoint(tmp_path / "checkpoint.jsonl").empty


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("length", [1, 100_000])
def test_a_full_disk_on_standard_output(length):
    with open("/dev/full", "w") as full:
        done = run_main(f"print('x' * {length})", stdout=full)
    assert done.returncode == 3
    assert done.stderr.decode().count("\n") == 1
    assert os.strerror(errno.ENOSPC) in done.stderr.decode()


def test_a_fault_of_ours_is_not_taken_for_a_verdict():
    assert run_main("1 / 0").returncode == 4


def test_output_survives_a_windows_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run_main("print('\\u03b8 \\xb1')", stdout=subprocess.PIPE, env=environment)
    assert (done.returncode, done.stdout.strip()) == (0, b"\\u03b8 \xb1")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_a_private_file_stays_private_throughout(tmp_path, monkeypatch, mode):
    (path := tmp_path / "fit").touch(mode)
    (link := tmp_path / "link").symlink_to(path)
    drafts = []
    monkeypatch.setattr(os, "fsync", lambda file: drafts.append(os.fstat(file).st_mode & 0o777))
    replace_files({link: b"new"})
    assert (stat.S_IMODE(path.stat().st_mode), drafts) == (mode, [0o600])
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")


@posix
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not an ordinary file"):
        replace_files({tmp_path / "pipe": b""})


@pytest.mark.skipif(psutil.MACOS, reason="macOS does not list threads by their ids")
def test_the_time_limit_charges_no_other_threads_work():
    def work():
        while time.thread_time() < 0.3:
            hashlib.sha256(bytes(100_000))

    def wait():
        (other := threading.Thread(target=work)).start()
        other.join()
        return "done"

    assert within(0.1, wait) == "done"


def test_a_worker_ends_with_a_parent_that_is_killed():
    script = (
        "import os; from symbvm.checks.studies.processes import Worker, pack\n"
        "worker = Worker(pack(lambda _: os.getpid()))\n"
        "print(worker.submit(0).result(), flush=True); input()"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=60)  # the worker holds the pipes open for as long as it lives


def test_line_endings_do_not_change_the_codes_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "import_module", lambda _: SimpleNamespace(__path__=[tmp_path]))
    digests = []
    for source in b"a = 1\n", b"a = 1\r\n", b"a = 2\n":
        (tmp_path / "a.py").write_bytes(source)
        digests.append(checkpoint.code_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]


def test_a_clone_without_symlinks_imports_from_its_root(tmp_path):
    for folder in "symbvm", "samplers":
        (tmp_path / folder).mkdir()
        for source in (ROOT / folder).glob("__init__.py*"):
            shutil.copy(source, tmp_path / folder)
    (tmp_path / "symbvm" / "samplers").write_text("../samplers")
    script = [sys.executable, "-c", "import symbvm.samplers as s; print(s.__file__)"]
    found = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert Path(found.strip()).samefile(tmp_path / "samplers" / "__init__.py")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_count_of_cores_respects_affinity(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert machine.job_count() == 1
