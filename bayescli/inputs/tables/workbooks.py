"""The sheets of Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables.outline import Outline
from bayescli.inputs.tables.records import Record, TextBlock
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File, add_note, missing_extra
from bayescli.inputs.tables.typed import typed_file
from bayescli.inputs.tables.typed_cells import CellType, as_text, cell_type, typed_column
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_TEXT_DATE = re.compile(
    r"(?:[0-9]{1,2}[-/.])?(?:1[3-9]|[23][0-9])[-/.](?:[0-9]{1,2}[-/.])?[0-9]{2}"
)
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)><f\b[^<>]*(?:/>|>([^<]*)</f>)(?:<v>([^<]*)</v>)?'
)
_REFERENCE = re.compile(rb"\b([A-Z]{1,3})\$?[0-9]+\b")
_FILLED = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^<>/]*><(?!/)')
_EXTENT = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')
# calamine holds every cell up to the furthest, in 32 bytes each.
_SPARE_CELLS, _EMPTY_PER_FILLED = 10**6, 20
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Rows = dict[int, list[Any]]  # those that are not empty, by their index in the sheet


class _SheetFormula(NamedTuple):
    """Its `cell` is like B7, and its `row` and `column` count from 0."""

    cell: str
    row: int
    column: int
    sums_up: bool  # it uses only its own column: a range, or three or more cells


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _sums_up(formula: bytes, column: bytes) -> bool:
    used = _REFERENCE.findall(formula)
    return set(used) == {column} and b"!" not in formula and (b":" in formula or len(used) > 2)


class _SheetXml:
    """What calamine does not tell of a sheet of an .xlsx or .ods file. In others, nothing."""

    def __init__(self, file: IO[bytes], title: str) -> None:
        self._title, self._xml, self.ods, self._stale = title, b"", b"", False
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file) as archive:
            if "content.xml" in archive.namelist():
                self.ods = archive.read("content.xml")
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == title)
            key = next(value for name, value in sheet.items() if name.endswith("}id"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            path = {link.get("Id"): link.attrib["Target"] for link in links}[key]
            self._xml = archive.read(path[1:] if path.startswith("/") else f"xl/{path}")
            self._stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book)

    def require_compact(self, name: str) -> None:
        """Refuse a sheet that is nearly all gaps, before they are loaded."""
        extent = _EXTENT.search(self._xml, 0, 2000)
        if (
            not extent
            or _column_number(extent[1]) * int(extent[2]) < _SPARE_CELLS + len(self._xml) / 4
        ):
            return
        # The extent also counts cells that have only a format.
        filled = _FILLED.findall(self._xml) or [(b"A", b"1")]
        widest, lowest = max(filled, key=lambda cell: (len(cell[0]), cell[0])), filled[-1]
        if _column_number(widest[0]) * int(lowest[1]) > _SPARE_CELLS + _EMPTY_PER_FILLED * len(
            filled
        ):
            ends = " and ".join(b"".join(cell).decode() for cell in dict.fromkeys([widest, lowest]))
            raise UsageError(
                f"{name} reaches to {ends}, past the limit on empty cells. Delete any stray cell "
                "far from the table, or save the table as CSV."
            )

    def uncalculated(self) -> list[_SheetFormula]:
        """The formulas of each column in which a program wrote formulas, and no results."""
        found, calculated = _FORMULA.findall(self._xml) if b"<f" in self._xml else [], set()
        for column, _, attributes, _, result in found:
            # Such programs store nothing, or else 0 and a request to calculate.
            stored = result or b't="str"' in attributes
            if result not in (b"", b"0") or (stored and not self._stale):
                calculated.add(column)
        return [
            _SheetFormula(
                (column + row).decode(),
                int(row) - 1,
                _column_number(column) - 1,
                _sums_up(text.upper(), column),
            )
            for column, row, _, text, _ in found
            if column not in calculated
        ]

    def merged_in_ods(self) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """The first and last cells of each merged range, which calamine gives only for Excel."""
        if b"rows-spanned" not in self.ods:
            return
        tables = ElementTree.fromstring(self.ods).iter(f"{_ODS}table")
        table = next(each for each in tables if each.get(f"{_ODS}name") == self._title)
        top = 0
        for row in table.iter(f"{_ODS}table-row"):
            left = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield (top, left), (top + height - 1, left)
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))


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
) -> tuple["CalamineSheet", _SheetXml]:
    """The sheet asked for, or else the first visible one with cells."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    asked = typed and _named_sheet(book.sheet_names, typed, name)
    for about in book.sheets_metadata:
        wanted = about.name == asked if asked else about.visible == SheetVisibleEnum.Visible
        if wanted and about.typ == SheetTypeEnum.WorkSheet:
            xml = _SheetXml(file, about.name)
            xml.require_compact(name)
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=not xml.ods)
            if sheet.width:
                return sheet, xml
    raise UsageError(
        f"{name} has no cells to read on {'that' if typed else 'any visible'} sheet. "
        f"Choose among {listed(map(quoted, book.sheet_names))} with --sheet."
    )


def _rows(sheet: "CalamineSheet", xml: _SheetXml) -> _Rows:
    """A cell that is merged with those below it counts in each of their rows."""
    rows = {i: row for i, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    margin = sheet.start[1] if sheet.start else 0
    for (top, left), (bottom, _) in xml.merged_in_ods() if xml.ods else sheet.merged_cell_ranges:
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
