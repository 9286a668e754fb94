"""Counts that vary more than Poisson ones."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.families.base import Auxiliary, Counts, Outcomes, Size
from bayescli.core.models.families.links import LOG, expit
from bayescli.core.models.families.poisson import poisson_draws
from bayescli.core.models.parameters import Block, Parameter, Units

_LARGE_SHAPE = 1000


def _distinct(rows: Outcomes) -> tuple[Array, Indices]:
    counts, places = np.unique(rows.y, return_inverse=True)
    return counts, places


def _log_odds(eta: Array, shape: Array, size: Size | None) -> Array:
    """log(μ / shape)."""
    return floats(eta - np.log(shape if size is None else shape / size))


class NegativeBinomial(Counts):
    """The mean is μ = exposure · exp(eta), and the variance μ + μ² / shape."""

    name, title = "negative-binomial", "Negative binomial"
    auxiliaries = (Auxiliary("shape", LOG),)
    likelihood = "negative binomial with the mean m = exp(eta) and the variance m + m^2/shape"

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block((Parameter.shape(),))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        [shape] = auxiliary
        counts, places = rows.cached(_distinct) if shape.shape[-1] == 1 else (rows.y, None)
        ways = -special.betaln(shape, counts + 1) - np.log(counts + shape)
        log_odds = _log_odds(eta, shape, rows.size)
        below = np.minimum(log_odds, 0)
        above = log_odds - below
        rest = np.exp(below - above)
        # log1p takes over twice as long, and its further digits count only times a large shape.
        rest = np.log1p(rest) if shape.max() > _LARGE_SHAPE else np.log(1 + rest)
        result = rows.y * (below - rest) - shape * (above + rest)
        return floats(result + (ways if places is None else ways.take(places, -1)))

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        [shape] = auxiliary
        odds = np.exp(np.minimum(_log_odds(eta, shape, rows.size), 700))
        rest = 1 / (1 + odds)
        share = odds * rest
        return rows.y * rest - shape * share, (rows.y + shape) * share * rest

    def score(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        [shape] = auxiliary
        return rows.y - (rows.y + shape) * expit(_log_odds(eta, shape, rows.size))

    def variance(self, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        mean = size * self.mean(eta)
        return mean + mean**2 / auxiliary[0]

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        [shape] = auxiliary
        share = special.expit(-_log_odds(eta, shape, size))
        return np.where(at < 0, 0.0, special.betainc(shape, np.maximum(at, 0) + 1, share))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, size: Size = 1.0
    ) -> Array:
        [shape] = auxiliary
        return poisson_draws(rng, rng.gamma(shape, size * self.mean(eta) / shape))
