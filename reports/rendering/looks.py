"""How each series of a plot looks, on a page and in Matplotlib. No two differ by colour alone."""

from dataclasses import dataclass, replace

from symbvm.exhibits import Plot

INK, MUTED, RULE = "#1d2128", "#59616d", "#d9dce1"
FEW_POINTS = 12  # a line through no more than these has them marked


@dataclass(frozen=True)
class Look:
    """`name` is the page's class for the colour. `outline` is the marker as an SVG path."""

    name: str
    colour: str
    dashes: tuple[float, ...]
    marker: str
    outline: str


_LOOKS = (
    Look("blue", "#1a5fb4", (), "o", "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0"),
    Look("orange", "#b35300", (8, 3), "s", "m-3-3h6v6h-6z"),
    Look("green", "#1b7540", (2, 2.5), "^", "m0-4.2l4 7.2h-8z"),
    Look("purple", "#7d44b5", (9, 3, 2, 3), "D", "m0-4.3l4.3 4.3l-4.3 4.3l-4.3-4.3z"),
    Look("red", "#ba2530", (4, 4), "v", "m0 4.2l4-7.2h-8z"),
    Look(
        "teal", "#0a6f7b", (14, 3), "P", "m-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z"
    ),
    Look("olive", "#726a10", (8, 2, 2, 2, 2, 2), ">", "m4.2 0l-7.2 4v-8z"),
    Look("pink", "#b0347f", (2, 6), "<", "m-4.2 0l7.2 4v-8z"),
)
_AREAS = (replace(_LOOKS[0], name="muted", colour=MUTED), *_LOOKS[:-1])
_REFERENCES = tuple(replace(look, name="ink", colour=INK) for look in (*_LOOKS[1:], _LOOKS[0]))
_TRACES = tuple(replace(look, dashes=()) for look in _LOOKS)
WIDTHS = {"line": 1.7, "reference": 1.0, "trace": 0.7}


def looks(plot: Plot) -> list[Look]:
    """Areas, references, traces and the rest each go through a list of their own."""
    lists = [
        {"area": _AREAS, "reference": _REFERENCES, "trace": _TRACES}.get(series.style, _LOOKS)
        for series in plot.series
    ]
    return [own[lists[:i].count(own) % len(own)] for i, own in enumerate(lists)]


def is_dotted(style: str, points: int) -> bool:
    return style == "points" or (style == "line" and points <= FEW_POINTS)
