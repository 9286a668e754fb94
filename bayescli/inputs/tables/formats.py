"""Which reader a file needs."""

import codecs
import re
from contextlib import ExitStack
from pathlib import PurePath
from typing import IO

from bayescli.errors import UsageError
from bayescli.inputs.tables import spool
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File
from bayescli.inputs.tables.text import TextFile
from bayescli.phrases import file_name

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
FRAME_NAME = "the data"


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


def open_file(
    path: object, data: IO[bytes] | None, settings: ReadSettings, notes: list[str], stack: ExitStack
) -> File:
    """The table in the `data` of a path, or else in a frame. It lasts while `stack` is open."""
    if data is None or not isinstance(path, str):
        from bayescli.inputs.tables.typed import open_frame

        _refuse_settings(settings, FRAME_NAME, "frame")
        return open_frame(path, FRAME_NAME)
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
