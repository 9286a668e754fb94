"""From a series to its weighted models: the scales to try, what to set aside, and the noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.series.averaging import ModelAverage, averages
from bayescli.core.series.models import BoxCox, SmoothingModels
from bayescli.core.series.residuals import FutureNoise, find_anomalies, future_noise
from bayescli.core.series.seasons import moving_average, seasonal_profile
from bayescli.core.series.smoothing import SHIFT_VARIANCE

FEWEST_VALUES = 5
_WINDOW = 2500  # the latest values, on which models are weighed
_SMALL_COUNT = 10
_MOST_SEARCHES = 3

Kind = Literal["amounts", "counts", "intermittent"]


@dataclass(frozen=True)
class SeriesFit:
    """A series' models. Steps count from `start`, the first in the window.

    `closed` marks the phases of the shortest season at which the series is always zero.
    `residuals` are the best model's errors, spikes and shifts too, in sds of the noise.
    """

    models: SmoothingModels
    average: ModelAverage
    start: int
    kind: Kind
    whole: bool
    never_negative: bool
    closed: Mask
    residuals: Array
    noise: FutureNoise

    def kinds_of_model(self) -> list[tuple[tuple[float, tuple[str, ...]], float]]:
        """Each scale's power and set of parts, with the weight of such models, heaviest first."""
        parts = self.models.parts(self.average.solved.points)
        totals: dict[tuple[float, tuple[str, ...]], float] = defaultdict(float)
        for (model, scale), weight in np.ndenumerate(self.average.weights):
            names = tuple(name for name, has in parts.items() if has[model])
            totals[self.models.scales[scale].power, names] += float(weight)
        return sorted(totals.items(), key=lambda item: -item[1])

    def inclusion(self) -> Array:
        """The probability that each control belongs in the model."""
        used = self.models.controls_used(self.average.solved.points)
        return floats(np.minimum(self.average.weights.sum(axis=1) @ used, 1))

    def until(self, step: int) -> "SeriesFit":
        """The likeliest of the same models, fitted on the steps before `step` alone."""
        names = ("values", "variances", "spikes", "shifts")
        past = replace(self.models, **{name: getattr(self.models, name)[:step] for name in names})
        solved = past.solve(self.average.solved.points[self.average.resampled(20)[0]])
        average = ModelAverage(solved, softmax(solved.log_evidence, axis=1) / len(solved.points))
        noise = FutureNoise(np.ones(1), past.freedom, self.noise.tail)
        return replace(
            self, models=past, average=average, residuals=self.residuals[:step], noise=noise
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
    scattered = np.mean(np.diff(recent) ** 2) / 2 >= 0.6 * recent.mean()
    small = recent.sum() <= _SMALL_COUNT * (np.count_nonzero(recent) if many_zeros else len(recent))
    if whole and small and scattered:
        return "counts"
    comes_and_goes = np.count_nonzero(np.diff(recent == 0)) >= len(recent) / 20 + 2
    return "intermittent" if many_zeros and comes_and_goes else "amounts"


def _scales(values: Array, kind: Kind, never_negative: bool) -> list[BoxCox]:
    if kind == "counts":
        return [BoxCox.of(values, 0.5, 3 / 8)]  # Anscombe's, for finding anomalies
    least, most = np.nanmin(values), np.nanmax(values)
    powers = (1, 0.5, 0) if kind == "amounts" and never_negative and most > least else (1,)
    offset = 0.0 if least > 0 else float(np.nanmean(values)) / 10
    return [BoxCox.of(values, power, offset * (power != 1)) for power in powers]


def _without_anomalies(
    models: SmoothingModels, kind: Kind, whole: bool
) -> tuple[SmoothingModels, ModelAverage, Array]:
    """Fit, set aside what stands out, and fit again. The last item is the best model's errors."""
    for search in range(_MOST_SEARCHES + 1):
        for average in averages(models):
            model, place = divmod(int(average.weights.argmax()), len(models.scales))
            errors, response = models.residuals(average.solved, model, place)
            # Poisson noise has sd 1/2 on the root scale, and rounding has about half a unit.
            scale = models.scales[place]
            least_sd = (
                0.5 / scale.unit if kind == "counts" or (whole and scale.power == 1) else 1e-6
            )
            before = np.stack([models.spikes, models.shifts])
            found = before | find_anomalies(errors, response, models.known, least_sd)
            searching = kind != "intermittent" and search < _MOST_SEARCHES
            if searching and before.sum() < found.sum() <= len(errors) / 8:
                break
        else:
            break
        usual = np.where(found[0], np.nan, models.values)
        scales = [BoxCox.of(usual, old.power, old.offset) for old in models.scales]
        models = replace(models, spikes=found[0], shifts=found[1], scales=scales)
    return models, average, errors


def _as_counts(models: SmoothingModels, errors: Array) -> SmoothingModels:
    """Counts are fitted as they are, with variances that grow with their roots' fitted means."""
    [root], usual = models.scales, float(models.values[models.known].mean()) or 1.0
    means = root.inverse(root.forward(models.values) - errors)
    # Means below one count are mostly noise, and would give a run of zeros far too much weight.
    means = np.maximum(np.nan_to_num(means, nan=usual), 0) + 0.1 * usual + 1
    return replace(models, scales=[BoxCox(1)], variances=means * usual / means[models.known].mean())


def _long_seasons(values: Array, periods: Sequence[float], length: int) -> list[Array]:
    """The profiles of seasons too long for the window, from the whole history."""
    profiles = []
    for period in periods:
        profiles.append(seasonal_profile(values - moving_average(values, period), period, length))
        values = values - profiles[-1][: len(values)]
    return profiles


def fit(
    values: Array,
    periods: Sequence[float],
    ahead: int,
    controls: Array | None = None,
    rate_shift: float = 0.0,
) -> SeriesFit:
    """Weigh the models of a series, to be followed for `ahead` steps, as far as `controls` run."""
    length = len(values) + ahead
    controls = np.empty((length, 0)) if controls is None else controls
    values = np.where(np.isnan(controls[: len(values)]).any(axis=1), np.nan, values)
    steps = np.flatnonzero(~np.isnan(values))
    whole, never_negative = bool((values[steps] % 1 == 0).all()), bool(values[steps].min() >= 0)
    wide = [6 * int(period) for period in periods[1:] if period % 1 == 0]  # these cost far more
    start = int(steps[-min([_WINDOW, *(max(size, _WINDOW // 2) for size in wide)]) :][0])
    if start > steps[0]:
        long = [period for period in periods if period > _WINDOW / 3]
        controls = np.column_stack([controls, *_long_seasons(values, long, length)])
        periods = [period for period in periods if period not in long]
    values, controls = values[start:], controls[start:]
    closed = _closed_phases(values, periods)
    values = np.where(np.resize(closed, len(values)), np.nan, values)
    kind, none = _kind(values[~np.isnan(values)], whole), np.zeros(len(values), bool)
    scales, even = _scales(values, kind, never_negative), np.ones(len(values))
    models = SmoothingModels(values, periods, controls, scales, even, none, none, rate_shift)
    models, average, errors = _without_anomalies(models, kind, whole)
    noise, fitted = FutureNoise(np.ones(1), models.freedom), np.flatnonzero(models.known)
    if kind == "counts":
        models = _as_counts(models, errors)
        *_, average = averages(models)
    elif kind == "amounts":
        period = (models.moving_periods or [1])[-1]
        noise = future_noise(errors[fitted], fitted, period, int(models.spikes.sum()))
    residuals = errors / (np.sqrt(np.mean(errors[fitted] ** 2)) or 1e-12)
    residuals[models.shifts] *= np.sqrt(SHIFT_VARIANCE)
    return SeriesFit(models, average, start, kind, whole, never_negative, closed, residuals, noise)
