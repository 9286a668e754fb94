"""A positive response whose logarithm is normal."""

from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Positive, mean_and_sd
from bayescli.core.models.families.probit import log_ndtr_derivatives
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.numerics.logs import LOG_2PI, log


class Lognormal(Positive):
    """log y ~ normal(eta, sigma). Where `size` is 0, the row is right-censored."""

    name, title, takes = "lognormal", "Lognormal", "event"
    likelihood = "lognormal: its log is normal about eta, with the sd sigma"
    scale, multiplied = "mean of the log", "median"
    roomier = "weibull"

    @cached_property
    def _logs(self) -> Array:
        return np.log(self.y)

    @cached_property
    def _open(self) -> Indices:
        return np.flatnonzero(self.censored)

    def units(self) -> tuple[float, float]:
        return mean_and_sd(self._logs)

    def parameters(self) -> Block:
        return Block((Parameter.sd("sigma", self.units()[1]),))

    def log(self, eta: Array, *further: Array) -> Array:
        [sigma] = further
        z = (eta - self._logs) / sigma
        result = -(z * z + LOG_2PI) / 2 - np.log(sigma) - self._logs
        result[..., self._open] = special.log_ndtr(z[..., self._open])
        return floats(result)

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        [sigma] = further
        z = (eta - self._logs) / sigma
        slope, curvature = -z, np.ones_like(z)
        if len(self._open):
            slope[..., self._open], curvature[..., self._open] = log_ndtr_derivatives(
                z[..., self._open]
            )
        return slope / sigma, curvature / sigma**2

    def information(self, *further: Array) -> Array:
        return further[0] ** -2.0

    def as_normal(self) -> tuple[Array, Array] | None:
        return None if len(self._open) else (self._logs, np.ones_like(self.y))

    def mean(self, eta: Array, *further: Array) -> Array:
        return self.response(eta + further[0] ** 2 / 2)

    def variance(self, eta: Array, *further: Array) -> Array:
        return self.mean(eta, *further) ** 2 * np.expm1(further[0] ** 2)

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        return floats(special.ndtr((log(np.maximum(at, 0)) - eta) / further[0]))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return rng.lognormal(eta, further[0])
