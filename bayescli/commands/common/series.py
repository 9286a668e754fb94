"""What `forecast`, `impact` and `changes` share: seasons, the account of the models, and axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.series.averaging import TEMPERING
from bayescli.core.series.fitting import SeriesFit
from bayescli.core.series.seasons import evident_periods
from bayescli.errors import InputError
from bayescli.figures import Chart, Series
from bayescli.inputs.series import TimeSeries
from bayescli.options.series import SeriesCommand
from bayescli.phrases import counted, listed, number, percent
from bayescli.report import Cell, PriorCase, Robustness, Rows

SCALE_NAMES = {1: "raw", 0.5: "square-root", 0: "log"}
# For --robustness: how far each case moves the prior of the smoothing rates, and how that reads.
_OTHER_PRIORS = {
    "as given": (0.0, "rates as usual"),
    "steadier": (-0.75, "lower rates"),
    "more restless": (0.75, "higher rates"),
}
_MOST_DRAWN = 3000
_NOISE = {
    "amounts": "The noise may have heavy tails, and may vary by season and over time.",
    "counts": "The values are small counts, so the noise is negative binomial.",
    "intermittent": "Many values are zero, so each step is zero or an amount like the past ones.",
}


def seasons_of(series: TimeSeries, options: SeriesCommand, count: int) -> list[float]:
    """The periods to fit to the first `count` steps."""
    calendar = series.timeline.calendar
    if options.period is None and not series.timeline.dated:
        return evident_periods(series.values[:count])
    if options.period is None:
        return calendar.periods(count) if calendar else []
    if options.period > max(count - 2, 1):
        raise InputError(
            f"--period {options.period} needs more than one whole season to learn from, but there "
            f"are {counted(count, series.timeline.step_name)}. Add rows, or use --period 1."
        )
    return [options.period] if options.period > 1 else []


def require_values(series: TimeSeries, values: Array, fewest: int, where: str = "") -> None:
    """Refuse a history that is too short. `where` reads ` before 2024-03-01`."""
    count = int(np.count_nonzero(~np.isnan(values)))
    if count < fewest:
        raise InputError(
            f"{series.name} has {counted(count, 'value')}{where}, and at least {fewest} are "
            "needed. Give a longer history."
        )


@dataclass(frozen=True)
class History:
    """The steps of a series before `end`, and the periods of the seasons to fit to them."""

    series: TimeSeries
    end: int
    periods: list[float]

    @property
    def past(self) -> Array:
        """The values that are fitted."""
        return self.series.values[: self.end]

    def inputs(self, options: SeriesCommand) -> dict[str, Any]:
        """What was read, and how."""
        timeline = self.series.timeline
        inputs = {"column": self.series.name, "time": timeline.column, "every": options.every}
        return inputs | {"step": timeline.step_name, "seasons": self.periods or None}

    def data_step(self) -> str:
        """The values and their seasons, for --explain."""
        timeline, known = self.series.timeline, np.count_nonzero(~np.isnan(self.past))
        seasons = f"Seasons of {listed(map(number, self.periods))} steps are allowed for."
        return (
            f"Data: {counted(known, 'value')} of {self.series.name}, one for each "
            f"{timeline.step_name} from {timeline.name(0)} to {timeline.name(self.end - 1)}. "
            f"{seasons if self.periods else 'No season is fitted.'}"
        )

    def later_rows(self, columns: Mapping[str, Array], shown: int) -> Rows:
        """A table of the steps from `end` on, less any whose `actual` value is unknown."""
        steps = np.flatnonzero(~np.isnan(columns.get("actual", np.zeros(len(columns["lower"])))))
        times = self.series.timeline.spelt(self.end + steps)
        named = {"step": np.arange(1, len(steps) + 1), "time": times}
        return Rows.of(named | {key: column[steps] for key, column in columns.items()}, shown)


def with_other_rates(answer: Callable[[float], tuple[Mapping[str, Cell], str]]) -> Robustness:
    """The values and the conclusion that `answer` gives for each shift of the rates' prior."""
    cases = _OTHER_PRIORS.items()
    return Robustness([PriorCase(name, prior, *answer(shift)) for name, (shift, prior) in cases])


def anomaly_notes(series: TimeSeries, fit: SeriesFit) -> list[str]:
    """What the fit set aside."""
    found = {"Set aside as spikes:": fit.models.spikes, "The level shifted at": fit.models.shifts}
    return [
        f"{words} {listed(map(series.timeline.name, fit.start + np.flatnonzero(at)), most=5)}."
        for words, at in found.items()
        if at.any()
    ]


def model_steps(fit: SeriesFit, paths: int) -> list[str]:
    """The models, their prior, and those that carried the weight."""
    kinds = (
        f"{percent(weight, 2)} to {listed(parts)}, on the {SCALE_NAMES[power]} scale"
        for (power, parts), weight in fit.kinds_of_model()[:4]
        if weight >= 0.005
    )
    rates = fit.models.rates(fit.average.solved.points)
    window = f" on the latest {len(fit.models.values):,} steps" if fit.start else ""
    return [
        "Model: exponential smoothing of a level, a damped slope and the seasons, with a short "
        f"memory of recent errors. {_NOISE[fit.kind]}",
        "Prior: each of these may be absent or fixed, and otherwise has any smoothing rate from 0 "
        "to 1. The first slope, the seasons and any controls have normal priors, whose widths are "
        "log-uniform multiples of the noise.",
        f"Weights: {fit.average.tried:,} such models were weighed by their evidence"
        f"{window}, raised to the power {TEMPERING} since none is quite true. The most weight "
        f"went: {'; '.join(kinds)}. On average the level takes up "
        f"{percent(fit.average.weights.sum(axis=1) @ rates.alpha, 2)} of each surprise.",
        f"Paths: {paths:,} futures were simulated, each with a model, state and noise of its own.",
    ]


def drawn(values: Array) -> Indices:
    """The places of the known values; of many, the highest and lowest of each small group."""
    places = np.flatnonzero(~np.isnan(values))
    if len(places) <= _MOST_DRAWN:
        return places
    groups = np.array_split(places, _MOST_DRAWN // 2)
    return np.unique([g[pick(values[g])] for g in groups for pick in (np.argmin, np.argmax)])


def observed(series: TimeSeries, first: int, end: int) -> Series:
    """The line of the values from step `first` up to `end`."""
    steps = first + drawn(series.values[first:end])
    return Series("actual", series.timeline.times(steps), series.values[steps])


def banded(series: TimeSeries, label: str, first: int, rows: Sequence[Array]) -> Series:
    """A centre with its lower and upper ends, from step `first` on."""
    places = drawn(rows[0])
    times = series.timeline.times(first + places)
    centre, lower, upper = (row[places] for row in rows)
    if len(places) == 1:  # a band needs some width
        step = times - series.timeline.times(first + places - 1)
        times = times + step * [-0.3, 0.3]
        centre, lower, upper = (np.repeat(row, 2) for row in (centre, lower, upper))
    return Series(label, times, centre, lower=lower, upper=upper)


def chart(series: TimeSeries, title: str, curves: Sequence[Series], **rest: Any) -> Chart:
    """Curves over the series' time."""
    timeline = series.timeline
    return Chart(title, timeline.column or "row", series.name, curves, dates=timeline.dated, **rest)
