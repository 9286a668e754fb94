"""`--weight`: rows that each stand for many."""

import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from bayescli.core.arrays import Mask
from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.batch import Batch
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.source import Chunk, add_note
from bayescli.inputs.tables.values import cell_at, quickest_type, read_numbers
from bayescli.inputs.tables.views import subset
from bayescli.phrases import counted, number, quoted

MAX_TOTAL_WEIGHT = 10**15
# Commands that need a row for each observation take about a gigabyte a column at this many.
MAX_REPEATED_ROWS = 10**8
# Not `weight`, which in a short table is more often a measurement.
_COUNT_NAME = re.compile(r"counts?|count\(.*\)|cnt|freq|frequency|n|tally|cases", re.IGNORECASE)
# These are as often an exposure, unless the only other column holds the values that they count.
_COUNTED = re.compile(
    r"respondents|responses|people|patients|students|users|customers|votes|number|n_.+|.+_count",
    re.IGNORECASE,
)


def weighed_rows(columns: Columns, weight: str, notes: list[str]) -> Columns:
    """The rows whose weight is above 0, once every weight is known to be a count."""
    needs = {weight: quickest_type(columns, weight)}
    total, rows, lacking, kept = 0.0, 0, 0, 0
    for chunk in columns.file.chunks(needs):
        weights = read_numbers(columns, chunk, weight)
        if (unfit := (weights < 0) | (weights % 1 > 0)).any():
            index = int(unfit.argmax())
            raise UsageError(
                f"{columns.file.where(chunk.places[index])}, column {quoted(weight)}: "
                "--weight needs the number of rows that each row stands for, a whole number from "
                f"0, but this is {quoted(cell_at(columns, weight, int(chunk.rows[index])))}. "
                "Sampling weights and shares are not counts, and cannot be used."
            )
        total += float(np.nansum(weights.clip(max=1e150)))
        rows, kept = rows + len(weights), kept + int((weights > 0).sum())
        lacking += int(np.isnan(weights).sum())
    if not kept:
        raise UsageError(
            f"{columns.file.name} has no row with a weight above 0 in {quoted(weight)}. "
            "Check the column given to --weight."
        )
    if total > MAX_TOTAL_WEIGHT:
        raise UsageError(
            f"The weights in {quoted(weight)} add up to {number(total)}, past the limit of "
            f"{number(MAX_TOTAL_WEIGHT)}. Check the column given to --weight."
        )
    if lacking:
        add_note(notes, f"Dropped {lacking:,} of {counted(rows, 'row')} with no weight.")

    def counts(chunk: Chunk) -> Mask:
        return read_numbers(columns, chunk, weight) > 0

    return columns if kept == rows else subset(columns, needs, counts)


def repeated(batch: Batch, so_far: int) -> Iterator[Batch]:
    """Each row as often as its weight says, in batches of the usual size."""
    if so_far > MAX_REPEATED_ROWS:
        raise UsageError(
            f"The counts of --weight add up to more than {MAX_REPEATED_ROWS:,}, the limit for an "
            "analysis that takes observations one by one. Use fewer rows, with --where."
        )
    width = len(batch.numbers) + len(batch.labels) + len(batch.raw)
    step = max(1, source.BATCH_CELLS // (width + 3))
    ends = np.cumsum(batch.weights.astype(np.int64))
    for start in range(0, int(ends[-1]), step):
        first, last = np.searchsorted(ends, [start, start + step - 1], "right")
        copies = np.diff(ends[first : last + 1].clip(max=start + step), prepend=start)
        yield batch.written_out(np.repeat(np.arange(first, first + len(copies)), copies))


def counts_column(columns: Columns, used: Collection[str], only_labels: bool) -> str | None:
    """The unused column, if any, that makes a short table look like one of counts.

    Such a table has one row for each combination of the other columns' values.
    """
    file = columns.file
    named = [name for name in columns.in_use if name not in columns.unnamed]
    unused = [name for name in named if name not in used]
    if not file.small or len(file.head) < 2:
        return None
    for name in unused:
        says_so = bool(_COUNT_NAME.fullmatch(name) or (not named[2:] and _COUNTED.fullmatch(name)))
        if not says_so and not (unused == [name] and (only_labels or len(named) > 2)):
            continue
        others = [[row[file.names.position[c]] for row in file.head] for c in named if c != name]
        combinations = math.prod(len(set(cells)) for cells in others)
        crossed = combinations <= len(file.head) * (10 if says_so else 1.5)
        crossed &= len(others) == 1 or all(len(set(cells)) < len(cells) for cells in others)
        once = len(set(zip(*others, strict=True))) == len(file.head)
        if crossed and once and _are_counts(columns.sample(name), len(file.head)):
            return name
    return None


def _are_counts(sample: list[str], rows: int) -> bool:
    """Whole numbers, but neither an outcome nor the numbers of the rows."""
    digits = [cell.strip().replace(",", "") for cell in sample]
    if len(digits) < rows or not all(cell.isdecimal() and len(cell) < 10 for cell in digits):
        return False
    counts = np.array([int(cell) for cell in digits])
    return bool(counts.max() > 1 and (np.diff(counts) != 1).any())
