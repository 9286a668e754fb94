"""JSON: an object on each line, an array of objects, or hyperfine's export."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source

from bayescli.errors import UsageError
from bayescli.inputs.tables.source import File, add_note
from bayescli.inputs.tables.spool import read_at, scratch_space, size_of
from bayescli.inputs.tables.typed import typed_file
from bayescli.inputs.tables.typed_cells import CellType, cell_type, typed_column
from bayescli.phrases import counted, quoted
from bayescli.progress import progress

Record = dict[str, Any]
_VISIBLE = re.compile(r"\S")
_RECORDS_AT_ONCE = 10_000
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word))


def _decode(data: bytes) -> Any:
    return _DECODER.decode(data.removeprefix(codecs.BOM_UTF8).decode())


def _lines(file: IO[bytes], name: str) -> Iterator[Record]:
    with (
        progress(f"Reading {name}", size_of(file)) as advance,
        open(file.fileno(), "rb", closefd=False) as lines,
    ):
        lines.seek(0)
        for number, line in enumerate(lines, 1):
            advance(len(line))
            if line.isspace():
                continue
            try:
                record = _decode(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise UsageError(
                    f'{name}, line {number}: this is not a JSON object like {{"x": 1.5}}. '
                    "Write one on each line, in UTF-8 or with --encoding NAME."
                )
            yield record


def _are_objects(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, dict) for value in values)


def _documents(text: str) -> Iterator[Any]:
    """The values that follow one another in the text, as jq writes them."""
    place = 0
    while start := _VISIBLE.search(text, place):
        value, place = _DECODER.raw_decode(text, start.start())
        yield value


def _runs(benchmarks: list[Record], name: str, notes: list[str]) -> list[Record]:
    """hyperfine's export as a row for each run."""
    commands = [str(benchmark.get("command")) for benchmark in benchmarks]
    for command, benchmark in zip(commands, benchmarks, strict=True):
        codes = benchmark.get("exit_codes")
        if isinstance(codes, list) and (failed := len(codes) - codes.count(0)):
            add_note(
                notes,
                f"{quoted(command)} failed in {failed:,} of {counted(len(codes), 'run')} of "
                f"{name}. Their times are kept, and may be short because the work was not done.",
            )
        if commands.count(command) > 1:
            add_note(
                notes,
                f"{name} has several benchmarks called {quoted(command)}, whose runs now count as "
                "those of one command. To keep them apart, name each with hyperfine's -n.",
            )
    return [{"command": b.get("command"), "time": t} for b in benchmarks for t in b["times"]]


def _whole(file: IO[bytes], name: str, notes: list[str]) -> list[Record]:
    try:
        values = list(_documents(read_at(file, 0, size_of(file)).decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{name} is not valid JSON ({error}). Correct it, or name its --encoding "
            "or its --input-format."
        ) from error
    if len(values) == 1 and isinstance(values[0], dict):
        runs = values[0].get("results")
        if runs and _are_objects(runs) and all(isinstance(r.get("times"), list) for r in runs):
            return _runs(runs, name, notes)
        if any(isinstance(value, list | dict) for value in values[0].values()):
            raise UsageError(
                f'{name} is one JSON object, not an array like [{{"x": 1}}, {{"x": 2}}]. '
                'Take the array out with jq .KEY, or have pandas write orient="records". '
                "If the object is the only row, add --input-format jsonl."
            )
    records = [row for value in values for row in (value if isinstance(value, list) else [value])]
    if not _are_objects(records):
        raise UsageError(
            f'{name} is JSON, but not an array of objects like [{{"x": 1}}, {{"x": 2}}]. '
            "For an array of bare values, jq 'map({x: .})' writes that form."
        )
    return records


def _has_lines(file: IO[bytes]) -> bool:
    """Whether the first line is a whole object, and more follows."""
    first, _, rest = read_at(file, 0, 1 << 20).lstrip().partition(b"\n")
    try:
        return bool(rest.strip()) and isinstance(_decode(first), dict)
    except (ValueError, RecursionError):
        return False


def _in_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    rest = iter(records)
    return iter(lambda: list(islice(rest, _RECORDS_AT_ONCE)), [])


def open_json(
    file: IO[bytes], name: str, copy: IO[bytes], in_lines: bool, notes: list[str]
) -> File:
    """The columns are all the keys that occur. They are kept in a Parquet `copy`."""
    records: Callable[[], Iterable[Record]] = partial(_lines, file, name)
    if not in_lines and not _has_lines(file):
        records = _whole(file, name, notes).__iter__
    kinds: dict[str, CellType] = {}
    for batch in _in_batches(records()):
        for key in {key: None for record in batch for key in record}:
            kind = cell_type([record.get(key) for record in batch])
            kinds[key] = max(kind, kinds.get(key, kind))
    if not kinds:
        raise UsageError(f"{name} is empty: there are no rows. Check what wrote it.")

    def frame(batch: list[Record]) -> pl.DataFrame:
        columns = (typed_column((r.get(key) for r in batch), kind) for key, kind in kinds.items())
        return pl.DataFrame({str(place): cells for place, cells in enumerate(columns)})

    frames = map(frame, _in_batches(records()))
    with scratch_space():
        register_io_source(lambda *_: frames, schema=frame([]).schema).sink_parquet(copy)
    copy.seek(0)
    marked = [place for place, kind in enumerate(kinds.values()) if kind == CellType.MARKED]
    table = typed_file(pl.scan_parquet(copy), name, "JSON", marked, list(kinds))
    table.unit = "record"
    return table
