"""Counts of independent events."""

import numpy as np
from scipy import special

from bayescli.core.arrays import LARGEST_COUNT, Array, floats
from bayescli.core.models.families.base import Counts, Outcomes, Size
from bayescli.core.numerics.logs import log_poisson_pmf


def poisson_draws(rng: np.random.Generator, means: Array) -> Array:
    """NumPy refuses a huge mean, about which the count's own noise no longer shows."""
    return np.where(means < LARGEST_COUNT, rng.poisson(np.fmin(means, LARGEST_COUNT)), means)


def _saturated(rows: Outcomes) -> tuple[Array, Array, Array]:
    """The log-likelihood at the observed rates; counts of at least 1, and their log rates."""
    count = np.maximum(rows.y, 1)
    return log_poisson_pmf(rows.y, rows.y), count, np.log(count / rows.sizes)


class PoissonFamily(Counts):
    """Expected events = exposure * exp(eta)."""

    name, title = "poisson", "Poisson"
    likelihood = "Poisson with the mean exp(eta)"
    alternative = "negative-binomial"

    @np.errstate(over="ignore")
    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        best, count, log_rate = rows.cached(_saturated)
        gap = eta - log_rate
        misfit = np.where(rows.y > 0, count * (np.expm1(gap) - gap), np.exp(gap))
        return floats(best - misfit)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        expected = self.mean(eta) if rows.size is None else self.variance(eta, size=rows.size)
        return rows.y - expected, expected

    @np.errstate(over="ignore")
    def variance(self, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        return size * self.mean(eta)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        expected = self.variance(eta, size=size)
        return np.where(at < 0, 0.0, special.gammaincc(np.maximum(at, 0) + 1, expected))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, size: Size = 1.0
    ) -> Array:
        return poisson_draws(rng, self.variance(eta, size=size))
