"""What every distribution of one quantity can do."""

from abc import ABC, abstractmethod
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_interval
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.notation import Notated
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.core.numerics.shortest import shortest_interval
from bayescli.errors import InputError

IntervalKind = Literal["eti", "hdi"]
Piece = tuple[float, float]

_LANDMARK_AREAS = np.array([1e-16, 1e-10, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
_TINY_LEVEL = 1e-5  # the ends of an HDI with less mass differ too little in density to be compared


class Distribution(ABC):
    """A distribution of one quantity. Array parameters make it many distributions at once.

    Methods broadcast their argument against the parameters. An undefined moment is NaN.
    A subclass gives at least one of `variance` and `sd`, and one of `tail` and `log_tail`.
    """

    @property
    def support(self) -> tuple[float, float]:
        """The least and the greatest possible value."""
        return -np.inf, np.inf

    @property
    @abstractmethod
    def mean(self) -> Array:
        """The expected value."""

    @property
    @np.errstate(over="ignore")
    def variance(self) -> Array:
        """The expected squared distance from the mean."""
        return floats(self.sd**2)

    @property
    def sd(self) -> Array:
        """The standard deviation."""
        return floats(np.sqrt(self.variance))

    @property
    @abstractmethod
    def mode(self) -> Array:
        """Where the density is highest or unbounded; NaN if no one point is."""

    @abstractmethod
    def logpdf(self, x: ArrayLike) -> Array:
        """The log density."""

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        """P(X > x) if `upper`, else P(X < x)."""
        return floats(np.exp(self.log_tail(x, upper)))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        """The logarithm of `tail`. The named families keep it finite past underflow."""
        return log(self.tail(x, upper))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        """The point beyond which one tail has this area."""
        sign = -1 if upper else 1
        return solve(lambda x: sign * (self.tail(x, upper) - floats(area)), *self.support)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws, for scalar parameters."""
        return self.quantile(rng.random(count))

    def widened(self, factor: float) -> "Distribution":
        """The same centre with about `factor` times the spread, to try other priors."""
        raise InputError(f"{type(self).__name__} has no width to vary. Use a named family.")

    def upper_moment(self, x: Array) -> Array:
        """E[(X - mean) · 1(X > x)] at an x within the support, which gives any linear loss."""
        raise InputError(f"A linear loss needs a named family, but has {type(self).__name__}.")

    @np.errstate(over="ignore")
    def pdf(self, x: ArrayLike) -> Array:
        """The density."""
        return floats(np.exp(self.logpdf(x)))

    def cdf(self, x: ArrayLike) -> Array:
        """P(X < x)."""
        return self.tail(x, upper=False)

    def sf(self, x: ArrayLike) -> Array:
        """P(X > x), with all its digits when it is tiny."""
        return self.tail(x, upper=True)

    def quantile(self, p: ArrayLike) -> Array:
        """The inverse of `cdf`."""
        p = floats(p)
        if not (valid := (p >= 0) & (p <= 1)).all():
            raise InputError(f"A quantile needs p from 0 to 1, but has {p[~valid].flat[0]:g}.")
        return self.tail_point(p, upper=False)

    def mass(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        """P(lower < X < upper), from whichever tail keeps more digits."""
        below = self.cdf(lower)
        area = np.where(below > 0.5, self.sf(lower) - self.sf(upper), self.cdf(upper) - below)
        return floats(np.maximum(area, 0))

    @property
    def median(self) -> Array:
        """The point with half of the mass on each side."""
        return self.quantile(0.5)

    def breakpoints(self) -> Array:
        """Ascending points that span the mass: edges for integration. Scalar parameters only."""
        points = [self.tail_point(_LANDMARK_AREAS, upper) for upper in (False, True)]
        marks = np.unique(np.concatenate(points))
        return floats(marks[np.isfinite(marks)])

    def interval(self, level: float = 0.95, kind: IntervalKind = "eti") -> tuple[Array, Array]:
        """The ends of a credible interval. They span all the pieces of an HDI."""
        require_interval(level, kind)
        if kind == "hdi":
            return self._hdi(level)
        outside = (1 - level) / 2
        return self.tail_point(outside, upper=False), self.tail_point(outside, upper=True)

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        """The separate stretches of a credible region. Scalar parameters only."""
        lower, upper = self.interval(level, kind)
        return [(float(lower), float(upper))]

    def _hdi(self, level: float) -> tuple[Array, Array]:
        """With one peak, the ends have equal density, or one of them is an edge."""
        if level < _TINY_LEVEL:
            return self._around_mode(level)
        return shortest_interval(self.tail_point, self.logpdf, level, (0, 1), tolerance=1e-12)

    def _around_mode(self, level: float) -> tuple[Array, Array]:
        """Half of the mass on each side of the mode, or all of it on one side at an edge."""
        mode = np.where(np.isnan(self.mode), self.median, self.mode)
        ends = []
        for upper in (False, True):
            beyond = self.tail(mode, upper)
            beyond = np.minimum(np.where(beyond > level / 2, beyond - level / 2, beyond), 1 - level)
            ends.append([self.tail_point(area, upper) for area in (beyond, beyond + level)])
        lower, upper_end = np.where(self.cdf(mode) < 0.5, ends[0], ends[1][::-1])
        return np.minimum(lower, mode), np.maximum(upper_end, mode)


class Parametric(Notated, Distribution):
    """A named family. Unless it says otherwise, its last parameter is a scale."""

    def widened(self, factor: float) -> Self:
        *others, scale = self.parameters
        return type(self)(*others, scale * factor)  # type: ignore[call-arg]
