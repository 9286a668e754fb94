"""Distributions on a bounded range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution, IntervalKind, Piece
from bayescli.core.distributions.notation import above_zero, written
from bayescli.core.distributions.peaks import highest_region
from bayescli.core.numerics.logs import log_beta_kernel
from bayescli.core.numerics.tails import beta_tail, checked_quantile, log_beta_tail
from bayescli.errors import InputError


class Beta(Distribution):
    """Density ∝ x^(a-1) (1-x)^(b-1) on [0, 1]."""

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = above_zero("beta's a", a), above_zero("beta's b", b)

    def __str__(self) -> str:
        return written("beta", self.a, self.b)

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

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


class Uniform(Distribution):
    """Constant density from `lower` to `upper`. Its HDI is not unique, so it is the central one."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = np.broadcast_arrays(floats(lower), floats(upper))
        self.width = self.upper - self.lower
        if (bad := ~((self.width > 0) & (self.width < np.inf))).any():
            ends = f"{self.lower[bad][0]:g}, {self.upper[bad][0]:g}"
            raise InputError(f"uniform needs its lower end first, but has {ends}.")

    def __str__(self) -> str:
        return written("uniform", self.lower, self.upper)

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
