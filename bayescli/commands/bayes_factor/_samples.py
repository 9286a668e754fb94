"""The t statistic of a t-test: typed, or from one column, two groups or pairs, in one pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescli.commands.bayes_factor._pairs import paired_rows, require_two_groups
from bayescli.commands.common.observations import wants_column
from bayescli.core.arrays import Array
from bayescli.core.evidence.t_test import TStatistic, paired_moments
from bayescli.core.moments import Moments
from bayescli.errors import UsageError
from bayescli.inputs.baseline import choose_baseline
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorTTest
from bayescli.phrases import listed, quoted
from bayescli.report import Doubt

if TYPE_CHECKING:
    from bayescli.inputs.checked_rows import CheckedRows
    from bayescli.inputs.tables import Table


@dataclass(frozen=True)
class TSample:
    """A statistic, and the `quantity` that it is about."""

    statistic: TStatistic
    quantity: str
    inputs: dict[str, Any]
    difference: float | None = None  # the observed quantity, if the rows are known
    doubts: Sequence[Doubt] = ()


def _unless_sorted(
    doubts: list[Doubt], sides: Sequence[Array], options: BayesFactorTTest
) -> list[Doubt]:
    """Pairs that are sorted by one of their sides have differences that seem to drift."""
    from bayescli.core.checks.serial import is_sorted

    has_order = options.time is not None or not any(map(is_sorted, sides))
    return [doubt for doubt in doubts if has_order or doubt.check != "serial"]


def _one_sample(table: Table, column: str, options: BayesFactorTTest) -> TSample:
    from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    options.forbid("baseline", "id", when="without --group")
    quantity, inputs, rows = f"the mean of {column}", {"column": column}, CheckedRows()
    if options.paired:
        paired = inputs["paired"] = table.column(options.paired, "--paired")
        if paired == column:
            raise UsageError("--paired names the same column as --column. Name the other one.")
        batches = rows.watched(table.batches(numbers=[column, paired], weighted=True))
        moments = paired_moments(
            ((b.moderate(column), b.moderate(paired), b.counts) for b in batches), options.null
        )
        quantity += f" minus {paired}"
        response = f"I({in_formula(column)} - {in_formula(paired)})"
        sides = [rows.batch.numbers[name] for name in (column, paired)]
        values = sides[0] - sides[1]
    else:
        moments = Moments()
        for batch in rows.watched(table.batches(numbers=[column], weighted=True)):
            moments = moments.including(batch.moderate(column) - options.null, batch.counts)
        response, values, sides = in_formula(column), rows.batch.numbers[column], []
    return TSample(
        TStatistic.of(moments),
        quantity,
        {**inputs, "null": options.null},
        moments.mean + options.null,
        _unless_sorted(
            normal_doubts(table, rows, values, Refit(f"{response} ~ 1")), sides, options
        ),
    )


def _group_moments(table: Table, rows: CheckedRows, column: str, group: str) -> dict[str, Moments]:
    """Measured from the first value, so that a large offset costs the difference no digits."""
    found: dict[str, Moments] = {}
    origin = None
    for batch in rows.watched(table.batches(numbers=[column], labels=[group], weighted=True)):
        values, labels = batch.moderate(column), batch.labels[group]
        origin = values[0] if origin is None else origin
        for code in np.unique(labels.codes).tolist()[:7]:
            label, chosen = labels.values[code], labels.codes == code
            counts = batch.weights[chosen] if batch.weighted else None
            found[label] = found.get(label, Moments()).including(values[chosen] - origin, counts)
        if len(found) > 2:
            break
    require_two_groups(found, group)
    return found


def _baseline(labels: list[str], group: str, options: BayesFactorTTest, sources: Sources) -> str:
    if options.baseline is None and options.alternative != "two-sided":
        choices = listed(map(quoted, sorted(labels)), "or")
        raise UsageError(
            f"--alternative {options.alternative} needs --baseline, since a guess could reverse "
            f"the answer. Name the group to subtract: {choices}."
        )
    return choose_baseline(sorted(labels), options.baseline, sources, group).name


def _two_groups(column: str, group: str, options: BayesFactorTTest, sources: Sources) -> TSample:
    from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
    from bayescli.inputs.checked_rows import CheckedRows

    if group == column:
        raise UsageError("--group names the same column as --column. Name a column of labels.")
    rows = CheckedRows()
    moments = _group_moments(sources.table(), rows, column, group)
    baseline = _baseline(list(moments), group, options, sources)
    base = moments.pop(baseline)
    [(label, other)] = moments.items()
    is_other = rows.batch.labels[group].recode([baseline, label])[:, None].astype(float)
    formula = f"{in_formula(column)} ~ factor({in_formula(group)})"
    refit = Refit(formula, {"reference": f"{group}={baseline}"})
    return TSample(
        TStatistic.of(replace(other, mean=other.mean - options.null), base),
        f"the mean {column} of {label} minus that of {baseline}",
        {"column": column, "group": group, "baseline": baseline, "null": options.null},
        other.mean - base.mean,
        normal_doubts(sources.table(), rows, rows.batch.numbers[column], refit, is_other),
    )


def _long_pairs(column: str, group: str, options: BayesFactorTTest, sources: Sources) -> TSample:
    from bayescli.commands.common.doubts import Refit, in_formula

    subject = sources.table().column(options.id, "--id")
    pairs = paired_rows(sources.table(), column, group, subject)
    values = dict(pairs.values)
    baseline = _baseline(list(values), group, options, sources)
    base = values.pop(baseline)
    [(label, other)] = values.items()
    moments = paired_moments([(other, base, None)], options.null)
    inputs = {"column": column, "group": group, "id": subject, "baseline": baseline}
    y, arm, unit = map(in_formula, (column, group, subject))
    refit = Refit(f"{y} ~ factor({arm}) + (1|{unit})", {"reference": f"{group}={baseline}"})
    series = refit.adding(f"ar(1|{arm})")
    doubts = [
        series.doubt("serial", doubt.message) if doubt.check == "serial" else doubt
        for doubt in pairs.doubts(sources.table(), other - base, refit, {})
    ]
    return TSample(
        TStatistic.of(moments),
        f"the mean {column} of {label} minus that of {baseline}",
        {**inputs, "null": options.null},
        moments.mean + options.null,
        _unless_sorted(doubts, [other, base], options),
    )


def t_sample(options: BayesFactorTTest, sources: Sources) -> TSample:
    """The data of a t-test, in whichever form they were given."""
    t, n, n2 = options.t, options.n, options.n2
    if wants_column(options.column, [t, n, n2], sources):
        options.forbid("t", "n", "n2", when="with --column")
        table = sources.table()
        column = table.column(options.column, "--column")
        if options.group is None:
            return _one_sample(table, column, options)
        options.forbid("paired", when="with --group")
        compared = _two_groups if options.id is None else _long_pairs
        return compared(column, table.column(options.group, "--group"), options, sources)
    if t is None or n is None:
        raise options.missing("t", "n", remedy="Give --t and --n, or --column COL.")
    options.forbid("group", "baseline", "paired", "id", "null", when="with --t")
    return TSample(
        TStatistic(t, n, n2), "the effect", {"t": t, "n": n} | ({"n2": n2} if n2 else {})
    )
