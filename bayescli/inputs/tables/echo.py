"""Input columns as they are shown beside results."""

import re
from functools import lru_cache
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.marks import MARKED
from bayescli.inputs.tables.source import Floats
from bayescli.inputs.tables.values import parse

# Identifiers such as 007, +4412345 and 12E3, or with more digits than a float holds.
_IDENTIFIER = r"^\s*(?:0[0-9]+|\+[0-9]{6,}|[0-9]+E[0-9]+|-?[0-9]{16,})\s*$"
_LARGEST_WHOLE = 1e15


@lru_cache(maxsize=1024)  # asked again for every batch
def _are_identifiers(lines: str) -> bool:
    """Final zeros are padding in 4.50 beside 3.25, but part of the name in 3.10 beside 3.9."""
    fractions = re.findall(r"^[0-9]+\.([0-9]*[1-9]0*)$", lines, re.MULTILINE)
    ragged = len(set(map(len, fractions))) > 1
    return bool(re.search(_IDENTIFIER, lines, re.MULTILINE)) or (
        ragged and any(fraction.endswith("0") for fraction in fractions)
    )


def _is_digits(cell: str) -> bool:
    return cell.strip().lstrip("+-").isdigit()


def are_decimals(columns: Columns, column: str) -> bool:
    """Whether the first rows show fractions, and nothing that must stay as it is written."""
    sample = columns.sample(column)
    plain = not (all(map(_is_digits, sample)) or _are_identifiers("\n".join(sample)))
    return plain and columns.kind(column) == "number" and bool(columns.marks.known(column))


def echoed(columns: Columns, column: str, text: pl.Series, read: Floats | None) -> NDArray[Any]:
    """Numbers where the column holds numbers. Whatever cannot be one stays as it is written.

    `read` are its numbers, if they have been parsed already.
    """
    mark = None
    if columns.kind(column) == "number" and not _are_identifiers("\n".join(columns.sample(column))):
        marked = columns.marks.known(column) or text.str.contains(MARKED).any()
        mark = columns.marks.find(column, text) if marked else "."
    if mark is None:
        return text.to_numpy()
    unread = read is None or column in columns.outcomes
    values = parse(text, mark, columns.missing_texts()) if unread else cast(Floats, read)
    as_text, whole = np.isinf(values), values == np.trunc(values)
    if whole.any():  # every identifier reads as a whole number
        as_text[whole] |= text.filter(pl.Series(whole)).str.contains(_IDENTIFIER).to_numpy()
    # Judged from the first rows, so that a column has one type in every batch.
    if not as_text.any() and not all(map(_is_digits, columns.sample(column))):
        return values
    whole &= np.abs(values) <= _LARGEST_WHOLE
    if not as_text.any() and whole.all():
        return values.astype(np.int64)
    mixed = values.astype(object)
    mixed[whole] = values[whole].astype(np.int64)
    mixed[np.isnan(values)] = None
    mixed[as_text] = text.filter(pl.Series(as_text)).to_numpy()
    return mixed
