"""The Laplace approximation: a normal distribution at the posterior's mode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Normal
from bayescli.core.models.engines._newton import Iterate, chunks, converged, first_iterate
from bayescli.core.models.engines._quadratics import QuadraticRows
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.identification import near_maximum_likelihood
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import INDEPENDENT_DRAWS, RegressionPosterior
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.sampling.reweighting import RowChecks

_CHEAP_ROWS = 50_000


@dataclass(frozen=True)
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
