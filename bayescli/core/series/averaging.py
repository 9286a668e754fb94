"""Weighs smoothing models by their evidence, by adaptive multiple importance sampling.

Cornuet, Marin, Mira and Robert (2012): each round's points come from a normal fitted to the
earlier ones, and all are weighed against the mixture of the rounds' proposals. A few coordinates
of each point come from the prior instead, or a long series would stay with its first good model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
from scipy.special import ndtri, softmax

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.series.models import SmoothingModels, SolvedModels

TEMPERING = 0.75  # a power of the evidence, since no model is quite true
_LATER_ROUND, _MOST_ROUNDS = 64, 16
_EARLY_ROUNDS, _MOST_WORK = 4, 1_500_000  # the work is rounds times steps times regressors
_FROM_PRIOR = 2  # coordinates of a point, on average
_SCALE_PRIOR = {1: 0.25, 0.5: 0.5, 0: 0.25}


@dataclass(frozen=True)
class ModelAverage:
    """Models, with a weight for each on each scale that add up to 1, out of so many `tried`."""

    solved: SolvedModels
    weights: Array
    tried: int = 0

    def resampled(self, number: int) -> tuple[Indices, Indices]:
        """Models and scales of equal weight, in order of scale, by systematic resampling."""
        cumulative = np.cumsum(self.weights.T)
        chosen = np.searchsorted(cumulative, (np.arange(number) + 0.5) / number)
        scales, models = np.divmod(chosen, len(self.weights))
        return models, scales


@cache
def _latin_hypercubes(number: int, dimensions: int, round_: int) -> tuple[Array, Array]:
    """Two Latin hypercubes, normal and uniform. They are fixed, so no seed changes the models."""
    ranks = np.random.default_rng(round_).random((2, number, dimensions)).argsort(axis=1)
    return floats(ndtri((ranks[0] + 0.5) / number)), floats((ranks[1] + 0.5) / number)


def _ess(weights: Array) -> float:
    return float(1 / (weights @ weights))


def _proposal(points: Array, log_weights: Array) -> tuple[Array, Array]:
    """The mean and sd of the points, under weights flattened until several of them count."""
    for power in 0.7 ** np.arange(60):
        weights = softmax(power * log_weights)
        if _ess(weights) >= 5:
            break
    mean = weights @ points
    return mean, np.clip(1.1 * np.sqrt(weights @ (points - mean) ** 2), 0.03, 1.2)


def averages(models: SmoothingModels) -> Iterator[ModelAverage]:
    """Draws models until enough share the weight. If that takes long, a rough average is first."""
    size, work = models.dimensions, len(models.values) * models.places.shape[1]
    most_rounds = min(_MOST_ROUNDS + models.controls.shape[1] // 2, max(_MOST_WORK // work, 6))
    # The first round, and the effective models to reach. With more data, models differ less.
    first, enough = (128, 10) if work < 1000 else (96, 5)
    by_scale = np.log([_SCALE_PRIOR[scale.power] for scale in models.scales])
    solved = models.solve(_latin_hypercubes(first, size, 0)[0])
    points, evidence, kept = solved.points, solved.log_evidence, np.arange(first)
    proposals, share = np.empty((2, 0, 1, size)), _FROM_PRIOR / size
    for rounds in count(1):
        means, sds = proposals
        ratios = np.exp((points**2 - ((points - means) / sds) ** 2) / 2) / sds  # to the prior
        ratios = (share + (1 - share) * ratios).prod(axis=2).sum(axis=0)[:, None]
        logs = TEMPERING * evidence + by_scale - np.log(first + _LATER_ROUND * ratios)
        by_model = np.logaddexp.reduce(logs, axis=1)
        done = _ess(softmax(by_model)) >= enough or rounds == most_rounds
        if done or rounds == _EARLY_ROUNDS:
            yield ModelAverage(solved, softmax(logs[kept]), len(points))
        if done:
            return
        mean, sd = _proposal(points, by_model)
        normal, uniform = _latin_hypercubes(_LATER_ROUND, size, rounds)
        fresh = models.solve(np.where(uniform < share, normal, mean + sd * normal))
        # A solved model may take a megabyte, so those of no weight are let go.
        heavy = by_model[kept] > by_model[kept].max() - 8
        parts = zip(solved, fresh, strict=True)
        solved = SolvedModels(*(np.concatenate([old[heavy], new]) for old, new in parts))
        kept = np.append(kept[heavy], len(points) + np.arange(_LATER_ROUND))
        points = np.vstack([points, fresh.points])
        evidence = np.vstack([evidence, fresh.log_evidence])
        proposals = np.hstack([proposals, [[[mean]], [[sd]]]])
