"""A normal stand-in for the likelihood. It only guides the sampler, and so need not be exact."""

from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.model import Model
from bayescli.core.models.sample import Values

_DELTA = 1e-4
_REPLICATED_CELLS, _LEAST_REPLICATES, _MOST_REPLICATES = 60_000, 2, 64


def scaled_scores(model: Model, etas: Array, coordinates: Array) -> Array:
    """Over the model's information, at each chain's coordinates of the constants."""
    constants = model.constants.evaluate(coordinates)[0]
    scale = model.outcomes.counts / model.information(constants)
    return model.scores(model.values(etas, constants)) * scale[:, None]


def _fisher_information(model: Model, values: Values) -> Array:
    """Between several linear predictors, as the mean square of the scores of simulated responses.

    Unlike a row's own curvature it is never negative. A censored row keeps its response.
    """
    rows, width = model.outcomes, len(model.predictors)
    count = int(np.clip(_REPLICATED_CELLS // len(rows.y), _LEAST_REPLICATES, _MOST_REPLICATES))
    tiled = rows.take(np.tile(np.arange(len(rows.y)), count))
    values = [each if each.shape[1] < len(rows.y) else np.tile(each, count) for each in values]
    drawn = tiled.draw(np.random.default_rng(0), *values)[0]
    kept = tiled.censored | ~model.family.support.allows(drawn)
    scores = model.scores(values, replace(tiled, y=np.where(kept, tiled.y, drawn)))
    scores = np.nan_to_num(scores).reshape(width, count, -1)
    return floats(np.einsum("pki,qki->pqi", scores, scores) / count)


def weighted(weights: Array, etas: Array) -> Array:
    """Each row's matrix of weights times its linear predictors, (..., predictors, rows)."""
    if len(weights) == 1:
        return floats(weights[0] * etas)
    return floats(np.einsum("pqi,...qi->...pi", weights, etas))


@dataclass(frozen=True, eq=False)
class PseudoData:
    """With e = the linear predictors - the model's base, the scores over its information are about

        responses + (the constants' coordinates - `anchor`) @ `sensitivities` - `weights` @ e.

    `weights` is (predictors, predictors, rows). If that is `exact`, the effects can be integrated
    out, and `peaks` are the best e. If the constants only transform a normal response, they are
    `followed` exactly, and not along a line.
    """

    weights: Array
    responses: Array
    sensitivities: Array
    anchor: Array
    peaks: Array | None = None
    followed: bool = False

    @property
    def exact(self) -> bool:
        """Whether this is the likelihood itself."""
        return self.peaks is not None

    @classmethod
    def of_normal(cls, model: Model) -> "PseudoData | None":
        """The likelihood itself, if it is normal or is left out."""
        if not model.is_normal:
            return None
        (width, count), rows = model.base.shape, model.outcomes
        peaks, weights = np.zeros((width, count)), np.zeros((width, width, count))
        if not model.prior_only and (normal := model.family.as_normal(rows)):
            peaks[0], weights[0, 0] = normal[0] - model.base[0], normal[1] * rows.counts
        return cls(
            weights, weighted(weights, peaks), np.zeros((0, width, count)), np.zeros(0), peaks
        )

    @classmethod
    def at(cls, model: Model, etas: Array, anchor: Array) -> "PseudoData":
        """Newton's or Fisher's, at one value of the linear predictors and of the coordinates."""
        constants = model.constants.evaluate(anchor[None])[0]
        values = model.values(etas[None], constants)
        if len(etas) == 1:
            weights = model.outcomes.derivatives(*values)[1][None]
        else:
            weights = _fisher_information(model, values)
        weights = weights * model.outcomes.counts / model.information(constants)
        nudged = anchor + _DELTA * np.eye(len(anchor) + 1, len(anchor), k=-1)
        scores = scaled_scores(model, np.tile(etas, (len(nudged), 1, 1)), nudged)
        responses = scores[0] + weighted(weights, etas - model.base)
        followed = model.family.transforms and len(etas) == 1
        return cls(weights, responses, (scores[1:] - scores[0]) / _DELTA, anchor, None, followed)


class ScoreRegression:
    """Pseudo-data that suit the whole posterior, and not just its mode.

    Each row's score is regressed on its eta over the draws. By Stein's identity, that gives an
    effect the variance that it has, however skewed it is. Several predictors keep their weights.
    """

    def __init__(self, model: Model, last: PseudoData) -> None:
        self._model, self._last = model, last
        self._centre = np.zeros(0)
        self._sums, self._count = np.zeros((4, *model.base.shape)), 0

    def add(self, etas: Array, coordinates: Array) -> None:
        """One draw from each chain."""
        if not self._count:
            self._centre = etas.mean(axis=0)
        scores, gaps = scaled_scores(self._model, etas, coordinates), etas - self._centre
        scores -= np.tensordot(coordinates - self._last.anchor, self._last.sensitivities, 1)
        for total, values in zip(self._sums, (gaps, scores, gaps**2, gaps * scores), strict=True):
            total += values.sum(axis=0)
        self._count += len(etas)

    def result(self) -> PseudoData:
        """The straight lines, none of which may rise."""
        (gap, score, square, product), weights = self._sums / self._count, self._last.weights
        if len(weights) == 1:
            variance = square - gap**2
            fitted = np.maximum((gap * score - product) / variance, weights / 100)
            weights = floats(np.where(variance > 1e-12 * square, fitted, weights))
        responses = score + weighted(weights, self._centre + gap - self._model.base)
        sensitivities = self._last.sensitivities
        if self._model.family.absorbs_intercept:  # moving the cuts with eta must change no score
            sensitivities = sensitivities * weights / np.maximum(self._last.weights, 1e-300)
        return replace(
            self._last, weights=weights, responses=responses, sensitivities=sensitivities
        )
