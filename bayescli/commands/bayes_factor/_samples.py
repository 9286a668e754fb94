"""A t statistic or a correlation from a table: of one column, two columns, two groups or pairs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from bayescli.commands.bayes_factor._shared import ObservedEffect, two_columns
from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
from bayescli.core.arrays import Array
from bayescli.core.checks.serial import is_sorted
from bayescli.core.evidence.correlation import Correlation
from bayescli.core.evidence.t_test import TStatistic, paired_moments
from bayescli.core.moments import Moments
from bayescli.errors import InputError, UsageError
from bayescli.inputs.baseline import choose_baseline
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Batch, Table
from bayescli.options.bayes_factor import BayesFactorTTest
from bayescli.phrases import counted, listed, quoted
from bayescli.report import Doubt

_Group = TypeVar("_Group")


def _require_two_groups(labels: Collection[str], group: str) -> None:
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


def _paired_rows(
    table: Table, column: str, group: str, subject: str
) -> tuple[dict[str, Array], Batch]:
    """For each group, the values of the subjects who are in both; and those subjects' first rows.

    It refuses a subject with several rows in a group, and leaves out one with none.
    """
    if len({column, group, subject}) < 3:
        raise UsageError("--column, --group and --id must name three different columns.")
    batch = table.read(numbers=[column], labels=[group, subject], weighted=True)
    groups, subjects = batch.labels[group], batch.labels[subject]
    labels = [groups.values[code] for code in np.unique(groups.codes)]
    _require_two_groups(labels, group)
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
    values[sides, subjects.codes] = batch.in_range(column)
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
    return dict(zip(labels, paired, strict=True)), batch.part(firsts)


def _pair_doubts(
    table: Table, rows: Batch, y: Array, refit: Refit, x: dict[str, Array]
) -> list[Doubt]:
    """Of a normal `y` about a constant, or about a line in the one column of `x`."""
    checked = CheckedRows()
    list(checked.watched([replace(rows, numbers={"": y, **x}, labels={})]))
    y, x = checked.batch.numbers[""], {name: checked.batch.numbers[name] for name in x}
    columns = np.column_stack([*x.values()]) if x else None
    found = normal_doubts(table, checked, y, refit, columns, x)
    return [
        replace(each, message=f"Each pair counts as its first row. {each.message}")
        for each in found
    ]


def _unless_sorted(
    doubts: list[Doubt], sides: Sequence[Array], options: BayesFactorTTest
) -> list[Doubt]:
    """Pairs that are sorted by one of their sides have differences that seem to drift."""
    has_order = options.time is not None or not any(map(is_sorted, sides))
    return [doubt for doubt in doubts if has_order or doubt.check != "serial"]


def _one_sample(table: Table, column: str, options: BayesFactorTTest) -> ObservedEffect:
    options.forbid("baseline", "id", when="without --group")
    quantity, inputs, rows = f"the mean of {column}", {"column": column}, CheckedRows()
    if options.paired:
        paired = inputs["paired"] = table.column(options.paired, "--paired")
        if paired == column:
            raise UsageError("--paired names the same column as --column. Name the other one.")
        batches = rows.watched(table.batches(numbers=[column, paired], weighted=True))
        moments = paired_moments(
            ((b.in_range(column), b.in_range(paired), b.counts) for b in batches), options.null
        )
        quantity += f" minus {paired}"
        response = f"I({in_formula(column)} - {in_formula(paired)})"
        sides = [rows.batch.numbers[name] for name in (column, paired)]
        values = sides[0] - sides[1]
    else:
        moments = Moments()
        for batch in rows.watched(table.batches(numbers=[column], weighted=True)):
            moments = moments.including(batch.in_range(column) - options.null, batch.counts)
        response, values, sides = in_formula(column), rows.batch.numbers[column], []
    statistic, refit = TStatistic.of(moments), Refit(f"{response} ~ 1")
    doubts = _unless_sorted(normal_doubts(table, rows, values, refit), sides, options)
    mean = moments.mean + options.null
    return ObservedEffect(statistic, {**inputs, "null": options.null}, doubts, quantity, mean)


def _group_moments(table: Table, rows: CheckedRows, column: str, group: str) -> dict[str, Moments]:
    """Measured from the first value, so that a large offset costs the difference no digits."""
    found: dict[str, Moments] = {}
    origin = None
    for batch in rows.watched(table.batches(numbers=[column], labels=[group], weighted=True)):
        values, labels = batch.in_range(column), batch.labels[group]
        origin = values[0] if origin is None else origin
        for code in np.unique(labels.codes).tolist()[:7]:
            label, chosen = labels.values[code], labels.codes == code
            counts = batch.weights[chosen] if batch.weighted else None
            found[label] = found.get(label, Moments()).including(values[chosen] - origin, counts)
        if len(found) > 2:
            break
    _require_two_groups(found, group)
    return found


def _against_baseline(
    by_label: dict[str, _Group],
    column: str,
    group: str,
    options: BayesFactorTTest,
    sources: Sources,
) -> tuple[list[str], _Group, _Group, str]:
    """The baseline's label and the other, what each has, and their difference in words."""
    if options.baseline is None and options.alternative != "two-sided":
        choices = listed(map(quoted, sorted(by_label)), "or")
        raise UsageError(
            f"--alternative {options.alternative} needs --baseline, since a guess could reverse "
            f"the answer. Name the group to subtract: {choices}."
        )
    baseline = choose_baseline(sorted(by_label), options.baseline, sources, group).name
    [label] = by_label.keys() - {baseline}
    quantity = f"the mean {column} of {label} minus that of {baseline}"
    return [baseline, label], by_label[baseline], by_label[label], quantity


def _two_groups(
    column: str, group: str, options: BayesFactorTTest, sources: Sources
) -> ObservedEffect:
    if group == column:
        raise UsageError("--group names the same column as --column. Name a column of labels.")
    rows = CheckedRows()
    moments = _group_moments(sources.table(), rows, column, group)
    labels, base, other, quantity = _against_baseline(moments, column, group, options, sources)
    statistic = TStatistic.of(replace(other, mean=other.mean - options.null), base)
    is_other = rows.batch.labels[group].recode(labels)[:, None].astype(float)
    formula = f"{in_formula(column)} ~ factor({in_formula(group)})"
    refit = Refit(formula, {"reference": f"{group}={labels[0]}"})
    doubts = normal_doubts(sources.table(), rows, rows.batch.numbers[column], refit, is_other)
    inputs = {"column": column, "group": group, "baseline": labels[0], "null": options.null}
    return ObservedEffect(statistic, inputs, doubts, quantity, other.mean - base.mean)


def _long_pairs(
    column: str, group: str, options: BayesFactorTTest, sources: Sources
) -> ObservedEffect:
    subject = sources.table().column(options.id, "--id")
    values, rows = _paired_rows(sources.table(), column, group, subject)
    labels, base, other, quantity = _against_baseline(values, column, group, options, sources)
    moments = paired_moments([(other, base, None)], options.null)
    inputs = {"column": column, "group": group, "id": subject, "baseline": labels[0]}
    y, arm, unit = map(in_formula, (column, group, subject))
    refit = Refit(f"{y} ~ factor({arm}) + (1|{unit})", {"reference": f"{group}={labels[0]}"})
    series = refit.adding(f"ar(1|{arm})")
    doubts = [
        series.doubt("serial", doubt.message) if doubt.check == "serial" else doubt
        for doubt in _pair_doubts(sources.table(), rows, other - base, refit, {})
    ]
    doubts, mean = _unless_sorted(doubts, [other, base], options), moments.mean + options.null
    return ObservedEffect(
        TStatistic.of(moments), {**inputs, "null": options.null}, doubts, quantity, mean
    )


def t_sample(options: BayesFactorTTest, sources: Sources) -> ObservedEffect:
    """The data of a t-test, in whichever form the table has them."""
    table = sources.table()
    column = table.column(options.column, "--column")
    if options.group is None:
        return _one_sample(table, column, options)
    options.forbid("paired", when="with --group")
    compared = _two_groups if options.id is None else _long_pairs
    return compared(column, table.column(options.group, "--group"), options, sources)


def correlation_of_columns(typed: tuple[str, str], sources: Sources) -> ObservedEffect:
    """From a row for each pair."""
    columns, rows = two_columns(typed, sources), CheckedRows()
    batches = rows.watched(sources.table().batches(numbers=columns, weighted=True))
    pairs = (np.column_stack([*map(batch.in_range, columns), batch.weights]) for batch in batches)
    correlation = Correlation.of(pairs, columns)
    x, y = (rows.batch.numbers[name] for name in columns)
    refit = Refit(" ~ ".join(map(in_formula, columns[::-1])))
    doubts = normal_doubts(sources.table(), rows, y, refit, x[:, None], {columns[0]: x})
    return ObservedEffect(correlation, {"columns": columns}, doubts)


def correlation_of_long_rows(typed: dict[str, str | None], table: Table) -> ObservedEffect:
    """From a row for each subject and group, given `--column`, `--group` and `--id`."""
    names = {key: table.column(name, f"--{key}") for key, name in typed.items()}
    values, rows = _paired_rows(table, *names.values())
    (first, x), (second, y) = values.items()
    described = f"{names['column']} in {first}", f"{names['column']} in {second}"
    advice = "For a model that allows for this, give each group a column and use --columns."
    doubts = [
        Doubt(doubt.check, f"{doubt.message} {advice}")
        for doubt in _pair_doubts(table, rows, y, Refit("y ~ x"), {described[0]: x})
    ]
    return ObservedEffect(Correlation.of([np.column_stack([x, y])], described), names, doubts)
