"""A user's own file of claims: in the command, the report, JUnit XML and pytest."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from manual import commands, examples

import symbvm
from symbvm.checks.engine.claim_files import read_claims
from symbvm.claims import Verdict, assert_claim

EXAMPLE, PYTEST_EXAMPLE = examples("docs/claims.md")
PRELUDE = "from made_up.sound import Erratum, Variant, Verdict, finds, made_up, wrong_as_printed\n"


@pytest.fixture(autouse=True)
def folder_of_its_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def write(text, name="mine.py"):
    Path(name).write_text(PRELUDE + text, encoding="utf-8")
    return name


def report(name):
    return Path("symbvm-report", name).read_text(encoding="utf-8")


def test_the_documented_commands_run(command):
    Path("my_claims.py").write_text(EXAMPLE, encoding="utf-8")
    runs = [command(*arguments) for arguments in commands("docs/claims.md")]
    assert not any(status for status, _, _ in runs)
    everything, one, listing = (out for _, out, _ in runs)
    assert everything.startswith("1 proved, 1 supported. All as expected.")
    assert one.startswith("1 proved. All as expected.")
    assert "logistic-information (instance)  The information is one third" in listing


def test_the_documented_test_file_runs():
    Path("my_claims.py").write_text(EXAMPLE, encoding="utf-8")
    Path("test_my_claims.py").write_text(PYTEST_EXAMPLE, encoding="utf-8")
    done = subprocess.run([sys.executable, "-m", "pytest", "-v"], capture_output=True, text=True)
    assert "test_claim[odd-score] PASSED" in done.stdout
    assert "2 passed" in done.stdout


def test_the_report_speaks_of_the_file_and_not_of_the_thesis(command):
    text = """
A = made_up("my-table-1", rests_on=("slip", "erratum-X8"))
B = wrong_as_printed("slip", "slip")
"""
    assert command("verify", write(text, "my lemmas.py"), "--jobs=1")[0] == 0
    record = json.loads(report("results.json"))
    claim = record["claims"][0]
    assert record["files"] == ["my lemmas.py"]
    assert claim["refuted_steps"] == ["slip", "erratum-X8"]
    assert claim["command"] == "symbvm verify 'my lemmas.py' my-table-1 --seed 0"
    prose = re.sub(r"<(style|script)>.*?</\1>", "", report("index.html"), flags=re.DOTALL)
    assert "1 built-in claim," in prose
    assert re.findall(r"\bthesis|paper|Bernstein|tables reproduce", prose) == []


def test_files_rest_on_each_other_and_are_read_afresh():
    Path("neighbour.py").write_text("IDS = ['a', 'b']")
    Path("unnamed.py").write_text("raise SystemExit")
    first = write("from neighbour import IDS\nALL = [made_up(i) for i in IDS]\nA = ALL[0]", "1.py")
    second = Path(write("C = made_up('c', rests_on=('a',))", "2.py"))
    assert list(symbvm.verify(first, second, first, jobs=1).outcomes) == ["a", "b", "c"]
    write("D = made_up('d', rests_on=('a',))", "2.py")
    assert list(symbvm.verify([first, second], "d").outcomes) == ["d"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def broken(:", "mine.py failed to import: SyntaxError"),
        ("import no_such_module", "failed to import at line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "failed to import at line 2: SystemExit"),
        ("made_up('a')", "holds no claims"),
        ("A, B = made_up('a'), made_up('A')", "'A' is used twice"),
        ("A = made_up('t-lemma-3.2.1')", "by a built-in claim"),
        ("A = made_up('my lemma')", "must start with a letter"),
        ("A = made_up('a', title=None)", "title must be a string"),
        ("A = made_up('a', rests_on=('T-lemma-3.2.1'))", "needs a comma"),
        ("A = made_up('a', expected='proved')", "must be a Verdict"),
        ("A = made_up('a', erratum=Erratum(Variant('', finds(True)), 'slip', None))", "effect"),
        ("A = made_up('a', erratum=Erratum(Variant('', finds(True)), 'typo', ''))", "one of"),
        ("A = made_up('a', check=finds(True)(None))", "must be a function"),
        ("A = made_up('a', rests_on=('T-lema-3.2.1',))", "Did you mean 'T-lemma-3.2.1'"),
        ("A = made_up('a', rests_on=('b',)), made_up('b', rests_on=('a',))", "circular"),
    ],
)
def test_a_bad_file_is_refused(command, text, message):
    status, out, err = command("verify", write(text))
    assert (status, out) == (2, "")
    assert message in err
    assert not Path("symbvm-report").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "no file absent.py"),
        (["mine.py", "b"], "`symbvm claims mine.py` lists them"),
        (["--junit", "mine.py"], "must end in .xml"),
        (["mine.py", "--junit", "mine.py/out.xml"], "not a folder"),
    ],
)
def test_bad_arguments_are_refused(command, arguments, message):
    write("A = made_up('a')")
    status, _, err = command("verify", *arguments)
    assert status == 2
    assert message in err


MIXED = """
GOOD = made_up("good", check=finds(True, detail="\\x1b <&>"))
FALSE = made_up("false", check=finds(False, detail="1 is not 2"))
BARE = made_up("bare", check=lambda run: True)
LAX = made_up("lax", controls=())
OPEN = made_up("open", check=None, expected=Verdict.NOT_CHECKABLE)
SLOW = made_up("slow", slow=True)
"""


def test_junit_has_a_case_for_each_claim(command):
    assert command("verify", write(MIXED), "--quick", "--jobs=1", "--junit", "ci/out.xml")[0] == 1
    suite = ElementTree.parse("ci/out.xml").find("testsuite")
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["6", "2", "1", "2"]
    cases = {case.get("name"): case[0] for case in suite}
    tags = ["system-out", "failure", "error", "failure", "skipped", "skipped"]
    assert [part.tag for part in cases.values()] == tags
    assert "must yield or return Findings, not True" in cases["bare"].get("message")
    assert "1 is not 2" in cases["false"].text
    assert cases["false"].text.endswith("symbvm verify mine.py false --quick --seed 0")


def test_the_assertion_says_what_failed():
    claims = read_claims([write(MIXED)])
    assert assert_claim(claims["good"]).verdict is Verdict.PROVED
    with pytest.raises(AssertionError, match=r"(?s)is refuted, not proved.*1 is not 2.*seed=3"):
        assert_claim(claims["false"], seed=3)
    with pytest.raises(AssertionError, match="No control was run"):
        assert_claim(claims["lax"])
