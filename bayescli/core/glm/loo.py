"""Each row as predicted from all the others, by the Laplace approximation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from bayescli.core.arrays import Array, floats
from bayescli.core.glm._counts import mid_cdf
from bayescli.core.glm.fit import LaplaceFit
from bayescli.core.models.families.base import Outcomes
from bayescli.core.numerics.logs import log_sum

_ALONE = 1 - 1e-9  # a row with more leverage decides a coefficient by itself


@dataclass(frozen=True)
class HeldOut:
    """Some rows. The posterior of each one's linear predictor is N(eta, variance).

    Dividing that by the row's own quadratic log-likelihood leaves what the other rows say.
    """

    outcomes: Outcomes
    eta: Array
    variance: Array
    score: Array
    curvature: Array

    @property
    def leverage(self) -> Array:
        """The share of what is known about each row's linear predictor that is its own."""
        return self.curvature * self.variance

    @property
    def _rest(self) -> Array:
        return np.where(self.leverage < _ALONE, 1 - self.leverage, np.nan)

    def beyond_quadratic(self, shifts: Array) -> Array:
        """The log-likelihood at eta + shifts, less its linear and quadratic terms."""
        quadratic = shifts * (self.score - self.curvature * shifts / 2)
        return self.outcomes.log(self.eta + shifts) - quadratic

    @property
    def pit(self) -> Array:
        """The held-out chance of a smaller count, plus half that of the same count."""
        variance = self.variance / self._rest
        return mid_cdf(self.outcomes, self.eta - self.score * variance, np.sqrt(variance))

    @property
    def log_density(self) -> Array:
        """log p(y | the other rows); NaN where they say nothing about this one."""
        nodes, weights = hermegauss(6 if self.variance.max() < 0.02 else 40)
        shifts = nodes[:, None] * np.sqrt(self.variance)
        terms = self.beyond_quadratic(shifts) + np.log(weights / weights.sum())[:, None]
        average = log_sum(terms, axis=0)
        surprise = self.score**2 * self.variance / self._rest
        return floats(average + (np.log(self._rest) - surprise) / 2)


def held_out(fit: LaplaceFit) -> Iterator[HeldOut]:
    """All the rows, in order, a block at a time."""
    for (z, outcomes), eta in fit.data.predictors(fit.working):
        whitened = fit.spread.T @ z
        variance = np.einsum("ij,ij->j", whitened, whitened)
        yield HeldOut(outcomes, eta, variance, *outcomes.derivatives(eta))


def pointwise_loo(fit: LaplaceFit) -> Array:
    """Each row's leave-one-out log predictive density. Their sum compares models."""
    return np.concatenate([rows.log_density for rows in held_out(fit)])
