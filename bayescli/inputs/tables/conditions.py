"""`--where`: tests that a row must pass."""

import re
import shlex
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from bayescli.core.arrays import Mask
from bayescli.errors import UsageError
from bayescli.inputs.numbers import COMPARISONS
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.dates import Period, calendar_label
from bayescli.inputs.tables.labels import (
    in_order,
    is_partial_date,
    label_of,
    naturally,
    read_labels,
)
from bayescli.inputs.tables.source import Chunk, Wanted, add_note
from bayescli.inputs.tables.two_valued import is_outcome_word, outcome
from bayescli.inputs.tables.values import (
    EXACT_WHOLES,
    lenient_numbers,
    not_a_number,
    quickest_type,
    read_days,
)
from bayescli.inputs.tables.views import subset
from bayescli.phrases import counted, listed, quoted

_SIGN = re.compile("|".join(COMPARISONS))
_JOINED = re.compile(rf"(?:\s(?:and|or)\s|[&|,]).*(?:{_SIGN.pattern})|^[=<>]", re.IGNORECASE)
_PADDED = re.compile(r"0[0-9]+")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")


def where_not(column: str, label: str) -> str:
    """The option that leaves out the rows with this label, or with none."""
    if re.fullmatch(r"[\w .:()-]*", column + label):
        value = label or "''"
        return f'--where "{column} != {value}"'
    return f"--where {shlex.quote(f'{column} != `{label}`')}"


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text


def _parts(columns: Columns, typed: str, flag: str) -> tuple[str, str, str]:
    """The column, the sign and the value. A heading may itself hold a sign, as `age > 65` does."""
    names = columns.file.names
    splits = [(typed[: m.start()], m[0], typed[m.end() :].strip()) for m in _SIGN.finditer(typed)]
    if splits:
        known = (split for split in splits if names.matches(_unquoted(split[0])))
        name, sign, value = next(known, splits[0])
        if value and name.strip() and (value != _unquoted(value) or not _JOINED.search(value)):
            return names.find(_unquoted(name), flag), sign, cells.tidy(_unquoted(value))
    raise UsageError(
        f"{flag} {quoted(typed)} is not one test. Write a column, then "
        f"{listed(COMPARISONS, 'or')}, then a value, like 'age >= 18'."
        + (" Repeat --where for more." if flag == "--where" else "")
    )


def _exactly(text: str) -> Decimal | float | None:
    """The value of a number, with all the digits of a long identifier."""
    if re.fullmatch(r"-?[0-9]+", text):
        return Decimal(text)
    value = cells.number(text, ".")
    return cells.number(text, ",") if value is None else value


def _sortable(text: str) -> str:
    """A time like 9:30 with the zero that puts it before 10:30."""
    return text.zfill(5) if _CLOCK.fullmatch(text) else text


class Condition:
    """One test. It counts the rows that it meets, for the notes."""

    def __init__(self, columns: Columns, typed: str, flag: str = "--where") -> None:
        self._columns, self.typed, self._flag = columns, typed, flag
        self.column, self._sign, self._value = _parts(columns, typed, flag)
        if part := columns.file.names.date_part(self.column):
            self._value = calendar_label(part[0], self._value)
        self._compare, self._orders = COMPARISONS[self._sign], self._sign not in ("==", "!=")
        if not self._orders and cells.is_word(self._value):
            self._value = label_of(columns, self.column, self._value) or self._value
        self._number = _exactly(self._value)
        self.passed = self.failed = self.lacking = 0
        self._misplaced: str | None = None  # a label that its numbers would put on the other side
        if self._orders and (codes := columns.file.codes.get(self.column)):
            raise self._fault(
                f"value labels are not in the order of their text. Compare {quoted(codes)}, "
                "the numbers behind them, with a number."
            )
        if self._orders and self._number is None and typed.strip().endswith(self._value):
            self._refuse_second_column()
        self._period = self._typed_period()
        of_numbers = columns.kind(self.column) == "number" and self._period is None
        if of_numbers and _CLOCK.fullmatch(self._value):
            self._number = cells.number(f"{self._value}:00", ".")
        if of_numbers and self._number is None and self._orders:
            raise self._fault(f"{quoted(self.column)} holds numbers. Compare it with a number.")
        if of_numbers and cells.mark_shown(self._value) == "?":
            self._number = self._either_way()
        exact = self._number is not None and -EXACT_WHOLES < self._number < EXACT_WHOLES
        self._by_label = of_numbers and not self._orders and self._has_namesakes()
        self._by_value = of_numbers and exact and not self._by_label
        self.names_a_label = self._sign == "==" and self._number is None
        self.needs = quickest_type(columns, self.column) if self._by_value else pl.String

    def _fault(self, message: str) -> UsageError:
        return UsageError(f"{self._flag} {quoted(self.typed)}: {message}")

    def _refuse_second_column(self) -> None:
        if self._columns.file.names.matches(self._value):
            raise self._fault(
                f"a test compares a column with a value, but {quoted(self._value)} is a column "
                "too. If you mean that text, put it in quotes."
            )

    def _typed_period(self) -> Period | None:
        """The time that the value covers, if the column holds dates."""
        dates = self._columns.dates
        if not dates.holds(self.column):
            return None
        spellings = map(cells.tidy, self._columns.sample(self.column))
        # One of the file's own spellings can be matched without knowing which day it is.
        if not self._orders and dates.readings(self.column)[1:] and self._value in spellings:
            return None
        period = dates.period(self.column, self._value) if re.search("[0-9]", self._value) else None
        if period is None and self._orders:
            raise self._fault(f"{quoted(self.column)} holds dates. Write yours like 2024-03-31.")
        return period

    def _has_namesakes(self) -> bool:
        """Whether it equals labels that --by tells apart, like 1.1 and 1.10, or 7 and 007."""
        padded = any(map(_PADDED.fullmatch, [self._value, *self._columns.sample(self.column)]))
        if self._number is None or not (padded or self._number % 1):
            return False
        found: set[str | None] = set()
        for text in self._columns.file.texts(self.column):
            equal = lenient_numbers(self._columns, self.column, text) == float(self._number)
            spellings = text.filter(pl.Series(equal)).unique()
            found |= {label_of(self._columns, self.column, cell) for cell in spellings}
        return len(found) > 1 and label_of(self._columns, self.column, self._value) in found

    def _either_way(self) -> float | None:
        if "," in self._value:
            raise self._fault("the comma could be a decimal mark. Write it like 1234 or 1.234.")
        return cells.number(self._value, ".")

    def holds_for(self, label: str) -> bool:
        """Whether a label of the column passes."""
        value = self._value
        if self._period:
            format = self._columns.dates.format(self.column)
            days = format.days(pl.Series([label]), as_written=not self._period.zoned)
            return bool(self._compare(self._period.sides(days)[0], 0))
        if self._orders and (ranks := self._columns.ranks(self.column)):
            if value not in ranks:
                raise self._fault(f"compare it with {listed(map(quoted, ranks), 'or')}.")
            return bool(self._compare(ranks[label], ranks[value]))
        if self._by_label:
            return bool(self._compare(label, label_of(self._columns, self.column, value)))
        if self._number is not None and (number := _exactly(label)) is not None:
            return bool(self._compare(number, self._number))
        if self._orders and (date := next(filter(is_partial_date, (label, value)), None)):
            raise self._fault(
                f"dates like {quoted(date)} have no certain order. Write them like 2024-03-31."
            )
        if self._orders and self._number is not None and label[:1].isalpha():
            raise self._fault(
                f"{quoted(self.column)} holds labels like {quoted(label)}, which are neither above "
                "nor below a number. Choose among them with == or !=."
            )
        if is_outcome_word(value):
            label, value = outcome(label), outcome(value)
        holds = bool(self._compare(_sortable(label), _sortable(value)))
        if self._orders and not self._misplaced:
            by_value = self._compare(naturally(_sortable(label)), naturally(_sortable(value)))
            self._misplaced = label if by_value != holds else None
        return holds

    def narrow(self, chunk: Chunk, among: Mask) -> Mask:
        """Which of the rows `among` pass. A row that lacks the value passes no test."""
        part = chunk.cells[self.column]
        if period := self._period:
            days = np.full(len(among), np.nan)
            days[among] = read_days(
                self._columns, chunk.only(among), self.column, as_written=not period.zoned
            )
            present, holds = ~np.isnan(days), self._compare(period.sides(days), 0)
        elif self._by_value:
            values = lenient_numbers(self._columns, self.column, part)
            if self._orders and (words := np.isinf(values) & among).any():
                raise not_a_number(self._columns, chunk, self.column, int(words.argmax()))
            present, holds = ~np.isnan(values), self._compare(values, float(self._number or 0))
        else:
            labels = read_labels(self._columns, self.column, part)
            present = labels.codes >= 0
            holds = np.array([*map(self.holds_for, labels.values), False])[labels.codes]
        passing: Mask = among & present & holds
        self.passed += int(np.count_nonzero(passing))
        self.failed += int(np.count_nonzero(among & present & ~holds))
        self.lacking += int(np.count_nonzero(among & ~present))
        return passing

    def refusal(self) -> UsageError:
        """The error for a test that left no rows."""
        name, values = self._columns.file.name, self._columns.sample(self.column)
        shown = listed(map(quoted, in_order(set(map(cells.tidy, values)))), most=8)
        remedy = f"Its column has {shown}." if values else "Its column is empty."
        if self._number is not None and (codes := self._columns.file.codes.get(self.column)):
            remedy += f" The numbers behind them are in {quoted(codes)}."
        if self._value and self._columns.is_missing(self.column, self._value):
            remedy = f"If {quoted(self._value)} is a label, add --missing ''."
        return self._fault(f"this leaves no rows of {name}. {remedy}")

    def order_note(self) -> str | None:
        """Text order suits codes like C189, but not `week 10`."""
        if self._misplaced is None:
            return None
        first, second = map(quoted, sorted([self._misplaced, self._value]))
        return (
            f"--where {quoted(self.typed)} compares letter by letter, so {first} comes before "
            f"{second}. To go by their numbers, pad them with zeros, or leave out labels with !=."
        )

    def note(self) -> str | None:
        """What may surprise, once every row has been met."""
        test = f"--where {quoted(self.typed)}"
        if self._columns.is_missing(self.column, self._value):
            return None
        lacking = f"{counted(self.lacking, 'row')} with no value to test"
        if self._sign == "!=" and not self.failed:
            left_out = f"only {lacking}" if self.lacking else "nothing"
            return f"{test} left out {left_out}, since no row has {quoted(self._value)}."
        return f"{test} also left out {lacking}." if self.lacking else None


class Conditions:
    """All the tests, in the order typed. Making them takes a pass, which counts the rows."""

    def __init__(self, columns: Columns, tests: Sequence[str]) -> None:
        self._columns = columns
        self._tests = [Condition(columns, typed) for typed in tests]
        as_text = {test.column: pl.String for test in self._tests if test.needs == pl.String}
        self._needs: Wanted = {test.column: test.needs for test in self._tests} | as_text
        for chunk in columns.file.chunks(self._needs):
            self._keep(chunk)

    @property
    def name_an_absent_label(self) -> bool:
        """Whether the test that left no rows asks for a label, as `sex == Total` does."""
        return next((test.names_a_label for test in self._tests if not test.passed), False)

    def _keep(self, chunk: Chunk) -> Mask:
        keep = np.ones(len(chunk.rows), bool)
        for test in self._tests:
            keep = test.narrow(chunk, keep)
        return keep

    def applied(self, notes: list[str]) -> Columns:
        """The rows that pass. None at all is an error."""
        for test in self._tests:
            if not test.passed:
                raise test.refusal()
            for note in filter(None, (test.note(), test.order_note())):
                add_note(notes, note)
        return subset(self._columns, self._needs, self._keep)
