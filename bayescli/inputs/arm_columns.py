"""The totals and moments of arms whose rows are in a table, in flat memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.core.arrays import Array, Indices, are_counts, floats
from bayescli.core.comparison.cells import Cells
from bayescli.core.comparison.repairs import CellChecks, Repairs, repair_samples
from bayescli.core.comparison.strata import overlap
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arms import MOST_ARMS
from bayescli.inputs.arrangement import Arrangement
from bayescli.inputs.numbers import MAX_COUNT
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import in_order
from bayescli.phrases import quoted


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


def arms_in(batch: Batch, group: str, seen: Iterable[str]) -> tuple[list[str], Indices]:
    """A batch's arms and each row's place among them. With those `seen` there is a limit."""
    labels = batch.labels[group]
    if len({*seen, *labels.values}) > MOST_ARMS:
        raise UsageError(
            f"Column {quoted(group)} has more than the limit of {MOST_ARMS:,} arms. Choose another "
            "--group, or use `bayescli hierarchical` for many groups."
        )
    return labels.values, labels.codes


def rows_by_arm(names: Sequence[str], codes: Indices) -> dict[str, Indices]:
    """The rows of each arm that has any. Those with the code -1 have no arm."""
    arms = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    return {name: rows for name, rows in arms.items() if len(rows)}


def taken(column: NDArray[Any] | None, rows: Indices) -> NDArray[Any] | None:
    """Some rows of a column, if there is one."""
    return None if column is None else column.take(rows)


@dataclass(frozen=True)
class ArmTotals:
    """Each arm's count and size, in sorted order, and what its rows show beyond those totals."""

    totals: dict[str, tuple[float, ...]]
    dispersions: list[Dispersion]
    cells: Cells | None

    @property
    def may_hide_segments(self) -> bool:
        """Whether the rows are overdispersed, and their periods do not tell them all apart."""
        told_apart = (
            self.cells is not None and self.cells.rows.max() == 1 and overlap(self.cells.rows)
        )
        return not told_apart and sum(self.dispersions, Dispersion()).matters


def arm_totals(
    arrangement: Arrangement, group: str, used: list[str], binomial: bool, positive: str | None
) -> ArmTotals:
    """From a column of counts and one of sizes; or from one of counts or of `positive` outcomes."""
    totals: dict[str, Array] = {}
    cells, tally = arrangement.checks.tally(), DispersionTally(binomial)
    request: Any = {"numbers": used} if positive is None else {"binary": {used[0]: positive}}
    for batch, keys in arrangement.batches(labels=[group], **request):
        if used[1:]:
            counts, sizes = (binomial_in if binomial else poisson_in)(batch, *used)
        else:
            counts = batch.numbers[used[0]] if binomial else counts_in(batch, used[0])
            sizes = np.ones(batch.size)
        weights = batch.counts
        names, codes = arms_in(batch, group, totals)
        if positive is None:  # single trials cannot be overdispersed
            tally.add(counts, sizes, codes, names, weights)
        if keys is None:
            summed = [weights, *(c if weights is None else weights * c for c in (sizes, counts))]
            sums = floats([np.bincount(codes, column, len(names)) for column in summed])
        else:
            sums = cells.add(keys, codes, names, [sizes, counts], weights)
        for code in np.flatnonzero(np.bincount(codes) if batch.weighted else sums[0]):
            totals[names[code]] = totals.get(names[code], 0) + sums[[2, 1], code]
    arms = in_order(totals)
    by_arm = {arm: tuple(totals[arm].tolist()) for arm in arms}
    return ArmTotals(
        by_arm, tally.by_arm(arms), cells.cells(arms) if arrangement.has_keys else None
    )


def _measurements(batch: Batch, column: str, logs: bool) -> Array:
    values = batch.in_range(column)
    if logs and (values <= 0).any():
        index = int(np.argmax(values <= 0))
        raise InputError(
            f"{batch.where(index)}, column {quoted(column)}: must be above 0 for --log, but is "
            f"{values[index]:g}. Keep such rows, since dropping them would bias the answer: leave "
            "out --log, or use `bayescli compare metrics`, which suits revenue with zeros."
        )
    return np.log(values) if logs else values


class Measurements:
    """Each arm's moments, and cells of the sums of its values and squares from an origin."""

    def __init__(self, checks: CellChecks) -> None:
        self.moments: dict[str, Moments] = {}
        self._checks, self._tally, self._has_keys = checks, checks.tally(), True
        self._origins: dict[str, float] = {}
        self._rows = 0

    def add(
        self,
        arm: str,
        values: Array,
        keys: Array | None,
        weights: Array | None,
        within: Array | None = None,
        results: Sequence[Array] = (),
    ) -> None:
        """Take more of an arm's values, which may be differences of two `results`.

        Or they are means of as many units as their weights, with a variance `within`.
        """
        moments = self.moments.get(arm, Moments()).including(values, weights)
        if within is not None and weights is not None:
            total = moments.sum_of_squares + float(within @ weights)
            moments = replace(moments, sum_of_squares=total)
        self.moments[arm] = moments
        self._has_keys &= keys is not None
        if keys is not None:
            values = values - self._origins.setdefault(arm, float(values[0]))
            squares = values * values if within is None else values * values + within
            self._tally.add(keys, 0, [arm], [values, squares, *results], weights)

    def add_file(self, arm: str, table: Table, column: str | None, logs: bool) -> None:
        """Take an arm's own file, whose rows follow those of the files before it."""
        name = table.column(column, "--column")
        for batch in table.batches(numbers=[name], weighted=True):
            keys = None if batch.weighted else self._rows + np.arange(float(batch.size))
            self.add(arm, _measurements(batch, name, logs), keys, batch.counts)
            self._rows += batch.size

    def repaired(self, arms: Sequence[str], baseline: str) -> tuple[list[Moments], Repairs]:
        """The independent samples that would tell as much. That needs a key for every row."""
        samples = [self.moments[arm] for arm in arms]
        if not (cells := self._tally.cells(arms) if self._has_keys else None):
            return samples, Repairs()
        return repair_samples(samples, cells, arms.index(baseline), self._checks)


def arm_moments(arrangement: Arrangement, group: str, column: str, logs: bool) -> Measurements:
    """For each label of `group`, the values of a column or their logarithms."""
    found = Measurements(arrangement.checks)
    for batch, keys in arrangement.batches(numbers=[column], labels=[group]):
        values = _measurements(batch, column, logs)
        for arm, rows in rows_by_arm(*arms_in(batch, group, found.moments)).items():
            found.add(arm, values[rows], taken(keys, rows), taken(batch.counts, rows))
    return found


def arm_summaries(arrangement: Arrangement, group: str, mean: str, sd: str, n: str) -> Measurements:
    """For each label of `group`, its rows of summaries. SQL gives no sd for a single unit."""
    found = Measurements(arrangement.checks)
    needed = arrangement.table.read(numbers=[mean, n], labels=[group], weighted=True).rows
    batches = arrangement.batches(numbers=[mean, sd, n], labels=[group], drop_missing=False)
    for every, every_key in batches:
        complete = np.flatnonzero(np.isin(every.rows, needed))
        batch, keys = every.part(complete), taken(every_key, complete)
        means, sizes = batch.in_range(mean), counts_in(batch, n)
        batch.require(sizes > 0, n, "at least 1")
        sds = np.where(sizes == 1, 0, batch.numbers[sd])
        batch.require(sds >= 0, sd, "a number from 0 up, unless the row has only one unit")
        batch.require((sds == 0) | (sds > 1e-140) & (sds < 1e140), sd, "0, or 1e-140 to 1e140")
        # Copies of a row make one of more units, with the same spread about its mean.
        copies, within = sizes * batch.weights, (1 - 1 / sizes) * sds * sds
        for arm, rows in rows_by_arm(*arms_in(batch, group, found.moments)).items():
            found.add(arm, means[rows], taken(keys, rows), copies[rows], within[rows])
    refuse_excess(moments.n for moments in found.moments.values())
    return found
