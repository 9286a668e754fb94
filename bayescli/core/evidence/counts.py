"""Two Dirichlet accounts of the same counts, such as the bases at a site of an alignment."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.conjugate import Multinomial
from bayescli.core.distributions import Dirichlet, JointMixture
from bayescli.core.numerics.logs import log, log_poisson_pmf, log_rising
from bayescli.errors import InputError

Shares: TypeAlias = Dirichlet | JointMixture[Dirichlet]

_DOMINANCE = 10.0


@dataclass(frozen=True)
class FixedShares:
    """A point hypothesis, such as a fair die."""

    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if not (min(self.shares) > 0 and abs(sum(self.shares) - 1) < 1e-9):
            raise InputError(f"Shares must be above 0 and add up to 1, but are {self}.")

    def __str__(self) -> str:
        return ",".join(map(repr, self.shares))


Null: TypeAlias = Shares | FixedShares


def dominance_prior(categories: int) -> JointMixture[Dirichlet]:
    """The even mixture of dirichlet(10,1,...,1) and its rotations."""
    rotations = 1 + (_DOMINANCE - 1) * np.eye(categories)
    return JointMixture(np.full(categories, 1 / categories), [Dirichlet(a) for a in rotations])


def _log_average(shares: Shares, log_of: Callable[[Dirichlet], Array]) -> Array:
    if isinstance(shares, Dirichlet):
        return log_of(shares)
    weighted = zip(log(shares.weights), shares.components, strict=True)
    return floats(reduce(np.logaddexp, (weight + log_of(part) for weight, part in weighted)))


def counts_log_evidence(counts: ArrayLike, shares: Null) -> Array:
    """log P(counts), with the multinomial coefficient. Categories run along the last axis."""
    if isinstance(shares, FixedShares):
        # Poisson counts given their total, in which no huge terms cancel.
        counts = floats(counts)
        totals = counts.sum(axis=-1)
        apart = log_poisson_pmf(counts, totals[..., None] * floats(shares.shares)).sum(axis=-1)
        return floats(apart - log_poisson_pmf(totals, totals))
    return _log_average(shares, Multinomial(counts).log_evidence)


def site_log_bfs(counts: Indices, prior: Shares, null: Null) -> Array:
    """log BF10 for each row of small whole counts. Looking terms up makes a million rows quick."""
    totals = counts.sum(axis=1)
    possible = np.arange(totals.max() + 1)

    def log_sequence_probability(part: Dirichlet) -> Array:
        terms = (log_rising(a, possible)[n] for a, n in zip(part.alphas, counts.T, strict=True))
        return floats(sum(terms) - log_rising(part.alphas.sum(), possible)[totals])

    under_prior = _log_average(prior, log_sequence_probability)
    if isinstance(null, FixedShares):
        under_null = counts @ log(null.shares)
    else:
        under_null = _log_average(null, log_sequence_probability)
    return np.where(totals > 0, under_prior - under_null, 0.0)
