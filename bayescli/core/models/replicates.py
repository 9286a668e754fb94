"""Data sets drawn from a fitted model, and their statistics beside those of the real one."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, even_sample, floats
from bayescli.core.models.families.base import Outcomes
from bayescli.core.models.held_out import CorrelatedErrors
from bayescli.core.models.sample import Inputs, Sample

_CELLS = 3 * 10**7  # replicates times rows
_MOST_WRITTEN_OUT = 100_000  # of the observations that counted rows stand for
_LEAST_REPLICATES, _MOST_REPLICATES = 100, 4000
_SHOWN_REPLICATES, _SHOWN_ROWS = 40, 3000
_BY_CHANCE = 0.002  # for each side of each statistic
_MATERIAL = 0.05  # with very many rows, a smaller gap is beyond chance but changes no answer
_FAR = 5.0  # in sds, for when the replicates are too few to show a chance that small


@dataclass(frozen=True, eq=False)
class ReplicatedStatistic:
    """One statistic of the data, and of each replicate."""

    observed: float
    replicated: Array

    @property
    def p_greater(self) -> float:
        """The share of replicates above the data. Ties count half."""
        return float((np.sign(self.replicated - self.observed).mean() + 1) / 2)

    @property
    @np.errstate(all="ignore")
    def side(self) -> int:
        """+1 or -1 if the data lie above or below the replicates beyond chance, and else 0."""
        gaps = self.observed - self.replicated
        side = 1 if self.p_greater < 0.5 else -1
        rare = np.mean(side * gaps <= 0) < _BY_CHANCE
        sure = len(gaps) * _BY_CHANCE >= 2 or abs(gaps.mean()) > _FAR * gaps.std()
        return side if rare and sure else 0

    def interval(self, level: float) -> Array:
        """The central range over the replicates."""
        areas = [(1 - level) / 2, (1 + level) / 2]
        return floats(np.quantile(self.replicated, areas, method="inverted_cdf"))


def misfits(checks: Mapping[str, ReplicatedStatistic]) -> list[str]:
    """The statistics that are both beyond chance and off by enough to matter."""
    failed = []
    for name, check in checks.items():
        unit = checks["sd"].observed if name in ("mean", "min", "max") else check.observed
        if check.side and abs(np.median(check.replicated) - check.observed) > _MATERIAL * unit:
            failed.append(name)
    return failed


@np.errstate(all="ignore")
def kernel_density(values: Array, grid: Array) -> Array:
    """With Silverman's width, on counts in the grid's own cells."""
    step, (first, third) = grid[1] - grid[0], np.quantile(values, [0.25, 0.75], method="nearest")
    width = np.fmax(0.9 * (third - first) / 1.34 * len(values) ** -0.2, 1.5 * step)
    counts = np.histogram(values, np.append(grid, grid[-1] + step) - step / 2)[0]
    kernel = np.exp(-(((grid[:, None] - grid) / width) ** 2) / 2)
    return floats(kernel @ (counts / kernel.sum(axis=0)) / (len(values) * step))


def censoring_times(times: Array, still_followed: Array) -> Callable[..., Array]:
    """Draws of when each row would have been censored, as in Davison and Hinkley's bootstrap.

    A censored row keeps its time. One with the event was followed for longer, by an amount drawn
    from the share that is `still_followed` beyond each of the `times`, and at most to the last.
    """

    def ends(rng: np.random.Generator, y: Array, censored: Mask, count: int) -> Array:
        before = np.append(1, still_followed)[np.searchsorted(times, y)]
        places = np.searchsorted(-still_followed, -before * rng.random((count, len(y))))
        return np.where(censored, y, times[np.minimum(places, len(times) - 1)])

    return ends


def replicated_rows(counts: Array) -> Indices:
    """The rows to replicate, so that the work does not grow with their counts."""
    return even_sample(counts, max(len(counts), _MOST_WRITTEN_OUT))


def replicate_count(n: int, draws: int) -> int:
    """How many data sets of `n` rows are worth drawing."""
    return min(max(_CELLS // n, _LEAST_REPLICATES), _MOST_REPLICATES, draws)


class ReplicateStatistics:
    """Running statistics of `n` rows, which are line 0 of every array, and of their replicates."""

    def __init__(self, count: int, n: int, seed: int, zeros_matter: bool = False) -> None:
        self.count, self.n, self.rng = count, n, np.random.default_rng(seed)
        self._origin = np.nan  # sums are taken about it, against cancellation
        self._sums = np.zeros((3, self.count + 1))
        self._weighted, self._precision = np.zeros((2, self.count + 1)), 0.0
        self._least, self._most = np.full((2, self.count + 1), [[np.inf], [-np.inf]])
        self._zeros_matter = zeros_matter
        self._shown: list[Array] = []

    def include(self, values: Array, errors: Array | None = None) -> None:
        """Some rows of the data over those of each replicate, with any known errors."""
        if np.isnan(self._origin):
            self._origin = values[0, 0]
        gaps = values - self._origin
        zeros = np.count_nonzero(values == 0, axis=1) if self._zeros_matter else 0 * gaps[:, 0]
        self._sums += [gaps.sum(axis=1), np.vecdot(gaps, gaps), zeros]
        self._least = np.minimum(self._least, values.min(axis=1))
        self._most = np.maximum(self._most, values.max(axis=1))
        if errors is not None:
            self._weighted += [gaps @ errors**-2.0, gaps**2 @ errors**-2.0]
            self._precision += float((errors**-2.0).sum())
        lines = np.linspace(0, self.count, _SHOWN_REPLICATES + 1).astype(np.intp)
        kept = self.rng.random(values.shape[1]) < _SHOWN_ROWS / self.n
        self._shown.append(values[lines][:, kept])

    @property
    def shown(self) -> Array:
        """A few thousand rows of the data, and under them those of some replicates."""
        return np.hstack(self._shown)

    @np.errstate(all="ignore")
    def checks(self) -> dict[str, ReplicatedStatistic]:
        """With known errors, `weighted_sd` lets the precise rows show their spread."""
        (total, squares, zeros), n = self._sums, self.n
        found = {
            "mean": self._origin + total / n,
            "sd": np.sqrt(np.maximum(squares - total**2 / n, 0) / max(n - 1, 1)),
            "min": self._least,
            "max": self._most,
        }
        if self._zeros_matter:
            found["zeros"] = zeros
        if self._precision:
            first, second = self._weighted / self._precision
            found["weighted_sd"] = np.sqrt(np.maximum(second - first**2, 0))
        checks = {}
        for name, values in found.items():
            observed, replicated = float(values[0]), np.where(np.isnan(values), np.inf, values)[1:]
            # Sums of the same values in another order are ties, whatever the rounding.
            tied = abs(replicated - observed) <= 1e-12 * found["sd"][0]
            checks[name] = ReplicatedStatistic(
                observed, floats(np.where(tied, observed, replicated))
            )
        return checks


class Replicates(ReplicateStatistics):
    """Of a regression. `scores` stand for ranks, and `ends` comes from `censoring_times`."""

    def __init__(
        self,
        sample: Sample,
        n: int,
        seed: int,
        scores: Array | None = None,
        ends: Callable[..., Array] | None = None,
    ) -> None:
        self._sample = sample.thinned(replicate_count(n, len(sample)))
        super().__init__(len(self._sample), n, seed)
        self._kept = sample.spaced(self.count)
        self._scores, self._ends = scores, ends
        self.whole = True  # whether all the data are whole numbers

    @np.errstate(all="ignore")
    def add(self, inputs: Inputs, outcomes: Outcomes) -> None:
        """Some of the rows that were fitted, with their trials, exposures or errors."""
        family = outcomes.family
        self._zeros_matter = outcomes.are_counts or bool(family.support.atoms)
        self.whole &= bool((outcomes.y == outcomes.y.round()).all())
        for rows, parameters in self._sample.pieces(inputs):
            part = outcomes.take(rows)
            drawn = part.draw(self.rng, *parameters)
            if self._ends is not None:
                drawn = np.minimum(drawn, self._ends(self.rng, part.y, part.censored, self.count))
            values = np.vstack([part.y, drawn])
            if self._scores is not None:
                values = self._scores[values.astype(np.intp)]
            self.include(values, part.size if family.takes == "se" else None)

    def add_series(self, errors: CorrelatedErrors) -> None:
        """All the rows of a normal model, in time order, with errors that follow each other."""
        inputs, y = errors.model.inputs, errors.model.outcomes.y
        order, patterns = errors.keys[1], errors.correlation.patterns
        weights = errors.correlation.weights(errors.theta[self._kept]).transpose(1, 2, 0)
        earlier = deque(np.zeros_like(weights[0, 1:]), len(weights[0]) - 1)  # the latest first
        self.whole = bool((y == y.round()).all())
        for places, (eta, sigma) in self._sample.pieces(inputs.take(order)):
            noise = self.rng.standard_normal(eta.shape[::-1])
            for error, pattern in zip(noise, patterns[order[places]], strict=True):
                own, *others = weights[pattern]
                error -= sum(map(np.multiply, others, earlier))
                error /= own
                earlier.appendleft(error)
            self.include(np.vstack([y[order[places]], eta + sigma * noise.T]))
