"""An observed statement's law in rows that the model was not fitted to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.graph import Node, Values, placeholder
from bayescli.core.language.laws import Law
from bayescli.core.language.model import Quantity
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.building import Builder
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.parser import Statement, StatementText
from bayescli.inputs.language.reading import label_test
from bayescli.inputs.language.scopes import RowScope, Scope
from bayescli.inputs.tables import Batch


def extends_to(symbols: SymbolTable, name: str, column: str) -> bool:
    """Whether the statement of `name` can give it a value in a new level of the column."""
    statement = symbols.targets[name]
    operations = {part.operation for part in statement.right.walk()}
    is_declared = column == symbols.index_column(statement.left)
    unknowns = {name for name, each in symbols.targets.items() if each.is_random}
    varies = "index" in operations or not unknowns.issuperset(statement.right.columns)
    return (is_declared or not varies) and not operations & {"flat", "halfflat"}


def needed_parts(
    symbols: SymbolTable, response: Statement, fitted: set[str]
) -> Iterator[Expression]:
    """All that a new row's law is made of, short of the `fitted` quantities, which have draws."""

    def opens(part: Expression) -> bool:
        if column := symbols.index_column(part):
            return extends_to(symbols, part.word, column)
        return part.is_column and part.word not in fitted

    return symbols.written_out(response.right, opens)


def number_columns(symbols: SymbolTable, parts: list[Expression]) -> list[str]:
    """The columns that these parts use as numbers."""
    compared = {id(test[0]) for part in parts if (test := label_test(part))}
    names = (part.word for part in parts if part.is_column and id(part) not in compared)
    return sorted({symbols.columns[name] for name in names if name in symbols.columns})


class _NewRowBuilder(Builder):
    """`fresh` holds the laws of unknowns in levels that were not seen, after those they rest on."""

    def __init__(self, symbols: SymbolTable, batch: Batch, labels: Mapping[str, list[str]]) -> None:
        super().__init__(symbols, batch, labels.__getitem__)
        self.fresh: dict[Node, Law] = {}

    def _data(self, part: Expression, source: StatementText) -> NoReturn:
        """A summary is of the fitted rows, and must never be made again from the new ones."""
        raise InputError("The saved model is damaged: it lacks a mean or an sd. Save it again.")

    def _looked_up(self, part: Expression, source: StatementText, scope: Scope) -> Node:
        column, quantity = self._names.index_column(part), self.quantities[part.word]
        if column is None or (scope.places(column, quantity.levels) >= 0).all():
            return super()._looked_up(part, source, scope)
        if (key := f"{part.word}[{column}]") not in scope.built:
            statement = self._names.targets[part.word]
            if statement.is_random:
                law = self.law(statement.right, statement.source, scope)
                self.fresh[new := placeholder(1)] = law
            else:
                new = self.node(statement.right, statement.source, scope)
            scope.built[key] = new
        return scope.built[key]


@dataclass(frozen=True)
class FittedStatement:
    """The `response`, with `count` draws of the `quantities` that it needs.

    `summaries` are those of the fitted rows, and `labels` those of the columns that it compares.
    """

    symbols: SymbolTable
    response: Statement
    quantities: dict[str, Quantity]
    draws: Values
    count: int
    summaries: dict[str, float]
    labels: dict[str, list[str]]

    @cached_property
    def _parts(self) -> list[Expression]:
        return list(needed_parts(self.symbols, self.response, set(self.quantities)))

    @cached_property
    def number_columns(self) -> list[str]:
        """Those that are used as numbers."""
        return number_columns(self.symbols, self._parts)

    @cached_property
    def lookups(self) -> list[tuple[str, str]]:
        """Each quantity with levels, and a column that it is looked up by."""
        pairs = ((part.word, self.symbols.index_column(part)) for part in self._parts)
        return sorted({(name, column) for name, column in pairs if column})

    @property
    def is_complete(self) -> bool:
        """Whether it has draws of all that it needs, and the labels of all that it compares."""
        targets, tests = self.symbols.targets, filter(None, map(label_test, self._parts))
        used = (
            targets[part.word]
            for part in self._parts
            if part.word in targets and part.operation != "label"
        )
        drawn = {each.left.word for each in used if each.is_random or each.left.parts}
        compared = {self.symbols.columns.get(name.word) for name, _ in tests}
        return drawn <= self.quantities.keys() and compared == self.labels.keys()

    def conditional(self, batch: Batch) -> RowDistributions:
        """For rows that lack nothing. One with a new level, drawn from its prior, must be alone."""
        builder = _NewRowBuilder(self.symbols, batch, self.labels)
        builder.quantities, builder.summaries = self.quantities, dict(self.summaries)
        scope = RowScope(batch, np.arange(batch.size))
        law = builder.law(self.response.right, self.response.source, scope)
        given, rng = dict(self.draws), np.random.default_rng(0)
        for node, prior in builder.fresh.items():
            given[node] = prior.draw(given, self.count, 1, rng)
        return RowDistributions(law, given, (self.count, batch.size))
