"""Normal noise, whose sd is a parameter or is known for each row."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import (
    Auxiliary,
    Family,
    Location,
    Outcomes,
    Size,
    mean_and_variance,
)
from bayescli.core.models.families.links import LOG
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import LOG_2PI


class Gaussian(Location):
    """y ~ normal(eta, sigma)."""

    name, title, takes = "gaussian", "Linear", "se"
    auxiliaries: ClassVar[Sequence[Auxiliary]] = (Auxiliary("sigma", LOG),)
    likelihood = "normal about eta"
    alternative = "student"

    def given_size(self) -> Family:
        return KnownErrors()

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block((Parameter.sd("sigma", units.scale),))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        sd = auxiliary[0] if auxiliary else rows.sizes
        return floats(-(((rows.y - eta) / sd) ** 2 + LOG_2PI) / 2 - np.log(sd))

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        precision = (auxiliary[0] if auxiliary else rows.sizes) ** -2.0
        return (rows.y - eta) * precision, precision * np.ones_like(eta)

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        eta, sigma = values
        return floats(((rows.y - eta) / sigma) ** 2 - 1)

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0] ** -2.0 if auxiliary else 1.0

    def as_normal(self, rows: Outcomes) -> tuple[Array, Array] | None:
        return rows.y, rows.sizes**-2.0

    def variance(self, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        return (auxiliary[0] if auxiliary else size) ** 2 * np.ones_like(eta)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        return floats(special.ndtr((at - eta) / (auxiliary[0] if auxiliary else size)))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, size: Size = 1.0
    ) -> Array:
        return rng.normal(eta, auxiliary[0] if auxiliary else size)


class KnownErrors(Gaussian):
    """With the standard errors `size` in place of sigma, as in a meta-analysis."""

    auxiliaries = ()

    def units(self, rows: Outcomes, offset: Array) -> Units:
        """Estimates that happen to agree say nothing finer than their errors."""
        mean, variance = mean_and_variance(rows.y - offset, rows.counts)
        return Units(
            mean, float(np.sqrt(variance + np.average(rows.sizes**2, weights=rows.counts)))
        )

    def priors(self, rows: Outcomes, units: Units) -> Block:
        return Block()
