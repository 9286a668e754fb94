"""The evidence for every way to cut a series into segments, by Fearnhead's (2006) recursion.

A segment is flat or a line, with its own variance, and with AR(1) noise that starts afresh.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import gammaln

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.numerics.logs import log_sum

SHORTEST = 3
_PRIOR_FREEDOM = 8  # how firmly a segment's variance is held to the series' own
_LOG_FLAT, _LOG_LINE = np.log([0.8, 0.2])
_BLOCK, _LIKELIEST = 48, 40
_EXACT_UP_TO = 400


class Segments:
    """The evidence for any segment of `values` at whole `times`, under each of `correlations`.

    Values are in units of the noise, whose differences have variance 2. `prior_sd` is that of
    a level, and of a line's whole rise.
    """

    def __init__(self, times: Array, values: Array, correlations: Array, prior_sd: float) -> None:
        self.count, self.correlations, self._prior_sd = len(values), correlations, prior_sd
        self._columns = [times - times[0], values - values.mean()]
        # Running sums of 1, x, y, dx and dy, two at a time. Those of whole times are exact.
        terms = [np.ones(self.count), *self._columns]
        terms += [np.diff(column, prepend=column[0]) for column in self._columns]
        self._sums = {
            (i, j): np.cumsum(terms[i] * terms[j])
            for i, j in combinations_with_replacement(range(5), 2)
        }
        shapes = (_PRIOR_FREEDOM + np.arange(self.count + 1)) / 2
        self._constants = (
            gammaln(shapes) - gammaln(shapes[0]) - (shapes - shapes[0]) * np.log(np.pi)
        )

    def _scatter(self, starts: Indices, ends: Indices, rho: Array) -> list[Array]:
        """Of the whitened segment: the level's precision, and xx, xy and yy about the level."""
        sums = {pair: total[ends - 1] - total[starts] for pair, total in self._sums.items()}
        later, fade = sums[0, 0], 1 - rho
        first = {i: column[starts] for i, column in enumerate(self._columns, 1)}
        # Measured from its first point, a whitened column is (1 - rho) x + rho dx.
        plain = {i: sums[0, i] - later * first[i] for i in first}
        totals = {i: fade**2 * plain[i] + fade * rho * sums[0, i + 2] for i in first}
        precision = 1 - rho**2 + fade**2 * later
        scatter = [precision]
        for i, j in combinations_with_replacement(first, 2):
            levels = sums[i, j] - first[i] * sums[0, j] - first[j] * plain[i]
            mixed = sums[i, j + 2] - first[i] * sums[0, j + 2]
            mixed += sums[j, i + 2] - first[j] * sums[0, i + 2]
            products = fade**2 * levels + fade * rho * mixed + rho**2 * sums[i + 2, j + 2]
            scatter.append(products - totals[i] * totals[j] / precision)
        return scatter

    def by_shape(self, starts: Indices | int, ends: Indices | int) -> tuple[Array, Array]:
        """The log of prior times evidence, if flat and if a line, with a layer per correlation."""
        starts, ends = np.atleast_1d(starts), np.atleast_1d(ends)
        length = np.maximum(ends - starts, 0)
        rho = self.correlations.reshape(-1, *[1] * length.ndim)
        precision, xx, xy, yy = self._scatter(starts, np.maximum(ends, starts + 1), rho)
        variance = 1 + rho  # of the innovations
        prior_squares, prior_variance = _PRIOR_FREEDOM * variance, self._prior_sd**2 / variance
        shape = (_PRIOR_FREEDOM + length) / 2
        shared = np.log(1 - rho**2) / 2 + _PRIOR_FREEDOM / 2 * np.log(prior_squares)
        shared = shared + np.where(length >= SHORTEST, self._constants[length], -np.inf)
        shared -= np.log1p(precision * prior_variance) / 2
        span = self._columns[0][ends - 1] - self._columns[0][starts]
        slope_precision = np.maximum(span, 1) ** 2 / prior_variance
        xx = np.maximum(xx, 0) + slope_precision
        flat = shared + _LOG_FLAT - shape * np.log(prior_squares + np.maximum(yy, 0))
        line = shared + _LOG_LINE - shape * np.log(prior_squares + np.maximum(yy - xy**2 / xx, 0))
        return flat, line - np.log(xx / slope_precision) / 2

    def log_evidence(self, starts: Indices | int, ends: Indices | int) -> Array:
        """For the segments from `starts` up to, but without, `ends`."""
        return floats(np.logaddexp(*self.by_shape(starts, ends)))

    def log_evidence_if_cut(self, start: int, places: Indices, end: int) -> Array:
        """For the values from `start` up to `end`, cut once at each of `places`."""
        return self.log_evidence(start, places) + self.log_evidence(places, end)


@dataclass(frozen=True)
class Segmentations:
    """The recursion's result, with a row for each correlation and a column for each hazard.

    `forward[..., t]` is the log probability of the values before t with a cut at t, less the
    hazard's odds for that cut. `candidates` are the starts that were tried for each block of ends.
    """

    segments: Segments
    log_odds: Array
    forward: Array
    candidates: Sequence[Indices]

    @classmethod
    def of(cls, segments: Segments, hazards: Array) -> "Segmentations":
        """Sum over the segmentations. `hazards` are chances of a cut at any one step."""
        count, log_odds = segments.count, np.log(hazards / (1 - hazards))[:, None]
        forward = np.full((len(segments.correlations), len(hazards), count + 1), -np.inf)
        forward[..., 0] = -log_odds[:, 0]  # the first segment needs no cut
        starts, candidates = np.empty(0, int), []
        for first in range(0, count, _BLOCK):
            ends = np.arange(first + 1, min(first + _BLOCK, count) + 1)
            starts = np.append(starts, ends - 1)
            candidates.append(starts)
            evidence = segments.log_evidence(starts, ends[:, None])[:, None] + log_odds[..., None]
            # No segment is shorter than SHORTEST, so that many ends can be done at once.
            for row in range(0, len(ends), SHORTEST):
                logs = evidence[:, :, row : row + SHORTEST] + forward[:, :, None, starts]
                forward[..., ends[row : row + SHORTEST]] = log_sum(logs)
            if count > _EXACT_UP_TO and ends[-1] < count:
                shares = (logs[:, :, -1] - forward[..., ends[-1], None]).max(axis=(0, 1))
                starts = _pruned(starts, shares, ends[-1])
        return cls(segments, log_odds[:, 0], forward, candidates)

    @property
    def log_evidence(self) -> Array:
        """Of the whole series."""
        places = self.segments.count - 2 * SHORTEST + 1
        return floats(self.forward[..., -1] - places * np.logaddexp(0, self.log_odds))

    def p_no_cut(self) -> Array:
        """The probability of no cut."""
        whole = self.segments.log_evidence(0, self.segments.count)
        return np.minimum(np.exp(whole - self.forward[..., -1]), 1)

    def sample(self, weights: Array, count: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
        """Segmentations from the posterior, given the weight of each correlation and hazard."""
        model = rng.choice(weights.size, count, p=weights.ravel())
        rho, hazard = np.unravel_index(model, weights.shape)
        cuts: list[list[int]] = [[] for _ in range(count)]
        waiting = defaultdict(list, {self.segments.count: list(range(count))})
        while end := max(waiting):
            draws, starts = waiting.pop(end), self.candidates[(end - 1) // _BLOCK]
            logs = self.segments.log_evidence(starts, end)[:, None]
            logs = (logs + self.forward[..., starts])[rho[draws], hazard[draws]]
            chosen = starts[(logs + rng.gumbel(size=logs.shape)).argmax(axis=1)]
            for draw, start in zip(draws, chosen.tolist(), strict=True):
                cuts[draw].append(start)
                waiting[start].append(draw)
        return [tuple(reversed(draw[:-1])) for draw in cuts]


def _pruned(starts: Indices, shares: Array, now: int) -> Indices:
    """The likeliest starts, and the best of each age, since a small change shows only slowly."""
    order = np.argsort(-shares)
    _, best_of_age = np.unique((2 * np.log2(now - starts[order])).astype(int), return_index=True)
    young = starts[now - starts < 2 * SHORTEST]
    return np.unique(
        np.concatenate([starts[order[:_LIKELIEST]], starts[order[best_of_age]], young])
    )
