"""The priors under which a linear model's evidence follows from a triangular factor alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.linear.summary import lengths
from bayescli.core.selection.collinearity import Collinearity, square_triangle
from bayescli.core.selection.results import CoefficientMoments
from bayescli.core.selection.subsets import GPrior, LinearSubsets, RidgePrior, Subsets

Squares = TypeVar("Squares", float, Array)


@dataclass(frozen=True)
class Conjugate:
    """log BF = `log_fit`(residual sum of squares) - `log_penalty`(pivots), for any subset.

    `factor` is that of the slope columns and of y in units of its own length, `unit`. For ridge,
    the prior is more rows of it, and `log_scales` is the log diagonal of those rows.
    """

    subsets: LinearSubsets
    factor: Array
    least_pivots: Array
    unit: float
    g: float = np.inf
    log_scales: Array | None = None

    @classmethod
    def of(cls, subsets: Subsets, dependence: Collinearity) -> "Conjugate | None":
        """For the g-prior, or ridge with a fixed λ on independent columns. Otherwise None."""
        if not isinstance(subsets, LinearSubsets):
            return None
        prior, factor = subsets.prior, dependence.factor.copy()
        unit = float(lengths(factor[:, -1])) or 1.0
        factor[:, -1] /= unit
        if isinstance(prior, GPrior):
            return cls(subsets, factor, dependence.least_pivots, unit, prior.g)
        summary = subsets.summary
        if not isinstance(prior, RidgePrior) or prior.lambda_ is None:
            return None
        if dependence.groups or summary.constant.any():
            return None
        raw = summary.basis.to_reported[summary.slopes, summary.slopes]
        rows = np.sqrt(prior.lambda_) * (np.diag(summary.sds) if prior.standardize else raw)
        factor = square_triangle(np.vstack([factor, np.pad(rows, ((0, 0), (0, 1)))]))
        log_scales = np.log(abs(rows.diagonal()))
        return cls(subsets, factor, np.zeros(len(rows)), unit, log_scales=log_scales)

    @cached_property
    def shrink(self) -> float:
        """The posterior mean of the slopes, as a share of what the factor solves for."""
        return 1 / (1 + 1 / self.g)

    @cached_property
    def _df(self) -> int:
        return self.subsets.n - self.subsets.summary.has_intercept

    @cached_property
    def _whole(self) -> float:
        return float((self.factor[:, -1] ** 2).sum())

    def _residual_ss(self, rss: Squares) -> Squares:
        return self.shrink * rss + 1 / (1 + self.g)

    def log_fit(self, rss: Squares) -> Squares:
        """What the log Bayes factor gains from a residual sum of squares below 1."""
        if self.subsets.sigma is None:
            logs: Squares = np.log(self._residual_ss(rss))
            return -self._df / 2 * logs
        return self.shrink * (self._whole - rss) * (self.unit / self.subsets.sigma) ** 2 / 2

    def steepness(self, rss: float) -> float:
        """At least as much as `log_fit` falls for each unit of the residual sum of squares."""
        if self.subsets.sigma is None:
            return self._df / 2 / self._residual_ss(rss)
        return (self.unit / self.subsets.sigma) ** 2 / 2

    def log_penalty(self, pivots: Array, slopes: Indices | slice) -> Array:
        """What it pays for these slope columns, whose pivots run along the first axis."""
        if self.log_scales is None:
            return floats(len(pivots) / 2 * np.log1p(self.g))
        return floats(np.log(pivots).sum(axis=0) - self.log_scales[slopes].sum())

    def noise_variance(self, rss: Array) -> Array:
        """The posterior mean of σ², in the units of the factor; NaN if it is infinite."""
        if self.subsets.sigma is not None:
            return np.full_like(rss, (self.subsets.sigma / self.unit) ** 2)
        return self._residual_ss(rss) / (self._df - 2 if self._df > 2 else np.nan)

    def _triangle(self, slopes: Indices) -> Array:
        """The factor of these slope columns and y, with scratch below its diagonal."""
        from scipy.linalg.lapack import dgeqrf  # a search calls this often, and NumPy's is slower

        return floats(dgeqrf(self.factor.T[[*slopes.tolist(), -1]].T, overwrite_a=True)[0])

    def log_evidence(self, slopes: Indices) -> float:
        """The log Bayes factor of one subset; -inf if it is collinear."""
        pivots = abs(self._triangle(slopes).diagonal())
        if (pivots[:-1] <= self.least_pivots[slopes]).any():
            return -np.inf
        return float(self.log_fit(pivots[-1] ** 2) - self.log_penalty(pivots[:-1], slopes))

    def slope_moments(self, slopes: Indices) -> CoefficientMoments:
        """The posterior of one subset's slopes, in the units of the factor."""
        triangle, count = self._triangle(slopes), len(slopes)
        inverse = np.linalg.inv(np.triu(triangle[:count, :count]))
        noise = float(self.noise_variance(floats(triangle[count, count] ** 2)))
        mean = self.shrink * inverse @ triangle[:count, count]
        return CoefficientMoments(mean, self.shrink * noise * inverse @ inverse.T, noise)

    def moments(self, mean: Array, covariance: Array, noise_variance: float) -> CoefficientMoments:
        """From the slopes in the factor's units, to all the coefficients in those of y."""
        mean, covariance = self.unit * mean, self.unit**2 * covariance
        noise_variance *= self.unit**2
        summary = self.subsets.summary
        if summary.has_intercept:
            mean, covariance = np.append(summary.response_mean, mean), np.pad(covariance, (1, 0))
            covariance[0, 0] = noise_variance / summary.n
        return CoefficientMoments(mean, covariance, noise_variance)
