"""The posterior of a regression, in one form for every engine."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import Draws
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.held_out import CorrelatedErrors, FittedRows, fitted_rows
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.sample import Inputs, Sample
from bayescli.core.numerics.logs import log_sum
from bayescli.core.posterior import Posterior
from bayescli.core.sampling import Chains
from bayescli.core.sampling.reweighting import RowChecks, smoothed_weights, tail_shapes

INDEPENDENT_DRAWS = 4000  # from a posterior that is known in closed form


class RegressionPosterior(Posterior):
    """Its `names` are those of the coefficients."""

    moves: int = 0  # of any chains, among which the divergences were counted

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """Of the coefficients."""

    @property
    @abstractmethod
    def sample(self) -> Sample:
        """Joint draws, for the expected response of any rows."""

    @property
    def sample_values(self) -> Array:
        """The quantities of `draws`, with a row for each draw of the `sample`."""
        return self.draws[1]

    @property
    def predictive(self) -> Sample | CoefficientMixture:
        """What `predict` works from and `--save` keeps: a closed form, where there is one."""
        return self.sample

    @abstractmethod
    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        """Fit and leave-one-out for some of the `n` rows that were fitted, a few at a time."""

    def held_out(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[tuple[Array, Array]]:
        """Each row's log density given the others, and the shape of the tail that it rests on."""
        for part in self.row_checks(inputs, outcomes, n):
            yield part.log_density, np.zeros(len(part.log_density))


@dataclass(frozen=True, eq=False)
class SampledPosterior(RegressionPosterior):
    """Known through the chains that `mixed`, whose quantities start with the `names`.

    It has `joint` draws of all the effects, and any correlation of the `errors`.
    """

    names: Sequence[str]
    mixed: Chains
    joint: Sample
    divergences: int = 0
    moves: int = 0
    errors: CorrelatedErrors | None = None
    joint_values: Array | None = None  # if the joint draws are not the chains', in their order

    @property
    def marginals(self) -> list[Draws]:
        return [Draws(column) for column in self.mixed.pooled.T[: len(self.names)]]

    @property
    def draws(self) -> tuple[Sequence[str], Array]:
        return self.mixed.names, self.mixed.pooled

    @property
    def chains(self) -> Chains:
        return self.mixed

    @property
    def covariance(self) -> Array:
        return np.atleast_2d(np.cov(self.mixed.pooled[:, : len(self.names)].T))

    @property
    def sample(self) -> Sample:
        return self.joint

    @property
    def sample_values(self) -> Array:
        return self.mixed.pooled if self.joint_values is None else self.joint_values

    def row_checks(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[RowChecks]:
        return map(FittedRows.checks, fitted_rows(self.joint, self.errors, inputs, outcomes, n))

    def held_out(self, inputs: Inputs, outcomes: Outcomes, n: int) -> Iterator[tuple[Array, Array]]:
        for piece in fitted_rows(self.joint, self.errors, inputs, outcomes, n):
            loglik, leverage = piece.to_reweight()
            logs, shapes = smoothed_weights(-loglik)
            yield log_sum(logs + loglik, axis=0), tail_shapes(shapes, leverage)
