"""From a table to one partition that sums up the posterior, with each row's probability."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescli.core.arrays import Array, Indices, even_sample, floats
from bayescli.core.clustering.sampler import FittedMixture, PartitionChain, log_densities

CHAINS = 2
CONCENTRATION = 0.1  # at 1, the prior alone splits a small sample of one normal
_FIRST_ROWS, _GROWTH = 1000, 5  # the search starts on a sample, where it is cheap
_CANDIDATES, _ROWS_COMPARED = 16, 5000
_REDUNDANT = 1e-4  # in sds: what is left of a column that the others determine
_VALLEY = 0.5  # of the density at the lower of two centres
_MOST_WRITTEN_OUT = 10_000  # of the observations that counted rows stand for


@dataclass(frozen=True)
class Partition:
    """Each row's cluster, from 0 for the largest, and the share of draws that put it there."""

    labels: Indices
    probabilities: Array
    peaks: int  # the clusters that a valley parts from every denser one
    disagreement: float  # how much further apart the chains are than their own draws, in nats
    counts: Array  # how many observations each row stands for

    @property
    def sizes(self) -> Indices:
        """The observations in each cluster."""
        return np.bincount(self.labels, self.counts).astype(np.intp)

    def share_between(self, values: Array) -> float:
        """The part of the rows' variance that lies between the clusters."""
        centred = values - values.mean()
        scores, sizes = centred / np.abs(centred).max(), np.bincount(self.labels)
        return float((np.bincount(self.labels, scores) ** 2 / sizes).sum() / (scores @ scores))

    def average(self, values: ArrayLike) -> float:
        """Of a value for each row, over all the observations."""
        return float(np.average(floats(values), weights=self.counts))


def informative_columns(rows: Array) -> list[int]:
    """Those that are neither constant nor a linear function of earlier ones."""
    kept: list[int] = []
    for column in np.flatnonzero(np.ptp(rows, axis=0) > 0):
        *_, scores = chosen = _standardised(rows[:, [*kept, int(column)]])[0].T
        residuals = scores - chosen[:-1].T @ np.linalg.lstsq(chosen[:-1].T, scores)[0]
        # Judged by the bulk of the rows, since one far row makes any two columns alike.
        if (
            np.median(np.abs(residuals)) > _REDUNDANT * _iqr_of_distinct(scores)
            or residuals.std() > 1e-3
        ):
            kept.append(int(column))
    return kept


def _standardised(rows: Array) -> tuple[Array, Array]:
    centred = rows - rows.mean(axis=0)
    sizes = np.abs(centred).max(axis=0)
    units = sizes * (centred / sizes).std(axis=0)
    return centred / units, units


def _iqr_of_distinct(values: Array) -> float:
    return float(np.ptp(np.quantile(np.unique(values), [0.25, 0.75])))


def rounding_step(values: Array) -> float:
    """The least gap between values that occurs twice, or 0 if no value is repeated."""
    distinct = np.unique(values)
    if len(distinct) == len(values):
        return 0.0
    gaps = np.sort(np.diff(distinct))
    return float(gaps[np.argmax(np.append(gaps[1:] < 1.001 * gaps[:-1], False))])


def sampled_rows(counts: Array) -> Indices:
    """The rows that the chains see, so that the work does not grow with their counts."""
    return even_sample(counts, max(len(counts), _MOST_WRITTEN_OUT))


def default_draws(count: int) -> int:
    """Fewer for many rows, whose partition is better known."""
    return int(np.clip(2e7 / count, 100, 600))


def _run(
    chain: PartitionChain, count: int, draws: int, advance: Callable[[float], None]
) -> list[Indices]:
    taken = _FIRST_ROWS
    while len(chain.labels) < count:
        chain.extend(min(taken, count))
        patience, most = max(15, min(draws // 4, draws * _FIRST_ROWS // taken)), 0
        left = patience
        while left := left - 1:  # the search goes on for as long as it finds more clusters
            chain.sweep()
            for _ in range(2 + most // 2):
                chain.split_or_merge(searching=True)
            if (found := int(chain.labels.max())) > most:
                most, left = found, patience
        taken *= _GROWTH
    kept: list[Any] = []  # in 16 bits, to save memory
    for sweep in range(-(draws // 5), draws):
        chain.split_or_merge()
        chain.sweep()
        if sweep >= 0:
            kept.append(chain.labels.astype(np.int16))
            advance(1)
    return kept


def _contingency(first: Indices, second: Indices, counts: Array | None = None) -> Indices:
    height, width = int(first.max()) + 1, int(second.max()) + 1
    cells = first.astype(np.intp) * width + second
    return np.bincount(cells, counts, minlength=height * width).reshape(height, width)


def variation_of_information(first: Indices, second: Indices, counts: Array | None = None) -> float:
    """Meila's distance between two partitions, in nats."""
    overlaps = _contingency(first, second, counts)
    shares = overlaps / overlaps.sum()
    margins = special.entr(shares.sum(axis=0)).sum() + special.entr(shares.sum(axis=1)).sum()
    return float(2 * special.entr(shares).sum() - margins)


def _medoid(chains: list[list[Indices]]) -> tuple[Indices, float]:
    """The draw that is nearest to the others, and the chains' disagreement."""
    places = np.linspace(0, len(chains[0]) - 1, _CANDIDATES).astype(int)
    draws = [chain[place] for chain in chains for place in places]
    distances = np.zeros((len(draws), len(draws)))
    for i, j in combinations(range(len(draws)), 2):
        pair = draws[i][:_ROWS_COMPARED], draws[j][:_ROWS_COMPARED]
        distances[i, j] = distances[j, i] = variation_of_information(*pair)
    same_chain = np.kron(np.eye(len(chains)), np.ones((_CANDIDATES, _CANDIDATES))) > 0
    within = distances[same_chain].mean() * _CANDIDATES / (_CANDIDATES - 1)
    return draws[np.argmin(distances.sum(axis=1))], float(distances[~same_chain].mean() - within)


def _votes(reference: Indices, draws: list[Indices]) -> Array:
    """How often each row is in a cluster that lies mostly in each of the reference's."""
    votes, rows = np.zeros((len(reference), reference.max() + 1)), np.arange(len(reference))
    for labels in draws:
        votes[rows, _contingency(labels, reference).argmax(axis=1)[labels]] += 1
    return votes / len(draws)


def _peaks(mixture: FittedMixture, kept: Indices) -> int:
    def is_shoulder(low: int, high: int) -> bool:
        line = np.linspace(mixture[low][1].mean, mixture[high][1].mean, 40)
        density = special.logsumexp(log_densities(mixture, line), axis=0)
        return bool(density[0] < density[-1] and density.min() > density[0] + np.log(_VALLEY))

    return sum(not any(is_shoulder(low, high) for high in kept if high != low) for low in kept)


def best_partition(
    rows: Array,
    counts: Array,
    draws: int,
    rng: np.random.Generator,
    concentration: float = CONCENTRATION,
    advance: Callable[[float], None] = lambda _: None,
) -> Partition:
    """Cluster rows whose columns are all informative, from `draws` partitions over all chains.

    The chains see the `sampled_rows`, and any other row joins its likeliest cluster.
    """
    order = rng.permutation(sampled_rows(counts))
    scores, units = _standardised(rows[order])
    steps = floats([rounding_step(column) for column in rows[order].T]) / units
    # A cluster of equal values would otherwise shrink to a point.
    least_scales = np.maximum(
        steps**2 / 12, (1e-3 * floats(list(map(_iqr_of_distinct, scores.T)))) ** 2
    )
    least_scales = np.maximum(least_scales, 1e-13 * len(order))
    chains = [
        PartitionChain(scores, steps, least_scales, concentration, rng) for _ in range(CHAINS)
    ]
    kept = [_run(chain, len(order), draws // CHAINS, advance) for chain in chains]
    reference, disagreement = _medoid(kept)
    jittered = scores + steps * rng.uniform(-0.5, 0.5, scores.shape)
    mixture = chains[0].mixture(jittered, reference)
    votes = np.zeros((len(rows), len(mixture)))
    np.add.at(votes, order, _votes(reference, [labels for chain in kept for labels in chain]))
    unseen = ~votes.any(axis=1)
    found = np.unique(votes[~unseen].argmax(axis=1))
    logs = log_densities(mixture, (rows[unseen] - rows[order].mean(axis=0)) / units)
    votes[np.ix_(unseen, found)] = special.softmax(logs[found], axis=0).T
    labels = votes[:, found].argmax(axis=1)
    numbers = np.argsort(np.argsort(-np.bincount(labels, counts), kind="stable"))
    shares = votes.max(axis=1) / votes.sum(axis=1)
    return Partition(numbers[labels], shares, _peaks(mixture, found), disagreement, counts)
