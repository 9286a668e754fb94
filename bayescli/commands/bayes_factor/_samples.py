"""The t statistic of a t-test: typed, or from one column, two groups or pairs, in one pass."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescli.commands.common.observations import wants_column
from bayescli.core.evidence.t_test import TStatistic
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorTTest
from bayescli.phrases import listed, number, quoted

if TYPE_CHECKING:
    from bayescli.inputs.tables import Table

_ROUNDING = 2 * float(np.finfo(float).eps)


@dataclass(frozen=True)
class Sample:
    """A statistic, and the `quantity` that it is about."""

    statistic: TStatistic
    quantity: str
    inputs: dict[str, Any]
    difference: float | None = None  # the observed quantity, if the rows are known
    notes: list[str] = field(default_factory=list)


def _one_sample(table: Table, column: str, options: BayesFactorTTest) -> Sample:
    options.forbid("baseline", when="without --group")
    paired = options.paired and table.column(options.paired, "--paired")
    if paired == column:
        raise UsageError("--paired names the same column as --column. Name the other of the pair.")
    moments, noise = Moments(), 0.0
    for batch in table.batches(numbers=[column, paired] if paired else [column]):
        values = batch.moderate(column)
        if paired:
            noise = max(noise, _ROUNDING * float(np.abs(values).max()))
            values = values - batch.moderate(paired)
        moments = moments.including(values - options.null)
    # Pairs that all differ by 0.1 do so only up to rounding, which is no spread.
    if moments.sd < noise + bool(paired) * _ROUNDING * abs(moments.mean + options.null):
        moments = Moments(moments.n, moments.mean)
    quantity = f"the mean of {column} minus {paired}" if paired else f"the mean of {column}"
    inputs = {"column": column, **({"paired": paired} if paired else {}), "null": options.null}
    return Sample(TStatistic.of(moments), quantity, inputs, moments.mean + options.null)


def _group_moments(table: Table, column: str, group: str) -> dict[str, Moments]:
    """Measured from the first value, so that a large offset costs the difference no digits."""
    found: dict[str, Moments] = {}
    origin = None
    for batch in table.batches(numbers=[column], labels=[group]):
        values, labels = batch.moderate(column), batch.labels[group]
        origin = values[0] if origin is None else origin
        for code in np.unique(labels.codes).tolist()[:7]:
            label, part = labels.values[code], values[labels.codes == code]
            found[label] = found.get(label, Moments()).including(part - origin)
        if len(found) > 2:
            break
    if len(found) != 2:
        seen = ", ".join(map(quoted, found)) + "..." * (len(found) > 6)
        raise InputError(
            f"A t-test compares two groups, but column {quoted(group)} has "
            f"{'only ' * (len(found) < 2)}{seen}. "
            "Keep the rows of two groups, or use `bayescli compare means`."
        )
    return found


def _baseline(labels: list[str], options: BayesFactorTTest) -> str:
    choices = listed(map(quoted, labels), "or")
    if options.baseline is None and options.alternative != "two-sided":
        raise UsageError(
            f"--alternative {options.alternative} needs --baseline, since a guess could reverse "
            f"the answer. Name the group to subtract: {choices}."
        )
    if options.baseline is None:
        return labels[0]
    typed = unicodedata.normalize("NFC", options.baseline.strip())
    if typed not in labels:
        raise InputError(f"--baseline {quoted(typed)} is not a group. Choose {choices}.")
    return typed


def _spread_notes(first: Moments, second: Moments) -> list[str]:
    """Pooling misleads only when both the spreads and the sizes are unequal."""
    (narrow, wide), (few, many) = sorted([first.sd, second.sd]), sorted([first.n, second.n])
    if few < 5 or wide < 2 * narrow or many < 1.5 * few:
        return []
    return [
        f"The test assumes one variance, but the groups' sds are {number(narrow, 3)} and "
        f"{number(wide, 3)}. `bayescli compare means` gives each group its own."
    ]


def _two_groups(table: Table, column: str, typed: str, options: BayesFactorTTest) -> Sample:
    from bayescli.inputs.tables.labels import in_order

    options.forbid("paired", when="with --group")
    group = table.column(typed, "--group")
    if group == column:
        raise UsageError("--group names the same column as --column. Name a column of labels.")
    moments = _group_moments(table, column, group)
    baseline = _baseline(in_order(moments), options)
    base = moments.pop(baseline)
    [(label, other)] = moments.items()
    return Sample(
        TStatistic.of(replace(other, mean=other.mean - options.null), base),
        f"the mean {column} of {label} minus that of {baseline}",
        {"column": column, "group": group, "baseline": baseline, "null": options.null},
        other.mean - base.mean,
        _spread_notes(base, other),
    )


def t_sample(options: BayesFactorTTest, sources: Sources) -> Sample:
    """The data of a t-test, in whichever form they were given."""
    t, n, n2 = options.t, options.n, options.n2
    if wants_column(options.column, [t, n, n2], sources):
        options.forbid("t", "n", "n2", when="with --column")
        table = sources.table()
        column = table.column(options.column, "--column")
        if options.group is None:
            return _one_sample(table, column, options)
        return _two_groups(table, column, options.group, options)
    if t is None or n is None:
        raise options.missing("t", "n", remedy="Give --t and --n, or --column COL.")
    options.forbid("group", "baseline", "paired", "null", when="with --t")
    return Sample(TStatistic(t, n, n2), "the effect", {"t": t, "n": n} | ({"n2": n2} if n2 else {}))
