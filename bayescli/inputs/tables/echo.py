"""Input columns as they are shown beside results."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.marks import MARKED
from bayescli.inputs.tables.values import parse

# Identifiers such as 007, +4412345 and 12E3, or with more digits than a float holds.
_IDENTIFIER = r"^\s*(?:0[0-9]+|\+[0-9]{6,}|[0-9]+E[0-9]+|-?[0-9]{16,})\s*$"
_LARGEST_WHOLE = 1e15


def _are_identifiers(sample: list[str]) -> bool:
    """Final zeros are padding in 4.50 beside 3.25, but part of the name in 3.10 beside 3.9."""
    lines = "\n".join(sample)
    fractions = re.findall(r"^[0-9]+\.([0-9]*[1-9]0*)$", lines, re.MULTILINE)
    ragged = len(set(map(len, fractions))) > 1
    return bool(re.search(_IDENTIFIER, lines, re.MULTILINE)) or (
        ragged and any(fraction.endswith("0") for fraction in fractions)
    )


def echoed(columns: Columns, column: str, text: pl.Series) -> NDArray[Any]:
    """Numbers where the column holds numbers. Whatever cannot be one stays as it is written."""
    mark = None
    if columns.kind(column) == "number" and not _are_identifiers(columns.sample(column)):
        mark = columns.marks.find(column, text) if text.str.contains(MARKED).any() else "."
    if mark is None:
        return text.to_numpy()
    values = parse(text, mark, columns.missing_texts())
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
