"""Workbooks and JSON lines, written out as CSV so that the same rules apply to their cells."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.records import size_of
from bayescli.inputs.tables.spool import append, read_at
from bayescli.phrases import quoted

_ROWS_AT_ONCE = 10_000


def _write(rows: Iterable[Sequence[object]], copy: IO[bytes]) -> None:
    remaining = iter(rows)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows(some)
        append(copy, text.getvalue().encode(errors="replace"))


def workbook_to_csv(file: IO[bytes], name: str, copy: IO[bytes], notes: list[str]) -> None:
    """Write the first sheet, a line for each of its rows."""
    try:
        import fastexcel
    except ImportError as error:
        raise UsageError(
            f'Reading {name} needs the extra "excel". In the project folder, run: '
            'pip install ".[excel]". Or save the sheet as CSV.'
        ) from error
    try:
        book = fastexcel.read_excel(read_at(file, 0, size_of(file)))
        shown = pl.DataFrame(book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string"))
        exact = pl.DataFrame(book.load_sheet(0, header_row=None, skip_rows=0, dtypes="float"))
    except fastexcel.FastExcelError as error:
        raise UsageError(
            f"{name} cannot be read as an Excel workbook. Save it again as .xlsx or CSV."
        ) from error
    if len(book.sheet_names) > 1:
        source.add_note(
            notes, f"Read only the first sheet of {name}, {quoted(book.sheet_names[0])}."
        )
    columns = [_unrounded(text, value) for text, value in zip(shown, exact, strict=True)]
    _write(pl.DataFrame(columns).iter_rows(), copy)


def _unrounded(text: pl.Series, value: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers to nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != value).fill_null(False)
    return value.cast(pl.String).zip_with(rounded, text).str.replace_all(r"[\r\n]+", " ")


def _objects(file: IO[bytes], name: str) -> Iterator[dict[str, object]]:
    """Numbers stay as they are written, so that long identifiers keep their digits."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    with open(file.fileno(), "rb", closefd=False) as lines:
        lines.seek(0)
        for number, line in enumerate(lines, 1):
            try:
                value = decoder.decode(line.decode("utf-8-sig")) if line.strip() else {}
            except (ValueError, RecursionError):
                value = None
            if not isinstance(value, dict):
                raise UsageError(
                    f'{name}, line {number}: this is not a JSON object like {{"x": 1.5}}. '
                    "Write one on each line, in UTF-8 or with --encoding NAME."
                )
            yield value


def json_lines_to_csv(file: IO[bytes], name: str, copy: IO[bytes]) -> None:
    """Write a header of all the keys, and then a line for each line."""
    keys: dict[str, object] = {}
    for value in _objects(file, name):
        keys.update(value)
    _write([list(keys)], copy)
    _write(([_cell(row.get(key)) for key in keys] for row in _objects(file, name)), copy)


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
