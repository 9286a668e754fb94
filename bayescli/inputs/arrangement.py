"""Where each row of an experiment stands: in a stratum, in time, or only in its file."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import polars as pl

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.comparison.cells import MOST_PERIODS
from bayescli.core.comparison.repairs import CellChecks
from bayescli.errors import UsageError
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.dates import DateFormat
from bayescli.inputs.tables.labels import in_time_order
from bayescli.phrases import listed, quoted

MOST_STRATA = 100_000
# Not `time` or `days`, which are more often results.
_PERIOD_NAME = re.compile(r"day|date|week|month|dt|ds|timestamp", re.IGNORECASE)
_ENTRY_NAME = re.compile(r"assign|allocat|bucket|enrol|expos|randomi[sz]", re.IGNORECASE)
_REPAIRS = ("strata", "dispersion", "serial")
_MOST_UNDATED, _MUCH_LONGER = 0.05, 4
_EXACT_ROWS, _STRIDE = 100_000, 64
_LEAST_RUN = 3  # arms that take shorter turns share whatever drifts
_MOST_TOTALS, _MOST_SEGMENT_COLUMNS, _SHARED_ROWS = 10_000, 20, 0.8


def numbered(cells: pl.Series) -> tuple[pl.Series, Indices]:
    """The distinct labels as they first appear, and each cell's place among them."""
    labels = cells.str.strip_chars()
    distinct = labels.unique(maintain_order=True)
    return distinct, labels.replace_strict(distinct, pl.Series(np.arange(len(distinct)))).to_numpy()


class Ordering(Protocol):
    """The options that bear on the rows' order."""

    @property
    def time(self) -> str | None: ...

    @property
    def cumulative(self) -> str | None: ...

    def accepts(self, check: str) -> bool: ...


def _date_of_entry(table: Table, dated: Sequence[str]) -> str | None:
    """Of several, one named so; else that of the file's order; else the earliest.

    One that reaches back much further than another, as signing up does, comes last.
    """
    first = next(table.batches(lenient=dated, drop_missing=False, weighted=True))
    times = {name: days[np.isfinite(days)] for name, days in first.numbers.items()}
    times = {name: t for name, t in times.items() if len(t) >= (1 - _MOST_UNDATED) * first.size}
    shortest = min(filter(None, map(np.ptp, times.values())), default=0)

    def rank(name: str) -> tuple[object, ...]:
        days, steps = times[name], np.diff(times[name])
        in_order = (steps >= 0).all() or (steps <= 0).all()
        is_long = np.ptp(days) > _MUCH_LONGER * shortest
        return not _ENTRY_NAME.search(name), not steps.any(), not in_order, is_long, days.mean()

    return min(times, key=rank, default=None)


def _time_column(table: Table, options: Ordering, used: Collection[str | None]) -> str | None:
    """That of --time or --cumulative, or else a column of dates or one named like a period."""
    if options.time is not None:
        return table.time_column()
    if options.cumulative is not None:
        running = table.column(options.cumulative, "--cumulative")
        return None if running in used else running
    named = [name for name in table.columns if _PERIOD_NAME.fullmatch(name)]
    found = (name for name in (table.time_column(), *named) if name in table.columns)
    if name := next((name for name in found if name not in used), None):
        return name
    dated = [name for name in table.columns if name not in used and table.is_date(name)]
    return _date_of_entry(table, dated) if dated else None


def _rough_times(format: DateFormat, text: pl.Series, before: int) -> Array:
    """Far down a log that is in order, one time stands for its neighbours, as parsing is slow."""
    if before >= _EXACT_ROWS:
        steps = np.diff(times := format.days(text.gather_every(_STRIDE)))
        if len(steps) >= _STRIDE and ((steps >= 0).all() or (steps <= 0).all()):
            return times.repeat(_STRIDE)[: len(text)]
    return format.days(text)


class Arrangement:
    """Gives each row a key: its stratum's number, its time, or its place in the file.

    `used` are the columns of results. Without `options` nothing is checked, and no row has a key.
    """

    def __init__(
        self,
        table: Table,
        options: Ordering | None = None,
        group: str | None = None,
        used: Collection[str] = (),
        strata: Sequence[str] = (),
        segments: Sequence[str] = (),
    ) -> None:
        self.table, self._group = table, group
        self._typed_time = options is not None and options.time is not None
        taken = {group, *used}
        accepted = {name for name in _REPAIRS if options is None or options.accepts(name)}
        is_needed = self._typed_time or strata or len(accepted) < len(_REPAIRS)
        time = _time_column(table, options, taken) if options and is_needed else None
        strata = list(dict.fromkeys(table.column(name, "--strata") for name in strata))
        if name := next((name for name in (*strata, time) if name and name in taken), None):
            raise UsageError(
                f"{quoted(name)} is the column of arms or of results, so it cannot give the "
                "strata or the time. Name one that the arm does not affect, such as a day."
            )
        if self._typed_time and strata and strata != [time]:
            raise UsageError("--time is not used within --strata. Give it as one more --strata.")
        self.columns = strata or list(segments) or ([] if time is None else [time])
        kind: Any = "segments" if segments else "file" if time is None else "time"
        if strata:
            kind = "periods" if strata == [time] else "strata"
        self.checks = CellChecks(kind, frozenset(accepted), self.columns)
        self._numbers: dict[str, int] = {}
        self._halvings, self._undated = 0, math.inf
        self._by_label = kind != "file"
        self._clock: DateFormat | None = None
        if time is not None and kind in ("time", "periods"):
            self._by_label = not table.is_date(time) and table.kind(time) != "number"
            if self._by_label and self._typed_time:
                labels = in_time_order(table.levels(time), time)
                self._numbers = {label: number for number, label in enumerate(labels)}
            # Pooling needs only to tell the days apart, even if they could have either order.
            formats = (
                table.dates.readings(time) if table.is_date(time) and not self._typed_time else []
            )
            self._by_label |= len(formats) > 1
            if kind == "time" and len(formats) == 1 and formats[0].precision == "time":
                self._clock = formats[0]
        # Rows that --weight stands for have no order.
        self.has_keys = kind != "file" or (table.weight is None and self.checks.serial)

    def batches(self, **request: Any) -> Iterator[tuple[Batch, Array | None]]:
        """`Table.batches`, each row once, with the rows' keys for as long as it `has_keys`."""
        if self._by_label or self._clock:
            request["raw"] = [*request.get("raw", ()), *self.columns]
        else:
            request["lenient"] = self.columns
        before = 0
        for batch in self.table.batches(weighted=True, **request):
            yield batch, self._keys(batch, before) if self.has_keys else None
            before += batch.size

    def detect_alternation(self, arms: Indices) -> None:
        """Give up the file's order if the arms take turns in it."""
        self.has_keys = bool(_LEAST_RUN * np.count_nonzero(np.diff(arms)) < len(arms))

    def stratum_name(self, number: int) -> str:
        """Its labels, for a message."""
        return quoted(list(self._numbers)[number].replace("\0", "/"))

    def _keys(self, batch: Batch, before: int) -> Array | None:
        if self._by_label:
            return self._label_numbers(batch)
        if not self.columns:
            if not before:
                # A tally would join as many neighbouring rows itself, but slowly.
                self._halvings = (batch.size // (2 * MOST_PERIODS)).bit_length()
                if self._group is not None:
                    self.detect_alternation(batch.labels[self._group].codes)
            places = np.arange(before, before + batch.size)
            return floats(places >> self._halvings) if self.has_keys else None
        [column] = self.columns
        if self._clock:
            times = _rough_times(self._clock, batch.raw[column], before)
        else:
            times = batch.numbers[column]
        known = np.isfinite(times)
        if self._typed_time or self.checks.must_pool:
            batch.require(known, column, "a number, or a date in a form that --date-format gives")
        if known.all():
            return times
        if not self._tolerates(~known):
            return None
        # The rows without a time are a period of their own, before the others.
        self._undated = min(self._undated, np.floor(times[known].min(initial=np.inf)) - 1)
        return np.where(known, times, self._undated)

    def _tolerates(self, undated: Mask) -> bool:
        """A time that many rows lack, such as that of a purchase, may be a result."""
        self.has_keys = bool(undated.mean() <= _MOST_UNDATED)
        return self.has_keys

    def _label_numbers(self, batch: Batch) -> Array | None:
        """Numbered as they first appear. An empty cell is a label too."""
        cells = (batch.raw[name].str.strip_chars().fill_null("") for name in self.columns)
        labels = pl.select(pl.concat_str(*map(pl.lit, cells), separator="\0")).to_series()
        distinct, places = numbered(labels)
        numbers = [self._numbers.setdefault(label, len(self._numbers)) for label in distinct]
        if len(self._numbers) > MOST_STRATA and self.checks.must_pool:
            raise UsageError(
                f"--strata {listed(map(quoted, self.columns))} gives more than the limit of "
                f"{MOST_STRATA:,} strata. Choose a column with fewer values."
            )
        self.has_keys = len(self._numbers) <= MOST_STRATA
        if self.has_keys and self.checks.kind == "time":
            self._tolerates((labels == "").to_numpy())
        return floats(numbers)[places] if self.has_keys else None


def segment_columns(table: Table, group: str, used: Collection[str]) -> list[str]:
    """In a short table of totals, the columns that give each arm one row for each of their values.

    Such are the `day` and `device` of `GROUP BY day, device, arm`.
    """
    others = [name for name in table.columns if name != group and name not in used]
    if not 0 < len(others) <= _MOST_SEGMENT_COLUMNS:
        return []
    batch = next(table.batches(raw=[group, *others], drop_missing=False, weighted=True))
    if batch.size > _MOST_TOTALS:
        return []
    arm, *columns = (pl.nth(place) for place in range(len(others) + 1))
    frame = pl.DataFrame([batch.raw[name].alias(name) for name in (group, *others)])
    chosen: list[int] = []
    for place in np.argsort([-frame[name].n_unique() for name in others], kind="stable").tolist():
        keys = [columns[each] for each in (*chosen, place)]
        shared, single = frame.select(
            (arm.n_unique().over(keys) > 1).mean().alias("shared"),
            (pl.len().over(arm, *keys) == 1).all().alias("single"),
        ).row(0)
        if shared >= _SHARED_ROWS:
            chosen.append(place)
            if single:
                return [others[each] for each in sorted(chosen)]
    return []
