"""`bayescli plan metrics`."""

import math
from dataclasses import dataclass

from bayescli.commands.common.findings import (
    FEW_UNITS,
    MetricMeans,
    MetricQuantiles,
    quantile_caution,
    read_means,
)
from bayescli.core.comparison.arms import NEGLIGIBLE_NEGATIVE
from bayescli.core.comparison.sample_size import MetricPlan
from bayescli.core.distributions import Normal
from bayescli.errors import InputError, NoAnswerError, UsageError
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.arrangement import Arrangement
from bayescli.inputs.metrics import Metric, read_metrics
from bayescli.inputs.sources import Sources
from bayescli.inputs.units import ONLY_ARM, open_units
from bayescli.options.experiments import PlanMetrics
from bayescli.phrases import counted, number, percent, quoted
from bayescli.report import Cell, Doubt, Report, Rows

_FEW_CONTRIBUTORS = 16  # the variance, and so the size, is then known to about a quarter
_LEAST_LIFT, _MOST_LIFT = 1e-6, 1e6


@dataclass(frozen=True)
class _Planned:
    """One metric's plan, from `n` units of the past."""

    metric: Metric
    n: int
    plan: MetricPlan
    per_arm: int
    caution: str  # why the past units are too few
    note: str


def _planned(
    metric: Metric, measured: MetricMeans | MetricQuantiles, options: PlanMetrics
) -> _Planned:
    name, caution, note = quoted(metric.name), "", ""
    if cause := measured.cause(ONLY_ARM):
        raise NoAnswerError(f"{name} cannot be planned for, since {cause}")
    if isinstance(measured, MetricMeans):
        past = measured.estimates[ONLY_ARM]
        n, value, variance, is_proportion = past.n, past.value, past.variance, past.is_proportion
        if n >= FEW_UNITS and 0 < past.contributors < min(_FEW_CONTRIBUTORS, n / 10):
            note = (
                f"The variance of {name} comes from about {round(past.contributors)} of the units, "
                "so the size is rough. Give more rows, or use --cap here and in the test."
            )
    else:
        quantile = measured.arms[ONLY_ARM]
        n, value, variance = quantile.n, quantile.value, quantile.variance(options.seed)
        caution, is_proportion = quantile_caution(ONLY_ARM, quantile), False
    if not variance > 0:
        raise NoAnswerError(
            f"{name} is all but certain in these rows. Give rows in which it varies."
        )
    if Normal(value, math.sqrt(variance)).cdf(0) > NEGLIGIBLE_NEGATIVE:
        raise NoAnswerError(
            f"A lift has no meaning here, since {name} ({number(value)}) may be 0 or less. Give "
            "more rows, or a metric that is positive."
        )
    if is_proportion and not 0 <= value * (1 + options.lift) <= 1:
        raise InputError(
            f"--lift {percent(options.lift)} would take {name} from {number(value)} to "
            f"{number(value * (1 + options.lift))}. Keep it between 0 and 1."
        )
    if n < FEW_UNITS:
        caution = f"{counted(n, 'unit')} may not show how units vary."
    plan = MetricPlan(
        value, n * variance, options.lift, options.threshold, options.sequential, is_proportion
    )
    # With fewer, `compare metrics` would doubt its own answer.
    return _Planned(metric, n, plan, max(plan.per_arm(options.power), FEW_UNITS), caution, note)


def _days(per_arm: int, options: PlanMetrics) -> int | None:
    return math.ceil(per_arm * options.arms / options.per_day) if options.per_day else None


def _row(planned: _Planned, options: PlanMetrics) -> dict[str, Cell]:
    return {
        "metric": planned.metric.name,
        "n": planned.n,
        "baseline": planned.plan.value,
        "sd": math.sqrt(planned.plan.variance),
        "per_arm": planned.per_arm,
        "days": _days(planned.per_arm, options),
    }


def _meaning(slowest: _Planned, options: PlanMetrics) -> str:
    days = _days(slowest.per_arm, options)
    taking = f", which takes {counted(days, 'day')}" if days else ""
    goal = f"with probability {percent(options.threshold, 6)} or more"
    if options.sequential:
        goal = f"by a sequential verdict at --level {number(2 * options.threshold - 1)}"
    return (
        f"With {counted(slowest.per_arm, 'unit')} in each of {options.arms} arms{taking}, the "
        "chance is "
        f"{percent(slowest.plan.p_decisive(slowest.per_arm))} that a lift of "
        f"{percent(options.lift)} in {slowest.metric.name} is found {goal}."
    )


def _steps(slowest: _Planned, options: PlanMetrics) -> list[str]:
    plan, metric = slowest.plan, slowest.metric
    adjusted = f", beyond what {metric.covariate} predicts" if metric.covariate else ""
    return [
        f"Model: future units are like these {slowest.n:,}, and the arms are equal in size. Each "
        "is compared with the baseline as in `compare metrics`, in the normal limit.",
        "Prior: flat on the lift, as in that test.",
        f"Baseline: {metric.name} is {number(plan.value)}, and one unit's variance is "
        f"{number(plan.variance)}{adjusted}.",
        f"Lift: {percent(plan.lift)} is a difference of {number(plan.value * plan.lift)}, and "
        f"makes that variance {number(plan.lifted_variance)}. The difference over the root of both "
        f"variances' sum is d = {number(plan.effect_size)}.",
        f"Size: the arm must lead by z = {number(plan.critical_z(slowest.per_arm))} standard "
        "errors. With n units in each arm, the chance of that is Phi(d sqrt(n) - z), which must "
        f"reach {number(options.power)}. An arm gets at least {FEW_UNITS} units.",
        f"Conclusion: {_meaning(slowest, options)}",
    ]


def _figures(plans: list[_Planned], most: int, options: PlanMetrics) -> list[Figure]:
    sizes = sorted({max(round(2 * most * (step / 40) ** 2), 2) for step in range(41)})
    series = [Series(p.metric.name, sizes, list(map(p.plan.p_decisive, sizes))) for p in plans]
    series.append(Series("wanted", [0, sizes[-1]], [options.power] * 2, "guide"))
    title = f"Chance of finding a lift of {percent(options.lift)}"
    return [Chart(title, "units in each arm", "probability", series, y_range=(0, 1.02))]


def run(options: PlanMetrics, sources: Sources) -> Report:
    options.forbid("level", "interval", when="in a plan, which has no interval (see --threshold)")
    if not _LEAST_LIFT <= abs(options.lift) <= _MOST_LIFT:
        raise UsageError(
            "--lift must be 1e-6 to 1e6 in size. Give the least that matters, like 3%."
        )
    table = sources.table()
    metrics = read_metrics(table, options.metric, (), options.covariate, options.cap)
    metrics, units = open_units(
        Arrangement(table), sources.whole_table(), None, metrics, options.unit, options.positive
    )
    means = read_means(units, metrics)
    plans = [_planned(m, means.get(m) or MetricQuantiles(m, units), options) for m in metrics]
    slowest = max(plans, key=lambda planned: planned.per_arm)
    notes = [planned.note for planned in plans if planned.note]
    if abs(options.lift) >= 1 and "%" not in options.typed["lift"][0]:
        notes.append(f"--lift is {percent(options.lift)}. For a percentage, add a % sign.")
    inputs = {
        "lift": options.lift,
        "arms": options.arms,
        "per_day": options.per_day,
        "unit": options.unit,
        "covariates": {m.name: m.covariate for m in metrics if m.covariate is not None},
        "caps": {m.name: m.cap for m in metrics if m.cap is not None},
        "positive": dict(units.positives),
        "threshold": options.threshold,
        "power": options.power,
        "sequential": options.sequential,
    }
    return Report(
        title="Plan for comparing metrics",
        inputs={key: value for key, value in inputs.items() if value},
        values={
            "per_arm": slowest.per_arm,
            "days": _days(slowest.per_arm, options),
            "total": slowest.per_arm * options.arms,
        },
        labels={
            "per_arm": "units in each arm",
            "days": "to enrol them all" if options.per_day else "needs --per-day",
            "total": "units in all",
        },
        tables={"metrics": Rows.of_records([_row(planned, options) for planned in plans])},
        meaning=_meaning(slowest, options),
        doubts=[
            Doubt("few", f"{p.metric.name} rests on too few units: {p.caution} Give more rows.")
            for p in plans
            if p.caution
        ],
        notes=notes,
        steps=lambda: _steps(slowest, options),
        figures=lambda: _figures(plans, slowest.per_arm, options),
    )
