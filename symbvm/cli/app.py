"""The command line. Each command imports what it needs, which keeps `--help` quick."""

import os
import sys
import textwrap
from pathlib import Path

from cyclopts import App, Parameter

from symbvm.cli.density import density
from symbvm.cli.fit import fit
from symbvm.cli.study import study
from symbvm.errors import InputError

UNEXPECTED, BAD_INPUT, PIPE_CLOSED = 1, 2, 141

app = App(
    name="symbvm",
    help="Check the semiparametric Bernstein-von Mises theorem for symmetric errors.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
app.command(density)
app.command(fit)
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
    print(_wrap(str(results)))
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
    from symbvm.verification import choose

    catalogue, patterns = choose(ids)
    for claim in catalogue.select(patterns):
        print(f"{claim.id}  {claim.title} ({claim.source})")
        print(_wrap(claim.statement, indent="    "))
        if claim.covers:
            print(_wrap(f"Also covers {', '.join(claim.covers)}.", indent="    "))


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False
    )


def main() -> None:
    try:
        app(sys.argv[1:])
    except InputError as error:
        print(f"symbvm: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except BrokenPipeError:
        # The reader has gone, as in `symbvm claims | head`. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
