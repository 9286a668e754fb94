"""The columns that --effect and --within name, and the values that they are set to."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayescli.core.arrays import Mask
from bayescli.core.models.terms.curve import REACH
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs import numbers
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import digits_to_separate, listed, number, quoted

_MOST_DISTINCT = 12  # values of a number, for --within to take each of them


@dataclass(frozen=True)
class Spread:
    """Of a number in the fitted rows. `distinct` is empty if it takes many values."""

    low: float
    high: float
    moments: Moments
    distinct: Sequence[float]


@dataclass(frozen=True)
class Setting:
    """A column and its values. A number without values is asked for its slope."""

    column: str
    values: Sequence[str | float]
    spread: Spread | None = None
    dates: Mapping[float, str] = field(default_factory=dict)  # the spelling of values that are days

    @property
    def names(self) -> list[str]:
        """The values as results have them."""
        return [v if isinstance(v, str) else self._named(v, 15) for v in self.values]

    def _named(self, value: float, digits: int) -> str:
        return self.dates.get(value) or number(value, digits)

    def levels_in(self, batch: Batch) -> Iterator[tuple[str | float, Mask]]:
        """Each value with the rows that have it, unless the column is a number with many."""
        if self.spread is None:
            codes = batch.labels[self.column].recode(self.names)
            yield from ((name, codes == place) for place, name in enumerate(self.names))
        elif self.spread.distinct:
            yield from ((value, batch.numbers[self.column] == value) for value in self.values)

    @property
    def notes(self) -> list[str]:
        """On values that the data do not reach."""
        if self.spread is None:
            return []
        low, high = self.spread.low, self.spread.high
        pairs = zip(self.names, self.values, strict=True)
        outside = [name for name, value in pairs if not low <= float(value) <= high]
        note = (
            f"{self.column} runs from {self._named(low, 6)} to {self._named(high, 6)} in the data, "
            f"so the answer at {listed(outside, most=5)} rests on the model's shape alone."
        )
        return [note] if outside else []


def _spread(frame: Frame, table: Table, column: str) -> Spread:
    low, high, moments, distinct = np.inf, -np.inf, Moments(), np.zeros(0)
    for batch in frame.read(table):
        values = batch.numbers[column]
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        moments = moments.including(values)
        if len(distinct) <= _MOST_DISTINCT:
            distinct = np.union1d(distinct, values)
    return Spread(low, high, moments, distinct.tolist() if len(distinct) <= _MOST_DISTINCT else [])


def _levels(column: str, levels: Sequence[str], typed: str | None, flag: str) -> Sequence[str]:
    if typed is None:
        return levels
    chosen = [typed] if typed in levels else [word.strip() for word in typed.split(",")]
    for level in chosen:
        if level not in levels:
            raise InputError(
                f"{flag}: {quoted(column)} has no level {quoted(level)} in the rows used. "
                f"Choose {listed(map(quoted, levels), 'or')}."
            )
    return list(dict.fromkeys(chosen))


def _numbers(frame: Frame, column: str, spread: Spread, typed: str, flag: str) -> list[float]:
    try:
        values = list(dict.fromkeys(map(numbers.real, typed.split(","))))
    except InputError as error:
        raise UsageError(f"{flag} {column}: {error}") from error
    reach = REACH * (spread.high - spread.low)
    far = [value for value in values if not spread.low - reach <= value <= spread.high + reach]
    if far and any(column in curve.columns for curve in frame.curves):
        raise InputError(
            f"{flag}: {column} = {number(far[0], 15)} is too far outside the data for gp(), which "
            f"reaches from {number(spread.low - reach)} to {number(spread.high + reach)}."
        )
    return values


def setting_of(frame: Frame, table: Table, text: str, flag: str) -> Setting:
    """From `COL` or `COL=a,b`. A column whose own name holds the sign wins."""
    name, sign, rest = (text, "", "") if table.has(text) else text.partition("=")
    typed = rest.strip() if sign else None
    known = frame.settable_columns
    column = table.column(name.strip(), flag) if table.has(name.strip()) else name.strip()
    if column not in known:
        choices = f"Choose {listed(map(quoted, known), 'or')}, or add" if known else "Add"
        raise UsageError(
            f"{flag}: {quoted(column)} is not a column that the model predicts from. "
            f"{choices} a column to the formula."
        )
    if (levels := frame.levels_of(column)) is not None:
        return Setting(column, _levels(column, levels, typed, flag))
    setting = _of_number(frame, table, column, typed, flag)
    if setting.spread is None or not table.is_date(column):
        return setting
    days = [setting.spread.low, setting.spread.high, *map(float, setting.values)]
    return replace(setting, dates=dict(zip(days, table.iso(column, np.array(days)), strict=True)))


def _of_number(frame: Frame, table: Table, column: str, typed: str | None, flag: str) -> Setting:
    spread = _spread(frame, table, column)
    if typed is not None and table.is_date(column):
        typed = ",".join(
            repr(float(table.typed_day(column, day, flag))) for day in typed.split(",")
        )
    if typed is not None:
        return Setting(column, _numbers(frame, column, spread, typed, flag), spread)
    if spread.low == spread.high:
        raise InputError(f"{flag}: {quoted(column)} never varies in the rows used. Name another.")
    if flag == "--effect" and column in frame.stepped_columns and len(spread.distinct) != 2:
        ends = f"{column}={number(spread.low, 15)},{number(spread.high, 15)}"
        raise UsageError(
            f"The model has a step in {quoted(column)}, and so no slope. Compare values on each "
            f"side of it, like --effect {shlex.quote(ends)}."
        )
    if flag == "--effect":
        return Setting(column, spread.distinct if len(spread.distinct) == 2 else (), spread)
    if not spread.distinct:
        mean, sd = spread.moments.mean, spread.moments.sd
        usual = np.clip([mean - sd, mean, mean + sd], spread.low, spread.high)
        digits = digits_to_separate(usual[0], usual[2], 3)
        shown = [number(value, digits) for value in usual]
        shown = table.iso(column, usual) if table.is_date(column) else shown
        raise UsageError(
            f"{flag}: {quoted(column)} takes more than {_MOST_DISTINCT} values. Choose some, like "
            f"{flag} {column}={','.join(shown)}."
        )
    return Setting(column, spread.distinct, spread)
