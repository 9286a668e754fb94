"""The arms of a comparison or a plan, whether typed or read from columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

from bayescli.commands.common.dispersion import dispersion_label
from bayescli.core.arrays import floats
from bayescli.errors import InputError, UsageError
from bayescli.inputs.arms import MOST_ARMS, Arm, T, by_name
from bayescli.inputs.baseline import Baseline, choose_baseline
from bayescli.inputs.sources import Sources
from bayescli.options.compare import Arms, CompareRates, ProportionArms
from bayescli.phrases import quoted
from bayescli.report import Cell, Doubt

Counts = tuple[float, ...]  # with their trials or exposure


@dataclass(frozen=True)
class ArmData(Generic[T]):
    """Each arm's data, and what else their rows showed.

    The `effective` data are independent, and tell as much as the rows do.
    """

    observed: dict[str, T]
    effective: Sequence[T]
    baseline: Baseline
    doubts: Sequence[Doubt] = ()
    steps: Sequence[str] = ()
    inflation: float = 1.0  # how many times the variance of independent counts the rows have
    values: dict[str, Cell] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)


def written_counts(arms: ArmData[Counts]) -> list[str]:
    """`A=90/100` for each arm."""
    return [f"{name}={count:.0f}/{size:.16g}" for name, (count, size) in arms.observed.items()]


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
    options: ProportionArms | CompareRates, sources: Sources, used: list[str], shared_baseline: bool
) -> ArmData[Counts]:
    """Add up a column of observations, or one of counts and one of sizes, and repair the totals."""
    from bayescli.commands.common.repairs import repair_words
    from bayescli.core.comparison.repairs import repair_counts
    from bayescli.inputs.arm_columns import arm_totals, refuse_excess
    from bayescli.inputs.arrangement import Arrangement, segment_columns

    table, binomial, positive = sources.table(), isinstance(options, ProportionArms), None
    if isinstance(options, ProportionArms) and options.column is not None:
        positive = table.positive_label(used[0], options.positive)
    group = table.column(options.group, "--group")
    arrangement = Arrangement(table, options, group, used, options.strata)
    rows = arm_totals(arrangement, group, used, binomial, positive)
    is_suspect = not options.strata and rows.may_hide_segments
    if is_suspect and (segments := segment_columns(table, group, used)):
        arrangement = Arrangement(table, options, group, used, segments=segments)
        rows = arm_totals(arrangement, group, used, binomial, positive)
    names, totals = list(rows.totals), floats(list(rows.totals.values()))
    refuse_excess(totals[:, int(binomial)])
    baseline = choose_baseline(names, options.baseline, sources, group if shared_baseline else None)
    for name, (_, size) in rows.totals.items():
        if not (size or binomial):
            raise InputError(f"Arm {quoted(name)} has no exposure, so no rate. Remove its rows.")
    place, checks = names.index(baseline.name), arrangement.checks
    effective, dispersion, repairs = repair_counts(
        totals, rows.dispersions, rows.cells, place, checks, binomial
    )
    doubts, steps = repair_words(repairs)
    arms = ArmData(
        rows.totals, effective.tolist(), baseline, doubts, steps, repairs.dispersion or 1
    )
    if positive is not None:
        return replace(arms, values={"positive": positive})
    label = dispersion_label(dispersion)
    return replace(arms, values={"dispersion": dispersion.ratio}, labels={"dispersion": label})


def counted_arms(
    options: ProportionArms | CompareRates, sources: Sources, shared_baseline: bool = True
) -> ArmData[Counts]:
    """Each arm's successes and trials, or its events and exposure.

    Without a `shared_baseline`, each group of --by may have arms of its own.
    """
    fields = (
        ["events", "exposure"] if isinstance(options, CompareRates) else ["successes", "trials"]
    )
    if typed := typed_arms(options, options.arms, "column", *fields, "positive"):
        return ArmData(typed, list(typed.values()), choose_baseline(list(typed), options.baseline))
    if options.column is not None:
        options.forbid(*fields, when="with --column")
        fields = ["column"]
    elif any(getattr(options, name) is None for name in fields):
        raise options.missing(*fields, remedy="Give both, or --column COL.")
    else:
        options.forbid("positive", when="without --column")
    used = [sources.table().column(getattr(options, name), f"--{name}") for name in fields]
    return _from_rows(options, sources, used, shared_baseline)
