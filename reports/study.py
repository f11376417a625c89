"""The page of a study."""

import numpy as np
import pandas as pd

from symbvm.checks.studies.plan import BASELINE
from symbvm.checks.studies.presentation import KEY
from symbvm.checks.studies.results import Study
from symbvm.exhibits import Plot, Series
from symbvm.reports.templating import render
from symbvm.samplers.classical.rivals import LEVEL

MOST_PLOTS = 24
# What each measure is compared with.
_REFERENCES = {"gain": (BASELINE, 1.0), "coverage": ("nominal", LEVEL)}
_BAR = 2  # Monte Carlo standard errors


def study_page(study: Study) -> str:
    """Plots follow each term along the sizes, if there are several."""
    ladders = study.table.groupby(["design", "law", "term"], sort=False)
    plots = {
        ", ".join(map(str, labels)): [_plot(rows, measure) for measure in _REFERENCES]
        for labels, rows in list(ladders)[: MOST_PLOTS // len(_REFERENCES)]
        if rows["size"].nunique() > 1
    }
    return render("study.html", study=study, key=KEY, plots=plots, ladders=len(ladders), bar=_BAR)


def _plot(rows: pd.DataFrame, measure: str) -> Plot:
    series = [
        Series(
            str(name).replace("$", "＄"),  # a legend would typeset what lies between two
            own["size"].to_numpy(),
            own[measure].to_numpy(),
            error=_BAR * own[f"{measure}_mcse"].to_numpy(),
        )
        for name, own in rows.sort_values("size", kind="stable").groupby("estimator", sort=False)
        if (name, measure) != (BASELINE, "gain")
    ]
    label, level = _REFERENCES[measure]
    ends = np.array([rows["size"].min(), rows["size"].max()])
    series.append(Series(label, ends, [level, level], "reference"))
    return Plot("", "rows", measure, series, log_x=True)
