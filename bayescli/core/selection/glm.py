"""Logistic, probit and Poisson models, weighed by the Laplace approximation to their evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.engines import laplace
from bayescli.core.models.engines.departure import Departure
from bayescli.core.models.mixture import MOST_DRAWS, CoefficientMixture
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.core.selection.results import ModelFit
from bayescli.core.selection.subsets import Subsets


class GlmSubsets(Subsets):
    """The prior is that of the full model, and a subset takes its marginal."""

    def __init__(self, model: Model, prior: IndependentPrior | NormalPrior) -> None:
        self._model, self._prior, width = prior.on(model), prior, model.fixed.size
        self.n, self.centre, self.to_reported = model.n, model.fixed.centre, model.fixed.to_raw
        self.seconds_per_fit = 1e-3 + len(model.inputs) * (4e-7 + 2e-8 * width + 3e-10 * width**2)

    def _laplace(self, columns: Indices) -> laplace.LaplacePosterior:
        if len(columns) == len(self.centre):
            return laplace.fit(self._model)
        model = self._model.with_columns(columns)
        if isinstance(self._prior, NormalPrior):
            model = self._prior.marginal(columns).on(model)
        return laplace.fit(model)

    def fit(self, columns: Indices) -> ModelFit:
        posterior = self._laplace(columns)
        return ModelFit(posterior.log_evidence, columns, posterior.predictive)

    def corrected(self, fit: ModelFit, share: float, seed: int) -> ModelFit:
        departure, rng = (
            Departure(self._laplace(fit.columns)),
            np.random.default_rng([seed, *fit.columns]),
        )
        if (draws := departure.draws_if_poor(math.ceil(share * MOST_DRAWS), rng)) is None:
            return fit
        family, centre = self._model.family, self.centre[fit.columns]
        return replace(fit, predictor=CoefficientMixture.of_draws(family, draws, centre))

    def loo(self, models: Sequence[Indices]) -> Array:
        return floats([self._laplace(columns).loo for columns in models])
