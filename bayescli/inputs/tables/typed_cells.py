"""Python values, as JSON, workbooks and frames hold them, into columns that keep their types."""

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from enum import IntEnum
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from bayescli.inputs.tables.cells import mark_shown


class CellType(IntEnum):
    """What a column needs to hold its cells. Of several, the greatest holds them all."""

    WHOLE = 0
    DECIMAL = 1
    TEXT = 2
    MARKED = 3  # it has texts like `1,5`, whose decimal mark must be judged


def cell_type(cells: Sequence[Any]) -> CellType:
    """The least type that holds these cells, of which None is a missing one."""
    kinds = set(map(type, cells)) - {type(None)}
    if bool in kinds or not all(issubclass(kind, Real | timedelta) for kind in kinds):
        texts = {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}
        return CellType.MARKED if any(map(mark_shown, texts)) else CellType.TEXT
    # A long identifier keeps its digits as text.
    if int in kinds and any(type(cell) is int and abs(cell) >= 2**63 for cell in cells):
        return CellType.TEXT
    return CellType.WHOLE if all(map(_is_whole, kinds)) else CellType.DECIMAL


def _is_whole(kind: type) -> bool:
    return issubclass(kind, int | np.integer)


def typed_column(cells: Iterable[Any], kind: CellType) -> pl.Series:
    """The cells in a column of that type. Durations become seconds."""
    if kind >= CellType.TEXT:
        return pl.Series(
            [as_text(cell, kind == CellType.MARKED) for cell in cells], dtype=pl.String
        )
    numbers = [cell.total_seconds() if isinstance(cell, timedelta) else cell for cell in cells]
    return pl.Series(numbers, dtype=pl.Int64 if kind == CellType.WHOLE else pl.Float64)


def as_text(cell: Any, marked: bool = False) -> str | None:
    """If `marked`, 2.345 is 2345e-3, which reads the same under either decimal mark."""
    if cell is None or isinstance(cell, str):
        return cell and cell.encode(errors="replace").decode()
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str)
    text = str(cell.total_seconds() if isinstance(cell, timedelta) else cell)
    if marked and mark_shown(text):
        sign, digits, power = Decimal(text).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{power}"
    return text
