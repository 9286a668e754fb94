"""A smooth density on an even grid, for when every point is costly.

The trapezoid rule needs the fewest points for such a density, and it integrates the sinc
interpolant exactly, so quantiles need no further points (Stenger, 1993).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve

Curve = Callable[[Array], Array]

_DEPTH = 22.0  # the range is kept while the log density is within this of its peak
_LEAST_STEPS, _MOST_STEPS = 24, 16_000
_NOISE = 1e-10  # in an area


def sinc_area(offsets: Array, weights: Array) -> Array:
    """The mass below a point that is `offsets` steps above each node. Nodes run along the end."""
    return floats(((0.5 + special.sici(np.pi * offsets)[0] / np.pi) * weights).sum(axis=-1))


@dataclass(frozen=True)
class Marginal:
    """The posterior of `value(s)`, which rises with s. All of the mass of s is within `span`."""

    area: Curve  # below s
    span: tuple[float, float]
    value: Curve

    def _point(self, area: Array) -> Array:
        marks = np.linspace(*self.span, 33)
        reached = np.maximum.accumulate(self.area(marks))
        after = np.clip(np.searchsorted(reached, area), 1, len(marks) - 1)
        return solve(lambda s: self.area(s) - area, marks[after - 1], marks[after], _NOISE)

    @property
    def median(self) -> float:
        return float(self.value(self._point(floats(0.5))))

    def interval(self, level: float = 0.95, kind: str = "eti") -> tuple[float, float]:
        """An HDI is the shortest single interval, found by zooming in on its lower tail's area."""
        require_interval(level, kind)
        shares = floats([0.5]) if kind == "eti" else np.linspace(0, 1, 21)
        for _ in range(1 if kind == "eti" else 5):
            below = (1 - level) * shares
            lower, upper = self.value(self._point(np.stack([below, below + level])))
            # An end that leaves nothing outside is the edge of the support.
            lower = np.where(shares == 0, self.value(floats(-np.inf)), lower)
            upper = np.where(shares == 1, self.value(floats(np.inf)), upper)
            best = int(np.argmin(upper - lower))
            shares = np.linspace(shares[max(best - 1, 0)], shares[best : best + 2][-1], 21)
        return float(lower[best]), float(upper[best])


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
