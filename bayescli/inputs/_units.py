"""The values of an experiment's units, by arm and by metric."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.core.arrays import Array, Indices, Mask, _gaps, floats
from bayescli.errors import InputError, UsageError
from bayescli.inputs._metrics import Metric
from bayescli.inputs.arm_columns import arms_in
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.batch import joined
from bayescli.inputs.tables.labels import in_order
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, outcome
from bayescli.phrases import quoted


@dataclass(frozen=True)
class Sample:
    """Some of an arm's units that have the metric: values, then any denominators and covariate."""

    metric: Metric
    arm: str
    columns: list[Array]
    name_of: Callable[[int], str]


class _Members:
    """Those of some units, or of their rows, that are in one arm."""

    def __init__(self, is_member: Mask) -> None:
        self._mask, self.size = pl.Series(is_member), int(np.count_nonzero(is_member))

    def of(self, column: NDArray[Any]) -> NDArray[Any]:
        """Their values. Polars filters in a third of the time that NumPy takes."""
        return pl.Series(column).filter(self._mask).to_numpy()

    def place(self, member: int) -> int:
        return int(self._mask.arg_true()[member])


def _members(names: Sequence[str], codes: Indices) -> dict[str, _Members]:
    """Those with the code -1 have no arm."""
    members = {name: _Members(codes == code) for code, name in enumerate(names)}
    return {name: own for name, own in members.items() if own.size}


def _complete(columns: Sequence[Array]) -> Mask | None:
    """Which places have a value in all the columns; None if all do."""
    gaps = list(_gaps(dict(enumerate(columns))).values())
    return ~np.logical_or.reduce(gaps) if gaps else None


def _sample(
    metric: Metric, arm: str, columns: list[Array], members: _Members, name_of: Callable[[int], str]
) -> Iterator[Sample]:
    """Those of an arm's `members` that have all the columns; if there are any."""
    complete = _complete(columns)

    def name_among_complete(place: int) -> str:
        member = place if complete is None else int(np.flatnonzero(complete)[place])
        return name_of(members.place(member))

    if complete is not None:
        columns = [column[complete] for column in columns]
    if len(columns[0]):
        yield Sample(metric, arm, columns, name_among_complete)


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
    """One row for each unit. Means and ratios are read in flat memory, any number of times."""

    def __init__(
        self, table: Table, group: str, metrics: Sequence[Metric], positives: Mapping[str, str]
    ) -> None:
        self._table, self._group, self._metrics, self.positives = table, group, metrics, positives
        self._sizes: Counter[str] = Counter()
        self.without_arm = 0
        self.without_covariate: dict[str, int] = {}
        self._covariate_means: dict[str, float] = {}

    @property
    def sizes(self) -> dict[str, int]:
        """The units of each arm, in sorted order. It is known once `samples` has been read."""
        return {arm: self._sizes[arm] for arm in in_order(self._sizes)}

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        binary = {name: self.positives[name] for name in columns if name in self.positives}
        numbers = [name for name in columns if name not in binary]
        return self._table.batches(
            numbers=numbers, binary=binary, labels=[self._group], drop_missing=False
        )

    def _covariate_parts(self, column: str) -> Iterator[Array]:
        for batch in self._batches([column]):
            yield batch.numbers[column][batch.labels[self._group].codes >= 0]

    def _filled(self, column: str, values: Array) -> Array:
        """A unit without the covariate, such as a new user, gets its mean and so no adjustment."""
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        if column not in self._covariate_means:
            parts = self._covariate_parts(column)
            sums = floats([(np.nansum(part), np.isnan(part).sum(), len(part)) for part in parts])
            total, lacking, count = sums.sum(axis=0)
            self._covariate_means[column] = total / max(count - lacking, 1)
            self.without_covariate[column] = int(lacking)
        return np.where(gaps, self._covariate_means[column], values)

    def samples(self, metrics: Sequence[Metric]) -> Iterator[Sample]:
        """One pass over the units, for means and ratios."""
        self._sizes, self.without_arm = Counter(), 0
        for batch in self._batches([name for metric in metrics for name in metric.columns]):
            arms = _members(*arms_in(batch, self._group, self._sizes))
            self._sizes.update({arm: members.size for arm, members in arms.items()})
            self.without_arm += batch.size - sum(members.size for members in arms.values())
            covariates = {m.covariate for m in metrics if m.covariate is not None}
            filled = {name: self._filled(name, batch.numbers[name]) for name in covariates}
            measured = {name for metric in metrics for name in metric.measured}
            for arm, members in arms.items():
                # Metrics often share columns, and picking out an arm costs as much as its sums.
                own = {name: members.of(batch.numbers[name]) for name in measured}
                for metric in metrics:
                    columns = [own[name] for name in metric.measured]
                    if metric.per_row:
                        columns.append(np.ones(members.size))
                    if metric.covariate is not None:
                        columns.append(members.of(filled[metric.covariate]))
                    yield from _sample(metric, arm, columns, members, batch.where)

    def events(self, metric: Metric) -> dict[str, tuple[Array, Indices | None]]:
        """For a quantile, all of each arm's values, and the unit of each if units have several."""
        parts: dict[str, list[Array]] = {}
        for sample in self.samples([metric]):
            parts.setdefault(sample.arm, []).append(sample.columns[0])
        return {arm: (np.concatenate(values), None) for arm, values in parts.items()}

    def repeats(self, column: str) -> bool:
        """Whether a column looks like a fact about the unit that is copied to each of its rows."""
        return False


class EventRows(UnitRows):
    """Several rows for each unit, added up in memory. A covariate is the mean of a unit's rows."""

    def __init__(
        self,
        table: Table,
        group: str,
        metrics: Sequence[Metric],
        positives: Mapping[str, str],
        unit: str,
    ) -> None:
        super().__init__(table, group, metrics, positives)
        known = table.read(labels=[group], raw=[unit], complete=[unit])
        self._unit_column, self._rows = unit, known.rows
        names = known.raw.series[unit].str.strip_chars()
        self._names = names.unique(maintain_order=True)
        places = pl.Series(np.arange(len(self._names)))
        self._units: Indices = names.replace_strict(self._names, places).to_numpy()
        arms, self._codes = arms_in(known, group, ())
        self._arms = list(arms)
        arm_of = np.empty(len(self._names), np.intp)
        arm_of[self._units[::-1]] = self._codes[::-1]
        if (astray := arm_of[self._units] != self._codes).any():
            row = int(astray.argmax())
            first, second = arms[arm_of[self._units[row]]], arms[self._codes[row]]
            raise InputError(
                f"{known.where(row)}: {self._name_of(self._units[row])} is in arm "
                f"{quoted(second)}, but was in {quoted(first)} before. A unit belongs to one arm: "
                "give all its rows the arm that it was assigned to."
            )
        self._members = _members(arms, arm_of)
        self._sizes = Counter({arm: units.size for arm, units in self._members.items()})

    def _name_of(self, unit: int) -> str:
        return f"{self._unit_column} {quoted(self._names[int(unit)])}"

    @cached_property
    def _numbers(self) -> dict[str, Array]:
        names = [name for metric in self._metrics for name in metric.columns]
        every = joined(list(self._batches(names)))
        known = np.isin(every.rows, self._rows)
        return {name: values[known] for name, values in every.numbers.items()}

    def _totals(self, names: Sequence[str]) -> list[Array]:
        """Each unit's sum of each column, then its number of rows; NaN if no row has them all."""
        columns = [self._numbers[name] for name in names]
        complete = _complete(columns)
        kept = slice(None) if complete is None else complete
        units, count = self._units[kept], len(self._names)
        rows = np.bincount(units, minlength=count)
        sums = [*(np.bincount(units, column[kept], count) for column in columns), rows]
        return [np.where(rows > 0, total, np.nan) for total in sums]

    def _covariate_parts(self, column: str) -> Iterator[Array]:
        total, rows = self._totals([column])
        yield total / rows

    def samples(self, metrics: Sequence[Metric]) -> Iterator[Sample]:
        for metric in metrics:
            columns = self._totals(metric.measured)
            if not metric.per_row:
                columns.pop()
            if metric.covariate is not None:
                [covariate] = self._covariate_parts(metric.covariate)
                columns.append(self._filled(metric.covariate, covariate))
            for arm, members in self._members.items():
                chosen = list(map(members.of, columns))
                yield from _sample(metric, arm, chosen, members, self._name_of)

    def events(self, metric: Metric) -> dict[str, tuple[Array, Indices | None]]:
        values = self._numbers[metric.column]
        members = _members(self._arms, np.where(np.isnan(values), -1, self._codes))
        return {arm: (rows.of(values), rows.of(self._units)) for arm, rows in members.items()}

    def repeats(self, column: str) -> bool:
        values, one = self._numbers[column], np.empty(len(self._names))
        one[self._units] = values
        several = np.bincount(self._units)[self._units] > 1
        return bool((values == one[self._units]).all() and len(np.unique(values[several])) > 1)
