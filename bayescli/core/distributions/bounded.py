"""Distributions on a bounded range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import IntervalKind, Parametric, Piece
from bayescli.core.distributions.notation import above_zero
from bayescli.core.distributions.peaks import highest_region
from bayescli.core.numerics.logs import LOG_2, log, log_beta_kernel
from bayescli.core.numerics.tails import beta_tail, checked_quantile, log_beta_tail
from bayescli.errors import InputError


class Beta(Parametric):
    """Density ∝ x^(a-1) (1-x)^(b-1) on [0, 1]."""

    name = "beta"
    support = (0.0, 1.0)

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = self.parameters = above_zero("beta's a", a), above_zero("beta's b", b)

    @property
    def mean(self) -> Array:
        return floats(self.a / (self.a + self.b))

    @property
    def variance(self) -> Array:
        total = self.a + self.b
        return floats(self.mean * (self.b / total) / (total + 1))

    @property
    def mode(self) -> Array:
        a, b = self.a, self.b
        with np.errstate(all="ignore"):
            inner = (a - 1) / (a + b - 2)
        return np.select([(a > 1) & (b > 1), a < b, a > b], [inner, 0.0, 1.0], np.nan)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        a, b, x = self.a, self.b, floats(x)
        inner = log_beta_kernel(a, b, x, 1 - x) - np.log(x) - np.log1p(-x)
        edge = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) + np.log(np.where(x, a, b))
        return np.where((x > 0) & (x < 1), inner, np.where((x == 0) | (x == 1), edge, -np.inf))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return beta_tail(self.a, self.b, x, upper)

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return log_beta_tail(self.a, self.b, x, upper)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        guess = (special.betainccinv if upper else special.betaincinv)(self.a, self.b, area)
        return checked_quantile(guess, area, upper, log_beta_tail, self.support, self.a, self.b)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return rng.beta(self.a, self.b, count)

    def widened(self, factor: float) -> "Beta":
        shrink = above_zero("factor", factor) ** 2
        return Beta(self.a / shrink, self.b / shrink)

    def pieces(self, level: float = 0.95, kind: IntervalKind = "eti") -> list[Piece]:
        if kind == "hdi" and self.a < 1 and self.b < 1:
            return highest_region(self, level)
        return super().pieces(level, kind)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        u_shaped, flat = (self.a < 1) & (self.b < 1), (self.a == 1) & (self.b == 1)
        lower, upper = super()._hdi(level)
        return (
            np.select([u_shaped, flat], [0.0, (1 - level) / 2], lower),
            np.select([u_shaped, flat], [1.0, (1 + level) / 2], upper),
        )

    def upper_moment(self, x: Array) -> Array:
        return floats(np.exp(log_beta_kernel(self.a, self.b, x, 1 - x)) / (self.a + self.b))


class Uniform(Parametric):
    """Constant density from `lower` to `upper`. Its HDI is not unique, so it is the central one."""

    name = "uniform"

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = self.parameters = np.broadcast_arrays(floats(lower), floats(upper))
        self.width = self.upper - self.lower
        if (bad := ~((self.width > 0) & (self.width < np.inf))).any():
            ends = f"{self.lower[bad][0]:g}, {self.upper[bad][0]:g}"
            raise InputError(f"uniform needs its lower end first, but has {ends}.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.lower.min()), float(self.upper.max())

    @property
    def mean(self) -> Array:
        return floats(self.lower + self.width / 2)

    @property
    def variance(self) -> Array:
        return floats(self.width * self.width / 12)

    @property
    def mode(self) -> Array:
        return floats(np.nan)

    def logpdf(self, x: ArrayLike) -> Array:
        x = floats(x)
        return np.where((self.lower <= x) & (x <= self.upper), -np.log(self.width), -np.inf)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        x = np.clip(floats(x), self.lower, self.upper)
        return floats((self.upper - x if upper else x - self.lower) / self.width)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        length = floats(area) * self.width
        return floats(self.upper - length if upper else self.lower + length)

    def widened(self, factor: float) -> "Uniform":
        extra = self.width * (factor - 1) / 2
        return Uniform(self.lower - extra, self.upper + extra)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return self.interval(level, "eti")

    def upper_moment(self, x: Array) -> Array:
        return floats((x - self.lower) / self.width * (self.upper - x) / 2)


class Triangle(Parametric):
    """A density that rises in a line from `lower` to `peak`, and falls in a line to `upper`."""

    name = "triangle"

    def __init__(self, lower: ArrayLike, peak: ArrayLike, upper: ArrayLike) -> None:
        self.parameters = np.broadcast_arrays(*map(floats, (lower, peak, upper)))
        self.lower, self.peak, self.upper = self.parameters
        self.rise, self.fall = self.peak - self.lower, self.upper - self.peak
        self.width = self.upper - self.lower
        if not np.all((self.rise >= 0) & (self.fall >= 0) & (self.width > 0)):
            raise InputError("triangle needs its numbers in order: lowest, likeliest, highest.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.lower.min()), float(self.upper.max())

    @property
    def mean(self) -> Array:
        return floats(self.peak + (self.fall - self.rise) / 3)

    @property
    def variance(self) -> Array:
        return floats((self.rise**2 + self.rise * self.fall + self.fall**2) / 18)

    @property
    def mode(self) -> Array:
        return floats(self.peak)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        x = floats(x)
        sides = [(x - self.lower) / self.rise, (self.upper - x) / self.fall]
        height = np.select([x < self.peak, x > self.peak], sides, 1.0)
        return floats(log(np.maximum(height, 0)) + LOG_2 - np.log(self.width))

    @np.errstate(all="ignore")
    def tail(self, x: ArrayLike, upper: bool) -> Array:
        x = np.clip(floats(x), self.lower, self.upper)
        near, far = (self.fall, self.rise) if upper else (self.rise, self.fall)
        inside = self.upper - x if upper else x - self.lower
        past = inside - near
        length = np.where(past > 0, near + past * (2 - past / far), inside * (inside / near))
        return np.where(inside > 0, np.minimum(length / self.width, 1), 0.0)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        area = floats(area)
        below, above = (1 - area, area) if upper else (area, 1 - area)
        rising = self.lower + np.sqrt(below * self.width * self.rise)
        falling = self.upper - np.sqrt(above * self.width * self.fall)
        return floats(np.where(below * self.fall < above * self.rise, rising, falling))

    def breakpoints(self) -> Array:
        return np.union1d(super().breakpoints(), self.peak)

    def widened(self, factor: float) -> "Triangle":
        return Triangle(self.peak - self.rise * factor, self.peak, self.peak + self.fall * factor)

    def upper_moment(self, x: Array) -> Array:
        # The corner beyond x is a triangle, whose centroid is a third of the way along.
        above = self.sf(x) * (x + (self.upper - x) / 3 - self.mean)
        below = self.cdf(x) * (self.mean - x + (x - self.lower) / 3)
        return floats(np.where(x >= self.peak, above, below))
