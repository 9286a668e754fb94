"""Statements and a table into a `WrittenModel`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayescli.core.language.graph import Node, placeholder, take
from bayescli.core.language.laws import Law
from bayescli.core.language.model import Quantity, Unknown, WrittenModel
from bayescli.core.language.observations import Observation
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language import faults
from bayescli.inputs.language.building import Builder, require_alike
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.parser import Statement
from bayescli.inputs.language.reading import read_columns
from bayescli.inputs.language.scopes import LevelScope, RowScope, Scope, VariesByRowError
from bayescli.phrases import counted, listed, quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Table

MAX_UNKNOWNS = 2000


class BoundModel:
    """A `model`, with the statement behind each of its `names` and of what is `observed`.

    `labels_of` gives a column's labels in the whole table, of which `table` may be one group.
    `if_unused` is the advice for a table that holds none of the model's names.
    """

    def __init__(
        self,
        statements: Sequence[Statement],
        table: Table | None,
        labels_of: Callable[[str], list[str]],
        if_unused: str = "",
    ) -> None:
        self.table, self.names = table, SymbolTable(statements, table)
        self.notes: list[str] = []
        self.slips = list(self.names.lookalikes())  # notes on names that may be mistyped columns
        self.scopes: dict[Observation, RowScope] = {}  # of those that use the table
        self._batch = read_columns(self.names, table, self.notes)
        if table and self._batch is None:
            problem = (
                f"The model names no column of {table.name}, which has "
                f"{listed(map(quoted, table.columns), most=8)}."
            )
            advice = if_unused or "If there are no data, put --no-data in place of the table."
            raise UsageError(" ".join([problem, *self.slips, advice]))
        self.builder = Builder(self.names, self._batch, labels_of)
        self._scalars, self._unknown_count = Scope(), 0
        built = {
            each: self._unknown(each) if each.is_random else self._definition(each)
            for each in self.names.targets.values()
        }
        self.observed = {self._observation(each): each for each in self.names.observed}
        self.model = WrittenModel(
            tuple(quantity for quantity in built.values() if isinstance(quantity, Unknown)),
            tuple(self.observed),
            tuple(quantity for statement in statements if (quantity := built.get(statement))),
        )

    @property
    def responses(self) -> list[Observation]:
        """The data, as against a factor of the likelihood that is written as `1 ~ bernoulli(p)`."""

        def is_factor(seen: Observation) -> bool:
            is_plain = self.observed[seen].left.operation in ("column", "list")
            is_event = seen.law.name in ("bernoulli", "poisson")
            return is_event and not is_plain and bool(np.isin(seen.values, (0, 1)).all())

        return [seen for seen in self.observed if not is_factor(seen)]

    def predictors(self, seen: Observation) -> list[str]:
        """The columns of a statement, but for those that its left side is made of."""
        parts = self.names.written_out(self.observed[seen].left, lambda _: True)
        left = {name.casefold() for part in parts for name in part.columns}
        return sorted(column for column in self.scopes[seen].used if column.casefold() not in left)

    def predicted_response(self) -> Observation:
        """What a saved model predicts: the last response that is made of columns."""
        responses = [
            s for s in self.responses if s in self.scopes and self.observed[s].left.columns
        ]
        if not responses:
            raise UsageError(
                "A saved model predicts a column of new rows, but no column is the response here. "
                "To keep the posterior, write its draws with --draws-file."
            )
        if self.scopes[responses[-1]].has_lags:
            raise UsageError(
                "A model with lag() cannot be saved, as predict takes each row alone. Make the lag "
                "a column of the table, or use `bayescli forecast`."
            )
        return responses[-1]

    def _scope(self, statement: Statement) -> tuple[Scope, tuple[str, ...]]:
        """With the levels of each column that indexes it, as `home` and `away` both hold teams."""
        name, by = statement.left.word, self.names.index_column(statement.left)
        if by is None or self._batch is None:
            return self._scalars, ()
        declared = self._batch.labels[by].values
        if not declared:
            raise InputError(f"Column {quoted(by)} is empty, so {name} has no levels. Fill it in.")
        levels = dict.fromkeys(declared)
        for other, part in self.names.parts():
            if part.word == name and (column := self.names.index_column(part)):
                further = self._batch.labels[column].values
                if set(declared).isdisjoint(further):
                    raise InputError(
                        f"{other.source.pointing(part.place)}: column {quoted(column)} shares "
                        f"no level with {quoted(by)}, which {name} has one value for. Write "
                        f"{name}[{by}], or quote a single level."
                    )
                levels |= dict.fromkeys(further)
        return LevelScope(self._batch, by, [*levels]), tuple(levels)

    def _varies(self, statement: Statement, cause: str) -> InputError:
        name = statement.left.word
        if statement.left.parts:
            problem = f"{statement.left_text} has one value for each level, but {cause} does not."
            return statement.source.error(
                f"{problem} Move that to the statement about the rows.", 0
            )
        return statement.source.error(
            f"{quoted(name)} is not a column, so it is one unknown number, but its distribution "
            f"changes from row to row with {cause}.{self.names.suggestion(name)} For a "
            "prediction, put numbers in place of the columns; for one unknown in each level, "
            f"write {name}[COL].",
            0,
        )

    def _unknown(self, statement: Statement) -> Unknown:
        scope, levels = self._scope(statement)
        self._unknown_count += len(levels) or 1
        if self._unknown_count > MAX_UNKNOWNS:
            raise statement.source.error(
                f"the model is past the limit of {MAX_UNKNOWNS:,} unknowns. For many groups, use "
                "`bayescli regress` with (1|group), or `bayescli hierarchical`.",
                0,
            )
        try:
            law = self.builder.law(statement.right, statement.source, scope)
        except VariesByRowError as error:
            raise self._varies(statement, quoted(str(error))) from error
        if any(node.width not in (1, len(levels)) for node in law.nodes):
            raise self._varies(statement, "a list")
        faults.require_sound(law, statement, scope)
        unknown = Unknown(statement.left.word, levels, placeholder(len(levels) or 1), law)
        self.builder.quantities[unknown.name] = unknown
        return unknown

    def _definition(self, statement: Statement) -> Quantity | None:
        """None if it varies by row, and so is only written out where it is used."""
        name, right, source = statement.left.word, statement.right, statement.source
        scope, levels = self._scope(statement)
        try:
            node: Node | None = self.builder.node(right, source, scope)
        except VariesByRowError as error:
            if levels:
                raise self._varies(statement, quoted(str(error))) from error
            node = None
        if node is None or node.width not in (1, len(levels)):
            if levels:
                raise self._varies(statement, "a list")
            if not self.names.uses[name] and all(s.left.word != name for s in self.names.observed):
                self.notes.append(
                    f"{quoted(name)} varies by row, so it is not reported, and nothing uses it. To "
                    "see it, put numbers in place of its columns or lists."
                )
            return None
        faults.require_finite([node], statement, right.place, scope)
        if levels and node.width == 1:
            node = take(node, np.zeros(len(levels), np.intp))
        self.builder.quantities[name] = Quantity(name, levels, node)
        return self.builder.quantities[name]

    def _has_list(self, statement: Statement) -> bool:
        """Also in the definitions that it uses, but not inside mean() or sd()."""
        built = self.builder.quantities
        sides = Expression("~", (statement.left, statement.right))
        parts = self.names.written_out(sides, lambda part: part.word not in built)
        return any(part.operation == "list" and len(part.parts) > 1 for part in parts)

    def _observation(self, statement: Statement) -> Observation:
        source = statement.source

        def build(scope: Scope) -> tuple[Node, Law]:
            left = self.builder.node(statement.left, source, scope)
            return left, self.builder.law(statement.right, source, scope)

        (left, law), scope, every = self.builder.over_rows(build, source, 0)
        if not left.is_constant:
            raise source.error(
                "the left of ~ must be one new name, or data alone, but it depends on an unknown. "
                "Move that to the right side.",
                0,
            )
        if scope.used and self._has_list(statement):
            raise source.error("a list cannot stand beside columns. Put it in the table.", 0)
        require_alike([left, *law.nodes], source, 0)
        values = np.broadcast_to(left.value.ravel(), max(node.width for node in [left, *law.nodes]))
        faults.require_finite([left], statement, 0, scope)
        faults.require_sound(law, statement, scope)
        faults.require_supported(values, law, statement, scope)
        if isinstance(every, RowScope):
            self._note_dropped(statement, every)
        weights = scope.weights if scope.used else np.ones(len(values))
        seen = Observation(statement.left_text, values, law, weights)
        if isinstance(scope, RowScope) and scope.used:
            self.scopes[seen] = scope
        return seen

    def _note_dropped(self, statement: Statement, every: RowScope) -> None:
        lacking = {name: rows for name, rows in every.lacking.items() if name and rows.any()}
        if lacking:
            dropped = int(every.weights @ np.any(list(lacking.values()), axis=0))
            self.notes.append(
                f"For {statement.left_text}, dropped {dropped:,} of "
                f"{counted(int(every.weights.sum()), 'row')} with a missing value in "
                f"{listed(map(quoted, lacking), 'or', 8)}."
            )
