"""Input columns as they are shown beside results."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.marks import MARKED
from bayescli.inputs.tables.values import parse

# A leading zero, or more digits than a float holds, marks an identifier.
_IDENTIFIER = r"^\s*(?:0[0-9]+|[+-]?[0-9]{16,})\s*$"
_LARGEST_WHOLE = 1e15


def echoed(columns: Columns, column: str, text: pl.Series) -> NDArray[Any]:
    """Numbers where the column holds numbers. Whatever cannot be one stays as it is written."""
    is_numbers = columns.kind(column) == "number" and not any(
        map(re.compile(_IDENTIFIER).match, columns.sample(column))
    )
    mark = None
    if is_numbers:
        mark = columns.marks.find(column, text) if text.str.contains(MARKED).any() else "."
    if mark is None:
        return text.to_numpy()
    values = parse(text, mark)
    as_text = np.isinf(values) | text.str.contains(_IDENTIFIER).fill_null(False).to_numpy()
    whole = (values == np.trunc(values)) & (np.abs(values) <= _LARGEST_WHOLE)
    if not as_text.any():
        # Judged from the first rows, so that a column has one type in every batch.
        if not all(cell.strip().lstrip("+-").isdigit() for cell in columns.sample(column)):
            return values
        if whole.all():
            return values.astype(np.int64)
    mixed = values.astype(object)
    mixed[whole] = values[whole].astype(np.int64)
    mixed[np.isnan(values)] = None
    mixed[as_text] = text.filter(pl.Series(as_text)).to_numpy()
    return mixed
