"""Ordered labels, by the proportional-odds model of McCullagh (1980)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Normal
from bayescli.core.models.families.base import Auxiliary, Family, Outcomes
from bayescli.core.models.families.links import COUNTS, log_expit
from bayescli.core.models.parameters import Block, Parameter, Units
from bayescli.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Cutpoints(Block):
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


def _places(rows: Outcomes) -> Indices:
    return rows.y.astype(np.intp)


def _edges(cuts: tuple[Array, ...]) -> Array:
    ends = np.full(cuts[0].shape, np.inf)
    return np.hstack([-ends, *cuts, ends])


class Ordinal(Family):
    """P(y ≤ k) = logistic(cut k - eta). The cuts take the place of an intercept."""

    name, title, support = "ordinal", "Ordinal", COUNTS
    labelled = absorbs_intercept = True
    likelihood = "at most each level with the probability 1 / (1 + exp(eta - that level's cut))"
    scale, multiplied = "log odds of a higher level", "odds of a higher level"

    @property
    def auxiliaries(self) -> Sequence[Auxiliary]:  # type: ignore[override]
        """The cuts between neighbouring labels."""
        return [Auxiliary(f"cut[{low}|{high}]") for low, high in pairwise(self.labels)]

    def priors(self, rows: Outcomes, units: Units) -> Block:
        counts = np.bincount(_places(rows), rows.counts, len(self.labels)) + 0.5
        starts = special.logit(np.cumsum(counts)[:-1] / counts.sum())
        cuts = (
            Parameter(cut.name, Normal(0, 10), start, -math.inf, widens=True)
            for cut, start in zip(self.auxiliaries, starts, strict=True)
        )
        return Cutpoints(tuple(cuts), anchor=int(np.argmin(abs(starts))))

    def log_density(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> Array:
        edges, places = _edges(auxiliary), rows.cached(_places)
        inside = log_expit(eta - edges[..., places]) + log_expit(edges[..., places + 1] - eta)
        return floats(inside + np.log(-np.expm1(-np.diff(edges)))[..., places])

    @np.errstate(over="ignore")
    def derivatives(self, rows: Outcomes, eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        edges, places = _edges(auxiliary), rows.cached(_places)
        below = 1 / (1 + np.exp(eta - edges[..., places]))
        above = 1 / (1 + np.exp(edges[..., places + 1] - eta))
        return below - above, below * (1 - below) + above * (1 - above)

    def separation_signs(self, rows: Outcomes) -> Array:
        return floats(rows.y == len(self.labels) - 1) - floats(rows.y == 0)

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        """The expected place among the levels, counted from 0."""
        return floats(sum(special.expit(eta - cut) for cut in auxiliary))

    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        square = sum((2 * k + 1) * special.expit(eta - cut) for k, cut in enumerate(auxiliary))
        return floats(square - self.mean(eta, *auxiliary) ** 2)

    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        places = np.clip(np.atleast_1d(at), -1, len(auxiliary)).astype(np.intp) + 1
        return floats(special.expit(_edges(auxiliary)[..., places] - eta))

    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        latent = rng.logistic(eta)
        return floats(sum(floats(latent > cut) for cut in auxiliary))
