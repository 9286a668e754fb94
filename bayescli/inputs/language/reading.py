"""The columns that a model uses, each read as numbers, as labels or as both."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.parser import Statement
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Batch, Table


def label_test(expression: Expression) -> tuple[Expression, Expression] | None:
    """The two sides of `group == "B"`, the label last."""
    if expression.operation not in ("==", "!="):
        return None
    other, label = sorted(expression.parts, key=lambda part: part.operation == "label")
    return (other, label) if label.operation == "label" and other.is_column else None


def _positive_label(table: Table, column: str, statement: Statement, part: Expression) -> str:
    """Words such as yes and no count as 1 and 0. Other labels must be compared with one."""
    try:
        return table.positive_label(column, None)
    except UsageError as error:
        labels = table.levels(column, most=5)
        raise statement.source.error(
            f"column {quoted(column)} holds labels ({listed(map(quoted, labels), most=4)}), not "
            f'numbers. Compare it with one, as in ({part.word} == "{labels[0]}"), or use it in '
            f"brackets, as in effect[{part.word}].",
            part.place,
        ) from error


def _in_time_order(batch: Batch, table: Table, notes: list[str]) -> Batch:
    times = table.times(batch.rows)
    if times is None or (np.diff(times) >= 0).all():
        return batch
    column = quoted(table.time_column() or "")
    if len(np.unique(times)) < len(np.unique(batch.rows)):
        raise InputError(
            f"lag() follows the times in {column}, but some repeat. Fit each series alone with "
            "--by, or name a column that orders all the rows with --time."
        )
    notes.append(f"For lag(), the rows were put in order of {column}.")
    return batch.part(np.argsort(times, kind="stable"))


def read_columns(names: SymbolTable, table: Table | None, notes: list[str]) -> Batch | None:
    """All the rows, with missing cells kept, since each statement drops its own."""
    if table is None:
        return None
    numbers: list[str] = []
    labels: list[str] = []
    binary: dict[str, str] = {}
    compared: set[int] = set()
    for statement, part in names.parts():
        if test := label_test(part):
            compared.add(id(test[0]))
        elif column := names.index_column(part):
            labels.append(column)
        elif part.is_column and (column := names.columns.get(part.word)):
            if id(part) in compared:
                labels.append(column)
            elif table.kind(column) != "label" or table.is_date(column):
                numbers.append(column)
            else:
                binary[column] = _positive_label(table, column, statement, part)
    if not (numbers or labels or binary):
        return None
    labels = list(dict.fromkeys(labels))
    # The copies of a weighted row differ in what comes before them.
    has_lags = any(part.operation == "lag" for _, part in names.parts())
    batch = table.read(
        numbers=numbers,
        labels=labels,
        binary=binary,
        drop_missing=False,
        dates=True,
        weighted=not has_lags,
    )
    return _in_time_order(batch, table, notes) if has_lags else batch
