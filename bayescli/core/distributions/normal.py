"""Symmetric distributions on the whole line: the normal and its relatives."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Parametric
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.logs import LOG_2, LOG_2PI, log, log_rising
from bayescli.core.numerics.tails import checked_quantile, log_t_tail


class LocationScale(Parametric):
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
    def mode(self) -> Array:
        return floats(self.loc + np.zeros_like(self.scale))

    @property
    def mean(self) -> Array:
        return self.mode

    @property
    def median(self) -> Array:
        return self.mode

    @np.errstate(over="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        return floats(self.loc + self.scale * self._standard_point(area) * (-1 if upper else 1))

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return self.interval(level, "eti")


class Normal(LocationScale):
    """The normal distribution, by its mean and standard deviation."""

    name = "normal"

    def __init__(self, mean: ArrayLike, sd: ArrayLike) -> None:
        self.loc, self.scale = floats(mean), above_zero("normal's sd", sd, or_zero=True)
        self.parameters = self.loc, self.scale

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

    def upper_moment(self, x: Array) -> Array:
        return floats(self.variance * self.pdf(x))


class StudentT(LocationScale):
    """Student's t with `df` degrees of freedom, shifted by `loc` and stretched by `scale`."""

    name = "t"

    def __init__(self, df: ArrayLike, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> None:
        self.df, self.loc = above_zero("t's df", df), floats(loc)
        self.scale = above_zero("t's scale", scale, or_zero=True)
        self.parameters = self.df, self.loc, self.scale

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

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return log_t_tail(self.df, self._standardised(x), upper)

    def _standard_point(self, area: ArrayLike) -> Array:
        guess = special.stdtrit(self.df, area)
        return checked_quantile(guess, area, False, log_t_tail, self.support, self.df)

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return self.loc + self.scale * rng.standard_t(self.df, count)

    def upper_moment(self, x: Array) -> Array:
        log_distance = np.log(np.hypot(np.sqrt(self.df) * self.scale, x - self.loc))
        return floats(np.exp(2 * log_distance + self.logpdf(x)) / (self.df - 1))


class Cauchy(StudentT):
    """Student's t with one degree of freedom. It has no mean."""

    name = "cauchy"

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(1.0, loc, above_zero("cauchy's scale", scale))
        self.parameters = self.loc, self.scale


class Laplace(LocationScale):
    """Density exp(-|x - loc| / scale) / (2 · scale)."""

    name = "laplace"

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        self.loc, self.scale = self.parameters = floats(loc), above_zero("laplace's scale", scale)

    @property
    def sd(self) -> Array:
        return floats(np.sqrt(2) * self.scale + np.zeros_like(self.loc))

    def logpdf(self, x: ArrayLike) -> Array:
        return floats(-np.abs(self._standardised(x)) - LOG_2 - np.log(self.scale))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        z = self._standardised(x) * (-1 if upper else 1)
        return np.where(z < 0, z - LOG_2, np.log1p(-np.exp(-np.abs(z)) / 2))

    def _standard_point(self, area: ArrayLike) -> Array:
        area = floats(area)
        return np.where(area < 0.5, log(2 * area), -log(2 * (1 - area)))

    def upper_moment(self, x: Array) -> Array:
        return floats((np.abs(x - self.loc) + self.scale) * self.scale * self.pdf(x))
