"""From a table and a design to the rows of a logistic, probit or Poisson model."""

from collections.abc import Iterator

from bayescli.core.arrays import Array
from bayescli.core.glm import GlmData
from bayescli.errors import InputError
from bayescli.inputs.arm_columns import are_counts
from bayescli.inputs.formulas import Design
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.source import Integers, add_note
from bayescli.phrases import counted, quoted


def _check(batch: Batch, design: Design, family: str, y: Array, size: str | None) -> None:
    if design.positive is not None:
        return
    response = design.model.response.expression.columns[0]
    whole = "a count, a whole number from 0 to 1e15"
    within = "" if design.response_name == response else f"such that {design.response_name} is "
    batch.require(are_counts(y), response, within + whole)
    if size is None:
        return
    sizes = batch.numbers[size]
    if family == "poisson":
        batch.require((sizes > 0) | ((sizes == 0) & (y == 0)), size, "an exposure above 0")
    else:
        batch.require(are_counts(sizes), size, whole)
        batch.require(y <= sizes, response, f"{within}at most the trials in {quoted(size)}")


def glm_data(
    design: Design,
    table: Table,
    family: str,
    size: str | None = None,
    rows: list[Integers] | None = None,
) -> GlmData:
    """Read the rows once. `size` names the column of trials, or for Poisson of exposures.

    The design has a binary response unless there are counts. The result's `centres` and `scales`
    apply to the design's working matrix, and fits come out in the typed columns' units. The
    numbers of the rows that were used are appended to `rows`.
    """

    def batches() -> Iterator[tuple[Array, Array, Array | None]]:
        empty = used = 0
        for x, y, batch in design.batches(table, [] if size is None else [size]):
            _check(batch, design, family, y, size)
            sizes = None if size is None else batch.numbers[size]
            kept = slice(None) if sizes is None or sizes.all() else sizes > 0
            used, empty = used + len(y[kept]), empty + len(y) - len(y[kept])
            if rows is not None:
                rows.append(batch.rows[kept])
            yield x[kept], y[kept], None if sizes is None else sizes[kept]
        if not used:
            raise InputError(f"Column {quoted(str(size))} is 0 in every row. Choose another.")
        if empty:
            note = f"Left out {counted(empty, 'row')} where {quoted(str(size))} is 0."
            add_note(table.notes, note)

    return GlmData.of_batches(
        family,
        batches(),
        design.column_names,
        intercept=design.has_intercept,
        basis=design.to_reported,
    )
