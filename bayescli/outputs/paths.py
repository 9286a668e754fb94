"""Finding values in a report by path, for `--get` and `--check`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from bayescli.errors import InputError
from bayescli.inputs.numbers import real
from bayescli.outputs.cells import in_full
from bayescli.phrases import listed, quoted
from bayescli.report import Group, Report, Rows

_MOST_ROWS_NAMED = 20
_MIDNIGHT = re.compile(r" 00:00:00(?:\.0+)?(?=,|$)")


@dataclass(frozen=True)
class PathValue:
    """The value of `key` in one `place`: a group, a row among several, or neither.

    A group that lacks the value still has its place, and a `gap` that says why it is empty.
    """

    value: Any
    key: str
    place: str = ""
    gap: str = ""


def as_number(text: str) -> float | None:
    """The number that was typed, if it is one."""
    with suppress(InputError):
        return real(text)
    return None


def _gap(group: Group) -> str:
    return "" if group.report else f"It has no answer: {group.failure}"


def _row_name(rows: Rows, record: Mapping[str, Any]) -> str:
    return ",".join(in_full(record[name]) for name in rows.naming)


def _matches(rows: Rows, row: str) -> Sequence[tuple[int, Mapping[str, Any]]]:
    """The rows of that name, with their places.

    Failing any, blanks do not count, as in `y~a+b`, and nor does a date's midnight.
    """
    number, bare = as_number(row), row.replace(" ", "")
    exact, loose = [], []
    for place, record in enumerate(rows.records()):
        first, name = record[rows.names[0]], _row_name(rows, record)
        if row in (name, in_full(first)) or (number is not None and first == number):
            exact.append((place, record))
        elif bare in (name.replace(" ", ""), _MIDNIGHT.sub("", name).replace(" ", "")):
            loose.append((place, record))
    return exact or loose


def _in_rows(
    rows: Rows, row: str, column: str, groups: Sequence[Group] = ()
) -> Iterator[PathValue]:
    """`groups` are those that the rows stand for, one each."""
    for place, record in enumerate(rows.records()) if row == "*" else _matches(rows, row):
        if groups:
            yield PathValue(record[column], column, groups[place].name, _gap(groups[place]))
        else:
            names = (f"{name} {in_full(record[name])}" for name in rows.naming if row == "*")
            yield PathValue(record[column], column, ", ".join(names))


def _in_groups(groups: Sequence[Group], table: str, row: str, column: str) -> list[PathValue]:
    """Each group's values in its own table. Empty if no group has the row."""
    found = []
    for group in groups:
        rows = group.report.tables.get(table) if group.report else None
        in_group = []
        if rows:
            rows = rows.with_columns({n: group.labels.get(n) for n in {column} - set(rows.names)})
            for one in _in_rows(rows, row, column):
                in_group.append(
                    PathValue(one.value, column, ", ".join(filter(None, [group.name, one.place])))
                )
        gap = _gap(group) or f"It has no row {quoted(row)} in {table}."
        found += in_group or [PathValue(None, column, group.name, gap)]
    return [] if all(one.gap for one in found) else found


def _in_table(report: Report, table: str, rest: str) -> list[PathValue]:
    rows = report.tables[table]
    # The names of rows and of columns may both hold full stops.
    column = max((name for name in rows.names if rest.endswith(f".{name}")), key=len, default=None)
    if column is None:
        typed = quoted(rest.rpartition(".")[2])
        raise InputError(f"{table} has no column {typed}. Use {listed(rows.names, 'or')}.")
    row = rest.removesuffix(f".{column}")
    if report.groups and table != "results":
        found = _in_groups(report.groups, table, row, column)
    else:
        found = list(_in_rows(rows, row, column, report.groups))
    if not found and row != "*":
        firsts = islice(rows.records(), _MOST_ROWS_NAMED)
        names = "; ".join(dict.fromkeys(in_full(record[rows.names[0]]) for record in firsts))
        remedy = f"Its rows begin {names}." if names else "It is empty."
        raise InputError(f"{table} has no row {quoted(row)}. {remedy}")
    return found


def _in_inputs(inputs: Mapping[str, Any], path: str) -> list[PathValue] | None:
    if path in inputs:
        value = inputs[path]
        values = value if isinstance(value, list | tuple) else [value]
        return [PathValue(one, path) for one in values or [None]]
    name, _, rest = path.partition(".")
    return _in_inputs(inputs[name], rest) if isinstance(inputs.get(name), dict) else None


def look_up(report: Report, path: str) -> list[PathValue]:
    """The values at `KEY`, `inputs.KEY` or `TABLE.ROW.COLUMN`. `*` is every row, if any."""
    if path in report.values:
        return [PathValue(report.values[path], path)]
    results = report.tables.get("results")
    if results and path in results.names:
        return _in_table(report, "results", f"*.{path}")
    table, _, rest = path.partition(".")
    if table in report.tables and "." in rest:
        return _in_table(report, table, rest)
    if table == "inputs" and (found := _in_inputs(report.inputs, rest)):
        return found
    known = [*(results.names if results else report.values)]
    known += [f"{name}.ROW.COLUMN" for name in report.tables]
    raise InputError(f"The result has no {quoted(path)}. Use {listed(known, 'or', most=40)}.")
