"""`--each`: an answer for every row of the table."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from bayescli.analysis.amounts import amounts_in, real_columns, with_amounts
from bayescli.analysis.grouped_notes import GroupedNotes
from bayescli.analysis.overviews import across_rows
from bayescli.core.arrays import Array, Mask
from bayescli.errors import BayesError, InputError, UsageError
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch
from bayescli.options.common import Command
from bayescli.progress import progress
from bayescli.report import Cell, Cells, Columns, Report, Rows, input_names

Run = Callable[[Any, Sources], Report]
# A command's `each`: the flat values for arrays of amounts, or None if it must go row by row.
Vectorised = Callable[[Any, Mapping[str, Array], Sources], Columns | None]

_REMEMBERED = 100_000


def _with_empty_rows(cells: Cells | None, complete: Mask) -> Cells:
    """Put the answers for the complete rows among empty cells for the others."""
    if cells is not None and complete.all():
        return cells
    padded = np.full(len(complete), None)
    padded[complete] = cells
    return padded


class _EachRow:
    def __init__(self, run: Run, options: Command, columns: dict[str, str], sources: Sources):
        self.run, self.options, self.sources = run, options, sources
        self.table = sources.table()
        self.columns = real_columns(self.table, columns)
        self.grouped_notes = GroupedNotes("Row")
        self._known: dict[tuple[float, ...], tuple[dict[str, Cell], list[str], str]] = {}

    def batches(self) -> Iterator[tuple[Batch, Mask, dict[str, Array]]]:
        """Each batch, which of its rows have every amount, and the amounts of those rows."""
        used = list(self.columns.values())
        for batch in self.table.batches(numbers=used, raw=self.table.columns, drop_missing=False):
            amounts = amounts_in(batch, self.options, self.columns)
            complete = np.all([~np.isnan(values) for values in amounts.values()], axis=0)
            for row in batch.rows[~complete]:
                self.grouped_notes.add_failure(str(row), "A value is missing.")
            yield batch, complete, {name: values[complete] for name, values in amounts.items()}

    def attempt(self, amounts: Mapping[str, Array], index: int) -> Report | BayesError:
        options = with_amounts(self.options, {name: v[index] for name, v in amounts.items()})
        try:
            return self.run(options, self.sources)
        except UsageError:
            raise
        except BayesError as error:
            return error

    def first_answer(self) -> tuple[int, Report]:
        """The first row that has an answer. Its report is the pattern for all."""
        failure: BayesError = InputError(f"No row of {self.table.name} has all its values.")
        for batch, complete, amounts in self.batches():
            for index, row in enumerate(batch.rows[complete]):
                outcome = self.attempt(amounts, index)
                if isinstance(outcome, Report):
                    return int(row), outcome
                failure = outcome
        raise failure

    def at_once(self, vectorised: Vectorised, amounts: dict[str, Array]) -> Columns | None:
        try:
            return vectorised(self.options, amounts, self.sources)
        except BayesError:
            return None  # going row by row finds the rows at fault, and answers the others

    def in_turn(self, amounts: dict[str, Array], rows: list[int], keys: list[str]) -> Columns:
        answers = []
        with progress("Answering rows", len(rows)) as advance:
            for index, case in enumerate(zip(*amounts.values(), strict=True)):
                if len(self._known) > _REMEMBERED:
                    self._known.clear()
                if case not in self._known:
                    outcome = self.attempt(amounts, index)
                    answered = isinstance(outcome, Report) and (outcome.values, outcome.notes, "")
                    self._known[case] = answered or ({}, [], str(outcome))
                values, notes, failure = self._known[case]
                if failure:
                    self.grouped_notes.add_failure(str(rows[index]), failure)
                self.grouped_notes.add(str(rows[index]), notes)
                answers.append(values)
                advance(1)
        return {key: [values.get(key) for values in answers] for key in keys}


def for_each_row(
    run: Run,
    vectorised: Vectorised | None,
    options: Command,
    columns: dict[str, str],
    sources: Sources,
) -> Report:
    """A report whose table `results` is worked out as it is written."""
    each = _EachRow(run, options, columns, sources)
    first_row, pattern = each.first_answer()
    keys, table = list(pattern.values), each.table
    echoed = input_names(table.columns, ["row", *keys])
    notes: list[str] = []

    def chunks() -> Iterator[Columns]:
        for batch, complete, amounts in each.batches():
            answers = vectorised and each.at_once(vectorised, amounts)
            answers = answers or each.in_turn(amounts, batch.rows[complete].tolist(), keys)
            inputs = {echoed[name]: c for name, c in table.echo(batch, table.columns).items()}
            yield {
                "row": batch.rows,
                **inputs,
                **{k: _with_empty_rows(answers.get(k), complete) for k in keys},
            }
        notes[:] = each.grouped_notes.notes()

    labels = [echoed[name] for name in table.columns if name not in each.columns.values()]
    results = Rows(["row", *echoed.values(), *keys], chunks, named_by=["row", *labels[:1]])
    return Report(
        title=f"{pattern.title}, for each row",
        inputs=pattern.inputs | each.columns,
        values={},
        choices=pattern.choices,
        bounds=pattern.bounds,
        tables={"results": results},
        main_table="results",
        meaning=f"Every row is answered by itself. For row {first_row}: {pattern.meaning}",
        notes=notes,
        steps=lambda: [f"Every row is worked out as row {first_row} is here.", *pattern.steps()],
        figures=lambda: across_rows(results, keys, pattern.title),
    )
