"""Cut the proof graph into panels that a reader can follow, and lay each out in columns.

One drawing of every claim is a tangle. So a theorem, or any claim whose support has grown large,
gets a panel of its own, and stands as a single node in the panels of the results that use it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, combinations, pairwise
from statistics import fmean

import scipy

Steps = Mapping[str, Sequence[str]]  # for each claim, the claims that it uses
Slot = tuple[str, int]  # a claim's node, or the lane in which its edges cross a later column

MOST_COLUMNS, MOST_NODES = 4, 14
NODE_WIDTH, NODE_HEIGHT, LANE_HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 226, 62, 2, 56, 6, 3
SWEEPS = 12


@dataclass(frozen=True)
class Node:
    """`continued` says that the claim's own steps are in another panel."""

    id: str
    x: float
    y: float
    continued: bool


@dataclass(frozen=True)
class Edge:
    step: str
    user: str
    path: str


@dataclass(frozen=True)
class Panel:
    """A drawing of the steps toward `goal`, or of assorted short proofs if that is None."""

    goal: str | None
    nodes: list[Node]
    edges: list[Edge]
    width: float
    height: float
    node_width: int = NODE_WIDTH
    node_height: int = NODE_HEIGHT


def panels(steps: Steps, theorems: Sequence[str]) -> list[Panel]:
    """Panels that show each edge once: first the theorems', then those of their steps."""
    leading = [*theorems, *(user for goal in theorems for user in _support(goal, steps))]
    drawn = [_lay_out(goal, part, steps) for goal, part in _cut(steps, theorems)]
    order = [*leading, *steps, None]
    return sorted(drawn, key=lambda panel: order.index(panel.goal))


def without_shortcuts(steps: Steps) -> Steps:
    """The transitive reduction: no edge that a longer path implies."""
    below: dict[str, set[str]] = {}
    kept = {}
    for user in TopologicalSorter(steps).static_order():
        used = steps.get(user, ())
        implied = set().union(*(below[step] for step in used))
        below[user] = implied.union(used)
        kept[user] = [step for step in used if step not in implied]
    return kept


def _cut(steps: Steps, theorems: Collection[str]) -> Iterator[tuple[str | None, Steps]]:
    undrawn = dict(steps)
    for claim in TopologicalSorter(steps).static_order():
        part = _support(claim, undrawn)
        columns = _columns(part)
        is_large = (
            len(columns) >= MOST_NODES or max(columns.values(), default=0) + 1 >= MOST_COLUMNS
        )
        if part and (is_large or claim in theorems):
            yield claim, part
            undrawn = {user: used for user, used in undrawn.items() if user not in part}
    if rest := {user: used for user, used in undrawn.items() if used}:
        yield None, rest


def _support(goal: str, steps: Steps) -> Steps:
    """The part of `steps` that leads to `goal`."""
    found = [goal]
    for user in found:
        found.extend(step for step in steps.get(user, ()) if step not in found)
    return {user: steps[user] for user in found if steps.get(user)}


def _columns(steps: Steps) -> dict[str, int]:
    """Each claim's column, from the left: as late as the claims that use it allow."""
    depth: dict[str, int] = {}
    for user in reversed(list(TopologicalSorter(steps).static_order())):
        depth.setdefault(user, 0)
        for step in steps.get(user, ()):
            depth[step] = max(depth.get(step, 0), depth[user] + 1)
    return {claim: max(depth.values()) - own for claim, own in depth.items()}


def _lay_out(goal: str | None, steps: Steps, whole: Steps) -> Panel:
    """Sugiyama's method: assign columns, order each to avoid crossings, then straighten edges."""
    column = _columns(steps)
    routes = {
        (step, user): [
            *((step, i) for i in range(column[step], column[user])),
            (user, column[user]),
        ]
        for user, used in steps.items()
        for step in used
    }
    links = list(dict.fromkeys(link for route in routes.values() for link in pairwise(route)))
    slots = dict.fromkeys(slot for link in links for slot in link)
    heights = {slot: NODE_HEIGHT if column[slot[0]] == slot[1] else LANE_HEIGHT for slot in slots}
    y = _arrange(heights, links)
    nodes = [
        Node(claim, _x(i), y[claim, i], continued=bool(whole.get(claim)) and claim not in steps)
        for claim, i in sorted(column.items(), key=lambda slot: (-slot[1], y[slot]))
    ]
    edges = [Edge(step, user, _path(route, y)) for (step, user), route in routes.items()]
    width = _x(max(column.values())) + NODE_WIDTH + MARGIN
    return Panel(goal, nodes, edges, width, max(y[s] + heights[s] / 2 for s in slots) + MARGIN)


def _arrange(heights: Mapping[Slot, int], links: Sequence[tuple[Slot, Slot]]) -> dict[Slot, float]:
    """The centre of each slot. Sweeps pull slots toward their neighbours; the tidiest one wins."""
    columns = [[s for s in heights if s[1] == i] for i in range(max(i for _, i in heights) + 1)]
    neighbours: dict[Slot, list[Slot]] = {slot: [] for slot in heights}
    for left, right in links:
        neighbours[left].append(right)
        neighbours[right].append(left)
    y: dict[Slot, float] = {}
    layouts = []
    for sweep in range(SWEEPS):
        for slots in columns if sweep % 2 else reversed(columns):
            known = {slot: [y[near] for near in neighbours[slot] if near in y] for slot in slots}
            y |= _stack({slot: fmean(known[slot] or [0]) for slot in slots}, heights)
        layouts.append(dict(y))
    best = min(reversed(layouts), key=lambda layout: _crossings(links, layout))
    top = min(best[slot] - height / 2 for slot, height in heights.items())
    return {slot: round(centre - top + MARGIN) for slot, centre in best.items()}


def _stack(wanted: Mapping[Slot, float], heights: Mapping[Slot, int]) -> dict[Slot, float]:
    """The centres nearest to those wanted, in least squares, at which no two slots overlap."""
    order = sorted(wanted, key=wanted.__getitem__)
    gaps = ((heights[upper] + heights[lower]) / 2 + ROW_GAP for upper, lower in pairwise(order))
    packed = dict(zip(order, accumulate(gaps, initial=0.0), strict=True))
    slack = scipy.optimize.isotonic_regression([wanted[slot] - packed[slot] for slot in order]).x
    return {slot: packed[slot] + float(extra) for slot, extra in zip(order, slack, strict=True)}


def _crossings(links: Sequence[tuple[Slot, Slot]], y: Mapping[Slot, float]) -> int:
    return sum(
        a[1] == c[1] and (y[a] - y[c]) * (y[b] - y[d]) < 0
        for (a, b), (c, d) in combinations(links, 2)
    )


def _x(column: int) -> int:
    return MARGIN + column * (NODE_WIDTH + COLUMN_GAP)


def _path(route: Sequence[Slot], y: Mapping[Slot, float]) -> str:
    path = f"M{_x(route[0][1]) + NODE_WIDTH} {y[route[0]]}"
    for left, right in pairwise(route):
        end = _x(right[1])
        bend = end - COLUMN_GAP // 2
        path += f"H{end - COLUMN_GAP}C{bend} {y[left]} {bend} {y[right]} {end} {y[right]}"
    return path
