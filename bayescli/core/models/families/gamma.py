"""A positive response whose sd is in proportion to its mean."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Positive
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.numerics.logs import LOG_2PI, stirling_error


class Gamma(Positive):
    """y ~ gamma(shape, shape / exp(eta))."""

    name, title = "gamma", "Gamma"
    likelihood = "gamma with the mean exp(eta), and an sd of that mean over sqrt(shape)"
    scale, multiplied = "log of the mean", "mean"
    roomier = "lognormal"

    def parameters(self) -> Block:
        return Block((Parameter.shape(),))

    def log(self, eta: Array, *further: Array) -> Array:
        [shape], logs = further, np.log(self.y)
        gap, constant = logs - eta, (np.log(shape) - LOG_2PI) / 2 - stirling_error(shape)
        return floats(constant - shape * (np.expm1(gap) - gap) - logs)

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        curvature = further[0] * self.y * np.exp(-eta)
        return curvature - further[0], curvature

    def information(self, *further: Array) -> Array:
        return further[0]

    def variance(self, eta: Array, *further: Array) -> Array:
        return self.response(2 * eta) / further[0]

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        [shape] = further
        return floats(special.gammainc(shape, shape * np.maximum(at, 0) * self.response(-eta)))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return rng.gamma(further[0], self.response(eta) / further[0])
