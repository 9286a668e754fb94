"""All that a model reads of a table: the terms of its formulas, and its response."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from bayescli.core.arrays import Array, Indices, Mask, are_counts, floats
from bayescli.core.language.operations import COMPARISONS
from bayescli.core.models.families.base import Family, Outcomes
from bayescli.core.models.families.links import COUNTS
from bayescli.core.models.model import Model, PredictorLayout
from bayescli.core.models.sample import Inputs
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.events import Event
from bayescli.inputs.formulas.design import EMPTY_CELL, Design, first_faults
from bayescli.inputs.formulas.readers import CallReader, Factor, RowValues, TermReader
from bayescli.inputs.formulas.rows import defined_values, pieces
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import Labels
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import counted, listed, number, quoted


def each_once(*groups: Sequence[str]) -> list[str]:
    """The names of all the groups, in order and without repeats."""
    return list(dict.fromkeys(name for group in groups for name in group))


@dataclass(frozen=True, eq=False, kw_only=True)
class RightSide:
    """The terms of one linear predictor: eta's, or that of the family's `parameter`."""

    design: Design
    factors: tuple[Factor, ...] = ()
    calls: tuple[CallReader, ...] = ()
    offsets: tuple[Expression, ...] = ()
    parameter: str = ""

    @property
    def readers(self) -> tuple[TermReader, ...]:
        """Of all its terms but the fixed ones."""
        return *self.factors, *self.calls

    @property
    def curves(self) -> list[Expression]:
        """The numbers whose effect may take any shape."""
        return [number for call in self.calls for number in call.numbers]

    @property
    def curves_by(self) -> list[str]:
        """The columns whose levels each have a curve of their own."""
        return each_once(*(call.by for call in self.calls if call.numbers))

    @property
    def layout(self) -> PredictorLayout:
        """For a model."""
        return PredictorLayout(
            self.design, [reader.declaration for reader in self.readers], self.parameter
        )

    def fitted_to(self, batch: Batch, table: Table) -> Self:
        """Knowing the groups and times of these rows, which must be all of them."""
        factors = tuple(factor.fitted_to(batch, table) for factor in self.factors)
        calls = tuple(call.fitted_to(batch, table) for call in self.calls)
        return replace(self, factors=factors, calls=calls)

    def inputs(self, reading: RowValues) -> Inputs:
        """Some rows, as the linear predictor takes them."""
        offset = sum(map(reading.values, self.offsets), np.zeros(reading.size))
        terms = [reader.covariates(reading) for reader in self.readers]
        return Inputs(reading.matrix(self.design), offset, terms)


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame(RightSide):
    """The first formula's terms, those of any `further` ones, and the response.

    `size_expression` is what the family takes beside the response, if it was given, and `event`
    says which rows it leaves uncensored, from any `entry` on.
    """

    family: Family
    further: tuple[RightSide, ...] = ()
    size_expression: Expression | None = None
    event: Event | None = None
    entry: str | None = None
    checked: CheckedRows = field(default_factory=CheckedRows)  # filled by the first `read`

    @property
    def size(self) -> str | None:
        """The name of the `size_expression`: a column, or a text like `sqrt(v)`."""
        return self.size_expression.written() if self.size_expression else None

    @property
    def ranks(self) -> tuple[str, ...]:
        """The labels of a response that has more than a yes and a no, in the family's order."""
        return self.family.labels

    @property
    def sides(self) -> list[RightSide]:
        """Of all the formulas."""
        return [self, *self.further]

    @property
    def all_readers(self) -> list[TermReader]:
        """Of all the formulas, in the order of a model's terms."""
        return [reader for side in self.sides for reader in side.readers]

    @property
    def all_factors(self) -> list[Factor]:
        """Of all the formulas."""
        return [factor for side in self.sides for factor in side.factors]

    @property
    def designs(self) -> list[Design]:
        """The fixed designs, and those that vary by group."""
        varying = (design for factor in self.all_factors for design in factor.designs)
        return [*(side.design for side in self.sides), *varying]

    @property
    def _expressions(self) -> list[Expression]:
        return [each for side in self.sides for each in (*side.curves, *side.offsets)]

    @cached_property
    def number_columns(self) -> list[str]:
        """The table's columns that the linear predictors read as numbers."""
        further = (expression.columns for expression in self._expressions)
        return each_once(*(design.number_columns for design in self.designs), *further)

    @cached_property
    def label_columns(self) -> list[str]:
        """Those that they read as labels, the names of groups too."""
        fixed = (design.label_columns for design in self.designs)
        return each_once(*fixed, *(reader.by for reader in self.all_readers))

    def levels_of(self, column: str) -> Sequence[str] | None:
        """Of a factor, the reference first, or of a column that only names groups."""
        for design in self.designs:
            if column in design.levels:
                return design.levels[column]
        for reader in self.all_readers:
            grouped = reader.by == (column,) and not reader.declaration.kind.reads_time
            if grouped and column not in self.number_columns:
                return [level for (level,) in reader.levels]
        return None

    def joins(self, first: str, second: str) -> bool:
        """Whether some term reads both columns, as an interaction or a slope by group does."""
        terms = [
            [column for variable in term for column in variable.expression.columns]
            for design in self.designs
            for term in design.model.terms
        ]
        for reader in self.all_readers:
            varying = (d.number_columns + d.label_columns for d in reader.designs)
            terms.append(each_once(reader.by, *(n.columns for n in reader.numbers), *varying))
        return any(first in term and second in term for term in terms)

    @property
    def settable_columns(self) -> list[str]:
        """Those that `inputs_with` can change."""
        labels = [column for column in self.label_columns if self.levels_of(column)]
        return each_once(self.number_columns, labels)

    @property
    def stepped_columns(self) -> set[str]:
        """Numbers in which the linear predictor jumps, and so has no slope."""
        variables = (v.expression for design in self.designs for v in design.model.variables)
        parts = (part for each in (*variables, *self._expressions) for part in each.walk())
        return {c for p in parts if p.operation in (*COMPARISONS, "round") for c in p.columns}

    def fitted_to(self, batch: Batch, table: Table) -> Self:
        further = tuple(side.fitted_to(batch, table) for side in self.further)
        return replace(super().fitted_to(batch, table), further=further)

    def inputs(self, reading: RowValues) -> Inputs:
        further = [side.inputs(reading) for side in self.further]
        return replace(super().inputs(reading), further=further)

    def read(self, table: Table) -> Iterator[Batch]:
        """One pass over the training rows, less those with no trials or no exposure.

        A row of --weight comes once, with its count.
        """
        return self.checked.watched(self._read(table), len(self.design.column_names))

    def _read(self, table: Table) -> Iterator[Batch]:
        response, size = self.design.model.response.expression, self.size_expression
        numbers, labels, binary = [*self.number_columns], [*self.label_columns], {}
        if self.design.positive is not None and response.is_column:
            binary[response.word] = self.design.positive
        else:
            (labels if self.ranks else numbers).extend(response.columns)
        if self.event is not None:
            labels.append(self.event.column)
        elif size:
            numbers += size.columns
        numbers += [] if self.entry is None else [self.entry]
        empty = used = 0
        for batch in table.batches(
            numbers=numbers,
            labels=labels,
            binary=binary,
            complete=self.design.complete,
            dates=self.design.reads_dates,
            weighted=True,
        ):
            if size and not size.is_column:
                batch.numbers[size.written()] = defined_values(size, batch) + np.zeros(batch.size)
            if size and self.family.takes in ("trials", "exposure"):
                kept = np.flatnonzero(self._outcomes(batch).sizes > 0)
                empty += batch.size - len(kept)
                batch = batch if len(kept) == batch.size else batch.part(kept)
            if batch.size:
                used += batch.size
                yield batch
        if not used:
            raise InputError(f"Column {quoted(str(self.size))} is 0 in every row. Choose another.")
        if empty:
            note = f"Left out {counted(empty, 'row')} where {quoted(str(self.size))} is 0."
            add_note(table.notes, note)

    def pieces(self, table: Table) -> Iterator[Batch]:
        """The rows of `read`, in parts whose matrices are small."""
        for batch in self.read(table):
            yield from pieces(batch, len(self.design.column_names))

    def batches(self, table: Table) -> Iterator[tuple[Inputs, Outcomes, Batch]]:
        """The `pieces`, as a model reads them."""
        return ((*self.training(part), part) for part in self.pieces(table))

    def matrices(self, table: Table) -> Iterator[tuple[Array, Array, Array | None]]:
        """The fixed terms' working matrix, the response and any weights, for each of `pieces`."""
        for part in self.pieces(table):
            yield (
                self.design.training_matrix(part),
                self.design.training_response(part),
                part.counts,
            )

    def training(self, batch: Batch) -> tuple[Inputs, Outcomes]:
        """Rows of `read`. One that the model cannot take is refused, by its line."""
        reading = RowValues(
            batch.size,
            cache(lambda design: design.training_matrix(batch)),
            lambda expression: defined_values(expression, batch),
            lambda reader: reader.codes(batch),
            batch.rows,
        )
        return self.inputs(reading), replace(self._outcomes(batch), weights=batch.counts)

    def weak_model(self, batch: Batch) -> Model:
        """The model of all the rows, which the frame is `fitted_to`, with the default priors."""
        inputs, outcomes = self.training(batch)
        return Model.weak(outcomes, inputs, [side.layout for side in self.sides])

    def _require_support(self, batch: Batch, y: Array, column: str, must_be: str) -> None:
        allowed = self.family.support.allows(y)
        row = int(allowed.argmin())
        if not allowed[row] and (advice := self.family.advice(float(y[row]))):
            raise InputError(
                f"{batch.where(row)}, column {quoted(column)}: must be {must_be}, but is "
                f"{number(y[row], 15)}. Correct it if it is a mistake; if it is right, {advice}."
            )
        batch.require(allowed, column, must_be)

    def _outcomes(self, batch: Batch) -> Outcomes:
        design, family = self.design, self.family
        column = design.model.response.expression.columns[0]
        if self.ranks:
            places = batch.labels[column].recode(self.ranks)
            batch.require(places >= 0, column, f"one of --levels, {listed(self.ranks, 'or', 8)}")
            return Outcomes(family, floats(places))
        y = design.training_response(batch)
        within = "" if design.response_name == column else f"such that {design.response_name} is "
        if design.positive is None:
            self._require_support(batch, y, column, within + family.support.requirement)
        if family.takes == "event":
            return self._lifetimes(batch, y)
        if (size := self.size_expression) is None:
            return Outcomes(family, y)
        sizes, first = batch.numbers[size.written()], [*size.columns, column][0]
        such = "" if size.is_column else f"such that {self.size} is "
        if family.takes == "exposure":
            batch.require(
                (sizes > 0) | ((sizes == 0) & (y == 0)), first, f"{such}an exposure above 0"
            )
        elif family.takes == "trials":
            batch.require(are_counts(sizes), first, such + COUNTS.requirement)
            batch.require(
                y <= sizes, column, f"{within}at most the trials in {quoted(size.written())}"
            )
        elif family.takes == "se":
            batch.require(
                (sizes > 1e-100) & (sizes < 1e100), first, f"{such}a standard error above 0"
            )
        return Outcomes(family, y, sizes)

    def _lifetimes(self, batch: Batch, times: Array) -> Outcomes:
        ended = None if self.event is None else floats(self.event.happened(batch))
        entry = strata = None
        if self.entry is not None:
            entry, name = batch.numbers[self.entry], self.design.response_name
            batch.require((entry >= 0) & (entry < times), self.entry, f"from 0 to below {name}")
        if self.family.has_baseline:
            strata = self.calls[-1].codes(batch)
        return Outcomes(self.family, times, ended, entry=entry, strata=strata)

    def _read_anew(
        self, batch: Batch, codes: Callable[[TermReader], Indices], rows: Indices | None = None
    ) -> tuple[Inputs, dict[str, Mask]]:
        matrices = {design: design.matrix_for(batch) for design in self.designs}
        values = {each: each.evaluate(batch.numbers) for each in self._expressions}
        gaps = {name: np.isnan(batch.numbers[name]) for name in self.number_columns}
        gaps |= {name: batch.labels[name].codes < 0 for r in self.all_readers for name in r.by}
        found = [faults for _, faults in matrices.values()]
        found.append({f"a missing value in {quoted(name)}": gap for name, gap in gaps.items()})
        found.append({f"an undefined {e.as_variable()}": np.isnan(v) for e, v in values.items()})
        reading = RowValues(batch.size, lambda d: matrices[d][0], values.__getitem__, codes, rows)
        return self.inputs(reading), first_faults(found, batch.size)

    def inputs_for(self, batch: Batch) -> tuple[Inputs, dict[str, Mask]]:
        """New rows, read with `drop_missing=False`, and those that each fault rules out."""
        return self._read_anew(batch, lambda reader: reader.codes(batch))

    def _changed(self, batch: Batch, values: Mapping[str, str | float | Array]) -> Batch:
        numbers, labels = dict(batch.numbers), dict(batch.labels)
        for column, value in values.items():
            if isinstance(value, str):
                labels[column] = Labels(np.zeros(batch.size, np.intp), [value])
            if column in self.number_columns:
                numbers[column] = np.full(batch.size, value, float)
        return replace(batch, numbers=numbers, labels=labels)

    def meets_empty_cell(self, batch: Batch, values: Mapping[str, str | float]) -> bool:
        """Whether these values would put one of the rows in a cell that the data never filled."""
        faults = self.design.matrix_for(self._changed(batch, values))[1]
        return any(fault.startswith(EMPTY_CELL) for fault in faults)

    def inputs_with(self, batch: Batch, values: Mapping[str, str | float | Array]) -> Inputs:
        """Rows of `read`, as if some columns had these values.

        Rows stay in their own groups, unless a column does nothing but name the groups.
        """
        changed = self._changed(batch, values)
        predictors = {*self.number_columns, *(c for d in self.designs for c in d.label_columns)}

        def codes(reader: TermReader) -> Indices:
            moves = reader.numbers or (len(reader.by) == 1 and reader.by[0] not in predictors)
            return reader.codes(changed if moves else batch)

        inputs, faults = self._read_anew(changed, codes, batch.rows)
        for fault, rows in faults.items():
            row, numbers = int(rows.argmax()), changed.numbers
            cells = (f"{c} = {number(numbers[c][row], 6)}" for c in values if c in numbers)
            raise InputError(
                f"The model meets {fault} at {listed(cells) or 'that level'}. "
                "Ask for the effect at values where it is defined, as COL=a,b."
            )
        return inputs

    def inputs_along(self, column: str, grid: Array) -> Inputs:
        """At these values of the only number that the model reads, in a group that is new."""
        return self.inputs(
            RowValues(
                len(grid),
                lambda design: design.matrix_along(column, grid),
                lambda expression: expression.evaluate({column: grid}),
                lambda reader: np.full(len(grid), -bool(reader.by)),
            )
        )
