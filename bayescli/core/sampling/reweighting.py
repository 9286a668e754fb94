"""Leave-one-out from posterior draws, by Pareto-smoothed importance sampling."""

from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.pareto import khat_threshold, smoothed_weights

_BUDGET = 2 * 10**7  # draws times rows
_LEAST_DRAWS, _MOST_DRAWS = 100, 4000
_HEAVY = 0.5
_MOST_LEVERAGE = 0.9  # of a row's leverage, which is about the shape of its weights' tail


def affordable(draws: int, rows: int) -> Indices:
    """Evenly spaced draws. Many rows need fewer, as each then moves the posterior little."""
    return np.arange(0, draws, -(-draws // min(max(_BUDGET // rows, _LEAST_DRAWS), _MOST_DRAWS)))


@dataclass(frozen=True)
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
