"""The page of a density's examination."""

from symbvm.checks.user_densities import presentation
from symbvm.checks.user_densities.examination import Examination
from symbvm.reports.mathml import typeset
from symbvm.reports.templating import render
from symbvm.reports.verdicts import METHODS, STATES


def density_page(found: Examination) -> str:
    return render(
        "density.html",
        found=found,
        conclusion=presentation.conclusion(found),
        split=presentation.split_sentence(found),
        tables=presentation.efficiency_tables(found),
        state={key: "failed" if o.error else o.verdict for key, o in found.outcomes.items()},
        states=STATES,
        methods=METHODS,
        linked=typeset,
    )
