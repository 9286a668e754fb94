"""A positive response whose sd is in proportion to its mean."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Auxiliary, Outcomes, Positive, log_responses
from bayescli.core.models.families.links import LOG, exp
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import LOG_2PI, stirling_error


class GammaFamily(Positive):
    """y ~ gamma(shape, shape / exp(eta))."""

    name, title = "gamma", "Gamma"
    auxiliaries = (Auxiliary("shape", LOG),)
    likelihood = "gamma with the mean exp(eta), and an sd of that mean over sqrt(shape)"
    scale, multiplied = "log of the mean", "mean"
    alternative = "lognormal"

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block((Parameter.shape(),))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        [shape], logs = auxiliary, rows.cached(log_responses)
        gap, constant = logs - eta, (np.log(shape) - LOG_2PI) / 2 - stirling_error(shape)
        return floats(constant - shape * (np.expm1(gap) - gap) - logs)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        curvature = auxiliary[0] * rows.y * np.exp(-eta)
        return curvature - auxiliary[0], curvature

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        eta, shape = values
        gap = rows.cached(log_responses) - eta
        return floats(shape * (np.log(shape) - special.digamma(shape) + gap - np.expm1(gap)))

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0]

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return exp(2 * eta) / auxiliary[0]

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        [shape] = auxiliary
        return floats(special.gammainc(shape, shape * np.maximum(at, 0) * exp(-eta)))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        return rng.gamma(auxiliary[0], exp(eta) / auxiliary[0])
