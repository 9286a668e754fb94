"""An observed statement's law in rows that the model was not fitted to."""

from collections.abc import Iterator, Mapping
from typing import NoReturn

from bayescli.core.language.graph import Node, placeholder
from bayescli.core.language.laws import Law
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.building import Builder
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.parser import Statement, StatementText
from bayescli.inputs.language.reading import label_test
from bayescli.inputs.language.scopes import Scope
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


class NewRowBuilder(Builder):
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
