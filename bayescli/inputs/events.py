"""`--event` and `--censored`: which times end in the event, and which were only cut short."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Mask
from bayescli.errors import UsageError
from bayescli.inputs.numbers import COMPARISONS
from bayescli.inputs.tables import Batch, Table
from bayescli.inputs.tables.conditions import where_not
from bayescli.inputs.tables.two_valued import outcome
from bayescli.phrases import quoted

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CENSORING = re.compile(
    r"(?:is|right|r)?(?:cens(?!us|o$)|cnsr)[a-z]*"
    r"|(?:is)?(?:alive|living|surviv(?:e[ds]?|ing|or)|retained|ongoing|active)"
)
_NEGATIONS = {"not", "non", "no", "un"}
_MANY_EMPTY = 0.05


@dataclass(frozen=True)
class Event:
    """Read `column` among a table's `labels`, and ask `happened` of each batch.

    `description` is the label that means the event, or else a test like `status == 2`.
    """

    column: str
    description: str
    is_event: Callable[[str], bool]

    def happened(self, batch: Batch) -> Mask:
        """The rows that end in the event. The others are censored."""
        labels = batch.labels[self.column]
        return np.array([self.is_event(label) for label in labels.values], bool)[labels.codes]


def _named_like_censoring(column: str) -> bool:
    words = [word.lower() for word in _WORD.findall(column)]
    return any(map(_CENSORING.fullmatch, words)) and not _NEGATIONS.intersection(words)


def _checked(event: Event, table: Table) -> Event:
    """An empty cell often stands for the other outcome, and its row would be dropped."""
    batch = next(table.batches(labels=[event.column], drop_missing=False, weighted=True))
    labels = batch.labels[event.column]
    empty = labels.codes < 0
    if empty.mean() > _MANY_EMPTY and len(set(map(event.is_event, labels.values))) == 1:
        raise UsageError(
            f"{batch.where(int(empty.argmax()))}: {quoted(event.column)} is empty, and the rows "
            "with a value all end the same way, so leaving out the rest would bias the answer. "
            "Give a column with 1 for the event and 0 for none; or if those outcomes are unknown, "
            f"add {where_not(event.column, '')}."
        )
    return event


def read_event(
    table: Table, event: str | None, censored: str | None, positive: str | None
) -> Event | None:
    """From the text of --event, --censored and --positive. None if every row has the event."""
    if event is not None and censored is not None:
        raise UsageError("--event and --censored say the same thing in two ways. Keep one.")
    flag, typed = ("--event", event) if censored is None else ("--censored", censored)
    if typed is None:
        return None
    opposite = censored is not None
    if not table.has(typed) and any(sign in typed for sign in COMPARISONS):
        if positive is not None:
            raise UsageError(f"--positive cannot be used with a test in {flag}. Leave that out.")
        column, holds = table.condition(typed, flag)
        description = f"not {typed}" if opposite else typed
        return _checked(Event(column, description, lambda label: holds(label) != opposite), table)
    column = table.column(typed, flag)
    if not opposite and positive is None and _named_like_censoring(column):
        raise UsageError(
            f"--event marks the rows where the event happened, but {quoted(column)} sounds like "
            f"the opposite, which would reverse the answer. Use --censored {shlex.quote(column)}; "
            "or name the label that means the event, with --positive LABEL."
        )
    marked = table.positive_label(column, positive)
    description = f"{column} != {marked}" if opposite else marked
    found = Event(column, description, lambda x: (outcome(x) == outcome(marked)) != opposite)
    return _checked(found, table)
