"""Column names: cleaning them, and finding the one that the user means."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from bayescli.errors import UsageError
from bayescli.inputs.tables.cells import is_number, tidy
from bayescli.phrases import listed, quoted

# No heading, or the one that pandas gives to a column that had none.
_BLANK = re.compile(r"|Unnamed: [0-9]+|__index_level_[0-9]+__")
_DATE_PART = re.compile(r"(weekday|month|year) ?\((.+)\)", re.IGNORECASE)


def _clean(name: str) -> str:
    """A heading that wraps inside its cell is typed on one line."""
    return " ".join(tidy(name).split())


class ColumnNames:
    """The headings of a table, made unique: blank ones are c1.., repeated ones x, x_2.."""

    def __init__(self, headings: Sequence[str], table: str) -> None:
        cleaned = [_clean(heading) for heading in headings]
        uses = Counter(cleaned)
        self.position: dict[str, int] = {}
        for place, heading in enumerate(cleaned):
            stem = name = heading or f"c{place + 1}"
            copy = 1
            while name in self.position or (name != heading and name in uses):
                copy += 1
                name = f"{stem}_{copy}"
            self.position[name] = place
        self.columns = tuple(self.position)
        self._headings = dict(zip(self.columns, cleaned, strict=True))
        self._repeated = {heading for heading, count in uses.items() if heading and count > 1}
        self.table = table
        # The line of each word that may head a table further down.
        self.lower: Mapping[str, int] = {}
        # A sentence on where else a column may be, as on a workbook's other sheets.
        self.elsewhere = ""
        # The error that is due if a column is used.
        self.faults: dict[str, str] = {}
        blank = frozenset(
            name for name, heading in self._headings.items() if _BLANK.fullmatch(heading)
        )
        # Without a header line every column is c1, c2.., and none is a column of row names.
        self.unnamed = blank if any(cleaned) else frozenset()

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.columns:
            found.setdefault(name.casefold(), []).append(name)
        return found

    def matches(self, typed: str) -> list[str]:
        """The columns that `typed` could mean. An exact match stands alone."""
        name = _clean(typed)
        found = [name] if name in self.position else self._by_folded.get(name.casefold(), [])
        if not found and (call := _DATE_PART.fullmatch(name)) and not _DATE_PART.match(call[2]):
            return [f"{call[1].lower()}({column})" for column in self.matches(call[2].strip("`"))]
        return found

    def date_part(self, column: str) -> tuple[str, str] | None:
        """For a name like `month(d)` that is no heading, `month` and `d`."""
        call = None if column in self.position else _DATE_PART.fullmatch(column)
        return (call[1], call[2]) if call else None

    def find(self, typed: str, flag: str) -> str:
        """The one column that `typed` means."""
        found = self.matches(typed)
        if not found:
            raise UsageError(self._unknown(typed, flag))
        if len(found) > 1:
            raise UsageError(
                f"{quoted(typed)} ({flag}) could be the column {listed(map(quoted, found), 'or')} "
                f"of {self.table}. Type it in the same case as the one you mean."
            )
        self.require_single(found[0])
        return found[0]

    def require_single(self, column: str) -> None:
        """Refuse a column that shares its heading with another, or cannot be read."""
        if part := self.date_part(column):
            column = part[1]
        if column in self.faults:
            raise UsageError(self.faults[column])
        heading = self._headings[column]
        if heading in self._repeated:
            places = [self.position[name] + 1 for name, h in self._headings.items() if h == heading]
            raise UsageError(
                f"{self.table} has more than one column named {quoted(heading)} "
                f"(columns {listed(places)}). Give each its own name."
            )

    def _unknown(self, typed: str, flag: str) -> str:
        from difflib import get_close_matches

        nearest = get_close_matches(typed.casefold()[:200], self._by_folded, n=1)
        guess = f" Did you mean {quoted(self._by_folded[nearest[0]][0])}?" if nearest else ""
        lower = {_clean(text).casefold(): line for text, line in self.lower.items()}
        if line := lower.get(_clean(typed).casefold()):
            guess = f" If the table starts on line {line}, which has it, add --skip {line - 1}."
        return f"{self.table} has no column {quoted(typed)} ({flag}).{guess} {self.listing()}"

    def listing(self) -> str:
        """A sentence with the columns, and a hint if they suggest that the top was misread."""
        headings = self._headings.values()
        hint = ""
        if not any(headings):
            hint = " Its first line was read as data; --header takes it for names."
            if len(headings) == 2:
                hint += " For one column with decimal commas, add --decimal , instead."
        elif any(map(is_number, headings)):
            hint = " If its first line is data, add --no-header; if it is a title, --skip 1."
        columns = "only column is" if len(self.columns) == 1 else "columns are"
        return f"Its {columns} {listed(map(quoted, self.columns))}.{hint}{self.elsewhere}"
