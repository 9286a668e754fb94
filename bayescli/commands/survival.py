"""`bayescli survival`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescli.commands.common.other_priors import estimate_conclusion
from bayescli.commands.common.summaries import asked_about
from bayescli.core.arrays import Array, evenly_spaced, floats
from bayescli.core.distributions import Draws
from bayescli.core.survival import SurvivalCurve
from bayescli.errors import InputError, UsageError
from bayescli.figures import Chart, Figure, Forest, Series
from bayescli.inputs.baseline import Baseline, choose_baseline
from bayescli.inputs.events import read_event
from bayescli.inputs.sources import Sources
from bayescli.options.survival import Survival
from bayescli.phrases import between, counted, listed, number, percent, quoted, signed
from bayescli.report import Doubt, PriorCase, Report, Robustness, Rows, bounds_of

_DRAWS, _MOST_GROUPS, _MOST_CURVES, _MOST_STEPS = 10_000, 100, 10, 300
_ALL_ROWS = "all"

Record = dict[str, Any]
Tables = dict[str, list[Record]]
Curves = Mapping[str, SurvivalCurve]


def _read(options: Survival, sources: Sources) -> tuple[Record, Curves]:
    """The inputs, and each group's curve."""
    table = sources.table()
    time = table.column(options.time, "--time")
    event = read_event(table, options.event, options.censored, options.positive)
    if event is None:
        raise options.missing("event", remedy=f"If every row has it, give --event '{time} >= 0'.")
    group = None if options.group is None else table.column(options.group, "--group")
    if group in (time, event.column):
        raise UsageError("--group names the column of times or of events. Name the groups' column.")
    batch = table.read(numbers=[time], labels=[event.column, *filter(None, [group])], weighted=True)
    times, happened = batch.in_range(time), event.happened(batch)
    batch.require(times >= 0, time, "a length of time, 0 or more")
    inputs = {"time": time, "event": event.column, "positive": event.description}
    if group is None:
        options.forbid("baseline", when="without --group")
        return inputs, {_ALL_ROWS: SurvivalCurve(times, happened, batch.weights)}
    labels = batch.labels[group]
    if len(used := np.unique(labels.codes)) > _MOST_GROUPS:
        raise InputError(
            f"Column {quoted(group)} has {len(used):,} groups, and survival compares at most "
            f"{_MOST_GROUPS}. Use --by in place of --group, or regress for a numeric column."
        )
    rows = {labels.values[code]: labels.codes == code for code in used}
    curves = {n: SurvivalCurve(times[r], happened[r], batch.weights[r]) for n, r in rows.items()}
    return inputs | {"group": group}, curves


def _until(curves: Curves, asked: float | None) -> float:
    if asked is None:
        name = min(curves, key=lambda name: curves[name].times[-1])
        if curves[name].times[-1] == 0:
            raise InputError(f"Every time of group {quoted(name)} is 0. Check the column of times.")
        return float(curves[name].times[-1])
    name = min(curves, key=lambda name: curves[name].known_until)
    if asked > (last := curves[name].known_until):
        raise InputError(
            f"Nothing is known of group {quoted(name)} after {number(last, 15)}, its last time. "
            f"Give --until {number(last, 17)} or less."
        )
    return asked


def _round_times(until: float) -> Array:
    """From two to five times, a round step apart."""
    steps = 10.0 ** np.floor(np.log10(until / 5)) * floats([1, 2, 5, 10])
    step = steps[np.argmax(until / steps < 6)]
    times = floats([f"{step * multiple:.3g}" for multiple in range(1, 6)])
    return times[times <= until]


def _shares(curves: Curves, at: Array, group: str | None, level: float) -> list[Record]:
    ends = {name: (c.mean(at), *c.interval(at, level)) for name, c in curves.items()}
    return [
        {"name": number(time, 15) + (f" | {group}={name}" if group else "")}
        | {key: end[place] for key, end in zip(("mean", "lower", "upper"), ends[name], strict=True)}
        for place, time in enumerate(at)
        for name in curves
    ]


def _restricted_means(
    curves: Curves, baseline: str, until: float, options: Survival, unseen: float = 1.0
) -> Tables:
    """`groups`, and if there are several, `differences`."""

    def interval(draws: Array) -> Record:
        lower, upper = Draws(draws).interval(options.level)
        return {"lower": float(lower), "upper": float(upper)}

    rng = np.random.default_rng(options.seed)
    draws = {n: c.restricted_mean_draws(until, _DRAWS, rng, unseen) for n, c in curves.items()}
    means = {name: curve.restricted_mean(until) for name, curve in curves.items()}
    groups = [
        {"group": name, "n": curve.count, "events": curve.events, "median": curve.median}
        | {"restricted_mean": means[name], **interval(draws[name])}
        for name, curve in curves.items()
    ]
    gains = {name: draws[name] - draws[baseline] for name in curves if name != baseline}
    differences = [
        {"group": name, "mean": means[name] - means[baseline], **interval(gain)}
        | {"p_positive": np.mean(gain > 0) + np.mean(gain == 0) / 2}
        for name, gain in gains.items()
    ]
    return {"groups": groups} | ({"differences": differences} if differences else {})


def _conclusion(means: Tables, baseline: str, until: float, level: float) -> str:
    start = f"Up to time {number(until)}, with {percent(level, 6)} intervals,"
    if "differences" not in means:
        [row] = means["groups"]
        median = "More than half outlast the follow-up."
        if not np.isnan(row["median"]):
            median = f"Half have had the event by {number(row['median'])}."
        return (
            f"{start} the mean time without the event is {number(row['restricted_mean'])} "
            f"({between(row['lower'], row['upper'])}). {median}"
        )
    gains = (
        f"{signed(row['mean'])} in {row['group']} ({between(row['lower'], row['upper'])})"
        for row in means["differences"]
    )
    each = listed(gains, most=_MOST_CURVES)
    return f"{start} the mean time without the event differs from {baseline}'s by {each}."


def _steps(curves: Curves, until: float, meaning: str) -> list[str]:
    name, curve = next(iter(curves.items()))
    first = int(np.argmax(curve.deaths > 0))
    deaths, at_risk = int(curve.deaths[first]), int(curve.at_risk[first])
    return [
        "Model: at each time of an event, those still at risk have it with a chance of that time's "
        "own, so no shape is assumed. Censoring is taken to say nothing about the time to come.",
        "Prior: none for the estimates, which are Kaplan and Meier's. Intervals add one unseen "
        "subject, who with even odds outlasts everybody or has the event at the time asked about.",
        f"Posterior: in group {name}, {deaths:,} of {at_risk:,} had the event at time "
        f"{number(curve.times[first])}, which leaves a share of {number(curve.shares[first])}. The "
        "curve is the product of such factors, each of them a beta distribution.",
        f"Restricted mean: the area under that curve up to {number(until)} is "
        f"{number(curve.restricted_mean(until))}. Its interval comes from {_DRAWS:,} drawn curves.",
        f"Conclusion: {meaning}",
    ]


def _figures(curves: Curves, means: Tables, time: str, until: float, level: float) -> list[Figure]:
    series = []
    for name, curve in list(curves.items())[:_MOST_CURVES]:
        times = curve.times[evenly_spaced(len(curve.times), _MOST_STEPS)]
        series.append(
            Series(name, times, curve.mean(times), "steps", *curve.interval(times, level))
        )
    which = f" of the first {_MOST_CURVES} groups" if len(curves) > _MOST_CURVES else ""
    title = f"Survival{which}, with {percent(level, 6)} bands"
    chart = Chart(title, time, "share still without the event", series, y_range=(0, 1.02))
    if len(curves) < 3:
        return [chart]
    keys = "restricted_mean", "lower", "upper"
    mean, lower, upper = ([row[key] for row in means["groups"]] for key in keys)
    title = f"Mean time without the event, up to {number(until)}"
    return [chart, Forest(title, time, list(curves), mean, lower, upper)]


def _robustness(curves: Curves, baseline: str, until: float, options: Survival) -> Robustness:
    cases, ends = [], []
    for name, unseen in {"as given": 1.0, "narrower": 0.5, "wider": 2.0}.items():
        means = _restricted_means(curves, baseline, until, options, unseen)
        rows = means.get("differences", means["groups"])
        ends.append(floats([[row["lower"], row["upper"]] for row in rows]))
        conclusion = estimate_conclusion(
            ends[-1].mean(axis=1), ends[0].mean(axis=1), np.ptp(ends[0], axis=1)
        )
        if "differences" in means:
            clear = [row["group"] for row in rows if row["lower"] > 0 or row["upper"] < 0]
            conclusion = (
                f"the difference from {baseline} is clear for {listed(clear) or 'no group'}"
            )
        values = {key: rows[0][key] for key in ("group", "lower", "upper")}
        cases.append(PriorCase(name, counted(unseen, "unseen subject"), values, conclusion))
    return Robustness(cases)


def run(options: Survival, sources: Sources) -> Report:
    if options.interval != "eti":
        raise UsageError("survival gives equal-tailed intervals only. Leave out --interval.")
    inputs, curves = _read(options, sources)
    baseline = Baseline(next(iter(curves)))
    if len(curves) > 1 or options.baseline is not None:
        baseline = choose_baseline(list(curves), options.baseline, sources, options.group)
        inputs["baseline"] = baseline.name
    until = _until(curves, options.until)
    at = _round_times(until) if options.at is None else np.unique(options.at.values)
    shares = _shares(curves, at, inputs.get("group"), options.level)
    means = _restricted_means(curves, baseline.name, until, options)
    unknown = [row["name"] for row in shares if np.isnan(row["mean"])]
    note = f"Nobody was followed that long, so there is no estimate for {listed(unknown, most=5)}."
    meaning = _conclusion(means, baseline.name, until, options.level)
    count = sum(curve.count for curve in curves.values())
    events = sum(curve.events for curve in curves.values())
    no_events = "No row has the event, so only lower limits are known. Check what marks it."
    return Report(
        title=f"Survival of {counted(count, 'subject')}",
        inputs=inputs | asked_about(options),
        values={"n": count, "events": events, "until": until},
        labels={"until": "the end of the restricted means"},
        tables={
            name: Rows.of_records(rows) for name, rows in {"survival": shares, **means}.items()
        },
        main_table="survival",
        meaning=meaning,
        notes=[note] if unknown else [],
        doubts=[] if events else [Doubt("few", no_events)],
        unordered=baseline.unordered,
        bounds=bounds_of((0, 1), "survival."),
        effective_draws=_DRAWS,
        steps=lambda: _steps(curves, until, meaning),
        figures=lambda: _figures(curves, means, inputs["time"], until, options.level),
        robustness=lambda: _robustness(curves, baseline.name, until, options),
    )
