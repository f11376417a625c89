"""Adaptive integration to any precision, with an estimated error.

Each panel gets a Gauss-Legendre rule. Its error is judged by how well the polynomial through the
nodes predicts the integrand near the two ends: far more than the rule's true error where the
integrand is smooth, and able to see a step between the last node and the end. Tails and singular
ends are integrated in the logarithm of the distance, where divergence shows as a failure to decay.
The arithmetic is Arb's, so nothing underflows, and cancellation is met with more precision.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from symbvm.errors import InputError
from symbvm.symbolic.balls import FRACTION_BITS, Ball, Number, Unresolved, ball, bits_for, precision
from symbvm.symbolic.estimate import Estimate
from symbvm.symbolic.integration.grids import Grid
from symbvm.symbolic.integration.growth import will_fall
from symbvm.symbolic.integration.mesh import End, Landmark, as_end, mesh

MAX_DIGITS = 300
_MAX_WORK = 6000  # panels, weighted by their precision
_HALVINGS_BEFORE_RAY = 4
# A ray is probed for divergence out to a distance of exp(±1024). If it is then bending towards a
# later peak, it is probed and integrated as far as exp(±32768).
_FAR, _FURTHEST = 2**10, 2**15
_BEYOND = 2**24  # where one more probe tells a very late peak from divergence
_NOTHING = arb(2) ** -20000  # below the square of any number that can be typed

Integrand = Callable[[Ball], Ball]
Batch = Callable[[list[Ball]], list[Ball]]  # an integrand, at all the nodes of one panel


class Divergent(InputError):
    """The integral is infinite, with the given `sign`; or undefined, and `sign` is 0."""

    def __init__(self, where: str, sign: int) -> None:
        super().__init__(where, sign)
        self.where, self.sign = where, sign

    def __str__(self) -> str:
        return f"the integral diverges {self.where}"


def integral(
    f: Integrand,
    lower: Number = -math.inf,
    upper: Number = math.inf,
    *,
    landmarks: Iterable[Landmark] = (),
    digits: int = 30,
    cancelling: int = 0,
    inexactness: float = 0.0,
) -> Estimate:
    """The integral of `f`, which maps a real ball to a real ball, to `digits` significant digits.

    Give the `landmarks` of every density in `f`, shifted as the density is; without any, the
    features are taken to be near 0 and about 1 wide. Where the positive and negative parts cancel
    to more than `6 + cancelling` digits, the result has fewer, as its error shows.
    `inexactness` is the relative error of an `f` that is itself an approximation.
    """
    task = as_end(lower), as_end(upper), list(landmarks), digits, cancelling, inexactness
    return batch_integral(lambda xs: list(map(f, xs)), *task)


def batch_integral(
    f: Batch,
    lower: End,
    upper: End,
    landmarks: list[Landmark],
    digits: int,
    cancelling: int = 0,
    inexactness: float = 0.0,
) -> Estimate:
    """`integral`, for an `f` that takes a list of points with no landmark between them."""
    return _refined(f, lower, upper, landmarks, digits, cancelling, inexactness)[0]


class Stretch(NamedTuple):
    """A panel on which an integrand was found to be smooth, and the `size` of its integral."""

    path: "_Path"
    start: float
    stop: float
    size: float

    @np.errstate(all="ignore")
    def rule(self, order: int, parts: int) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and weights in floats, of a rule of this `order` on each of its equal `parts`."""
        grid = Grid.between(np.linspace(self.start, self.stop, parts + 1), order)
        x, stretch = self.path.in_x(grid.nodes)
        return x, grid.weights * stretch


def adapted_stretches(
    f: Integrand, lower: End, upper: End, landmarks: list[Landmark], digits: int, inexactness: float
) -> tuple[Estimate, list[Stretch]]:
    """`integral`, with its panels. The start of each tail that it left out has the size 0."""
    total, parts = _refined(
        lambda xs: list(map(f, xs)), lower, upper, landmarks, digits, 0, inexactness
    )
    return total, [
        Stretch(part.path, float(part.start), float(part.stop), abs(float(part.value)))
        if isinstance(part, _Panel)
        else Stretch(part.ray, part.start, 2 * part.start, 0.0)
        for part in parts
        if isinstance(part, _Remainder) or float(part.start) < float(part.stop)
    ]


def _refined(
    f: Batch,
    lower: End,
    upper: End,
    landmarks: list[Landmark],
    digits: int,
    cancelling: int,
    inexactness: float,
) -> tuple[Estimate, list["_Panel | _Remainder"]]:
    require_digits(digits)
    if not lower < upper:
        raise InputError("The lower limit of an integral must be below the upper.")
    if inexactness:
        digits = min(digits, max(1, round(-math.log10(inexactness))))
    rule = _rule(digits + cancelling)
    with precision(rule.bits):
        panels = _first_panels(f, rule, lower, upper, landmarks)
        work = 0.0
        while True:
            value: Ball = sum(panel.value for panel in panels)
            size: Ball = sum(abs(panel.value) for panel in panels)
            floor = size if inexactness else size / 10 ** (6 + cancelling)
            tolerance = max(abs(value).mid(), floor.mid()) / 10**digits / 4
            error: Ball = sum(panel.error for panel in panels)
            if not error.mid() > tolerance.mid():
                rays = [part.ray for part in panels if isinstance(part, _Remainder)]
                _raise_if_divergent(rays, [] if inexactness else _unprobed(panels, f, landmarks))
                return Estimate.of(value + arb(0, error + size * inexactness)), panels
            worst = max(panel.error for panel in panels)
            enough = max((tolerance / len(panels)).mid(), (worst / 10**8).mid())
            rough = [panel for panel in panels if panel.error >= enough]
            panels = [panel for panel in panels if panel.error < enough]
            for part in itertools.chain.from_iterable(panel.split() for panel in rough):
                panels.append(part)
                if (work := work + part.work) > _MAX_WORK:
                    raise Unresolved(f"The integral did not settle to {digits} digits.")


def require_digits(digits: int) -> int:
    if not isinstance(digits, int) or not 1 <= digits <= MAX_DIGITS:
        raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}.")
    return digits


class _Rule(NamedTuple):
    """Nodes on (-1, 1), and the rows that give the integral and the misfits near the ends."""

    nodes: list[Ball]
    rows: arb_mat
    bits: int


@cache
def _rule(digits: int) -> _Rule:
    size, bits = 2 * (3 * digits // 4 + 6), bits_for(digits)
    # Ever nearer to an end, but not on it, where the integrand may jump or be singular. One point
    # would miss a thin layer in which the integrand departs from the polynomial and returns to it.
    depths = [bits - 30]
    while depths[-1] > 18:
        depths.append(2 * depths[-1] // 3)
    with precision(bits + 64):
        roots = [arb.legendre_p_root(size, k, weight=True) for k in range(size)]
        barycentric = [(-1) ** k * ((1 - t * t) * w).sqrt() for k, (t, w) in enumerate(roots)]
        checks = [side * (1 - arb(2) ** -depth) for depth in depths for side in (-1, 1)]
        rows = [[w for _, w in roots] + [0] * len(checks)]
        for i, check in enumerate(checks):
            pulls = [b / (check - t) for b, (t, _) in zip(barycentric, roots, strict=True)]
            total = sum(pulls)
            rows.append([pull / total for pull in pulls] + [-(i == j) for j in range(len(checks))])
        return _Rule([t.mid() for t, _ in roots] + checks, arb_mat(rows), bits)


@dataclass(frozen=True)
class _Path:
    """An integrand in the variable of integration."""

    f: Batch
    rule: _Rule

    def __call__(self, us: list[Ball]) -> list[Ball]:
        return self.f(us)

    def in_x(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and |dx/du|, in floats."""
        return u, np.ones(len(u))

    def place(self, u: Fraction) -> str:
        return f"near x = {float(u):.6g}"

    def precisions(self, u: Fraction) -> Iterator[int]:
        """The precisions to try in turn, while rounding spoils the integrand near `u`."""
        return (self.rule.bits << doublings for doublings in range(5))


@dataclass(frozen=True)
class _Ray(_Path):
    """The integrand along x = origin + reach exp(±u), u > 0: out to infinity, or in to `origin`."""

    origin: Fraction
    reach: Fraction
    outward: bool
    along: _Path | None = None  # the path whose variable it runs in, if that is not x

    def in_x(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = float(self.reach) * np.exp(u if self.outward else -u)
        inner = float(self.origin) + step
        x, stretch = self.along.in_x(inner) if self.along else super().in_x(inner)
        return x, stretch * np.abs(step)

    def __call__(self, us: list[Ball]) -> list[Ball]:
        origin, reach = ball(self.origin), ball(self.reach)
        steps = [reach * (u if self.outward else -u).exp() for u in us]
        return list(map(operator.mul, self.f([origin + step for step in steps]), map(abs, steps)))

    def place(self, u: Fraction) -> str:
        if self.outward:
            return f"as x tends to {'+' if self.reach > 0 else '-'}infinity"
        return f"at x = {float(self.origin):.6g}"

    def precisions(self, u: Fraction) -> Iterator[int]:
        yield from (self.rule.bits << doublings for doublings in range(3))
        yield from (8 * self.rule.bits + factor * 2 ** int(u).bit_length() for factor in (1, 4))
        yield 16384 + 16 * int(u)

    def probe(self, u: int) -> Ball:
        for bits in self.precisions(Fraction(u)):
            with precision(bits):
                (value,) = self([arb(u)])
            if value.rel_accuracy_bits() > 40:
                break
        return value

    @cached_property
    def probes(self) -> dict[int, Ball]:
        """The integrand at u = 1, 2, 4, ..., until it is too small ever to matter again."""
        first = last = self.probe(0)
        found: dict[int, Ball] = {}
        spent = abs(first).upper() * _NOTHING
        for u in (2**k for k in range(_FURTHEST.bit_length())):
            if u > _FAR and not self._has_late_peak([*found.values()][-4:]):
                break
            value = self.probe(u)
            # A tail such as 1 + erf(x) cancels beyond any precision, long after it has vanished.
            if not value.is_finite() and abs(last) < abs(first) * arb(2) ** -200:
                break
            found[u] = last = value
            if abs(value) <= spent:
                break
        return found

    @cached_property
    def divergence(self) -> int:
        """The sign of the integral if the integrand fails to decay, and otherwise 0."""
        if _FAR not in self.probes:
            return 0
        *_, near, far = values = [*self.probes.values()][-4:]
        if _decays(near, far):
            return 0
        if self._has_late_peak(values) or not far / near > 1 - 2e-9:
            raise self.in_doubt()
        return 1 if far > 0 else -1

    def _has_late_peak(self, last_probes: list[Ball]) -> bool:
        if will_fall(last_probes):
            return True
        *_, near, far = last_probes
        with precision(self.rule.bits):
            return not _decays(near, far) and abs(self([arb(_BEYOND)])[0]) < abs(far) / 2

    def in_doubt(self) -> Unresolved:
        return Unresolved(f"Cannot tell if the integral converges {self.place(Fraction(0))}.")

    @property
    def falls_as_whole_power(self) -> bool:
        """Whether the tail is that of x^-2, x^-3, ..., which is smooth in 1/x."""
        if _FAR not in self.probes:
            return False
        near, middle, far = (self.probes[u] for u in (_FAR // 32, _FAR // 2, _FAR))
        power = float((middle / far).log()) / (_FAR // 2)
        drift = float((near / middle).log()) - power * (_FAR // 2 - _FAR // 32)
        return 0.5 < power < 99 and abs(math.remainder(power, 1)) < 1e-10 and abs(drift) < 1e-6


@dataclass(frozen=True)
class _Reciprocal(_Path):
    """The integrand along x = origin + reach / t, 0 < t < 1."""

    origin: Fraction
    reach: Fraction

    def __call__(self, ts: list[Ball]) -> list[Ball]:
        origin, reach = ball(self.origin), ball(self.reach)
        steps = [reach / t for t in ts]
        values = self.f([origin + step for step in steps])
        return [value * abs(step) / t for value, step, t in zip(values, steps, ts, strict=True)]

    def in_x(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = float(self.reach) / u
        return float(self.origin) + step, np.abs(step) / u


class _Panel:
    """The integral from `start` to `stop`. `loose` flags the ends that may be singular."""

    def __init__(
        self, path: _Path, start: Fraction, stop: Fraction, loose: tuple[bool, bool], depth: int = 0
    ) -> None:
        self.path, self.start, self.stop, self.loose, self.depth = path, start, stop, loose, depth
        rule, rounding, self.work = path.rule, arb.pos_inf(), 0.0
        for bits in path.precisions(stop):
            self.work += bits / rule.bits
            with precision(bits):
                centre, half = ball((start + stop) / 2), ball((stop - start) / 2)
                values = path([centre + half * node for node in rule.nodes])
                area, *misfits = (rule.rows * arb_mat(len(values), 1, values)).entries()
            size = abs(area.mid()) + abs(values[len(values) // 3].mid())
            if area.is_finite():
                sharp = area.rad() <= size * arb(2) ** (24 - rule.bits)
                # More precision does not help with an error that the integrand brings with it.
                if sharp or (area.rad() > rounding / 2 and not area.contains(0)):
                    break
                rounding = area.rad()
        if not area.is_finite():
            raise Unresolved(f"The integrand is not a finite real number {path.place(start)}.")
        self.value = area * half
        self.error = (2 * max(misfit.abs_lower() for misfit in misfits) * half).mid()

    def split(self) -> list["_Panel | _Remainder"]:
        middle = (self.start + self.stop) / 2
        parts: list[_Panel | _Remainder] = []
        for end, loose in zip((self.start, self.stop), self.loose, strict=True):
            start, stop = sorted((end, middle))
            if loose and self.depth >= _HALVINGS_BEFORE_RAY:
                parts += _along(
                    _Ray(self.path, self.path.rule, end, middle - end, False, self.path)
                )
            else:
                flags = (loose and end == start, loose and end == stop)
                parts.append(_Panel(self.path, start, stop, flags, self.depth + 1))
        return parts


class _Remainder:
    """The part of a ray beyond `start`, which counts as 0 with the error that its probes give."""

    work = 1.0

    def __init__(self, ray: _Ray, start: int) -> None:
        self.ray, self.start, self.value, self.error = ray, start, arb(0), arb(0)
        if not ray.divergence:
            probes = {u: g for u, g in ray.probes.items() if u >= start} or {
                start: ray.probe(start)
            }
            self.error = arb(sum(u * g.abs_upper() for u, g in probes.items())).mid()
        # An irrational end is known only to so many bits.
        rounded = ray.origin.denominator.bit_length() > FRACTION_BITS // 2
        if start > (_FAR if rounded else _FURTHEST) or not self.error.is_finite():
            raise ray.in_doubt()

    def split(self) -> list["_Panel | _Remainder"]:
        start, stop = Fraction(self.start), Fraction(2 * self.start)
        return [_Panel(self.ray, start, stop, (False, False)), _Remainder(self.ray, int(stop))]


def _decays(near: Ball, far: Ball) -> bool:
    return bool(abs(far) < abs(near) * (1 - 1e-9) or abs(far) < _NOTHING)


def _along(ray: _Ray) -> list[_Panel | _Remainder]:
    if ray.outward and ray.falls_as_whole_power:
        path = _Reciprocal(ray.f, ray.rule, ray.origin, ray.reach)
        return [_Panel(path, Fraction(0), Fraction(1), (True, False))]
    return [_Panel(ray, Fraction(0), Fraction(2), (False, False)), _Remainder(ray, 2)]


def _first_panels(
    f: Batch, rule: _Rule, lower: End, upper: End, landmarks: list[Landmark]
) -> list[_Panel | _Remainder]:
    points = mesh(lower, upper, landmarks)
    loose = {lower, upper, 0, *(mark.position for mark in landmarks)}
    panels: list[_Panel | _Remainder] = [
        _Panel(_Path(f, rule), start, stop, (start in loose, stop in loose))
        for start, stop in itertools.pairwise(points)
    ]
    for end, inner, outer in ((lower, points[1], points[0]), (upper, points[-2], points[-1])):
        if isinstance(end, float):
            panels += _along(_Ray(f, rule, inner, outer - inner, True))
    return panels


def _unprobed(panels: list[_Panel | _Remainder], f: Batch, landmarks: list[Landmark]) -> list[_Ray]:
    """Rays into the kinks, poles and zeros at which a panel ends. A faint pole spoils no rule."""
    singular = {mark.position for mark in landmarks if not mark.smooth}
    return [
        _Ray(f, panel.path.rule, end, (other - end) / 2, False)
        for panel in panels
        if isinstance(panel, _Panel) and any(panel.loose) and type(panel.path) is _Path
        for end, other in itertools.permutations((panel.start, panel.stop))
        if end in singular
    ]


def _raise_if_divergent(probed: list[_Ray], unprobed: list[_Ray]) -> None:
    signs = [(ray, ray.divergence) for ray in probed]
    for ray in unprobed:
        if not _decays(ray.probe(_FAR // 2), ray.probe(_FAR)):
            if not ray.divergence:  # then it has a late peak, which no panel has seen
                raise ray.in_doubt()
            signs.append((ray, ray.divergence))
    if places := dict.fromkeys(ray.place(Fraction(0)) for ray, sign in signs if sign):
        raise Divergent(" and ".join(places), sum({sign for _, sign in signs}))
