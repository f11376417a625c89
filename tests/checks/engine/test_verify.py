"""`symbvm verify` and its Python twin, on a made-up catalogue."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import mpmath
import pytest
from made_up.sound import made_up

import symbvm
from symbvm import verification
from symbvm.checks.engine.catalogue import catalogue
from symbvm.checks.engine.workers import next_claim

SOUND = ["axiom", "erratum-*", "lemma-*", "T-*"]
PRELUDE = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import symbvm
from symbvm.cli import app as cli
from symbvm import verification
from symbvm.checks.engine.catalogue import catalogue
verification.catalogue = lambda: catalogue("made_up")
"""


@pytest.fixture(autouse=True)
def made_up_catalogue(monkeypatch, tmp_path):
    monkeypatch.setattr(verification, "catalogue", lambda: catalogue("made_up"))
    monkeypatch.chdir(tmp_path)


def records(results):
    return {record["id"]: record | {"seconds": 0} for record in results.to_dict()["claims"]}


def detail(results, claim_id):
    return results.outcomes[claim_id].findings[0].detail


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_results_depend_on_the_seed_but_not_on_jobs_or_company():
    here = records(symbvm.verify(SOUND, seed=3, jobs=1))
    assert records(symbvm.verify(SOUND, seed=3, jobs=2)) == here
    for claim_id in ("T-thm-3.1.1", "lemma-3"):
        assert records(symbvm.verify(claim_id, seed=3)) == {claim_id: here[claim_id]}
    other = records(symbvm.verify("T-thm-3.1.1", seed=4))
    assert other["T-thm-3.1.1"]["findings"] != here["T-thm-3.1.1"]["findings"]


def test_the_callers_precision_is_neither_used_nor_changed():
    with mpmath.workprec(99):
        assert detail(symbvm.verify("lemma-2"), "lemma-2") == "53 53"
        assert mpmath.mp.prec == 99


def test_processes_and_threads():
    alone = symbvm.verify("process-threaded", jobs=3)
    assert detail(alone, "process-threaded") == f"{os.getpid()} 3 1"
    both = symbvm.verify("process-*", jobs=2)
    serial, threaded = (detail(both, claim_id).split() for claim_id in both.outcomes)
    assert (serial[1:], threaded[1:]) == (["1", "1"], ["2", "1"])
    assert len({serial[0], threaded[0], str(os.getpid())}) == 3


def test_slow_claims_start_first_and_threaded_ones_do_not_pile_up():
    quick, slow = made_up("quick"), made_up("slow", slow=True)
    wide = made_up("wide", slow=True, threaded=True)
    assert next_claim([quick, slow, wide], []) is wide
    assert next_claim([quick, slow, wide], [wide]) is slow
    assert next_claim([wide], [wide]) is wide
    assert next_claim([wide], [wide, wide]) is None


def test_the_record(command):
    status, out, err = command("verify", *SOUND, "--jobs", "1", "--seed", "5")
    assert status == 0
    assert "All as expected" in out
    assert "[8/8]" in err
    text = Path("symbvm-report/results.json").read_text()
    record = json.loads(text, parse_constant=pytest.fail)
    assert (record["format"], record["seed"], record["ok"]) == (1, 5, True)
    assert record["false_alarm"] == pytest.approx(1e-5 + 2e-3)
    assert record["versions"]["mpmath"] == mpmath.__version__
    claims = {claim["id"]: claim for claim in record["claims"]}
    theorem = claims["T-thm-3.1.1"]
    assert (theorem["verdict"], theorem["control_failed"]) == ("supported", True)
    assert (theorem["refuted_steps"], theorem["unchecked_steps"]) == (["erratum-1"], ["axiom"])
    assert theorem["controls"][0]["verdict"] == "refuted"
    assert theorem["command"] == "symbvm verify T-thm-3.1.1 --seed 5"
    assert claims["erratum-1"]["correction"]["verdict"] == "proved"
    assert claims["T-table-1"]["findings"][0]["exhibits"][0]["series"][0]["y"] == [1, None, 0, None]


def test_failures_are_reported_and_the_others_go_on(command):
    bad = ["bad-raises", "bad-dies", "bad-false"]
    status, out, _ = command("verify", *bad, "lemma-*", "--jobs", "2")
    assert status == 1
    assert "ZeroDivisionError" in out
    assert "died with status 7" in out
    record = json.loads(Path("symbvm-report/results.json").read_text())
    assert record["unexpected"] == bad
    assert record["counts"] == {"proved": 3, "refuted": 1, "inconclusive": 2}
    assert Path("symbvm-report/index.html").read_text("utf-8").count('data-state="failed"') == 2


def test_dead_workers_are_replaced():
    # Slow claims start first, so both workers have died before the last claim starts.
    results = symbvm.verify("bad-dies*", "lemma-1", jobs=2)
    assert results.unexpected == ["bad-dies", "bad-dies-too"]


def test_a_claim_that_broke_off_keeps_its_checkpoints():
    for claim_id in ("bad-raises", "lemma-1"):
        Path("out", "checkpoints", f"{claim_id}-seed-0").mkdir(parents=True)
    symbvm.verify("bad-raises", "lemma-1", full=True, jobs=1, out="out")
    assert os.listdir("out/checkpoints") == ["bad-raises-seed-0"]


def test_quick_lists_what_it_leaves_out_but_keeps_a_claim_named_in_full(command):
    status, out, _ = command("verify", "T-*", "--quick")
    assert status == 0
    assert "Left out by --quick: T-thm-3.1.1" in out
    assert list(symbvm.verify("T-thm-3.1.1", quick=True).outcomes) == ["T-thm-3.1.1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lema-1"], "Did you mean 'lemma-1'"),
        (["--quick", "--full"], "not both"),
        (["T-thm-*", "--quick"], "leaves out every claim"),
        (["--jobs", "0"], "jobs must be"),
        (["--seed", "-1"], "seed must be"),
        (["--seed", "x"], "--seed"),
        (["--sed", "1"], "--seed"),
        (["--out", "file"], "not a folder"),
        (["--out", "file/below"], "Cannot write"),
        (["--out", "taken"], "index.html is a folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, monkeypatch, arguments, message):
    monkeypatch.setattr(verification, "carry_out", lambda *_: pytest.fail("work began"))
    Path("file").touch()
    Path("taken/index.html").mkdir(parents=True)
    status, out, err = command("verify", *arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert not Path("symbvm-report").exists()


@pytest.mark.parametrize("options", [{"seed": 1.5}, {"jobs": True}, {"seed": None}])
def test_the_twin_refuses_bad_options(options):
    with pytest.raises(symbvm.InputError, match="whole number"):
        symbvm.verify("lemma-1", **options)


def test_a_write_that_fails_leaves_the_previous_report(monkeypatch):
    symbvm.verify("lemma-1", out="report")
    before = contents("report")
    flushed = []

    def fill_disk_at_second_file(descriptor):
        if flushed:
            raise OSError(28, "No space left on device")
        flushed.append(descriptor)

    monkeypatch.setattr("os.fsync", fill_disk_at_second_file)
    with pytest.raises(symbvm.InputError, match="No space left"):
        symbvm.verify("lemma-2", out="report")
    assert contents("report") == before


def test_a_script_needs_no_main_guard():
    Path("script.py").write_text(
        PRELUDE + "print(symbvm.verify('lemma-*', jobs=2, progress=False))"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=90)
    assert (done.stdout, done.stderr) == ("3 proved. All as expected.\n", "")


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_stops_every_process_and_leaves_the_previous_report(jobs):
    symbvm.verify("lemma-1", out="symbvm-report")
    before = contents("symbvm-report")
    # A shell starts background jobs, such as CI's, with the signal ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script = listen + PRELUDE + "cli.main()"
    arguments = [sys.executable, "-c", script, "verify", "bad-stalls-*", f"--jobs={jobs}"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        stalled = [int(process.stderr.readline().split()[-1]) for _ in range(jobs)]
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == 130
        assert "Traceback" not in process.stderr.read()
    for pid in stalled:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    assert contents("symbvm-report") == before


def test_a_terminal_gets_bars(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    symbvm.verify("T-thm-3.1.1")
    out, err = capsys.readouterr()
    assert out == ""
    assert "All claims" in err
    assert "supported" in err


def test_claims_lists_ids_and_statements(command):
    status, out, _ = command("claims")
    assert not status
    assert [line.split()[0] for line in out.splitlines() if line[0] != " "] == list(
        catalogue("made_up")
    )


def test_help_and_version_load_no_numerical_library():
    def run(option):
        arguments = [sys.executable, "-X", "importtime", "-m", "symbvm", option]
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert "numpy" not in done.stderr.split()
        return done.stdout

    assert "verify" in run("--help")
    assert run("--version").strip() == symbvm.verify("lemma-1").versions["symbvm"]
