"""Every subset of a linear model's terms at once, by a walk over triangular factors.

A node has decided on the first terms, and holds the triangular factor of the other columns and y,
less their fit on the chosen ones. To take the next term is to drop its rows and columns; to leave
it out is to drop its columns and restore the triangle. On the way back each node learns the moments
of its remaining coefficients, from which those of its own term follow by back-substitution.

Arrays hold a batch of nodes along their last axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, floats
from bayescli.core.selection.conjugate import Conjugate
from bayescli.core.selection.results import SubsetPosterior, ranked
from bayescli.core.selection.space import ModelSpace

_BATCH_CELLS = 2**18
_FEW_NODES = 256  # below this, one LAPACK call for each node beats rotating them all together


class _Nodes(NamedTuple):
    factor: Array
    model: NDArray[np.int64]
    terms: NDArray[np.int64]
    log_penalty: Array


class _Moments(NamedTuple):
    """Over the models below each node, of the columns and terms that it has yet to decide."""

    log_total: Array
    noise: Array
    inclusion: Array
    mean: Array
    covariance: Array


Batch = TypeVar("Batch", _Nodes, _Moments)


def _some(batch: Batch, which: Any) -> Batch:
    parts: list[Any] = [part[..., which] for part in batch]
    return type(batch)(*parts)


def _without_leading(factor: Array, count: int) -> Array:
    """The triangular factors once the first `count` columns are gone."""
    if factor.shape[-1] < _FEW_NODES or count > 4:
        return floats(np.linalg.qr(factor[:, count:].transpose(2, 0, 1), "r")).transpose(1, 2, 0)
    for _ in range(count):
        factor = factor[:, 1:].copy()
        for i in range(factor.shape[1]):
            upper, lower = factor[i, i:], factor[i + 1, i:]
            length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
            empty = length == 0
            cos, sin = (upper[0] + empty) / (length + empty), lower[0] / (length + empty)
            upper[:], lower[:] = cos * upper + sin * lower, cos * lower - sin * upper
        factor = factor[:-1]
    return factor


def _padded(moments: _Moments, width: int, inclusion: float) -> _Moments:
    """With one more term in front, whose coefficients are 0."""
    size, count = moments.mean.shape
    mean, covariance = np.zeros((size + width, count)), np.zeros((size + width,) * 2 + (count,))
    mean[width:], covariance[width:, width:] = moments.mean, moments.covariance
    included = np.vstack([np.full(count, inclusion), moments.inclusion])
    return _Moments(moments.log_total, moments.noise, included, mean, covariance)


def _mixed(a: _Moments, b: _Moments) -> _Moments:
    log_total = np.logaddexp(a.log_total, b.log_total)
    p, q = np.exp(a.log_total - log_total), np.exp(b.log_total - log_total)
    p, q, gap = p / (p + q), q / (p + q), a.mean - b.mean
    covariance = p * a.covariance + q * b.covariance + p * q * gap[:, None] * gap
    inclusion, mean = p * a.inclusion + q * b.inclusion, p * a.mean + q * b.mean
    return _Moments(log_total, p * a.noise + q * b.noise, inclusion, mean, covariance)


@dataclass
class _SubsetTree:
    rule: Conjugate
    space: ModelSpace
    keep: int
    advance: Callable[[float], None]

    def __post_init__(self) -> None:
        self.count, self.floor = 0, -np.inf
        self.best, self.best_logs = np.zeros(0, np.int64), np.zeros(0)

    def _leaves(self, nodes: _Nodes) -> _Moments:
        rss, count = nodes.factor[0, 0] ** 2, len(nodes.model)
        logs = self.rule.log_fit(rss) - nodes.log_penalty + self.space.log_priors[nodes.terms]
        good = logs >= self.floor
        self.best = np.append(self.best, nodes.model[good])
        self.best_logs = np.append(self.best_logs, logs[good])
        if len(self.best) > self.keep:
            top = np.argpartition(self.best_logs, -self.keep)[-self.keep :]
            self.best, self.best_logs = self.best[top], self.best_logs[top]
            self.floor = self.best_logs.min()
        self.count += count
        self.advance(count)
        none = np.zeros((0, count))
        return _Moments(logs, self.rule.noise_variance(rss), none, none, np.zeros((0, 0, count)))

    def _solved(self, below: _Moments, rows: Array) -> _Moments:
        """Add the coefficients of a term that is taken, from its `rows` of the factor."""
        moments, shrink = _padded(below, len(rows), 1.0), self.rule.shrink
        mean, covariance = moments.mean, moments.covariance
        for j in reversed(range(len(rows))):
            rest, pivot = slice(j + 1, len(mean)), rows[j, j]
            lean = -rows[j, rest] / pivot
            mean[j] = shrink * rows[j, -1] / pivot + (lean * mean[rest]).sum(axis=0)
            shared = np.einsum("ijb,jb->ib", covariance[rest, rest], lean)
            covariance[j, rest] = covariance[rest, j] = shared
            covariance[j, j] = (lean * shared).sum(axis=0) + shrink * moments.noise / pivot**2
        return moments

    def visit(self, nodes: _Nodes, term: int) -> _Moments:
        if term == len(self.space):
            return self._leaves(nodes)
        width, need, count = self.space.widths[term], self.space.needs[term], len(nodes.model)
        start = self.space.starts[term] - self.space.fixed
        slopes = slice(start, start + width)
        pivots = np.abs(nodes.factor[range(width), range(width)])
        independent = (pivots > self.rule.least_pivots[slopes, None]).all(axis=0)
        allowed = independent & (nodes.model & need == need)
        able = slice(None) if allowed.all() else np.flatnonzero(allowed)
        parents = _some(nodes, able)
        left = nodes._replace(factor=_without_leading(nodes.factor, width))
        taken = _Nodes(
            parents.factor[width:, width:],
            parents.model | 1 << term,
            parents.terms + 1,
            parents.log_penalty + self.rule.log_penalty(pivots[:, able], slopes),
        )
        if (left.factor.size + 4 * count) < _BATCH_CELLS or not allowed.any():
            pairs = zip(left, taken, strict=True)
            both = self.visit(_Nodes(*(np.concatenate(p, axis=-1) for p in pairs)), term + 1)
            below_left, below_taken = _some(both, slice(count)), _some(both, slice(count, None))
        else:
            below_left, below_taken = self.visit(left, term + 1), self.visit(taken, term + 1)
        moments = _padded(below_left, width, 0.0)
        moments = moments._replace(log_total=moments.log_total.copy(), noise=moments.noise.copy())
        mixed = _mixed(_some(moments, able), self._solved(below_taken, parents.factor[:width]))
        for whole, part in zip(moments, mixed, strict=True):
            whole[..., able] = part
        return moments


def enumerate_subsets(
    rule: Conjugate, space: ModelSpace, keep: int, advance: Callable[[float], None]
) -> SubsetPosterior:
    """Average over every model exactly, and list the `keep` most probable. At most 62 terms."""
    walk, zero = _SubsetTree(rule, space, keep, advance), np.zeros(1, np.int64)
    root = walk.visit(_Nodes(rule.factor[..., None], zero, zero, np.zeros(1)), 0)
    log_total, noise, inclusion, mean, covariance = (part[..., 0] for part in root)
    best = ranked(walk.best.tolist(), walk.best_logs, float(log_total), keep)
    moments = rule.moments(mean, covariance, float(noise))
    return SubsetPosterior(np.minimum(inclusion, 1), moments, best, best, walk.count)
