"""Successes out of trials, whatever the link."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._counts import are_counts
from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Counts, Family
from bayescli.core.numerics.logs import deviance, log, log_binomial_pmf

_LARGE_COUNT = 1e6  # beyond this, count * log(probability) cancels too many digits


class Binomial(Family):
    """A link whose distribution is symmetric, so that a failure at eta is a success at -eta."""

    kind, takes = "class", "trials"
    requirement = Counts.requirement
    allows = staticmethod(are_counts)

    def level(self) -> float:
        return float(self.link((self.y.sum() + 0.5) / (self.sizes.sum() + 1)))

    @staticmethod
    @abstractmethod
    def _log_success(eta: Array) -> Array: ...

    @staticmethod
    @abstractmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]: ...

    @cached_property
    def sides(self) -> Array:
        if self.size is None:
            return 2 * self.y - 1
        return floats(self.y == self.size) - floats(self.y == 0)

    @cached_property
    def _saturated(self) -> tuple[Array, Array]:
        """The log-likelihood at the observed shares, and the log binomial coefficient."""
        size = self.sizes
        fewer = np.minimum(self.y, size - self.y)
        share = fewer / np.maximum(size, 1)
        best = log_binomial_pmf(fewer, size, share)
        return best, best - special.xlogy(fewer, share) - special.xlog1py(size - fewer, -share)

    def log(self, eta: Array, *further: Array) -> Array:
        if self.size is None:
            return self._log_success(self.sides * eta)
        y, failures, (best, coefficient) = self.y, self.size - self.y, self._saturated
        log_p, log_q = self._log_success(eta), self._log_success(-eta)
        if self.size.max() < _LARGE_COUNT:
            return coefficient + y * log_p + failures * log_q
        excess, log_size = -self.residuals(eta), log(self.size)
        misfit = deviance(y, excess, log_size + log_p)
        return best - misfit - deviance(failures, -excess, log_size + log_q)

    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        if self.size is None:
            slope, curvature = self._success_derivatives(self.sides * eta)
            return self.sides * slope, curvature
        failures = self.size - self.y
        (up, up_bend), (down, down_bend) = map(self._success_derivatives, (eta, -eta))
        return self.y * up - failures * down, self.y * up_bend + failures * down_bend

    def variance(self, eta: Array, *further: Array) -> Array:
        return self.sizes * self.response(eta) * self.response(-eta)

    def residuals(self, eta: Array, *further: Array) -> Array:
        return self.y * self.response(-eta) - (self.sizes - self.y) * self.response(eta)

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        inside = np.clip(at, 0, self.sizes - 1)
        areas = special.betainc(self.sizes - inside, inside + 1, self.response(-eta))
        return np.where(at < 0, 0.0, np.where(at < self.sizes, areas, 1.0))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        return floats(rng.binomial(self.sizes.astype(np.int64), self.response(eta)))
