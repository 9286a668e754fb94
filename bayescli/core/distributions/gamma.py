"""The gamma distribution."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution
from bayescli.core.distributions.notation import above_zero, written
from bayescli.core.numerics.logs import log_gamma_kernel
from bayescli.core.numerics.tails import checked_quantile, log_gamma_tail


class Gamma(Distribution):
    """Density ∝ x^(shape-1) exp(-rate · x) for x > 0."""

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self.shape, self.rate = above_zero("gamma's shape", shape), above_zero("gamma's rate", rate)

    def __str__(self) -> str:
        return written("gamma", self.shape, self.rate)

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    @property
    @np.errstate(over="ignore")
    def mean(self) -> Array:
        return floats(self.shape / self.rate)

    @property
    @np.errstate(over="ignore")
    def sd(self) -> Array:
        return floats(np.sqrt(self.shape) / self.rate)

    @property
    @np.errstate(over="ignore")
    def variance(self) -> Array:
        return floats(self.mean / self.rate)

    @property
    @np.errstate(over="ignore")
    def mode(self) -> Array:
        return floats(np.maximum(self.shape - 1, 0) / self.rate)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        x = floats(x)
        scaled = x * self.rate
        inner = log_gamma_kernel(self.shape, scaled) - np.log(x)
        at_zero = special.xlogy(self.shape - 1, 0) + np.log(self.rate)
        return np.where((scaled > 0) & (scaled < np.inf), inner, np.where(scaled, -np.inf, at_zero))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(np.exp(self.log_tail(x, upper)))

    @np.errstate(over="ignore")
    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return log_gamma_tail(self.shape, floats(x) * self.rate, upper)

    @np.errstate(over="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        guess = (special.gammainccinv if upper else special.gammaincinv)(self.shape, area)
        scaled = checked_quantile(guess, area, upper, log_gamma_tail, self.support, self.shape)
        return floats(scaled / self.rate)

    @np.errstate(over="ignore")
    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_gamma(self.shape, count) / self.rate

    def widened(self, factor: float) -> "Gamma":
        shrink = above_zero("factor", factor) ** 2
        return Gamma(self.shape / shrink, self.rate / shrink)
