"""Metropolis proposals for the few parameters θ, from a Student t that is fitted to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats

_BENDS = np.linspace(-0.6, 0.6, 25)
_LEAST_DF = 3  # and one more for each coordinate, or the tails would cost most proposals
_HEAVY_SHARE, _HEAVY_DF = 0.3, 1.5  # of the moves, which let a chain out of a far tail
_NOISE = 2.0  # standard errors, within which a change of the covariance is not believed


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

    def refitted(self, chains: Array) -> "Proposal":
        """To draws (moves, chains, coordinates), as far as they differ by more than noise."""
        draws = chains.reshape(-1, chains.shape[2])
        between = chains.mean(axis=0).var(axis=0, ddof=1) / (draws.var(axis=0) + 1e-300)
        effective = min(chains.shape[1] / max(between.mean(), 1e-9), len(draws))
        pivot = np.median(draws, axis=0)
        variances = _bent(draws - pivot, _BENDS[:, None, None] + 1e-9).var(axis=1)
        # The likelihood of a normal for the bent draws, with a preference for the last bend.
        misfit = np.log(variances + 1e-300) / 2 - _BENDS[:, None] * (draws - pivot).mean(axis=0)
        misfit += 8 * (_BENDS[:, None] - self.bend) ** 2 / effective
        bend = _BENDS[np.argmin(misfit, axis=0)] + 1e-9
        bent = _bent(draws - pivot, bend)
        whitened, identity = (bent - bent.mean(axis=0)) @ self._whitening, np.eye(len(pivot))
        gap = whitened.T @ whitened / len(draws) - identity
        gap *= np.maximum(1 - _NOISE**2 / effective / (gap**2 + 1e-300), identity)
        values, vectors = np.linalg.eigh(identity + gap)
        root = self.root @ vectors * np.sqrt(np.maximum(values, 0.05))
        return Proposal(pivot, bend, bent.mean(axis=0), root @ root.T)

    @cached_property
    def root(self) -> Array:
        """The Cholesky factor of the scale."""
        return floats(np.linalg.cholesky(self.covariance))

    @cached_property
    def _whitening(self) -> Array:
        return floats(np.linalg.inv(self.root).T)

    def move(self, theta: Array, step: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """A proposal for each chain, and the log of Hastings' factor, which is -inf if it failed.

        It is a Crank-Nicolson step that leaves the t unchanged: a fresh draw when `step` is 1, and
        a random walk when it is small.
        """
        heavy = rng.random(len(theta)) < _HEAVY_SHARE
        df = np.where(heavy, _HEAVY_DF, _LEAST_DF + theta.shape[1])
        power = (df + theta.shape[1]) / 2
        old = (_bent(theta - self.pivot, self.bend) - self.mean) @ self._whitening
        before = df + np.vecdot(old, old)
        radius = np.sqrt(before / 2 / rng.standard_gamma(power, len(theta)))[:, None]
        new = np.sqrt(1 - step**2) * old + step * radius * rng.standard_normal(old.shape)
        proposed = self.pivot + np.log1p(self.bend * (self.mean + new @ self.root.T)) / self.bend
        factor = power * np.log((df + np.vecdot(new, new)) / before)
        factor += (theta - proposed) @ self.bend
        usable = np.isfinite(factor)
        return np.where(usable[:, None], proposed, theta), np.where(usable, factor, -np.inf)

    @staticmethod
    def traded(theta: Array, sds: Indices, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `move`, by sharing out afresh the variance of two of the coordinates that are log sds.

        Often the data know only the sum, as when every group has one row.
        """
        pair, proposed = rng.choice(sds, 2, replace=False), theta.copy()
        angles = rng.uniform(0, np.pi / 2, len(theta))
        total = np.logaddexp(*2 * theta[:, pair].T) / 2
        proposed[:, pair] = (total + np.log([np.cos(angles), np.sin(angles)])).T
        return proposed, (theta - proposed).sum(axis=1)

    def stretched(
        self, theta: Array, sds: Indices, level: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """As `move`, for a coordinate `level` that is as unsure as some `sds` are large.

        They grow or shrink together, and then the level takes a step in proportion.
        """
        proposed, logs = theta.copy(), 0.3 * rng.standard_normal(len(theta))
        proposed[:, sds] += logs[:, None]
        # Halfway between the old and the new sds, so that the way back is as likely.
        size = np.exp((theta - self.pivot)[:, sds].max(axis=1) + logs / 2)
        step = 1.5 * size * self.covariance[level, level] ** 0.5 * rng.standard_normal(len(theta))
        away = theta[:, level] - self.pivot[level]
        proposed[:, level] += away * np.expm1(logs) + step * np.exp(logs / 2)
        return proposed, logs

    def reflected_walk(self, theta: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `move`, by a random walk in exp(θ) of one coordinate, reflected at zero.

        An sd often has a little mass all the way to zero, which this enters and leaves in one step.
        """
        chains, chosen = np.arange(len(theta)), rng.integers(theta.shape[1], size=len(theta))
        scale = np.minimum(2.5 * np.sqrt(np.diag(self.covariance)), 1.5)[chosen]
        old = theta[chains, chosen] - self.pivot[chosen]
        new = np.log(abs(np.exp(old) + scale * rng.standard_t(3, len(theta))))
        proposed = theta.copy()
        proposed[chains, chosen] += new - old
        return proposed, old - new
