"""Repeat the search for the mixture's prior on the paper's Table 1, and store what it measures.

python benchmarks/prior_search.py [--runs 200] [--seed 0] [--jobs 1]
"""

import argparse
import json

from symbvm.checks.engine.claim import Run
from symbvm.checks.instances import prior_search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    found = prior_search.measure(Run("prior-search", options.seed, jobs=options.jobs), options.runs)
    prior_search.STORED.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    table = prior_search.table()
    for row in (table.columns, ["--"] * len(table.columns), *table.rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
