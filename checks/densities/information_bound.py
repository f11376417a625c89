"""The efficient information of a typed model: as numbers, as JSON, and in words and tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbvm.checks.densities.hypotheses import shown
from symbvm.checks.densities.records import Recorded, as_record
from symbvm.checks.engine.results import FORMAT
from symbvm.checks.strict_json import plain
from symbvm.exhibits import Block, Document, Facts, Plot, Series, Table, Text
from symbvm.symbolic import Estimate
from symbvm.symbolic.semiparametric.refinement import Step

_ASSUMED = {
    "known": "Their law is known.",
    "symmetric": "Their law is known only to be symmetric about 0.",
    "mean-zero": "Their law is known only to have mean 0.",
}
_ADAPTIVE = {
    True: "The model is adaptive: not knowing the nuisance costs no information.",
    False: "The model is not adaptive: not knowing the nuisance costs information.",
    None: "Any loss from not knowing the nuisance is too small to be told from 0 here.",
}


@dataclass(frozen=True, repr=False, eq=False)
class InformationBound(Recorded):
    """`value` is the efficient information matrix, in the order of `parameters`.

    The nuisance is the unknown `functions` and the law of the errors, and `known` is the
    information if it were known. `bounds` is the diagonal of the inverse of `value`, and
    `least_squares` is that bound over the variance of least squares, where it has one.
    """

    model: str
    at: dict[str, str]
    functions: list[str]
    covariates: dict[str, str]
    errors: str
    assume: str
    parameters: list[str]
    value: np.ndarray
    error: np.ndarray
    known: np.ndarray
    known_error: np.ndarray
    adaptive: bool | None
    bounds: dict[str, Estimate | None]
    bounds_if_known: dict[str, Estimate | None]
    least_squares: dict[str, Estimate]
    unidentified: dict[str, str]
    convergence: list[Step]
    simulated: bool

    @property
    def loss(self) -> np.ndarray:
        """The information that is lost by not knowing the nuisance."""
        return self.known - self.value

    def to_dict(self) -> dict[str, Any]:
        estimates = {
            field: {name: as_record(estimate) for name, estimate in getattr(self, field).items()}
            for field in ("bounds", "bounds_if_known", "least_squares")
        }
        derived = {"loss": self.loss, "convergence": [step._asdict() for step in self.convergence]}
        return plain({"format": FORMAT} | vars(self) | estimates | derived)

    def document(self, page: bool = False) -> Document:
        laws = "; ".join(f"{name} is {law}" for name, law in self.covariates.items())
        facts = {
            "True values": ", ".join(f"{name} = {value}" for name, value in self.at.items()),
            "Unknown functions": ", ".join(self.functions),
            "Covariates": laws,
            "Errors ε": f"{self.errors}. {_ASSUMED[self.assume]}",
        }
        blocks: list[Block] = [Facts({name: fact for name, fact in facts.items() if fact})]
        if self.functions or self.assume != "known":
            blocks.append(Text(_ADAPTIVE[self.adaptive]))
        blocks += [
            Text(f"The information for {name} is 0. {reason}", "warning")
            for name, reason in self.unidentified.items()
        ]
        blocks += [self._bounds_table(), self._matrix_table()]
        blocks += [self._convergence_table(), self._convergence_plot()] if page else []
        return Document(f"Efficient information: {self.model}", blocks)

    def _bounds_table(self) -> Table:
        figures: list[Mapping[str, Estimate | None]]
        figures = [self.bounds, self.bounds_if_known, self.least_squares]
        missing = "too large to tell", "too large to tell", "none"
        rows = [
            [name]
            + [
                shown(estimate, 7) if (estimate := column.get(name)) else otherwise
                for column, otherwise in zip(figures, missing, strict=True)
            ]
            for name in self.parameters
        ]
        return Table(
            "The least n × variance of a regular estimator",
            ("parameter", "bound", "with the nuisance known", "efficiency of least squares"),
            rows,
            note="The nuisance is the law of the errors and any unknown function. The efficiency "
            "is the bound over the variance of unweighted least squares.",
        )

    def _matrix_table(self) -> Table:
        rows = [
            [name, *(shown(Estimate.from_floats(*cell), 7) for cell in zip(*row, strict=True))]
            for name, *row in zip(self.parameters, self.value, self.error, strict=True)
        ]
        last = self.convergence[-1]
        method = "simulated rows" if self.simulated else "quadrature points"
        basis = f", with a basis of {last.basis_size:,} functions" if self.functions else ""
        note = f"It was computed on {last.rows:,} {method}{basis}." if self.covariates else ""
        return Table("The information in one observation", ("", *self.parameters), rows, note=note)

    def _convergence_table(self) -> Table:
        rows = [
            [f"{step.rows:,}", str(step.basis_size), *(f"{v:.9g}" for v in np.diag(step.value))]
            for step in self.convergence
        ]
        columns = ("points", "basis functions", *self.parameters)
        return Table("The diagonal, as the points and the basis grow", columns, rows)

    def _convergence_plot(self) -> Plot:
        sizes = [step.basis_size or step.rows for step in self.convergence]
        diagonals = np.array([np.diag(step.value) for step in self.convergence])
        series = [
            Series(name, sizes, diagonals[:, k] / (self.known[k, k] or 1), "points")
            for k, name in enumerate(self.parameters)
        ]
        return Plot(
            "The share of the information that is kept",
            "functions in the nuisance basis" if self.functions else "points",
            "efficient information / information",
            [*series, Series("no loss", [min(sizes), max(sizes)], [1, 1], "reference")],
            caption=f"{self.model}, with errors {self.errors}. Each diagonal entry of the "
            "efficient information is divided by its value with the nuisance known.",
        )
