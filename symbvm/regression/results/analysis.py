"""A fit with the further tables that `symbvm fit` was asked for."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from symbvm.exhibits import Document
from symbvm.regression.results import presentation
from symbvm.regression.results.tables import FitTables
from symbvm.reports.rendering.display import Displayable

# The title of each table, and its note.
_CAPTIONS = {
    "vcov": ("Covariance", "This is the covariance of the estimates."),
    "anova": (
        "Tests of terms",
        "Each F tests that all of a term's coefficients are zero (type III).",
    ),
    "marginal_means": (
        "Marginal means",
        "These means are averaged equally over other factors, with covariates at their means.",
    ),
    "pairs": ("Pairs", "The intervals and p-values of these differences have Tukey's adjustment."),
}


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Displayable):
    fit: FitTables
    level: float
    tables: dict[str, pd.DataFrame]

    def document(self, page: bool = False) -> Document:
        more = []
        for key, frame in self.tables.items():
            corner = ", ".join(str(name or "term") for name in frame.index.names)
            more.append(presentation.as_table(_CAPTIONS[key][0], corner, frame, _CAPTIONS[key][1]))
        return presentation.document(self.fit, page, self.level, more)

    def to_dict(self) -> dict[str, Any]:
        more = {
            key: frame.set_axis(list(map(presentation.label_of, frame.index))).to_dict("index")
            for key, frame in self.tables.items()
        }
        return presentation.as_record(self.fit, self.level) | presentation.finite(more)
