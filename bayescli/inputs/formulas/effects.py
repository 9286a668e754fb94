"""What --effect and --within ask of a model's columns, and the averages that answer it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from bayescli.core.arrays import Array, Mask
from bayescli.core.models.averages import Averages, Averaging, Expectation, Summand
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs import numbers
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import TermReader
from bayescli.inputs.formulas.rows import pieces
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import digits_to_separate, listed, number, quoted
from bayescli.progress import progress

_MOST_DISTINCT = 12  # values of a number, for --within to take each of them
# Half the step of a derivative, as a share of the column's sd. Near zero, where a logarithm or a
# root bends sharply, it shrinks with the value.
_STEP, _LEAST_STEP = 1e-5, 1e-8


@dataclass(frozen=True)
class ColumnRange:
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
    extent: ColumnRange | None = None
    dates: Mapping[float, str] = field(default_factory=dict)  # the spelling of values that are days

    @property
    def names(self) -> list[str]:
        """The values as results have them."""
        return [v if isinstance(v, str) else self._named(v, 15) for v in self.values]

    def _named(self, value: float, digits: int) -> str:
        return self.dates.get(value) or number(value, digits)

    def levels_in(self, batch: Batch) -> Iterator[tuple[str | float, Mask]]:
        """Each value with the rows that have it, unless the column is a number with many."""
        if self.extent is None:
            codes = batch.labels[self.column].recode(self.names)
            yield from ((name, codes == place) for place, name in enumerate(self.names))
        elif self.extent.distinct:
            yield from ((value, batch.numbers[self.column] == value) for value in self.values)

    @property
    def notes(self) -> list[str]:
        """On values that the data do not reach."""
        if self.extent is None:
            return []
        low, high = self.extent.low, self.extent.high
        pairs = zip(self.names, self.values, strict=True)
        outside = [name for name, value in pairs if not low <= float(value) <= high]
        note = (
            f"{self.column} runs from {self._named(low, 6)} to {self._named(high, 6)} in the data, "
            f"so the answer at {listed(outside, most=5)} rests on the model's shape alone."
        )
        return [note] if outside else []


def column_range(frame: Frame, table: Table, column: str) -> ColumnRange:
    """From one pass over the fitted rows."""
    low, high, moments, distinct = np.inf, -np.inf, Moments(), np.zeros(0)
    for batch in frame.read(table):
        values = batch.numbers[column]
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        moments = moments.including(values, batch.counts)
        if len(distinct) <= _MOST_DISTINCT:
            distinct = np.union1d(distinct, values)
    return ColumnRange(
        low, high, moments, distinct.tolist() if len(distinct) <= _MOST_DISTINCT else []
    )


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


def _numbers(frame: Frame, column: str, extent: ColumnRange, typed: str, flag: str) -> list[float]:
    try:
        values = list(dict.fromkeys(map(numbers.real, typed.split(","))))
    except InputError as error:
        raise UsageError(f"{flag} {column}: {error}") from error
    calls = (call for side in frame.sides for call in side.calls)
    shares = [call.kind.reach for call in calls if any(column in x.columns for x in call.numbers)]
    reach = min(shares, default=0) * (extent.high - extent.low)
    far = [value for value in values if not extent.low - reach <= value <= extent.high + reach]
    if far and shares:
        raise InputError(
            f"{flag}: {column} = {number(far[0], 15)} is too far outside the data for gp(), which "
            f"reaches from {number(extent.low - reach)} to {number(extent.high + reach)}."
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
    if setting.extent is None or not table.is_date(column):
        return setting
    days = [setting.extent.low, setting.extent.high, *map(float, setting.values)]
    return replace(setting, dates=dict(zip(days, table.iso(column, np.array(days)), strict=True)))


def _of_number(frame: Frame, table: Table, column: str, typed: str | None, flag: str) -> Setting:
    extent = column_range(frame, table, column)
    if typed is not None and table.is_date(column):
        typed = ",".join(
            repr(float(table.typed_day(column, day, flag))) for day in typed.split(",")
        )
    if typed is not None:
        return Setting(column, _numbers(frame, column, extent, typed, flag), extent)
    if extent.low == extent.high:
        raise InputError(f"{flag}: {quoted(column)} never varies in the rows used. Name another.")
    if flag == "--effect" and column in frame.stepped_columns and len(extent.distinct) != 2:
        ends = f"{column}={number(extent.low, 15)},{number(extent.high, 15)}"
        raise UsageError(
            f"The model has a step in {quoted(column)}, and so no slope. Compare values on each "
            f"side of it, like --effect {shlex.quote(ends)}."
        )
    if flag == "--effect":
        return Setting(column, extent.distinct if len(extent.distinct) == 2 else (), extent)
    if not extent.distinct:
        mean, sd = extent.moments.mean, extent.moments.sd
        usual = np.clip([mean - sd, mean, mean + sd], extent.low, extent.high)
        digits = digits_to_separate(usual[0], usual[2], 3)
        shown = [number(value, digits) for value in usual]
        shown = table.iso(column, usual) if table.is_date(column) else shown
        raise UsageError(
            f"{flag}: {quoted(column)} takes more than {_MOST_DISTINCT} values. Choose some, like "
            f"{flag} {column}={','.join(shown)}."
        )
    return Setting(column, extent.distinct, extent)


@dataclass(frozen=True)
class AskedEffect:
    """Of one column, within the levels of another if that is given."""

    setting: Setting
    within: Setting | None
    these_groups: bool = False

    def integrates(self, term: TermReader) -> bool:
        """Whether groups or a series stand for their population. Those asked about do not."""
        asked = [(setting.column,) for setting in (self.setting, self.within) if setting]
        return not (self.these_groups or term.numbers or term.by in asked)

    @property
    def is_slope(self) -> bool:
        """Whether it is a derivative, and not a comparison of values."""
        return not self.setting.values

    @property
    def strata(self) -> list[str]:
        """Like `dose=0.5`; or one without a name."""
        within = self.within
        return [""] if within is None else [f"{within.column}={name}" for name in within.names]

    @cached_property
    def cells(self) -> list[Mapping[str, str | float]]:
        """What is set for each average, stratum by stratum."""
        varied, within = self.setting, self.within
        outer = [{}] if within is None else [{within.column: value} for value in within.values]
        inner = [{varied.column: value} for value in varied.values] or [{}]
        return [stratum | cell for stratum in outer for cell in inner]


def estimable(
    frame: Frame, table: Table, effect: AskedEffect
) -> tuple[list[AskedEffect], list[str]]:
    """The parts of an effect that rest on no empty cell, and the names of the means that do."""
    lost = np.zeros(len(effect.cells), bool)
    for batch in frame.pieces(table) if frame.design.empty_cells else ():
        lost |= [frame.meets_empty_cell(batch, cell) for cell in effect.cells]
    if not lost.any():
        return [effect], []
    setting, within, names = effect.setting, effect.within, []
    strata: dict[tuple[bool, ...], list[int]] = {}
    for place, row in enumerate(lost.reshape(len(effect.strata), -1)):
        strata.setdefault(tuple(~row), []).append(place)
        each = [f"{setting.column}={name}" for name in setting.names] or [setting.column]
        names += [" | ".join(filter(None, [n, effect.strata[place]])) for n in compress(each, row)]
    parts = [
        replace(
            effect,
            setting=replace(setting, values=list(compress(setting.values, kept))),
            within=within and replace(within, values=[within.values[place] for place in places]),
        )
        for kept, places in strata.items()
        if any(kept)
    ]
    return parts, names


def _terms(frame: Frame, effect: AskedEffect, batch: Batch, place: int) -> Sequence[Summand]:
    cell, column, extent = effect.cells[place], effect.setting.column, effect.setting.extent
    if not effect.is_slope or extent is None:
        return [(frame.inputs_with(batch, cell), 1.0)]
    x, sd = batch.numbers[column], extent.moments.sd
    step = np.maximum(np.clip(_STEP * abs(x), _LEAST_STEP * sd, _STEP * sd), 2 * abs(np.spacing(x)))
    above, below = x + step, x - step
    ends: list[tuple[Array, int]] = [(above, 1), (below, -1)]
    return [
        (frame.inputs_with(batch, {**cell, column: at}), by / (above - below)) for at, by in ends
    ]


def averaged(
    frame: Frame,
    table: Table,
    n: int,
    posterior: RegressionPosterior,
    effect: AskedEffect,
    expectation: Expectation | None,
    joined: bool = False,
) -> Averages:
    """One pass over the `n` rows. The quantities run over strata, then values, then categories."""
    integrated = [effect.integrates(reader) for reader in frame.all_readers]
    if table.weight is not None:
        n = sum(batch.size for batch in frame.read(table))
    averaging = Averaging(posterior, expectation, len(effect.cells), n, integrated, joined)
    weighed = frame.size is not None and frame.family.takes in ("trials", "exposure")
    with progress("Averaging", n) as advance:
        for whole in frame.read(table):
            for batch in pieces(whole, len(frame.design.column_names)):
                weights = batch.weights * (batch.numbers[str(frame.size)] if weighed else 1)
                averaging.add(weights, partial(_terms, frame, effect, batch))
                advance(batch.size)
    return averaging.result()
