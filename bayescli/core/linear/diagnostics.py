"""Residuals, leverage and exact leave-one-out predictions, without refitting."""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal, StudentT
from bayescli.core.linear.fit import Fit
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.reweighting import RowChecks

_CELLS = 500_000  # rows x components at a time
_ALONE = 1e-10  # a leverage this near 1 means that no other row says anything about this one
_MOST_NODES = 2**15


def _left_out(fit: Fit, errors: Array, leverage: Array) -> tuple[Array, Array]:
    """The log density and cdf of each row given the others, in each component."""
    free = np.where(leverage < 1 - _ALONE, 1 - leverage, np.nan)
    noise = np.where(fit.noise > 0, fit.noise, np.nan)
    z = errors / noise / np.sqrt(free)
    ratio = np.ones_like(z)
    if np.isfinite(fit.df):
        rest = fit.df - z * z
        ratio = np.sqrt(
            np.where((rest > _ALONE * fit.df) & (fit.df > 1), rest, np.nan) / max(fit.df - 1, 1)
        )
    kernel = Normal(0, 1) if np.isinf(fit.df) else StudentT(max(fit.df - 1, 1))
    defined = np.isfinite(z / ratio)
    z = np.where(defined, z / ratio, 0.0)
    log_density = kernel.logpdf(z) - np.log(ratio * noise / np.sqrt(free))
    return log_density, np.where(defined, kernel.cdf(z), np.nan)


def _pieces(fit: Fit, matrix: Array, response: Array) -> Iterator[Array]:
    step = max(1, _CELLS // len(fit.noise))
    for start in range(0, len(response), step):
        yield _diagnosed(fit, matrix[start : start + step], response[start : start + step])


@np.errstate(invalid="ignore", over="ignore")
def _diagnosed(fit: Fit, matrix: Array, response: Array) -> Array:
    """The fit, residual, leverage, log density and cdf, stacked."""
    centred = matrix - fit.centre
    fitted = centred @ fit.working.means.T
    axes = fit.working.leading  # the fit's own rows have no part along the others
    leverage = np.minimum((centred @ axes) ** 2 @ (fit.axis_scales[:, : axes.shape[1]] ** 2).T, 1)
    log_density, cdf = _left_out(fit, response[:, None] - fitted, leverage)
    # Without a row, each component's weight is divided by the density that it gave that row.
    # One under which the row is fitted exactly has no noise to speak of, and next to no weight.
    negligible = np.isnan(log_density) & (fit.weights < 1e-3)
    logs = np.where(negligible, -np.inf, fit.log_weights - log_density)
    loo = -log_sum(logs)
    weights = np.exp(logs + loo[:, None])
    pit, mean = np.where(negligible, 0, weights * cdf).sum(axis=1), fitted @ fit.weights
    result = np.stack([mean, response - mean, leverage @ fit.weights, loo, pit])
    # An outlier can move the weight to the end of the grid, or past it.
    beyond = weights[:, [0, -1]].max(axis=1) > 1e-8
    if fit.wider and beyond.any():
        wider = fit.wider()
        if len(fit.noise) < len(wider.noise) <= _MOST_NODES:
            result[:, beyond] = np.hstack(list(_pieces(wider, matrix[beyond], response[beyond])))
        else:
            result[3:, beyond] = np.nan
    return floats(result)


def diagnose(fit: Fit, matrix: Array, response: Array) -> RowChecks:
    """Of rows that the fit was made from; NaN where the others give no proper prediction.

    The prior stays that of the whole fit: its scaling, and an estimated λ, are not found again.
    """
    fitted, residual, leverage, density, pit = np.hstack(list(_pieces(fit, matrix, response)))
    return RowChecks(fitted, residual, leverage, pit, density, ~np.isfinite(density))
