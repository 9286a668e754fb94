"""Successes out of trials, whatever the link."""

from abc import abstractmethod

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Family, Outcomes, Size
from bayescli.core.models.families.links import COUNTS
from bayescli.core.numerics.logs import deviance, log, log_binomial_pmf

_LARGE_COUNT = 1e6  # beyond this, count * log(probability) cancels too many digits


def saturated(rows: Outcomes) -> tuple[Array, Array]:
    """The log-likelihood at the observed shares, and the log binomial coefficient."""
    size = rows.sizes
    fewer = np.minimum(rows.y, size - rows.y)
    share = fewer / np.maximum(size, 1)
    best = log_binomial_pmf(fewer, size, share)
    return best, best - special.xlogy(fewer, share) - special.xlog1py(size - fewer, -share)


class Successes(Family):
    """Successes in `size` trials, or without it one of two labels."""

    support, takes = COUNTS, "trials"

    def start(self, rows: Outcomes, offset: Array) -> float:
        share = (rows.counts @ rows.y + 0.5) / (rows.repeats.sum() + 1)
        return float(self.link(share) - offset.mean())

    def separation_signs(self, rows: Outcomes) -> Array:
        return floats(rows.y == rows.sizes) - floats(rows.y == 0)


class BinomialFamily(Successes):
    """A link whose distribution is symmetric, so that a failure at eta is a success at -eta."""

    @staticmethod
    @abstractmethod
    def _log_success(eta: Array) -> Array: ...

    @staticmethod
    @abstractmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]: ...

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        if rows.size is None:
            return self._log_success(rows.separation_signs * eta)
        y, failures, (best, coefficient) = rows.y, rows.size - rows.y, rows.cached(saturated)
        log_p, log_q = self._log_success(eta), self._log_success(-eta)
        if rows.size.max(initial=0) < _LARGE_COUNT:
            return coefficient + y * log_p + failures * log_q
        excess, log_size = -self.residuals(rows, eta), log(rows.size)
        misfit = deviance(y, excess, log_size + log_p)
        return best - misfit - deviance(failures, -excess, log_size + log_q)

    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        if rows.size is None:
            slope, curvature = self._success_derivatives(rows.separation_signs * eta)
            return rows.separation_signs * slope, curvature
        failures = rows.size - rows.y
        (up, up_curvature), (down, down_curvature) = map(self._success_derivatives, (eta, -eta))
        return rows.y * up - failures * down, rows.y * up_curvature + failures * down_curvature

    def residuals(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        return rows.y * self.mean(-eta) - (rows.sizes - rows.y) * self.mean(eta)

    def variance(self, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        return size * self.mean(eta) * self.mean(-eta)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array, size: Size = 1.0) -> Array:
        inside = np.clip(at, 0, size - 1)
        areas = special.betainc(size - inside, inside + 1, self.mean(-eta))
        return np.where(at < 0, 0.0, np.where(at < size, areas, 1.0))

    def draw(
        self, rng: np.random.Generator, eta: Array, *auxiliary: Array, size: Size = 1.0
    ) -> Array:
        return floats(rng.binomial(np.asarray(size, np.int64), self.mean(eta)))
