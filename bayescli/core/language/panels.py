"""Many integrals over the whole line at once, each with panels of its own.

`numerics.quadrature` shares its 33-point panels between integrands, which suits one integral to ten
digits. Across a narrow ridge every slice has its peak somewhere else, so here each slice halves its
own five-point panels, and no value is worked out twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.numerics.logs import log

SliceFunction = Callable[[Indices, Array], Array]
REACH = 100.0
_NODES = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_SIMPSON_ERROR = np.array([1, -4, 6, -4, 1]) / 180
_LOST = 70.0  # so far below the highest, a slice only has to show which way is up
_EFFORT, _EFFORT_PER_SLICE = 300_000, 2000  # panels looked at, over all rounds


class UnresolvedError(ArithmeticError):
    """The integrand is too rough for this rule."""


@dataclass(frozen=True)
class Panels:
    """Each panel's slice, its extent, and the log integrand at five evenly spaced points."""

    owner: Indices
    start: Array
    width: Array
    logs: Array

    @classmethod
    def joined(cls, parts: Sequence["Panels"]) -> "Panels":
        """All the panels, slice by slice and from left to right."""
        whole = cls(
            *(np.concatenate([vars(part)[key] for part in parts]) for key in vars(parts[0]))
        )
        return whole[np.lexsort((whole.start, whole.owner))]

    def __getitem__(self, chosen: Mask | Indices) -> "Panels":
        return Panels(self.owner[chosen], self.start[chosen], self.width[chosen], self.logs[chosen])

    @property
    def nodes(self) -> Array:
        return floats(self.start[:, None] + self.width[:, None] * _NODES)

    @property
    def firsts(self) -> Indices:
        """Where each slice begins."""
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    def scaled(self) -> tuple[Array, Array]:
        """The integrand over its slice's greatest value, and the logarithms of those."""
        tops = np.maximum.reduceat(self.logs.max(axis=1), self.firsts)
        return np.exp(self.logs - np.nan_to_num(tops, neginf=0)[self.owner, None]), tops

    @property
    def log_integrals(self) -> Array:
        densities, tops = self.scaled()
        return floats(log(np.bincount(self.owner, densities @ _BOOLE * self.width)) + tops)

    @np.errstate(all="ignore")
    def cells(self, count: int) -> tuple[Array, Array]:
        """The left ends of `count` cells in each panel, and each one's share of its slice."""
        densities, tops = self.scaled()
        middles = (np.arange(count) + 0.5) / count
        quartic = np.linalg.solve(np.vander(_NODES).T, np.vander(middles, 5).T)
        linear = np.maximum(1 - 4 * np.abs(middles - _NODES[:, None]), 0)
        logs = self.logs - tops[self.owner, None]
        # The logarithm is near a polynomial, unless the panel holds a wall or a cliff.
        is_smooth = np.abs(logs @ _SIMPSON_ERROR) < 0.01
        shapes = np.where(is_smooth[:, None], np.exp(logs @ quartic), densities @ linear)
        masses = np.where(is_smooth, shapes.mean(axis=1), 0) * self.width
        exact = densities @ _BOOLE * self.width
        # Boole's rule is the better where the integrand is gentle, and the interpolant in a tail.
        masses = np.where(is_smooth & (np.ptp(logs, axis=1) > 1), masses, exact)
        masses /= np.bincount(self.owner, masses)[self.owner]
        shares = np.nan_to_num(shapes / shapes.sum(axis=1, keepdims=True) * masses[:, None])
        return self.start[:, None] + self.width[:, None] * (middles - 0.5 / count), shares

    def quantiles(self, cells: int, areas: Array, slices: Indices | int = 0) -> Array:
        """The points with these `areas` below them in these slices, by so many cells a panel."""
        starts, shares = self.cells(cells)
        ends, kept = starts + self.width[:, None] / cells, shares > 1e-12
        owner = np.broadcast_to(self.owner[:, None], shares.shape)[kept]
        starts, ends, shares = starts[kept], ends[kept], shares[kept]
        below = np.append(0, np.cumsum(shares))
        bounds = below[np.searchsorted(owner, np.arange(self.owner[-1] + 2))]
        wanted = bounds[slices] + areas * np.diff(bounds)[slices]
        cell = np.minimum(np.searchsorted(below, wanted, "right"), len(shares)) - 1
        along = np.clip((wanted - below[cell]) / shares[cell], 0, 1)
        return floats(starts[cell] + along * (ends[cell] - starts[cell]))


def _new(log_f: SliceFunction, owner: Indices, start: Array, width: Array) -> Panels:
    nodes = start[:, None] + width[:, None] * _NODES
    return Panels(owner, start, width, log_f(np.repeat(owner, 5), nodes.ravel()).reshape(-1, 5))


def _halved(log_f: SliceFunction, panels: Panels) -> Panels:
    nodes = panels.nodes[:, :-1] + panels.width[:, None] / 8
    logs = np.empty((len(nodes), 9))
    logs[:, ::2] = panels.logs
    logs[:, 1::2] = log_f(np.repeat(panels.owner, 4), nodes.ravel()).reshape(-1, 4)
    half = panels.width / 2
    starts = np.append(panels.start, panels.start + half)
    return Panels(
        np.tile(panels.owner, 2), starts, np.tile(half, 2), np.vstack([logs[:, :5], logs[:, 4:]])
    )


def _hides_peak(panels: Panels, tops: Array, gentle: Array) -> Mask:
    """The panels on each side of a high point that its neighbours fall steeply away from."""
    logs, owner = panels.logs[:, :4].ravel(), np.repeat(panels.owner, 4)
    after = panels.logs[:, 1:].ravel()
    before = np.where(np.diff(owner, prepend=-1), np.inf, np.roll(logs, 1))
    falls = np.array([logs - before, logs - after])
    drop = np.where(np.isinf(falls).all(axis=0), np.inf, np.where(falls < np.inf, falls, 0).max(0))
    is_steep = (falls >= 0).all(axis=0) & (drop > gentle[owner] + 1e-9 * np.abs(logs))
    found = (is_steep & (logs + 4 * drop + 200 > tops[owner])).reshape(-1, 4)
    hides: Mask = found.any(axis=1) | np.roll(found[:, 0], -1)
    return hides


def _extended_tails(panels: Panels, floors: Array) -> tuple[Indices, Array, Array]:
    """Two more panels past each end at which a slice is still high, or rising."""
    firsts = panels.firsts
    found = []
    for end, edge, inner in ((firsts, 0, 1), (np.append(firsts[1:], 0) - 1, 4, 3)):
        at, log_density = panels.start[end] + panels.width[end] * edge / 4, panels.logs[end, edge]
        goes_on = ((log_density > floors) | (log_density > panels.logs[end, inner])) & (
            np.abs(at) < REACH
        )
        at, width = at[goes_on], np.maximum(np.abs(at[goes_on]) / 4, 1)
        found += [
            (np.flatnonzero(goes_on), at + step * width, width)
            for step in ((0, 1) if edge else (-1, -2))
        ]
    owner, start, width = map(np.concatenate, zip(*found, strict=True))
    return owner, start, width


@np.errstate(all="ignore")
def adaptive_panels(
    log_f: SliceFunction,
    slices: int,
    edges: Array,
    tolerance: float,
    depth: float,
    highest: float = -np.inf,
) -> Panels:
    """Panels that start from `edges`, and reach out until each slice falls by exp(-depth).

    They are halved until each is within `tolerance` of its slice's integral, and until every peak
    that shows between two points is resolved. A slice whose log integral is far below that of
    another, or below `highest`, is worked out more roughly.
    """
    owner, count = np.repeat(np.arange(slices), len(edges) - 1), len(edges) - 1
    logs = log_f(
        np.repeat(np.arange(slices), 4 * count + 1),
        np.tile(np.interp(np.arange(4 * count + 1) / 4, np.arange(count + 1), edges), slices),
    ).reshape(slices, -1)
    logs = logs[:, 4 * np.arange(count)[:, None] + np.arange(5)].reshape(-1, 5)
    panels = Panels(owner, np.tile(edges[:-1], slices), np.tile(np.diff(edges), slices), logs)
    effort = _EFFORT + _EFFORT_PER_SLICE * slices
    while (effort := effort - len(panels.owner)) > 0:
        densities, tops = panels.scaled()
        integrals = np.bincount(panels.owner, densities @ _BOOLE * panels.width)
        errors = np.abs(densities @ _SIMPSON_ERROR) * panels.width
        logs = np.log(integrals) + tops
        gaps = np.nan_to_num(max(highest, logs.max()) - logs, posinf=0)
        allowed = np.where(gaps < _LOST, np.minimum(tolerance * np.exp(gaps / 2), 1e-3), np.inf)
        rough = errors > (allowed * integrals)[panels.owner]
        rough |= _hides_peak(panels, tops, 1 + gaps / _LOST)
        is_finest = panels.width < 1e-14 * np.maximum(np.abs(panels.start), 1e-30)
        if (is_finest & (errors > 1e-4 * (integrals * np.exp(gaps))[panels.owner])).any():
            break  # floats are too coarse for a peak that matters
        rough &= ~is_finest
        further = _extended_tails(panels, np.where(gaps < _LOST, tops - depth, np.inf))
        parts = [panels[~rough]]
        if rough.any():
            parts.append(_halved(log_f, panels[rough]))
        if len(further[0]):
            parts.append(_new(log_f, *further))
        if len(parts) == 1:
            return panels
        panels = Panels.joined(parts)
    raise UnresolvedError
