"""Distributions of a positive quantity: rates, scales, lifetimes and guesses from a range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Parametric
from bayescli.core.distributions.normal import Cauchy, LocationScale, Normal
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.logs import LOG_2, log, log_gamma_kernel
from bayescli.core.numerics.tails import checked_quantile, log_gamma_tail
from bayescli.errors import InputError

Z_90 = float(special.ndtri(0.95))  # half the width of a central 90% interval, in sds


@np.errstate(over="ignore")
def _exp(x: ArrayLike) -> Array:
    return floats(np.exp(x))


class Gamma(Parametric):
    """Density ∝ x^(shape-1) exp(-rate · x) for x > 0."""

    name = "gamma"
    support = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, rate: ArrayLike) -> None:
        self.shape, self.rate = above_zero("gamma's shape", shape), above_zero("gamma's rate", rate)
        self.parameters = self.shape, self.rate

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

    def upper_moment(self, x: Array) -> Array:
        return floats(np.exp(log_gamma_kernel(self.shape, x * self.rate)) / self.rate)


class Exponential(Gamma):
    """Density rate · exp(-rate · x) for x > 0: a gamma with shape 1, and as conjugate."""

    name = "exponential"

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(1.0, above_zero("exponential's rate", rate))
        self.parameters = (self.rate,)

    def widened(self, factor: float) -> "Exponential":
        return Exponential(self.rate / factor)


class LogNormal(Parametric):
    """The distribution of exp(Z), where Z ~ normal(mu, sd)."""

    name = "lognormal"
    support = (0.0, np.inf)

    def __init__(self, mu: ArrayLike, sd: ArrayLike) -> None:
        self.logarithm = Normal(mu, above_zero("lognormal's sd", sd))
        self.parameters = self.logarithm.parameters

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

    def upper_moment(self, x: Array) -> Array:
        return floats(self.mean * self.logarithm.mass(log(x) - self.logarithm.variance, log(x)))


class Between(LogNormal):
    """The lognormal that has 90% of its mass from `lower` to `upper`, and 5% on each side."""

    name = "between"

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = floats(lower), floats(upper)
        if not np.all((self.lower > 0) & (self.lower < self.upper)):
            raise InputError(
                "between needs two numbers above 0, the lower first. For a quantity that can be "
                "0 or less, use normal(mean,sd), uniform(lo,hi) or triangle(lo,mode,hi)."
            )
        half = np.log1p((self.upper - self.lower) / self.lower) / 2
        super().__init__(np.log(self.lower) + half, half / Z_90)
        self.parameters = self.lower, self.upper

    def widened(self, factor: float) -> "Between":
        return Between(*_exp(self.logarithm.widened(factor).interval(0.9)))


class Weibull(Parametric):
    """A lifetime with P(X > x) = exp(-(x / scale)^shape)."""

    name = "weibull"
    support = (0.0, np.inf)

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape = above_zero("weibull's shape", shape)
        self.scale = above_zero("weibull's scale", scale)
        self.parameters = self.shape, self.scale

    @property
    @np.errstate(over="ignore")
    def mean(self) -> Array:
        return floats(self.scale * special.gamma(1 + 1 / self.shape))

    @property
    @np.errstate(over="ignore")
    def variance(self) -> Array:
        step = 1 / self.shape
        direct = special.gammaln(1 + 2 * step) - 2 * special.gammaln(1 + step)
        # The two log-gammas cancel for a large shape, where their series does not.
        series = sum(special.zeta(k) * (2**k - 2) / k * (-step) ** k for k in range(2, 7))
        return floats(self.mean**2 * np.expm1(np.where(step < 1e-3, series, direct)))

    @property
    def mode(self) -> Array:
        return floats(self.scale * np.maximum(1 - 1 / self.shape, 0) ** (1 / self.shape))

    @np.errstate(over="ignore")
    def _cumulative_hazard(self, x: ArrayLike) -> Array:
        return floats((np.maximum(x, 0.0) / self.scale) ** self.shape)

    @np.errstate(all="ignore")
    def logpdf(self, x: ArrayLike) -> Array:
        x = floats(x)
        log_hazard = np.log(self.shape / self.scale) + special.xlogy(self.shape - 1, x / self.scale)
        return np.where((x >= 0) & (x < np.inf), log_hazard - self._cumulative_hazard(x), -np.inf)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        hazard = self._cumulative_hazard(x)
        return floats(np.exp(-hazard) if upper else -np.expm1(-hazard))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        return -self._cumulative_hazard(x) if upper else super().log_tail(x, upper)

    @np.errstate(divide="ignore", over="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        hazard = np.abs(np.log(area) if upper else np.log1p(-floats(area)))
        return floats(self.scale * hazard ** (1 / self.shape))

    def widened(self, factor: float) -> "Weibull":
        """The same median, with `factor` times the spread of the logarithm."""
        shape = self.shape / factor
        return Weibull(shape, self.median / LOG_2 ** (1 / shape))

    def upper_moment(self, x: Array) -> Array:
        share_of_mean = special.gammaincc(1 + 1 / self.shape, self._cumulative_hazard(x))
        return floats(self.mean * (share_of_mean - self.sf(x)))


class _Folded(Parametric):
    """The size of a quantity that is symmetric about 0, so the density falls from there."""

    support = (0.0, np.inf)

    def __init__(self, whole: LocationScale) -> None:
        self.whole, self.scale, self.parameters = whole, whole.scale, (whole.scale,)

    @property
    def mode(self) -> Array:
        return self.whole.mode

    def logpdf(self, x: ArrayLike) -> Array:
        return np.where(floats(x) >= 0, LOG_2 + self.whole.logpdf(x), -np.inf)


class HalfNormal(_Folded):
    """The distribution of |Z|, where Z ~ normal(0, sd)."""

    name = "halfnormal"

    def __init__(self, sd: ArrayLike) -> None:
        super().__init__(Normal(0.0, above_zero("halfnormal's sd", sd)))

    @property
    def mean(self) -> Array:
        return floats(self.scale * np.sqrt(2 / np.pi))

    @property
    def variance(self) -> Array:
        return floats(self.scale**2 * (1 - 2 / np.pi))

    @np.errstate(over="ignore")
    def tail(self, x: ArrayLike, upper: bool) -> Array:
        z = np.maximum(x, 0.0) / self.scale / np.sqrt(2)
        return floats(special.erfc(z) if upper else special.erf(z))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        if upper:
            return floats(LOG_2 + self.whole.log_tail(np.maximum(x, 0.0), upper))
        return super().log_tail(x, upper)

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        z = special.erfcinv(area) if upper else special.erfinv(area)
        return floats(np.abs(z) * np.sqrt(2) * self.scale)

    def upper_moment(self, x: Array) -> Array:
        return floats(self.scale**2 * self.pdf(x) - self.mean * self.sf(x))


class HalfCauchy(_Folded):
    """The distribution of |Z|, where Z ~ cauchy(0, scale). Its mean is infinite."""

    name = "halfcauchy"

    def __init__(self, scale: ArrayLike) -> None:
        super().__init__(Cauchy(0.0, above_zero("halfcauchy's scale", scale)))

    @property
    def mean(self) -> Array:
        return np.full_like(self.scale, np.inf)

    @property
    def variance(self) -> Array:
        return self.mean

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        x = np.maximum(x, 0.0)
        angle = np.arctan2(self.scale, x) if upper else np.arctan2(x, self.scale)
        return floats(angle * 2 / np.pi)

    @np.errstate(divide="ignore", over="ignore")
    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        # Two sines, since a tangent loses its digits next to its pole.
        near, far = np.sin(np.pi / 2 * floats(area)), np.sin(np.pi / 2 * (1 - floats(area)))
        return floats(self.scale * (far / near if upper else near / far))
