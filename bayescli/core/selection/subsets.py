"""What a family of models offers for any subset of its columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.selection.dependence import Dependence
from bayescli.core.selection.results import (
    CoefficientMoments,
    ModelFit,
    RunningAverage,
    SubsetPosterior,
    ranked,
)
from bayescli.core.selection.space import ModelSpace

Advance = Callable[[float], None]


class Subsets(ABC):
    """Data and a prior. Coefficients are those of the working columns less `centre`.

    Every subset of columns is ascending, and keeps the intercept if there is one.
    """

    n: int
    centre: Array
    to_reported: Array  # takes coefficients of the working columns, uncentred, to reported ones
    seconds_per_fit: float  # a rough figure, from the sizes alone so that reruns agree

    @abstractmethod
    def fit(self, columns: Indices) -> ModelFit:
        """The model with just these columns."""

    @abstractmethod
    def loo(self, models: Sequence[Indices]) -> Array:
        """Each model's leave-one-out log predictive density; NaN if a row has none."""

    def corrected(self, fit: ModelFit, share: float, seed: int) -> ModelFit:
        """The same fit, unless it is an approximation too poor to predict from.

        Then it has draws instead, as many as a model with this `share` of probability needs.
        """
        return fit

    def reported(self, moments: CoefficientMoments) -> CoefficientMoments:
        """The moments of all the coefficients, in the data's own units."""
        mapping = self.to_reported - np.outer(self.to_reported[:, 0], self.centre)
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = mapping @ moments.covariance @ mapping.T
        return CoefficientMoments(mapping @ moments.mean, covariance, moments.noise_variance)


def visit_subsets(
    subsets: Subsets, dependence: Dependence, space: ModelSpace, keep: int, advance: Advance
) -> SubsetPosterior:
    """Fit every model in turn, and list the `keep` most probable. `advance` counts models."""
    average, logs = RunningAverage(space.starts[-1]), {}
    for model in space.models():
        columns = space.columns(model)
        if dependence.allows(columns[space.fixed :] - space.fixed):
            fit = subsets.fit(columns)
            logs[model] = fit.log_evidence + space.log_priors[model.bit_count()]
            average.add(fit.moments, columns, logs[model])
        advance(1)
    weights = floats(list(logs.values()))
    chances = np.exp(weights - weights.max())
    inclusion = np.minimum(chances @ np.array(list(map(space.terms, logs))) / chances.sum(), 1)
    best = ranked(list(logs), weights, average.log_total, keep)
    return SubsetPosterior(inclusion, average.moments, best, best, len(logs))
