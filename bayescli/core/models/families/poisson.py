"""Counts of independent events."""

from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._counts import LARGEST_COUNT
from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Counts
from bayescli.core.numerics.logs import log_poisson_pmf


def poisson_draws(rng: np.random.Generator, means: Array) -> Array:
    """NumPy refuses a huge mean, about which the count's own noise no longer shows."""
    return np.where(means < LARGEST_COUNT, rng.poisson(np.minimum(means, LARGEST_COUNT)), means)


class Poisson(Counts):
    """Expected events = exposure * exp(eta)."""

    name, title = "poisson", "Poisson"
    likelihood = "Poisson with the mean exp(eta)"
    roomier = "negative-binomial"

    @cached_property
    def _saturated(self) -> tuple[Array, Array, Array]:
        """The log-likelihood at the observed rates; counts of at least 1, and their log rates."""
        count = np.maximum(self.y, 1)
        return log_poisson_pmf(self.y, self.y), count, np.log(count / self.sizes)

    @np.errstate(over="ignore")
    def log(self, eta: Array, *further: Array) -> Array:
        best, count, log_rate = self._saturated
        gap = eta - log_rate
        misfit = np.where(self.y > 0, count * (np.expm1(gap) - gap), np.exp(gap))
        return floats(best - misfit)

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        expected = self.variance(eta)
        return self.y - expected, expected

    @np.errstate(over="ignore")
    def variance(self, eta: Array, *further: Array) -> Array:
        return self.response(eta) if self.size is None else self.size * self.response(eta)

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        return np.where(at < 0, 0.0, special.gammaincc(np.maximum(at, 0) + 1, self.variance(eta)))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return poisson_draws(rng, self.variance(eta))
