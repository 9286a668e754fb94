"""Small tables with a label for each row and a number in each cell: losses or likelihoods."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array
from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import listed, quoted

MAX_CELL = 1e150


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


@dataclass(frozen=True)
class LabelledTable:
    """`values[i, j]` belongs to the label `rows[i]` and to `states[j]`. `name` is the file's."""

    name: str
    rows: tuple[str, ...]
    states: tuple[str, ...]
    values: Array

    def in_order_of(self, states: Sequence[str], owner: str) -> "LabelledTable":
        """The columns rearranged and renamed to `states`, which `owner` lists.

        As with any heading, case matters only where it tells two names apart.
        """
        for spelling in (str, _folded):
            place = {spelling(state): column for column, state in enumerate(self.states)}
            wanted = [spelling(state) for state in states]
            if sorted(wanted) == sorted(place) and len(place) == len(self.states):
                values = self.values[:, [place[state] for state in wanted]]
                return replace(self, states=tuple(states), values=values)
        raise UsageError(
            f"The states do not match: {owner} has {listed(map(quoted, states))}, but after its "
            f"first column, of labels, {self.name} has {listed(map(quoted, self.states))}. "
            "Use the same names in both."
        )


def _row_labels(batch: Batch, column: str, row_kind: str, name: str) -> tuple[str, ...]:
    labels = batch.labels[column].texts()
    if None in labels:
        place = batch.where(labels.index(None))
        raise InputError(f"{place}: the {row_kind} has no name. Put one in the first column.")
    [(commonest, uses)] = Counter(labels).most_common(1)
    if uses > 1:
        raise InputError(
            f"{name} has {uses} rows for the {row_kind} {quoted(str(commonest))}. Keep one of them."
        )
    return tuple(map(str, labels))


def read_labelled(table: Table, row_kind: str) -> LabelledTable:
    """Read a table whose first column names each row's `row_kind`, such as `action`."""
    if len(table.columns) < 2:
        raise UsageError(
            f"{table.name} has only one column. It needs the name of each {row_kind}, and then "
            "a column of numbers for each state."
        )
    first, *states = table.columns
    batch = table.read(labels=[first], numbers=states, drop_missing=False)
    values = np.column_stack([batch.numbers[state] for state in states])
    for row, column in np.argwhere(~(np.abs(values) < MAX_CELL))[:1]:
        raise InputError(
            f"{batch.where(int(row))}, column {quoted(states[column])}: needs a number, smaller "
            f"than {MAX_CELL:g} in size. Fill in every cell, with 0 where that is meant."
        )
    rows = _row_labels(batch, first, row_kind, table.name)
    return LabelledTable(table.name, rows, tuple(states), values)
