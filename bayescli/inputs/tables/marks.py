"""Which decimal mark each column uses."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.source import File
from bayescli.phrases import quoted

MARKED = "[.,．，]"
# Where neither dollars nor pounds are spent, a point often parts the thousands.
_MAY_HAVE_THOUSANDS = re.compile(rf",|(?![$£¢]|USD|US\$|GBP){cells.CURRENCY}")
_WHOLE = re.compile(r"[^-0-9.,]*([1-9][0-9]{1,2})[^0-9.,]*")


def _marked(text: pl.Series) -> Iterator[str]:
    """The cells with a point or a comma. Of those like 1,234, one says as much as all."""
    marked = text.filter(text.str.contains(MARKED))
    for mark in ".,":
        either = marked.str.contains(rf"^\s*-?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}\s*$")
        yield from marked.filter(either).head(1)
        marked = marked.filter(~either)
    yield from marked


class DecimalMarks:
    """Judges each column once. `sample` gives a column's cells in the first rows."""

    def __init__(self, file: File, sample: Callable[[str], list[str]], decimal: str | None) -> None:
        self._file, self._sample, self._decimal = file, sample, decimal
        # A mark, "" while only the first rows are known to show none, or "?" if none tells.
        self._marks: dict[str, str] = {}
        self.notes: dict[str, str] = {}

    def known(self, column: str) -> str | None:
        """The decimal mark, if it is settled without reading any more of the file."""
        if column in self._file.pointed:
            return "."
        if self._decimal is None and column not in self._marks:
            self._marks[column] = self._mark_of(column, self._sample(column))
        return self._decimal or self._marks[column].strip("?") or None

    def find(self, column: str, at_hand: pl.Series | None = None) -> str | None:
        """The decimal mark that the column's first telling cell shows; None if it is in doubt.

        Cells `at_hand` save a search of the file, if none before them has a point or a comma.
        """
        if self.known(column) is None and not self._marks[column]:
            nearby = "" if at_hand is None else self._mark_of(column, _marked(at_hand))
            self._marks[column] = (
                nearby or self._mark_of(column, self._marked_cells(column), "?") or "."
            )
            if self._marks[column] == "?" and (mark := self._mark_of_others):
                cell, self._marks[column] = self._doubtful_cell(column), mark
                self.notes[column] = (
                    f"In column {quoted(column)}, {quoted(cell)} is read as "
                    f"{cells.number(cell, mark):g}, since other columns have the decimal mark "
                    f"'{mark}'. If not, use --decimal."
                )
        return self.known(column)

    def _doubtful_cell(self, column: str) -> str:
        return next(c.strip() for c in self._marked_cells(column) if cells.mark_shown(c) == "?")

    def _mark_of(self, column: str, sample: Iterable[str], in_doubt: str = "") -> str:
        doubtful = set()
        for cell in sample:
            shown = cells.mark_shown(cell)
            if shown in (".", ","):
                return shown
            if shown:
                doubtful.add("," if _MAY_HAVE_THOUSANDS.search(cell) else ".")
        if doubtful == {"."} and not self._commas_are_likely and not self._has_wholes(column):
            return "."
        return in_doubt if doubtful else ""

    def _has_wholes(self, column: str) -> bool:
        """Beside 980, 1.234 is more likely 1234. So is 1.200 beside 98, which is not 98.000."""
        sample = self._sample(column)
        least = 10 if any(re.search(r"\.[0-9]{2}0", cell) for cell in sample) else 100
        return any(int(whole[1]) >= least for whole in map(_WHOLE.fullmatch, sample) if whole)

    def _marked_cells(self, column: str) -> Iterator[str]:
        if self._file.small:
            return iter(self._sample(column))
        return (cell for part in self._file.texts(column) for cell in _marked(part))

    @cached_property
    def _mark_of_others(self) -> str | None:
        """The one mark that the first rows prove in columns of numbers, as 0.67 does beside 3,000.

        It must suit the separator too: between semicolons, 1.5 may be a version or a day.
        """
        file = self._file
        samples = (self._sample(c)[:50] for c in file.names.columns if c not in file.pointed)
        numeric = (sample for sample in samples if 2 * cells.count_numbers(sample) > len(sample))
        shown = {cells.mark_shown(cell) for sample in numeric for cell in sample} & {".", ","}
        return shown.pop() if shown == ({","} if file.semicolons else {"."}) else None

    @cached_property
    def _commas_are_likely(self) -> bool:
        """Whether the first rows give a reason to read 1.234 as a whole number."""
        head = [cell for row in self._file.head for cell in row if cell]
        with_commas = {cell for cell in head if "," in cell}
        if "," in map(cells.mark_shown, with_commas):
            samples = (self._sample(name) for name in self._file.names.columns)
            if any(
                "," in map(cells.mark_shown, with_commas.intersection(sample))
                and cells.count_numbers(sample) == len(sample)
                for sample in samples
            ):
                return True
        return self._file.semicolons and "." not in map(cells.mark_shown, head)

    def require(self, column: str, at_hand: pl.Series) -> str:
        """The decimal mark, or a refusal to guess it."""
        mark = self.find(column, at_hand)
        if mark is None:
            cell = self._doubtful_cell(column)
            raise UsageError(
                f"{self._file.name}, column {quoted(column)}: {quoted(cell)} could be "
                f"{cells.number(cell, '.'):g} or {cells.number(cell, ','):g}, and no other cell "
                "there says which. Add --decimal . for the first or --decimal , for the second."
            )
        return mark
