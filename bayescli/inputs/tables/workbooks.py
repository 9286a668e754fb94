"""The sheets of Excel and OpenDocument workbooks."""

import datetime
import re
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables.outline import Outline
from bayescli.inputs.tables.records import Record, TextBlock
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.sheet_xml import SheetXml
from bayescli.inputs.tables.source import File, add_note, missing_extra
from bayescli.inputs.tables.typed import typed_file
from bayescli.inputs.tables.typed_cells import CellType, as_text, cell_type, typed_column
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_TEXT_DATE = re.compile(
    r"(?:[0-9]{1,2}[-/.])?(?:1[3-9]|[23][0-9])[-/.](?:[0-9]{1,2}[-/.])?[0-9]{2}"
)
_Rows = dict[int, list[Any]]  # those that are not empty, by their index in the sheet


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


def _filled_sheet(
    file: IO[bytes], book: "CalamineWorkbook", typed: str | None, name: str
) -> tuple["CalamineSheet", SheetXml]:
    """The sheet asked for, or else the first visible one with cells."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    asked = typed and _named_sheet(book.sheet_names, typed, name)
    for about in book.sheets_metadata:
        wanted = about.name == asked if asked else about.visible == SheetVisibleEnum.Visible
        if wanted and about.typ == SheetTypeEnum.WorkSheet:
            xml = SheetXml(file, about.name)
            xml.require_compact(name)
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=not xml.is_ods)
            if sheet.width:
                return sheet, xml
    raise UsageError(
        f"{name} has no cells to read on {'that' if typed else 'any visible'} sheet. "
        f"Choose among {listed(map(quoted, book.sheet_names))} with --sheet."
    )


def _rows(sheet: "CalamineSheet", xml: SheetXml) -> _Rows:
    """A cell that is merged with those below it counts in each of their rows."""
    rows = {i: row for i, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    margin = sheet.start[1] if sheet.start else 0
    for (top, left), (bottom, _) in xml.merged_in_ods() if xml.is_ods else sheet.merged_cell_ranges:
        if top in rows and 0 <= left - margin < sheet.width:
            for index in filter(rows.__contains__, range(top + 1, bottom + 1)):
                rows[index][left - margin] = rows[top][left - margin]
    return rows


def _value(cell: Any, timed: bool) -> Any:
    """In a `timed` column, one with times of day, a day in 1900 is a duration past 24 hours."""
    if isinstance(cell, str):
        return re.sub(r"[\r\n]+", " ", cell) if "\n" in cell else cell or None
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if type(cell) is datetime.date:
        cell = datetime.datetime.combine(cell, datetime.time())
    if timed and isinstance(cell, datetime.datetime) and cell.year == 1900:
        # Spreadsheets count a 29 February in that year.
        return cell - datetime.datetime(1899, 12, 31 if cell.month < 3 else 30)
    return cell


def _table(
    rows: _Rows, name: str, settings: ReadSettings, notes: list[str]
) -> tuple[File, set[int]]:
    """The table among a sheet's rows, and the indexes of its own."""
    records = [
        Record([as_text(_value(cell, False)) or "" for cell in row], index, index + 1)
        for index, row in rows.items()
    ]
    records = [record for record in records if any(map(str.strip, record.cells))]
    outline = Outline(TextBlock(b"", name, 1, last=True), records, settings, notes)
    kept = list(outline.without_headers(outline.rows)) or outline.rows
    if len(kept) < len(outline.rows):
        add_note(notes, f"Left out lines of {name} that repeat its header.")
    columns, marked, swapped = {}, [], dict[int, list[str]]()
    for place, written in enumerate(zip(*(rows[record.start] for record in kept), strict=True)):
        dates = [cell for cell in written if isinstance(cell, datetime.date)]
        timed = datetime.time in set(map(type, written))
        timed |= all((date.year, date.month) == (1900, 1) for date in dates)
        if dates and all(date.day <= 12 for date in dates):
            swapped[place] = [c for c in written if isinstance(c, str) and _TEXT_DATE.match(c)]
        cells = [_value(cell, timed) for cell in written]
        kind = cell_type(cells)
        columns[str(place)] = typed_column(cells, kind)
        marked += [place] * (kind == CellType.MARKED)
    lines = np.array([record.start + 1 for record in kept])
    headings = outline.header or [""] * len(columns)
    table = typed_file(pl.LazyFrame(columns), name, "a workbook", marked, headings, lines)
    table.names.lower = outline.lower_headings
    for place in filter(swapped.get, swapped):
        column = table.names.columns[place]
        table.names.faults[column] = (
            f"{name}, column {quoted(column)}: {quoted(swapped[place][0])} is text among dates "
            "whose days are all up to 12, so the spreadsheet has probably swapped their days and "
            "months. Import the column again as text, or use the file that it came from."
        )
    return table, {record.start for record in kept}


def open_sheet(file: IO[bytes], name: str, settings: ReadSettings, notes: list[str]) -> File:
    """One sheet of a workbook."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        raise missing_extra(name, "excel") from error
    try:
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheet, xml = _filled_sheet(file, book, settings.sheet, name)
    except CalamineError as error:
        raise UsageError(
            f"{name} cannot be read as an Excel workbook ({str(error)[:200]}). Delete any stray "
            "cell far from the table, and save it again as .xlsx or CSV, without a password. If it "
            "is really text, add --input-format csv."
        ) from error
    others = [quoted(title) for title in book.sheet_names if title != sheet.name]
    hint = f" With --sheet, choose {listed(others, 'or')} instead." if others else ""
    name = f"sheet {quoted(sheet.name)} of {name}" if others else name
    if others and settings.sheet is None:
        add_note(notes, f"Read only {name}.{hint}")
    rows = {index: row for index, row in _rows(sheet, xml).items() if index >= settings.skip}
    uncalculated = xml.uncalculated()
    totals = {formula.row for formula in uncalculated if formula.sums_up} & set(rows)
    # In most rows, such a formula is a running count.
    if 0 < 2 * len(totals) < len(rows) - 1 and not settings.all_rows:
        rows = {index: row for index, row in rows.items() if index not in totals}
        shown = listed((f"line {index + 1}" for index in sorted(totals)), most=4)
        add_note(notes, f"Left out {shown} of {name}, where a formula sums up its own column.")
    try:
        table, kept = _table(rows, name, settings, notes)
    except UsageError as error:
        raise UsageError(f"{error}{hint}") from error
    table.names.elsewhere = hint
    for formula in reversed(uncalculated):
        place = formula.column - (sheet.start[1] if sheet.start else 0)
        if formula.row in kept and 0 <= place < len(table.names.columns):
            table.names.faults[table.names.columns[place]] = (
                f"{name}, cell {formula.cell}: this formula was never calculated, so it has no "
                "value yet. Open the workbook in a spreadsheet, recalculate it and save it."
            )
    return table
