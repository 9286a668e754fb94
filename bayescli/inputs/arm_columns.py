"""The totals and moments of arms whose rows are in a table, in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from bayescli.core._counts import are_counts
from bayescli.core._dispersion import DispersionTally
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arms import MOST_ARMS
from bayescli.inputs.numbers import MAX_COUNT
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import in_order
from bayescli.phrases import quoted

T = TypeVar("T")


def counts_in(batch: Batch, column: str) -> Array:
    """A column that must hold counts."""
    values = batch.numbers[column]
    batch.require(are_counts(values), column, "a whole number from 0 to 1e15")
    return values


def binomial_in(batch: Batch, successes: str, trials: str) -> tuple[Array, Array]:
    """Two columns of counts, the first no greater than the second."""
    hits, tries = counts_in(batch, successes), counts_in(batch, trials)
    batch.require(hits <= tries, successes, f"no more than column {quoted(trials)}")
    return hits, tries


def poisson_in(batch: Batch, events: str, exposure: str) -> tuple[Array, Array]:
    """A column of counts, and one of the exposures in which they happened."""
    counts, exposures = counts_in(batch, events), batch.numbers[exposure]
    possible = (exposures > 0) | ((exposures == 0) & (counts == 0))
    batch.require(possible & (exposures < 1e150), exposure, "above 0 and below 1e150")
    return counts, exposures


def refuse_excess(counts: Iterable[float]) -> None:
    """Refuse totals past the limit on counts."""
    if max(counts) > MAX_COUNT:
        raise InputError("The rows add up to more than the limit of 1e15. Check the columns.")


def _sorted(found: dict[str, T]) -> dict[str, T]:
    return {name: found[name] for name in in_order(found)}


def arms_in(batch: Batch, group: str, seen: Iterable[str]) -> tuple[list[str], Indices]:
    """A batch's arms and each row's place among them. With those `seen` there is a limit."""
    labels = batch.labels[group]
    if len({*seen, *labels.values}) > MOST_ARMS:
        raise UsageError(
            f"Column {quoted(group)} has more than the limit of {MOST_ARMS:,} arms. Choose another "
            "--group, or use `bayescli hierarchical` for many groups."
        )
    return labels.values, labels.codes


def arm_totals(
    rows: Iterator[tuple[Batch, tuple[Array, Array]]],
    group: str,
    tally: DispersionTally | None = None,
) -> dict[str, tuple[float, ...]]:
    """For each label of `group`, in sorted order, the sums of the counts and of the sizes."""
    totals: dict[str, Array] = {}
    for batch, columns in rows:
        names, codes = arms_in(batch, group, totals)
        if tally is not None:
            tally.add(*columns, codes, names)
        sums = floats([np.bincount(codes, column, len(names)) for column in columns])
        for code in np.flatnonzero(np.bincount(codes)):
            totals[names[code]] = totals.get(names[code], 0) + sums[:, code]
    return {name: tuple(sums.tolist()) for name, sums in _sorted(totals).items()}


def pair_totals(
    table: Table,
    group: str,
    columns: tuple[str, str],
    read: Callable[[Batch, str, str], tuple[Array, Array]],
    tally: DispersionTally,
) -> dict[str, tuple[float, ...]]:
    """`arm_totals` of two columns, which `read` checks."""
    batches = table.batches(numbers=columns, labels=[group])
    return arm_totals(((batch, read(batch, *columns)) for batch in batches), group, tally)


def _measurements(batch: Batch, column: str, logs: bool) -> Array:
    values = batch.moderate(column)
    if logs and (values <= 0).any():
        index = int(np.argmax(values <= 0))
        raise InputError(
            f"{batch.where(index)}, column {quoted(column)}: must be above 0 for --log, but is "
            f"{values[index]:g}. Keep such rows, since dropping them would bias the answer: leave "
            "out --log, or use `bayescli compare metrics`, which suits revenue with zeros."
        )
    return np.log(values) if logs else values


def file_moments(table: Table, column: str | None, logs: bool) -> Moments:
    """The moments of a whole column, or of its logarithms."""
    name, moments = table.column(column, "--column"), Moments()
    for batch in table.batches(numbers=[name]):
        moments = moments.including(_measurements(batch, name, logs))
    return moments


def arm_moments(table: Table, group: str, column: str, logs: bool) -> dict[str, Moments]:
    """For each label of `group`, in sorted order, the moments of a column or of its logarithms."""
    found: dict[str, Moments] = {}
    for batch in table.batches(numbers=[column], labels=[group]):
        names, codes = arms_in(batch, group, found)
        values = _measurements(batch, column, logs)
        for code in np.flatnonzero(np.bincount(codes)):
            found[names[code]] = found.get(names[code], Moments()).including(values[codes == code])
    return _sorted(found)


def _pooled(first: Moments, second: Moments) -> Moments:
    n, gap = first.n + second.n, second.mean - first.mean
    share = second.n / n
    squares = first.sum_of_squares + second.sum_of_squares + first.n * share * gap * gap
    return Moments(n, first.mean + share * gap, squares)


def _summary_rows(table: Table, group: str, mean: str, sd: str, n: str) -> Iterator[Batch]:
    """The rows with an arm, a mean and a count. SQL gives no sd for a single unit."""
    needed = table.read(numbers=[mean, n], labels=[group]).rows
    for batch in table.batches(numbers=[mean, sd, n], labels=[group], drop_missing=False):
        yield batch.part(np.flatnonzero(np.isin(batch.rows, needed)))


def arm_summaries(table: Table, group: str, mean: str, sd: str, n: str) -> dict[str, Moments]:
    """For each label of `group`, in sorted order, its rows of summaries pooled into one."""
    found: dict[str, Moments] = {}
    for batch in _summary_rows(table, group, mean, sd, n):
        names, codes = arms_in(batch, group, found)
        means, sizes = batch.moderate(mean), counts_in(batch, n)
        batch.require(sizes > 0, n, "at least 1")
        sds = np.where(sizes == 1, 0, batch.numbers[sd])
        batch.require(sds >= 0, sd, "a number from 0 up, unless the row has only one unit")
        batch.require((sds == 0) | (sds > 1e-140) & (sds < 1e140), sd, "0, or 1e-140 to 1e140")
        rows = codes, sizes, means, (sizes - 1) * sds * sds
        for code, size, centre, squares in zip(*(row.tolist() for row in rows), strict=True):
            before = found.get(names[code], Moments())
            found[names[code]] = _pooled(before, Moments(int(size), centre, squares))
    refuse_excess(moments.n for moments in found.values())
    return _sorted(found)
