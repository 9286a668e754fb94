"""Long rows, with one for each subject and group, as pairs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayescli.core.arrays import Array
from bayescli.errors import InputError, UsageError
from bayescli.phrases import counted, listed, quoted

if TYPE_CHECKING:
    from bayescli.commands.common.doubts import Refit
    from bayescli.inputs.tables import Batch, Table
    from bayescli.report import Doubt


def require_two_groups(labels: Collection[str], group: str) -> None:
    """Refuse a column of groups that has any other number of labels."""
    if len(labels) == 2:
        return
    seen = ", ".join(map(quoted, list(labels)[:6])) + (", ..." if len(labels) > 6 else "")
    if len(labels) < 2:
        raise InputError(
            f"This test needs two groups, but column {quoted(group)} has only {seen}. "
            "Give rows of both."
        )
    raise InputError(
        f"This test needs two groups, but column {quoted(group)} has {seen}. Keep the rows of two "
        "with --where, or compare all their means with `bayescli bayes-factor anova`."
    )


@dataclass(frozen=True)
class LongPairs:
    """For each group, the `values` of the subjects who are in both, in the order of their `rows`.

    Those are each subject's first.
    """

    values: dict[str, Array]
    rows: Batch

    def doubts(self, table: Table, y: Array, refit: Refit, x: dict[str, Array]) -> list[Doubt]:
        """Of a normal `y` about a constant, or about a line in the one column of `x`."""
        from bayescli.commands.common.doubts import normal_doubts
        from bayescli.inputs.checked_rows import CheckedRows

        checked = CheckedRows()
        list(checked.watched([replace(self.rows, numbers={"": y, **x}, labels={})]))
        y, x = checked.batch.numbers[""], {name: checked.batch.numbers[name] for name in x}
        columns = np.column_stack([*x.values()]) if x else None
        found = normal_doubts(table, checked, y, refit, columns, x)
        return [
            replace(each, message=f"Each pair counts as its first row. {each.message}")
            for each in found
        ]


def paired_rows(table: Table, column: str, group: str, subject: str) -> LongPairs:
    """Refuses a subject with several rows in a group, and leaves out one with none."""
    if len({column, group, subject}) < 3:
        raise UsageError("--column, --group and --id must name three different columns.")
    batch = table.read(numbers=[column], labels=[group, subject], weighted=True)
    groups, subjects = batch.labels[group], batch.labels[subject]
    labels = [groups.values[code] for code in np.unique(groups.codes)]
    require_two_groups(labels, group)
    sides = groups.recode(labels)
    slots = 2 * subjects.codes + sides
    rows = np.bincount(slots, batch.counts, 2 * len(subjects.values)).astype(int)
    if rows.max() > 1:
        code, side = divmod(int(rows.argmax()), 2)
        raise InputError(
            f"{subject} {quoted(subjects.values[code])} has {rows.max()} rows of {group} "
            f"{quoted(labels[side])}, so its pair is unclear. Give one row each, or use "
            "`bayescli bayes-factor anova` with (1|id) for repeated rows."
        )
    values = np.full((2, len(subjects.values)), np.nan)
    values[sides, subjects.codes] = batch.moderate(column)
    present = rows.reshape(-1, 2).sum(axis=1)
    if not (present == 2).any():
        raise InputError(
            f"No {subject} has a row in both groups, so nothing is paired. Check --id, or leave "
            "it out if the groups are independent."
        )
    if alone := [quoted(subjects.values[code]) for code in np.flatnonzero(present == 1)]:
        table.notes.append(
            f"Left out {counted(len(alone), 'row')} with no partner in the other group: "
            f"{subject} {listed(alone, most=5)}."
        )
    firsts = np.sort(np.unique(subjects.codes, return_index=True)[1])
    firsts = firsts[present[subjects.codes[firsts]] == 2]
    paired = values[:, subjects.codes[firsts]]
    return LongPairs(dict(zip(labels, paired, strict=True)), batch.part(firsts))
