"""Noise with heavy tails, so that outliers have little pull."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Gamma
from bayescli.core.models.families.base import IdentityLink
from bayescli.core.models.parameters import Block, Parameter


class Student(IdentityLink):
    """y = eta + sigma · t(df), with the prior on df of Juárez and Steel (2010)."""

    name, title = "student", "Robust"
    likelihood = "Student-t about eta, with the scale sigma and df degrees of freedom"

    def parameters(self) -> Block:
        df = Parameter("df", Gamma(2, 0.1), 5.0, lower=1.0)
        return Block((Parameter.sd("sigma", self.units()[1]), df))

    def log(self, eta: Array, *further: Array) -> Array:
        sigma, df = further
        constant = special.betaln(df / 2, 0.5) + np.log(sigma * np.sqrt(df))
        return floats(-(df + 1) / 2 * np.log1p(((self.y - eta) / sigma) ** 2 / df) - constant)

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        """The curvature is negative in the tails, so the weight is that of the EM algorithm."""
        sigma, df = further
        residuals = self.y - eta
        weights = (df + 1) / (df * sigma**2 + residuals**2)
        return weights * residuals, weights

    def information(self, *further: Array) -> Array:
        sigma, df = further
        return (df + 1) / (df + 3) / sigma**2

    @np.errstate(divide="ignore")
    def variance(self, eta: Array, *further: Array) -> Array:
        sigma, df = further
        return floats(sigma**2 * df / np.maximum(df - 2, 0) * np.ones_like(eta))

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        sigma, df = further
        return floats(special.stdtr(df, (at - eta) / sigma))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        sigma, df = further
        return eta + sigma * rng.standard_t(df, eta.shape)
