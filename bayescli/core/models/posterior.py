"""The posterior of a model, in one form for every engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.families.base import Family
from bayescli.core.models.lone_levels import integrated_log, lone_rows, redrawn_eta
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.numerics.logs import log_sum
from bayescli.core.predictors import GlmPredictor, LinearPredictor
from bayescli.core.sampling import Chains
from bayescli.core.sampling.pareto import smoothed_weights
from bayescli.core.sampling.reweighting import RowChecks, affordable, reweighted_checks, tail_shapes

INDEPENDENT_DRAWS = 4000  # from a posterior that is known in closed form


class Posterior(ABC):
    """Of the coefficients `names`, in the data's own units, and of whatever else the model has."""

    names: Sequence[str]

    @property
    @abstractmethod
    def marginals(self) -> Distribution | Sequence[Distribution]:
        """One distribution whose parameters run over the coefficients, or one for each."""

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """Of the coefficients."""

    @property
    @abstractmethod
    def sample(self) -> Sample:
        """Joint draws, for the expected response of any rows."""

    @property
    @abstractmethod
    def draws(self) -> tuple[Sequence[str], Array]:
        """The names of the coefficients and then the parameters, and a column of draws of each."""

    @property
    def chains(self) -> Chains | None:
        """The Markov chains behind the draws, if there were any."""
        return None

    @property
    def predictor(self) -> LinearPredictor | GlmPredictor | None:
        """The posterior as version 1 of the saved models holds it, if that can."""
        return None

    @abstractmethod
    def row_checks(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[RowChecks]:
        """Fit and leave-one-out for some of the `n` rows that were fitted, a few at a time."""

    def held_out(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[tuple[Array, Array]]:
        """Each row's log density given the others, and the shape of the tail that it rests on."""
        for part in self.row_checks(inputs, outcomes, n):
            yield part.log_density, np.zeros(len(part.log_density))


@dataclass(frozen=True)
class DrawnPosterior(Posterior):
    """Known through Markov chains, whose quantities start with the coefficients."""

    names: Sequence[str]
    mixed: Chains
    joint: Sample
    divergences: int = 0
    moves: int = 0

    @property
    def marginals(self) -> list[Draws]:
        return [Draws(column) for column in self.mixed.pooled.T[: len(self.names)]]

    @property
    def covariance(self) -> Array:
        return np.atleast_2d(np.cov(self.mixed.pooled[:, : len(self.names)].T))

    @property
    def sample(self) -> Sample:
        return self.joint

    @property
    def draws(self) -> tuple[Sequence[str], Array]:
        return self.mixed.names, self.mixed.pooled

    @property
    def chains(self) -> Chains:
        return self.mixed

    def _pieces(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator["_Piece"]:
        draws = range(len(self.joint))[affordable(len(self.joint), n)]
        sample = self.joint.thinned(len(draws))
        lone = lone_rows(inputs) if len(outcomes.y) == n else []
        for rows, eta in sample.pieces(inputs):
            own = [alone[rows] for alone in lone]
            yield _Piece(sample, inputs.take(rows), outcomes.take(rows), eta, own)

    def row_checks(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[RowChecks]:
        return (piece.checks() for piece in self._pieces(inputs, outcomes, n))

    def held_out(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[tuple[Array, Array]]:
        for piece in self._pieces(inputs, outcomes, n):
            loglik, leverage = piece.to_reweight()
            logs, shapes = smoothed_weights(-loglik)
            yield log_sum(logs + loglik, axis=0), tail_shapes(shapes, leverage)


@dataclass(frozen=True)
class _Piece:
    """A few fitted rows. `lone` has, for each grouping factor, those alone in their level."""

    sample: Sample
    inputs: Inputs
    outcomes: Family
    eta: Array
    lone: list[Mask]

    @cached_property
    def _leverage(self) -> Array:
        """The share of what is known about each row's eta that is its own."""
        curvature = self.outcomes.derivatives(self.eta, *self.sample.parameters)[1].mean(axis=0)
        return floats(np.minimum(curvature * self.eta.var(axis=0), 1))

    @cached_property
    def _alone(self) -> tuple[Indices, Inputs, list[Mask]]:
        at = np.flatnonzero(np.any(self.lone, axis=0))
        return at, self.inputs.take(at), [alone[at] for alone in self.lone]

    def to_reweight(self) -> tuple[Array, Array]:
        """The log-likelihoods and leverages, without the effects that are one row's alone."""
        loglik = self.outcomes.log(self.eta, *self.sample.parameters)
        leverage, (at, inputs, lone) = self._leverage.copy(), self._alone
        if len(at):
            loglik[:, at] = integrated_log(self.sample, inputs, self.outcomes.take(at), lone)
            leverage[at] = 0
        return loglik, leverage

    def checks(self) -> RowChecks:
        """A censored row has no residual."""
        outcomes, further = self.outcomes, self.sample.parameters
        eta, weights, (at, inputs, lone) = self.eta.copy(), np.ones_like(self.eta), self._alone
        if len(at):
            eta[:, at], weights[:, at] = redrawn_eta(self.sample, inputs, lone)
        y = np.where(outcomes.censored, np.nan, outcomes.y)
        fitted = outcomes.expected(self.eta, *further).mean(axis=0)
        (loglik, leverage), cdf = self.to_reweight(), outcomes.mid_cdf(eta, *further)
        checks = reweighted_checks(y, fitted, leverage, loglik, cdf, weights)
        return replace(checks, leverage=self._leverage)
