"""Two columns of results on the same items, in flat memory."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from bayescli.core.moments import Moments
from bayescli.errors import UsageError
from bayescli.inputs.tables import Batch, Table
from bayescli.phrases import quoted


@dataclass
class Pairs:
    """The differences, the second column minus the first, and how often each sign occurs."""

    columns: tuple[str, str]
    positives: dict[str, str]
    two_valued: bool
    differences: Moments = field(default_factory=Moments)
    higher: int = 0
    lower: int = 0
    _first: Moments = field(default_factory=Moments)
    _largest_value: float = 0.0
    _extremes: list[tuple[float, str]] = field(default_factory=list)

    def add(self, batch: Batch) -> None:
        """Take more items."""
        first, second = map(batch.moderate, self.columns)
        gaps = second - first
        self.differences, self._first = (
            self.differences.including(gaps),
            self._first.including(first),
        )
        self.higher += int((gaps > 0).sum())
        self.lower += int((gaps < 0).sum())
        self._largest_value = max(self._largest_value, abs(first).max(), abs(second).max())
        ends = [(float(gaps[row]), batch.where(int(row))) for row in (gaps.argmin(), gaps.argmax())]
        self._extremes = [pick(self._extremes + ends) for pick in (min, max)]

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


def read_pairs(table: Table, whole: Table, typed: str, positive: str | None) -> Pairs:
    """The items of `table` that have both results. The `whole` table decides their kind."""
    columns = _two_columns(table, typed)
    pairs = Pairs(columns, *_kinds(whole, columns, positive))
    numbers = [column for column in columns if column not in pairs.positives]
    for batch in table.batches(numbers=numbers, binary=pairs.positives):
        pairs.add(batch)
    return pairs
