"""Two columns of results on the same items, in flat memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.moments import Moments
from bayescli.errors import UsageError
from bayescli.inputs.arm_columns import Measurements
from bayescli.inputs.arrangement import Arrangement, Ordering, numbered
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import quoted


@dataclass
class Pairs:
    """The differences, the second column minus the first, and how often each sign occurs."""

    columns: tuple[str, str]
    positives: dict[str, str]
    two_valued: bool
    gaps: Measurements  # as one arm, with no name
    higher: int = 0
    lower: int = 0
    _first: Moments = field(default_factory=Moments)
    _largest_value: float = 0.0
    _extremes: list[tuple[float, str]] = field(default_factory=list)

    def add(
        self,
        first: Array,
        second: Array,
        keys: Array | None,
        weights: Array | None,
        name_of: Callable[[int], str],
    ) -> None:
        """Take more items, each as often as its weight says."""
        gaps = second - first
        self.gaps.add("", gaps, keys, weights, results=[first, second])
        self._first = self._first.including(first, weights)
        self.higher += int(np.sum((gaps > 0) * (1 if weights is None else weights)))
        self.lower += int(np.sum((gaps < 0) * (1 if weights is None else weights)))
        self._largest_value = max(self._largest_value, abs(first).max(), abs(second).max())
        ends = [(float(gaps[row]), name_of(int(row))) for row in (gaps.argmin(), gaps.argmax())]
        self._extremes = [pick(self._extremes + ends) for pick in (min, max)]

    @property
    def differences(self) -> Moments:
        """Of all the items."""
        return self.gaps.moments[""]

    @property
    def means(self) -> tuple[float, float]:
        """The mean of each column."""
        return self._first.mean, self._first.mean + self.differences.mean

    @property
    def alike(self) -> bool:
        """Whether the differences are all the same, but for rounding."""
        (least, _), (most, _) = self._extremes
        return bool(most - least <= 2 * np.spacing(self._largest_value))

    def largest_share(self) -> tuple[float, str]:
        """The part of the differences' variance that is due to one item, and where that is."""
        sample = self.differences
        square, place = max(((gap - sample.mean) ** 2, where) for gap, where in self._extremes)
        return square / sample.sum_of_squares if square else 0.0, place


def _two_columns(table: Table, typed: str) -> tuple[str, str]:
    # A column's own name may hold a comma, so try every place.
    halves = [(typed[: m.start()], typed[m.end() :]) for m in re.finditer(",", typed)]
    known = [half for half in halves if all(map(table.has, half))]
    if not known and len(halves) != 1:
        raise UsageError(f"--columns needs two columns, like old,new, but is {quoted(typed)}.")
    first, second = (table.column(name.strip(), "--columns") for name in (known or halves)[0])
    if first == second:
        raise UsageError(f"--columns names {quoted(first)} twice. Give two different columns.")
    return first, second


@lru_cache(maxsize=1)  # every group of --by gets the same model, and asks again
def _kinds(
    whole: Table, columns: tuple[str, str], typed: str | None
) -> tuple[dict[str, str], bool]:
    """Any positive labels, and whether both columns are two-valued."""
    labelled = [c for c in columns if typed is not None or whole.kind(c) == "label"]
    positives = {column: whole.positive_label(column, typed) for column in labelled}
    bits = [c in positives or {*whole.levels(c, most=2)} <= {"0", "1"} for c in columns]
    if positives and not all(bits):
        raise UsageError(
            f"Column {quoted(columns[bits.index(False)])} holds numbers, but the other has two "
            "labels. Give two columns of the same kind."
        )
    return positives, all(bits)


def _add_units(pairs: Pairs, batch: Batch, unit: str) -> None:
    """Each unit's mean results are one item."""
    names, units = numbered(batch.raw[unit])
    rows = np.bincount(units, batch.weights)
    first, second = (
        np.bincount(units, batch.weights * batch.in_range(column)) / rows
        for column in pairs.columns
    )
    pairs.two_valued &= bool(rows.max() == 1)
    pairs.add(first, second, None, None, lambda place: f"{unit} {quoted(names[place])}")


def read_pairs(
    sources: Sources, options: Ordering, typed: str, positive: str | None, unit: str | None
) -> Pairs:
    """The items that have both results. The whole table decides their kind."""
    table = sources.table()
    columns = _two_columns(table, typed)
    arrangement = Arrangement(table, options, None, columns)
    kinds = _kinds(sources.whole_table(), columns, positive)
    pairs = Pairs(columns, *kinds, Measurements(arrangement.checks))
    numbers = [column for column in columns if column not in pairs.positives]
    if unit is not None:
        unit = table.column(unit, "--unit")
        batch = table.read(
            numbers=numbers, binary=pairs.positives, raw=[unit], complete=[unit], weighted=True
        )
        _add_units(pairs, batch, unit)
        return pairs
    for batch, keys in arrangement.batches(numbers=numbers, binary=pairs.positives):
        first, second = map(batch.in_range, columns)
        pairs.add(first, second, keys, batch.counts, batch.where)
    return pairs
