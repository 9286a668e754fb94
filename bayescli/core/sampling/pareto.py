"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024)."""

import math

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log_sum

UNRELIABLE = 0.7  # a tail's shape, above which an average converges too slowly to use
_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10
_EVEN = 0.01  # a relative variance of weights, below which smoothing changes nothing


def khat_threshold(draws: int) -> float:
    """The heaviest tail at which so many draws still give a reliable average, as in R's loo."""
    return min(1 - 1 / math.log10(max(draws, 10)), UNRELIABLE)


@np.errstate(all="ignore")
def _fitted_tails(largest: Array) -> tuple[Array, Array]:
    """The shape and scale of a generalised Pareto for each row of ascending log weights.

    The first of a row is the threshold, and the last is the unit. The fit is that of Zhang and
    Stephens (2009), with a weak prior on the shape. It is NaN if the weights are mostly alike.
    """
    size = largest.shape[1] - 1
    # The floor keeps weights that are nothing beside the largest from underflowing to ties.
    logs = np.maximum(largest - largest[:, -1:], np.linspace(-600, -500, size + 1))
    excess = np.exp(logs[:, :1]) * np.expm1(logs[:, 1:] - logs[:, :1])
    quartile = excess[:, int(size / 4 + 0.5) - 1]
    count = 30 + int(np.sqrt(size))
    steps = 1 - np.sqrt(count / (np.arange(count) + 0.5))
    rates = 1 / excess[:, -1] + steps[:, None] / (3 * np.where(quartile > 0, quartile, np.nan))
    shapes = floats([np.log1p(-rate[:, None] * excess).mean(axis=1) for rate in rates])
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    rate = (rates * special.softmax(profile, axis=0)).sum(axis=0)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    return (size * shape + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (size + _PRIOR_WEIGHT), -shape / rate


def _tail_size(count: int) -> float:
    return min(count / 5, 3 * math.sqrt(count))


def pareto_khat(log_weights: Array) -> float:
    """The shape of a generalised Pareto fitted to the largest weights; unreliable above 0.7.

    NaN if the largest weights are all alike.
    """
    largest = np.sort(log_weights)[-int(_tail_size(len(log_weights))) - 1 :]
    return float(_fitted_tails(largest[None])[0][0])


@np.errstate(all="ignore")
def smoothed_weights(log_ratios: Array) -> tuple[Array, Array]:
    """Normalised log weights, (draws, rows), and the shape of each row's tail.

    The largest ratios give way to the quantiles of their fitted tail. Nearly even ones need no fit,
    and have the shape 0.
    """
    logs, shapes = log_ratios - log_ratios.max(axis=0), np.zeros(log_ratios.shape[1])
    ratios, size = np.exp(logs), math.ceil(_tail_size(len(logs)))
    uneven = np.flatnonzero(ratios.var(axis=0) > _EVEN * ratios.mean(axis=0) ** 2)
    ratios_to_smooth = np.ascontiguousarray(logs.T[uneven])
    places = np.argpartition(ratios_to_smooth, -size - 1)[:, -size - 1 :]
    places = np.take_along_axis(
        places, np.take_along_axis(ratios_to_smooth, places, 1).argsort(), 1
    )
    largest = np.take_along_axis(ratios_to_smooth, places, 1)
    shape, scale = _fitted_tails(largest)
    depths = -np.log1p(-(np.arange(size) + 0.5) / size)
    quantiles = scale[:, None] * depths * special.exprel(shape[:, None] * depths)
    tail = np.minimum(np.log(np.exp(largest[:, :1]) + quantiles), 0)
    logs[places[:, 1:], uneven[:, None]] = np.where(np.isnan(tail), largest[:, 1:], tail)
    shapes[uneven] = np.nan_to_num(shape, nan=np.inf)
    return logs - log_sum(logs, axis=0), shapes
