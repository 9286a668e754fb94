"""Where a series changed: its level, its slope or its noise, once spikes and seasons are out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.ndimage import median_filter, minimum_filter
from scipy.special import expit, ndtri

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.numerics.logs import log_sum
from bayescli.core.series.drift import chances_given_drift
from bayescli.core.series.models import BoxCox
from bayescli.core.series.residuals import MAD_TO_SD
from bayescli.core.series.seasons import moving_average, seasonal_profile
from bayescli.core.series.segments import SHORTEST, Segmentations, Segments

FEWEST_VALUES = 2 * SHORTEST
DRAWS = 400
CORRELATIONS = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.82, 0.9, 0.96, 0.995])
_CORRELATION_PRIOR = np.array([4, 1, 1, 1, 1, 1, 1, 1, 1]) / 12
_EXPECTED_CHANGES, _HAZARD_PRIOR = np.array([0.5, 3, 20]), np.array([0.75, 0.2, 0.05])
_EVERY = np.arange(len(CORRELATIONS))
_PILOT = 1200  # a longer series takes its scale and correlations from about so many values
_MEDIAN_OF = 2 * SHORTEST + 1
_CLIPPED, _SPIKE = 2.5, 4.5  # in standard deviations from the running median


@dataclass(frozen=True)
class Change:
    """A cut before `step`, with the level and the slope for each step on either side of it."""

    probability: float
    kind: Literal["level", "slope", "noise"]  # what changed most plainly
    step: int
    earliest: int
    latest: int
    before: float
    after: float
    slope_before: float
    slope_after: float


@dataclass(frozen=True)
class ChangePoints:
    """The changes that are more probable than not, and what they were judged against."""

    found: Sequence[Change]
    p_change: float
    counts: Array  # the probability of 0, 1, 2... changes
    levels: Array  # each segment's line, at every step
    spikes: Indices
    correlations: dict[float, float]  # the weight of each
    power: float  # of the scale on which the noise is even; 0 is the log


def _despiked(values: Array) -> tuple[Array, Mask, bool]:
    """Values drawn in towards their running median, which keeps steps.

    Also which of them lay far out, and whether the noise is skewed or has heavy tails.
    """
    level = values - np.median(np.diff(values)) * np.arange(len(values))
    jumps = np.abs(np.diff(level, prepend=level[1]))
    local = median_filter(jumps, 21, mode="mirror") / 1.5  # counts only where clearly noisier
    sd = MAD_TO_SD / np.sqrt(2) * np.maximum(local, np.median(jumps)) + 1e-9 * np.abs(values).max()
    deviations = level - median_filter(level, _MEDIAN_OF, mode="mirror")
    spikes = np.abs(deviations) > _SPIKE * sd
    above, below = np.sum(deviations > 1.7 * sd), np.sum(deviations < -1.7 * sd)
    skewed = abs(above - below) > max(2 * np.sqrt(above + below), 0.03 * len(values))
    non_normal = bool(skewed or spikes.sum() > 2 + len(values) / 50)
    bound = np.where(spikes, 1, _CLIPPED) * sd
    return values - deviations + np.clip(deviations, -bound, bound), spikes, non_normal


def _dithered(values: Array) -> Array:
    """Spreads coarse values over their rounding, or a run of ties would be a quiet segment."""
    distinct = np.unique(values)
    if np.mean(np.diff(values) == 0) < 0.1 or len(distinct) < 2:
        return values
    flicker = np.mean(values != median_filter(values, _MEDIAN_OF, mode="mirror"))
    width = np.diff(distinct).min() * min(np.sqrt(12 * flicker), 1)  # exact steps stay exact
    return floats(values + width * np.random.default_rng(0).uniform(-0.5, 0.5, len(values)))


def _seasons(steps: Indices, values: Array, periods: Sequence[float]) -> Array:
    """What repeats, around a moving average."""
    series = np.full(steps[-1] + 1, np.nan)
    series[steps] = values
    total = np.zeros(len(series))
    for period in periods:
        rest = series - total - moving_average(series - total, period)
        season = seasonal_profile(rest, period, len(series))
        for _ in range(2):  # Huber's weights, so that one spike is not copied into every cycle
            errors = rest - season - np.nanmedian(rest - season)
            bound = 3 * MAD_TO_SD * np.nanmedian(np.abs(errors)) or np.inf
            season = seasonal_profile(season + np.clip(errors, -bound, bound), period, len(series))
        total += season
    return floats(total[steps])


class _ChangePosterior:
    """The posterior over segmentations of values from which the seasons are gone."""

    def __init__(self, steps: Indices, values: Array, models: Indices, rate_factor: float) -> None:
        self.cleaned, self.spikes, self.non_normal = _despiked(values)
        self._steps, self._values = steps, values
        differences = np.diff(self.cleaned)
        squares = (differences - np.median(differences)) ** 2
        noise = np.sqrt(np.minimum(squares, 20 * np.median(squares)).mean() / 2)
        unit = max(noise, 1e-4 * self.cleaned.std()) or 1.0
        scaled, count = self.cleaned / unit, len(values)
        prior_sd = max(scaled.std(), 3)
        self.segments = Segments(floats(steps), scaled, CORRELATIONS[models], prior_sd)
        hazards = np.minimum(rate_factor * _EXPECTED_CHANGES / count, 0.1)
        self._scaled, self._hazard = scaled, hazards[0]
        self.segmentations = Segmentations.of(self.segments, hazards)
        prior = np.outer(_CORRELATION_PRIOR[models], _HAZARD_PRIOR)
        logs = self.segmentations.log_evidence + np.log(prior)
        total = np.logaddexp.reduce(logs, axis=None)
        self.weights, self.log_evidence = np.exp(logs - total), total - count * np.log(unit)
        self.weights /= self.weights.sum()
        self.by_correlation = self.weights.sum(axis=1)
        self._log_weights = np.log(np.maximum(self.by_correlation, 1e-300))[:, None]

    def _mixed(self, logs: Array) -> Array:
        """Probabilities over the columns, averaged over the correlations in the rows."""
        logs = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True) + self._log_weights
        return floats(np.exp(logs).sum(axis=0))

    def place(self, start: int, end: int) -> tuple[Indices, Array]:
        """Where one cut between `start` and `end` may lie, and with what probability."""
        places = np.arange(start + SHORTEST, end - SHORTEST + 1)
        return places, self._mixed(self.segments.log_evidence_if_cut(start, places, end))

    def _chance_by_ranks(self, start: int, cut: int, end: int) -> float:
        """The probability of a cut between `start` and `end`, on the normal scores of the values.

        Skewed noise clusters by chance into what looks like a segment, but its ranks do not.
        """
        steps, values = self._steps[start:end], self._values[start:end]
        lines = self.lines([start, cut, end], self.cleaned)
        jump, slopes = lines[cut - start] - lines[cut - start - 1], np.diff(lines) / np.diff(steps)
        if abs(jump) > 3 * np.quantile(np.abs(values - lines), 0.9):
            return 1.0  # ranks would hide how far apart the sides lie
        common = min(float(slopes[0]), float(slopes[-1]), key=abs)
        scores = ndtri((np.argsort(np.argsort(values - common * steps)) + 0.5) / len(values))
        ranked, count = Segments(floats(steps), scores, self.segments.correlations, 3), len(steps)
        if_cut = ranked.log_evidence_if_cut(0, np.arange(1, count), count)
        both = if_cut, ranked.log_evidence(0, count)
        with_cut, without = (log_sum((logs + self._log_weights).ravel()) for logs in both)
        return float(expit(with_cut + np.log(self._hazard) - without))

    def cuts(self, draws: Sequence[tuple[int, ...]]) -> tuple[dict[int, float], float]:
        """The cuts of a typical draw, each moved to its best place, with their probabilities.

        A cut's probability is that of any cut nearer to it than to its neighbours. The second
        result is the probability of any cut at all.
        """
        count, surest = self.segments.count, 1.0
        any_cut = max(1 - float((self.weights * self.segmentations.p_no_cut()).sum()), 0)
        number = sorted(map(len, draws))[len(draws) // 2]
        popularity = np.bincount([cut for draw in draws for cut in draw], minlength=count)
        typical = (draw for draw in draws if len(draw) == number)
        cuts = list(max(typical, key=lambda draw: np.log(popularity[list(draw)]).sum()))
        while True:
            ends, odds = [0, *cuts, count], []
            for i in range(1, len(ends) - 1):
                places, chances = self.place(ends[i - 1], ends[i + 1])
                chances[abs(places - ends[i]) > SHORTEST + len(places) / 5] = 0  # another cut's
                ends[i] = int(places[chances.argmax()])
                odds.append(self._hazard * (1 + len(cuts)) / max(chances.max(), 1 / len(places)))
            cuts, hits = ends[1:-1], np.zeros(len(cuts))
            if not cuts:
                return {}, min(any_cut, surest)
            borders = (floats(cuts[1:]) + cuts[:-1]) / 2
            for draw in draws:
                hits[np.searchsorted(borders, draw)] += 1
            checked = chances_given_drift(floats(self._steps), self._scaled, ends, floats(odds))
            if self.non_normal:
                checked = np.minimum(checked, [*map(self._chance_by_ranks, ends, cuts, ends[2:])])
            chances = np.minimum(hits / len(draws), checked)
            surest = 1 - float(np.prod(1 - checked))
            if chances.min() >= 0.5:
                any_cut = min(any_cut, surest)
                return dict(zip(cuts, np.minimum(chances, any_cut).tolist(), strict=True)), any_cut
            # Of weak neighbours only the weakest goes, since the others may then stand.
            weakest = (chances < 0.5) & (chances == minimum_filter(chances, 3))
            cuts = [cut for cut, weak in zip(cuts, weakest, strict=True) if not weak]

    def lines(self, ends: Sequence[int], values: Array) -> Array:
        """The least-squares fit of each segment: flat, unless a line is the more probable."""
        steps, fitted = self._steps, []
        for start, end in pairwise(ends):
            shapes = np.hstack(self.segments.by_shape(start, end))
            x, y = steps[start:end] - steps[start:end].mean(), values[start:end]
            sloped = self._mixed(shapes)[1] > 0.5
            fitted.append(y.mean() + sloped * x * (x @ y) / (x @ x))
        return np.concatenate(fitted)


@dataclass(frozen=True)
class _Transform:
    """A series on a scale, less a `curve`: a steady trend that is not straight on that scale."""

    scale: BoxCox
    curve: Array
    values: Array


def _transforms(steps: Indices, values: Array, seasonal: bool) -> Iterator[_Transform]:
    """Noise and seasons may grow with the level, and growth may be by amounts or by shares."""
    yield _Transform(BoxCox(1), np.zeros(len(values)), values)
    smooth = median_filter(values, _MEDIAN_OF, mode="mirror")
    if values.min() < 0 or not (seasonal or values.max() > 2 * values.min()) or not smooth.all():
        return
    offset, size = (0 if values.min() else values.mean() / 100), np.sqrt(smooth)
    straight = np.polyval(np.polyfit(steps, smooth, 1, w=1 / size), steps)
    growing = np.exp(np.polyval(np.polyfit(steps, np.log(smooth), 1, w=size), steps))
    for power, trend in ((0, None), (0.5, None), (1, growing), (0.5, straight), (0, straight)):
        scale = BoxCox(power, offset)
        if trend is None:
            yield _Transform(scale, np.zeros(len(values)), scale.forward(values))
        elif trend.max() > 1.2 * trend.min():
            curve = scale.forward(np.maximum(trend, smooth.min() / 2))
            yield _Transform(scale, curve, scale.forward(values) - curve)


def _best_transform(
    steps: Indices, values: Array, periods: Sequence[float], rate_factor: float
) -> _Transform:
    """The one with most evidence, on evenly spread values if there are many."""
    part = slice(None, None, len(values) // _PILOT + 1)

    def log_evidence(transform: _Transform) -> float:
        seasons = _seasons(steps, transform.values, periods)[part]
        adjusted = transform.values[part] - seasons
        pilot = _ChangePosterior(steps[part], adjusted, _EVERY[::2], rate_factor)
        # The Jacobian is that of the values as they were fitted, with their spikes drawn in.
        fitted = transform.scale.inverse(pilot.cleaned + seasons + transform.curve[part])
        jacobian = transform.scale.log_jacobian(np.maximum(fitted, values.min()))
        return float(pilot.log_evidence + jacobian - transform.curve.any() * np.log(len(fitted)))

    transforms = list(_transforms(steps, values, bool(periods)))
    return max(transforms, key=log_evidence) if transforms[1:] else transforms[0]


def _likely_correlations(steps: Indices, values: Array, rate_factor: float) -> Indices:
    """All of them, or for a long series the best three on its middle."""
    if len(values) <= 3 * _PILOT:
        return _EVERY
    part = slice(len(values) // 2 - _PILOT, len(values) // 2 + _PILOT)
    best = _ChangePosterior(steps[part], values[part], _EVERY, rate_factor).by_correlation.argmax()
    return _EVERY[max(int(best) - 1, 0) : best + 2]


def _levels(values: Array, scale: BoxCox, lines: Array, seasons: Array, ends: list[int]) -> Array:
    """Lines on `scale` as levels of `values`, through each segment's mean. Spikes are NaN there."""
    levels, some_seasons = scale.inverse(lines), seasons[:: len(seasons) // 5000 + 1]
    for start, end in pairwise(ends):
        part, middle = slice(start, end), lines[start:end].mean()
        residuals = values[part] - scale.inverse(lines[part] + seasons[part])
        excess = scale.inverse(middle + some_seasons).mean() - scale.inverse(middle)
        excess += np.nansum(residuals) / (int(np.sum(~np.isnan(residuals))) or 1)
        levels[part] += excess * (1 if scale.power == 1 else levels[part] / levels[part].mean())
    return levels


def _kind(lines: Array, values: Array, cut: int) -> Literal["level", "slope", "noise"]:
    """What differs between two segments that meet at `cut`."""
    slopes = lines[cut - 1] - lines[cut - 2], lines[cut + 1] - lines[cut]
    jump, shorter = abs(lines[cut] - lines[cut - 1] - np.mean(slopes)), min(cut, len(lines) - cut)
    bend = abs(slopes[1] - slopes[0]) * shorter / 2
    error = np.sqrt(sum(part.var() / len(part) for part in np.split(values - lines, [cut])))
    if max(jump, bend) < 3 * error:
        return "noise"
    return "slope" if bend > 2 * jump else "level"


def find_changes(
    series: Array,
    periods: Sequence[float],
    rng: np.random.Generator,
    level: float = 0.95,
    rate_factor: float = 1.0,
) -> ChangePoints:
    """The changes, with intervals at `level`. `rate_factor` multiplies the prior's rate of them."""
    steps = np.flatnonzero(~np.isnan(series))
    unit = float(np.abs(series[steps]).max()) or 1.0  # squares must not overflow
    values = series[steps] / unit
    transform = _best_transform(steps, _dithered(values), periods, rate_factor)
    transformed, seasons = transform.values, _seasons(steps, transform.values, periods)
    models = _likely_correlations(steps, transformed - seasons, rate_factor)
    # A step leaks into the first estimate of a season, so that is made again without the steps.
    for again in (True, False):
        posterior = _ChangePosterior(steps, transformed - seasons, models, rate_factor)
        draws = posterior.segmentations.sample(posterior.weights, DRAWS, rng)
        cuts, p_change = posterior.cuts(draws)
        if not (again and periods and cuts):
            break
        for _ in range(3):
            jumps, cleaned = np.zeros(len(steps)), _despiked(transformed - seasons)[0]
            for cut in cuts:
                jumps[cut] = cleaned[cut : cut + 7].mean() - cleaned[max(cut - 7, 0) : cut].mean()
            seasons = _seasons(steps, transformed - np.cumsum(jumps), periods)

    ends, levels = [0, *cuts, len(steps)], np.full(len(series), np.nan)
    lines = posterior.lines(ends, posterior.cleaned) + transform.curve
    usual = np.where(posterior.spikes, np.nan, values)
    levels[steps] = unit * _levels(usual, transform.scale, lines, seasons, ends)
    slopes = np.diff(levels[steps]) / np.diff(steps)
    found, cleaned = [], posterior.cleaned + transform.curve
    for start, cut, end in zip(ends, cuts, ends[2:], strict=False):
        places, chances = posterior.place(start, end)
        tails = np.searchsorted(np.cumsum(chances)[:-1], [(1 - level) / 2, (1 + level) / 2])
        earliest, latest = min(places[tails[0]], cut), max(places[tails[1]], cut)
        when = steps[[cut, earliest, latest]].tolist()
        sides = [*levels[steps[cut - 1 : cut + 1]], *slopes[[cut - 2, cut]]]
        kind = _kind(lines[start:end], cleaned[start:end], cut - start)
        found.append(Change(cuts[cut], kind, *when, *sides))
    counts = np.bincount(list(map(len, draws))) / DRAWS
    weights = dict(zip(CORRELATIONS[models].tolist(), posterior.by_correlation, strict=True))
    spikes = steps[posterior.spikes]
    return ChangePoints(found, p_change, counts, levels, spikes, weights, transform.scale.power)
