"""From a series to its weighted models: the scales to try, what to set aside, and the noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.series.anomalies import Anomaly, find_anomalies
from bayescli.core.series.averaging import Average, average
from bayescli.core.series.regression import BoxCox, SmoothingModels, coefficient_means
from bayescli.core.series.seasons import moving_average, profile
from bayescli.errors import InputError

FEWEST_VALUES = 5
WINDOW = 2500  # the latest steps, on which models are weighed
_SMALL_COUNT = 10
_MOST_SEARCHES = 3

Kind = Literal["amounts", "counts", "intermittent"]


@dataclass(frozen=True)
class SeriesFit:
    """A series' models. Steps count from `start`, the first in the window.

    `closed` marks the phases of the shortest season at which the series is always zero. `noise`
    is the variance to come at each of its phases, relative to the fitted one, and `freedom` the
    degrees of freedom behind it.
    """

    regression: SmoothingModels
    average: Average
    start: int
    kind: Kind
    whole: bool
    never_negative: bool
    closed: Mask
    anomalies: Sequence[Anomaly]
    noise: Array
    freedom: float

    def kinds_of_model(self) -> list[tuple[tuple[float, tuple[str, ...]], float]]:
        """Each scale's power and set of parts, with the weight of such models, heaviest first."""
        parts = self.regression.parts(self.average.points)
        totals: dict[tuple[float, tuple[str, ...]], float] = defaultdict(float)
        for (model, scale), weight in np.ndenumerate(self.average.weights):
            names = tuple(name for name, has in parts.items() if has[model])
            totals[self.regression.scales[scale].power, names] += float(weight)
        return sorted(totals.items(), key=lambda item: -item[1])

    def inclusion(self) -> Array:
        """The probability that each control belongs in the model."""
        used = self.regression.controls_used(self.average.points)
        return floats(np.minimum(self.average.weights.sum(axis=1) @ used, 1))

    def until(self, step: int) -> "SeriesFit":
        """The likeliest of the same models, weighed and fitted on the steps before `step` alone."""
        whole = self.regression
        past = replace(
            whole,
            values=whole.values[:step],
            variances=whole.variances[:step],
            shifts=whole.shifts[:step],
        )
        points = self.average.points[self.average.resampled(32)[0]]
        evidence = past.solve(points).log_evidence
        weights = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True) * len(points)
        return replace(
            self,
            regression=past,
            average=Average(points, weights),
            anomalies=[anomaly for anomaly in self.anomalies if anomaly.step < step],
            noise=np.ones(1),
            freedom=past.freedom,
        )


def _closed_phases(values: Array, periods: Sequence[float]) -> Mask:
    """Phases with nothing but zeros, too often for chance: a shop's Sundays."""
    period = int(periods[0]) if periods and periods[0] % 1 == 0 else 1
    known = np.flatnonzero(~np.isnan(values))
    seen = np.bincount(known % period, minlength=period)
    nonzero = np.bincount(known % period, values[known] != 0, period)
    zero_elsewhere = 1 - nonzero.sum() / max(seen[nonzero > 0].sum(), 1)
    return np.asarray((nonzero == 0) & (seen >= 3) & (min(3 * zero_elsewhere, 1) ** seen < 1e-3))


def _kind(known: Array, whole: bool) -> Kind:
    recent = known[-max(60, len(known) // 4) :]
    if known.min() < 0:
        return "amounts"
    many_zeros = np.mean(recent == 0) >= 0.2
    # Small whole numbers that vary much less than Poisson counts, such as ratings, are amounts.
    scattered = np.mean(np.diff(recent) ** 2) / 2 > 0.5 * recent.mean()
    small = recent.sum() <= _SMALL_COUNT * (np.count_nonzero(recent) if many_zeros else len(recent))
    if whole and small and (scattered or many_zeros):
        return "counts"
    comes_and_goes = np.count_nonzero(np.diff(recent == 0)) >= len(recent) / 20 + 2
    return "intermittent" if many_zeros and comes_and_goes else "amounts"


def _scales(values: Array, powers: Sequence[float]) -> list[BoxCox]:
    offset = 0.0 if np.nanmin(values) > 0 else float(np.nanmean(values)) / 10 or 1.0
    return [BoxCox.of(values, power, offset * (power != 1)) for power in powers]


def _residuals(regression: SmoothingModels, models: Average) -> tuple[Array, Array, BoxCox]:
    """The best model's errors, their response to a spike, and its scale."""
    model, scale = models.best()
    point = models.points[model]
    coefficients = coefficient_means(regression.solve(point[None]).factors[0, scale])
    return *regression.residuals(point, scale, coefficients), regression.scales[scale]


def _without_anomalies(
    regression: SmoothingModels, kind: Kind, whole: bool
) -> tuple[SmoothingModels, Average, list[Anomaly], Array]:
    """Fit, set aside what stands out, and fit again. The last item is the best model's errors."""
    anomalies: list[Anomaly] = []
    for search in range(_MOST_SEARCHES + 1):
        models = average(regression)
        errors, response, scale = _residuals(regression, models)
        # Poisson noise has sd 1/2 on the root scale, and rounding has about half a unit.
        least_sd = 0.5 / scale.unit if kind == "counts" or (whole and scale.power == 1) else 1e-6
        if kind == "intermittent" or search == _MOST_SEARCHES:
            break
        found = find_anomalies(errors, response, regression.known, least_sd)
        found = [one for one in found if not (one.shift and regression.shifts[one.step])]
        if not found or len(anomalies) + len(found) > len(errors) / 8:
            break
        anomalies += found
        values, shifts = regression.values.copy(), regression.shifts.copy()
        values[[one.step for one in found if not one.shift]] = np.nan
        shifts[[one.step for one in found if one.shift]] = True
        scales = [BoxCox.of(values, old.power, old.offset) for old in regression.scales]
        regression = replace(regression, values=values, shifts=shifts, scales=scales)
    return regression, models, anomalies, errors


def _noise_by_phase(squares: Array, phase: Indices, period: int) -> Array:
    """Each phase's relative variance, shrunk by as much of their spread as chance explains."""
    counts = np.bincount(phase, minlength=period)
    means = np.bincount(phase, squares, period) / np.maximum(counts, 1)
    scatter = max(float(np.mean((squares / np.maximum(means[phase], 1e-9) - 1) ** 2)), 2)
    chance = scatter / np.maximum(counts, 1e-9)
    real = max(float(np.mean(((means - 1) ** 2 - 1.5 * chance)[counts > 0])), 0)
    return floats(1 + (means - 1) * real / (real + chance))


def _recent_noise(squares: Array) -> tuple[float, float]:
    """The latest relative variance and its degrees of freedom, by variance discounting.

    West and Harrison (1997), section 10.8. Discounts are weighed by how well they predicted.
    """
    from scipy.special import gammaln

    discounts = np.array([1, 0.99, 0.97, 0.93, 0.87])[:, None]
    lags = discounts ** np.arange(len(squares))
    length = 2 * len(squares)
    sums = np.fft.irfft(np.fft.rfft(lags, length) * np.fft.rfft(squares, length))
    sums = np.maximum(sums[:, : len(squares)], 1e-9) + 2 * lags
    counts = np.cumsum(lags, axis=1) + 2 * lags
    past, freedom = discounts * sums[:, :-1], discounts * counts[:, :-1]
    densities = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(past) / 2
    scores = (densities - (freedom + 1) / 2 * np.log1p(squares[1:] / past)).sum(axis=1)
    weights = np.exp(scores - scores.max()) * [4, 1, 1, 1, 1]
    weights /= weights.sum()
    return float(weights @ (sums / counts)[:, -1]), float(1 / (weights @ (1 / counts[:, -1])))


def _future_noise(regression: SmoothingModels, errors: Array) -> tuple[Array, float]:
    steps = np.flatnonzero(regression.known)
    squares = errors[steps] ** 2
    if not squares.any():
        return np.ones(1), regression.freedom
    squares /= squares.mean()
    period = (regression.moving_periods or [1])[-1]
    by_phase = _noise_by_phase(squares, steps % period, period)
    recent, freedom = _recent_noise(squares / by_phase[steps % period])
    return by_phase * recent, min(freedom, regression.freedom)


def _long_seasons(values: Array, periods: Sequence[float], length: int) -> list[Array]:
    """The profiles of seasons too long for the window, from the whole history."""
    profiles = []
    for period in periods:
        profiles.append(profile(values - moving_average(values, period), period, length))
        values = values - profiles[-1][: len(values)]
    return profiles


def fit(
    values: Array,
    periods: Sequence[float],
    ahead: int,
    controls: Array | None = None,
    restlessness: float = 0.0,
) -> SeriesFit:
    """Weigh the models of a series, to be followed for `ahead` steps, as far as `controls` run."""
    length = len(values) + ahead
    controls = np.empty((length, 0)) if controls is None else controls
    values = np.where(np.isnan(controls[: len(values)]).any(axis=1), np.nan, values)
    steps = np.flatnonzero(~np.isnan(values))
    if len(steps) < FEWEST_VALUES:
        raise InputError(f"A forecast needs {FEWEST_VALUES} values, not {len(steps)}. Add rows.")
    whole, never_negative = bool((values[steps] % 1 == 0).all()), bool(values[steps].min() >= 0)
    start = int(steps[-WINDOW:][0])
    if start > steps[0]:
        long = [period for period in periods if period > WINDOW / 3]
        controls = np.column_stack([controls, *_long_seasons(values, long, length)])
        periods = [period for period in periods if period not in long]
    values, controls = values[start:], controls[start:]
    closed = _closed_phases(values, periods)
    values = np.where(np.resize(closed, len(values)), np.nan, values)
    kind = _kind(values[~np.isnan(values)], whole)
    if kind == "counts":
        scales = [BoxCox.of(values, 0.5, 3 / 8)]  # Anscombe's, for finding anomalies
    else:
        bendable = kind == "amounts" and never_negative and np.nanmax(values) > np.nanmin(values)
        scales = _scales(values, (1, 0.5, 0) if bendable else (1,))
    plain = np.ones(len(values)), np.zeros(len(values), bool)
    regression = SmoothingModels(values, periods, controls, scales, *plain, restlessness)
    regression, models, anomalies, errors = _without_anomalies(regression, kind, whole)
    noise, freedom = np.ones(1), float(regression.freedom)
    if kind == "counts":
        # Counts are fitted as they are, with variances in proportion to the first fit's means.
        [root], values = regression.scales, regression.values
        usual = float(np.nanmean(values)) or 1.0
        means = root.back(root.forward(values) - errors)
        means = np.maximum(np.nan_to_num(means, nan=usual), 0) + 0.1 * usual
        regression = replace(
            regression, scales=[BoxCox(1)], variances=means * usual / means[regression.known].mean()
        )
        models = average(regression)
    elif kind == "amounts":
        noise, freedom = _future_noise(regression, errors)
    return SeriesFit(
        regression, models, start, kind, whole, never_negative, closed, anomalies, noise, freedom
    )
