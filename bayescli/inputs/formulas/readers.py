"""What the terms of a formula read of some rows, beyond the columns of its design."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.models.terms.base import Covariates, Declaration, FormulaTerm
from bayescli.core.models.terms.functions import term_kind
from bayescli.core.models.terms.grouping import Grouping
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.design import Design
from bayescli.inputs.formulas.syntax import Call
from bayescli.inputs.tables import Batch, Table

EACH_ROW = "row"  # as in (1|row), if no column has that name


class RowValues(NamedTuple):
    """`size` rows: the working matrix of any design, and the values of any expression.

    `rows` are their numbers in the table, if they are among those that were fitted.
    """

    size: int
    matrix: Callable[[Design], Array]
    values: Callable[[Expression], Array]
    codes: Callable[[TermReader], Indices]
    rows: Indices | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class TermReader(ABC):
    """Of a term over the groups that the columns `by` make. A level has a label for each column.

    `prefix` is like `zeros~`, in a further formula.
    """

    by: tuple[str, ...]
    designs: tuple[Design, ...] = ()
    levels: Sequence[tuple[str, ...]] = ()
    prefix: str = ""

    @property
    @abstractmethod
    def declaration(self) -> Declaration:
        """The term, for a model."""

    @abstractmethod
    def covariates(self, reading: RowValues) -> Covariates:
        """Of some rows."""

    @property
    def name(self) -> str:
        """`school`, `school:class` or `gp(x)`."""
        return self.declaration.name

    @property
    def numbers(self) -> Sequence[Expression]:
        """What it reads beside its `designs`."""
        return ()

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

    def fitted_to(self, batch: Batch, table: Table) -> Self:
        """Knowing the levels of all the training rows, which lack no label."""
        return replace(self, levels=[tuple(map(str, key)) for key in self._combinations(batch)[0]])

    @cached_property
    def _places(self) -> Mapping[tuple[str | None, ...], int]:
        return {level: place for place, level in enumerate(self.levels)}

    def codes(self, batch: Batch) -> Indices:
        """Each row's place in `levels`, or -1."""
        found, places = self._combinations(batch)
        return (
            np.array([self._places.get(key, -1) for key in found], np.intp)[places]
            if found
            else places
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Factor(TermReader):
    """A design for each term that varies over the groups, and whether its effects are correlated.

    Without columns `by`, each row of the table is a group.
    """

    correlated: tuple[bool, ...] = ()

    def _combinations(self, batch: Batch) -> tuple[list[tuple[str | None, ...]], Indices]:
        if self.by:
            return super()._combinations(batch)
        rows, places = np.unique(batch.rows, return_inverse=True)
        return [(str(row),) for row in rows.tolist()], places

    @property
    def column_names(self) -> list[str]:
        """What varies, like `Intercept` and `x`."""
        return [name for design in self.designs for name in design.column_names]

    @property
    def declaration(self) -> Declaration:
        sets = [
            names
            for design, joint in zip(self.designs, self.correlated, strict=True)
            for names in ([design.column_names] if joint else [[n] for n in design.column_names])
        ]
        return Declaration(Grouping, ":".join(self.by) or EACH_ROW, sets, len(self.levels))

    def covariates(self, reading: RowValues) -> Covariates:
        """In the typed columns, and not the working ones."""
        columns = [(reading.matrix(design) @ design.to_working).T for design in self.designs]
        new = not self.by and reading.rows is None
        return Covariates(
            np.full(reading.size, -1) if new else reading.codes(self), np.vstack(columns)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class CallReader(TermReader):
    """Of a term like `gp(x)`. One that reads time has the training rows' numbers and `times`."""

    call: Call
    times: tuple[Indices, Array] | None = None

    @property
    def kind(self) -> type[FormulaTerm]:
        """The term's class."""
        kind = term_kind(self.call.function, len(self.numbers))
        assert kind is not None
        return kind

    @property
    def numbers(self) -> Sequence[Expression]:
        return self.call.numbers

    @property
    def declaration(self) -> Declaration:
        names, levels = [number.written() for number in self.numbers], len(self.levels) or 1
        return Declaration(self.kind, self.call.written(), [names], levels, self.call.order)

    def fitted_to(self, batch: Batch, table: Table) -> Self:
        """Without a column of times, the rows of each series are one step apart."""
        known = super().fitted_to(batch, table)
        if not self.kind.reads_time:
            return known
        if (times := table.times(batch.rows)) is None:
            times = floats(np.argsort(np.lexsort([batch.rows, known.codes(batch)])))
        order = np.argsort(batch.rows)
        return replace(known, times=(batch.rows[order], times[order]))

    def covariates(self, reading: RowValues) -> Covariates:
        columns = list(map(reading.values, self.numbers))
        if self.times is not None and reading.rows is not None:
            columns.append(self.times[1][np.searchsorted(self.times[0], reading.rows)])
        elif self.kind.reads_time:
            columns.append(np.full(reading.size, np.finfo(float).max))  # after all that was seen
        return Covariates(reading.codes(self), floats(columns).reshape(len(columns), reading.size))
