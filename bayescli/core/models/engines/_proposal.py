"""Metropolis proposals for the few parameters θ, from Student t's that are fitted to them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats

_BENDS = np.linspace(-0.6, 0.6, 25)
_LEAST_DF = 3  # and one more for each coordinate, or the tails would cost most proposals
_HEAVY_SHARE, _HEAVY_DF = 0.3, 1.5  # of the moves, which let a chain out of a far tail
_MOST_CLUSTERS, _CLUSTERED_SHARE = 8, 0.8  # the rest of the mixture is the single t
_PRIOR_DRAWS = 4.0  # with which a cluster's scale is drawn towards that t's
_EM_ROUNDS, _EM_DRAWS, _EM_DF = 12, 3000, 30
_NOISE = 2.0  # standard errors, within which a change of the covariance is not believed


def _box_cox(distance: Array, bend: Array) -> Array:
    """Box and Cox's transformation of exp(distance)."""
    return floats(np.expm1(bend * distance) / bend)


def _effective(chains: Array) -> float:
    """Roughly how many independent draws (moves, chains, coordinates) are worth."""
    moves, count, _ = chains.shape
    between = chains.mean(axis=0).var(axis=0, ddof=1) / (chains.var(axis=(0, 1)) + 1e-300)
    return float(min(count / max(between.mean(), 1e-9), moves * count))


def _drawn(weights: Array, rng: np.random.Generator) -> Indices:
    """A row for each column, in proportion to its weights."""
    sums = weights.cumsum(axis=0)
    return np.asarray((sums[:-1] < sums[-1] * rng.random(sums.shape[1])).sum(axis=0))


class _Clusters:
    """A mixture of t's with the same df, which have these shares, means and scale matrices."""

    def __init__(self, shares: Array, means: Array, scales: Array) -> None:
        self.shares, self.means, self.scales = shares, means, scales
        self.roots = np.linalg.cholesky(scales)
        self._whitenings = np.linalg.inv(self.roots).mT
        self._heights = shares / np.diagonal(self.roots, axis1=1, axis2=2).prod(axis=1)

    def densities(self, points: Array, df: Array | float) -> tuple[Array, Array]:
        """For each cluster and point: its part of the density, and the standardised point."""
        standard = (points - self.means[:, None]) @ self._whitenings
        kernels = (1 + np.vecdot(standard, standard) / df) ** (-(df + points.shape[1]) / 2)
        return self._heights[:, None] * kernels, standard

    @classmethod
    def fitted(cls, points: Array, count: int, worth: float) -> "_Clusters":
        """By EM from the first points, for standardised ones that count as `worth` in all."""
        identity = np.eye(points.shape[1])
        clusters = cls(np.ones(count), points[:count], np.tile(identity, (count, 1, 1)))
        for _ in range(_EM_ROUNDS):
            weights = clusters.densities(points, _EM_DF)[0] + 1e-300
            weights *= worth / len(points) / weights.sum(axis=0)
            sizes = weights.sum(axis=1)
            means = weights @ points / sizes[:, None]
            gaps = points - means[:, None]
            squares = (gaps.mT * weights[:, None]) @ gaps + _PRIOR_DRAWS * identity
            clusters = cls(sizes / worth, means, squares / (sizes + _PRIOR_DRAWS)[:, None, None])
        return cls(
            np.append(1 - _CLUSTERED_SHARE, _CLUSTERED_SHARE * clusters.shares),
            np.vstack([np.zeros(len(identity)), clusters.means]),
            np.vstack([[identity], clusters.scales]),
        )


@dataclass(frozen=True, eq=False)
class Proposal:
    """θ - `pivot`, bent to take out its skew, is about t with this `mean` and scale `covariance`.

    The log of a variance near zero has a long left tail, which a t alone would seldom visit.
    `clusters`, in units of that t, follow a posterior that is curved or shaped like a funnel.
    """

    pivot: Array
    bend: Array
    mean: Array
    covariance: Array
    clusters: _Clusters | None = None

    @classmethod
    def about(cls, mode: Array, covariance: Array) -> "Proposal":
        """With no bend."""
        return cls(mode, np.full(len(mode), 1e-9), np.zeros(len(mode)), covariance)

    def refitted(self, chains: Array) -> "Proposal":
        """To draws (moves, chains, coordinates), as far as they differ by more than noise."""
        draws = chains.reshape(-1, chains.shape[2])
        effective, pivot = _effective(chains), np.median(draws, axis=0)
        variances = _box_cox(draws - pivot, _BENDS[:, None, None] + 1e-9).var(axis=1)
        # The likelihood of a normal for the bent draws, with a preference for the last bend.
        misfit = np.log(variances + 1e-300) / 2 - _BENDS[:, None] * (draws - pivot).mean(axis=0)
        misfit += 8 * (_BENDS[:, None] - self.bend) ** 2 / effective
        bend = _BENDS[np.argmin(misfit, axis=0)] + 1e-9
        bent = _box_cox(draws - pivot, bend)
        whitened, identity = (bent - bent.mean(axis=0)) @ self._whitening, np.eye(len(pivot))
        gap = whitened.T @ whitened / len(draws) - identity
        gap *= np.maximum(1 - _NOISE**2 / effective / (gap**2 + 1e-300), identity)
        values, vectors = np.linalg.eigh(identity + gap)
        root = self.root @ vectors * np.sqrt(np.maximum(values, 0.05))
        return Proposal(pivot, bend, bent.mean(axis=0), root @ root.T)

    def clustered(self, chains: Array, rng: np.random.Generator) -> "Proposal":
        """With as many clusters as the draws can tell apart."""
        draws, worth = chains.reshape(-1, chains.shape[2]), _effective(chains)
        count = min(int(worth / (4 * draws.shape[1] + 8)), _MOST_CLUSTERS)
        if count < 2:
            return self
        points = self._standardised(rng.permutation(draws)[:_EM_DRAWS])
        return replace(self, clusters=_Clusters.fitted(points, count, worth))

    def _standardised(self, theta: Array) -> Array:
        return (_box_cox(theta - self.pivot, self.bend) - self.mean) @ self._whitening

    @cached_property
    def root(self) -> Array:
        """The Cholesky factor of the scale."""
        return floats(np.linalg.cholesky(self.covariance))

    @cached_property
    def _whitening(self) -> Array:
        return floats(np.linalg.inv(self.root).T)

    def move(self, theta: Array, step: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """A proposal for each chain, and the log of Hastings' factor, which is -inf if it failed.

        It is a Crank-Nicolson step that leaves the t's unchanged: a fresh draw when `step` is 1,
        and a random walk when it is small.
        """
        heavy = rng.random(len(theta)) < _HEAVY_SHARE
        df = np.where(heavy, _HEAVY_DF, _LEAST_DF + theta.shape[1])
        power = (df + theta.shape[1]) / 2
        old = self._standardised(theta)
        if clusters := self.clusters:
            parts, standard = clusters.densities(old, df)
            source = _drawn(parts, rng)
            old = standard[source, np.arange(len(theta))]
        before = df + np.vecdot(old, old)
        radius = np.sqrt(before / 2 / rng.standard_gamma(power, len(theta)))[:, None]
        new = np.sqrt(1 - step**2) * old + step * radius * rng.standard_normal(old.shape)
        factor = power * np.log((df + np.vecdot(new, new)) / before)
        if clusters:
            fresh = _drawn(clusters.shares[:, None].repeat(len(theta), 1), rng)
            goal = np.where(rng.random(len(theta)) < step**2, fresh, source)
            new = clusters.means[goal] + (clusters.roots[goal] @ new[:, :, None])[:, :, 0]
            factor = np.log(parts.sum(axis=0) / clusters.densities(new, df)[0].sum(axis=0))
        proposed = self.pivot + np.log1p(self.bend * (self.mean + new @ self.root.T)) / self.bend
        factor += (theta - proposed) @ self.bend
        usable = np.isfinite(factor)
        return np.where(usable[:, None], proposed, theta), np.where(usable, factor, -np.inf)

    @staticmethod
    def variance_swap(theta: Array, sds: Indices, rng: np.random.Generator) -> tuple[Array, Array]:
        """As `move`, by sharing out afresh the variance of two of the coordinates that are log sds.

        Often the data know only the sum, as when every group has one row.
        """
        pair, proposed = rng.choice(sds, 2, replace=False), theta.copy()
        angles = rng.uniform(0, np.pi / 2, len(theta))
        total = np.logaddexp(*2 * theta[:, pair].T) / 2
        proposed[:, pair] = (total + np.log([np.cos(angles), np.sin(angles)])).T
        return proposed, (theta - proposed).sum(axis=1)

    def scale_move(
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
