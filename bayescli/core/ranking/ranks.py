"""From joint draws of the competitors' values to intervals for their values and their ranks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from bayescli.core.arrays import Array, Indices, evenly_spaced, floats
from bayescli.core.distributions import IntervalKind
from bayescli.core.numerics.shortest import interval_of_sorted
from bayescli.core.sampling.diagnostics import diagnose

MOST_COMPETITORS, MOST_CELLS = 200_000, 10**8
_DRAWS_AT_ONCE, _WATCHED = 20, 12

Advance = Callable[[float], None]  # told of the draws' worth of work done


@dataclass(frozen=True)
class Strengths:
    """Joint `draws`, with a column for each competitor, and the sd of their population.

    Competitors with different numbers in `sets` were never compared, even through others.
    """

    draws: Array
    population_sd: float
    sets: Indices

    def ess(self) -> float:
        """The least of a dozen competitors from first to last, each measured from the average."""
        order = np.argsort(self.draws.mean(axis=0))
        watched = self.draws[:, order[evenly_spaced(len(order), _WATCHED)]]
        centred = watched - self.draws.mean(axis=1, keepdims=True)
        return float(diagnose(centred[None]).ess_bulk.min())


def default_draws(competitors: int, work: int = 1) -> int:
    """As many as a few seconds allow, where `work` counts the pairs or cells in a sweep."""
    return int(np.clip(min(2e7 / competitors, 2e8 / work), 300, 4000))


def connected_sets(first: Indices, second: Indices, count: int) -> Indices:
    """For each of `count` nodes, the number of the set that these links join it to."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1], np.intp)


def value_intervals(draws: Array, level: float, kind: IntervalKind) -> tuple[Array, Array]:
    """An interval for each column, in one piece."""
    if kind == "eti":
        lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return lower, upper
    return interval_of_sorted(np.sort(draws.T), max(2, int(np.ceil(level * len(draws)))), kind)


def rank_intervals(
    draws: Array, level: float, rng: np.random.Generator
) -> tuple[Indices, Indices, Array]:
    """The ends of each column's rank, where the highest value is 1, and its chance of being 1."""
    count = draws.shape[1]
    ranks = np.empty(draws.shape, np.int32)
    for start in range(0, len(draws), _DRAWS_AT_ONCE):
        rows = slice(start, start + _DRAWS_AT_ONCE)
        shuffled = rng.permutation(count)  # proportions can tie at 0 or 1
        order = shuffled[np.argsort(-draws[rows, shuffled], axis=1)]
        np.put_along_axis(ranks[rows], order, np.arange(1, count + 1)[None], axis=1)
    lower, upper = np.quantile(ranks, [(1 - level) / 2, (1 + level) / 2], 0, method="inverted_cdf")
    return lower.astype(np.intp), upper.astype(np.intp), floats((ranks == 1).mean(axis=0))
