"""The Bayesian t-test: no effect, against a Cauchy prior on the effect size (JZS)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.moments import Moments
from bayescli.core.numerics.logs import LOG_2PI, deviance, log, log_rising, log_sum
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.numerics.tails import FAR, log_t_tail, log_tail_ratio
from bayescli.core.numerics.trapezoid import posterior_grid
from bayescli.core.sides import Alternative, direction
from bayescli.errors import InputError, NoAnswerError

DEFAULT_SCALE = math.sqrt(0.5)
_LARGEST = 1e100
_ROUNDING = 2 * float(np.finfo(float).eps)
# Trapezoid rules, in widths of the peak. From 30 degrees of freedom that is close to a normal.
_SKEWED_STEPS, _NORMAL_STEPS = np.arange(-45, 10, 1 / 3), np.arange(-28, 10, 0.6)
_NORMAL_FROM = 30
_CANCELLING_FROM = 1e5  # degrees of freedom, past which exp(y) - 1 - y needs its series
_LOG_G_STEP = 0.2
_SCAN = np.arange(-12, 12.5, 0.5)  # in standard errors


@dataclass(frozen=True)
class TStatistic:
    """Student's t for one sample or `n` pairs, or with `n2` for two groups of equal variance."""

    t: float
    n: int
    n2: int | None = None

    def __post_init__(self) -> None:
        if self.df < 1 or self.n < 1 or (self.n2 is not None and self.n2 < 1):
            raise InputError(
                "A t-test needs at least 2 values, or 3 over two groups, to learn their spread. "
                "Give more data."
            )
        if not abs(self.t) <= _LARGEST:
            raise InputError(f"t is {self.t:g}, which is past the limit of 1e100. Check the data.")

    @classmethod
    def of(cls, sample: Moments, baseline: Moments | None = None) -> "TStatistic":
        """For a sample's mean, or its excess over the baseline's, against zero."""
        blank = cls(0.0, sample.n, baseline.n if baseline else None)
        baseline = baseline or Moments()
        variance = (sample.sum_of_squares + baseline.sum_of_squares) / blank.df
        if not variance > 0:
            raise NoAnswerError(
                "The values compared are constant, so the effect size has no spread to be "
                "measured in. Check the column, or give more data."
            )
        effect = (sample.mean - baseline.mean) / math.sqrt(variance)
        return cls(effect * math.sqrt(blank.effective_n), blank.n, blank.n2)

    @property
    def df(self) -> int:
        """The degrees of freedom."""
        return self.n - 1 if self.n2 is None else self.n + self.n2 - 2

    @property
    def effective_n(self) -> float:
        """The N for which t = effect size · √N."""
        return self.n if self.n2 is None else self.n * self.n2 / (self.n + self.n2)

    @property
    def effect_size(self) -> float:
        """Cohen's d: the observed difference in standard deviations."""
        return self.t / math.sqrt(self.effective_n)

    def log_likelihood_ratio(self, effect_size: ArrayLike) -> Array:
        """log[p(t | effect size) / p(t | 0)], a noncentral over a central t density.

        With λ = effect size · √N it is exp(-λ²/2) E[exp(pull · X)] for X ~ chi(df + 1).
        """
        top, angle = self._peak(floats(effect_size))
        return floats(top + _log_chi_area(self.df + 1.0, angle) - self._log_null_area)

    @cached_property
    def _log_null_area(self) -> Array:
        return _log_chi_area(self.df + 1.0, floats(0.0))

    def _peak(self, effect_size: Array) -> tuple[Array, Array]:
        """The log height of the weighted chi density, which peaks at √m · exp(angle)."""
        m, total = self.df + 1.0, self.df + self.t**2
        shift = effect_size * math.sqrt(self.effective_n)
        pull = shift * self.t / math.sqrt(total)
        angle = np.arcsinh(pull / (2 * math.sqrt(m)))
        unexplained = np.where(pull > 0, self.df / total, 1.0)
        top = m * angle + (pull * math.sqrt(m) * np.exp(-abs(angle)) - shift**2 * unexplained) / 2
        return top, angle


def _log_chi_area(m: float, angle: Array) -> Array:
    """The log area under the weighted chi density, in log x and with its peak scaled to 1."""
    peak_squared = m * np.exp(2 * angle)
    width = 1 / np.sqrt(peak_squared + m)
    y = width[..., None] * (_SKEWED_STEPS if m < _NORMAL_FROM else _NORMAL_STEPS)
    rise = np.expm1(y)
    fall = m * (rise - y) if m < _CANCELLING_FROM else deviance(m, m * rise, math.log(m) + y)
    integrand = np.exp(-fall - peak_squared[..., None] / 2 * rise**2)
    return log(width * integrand.sum(axis=-1))


def _log_fit(m: int, gain: Array, agreement: float) -> Array:
    """log (1 + gain)^(m/2), and for one side twice the posterior probability of that side.

    Given the prior variance, that probability is a tail of Student's t with m degrees of freedom.
    """
    fit = m / 2 * np.log1p(gain)
    if not agreement:
        return floats(fit)
    log_side = log_t_tail(m, agreement * np.sqrt(m * gain), upper=False)
    fit += math.log(2) + log_side
    far = log_side < FAR
    x, y = 1 / (1 + gain[far]), gain[far] / (1 + gain[far])
    log_beta = special.gammaln(0.5) - log_rising(m / 2, 0.5)
    fit[far] = log_tail_ratio(m / 2, 0.5, x, y) + np.log(y) / 2 - log_beta
    return floats(fit)


def _require_scale(scale: float) -> None:
    if not 1 / _LARGEST**2 <= scale <= _LARGEST**2:
        raise InputError(f"scale must be above 0 and of ordinary size, but is {scale:g}.")


def t_test_log_bf(
    statistic: TStatistic, scale: float = DEFAULT_SCALE, alternative: Alternative = "two-sided"
) -> float:
    """log BF10 for effect size ~ Cauchy(0, scale), cut to the alternative's side.

    The Cauchy is normal(0, g · scale²) with g ~ inverse gamma(1/2, 1/2). Given g the factor has a
    closed form, which leaves one integral, over log g.
    """
    _require_scale(scale)
    t, df = statistic.t, statistic.df
    agreement = float(np.sign(t)) * direction(alternative)
    log_unit = math.log(statistic.effective_n) + 2 * math.log(scale)
    log_t_squared = 2 * float(log(abs(t)))

    def log_integrand(log_g: Array) -> Array:
        log_on_data = special.log_expit(log_g + log_unit)
        log_on_prior = special.log_expit(-log_g - log_unit)
        residual = np.logaddexp(math.log(df), log_t_squared + log_on_prior)
        gain = np.exp(log_t_squared + log_on_data - residual)
        log_prior = -(LOG_2PI + log_g + np.exp(-log_g)) / 2
        return floats(log_prior + log_on_prior / 2 + _log_fit(df + 1, gain, agreement))

    # The prior peaks at 0 and the likelihood at `best`; past both, the integrand falls as 1/g.
    best = max(math.log1p(t * t) - log_unit, 0)
    # Whatever the data, its peak is smooth and about 1 wide, so one trapezoid rule is exact.
    log_g = np.arange(-8 / _LOG_G_STEP, (best + 44) / _LOG_G_STEP) * _LOG_G_STEP
    return float(log_sum(log_integrand(log_g))) + math.log(_LOG_G_STEP)


def effect_size_posterior(statistic: TStatistic, scale: float = DEFAULT_SCALE) -> Marginal | None:
    """The true effect size under the two-sided Cauchy prior; None if floats cannot resolve it.

    With effect size = unit · sinh(s), even steps follow both the prior's peak and its far tails.
    """
    _require_scale(scale)
    error = math.hypot(1, statistic.t / math.sqrt(2 * statistic.df)) / statistic.effective_n**0.5
    unit = min(scale, error)

    def effect_size(s: Array) -> Array:
        return floats(unit * np.sinh(s))

    def log_density(s: Array, rough: bool = False) -> Array:
        effect = effect_size(s)
        top, angle = statistic._peak(effect)
        log_prior = np.logaddexp(s, -s) - 2 * np.log(np.hypot(scale, effect))
        if rough:  # Laplace's approximation: the area goes as the width of the peak
            return floats(log_prior + top - np.logaddexp(0, 2 * angle) / 2)
        return floats(log_prior + top + _log_chi_area(statistic.df + 1.0, angle))

    around = statistic.effect_size + error * _SCAN
    near_zero = floats([-12, 0, 12]) / math.sqrt(statistic.effective_n)
    scan = np.unique(np.arcsinh(np.append(around, near_zero) / unit))
    # Unless the prior is the narrower, this is a third of the peak's width, which needs no halving.
    step = 0.3 if scale < error else 0.3 * error / math.hypot(error, statistic.effect_size)
    grid = posterior_grid(log_density, scan, step, 1e-6, partial(log_density, rough=True))
    return None if grid is None else grid.marginal(effect_size)


def paired_moments(pairs: Iterable[tuple[Array, Array, Array | None]], null: float) -> Moments:
    """The moments of the first of each pair, less the second and the null. Counts come third."""
    moments, noise = Moments(), 0.0
    for first, second, counts in pairs:
        noise = max(noise, _ROUNDING * float(np.abs(first).max()))
        moments = moments.including(first - second - null, counts)
    # Pairs that all differ by 0.1 do so only up to rounding, which is no spread.
    if moments.sd < noise + _ROUNDING * abs(moments.mean + null):
        return Moments(moments.n, moments.mean)
    return moments
