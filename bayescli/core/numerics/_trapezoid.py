"""A smooth density on an even grid, for when every point is costly.

The trapezoid rule needs the fewest points for such a density, and it integrates the sinc
interpolant exactly, so quantiles need no further points (Stenger, 1993).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

Curve = Callable[[Array], Array]

_DEPTH = 22.0  # the range is kept while the log density is within this of its peak
_LEAST_STEPS, _MOST_STEPS = 24, 16_000
_NARROWEST = 0.01  # intervals with less mass differ too little in width
_NOISE = 1e-10  # in an area
_SECANT_STEPS = 6


def sinc_area(offsets: Array, weights: Array) -> Array:
    """The mass below a point that is `offsets` steps above each node. Nodes run along the end."""
    return floats(((0.5 + special.sici(np.pi * offsets)[0] / np.pi) * weights).sum(axis=-1))


@dataclass(frozen=True)
class Marginal:
    """The posterior of `value(s)`, which rises with s. All of the mass of s is within `span`."""

    area: Curve  # below s
    span: tuple[float, float]
    value: Curve

    @cached_property
    def _marks(self) -> tuple[Array, Array]:
        marks = np.linspace(*self.span, 33)
        return marks, np.maximum.accumulate(self.area(marks))

    @np.errstate(all="ignore")
    def _point(self, area: Array) -> Array:
        marks, reached = self._marks
        after = np.searchsorted(reached[1:-1], area) + 1
        start, end = marks[after - 1], marks[after]
        # Normal scores are nearly linear in s, so a few secants usually spare the full search.
        score = special.ndtri(area)
        old, old_miss = start, special.ndtri(reached[after - 1]) - score
        new, miss = end, special.ndtri(reached[after]) - score
        for _ in range(_SECANT_STEPS):
            guess = np.where(miss == old_miss, new, new - miss * (new - old) / (miss - old_miss))
            if not ((start <= guess) & (guess <= end)).all():
                break
            found = self.area(guess)
            if (abs(found - area) <= _NOISE).all():
                return guess
            old, old_miss, new, miss = new, miss, guess, special.ndtri(found) - score
        return solve(lambda s: self.area(s) - area, start, end, _NOISE)

    @property
    def median(self) -> float:
        return float(self.value(self._point(floats(0.5))))

    def interval(self, level: float = 0.95, kind: str = "eti") -> tuple[float, float]:
        """An HDI is one piece. A very narrow one lies amid a wider one, or against its edge."""
        require_interval(level, kind)
        mass = max(level, _NARROWEST) if kind == "hdi" else level
        below = self._outside_shortest(mass) if kind == "hdi" else (1 - mass) / 2
        if 0 < below < 1 - mass:
            below += (mass - level) / 2
        elif below:
            below = 1 - level
        lower, upper = self._ends(floats(below), level)
        return float(lower), float(upper)

    def _ends(self, below: Array, level: float) -> tuple[Array, Array]:
        """An end that leaves nothing outside is the edge of the support."""
        lower, upper = self._point(np.stack([below, below + level]))
        return (
            self.value(np.where(below == 0, -np.inf, lower)),
            self.value(np.where(below == 1 - level, np.inf, upper)),
        )

    def _outside_shortest(self, level: float) -> float:
        """The area below the shortest interval, by zooming in."""
        start, end = 0.0, 1 - level
        for _ in range(5):
            below = np.linspace(start, end, 21)
            lower, upper = self._ends(below, level)
            best = int(np.argmin(upper - lower))
            start, end = below[max(best - 1, 0)], below[min(best + 1, len(below) - 1)]
        return float(below[best])


@dataclass(frozen=True)
class Grid:
    """Evenly spaced values of s, with posterior weights that add up to 1."""

    s: Array
    weights: Array

    def marginal(self, value: Curve) -> Marginal:
        step = (self.s[-1] - self.s[0]) / (len(self.s) - 1)
        return Marginal(
            lambda at: sinc_area((at[..., None] - self.s) / step, self.weights),
            (self.s[0], self.s[-1]),
            value,
        )


def _bulk(log_f: Curve, s: Array) -> tuple[float, float] | None:
    """Zoom in from the points `s` until the range is little wider than the mass."""
    for zooms in range(40):
        logs = log_f(s)
        high = np.flatnonzero(logs >= logs.max() - _DEPTH)
        if not len(high) or (not zooms and (high[0] == 0 or high[-1] == len(s) - 1)):
            break
        start, end = s[max(high[0] - 1, 0)], s[min(high[-1] + 1, len(s) - 1)]
        if len(high) > 8:
            return start, end
        s = np.linspace(start, end, 17)
    return None


def posterior_grid(
    log_f: Curve, rough: Curve, scan: Array, widest_step: float, tolerance: float = 1e-4
) -> Grid | None:
    """Halve the step until the odd and the even points agree on the mass and on its centre.

    `rough` is a quick stand-in for `log_f`, and `scan` reaches past both ends of the mass. There is
    no grid if they never agree.
    """
    if not (bulk := _bulk(rough, scan)):
        return None
    start, end = bulk
    steps = max(_LEAST_STEPS, int((end - start) / widest_step) + 1)
    while steps <= _MOST_STEPS:
        s = np.linspace(start, end, steps + 1)
        logs = log_f(s)
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        offsets = s - weights @ s
        z = offsets / max(np.sqrt(weights @ offsets**2), s[1] - s[0])
        alternating = weights * (-1) ** np.arange(len(s))
        if max(abs(alternating.sum()), abs(alternating @ z) / 3, *weights[[0, -1]]) < tolerance:
            return Grid(s, weights)
        steps *= 2
    return None
