"""Logistic, probit and Poisson models, weighed by the Laplace approximation to their evidence."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.glm import (
    CovariancePrior,
    GlmData,
    IndependentPrior,
    LaplaceFit,
    fit_laplace,
    pointwise_loo,
)
from bayescli.core.models.mixture import MOST_DRAWS, CoefficientMixture
from bayescli.core.selection.results import ModelFit
from bayescli.core.selection.subsets import Subsets


class GlmSubsets(Subsets):
    """A covariance prior is that of the full model, and a subset takes its marginal."""

    def __init__(self, data: GlmData, prior: IndependentPrior | CovariancePrior) -> None:
        self._data, self._family, self._prior = data, data.family, prior
        self.n, self.centre, width = data.n, data.centres, len(data.names)
        self.to_reported = np.eye(width) if data.basis is None else data.basis
        self.seconds_per_fit = 1e-3 + data.n * (4e-7 + 2e-8 * width + 3e-10 * width**2)

    def _laplace(self, columns: Indices) -> LaplaceFit:
        prior = self._prior
        if isinstance(prior, CovariancePrior):
            prior = CovariancePrior(prior.covariance[np.ix_(columns, columns)])
        whole = len(columns) == len(self.centre)
        return fit_laplace(self._data if whole else self._data.subset(columns.tolist()), prior)

    def _loglik_of_nothing(self) -> float:
        return float(self._data.loglik(np.zeros(len(self.centre))))

    def fit(self, columns: Indices) -> ModelFit:
        scales, centre = self._data.scales[columns], self.centre[columns]
        if len(columns):
            fit = self._laplace(columns)
            mode, root, log_evidence = fit.working, fit.spread, fit.log_evidence
        else:
            mode, root, log_evidence = np.zeros(0), np.zeros((0, 0)), self._loglik_of_nothing()
        predictor = CoefficientMixture.of(
            self._family, mode / scales, root / scales[:, None], centre
        )
        return ModelFit(log_evidence, columns, predictor)

    def faithful(self, fit: ModelFit, share: float, seed: int) -> ModelFit:
        from bayescli.core.selection._draws import draws_if_poor  # which loads the samplers

        if not len(fit.columns):
            return fit
        rng = np.random.default_rng([seed, *fit.columns])
        working = draws_if_poor(self._laplace(fit.columns), math.ceil(share * MOST_DRAWS), rng)
        if working is None:
            return fit
        draws, centre = working / self._data.scales[fit.columns], self.centre[fit.columns]
        return replace(fit, predictor=CoefficientMixture.of_draws(self._family, draws, centre))

    def loo(self, models: Sequence[Indices]) -> Array:
        return floats(
            [
                pointwise_loo(self._laplace(own)).sum() if len(own) else self._loglik_of_nothing()
                for own in models
            ]
        )
