"""Noise with heavy tails, so that outliers have little pull."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Gamma
from bayescli.core.models.families.base import Auxiliary, Location, Outcomes
from bayescli.core.models.families.links import LOG
from bayescli.core.models.parameters import Block, Parameter, Units


class Student(Location):
    """y = eta + sigma · t(df), with the prior on df of Juárez and Steel (2010)."""

    name, title = "student", "Robust"
    auxiliaries = Auxiliary("sigma", LOG), Auxiliary("df")
    likelihood = "Student-t about eta, with the scale sigma and df degrees of freedom"

    def priors(self, rows: Outcomes, units: Units) -> Block:
        df = Parameter("df", Gamma(2, 0.1), 5.0, lower=1.0)
        return Block((Parameter.sd("sigma", units.scale), df))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        sigma, df = auxiliary
        constant = special.betaln(df / 2, 0.5) + np.log(sigma * np.sqrt(df))
        return floats(-(df + 1) / 2 * np.log1p(((rows.y - eta) / sigma) ** 2 / df) - constant)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        """The curvature is negative in the tails, so the weight is that of the EM algorithm."""
        sigma, df = auxiliary
        residuals = rows.y - eta
        weights = (df + 1) / (df * sigma**2 + residuals**2)
        return weights * residuals, weights

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        return floats(self.score(rows, *values) * (rows.y - values[0]) - 1)

    def information(self, *auxiliary: Array) -> Array | float:
        sigma, df = auxiliary
        return (df + 1) / (df + 3) / sigma**2

    @np.errstate(divide="ignore")
    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        sigma, df = auxiliary
        return floats(sigma**2 * df / np.maximum(df - 2, 0) * np.ones_like(eta))

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        sigma, df = auxiliary
        return floats(special.stdtr(df, (at - eta) / sigma))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        sigma, df = auxiliary
        return eta + sigma * rng.standard_t(df, eta.shape)
