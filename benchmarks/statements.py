"""Score the checker on statements whose truth is known.

python benchmarks/statements.py benchmarks/lemmas/*.py [--verbose]
python benchmarks/statements.py --constructed 10000 [--seed 0]

A file lists INEQUALITIES, IDENTITIES, LIMITS and RATES. Each row starts with its truth, and goes on
with the arguments of the experiment. The exit status is 1 if any verdict is wrong.
"""

import argparse
import runpy
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mpmath
import sympy as sp
from constructed import constructed_statements

from symbvm import claims
from symbvm.symbolic.proof.statements import BROKE_DOWN

SIZES = [10**power for power in range(2, 13, 2)]
OUTCOMES = ("exact", "numeric", "undecided", "wrong", "raised")
Statement = tuple[str, bool, Any]  # its kind, its truth and the experiment's arguments


def _rate(label: str, experiment: str, formula: sp.Expr, *power: float) -> claims.Finding:
    value = sp.lambdify(list(formula.free_symbols), formula, "mpmath")
    with mpmath.workdps(80):
        values = [float(value(mpmath.mpf(size))) for size in SIZES]
    return getattr(claims, experiment)(label, claims.Ladder(SIZES, values), *power)


EXPERIMENTS: dict[str, Callable[..., claims.Finding]] = {
    "INEQUALITIES": claims.proved_at_most,
    "IDENTITIES": claims.identical,
    "LIMITS": claims.limit_is,
    "RATES": _rate,
}


def statements_in(path: str) -> Iterator[Statement]:
    rows = runpy.run_path(path)
    return ((kind, truth, row) for kind in EXPERIMENTS for truth, *row in rows.get(kind, ()))


def outcome_of(kind: str, truth: bool, arguments: Any) -> tuple[str, str]:
    """One of `OUTCOMES`, and what the finding says. A right verdict is exact or numeric."""
    try:
        found = EXPERIMENTS[kind]("", *arguments)
    except Exception as error:
        return "raised", repr(error)
    if BROKE_DOWN in found.detail:
        return "raised", found.detail
    right = "numeric" if found.method is claims.Method.NUMERIC else "exact"
    outcome = "undecided" if found.holds is None else right if found.holds is truth else "wrong"
    return outcome, f"{found.detail} {found.route}"


def score(statements: Iterable[Statement], verbose: bool) -> bool:
    """Print a table of the outcomes, and return whether none was wrong or raised."""
    counts: dict[str, Counter] = defaultdict(Counter)
    seconds = defaultdict(list)
    for kind, truth, arguments in statements:
        started = time.process_time()
        outcome, said = outcome_of(kind, truth, arguments)
        seconds[kind].append(took := time.process_time() - started)
        counts[kind][outcome] += 1
        is_weak = outcome != "exact" and (outcome, kind) != ("numeric", "RATES")
        if outcome in ("wrong", "raised") or (verbose and (is_weak or took > 2)):
            print(f"{outcome} in {took:.1f} s: {truth} {arguments}\n    {said}", flush=True)
    print(f"| kind | {' | '.join(OUTCOMES)} | median s | longest s | total s |")
    for kind, count in counts.items():
        times = (f"{summary(seconds[kind]):.2f}" for summary in (statistics.median, max, sum))
        print(f"| {' | '.join([kind.lower(), *(str(count[o]) for o in OUTCOMES), *times])} |")
    return not any(count["wrong"] or count["raised"] for count in counts.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--constructed", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list weak and slow verdicts")
    options = parser.parse_args()
    statements = [each for path in options.files for each in statements_in(path)]
    statements += constructed_statements(options.constructed, options.seed)
    sys.exit(not score(statements, options.verbose))


if __name__ == "__main__":
    main()
