"""What each name in a model stands for: a column, an unknown or a definition."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import Protocol

from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.parser import SUMMARIES, Statement
from bayescli.phrases import listed, quoted

MAX_DEPTH = 220  # of operations within operations, which keeps every walk within Python's stack
_NAMED = ("column", "index")


class Headings(Protocol):
    """What is asked of a table, with the meanings that `Table` gives."""

    @property
    def name(self) -> str: ...
    @property
    def columns(self) -> Sequence[str]: ...
    def has(self, name: str) -> bool: ...
    def column(self, name: str, flag: str) -> str: ...


def _mentions(statements: Sequence[Statement]) -> Iterator[tuple[Statement, Expression]]:
    """Every name that is used, as against being defined."""
    for statement in statements:
        is_target = statement.left.operation in _NAMED
        for side in (statement.right,) if is_target else (statement.left, statement.right):
            yield from ((statement, part) for part in side.walk() if part.operation in _NAMED)


def _observes_typed(statements: Sequence[Statement]) -> bool:
    """Whether the left of some ~ is anything but a new name, as a number or a list is."""
    defined = {each.left.word for each in statements if not each.is_random}
    lefts = [each.left for each in statements if each.is_random]
    return any(not left.is_column or left.word in defined for left in lefts)


def needs_table(statements: Sequence[Statement], *, wants_data: bool) -> bool:
    """Whether it has no answer without a table. `wants_data` is true if an option needs data."""
    names = {each.left.word for each in statements if each.left.is_column}
    used = {part.word for _, part in _mentions(statements)}
    parts = [part for each in statements for part in each.right.walk()]
    operations = {part.operation for part in parts}
    summarised = {name for part in parts if part.operation in SUMMARIES for name in part.columns}
    random = {each.left.word for each in statements if each.is_random}
    has_levels = any(each.left.operation == "index" for each in statements)
    if used - names or summarised & random or has_levels or operations & {"lag", "label"}:
        return True
    has_flat_prior = bool(operations & {"flat", "halfflat"})
    return (wants_data or has_flat_prior) and not _observes_typed(statements)


def possible_columns(statements: Sequence[Statement]) -> list[str]:
    """Names that could be data or predictions, like y in `mu ~ normal(0, 5); y ~ normal(mu, 1)`.

    Their distributions depend on other names, which observing them would teach something of.
    """
    defined = {each.left.word for each in statements if not each.is_random}
    named = [each for each in statements if each.left.is_column and each.right.columns]
    return [each.left.word for each in named if each.left.word not in defined]


class SymbolTable:
    """`targets` maps each unknown and definition to its statement, each after those it uses.

    `columns` maps names as typed to the table's own, and `observed` are the other statements.
    """

    def __init__(self, statements: Sequence[Statement], table: Headings | None) -> None:
        self.statements, self.table = statements, table
        self.columns: dict[str, str] = {}
        self.targets: dict[str, Statement] = {}
        self.observed: list[Statement] = []
        self.uses = Counter(part.word for _, part in _mentions(statements))
        for statement in sorted(statements, key=lambda each: each.is_random):
            self._classify(statement)
        for statement, part in _mentions(statements):
            self._resolve(statement, part)
        self._put_in_order()

    def _is_column(self, name: str, statement: Statement) -> bool:
        """A name that differs from a column's in case is that column only where it is observed."""
        if self.table is None or not self.table.has(name):
            return False
        if name in self.table.columns:
            return True
        spellings = {*self.uses, *(each.left.word for each in self.statements)}
        is_taken = any(
            c in spellings for c in self.table.columns if c.casefold() == name.casefold()
        )
        is_used = any(
            each is not statement for each, p in _mentions(self.statements) if p.word == name
        )
        return statement.is_random and not is_taken and not is_used

    def _classify(self, statement: Statement) -> None:
        left, error = statement.left, statement.source.error
        name = left.word
        if left.operation not in _NAMED:
            if not statement.is_random:
                raise error("the left of = must be a name. To compare, write ==.", 0)
            self.observed.append(statement)
        elif self._is_column(name, statement):
            assert self.table
            if not statement.is_random:
                raise error(f"{quoted(name)} is a column already. Choose another name.", 0)
            if left.parts:
                raise error(f"{quoted(name)} is a column. Write it with no [brackets].", 0)
            self.columns[name] = self.table.column(name, "the model")
            self._observe(statement)
        elif earlier := self.targets.get(name):
            if earlier.is_random or not statement.is_random or left.parts:
                raise error(
                    f"{quoted(name)} is also given in statement {earlier.source.number}. Keep one.",
                    0,
                )
            self._observe(statement)
        else:
            self.targets[name] = statement
            if left.parts and not self.index_column(left):
                raise error(
                    f"{quoted(left.parts[0].word)} must be a column, whose levels each get one "
                    f"{name}.{self.suggestion(left.parts[0].word)}",
                    left.parts[0].place,
                )

    def _observe(self, statement: Statement) -> None:
        for earlier in self.observed:
            if earlier.left == statement.left:
                raise statement.source.error(
                    f"statement {earlier.source.number} observes {quoted(earlier.left.word)} too, "
                    "which would count the data twice. Keep one.",
                    0,
                )
        self.observed.append(statement)

    def index_column(self, part: Expression) -> str | None:
        """The column of `theta[school]`. None for a single level, and for any other part."""
        inside = part.parts[0] if part.operation == "index" else None
        if inside and inside.is_column and self.table and self.table.has(inside.word):
            return self.table.column(inside.word, "the model")
        return None

    def parts(self) -> Iterator[tuple[Statement, Expression]]:
        """Every part of every statement."""
        for statement in self.statements:
            for side in (statement.left, statement.right):
                yield from ((statement, part) for part in side.walk())

    def written_out(
        self, expression: Expression, opens: Callable[[Expression], bool]
    ) -> Iterator[Expression]:
        """Its parts, and those behind each name that it `opens`. A summary is one known number."""
        waiting, done = [expression], set()
        while waiting:
            yield (part := waiting.pop())
            if part.operation not in ("index", *SUMMARIES):
                waiting += part.parts
            is_new = (
                part.operation in _NAMED and part.word in self.targets and part.word not in done
            )
            if is_new and opens(part):
                done.add(part.word)
                waiting.append(self.targets[part.word].right)

    def _resolve(self, statement: Statement, part: Expression) -> None:
        name, error = part.word, statement.source.error
        if target := self.targets.get(name):
            if target.left.parts and not part.parts:
                problem = f"{quoted(name)} has levels. Write it like {target.left_text}."
                raise error(problem, part.place)
            if part.parts and not target.left.parts:
                raise error(
                    f"{quoted(name)} is one number, so it takes no [brackets]. For one in each "
                    f"level, write them in statement {target.source.number} too.",
                    part.place,
                )
        elif self.table and self.table.has(name):
            if part.parts:
                raise error(f"{quoted(name)} is a column. Write it with no [brackets].", part.place)
            self.columns[name] = self.table.column(name, "the model")
        else:
            raise error(
                f"{quoted(name)} is not known. Give it a prior with ~, or a value with =."
                f"{self.suggestion(name)}",
                part.place,
            )

    def suggestion(self, name: str) -> str:
        """Sentences, each after a space, on what a name that is not known might have been."""
        columns = list(self.table.columns) if self.table else []
        known = {other.casefold(): other for other in [*self.targets, *columns] if other != name}
        close = get_close_matches(name.casefold()[:100], known, 1)
        guess = f" Did you mean {quoted(known[close[0]])}?" if close else ""
        if not self.table:
            return f"{guess} If it is a column, name its table after the model."
        return f"{guess} The columns of {self.table.name} are {listed(map(quoted, columns))}."

    def _put_in_order(self) -> None:
        needs = {
            name: [part.word for _, part in _mentions([statement]) if part.word in self.targets]
            for name, statement in self.targets.items()
        }
        try:
            self.targets = {
                name: self.targets[name] for name in TopologicalSorter(needs).static_order()
            }
        except CycleError as error:
            circle = error.args[1][::-1]
            first = self.targets[circle[0]]
            place = next(part.place for _, part in _mentions([first]) if part.word == circle[1])
            raise first.source.error(
                f"this goes in a circle: {circle[0]} needs {', which needs '.join(circle[1:])}. "
                "Give one of them a prior in numbers.",
                place,
            ) from error
        depths: dict[str, int] = {}
        for statement in [*self.targets.values(), *self.observed]:
            depth = max(_depth(side, depths) for side in (statement.left, statement.right))
            if depth > MAX_DEPTH:
                raise statement.source.error(
                    f"with the definitions that it uses, it is past the limit of {MAX_DEPTH} "
                    "operations within one another. Flatten it.",
                    0,
                )
            if not statement.is_random:
                depths[statement.left.word] = depth

    def lookalikes(self) -> Iterator[str]:
        """Notes on unknowns whose names are close to a column's, as a mistyped column is."""
        every = self.table.columns if self.table else ()
        for name, statement in self.targets.items():
            if statement.is_random and not statement.left.parts:
                columns = {c.casefold(): c for c in every if c not in self.columns.values()}
                likeness = 0.8 if self.uses[name] else 0.6
                if close := get_close_matches(name.casefold()[:100], columns, 1, likeness):
                    yield (
                        f"{quoted(name)} is not a column, so it is taken as an unknown. If you "
                        f"meant the column {quoted(columns[close[0]])}, correct the name."
                    )


def _depth(expression: Expression, defined: dict[str, int]) -> int:
    deepest, waiting = 0, [(expression, 1)]
    while waiting:
        part, depth = waiting.pop()
        deepest = max(
            deepest, depth + (defined.get(part.word, 0) if part.operation in _NAMED else 0)
        )
        waiting += [(inner, depth + 1) for inner in part.parts]
    return deepest
