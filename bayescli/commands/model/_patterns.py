"""The doubts that only the rows of a table can raise, by their columns and their order."""

from collections.abc import Iterator

import numpy as np

from bayescli.commands.common.doubts import serial_finding, spread_finding
from bayescli.commands.model._remedies import Rewriter
from bayescli.core.arrays import Indices
from bayescli.core.checks.residuals import patterns
from bayescli.core.language.residuals import MOST_TANGENTS, WrittenResiduals
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.tables import Batch
from bayescli.report import Changes, Doubt

_MISLEADING = 1.5  # a variance that is too small by this factor


def checked_rows(batch: Batch, unknowns: int) -> tuple[CheckedRows, Indices]:
    """As many rows as a check needs, and their places in the batch."""
    rows, order = CheckedRows(), np.argsort(batch.rows)
    list(rows.watched([batch], min(unknowns, MOST_TANGENTS)))
    return rows, order[batch.rows.searchsorted(rows.batch.rows, sorter=order)]


def _advised(check: str, message: str, remedy: Changes | None, advice: str) -> Doubt:
    return Doubt(check, message if remedy else f"{message} {advice}", remedy)


def pattern_doubts(fit: WrittenResiduals, rows: CheckedRows, rewriter: Rewriter) -> Iterator[Doubt]:
    """A bend, serial errors and unequal spread."""
    bound, batch, name, table = rewriter.bound, rows.batch, fit.seen.name, rewriter.bound.table
    if table is None or (projection := fit.projection) is None:
        return
    used = bound.predictors(rewriter.seen)
    numbers = {c: batch.numbers[c] for c in used if c in batch.numbers}
    numbers = {column: x for column, x in numbers.items() if np.isfinite(x).all()}
    orders = rows.orders(table, fit.seen.values, numbers.values())
    found = patterns(projection, [*numbers.values()], orders, fit.signal)
    if found.bend:
        column = [*numbers][found.bend.column or 0]
        least = 2 if fit.has_slope(numbers[column]) else 1
        remedy = rewriter.with_polynomial(column, range(least, (found.degree or 5) + 1))
        message = f"{name} bends along {column} in a way that the model misses."
        yield _advised("curve", message, remedy, f"Add powers of {column} to its centre.")
    if found.serial:
        times = table.times(batch.rows, strict=False)
        is_series = times is None or len(np.unique(times)) == len(times)
        message = f"{serial_finding(found.serial)}, so the certainty is overstated."
        remedy = rewriter.autoregressive() if is_series else None
        advice = "Add a term for each time or stretch, or use `bayescli regress` with ar(1|g)."
        yield _advised("serial", message, remedy, advice)
    spread = None if fit.seen.law.is_whole or fit.dispersion.matters else found.spread(fit.centres)
    if spread and spread.understated > _MISLEADING:
        labels = {c: batch.labels[c].codes for c in used if c in batch.labels}
        remedy = rewriter.heteroscedastic(spread.log_sds, numbers, labels)
        message = f"{spread_finding(spread)}, beyond what the model allows."
        yield _advised("spread", message, remedy, "Let its spread depend on a column.")
