"""Tables whose columns already have types: Parquet files and frames, and what others become."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import IO, Any
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.names import ColumnNames
from bayescli.inputs.tables.source import Chunk, File, Integers, Row, Wanted
from bayescli.inputs.tables.typed_cells import cell_type, typed_column
from bayescli.phrases import quoted
from bayescli.progress import progress

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_zone_names = cache(available_timezones)


@contextmanager
def faults_of_file(name: str, form: str, *faults: type[BaseException]) -> Iterator[None]:
    """Report what a library cannot read as a fault of the file."""
    faults += (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
    # Polars otherwise gives up on a whole file over one column in a zone like +05:30.
    borrowed = _ANY_ZONE not in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    except faults as error:
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f"{name} cannot be read as {form} ({cause}). "
            "Save it again, or say what it really is with --input-format."
        ) from error
    finally:
        if borrowed:
            os.environ.pop(_ANY_ZONE, None)


def _pandas_text(cells: pl.Series, kind: pl.BaseExtension) -> pl.Series:
    """A Period is stored as a count from 1970, and an Interval as its two ends."""
    stored = cells.ext.storage()
    if not kind.ext_name().startswith("pandas."):
        return _as_text(stored)
    about = json.loads(kind.ext_metadata() or "{}")
    unit = about.get("freq", "").partition("-")[0]

    def text(value: Any) -> str:
        if isinstance(value, dict):
            opening = "[" if about.get("closed") in ("left", "both") else "("
            closing = "]" if about.get("closed") in ("right", "both") else ")"
            return f"{opening}{value.get('left')}, {value.get('right')}{closing}"
        if unit == "h":
            return f"{np.datetime64(value, 'h')}:00"
        if unit == "Q":
            return f"{1970 + value // 4}Q{value % 4 + 1}"
        if about.get("freq") == "W-SUN":
            return str(np.datetime64("1969-12-22") + 7 * value)
        known = unit in ("Y", "M", "D", "min", "s")
        return str(np.datetime64(value, unit[0])) if known else f"period {value}"

    return pl.Series([None if v is None else text(v) for v in stored.to_list()], dtype=pl.String)


def _time_text(cells: pl.Series, kind: pl.Datetime) -> pl.Series:
    """Polars can write only the time zones that have a name."""
    zone = kind.time_zone or "UTC"
    if zone != "UTC" and zone not in _zone_names():
        offset = zone if re.fullmatch(r"[+-][0-9]{2}:[0-9]{2}", zone) else "+00:00"
        universal = cells.to_physical().cast(pl.Datetime(kind.time_unit))
        return universal.dt.offset_by(f"{offset[:3]}h{offset[4:]}m").cast(pl.String) + offset
    return cells.cast(pl.String)


def _as_text(cells: pl.Series) -> pl.Series:
    kind = cells.dtype
    if isinstance(kind, pl.BaseExtension):
        return _pandas_text(cells, kind)
    if isinstance(kind, pl.Datetime):
        return _time_text(cells, kind)
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        values = cells.to_list()
        return pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
    return (_as_numbers(cells).fill_nan(None) if kind.is_float() else cells).cast(pl.String)


def _as_numbers(cells: pl.Series) -> pl.Series:
    """Float32 stays as it is, so that its 0.1 is still written and compared as 0.1."""
    return cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)


def typed_file(
    frame: pl.LazyFrame,
    name: str,
    form: str,
    marked: Collection[int] | None = None,
    headings: Sequence[str] | None = None,
    lines: Integers | None = None,
) -> File:
    """The table in a Polars frame. `form` names its format.

    `marked` are the places of columns with texts like `1,5`. A sheet gives its own `headings`, and
    the `lines` of its rows.
    """
    with faults_of_file(name, form):
        frame = frame.with_columns(pl.selectors.duration().dt.total_seconds(fractional=True))
        schema = frame.collect_schema()
        length: int = frame.select(pl.len()).collect().item()
    if not length or not schema:
        raise UsageError(f"{name} has no rows. Check what wrote it.")
    names = ColumnNames(headings or schema.names(), name)
    sample = max(20, min(source.SAMPLE_ROWS, 20_000 // len(schema)))

    def rows_from(start: int) -> Sequence[Row]:
        with faults_of_file(name, form):
            part = frame.slice(start, sample).collect()
            return list(zip(*(_as_text(cells).to_list() for cells in part), strict=True))

    def chunks(wanted: Wanted) -> Iterator[Chunk]:
        chosen = frame.select(pl.nth([names.position[column] for column in wanted] or [0]))
        step, row = max(1, source.BATCH_CELLS // max(4, len(wanted))), 1
        with progress(f"Reading {name}", length) as advance, faults_of_file(name, form):
            for batch in chosen.collect_batches(chunk_size=step):
                cells = {}
                for (column, kind), part in zip(wanted.items(), batch, strict=False):
                    numeric = kind != pl.String and part.dtype.is_numeric()
                    cells[column] = _as_numbers(part) if numeric else _as_text(part)
                rows = np.arange(row, row + batch.height)
                row += batch.height
                advance(batch.height)
                yield Chunk(cells, rows, rows if lines is None else lines[rows - 1])

    file = File(names, chunks, rows_from(0), length <= sample, lambda: rows_from(length - sample))
    file.typed, file.unit = True, "row" if lines is None else "line"
    kinds = dict(zip(names.columns, schema.dtypes(), strict=True))
    file.pointed = frozenset(
        column
        for place, (column, kind) in enumerate(kinds.items())
        if (kind.is_numeric() if marked is None else place not in marked)
    )
    orders = {c: k.categories.to_list() for c, k in kinds.items() if isinstance(k, pl.Enum)}
    file.order = lambda column: orders.get(column, ())
    file.categorical = frozenset(
        c for c, kind in kinds.items() if kind in (pl.Categorical, pl.Enum)
    )
    return file


def open_parquet(data: IO[bytes], name: str) -> File:
    """A Parquet file, which stays on disk."""
    data.seek(0)
    with faults_of_file(name, "Parquet"):
        file = typed_file(frame := pl.scan_parquet(data), name, "Parquet")
        about = pl.read_parquet_metadata(data).get("pandas", "{}")
        headings = dict(zip(file.names.columns, frame.collect_schema(), strict=True))
    own = file.order
    if find_spec("pyarrow"):
        file.order = lambda c: (
            own(c) or (_categories(data, headings[c]) if c in file.categorical else ())
        )
        return file
    columns = json.loads(about).get("columns", ())
    ordered = {
        each["field_name"] for each in columns if (each.get("metadata") or {}).get("ordered")
    }
    for column, heading in headings.items():
        if heading in ordered:
            file.remarks[column] = (
                f"The order of the categories of {quoted(column)} is lost. "
                "To keep it: pip install pyarrow."
            )
    return file


def _categories(file: IO[bytes], heading: str) -> list[str]:
    """Polars keeps the order only of the categories that it wrote itself."""
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    if not getattr(parquet.schema_arrow.field(heading).type, "ordered", False):
        return []
    cells = parquet.read_row_group(0, [heading]).column(0).chunk(0)
    return list(map(str, cells.dictionary.to_pylist()))


def _with_index(frame: Any) -> Any:
    """A pandas index is a column if it has a name, or if it holds the frame's only dates."""

    def dated(kind: object) -> bool:
        return str(kind).startswith(("datetime", "period"))

    if any(level is not None and level not in frame for level in frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    if frame.index.name is None and dated(frame.index.dtype) and not any(map(dated, frame.dtypes)):
        return frame.reset_index(names="Unnamed: 0", allow_duplicates=True)
    return frame


def open_frame(data: object, name: str) -> File:
    """A Polars or pandas frame, or a mapping of names to columns."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return typed_file(data.lazy(), name, "a table")
    if not callable(items := getattr(data, "items", None)):
        raise UsageError(
            f"{name} is of type {type(data).__name__}. Give a path, a Polars or pandas frame, or "
            "a dict of columns."
        )
    if hasattr(getattr(data, "index", None), "names"):
        items = _with_index(data).items
    try:
        frame = pl.DataFrame([_column(values).alias(str(key)) for key, values in items()])
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f"{name} is not a table ({cause}). Give each column a name of its own, and a list "
            "of values as long as the others."
        ) from error
    return typed_file(frame.lazy(), name, "a table")


def _column(values: Any) -> pl.Series:
    """pandas' own types go by way of Python's, since Polars would need PyArrow for them."""
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, str | bytes | Mapping) or np.ndim(values) != 1:
        raise TypeError("a column is not a list of values")
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "biufmM":
        array = np.asarray(values)
        return pl.Series(array.astype(f"{kind.kind}8[us]") if kind.kind in "mM" else array)
    cells = values.tolist() if hasattr(values, "tolist") else list(values)
    gaps = values.isna() if hasattr(values, "isna") else (c is None or c != c for c in cells)
    cells = [None if gap else cell for cell, gap in zip(cells, gaps, strict=True)]
    column = typed_column(cells, cell_type(cells))
    if not hasattr(kind, "categories") or column.dtype.is_temporal():
        return column
    categories = values.dtype.categories.tolist()
    labels = _as_text(typed_column(categories, cell_type(categories)))
    return _as_text(column).cast(pl.Enum(labels) if values.dtype.ordered else pl.Categorical)
