"""From a path to a table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bayescli.inputs.tables.columns import Columns
from bayescli.inputs.tables.conditions import Conditions
from bayescli.inputs.tables.formats import open_file
from bayescli.inputs.tables.settings import ReadSettings
from bayescli.inputs.tables.summary_rows import Totals, check_first_row, find_totals
from bayescli.inputs.tables.table import Table
from bayescli.inputs.tables.weights import weighed_rows


@contextmanager
def open_table(path: object, settings: ReadSettings, notes: list[str]) -> Iterator[Table]:
    """Open a path, `-` for standard input, or a frame. Notes on it are appended to `notes`."""
    with ExitStack() as stack:
        columns = Columns(open_file(path, settings, notes, stack), settings)
        if settings.header_rows is None:
            check_first_row(columns, notes)
        columns = _chosen_rows(columns, settings.where, notes)
        weight = None
        if settings.weight is not None:
            weight = columns.file.names.find(settings.weight, "--weight")
            columns = weighed_rows(columns, weight, notes)
        if settings.time is not None:
            columns.file.names.find(settings.time, "--time")
        yield Table(columns, notes, stack, weight)


def _chosen_rows(whole: Columns, tests: tuple[str, ...], notes: list[str]) -> Columns:
    """The rows that are not totals and pass the tests, or the totals that a test names."""
    totals = find_totals(whole) if whole.file.unit == "line" else Totals()
    columns = totals.left_out(whole)
    if tests:
        conditions = Conditions(columns, tests)
        if columns is not whole and conditions.name_an_absent_label:
            return Conditions(whole, tests).applied(notes)
        columns = conditions.applied(notes)
    totals.conclude(columns, notes)
    return columns
