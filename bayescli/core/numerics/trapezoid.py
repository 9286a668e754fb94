"""A smooth density on an even grid, for when every point is costly.

The trapezoid rule needs the fewest points for such a density, and it integrates the sinc
interpolant exactly, so quantiles need no further points (Stenger, 1993).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import Marginal

Curve = Callable[[Array], Array]

_DEPTH = 22.0  # the range is kept while the log density is within this of its peak
_LEAST_STEPS, _MOST_STEPS = 24, 16_000
_NOISE = 1e-10  # in an area
_SECANT_STEPS = 6


def sinc_area(offsets: Array, weights: Array) -> Array:
    """The mass below a point that is `offsets` steps above each node. Nodes run along the end."""
    return floats(((0.5 + special.sici(np.pi * offsets)[0] / np.pi) * weights).sum(axis=-1))


def marginal_of(area: Curve, span: tuple[float, float], value: Curve) -> Marginal:
    """The posterior of `value(s)`, which rises with s, from the `area` below any s in `span`."""
    marks = np.linspace(*span, 33)
    reached = cache(lambda: np.maximum.accumulate(area(marks)))

    @np.errstate(all="ignore")
    def point(below: Array) -> Array:
        after = np.searchsorted(reached()[1:-1], below) + 1
        start, end = marks[after - 1], marks[after]
        # Normal scores are nearly linear in s, so a few secants usually spare the full search.
        score = special.ndtri(below)
        old, old_miss = start, special.ndtri(reached()[after - 1]) - score
        new, miss = end, special.ndtri(reached()[after]) - score
        for _ in range(_SECANT_STEPS):
            guess = np.where(miss == old_miss, new, new - miss * (new - old) / (miss - old_miss))
            if not ((start <= guess) & (guess <= end)).all():
                break
            found = area(guess)
            if (abs(found - below) <= _NOISE).all():
                return guess
            old, old_miss, new, miss = new, miss, guess, special.ndtri(found) - score
        return solve(lambda s: area(s) - below, start, end, _NOISE)

    # An area of 0 or 1 has an infinite score, which gives the edge of the support.
    return Marginal(lambda below: value(np.where(below % 1, point(below), special.ndtri(below))))


@dataclass(frozen=True)
class Grid:
    """Evenly spaced values of s, with posterior weights that add up to 1."""

    s: Array
    weights: Array

    def marginal(self, value: Curve) -> Marginal:
        step = (self.s[-1] - self.s[0]) / (len(self.s) - 1)
        return marginal_of(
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
    log_f: Curve,
    scan: Array,
    widest_step: float,
    tolerance: float = 1e-4,
    rough: Curve | None = None,
) -> Grid | None:
    """Halve the step until the odd and the even points agree on the mass and on its centre.

    `rough` is a quick stand-in for `log_f`, and `scan` reaches past both ends of the mass. There is
    no grid if they never agree.
    """
    if not (bulk := _bulk(rough or log_f, scan)):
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
