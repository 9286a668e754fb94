"""The cells of a column as float64."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bayescli.core.arrays import _surely_below
from bayescli.errors import UsageError
from bayescli.inputs.tables import cells
from bayescli.inputs.tables.columns import Columns, missing
from bayescli.inputs.tables.marks import MARKED
from bayescli.inputs.tables.source import Chunk, Floats
from bayescli.phrases import quoted

# Past this, a float no longer holds every whole number.
EXACT_WHOLES = 2.0**53
_FLAGGED = re.compile(r"[-+~]?[0-9][0-9.,\s]*+([^0-9]{1,12})")


def quickest_type(columns: Columns, column: str) -> type[pl.DataType]:
    """The type to ask of a file. Whole numbers are the same under either decimal mark."""
    mark = columns.marks.known(column)
    return pl.Int64 if mark is None else pl.Float64 if mark == "." else pl.String


def parse(text: pl.Series, mark: str, absent: frozenset[str] = cells.MISSING) -> Floats:
    """NaN where a cell is `absent`, and infinity where it is anything but a finite number."""
    values = _plain(text, mark)
    if values.null_count() == text.null_count():
        return values.to_numpy()
    result = values.to_numpy(writable=True)
    places = (values.is_null() & text.is_not_null()).arg_true()
    places = places.filter(~missing(text.gather(places), absent))
    if len(places):
        result[places.to_numpy()] = _formatted(text.gather(places).str.strip_chars(), mark)
    return result


def _plain(text: pl.Series, mark: str) -> pl.Series:
    with_points = text if mark == "." else text.str.replace_many([".", ","], ["?", "."])
    return with_points.cast(pl.Float64, strict=False)


def _formatted(text: pl.Series, mark: str) -> Floats:
    """Polars takes the common forms of money and percentages, and `cells.number` the rest."""
    grouping = "," if mark == "." else "."
    digits = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+)(?:[{mark}][0-9]+)?"
    common = text.str.contains(rf"^(?:-?[$€£]?|[$€£]-){digits} ?[%€]?$")
    bare = text.str.replace_many([grouping, *"$€£ %"], [""] * 5 + ["e-2"]).zip_with(common, text)
    values = _plain(bare, mark)
    result = values.to_numpy(writable=True)
    written = text.filter(values.is_null()).to_list()
    known = {cell: _value(cell, mark) for cell in set(written)}
    result[values.is_null().to_numpy()] = [known[cell] for cell in written]
    return result


def _value(cell: str, mark: str) -> float:
    value = cells.number(cell, mark)
    return value if value is not None else np.inf if cells.tidy(cell) else np.nan


def lenient_numbers(columns: Columns, column: str, part: pl.Series) -> Floats:
    """Values of a column: NaN where they are missing, and infinity for a word."""
    if part.dtype != pl.String:
        values = part.to_numpy()
    elif columns.marks.known(column) is None and not part.str.contains(MARKED).any():
        values = parse(part, ".", columns.missing_texts())
    else:
        values = parse(part, columns.marks.require(column, part), columns.missing_texts())
    for code in columns.missing_codes:
        values = np.where(values == code, np.nan, values)
    return values


def type_for_gaps(columns: Columns, column: str) -> type[pl.DataType]:
    """The type to ask of a file, only to see which cells are missing."""
    if columns.kind(column) != "number":
        return pl.String
    return quickest_type(columns, column) if columns.missing_codes else pl.Float64


def gaps(columns: Columns, column: str, part: pl.Series) -> NDArray[np.bool_]:
    """Which cells of a column are missing, whatever the others hold."""
    if columns.missing_codes and columns.kind(column) == "number":
        return np.isnan(lenient_numbers(columns, column, part))
    return missing(part, columns.missing_texts(column)).to_numpy()


def read_numbers(columns: Columns, chunk: Chunk, column: str) -> Floats:
    """A chunk's values, NaN where they are missing. A word or an infinity is refused."""
    values = lenient_numbers(columns, column, chunk.cells[column]).astype(np.float64, copy=False)
    if not _surely_below(values, EXACT_WHOLES) and np.fmax.reduce(abs(values)) >= EXACT_WHOLES:
        if (bad := np.isinf(values)).any():
            raise not_a_number(columns, chunk, column, int(bad.argmax()))
        if column not in columns.huge_cells:
            row = chunk.rows[(abs(values) >= EXACT_WHOLES).argmax()]
            columns.huge_cells[column] = cell_at(columns, column, row)
    return values


def read_days(columns: Columns, chunk: Chunk, column: str, *, as_written: bool = False) -> Floats:
    """A chunk's dates as days since 1970, NaN where they are missing. Any other cell is refused."""
    text = chunk.cells[column]
    days = columns.dates.format(column).days(text, as_written=as_written)
    unread = np.flatnonzero(np.isnan(days))
    unread = unread[~missing(text.gather(unread), columns.missing_texts()).to_numpy()]
    if len(unread):
        cell, stated = text[int(unread[0])].strip(), columns.settings.date_format
        remedy = f"if it means missing, add {columns.missing_option(cell)}"
        if re.search("[1-8]", cell):  # unlike 0000-00-00, it stands for some day
            remedy = "give the --date-format that fits it"
        raise UsageError(
            f"{columns.file.where(chunk.places[unread[0]])}, column {quoted(column)}: "
            f"{quoted(cell)} is not a date like {quoted(stated or columns.sample(column)[0])}. "
            f"Correct it, or {remedy}."
        )
    return days


def number_notes(columns: Columns, column: str) -> Iterator[str | None]:
    """What may surprise in a column that has been read as numbers."""
    if column not in columns.unit_notes:
        columns.unit_notes[column] = _mixed_units_note(columns, column)
    yield columns.unit_notes[column]
    if (cell := columns.huge_cells.get(column)) and "e" not in cell.lower():
        yield (
            f"Column {quoted(column)} has numbers like {quoted(cell)}, of which only the first 15 "
            "or 16 digits are kept. If the last digits matter, subtract a constant from the column "
            "first."
        )
    yield columns.marks.notes.get(column)


def _mixed_units_note(columns: Columns, column: str) -> str | None:
    """A note if the first rows mix currencies, or if one of them may have lost its percent sign."""
    sample = columns.sample(column)
    written = " ".join(sample)
    if not written.strip("0123456789.,+- "):
        return None
    signs = list(dict.fromkeys(re.findall(rf"%|(?!¢){cells.CURRENCY}", written)))
    unlike = [next(cell for cell in sample if sign in cell) for sign in signs]
    if signs == ["%"]:
        mark = columns.marks.known(column) or "."
        unlike += [cell for cell in sample if "%" not in cell and abs(_value(cell, mark)) > 1]
    if len(unlike) < 2:
        return None
    reading = "A cell with % is divided by 100" if "%" in signs else "Currencies are not converted"
    return (
        f"Column {quoted(column)} has both {quoted(unlike[0].strip())} and "
        f"{quoted(unlike[1].strip())}. {reading}, so check that its cells share one unit."
    )


def cell_at(columns: Columns, column: str, row: int) -> str:
    """One cell as it is written, for a message."""
    for chunk in columns.file.chunks({column: pl.String}):
        if row <= chunk.rows[-1]:
            return str(chunk.cells[column][int(np.searchsorted(chunk.rows, row))] or "").strip()
    return ""


def _fault_of_cell(cell: str, mark: str) -> str | None:
    """For a cell that holds a value of some kind, which --missing would lose."""
    if cells.number(cell, mark) is not None:
        return "is not a finite number. Correct it, or the step that made it."
    if cells.is_number(cell):
        return (
            f"does not fit the column's decimal mark, which is '{mark}'. "
            "Write all its numbers one way, and name the mark with --decimal."
        )
    if cells.is_bound(cell):
        return (
            "is a bound, not a number. Leaving such rows out would bias the answer. "
            "Give the values, or use a model for censored data."
        )
    if re.fullmatch("[0-9]+:[0-9]{2}", cell):
        return f"could be hours or minutes. Write it like {cell}:00 or 0:{cell}."
    if flagged := _FLAGGED.fullmatch(cell):
        return (
            f"is a number with {quoted(flagged[1])} beside it. Leaving such rows out would lose "
            "data: remove such units or flags, or move them to a column of their own."
        )
    return None


def not_a_number(columns: Columns, chunk: Chunk, column: str, index: int) -> UsageError:
    """The error for a cell that is a word or an infinity."""
    row, line = int(chunk.rows[index]), int(chunk.places[index])
    cell = cell_at(columns, column, row)
    heading = row == 1 < line and columns.file.unit == "line"
    heading &= not any(map(cells.is_number, filter(None, columns.file.head[0])))
    if codes := columns.file.codes.get(column):
        fault = f"is a value label. For its number, name the column {quoted(codes)}."
    elif columns.dates.holds(column):
        fault = "is not a number: this column holds dates. Choose a column of numbers."
    elif of_cell := _fault_of_cell(cell, columns.marks.known(column) or "."):
        fault = of_cell
    elif columns.kind(column) == "label":
        fault = "is not a number: this column holds labels. Choose a column of numbers."
    elif re.match("[0-9]", cell) or (re.search("[0-9,]", cell) and not heading):
        fault = "is not a number. Correct it, or empty the cell if it means missing."
    elif heading:
        fault = (
            "is not a number. If this is a row of units, add --header-rows "
            f"{(columns.settings.header_rows or 1) + 1}; if it is the header, --skip {line - 1}; "
            f"if it means missing, {columns.missing_option(cell)}."
        )
    else:
        fault = (
            f"is not a number. Correct it, or if it means missing, add "
            f"{columns.missing_option(cell)}. "
            "If the column holds categories, a formula takes it as factor(...)."
        )
    return UsageError(
        f"{columns.file.where(line)}, column {quoted(column)}: {quoted(cell)} {fault}"
    )
