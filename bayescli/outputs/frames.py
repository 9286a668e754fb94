"""Tables as Polars frames: for callers, and since they write text much quicker than Python."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from bayescli.report import Cells, Columns, Exp, Rows, plain

_PIECE_CELLS = 400_000  # text is copied several times on its way out
_WRITERS = ThreadPoolExecutor(2)  # Polars gives so small a piece only one core


def _series(name: str, cells: Cells) -> pl.Series | None:
    values = cells.tolist() if isinstance(cells, np.ndarray) and cells.dtype == object else cells
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f" and np.isfinite(values).all():
            return pl.Series(name, values)
        series = pl.Series(name, values)
    else:
        kinds = set(map(type, values)) - {type(None)}
        if len(kinds) > 1 or not kinds <= {str, int, float, bool}:
            return None
        series = pl.Series(name, values)
    return series.set(~series.is_finite(), None) if series.dtype.is_float() else series


def frame_of(chunk: Columns) -> pl.DataFrame | None:
    """The chunk as a frame, or None if a column holds cells of several kinds."""
    columns = [_series(name, cells) for name, cells in chunk.items()]
    whole = [series for series in columns if series is not None]
    return pl.DataFrame(whole) if len(whole) == len(columns) else None


def _mixed(name: str, cells: Cells) -> pl.Series:
    values = [float(x) if isinstance(x, Exp) else x for x in map(plain, cells)]
    return pl.Series(name, values, strict=False)


def whole_frame(rows: Rows) -> pl.DataFrame:
    """All of a table, in which a column of several kinds takes the one that holds them all."""
    parts = [
        pl.DataFrame(
            [
                s if (s := _series(n, chunk[n])) is not None else _mixed(n, chunk[n])
                for n in rows.names
            ]
        )
        for chunk in rows.chunks()
    ]
    return pl.concat(parts, how="vertical_relaxed") if parts else pl.DataFrame(schema=rows.names)


def guarded(frame: pl.DataFrame, formula: str, number: str) -> pl.DataFrame:
    """Put an apostrophe before each text cell that matches `formula` but not `number`."""
    text = pl.col(pl.String)
    risky = text.str.contains(formula) & ~text.str.contains(number)
    return frame.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())


def in_background(write: Callable[[pl.DataFrame], str], frame: pl.DataFrame) -> Iterator[str]:
    """Start writing a frame. Its pieces of text wait to be asked for, in order."""
    return _WRITERS.map(write, frame.iter_slices(max(1, _PIECE_CELLS // frame.width)))
