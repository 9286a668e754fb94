"""The one number to report for an uncertain quantity, under each loss.

A loss gives the `expected` loss of any estimates, and the `best` one. The belief is a named family
or a mixture of them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Distribution, Mixture
from bayescli.core.distributions.peaks import turning_points
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.roots import solve
from bayescli.errors import InputError, NoAnswerError

_TIE = 1e-12  # log scores this close are equal but for rounding
_DISTINCT = 1e-3  # estimates closer than this share of the narrowest peak are the same
_POINT_LIKE = 1e-6  # a window below this share of the narrowest peak is centred on the mode


@dataclass(frozen=True)
class BayesEstimate:
    """The best estimate and its expected loss. It is `tied` if another does just as well."""

    value: float
    expected_loss: float
    tied: bool = False


def _parts(belief: Distribution) -> list[tuple[float, Distribution]]:
    if not isinstance(belief, Mixture):
        return [(1.0, belief)]
    return [(w, p) for w, p in zip(belief.weights.tolist(), belief.components, strict=True) if w]


def _narrowest(belief: Distribution) -> float:
    return min(float(np.diff(part.quantile([0.25, 0.75]))[0]) for _, part in _parts(belief))


def _first_best(belief: Distribution, candidates: Array, scores: Array) -> tuple[int, bool]:
    """The place of the first candidate with the top score, and whether a different one ties."""
    top = np.flatnonzero(scores >= scores.max() - _TIE)
    return int(top[0]), bool(np.ptp(candidates[top]) > _DISTINCT * _narrowest(belief))


def _require_finite(moment: ArrayLike, name: str, milder: str) -> None:
    if not np.isfinite(moment):
        raise NoAnswerError(
            f"No estimate has a finite expected loss: the tails are so heavy that the {name} is "
            "infinite, undefined or beyond float range. "
            f"Use a loss that grows more slowly: {milder}."
        )


class SquaredLoss:
    """The squared error, which the mean minimises."""

    @np.errstate(over="ignore")
    def expected(self, belief: Distribution, estimate: ArrayLike) -> Array:
        return floats(belief.variance + (floats(estimate) - belief.mean) ** 2)

    def best(self, belief: Distribution) -> BayesEstimate:
        _require_finite(belief.variance, "variance", "absolute, or zero-one:EPS")
        return BayesEstimate(float(belief.mean), float(belief.variance))


@dataclass(frozen=True)
class LinearLoss:
    """A cost for each unit of under- and of overestimate. Equal costs of 1 are absolute loss."""

    under: float = 1.0
    over: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.under < math.inf and 0 < self.over < math.inf):
            raise InputError("Both costs of a linear loss must be above 0.")

    @np.errstate(all="ignore")
    def expected(self, belief: Distribution, estimate: ArrayLike) -> Array:
        x, total = floats(estimate), floats(0.0)
        for weight, part in _parts(belief):
            slope = self.under * part.sf(x) - self.over * part.cdf(x)
            spread = (self.under + self.over) * part.upper_moment(np.clip(x, *part.support))
            total = total + weight * (spread + (part.mean - x) * slope)
        return total

    def best(self, belief: Distribution) -> BayesEstimate:
        """The quantile under / (under + over)."""
        _require_finite(belief.mean, "mean", "zero-one:EPS")
        smaller_tail = min(self.under, self.over) / (self.under + self.over)
        value = float(belief.tail_point(smaller_tail, upper=self.under > self.over))
        # Between components that do not touch, the quantile is the whole gap.
        beside = value + np.array([-1e-9, 1e-9]) * (abs(value) + _narrowest(belief))
        inside = belief.support[0] < beside[0] and beside[1] < belief.support[1]
        tied = bool(inside and np.isneginf(belief.logpdf(beside)).any())
        return BayesEstimate(value, float(self.expected(belief, value)), tied)


@dataclass(frozen=True)
class ZeroOneLoss:
    """A loss of 1 unless the estimate is within `tolerance`. As that shrinks, the mode wins."""

    tolerance: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance < math.inf:
            raise InputError("The tolerance of a zero-one loss must be 0 or more.")

    def expected(self, belief: Distribution, estimate: ArrayLike) -> Array:
        x = floats(estimate)
        return floats(belief.cdf(x - self.tolerance) + belief.sf(x + self.tolerance))

    def best(self, belief: Distribution) -> BayesEstimate:
        if self.tolerance > _POINT_LIKE * _narrowest(belief):
            return self._best_window(belief)
        peaks = floats([belief.mode])
        if isinstance(belief, Mixture) or np.isnan(belief.mode):
            peaks = np.append(belief.median, turning_points(belief))
        place, tied = _first_best(belief, peaks, belief.logpdf(peaks))
        lower, upper = belief.support
        value = float(np.clip(peaks[place], lower + self.tolerance, upper - self.tolerance))
        return BayesEstimate(
            value, float(self.expected(belief, value)) if self.tolerance else 1.0, tied
        )

    def _level_windows(self, belief: Distribution) -> Array:
        """The centres at which the mass stops rising: there the ends have equal density."""

        @np.errstate(invalid="ignore")
        def falling(centre: Array) -> Array:
            drop = belief.logpdf(centre - self.tolerance) - belief.logpdf(centre + self.tolerance)
            return floats(np.nan_to_num(np.tanh(drop)))

        marks = np.append(belief.breakpoints(), turning_points(belief))
        grid = np.unique([marks - self.tolerance, marks, marks + self.tolerance])
        slopes = falling(grid)
        turns = np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0))
        return solve(falling, grid[turns], grid[turns + 1])

    def _best_window(self, belief: Distribution) -> BayesEstimate:
        centres = np.append(belief.median, self._level_windows(belief))
        windows = [
            (centre - self.tolerance, centre + self.tolerance) for centre in centres.tolist()
        ]
        # A window against an edge is placed by that end, as a rounded centre could miss a spike.
        width = 2 * self.tolerance
        for lower, upper in {part.support for _, part in _parts(belief)}:
            windows += [(lower, lower + width), (upper - width, upper)]
        starts, ends = floats([window for window in windows if np.isfinite(window).all()]).T
        centres = np.append(centres, (starts / 2 + ends / 2)[len(centres) :])
        log_missed = np.logaddexp(belief.log_tail(starts, False), belief.log_tail(ends, True))
        place, tied = _first_best(belief, centres, log(belief.mass(starts, ends)) - log_missed)
        return BayesEstimate(float(centres[place]), math.exp(log_missed[place]), tied)


Loss = SquaredLoss | LinearLoss | ZeroOneLoss
