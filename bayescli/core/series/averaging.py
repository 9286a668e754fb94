"""Weighs smoothing models by their evidence, by adaptive multiple importance sampling.

Cornuet, Marin, Mira and Robert (2012): each round's points come from a normal fitted to the
earlier ones, and all are weighed against the mixture of the rounds' proposals. A few coordinates
of each point come from the prior instead, or a long series would stay with its first good model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.series.models import SmoothingModels, SolvedModels

TEMPERING = 0.75  # a power of the evidence, since no model is quite true
_FIRST_ROUND, _LATER_ROUND, _MOST_ROUNDS = 128, 64, 16
_EARLY_ROUNDS = 4
_ENOUGH = 10  # effective models
_FROM_PRIOR = 2  # coordinates of a point, on average
_SCALE_PRIOR = {1: 0.25, 0.5: 0.5, 0: 0.25}


@dataclass(frozen=True)
class ModelAverage:
    """Models, with a weight for each on each scale. The weights add up to 1."""

    solved: SolvedModels
    weights: Array

    def resampled(self, count: int) -> tuple[Indices, Indices]:
        """Models and scales of equal weight, in order of scale, by systematic resampling."""
        cumulative = np.cumsum(self.weights.T)
        chosen = np.searchsorted(cumulative, (np.arange(count) + 0.5) / count)
        scales, models = np.divmod(chosen, len(self.weights))
        return models, scales


@cache
def _design(count: int, dimensions: int, round_: int) -> tuple[Array, Array]:
    """Two Latin hypercubes, normal and uniform. They are fixed, so no seed changes the models."""
    ranks = np.random.default_rng(round_).random((2, count, dimensions)).argsort(axis=1)
    return floats(ndtri((ranks[0] + 0.5) / count)), floats((ranks[1] + 0.5) / count)


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max())
    return floats(weights / weights.sum())


def _effective(weights: Array) -> float:
    return float(1 / (weights @ weights))


def _proposal(points: Array, log_weights: Array) -> tuple[Array, Array]:
    """The mean and sd of the points, under weights flattened until several of them count."""
    for power in 0.7 ** np.arange(60):
        weights = _normalised(power * log_weights)
        if _effective(weights) >= 5:
            break
    mean = weights @ points
    return mean, np.clip(1.1 * np.sqrt(weights @ (points - mean) ** 2), 0.03, 1.2)


def averages(models: SmoothingModels) -> Iterator[ModelAverage]:
    """Draws models until enough share the weight. If that takes long, a rough average is first."""
    size, most_rounds = models.dimensions, _MOST_ROUNDS + models.controls.shape[1] // 2
    by_scale = np.log([_SCALE_PRIOR[scale.power] for scale in models.scales])
    rounds = [models.solve(_design(_FIRST_ROUND, size, 0)[0])]
    proposals, share = np.empty((2, 0, size)), _FROM_PRIOR / size
    while True:
        points = np.vstack([solved.points for solved in rounds])[:, None]
        ratios = np.exp((points**2 - ((points - proposals[0]) / proposals[1]) ** 2) / 2)
        ratios = (share + (1 - share) * ratios / proposals[1]).prod(axis=2)  # to the prior
        logs = TEMPERING * np.vstack([solved.log_evidence for solved in rounds]) + by_scale
        logs -= np.log(_FIRST_ROUND + _LATER_ROUND * ratios.sum(axis=1, keepdims=True))
        by_model = np.logaddexp.reduce(logs, axis=1)
        done = _effective(_normalised(by_model)) >= _ENOUGH or len(rounds) == most_rounds
        if done or len(rounds) == _EARLY_ROUNDS:
            every = SolvedModels(*map(np.concatenate, zip(*rounds, strict=True)))
            yield ModelAverage(every, _normalised(logs))
        if done:
            return
        mean, sd = _proposal(points[:, 0], by_model)
        normal, uniform = _design(_LATER_ROUND, size, len(rounds))
        rounds.append(models.solve(np.where(uniform < share, normal, mean + sd * normal)))
        proposals = np.hstack([proposals, [[mean], [sd]]])
