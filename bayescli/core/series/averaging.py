"""Weighs smoothing models by their evidence, by adaptive multiple importance sampling.

Cornuet, Marin, Mira and Robert (2012): each round's points come from a normal fitted to the
earlier ones, and all are weighed against the mixture of the rounds' proposals.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.series.regression import SmoothingModels

_FIRST_ROUND, _LATER_ROUND, _MOST_ROUNDS = 128, 64, 6
_ENOUGH = 12  # effective models
_LEAST_SD = 0.1
_SCALE_PRIOR = {1: 0.25, 0.5: 0.5, 0: 0.25}
TEMPERING = 0.75  # a power of the evidence, since no model is quite true


@dataclass(frozen=True)
class Average:
    """Models, with a weight for each on each scale. The weights add up to 1."""

    points: Array
    weights: Array

    def best(self) -> tuple[int, int]:
        """The model and scale of most weight."""
        model, scale = np.unravel_index(self.weights.argmax(), self.weights.shape)
        return int(model), int(scale)

    def resampled(self, count: int) -> tuple[Indices, Indices]:
        """Models and scales of equal weight, in order of scale, by systematic resampling."""
        cumulative = np.cumsum(self.weights.T)
        chosen = np.searchsorted(cumulative, (np.arange(count) + 0.5) / count)
        scales, models = np.divmod(chosen, len(self.points))
        return models, scales


@cache
def _latin_hypercube(count: int, dimensions: int, round_: int) -> Array:
    """Evenly spread normal points. They are fixed, so that no seed changes the models."""
    ranks = np.random.default_rng(round_).random((count, dimensions)).argsort(axis=0)
    return floats(ndtri((ranks + 0.5) / count))


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max())
    return floats(weights / weights.sum())


def _effective(weights: Array) -> float:
    return float(1 / np.sum(weights**2))


def _proposal(points: Array, log_weights: Array) -> tuple[Array, Array]:
    """The mean and sd of the points, under weights flattened until several of them count."""
    for power in 0.7 ** np.arange(60):
        weights = _normalised(power * log_weights)
        if _effective(weights) >= 6:
            break
    mean = weights @ points
    return mean, np.clip(1.2 * np.sqrt(weights @ (points - mean) ** 2), _LEAST_SD, 1.2)


def _log_normal(points: Array, mean: Array, sd: Array) -> Array:
    return floats(-(((points - mean) / sd) ** 2).sum(axis=1) / 2 - np.log(sd).sum())


def average(regression: SmoothingModels) -> Average:
    """Draw models until enough of them share the weight."""
    size = regression.dimensions
    prior = np.zeros(size), np.ones(size)
    rounds = [(_FIRST_ROUND, *prior)]
    points, evidence = np.empty((0, size)), np.empty((0, len(regression.scales)))
    by_scale = np.log([_SCALE_PRIOR[scale.power] for scale in regression.scales])
    while True:
        count, mean, sd = rounds[-1]
        fresh = mean + sd * _latin_hypercube(count, size, len(rounds))
        points = np.vstack([points, fresh])
        evidence = np.vstack(
            [evidence, TEMPERING * regression.solve(fresh).log_evidence + by_scale]
        )
        proposed = np.logaddexp.reduce([np.log(n) + _log_normal(points, *q) for n, *q in rounds])
        logs = evidence + (_log_normal(points, *prior) - proposed)[:, None]
        by_model = np.logaddexp.reduce(logs, axis=1)
        enough = _effective(_normalised(by_model)) >= _ENOUGH
        if enough or len(rounds) >= _MOST_ROUNDS + regression.controls.shape[1] // 2:
            return Average(points, _normalised(logs))
        rounds.append((_LATER_ROUND, *_proposal(points, by_model)))
