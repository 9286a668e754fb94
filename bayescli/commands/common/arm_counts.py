"""The arms of a comparison or a plan, whether typed or read from columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.core.arrays import Array
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arms import MOST_ARMS, Arm, T, by_name
from bayescli.inputs.baseline import Baseline, choose_baseline
from bayescli.inputs.sources import Sources
from bayescli.options.compare import Arms, CompareRates, ProportionArms
from bayescli.phrases import quoted
from bayescli.report import Cell, Doubt

if TYPE_CHECKING:
    from bayescli.inputs.tables import Batch


@dataclass(frozen=True)
class ArmCounts:
    """Each arm's count with its trials or exposure, and what else their rows showed.

    The `effective` ones are independent, and tell as much as the rows do.
    """

    totals: dict[str, tuple[float, ...]]
    effective: dict[str, tuple[float, ...]]
    baseline: Baseline
    dispersion: Dispersion | None = None
    inflation: float = 1.0  # how many times the variance of independent counts the rows have
    values: dict[str, Cell] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    def written(self) -> list[str]:
        """`A=90/100` for each arm."""
        return [f"{name}={count:.0f}/{size:.16g}" for name, (count, size) in self.totals.items()]


def typed_arms(options: Arms, arms: Sequence[Arm[T]], *column_options: str) -> dict[str, T]:
    """The typed arms by name; empty if they are to come from the table."""
    if len(arms) > MOST_ARMS:
        raise UsageError(f"There are more arms than the limit of {MOST_ARMS:,}. Give fewer.")
    if arms:
        options.forbid("group", "strata", "time", *column_options, when="when the arms are typed")
    elif options.group is None:
        raise UsageError(
            "No arms were given. Type two or more, as in --help, or name their column with --group."
        )
    return by_name(arms)


def _from_rows(
    options: Arms,
    sources: Sources,
    read: Callable[[Batch], tuple[Array, Array]],
    binomial: bool,
    shared_baseline: bool = True,
    **columns: Any,
) -> ArmCounts:
    """Add up the counts and sizes that `read` takes from `columns`, and repair the totals."""
    from bayescli.commands.common.repairs import repair_doubts, repair_steps
    from bayescli.core.comparison.repairs import repair_counts
    from bayescli.inputs.arm_columns import ArmTotals, arm_totals, refuse_excess
    from bayescli.inputs.arrangement import Arrangement, segment_columns

    table, single = sources.table(), "binary" in columns
    group, used = table.column(options.group, "--group"), [*next(iter(columns.values()))]

    def added_up(segments: Sequence[str] = ()) -> tuple[Arrangement, ArmTotals]:
        arrangement = Arrangement(table, options, group, used, options.strata, segments)
        tally = None if single else DispersionTally(binomial)
        return arrangement, arm_totals(arrangement, group, read, tally, **columns)

    arrangement, rows = added_up()
    if not options.strata and rows.may_hide_segments:
        segments = segment_columns(table, group, used)
        arrangement, rows = added_up(segments) if segments else (arrangement, rows)
    names, totals = list(rows.totals), list(rows.totals.values())
    refuse_excess(size if binomial else count for count, size in totals)
    column = group if shared_baseline else None
    baseline = choose_baseline(names, options.baseline, sources, column)
    repaired, repairs = repair_counts(
        totals,
        rows.dispersions,
        rows.cells,
        names.index(baseline.name),
        arrangement.checks,
        binomial,
    )
    effective = zip(repaired.counts.tolist(), repaired.sizes.tolist(), strict=True)
    return ArmCounts(
        rows.totals,
        dict(zip(names, effective, strict=True)),
        baseline,
        None if single else repaired.dispersion,
        repairs.dispersion or 1.0,
        doubts=repair_doubts(repairs, arrangement),
        steps=repair_steps(repairs, arrangement),
    )


def proportion_arms(
    options: ProportionArms, sources: Sources, shared_baseline: bool = True
) -> ArmCounts:
    """Each arm's successes and trials; and for a two-valued column, the flat value `positive`.

    Without a `shared_baseline`, each group of --by may have arms of its own.
    """
    if typed := typed_arms(options, options.arms, "column", "successes", "trials", "positive"):
        return ArmCounts(typed, typed, choose_baseline(list(typed), options.baseline))
    from bayescli.inputs.arm_columns import binomial_in

    if options.column is not None:
        options.forbid("successes", "trials", when="with --column")
        column = sources.table().column(options.column, "--column")
        positive = sources.table().positive_label(column, options.positive)

        def outcomes(batch: Batch) -> tuple[Array, Array]:
            return batch.numbers[column], np.ones(batch.size)

        arms = _from_rows(
            options, sources, outcomes, True, shared_baseline, binary={column: positive}
        )
        return replace(arms, values={"positive": positive})
    if options.successes is None or options.trials is None:
        raise options.missing("successes", "trials", remedy="Give both, or --column COL.")
    options.forbid("positive", when="without --column")
    table = sources.table()
    pair = table.column(options.successes, "--successes"), table.column(options.trials, "--trials")
    return _from_rows(
        options,
        sources,
        lambda batch: binomial_in(batch, *pair),
        True,
        shared_baseline,
        numbers=pair,
    )


def rate_arms(options: CompareRates, sources: Sources) -> ArmCounts:
    """Each arm's events and exposure."""
    if typed := typed_arms(options, options.arms, "column", "events", "exposure"):
        return ArmCounts(typed, typed, choose_baseline(list(typed), options.baseline))
    from bayescli.inputs.arm_columns import counts_in, poisson_in

    if options.column is not None:
        options.forbid("events", "exposure", when="with --column")
        column = sources.table().column(options.column, "--column")

        def events(batch: Batch) -> tuple[Array, Array]:
            return counts_in(batch, column), np.ones(batch.size)

        return _from_rows(options, sources, events, False, numbers=[column])
    if options.events is None or options.exposure is None:
        raise options.missing("events", "exposure", remedy="Give both, or --column COL.")
    table = sources.table()
    pair = table.column(options.events, "--events"), table.column(options.exposure, "--exposure")
    arms = _from_rows(options, sources, lambda batch: poisson_in(batch, *pair), False, numbers=pair)
    for name, (_, exposure) in arms.totals.items():
        if not exposure:
            raise InputError(f"Arm {quoted(name)} has no exposure, so no rate. Remove its rows.")
    return arms
