"""Expressions into graphs, and the right side of `~` into a law."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.language.families import FAMILIES
from bayescli.core.language.graph import Node, apply, constant, take
from bayescli.core.language.laws import Law, LawComponent
from bayescli.core.language.logarithms import log_of
from bayescli.core.language.model import Quantity
from bayescli.errors import InputError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.names import SymbolTable
from bayescli.inputs.language.parser import SUMMARIES, StatementText
from bayescli.inputs.language.reading import label_test
from bayescli.inputs.language.scopes import RowScope, Scope, VariesByRowError
from bayescli.phrases import listed, quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Batch

T = TypeVar("T")
MAX_OPERATIONS = 50_000  # once every definition is written out, for each lag


def _has_family(expression: Expression) -> bool:
    return any(part.operation in FAMILIES for part in expression.walk())


class Builder:
    """`quantities` are the unknowns, and the definitions with levels, that are built so far."""

    def __init__(
        self, names: SymbolTable, batch: Batch | None, labels_of: Callable[[str], list[str]]
    ):
        self._names, self._batch, self._labels_of = names, batch, labels_of
        self.quantities: dict[str, Quantity] = {}
        self._operations = 0
        self.summaries: dict[str, float] = {}  # each mean() and sd(), by its statement and place

    def over_rows(
        self, build: Callable[[Scope], T], source: StatementText, place: int
    ) -> tuple[T, Scope, Scope]:
        """What `build` makes of the complete rows, with their scope and that of all the rows."""
        if self._batch is None:
            try:
                return build(scope := Scope()), scope, scope
            except VariesByRowError as error:
                raise source.error("lag() needs a column.", place) from error
        every = RowScope(self._batch, np.arange(self._batch.size))
        built = build(every)
        if len(rows := every.complete) == self._batch.size:
            return built, every, every
        if not len(rows):
            raise InputError(
                f"No row has all that is needed of {listed(map(quoted, sorted(every.used)))}. "
                "Check those columns, and any lags."
            )
        return build(kept := RowScope(self._batch, rows)), kept, every

    def node(self, part: Expression, source: StatementText, scope: Scope) -> Node:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            problem = f"the model is past the limit of {MAX_OPERATIONS:,} operations. Shorten it."
            raise source.error(problem, part.place)
        match part.operation:
            case "number":
                return constant(float(part.word))
            case "column":
                return self._named(part.word, scope)
            case "index":
                return self._looked_up(part, source, scope)
            case "list":
                return constant([self._number(item, source, "in a list") for item in part.parts])
            case "lag":
                return self._lagged(part, source, scope)
            case name if name in SUMMARIES:
                return self._summary(part, source)
        return self._applied(part, source, scope)

    def _applied(self, part: Expression, source: StatementText, scope: Scope) -> Node:
        if part.operation == "label":
            problem = 'a quoted label can only be compared with a column, as in group == "B".'
            raise source.error(f"{problem} Put `backticks` around an odd name.", part.place)
        if part.operation in FAMILIES:
            problem = f"a distribution is no number. Name it, as in 'x ~ {part.operation}(...)'."
            raise source.error(problem, part.place)
        if test := label_test(part):
            return self._label_test(part.operation, *test, source, scope)
        parents = [self.node(inner, source, scope) for inner in part.parts]
        require_alike(parents, source, part.place)
        if part.operation == "log" and parents[0].has_tail:
            return log_of(parents[0])
        return apply(part.operation, *parents)

    def _lagged(self, part: Expression, source: StatementText, scope: Scope) -> Node:
        lag = self._number(part.parts[1], source, "as a lag")
        if not (lag >= 1 and lag.is_integer()):
            raise source.error("a lag is a whole number above 0.", part.parts[1].place)
        lagged = self.node(part.parts[0], source, scope.earlier(int(lag)))
        if not scope.used:
            raise source.error("lag() needs a column.", part.place)
        return lagged

    def _named(self, name: str, scope: Scope) -> Node:
        if name in self._names.columns:
            return constant(scope.numbers(self._names.columns[name]))
        if name in self.quantities:
            return self.quantities[name].node
        if name not in scope.built:
            statement = self._names.targets[name]
            scope.built[name] = self.node(statement.right, statement.source, scope)
        return scope.built[name]

    def _looked_up(self, part: Expression, source: StatementText, scope: Scope) -> Node:
        quantity, inside = self.quantities[part.word], part.parts[0]
        column = self._names.index_column(part)
        if column:
            places = scope.places(column, quantity.levels)
        else:
            known = inside.word in quantity.levels
            places = np.array([quantity.levels.index(inside.word) if known else -1])
        if (places < 0).any():
            missing = scope.where(int(places.argmin())) if column else quoted(inside.word)
            raise InputError(
                f"{source.pointing(inside.place)}: {missing} is neither a column nor a level of "
                f"{part.word}. Its levels are {listed(map(quoted, quantity.levels), most=8)}."
            )
        return take(quantity.node, places)

    def _label_test(
        self, sign: str, name: Expression, label: Expression, source: StatementText, scope: Scope
    ) -> Node:
        if not (column := self._names.columns.get(name.word)):
            problem = f"{quoted(name.word)} is not a column, so it has no labels. Compare a number."
            raise source.error(problem, name.place)
        if label.word not in (labels := self._labels_of(column)):
            raise source.error(
                f"no row of column {quoted(column)} is {quoted(label.word)}. Its labels are "
                f"{listed(map(quoted, labels), most=8)}.",
                label.place,
            )
        return constant((scope.places(column, [label.word]) == 0) == (sign == "=="))

    def _data(self, part: Expression, source: StatementText) -> tuple[Array, Array] | None:
        """The values in the rows that have them, and their weights. None if they are unknown."""
        node, scope, _ = self.over_rows(partial(self.node, part, source), source, part.place)
        if not node.is_constant:
            return None
        return node.value.ravel(), scope.weights if scope.used else np.ones(node.width)

    def _number(self, part: Expression, source: StatementText, role: str) -> float:
        if part.operation == "number":
            return float(part.word)
        data = self._data(part, source)
        if data is None or data[0].size > 1:
            raise source.error(f"only a known number can stand {role}.", part.place)
        return float(data[0][0])

    def _summary(self, part: Expression, source: StatementText) -> Node:
        if (key := f"{source.number}:{part.place}") not in self.summaries:
            if (data := self._data(part.parts[0], source)) is None:
                problem = f"{part.operation}() takes a column or a list, and no unknown."
                raise source.error(problem, part.place)
            values, weights = data
            with np.errstate(all="ignore"):
                mean = np.average(values, weights=weights)
                sd = np.sqrt(weights @ np.square(values - mean) / (weights.sum() - 1))
            self.summaries[key] = float(mean if part.operation == "mean" else sd)
        return constant(self.summaries[key])

    def _parts(
        self, right: Expression, weight: Node, source: StatementText, scope: Scope
    ) -> Iterator[LawComponent]:
        operation, inner = right.operation, right.parts
        if operation in FAMILIES:
            yield LawComponent(
                operation, tuple(self.node(each, source, scope) for each in inner), weight
            )
        elif operation == "+":
            for each in inner:
                yield from self._parts(each, weight, source, scope)
        elif operation in ("*", "/") and any(map(_has_family, inner)):
            law, factor = inner if operation == "/" or _has_family(inner[0]) else inner[::-1]
            share = self.node(factor, source, scope)
            require_alike([weight, share], source, right.place)
            yield from self._parts(law, apply(operation, weight, share), source, scope)
        else:
            raise source.error(
                "a distribution should come here, like normal(0, 1), or a mixture, like "
                "w*normal(a,s) + (1-w)*normal(b,s). For arithmetic, write = in place of ~.",
                right.place,
            )

    def law(self, right: Expression, source: StatementText, scope: Scope) -> Law:
        law = Law(tuple(self._parts(right, constant(1), source, scope)))
        require_alike(law.nodes, source, right.place)
        return law


def require_alike(nodes: Sequence[Node], source: StatementText, place: int) -> None:
    """Lists that meet must be as long as each other."""
    if len(widths := sorted({node.width for node in nodes} - {1})) > 1:
        raise source.error(
            f"{widths[0]:,} values meet {widths[1]:,} here. Make the lists as long as each other, "
            "or put them all in the table.",
            place,
        )
