"""Times to an event, whose hazard rises or falls as a power of time."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import LogNormal
from bayescli.core.models.families.base import Auxiliary, Outcomes, Positive, log_responses
from bayescli.core.models.families.links import LOG, exp
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import log


class WeibullFamily(Positive):
    """P(Y > y) = exp(-(y / exp(eta))^shape). Where `size` is 0, the row is right-censored."""

    name, title, takes = "weibull", "Weibull", "event"
    auxiliaries = (Auxiliary("shape", LOG),)
    likelihood = "Weibull with the scale exp(eta) and a shape"
    scale, multiplied = "log of the time", "time"
    alternative = "lognormal"

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block((Parameter("shape", LogNormal(0, 1), 1.0),))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        [shape], logs = auxiliary, rows.cached(log_responses)
        z = shape * (logs - eta)
        return floats(rows.sizes * (z + np.log(shape) - logs) - exp(z))

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        [shape] = auxiliary
        hazard = exp(shape * (rows.cached(log_responses) - eta))
        return shape * (hazard - rows.sizes), shape**2 * hazard

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        eta, shape = values
        z = shape * (rows.cached(log_responses) - eta)
        return floats(rows.sizes * (z + 1) - z * exp(z))

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0] ** 2

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        return exp(eta + special.gammaln(1 + 1 / auxiliary[0]))

    @np.errstate(all="ignore")
    def restricted_mean(self, until: float, eta: Array, *auxiliary: Array) -> Array:
        [shape] = auxiliary
        hazard, order = exp(shape * (np.log(until) - eta)), 1 + 1 / shape
        ended = exp(eta + special.gammaln(order) + log(special.gammainc(order, hazard)))
        return ended + until * exp(-hazard)

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        first, second = (special.gammaln(1 + k / auxiliary[0]) for k in (1, 2))
        return floats(exp(2 * (eta + first)) * np.expm1(second - 2 * first))

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        return floats(-np.expm1(-exp(auxiliary[0] * (log(np.maximum(at, 0)) - eta))))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        return exp(eta) * rng.weibull(auxiliary[0], eta.shape)
