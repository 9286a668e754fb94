"""`--get` and `--check`: finding values in a report by path, and testing them."""

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bayescli.errors import InputError
from bayescli.inputs.numbers import real
from bayescli.outputs.cells import in_full, json_value
from bayescli.phrases import listed, quoted
from bayescli.report import Cell, Exp, Report, plain

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_ANY_OPERATOR = "|".join(_OPERATORS)


def _as_number(text: str) -> float | None:
    with suppress(InputError):
        return real(text)
    return None


def _in_table(report: Report, table: str, row: str, column: str) -> list[Cell]:
    rows = report.tables[table]
    if column not in rows.names:
        raise InputError(f"{table} has no column {quoted(column)}. Use {listed(rows.names, 'or')}.")
    number, found, seen = _as_number(row), list[Cell](), dict[str, None]()
    for record in rows.records():
        first = record[rows.names[0]]
        if row in ("*", in_full(first)) or (number is not None and first == number):
            found.append(record[column])
        elif len(seen) <= 20:
            seen[in_full(first)] = None
    if not found:
        raise InputError(f"{table} has no row {quoted(row)}. Its rows begin {', '.join(seen)}.")
    return found


def look_up(report: Report, path: str) -> list[Cell]:
    """The values at `KEY` or `TABLE.ROW.COLUMN`. A ROW of `*` is every row."""
    if path in report.values:
        return [report.values[path]]
    results = report.tables.get("results")
    if results and path in results.names:
        return _in_table(report, "results", "*", path)
    table, _, rest = path.partition(".")
    row, dot, column = rest.rpartition(".")
    if table in report.tables and dot:
        return _in_table(report, table, row, column)
    if table == "inputs" and rest in report.inputs:
        value = report.inputs[rest]
        return list(value) if isinstance(value, list | tuple) else [value]
    known = [*(results.names if results else report.values)]
    known += [f"{name}.ROW.COLUMN" for name in report.tables]
    raise InputError(f"The result has no {quoted(path)}. Use {listed(known, 'or', most=40)}.")


@dataclass(frozen=True)
class Check:
    """A test such as `p_best > 0.95`."""

    path: str
    operator: str
    target: str

    @classmethod
    def parse(cls, text: str) -> "Check":
        """Split at the operator. One between blanks wins, since a label may hold `<` too."""
        spaced = re.search(rf"\s({_ANY_OPERATOR})\s", text)
        match = spaced or re.search(rf"({_ANY_OPERATOR})", text)
        if match and (path := text[: match.start()].strip()):
            target = text[match.end() :].strip()
            if target:
                return cls(path, match[1], re.sub(r"""^(['"])(.*)\1$""", r"\2", target))
        raise InputError(
            f"--check {quoted(text)} is not a test. Write it in quotes, like 'mean > 0.5', "
            f"with one of {' '.join(_OPERATORS)}."
        )

    def failure(self, report: Report) -> str | None:
        """Why the test is false, or None if it holds for every value at its path."""
        failed = [cell for cell in look_up(report, self.path) if not self._holds(cell)]
        if not failed:
            return None
        others = f" (and it fails in {len(failed) - 1} more)" if failed[1:] else ""
        return f"{self.path} is {in_full(failed[0])}, not {self.operator} {self.target}{others}"

    def _holds(self, cell: Cell) -> bool:
        value, compare = plain(cell), _OPERATORS[self.operator]
        if isinstance(value, Exp) and 700 < abs(value.log) < math.inf:
            target = self._number()
            return compare(value.log, math.log(target) if target > 0 else -math.inf)
        value = json_value(value)
        if value is None:
            raise InputError(f"--check: {self.path} is undefined here. Test another value.")
        if not isinstance(value, str | bool):
            return compare(value, self._number())
        if self.operator not in ("==", "!="):
            raise InputError(f"--check: {self.path} is not a number. Compare it with == or !=.")
        if isinstance(value, bool):
            return compare(value, self._truth())
        return compare(value, self.target)

    def _number(self) -> float:
        target = _as_number(self.target)
        if target is None:
            raise InputError(
                f"--check: compare {self.path} with a number, not {quoted(self.target)}."
            )
        return target

    def _truth(self) -> bool:
        if self.target.lower() not in ("true", "yes", "false", "no"):
            raise InputError(f"--check: compare {self.path} with true or false.")
        return self.target.lower() in ("true", "yes")
