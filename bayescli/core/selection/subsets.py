"""The evidence and the posterior of a regression on any subset of its columns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TypeAlias

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.linear import Fit, Hyper, Summary, fit_g, fit_normal, fit_ridge, least_squares
from bayescli.core.linear.diagnostics import diagnose
from bayescli.core.linear.summary import lengths
from bayescli.core.models.engines import laplace
from bayescli.core.models.engines.laplace_check import LaplaceCheck
from bayescli.core.models.mixture import MOST_DRAWS, CoefficientMixture
from bayescli.core.models.model import Model
from bayescli.core.models.priors import IndependentPrior, NormalPrior
from bayescli.core.selection.results import (
    CoefficientMoments,
    ModelFit,
)
from bayescli.errors import NoAnswerError

Rows: TypeAlias = Callable[[], Iterable[tuple[Array, Array, Array | None]]]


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
    def scores(self, models: Sequence[Indices]) -> Array:
        """Each model's log evidence, and its leave-one-out log density: NaN if a row has none."""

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


@dataclass(frozen=True)
class GPrior:
    """Zellner's prior on the slopes of each model."""

    g: float

    def widened(self, factor: float) -> "GPrior":
        """The prior with `factor` times the spread."""
        return GPrior(self.g * factor**2)


@dataclass(frozen=True)
class RidgePrior:
    """Without `lambda_`, each model finds its own by `hyper`, as `fit_ridge` does."""

    lambda_: float | None = None
    hyper: Hyper = "ml2"
    standardize: bool = True

    def widened(self, factor: float) -> "RidgePrior":
        """The prior with `factor` times the spread; that of λ = 1 if λ is not fixed."""
        return replace(self, lambda_=(self.lambda_ or 1) / factor**2)


LinearPrior: TypeAlias = GPrior | RidgePrior | NormalPrior


class LinearSubsets(Subsets):
    """`rows` yields batches of the working matrix, the response and any counts, for `scores`.

    The log evidence is relative to the model without slopes, except under the normal prior.
    """

    def __init__(self, summary: Summary, prior: LinearPrior, sigma: float | None, rows: Rows):
        if sigma is None and not lengths(summary.centred[:, -1]):
            raise NoAnswerError(
                "The response never varies, so no model explains it better than another. "
                "Check the column, or give --sigma."
            )
        self.summary, self.prior, self.sigma, self._rows = summary, prior, sigma, rows
        self.n, self.to_reported = summary.n, summary.basis.to_reported
        self.centre = np.where(isinstance(prior, NormalPrior), 0, summary.centre)
        searches = isinstance(prior, RidgePrior) and prior.lambda_ is None
        integrates = isinstance(prior, NormalPrior) and sigma is None
        overhead = 6e-3 if searches or integrates else 7e-4
        self.seconds_per_fit = overhead + 1e-9 * len(self.centre) ** 3

    def _solved(self, columns: Indices) -> tuple[Fit, float]:
        summary, prior, sigma = self.summary.with_columns(columns), self.prior, self.sigma
        if isinstance(prior, NormalPrior):
            marginal = prior.marginal(columns)
            fit = fit_normal(summary, marginal.mean, marginal.root, sigma)
            return fit, fit.log_evidence
        if isinstance(prior, GPrior):
            fit = fit_g(least_squares(summary), prior.g, sigma)
        else:
            fit = fit_ridge(summary, **asdict(prior), sigma=sigma)
        if np.isnan(fit.log_bf10):
            raise NoAnswerError(
                "A model fits the response exactly, so its evidence grows without end as lambda "
                "falls. Give --lambda or --sigma, or use --prior g."
            )
        return fit, fit.log_bf10

    def fit(self, columns: Indices) -> ModelFit:
        fit, log_evidence = self._solved(columns)
        return ModelFit(log_evidence, columns, fit.predictor)

    def scores(self, models: Sequence[Indices]) -> Array:
        fits, evidence = zip(*map(self._solved, models), strict=True)
        loo = np.zeros(len(models))
        for matrix, response, counts in self._rows():
            for place, (fit, columns) in enumerate(zip(fits, models, strict=True)):
                logs = diagnose(fit, matrix[:, columns], response).log_density
                loo[place] += logs.sum() if counts is None else logs @ counts
        return np.column_stack([evidence, loo])


class GlmSubsets(Subsets):
    """Logistic, probit and Poisson models, by the Laplace approximation to their evidence.

    The prior is that of the full model, and a subset takes its marginal.
    """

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
        check = LaplaceCheck(self._laplace(fit.columns))
        rng = np.random.default_rng([seed, *fit.columns])
        if (draws := check.draws_if_poor(math.ceil(share * MOST_DRAWS), rng)) is None:
            return fit
        family, centre = self._model.family, self.centre[fit.columns]
        return replace(fit, predictor=CoefficientMixture.of_draws(family, draws, centre))

    def scores(self, models: Sequence[Indices]) -> Array:
        return floats([(fit.log_evidence, fit.loo) for fit in map(self._laplace, models)])
