"""A Markov chain over the partitions of a Dirichlet process mixture.

A sweep moves all the rows at once among the clusters that exist, as the ordered allocation sampler
of De Blasi and Gil-Leyva (2023) does. Splits and merges, after Jain and Neal (2004), change their
number. A rounded value is an unknown within its rounding interval.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.clustering.components import Component, NormalInverseWishart

_NEAREST, _OTHERS, _EM_ROUNDS = 300, 700, 8  # how a split is proposed
_COARSE = 0.2  # in sds; under finer rounding, one jitter is as good as redrawing

FittedMixture = list[tuple[int, Component]]  # each cluster's size and distribution


def log_densities(mixture: FittedMixture, rows: Array) -> Array:
    """(clusters, rows), each times its cluster's size."""
    return floats([np.log(size) + component.logpdf(rows) for size, component in mixture])


def _members(labels: Indices) -> list[Indices]:
    """The rows of each of the clusters 0, 1, 2..."""
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


class PartitionChain:
    """`recorded` are standardised rows, rounded to `steps`. The chain starts with one cluster."""

    def __init__(
        self,
        recorded: Array,
        steps: Array,
        least_scales: Array,
        concentration: float,
        rng: np.random.Generator,
    ) -> None:
        self._recorded, self._steps, self._least_scales = recorded, steps, least_scales
        self._concentration, self._rng = concentration, rng
        self.rows = recorded + steps * rng.uniform(-0.5, 0.5, recorded.shape)
        self.prior = NormalInverseWishart.prior(0.5, np.full(len(steps), 0.5))
        self.labels = np.zeros(2, np.intp)
        self._misfits = np.ones(0)

    def mixture(self, rows: Array, labels: Indices) -> FittedMixture:
        """The clusters of these `labels`, each fitted to its `rows`."""
        return [(len(r), self.prior.given(rows[r]).mean_component()) for r in _members(labels)]

    def extend(self, count: int) -> None:
        """Work on the first `count` rows from now on. New ones join their likeliest cluster."""
        new = self.rows[len(self.labels) : count]
        logs = log_densities(self.mixture(self.rows, self.labels), new)
        self.labels = np.append(self.labels, logs.argmax(axis=0))

    def sweep(self) -> None:
        """Draw the components, the prior, the rounded values and every row's cluster."""
        rng, count, clusters = self._rng, len(self.labels), _members(self.labels)
        components = [self.prior.given(self.rows[rows]).draw(rng) for rows in clusters]
        self.prior = self.prior.draw_hyperparameters(components, self._least_scales, rng)
        for component, rows in zip(components, clusters, strict=True):
            self._impute_rounded(component, rows)
        logs = floats([component.logpdf(self.rows[:count]) for component in components])
        logs += np.log(rng.gamma([len(rows) for rows in clusters]))[:, None]
        self._misfits = logs.max() - logs.max(axis=0)
        # In a random order, each cluster's first row stays, and no earlier row may join it.
        turns = rng.random(count)
        firsts = np.array([rows[np.argmin(turns[rows])] for rows in clusters])
        logs[turns < turns[firsts, None]] = -np.inf
        chances = np.cumsum(np.exp(logs - logs.max(axis=0)), axis=0)
        self.labels = (chances < rng.random(count) * chances[-1]).sum(axis=0)
        self.labels[firsts] = np.arange(len(clusters))

    def _impute_rounded(self, component: Component, rows: Indices) -> None:
        precision = component.root @ component.root.T
        sds = np.diag(precision) ** -0.5
        for column in np.flatnonzero(self._steps > _COARSE * sds):
            sd, half, values = sds[column], self._steps[column] / 2, self.rows[rows]
            means = values[:, column] - (values - component.mean) @ precision[column] * sd**2
            offsets = self._recorded[rows, column] - means
            # Mirrored into the lower tail, where the normal's areas keep their digits.
            ends = (np.array([[-half], [half]]) - np.abs(offsets)) / sd
            low, high = special.ndtr(ends)
            scores = special.ndtri(low + (high - low) * self._rng.random(len(rows)))
            scores = np.clip(np.where(high > 0, scores, ends[1]), *ends)
            self.rows[rows, column] = means + np.where(offsets > 0, -sd, sd) * scores

    def _log_odds(self, rows: Array, fitted: Array, weights: Sequence[Array]) -> Array:
        """That each row is of the first of two components, fitted with these weights."""
        first, second = (
            np.log(each.sum() + 0.5) + self.prior.given(fitted, each).mean_component().logpdf(rows)
            for each in weights
        )
        return floats(first - second)

    def _launch(self, rows: Array) -> Array:
        """Log odds of joining the first row, by EM from its neighbours. Blind to the labels."""
        rng, count = self._rng, len(rows)
        root = self.prior.given(rows).mean_component().root
        if rng.random() < 0.5:  # whitening finds parallel streaks, and hides distant blobs
            root = np.diag(1 / np.linalg.norm(np.linalg.inv(root), axis=0))
        order = np.argsort((((rows - rows[0]) @ root) ** 2).sum(axis=1))
        stride = max(1, (count - _NEAREST) // _OTHERS)
        places = np.append(np.arange(min(count, _NEAREST)), np.arange(_NEAREST, count, stride))
        fitted, weights = rows[order[places]], np.where(places < _NEAREST, 1.0, stride)
        shares = floats(places < (count / 2) ** np.sqrt(rng.random()))
        for _ in range(_EM_ROUNDS):
            sides = weights * shares, weights * (1 - shares)
            shares = special.expit(self._log_odds(fitted, fitted, sides))
        return self._log_odds(rows, fitted, sides)

    def _log_gain_of_split(self, rows: Array, first: Mask) -> float:
        """The posterior ratio, times the ratio of the chances of picking the same two rows."""
        parts = (rows[first], 1), (rows[~first], 1), (rows, -1)
        gain = sum(
            sign * (self.prior.log_evidence(p) + special.gammaln(len(p))) for p, sign in parts
        )
        picking = np.log1p((len(self.labels) - 1) / (len(rows) - 1))
        return float(np.log(self._concentration) + gain - picking)

    def _pick(self, searching: bool) -> tuple[int, int]:
        """Two rows; half of the time from one cluster. A search favours a row that fits badly."""
        rng, count = self._rng, len(self.labels)
        one = int(rng.integers(count))
        if searching and rng.random() < 0.5:
            one = int(np.argmax(self._misfits + rng.gumbel(size=count) * rng.uniform(1, 2)))
        near = rng.random() < 0.5
        pool = np.flatnonzero(self.labels == self.labels[one]) if near else np.arange(count)
        pool = pool[pool != one]
        return one, int(rng.choice(pool)) if len(pool) else one

    def split_or_merge(self, searching: bool = False) -> None:
        """One proposal. While `searching` it is quicker to find the mode, but is not reversible."""
        rng, labels = self._rng, self.labels
        one, other = self._pick(searching)
        if one == other:
            return
        inside = (labels == labels[one]) | (labels == labels[other])
        inside[[one, other]] = False
        places = np.append([one, other], np.flatnonzero(inside))
        rows, threshold = self.rows[places], -rng.exponential()
        # A blind split suits clusters that overlap, and a fitted one those that do not.
        blind = not searching and rng.random() < 0.5
        if labels[one] == labels[other]:
            odds = np.full(len(rows), rng.logistic()) if blind else self._launch(rows)
            first = rng.logistic(size=len(rows)) < odds
            first[:2] = True, False
            chance = _log_chance(first, None if blind else odds)
            if self._log_gain_of_split(rows, first) - chance > threshold:
                labels[places[first]] = labels.max() + 1
            return
        first = labels[places] == labels[one]
        gain = -self._log_gain_of_split(rows, first)
        if gain < threshold:
            return
        sides = floats(first), floats(~first)
        fitted = None
        if not blind:
            fitted = self._log_odds(rows, rows, sides) if searching else self._launch(rows)
        if gain + _log_chance(first, fitted) > threshold:
            emptied = labels[one]
            labels[places] = labels[other]
            labels[labels > emptied] -= 1


def _log_chance(first: Mask, odds: Array | None) -> float:
    """Of proposing this split of the rows after the first two: by their odds, or blindly."""
    if odds is None:
        return float(special.betaln(first.sum(), (~first).sum()))
    return float(special.log_expit(np.where(first, odds, -odds)[2:]).sum())
