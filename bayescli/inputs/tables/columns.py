"""Judgements that hold for a whole column: numbers or labels, and which decimal mark."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.source import File, Row, texts
from bayescli.phrases import quoted

Kind = Literal["number", "label", "empty"]


def missing(column: pl.Series) -> pl.Series:
    """Which cells are missing, in a column of text or of numbers."""
    if column.dtype == pl.String:
        return column.str.strip_chars().str.to_lowercase().is_in(cells.MISSING).fill_null(True)
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def _present(sample: Iterable[str | None]) -> list[str]:
    return [cell for cell in sample if cell is not None and not cells.is_missing(cell)]


class Columns:
    """Judges each column of a file once, from its first rows where those settle the matter."""

    def __init__(self, file: File, decimal: str | None) -> None:
        self.file = file
        self._decimal = decimal
        self._kinds: dict[str, Kind] = {}
        self._marks: dict[str, str] = {}
        self._samples: dict[str, list[str]] = {}

    @cached_property
    def tail(self) -> Sequence[Row]:
        """The last rows of the file."""
        return self.file.tail()

    def sample(self, column: str) -> list[str]:
        """The cells that are present in the first rows."""
        if column not in self._samples:
            place = self.file.names.position[column]
            self._samples[column] = _present(row[place] for row in self.file.head)
        return self._samples[column]

    def kind(self, column: str) -> Kind:
        """A column holds numbers if at least half of its values are numbers."""
        if column not in self._kinds:
            self._kinds[column] = self._judge_kind(column)
        return self._kinds[column]

    def _judge_kind(self, column: str) -> Kind:
        sample = self.sample(column)
        numbers, total = sum(map(cells.is_number, sample)), len(sample)
        if not self.file.small and not numbers == total > 0:
            place = self.file.names.position[column]
            last = _present(row[place] for row in self.tail[-20:])
            if numbers or not total or any(map(cells.is_number, last)):
                numbers, total = self._count_numbers(column)
        return "empty" if not total else "number" if 2 * numbers >= total else "label"

    def _count_numbers(self, column: str) -> tuple[int, int]:
        numbers = total = 0
        for part in texts(self.file, column):
            present = part.filter(~missing(part))
            others = present.filter(present.cast(pl.Float64, strict=False).is_null())
            counts = others.filter(others.str.contains("[0-9]")).alias("cell").value_counts()
            numbers += len(present) - len(others)
            numbers += sum(count for cell, count in counts.iter_rows() if cells.is_number(cell))
            total += len(present)
        return numbers, total

    def known_mark(self, column: str) -> str | None:
        """The decimal mark, if it is settled without reading past the first rows."""
        if self._decimal is None and column not in self._marks:
            shown = (mark for mark in map(cells.mark_shown, self.sample(column)) if mark)
            self._marks[column] = next((mark for mark in shown if mark != "?"), "")
        return self._decimal or self._marks[column] or None

    def mark(self, column: str) -> str | None:
        """The decimal mark that the column's first telling cell shows; None if it is in doubt."""
        known = self.known_mark(column)
        if known is None:
            known = self._marks[column] = self._search_mark(column)
        return None if known == "?" else known

    def _search_mark(self, column: str) -> str:
        doubtful = ""
        for cell in self._marked_cells(column):
            shown = cells.mark_shown(cell)
            if shown in (".", ","):
                return shown
            if shown and "," not in doubtful:
                doubtful = cell
        if not doubtful:
            return "."
        return "?" if "," in doubtful or self._commas_are_likely() else "."

    def _marked_cells(self, column: str) -> Iterator[str]:
        if self.file.small:
            yield from self.sample(column)
            return
        for part in texts(self.file, column):
            marked = part.filter(part.str.contains("[.,]"))
            # Of the cells that read both ways, one with each mark says as much as all of them.
            for mark in ".,":
                either = marked.str.contains(rf"^\s*-?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}\s*$")
                yield from marked.filter(either).head(1)
                marked = marked.filter(~either)
            yield from marked

    def _commas_are_likely(self) -> bool:
        """Whether the rest of the file gives a reason to read 1.234 as a whole number."""
        others = [name for name in self.file.names.columns if "," in "".join(self.sample(name))]
        if any(self.known_mark(name) == "," and self.kind(name) == "number" for name in others):
            return True
        head = (cell or "" for row in self.file.head for cell in row)
        return self.file.semicolons and "." not in map(cells.mark_shown, head)

    def require_mark(self, column: str) -> str:
        """The decimal mark, or a refusal to guess it."""
        mark = self.mark(column)
        if mark is None:
            cell = next(c for c in self._marked_cells(column) if cells.mark_shown(c) == "?")
            raise UsageError(
                f"{self.file.name}, column {quoted(column)}: {quoted(cell.strip())} could be "
                f"{cells.number(cell, '.'):g} or {cells.number(cell, ','):g}, and no other cell "
                "there says which. Add --decimal . for the first or --decimal , for the second."
            )
        return mark
