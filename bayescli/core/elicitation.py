"""Distributions that match a stated belief."""

import math

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import (
    Beta,
    Distribution,
    Gamma,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.errors import InputError, NoAnswerError

_RANGES = {"beta": (0, 1), "gamma": (0, math.inf), "lognormal": (0, math.inf)}
_LOG_SHAPES = (math.log(1e-4), math.log(1e18))


def _require_inside(family: str, *values: float) -> None:
    least, most = _RANGES.get(family, (-math.inf, math.inf))
    if not all(least < value < most for value in values):
        limits = "above 0 and below 1" if most == 1 else "above 0"
        raise InputError(f"A {family} distribution needs values {limits}. Try another family.")


def _beta_between(lower: float, upper: float, tail: float) -> Beta:
    def with_lower_tail(log_b: Array) -> Beta:
        def excess(log_a: Array) -> Array:
            return math.log(tail) - Beta(np.exp(log_a), np.exp(log_b)).log_tail(lower, upper=False)

        return Beta(np.exp(solve(excess, _LOG_SHAPES[0], 2 * _LOG_SHAPES[1])), np.exp(log_b))

    def excess_above(log_b: Array) -> Array:
        return math.log(tail) - with_lower_tail(log_b).log_tail(upper, upper=True)

    return with_lower_tail(solve(excess_above, _LOG_SHAPES[0], 2 * _LOG_SHAPES[1]))


def _gamma_between(lower: float, upper: float, level: float) -> Gamma:
    def excess(log_shape: Array) -> Array:
        ends = Gamma(np.exp(log_shape), 1).interval(level)
        return math.log(upper) - math.log(lower) - (log(ends[1]) - log(ends[0]))

    shape = np.exp(solve(excess, math.log(5e-3), _LOG_SHAPES[1]))
    return Gamma(shape, Gamma(shape, 1).interval(level)[1] / upper)


def _between(family: str, lower: float, upper: float, level: float, df: float) -> Distribution:
    if family == "beta":
        return _beta_between(lower, upper, (1 - level) / 2)
    if family == "gamma":
        return _gamma_between(lower, upper, level)
    if family == "lognormal":
        lower, upper = math.log(lower), math.log(upper)
    centre, reach = (lower + upper) / 2, (upper - lower) / 2
    if family == "uniform":
        return Uniform(centre - reach / level, centre + reach / level)
    if family == "t":
        return StudentT(df, centre, reach / StudentT(df).interval(level)[1])
    sd = reach / Normal(0, 1).interval(level)[1]
    return Normal(centre, sd) if family == "normal" else LogNormal(centre, sd)


def from_interval(
    family: str, lower: float, upper: float, level: float = 0.95, df: float = 3
) -> Distribution:
    """The member of a family whose equal-tailed interval at `level` is (lower, upper).

    The families are beta, gamma, lognormal, normal, uniform, and t with `df` degrees of freedom.
    """
    _require_inside(family, lower, upper)
    found = _between(family, lower, upper, level, df)
    if not np.allclose([found.cdf(lower), found.sf(upper)], (1 - level) / 2, rtol=1e-6, atol=0):
        raise NoAnswerError(
            f"No {family} distribution within float range has that interval. "
            "Make the range less extreme, or try another family."
        )
    return found


def from_moments(family: str, mean: float, sd: float, df: float = 3) -> Distribution:
    """The member of a family with this mean and standard deviation."""
    _require_inside(family, mean)
    if family == "beta":
        total = mean * (1 - mean) / sd / sd - 1
        if total <= 0:
            largest = math.sqrt(mean * (1 - mean))
            raise InputError(f"A beta with mean {mean:g} needs an sd below {largest:.4g}.")
        return Beta(mean * total, (1 - mean) * total)
    if family == "gamma":
        return Gamma(mean / sd * mean / sd, mean / sd / sd)
    if family == "lognormal":
        variance = math.log1p(sd / mean * sd / mean)
        return LogNormal(math.log(mean) - variance / 2, math.sqrt(variance))
    if family == "uniform":
        return Uniform(mean - math.sqrt(3) * sd, mean + math.sqrt(3) * sd)
    if family == "t":
        if df <= 2:
            raise InputError(f"A t with df {df:g} has no finite sd. Use a df above 2.")
        return StudentT(df, mean, sd * math.sqrt(1 - 2 / df))
    return Normal(mean, sd)
