"""What a design does with a batch of rows before it makes columns of them."""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Array
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.tables import Batch
from bayescli.phrases import listed, number, quoted

_MATRIX_CELLS = 2_000_000


def defined_values(expression: Expression, batch: Batch) -> Array:
    """An expression in rows that lack no value. The first row where it is undefined is refused."""
    values = expression.evaluate(batch.numbers)
    if not expression.is_column and np.isnan(values).any():
        row = int(np.isnan(values).argmax())
        cells = (f"{quoted(c)} is {number(batch.numbers[c][row], 10)}" for c in expression.columns)
        raise InputError(
            f"{batch.where(row)}: {expression.as_variable()} has no finite value, as column "
            f"{listed(cells)}. Correct the row, or change the formula."
        )
    return values


def pieces(batch: Batch, width: int) -> Iterator[Batch]:
    """The batch in parts of a few million matrix cells, but no fewer rows than columns."""
    step = max(width, _MATRIX_CELLS // max(width, 1))
    for start in range(0, batch.size, step):
        yield batch.part(slice(start, start + step)) if batch.size > step else batch
