"""Linear models under the g, ridge and normal priors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.linear import (
    Basis,
    Fit,
    Hyper,
    Summary,
    fit_g,
    fit_normal,
    fit_ridge,
    least_squares,
)
from bayescli.core.linear.diagnostics import diagnose
from bayescli.core.linear.summary import lengths
from bayescli.core.models.priors import NormalPrior
from bayescli.core.selection.results import ModelFit
from bayescli.core.selection.subsets import Subsets
from bayescli.errors import NoAnswerError

Rows: TypeAlias = Callable[[], Iterable[tuple[Array, Array, Array | None]]]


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


def part_of(summary: Summary, columns: Indices) -> Summary:
    """The summary of the same rows with only these columns, the intercept among them."""
    whole, both = summary.basis, np.ix_(columns, columns)
    names = [whole.names[column] for column in columns]
    maps = whole.to_reported[both], whole.to_working[both]
    kept = np.concatenate([[0], columns[summary.slopes] + (not whole.has_intercept), [-1]])
    basis = Basis(names, whole.has_intercept, *maps, whole.rounding[columns])
    return replace(summary, basis=basis, root=floats(np.linalg.qr(summary.root[:, kept], mode="r")))


def _normal(summary: Summary, mean: Array, root: Array, sigma: float | None) -> tuple[Fit, float]:
    fit = fit_normal(summary, mean, root, sigma)
    if sigma is not None:
        return fit, fit.log_evidence
    # Bayes' rule at one node of the even grid of log σ², on which the prior is flat.
    top, step = int(fit.log_weights.argmax()), 2 * np.log(fit.noise[1] / fit.noise[0])
    at_top = fit_normal(summary, mean, root, float(fit.noise[top])).log_evidence
    return fit, float(at_top + np.log(step) - fit.log_weights[top])


class LinearSubsets(Subsets):
    """`rows` yields batches of the working matrix, the response and any counts, for `loo`.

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
        self.centre = np.zeros(len(self.to_reported))
        if summary.has_intercept and not isinstance(prior, NormalPrior):
            self.centre[1:] = summary.means
        searches = isinstance(prior, RidgePrior) and prior.lambda_ is None
        integrates = isinstance(prior, NormalPrior) and sigma is None
        self.seconds_per_fit = (6e-3 if searches or integrates else 7e-4) + 1e-9 * len(
            self.centre
        ) ** 3

    def _solved(self, columns: Indices) -> tuple[Fit, float]:
        summary, prior, sigma = part_of(self.summary, columns), self.prior, self.sigma
        if isinstance(prior, NormalPrior):
            marginal = prior.marginal(columns)
            return _normal(summary, marginal.mean, marginal.root, sigma)
        if isinstance(prior, GPrior):
            fit = fit_g(least_squares(summary), prior.g, sigma)
        else:
            standardize = prior.standardize
            fit = fit_ridge(
                summary, prior.lambda_, prior.hyper, standardize=standardize, sigma=sigma
            )
        if np.isnan(fit.log_bf10):
            raise NoAnswerError(
                "A model fits the response exactly, so its evidence grows without end as lambda "
                "falls. Give --lambda or --sigma, or use --prior g."
            )
        return fit, fit.log_bf10

    def fit(self, columns: Indices) -> ModelFit:
        fit, log_evidence = self._solved(columns)
        return ModelFit(log_evidence, columns, fit.predictor)

    def loo(self, models: Sequence[Indices]) -> Array:
        fits, totals = [self._solved(columns)[0] for columns in models], np.zeros(len(models))
        for matrix, response, counts in self._rows():
            pairs = zip(fits, models, strict=True)
            each = floats(
                [diagnose(fit, matrix[:, columns], response).log_density for fit, columns in pairs]
            )
            totals += each.sum(axis=1) if counts is None else each @ counts
        return totals
