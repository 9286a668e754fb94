"""A positive response whose logarithm is normal."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import (
    Auxiliary,
    Outcomes,
    Positive,
    log_responses,
    standard_units,
)
from bayescli.core.models.families.links import LOG, exp
from bayescli.core.models.families.probit import log_ndtr_derivatives
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import LOG_2PI, log


def _censored(rows: Outcomes) -> Indices:
    return np.flatnonzero(rows.censored)


class Lognormal(Positive):
    """log y ~ normal(eta, sigma). Where `size` is 0, the row is right-censored."""

    name, title, takes = "lognormal", "Lognormal", "event"
    auxiliaries = (Auxiliary("sigma", LOG),)
    likelihood = "lognormal: its log is normal about eta, with the sd sigma"
    scale, multiplied = "mean of the log", "median"
    alternative = "weibull"

    def units(self, rows: Outcomes, offset: Array) -> Units:
        """Censored times show where follow-up ended, and hide how much lifetimes vary."""
        units = standard_units(rows.cached(log_responses) - offset, rows)
        return units._replace(scale=max(units.scale, 1.0)) if rows.censored.any() else units

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block((Parameter.sd("sigma", units.scale),))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        [sigma], logs, censored = auxiliary, rows.cached(log_responses), rows.cached(_censored)
        z = (eta - logs) / sigma
        result = -(z * z + LOG_2PI) / 2 - np.log(sigma) - logs
        result[..., censored] = special.log_ndtr(z[..., censored])
        return floats(result)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        [sigma], censored = auxiliary, rows.cached(_censored)
        z = (eta - rows.cached(log_responses)) / sigma
        slope, curvature = -z, np.ones_like(z)
        if len(censored):
            slope[..., censored], curvature[..., censored] = log_ndtr_derivatives(z[..., censored])
        return slope / sigma, curvature / sigma**2

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        residuals = rows.cached(log_responses) - values[0]
        return floats(self.score(rows, *values) * residuals - rows.sizes)

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0] ** -2.0

    def as_normal(self, rows: Outcomes) -> tuple[Array, Array] | None:
        return None if rows.censored.any() else (rows.cached(log_responses), np.ones_like(rows.y))

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        return exp(eta + auxiliary[0] ** 2 / 2)

    @np.errstate(all="ignore")
    def restricted_mean(self, until: float, eta: Array, *auxiliary: Array) -> Array:
        [sigma] = auxiliary
        z = (np.log(until) - eta) / sigma
        ended = exp(eta + sigma**2 / 2 + special.log_ndtr(z - sigma))
        return floats(ended + until * special.ndtr(-z))

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return self.mean(eta, *auxiliary) ** 2 * np.expm1(auxiliary[0] ** 2)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        return floats(special.ndtr((log(np.maximum(at, 0)) - eta) / auxiliary[0]))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        return rng.lognormal(eta, auxiliary[0])
