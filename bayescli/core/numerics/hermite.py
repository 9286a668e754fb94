"""Averages over a normal distribution by Gauss-Hermite quadrature, as of a chance or a count."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, floats

# The largest sd for which so many Gauss-Hermite nodes give ten digits.
_LOGISTIC_REACH = {0.0: 1, 0.1: 5, 0.4: 10, 1.0: 28}
_LOGISTIC_STEP = 0.7
_LOGISTIC_NODES = np.arange(-50, 28, _LOGISTIC_STEP)
# The largest ratio of the log rate's sd to the log gamma's for which so many nodes give 8 digits.
_POISSON_REACH = {0.0: 1, 0.1: 4, 0.35: 8, 1.0: 32}
_GAMMA_NODES = np.arange(-21, 7, 0.35)


@cache
def normal_rule(count: int) -> tuple[Array, Array]:
    """Nodes for a standard normal, with weights that add up to 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, floats(weights / weights.sum())


def normal_average(
    f: Callable[..., Array],
    if_wide: Callable[..., Array],
    counts: Mapping[float, int],
    width: Array,
    *arguments: Array,
) -> Array:
    """E[f(Z, *arguments)] for each element, with as few nodes as its `width` allows.

    `counts` maps ascending widths to the nodes that serve up to them. Past the last,
    `if_wide(*arguments)` gives the average. Both functions get each argument as a column.
    """
    result, left = np.empty(width.shape), np.ones(width.shape, bool)
    for reach, count in counts.items():
        within, (nodes, weights) = left & (width <= reach), normal_rule(count)
        result[within] = f(nodes, *(each[within][:, None] for each in arguments)) @ weights
        left &= ~within
    result[left] = if_wide(*(each[left][:, None] for each in arguments))
    return result


def _chance(z: Array, mean: Array, sd: Array) -> Array:
    return floats(special.expit(mean + sd * z))


def _over_logistic(mean: Array, sd: Array) -> Array:
    """The same integral by parts, where the normal is the wider and so the smoother of the two."""
    weights = special.expit(_LOGISTIC_NODES) * special.expit(-_LOGISTIC_NODES)
    areas = special.ndtr((mean - _LOGISTIC_NODES) / sd)
    return floats(areas @ (weights / weights.sum()))


def logistic_normal_mean(mean: ArrayLike, sd: ArrayLike) -> Array:
    """E[1 / (1 + exp(-Z))] for Z ~ normal(mean, sd), to ten digits in the far tail too."""
    location, scale = np.broadcast_arrays(floats(mean), floats(sd))
    if not scale.any():
        return floats(special.expit(location))
    # p(m) = exp(m + s²/2) p(-m - s²) brings the far tail back to where the nodes are.
    log_factor = np.minimum(location + scale**2 / 2, 0)
    location = np.where(log_factor < 0, -location - scale**2, location)
    result = normal_average(_chance, _over_logistic, _LOGISTIC_REACH, scale, location, scale)
    return floats(result * np.exp(log_factor))


def _given_rate(z: Array, shape: Array, mean: Array, sd: Array) -> Array:
    return floats(special.gammaincc(shape, np.exp(mean + sd * z)))


def _over_gamma(shape: Array, mean: Array, sd: Array) -> Array:
    steps = _GAMMA_NODES / np.sqrt(np.minimum(shape, 1e16))
    weights = np.exp(np.minimum(shape, 1e16) * (steps - np.expm1(steps)))
    areas = special.ndtr((np.log(shape) - mean + steps) / sd)
    return floats((areas * weights).sum(axis=1) / weights.sum(axis=1))


@np.errstate(over="ignore")
def poisson_lognormal_cdf(count: Array, mean: Array, sd: Array) -> Array:
    """P(Y ≤ count), where Y is Poisson and its log rate is normal(mean, sd).

    That is P(G > rate) for G ~ gamma(count + 1), summed over whichever of the two is narrower.
    """
    shape, mean, sd = np.broadcast_arrays(count + 1, mean, sd)
    ratio = sd * np.sqrt(shape)
    return normal_average(_given_rate, _over_gamma, _POISSON_REACH, ratio, shape, mean, sd)
