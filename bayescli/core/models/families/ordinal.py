"""Ordered labels, by the proportional-odds model of McCullagh (1980)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Normal
from bayescli.core.models.families.base import Family
from bayescli.core.models.families.logistic import log_expit
from bayescli.core.models.parameters import Block, Parameter
from bayescli.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Cuts(Block):
    """Ascending cuts. The coordinates are the best known cut, `anchor`, and the logs of gaps."""

    anchor: int

    @property
    def start(self) -> Array:
        cuts = floats([parameter.start for parameter in self.parameters])
        return np.insert(np.log(np.diff(cuts)), self.anchor, cuts[self.anchor])

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        for name in self.names:
            if name in priors and np.isfinite(priors[name].support).any():
                raise InputError(f"The prior of {name} needs both tails. Use a normal or a t.")
        changed = (replace(p, prior=priors.get(p.name, p.prior)) for p in self.parameters)
        return replace(self, parameters=tuple(changed))

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        log_gaps = np.delete(theta, self.anchor, axis=1)
        cuts = np.cumulative_sum(np.exp(log_gaps), axis=1, include_initial=True)
        cuts += (theta[:, self.anchor] - cuts[:, self.anchor])[:, None]
        priors = sum(p.log_prior(cuts[:, place]) for place, p in enumerate(self.parameters))
        return cuts, priors + log_gaps.sum(axis=1)


class Ordinal(Family):
    """P(y ≤ k) = logistic(cut k - eta). The cuts take the place of an intercept."""

    name, title, kind = "ordinal", "Ordinal", "rank"
    likelihood = "at most each level with the probability 1 / (1 + exp(eta - that level's cut))"
    scale, multiplied = "log odds of a higher level", "odds of a higher level"

    @cached_property
    def _places(self) -> Indices:
        return self.y.astype(np.intp)

    def parameters(self) -> Block:
        counts = np.bincount(self._places, minlength=len(self.labels)) + 0.5
        starts = special.logit(np.cumsum(counts)[:-1] / counts.sum())
        cuts = (
            Parameter(f"cut[{low}|{high}]", Normal(0, 10), start, -math.inf, spread=True)
            for (low, high), start in zip(pairwise(self.labels), starts, strict=True)
        )
        return Cuts(tuple(cuts), anchor=int(np.argmin(abs(starts))))

    @staticmethod
    def response(eta: Array) -> Array:
        return eta

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(response)

    @staticmethod
    def _edges(cuts: tuple[Array, ...]) -> Array:
        ends = np.full(cuts[0].shape, np.inf)
        return np.hstack([-ends, *cuts, ends])

    def log(self, eta: Array, *further: Array) -> Array:
        edges, places = self._edges(further), self._places
        inside = log_expit(eta - edges[..., places]) + log_expit(edges[..., places + 1] - eta)
        return floats(inside + np.log(-np.expm1(-np.diff(edges)))[..., places])

    @np.errstate(over="ignore")
    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        edges, places = self._edges(further), self._places
        below = 1 / (1 + np.exp(eta - edges[..., places]))
        above = 1 / (1 + np.exp(edges[..., places + 1] - eta))
        return below - above, below * (1 - below) + above * (1 - above)

    @property
    def sides(self) -> Array:
        return floats(self.y == len(self.labels) - 1) - floats(self.y == 0)

    def mean(self, eta: Array, *further: Array) -> Array:
        """The expected place among the levels, counted from 0."""
        return floats(sum(special.expit(eta - cut) for cut in further))

    def variance(self, eta: Array, *further: Array) -> Array:
        square = sum((2 * k + 1) * special.expit(eta - cut) for k, cut in enumerate(further))
        return floats(square - self.mean(eta, *further) ** 2)

    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        places = np.clip(np.atleast_1d(at), -1, len(further)).astype(np.intp) + 1
        return floats(special.expit(self._edges(further)[..., places] - eta))

    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        latent = rng.logistic(eta)
        return floats(sum(floats(latent > cut) for cut in further))
