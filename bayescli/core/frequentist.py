"""Classical tests, confidence intervals and power, to set beside the Bayesian answers."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta, Distribution, Normal, StudentT
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.logs import log_binomial_pmf
from bayescli.core.numerics.tails import log_beta_tail
from bayescli.core.sides import Alternative, direction, tail_area
from bayescli.errors import InputError, NoAnswerError

_CELLS_AT_ONCE = 2_000_000
_MANY_TIES = 20  # rows for each distinct value, past which drawing their counts is quicker
_TIE = 1e-12  # log probabilities this close are equal but for rounding
_LARGEST_N = 10**15


@dataclass(frozen=True)
class MeanTest:
    """A test and its confidence interval. One end of a one-sided interval is infinite."""

    standard_error: Array
    statistic: Array
    log_p_value: Array
    lower: Array
    upper: Array


def log_p_value(statistic: ArrayLike, under_null: Distribution, alternative: Alternative) -> Array:
    """The log tail area beyond a statistic whose null distribution is symmetric about 0."""
    if side := direction(alternative):
        return under_null.log_tail(statistic, upper=side > 0)
    return floats(np.minimum(math.log(2) + under_null.log_tail(np.abs(statistic), upper=True), 0))


def mean_test(
    mean: ArrayLike,
    n: ArrayLike,
    sd: ArrayLike,
    *,
    known: bool = False,
    null: float = 0.0,
    level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> MeanTest:
    """A z-test if `sd` is the population's, `known`; else a t-test. The data may be arrays."""
    require_probability("level", level)
    mean, n, side = floats(mean), above_zero("n", n), direction(alternative)
    error = floats(above_zero("sd", sd, or_zero=True) / np.sqrt(n))
    if not np.all((error > 0) & (known | (n > 1))):
        raise NoAnswerError(
            "The spread cannot be learnt from one value or from identical values. "
            "Give more data, or --sigma."
        )
    under_null = Normal(0, 1) if known else StudentT(n - 1)
    with np.errstate(over="ignore"):
        statistic = (mean - null) / error
        margin = error * under_null.tail_point(tail_area(1 - level, alternative), upper=True)
    return MeanTest(
        error,
        statistic,
        log_p_value(statistic, under_null, alternative),
        np.where(side < 0, -np.inf, mean - margin),
        np.where(side > 0, np.inf, mean + margin),
    )


def bootstrap_interval(
    values: Array,
    resamples: int,
    rng: np.random.Generator,
    *,
    counts: Array | None = None,
    level: float = 0.95,
    alternative: Alternative = "two-sided",
    advance: Callable[[float], None] = lambda done: None,
) -> tuple[float, float]:
    """Percentiles of the means of resamples. `advance` hears how many more are done.

    Each value occurs as often as `counts` say.
    """
    require_probability("level", level)
    if resamples < 1 or not len(values) or not np.isfinite(values).all():
        raise InputError("A bootstrap needs finite values, and at least one resample.")
    values, places = np.unique(values, return_inverse=True)
    times = np.bincount(places, counts).astype(np.int64)
    n, centre = int(times.sum()), values[len(values) // 2]
    values = values - centre  # sums at a large offset would lose the differences
    by_counts = n > _MANY_TIES * len(values)
    values = values if by_counts else np.repeat(values, times)
    means, block = np.empty(resamples), max(1, _CELLS_AT_ONCE // len(values))
    for start in range(0, resamples, block):
        count = min(block, resamples - start)
        if by_counts:
            means[start : start + count] = rng.multinomial(n, times / n, count) @ values / n
        else:
            means[start : start + count] = rng.choice(values, (count, n)).mean(axis=1)
        advance(count)
    side = direction(alternative)
    lower, upper = np.quantile(
        centre + means, [tail_area(1 - level, alternative), 1 - tail_area(1 - level, alternative)]
    ).tolist()
    return -math.inf if side < 0 else lower, math.inf if side > 0 else upper


def _log_at_least(k: Array, n: Array, p: float) -> Array:
    inner = log_beta_tail(np.maximum(k, 1), np.maximum(n - k + 1, 1), p, upper=False)
    return np.select([k <= 0, k > n], [0.0, -np.inf], inner)


def _log_at_most(k: Array, n: Array, p: float) -> Array:
    inner = log_beta_tail(np.maximum(k + 1, 1), np.maximum(n - k, 1), p, upper=True)
    return np.select([k >= n, k < 0], [0.0, -np.inf], inner)


def _opposite(k: Array, n: Array, p: float) -> Array:
    """The count nearest the mean, on its other side, that is no more probable than k.

    It is -1 or n + 1 if there is none. Bisection takes 50 steps for 1e15 trials.
    """
    if p == 0.5:
        return n - k
    limit = log_binomial_pmf(k, n, p)
    limit = limit + _TIE * np.maximum(1, -limit)
    low = k < n * p
    likelier = np.where(low, np.ceil(n * p) - 1, np.floor(n * p) + 1)
    rarer = np.where(low, n + 1, -1)
    while (searching := np.abs(rarer - likelier) > 1).any():
        middle = np.where(searching, (rarer + likelier) // 2, k)
        is_rarer = log_binomial_pmf(middle, n, p) <= limit
        rarer = np.where(searching & is_rarer, middle, rarer)
        likelier = np.where(searching & ~is_rarer, middle, likelier)
    return rarer


def binomial_log_p_value(
    successes: ArrayLike,
    trials: ArrayLike,
    null: float = 0.5,
    alternative: Alternative = "two-sided",
) -> Array:
    """The log exact p-value of each count. Two-sided, it covers every count no more probable."""
    require_probability("null", null)
    data = Binomial(successes, trials)
    if (data.successes % 1).any() or (data.trials % 1).any():
        raise InputError("An exact test needs whole numbers of successes and trials.")
    k, n = np.broadcast_arrays(data.successes, data.trials)
    if side := direction(alternative):
        return _log_at_least(k, n, null) if side > 0 else _log_at_most(k, n, null)
    other = _opposite(k, n, null)
    below = _log_at_most(np.minimum(k, other), n, null)
    above = _log_at_least(np.maximum(k, other), n, null)
    whole = np.abs(k - other) <= 1
    return np.where(whole, 0.0, np.minimum(np.logaddexp(below, above), 0))


def clopper_pearson(
    successes: ArrayLike,
    trials: ArrayLike,
    level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> tuple[Array, Array]:
    """The proportions that no exact one-tailed test rejects. One-sided, an end is 0 or 1."""
    require_probability("level", level)
    data, side = Binomial(successes, trials), direction(alternative)
    k, failures = data.successes, data.failures
    outside = tail_area(1 - level, alternative)
    lower = Beta(np.maximum(k, 1), failures + 1).tail_point(outside, upper=False)
    upper = Beta(k + 1, np.maximum(failures, 1)).tail_point(outside, upper=True)
    return (
        np.where((k == 0) | (side < 0), 0.0, lower),
        np.where((failures == 0) | (side > 0), 1.0, upper),
    )


@dataclass(frozen=True)
class ZTest:
    """A test at level `alpha`, when the true mean is `effect` standard deviations over the null."""

    effect: float
    alpha: float = 0.05
    alternative: Alternative = "two-sided"

    def __post_init__(self) -> None:
        require_probability("alpha", self.alpha)
        direction(self.alternative)

    @property
    def accepted(self) -> tuple[float, float]:
        """The values of z between which the null is kept."""
        side = direction(self.alternative)
        critical = float(Normal(0, 1).tail_point(tail_area(self.alpha, self.alternative), True))
        return -np.inf if side > 0 else -critical, np.inf if side < 0 else critical

    def statistic(self, n: ArrayLike) -> Normal:
        """The distribution of z in samples of size n."""
        return Normal(self.effect * np.sqrt(above_zero("n", n, or_zero=True)), 1)

    def power(self, n: ArrayLike) -> Array:
        """The probability of rejecting the null, in either tail if the test has two."""
        (lower, upper), z = self.accepted, self.statistic(n)
        return floats(z.cdf(lower) + z.sf(upper))

    def type_2_error(self, n: ArrayLike) -> Array:
        """1 - power, with all its digits when it is tiny."""
        return self.statistic(n).mass(*self.accepted)

    def least_n(self, power: float) -> int:
        """The smallest sample that has at least this power."""
        require_probability("power", power)
        if self.power(1) >= power:
            return 1
        if self.effect == 0 or self.effect * direction(self.alternative) < 0:
            raise NoAnswerError(
                "No sample size reaches that power, since the true mean does not differ from the "
                "null in the direction tested. Check --true, --null and --alternative."
            )
        sizes = range(_LARGEST_N + 1)
        n = bisect_left(sizes, True, key=lambda n: bool(self.type_2_error(n) <= 1 - power))
        if n > _LARGEST_N:
            raise NoAnswerError("That power needs an n above 1e15. Plan for a larger difference.")
        return n
