"""From a path to a table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import polars as pl

from bayescli.errors import UsageError
from bayescli.inputs.tables.columns import Columns, missing
from bayescli.inputs.tables.conditions import Conditions, where_not
from bayescli.inputs.tables.formats import open_file
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.source import add_note
from bayescli.inputs.tables.spool import open_bytes
from bayescli.inputs.tables.summaries import Summaries, find_summaries
from bayescli.inputs.tables.table import Table
from bayescli.inputs.tables.views import stacked, subset, with_date_parts
from bayescli.inputs.tables.weights import weighed_rows
from bayescli.phrases import counted, listed, quoted


@contextmanager
def open_table(path: object, settings: ReadSettings, notes: list[str]) -> Iterator[Table]:
    """Open a path, `-` for standard input, or a frame. Notes on it are appended to `notes`."""
    with ExitStack() as stack:
        data = open_bytes(path, stack) if isinstance(path, str) else None
        whole = Columns(open_file(path, data, settings, notes, stack), settings)
        if settings.date_format and not any(map(whole.dates.holds, whole.in_use)):
            raise UsageError(
                f"No column of {whole.file.name} has dates like {quoted(settings.date_format)}. "
                "Correct --date-format, or leave it out."
            )
        found = Summaries()
        if whole.file.unit == "line" and not settings.all_rows:
            found = find_summaries(whole)
        if settings.drop_summaries:
            found = Summaries(found.column, found.certain | found.suspects | found.recurring)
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


def _reshaped(columns: Columns, notes: list[str]) -> Columns:
    if (typed := columns.settings.stack) is not None:
        columns = stacked(columns, typed, notes)
    return with_date_parts(columns)


def _chosen_rows(whole: Columns, found: Summaries, notes: list[str]) -> Columns:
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
