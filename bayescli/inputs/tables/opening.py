"""From a path to a table: which reader it needs, and which of its rows count."""

import codecs
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import IO

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables import spool
from bayescli.inputs.tables.columns import Columns, missing
from bayescli.inputs.tables.conditions import Conditions, where_not
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File, add_note
from bayescli.inputs.tables.summaries import SummaryRows, find_summaries
from bayescli.inputs.tables.table import Table
from bayescli.inputs.tables.text import TextFile
from bayescli.inputs.tables.views import stacked, subset, with_date_parts
from bayescli.inputs.tables.weights import weighed_rows
from bayescli.phrases import counted, file_name, listed, quoted

_EXTENSIONS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".sav", ".zsav"), "SPSS"),
    ".json": "json",
    ".parquet": "parquet",
    ".dta": "Stata",
}
# How files start, for pipes and for names that do not tell.
_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"\$FL[23]@": "SPSS",
    rb"<stata_dta>": "Stata",
    rb'\s*(?:\{\s*"|\[\s*(?:\{|\[|\]\s*$))': "json",
}
_SAVE, _UNPACK = "Save the table as CSV or Parquet.", "Unpack it, or pipe it in with"
_NOT_READ = {
    rb"%PDF-": ("a PDF document", "Export the table as CSV from where it was made."),
    rb"SQLite format 3\0": ("an SQLite database", "Pipe in a query with sqlite3 -csv -header."),
    rb"ARROW1\0|FEA1\0": ("an Arrow or Feather file", _SAVE),
    rb"RD[XAB][23]\n|X\n\0\0\0": ("an R data file", "Save the table with write.csv."),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _SAVE),
    rb"\x89HDF|MATLAB \d\.\d MAT": ("an HDF5 or MATLAB file", _SAVE),
    rb"\x93NUMPY|\x80[\x02-\x05]": ("a NumPy or pickle file", _SAVE),
    rb"ORC[\0-\x1f]\0|Obj\x01": ("an ORC or Avro file", _SAVE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "Name the file that holds the table."),
    rb"(?i:\s*<(?:\?xml|!doctype|html|table))": ("HTML or XML", "Save the table as CSV or .xlsx."),
    rb"BZh[1-9]1AY": ("compressed with bzip2", f"{_UNPACK} bzip2 -dc."),
    rb"\xfd7zXZ": ("compressed with xz", f"{_UNPACK} xz -dc."),
    rb"\x28\xb5\x2f\xfd": ("compressed with zstd", f"{_UNPACK} zstd -dc."),
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": ("an archive", "Unpack it."),
}
_OF_TEXT = ("delimiter", "skip", "header", "header_rows")
_UNUSED_SETTINGS = {
    "csv": ("sheet",),
    "workbook": ("delimiter", "encoding"),
    "parquet": (*_OF_TEXT, "encoding", "sheet"),
    "frame": (*_OF_TEXT, "encoding", "sheet", "input_format"),
}
_FRAME_NAME = "the data"


@contextmanager
def open_table(path: object, settings: ReadSettings, notes: list[str]) -> Iterator[Table]:
    """Open a path, `-` for standard input, or a frame. Notes on it are appended to `notes`."""
    with ExitStack() as stack:
        if isinstance(path, str):
            data = spool.open_bytes(path, stack)
            file = _open_file(path, data, settings, notes, stack)
        else:
            from bayescli.inputs.tables.typed import open_frame

            _refuse_settings(settings, _FRAME_NAME, "frame")
            data, file = None, open_frame(path, _FRAME_NAME)
        whole = Columns(file, settings)
        if settings.date_format and not any(map(whole.dates.holds, whole.in_use)):
            raise UsageError(
                f"No column of {file.name} has dates like {quoted(settings.date_format)}. "
                "Correct --date-format, or leave it out."
            )
        searched = file.unit == "line" and not settings.all_rows
        found = find_summaries(whole) if searched else SummaryRows()
        if settings.drop_summaries:
            found = SummaryRows(found.column, found.certain | found.suspects | found.recurring)
        columns = _chosen_rows(whole, found, notes)
        if refusal := _refusal(whole, columns, found.column, found.suspects):
            raise UsageError(refusal)
        weight = None
        if settings.weight is not None:
            weight = columns.file.names.find(settings.weight, "--weight")
            columns = weighed_rows(columns, weight, notes)
        if settings.time is not None:
            columns.file.names.find(settings.time, "--time")
        refusal = _refusal(whole, columns, found.column, found.recurring)
        yield Table(columns, notes, stack, weight, data, {found.column: refusal} if refusal else {})


def _format_of(data: IO[bytes], path: str, name: str) -> str:
    start = spool.read_at(data, 0, 1024).removeprefix(codecs.BOM_UTF8)
    foreign = next((said for sign, said in _NOT_READ.items() if re.match(sign, start)), None)
    # A zip archive lists its members at its end.
    if start.startswith(b"PK\x03\x04"):
        members = spool.read_at(data, max(0, spool.size_of(data) - (1 << 20)), 1 << 20)
        if not re.search(rb"xl/workbook|content\.xml", members):
            foreign = "a zip archive", f"{_UNPACK} unzip -p."
    if foreign:
        raise UsageError(f"{name} is {foreign[0]}, which is not read. {foreign[1]}")
    extension = PurePath(path.lower().removesuffix(".gz")).suffix
    signed = (form for signature, form in _SIGNATURES.items() if re.match(signature, start))
    return _EXTENSIONS.get(extension) or next(signed, "csv")


def _refuse_settings(settings: ReadSettings, name: str, form: str) -> None:
    for setting in _UNUSED_SETTINGS.get(form, (*_OF_TEXT, "sheet")):
        value = getattr(settings, setting)
        if value != getattr(ReadSettings(), setting):
            flag = "no-header" if value is False else setting.replace("_", "-")
            raise UsageError(f"--{flag} does not apply to the format of {name}. Leave it out.")


def _open_file(
    path: str, data: IO[bytes], settings: ReadSettings, notes: list[str], stack: ExitStack
) -> File:
    """The table in the `data` of a path. It lasts while `stack` is open."""
    name = file_name(path)
    if spool.read_at(data, 0, 2) == b"\x1f\x8b":
        data = spool.unzipped(data, name, stack)
    form = settings.input_format or _format_of(data, path, name)
    _refuse_settings(settings, name, form)
    if form == "parquet":
        from bayescli.inputs.tables.typed import open_parquet

        return open_parquet(data, name)
    if form in ("SPSS", "Stata"):
        from bayescli.inputs.tables.surveys import open_survey

        return open_survey(data, name, form, settings)
    if form == "workbook":
        from bayescli.inputs.tables.workbooks import open_sheet

        return open_sheet(data, name, settings, notes)
    if settings.encoding is not None:
        data = spool.as_utf8(data, settings.encoding, name, stack)
    if form == "csv":
        return TextFile(data, name, settings, notes).file
    from bayescli.inputs.tables.json_records import open_json

    return open_json(data, name, spool.temporary(stack), form == "jsonl", notes)


def _reshaped(columns: Columns, notes: list[str]) -> Columns:
    if (typed := columns.settings.stack) is not None:
        columns = stacked(columns, typed, notes)
    return with_date_parts(columns)


def _chosen_rows(whole: Columns, found: SummaryRows, notes: list[str]) -> Columns:
    """The rows that are not summaries and pass the tests, or the totals that a test names."""
    file, columns, places = whole.file, whole, np.array(list(found.certain))
    if found.certain:
        columns = subset(whole, {}, lambda chunk: ~np.isin(chunk.places, places), True)
    columns = _reshaped(columns, notes)
    if tests := whole.settings.where:
        conditions = Conditions(columns, tests)
        if found.certain and conditions.name_an_absent_label:
            return Conditions(_reshaped(whole, notes), tests).applied(notes)
        columns = conditions.applied(notes)
    if found.certain:
        rows = sorted(found.certain.items())
        shown = listed((f"{quoted(label)} (line {place})" for place, label in rows), most=4)
        add_note(
            notes,
            f"Left out {counted(len(rows), 'row')} of totals in {file.name}: {shown}. "
            "To keep every row, add --all-rows.",
        )
    return columns


def _refusal(whole: Columns, chosen: Columns, column: str, rows: dict[int, str]) -> str | None:
    """The message for suspects that are chosen along with other rows, with both readings."""
    if not rows:
        return None
    left: set[int] = set()
    mixed = False
    for chunk in chosen.file.chunks({}):
        suspect = np.isin(chunk.places, list(rows))
        left, mixed = left | set(chunk.places[suspect].tolist()), mixed or not suspect.all()
    if not left or not mixed:
        return None
    labels = list(dict.fromkeys(rows[place] for place in sorted(left)))
    named = f" ({listed(map(quoted, labels), most=4)})" if any(labels) else ""
    later = f" and {counted(len(left) - 1, 'later row')} look" if len(left) > 1 else " looks"
    return (
        f"{whole.file.where(min(left))}: this{later} like totals or statistics{named}, which "
        f"would count as more data. If so, add {_remedy(whole, column, labels, rows)}. "
        "If every row is data, add --all-rows."
    )


def _remedy(whole: Columns, column: str, labels: list[str], rows: dict[int, str]) -> str:
    """Tests on the labels, if they are few and would lose no other row."""
    if not column or labels[3:] or whole.kind(column) == "number" or whole.settings.stack:
        return "--drop-summaries"
    for chunk in whole.file.chunks({column: pl.String}):
        text = chunk.cells[column]
        lost = text.str.strip_chars().is_in(labels) | missing(text, whole.missing_texts(column))
        if not set(chunk.places[lost.to_numpy()].tolist()) <= rows.keys():
            return "--drop-summaries"
    return " ".join(where_not(column, label) for label in labels)
