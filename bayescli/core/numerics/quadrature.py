"""Adaptive integration of positive functions that are given by their logarithms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log, log_sum
from bayescli.core.numerics.roots import solve
from bayescli.errors import NoAnswerError

LogFunction = Callable[[Array], Array]

_MAX_PANELS = 50_000
_MAX_ROUNDS = 1100  # halvings from 1 down to the smallest float
_ROUNDING = 16 * float(np.finfo(float).eps)


def _clenshaw_curtis(intervals: int) -> tuple[Array, Array]:
    """Nodes and weights on [0, 1]. The ends are nodes, so no peak can hide between panels."""
    angles = np.linspace(0, np.pi, intervals + 1)
    even = np.arange(2, intervals + 1, 2)
    terms = np.where(even == intervals, 1.0, 2.0) / (even**2 - 1)
    weights = (1 - np.cos(np.outer(angles, even)) @ terms) / intervals
    weights[[0, -1]] /= 2
    return (1 - np.cos(angles)) / 2, weights


_NODES, _WEIGHTS = _clenshaw_curtis(32)
_COARSE_WEIGHTS = _clenshaw_curtis(16)[1]


def _nodes(starts: Array, ends: Array) -> Array:
    nodes = starts[..., None] + (ends - starts)[..., None] * _NODES
    nodes[..., -1] = ends
    return nodes


def _evaluate(log_f: LogFunction, nodes: Array) -> Array:
    logs = floats(log_f(nodes.ravel()))
    if not (logs < np.inf).all():
        raise NoAnswerError("An integrand is beyond float range. Rescale the input.")
    return logs.reshape(logs.shape[:-1] + nodes.shape)


@dataclass(frozen=True)
class Integral:
    """A converged quadrature. Leading axes of `log_terms` run over the integrands."""

    log_f: LogFunction
    nodes: Array  # (panels, nodes in a panel), ascending
    log_terms: Array  # log(weight · f) at each node

    @cached_property
    def edges(self) -> Array:
        """The boundaries of the panels."""
        return np.append(self.nodes[:, 0], self.nodes[-1, -1])

    @cached_property
    def log_value(self) -> Array:
        """log ∫ f."""
        return log_sum(log_sum(self.log_terms))

    @property
    def weights(self) -> Array:
        """Each node's share of the integral. They add up to 1 however large the logarithms are."""
        scaled = np.exp(self.log_terms - self.log_terms.max(axis=(-2, -1), keepdims=True))
        return floats(scaled / scaled.sum(axis=(-2, -1), keepdims=True))

    def average(self, g: Callable[[Array], Array]) -> Array:
        """∫ g f / ∫ f, for a function `g` that is smooth where f has its mass."""
        weights = self.weights
        with np.errstate(over="ignore", invalid="ignore"):
            return floats(np.where(weights > 0, weights * g(self.nodes), 0).sum(axis=(-2, -1)))

    @cached_property
    def _beyond_edges(self) -> tuple[Array, Array]:
        masses = self.weights.sum(axis=-1)
        return np.append(0, np.cumsum(masses)), np.append(np.cumsum(masses[::-1])[::-1], 0)

    def tail(self, x: ArrayLike, upper: bool) -> Array:
        """The share of a single integral that lies above x, or below it."""
        cuts, (below, above) = self.edges, self._beyond_edges
        x = np.clip(floats(x), cuts[0], cuts[-1])
        panel = np.minimum(np.searchsorted(cuts, x, side="right"), len(cuts) - 1) - 1
        whole = above[panel + 1] if upper else below[panel]
        start, end = map(floats, (x, cuts[panel + 1]) if upper else (cuts[panel], x))
        part = log_sum(_evaluate(self.log_f, _nodes(start, end)) + log(_WEIGHTS)) + log(end - start)
        return floats(np.minimum(whole + np.exp(part - self.log_value), 1))

    def tail_point(self, area: ArrayLike, upper: bool) -> Array:
        """The inverse of `tail`."""
        sign, area = -1 if upper else 1, floats(area)
        after = np.searchsorted(sign * self._beyond_edges[upper], sign * area)
        after = np.clip(after, 1, len(self.edges) - 1)
        return solve(lambda x: sign * (self.tail(x, upper) - area), *self.edges[[after - 1, after]])


@np.errstate(invalid="ignore", over="ignore")
def _log_errors(logs: Array, nodes: Array, log_masses: Array) -> Array:
    """Each panel's error, less what rounding in the nodes and in the logarithms explains."""
    widths = nodes[:, -1] - nodes[:, 0]
    coarse = log_sum(logs[..., ::2] + log(_COARSE_WEIGHTS)) + log(widths)
    top = logs.max(axis=-1)
    drop = np.minimum(top - logs.min(axis=-1), 50)
    noise = _ROUNDING * (np.abs(top) + (1 + drop) * np.abs(nodes).max(axis=-1) / widths)
    # Large logarithms excuse a mismatch only once the panel is no wider than its peak.
    noise = np.where(drop < 50, noise, 0)
    noise = np.where(widths < 4 * np.spacing(np.abs(nodes[:, 0])), np.inf, noise)
    relative = np.nan_to_num(np.abs(np.expm1(coarse - log_masses)) - noise)
    return log(np.maximum(relative, 0)) + log_masses


def integrate(
    log_f: LogFunction, edges: ArrayLike, *, tolerance: float = 1e-10, depth: float = 3
) -> Integral:
    """Integrate exp(log_f) from the least to the greatest of the finite `edges`.

    `log_f` maps n points to n values, or to (k, n) for k integrands that share their nodes. It
    may be -inf but not +inf, so transform a singularity away. Any single peak is found, however
    narrow; put an edge at each further peak and at each kink. Panels are halved until each is
    within `tolerance` of its own mass, or of exp(-depth) times the whole.
    """
    cuts = np.unique(floats(edges))
    cuts = cuts[np.isfinite(cuts)]
    nodes = _nodes(cuts[:-1], cuts[1:])
    logs = _evaluate(log_f, nodes)
    for _ in range(_MAX_ROUNDS):
        log_terms = logs + log(_WEIGHTS) + log(nodes[:, -1:] - nodes[:, :1])
        log_masses = log_sum(log_terms)
        allowed = np.log(tolerance) + np.maximum(log_masses, log_sum(log_masses)[..., None] - depth)
        rough = (_log_errors(logs, nodes, log_masses) > allowed).reshape(-1, len(nodes)).any(axis=0)
        if not rough.any():
            order = np.argsort(nodes[:, 0])
            return Integral(log_f, nodes[order], log_terms[..., order, :])
        if len(nodes) > _MAX_PANELS:
            break
        starts, ends = nodes[rough, 0], nodes[rough, -1]
        middles = starts + (ends - starts) / 2
        halves = _nodes(np.append(starts, middles), np.append(middles, ends))
        nodes = np.concatenate([nodes[~rough], halves])
        logs = np.concatenate([logs[..., ~rough, :], _evaluate(log_f, halves)], axis=-2)
    raise NoAnswerError("An integral did not converge. Try a less extreme prior or input.")
