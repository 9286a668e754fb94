"""Parquet, SPSS and Stata files, whose columns already have types."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from numbers import Real
from typing import IO, Any
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import source
from bayescli.inputs.tables.cells import is_number
from bayescli.inputs.tables.names import Names
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import Chunk, Row, Types, Wanted, missing_extra
from bayescli.phrases import listed, number, quoted
from bayescli.progress import progress

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_zone_names = cache(available_timezones)


@contextmanager
def _reading(name: str, form: str, *faults: type[BaseException]) -> Iterator[None]:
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
        if unit == "Q":
            return f"{1970 + value // 4}Q{value % 4 + 1}"
        return str(np.datetime64(value, unit)) if unit in ("Y", "M", "D") else f"period {value}"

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


class TypedFile:
    """A file as a Polars frame. `form` names its format; the mappings are those of `Types`."""

    def __init__(
        self,
        frame: pl.LazyFrame,
        name: str,
        form: str,
        remarks: Mapping[str, str] | None = None,
        codes: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self.unit, self.semicolons = name, "row", False
        self._form = form
        with _reading(name, form):
            self._frame = frame = frame.with_columns(
                pl.selectors.duration().dt.total_seconds(fractional=True)
            )
            schema = frame.collect_schema()
            self._length: int = frame.select(pl.len()).collect().item()
        if not self._length or not schema:
            raise UsageError(f"{name} has no rows. Check what wrote it.")
        self.names = Names(schema.names(), name)
        headings = dict(zip(schema, self.names.columns, strict=True))
        self.types: Types | None = Types(
            frozenset(headings[heading] for heading, kind in schema.items() if kind.is_numeric()),
            {headings[heading]: remark for heading, remark in (remarks or {}).items()},
            {headings[heading]: headings[coded] for heading, coded in (codes or {}).items()},
        )
        self._sample = max(20, min(source.SAMPLE_ROWS, 20_000 // len(schema)))
        self.head = self._rows_from(0)
        self.small = self._length <= self._sample

    def _rows_from(self, start: int) -> Sequence[Row]:
        with _reading(self.name, self._form):
            frame = self._frame.slice(start, self._sample).collect()
            return list(zip(*(_as_text(cells).to_list() for cells in frame), strict=True))

    def tail(self) -> Sequence[Row]:
        """The last rows."""
        return self.head if self.small else self._rows_from(self._length - self._sample)

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """One pass over the rows."""
        chosen = self._frame.select(pl.nth([self.names.position[name] for name in wanted] or [0]))
        step = max(1, source.BATCH_CELLS // max(4, len(wanted)))
        row = 1
        reading = progress(f"Reading {self.name}", self._length)
        with reading as advance, _reading(self.name, self._form):
            for frame in chosen.collect_batches(chunk_size=step):
                cells = {}
                for (name, kind), part in zip(wanted.items(), frame, strict=False):
                    numeric = kind != pl.String and part.dtype.is_numeric()
                    cells[name] = _as_numbers(part) if numeric else _as_text(part)
                rows = np.arange(row, row + frame.height)
                row += frame.height
                advance(frame.height)
                yield Chunk(cells, rows, rows)


def open_parquet(file: IO[bytes], name: str) -> TypedFile:
    """A Parquet file, which stays on disk."""
    file.seek(0)
    with _reading(name, "Parquet"):
        return TypedFile(pl.scan_parquet(file), name, "Parquet")


def open_frame(data: object, name: str) -> TypedFile:
    """A Polars or pandas frame, or a mapping of names to columns."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return TypedFile(data.lazy(), name, "a table")
    if not callable(items := getattr(data, "items", None)):
        raise UsageError(
            f"{name} is of type {type(data).__name__}. Give a path, a Polars or pandas frame, or "
            "a dict of columns."
        )
    index_names = getattr(getattr(data, "index", None), "names", ())
    if any(level is not None and level not in data for level in index_names):  # type: ignore[operator]
        items = data.reset_index(allow_duplicates=True).items  # type: ignore[attr-defined]
    try:
        frame = pl.DataFrame([_column(values).alias(str(key)) for key, values in items()])
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f"{name} is not a table ({cause}). Give each column a name of its own, and a list "
            "of values as long as the others."
        ) from error
    return TypedFile(frame.lazy(), name, "a table")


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
    present = [cell for cell in cells if cell is not None]
    if all(isinstance(cell, timedelta) for cell in present):
        cells = [None if cell is None else cell.total_seconds() for cell in cells]
    elif not all(isinstance(cell, Real) and not isinstance(cell, bool) for cell in present):
        cells = [None if cell is None else _cell_text(cell) for cell in cells]
    column = pl.Series(cells, strict=False)
    if getattr(kind, "ordered", False):
        levels = [_cell_text(level) for level in values.dtype.categories]
        return column.cast(pl.Enum(levels)) if column.dtype == pl.String else column
    return column


def _cell_text(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def _labels_by_value(
    values: list[Any], labels: Mapping[Any, str], missing: str | None
) -> dict[Any, str]:
    """The text of each value, less those that --missing names by code or by label."""
    absent = {text.strip().lower() for text in (missing or "").split(",")}
    texts = {}
    for value in values:
        code = value if isinstance(value, str) else number(value, 17)
        if not absent & {code.lower(), labels.get(value, code).strip().lower()}:
            texts[value] = labels.get(value) or code
    return texts


def _codes_remark(column: str, labelled: Mapping[Any, str]) -> str:
    """Codes for no answer are the first or the last, so a long list shows its ends."""
    meanings = [f"{number(value)} is {quoted(label)}" for value, label in labelled.items()]
    return (
        f"Column {quoted(column)} is read as numbers, of which "
        f"{listed(meanings[:3] + meanings[3:][-3:])}. "
        "Name any code that stands for no answer with --missing."
    )


def open_survey(file: IO[bytes], name: str, form: str, settings: ReadSettings) -> TypedFile:
    """An SPSS or Stata file. A column comes as its value labels if most values have one."""
    try:
        import pyreadstat
    except ImportError as error:
        raise missing_extra(name, "stats") from error
    read: Any = pyreadstat.read_sav if form == "SPSS" else pyreadstat.read_dta
    file.seek(0)
    with _reading(name, form, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        frame, about = read(file, output_format="polars", encoding=settings.encoding)
    # pyreadstat widens Stata's usual type, whose 0.1 would then be above 0.1.
    stored = about.readstat_variable_types
    narrow = (c for c in frame.columns if stored[c] == "float" and frame[c].dtype.is_float())
    frame = frame.cast(dict.fromkeys(narrow, pl.Float32))
    taken = {heading.casefold() for heading in frame.columns}
    remarks, codes = {}, {}
    for heading, labels in about.variable_value_labels.items():
        cells = frame[heading]
        values = cells.drop_nulls().unique().sort().to_list()
        texts = _labels_by_value(values, labels, settings.missing)
        words = cells.replace_strict(texts, default=None, return_dtype=pl.String)
        coded = heading
        if 2 * sum(value in labels for value in values) > len(values):
            frame, coded = frame.with_columns(words), f"{heading}_code"
            # Labels that are all numbers are the values themselves.
            if coded.casefold() in taken or all(map(is_number, texts.values())):
                continue
        if not cells.dtype.is_numeric():
            continue
        frame = frame.with_columns(pl.when(words.is_not_null()).then(cells).alias(coded))
        if coded != heading:
            codes[heading] = coded
        if labelled := {value: text for value, text in texts.items() if value in labels}:
            remarks[coded] = _codes_remark(coded, labelled)
    return TypedFile(frame.lazy(), name, form, remarks, codes)
