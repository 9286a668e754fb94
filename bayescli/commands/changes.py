"""`bayescli changes`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescli.commands.common import series as shared
from bayescli.commands.common.beliefs import chance_in_words
from bayescli.core.series.changes import FEWEST_VALUES, Change, ChangePoints, find_changes
from bayescli.core.series.segments import SHORTEST
from bayescli.figures import Figure, Series
from bayescli.inputs.series import TimeSeries, read_series
from bayescli.inputs.sources import Sources
from bayescli.options.series import Changes
from bayescli.phrases import counted, digits_to_separate, listed, number, percent
from bayescli.report import Cell, PriorCase, Report, Robustness, Rows

_OTHER_PRIORS = {"as given": 1.0, "fewer changes": 0.25, "more changes": 4.0}


def _row(series: TimeSeries, step: int) -> int:
    return int(np.searchsorted(series.timeline.rows, step)) + 1


def _label(series: TimeSeries, step: int) -> str | None:
    return series.labels[_row(series, step) - 1] if series.labels else None


def _place(series: TimeSeries, step: int) -> str:
    return _label(series, step) or series.timeline.name(step)


def _table(series: TimeSeries, found: Sequence[Change]) -> Rows:
    def times(name: str) -> Sequence[Cell]:
        return list(series.timeline.spelt(np.array([getattr(one, name) for one in found], int)))

    sides = ("before", "after", "slope_before", "slope_after")
    columns: dict[str, Sequence[Cell]] = {
        "number": range(1, len(found) + 1),
        "row": [_row(series, change.step) for change in found],
        "time": times("step"),
        "label": [_label(series, change.step) for change in found],
        "probability": [change.probability for change in found],
        "earliest": times("earliest"),
        "latest": times("latest"),
        **{name: [getattr(change, name) for change in found] for name in sides},
    }
    place = "label" if series.labels else "time"
    brief = {key: columns[key] for key in (place, "probability", "earliest", "latest", *sides[:2])}
    if series.labels:
        brief |= {
            end: [_place(series, getattr(change, end)) for change in found]
            for end in ("earliest", "latest")
        }
    return replace(Rows.of(columns), for_people=Rows.of(brief))


def _described(series: TimeSeries, change: Change) -> str:
    sides = change.before, change.after
    digits = min(digits_to_separate(min(sides), max(sides)), 6)
    how = {
        "level": f"from {number(change.before, digits)} to {number(change.after, digits)}",
        "slope": f"in slope, from {number(change.slope_before, 3)} to "
        f"{number(change.slope_after, 3)} each {series.timeline.step_name}",
        "noise": "in how much it varies",
    }
    return f"at {_place(series, change.step)}, {how[change.kind]}"


def _meaning(series: TimeSeries, result: ChangePoints) -> str:
    if not result.found:
        return (
            f"No change in {series.name} stands out: the probability that there was any is "
            f"{chance_in_words(result.p_change)}."
        )
    count = len(result.found)
    times = {1: "once", 2: "twice"}.get(count, f"{count:,} times")
    latest = "; and ".join(_described(series, change) for change in result.found[-2:])
    return f"{series.name} changed {times}{', most lately' if count > 2 else ':'} {latest}."


def _notes(series: TimeSeries, result: ChangePoints) -> list[str]:
    if not len(result.spikes):
        return []
    places = [_place(series, step) for step in result.spikes[:5]] + [""] * len(result.spikes[5:])
    notes = [f"Set aside as spikes: {listed(places, most=5)}."]
    if result.spikes[-1] == np.flatnonzero(~np.isnan(series.values))[-1]:
        notes.append(f"The last value stands out. It takes {SHORTEST} in a row to make a change.")
    return notes


def _steps(result: ChangePoints) -> list[str]:
    def likeliest(weights: dict[float, float]) -> str:
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)[:3]
        return listed(
            f"{number(x)} ({percent(weights[x], 2)})" for x in ranked if weights[x] > 0.005
        )

    return [
        f"Model: a run of stretches, each flat or a line and at least {SHORTEST} values long, on "
        f"the {shared.SCALE_NAMES[result.power]} scale. The noise has its own variance in each, "
        f"and may follow the value before. {counted(len(result.spikes), 'spike')} got less weight.",
        "Prior: about 0.5, 3 or 20 changes are expected, with weights 75%, 20% and 5%. A stretch "
        "is flat with probability 80%.",
        "Weights: every way to cut the series was weighed by its evidence. The likeliest numbers "
        f"of changes are {likeliest(dict(enumerate(result.counts.tolist())))}, and the likeliest "
        f"correlations of the noise are {likeliest(result.correlations)}.",
        f"Conclusion: the probability of any change is {chance_in_words(result.p_change)}. Those "
        f"that are more probable than not are listed: {len(result.found):,}.",
    ]


def _figures(series: TimeSeries, result: ChangePoints) -> list[Figure]:
    times, starts = series.timeline.times, np.array([one.step for one in result.found], int)
    values = shared.observed(series, 0, len(series.values))
    curves = [Series("actual", values.x, values.y, "points")]
    for steps in np.split(np.arange(len(series.values)), starts):
        known = steps[shared.drawn(result.levels[steps])]
        curves.append(Series("level", times(known), result.levels[known]))
    where = f" at {listed((_place(series, step) for step in starts), most=4)}"
    title = (
        f"{series.name}: {counted(len(starts), 'change') + where if len(starts) else 'no change'}"
    )
    events = times(starts).tolist()
    return [shared.chart(series, title, curves, events=events, events_label="change")]


def run(options: Changes, sources: Sources) -> Report:
    table = sources.table()
    if options.every:
        options.forbid("label", when="with --every, which merges rows")
    label = options.label and table.column(options.label, "--label")
    series = read_series(table, options.column, options.every, label=label, uneven=True)
    shared.require_values(series, series.values, FEWEST_VALUES)
    periods = shared.seasons_of(series, options, len(series.values))
    if options.period is None:  # one cycle cannot tell a season from changes
        periods = [period for period in periods if 1.9 * period <= len(series.values)]
    history = shared.History(series, len(series.values), periods)

    def answer(rate_factor: float) -> ChangePoints:
        rng = np.random.default_rng(options.seed)
        return find_changes(series.values, periods, rng, options.level, rate_factor)

    def values_of(result: ChangePoints) -> dict[str, Cell]:
        return {"n_changes": len(result.found), "p_change": result.p_change}

    def case(name: str, factor: float) -> PriorCase:
        other = answer(factor)
        conclusion = f"it finds {counted(len(other.found), 'change')}"
        return PriorCase(name, f"{number(factor)} times the rate", values_of(other), conclusion)

    result = answer(1.0)
    return Report(
        title=f"Changes in {series.name}",
        inputs=history.inputs(options) | {"label": label, "level": options.level},
        values=values_of(result),
        labels={"p_change": "probability of at least one"},
        tables={"changes": _table(series, result.found)},
        main_table="changes",
        meaning=_meaning(series, result),
        notes=_notes(series, result),
        steps=lambda: [history.data_step(), *_steps(result)],
        figures=lambda: _figures(series, result),
        robustness=lambda: Robustness([case(*prior) for prior in _OTHER_PRIORS.items()]),
    )
