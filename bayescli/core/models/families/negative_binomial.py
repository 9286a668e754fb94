"""Counts that vary more than Poisson ones."""

from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Counts
from bayescli.core.models.families.logistic import log_expit
from bayescli.core.models.families.poisson import poisson_draws
from bayescli.core.models.parameters import Block, Parameter


class NegativeBinomial(Counts):
    """The mean is μ = exposure · exp(eta), and the variance μ + μ² / shape."""

    name, title = "negative-binomial", "Negative binomial"
    likelihood = "negative binomial with the mean m = exp(eta) and the variance m + m^2/shape"

    def parameters(self) -> Block:
        return Block((Parameter.shape(),))

    @cached_property
    def _distinct(self) -> tuple[Array, Indices]:
        counts, places = np.unique(self.y, return_inverse=True)
        return counts, places

    def _log_odds(self, eta: Array, shape: Array) -> Array:
        """log(μ / shape)."""
        return floats(eta - np.log(shape if self.size is None else shape / self.size))

    def log(self, eta: Array, *further: Array) -> Array:
        [shape], (counts, places) = further, self._distinct
        ways = -special.betaln(shape, counts + 1) - np.log(counts + shape)
        log_odds = self._log_odds(eta, shape)
        return floats(
            ways[..., places] + self.y * log_expit(log_odds) + shape * log_expit(-log_odds)
        )

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        [shape] = further
        odds = np.exp(np.minimum(self._log_odds(eta, shape), 700))
        rest = 1 / (1 + odds)
        share = odds * rest
        return self.y * rest - shape * share, (self.y + shape) * share * rest

    def variance(self, eta: Array, *further: Array) -> Array:
        mean = self.expected(eta)
        return mean + mean**2 / further[0]

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        [shape] = further
        share = special.expit(-self._log_odds(eta, shape))
        return np.where(at < 0, 0.0, special.betainc(shape, np.maximum(at, 0) + 1, share))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return poisson_draws(rng, rng.gamma(further[0], self.expected(eta) / further[0]))
