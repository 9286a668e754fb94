"""Checks of a fit: of the normal approximation, of the counts' spread, and of the prior."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array
from bayescli.core.glm.fit import LaplaceFit
from bayescli.core.glm.loo import HeldOut, held_out
from bayescli.core.models.families.base import Outcomes
from bayescli.core.sampling.pareto import pareto_khat

_LEAST_DRAWS, _MOST_DRAWS = 4000, 40_000
_BUDGET = 4 * 10**6  # draws times rows
_ROWS = 1000
_DRAWS_AT_ONCE = 50


def _telling_rows(fit: LaplaceFit) -> tuple[Array, Outcomes, Array]:
    """All the rows, or a weighted sample that favours those furthest from a quadratic."""
    data = fit.data
    if data.n <= _ROWS:
        return np.hstack([block.z for block in data.blocks]), data.outcomes, np.ones(data.n)
    sizes = np.concatenate([rows.leverage * np.sqrt(rows.variance) for rows in held_out(fit)])
    expected = _ROWS * sizes / sizes.sum()
    marks = np.searchsorted(np.cumsum(expected), np.arange(_ROWS) + 0.5)
    chosen, counts = np.unique(marks, return_counts=True)
    [block] = data.take(chosen).blocks
    return block.z, block.outcomes, np.where(expected[chosen] < 1, counts / expected[chosen], 1)


@np.errstate(over="ignore", invalid="ignore")
def log_importance_weights(fit: LaplaceFit, seed: int = 1) -> Array:
    """log(posterior / approximation) at draws from the latter, up to a constant.

    The normal prior cancels, leaving what the rows' log-likelihoods have beyond their quadratics.
    """
    z, outcomes, weights = _telling_rows(fit)
    eta, directions = fit.working @ z, fit.spread.T @ z
    rows = HeldOut(outcomes, eta, (directions**2).sum(axis=0), *outcomes.derivatives(eta))
    rng, at_mode = np.random.default_rng(seed), outcomes.log(eta)
    count = min(max(_BUDGET // len(eta), _LEAST_DRAWS), _MOST_DRAWS)
    shifts = (
        rng.standard_normal((_DRAWS_AT_ONCE, len(z))) @ directions
        for _ in range(count // _DRAWS_AT_ONCE)
    )
    return np.concatenate([(rows.beyond_quadratic(s) - at_mode) @ weights for s in shifts])


def khat(fit: LaplaceFit, seed: int = 1) -> float:
    """The Pareto tail index of the importance weights. Above 0.7, sample the posterior instead."""
    return pareto_khat(log_importance_weights(fit, seed))


def dispersion(fit: LaplaceFit) -> tuple[float, float]:
    """Pearson's statistic for each degree of freedom, and the chance of one so large.

    That chance allows for the extra spread of the statistic where expected counts are small.
    """
    total = inverse = 0.0
    for (_, outcomes), eta in fit.data.predictors(fit.working):
        variance = np.maximum(outcomes.variance(eta), 1e-200)
        total += float((outcomes.residuals(eta) ** 2 / variance).sum())
        inverse += float((1 / np.maximum(variance, 1 / fit.data.n)).sum())
    spare = fit.data.n - len(fit.working)
    if spare < 1:
        return np.nan, np.nan
    stretch = 1 + inverse / (2 * fit.data.n)
    return total / spare, float(special.chdtrc(spare / stretch, total / stretch))


def prior_surprise(fit: LaplaceFit) -> float:
    """The furthest that the mode lies from zero, in prior standard deviations."""
    return float(np.abs(fit.peak.penalty @ fit.working).max(initial=0))


def data_share(fit: LaplaceFit) -> float:
    """The share of the slopes' prior variance that the data remove, on average."""
    left = ((fit.peak.penalty @ fit.spread) ** 2).sum(axis=1)
    slopes = left[fit.data.intercept :]
    return 1 - float(slopes.mean() if len(slopes) else left.sum())
