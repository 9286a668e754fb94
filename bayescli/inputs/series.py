"""A table's rows as a series: one value for each step of a calendar."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.series.calendar import Calendar, bins, calendar_of
from bayescli.errors import InputError, UsageError
from bayescli.inputs import numbers
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.dates import Precision, iso
from bayescli.phrases import counted, listed, quoted
from bayescli.report import Cells

MOST_STEPS = 2_000_000
_ROW_BY_ROW = Calendar("number", 1, 1)
_PRECISIONS: dict[str, Precision] = {"hour": "time", "month": "month"}
_NAMES_OF_TIME = ("t", "time", "date", "day", "week", "month", "year", "timestamp")


@dataclass(frozen=True)
class Timeline:
    """The times of a series' steps. `rows` are the steps that have a row, and `seen` their times.

    Without a `calendar` the times are uneven, and each row is a step. `names` spell times that
    are labels, like `week 9`.
    """

    table: Table
    column: str | None
    calendar: Calendar | None
    rows: Indices
    seen: Array
    every: str | None = None
    names: Sequence[str | None] = ()

    @property
    def dated(self) -> bool:
        """Whether the times are dates, as days since 1970."""
        return self.column is not None and self.table.is_date(self.column)

    @property
    def step_name(self) -> str:
        """`day`, `month` or `step`."""
        return self.calendar.step_name if self.calendar else "row"

    def times(self, steps: Indices) -> Array:
        """Each step's time: its row's, or else the calendar's."""
        nearest = np.minimum(np.searchsorted(self.rows, steps), len(self.rows) - 1)
        if self.calendar is None:
            return self.seen[nearest]
        return np.where(self.rows[nearest] == steps, self.seen[nearest], self.calendar.times(steps))

    def spelt(self, steps: Indices) -> Cells:
        """The steps' times as results give them."""
        times = self.times(steps)
        if self.column and self.dated:
            if self.every:
                return iso(times, _PRECISIONS.get(self.every, "day"))
            return self.table.iso(self.column, times) if len(times) else []
        if self.names:
            return [self.names[s] if s < len(self.names) else None for s in steps.tolist()]
        rounded = [float(f"{time:.15g}") for time in times.tolist()]
        return [int(time) if time.is_integer() else time for time in rounded]

    def name(self, step: int | np.integer) -> str:
        """One step's time in a sentence: `2024-03-01`, `week 12` or `row 31`."""
        [time] = self.spelt(np.array([step]))
        if time is None:
            return f"step {step + 1}"
        return time if isinstance(time, str) else f"{self.column or 'row'} {time}"

    def step_at(self, typed: str, flag: str) -> int:
        """The first step at or after a typed time. It may be 0, or one past the last."""
        if self.names:
            if typed not in self.names:
                raise UsageError(f"{flag} {quoted(typed)} is none of {listed(self.names, most=5)}.")
            return self.names.index(typed)
        if self.column and self.dated:
            time = self.table.typed_day(self.column, typed, flag)
        elif numbers.is_number(typed) and not re.search(r"\d[-/]\d", typed):
            time = numbers.real(typed)
        else:
            what = f"{quoted(self.column)} holds numbers" if self.column else "rows have no times"
            raise UsageError(
                f"{flag} {quoted(typed)} is not a number, and {what}. Give a number, or name a "
                "column of dates with --time."
            )
        return int(np.searchsorted(self.times(np.arange(self.rows[-1] + 1)), time))


@dataclass(frozen=True)
class TimeSeries:
    """`values` and each column of `controls` have NaN at steps where they are unknown."""

    name: str
    timeline: Timeline
    values: Array
    controls: Array
    labels: Sequence[str | None]  # of each of `timeline.rows`, if asked for


def _value_column(table: Table, typed: str | None, time: str | None, taken: Sequence[str]) -> str:
    if typed is None:
        others = [name for name in table.columns if name != time and name not in taken]
        numeric = [name for name in others if table.kind(name) == "number"]
        if len(numeric) == 1:
            return numeric[0]
    return table.column(typed, "--column")


def _time_column(table: Table, every: str | None) -> str | None:
    time = table.time_column()
    if time is None and (dated := list(filter(table.is_date, table.columns))):
        raise UsageError(
            f"{listed(map(quoted, dated))} hold dates. Say which orders the rows, as in "
            f"--time {shlex.quote(dated[0])}."
        )
    if every and not (time and table.is_date(time)):
        raise UsageError(f"--every {every} needs a column of dates. Name one with --time.")
    if time is None and (named := [n for n in table.columns if n.lower() in _NAMES_OF_TIME]):
        table.notes.append(
            "The rows are taken as evenly spaced, in the file's order. "
            f"--time {named[0]} would place them by that column."
        )
    return time


def _partial_ends(distinct: Array, edges: Array) -> tuple[bool, bool]:
    """Whether the rows begin or end within a step, by more than the usual pause between them."""
    gaps = np.diff(distinct) if len(distinct) > 1 else np.ones(1)
    regular = np.ptp(gaps) < 1e-6 or not (distinct % 1).any()
    pause = np.quantile(gaps, 0.99) * (1 if regular else 1.5)
    return bool(distinct[0] - edges[0] >= pause - 1e-7), bool(
        edges[1] - distinct[-1] > pause + 1e-7
    )


def _added_up(
    table: Table, time: str, times: Array, columns: Array, every: str
) -> tuple[Timeline, Array]:
    """Totals for each step. With no columns rows are counted, and a step with none counts 0."""
    calendar, steps = bins(times, every)
    _require_few_enough(int(steps.max()))
    rows = np.bincount(steps)
    totals = floats(np.column_stack([np.bincount(steps, column) for column in columns.T] or [rows]))
    if columns.shape[1]:
        totals[rows == 0] = np.nan
    late, early = _partial_ends(np.unique(times), calendar.times(np.array([0, len(rows)])))
    steps = np.arange(len(rows) - late - early)
    if not len(steps):
        raise InputError(f"The rows cover no whole {every}. Choose a shorter --every.")
    if partial := ["first"] * late + ["last"] * early:  # they would look like a fall
        table.notes.append(f"Left out as only partly covered: the {listed(partial)} {every}.")
    calendar = replace(calendar, origin=calendar.origin + late * calendar.stride)
    return Timeline(table, time, calendar, steps, calendar.times(steps), every), totals[
        steps + late
    ]


def _require_few_enough(count: int) -> None:
    if count > MOST_STEPS:
        raise InputError(
            f"The series spans {count:,} steps, and the limit is {MOST_STEPS:,}. Take longer steps "
            "with --every, or fewer rows with --where."
        )


def _timeline(table: Table, time: str | None, batch: Batch, times: Array, uneven: bool) -> Timeline:
    """For rows in order of their `times`."""
    names = batch.labels[time].texts() if time in batch.labels and _is_named(table, time) else []
    timeline = Timeline(table, time, None, np.arange(len(times)), times, names=names)
    adding = "Add up the rows of each with --every day, week or month"
    if (repeats := np.diff(times) == 0).any():
        if uneven and set(batch.labels) - {time}:  # such as several commits in a day
            table.notes.append(
                "Rows of the same time are taken in the order that the file runs in."
            )
            return timeline
        first = int(repeats.argmax())
        raise InputError(
            f"{timeline.name(first)} occurs more than once: at {batch.where(first)} and at "
            f"{batch.where(first + 1)}. {adding if timeline.dated else 'Keep one row for each'}"
            ", or split several series with --by."
        )
    if time is None or names or len(times) < 2:
        return replace(timeline, calendar=_ROW_BY_ROW, seen=floats(timeline.rows + 1))
    if found := calendar_of(times, timeline.dated):
        _require_few_enough(int(found[1][-1]))
        return replace(timeline, calendar=found[0], rows=found[1])
    if not uneven:
        raise InputError(
            f"The times in {quoted(time)} are not evenly spaced, even allowing for gaps, of which "
            f"the widest follows {timeline.name(int(np.diff(times).argmax()))}. "
            f"{adding if timeline.dated else 'Sort the rows by them and leave out --time'}."
        )
    return timeline


def _is_named(table: Table, time: str | None) -> bool:
    return time is not None and not table.is_date(time) and table.kind(time) != "number"


def read_series(
    table: Table,
    column: str | None,
    every: str | None,
    *,
    controls: Sequence[str] = (),
    label: str | None = None,
    uneven: bool = False,
) -> TimeSeries:
    """The series in `column`. `controls` and `label` are real names. `uneven` times may pass."""
    if table.weight is not None:
        raise UsageError("--weight would repeat each time. Name the counts with --column instead.")
    time = _time_column(table, every)
    counting = every is not None and column is None
    if counting and controls:
        raise UsageError("--control needs --column, since rows that are counted have no controls.")
    named = [] if counting else [_value_column(table, column, time, [*controls, label or ""])]
    if set(named) & {time, *controls}:
        raise UsageError(
            f"{quoted(named[0])} is the series, so it cannot be its time or a control."
        )
    labels = [label] if label else []
    labels += [time] if time and (counting or _is_named(table, time)) else []
    batch = table.read(numbers=[*named, *controls], labels=labels, drop_missing=False)
    times = table.times(batch.rows)
    times = floats(np.arange(batch.size)) if times is None else times
    direction = -1 if (np.diff(times) <= 0).all() and np.diff(times).any() else 1
    order = np.lexsort([direction * np.arange(batch.size), times])
    batch, times = batch.part(order), times[order]
    columns = np.empty((batch.size, len(named) + len(controls)))
    for place, name in enumerate([*named, *controls]):
        columns[:, place] = batch.numbers[name]
        batch.in_range(name, np.nan_to_num(columns[:, place], posinf=np.inf, neginf=np.inf))
    if every and time:
        timeline, columns = _added_up(table, time, times, columns, every)
    else:
        timeline = _timeline(table, time, batch, times, uneven)
    spread = np.full((timeline.rows[-1] + 1, columns.shape[1]), np.nan)
    spread[timeline.rows] = columns
    if gaps := int(np.isnan(spread[:, 0]).sum()):
        table.notes.append(
            f"There is no value for {counted(gaps, timeline.step_name)} of {len(spread):,}. "
            "A gap counts as unknown, not as zero."
        )
    texts = batch.labels[label].texts() if label else []
    return TimeSeries(named[0] if named else "rows", timeline, spread[:, 0], spread[:, 1:], texts)
