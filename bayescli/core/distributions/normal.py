"""The normal distribution and its relatives."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution
from bayescli.core.distributions.notation import above_zero, written
from bayescli.core.numerics.logs import LOG_2PI, log, log_rising
from bayescli.core.numerics.tails import checked_quantile, log_t_tail


class LocationScale(Distribution):
    """A symmetric shape, shifted and scaled. A scale of 0 is all mass at one point."""

    loc: Array
    scale: Array

    @abstractmethod
    def _standard_point(self, area: ArrayLike) -> Array:
        """The quantile before shifting and scaling."""

    @np.errstate(all="ignore")
    def _standardised(self, x: ArrayLike) -> Array:
        return np.where(floats(x) == self.loc, 0.0, (floats(x) - self.loc) / self.scale)

    @property
    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    @property
    def mode(self) -> Array:
        return floats(self.loc + np.zeros_like(self.scale))

    @property
    def median(self) -> Array:
        return self.mode

    @property
    def variance(self) -> Array:
        with np.errstate(over="ignore"):
            return floats(self.sd**2)

    @np.errstate(over="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return floats(self.loc + self.scale * self._standard_point(area) * (-1 if upper else 1))

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return self.interval(level, "eti")


class Normal(LocationScale):
    """The normal distribution, by its mean and standard deviation."""

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self.loc, self.scale = floats(mean), above_zero("normal's sd", sd, or_zero=True)

    def __str__(self) -> str:
        return written("normal", self.loc, self.scale)

    @property
    def mean(self) -> Array:
        return self.mode

    @property
    def sd(self) -> Array:
        return floats(self.scale + np.zeros_like(self.loc))

    @np.errstate(over="ignore", invalid="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        return floats(-(self._standardised(x) ** 2 + LOG_2PI) / 2 - log(self.scale))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(special.ndtr(self._standardised(x) * (-1 if upper else 1)))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(special.log_ndtr(self._standardised(x) * (-1 if upper else 1)))

    def _standard_point(self, area: ArrayLike) -> Array:
        return floats(special.ndtri(area))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.loc, self.scale, count)

    def widened(self, factor: float) -> "Normal":
        return Normal(self.loc, self.scale * factor)


class StudentT(LocationScale):
    """Student's t with `df` degrees of freedom, shifted by `loc` and stretched by `scale`."""

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> None:
        self.df, self.loc = above_zero("t's df", df), floats(loc)
        self.scale = above_zero("t's scale", scale, or_zero=True)

    def __str__(self) -> str:
        return written("t", self.df, self.loc, self.scale)

    @property
    def mean(self) -> Array:
        return np.where(self.df > 1, self.mode, np.nan)

    @property
    def sd(self) -> Array:
        with np.errstate(all="ignore"):
            finite = self.scale * np.sqrt(self.df / (self.df - 2)) + np.zeros_like(self.loc)
        cases = [self.scale == 0, self.df > 2, self.df > 1]
        return np.select(cases, [0.0, finite, np.inf], np.nan)

    @np.errstate(over="ignore", invalid="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        constant = log_rising(self.df / 2, 0.5) - np.log(np.pi * self.df) / 2 - log(self.scale)
        log_square = 2 * log(np.abs(self._standardised(x))) - np.log(self.df)
        return floats(constant - (self.df + 1) / 2 * np.logaddexp(0, log_square))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(np.exp(self.log_tail(x, upper)))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return log_t_tail(self.df, self._standardised(x), upper)

    def _standard_point(self, area: ArrayLike) -> Array:
        guess = special.stdtrit(self.df, area)
        return checked_quantile(guess, area, False, log_t_tail, self.support, self.df)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return self.loc + self.scale * rng.standard_t(self.df, count)

    def widened(self, factor: float) -> "StudentT":
        return StudentT(self.df, self.loc, self.scale * factor)


class LogNormal(Distribution):
    """The distribution of exp(Z), where Z ~ normal(mu, sd)."""

    def __init__(self, mu: ArrayLike, sd: ArrayLike) -> None:
        self.logarithm = Normal(mu, above_zero("lognormal's sd", sd))

    def __str__(self) -> str:
        return f"log{self.logarithm}"

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    @property
    def mean(self) -> Array:
        return _exp(self.logarithm.loc + self.logarithm.variance / 2)

    @property
    def variance(self) -> Array:
        spread = self.logarithm.variance
        return _exp(2 * (self.logarithm.loc + spread) + log(-np.expm1(-spread)))

    @property
    def mode(self) -> Array:
        return _exp(self.logarithm.loc - self.logarithm.variance)

    @np.errstate(invalid="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        return np.where(floats(x) > 0, self.logarithm.logpdf(log(x)) - log(x), -np.inf)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return self.logarithm.tail(log(np.maximum(x, 0.0)), upper)

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return self.logarithm.log_tail(log(np.maximum(x, 0.0)), upper)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return _exp(self.logarithm.tail_point(area, upper))

    def widened(self, factor: float) -> "LogNormal":
        return LogNormal(self.logarithm.loc, self.logarithm.scale * factor)


@np.errstate(over="ignore")
def _exp(x: ArrayLike) -> Array:
    return floats(np.exp(x))
