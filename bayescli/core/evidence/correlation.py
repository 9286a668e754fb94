"""No correlation, against a stretched beta prior on it, for pairs from a bivariate normal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core._arguments import require_positive
from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log, log_cosh, log_rising
from bayescli.core.numerics.quadrature import integrate
from bayescli.core.numerics.shortest import Marginal
from bayescli.core.numerics.trapezoid import posterior_grid
from bayescli.core.sides import Alternative, direction
from bayescli.errors import InputError, NoAnswerError

_SERIES_FROM = 30  # SciPy's 2F1 overflows for a large c, where the plain series is quick
_SERIES_TERMS = 40
_DEPTH = 60  # the integrand is followed until it has fallen by exp(-60)
_EDGES = floats([-30, -14, -8, -5, -2.5, 0, 2.5, 5, 8, 14, 30])
_SCAN = np.append(np.arange(-12.0, 13.0), _EDGES)


def _log_hypergeometric(c: float, x: Array) -> Array:
    """log 2F1(1/2, 1/2; c; x) for x from 0 to 1."""
    if c < _SERIES_FROM:
        return log(special.hyp2f1(0.5, 0.5, c, x))
    k = np.arange(_SERIES_TERMS)
    coefficients = np.cumprod((k + 0.5) ** 2 / ((c + k) * (k + 1)))
    telling = coefficients[coefficients > 1e-17 * coefficients[0]]
    return floats(np.log1p(x * np.polyval(telling[::-1], x)))


@dataclass(frozen=True)
class Correlation:
    """Pearson's r in `n` pairs."""

    r: float
    n: int

    def __post_init__(self) -> None:
        if self.n < 3:
            raise InputError(
                f"A correlation needs at least 3 pairs, since any 2 lie on a line, but n is "
                f"{self.n}. Give more data."
            )
        if not abs(self.r) <= 1:
            raise InputError(f"r must be from -1 to 1, but is {self.r:g}.")

    @classmethod
    def of(cls, batches: Iterable[Array], names: tuple[str, str] = ("x", "y")) -> "Correlation":
        """From batches of rows with two columns, and perhaps a third of how often each occurs.

        Points on a line give exactly 1 or -1.
        """
        factor, origin, n = np.zeros((3, 3)), None, 0
        for batch in batches:
            pairs, counts = batch[:, :2], batch[:, 2:].prod(axis=1, keepdims=True)
            origin = pairs[0] if origin is None else origin
            rows = np.sqrt(counts) * np.column_stack([np.ones(len(pairs)), pairs - origin])
            factor, n = floats(np.linalg.qr(np.vstack([factor, rows]), "r")), n + int(counts.sum())
        spreads = abs(factor[1, 1]), math.hypot(*factor[1:, 2])
        if n < 3 or all(spreads):
            r = np.sign(factor[1, 1]) * factor[1, 2] / (spreads[1] or 1)
            return cls(float(r), n)
        raise NoAnswerError(
            f"Column '{names[spreads.index(0)]}' is constant, so it has no correlation with "
            "anything. Choose a column that varies."
        )

    @property
    def t(self) -> float:
        """The classical statistic, which has n - 2 degrees of freedom."""
        with np.errstate(divide="ignore"):
            return float(self.r * np.sqrt((self.n - 2) / floats((1 - self.r) * (1 + self.r))))

    def log_likelihood_ratio(self, rho: ArrayLike) -> Array:
        """log[p(r | rho) / p(r | 0)], exactly, for rho between -1 and 1."""
        return self._log_posterior(floats(np.arctanh(rho)), shape=0)

    def _log_posterior(self, z: Array, shape: float) -> Array:
        """That ratio times (1 - rho²)^shape, at z = atanh(rho), where ±1 keep their digits."""
        r, n = self.r, self.n
        product, log_scale = r * np.tanh(z), log_cosh(z)
        near_one = np.logaddexp(log((1 - r) / 2) + z, log((1 + r) / 2) - z) - log_scale
        log_gap = np.where(product < 0.5, np.log1p(-np.minimum(product, 0.5)), near_one)
        series = _log_hypergeometric(n - 0.5, (1 + product) / 2) - self._null_series
        return floats(series - (n - 1 + 2 * shape) * log_scale - (n - 1.5) * log_gap)

    @cached_property
    def _null_series(self) -> Array:
        return _log_hypergeometric(self.n - 0.5, floats(0.5))


def _integration_limit(data: Correlation, shape: float, side: int) -> float:
    """How far in z the integrand matters."""
    if abs(data.r) < 1 or data.r * side < 0:
        return _DEPTH
    decay = 2 * shape + 2 - data.n
    if decay <= 0:
        raise NoAnswerError(
            f"The correlation is exactly {data.r:g} in {data.n} pairs, so the Bayes factor is "
            "infinite. Check whether one column is computed from the other, or r was rounded."
        )
    return _DEPTH + _DEPTH / decay


def _breakpoints(data: Correlation, shape: float, reach: float, widths: Array) -> Array:
    """Values of z from -reach to reach, most of them so many `widths` from the likely peak."""
    weight = data.n + 2 * shape
    near = math.atanh(data.r * min(data.n / weight, 1 - 1e-15)) + widths / math.sqrt(weight)
    return np.unique(np.append(near.clip(-reach, reach), [-reach, -20, 0, 20, reach]))


def correlation_log_bf(
    data: Correlation, kappa: float = 1.0, alternative: Alternative = "two-sided"
) -> float:
    """log BF10 for (1 + rho) / 2 ~ beta(1/kappa, 1/kappa), cut to the alternative's side."""
    require_positive(kappa=kappa)
    shape, side = 1 / kappa, direction(alternative)
    reach = _integration_limit(data, shape, side)
    # The integrand has one peak, between 0 and atanh(r).
    edges = _breakpoints(data, shape, reach, _EDGES)
    integral = integrate(partial(data._log_posterior, shape=shape), edges[edges * side >= 0])
    log_area = special.gammaln(0.5) - log_rising(shape, 0.5) - abs(side) * math.log(2)
    return float(integral.log_value - log_area)


def correlation_posterior(data: Correlation, kappa: float = 1.0) -> Marginal | None:
    """The true correlation under the two-sided prior; None if a perfect one makes it improper."""
    require_positive(kappa=kappa)
    shape = 1 / kappa
    try:
        reach = _integration_limit(data, shape, 0)
    except NoAnswerError:
        return None
    scan = _breakpoints(data, shape, reach, _SCAN)
    step = 0.4 / math.sqrt(data.n + 2 * shape) if abs(data.r) < 1 else 0.4
    grid = posterior_grid(
        partial(data._log_posterior, shape=shape), scan, widest_step=step, tolerance=1e-6
    )
    return None if grid is None else grid.marginal(np.tanh)
