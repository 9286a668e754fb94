"""A formula meets a table: names are resolved, and `.`, `*` and `-` are worked out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce

from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.rows import defined_values
from bayescli.inputs.formulas.syntax import (
    MAX_COLUMNS,
    Formula,
    FormulaNode,
    Variable,
    too_many_columns,
)
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.phrases import listed, quoted

# An ordered set of terms, each a set of places in the list of variables. Empty is the intercept.
_Terms = dict[frozenset[int], None]
_INTERCEPT: frozenset[int] = frozenset()
_MAX_PAIRS = 10**6


@dataclass(frozen=True)
class ExpandedFormula:
    """The terms of a formula, lowest order first, under the table's own column names.

    A column of labels has become a `factor`. `implied` are the variables that only `.` named.
    """

    response: Variable
    terms: tuple[tuple[Variable, ...], ...]
    has_intercept: bool
    implied: frozenset[Variable] = frozenset()

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """Every variable on the right side, once."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    def columns(self, labels: bool) -> tuple[str, ...]:
        """The columns that the right side reads as labels, or else as numbers."""
        chosen = (v for v in self.variables if (v.kind in ("factor", "text")) == labels)
        return tuple(dict.fromkeys(name for v in chosen for name in v.expression.columns))


def holds_text(table: Table, column: str) -> bool:
    """Whether a column is neither numbers nor dates."""
    return table.kind(column) == "label" and not table.is_date(column)


def resolved(expression: Expression, table: Table, where: str = "in the formula") -> Expression:
    """Under the table's own names. As in R, `scale(x)` is measured on every row that has an x."""
    if expression.is_column:
        return replace(expression, word=table.column(expression.word, where))
    parts = [resolved(part, table, where) for part in expression.parts]
    if expression.operation == "scale" and len(parts) == 1 and parts[0].columns:
        moments = Moments()
        for batch in table.batches(numbers=parts[0].columns, dates=True, weighted=True):
            moments = moments.including(defined_values(parts[0], batch), batch.counts)
        if not moments.sd > 0:
            raise InputError(f"{expression.written()} needs a column that varies. Leave it out.")
        parts += [Expression("number", word=repr(value)) for value in (moments.mean, moments.sd)]
    elif expression.operation == "scale" and len(parts) == 1:
        raise UsageError(f"{expression.written()} uses no column. Leave it out.")
    return replace(expression, parts=tuple(parts))


def expand(
    formula: Formula,
    table: Table,
    exclude: Sequence[str] = (),
    dates: bool = True,
    may_be_empty: bool = False,
) -> ExpandedFormula:
    """Resolve a formula. `.` leaves out `exclude`, the response, and columns given to text().

    With `dates`, a column of them is a number of days, and otherwise labels. A formula
    `may_be_empty` beside a term like gp(x).
    """
    if formula != formula.fixed:
        raise UsageError("Groups, gp(), ar() and offset() are for `bayescli regress` and `loo`.")
    expansion = _Expansion(formula, table, exclude, dates)
    terms = expansion.terms(formula.right, start={_INTERCEPT: None})
    variables = list(expansion.places)
    ordered = sorted(filter(None, terms), key=len)
    model = ExpandedFormula(
        expansion.response,
        tuple(tuple(variables[place] for place in sorted(term)) for term in ordered),
        _INTERCEPT in terms,
        frozenset(variables) - expansion.typed,
    )
    if not (terms or may_be_empty):
        raise UsageError(f"The formula {quoted(formula.text)} has no terms. Add one, or `1`.")
    if any(v.expression == model.response.expression for v in model.variables):
        raise UsageError(
            f"{quoted(model.response.name)} is on both sides of the formula. "
            "Take it off the right side."
        )
    return model


def _typed_variables(node: FormulaNode | Variable) -> Iterator[Variable]:
    if isinstance(node, Variable):
        yield node
    else:
        for part in node.parts:
            yield from _typed_variables(part)


def _limited(terms: _Terms) -> _Terms:
    if len(terms) > MAX_COLUMNS + 1:
        raise too_many_columns()
    return terms


def _interact(left: _Terms, right: _Terms) -> _Terms:
    if len(left) * len(right) > _MAX_PAIRS:
        raise too_many_columns()
    return _limited({a | b: None for a in left for b in right})


def _cross(left: _Terms, right: _Terms) -> _Terms:
    return _limited(left | right | _interact(left, right))


class _Expansion:
    def __init__(self, formula: Formula, table: Table, exclude: Sequence[str], dates: bool) -> None:
        self._table, self._exclude, self._dates = table, exclude, dates
        self._resolved = cache(self._resolve)
        self.response = self._resolved(formula.response)
        self.typed = set(map(self._resolved, _typed_variables(formula.right)))
        self.places: dict[Variable, int] = {}

    def _is_labels(self, column: str) -> bool:
        table = self._table
        text = holds_text(table, column) if self._dates else table.kind(column) == "label"
        return text or table.is_categorical(column)

    def _resolve(self, variable: Variable) -> Variable:
        expression = resolved(variable.expression, self._table)
        plain = variable.kind == "number" and expression.is_column
        kind = "factor" if plain and self._is_labels(expression.word) else variable.kind
        return replace(variable, kind=kind, expression=expression)

    def _main_effect(self, variable: Variable) -> frozenset[int]:
        return frozenset([self.places.setdefault(self._resolved(variable), len(self.places))])

    def _unusable(self, column: str) -> str | None:
        if column in self._table.unnamed:
            return "no heading"
        if self._table.kind(column) == "empty":
            return "empty"
        distinct = self._is_labels(column) and self._table.all_distinct(column)
        return "a different text in every row" if distinct else None

    @cached_property
    def _others(self) -> _Terms:
        """What `.` stands for."""
        table = self._table
        taken: set[str | None] = {*self.response.expression.columns, *self._exclude}
        taken |= {variable.column for variable in self.typed if variable.kind == "text"}
        reasons = {name: self._unusable(name) for name in table.columns if name not in taken}
        named = {variable.column for variable in self.typed}
        left_out = [f"{quoted(c)} ({why})" for c, why in reasons.items() if why and c not in named]
        if left_out:
            add_note(table.notes, f"Left out of the model: {listed(left_out, most=8)}.")
        kept = (Expression("column", word=name) for name, why in reasons.items() if not why)
        return _limited({self._main_effect(Variable("number", column)): None for column in kept})

    def terms(self, node: FormulaNode | Variable, start: _Terms | None = None) -> _Terms:
        """The terms of a node. Only the outermost sum has a `start`, and with it an intercept."""
        if isinstance(node, Variable):
            return {self._main_effect(node): None}
        if node.operator == ".":
            return (start or {}) | self._others
        if node.operator == "+":
            return self._sum(node, start)
        if not node.parts:
            raise UsageError(
                f"In a formula, {node.operator} sets the intercept, so it cannot stand in "
                "parentheses or a product. Write it like 'y ~ 0 + x'."
            )
        parts = [self.terms(part) for part in node.parts]
        if node.operator == "^":
            if len(parts[0]) == 1:
                raise UsageError(
                    "In a formula, ^ crosses the terms of a sum, as in (a + b)^2. "
                    f"For a power, write I(x^{node.order}) or poly(x,{node.order})."
                )
            parts *= node.order
        return reduce(_interact if node.operator == ":" else _cross, parts)

    def _sum(self, node: FormulaNode, start: _Terms | None) -> _Terms:
        terms = dict(start or {})
        for signed in node.parts:
            part, adding = signed, True
            if isinstance(signed, FormulaNode) and signed.operator == "-":
                part, adding = signed.parts[0], False
            if start and isinstance(part, FormulaNode) and part.operator in ("0", "1"):
                change: _Terms = {_INTERCEPT: None}
                adding = adding == (part.operator == "1")
            else:
                change = self.terms(part)
            if adding:
                terms.update(change)
            else:
                terms = {term: None for term in terms if term not in change}
            _limited(terms)
        return terms
