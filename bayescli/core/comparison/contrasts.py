"""The distribution of a difference, a ratio or a like function of two independent quantities."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._arguments import require_interval, require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.comparison._transformed import (
    Axis,
    Transformed,
    integrals,
    resolution,
    tail_noise,
)
from bayescli.core.distributions import IntervalKind
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import shortest_interval, zero_within
from bayescli.errors import InputError, NoAnswerError

_FURTHEST = 1e30
_REACH, _MOST_NODES = 40, 4000  # of the trapezoid rule, in spreads from the centre and in all
_FAINT = 1e-18  # the weight of a node that it leaves out


@dataclass(frozen=True)
class Contrast:
    """A quantity T that rises with X and falls with Y. `Comparison` makes these.

    T exceeds t when X exceeds Y · (1 + lift) + offset, so each tail area is one integral over Y.
    """

    _axis: Axis
    _x: Transformed
    _y: Transformed
    _line: Callable[[float], tuple[float, float]]  # from t to (lift, offset)
    _path: Callable[[float], float]  # rises through T's values, roughly as T's normal score does
    support: tuple[float, float] = (-np.inf, np.inf)
    _zero: float = -np.inf  # for a ratio, the position below which Y is negative
    _scores: dict[float, float] = field(default_factory=dict)  # by place on the path

    def tail(self, t: float, upper: bool) -> float:
        """P(T > t) if `upper`, else P(T < t)."""
        return float(self._tails(t)[int(upper)])

    def mass(self, lower: float, upper: float) -> float:
        """P(lower < T < upper), from whichever tail keeps more digits."""
        start, end = self._tails(lower), self._tails(upper)
        return max(float(start[1] - end[1] if start[0] > 0.5 else end[0] - start[0]), 0.0)

    def tail_point(self, area: float, upper: bool) -> float:
        """The point beyond which one tail has this area."""
        require_probability("area", area, ends=True)
        if area in (0, 1):
            return self.support[(area == 0) == upper]
        target = float(special.ndtri(area)) * (-1 if upper else 1)
        tolerance = 1e-9 + 2 * resolution([self._x, self._y])

        def misfit(place: Array) -> Array:
            return zero_within(self._score(float(place)) - target, tolerance)

        point = self._path(float(solve(misfit, *self._bracket(target))))
        return point if abs(point) < 1e308 else point * np.inf  # the search stops at float range

    @property
    def median(self) -> float:
        """The point with half of the mass on each side."""
        return self.tail_point(0.5, upper=False)

    def interval(self, level: float = 0.95, kind: IntervalKind = "eti") -> tuple[float, float]:
        """A credible interval. An HDI is always one piece."""
        require_interval(level, kind)
        if kind == "eti":
            return self.tail_point((1 - level) / 2, False), self.tail_point((1 - level) / 2, True)
        median = self.median

        def log_density(at: Array) -> Array:
            # From the tail areas, since the density's own integrand can be unbounded.
            t = float(at)
            step = 1e-3 * min(abs(t - median), t - self.support[0], self.support[1] - t)
            step = max(step, 64 * float(np.spacing(abs(t))))
            return log(self.mass(t - step, t + step) / step) if np.isfinite(t) else floats(-np.inf)

        lower, upper = shortest_interval(
            lambda area, side: floats(self.tail_point(float(area), side)), log_density, level
        )
        return float(lower), float(upper)

    def _tails(self, t: float) -> Array:
        """P(T < t) and P(T > t)."""
        if np.isnan(t):
            raise InputError("A tail area needs a number, but has NaN.")
        if not self.support[0] < t < self.support[1]:
            return floats([t > self.support[0], t <= self.support[0]])
        axis, x, y = self._axis, self._x, self._y
        lift, offset = self._line(t)

        def log_tails(u: Array) -> Array:
            tails = floats(x.log_tails(axis.moved(u, lift, offset)))
            return np.where(u < self._zero, tails[::-1], tails)

        if self._trapezoid_rule is not None:
            nodes, weights, lost = self._trapezoid_rule
            terms = np.exp(log_tails(nodes)) * weights
            even, odd = terms[:, ::2].sum(axis=1), terms[:, 1::2].sum(axis=1)
            if (abs(even - odd) + lost < (1e-10 + tail_noise([x, y])) * (even + odd)).all():
                return floats((even + odd) / terms.sum())
        edges = y.edges
        if lift > -1:
            steps = axis.moved(x.edges, -lift / (1 + lift), -offset / (1 + lift))
            edges = np.append(edges, steps[(steps > edges[0]) & (steps < edges[-1])])
        areas = integrals(lambda u: log_tails(u) + y.log_density(u), edges, [x, y])
        return floats(areas / areas.sum())

    @cached_property
    def _trapezoid_rule(self) -> tuple[Array, Array, float] | None:
        """Trapezoid nodes for Y, their weights and the mass they miss; None if they are too many.

        All values of t share them, and need no adaptive rule where the odd and even ones agree.
        """
        y = self._y
        step = float(min(self._x.spreads.min(), y.spreads.min())) / 4
        count = _REACH * y.spread / step
        if not 2 * count < _MOST_NODES:
            return None
        nodes = y.centre + step * np.arange(-int(count), count)
        weights = np.exp(y.log_density(nodes)) * step
        lost, kept = abs(weights.sum() - 1) + _FAINT * _MOST_NODES, np.flatnonzero(weights > _FAINT)
        if not lost < 1e-9:
            return None
        return nodes[kept[0] : kept[-1] + 1], weights[kept[0] : kept[-1] + 1], float(lost)

    def _score(self, place: float) -> float:
        """The normal score of the path's value, on which scale the search is nearly linear."""
        if place not in self._scores:
            below, above = self._tails(self._path(place))
            score = special.ndtri(below) if below < above else -special.ndtri(above)
            self._scores[place] = float(np.clip(score, -40, 40))
        return self._scores[place]

    def _bracket(self, target: float) -> tuple[float, float]:
        place, step = 0.8 * target, 0.5
        while step < _FURTHEST:
            below = [known for known, score in self._scores.items() if score <= target]
            above = [known for known, score in self._scores.items() if score > target]
            if below and above and (step > 0.5 or min(above) - max(below) < 1):
                return min(max(below), min(above)), max(max(below), min(above))
            place += step if self._score(place) <= target else -step
            self._score(place)
            step *= 3
        raise NoAnswerError("An interval reaches beyond float range. Use a lower --level.")
