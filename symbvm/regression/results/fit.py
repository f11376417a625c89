"""The result of `symbvm.fit`."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from symbvm.exhibits import Document, Plot
from symbvm.regression.results import figures, presentation
from symbvm.regression.results.tables import FitTables
from symbvm.reports.rendering.display import Displayable

if TYPE_CHECKING:
    import xarray


class Fit(FitTables, Displayable):
    """A linear or mixed model with a symmetric error density: its posterior, and what is reported.

    `prior` is the one used, with its defaults filled in. `seed` repeats the fit.
    """

    def to_datatree(self, *, log_likelihood: bool = False) -> "xarray.DataTree":
        """The plain posterior's draws and the response, for ArviZ.

        The pointwise `log_likelihood` needs the effects and the error density, so with it the
        tree holds only the whole draws, and gains the group effects.
        """
        from symbvm.regression.results.datatree import to_datatree

        return to_datatree(self, log_likelihood)

    def to_dict(self) -> dict[str, Any]:
        """What `symbvm fit --json` prints."""
        return presentation.as_record(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit, with the model's columns of the data, for `symbvm.load`."""
        from symbvm.regression.results.storage import save

        save(self, path)

    def document(self, page: bool = False) -> Document:
        return presentation.document(self, page)

    def plots(self) -> list[Plot]:
        return figures.error_plots(self)


def load(path: str | PathLike[str]) -> Fit:
    """Open a fit that `Fit.save` or `symbvm fit --out` wrote. No code in the file is run."""
    from symbvm.regression.results.storage import read

    return Fit(**vars(read(path)))
