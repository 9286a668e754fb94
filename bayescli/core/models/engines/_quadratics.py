"""Rows under the Laplace approximation, in which each one's log-likelihood is a quadratic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.numerics.hermite import logistic_normal_mean, normal_rule, poisson_lognormal_cdf
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.reweighting import RowChecks

_ALONE = 1 - 1e-9  # a row with more leverage decides a coefficient by itself
_NODES = 24


def _cdf_over(outcomes: Outcomes, count: Array, mean: Array, sd: Array) -> Array:
    """P(Y ≤ count) for a count from 0 to one less than the trials, averaged over a normal eta."""
    if outcomes.family.takes == "exposure":
        return poisson_lognormal_cdf(count, mean + np.log(outcomes.sizes), sd)
    if outcomes.size is None:
        probit = outcomes.family.name == "probit"
        return special.ndtr(-mean / np.hypot(1, sd)) if probit else logistic_normal_mean(-mean, sd)
    nodes, weights = normal_rule(_NODES)
    a, b = count + 1, outcomes.size - count
    terms = outcomes.cdf(count, mean + nodes[:, None] * sd)
    # Y ≤ count when a beta(a, b) exceeds the probability: sum over the narrower of the two.
    wide = sd**2 * a * b / (a + b) > 1
    cuts = outcomes.family.link(special.betaincinv(a[wide], b[wide], special.ndtr(nodes)[:, None]))
    terms[:, wide] = special.ndtr((cuts - mean[wide]) / sd[wide])
    return floats(weights @ terms)


def mid_cdf(outcomes: Outcomes, eta: Array, sd: Array) -> Array:
    """P(Y < y) + P(Y = y) / 2, averaged over a normal about `eta` with this `sd`."""
    most = np.inf if outcomes.family.takes == "exposure" else outcomes.sizes

    def cdf(count: Array) -> Array:
        inside = np.clip(count, 0, most - 1)
        areas = _cdf_over(outcomes, inside, np.nan_to_num(eta), np.nan_to_num(sd))
        return np.where(count < 0, 0.0, np.where(count < most, areas, 1.0))

    return np.where(np.isnan(eta), np.nan, (cdf(outcomes.y - 1) + cdf(outcomes.y)) / 2)


@dataclass(frozen=True)
class QuadraticRows:
    """The posterior of their linear predictors is `eta` plus standard normals times `directions`.

    Dividing that by a row's own quadratic leaves the cavity: what the other rows say of it.
    """

    outcomes: Outcomes
    eta: Array
    directions: Array

    @cached_property
    def variance(self) -> Array:
        """Of each linear predictor."""
        return floats(np.einsum("ij,ij->j", self.directions, self.directions))

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The score and the curvature of each row."""
        return self.outcomes.derivatives(self.eta)

    @cached_property
    def leverage(self) -> Array:
        """The share of what is known about each row's linear predictor that is its own."""
        return self.derivatives[1] * self.variance

    @cached_property
    def _cavity_share(self) -> Array:
        return np.where(self.leverage < _ALONE, 1 - self.leverage, np.nan)

    def beyond_quadratic(self, shifts: Array) -> Array:
        """The log-likelihood at eta + shifts, less its linear and quadratic terms."""
        score, curvature = self.derivatives
        return self.outcomes.log(self.eta + shifts) - shifts * (score - curvature * shifts / 2)

    @property
    def held_out(self) -> Array:
        """log p(y | the other rows); NaN where they say nothing about this one."""
        nodes, weights = normal_rule(6 if self.variance.max() < 0.02 else 40)
        shifts = nodes[:, None] * np.sqrt(self.variance)
        terms = self.beyond_quadratic(shifts) + np.log(weights)[:, None]
        surprise = self.derivatives[0] ** 2 * self.variance / self._cavity_share
        return floats(log_sum(terms, axis=0) + (np.log(self._cavity_share) - surprise) / 2)

    def checks(self) -> RowChecks:
        """At the mode. `fitted` is the expected count: for one trial, a probability."""
        outcomes, variance, density = (
            self.outcomes,
            self.variance / self._cavity_share,
            self.held_out,
        )
        pit = mid_cdf(outcomes, self.eta - self.derivatives[0] * variance, np.sqrt(variance))
        fitted, residual = outcomes.expected(self.eta), outcomes.residuals(self.eta)
        return RowChecks(fitted, residual, self.leverage, pit, density, np.isnan(density))
