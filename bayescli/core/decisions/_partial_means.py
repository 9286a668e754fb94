"""E[(X - mean) · 1(X > x)] in closed form, from which any linear loss follows."""

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import (
    Beta,
    Distribution,
    Gamma,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from bayescli.core.distributions._families import further_upper_moment
from bayescli.core.numerics.logs import log, log_beta_kernel, log_gamma_kernel


@np.errstate(over="ignore")
def upper_moment(belief: Distribution, x: Array) -> Array:
    """The part of the centred mean that comes from above x. It is 0 outside the support."""
    x = np.clip(x, *belief.support)
    match belief:
        case Beta(a=a, b=b):
            return floats(np.exp(log_beta_kernel(a, b, x, 1 - x)) / (a + b))
        case Gamma(shape=shape, rate=rate):
            return floats(np.exp(log_gamma_kernel(shape, x * rate)) / rate)
        case Normal():
            return floats(belief.variance * belief.pdf(x))
        case StudentT(df=df, loc=loc, scale=scale):
            log_distance = np.log(np.hypot(np.sqrt(df) * scale, x - loc))
            return floats(np.exp(2 * log_distance + belief.logpdf(x)) / (df - 1))
        case LogNormal(logarithm=normal):
            return floats(belief.mean * normal.mass(log(x) - normal.variance, log(x)))
        case Uniform(lower=lower, upper=upper):
            return floats((x - lower) / belief.width * (upper - x) / 2)
    return further_upper_moment(belief, x)
