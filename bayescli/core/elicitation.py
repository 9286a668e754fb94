"""Distributions that match a stated belief."""

import math

import numpy as np
from scipy import special

from bayescli.core._arguments import require_choice, require_probability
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
from bayescli.core.distributions.notation import above_zero
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.errors import InputError, NoAnswerError

_RANGES = {"beta": (0.0, 1.0), "gamma": (0.0, math.inf), "lognormal": (0.0, math.inf)}
_RANGES |= dict.fromkeys(("normal", "uniform", "t"), (-math.inf, math.inf))
_LOG_SHAPES = (math.log(1e-4), math.log(1e18))


def _require_inside(family: str, *values: float) -> None:
    require_choice("family", family, _RANGES)
    least, most = _RANGES[family]
    if not all(math.isfinite(value) for value in values):
        raise InputError(f"A belief needs finite values, but has {values}.")
    if not all(least < value < most for value in values):
        limits = "above 0 and below 1" if most == 1 else "above 0"
        raise InputError(f"A {family} distribution needs values {limits}. Try another family.")


def _beta_between(lower: float, upper: float, tail: float) -> Beta:
    """Two nested searches. Their bounds are close, as tail areas fail at needlessly huge shapes."""
    odds = lower / (1 - lower)

    def with_lower_tail(log_b: Array) -> Beta:
        b = np.exp(log_b)

        def excess(log_a: Array) -> Array:
            return math.log(tail) - Beta(np.exp(log_a), b).log_tail(lower, upper=False)

        most = np.log(100) + np.log1p((b + 10) * odds)
        return Beta(np.exp(solve(excess, 4 * _LOG_SHAPES[0], most)), b)

    def excess_above(log_b: Array) -> Array:
        return math.log(tail) - with_lower_tail(log_b).log_tail(upper, upper=True)

    # The log odds have about the variance 1 / (b · mean).
    spread = (special.logit(upper) - special.logit(lower)) / (-2 * special.ndtri(tail))
    most = np.logaddexp(0, -2 * log(spread)) - math.log(upper) + 6
    return with_lower_tail(solve(excess_above, 4 * _LOG_SHAPES[0], np.minimum(most, 700)))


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


@np.errstate(all="ignore")
def from_interval(
    family: str, lower: float, upper: float, level: float = 0.95, df: float = 3
) -> Distribution:
    """The member of a family whose equal-tailed interval at `level` is (lower, upper).

    The families are beta, gamma, lognormal, normal, uniform, and t with `df` degrees of freedom.
    """
    _require_inside(family, lower, upper)
    require_probability("level", level)
    if lower >= upper:
        raise InputError(f"The range needs its lower end first, but is {lower:g}, {upper:g}.")
    found = _between(family, lower, upper, level, df)
    if not np.allclose([found.cdf(lower), found.sf(upper)], (1 - level) / 2, rtol=1e-6, atol=0):
        raise NoAnswerError(
            f"No {family} distribution within float range has that interval. "
            "Try another family, or state the same belief at another --level."
        )
    return found


def from_moments(family: str, mean: float, sd: float, df: float = 3) -> Distribution:
    """The member of a family with this mean and standard deviation."""
    _require_inside(family, mean)
    above_zero("sd", sd)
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
