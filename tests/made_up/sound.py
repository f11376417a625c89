"""Claims that behave."""

import os

import flint
import mpmath
import numpy as np
from threadpoolctl import threadpool_info

from symbvm.checks.engine.claim import Claim, Erratum, Variant
from symbvm.checks.engine.findings import Finding, Method, Verdict
from symbvm.exhibits import Plot, Series, Table


def finds(holds, method=Method.ALGEBRA, **more):
    return lambda run: [Finding("a part", holds, method, **more)]


def made_up(claim_id, **changes):
    defaults = {
        "title": f"Title of {claim_id}",
        "source": "Nowhere",
        "statement": r"$x^2 \ge 0$",
        "expected": Verdict.PROVED,
        "check": finds(True),
        "controls": (Variant("$x^2 > 0$", finds(False, false_alarm=0.25)),),
    }
    return Claim(id=claim_id, **defaults | changes)


def wrong_as_printed(claim_id, consequence):
    correction = Variant("The corrected form.", finds(True, false_alarm=1e-3))
    erratum = Erratum(correction, consequence, "It touches eq-1.")
    return made_up(claim_id, expected=Verdict.REFUTED, check=finds(False), erratum=erratum)


def simulate(run):
    run.progress(0.5)
    yield Finding("a draw", True, Method.SIMULATION, str(run.rng().random()), false_alarm=1e-5)


def disturb_precision(run):
    seen = f"{mpmath.mp.prec} {flint.ctx.prec}"
    mpmath.mp.prec = flint.ctx.prec = 200
    yield Finding("precision", True, Method.ALGEBRA, seen)


def describe_process(run):
    threads = max(pool["num_threads"] for pool in threadpool_info())
    yield Finding("process", True, Method.ALGEBRA, f"{os.getpid()} {run.jobs} {threads}")


MARKUP = "<script>alert(1)</script>"
EXHIBITS = (
    Plot(
        MARKUP, MARKUP, MARKUP, [Series(MARKUP, np.arange(4), [1, np.nan, 0, np.inf])], log_y=True
    ),
    Table(MARKUP, [MARKUP, "ours"], [[MARKUP, "1.5"]], marked=[(0, 1)], note=MARKUP),
)

SLIP = wrong_as_printed("erratum-1", "slip")
GRAVE = wrong_as_printed("erratum-2", "overturns a result")
AXIOM = made_up("axiom", expected=Verdict.NOT_CHECKABLE, check=None, note="No check exists.")
LEMMA = made_up("lemma-1", covers=("eq-1",), rests_on=("axiom", "erratum-1"))
PRECISION = made_up("lemma-2", check=disturb_precision)
PRECISION_AGAIN = made_up("lemma-3", check=disturb_precision)
THEOREM = made_up(
    "T-thm-3.1.1",
    expected=Verdict.SUPPORTED,
    check=simulate,
    rests_on=("eq-1", "lemma-2"),
    slow=True,
    threaded=True,
)
TABLE = made_up(
    "T-table-1",
    title=MARKUP,
    statement=rf"{MARKUP} $\text{{{MARKUP}}}$",
    check=finds(True, detail=MARKUP, exhibits=EXHIBITS),
    rests_on=("lemma-1",),
)
SERIAL = made_up("process-serial", check=describe_process)
THREADED = made_up("process-threaded", check=describe_process, threaded=True)
