"""The likelihoods of logistic, probit and Poisson regression, given the linear predictor."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.numerics.logs import LOG_2PI, deviance, log, log_binomial_pmf, log_poisson_pmf

_LARGE_COUNT = 1e6  # beyond this, count * log(probability) cancels too many digits
_FAR_TAIL = -100.0


@dataclass(frozen=True)
class Family(ABC):
    """Observed counts `y`, each out of `size` trials or in an exposure `size` (1 if None).

    Methods take the linear predictor `eta`, whose last axis runs over the rows.
    """

    name: ClassVar[str]

    y: Array
    size: Array | None = None

    @property
    def sizes(self) -> Array:
        """Each row's trials or exposure."""
        return np.ones_like(self.y) if self.size is None else self.size

    def take(self, rows: slice | Indices) -> Self:
        """The likelihood of some of the rows."""
        return type(self)(self.y[rows], None if self.size is None else self.size[rows])

    @staticmethod
    @abstractmethod
    def response(eta: Array) -> Array:
        """The probability of a success, or the rate of events."""

    @staticmethod
    @abstractmethod
    def link(response: ArrayLike) -> Array:
        """The inverse of `response`."""

    @abstractmethod
    def log(self, eta: Array) -> Array:
        """Each row's log-likelihood, with the binomial coefficient or the factorial."""

    @abstractmethod
    def derivatives(self, eta: Array) -> tuple[Array, Array]:
        """The first derivative of `log`, and the second with its sign reversed."""

    @abstractmethod
    def variance(self, eta: Array) -> Array:
        """The variance of each row's count."""

    @property
    @abstractmethod
    def sides(self) -> Array:
        """+1 or -1 where a row's likelihood rises for ever as eta goes that way, else 0."""

    def residuals(self, eta: Array) -> Array:
        """Each count minus its expected value."""
        return self.y - self.sizes * self.response(eta)


class _Binomial(Family):
    """A link whose distribution is symmetric, so that a failure at eta is a success at -eta."""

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

    def log(self, eta: Array) -> Array:
        if self.size is None:
            return self._log_success(self.sides * eta)
        y, failures, (best, coefficient) = self.y, self.size - self.y, self._saturated
        log_p, log_q = self._log_success(eta), self._log_success(-eta)
        if self.size.max() < _LARGE_COUNT:
            return coefficient + y * log_p + failures * log_q
        excess, log_size = -self.residuals(eta), log(self.size)
        misfit = deviance(y, excess, log_size + log_p)
        return best - misfit - deviance(failures, -excess, log_size + log_q)

    def derivatives(self, eta: Array) -> tuple[Array, Array]:
        if self.size is None:
            slope, curvature = self._success_derivatives(self.sides * eta)
            return self.sides * slope, curvature
        failures = self.size - self.y
        (up, up_bend), (down, down_bend) = map(self._success_derivatives, (eta, -eta))
        return self.y * up - failures * down, self.y * up_bend + failures * down_bend

    def variance(self, eta: Array) -> Array:
        return self.sizes * self.response(eta) * self.response(-eta)

    def residuals(self, eta: Array) -> Array:
        return self.y * self.response(-eta) - (self.sizes - self.y) * self.response(eta)


class Logistic(_Binomial):
    """P(success) = 1 / (1 + exp(-eta))."""

    name = "logistic"

    @staticmethod
    def response(eta: Array) -> Array:
        return floats(special.expit(eta))

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(special.logit(response))

    # NumPy's vectorised exp makes these several times quicker than log_expit and expit.
    @staticmethod
    def _log_success(eta: Array) -> Array:
        return floats(np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta))))

    @staticmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]:
        odds = np.exp(np.minimum(eta, 700))
        failure = 1 / (1 + odds)
        return failure, odds * failure * failure


class Probit(_Binomial):
    """P(success) = Φ(eta), the normal distribution function."""

    name = "probit"

    @staticmethod
    def response(eta: Array) -> Array:
        return floats(special.ndtr(eta))

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(special.ndtri(response))

    @staticmethod
    def _log_success(eta: Array) -> Array:
        return floats(special.log_ndtr(eta))

    @staticmethod
    def _success_derivatives(eta: Array) -> tuple[Array, Array]:
        ratio = np.exp(np.log(2) - LOG_2PI / 2) / special.erfcx(-eta / np.sqrt(2))
        curvature = ratio * (ratio + eta)
        if eta.min() < _FAR_TAIL:  # there, ratio + eta cancels and its series does not
            t = np.minimum(eta, _FAR_TAIL) ** -2
            curvature = np.where(eta < _FAR_TAIL, 1 - t * (1 - t * (6 - 50 * t)), curvature)
        return ratio, curvature


class Poisson(Family):
    """Expected events = exposure * exp(eta)."""

    name = "poisson"

    @staticmethod
    @np.errstate(over="ignore")
    def response(eta: Array) -> Array:
        return floats(np.exp(eta))

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(np.log(response))

    @cached_property
    def sides(self) -> Array:
        return -floats(self.y == 0)

    @cached_property
    def _saturated(self) -> tuple[Array, Array, Array]:
        """The log-likelihood at the observed rates; counts of at least 1, and their log rates."""
        count = np.maximum(self.y, 1)
        return log_poisson_pmf(self.y, self.y), count, np.log(count / self.sizes)

    @np.errstate(over="ignore")
    def log(self, eta: Array) -> Array:
        best, count, log_rate = self._saturated
        gap = eta - log_rate
        misfit = np.where(self.y > 0, count * (np.expm1(gap) - gap), np.exp(gap))
        return floats(best - misfit)

    def derivatives(self, eta: Array) -> tuple[Array, Array]:
        expected = self.variance(eta)
        return self.y - expected, expected

    @np.errstate(over="ignore")
    def variance(self, eta: Array) -> Array:
        return self.response(eta) if self.size is None else self.size * self.response(eta)


FAMILIES: dict[str, type[Family]] = {"logistic": Logistic, "probit": Probit, "poisson": Poisson}
