"""A normal stand-in for the likelihood. It only guides the sampler, and so need not be exact."""

from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.model import Model

_NUDGE = 1e-4


def further_values(model: Model, coordinates: Array) -> tuple[list[Array], Array]:
    """The family's parameters, each shaped (chains, 1), and their log prior."""
    values, log_prior = model.further.evaluate(coordinates)
    return list(values.T[:, :, None]), log_prior


def _slopes(model: Model, eta: Array, coordinates: Array) -> Array:
    further, _ = further_values(model, coordinates)
    outcomes = model.outcomes
    return outcomes.score(eta, *further) * model.counts / outcomes.information(*further)


@dataclass(frozen=True)
class PseudoData:
    """With e = eta - the model's base, each row's score over the family's `information` is about

        pull + (the family's coordinates - `anchor`) @ `tilts` - `weights` * e.

    If that is `exact`, the effects can be integrated out, and `peaks` are the best e.
    """

    weights: Array
    pull: Array
    tilts: Array
    anchor: Array
    peaks: Array | None = None

    @property
    def exact(self) -> bool:
        """Whether this is the likelihood itself."""
        return self.peaks is not None

    @classmethod
    def of_normal(cls, model: Model) -> "PseudoData | None":
        """The likelihood itself, if it is normal or is left out."""
        nothing = np.zeros_like(model.base)
        normal = (model.base, nothing) if model.prior_only else model.outcomes.as_normal()
        if normal is None:
            return None
        peaks, weights = normal[0] - model.base, normal[1] * model.counts
        return cls(weights, weights * peaks, np.zeros((0, len(peaks))), np.zeros(0), peaks)

    @classmethod
    def at(cls, model: Model, eta: Array, anchor: Array) -> "PseudoData":
        """Newton's, at one linear predictor and one value of the family's coordinates."""
        further, _ = further_values(model, anchor[None])
        scale = model.counts / model.outcomes.information(*further)
        slope, weights = (
            (part * scale)[0] for part in model.outcomes.derivatives(eta[None], *further)
        )
        tilts = np.zeros((0, len(eta)))
        if len(anchor):
            nudged = anchor + _NUDGE * np.eye(len(anchor))
            tilts = (_slopes(model, np.tile(eta, (len(anchor), 1)), nudged) - slope) / _NUDGE
        return cls(weights, slope + weights * (eta - model.base), tilts, anchor)


class Averages:
    """Pseudo-data that suit the whole posterior, and not just its mode.

    Each row's score is regressed on its eta over the draws. By Stein's identity, that gives an
    effect the variance that it has, however skewed it is.
    """

    def __init__(self, model: Model, last: PseudoData) -> None:
        self._model, self._last = model, last
        self._centre = np.zeros(0)
        self._sums, self._count = np.zeros((4, len(model.base))), 0

    def add(self, eta: Array, coordinates: Array) -> None:
        """One draw from each chain."""
        if not self._count:
            self._centre = eta.mean(axis=0)
        slopes, gaps = _slopes(self._model, eta, coordinates), eta - self._centre
        slopes -= (coordinates - self._last.anchor) @ self._last.tilts
        for total, values in zip(self._sums, (gaps, slopes, gaps**2, gaps * slopes), strict=True):
            total += values.sum(axis=0)
        self._count += len(eta)

    def result(self) -> PseudoData:
        """The straight lines, none of which may rise."""
        gap, slope, square, product = self._sums / self._count
        variance = square - gap**2
        fitted = np.maximum((gap * slope - product) / variance, self._last.weights / 100)
        weights = floats(np.where(variance > 1e-12 * square, fitted, self._last.weights))
        pull = slope + weights * (self._centre + gap - self._model.base)
        return replace(self._last, weights=weights, pull=pull)
