"""The sheets of Excel and OpenDocument workbooks."""

import logging
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import mark_shown
from bayescli.inputs.tables.converted import Converted, without_mark
from bayescli.inputs.tables.records import size_of
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import add_note, missing_extra
from bayescli.inputs.tables.spool import read_at
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet


def _load(book: "ExcelReader", sheet: str, dtype: Any) -> "ExcelSheet":
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _named_sheet(sheets: list[str], typed: str, name: str) -> str:
    """A name wins over a number, since sheets may be called 2023 or 2."""
    alike = [sheet for sheet in sheets if sheet.strip().casefold() == typed.strip().casefold()]
    numbered = [sheet for number, sheet in enumerate(sheets, 1) if str(number) == typed]
    if not alike + numbered:
        raise UsageError(
            f"{name} has no sheet {quoted(typed)} (--sheet). "
            f"Its sheets, from number 1, are {listed(map(quoted, sheets))}."
        )
    return typed if typed in sheets else (alike + numbered)[0]


def _filled_sheets(book: "ExcelReader", typed: str | None, name: str) -> Iterator["ExcelSheet"]:
    """The sheet asked for, or else the visible ones. A chart sheet has no cells."""
    for title in (
        book.sheet_names if typed is None else [_named_sheet(book.sheet_names, typed, name)]
    ):
        sheet = _load(book, title, "string")
        if sheet.width and (typed is not None or sheet.visible == "visible"):
            yield sheet


def _written(text: pl.Series, value: pl.Series) -> pl.Series:
    """As text, fastexcel rounds numbers to nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != value).fill_null(False)
    return value.cast(pl.String).zip_with(rounded, text).str.replace_all(r"[\r\n]+", " ")


def _columns(
    book: "ExcelReader", sheet: "ExcelSheet", decimal: str | None
) -> tuple[list[pl.Series], set[int]]:
    """The cells as text, and the places of the columns where a text has a decimal mark."""
    values = pl.DataFrame(_load(book, sheet.name, "float"))
    columns = list(map(_written, pl.DataFrame(sheet), values))
    mixed: set[int] = set()
    if decimal == "," or any(cells.str.contains("[,，][0-9０-９]").any() for cells in columns):
        # A text that looks like a number has a float too, but only a number has a truth value.
        for place, truths in enumerate(pl.DataFrame(_load(book, sheet.name, "boolean"))):
            if any(map(mark_shown, columns[place].filter(truths.is_null()).drop_nulls().unique())):
                pairs = zip(columns[place], truths.is_not_null(), strict=True)
                columns[place] = pl.Series([without_mark(c) if typed else c for c, typed in pairs])
                mixed.add(place)
    return columns, mixed


def open_sheet(
    file: IO[bytes], name: str, copy: IO[bytes], settings: ReadSettings, notes: list[str]
) -> Converted:
    """One sheet of a workbook, through a `copy` with a line for each of its rows."""
    try:
        import fastexcel
    except ImportError as error:
        raise missing_extra(name, "excel") from error
    # The reader would print a warning for each chart sheet.
    logging.getLogger("calamine").setLevel(logging.ERROR)
    try:
        book = fastexcel.read_excel(read_at(file, 0, size_of(file)))
        sheet = next(_filled_sheets(book, settings.sheet, name), None)
        if sheet is None:
            raise UsageError(
                f"{name} has no cells to read on {'that' if settings.sheet else 'any visible'} "
                f"sheet. Choose among {listed(map(quoted, book.sheet_names))} with --sheet."
            )
        columns, mixed = _columns(book, sheet, settings.decimal)
    except fastexcel.FastExcelError as error:
        raise UsageError(
            f"{name} cannot be read as an Excel workbook. Save it again as .xlsx or CSV, without "
            "a password. If it is really text, add --input-format csv."
        ) from error
    others = [quoted(title) for title in book.sheet_names if title != sheet.name]
    hint = f" With --sheet, choose {listed(others, 'or')} instead." if others else ""
    name = f"sheet {quoted(sheet.name)} of {name}" if others else name
    if others and settings.sheet is None:
        add_note(notes, f"Read only {name}.{hint}")
    rows = zip(*(cells.to_list() for cells in columns), strict=True)
    try:
        table = Converted(rows, mixed, copy, name, settings, notes)
    except UsageError as error:
        raise UsageError(f"{error}{hint}") from error
    table.names.elsewhere = hint
    return table
