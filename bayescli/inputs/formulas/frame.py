"""All that a model reads of a table: its design, groups, curves, offsets and response."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayescli.core._counts import are_counts
from bayescli.core.arrays import Array, Indices, Mask
from bayescli.core.models.families.base import Counts, Family
from bayescli.core.models.sample import Inputs
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.events import Event
from bayescli.inputs.formulas.design import EMPTY_CELL, Design, first_faults
from bayescli.inputs.formulas.rows import defined_values, pieces
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.labels import Labels
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import counted, listed, number, quoted


def each_once(*groups: Sequence[str]) -> list[str]:
    """The names of all the groups, in order and without repeats."""
    return list(dict.fromkeys(name for group in groups for name in group))


@dataclass(frozen=True, eq=False)
class Factor:
    """The groups that the columns `by` make, and a design for each term that varies over them.

    A level has a label for each column. `correlated` says so for each design.
    """

    by: tuple[str, ...]
    designs: tuple[Design, ...]
    correlated: tuple[bool, ...]
    levels: Sequence[tuple[str, ...]] = ()

    @property
    def name(self) -> str:
        """`school` or `school:class`."""
        return ":".join(self.by)

    @property
    def column_names(self) -> list[str]:
        """What varies, like `Intercept` and `x`."""
        return [name for design in self.designs for name in design.column_names]

    @property
    def sets(self) -> list[Sequence[str]]:
        """The `column_names`, cut into sets that are independent of each other."""
        return [
            names
            for design, joint in zip(self.designs, self.correlated, strict=True)
            for names in ([design.column_names] if joint else [[n] for n in design.column_names])
        ]

    def _combinations(self, batch: Batch) -> tuple[list[tuple[str | None, ...]], Indices]:
        """The distinct levels in a batch, in order, and each row's place among them."""
        places = np.zeros(batch.size, np.intp)
        for labels in (batch.labels[column] for column in self.by):
            _, first, places = np.unique(
                places * (len(labels.values) + 1) + labels.codes + 1,
                return_index=True,
                return_inverse=True,
            )
        columns = (replace(batch.labels[c], codes=batch.labels[c].codes[first]) for c in self.by)
        return list(zip(*(labels.texts() for labels in columns), strict=True)), places

    def with_levels_of(self, batch: Batch) -> Factor:
        """Knowing the levels of these rows, which lack no label."""
        return replace(self, levels=[tuple(map(str, key)) for key in self._combinations(batch)[0]])

    @cached_property
    def _places(self) -> Mapping[tuple[str | None, ...], int]:
        return {level: place for place, level in enumerate(self.levels)}

    def codes(self, batch: Batch) -> Indices:
        """Each row's place in `levels`, or -1."""
        found, places = self._combinations(batch)
        return np.array([self._places.get(key, -1) for key in found], np.intp)[places]

    def columns(self, matrices: Sequence[Array]) -> Array:
        """The typed columns, (columns, rows), from each design's working matrix."""
        return np.vstack(
            [(m @ d.to_working).T for d, m in zip(self.designs, matrices, strict=True)]
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """`size` is the column that the family takes beside the response, if it was given.

    `event` says which rows that column leaves uncensored. `ranks` are the labels of an ordered
    response, from the lowest. A size like `sqrt(v)` is no column, but has its `size_arithmetic`.
    """

    design: Design
    family: type[Family]
    factors: tuple[Factor, ...] = ()
    curves: tuple[Expression, ...] = ()
    offsets: tuple[Expression, ...] = ()
    size: str | None = None
    event: Event | None = None
    ranks: tuple[str, ...] = ()
    size_arithmetic: Expression | None = None
    checked: CheckedRows = field(default_factory=CheckedRows)  # filled by the first `read`

    @property
    def is_plain(self) -> bool:
        """Whether the design's columns are all of the linear predictor."""
        return not (self.factors or self.curves or self.offsets)

    @property
    def designs(self) -> list[Design]:
        """The fixed design, and those that vary by group."""
        return [self.design, *(design for factor in self.factors for design in factor.designs)]

    @property
    def curve_names(self) -> list[str]:
        """Like `gp(x)`."""
        return [f"gp({expression.written()})" for expression in self.curves]

    @cached_property
    def number_columns(self) -> list[str]:
        """The table's columns that the linear predictor reads as numbers."""
        further = (expression.columns for expression in (*self.curves, *self.offsets))
        return each_once(*(design.number_columns for design in self.designs), *further)

    @cached_property
    def label_columns(self) -> list[str]:
        """Those that it reads as labels, the names of groups too."""
        own = (design.label_columns for design in self.designs)
        return each_once(*own, *(factor.by for factor in self.factors))

    def levels_of(self, column: str) -> Sequence[str] | None:
        """Of a factor, the reference first, or of a column that only names groups."""
        for design in self.designs:
            if column in design.levels:
                return design.levels[column]
        for factor in self.factors:
            if factor.by == (column,) and column not in self.number_columns:
                return [level for (level,) in factor.levels]
        return None

    @property
    def settable_columns(self) -> list[str]:
        """Those that `inputs_with` can change."""
        labels = [column for column in self.label_columns if self.levels_of(column)]
        return each_once(self.number_columns, labels)

    @property
    def stepped_columns(self) -> set[str]:
        """Numbers in which the linear predictor jumps, and so has no slope."""
        variables = (v.expression for design in self.designs for v in design.model.variables)
        return {
            c for each in (*variables, *self.curves, *self.offsets) for c in each.stepped_columns
        }

    def with_levels_of(self, batch: Batch) -> Frame:
        """Knowing the groups of these rows, which must be all of them."""
        return replace(self, factors=tuple(f.with_levels_of(batch) for f in self.factors))

    def read(self, table: Table, weighted: bool = False) -> Iterator[Batch]:
        """One pass over the training rows, less those with no trials or no exposure.

        If `weighted`, a row of --weight comes once, and the caller must heed `Batch.weights`.
        """
        return self.checked.watched(self._read(table, weighted), len(self.design.column_names))

    def _read(self, table: Table, weighted: bool) -> Iterator[Batch]:
        response = self.design.model.response.expression
        numbers, labels, binary = [*self.number_columns], [*self.label_columns], {}
        if self.design.positive is not None and response.is_column:
            binary[response.word] = self.design.positive
        else:
            (labels if self.ranks else numbers).extend(response.columns)
        if self.event is not None:
            labels.append(self.event.column)
        elif self.size is not None:
            numbers += self.size_arithmetic.columns if self.size_arithmetic else [self.size]
        empty = used = 0
        for batch in table.batches(
            numbers=numbers,
            labels=labels,
            binary=binary,
            complete=self.design.complete,
            dates=self.design.reads_dates,
            weighted=weighted,
        ):
            if self.size_arithmetic:
                batch.numbers[str(self.size)] = defined_values(self.size_arithmetic, batch)
            if self.size is not None and self.family.takes in ("trials", "exposure"):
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

    def pieces(self, table: Table, weighted: bool = False) -> Iterator[Batch]:
        """The rows of `read`, in parts whose matrices are small."""
        for batch in self.read(table, weighted):
            yield from pieces(batch, len(self.design.column_names))

    def batches(
        self, table: Table, weighted: bool = False
    ) -> Iterator[tuple[Inputs, Family, Batch]]:
        """The `pieces`, as a model reads them."""
        return ((*self.training(part), part) for part in self.pieces(table, weighted))

    def matrices(self, table: Table) -> Iterator[tuple[Array, Array, Array | None]]:
        """The fixed terms' working matrix, the response and any weights, for each of `pieces`."""
        for part in self.pieces(table, weighted=True):
            weights = part.weights if part.weighted else None
            yield self.design.training_matrix(part), self.design.training_response(part), weights

    def training(self, batch: Batch) -> tuple[Inputs, Family]:
        """Rows of `read`. One that the model cannot take is refused, by its line."""
        groups = [
            (f.codes(batch), f.columns([design.training_matrix(batch) for design in f.designs]))
            for f in self.factors
        ]
        offset = sum((defined_values(e, batch) for e in self.offsets), np.zeros(batch.size))
        curves = [defined_values(expression, batch) for expression in self.curves]
        inputs = Inputs(self.design.training_matrix(batch), offset, groups, curves)
        return inputs, self._outcomes(batch)

    def _outcomes(self, batch: Batch) -> Family:
        design, family = self.design, self.family
        column = design.model.response.expression.columns[0]
        if self.ranks:
            places = batch.labels[column].recode(self.ranks)
            batch.require(places >= 0, column, f"one of --levels, {listed(self.ranks, 'or', 8)}")
            return family(places.astype(float), None, self.ranks)
        y = design.training_response(batch)
        within = "" if design.response_name == column else f"such that {design.response_name} is "
        if design.positive is None:
            batch.require(family.allows(y), column, within + family.requirement)
        if self.event is not None:
            return family(y, self.event.happened(batch).astype(float))
        if self.size is None:
            return family(y)
        sizes = batch.numbers[self.size]

        def require(ok: Mask, must_be: str) -> None:
            if self.size_arithmetic is None:
                return batch.require(ok, str(self.size), must_be)
            first = self.size_arithmetic.columns[0]
            return batch.require(ok, first, f"such that {self.size} is {must_be}")

        if family.takes == "exposure":
            require((sizes > 0) | ((sizes == 0) & (y == 0)), "an exposure above 0")
        elif family.takes == "trials":
            require(are_counts(sizes), Counts.requirement)
            batch.require(y <= sizes, column, f"{within}at most the trials in {quoted(self.size)}")
        elif family.takes == "se":
            require((sizes > 1e-100) & (sizes < 1e100), "a standard error above 0")
        return family(y, sizes)

    def inputs_for(self, batch: Batch) -> tuple[Inputs, dict[str, Mask]]:
        """New rows, read with `drop_missing=False`, and those that each fault rules out."""
        matrices, found = map(list, zip(*(d.matrix_for(batch) for d in self.designs), strict=True))
        curves, offsets = (
            [expression.evaluate(batch.numbers) for expression in expressions]
            for expressions in (self.curves, self.offsets)
        )
        gaps = {name: np.isnan(batch.numbers[name]) for name in self.number_columns}
        gaps |= {name: batch.labels[name].codes < 0 for f in self.factors for name in f.by}
        found.append({f"a missing value in {quoted(name)}": gap for name, gap in gaps.items()})
        for expression, values in zip((*self.curves, *self.offsets), curves + offsets, strict=True):
            found.append({f"an undefined {expression.as_variable()}": np.isnan(values)})
        fixed, groups = matrices.pop(0), []
        for factor in self.factors:
            own = [matrices.pop(0) for _ in factor.designs]
            groups.append((factor.codes(batch), factor.columns(own)))
        offset = sum(offsets, np.zeros(batch.size))
        return Inputs(fixed, offset, groups, curves), first_faults(found, batch.size)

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
        inputs, faults = self.inputs_for(changed)
        for fault, rows in faults.items():
            row, numbers = int(rows.argmax()), changed.numbers
            cells = (f"{c} = {number(numbers[c][row], 6)}" for c in values if c in numbers)
            raise InputError(
                f"The model meets {fault} at {listed(cells) or 'that level'}. "
                "Ask for the effect at values where it is defined, as COL=a,b."
            )
        predictors = {*self.number_columns, *(c for d in self.designs for c in d.label_columns)}
        groups = [
            (codes if len(f.by) == 1 and f.by[0] not in predictors else f.codes(batch), columns)
            for f, (codes, columns) in zip(self.factors, inputs.groups, strict=True)
        ]
        return replace(inputs, groups=groups)

    def inputs_along(self, column: str, grid: Array) -> Inputs:
        """At these values of the only number that the model reads, in a group that is new."""
        groups = [
            (np.full(len(grid), -1), f.columns([d.matrix_along(column, grid) for d in f.designs]))
            for f in self.factors
        ]
        offset = sum((e.evaluate({column: grid}) for e in self.offsets), np.zeros(len(grid)))
        curves = [expression.evaluate({column: grid}) for expression in self.curves]
        return Inputs(self.design.matrix_along(column, grid), offset, groups, curves)
