"""Pareto-smoothed importance sampling (Vehtari and others, 2024), and leave-one-out by it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.numerics.logs import log_sum

UNRELIABLE = 0.7  # a tail's shape, above which an average converges too slowly to use
_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10
_EVEN = 0.01  # a relative variance of weights, below which smoothing changes nothing
_BUDGET = 2 * 10**7  # draws times rows
_LEAST_DRAWS, _MOST_DRAWS = 100, 4000
_HEAVY = 0.5
_MOST_LEVERAGE = 0.9  # of a row's leverage, which is about the shape of its weights' tail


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


def loo_draws(draws: int, rows: int) -> Indices:
    """Evenly spaced draws. Many rows need fewer, as each then moves the posterior little."""
    return np.arange(0, draws, -(-draws // min(max(_BUDGET // rows, _LEAST_DRAWS), _MOST_DRAWS)))


@dataclass(frozen=True, eq=False)
class RowChecks:
    """For some rows: the fit, and how well the other rows predict each of them."""

    fitted: Array
    residual: Array
    leverage: Array
    loo_pit: Array
    log_density: Array
    doubtful: Mask


def tail_shapes(fitted: Array, leverage: Array) -> Array:
    """Draws understate the heaviest tails, so there the leverage has a say too."""
    return np.where(fitted > _HEAVY, np.maximum(fitted, leverage), fitted)


def reweighted_checks(
    y: Array,
    fitted: Array,
    leverage: Array,
    loglik: Array,
    cdf: Array,
    cdf_weights: Array | float = 1.0,
) -> RowChecks:
    """From each row's log-likelihood and cdf at each draw, (draws, rows).

    Weights turn the posterior into that without one row. Where they cannot, the result is NaN.
    """
    logs, shapes = smoothed_weights(-loglik)
    weights, gap = np.exp(logs) * cdf_weights, np.where(leverage > _MOST_LEVERAGE, np.nan, 0.0)
    return RowChecks(
        fitted,
        y - fitted,
        leverage,
        loo_pit=(weights * cdf).sum(axis=0) / weights.sum(axis=0) + gap,
        log_density=log_sum(logs + loglik, axis=0) + gap,
        doubtful=tail_shapes(shapes, leverage) > khat_threshold(len(loglik)),
    )
