"""Judgements that hold for a whole column: numbers or labels, and which decimal mark."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Literal

import numpy as np
import polars as pl

from bayescli.inputs.tables import cells
from bayescli.inputs.tables.dates import CALENDAR, Dates, part_of_dates
from bayescli.inputs.tables.marks import DecimalMarks
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File
from bayescli.inputs.tables.spellings import Spellings

Kind = Literal["number", "label", "empty"]


def missing(column: pl.Series, texts: frozenset[str]) -> pl.Series:
    """Which cells are empty or among the `texts`, in a column of text or of numbers."""
    if column.dtype == pl.String:
        return column.str.strip_chars().str.to_lowercase().is_in(texts).fill_null(True)
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def _kind_of(numbers: int, total: int, placeholders: int) -> Kind:
    if not total:
        return "empty"
    return "number" if numbers and 2 * numbers >= total - placeholders else "label"


def _tally(present: pl.Series) -> tuple[int, int, int]:
    """The counts that `_kind_of` takes."""
    if present.dtype != pl.String:
        return len(present), len(present), 0
    others = present.filter(present.cast(pl.Float64, strict=False).is_null())
    counts = others.filter(others.str.contains(r"\d")).alias("cell").value_counts()
    formatted = sum(count for cell, count in counts.iter_rows() if cells.is_number(cell))
    placeholders = int(others.str.strip_chars().is_in(cells.PLACEHOLDERS).sum())
    return len(present) - len(others) + formatted, len(present), placeholders


class Columns:
    """Judges each column of a file once, from its first rows where those settle the matter."""

    def __init__(self, file: File, settings: ReadSettings) -> None:
        self.file, self.settings = file, settings
        self.sample, self.ranks = cache(self._sample), cache(self._ranks)
        self._kind_from_ends = cache(self._judge_ends)
        self.marks = DecimalMarks(file, self.sample, settings.decimal)
        self.dates = Dates(file, self.sample, settings.date_format)
        self.spellings = Spellings(self.sample)
        typed = {text.strip().lower() for text in (settings.missing or "").split(",")}
        self._missing = cells.MISSING if settings.missing is None else frozenset({"", *typed})
        # Missing numbers are matched by value, so that -999 is also -999.0.
        self.missing_codes = [x for text in typed if (x := cells.number(text, ".")) is not None]
        # For each column taken as two-valued, its labels so far by outcome.
        self.outcomes: dict[str, dict[str, str]] = {}
        # What passes have found, for notes: on numbers, and on words like NA among labels.
        self.unit_notes: dict[str, str | None] = {}
        self.huge_cells: dict[str, str] = {}
        self.missing_words: dict[str, str] = {}

    def of(self, subset: File) -> "Columns":
        """The judgements for some of the rows. How cells are written is judged by them all."""
        narrowed = Columns(subset, self.settings)
        narrowed.marks, narrowed.dates, narrowed.spellings = self.marks, self.dates, self.spellings
        return narrowed

    def missing_texts(self, column: str | None = None) -> frozenset[str]:
        """What means missing, in lower case, in a column or else among numbers.

        A typed file has nulls of its own, so there the text NA is a label like any other.
        """
        own_nulls = self.file.typed and self.settings.missing is None
        if column is not None and own_nulls and self.kind(column) != "number":
            return frozenset({""})
        return self._missing

    def is_missing(self, column: str, cell: str) -> bool:
        """Whether the text of a cell means missing."""
        text = cell.strip().lower()
        return text in self._missing and text in self.missing_texts(column)

    def missing_option(self, cell: str) -> str:
        """The --missing that adds this text to those that the first rows already use."""
        known = self.settings.missing
        texts = {text.strip() for row in self.file.head for text in row if text}
        used = sorted(filter(cells.is_missing, texts)) if known is None else known.split(",")
        listing = ",".join(filter(None, dict.fromkeys([*used, cell])))
        return "--missing '{}'".format(listing.replace("'", "'\\''"))

    def _present(self, sample: Iterable[str | None]) -> list[str]:
        return [cell for cell in sample if cell and cell.strip().lower() not in self._missing]

    @cached_property
    def in_use(self) -> tuple[str, ...]:
        """The columns, less codes, and the empty ones that separators at the ends of lines make."""
        names = list(self.file.names.columns)
        while names[1:] and names[-1] in self.file.names.unnamed and not self.sample(names[-1]):
            if self._present(row[len(names) - 1] for row in self.file.tail):
                break
            names.pop()
        codes = set(self.file.codes.values())
        return tuple(name for name in names if name not in codes)

    @cached_property
    def unnamed(self) -> frozenset[str]:
        """The columns in use that have no heading."""
        return self.file.names.unnamed.intersection(self.in_use)

    def _sample(self, column: str) -> list[str]:
        """The cells that are present in the first rows."""
        if part := self.file.names.date_part(column):
            text = pl.Series(self.sample(part[1]), dtype=pl.String)
            days = self.dates.format(part[1]).days(text, as_written=True)
            return self._present(part_of_dates(part[0], days))
        place = self.file.names.position[column]
        return self._present(row[place] for row in self.file.head)

    def _ranks(self, column: str) -> dict[str, int]:
        """The place of each label, in a column whose labels have an order of their own."""
        part = self.file.names.date_part(column)
        order = CALENDAR.get(part[0], ()) if part else self.file.order(column)
        return {cells.tidy(label): rank for rank, label in enumerate(order)}

    def kind(self, column: str) -> Kind:
        """A column holds numbers if at least half of its values are numbers."""
        return self._kind_from_ends(column) or self._counted_kinds[column]

    def _judge_ends(self, column: str) -> Kind | None:
        """None if the ends of the file leave a doubt, as when words are sorted to the top."""
        if column in self.file.codes:
            return "label"
        if part := self.file.names.date_part(column):
            return "label" if part[0] in CALENDAR else "number"
        sample = self.sample(column)
        numbers, total = cells.count_numbers(sample), len(sample)
        sure = self.file.small or 0 < 0.9 * total <= numbers
        if not sure and total and not numbers:
            last = (row[self.file.names.position[column]] for row in self.file.tail[-20:])
            sure = not cells.count_numbers(self._present(last))
        placeholders = (
            sum(cell.strip() in cells.PLACEHOLDERS for cell in sample) if numbers < total else 0
        )
        return _kind_of(numbers, total, placeholders) if sure else None

    @cached_property
    def _counted_kinds(self) -> dict[str, Kind]:
        """One pass settles all the doubtful columns, of which a wide table may have many."""
        doubtful = [name for name in self.file.names.columns if not self._kind_from_ends(name)]
        counts = {name: np.zeros(3, int) for name in doubtful}
        for chunk in self.file.chunks(dict.fromkeys(doubtful, pl.Float64)):
            for name in doubtful:
                part = chunk.cells[name]
                counts[name] += _tally(part.filter(~missing(part, self._missing)))
        return {name: _kind_of(*counts[name]) for name in doubtful}
