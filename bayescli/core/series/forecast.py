"""A forecast: the simulated paths of a series, summarised step by step and scored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions.base import IntervalKind
from bayescli.core.numerics.shortest import interval_of_sorted
from bayescli.core.series.fitting import SeriesFit
from bayescli.core.series.paths import Paths, Tail
from bayescli.errors import NoAnswerError

_PATHS, _FEWEST_PATHS, _MOST_VALUES = 2400, 640, 10_000_000
_BLOCK, _BEYOND_INTERVAL = 256, 40  # steps; paths


def _chance(fit: SeriesFit, tail: Tail, bound: float, above: bool) -> float:
    if fit.never_negative and (bound < 0 or (bound == 0 and not above)):
        return float(above)
    if fit.whole:
        bound = np.floor(bound) + 0.5 if above else np.ceil(bound) - 0.5
    return float(tail(bound, above).mean())


@dataclass(frozen=True)
class PathSummary:
    """Summaries at each step, and each path's total over the steps that are counted.

    `running` has the median, lower and upper end of the total so far, if that was asked for.
    """

    median: Array
    mean: Array
    lower: Array
    upper: Array
    chances: Mapping[str, Array]
    totals: Array
    running: Array

    def total(self, level: float, kind: IntervalKind) -> list[float]:
        """The median of the totals, and the ends of their interval."""
        return [float(value) for value in _summary(self.totals[None], level, kind)[:3, 0]]

    def widened(self, factor: float, never_negative: bool) -> "PathSummary":
        """With its intervals and totals so many times as far from their medians."""

        def stretched(values: Array, middle: Array) -> Array:
            return np.maximum(middle + factor * (values - middle), 0 if never_negative else -np.inf)

        return replace(
            self,
            lower=stretched(self.lower, self.median),
            upper=stretched(self.upper, self.median),
            totals=stretched(self.totals, np.sort(self.totals)[len(self.totals) // 2]),
            running=stretched(self.running, self.running[0]),
        )


def _summary(block: Array, level: float, kind: IntervalKind) -> Array:
    """Each row's median, the ends of its interval, which are among its values, and its mean."""
    ordered, paths = np.sort(block, axis=1), block.shape[1]
    ends = interval_of_sorted(ordered, paths - 2 * (int((1 - level) * paths + 1e-9) // 2), kind)
    # On the log scale the mean of the wildest paths need not exist, so they are drawn in.
    mean = np.minimum(ordered, ordered[:, -4:-3]).mean(axis=1)
    return np.stack([ordered[:, paths // 2], *ends, mean])


def forecast(
    fit: SeriesFit,
    ahead: int,
    rng: np.random.Generator,
    level: float = 0.95,
    kind: IntervalKind = "eti",
    *,
    bounds: Mapping[str, tuple[Array, bool]] | None = None,
    counted: Array | None = None,
    alert: bool = False,
) -> PathSummary:
    """Follow the paths for `ahead` steps.

    Each of `bounds` is a value for each step, and whether the chance above it is wanted or that
    below. With `counted`, totals are over the steps where it is not NaN, and `running` is filled.
    """
    wanted = max(_PATHS, int(_BEYOND_INTERVAL / (1 - level)))
    number = min(wanted, max(_MOST_VALUES // max(ahead, 100), _FEWEST_PATHS))
    if number * (1 - level) < 4:
        raise NoAnswerError(f"{number:,} paths cannot place so wide an interval. Lower --level.")
    steps, bounds = enumerate(Paths(fit, number, rng, alert).follow(ahead)), bounds or {}
    chances = {name: np.full(ahead, np.nan) for name in bounds}
    totals, summaries, running = np.zeros(1), [], [np.empty((4, 0))]
    for start in range(0, ahead, _BLOCK):
        rows = []
        for step, (values, tail) in islice(steps, _BLOCK):
            rows.append(values)
            for name, (bound, above) in bounds.items():
                if not np.isnan(bound[step]):
                    chances[name][step] = _chance(fit, tail, bound[step], above)
        block = np.array(rows)
        summaries.append(_summary(block, level, kind))
        if counted is not None:
            block[np.isnan(counted[start : start + _BLOCK])] = 0
            running.append(_summary(totals + np.cumsum(block, axis=0), level, kind))
        totals = totals + block.sum(axis=0)
    median, lower, upper, mean = np.hstack(summaries)
    return PathSummary(median, mean, lower, upper, chances, totals, np.hstack(running)[:3])


def tail_bounds(actual: Array) -> dict[str, tuple[Array, bool]]:
    """The bounds of `forecast` that `scores` needs. Ties with `actual` count in both tails."""
    slack = 1e-7 * np.abs(actual) + 1e-100
    return {
        "p_greater": (actual, True),
        "at_least": (actual - slack, True),
        "at_most": (actual + slack, False),
    }


def scores(future: PathSummary, past: Array, actual: Array, period: int) -> dict[str, float]:
    """Coverage, the mean absolute scaled error, and the least tail area of held-out values."""
    known = ~np.isnan(actual)
    slack = 1e-9 * np.abs(actual)
    inside = (future.lower - slack <= actual) & (actual <= future.upper + slack)
    naive = np.abs(past[period:] - past[:-period])
    naive = naive[~np.isnan(naive)]
    error = np.abs(future.median - actual)[known].mean()
    tails = np.minimum(future.chances["at_least"], future.chances["at_most"])
    return {
        "coverage": float(inside[known].mean()),
        "mase": float(error / naive.mean()) if naive.any() else np.nan,
        "p_tail_min": float(tails[known].min()),
    }
