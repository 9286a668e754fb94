"""From a path to a table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.conditions import Conditions
from bayescli.inputs.tables.formats import open_file
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.spool import open_bytes
from bayescli.inputs.tables.summary_rows import Totals, check_first_row, find_totals
from bayescli.inputs.tables.table import Table
from bayescli.inputs.tables.views import DateParts, Stacked
from bayescli.inputs.tables.weights import weighed_rows


@contextmanager
def open_table(path: object, settings: ReadSettings, notes: list[str]) -> Iterator[Table]:
    """Open a path, `-` for standard input, or a frame. Notes on it are appended to `notes`."""
    with ExitStack() as stack:
        data = open_bytes(path, stack) if isinstance(path, str) else None
        whole = Columns(open_file(path, data, settings, notes, stack), settings)
        if settings.header_rows is None:
            check_first_row(whole, notes)
        columns = _chosen_rows(whole, notes)
        weight = None
        if settings.weight is not None:
            weight = columns.file.names.find(settings.weight, "--weight")
            columns = weighed_rows(columns, weight, notes)
        if settings.time is not None:
            columns.file.names.find(settings.time, "--time")
        yield Table(columns, notes, stack, weight, data)


def _reshaped(columns: Columns, notes: list[str]) -> Columns:
    if (typed := columns.settings.stack) is not None:
        columns = Columns(Stacked(columns, typed, notes), columns.settings)
    return Columns(DateParts(columns), columns.settings)


def _chosen_rows(whole: Columns, notes: list[str]) -> Columns:
    """The rows that are not totals and pass the tests, or the totals that a test names."""
    totals = find_totals(whole) if whole.file.unit == "line" else Totals()
    columns = _reshaped(totals.left_out(whole), notes)
    if tests := whole.settings.where:
        conditions = Conditions(columns, tests)
        if totals.certain and conditions.name_an_absent_label:
            return Conditions(_reshaped(whole, notes), tests).applied(notes)
        columns = conditions.applied(notes)
    totals.conclude(columns, notes)
    return columns
