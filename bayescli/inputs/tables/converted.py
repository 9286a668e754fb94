"""Workbooks and JSON lines, written out as CSV so that the same rules apply to their cells."""

import codecs
import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.records import size_of
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Chunk, Wanted
from bayescli.inputs.tables.spool import append, read_at
from bayescli.inputs.tables.text import TextFile
from bayescli.phrases import quoted
from bayescli.progress import progress

_ROWS_AT_ONCE = 10_000


def _write(rows: Iterable[Sequence[object]], copy: IO[bytes]) -> None:
    remaining = iter(rows)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows(some)
        append(copy, text.getvalue().replace("\0", "?").encode(errors="replace"))


def first_sheet(
    file: IO[bytes], name: str, copy: IO[bytes], settings: ReadSettings, notes: list[str]
) -> TextFile:
    """The first sheet of a workbook, through a `copy` with a line for each of its rows."""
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
        name = f"the first sheet of {name}"
    columns = [_unrounded(text, value) for text, value in zip(shown, exact, strict=True)]
    _write(pl.DataFrame(columns).iter_rows(), copy)
    return TextFile(copy, name, replace(settings, delimiter=","), notes)


def _unrounded(text: pl.Series, value: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers to nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != value).fill_null(False)
    return value.cast(pl.String).zip_with(rounded, text).str.replace_all(r"[\r\n]+", " ")


class JsonLines(TextFile):
    """A file with a JSON object on each line. Its columns are all the keys that occur."""

    def __init__(self, file: IO[bytes], name: str, copy: IO[bytes], notes: list[str]) -> None:
        keys: dict[str, object] = {}
        for record in _records(file, name):
            keys.update(record)
        if not keys:
            raise UsageError(f"{name} is empty: there are no rows. Check what wrote it.")
        _write([list(keys)], copy)
        _write((_row(map(record.get, keys)) for record in _records(file, name)), copy)
        super().__init__(copy, name, ReadSettings(delimiter=",", header=True), notes)
        self.unit = "record"

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows, whose lines in the copy mean nothing to the user."""
        return (Chunk(chunk.cells, chunk.rows, chunk.rows) for chunk in super().chunks(wanted))


def _records(file: IO[bytes], name: str) -> Iterator[dict[str, object]]:
    """Numbers stay as they are written, so that long identifiers keep their digits."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    with (
        progress(f"Reading {name}", size_of(file)) as advance,
        open(file.fileno(), "rb", closefd=False) as lines,
    ):
        lines.seek(0)
        for number, line in enumerate(lines, 1):
            advance(len(line))
            if line.isspace():
                continue
            try:
                record = decoder.decode(line.removeprefix(codecs.BOM_UTF8).decode())
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise UsageError(
                    f'{name}, line {number}: this is not a JSON object like {{"x": 1.5}}. '
                    "Write one on each line, in UTF-8 or with --encoding NAME."
                )
            yield record


def _row(values: Iterable[object]) -> list[str | None]:
    """A record of nulls is a row of missing values, so it must not become a blank line."""
    row = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    return row if any(row) else ["null"] * len(row)
