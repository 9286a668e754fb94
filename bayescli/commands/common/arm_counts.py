"""The arms of a comparison or a plan, whether typed or read from columns."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.errors import UsageError
from bayescli.inputs.arms import MOST_ARMS, Arm, T, by_name
from bayescli.inputs.sources import Sources
from bayescli.options.base import flag
from bayescli.options.compare import Arms, Compare, ProportionArms
from bayescli.report import Cell


@dataclass(frozen=True)
class ArmCounts:
    """Each arm's count with its trials or exposure, and what else their rows showed."""

    totals: dict[str, tuple[float, ...]]
    dispersion: Dispersion | None = None
    values: dict[str, Cell] = field(default_factory=dict)

    def written(self) -> list[str]:
        """`A=90/100` for each arm."""
        return [f"{name}={count:.0f}/{size:.16g}" for name, (count, size) in self.totals.items()]


def typed_arms(options: Arms, arms: Sequence[Arm[T]], *column_options: str) -> dict[str, T]:
    """The typed arms by name; empty if they are to come from the table."""
    if len(arms) > MOST_ARMS:
        raise UsageError(f"There are more arms than the limit of {MOST_ARMS:,}. Give fewer.")
    if arms:
        options.forbid("group", *column_options, when="when the arms are typed")
    elif options.group is None:
        raise UsageError(
            "No arms were given. Type two or more, as in --help, or name their column with --group."
        )
    return by_name(arms)


def proportion_arms(options: ProportionArms, sources: Sources) -> ArmCounts:
    """Each arm's successes and trials; and for a two-valued column, the flat value `positive`."""
    if typed := typed_arms(options, options.arms, "column", "successes", "trials", "positive"):
        return ArmCounts(typed)
    from bayescli.inputs.arm_columns import arm_totals, binomial_in, pair_totals, refuse_excess

    if options.column is not None:
        options.forbid("successes", "trials", when="with --column")
    elif options.successes is None or options.trials is None:
        raise options.missing("successes", "trials", remedy="Give both, or --column COL.")
    else:
        options.forbid("positive", when="without --column")
    table = sources.table()
    group = table.column(options.group, "--group")
    if options.column is not None:
        column = table.column(options.column, "--column")
        positive = table.positive_label(column, options.positive)
        batches = table.batches(binary={column: positive}, labels=[group])
        rows = ((batch, (batch.numbers[column], np.ones(batch.size))) for batch in batches)
        return ArmCounts(arm_totals(rows, group), values={"positive": positive})
    columns = (
        table.column(options.successes, "--successes"),
        table.column(options.trials, "--trials"),
    )
    tally = DispersionTally(binomial=True)
    totals = pair_totals(table, group, columns, binomial_in, tally)
    refuse_excess(trials for _, trials in totals.values())
    return ArmCounts(totals, tally.result())


def metrics_advice(options: Compare, count: str | None, size: str | None) -> str:
    """The remedy for overdispersed rows: the `compare metrics` line for the same columns."""
    metric = f"{count}/{size}" if size else str(count)
    words = ["bayescli", "compare", "metrics", "--group", str(options.group), "--metric", metric]
    if options.lower_is_better:
        words += ["--minimize", metric]
    for test in options.where:
        words += ["--where", test]
    for name in ("baseline", "weight", "by", "cumulative"):
        if name in options.given:
            words += [flag(name), getattr(options, name)]
    if options.file:
        words.append(options.file)
    return f"To take the spread from the rows themselves, use `{shlex.join(words)}`."
