"""From a path to a table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath

from bayescli.errors import UsageError
from bayescli.inputs.tables import converted, spool
from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.parquet import ParquetFile
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import File
from bayescli.inputs.tables.summary_rows import check_summary_rows
from bayescli.inputs.tables.table import Table
from bayescli.inputs.tables.text import TextFile
from bayescli.phrases import file_name

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")


@contextmanager
def open_table(path: str, settings: ReadSettings, notes: list[str]) -> Iterator[Table]:
    """Open a local file, or standard input for `-`. Notes on it are appended to `notes`."""
    with ExitStack() as stack:
        columns = Columns(_open_file(path, settings, notes, stack), settings.decimal)
        check_summary_rows(columns, notes)
        yield Table(columns, notes, stack)


def _open_file(path: str, settings: ReadSettings, notes: list[str], stack: ExitStack) -> File:
    name = file_name(path)
    data = spool.open_bytes(path, name, stack)
    if spool.read_at(data, 0, 2) == b"\x1f\x8b":
        data = spool.unzipped(data, name, stack)
    extension = PurePath(path.lower().removesuffix(".gz")).suffix
    if extension == ".json":
        raise UsageError(
            f"{name} is JSON, which is read only with one object on each line and the extension "
            f".jsonl. For a list of objects, jq -c '.[]' writes that form."
        )
    if extension == ".parquet":
        _refuse_settings(settings, name, "delimiter", "encoding", "skip", "header")
        return ParquetFile(data, name)
    if extension in _WORKBOOKS:
        _refuse_settings(settings, name, "delimiter", "encoding")
        return converted.first_sheet(data, name, spool.temporary(stack), settings, notes)
    if settings.encoding is not None:
        data = spool.as_utf8(data, settings.encoding, name, stack)
    if extension in _JSON_LINES:
        _refuse_settings(settings, name, "delimiter", "skip", "header")
        return converted.JsonLines(data, name, spool.temporary(stack), notes)
    if spool.read_at(data, 0, 2) == b'{"':
        raise UsageError(
            f"{name} looks like JSON lines, which are read from a file whose name ends in .jsonl. "
            "Save it under such a name, or convert it to CSV."
        )
    return TextFile(data, name, settings, notes)


def _refuse_settings(settings: ReadSettings, name: str, *unused: str) -> None:
    for setting in unused:
        value = getattr(settings, setting)
        if value != getattr(ReadSettings(), setting):
            flag = "no-header" if value is False else setting
            raise UsageError(f"--{flag} does not apply to a file like {name}. Leave it out.")
