"""`bayescli impact`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.common import series as shared
from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.series.fitting import FEWEST_VALUES, SeriesFit, fit
from bayescli.core.series.forecast import PathSummary, forecast
from bayescli.core.series.impact import Placebo, effect_of, placebo_trials, trials_fail, widening
from bayescli.errors import InputError
from bayescli.figures import Figure
from bayescli.inputs.series import TimeSeries, read_series
from bayescli.inputs.sources import Sources
from bayescli.options.series import Impact
from bayescli.phrases import between, counted, listed, number, percent, quoted
from bayescli.report import Cell, Doubt, Report, Rows


@dataclass(frozen=True)
class _Answer:
    fit: SeriesFit
    future: PathSummary
    trials: Sequence[Placebo]
    values: dict[str, Any]


def _first_step(options: Impact, series: TimeSeries, controls: Sequence[str]) -> int:
    """The first step affected, once it is clear that both sides of it can be used."""
    timeline, known = series.timeline, ~np.isnan(series.values)
    first = timeline.step_at(options.at, "--at")
    if first == 0 or not known[first:].any():
        last = int(np.flatnonzero(known)[-1])
        raise InputError(
            f"--at {options.at} is not within the data, which run from {timeline.name(0)} to "
            f"{timeline.name(last)}. Choose a time with values both before it and from it on."
        )
    before = f" before {timeline.name(first)}"
    shared.require_values(series, series.values[:first], FEWEST_VALUES, before)
    for name, control in zip(controls, series.controls.T, strict=True):
        if len(lacking := first + np.flatnonzero((known & np.isnan(control))[first:])):
            raise InputError(
                f"The control {quoted(name)} has no value for {timeline.name(lacking[0])}, and "
                "needs one from --at on. Fill it in, or leave out that --control."
            )
    complete = np.where(np.isnan(series.controls).any(axis=1), np.nan, series.values)
    shared.require_values(series, complete[:first], FEWEST_VALUES, f" with every control{before}")
    return first


def _answer(options: Impact, history: shared.History, rate_shift: float = 0.0) -> _Answer:
    past, actual = np.split(history.series.values, [history.end])
    fitted = fit(past, history.periods, len(actual), history.series.controls, rate_shift)
    rng, interval = np.random.default_rng(options.seed), (options.level, options.interval)
    future = forecast(fitted, len(actual), rng, *interval, counted=actual)
    trials = placebo_trials(fitted, past, len(actual), rng)
    if options.widen:
        future = future.widened(widening(trials), fitted.never_negative)
    return _Answer(fitted, future, trials, effect_of(actual, future, *interval))


def _conclusion(values: dict[str, Any]) -> str:
    """From the interval alone, so that the two never disagree."""
    if values["lower"] > 0:
        return "there was a rise"
    return "there was a fall" if values["upper"] < 0 else "there was no clear effect"


def _meaning(series: TimeSeries, first: int, values: dict[str, Any], level: float) -> str:
    share = "" if np.isnan(values["lift_upper"]) else f" ({percent(abs(values['lift']))})"
    return (
        f"From {series.timeline.name(first)} on {_conclusion(values)}: {series.name} came to "
        f"{number(abs(values['effect']))}{share} {'more' if values['effect'] >= 0 else 'less'} "
        f"than expected, and with {percent(level, 6)} probability the effect lies "
        f"{between(values['lower'], values['upper'])}."
    )


def _doubts(options: Impact, series: TimeSeries, trials: Sequence[Placebo]) -> list[Doubt]:
    if not trials_fail(trials):
        return []
    found, worst = sum(t.finds_effect for t in trials), max(trials, key=lambda t: abs(t.score))
    message = (
        f"Tried on {len(trials)} earlier stretches, the analysis found an effect in {found}, such "
        f"as {number(worst.effect)} from {series.timeline.name(worst.start)} on"
    )
    if options.widen:
        message += f". The intervals are {number(widening(trials), 2)} times as wide for that."
        return [Doubt("placebo", message, repaired=True)]
    return [Doubt("placebo", f"{message}, so its interval is too narrow.", {"widen": True})]


def _tables(history: shared.History, answer: _Answer, controls: Sequence[str]) -> dict[str, Rows]:
    future, timeline, trials = answer.future, history.series.timeline, answer.trials[::-1]
    points = {"actual": history.series.values[history.end :], "expected": future.median}
    points |= {"lower": future.lower, "upper": future.upper}
    placebos = {
        "start": timeline.spelt(np.array([trial.start for trial in trials], int)),
        "end": timeline.spelt(np.array([trial.end - 1 for trial in trials], int)),
        "effect": [trial.effect for trial in trials],
        "z": [trial.score for trial in trials],
    }
    tables = {
        "points": history.later_rows(points, shown=10),
        "placebos": Rows.of(placebos, shown=0),
    }
    if controls:
        inclusion = answer.fit.inclusion()[: len(controls)]
        tables["controls"] = Rows.of({"name": controls, "inclusion": inclusion})
    return tables


def _steps(options: Impact, answer: _Answer, controls: Sequence[str]) -> list[str]:
    values, trials = answer.values, answer.trials
    steps = shared.model_steps(answer.fit, len(answer.future.totals))
    if controls:
        shares = zip(controls, map(chance_in_words, answer.fit.inclusion()), strict=False)
        steps.append(
            "Controls: the weight of the models that use each is "
            f"{listed(f'{share} for {name}' for name, share in shares)}."
        )
    if trials:
        steps.append(
            f"Trials: the same models were fitted up to each of {len(trials)} earlier stretches of "
            f"{counted(trials[0].end - trials[0].start, 'step')}, and found an effect in "
            f"{sum(trial.finds_effect for trial in trials)}. By chance they would in 1 of 20."
        )
    return [
        *steps,
        f"Conclusion: the actual total, {number(values['actual'])}, less the paths' median, "
        f"{number(values['expected'])}, is {number(values['effect'])}. The "
        f"{interval_name(options)} lies {between(values['lower'], values['upper'])}. That is "
        "the event's doing only if nothing else changed then, and if it touched no control.",
    ]


def _figures(series: TimeSeries, first: int, future: PathSummary, level: float) -> list[Figure]:
    actual, interval = series.values[first:], f"{percent(level, 6)} interval"
    gaps = np.where(np.isnan(actual), np.nan, 0)
    start = {
        "events": series.timeline.times(np.array([first])).tolist(),
        "events_label": f"from {series.timeline.name(first)}",
    }
    rows = future.median + gaps, future.lower, future.upper
    curves = [
        shared.observed(series, max(first - max(3 * len(actual), 60), 0), len(series.values)),
        shared.banded(series, f"expected, {interval}", first, rows),
    ]
    effect, upper, lower = np.nancumsum(actual) - future.running + gaps
    running = shared.banded(series, f"effect, {interval}", first, (effect, lower, upper))
    return [
        shared.chart(series, f"{series.name}, against what was expected", curves, **start),
        shared.chart(series, "The effect so far", [running], reference=0, reference_label="none"),
    ]


def run(options: Impact, sources: Sources) -> Report:
    table = sources.table()
    controls = list(dict.fromkeys(table.column(name, "--control") for name in options.control))
    series = read_series(table, options.column, options.every, controls=controls)
    shared.require_values(series, series.values, FEWEST_VALUES + 1)
    first = _first_step(options, series, controls)
    history = shared.History(series, first, shared.seasons_of(series, options, first))
    answer = _answer(options, history)
    notes = shared.anomaly_notes(series, answer.fit)
    if not answer.trials:
        notes.append("The history is too short to try the analysis on earlier stretches.")

    def under(rate_shift: float) -> tuple[dict[str, Cell], str]:
        values = (_answer(options, history, rate_shift) if rate_shift else answer).values
        return {key: values[key] for key in ("effect", "lower", "upper")}, _conclusion(values)

    asked = {"at": options.at, "control": controls, "widen": options.widen, **asked_about(options)}
    return Report(
        title=f"Impact on {series.name}",
        inputs=history.inputs(options) | asked,
        values=answer.values,
        labels={
            "actual": f"total from {series.timeline.name(first)} on",
            "expected": "without the event",
            "lower": interval_name(options),
            "lift": "effect, as a share of the expected",
            "p_positive": "probability that the effect is above 0",
        },
        doubts=_doubts(options, series, answer.trials),
        effective_draws=len(answer.future.totals),
        tables=_tables(history, answer, controls),
        meaning=_meaning(series, first, answer.values, options.level),
        notes=notes,
        steps=lambda: [history.data_step(), *_steps(options, answer, controls)],
        figures=lambda: _figures(series, first, answer.future, options.level),
        robustness=lambda: shared.with_other_rates(under),
    )
