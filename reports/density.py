"""The page of a density's examination."""

from symbvm.checks.densities import presentation
from symbvm.checks.densities.examination import Examination
from symbvm.reports.cards import METHODS, STATES, state_of
from symbvm.reports.mathml import typeset
from symbvm.reports.templating import render


def density_page(found: Examination) -> str:
    return render(
        "density.html",
        found=found,
        conclusion=presentation.conclusion(found),
        split=presentation.split_sentence(found),
        tables=presentation.efficiency_tables(found),
        state={key: state_of(outcome) for key, outcome in found.outcomes.items()},
        states=STATES,
        methods=METHODS,
        linked=typeset,
    )
