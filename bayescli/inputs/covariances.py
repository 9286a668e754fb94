"""A prior's covariance matrix, from a table."""

from collections.abc import Sequence

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.errors import UsageError
from bayescli.inputs.tables import Table
from bayescli.phrases import counted, listed, quoted


def _order(found: Sequence[str | None], names: Sequence[str], table: Table) -> list[int]:
    place = {label: index for index, label in enumerate(found)}
    if set(place) != set(names):
        raise UsageError(
            f"--prior-cov: {table.name} names {listed(quoted(str(label)) for label in found)}, but "
            f"the coefficients are {listed(map(quoted, names))}. Use those names, or none."
        )
    return [place[name] for name in names]


def _require_covariance(matrix: Array, table: Table) -> None:
    sds = np.sqrt(abs(np.diag(matrix)))
    if (abs(matrix - matrix.T) > 1e-6 * np.outer(sds, sds)).any():
        raise UsageError(f"--prior-cov: {table.name} is not symmetric. Correct its cells.")
    try:
        np.linalg.cholesky(matrix / 2 + matrix.T / 2)
    except np.linalg.LinAlgError as error:
        raise UsageError(
            f"--prior-cov: {table.name} is not positive definite. Variances must be above 0, and "
            "no coefficient may be fixed by the others."
        ) from error


def read_covariance(table: Table, names: Sequence[str]) -> Array:
    """A square of numbers in the order of `names`, or in any order under those headings.

    A first column of labels may name the rows, as in the table that `--covariance` writes.
    """
    labels = [name for name in table.columns[:1] if table.kind(name) == "label"]
    columns = table.columns[len(labels) :]
    batch = table.read(numbers=columns, labels=labels, drop_missing=False)
    if not batch.size == len(columns) == len(names):
        raise UsageError(
            f"--prior-cov: {table.name} has {counted(batch.size, 'row')} and "
            f"{counted(len(columns), 'column')} of numbers, but needs {len(names)} of each: for "
            f"{listed(map(quoted, names))}."
        )
    matrix = np.column_stack([batch.numbers[name] for name in columns])
    if np.isnan(matrix).any():
        row = int(np.isnan(matrix).any(axis=1).argmax())
        raise UsageError(f"--prior-cov: {batch.where(row)} has an empty cell. Fill it in.")
    # Headings such as c1 or V1 name no coefficient, and leave the order as it is.
    by_columns = None if set(columns).isdisjoint(names) else _order(columns, names, table)
    by_rows = _order(batch.labels[labels[0]].texts(), names, table) if labels else by_columns
    if by_rows is not None:
        matrix = matrix[np.ix_(by_rows, by_columns or by_rows)]
    _require_covariance(matrix, table)
    return floats(matrix / 2 + matrix.T / 2)
