"""What calamine does not tell of a sheet, from the XML inside a workbook."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple
from xml.etree import ElementTree

from bayescli.errors import UsageError

_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)><f\b[^<>]*(?:/>|>([^<]*)</f>)(?:<v>([^<]*)</v>)?'
)
_REFERENCE = re.compile(rb"\b([A-Z]{1,3})\$?[0-9]+\b")
_FILLED = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^<>/]*><(?!/)')
_EXTENT = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')
# calamine holds every cell up to the furthest, in 32 bytes each.
_SPARE_CELLS, _EMPTY_PER_FILLED = 10**6, 20
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class SheetFormula(NamedTuple):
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


class SheetXml:
    """One sheet of an .xlsx or .ods file. In any other format it finds nothing."""

    def __init__(self, file: IO[bytes], title: str) -> None:
        self._title, self._xml, self._ods, self._stale = title, b"", b"", False
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file) as archive:
            self._ods = archive.read("content.xml")
        self.is_ods = bool(self._ods)
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(file) as archive:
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

    def uncalculated(self) -> list[SheetFormula]:
        """The formulas of each column in which a program wrote formulas, and no results."""
        found, calculated = _FORMULA.findall(self._xml) if b"<f" in self._xml else [], set()
        for column, _, attributes, _, result in found:
            # Such programs store nothing, or else 0 and a request to calculate.
            stored = result or b't="str"' in attributes
            if result not in (b"", b"0") or (stored and not self._stale):
                calculated.add(column)
        return [
            SheetFormula(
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
        if b"rows-spanned" not in self._ods:
            return
        tables = ElementTree.fromstring(self._ods).iter(f"{_ODS}table")
        table = next(each for each in tables if each.get(f"{_ODS}name") == self._title)
        top = 0
        for row in table.iter(f"{_ODS}table-row"):
            left = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield (top, left), (top + height - 1, left)
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))
