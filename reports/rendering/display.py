"""What every result can do to show itself. Each renderer is imported only when it is used."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from symbvm.exhibits import Document, Plot
from symbvm.reports import files
from symbvm.reports.rendering.terminal import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Displayable(ABC):
    """A result that prints, shows in a notebook, and makes a page and a figure."""

    @abstractmethod
    def document(self, page: bool = False) -> Document:
        """The summary that is printed, or with `page` all that the page shows."""

    def plots(self) -> list[Plot]:
        """The data of the plots that `plot` draws."""
        return [block for block in self.document(page=True).blocks if isinstance(block, Plot)]

    def plot(self) -> "Figure":
        """A Matplotlib figure of the page's plots. Save it as in `.savefig("figure.pdf")`."""
        from symbvm.reports.rendering.figure import draw

        return draw(self.plots())

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """A page that needs no other file. It is also written to `path`, if that is given."""
        from symbvm.reports.rendering.templating import render

        page = render("document.html", document=self.document(page=True))
        if path is not None:
            file = Path(path).expanduser()
            files.prepare(file.parent, [file.name])
            files.publish(file.parent, {file.name: page})
        return page

    def __repr__(self) -> str:
        return as_text(self.document())

    def _repr_html_(self) -> str:
        from symbvm.reports.rendering.templating import render

        return render("notebook.html", document=self.document())
