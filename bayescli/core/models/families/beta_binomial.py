"""Successes whose chance differs from row to row, so that they vary more than binomial ones."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Auxiliary, Outcomes, Size
from bayescli.core.models.families.beta import beta_shapes, precision_prior
from bayescli.core.models.families.binomial import Successes, saturated
from bayescli.core.models.families.links import LOG, LOGIT, expit, log_expit
from bayescli.core.models.parameters import Block, Units
from bayescli.core.numerics.hermite import normal_rule

_MOST_PRECISION = 1e10  # as good as binomial; beyond it, log-gammas cancel too many digits
_MOST_TERMS, _NODES = 50, 12


def _shapes(eta: Array, precision: Array) -> tuple[Array, Array]:
    return beta_shapes(eta, np.minimum(precision, _MOST_PRECISION))


def _summed_cdf(at: Array, size: Array, a: Array, b: Array) -> Array:
    term = np.exp(special.betaln(a, b + size) - special.betaln(a, b))
    total = term * (at >= 0)
    for count in range(int(at.max(initial=0))):
        left = np.maximum(size - count, 1)
        term = term * (count < at) * left * (a + count) / ((count + 1) * (b + left - 1))
        total += term
    return floats(total)


def _integrated_cdf(at: Array, size: Array, a: Array, b: Array) -> Array:
    """P(beta(a, b) < beta(at + 1, size - at)), by Gauss-Hermite in the narrower one's log odds."""
    c, d = at + 1, size - at
    a, b, c, d = np.where(1 / a + 1 / b < 1 / c + 1 / d, [d, c, b, a], [a, b, c, d])
    peak, sd, total, mass = np.log(c / d), np.sqrt(1 / c + 1 / d), 0.0, 0.0
    for node, weight in zip(*normal_rule(_NODES), strict=True):
        x = peak + sd * node
        fall = c * (log_expit(x) - log_expit(peak)) + d * (log_expit(-x) - log_expit(-peak))
        density = weight * np.exp(fall + node**2 / 2)
        total, mass = total + density * special.betainc(a, b, expit(x)), mass + density
    return floats(total / mass)


class BetaBinomial(Successes):
    """y ~ binomial(size, p), where p is beta with the mean 1 / (1 + exp(-eta)) and a precision."""

    name, title, link = "beta-binomial", "Beta-binomial", LOGIT
    auxiliaries = (Auxiliary("precision", LOG),)
    likelihood = (
        "a success with its row's own probability, which is beta with the mean "
        "1 / (1 + exp(-eta)) and a precision"
    )
    scale, multiplied = "log odds", "odds"

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return precision_prior(10.0)

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        a, b = _shapes(eta, *auxiliary)
        ratio = special.betaln(a + rows.y, b + (rows.sizes - rows.y)) - special.betaln(a, b)
        return floats(rows.cached(saturated)[1] + ratio)

    def score(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        a, b = _shapes(eta, *auxiliary)
        up, down = special.psi(a + rows.y), special.psi(b + (rows.sizes - rows.y))
        return floats(a * b / (a + b) * (up - special.psi(a) - down + special.psi(b)))

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        """The curvature can be negative, so the weight is that of the quasi-likelihood."""
        inflation = 1 + (rows.sizes - 1) / (1 + auxiliary[0])
        return self.score(rows, eta, *auxiliary), rows.sizes * expit(eta) * expit(-eta) / inflation

    def variance(self, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        return size * expit(eta) * expit(-eta) * (1 + (size - 1) / (1 + auxiliary[0]))

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        """From the nearer end, by adding up its terms if they are few."""
        at, size, a, b = np.broadcast_arrays(at, size, *_shapes(eta, *auxiliary))
        upper = 2 * at > size
        each = np.where(upper, [size - at - 1, size, b, a], [at, size, a, b])
        few, tail = each[0] < _MOST_TERMS, np.empty(at.shape)
        tail[few], tail[~few] = _summed_cdf(*each[:, few]), _integrated_cdf(*each[:, ~few])
        return floats(np.where(upper, 1 - tail, tail).clip(0, 1))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, size: Size = 1.0
    ) -> Array:
        chances = rng.beta(*_shapes(eta, *auxiliary))
        return floats(rng.binomial(np.asarray(size, np.int64), chances))
