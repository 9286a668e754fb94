"""The posterior of a model, in one form for every engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Draws
from bayescli.core.models.families.base import Family
from bayescli.core.models.lone_levels import integrated_log, lone_rows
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

    @property
    def predictor(self) -> LinearPredictor | GlmPredictor | None:
        return None

    def _affordable(self, n: int) -> Sample:
        return self.joint.thinned(len(range(len(self.joint))[affordable(len(self.joint), n)]))

    def row_checks(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[RowChecks]:
        sample = self._affordable(n)
        for rows, eta in sample.pieces(inputs):
            own, further = outcomes.take(rows), sample.parameters
            fitted = own.expected(eta, *further).mean(axis=0)
            loglik, cdf = own.log(eta, *further), own.mid_cdf(eta, *further)
            y = np.where(own.censored, np.nan, own.y)  # a censored row has no residual
            yield reweighted_checks(y, fitted, _leverage(own, eta, further), loglik, cdf)

    def held_out(self, inputs: Inputs, outcomes: Family, n: int) -> Iterator[tuple[Array, Array]]:
        sample = self._affordable(n)
        lone = lone_rows(inputs) if len(outcomes.y) == n else []
        for rows, eta in sample.pieces(inputs):
            own, further = outcomes.take(rows), sample.parameters
            loglik, leverage = own.log(eta, *further), _leverage(own, eta, further)
            if len(places := np.flatnonzero(np.any([alone[rows] for alone in lone], axis=0))):
                at = rows.start + places
                masks, leverage[places] = [alone[at] for alone in lone], 0
                loglik[:, places] = integrated_log(
                    sample, inputs.take(at), outcomes.take(at), masks
                )
            logs, shapes = smoothed_weights(-loglik)
            yield log_sum(logs + loglik, axis=0), tail_shapes(shapes, leverage)


def _leverage(outcomes: Family, eta: Array, further: Sequence[Array]) -> Array:
    """The share of what is known about each row's eta that is its own."""
    curvature = outcomes.derivatives(eta, *further)[1].mean(axis=0)
    return floats(np.minimum(curvature * eta.var(axis=0), 1))
