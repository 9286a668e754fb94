"""The Laplace approximation: a normal distribution at the posterior's mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.models.engines._newton import Iterate, chunks, converged, first_iterate
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.identification import near_maximum_likelihood
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import INDEPENDENT_DRAWS, RegressionPosterior
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.numerics.hermite import logistic_normal_mean, normal_rule, poisson_lognormal_cdf
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling.reweighting import RowChecks

_ALONE = 1 - 1e-9  # a row with more leverage decides a coefficient by itself
_NODES = 24
_CHEAP_ROWS = 50_000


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


@dataclass(frozen=True, eq=False)
class QuadraticRows:
    """Some rows, each with a quadratic in place of its log-likelihood.

    The posterior of their linear predictors is `eta` plus standard normals times `directions`.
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

    @property
    def held_out(self) -> Array:
        """log p(y | the other rows); NaN where they say nothing about this one."""
        nodes, weights = normal_rule(6 if self.variance.max() < 0.02 else 40)
        shifts, (score, curvature) = nodes[:, None] * np.sqrt(self.variance), self.derivatives
        terms = self.outcomes.log(self.eta + shifts) - shifts * (score - curvature * shifts / 2)
        terms += np.log(weights)[:, None]
        surprise = score**2 * self.variance / self._cavity_share
        return floats(log_sum(terms, axis=0) + (np.log(self._cavity_share) - surprise) / 2)

    def checks(self) -> RowChecks:
        """At the mode. `fitted` is the expected count: for one trial, a probability."""
        outcomes, density = self.outcomes, self.held_out
        variance = self.variance / self._cavity_share
        pit = mid_cdf(outcomes, self.eta - self.derivatives[0] * variance, np.sqrt(variance))
        fitted = outcomes.expected(self.eta)
        residual = outcomes.family.residuals(outcomes, self.eta)
        return RowChecks(fitted, residual, self.leverage, pit, density, np.isnan(density))


@dataclass(frozen=True, eq=False)
class LaplacePosterior(RegressionPosterior):
    """`mode` is of the model's own columns, and `last` is where the search for it ended."""

    names: Sequence[str]
    mode: Array
    last: Iterate = field(repr=False)
    seed: int = 1
    count: int = INDEPENDENT_DRAWS

    @property
    def model(self) -> Model:
        """What was fitted."""
        return self.last.model

    @property
    def root(self) -> Array:
        """Its product with its transpose is the covariance about `mode`."""
        return self.last.covariance_root

    @cached_property
    def reported_root(self) -> Array:
        """The same in the data's own units."""
        return self.model.fixed.to_raw @ self.root

    @property
    def loglik(self) -> float:
        """At the mode: under a flat prior, the greatest."""
        return self.last.loglik + float(self.last.score @ (self.mode - self.last.coefficients))

    @property
    def log_evidence(self) -> float:
        """The likelihood times the prior at the mode, times the normal's volume. NaN if flat."""
        fixed = self.model.fixed
        if None in fixed.priors:
            return np.nan
        log_prior = np.linalg.slogdet(fixed.standardising)[1]
        log_prior -= (fixed.distances(self.mode) ** 2).sum() / 2
        return self.loglik + float(log_prior + np.log(abs(np.diag(self.root))).sum())

    @property
    def marginals(self) -> Normal:
        sds = np.hypot.reduce(np.abs(self.reported_root), axis=1, initial=0)
        return Normal(self.model.fixed.to_raw @ self.mode, sds)

    @property
    def covariance(self) -> Array:
        return self.reported_root @ self.reported_root.T

    @cached_property
    def sample(self) -> Sample:
        noise = np.random.default_rng(self.seed).standard_normal((self.count, len(self.names)))
        drawn = self.mode + noise @ self.root.T
        return Sample.plain(self.model.family, drawn, self.model.fixed.centre)

    @property
    def draws(self) -> tuple[Sequence[str], Array]:
        return self.names, self.sample.predictors[0].coefficients @ self.model.fixed.to_raw.T

    @property
    def predictive(self) -> CoefficientMixture:
        model = self.model
        return CoefficientMixture.of(model.family, self.mode, self.root, model.fixed.centre)

    def quadratics(self, model: Model | None = None) -> Iterator[QuadraticRows]:
        """A few at a time, of all the rows or of a `model` that has some of them."""
        for columns, outcomes, eta in chunks(model or self.model, self.mode):
            yield QuadraticRows(outcomes, eta, self.root.T @ columns)

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        part = Model.plain(outcomes, inputs.fixed - self.model.fixed.centre, offset=inputs.offset)
        return (rows.checks() for rows in self.quadratics(part))

    @property
    def prior_distances(self) -> tuple[Array, Array]:
        """The mean and the covariance, in units where the prior is standard normal."""
        root = self.model.fixed.standardising @ self.root
        return self.model.fixed.distances(self.mode), root @ root.T

    @property
    def loo(self) -> float:
        """The sum of each row's log density given all the others."""
        return float(sum(rows.held_out @ rows.outcomes.counts for rows in self.quadratics()))

    @property
    def dispersion(self) -> Dispersion:
        """Of the counts about their fit at the mode."""
        total = Dispersion(parameters=len(self.mode))
        for _, rows, eta in chunks(self.model, self.mode):
            total += rows.dispersion(rows.expected(eta))
        return total


def fit(model: Model, seed: int = 1, count: int = INDEPENDENT_DRAWS) -> LaplacePosterior:
    """Of fixed columns under normal priors, or under flat ones, which give maximum likelihood.

    Raises NoAnswerError if there is no single finite mode, or if it was not reached.
    """
    start = near_maximum_likelihood(model) if None in model.fixed.priors else first_iterate(model)
    last = converged(start)
    mode = floats(last.coefficients + last.step)
    if len(model.inputs) < _CHEAP_ROWS:  # one more pass gives the Hessian its last digits
        last = Iterate.at(model, mode)
    return LaplacePosterior(model.fixed.names, mode, last, seed, count)
