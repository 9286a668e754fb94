"""Metropolis proposals for the few parameters θ, from a Student t that is fitted to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, floats

_DF = 9.0
_BENDS = np.linspace(-0.6, 0.6, 13)
_DRAWS_FOR_EACH = 6  # the weight of the last fit in the next, in draws for each coordinate


def _bent(distance: Array, bend: Array) -> Array:
    """Box and Cox's transformation of exp(distance)."""
    return floats(np.expm1(bend * distance) / bend)


@dataclass(frozen=True)
class Proposal:
    """θ - `pivot`, bent to take out its skew, is about t with this `mean` and scale `covariance`.

    The log of a variance near zero has a long left tail, which a t alone would seldom visit.
    """

    pivot: Array
    bend: Array
    mean: Array
    covariance: Array

    @classmethod
    def about(cls, mode: Array, covariance: Array) -> "Proposal":
        """With no bend."""
        return cls(mode, np.full(len(mode), 1e-9), np.zeros(len(mode)), covariance)

    def refitted(self, draws: Array) -> "Proposal":
        """To (draws, coordinates). The fewer the draws, the more of this fit stays."""
        pivot = np.median(draws, axis=0)
        trials = _bent(draws - pivot, _BENDS[:, None, None] + 1e-9)
        spreads = trials.var(axis=1)
        # The likelihood of a normal for the bent draws, with a slight preference for no bend.
        misfit = np.log(spreads + 1e-300) / 2 - _BENDS[:, None] * (draws - pivot).mean(axis=0)
        bend = _BENDS[np.argmin(misfit + _BENDS[:, None] ** 2 / len(draws), axis=0)] + 1e-9
        bent = _bent(draws - pivot, bend)
        centred, kept = bent - bent.mean(axis=0), _DRAWS_FOR_EACH * len(pivot)
        covariance = (centred.T @ centred + kept * self.covariance) / (len(draws) + kept)
        return Proposal(pivot, bend, bent.mean(axis=0), covariance)

    @cached_property
    def root(self) -> Array:
        """The Cholesky factor of the scale."""
        return floats(np.linalg.cholesky(self.covariance))

    @cached_property
    def _whitening(self) -> Array:
        return floats(np.linalg.inv(self.root).T)

    def move(self, theta: Array, step: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A proposal for each chain, and the log of Hastings' factor, which is -inf if it failed.

        It is a Crank-Nicolson step that leaves the t unchanged: a fresh draw when `step` is 1, and
        a random walk when it is small.
        """
        power = (_DF + theta.shape[1]) / 2
        old = (_bent(theta - self.pivot, self.bend) - self.mean) @ self._whitening
        before = _DF + np.vecdot(old, old)
        spread = np.sqrt(before / 2 / rng.standard_gamma(power, len(theta)))[:, None]
        new = np.sqrt(1 - step**2) * old + step * spread * rng.standard_normal(old.shape)
        proposed = self.pivot + np.log1p(self.bend * (self.mean + new @ self.root.T)) / self.bend
        factor = power * np.log((_DF + np.vecdot(new, new)) / before)
        factor += (theta - proposed) @ self.bend
        usable = np.isfinite(factor)
        return np.where(usable[:, None], proposed, theta), np.where(usable, factor, -np.inf)
