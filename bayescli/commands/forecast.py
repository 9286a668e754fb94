"""`bayescli forecast`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.common import series as shared
from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.summaries import asked_about, interval_name
from bayescli.core.arrays import Array
from bayescli.core.series.fitting import FEWEST_VALUES, SeriesFit, fit
from bayescli.core.series.forecast import PathSummary, forecast, scores, tail_bounds
from bayescli.errors import InputError
from bayescli.figures import Figure, Series
from bayescli.inputs.series import TimeSeries, read_series
from bayescli.inputs.sources import Sources
from bayescli.options.series import Forecast
from bayescli.phrases import between, counted, number, percent
from bayescli.report import Cell, Report, Rows

MOST_AHEAD = 100_000
_HISTORIES_AHEAD = 10


@dataclass(frozen=True)
class _Question(shared.History):
    """Forecast `ahead` steps from the history's end on, of which `actual` are held out."""

    ahead: int
    actual: Array | None

    @property
    def period(self) -> int:
        """That of the shortest season."""
        return round(self.periods[0]) if self.periods else 1

    @property
    def span(self) -> str:
        """`the next 14 days`."""
        unit = self.series.timeline.step_name
        if self.actual is None:
            return f"the next {counted(self.ahead, unit)}"
        return f"the last {counted(np.sum(~np.isnan(self.actual)), unit)}"


def _question(options: Forecast, series: TimeSeries) -> _Question:
    values, first, actual = series.values, len(series.values), None
    shared.require_values(series, values, FEWEST_VALUES)
    if options.holdout is not None:
        options.forbid("ahead", when="with --holdout, which forecasts the last rows")
        known = np.flatnonzero(~np.isnan(values))
        if options.holdout > len(known) - FEWEST_VALUES:
            raise InputError(
                f"--holdout {options.holdout} leaves fewer than {FEWEST_VALUES} of the "
                f"{counted(len(known), 'value')} to forecast from. Hold out fewer, or add rows."
            )
        if options.holdout == 1 and known[-1] < len(values) - 1:
            raise InputError(
                f"The last row, {series.timeline.name(len(values) - 1)}, has no value to judge. "
                "Fill it in, or remove the row to judge the one before."
            )
        first = int(known[-options.holdout])
        actual = values[first : known[-1] + 1]
    periods = shared.seasons_of(series, options, first)
    ahead = options.ahead or (round(periods[0]) if periods else 10)
    most = min(MOST_AHEAD, max(_HISTORIES_AHEAD * first, 100))
    if ahead > most:
        raise InputError(
            f"--ahead {ahead} is further than {counted(first, series.timeline.step_name)} of "
            f"history can tell. Ask for {most} or fewer."
        )
    return _Question(series, first, periods, ahead if actual is None else len(actual), actual)


def _answer(
    options: Forecast, question: _Question, rate_shift: float = 0.0
) -> tuple[SeriesFit, PathSummary, dict[str, Any]]:
    past, ahead, actual = question.past, question.ahead, question.actual
    asked = {"p_above": (options.above, True), "p_below": (options.below, False)}
    bounds = {key: (np.full(ahead, x), above) for key, (x, above) in asked.items() if x is not None}
    if actual is not None:
        bounds |= tail_bounds(actual)
    fitted = fit(past, question.periods, ahead, rate_shift=rate_shift)
    rng, interval = np.random.default_rng(options.seed), (options.level, options.interval)
    alert = options.holdout == 1
    future = forecast(fitted, ahead, rng, *interval, bounds=bounds, counted=actual, alert=alert)
    keys = ("period", "total", "total_lower", "total_upper")
    values = dict(zip(keys, (question.period, *future.total(*interval)), strict=True))
    if actual is not None:
        values |= scores(future, past, actual, question.period)
    return fitted, future, values


def _table(question: _Question, future: PathSummary) -> Rows:
    columns = {key: getattr(future, key) for key in ("median", "mean", "lower", "upper")}
    columns |= {key: future.chances[key] for key in ("p_above", "p_below") if key in future.chances}
    if question.actual is not None:
        columns |= {"actual": question.actual, "p_greater": future.chances["p_greater"]}
    return question.later_rows(columns, shown=36)


def _meaning(question: _Question, future: PathSummary, values: dict[str, Any], level: float) -> str:
    name, timeline, chance = question.series.name, question.series.timeline, percent(level, 6)
    last = timeline.name(question.end + question.ahead - 1)
    ends = between(future.lower[-1], future.upper[-1])
    if question.actual is None:
        sentence = (
            f"For {last}, expect {name} of about {number(future.median[-1])} "
            f"({ends} with {chance} probability)"
        )
        total = f", and about {number(values['total'])} in all over {question.span}"
        return f"{sentence}{total if question.ahead > 1 else ''}."
    if question.ahead > 1:
        return (
            f"Of {question.span} of {name}, {percent(values['coverage'])} lay within the {chance} "
            f"intervals forecast from the rows before."
        )
    actual, tail = question.actual[-1], values["p_tail_min"]
    side = "high" if actual > future.median[-1] else "low"
    verdict = "as expected" if values["coverage"] else f"unusually {side}"
    odds = "under 0.01%" if tail < 1e-4 else chance_in_words(tail)
    return (
        f"For {last}, {name} of {number(actual)} is {verdict}: the {chance} interval lay {ends}, "
        f"and the chance of a value so {side} was {odds}."
    )


def _figures(options: Forecast, question: _Question, future: PathSummary) -> list[Figure]:
    series, first = question.series, question.end
    history = max(4 * question.ahead, 4 * question.period, 60)
    rows = future.median, future.lower, future.upper
    curves = [
        shared.observed(series, max(first - history, 0), first),
        shared.banded(series, f"forecast, {percent(options.level, 6)} interval", first, rows),
    ]
    if question.actual is not None:
        held = shared.observed(series, first, len(series.values))
        curves.append(Series("actual", held.x, held.y, "points"))
    bound = options.below if options.above is None else options.above
    return [shared.chart(series, f"{series.name}: {question.span}", curves, reference=bound)]


def run(options: Forecast, sources: Sources) -> Report:
    series = read_series(sources.table(), options.column, options.every)
    question = _question(options, series)
    fitted, future, values = _answer(options, question)
    asked = {key: getattr(options, key) for key in ("holdout", "above", "below")}
    asked = {"ahead": question.ahead} | {key: x for key, x in asked.items() if x is not None}
    asked |= asked_about(options)

    def under(rate_shift: float) -> tuple[dict[str, Cell], str]:
        other = _answer(options, question, rate_shift)[2] if rate_shift else values
        width = values["total_upper"] - values["total_lower"]
        near = abs(other["total"] - values["total"]) <= width / 4
        totals = {key: value for key, value in other.items() if key.startswith("total")}
        return totals, f"the total is about {number((values if near else other)['total'])}"

    return Report(
        title=f"Forecast of {series.name}",
        inputs=question.inputs(options) | asked,
        values=values,
        labels={
            "period": "steps in the shortest season",
            "total": f"median, over {question.span}",
            "total_lower": interval_name(options),
            "coverage": "share of values within their intervals",
            "mase": "mean error, over that of repeating the last season",
            "p_tail_min": "chance of a value as extreme as the oddest",
        },
        bounds={"coverage": (0, 1)},
        tables={"forecast": _table(question, future)},
        main_table="forecast",
        meaning=_meaning(question, future, values, options.level),
        notes=shared.anomaly_notes(series, fitted),
        steps=lambda: [
            question.data_step(),
            *shared.model_steps(fitted, len(future.totals)),
            f"Conclusion: the paths' totals over {question.span} have the median "
            f"{number(values['total'])}, and their {interval_name(options)} lies "
            f"{between(values['total_lower'], values['total_upper'])}.",
        ],
        figures=lambda: _figures(options, question, future),
        robustness=lambda: shared.with_other_rates(under),
    )
