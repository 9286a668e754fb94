"""Times to an event, whose hazard rises or falls as a power of time."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import LogNormal
from bayescli.core.models.families.base import Positive
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.numerics.logs import log


class Weibull(Positive):
    """P(Y > y) = exp(-(y / exp(eta))^shape). Where `size` is 0, the row is right-censored."""

    name, title, takes = "weibull", "Weibull", "event"
    likelihood = "Weibull with the scale exp(eta) and a common shape"
    scale, multiplied = "log of the time", "time"
    roomier = "lognormal"

    def parameters(self) -> Block:
        return Block((Parameter("shape", LogNormal(0, 1), 1.0),))

    def log(self, eta: Array, *further: Array) -> Array:
        [shape], logs = further, np.log(self.y)
        z = shape * (logs - eta)
        return floats(self.sizes * (z + np.log(shape) - logs) - self.response(z))

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        [shape] = further
        hazard = self.response(shape * (np.log(self.y) - eta))
        return shape * (hazard - self.sizes), shape**2 * hazard

    def information(self, *further: Array) -> Array:
        return further[0] ** 2

    def mean(self, eta: Array, *further: Array) -> Array:
        return self.response(eta + special.gammaln(1 + 1 / further[0]))

    def variance(self, eta: Array, *further: Array) -> Array:
        first, second = (special.gammaln(1 + k / further[0]) for k in (1, 2))
        return floats(self.response(2 * (eta + first)) * np.expm1(second - 2 * first))

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        return floats(-np.expm1(-self.response(further[0] * (log(np.maximum(at, 0)) - eta))))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return self.response(eta) * rng.weibull(further[0], eta.shape)
