"""Simulates a fitted series onward, and summarises the paths step by step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, ndtr

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions.base import IntervalKind
from bayescli.core.series.fitting import SeriesFit
from bayescli.core.series.regression import coefficient_means
from bayescli.core.series.smoothing import SmoothingState

_MODELS, _PATHS_EACH = 64, 50
PATHS = _MODELS * _PATHS_EACH
_BLOCK = 256
_ONE_OFF_SPIKES, _ONE_OFF_SHIFTS = 2, 1  # so many in the past are not expected to recur


class Paths:
    """Draws of the future, one step at a time. Arrays are (models, paths of each)."""

    def __init__(self, fit: SeriesFit, rng: np.random.Generator) -> None:
        self._fit, self._rng = fit, rng
        regression = fit.regression
        models, self._scales = fit.average.resampled(_MODELS)
        distinct, model = np.unique(models, return_inverse=True)
        solved = regression.solve(fit.average.points[distinct])
        factors = solved.factors[model, self._scales]
        chi_square = rng.chisquare(fit.freedom, (_MODELS, _PATHS_EACH // 2)) / fit.freedom
        self._sd = np.tile(factors[:, -1, -1:] / np.sqrt(regression.freedom * chi_square), 2)
        deviations = np.linalg.solve(factors[:, :-1, :-1].mT, self._normal(factors.shape[1] - 1))
        self._coefficients = coefficient_means(factors)[..., None] + deviations * self._sd[:, None]

        # A path's state is the response's, less each regressor's times its coefficient.
        mixing = np.concatenate([-self._coefficients, np.ones((_MODELS, 1, _PATHS_EACH))], axis=1)
        last, places = solved.filter.state, solved.places[self._scales]
        trend, *seasons = (
            (part[:, model[:, None], places].swapaxes(0, 1) @ mixing).swapaxes(0, 1).copy()
            for part in (last.trend, *last.seasons)
        )
        variances, axes = np.linalg.eigh(solved.filter.covariance[model])
        unseen = axes * np.sqrt(np.maximum(variances, 0))[:, None] @ self._normal(3)
        trend += unseen.swapaxes(0, 1) * self._sd
        self._state = SmoothingState(
            regression.rates(fit.average.points[models]), trend, seasons, last.step
        )
        self._spikes, self._shifts = (
            floats([one.size for one in fit.anomalies if one.shift == shift])
            for shift in (False, True)
        )
        self._follow_last_spike()
        self._past = regression.values[regression.known]

    def _normal(self, *middle: int) -> Array:
        """Antithetic pairs, which steady the median."""
        half = self._rng.standard_normal((_MODELS, *middle, _PATHS_EACH // 2))
        return np.concatenate([half, -half], axis=-1)

    def _follow_last_spike(self) -> None:
        """A spike at the very end may be the start of a shift, the more so if errors persist."""
        state = self._state
        for one in self._fit.anomalies:
            if one.step == state.step - 1 and not one.shift:
                lasts = self._rng.random(self._sd.shape) < np.clip(state.gains[0], 0.1, 0.6)
                state.trend[0] += lasts * one.size * np.median(self._sd, axis=1, keepdims=True)

    def _recurring(self, sizes: Array, one_off: int) -> Array | float:
        """Anomalies like the past ones, at the rate at which those came."""
        if len(sizes) <= one_off:
            return 0.0
        strikes = self._rng.random(self._sd.shape) < (len(sizes) - one_off) / len(self._past)
        jumps = np.zeros(self._sd.shape)
        jumps[strikes] = self._rng.choice(sizes, strikes.sum())
        return jumps * self._sd

    def _regressed(self) -> Array:
        regression, step = self._fit.regression, self._state.step
        shared = regression.shared_columns(np.array([step]))[0]
        total: Array = shared @ self._coefficients[:, : len(shared)]
        if regression.controls.shape[1]:
            controls = regression.scaled_controls[self._scales, step]
            total += (controls[:, None] @ self._coefficients[:, len(shared) :])[:, 0]
        return total

    def _unscaled(self, scaled: Array) -> Array:
        ends = np.searchsorted(self._scales, range(len(self._fit.regression.scales) + 1))
        parts = zip(self._fit.regression.scales, ends, ends[1:], strict=False)
        return np.vstack([scale.back(scaled[first:last]) for scale, first, last in parts])

    def draw(self) -> Array:
        """The next value of every path."""
        fit, state = self._fit, self._state
        shifts = self._recurring(self._shifts, _ONE_OFF_SHIFTS)
        state.trend[0] += (
            shifts * self._rng.choice([-1, 1], self._sd.shape) if np.ndim(shifts) else 0
        )
        self._mean = state.expected() + self._regressed()
        self._closed = fit.closed[state.step % len(fit.closed)]
        if self._closed:
            values = errors = np.zeros(self._sd.shape)
        elif fit.kind == "amounts":
            self._step_sd = self._sd * np.sqrt(fit.noise[state.step % len(fit.noise)])
            errors = self._step_sd * self._normal()
            self._mean += self._recurring(self._spikes, _ONE_OFF_SPIKES)
            values = self._unscaled(self._mean + errors)
        else:
            values = self._sparse_values()
            errors = (values - self._mean) / fit.regression.scales[0].unit
        state.advance(errors)
        self._values = np.maximum(values, 0) if fit.never_negative else values
        if fit.whole:
            self._values = np.rint(self._values) + 0.0  # adding zero turns -0 into 0
        return self._values.ravel()

    def _sparse_values(self) -> Array:
        """Negative binomial counts, or else zeros mixed with amounts like the past ones."""
        rng, count = self._rng, len(self._past)
        if self._fit.kind == "counts":
            # Half an event in the whole history keeps a rate of zero from being certain.
            self._mean = np.maximum(self._mean, 0.5 / count)
            self._excess = np.maximum(self._sd**2 - 1, 1e-6)
            return floats(rng.poisson(rng.gamma(self._mean / self._excess, self._excess)))
        amounts = self._past[self._past > 0]
        share = np.maximum(self._unscaled(self._mean) / amounts.mean(), 0.5 / count)
        self._mean = share * amounts.mean()
        # A little scatter lets a new amount pass the largest so far.
        sizes = rng.choice(amounts, share.shape) * rng.lognormal(-0.005, 0.1, share.shape)
        return floats((rng.random(share.shape) < share) * sizes * np.maximum(share, 1))

    def chance(self, bound: float, above: bool) -> float:
        """That the value just drawn lies strictly beyond `bound`.

        The last step's noise is integrated exactly, so that tails go far below one path in all.
        """
        fit = self._fit
        if self._closed or fit.kind == "intermittent":
            return float(np.mean(self._values > bound if above else self._values < bound))
        if fit.never_negative and (bound < 0 or (bound == 0 and not above)):
            return float(above)
        if fit.whole:
            bound = np.floor(bound) + 0.5 if above else np.ceil(bound) - 0.5
        if fit.kind == "counts":
            size, odds, least = self._mean / self._excess, self._excess, bound + 0.5
            tail = (least, size, odds / (1 + odds)) if above else (size, least, 1 / (1 + odds))
            return float(betainc(*tail).mean())
        cuts = floats([scale.forward(floats(bound)) for scale in fit.regression.scales])
        scores = (cuts[self._scales, None] - self._mean) / self._step_sd
        return float(ndtr(-scores if above else scores).mean())


def _interval(ordered: Array, level: float, kind: IntervalKind) -> tuple[Array, Array]:
    """The ends of an interval of each sorted row, which are always among its values."""
    left_out = int((1 - level) * ordered.shape[1] + 1e-9)
    first: Indices = np.full(len(ordered), left_out // 2)
    held = ordered.shape[1] - 2 * (left_out // 2)
    if kind == "hdi":
        first = (ordered[:, held - 1 :] - ordered[:, : ordered.shape[1] - held + 1]).argmin(axis=1)
    rows = np.arange(len(ordered))
    return ordered[rows, first], ordered[rows, first + held - 1]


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

    def widened(self, factor: float, never_negative: bool) -> "PathSummary":
        """With its intervals and totals so many times as far from their medians."""

        def stretched(values: Array, middle: Array) -> Array:
            return np.maximum(middle + factor * (values - middle), 0 if never_negative else -np.inf)

        return replace(
            self,
            lower=stretched(self.lower, self.median),
            upper=stretched(self.upper, self.median),
            totals=stretched(self.totals, np.sort(self.totals)[PATHS // 2]),
            running=stretched(self.running, self.running[0]),
        )


def median_and_interval(draws: Array, level: float, kind: IntervalKind) -> list[float]:
    """Of one quantity, with a draw for each path."""
    return [float(value) for value in _summary(draws[None], level, kind)[:3, 0]]


def _summary(block: Array, level: float, kind: IntervalKind) -> Array:
    ordered = np.sort(block, axis=1)
    # On the log scale the mean of the wildest paths need not exist, so they are drawn in.
    mean = np.minimum(ordered, ordered[:, -4:-3]).mean(axis=1)
    return np.stack([ordered[:, PATHS // 2], *_interval(ordered, level, kind), mean])


def forecast(
    fit: SeriesFit,
    ahead: int,
    rng: np.random.Generator,
    level: float = 0.95,
    kind: IntervalKind = "eti",
    *,
    bounds: Mapping[str, tuple[Array, bool]] | None = None,
    counted: Array | None = None,
) -> PathSummary:
    """Follow the paths for `ahead` steps.

    Each of `bounds` is a value for each step, and whether the chance above it is wanted or that
    below. With `counted`, totals are over the steps where it is not NaN, and `running` is filled.
    """
    paths, bounds = Paths(fit, rng), bounds or {}
    chances = {name: np.full(ahead, np.nan) for name in bounds}
    totals, summaries, running = np.zeros(PATHS), [], [np.empty((4, 0))]
    for start in range(0, ahead, _BLOCK):
        block = np.empty((min(_BLOCK, ahead - start), PATHS))
        for step, row in enumerate(block, start):
            row[:] = paths.draw()
            for name, (values, above) in bounds.items():
                if not np.isnan(values[step]):
                    chances[name][step] = paths.chance(values[step], above)
        summaries.append(_summary(block, level, kind))
        if counted is not None:
            block[np.isnan(counted[start : start + _BLOCK])] = 0
            running.append(_summary(totals + np.cumsum(block, axis=0), level, kind))
        totals += block.sum(axis=0)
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
