"""The values of an experiment's units, by arm and by metric."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, _gaps, floats
from bayescli.core.comparison.cells import Cells
from bayescli.core.numerics.order_statistics import OrderStatistics
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arm_columns import arms_in, rows_by_arm, taken
from bayescli.inputs.arrangement import Arrangement, numbered
from bayescli.inputs.metrics import Metric
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.batch import joined
from bayescli.inputs.tables.labels import in_order
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, outcome
from bayescli.phrases import number, quoted

ONLY_ARM = "all"


@dataclass(frozen=True)
class UnitSample:
    """Some of an arm's units that have the metric: values, then any denominators and covariate.

    For a quantile these are the arm's rows, with the `units` that they belong to.
    """

    metric: Metric
    arm: str
    columns: list[Array]
    name_of: Callable[[int], str]
    weights: Array | None = None
    keys: Array | None = None  # of the `Arrangement`
    units: Indices | None = None

    @property
    def count(self) -> int:
        """The values, each as often as its weight says."""
        return len(self.columns[0]) if self.weights is None else int(self.weights.sum())

    def of_arm(self, arm: str, rows: Indices) -> "UnitSample":
        """Some of the values, as those of an arm."""
        columns = [column.take(rows) for column in self.columns]
        rest = (taken(column, rows) for column in (self.weights, self.keys, self.units))
        return UnitSample(self.metric, arm, columns, lambda i: self.name_of(int(rows[i])), *rest)


def _complete(columns: Sequence[Array]) -> Mask | None:
    """Which places have a value in all the columns; None if all do."""
    gaps = list(_gaps(dict(enumerate(columns))).values())
    return ~np.logical_or.reduce(gaps) if gaps else None


def _by_arm(every: UnitSample, members: Mapping[str, Indices]) -> Iterator[UnitSample]:
    """Those of each arm's `members` that have all the columns, capped; if there are any."""
    complete, (first, *others) = _complete(every.columns), every.columns
    if every.metric.cap is not None:
        every = replace(every, columns=[np.minimum(first, every.metric.cap), *others])
    for arm, rows in members.items():
        kept = rows if complete is None else rows[complete.take(rows)]
        if len(kept):
            yield every.of_arm(arm, kept)


def _joined(parts: Sequence[UnitSample]) -> UnitSample:
    """One sample of the first column, with the weights and keys that all the parts have."""

    def whole(arrays: list[Any]) -> Any:
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    return replace(
        parts[0],
        columns=[whole([part.columns[0] for part in parts])],
        weights=whole([part.weights for part in parts]),
        keys=whole([part.keys for part in parts]),
    )


def positive_labels(table: Table, columns: Sequence[str], typed: str | None) -> dict[str, str]:
    """The positive label of each column of words. --positive is for the columns that hold it."""
    words = [column for column in columns if table.kind(column) == "label"]
    if typed is None:
        return {column: table.positive_label(column, None) for column in words}
    levels = {column: table.levels(column, most=MOST_SPELLINGS) for column in columns}
    holding = [
        column
        for column, found in levels.items()
        if outcome(typed) in map(outcome, found) and (column in words or len(found) <= 2)
    ]
    if not (holding or words):
        raise UsageError(f"--positive {quoted(typed)} is in no two-valued column. Leave it out.")
    chosen = dict.fromkeys(words) | dict.fromkeys(holding or words, typed)
    return {column: table.positive_label(column, label) for column, label in chosen.items()}


class UnitRows:
    """One row for each unit. Means and ratios are read in flat memory, any number of times.

    Without a `group`, all the units are in one arm.
    """

    def __init__(
        self,
        arrangement: Arrangement,
        group: str | None,
        metrics: Sequence[Metric],
        positives: Mapping[str, str],
    ) -> None:
        self.arrangement, self.positives = arrangement, positives
        self._group, self._metrics = group, metrics
        self._sizes: Counter[str] = Counter()
        self._tally = arrangement.checks.tally()
        self.without_arm = 0
        self.without_covariate: dict[str, int] = {}
        self._covariate_means: dict[str, float] = {}

    @property
    def sizes(self) -> dict[str, int]:
        """The units of each arm, in sorted order. It is known once `samples` has been read."""
        return {arm: self._sizes[arm] for arm in in_order(self._sizes)}

    @property
    def counted(self) -> Cells | None:
        """The units by key and arm, if they have keys. It is known at the same time."""
        return self._tally.cells(list(self.sizes)) if self.arrangement.has_keys else None

    def _batches(self, columns: Sequence[str]) -> Iterator[tuple[Batch, Array | None]]:
        binary = {name: self.positives[name] for name in columns if name in self.positives}
        numbers = [name for name in columns if name not in binary]
        return self.arrangement.batches(
            numbers=numbers, binary=binary, labels=self._labels, drop_missing=False
        )

    @property
    def _labels(self) -> list[str]:
        return [] if self._group is None else [self._group]

    def _arms_in(self, batch: Batch) -> tuple[list[str], Indices]:
        if self._group is None:
            return [ONLY_ARM], np.zeros(batch.size, np.intp)
        return arms_in(batch, self._group, self._sizes)

    def _covariate_parts(self, column: str) -> Iterator[tuple[Array, Array]]:
        for batch, _ in self._batches([column]):
            yield batch.numbers[column], batch.weights * (self._arms_in(batch)[1] >= 0)

    def _filled(self, column: str, values: Array) -> Array:
        """A unit without the covariate, such as a new user, gets its mean and so no adjustment."""
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        if column not in self._covariate_means:
            parts = self._covariate_parts(column)
            sums = floats([(np.nansum(x * w), np.isnan(x) @ w, w.sum()) for x, w in parts])
            total, lacking, count = sums.sum(axis=0)
            self._covariate_means[column] = total / max(count - lacking, 1)
            self.without_covariate[column] = int(lacking)
        return np.where(gaps, self._covariate_means[column], values)

    def samples(self, metrics: Sequence[Metric], with_keys: bool = False) -> Iterator[UnitSample]:
        """One pass over the units, for means and ratios."""
        self._sizes, self._tally, self.without_arm = Counter(), self.arrangement.checks.tally(), 0
        covariates = {metric.covariate for metric in metrics if metric.covariate is not None}
        for batch, keys in self._batches([name for metric in metrics for name in metric.columns]):
            names, codes = self._arms_in(batch)
            self.without_arm += batch.count
            if keys is not None:
                # Rows with no arm have the code -1, and go to an arm that nobody asks for.
                self._tally.add(keys, codes + 1, ["", *names], weights=batch.counts)
            filled = {name: self._filled(name, batch.numbers[name]) for name in covariates}
            members = rows_by_arm(names, codes)
            for arm, rows in members.items():
                size = len(rows) if batch.counts is None else int(batch.counts[rows].sum())
                self._sizes[arm] += size
                self.without_arm -= size
            for metric in metrics:
                columns = [batch.numbers[name] for name in metric.measured]
                if metric.per_row:
                    columns.append(np.ones(batch.size))
                if metric.covariate is not None:
                    columns.append(filled[metric.covariate])
                every = UnitSample(
                    metric, "", columns, batch.where, batch.counts, keys if with_keys else None
                )
                yield from _by_arm(every, members)

    def events(self, metric: Metric, with_keys: bool = False) -> dict[str, UnitSample]:
        """For a quantile, all of each arm's values."""
        parts: dict[str, list[UnitSample]] = {}
        for sample in self.samples([metric], with_keys):
            parts.setdefault(sample.arm, []).append(replace(sample, name_of=str))
        return {arm: _joined(samples) for arm, samples in parts.items()}

    def with_cap(self, metric: Metric) -> Metric:
        """With the number that a percentile of --cap stands for, among the units of all arms."""
        if metric.cap_quantile is None:
            return metric
        parts = [replace(sample, name_of=str) for sample in self.samples([metric])]
        if not parts:
            return metric
        [values], weights = (pooled := _joined(parts)).columns, pooled.weights
        cap = float(OrderStatistics.of(values, weights).quantile(metric.cap_quantile))
        if cap == values.min() < values.max():
            raise InputError(
                f"--cap would lower every {quoted(metric.name)} to {number(cap)}, since so few "
                "units have more. Give a higher percentile, or a number."
            )
        return replace(metric, cap=cap)

    def repeats(self, column: str) -> bool:
        """Whether a column looks like a fact about the unit that is copied to each of its rows."""
        return False


class EventRows(UnitRows):
    """Several rows for each unit, added up in memory.

    A covariate is the mean of a unit's rows, and its time is that of the earliest.
    """

    def __init__(
        self,
        arrangement: Arrangement,
        group: str | None,
        metrics: Sequence[Metric],
        positives: Mapping[str, str],
        unit: str,
    ) -> None:
        super().__init__(arrangement, group, metrics, positives)
        table = arrangement.table
        known = table.read(labels=self._labels, raw=[unit], complete=[unit], weighted=True)
        self._unit_column, self._known = unit, known
        self._names, self._units = numbered(known.raw[unit])
        self._arms, self._codes = self._arms_in(known)
        self._arm_of = self._shared(self._codes, "arm", lambda code: quoted(self._arms[code]))
        self._members = rows_by_arm(self._arms, self._arm_of)
        self._sizes = Counter({arm: len(units) for arm, units in self._members.items()})

    def _shared(self, codes: Indices, what: str, name: Callable[[int], str]) -> Indices:
        """Each unit's code, which all its rows must have."""
        of_unit = np.empty(len(self._names), np.intp)
        of_unit[self._units[::-1]] = codes[::-1]
        if (astray := of_unit[self._units] != codes).any():
            row = int(astray.argmax())
            unit = self._units[row]
            raise InputError(
                f"{self._known.where(row)}: {self._name_of(unit)} is in {what} {name(codes[row])}, "
                f"but was in {name(of_unit[unit])} before. A unit belongs to one {what}: give all "
                f"its rows the {what} that it was assigned to."
            )
        return of_unit

    def _name_of(self, unit: int) -> str:
        return f"{self._unit_column} {quoted(self._names[int(unit)])}"

    @cached_property
    def _read(self) -> tuple[dict[str, Array], Array | None]:
        """The columns of the rows that have a unit and an arm, and each unit's key."""
        names = [name for metric in self._metrics for name in metric.columns]
        parts: list[Any] = list(self._batches(names))
        every = joined([batch for batch, _ in parts])
        known = np.isin(every.rows, self._known.rows)
        numbers = {name: every.numbers[name][known] for name in names}
        if not self.arrangement.has_keys:
            return numbers, None
        row_keys = np.concatenate([keys for _, keys in parts])[known]
        if self.arrangement.checks.kind == "strata":
            self._shared(row_keys.astype(np.intp), "stratum", self.arrangement.stratum_name)
        keys = np.full(len(self._names), np.inf)
        np.minimum.at(keys, self._units, row_keys)
        if self.arrangement.checks.kind == "file":
            keys = np.arange(float(len(keys)))
            self.arrangement.detect_alternation(self._arm_of)
        self._tally.add(keys, self._arm_of, self._arms)
        return numbers, keys

    def _totals(self, names: Sequence[str]) -> list[Array]:
        """Each unit's sum of each column, then its number of rows; NaN if no row has them all."""
        columns = [self._read[0][name] for name in names]
        complete = _complete(columns)
        kept = slice(None) if complete is None else complete
        units, count, weights = self._units[kept], len(self._names), self._known.weights[kept]
        rows = np.bincount(units, weights, count)
        sums = [*(np.bincount(units, column[kept] * weights, count) for column in columns), rows]
        return [np.where(rows > 0, total, np.nan) for total in sums]

    def _covariate_parts(self, column: str) -> Iterator[tuple[Array, Array]]:
        total, rows = self._totals([column])
        yield total / rows, np.ones(len(rows))

    def samples(self, metrics: Sequence[Metric], with_keys: bool = False) -> Iterator[UnitSample]:
        _, keys = self._read
        for metric in metrics:
            columns = self._totals(metric.measured)
            if not metric.per_row:
                columns.pop()
            if metric.covariate is not None:
                [(covariate, _)] = self._covariate_parts(metric.covariate)
                columns.append(self._filled(metric.covariate, covariate))
            every = UnitSample(metric, "", columns, self._name_of, keys=keys)
            yield from _by_arm(every, self._members)

    def events(self, metric: Metric, with_keys: bool = False) -> dict[str, UnitSample]:
        numbers, keys = self._read
        values, counts = [numbers[metric.column]], self._known.counts
        keys = taken(keys, self._units) if with_keys else None
        every = UnitSample(metric, "", values, str, counts, keys, self._units)
        return {each.arm: each for each in _by_arm(every, rows_by_arm(self._arms, self._codes))}

    def repeats(self, column: str) -> bool:
        values, one = self._read[0][column], np.empty(len(self._names))
        one[self._units] = values
        several = np.bincount(self._units, self._known.weights)[self._units] > 1
        return bool((values == one[self._units]).all() and len(np.unique(values[several])) > 1)


def open_units(
    arrangement: Arrangement,
    whole: Table,
    group: str | None,
    metrics: Sequence[Metric],
    unit: str | None,
    positive: str | None,
) -> tuple[list[Metric], UnitRows]:
    """The metrics with their caps, and the units: rows, or the rows of each value of --unit."""
    columns = list(dict.fromkeys(name for metric in metrics for name in metric.columns))
    positives = positive_labels(whole, columns, positive)
    if unit is None:
        units = UnitRows(arrangement, group, metrics, positives)
    else:
        units = EventRows(arrangement, group, metrics, positives, whole.column(unit, "--unit"))
    return list(map(units.with_cap, metrics)), units
