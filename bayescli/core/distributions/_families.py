"""Further named families: priors for scales, heavy tails, and guesses from a range."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions.base import Distribution
from bayescli.core.distributions.gamma import Gamma
from bayescli.core.distributions.normal import LocationScale, LogNormal, Normal, StudentT
from bayescli.core.distributions.notation import above_zero, written
from bayescli.core.numerics.logs import log
from bayescli.errors import InputError

LOG_2 = float(np.log(2))
Z_90 = float(special.ndtri(0.95))  # half the width of a central 90% interval, in sds


class Exponential(Gamma):
    """Density rate · exp(-rate · x) for x > 0: a gamma with shape 1, and as conjugate."""

    def __init__(self, rate: ArrayLike) -> None:
        super().__init__(1.0, above_zero("exponential's rate", rate))

    def __str__(self) -> str:
        return written("exponential", self.rate)

    def widened(self, factor: float) -> "Exponential":
        return Exponential(self.rate / factor)


class Cauchy(StudentT):
    """Student's t with one degree of freedom. It has no mean."""

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(1.0, loc, above_zero("cauchy's scale", scale))

    def __str__(self) -> str:
        return written("cauchy", self.loc, self.scale)

    def widened(self, factor: float) -> "Cauchy":
        return Cauchy(self.loc, self.scale * factor)


class Laplace(LocationScale):
    """Density exp(-|x - loc| / scale) / (2 · scale)."""

    def __init__(self, loc: ArrayLike, scale: ArrayLike) -> None:
        self.loc, self.scale = floats(loc), above_zero("laplace's scale", scale)

    def __str__(self) -> str:
        return written("laplace", self.loc, self.scale)

    @property
    def mean(self) -> Array:
        return self.mode

    @property
    def sd(self) -> Array:
        return floats(np.sqrt(2) * self.scale + np.zeros_like(self.loc))

    def logpdf(self, x: ArrayLike) -> Array:
        return floats(-np.abs(self._standardised(x)) - LOG_2 - np.log(self.scale))

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        return floats(np.exp(self.log_tail(x, upper)))

    def log_tail(self, x: ArrayLike, upper: bool) -> Array:
        z = self._standardised(x) * (-1 if upper else 1)
        return np.where(z < 0, z - LOG_2, np.log1p(-np.exp(-np.abs(z)) / 2))

    def _standard_point(self, area: ArrayLike) -> Array:
        area = floats(area)
        return np.where(area < 0.5, log(2 * area), -log(2 * (1 - area)))

    def widened(self, factor: float) -> "Laplace":
        return Laplace(self.loc, self.scale * factor)


class _Folded(Distribution):
    """The size of a symmetric quantity that is centred on 0, so the density falls from there."""

    whole: LocationScale

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

    @property
    def mode(self) -> Array:
        return self.whole.mode

    def logpdf(self, x: ArrayLike) -> Array:
        return np.where(floats(x) >= 0, LOG_2 + self.whole.logpdf(x), -np.inf)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        return self.mode, self.tail_point(1 - level, upper=True)


class HalfNormal(_Folded):
    """The distribution of |Z|, where Z ~ normal(0, sd)."""

    def __init__(self, sd: ArrayLike) -> None:
        self.scale = above_zero("halfnormal's sd", sd)
        self.whole = Normal(0.0, self.scale)

    def __str__(self) -> str:
        return written("halfnormal", self.scale)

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

    def widened(self, factor: float) -> "HalfNormal":
        return HalfNormal(self.scale * factor)


class HalfCauchy(_Folded):
    """The distribution of |Z|, where Z ~ cauchy(0, scale). Its mean is infinite."""

    def __init__(self, scale: ArrayLike) -> None:
        self.scale = above_zero("halfcauchy's scale", scale)
        self.whole = Cauchy(0.0, self.scale)

    def __str__(self) -> str:
        return written("halfcauchy", self.scale)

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

    def widened(self, factor: float) -> "HalfCauchy":
        return HalfCauchy(self.scale * factor)


class Weibull(Distribution):
    """A lifetime with P(X > x) = exp(-(x / scale)^shape)."""

    def __init__(self, shape: ArrayLike, scale: ArrayLike) -> None:
        self.shape = above_zero("weibull's shape", shape)
        self.scale = above_zero("weibull's scale", scale)

    def __str__(self) -> str:
        return written("weibull", self.shape, self.scale)

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, np.inf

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


class Triangle(Distribution):
    """A density that rises in a line from `lower` to `peak`, and falls in a line to `upper`."""

    def __init__(self, lower: ArrayLike, peak: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.peak, self.upper = np.broadcast_arrays(*map(floats, (lower, peak, upper)))
        self.rise, self.fall = self.peak - self.lower, self.upper - self.peak
        self.width = self.upper - self.lower
        if not np.all((self.rise >= 0) & (self.fall >= 0) & (self.width > 0)):
            raise InputError("triangle needs its numbers in order: lowest, likeliest, highest.")

    def __str__(self) -> str:
        return written("triangle", self.lower, self.peak, self.upper)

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

    def landmarks(self) -> Array:
        return np.union1d(super().landmarks(), self.peak)

    def widened(self, factor: float) -> "Triangle":
        return Triangle(self.peak - self.rise * factor, self.peak, self.peak + self.fall * factor)

    def _hdi(self, level: float) -> tuple[Array, Array]:
        """The two corners that are left out are the whole triangle in small."""
        kept = 1 - np.sqrt(1 - level)
        return floats(self.peak - self.rise * kept), floats(self.peak + self.fall * kept)


class Between(LogNormal):
    """The lognormal that has 90% of its mass from `lower` to `upper`, and 5% on each side."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = floats(lower), floats(upper)
        if not np.all((self.lower > 0) & (self.lower < self.upper)):
            raise InputError(
                "between needs two numbers above 0, the lower first. For a quantity that can be "
                "0 or less, use normal(mean,sd), uniform(lo,hi) or triangle(lo,mode,hi)."
            )
        half = np.log1p((self.upper - self.lower) / self.lower) / 2
        super().__init__(np.log(self.lower) + half, half / Z_90)

    def __str__(self) -> str:
        return written("between", self.lower, self.upper)

    def widened(self, factor: float) -> "Between":
        return Between(*super().widened(factor).interval(0.9))


@np.errstate(all="ignore")
def further_upper_moment(belief: Distribution, x: Array) -> Array:
    """E[(X - mean) · 1(X > x)] for these families, at an x within the support."""
    match belief:
        case Laplace(loc=loc, scale=scale):
            return floats((np.abs(x - loc) + scale) * scale * belief.pdf(x))
        case HalfNormal(scale=scale):
            return floats(scale**2 * belief.pdf(x) - belief.mean * belief.sf(x))
        case Weibull(shape=shape, scale=scale):
            share_of_mean = special.gammaincc(1 + 1 / shape, (x / scale) ** shape)
            return floats(belief.mean * (share_of_mean - belief.sf(x)))
        case Triangle(lower=lower, peak=peak, upper=upper):
            # The corner beyond x is a triangle, whose centroid is a third of the way along.
            above = belief.sf(x) * (x + (upper - x) / 3 - belief.mean)
            below = belief.cdf(x) * (belief.mean - x + (x - lower) / 3)
            return floats(np.where(x >= peak, above, below))
    raise InputError(f"A linear loss needs a named family, but has {type(belief).__name__}.")
