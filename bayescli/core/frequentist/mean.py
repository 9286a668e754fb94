"""The z-test and the t-test for a mean, with their intervals, and the bootstrap."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._arguments import require_probability
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Normal, StudentT
from bayescli.core.distributions.notation import above_zero
from bayescli.core.sides import Alternative, direction, tail_area
from bayescli.errors import InputError, NoAnswerError

_CELLS_AT_ONCE = 2_000_000
_MANY_TIES = 20  # rows for each distinct value, past which drawing their counts is quicker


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
