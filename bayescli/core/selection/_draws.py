"""Draws for those of many models whose normal approximation is poor.

Most need only a few, for which warming up a Markov chain would take far too long. So they come by
importance resampling (Rubin 1988), and from a chain only where that gives too few.
"""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.glm import LaplaceFit
from bayescli.core.models.engines.laplace import POOR, Departure
from bayescli.errors import NoAnswerError

_DF = 5  # of the proposal, whose tails outlast those of any normal prior
_AT_ONCE = 500
_PROPOSALS_PER_DRAW = 20


@np.errstate(over="ignore", invalid="ignore")
def _resampled(
    departure: Departure, width: int, count: int, rng: np.random.Generator
) -> Array | None:
    """In the approximation's standard units; None if the weights are worth fewer draws."""
    rounds = -(-count * _PROPOSALS_PER_DRAW // _AT_ONCE)
    shape = rounds * _AT_ONCE, width
    points = rng.standard_normal(shape) * np.sqrt(_DF / rng.chisquare(_DF, (shape[0], 1)))
    logs = np.concatenate([departure.log_density(some) for some in np.split(points, rounds)])
    logs += (_DF + width) / 2 * np.log1p(np.vecdot(points, points) / _DF)
    weights = special.softmax(np.where(np.isnan(logs), -np.inf, logs))
    if not count * (weights @ weights) <= 1:
        return None
    marks = (rng.random() + np.arange(count)) / count  # systematic, so that few draws repeat
    return floats(points[np.searchsorted(np.cumsum(weights)[:-1], marks, side="right")])


def draws_if_poor(fit: LaplaceFit, count: int, rng: np.random.Generator) -> Array | None:
    """`count` draws of the working coefficients, or None if the approximation will do."""
    departure = Departure(fit)
    if abs(departure.errors).max() <= POOR:
        return None
    points = _resampled(departure, len(fit.working), count, rng)
    if points is not None:
        return floats(fit.working + points @ fit.spread.T)
    refined = departure.sampled(int(rng.integers(2**32)))
    if refined is None:
        raise NoAnswerError(
            "The normal approximation is too poor to predict from, and the columns are too many "
            "to sample. Merge rare levels, or save one model with `bayescli laplace --mcmc`."
        )
    draws = refined.joint.predictors[0].coefficients * fit.data.scales
    return floats(draws[np.linspace(0, len(draws) - 1, count, dtype=np.intp)])
