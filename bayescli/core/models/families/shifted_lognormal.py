"""Reaction times: a lognormal time, after a delay that every response takes."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Uniform
from bayescli.core.models.families.base import Auxiliary, Outcomes, Positive, standard_units
from bayescli.core.models.families.links import LOG, exp, log_expit
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.core.numerics.logs import LOG_2PI


def _log_excess(y: Array, shift: Array) -> Array:
    return floats(np.log(np.maximum(y - shift, 1e-300)))


@dataclass(frozen=True, kw_only=True)
class _Shift(Parameter):
    """Its coordinate follows log(`centre` - shift), but for a `margin` at each end of its range.

    The intercept and log sigma then move with it along a line, where log odds would give a bend.
    """

    centre: float
    margin: float

    def _margins(self, value: float) -> float:
        return float(np.log1p((self.upper - value) / (self.centre - self.upper)) / self.margin)

    def free(self, value: float) -> float:
        above, below = self._margins(value), self._margins(self.lower) - self._margins(value)
        return float(above + np.log(np.expm1(-above) / np.expm1(-below))) * math.sqrt(self.margin)

    def constrained(self, theta: Array) -> tuple[Array, Array]:
        first = theta / self.margin**0.5
        last = first - self._margins(self.lower)
        log_ratio = self.margin * (np.logaddexp(0, first) - np.logaddexp(0, last))
        value = self.upper - (self.centre - self.upper) * np.expm1(log_ratio)
        # A shift that rounds to the least response would give that row an unbounded density.
        value = np.clip(value, self.lower, np.nextafter(self.upper, 0))
        return value, log_ratio + log_expit(first) + log_expit(-last)


class ShiftedLognormal(Positive):
    """log(y - shift) ~ normal(eta, sigma)."""

    name, title = "shifted-lognormal", "Shifted lognormal"
    auxiliaries = Auxiliary("sigma", LOG), Auxiliary("shift")
    transforms = True
    likelihood = "a shift, plus an amount whose log is normal about eta with the sd sigma"
    scale, multiplied = "mean of the log beyond the shift", "median beyond the shift"

    def units(self, rows: Outcomes, offset: Array) -> Units:
        """A long delay makes the logs of the responses vary little, so those set no scale."""
        return Units(standard_units(np.log(rows.y) - offset, rows).centre)

    def priors(self, rows: Outcomes, units: Units) -> Block:
        least, mean = float(rows.y.min()), float(np.average(rows.y, weights=rows.counts))
        start, margin = max(least / 2, least - (mean - least) / 2), 0.5 / rows.counts.sum() ** 0.5
        shift = _Shift("shift", Uniform(0, least), start, upper=least, centre=mean, margin=margin)
        return Block((Parameter.sd("sigma", units.scale), shift))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        sigma, shift = auxiliary
        logs = _log_excess(rows.y, shift)
        return floats(-(((logs - eta) / sigma) ** 2 + LOG_2PI) / 2 - np.log(sigma) - logs)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        sigma, shift = auxiliary
        return (_log_excess(rows.y, shift) - eta) / sigma**2, np.ones_like(eta) / sigma**2

    def auxiliary_score(self, rows: Outcomes, place: int, *values: Array) -> Array:
        return floats((self.score(rows, *values) * values[1]) ** 2 - 1)

    def leverage(self, rows: Outcomes, *values: Array) -> Array:
        """Most of the doubt about eta is that about the shift, which cancels in a residual."""
        return floats((self.score(rows, *values) * values[1]).var(axis=0))

    def information(self, *auxiliary: Array) -> Array | float:
        return auxiliary[0] ** -2.0

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        sigma, shift = auxiliary
        return shift + exp(eta + sigma**2 / 2)

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        return floats(exp(2 * eta + auxiliary[0] ** 2) * np.expm1(auxiliary[0] ** 2))

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        sigma, shift = auxiliary
        return floats(special.ndtr((_log_excess(at, shift) - eta) / sigma))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        sigma, shift = auxiliary
        return shift + rng.lognormal(eta, sigma)
