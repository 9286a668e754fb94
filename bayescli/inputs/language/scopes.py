"""What a column means in a statement: its cells in some rows, or its one value in each level."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.language.graph import Node
from bayescli.errors import InputError
from bayescli.phrases import quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Batch, Labels
    from bayescli.inputs.tables.source import Integers


class VariesByRowError(Exception):
    """A column was used where one number is needed."""


class Scope:
    """Where there are no rows. `built` keeps the definitions that were worked out here."""

    def __init__(self) -> None:
        self.built: dict[str, Node] = {}
        self.used: set[str] = set()
        self.weights = np.ones(1)  # how many observations each element stands for

    def numbers(self, column: str) -> Array:
        raise VariesByRowError(column)

    def places(self, column: str, levels: Sequence[str]) -> Indices:
        """The place of each label among `levels`, or -1."""
        raise VariesByRowError(column)

    def earlier(self, lag: int) -> Scope:
        raise VariesByRowError("lag()")

    def where(self, index: int) -> str:
        """The place of one element, for a message."""
        return f"Value {index + 1}"


class RowScope(Scope):
    """Some rows of the table. `lacking` marks, for each column used, those with no value in it.

    A row before the first lacks its value in the column ''.
    """

    def __init__(self, batch: Batch, rows: Indices) -> None:
        super().__init__()
        self._batch, self.rows, self.weights = batch, rows, batch.weights[rows]
        self.lacking: dict[str, Mask] = {}
        self._lag, self._lagged = 0, {0: self}

    def _cells(self, column: str, present: Mask) -> Indices:
        self.used.add(column)
        rows = np.maximum(self.rows, 0)
        for name, absent in ((column, ~present[rows] & (self.rows >= 0)), ("", self.rows < 0)):
            self.lacking[name] = self.lacking.get(name, False) | absent
        return rows

    def numbers(self, column: str) -> Array:
        values = self._batch.numbers[column]
        return floats(values[self._cells(column, ~np.isnan(values))])

    def places(self, column: str, levels: Sequence[str]) -> Indices:
        labels = self._batch.labels[column]
        rows = self._cells(column, labels.codes >= 0)
        return np.where(labels.codes >= 0, labels.recode(levels), 0)[rows]

    def earlier(self, lag: int) -> Scope:
        total = min(self._lag + lag, self._batch.size)
        if total not in self._lagged:
            scope = self._lagged[total] = RowScope(self._batch, self._lagged[0].rows - total)
            scope.used, scope.lacking = self.used, self.lacking
            scope._lag, scope._lagged = total, self._lagged
        return self._lagged[total]

    @property
    def batch(self) -> Batch:
        """Its rows."""
        return self._batch.part(self.rows)

    @property
    def table_rows(self) -> Integers:
        """The number in the table of each place that `rows` can hold."""
        return self._batch.rows

    @property
    def has_lags(self) -> bool:
        """Whether something was looked up in an earlier row."""
        return len(self._lagged) > 1

    @property
    def complete(self) -> Indices:
        """The rows that lack nothing that was used."""
        lacks = np.any([np.zeros(len(self.rows), bool), *self.lacking.values()], axis=0)
        return self.rows[np.flatnonzero(~lacks)]

    def where(self, index: int) -> str:
        return self._batch.where(int(self.rows[index])) if self.used else super().where(index)


class LevelScope(Scope):
    """The `levels` of the column `by`. Any other column must have one value in each."""

    def __init__(self, batch: Batch, by: str, levels: Sequence[str]) -> None:
        super().__init__()
        self._batch, self._by, self._levels = batch, by, levels
        self.used.add(by)

    def _one_row_each(self, column: str, values: Array | Indices, present: Mask) -> Indices:
        level_of = self._batch.labels[self._by].recode(self._levels)
        rows = np.flatnonzero(present & (level_of >= 0))
        chosen = np.full(len(self._levels), -1)
        chosen[level_of[rows[::-1]]] = rows[::-1]
        if (chosen < 0).any():
            raise InputError(
                f"{self.where(int(chosen.argmin()))} has no value in column {quoted(column)}, "
                "which its statement needs. Fill one in."
            )
        if len(odd := rows[values[rows] != values[chosen[level_of[rows]]]]):
            raise InputError(
                f"{self._batch.where(int(odd[0]))}: column {quoted(column)} changes within "
                f"{self._by} {quoted(self._levels[level_of[odd[0]]])}, but a statement about each "
                f"{self._by} needs one value of it. Move it to the statement about the rows."
            )
        return chosen

    def numbers(self, column: str) -> Array:
        values = self._batch.numbers[column]
        return floats(values[self._one_row_each(column, values, ~np.isnan(values))])

    def places(self, column: str, levels: Sequence[str]) -> Indices:
        if column == self._by:
            place = {level: code for code, level in enumerate(levels)}
            return np.array([place.get(level, -1) for level in self._levels], np.intp)
        labels: Labels = self._batch.labels[column]
        return labels.recode(levels)[self._one_row_each(column, labels.codes, labels.codes >= 0)]

    def where(self, index: int) -> str:
        return f"Level {quoted(self._levels[index])} of {self._by}"
