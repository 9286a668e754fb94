"""Integrating and maximising over s, the logarithm of a population's spread or concentration.

Every point costs a pass over all the groups and becomes a component of each group's posterior,
so this uses the trapezoid rule, which needs the fewest points for a smooth density.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.roots import solve
from bayescli.errors import NoAnswerError

LogDensity = Callable[[Array], Array]

_DEPTH = 22.0  # the range is kept while the log density is within this of its peak
_LEAST_STEPS, _MOST_STEPS = 24, 4000


def unsettled() -> NoAnswerError:
    """The error for a grid that does not converge."""
    return NoAnswerError(
        "The integral over the population did not converge. Check the data for extreme groups, "
        "or try --hyper map2."
    )


def _bulk(log_f: LogDensity, s: Array) -> tuple[float, float]:
    """Zoom in from the points `s` until the range is little wider than the mass."""
    while True:
        logs = log_f(s)
        high = np.flatnonzero(logs > logs.max() - _DEPTH)
        if high[0] == 0 or high[-1] == len(s) - 1:
            raise unsettled()
        start, end = s[high[0] - 1], s[high[-1] + 1]
        if len(high) > 8:
            return start, end
        s = np.linspace(start, end, 17)


@dataclass(frozen=True)
class Grid:
    """Evenly spaced values of s, with posterior weights that add up to 1."""

    s: Array
    weights: Array

    @property
    def median(self) -> float:
        """From the sinc interpolant, which the trapezoid rule integrates exactly."""
        step = self.s[1] - self.s[0]

        def excess(at: Array) -> Array:
            return floats(self.weights @ special.sici(np.pi * (at - self.s) / step)[0])

        return float(solve(excess, self.s[0], self.s[-1]))


def posterior_grid(log_f: LogDensity, rough: LogDensity, scan: Array, widest_step: float) -> Grid:
    """Halve the step until the odd and the even points agree on the mass and on its centre.

    `rough` is a quick stand-in for `log_f`, and `scan` reaches past both ends of the mass.
    """
    start, end = _bulk(rough, scan)
    steps = max(_LEAST_STEPS, int((end - start) / widest_step) + 1)
    while steps <= _MOST_STEPS:
        s = np.linspace(start, end, steps + 1)
        logs = log_f(s)
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        offsets = s - weights @ s
        z = offsets / max(np.sqrt(weights @ offsets**2), s[1] - s[0])
        alternating = weights * (-1) ** np.arange(len(s))
        if max(abs(alternating.sum()), abs(alternating @ z) / 3, *weights[[0, -1]]) < 1e-4:
            return Grid(s, weights)
        steps *= 2
    raise unsettled()


def highest(log_f: LogDensity, scan: Array) -> float:
    """The top of the highest peak among the points `scan`, refined by parabolas."""
    s = scan
    for _ in range(40):
        logs = log_f(s)
        top = int(np.clip(np.argmax(logs), 1, len(s) - 2))
        before, middle, after = logs[top - 1 : top + 2]
        bend, step = 2 * middle - before - after, s[top + 1] - s[top]
        if s is not scan and (bend < 1e-5 or step < 1e-5):
            shift = (after - before) / (2 * bend) if bend > 0 else 0.0
            return float(s[top] + step * np.clip(shift, -1, 1))
        s = np.linspace(s[top - 1], s[top + 1], 9)
    raise unsettled()
