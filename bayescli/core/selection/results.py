"""What is known of one candidate model, and of many together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.mixture import CoefficientMixture


class CoefficientMoments(NamedTuple):
    """The mean and covariance of some coefficients, and the mean of σ² in a linear model."""

    mean: Array
    covariance: Array
    noise_variance: float


@dataclass(frozen=True)
class ModelFit:
    """One model's log evidence, and its posterior on just its own `columns` of the full matrix."""

    log_evidence: float
    columns: Indices
    predictor: CoefficientMixture

    @property
    def moments(self) -> CoefficientMoments:
        """The variances are NaN where the tails are too heavy for them."""
        [part], weights = self.predictor.parts, self.predictor.weights
        stretch, noise_variance = 1.0, 0.0
        if self.predictor.noise is not None:
            stretch = 1 / (1 - 2 / self.predictor.df) if self.predictor.df > 2 else np.nan
            noise_variance = stretch * float(weights @ self.predictor.noise**2)
        mean = weights @ part.means
        within = (part.axes * (weights @ part.scales**2)) @ part.axes.T
        between = ((part.means - mean).T * weights) @ (part.means - mean)
        return CoefficientMoments(mean, stretch * within + between, noise_variance)


@dataclass(frozen=True)
class Search:
    """The terms of each model that MCMC drew (chains, draws, terms), and how well it mixed.

    `mcse` is the standard error of each inclusion probability.
    """

    drawn: Mask
    rhat_max: float
    ess_min: float
    mcse: Array


@dataclass(frozen=True)
class SubsetPosterior:
    """The posterior over the subsets of terms. Its `moments` count an absent coefficient as 0.

    `probabilities` are those of the most probable models, in order, out of `count` that are
    possible, or that a search has tried. `shares` are the greatest weights behind the moments:
    the same, except that a search weighs a model by how often it was drawn.
    """

    inclusion: Array
    moments: CoefficientMoments
    probabilities: dict[int, float]
    shares: dict[int, float]
    count: int
    search: Search | None = None


class RunningAverage:
    """The moments of a mixture over `width` columns, whose parts come one at a time."""

    def __init__(self, width: int) -> None:
        self.moments = CoefficientMoments(np.zeros(width), np.zeros((width, width)), 0.0)
        self.log_total = -np.inf

    def add(self, part: CoefficientMoments, columns: Indices, log_weight: float) -> None:
        """Mix in a part whose other coefficients are 0."""
        log_total = float(np.logaddexp(self.log_total, log_weight))
        old, new = np.exp(self.log_total - log_total), np.exp(log_weight - log_total)
        mean, covariance, noise_variance = self.moments
        shift = -mean
        shift[columns] += part.mean
        mean, covariance = old * mean, old * (covariance + np.outer(new * shift, shift))
        mean[columns] += new * part.mean
        covariance[np.ix_(columns, columns)] += new * part.covariance
        noise_variance = old * noise_variance + new * part.noise_variance
        self.moments = CoefficientMoments(mean, covariance, noise_variance)
        self.log_total = log_total


def ranked(models: Sequence[int], logs: Array, log_total: float, most: int) -> dict[int, float]:
    """The `most` models of greatest weight, with their probabilities. Ties go to earlier terms."""
    order = sorted(range(len(models)), key=lambda i: (-round(float(logs[i]), 9), models[i]))[:most]
    chances = floats(np.exp(logs[order] - log_total)).tolist()
    return dict(zip((models[i] for i in order), chances, strict=True))
