"""Whether a written model takes its table from standard input, which a calculator leaves alone."""

import select
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bayescli.errors import UsageError
from bayescli.inputs.language.binding import Bound, bind
from bayescli.inputs.language.names import needs_table, observes_typed, possible_columns
from bayescli.inputs.language.parser import Statement
from bayescli.inputs.sources import Sources
from bayescli.options.model import Model
from bayescli.phrases import listed, quoted

PATIENCE = 5.0  # seconds
_CALCULATE = "To calculate with no data, add </dev/null."


def _may_hold_input() -> bool:
    """Whether standard input is a pipe, or a file with more in it. Nothing is read."""
    if sys.stdin is None or sys.stdin.isatty():
        return False
    stream = sys.stdin.buffer
    if not stream.seekable():
        return True
    start = stream.tell()
    return stream.seek(0, 2) > stream.seek(start)


def _holds_input(patience: float | None = None) -> bool:
    """Waits for a pipe's first byte or its end, and raises TimeoutError after `patience`."""
    if not _may_hold_input():
        return False
    stream = sys.stdin.buffer
    if stream.seekable():
        return True
    if patience and not select.select([stream], [], [], patience)[0]:
        raise TimeoutError
    return bool(stream.peek(1))  # type: ignore[union-attr]


def _noted(bound: Bound, note: str) -> Bound:
    return replace(bound, notes=[*bound.notes, note])


def bound_model(statements: Sequence[Statement], options: Model, sources: Sources) -> Bound:
    """The model with its table, if it has one."""

    def bound(has_table: bool) -> Bound:
        labels_of = cache(lambda column: sources.whole_table().levels(column))
        return bind(statements, sources.table() if has_table else None, labels_of)

    if sources.has_table or options.text == "@-":
        return bound(sources.has_table)
    wants_data = bool(options.evidence or options.laplace or options.where or options.weight)
    if needs_table(statements, wants_data=wants_data):
        return bound(_holds_input())
    names = listed(map(quoted, possible_columns(statements)), "or", 4)
    if not names or not _may_hold_input():
        return bound(False)
    if observes_typed(statements):
        note = f"Standard input was not read. If {names} is a column of it, put - after the model."
        return _noted(bound(False), note)
    try:
        has_table = _holds_input(PATIENCE)
    except TimeoutError as error:
        # Either guess could print the prior as the posterior, or wait for ever.
        raise UsageError(
            f"{names} could be a column, but nothing came on standard input in {PATIENCE:g} "
            f"seconds. To wait for a table, put - after the model. {_CALCULATE}"
        ) from error
    found = bound(has_table)
    if has_table and not found.observed:
        note = f"Standard input was read, in case {names} was a column of it. {_CALCULATE}"
        return _noted(found, note)
    return found
