"""Normal noise, whose sd is a parameter or is known for each row."""

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import IdentityLink
from bayescli.core.models.parameters import Block, Parameter
from bayescli.core.numerics.logs import LOG_2PI


class Gaussian(IdentityLink):
    """y ~ normal(eta, sigma), or with the standard errors `size` in place of sigma."""

    name, title, takes = "gaussian", "Linear", "se"
    likelihood = "normal about eta"
    roomier = "student"

    def parameters(self) -> Block:
        return Block((Parameter.sd("sigma", self.units()[1]),) if self.size is None else ())

    def _sd(self, further: tuple[Array, ...]) -> Array:
        return further[0] if further else self.sizes

    def log(self, eta: Array, *further: Array) -> Array:
        sd = self._sd(further)
        return floats(-(((self.y - eta) / sd) ** 2 + LOG_2PI) / 2 - np.log(sd))

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        precision = self._sd(further) ** -2.0
        return (self.y - eta) * precision, precision * np.ones_like(eta)

    def information(self, *further: Array) -> Array | float:
        return further[0] ** -2.0 if further else 1.0

    def as_normal(self) -> tuple[Array, Array]:
        return self.y, self.sizes**-2.0

    def variance(self, eta: Array, *further: Array) -> Array:
        return self._sd(further) ** 2 * np.ones_like(eta)

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        return floats(special.ndtr((at - eta) / self._sd(further)))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return rng.normal(eta, self._sd(further))
