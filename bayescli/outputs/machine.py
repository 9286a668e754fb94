"""JSON, CSV and TSV. Each is produced piece by piece, so a long table is never held whole."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from bayescli.outputs.cells import in_full, json_value
from bayescli.report import Cell, Columns, Report, Rows

if TYPE_CHECKING:
    import polars as pl

SCHEMA_VERSION = 1
BULK_CELLS = 100_000  # from here on, Polars repays the time it takes to import

_FORMULA = r"^[=+\-@\t\r][\s\S]"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def _bulk(chunk: Columns) -> pl.DataFrame | None:
    if sum(map(len, chunk.values())) < BULK_CELLS:
        return None
    from bayescli.outputs.frames import frame_of

    return frame_of(chunk)


def _texts(
    rows: Rows, in_bulk: Callable[[pl.DataFrame], str], plainly: Callable[[Columns], str]
) -> Iterator[str]:
    """The text of each chunk. Polars writes a long one while the next is being worked out."""
    waiting: Iterable[str] = ()
    for unordered in rows.chunks():
        chunk = {name: unordered[name] for name in rows.names}
        frame = _bulk(chunk)
        if frame is None:
            yield from waiting
            waiting = ()
            yield plainly(chunk)
        else:
            from bayescli.outputs.frames import in_background

            earlier, waiting = waiting, in_background(in_bulk, frame)
            yield from earlier
    yield from waiting


def _encode(value: Any) -> str:
    return json.dumps(value, allow_nan=False, ensure_ascii=False, default=lambda v: v.tolist())


def _json_rows(rows: Rows) -> Iterator[str]:
    def in_bulk(frame: pl.DataFrame) -> str:
        return frame.write_ndjson().rstrip("\n").replace("\n", ",\n    ")

    def plainly(chunk: Columns) -> str:
        return ",\n    ".join(
            _encode({name: json_value(cell) for name, cell in row.items()})
            for row in Rows.of(chunk).records()
        )

    opening = "["
    for lines in _texts(rows, in_bulk, plainly):
        if lines:
            yield f"{opening}\n    {lines}"
            opening = ","
    yield "[]" if opening == "[" else "\n  ]"


def as_json(
    report: Report, command: str, explanation: Sequence[str], notes: Callable[[], list[str]]
) -> Iterator[str]:
    """One strict JSON object."""
    head = {"command": command, "schema_version": SCHEMA_VERSION, "inputs": report.inputs}
    head |= {key: json_value(cell) for key, cell in report.values.items()}
    yield "{\n" + "".join(f"  {_encode(key)}: {_encode(value)},\n" for key, value in head.items())
    for name, rows in report.tables.items():
        yield f"  {_encode(name)}: "
        yield from _json_rows(rows)
        yield ",\n"
    if explanation:
        yield f'  "explanation": {_encode(list(explanation))},\n'
    # Notes come last, since a streamed table adds to them.
    yield f'  "summary": {_encode(report.meaning)},\n  "notes": {_encode(notes())}\n}}\n'


def _csv_lines(rows: Iterable[Iterable[Cell]], delimiter: str, escape: bool) -> str:
    def guard(text: str) -> str:
        risky = escape and re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text)
        return f"'{text}" if risky else text

    # Before Python 3.13, a carriage return is quoted only if it is part of the line terminator.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter)
    writer.writerows([guard(in_full(cell)) for cell in row] for row in rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def as_csv(rows: Rows, delimiter: str = ",", escape: bool = True) -> Iterator[str]:
    """One table. With `escape`, no cell is a formula to a spreadsheet."""

    def in_bulk(frame: pl.DataFrame) -> str:
        from bayescli.outputs.frames import guarded

        frame = guarded(frame, _FORMULA, _NUMBER) if escape else frame
        return frame.write_csv(include_header=False, separator=delimiter)

    def plainly(chunk: Columns) -> str:
        return _csv_lines(zip(*chunk.values(), strict=True), delimiter, escape)

    # The header waits for the first chunk, so that early bad input prints nothing.
    header = _csv_lines([rows.names], delimiter, escape)
    for lines in _texts(rows, in_bulk, plainly):
        yield header + lines
        header = ""
    yield header
