"""The chance that each arm is best, the cost of choosing it, and its distance from another."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.comparison._transformed import (
    LinearAxis,
    LogOdds,
    Transformed,
    integrals,
    log_complement,
    on_one_axis,
)
from bayescli.core.comparison.contrasts import Contrast
from bayescli.core.distributions import Beta, Distribution, Gamma
from bayescli.errors import InputError

NEGLIGIBLE_NEGATIVE = 0.001  # a baseline that is negative more often than this gives no lift
_PLENTY = 10  # events, beside which a prior worth one decides nothing


@dataclass(frozen=True)
class Ranking:
    """For each arm, P(it is best), and E|best value - its value|: NaN if an arm has no mean."""

    p_best: Array
    expected_loss: Array

    @property
    def best(self) -> int:
        """The arm most probably best; the first of them in a tie."""
        return int(np.argmax(self.p_best >= self.p_best.max() - 1e-12))


def _sums_of_others(logs: Array) -> Array:
    """For each row, the sum of all the other rows; by additions alone, so nothing cancels."""
    zero = np.zeros_like(logs[:1])
    before = np.cumsum(np.concatenate([zero, logs[:-1]]), axis=0)
    return floats(before + np.cumsum(np.concatenate([zero, logs[:0:-1]]), axis=0)[::-1])


class Comparison:
    """Independent posteriors: all Beta, all Gamma or all StudentT, or mixtures of one of those.

    With `logs`, the StudentT posteriors are of logarithms. Differences and lifts are then of the
    quantities themselves, but losses stay on the log scale, where alone they are finite.
    """

    def __init__(self, posteriors: Sequence[Distribution], *, logs: bool = False) -> None:
        if len(posteriors) < 2:
            raise InputError(f"A comparison needs at least two arms, but has {len(posteriors)}.")
        if logs and isinstance(posteriors[0], Beta | Gamma):
            raise InputError("logs is for Student t posteriors of logarithms. Leave it out.")
        self.posteriors, self._logs = tuple(posteriors), logs
        self._axis, self._arms = on_one_axis(posteriors, logs)

    def ranking(self, *, lower_is_better: bool = False) -> Ranking:
        """With F the chance of being worse than x, and G that all the other arms are:

        p_best = ∫ f G dx, and expected_loss = ∫ F (1 - G) dx. Both integrands are positive, so
        tiny answers keep their digits.
        """
        axis, arms = on_one_axis(self.posteriors) if self._logs else (self._axis, self._arms)

        def integrands(u: Array) -> Array:
            worse = floats([arm.log_tails(u)[lower_is_better] for arm in arms])
            others = _sums_of_others(worse)
            wins = floats([arm.log_density(u) for arm in arms]) + others
            losses = worse + log_complement(others) + axis.log_slope(u)
            return np.concatenate([wins, losses])

        areas = integrals(integrands, np.concatenate([arm.edges for arm in arms]), arms)
        wins, losses = np.split(areas, 2)
        has_means = all(np.isfinite(posterior.mean) for posterior in self.posteriors)
        return Ranking(wins / wins.sum(), losses * (axis.unit if has_means else np.nan))

    def mean_difference(self, arm: int, baseline: int) -> float:
        """The mean of arm - baseline. With `logs` it has none, so this compares the medians."""
        self._pair(arm, baseline)
        x, y = self.posteriors[arm], self.posteriors[baseline]
        if self._logs:
            return float(np.exp(y.median) * np.expm1(x.median - y.median))
        if isinstance(x, Beta) and isinstance(y, Beta):  # keeps its digits near 1 too
            return float((x.a * y.b - x.b * y.a) / (x.a + x.b) / (y.a + y.b))
        return float(x.mean - y.mean)

    def difference(self, arm: int, baseline: int) -> Contrast:
        """The distribution of arm - baseline."""
        return self.contrast(arm, baseline, self._axis.difference, lambda t: (0.0, t))

    def lift(self, arm: int, baseline: int) -> Contrast | None:
        """The distribution of arm / baseline - 1; None if the baseline may be negative."""
        axis, (x, y) = self._axis, self._pair(arm, baseline)
        if not isinstance(axis, LinearAxis):
            return self.contrast(arm, baseline, axis.lift, lambda t: (t, 0.0), (-1, np.inf))
        if self.posteriors[baseline].cdf(0) > NEGLIGIBLE_NEGATIVE:
            return None
        middle = axis.lift(x.centre, y.centre)
        spread = axis.lift(y.centre + x.spread + abs(1 + middle) * y.spread, y.centre)
        zero = -axis.origin / axis.unit
        return Contrast(axis, x, y, lambda t: (t, 0), lambda z: middle + z * spread, _zero=zero)

    def odds_ratio(self, arm: int, baseline: int) -> Contrast:
        """The distribution of the arm's odds over the baseline's, for Beta posteriors."""
        if not isinstance(self._axis, LogOdds):
            raise InputError("An odds ratio is for proportions. Give Beta posteriors.")
        x, y = self._pair(arm, baseline)

        @np.errstate(over="ignore")
        def path(z: float) -> float:
            return float(np.exp(x.centre - y.centre + z * (x.spread + y.spread)))

        # The positions are log odds, so a ratio of odds is a plain shift along the axis.
        return Contrast(LinearAxis(0, 1), x, y, lambda t: (0.0, math.log(t)), path, (0, np.inf))

    def contrast(
        self,
        arm: int,
        baseline: int,
        value: Callable[[float, float], float],
        line: Callable[[float], tuple[float, float]],
        support: tuple[float, float] = (-np.inf, np.inf),
    ) -> Contrast:
        """The distribution of any `value` that exceeds t when arm > baseline · (1 + a) + b.

        `line` maps t to (a, b). For Beta posteriors, `value` is given the two log odds.
        """
        x, y = self._pair(arm, baseline)

        def path(z: float) -> float:
            return value(x.centre + z * x.spread, y.centre - z * y.spread)

        return Contrast(self._axis, x, y, line, path, support)

    def _pair(self, arm: int, baseline: int) -> tuple[Transformed, Transformed]:
        """An arm against itself would be taken for an independent copy, so that is refused."""
        count = len(self._arms)
        if not (-count <= min(arm, baseline) <= max(arm, baseline) < count) or (
            arm % count == baseline % count
        ):
            raise InputError(
                f"arm and baseline must be two different places among the {count} arms, but are "
                f"{arm} and {baseline}."
            )
        return self._arms[arm], self._arms[baseline]


def pooled_prior(totals: Sequence[tuple[float, ...]], binomial: bool) -> Beta | Gamma | None:
    """A prior at the rate of all arms together, worth one event; None if every arm has plenty."""
    counts, sizes = floats(totals).T
    if (np.minimum(counts, sizes - counts) if binomial else counts).min() >= _PLENTY:
        return None
    shapes = counts.sum() + 0.5, (sizes - counts).sum() + 0.5 if binomial else sizes.sum()
    unit = min(shapes) if binomial else shapes[0]
    first, second = (float(f"{shape / unit:.2g}") for shape in shapes)
    return Beta(first, second) if binomial else Gamma(first, second)


def leads_by_prior(observed: Array, means: Array, ranking: Ranking) -> bool:
    """Whether the best arm is well ahead of one that its own data do not beat.

    Higher is better here. An arm without data has an `observed` of NaN.
    """
    best = ranking.best
    unbeaten = ~(observed[best] > np.fmin(observed, means)) & ~np.isnan(observed)
    return bool(np.any(unbeaten & (ranking.p_best < ranking.p_best[best] / 1.5)))
