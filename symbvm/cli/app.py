"""The command line. Each command imports what it needs, which keeps `--help` quick."""

import atexit
import gc
import io
import os
import sys
import textwrap
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from cyclopts import App, Parameter

from symbvm.cli.density import density
from symbvm.cli.fit import fit
from symbvm.cli.information import information
from symbvm.cli.study import study
from symbvm.errors import InputError, ResourceError

if TYPE_CHECKING:
    from symbvm.checks.engine.claim import Covered
    from symbvm.checks.engine.results import Results

UNEXPECTED, BAD_INPUT, RESOURCE_FAILED, BUG, PIPE_CLOSED = 1, 2, 3, 4, 141

app = App(
    name="symbvm",
    help="Check the semiparametric Bernstein-von Mises theorem for symmetric errors.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
app.command(density)
app.command(fit)
app.command(information)
app.command(study)


@app.command
def verify(
    *ids: str,
    quick: bool = False,
    full: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    out: Path = Path("symbvm-report"),
    junit: Path | None = None,
) -> int:
    """Check the claims and write the report.

    The exit status is 0 if every verdict is the expected one, 1 if not, and 2 for bad input.

    Parameters
    ----------
    ids
        Ids or globs, such as 'T-lemma-3.2.*'. By default, every claim. A path that ends in .py
        is run as Python, and its claims replace the built-in ones.
    quick
        Leave out the slow claims, except those named in full.
    full
        Run the simulations at their largest sizes. If interrupted, the same command resumes.
    seed
        The seed of every random experiment.
    jobs
        The number of cores to use; by default, all. The results do not depend on it.
    out
        The folder for index.html and results.json.
    junit
        An .xml file for the verdicts as JUnit XML.
    """
    from symbvm import verification

    results = verification.verify(
        ids, quick=quick, full=full, seed=seed, jobs=jobs, out=out, junit=junit
    )
    if results.left_out:
        print(_wrap(f"Left out by --quick: {', '.join(results.left_out)}"))
    for claim_id in results.unexpected:
        print(_wrap(results.outcomes[claim_id].surprise(results.catalogue[claim_id])))
    for line in str(results), *_breakdown(results):
        print(_wrap(line))
    print(f"Report: {out / verification.PAGE}")
    return 0 if results.ok else UNEXPECTED


@app.command
def claims(*ids: str) -> None:
    """List the claims, with their ids and statements.

    Parameters
    ----------
    ids
        Ids or globs, such as 'erratum-*', or .py files of your own. By default, every claim.
    """
    from symbvm.checks.engine.findings import Verdict
    from symbvm.verification import choose

    catalogue, patterns = choose(ids)
    for claim in catalogue.select(patterns):
        own, *others = (f"{name} ({_scope(covered)})" for name, covered in claim.settles.items())
        heading = claim.id if claim.expected is Verdict.NOT_CHECKABLE else own
        print(f"{heading}  {claim.title} ({claim.source})")
        print(_wrap(claim.statement, indent="    "))
        if others:
            print(_wrap(f"Also covers {', '.join(others)}.", indent="    "))


def _breakdown(results: "Results") -> Iterator[str]:
    if passes := [f"{len(ids)} {scope}" for scope, ids in results.passes_by_scope.items() if ids]:
        yield f"The passes, by scope: {', '.join(passes)}."
    if errors := [
        f"{len(ids)} {kind}{' error' * (kind == 'substantive')}{'s' * (len(ids) > 1)}"
        for kind, ids in results.errors.items()
        if ids
    ]:
        yield f"Found: {', '.join(errors)}."


def _scope(covered: "Covered") -> str:
    return "hypothesis" if covered.is_hypothesis else covered.scope


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False
    )


def main() -> None:
    # Collecting among the libraries' objects, as they load and at exit, is a third of a small fit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a code page that lacks θ
    try:
        try:
            app(sys.argv[1:])
        finally:
            sys.stdout.flush()  # a full disk may show only now
    except InputError as error:
        _stop(BAD_INPUT, str(error))
    except BrokenPipeError:  # the reader has gone, as in `symbvm claims | head`
        _stop(PIPE_CLOSED, "")
    except MemoryError as error:
        _stop(RESOURCE_FAILED, f"Out of memory. {error} Use fewer --jobs, or a smaller problem.")
    except (OSError, ResourceError) as error:
        _stop(RESOURCE_FAILED, f"Could not finish: {error}")
    except Exception:
        _stop(BUG, f"This is a fault in symbvm.\n{traceback.format_exc()}")


def _stop(status: int, message: str) -> NoReturn:
    with suppress(OSError):
        print(f"symbvm: {message}\n" if message else "", end="", file=sys.stderr)
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
